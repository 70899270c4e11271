//! Shares the triangles out among compact leaves, and finds the vertices that those have in common.
//!
//! A border through a surface stays at full detail, so a small object is kept whole, wherever the cut falls.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::weld::{WeldedLook, Welds};
use crate::geometry::{Aabb, UnionFind};
use crate::scene::Scene;
use crate::stream::Progress;

/// A stretch of [`LeafPartition::order`], and the parts that it is cut into.
pub(super) struct Region {
    pub ranks: Range<usize>,
    pub parts: Vec<Region>,
}

/// One position, which several vertices share where their other values differ.
#[derive(Clone, Copy)]
pub(super) struct Junction {
    /// The lowest and the highest rank of the triangles that meet here.
    pub first: u32,
    pub last: u32,
    pub look: WeldedLook,
}

pub(super) struct LeafPartition {
    /// The triangle at each rank.
    pub order: Vec<u32>,
    pub root: Region,
    /// For each vertex, one of those that look the same.
    pub twins: Vec<u32>,
    place_of: Vec<u32>,
    /// In the order of their first triangles, and so are their positions.
    places: Vec<Junction>,
    positions: Vec<Vec3>,
}

/// A triangle, and the point that decides its side of a cut.
type Anchored = (Vec3, u32);

impl LeafPartition {
    pub fn new(scene: &Scene, leaf_triangles: usize, progress: Progress) -> Self {
        const UNMET: u32 = u32::MAX;
        let Welds { twins, mut place_of, looks } = Welds::new(scene, &|share| progress(0.4 * share));
        let mut anchored = anchor(scene, &place_of, looks.len(), leaf_triangles, &|share| progress(0.4 + 0.2 * share));
        let root = divide(&mut anchored, 0, leaf_triangles, &|| progress(0.7));
        let order: Vec<_> = anchored.iter().map(|&(_, triangle)| triangle).collect();
        drop(anchored);
        progress(0.8);

        let mut numbers = vec![UNMET; looks.len()];
        let (mut places, mut positions) = (Vec::with_capacity(looks.len()), Vec::with_capacity(looks.len()));
        for (rank, &triangle) in (0..).zip(&order) {
            for vertex in scene.triangles()[triangle as usize] {
                let place = place_of[vertex as usize] as usize;
                if numbers[place] == UNMET {
                    numbers[place] = places.len() as u32;
                    places.push(Junction { first: rank, last: rank, look: looks[place] });
                    positions.push(scene.vertices()[vertex as usize].position);
                }
                places[numbers[place] as usize].last = rank;
            }
        }
        place_of.iter_mut().for_each(|place| *place = numbers[*place as usize]);
        Self { order, root, twins, place_of, places, positions }
    }

    /// The corners of the triangles at these ranks, each once, less those shared with earlier ranks.
    pub fn positions(&self, ranks: &Range<usize>) -> &[Vec3] {
        let before = |rank: usize| self.places.partition_point(|place| (place.first as usize) < rank);
        &self.positions[before(ranks.start)..before(ranks.end)]
    }

    /// The number of a vertex's position.
    pub fn place_of(&self, vertex: u32) -> u32 {
        self.place_of[vertex as usize]
    }

    pub fn junction(&self, place: u32) -> Junction {
        self.places[place as usize]
    }

    /// Whether a triangle at some other rank has a corner there.
    pub fn is_shared(&self, place: u32, ranks: &Range<usize>) -> bool {
        let Junction { first, last, .. } = self.junction(place);
        (first as usize) < ranks.start || last as usize >= ranks.end
    }
}

/// All the triangles of a connected object that fits in a leaf have its centre as their anchor.
fn anchor(scene: &Scene, place_of: &[u32], places: usize, leaf_triangles: usize, progress: Progress) -> Vec<Anchored> {
    let mut groups = UnionFind::new(places);
    for corners in scene.triangles() {
        let roots = corners.map(|vertex| groups.find(place_of[vertex as usize] as usize));
        let lowest = roots[0].min(roots[1]).min(roots[2]);
        roots.into_iter().for_each(|root| groups.merge(root, lowest));
    }
    progress(0.4);
    let mut object_of = |triangle: u32| {
        let [first, ..] = scene.triangles()[triangle as usize];
        groups.find(place_of[first as usize] as usize)
    };
    let centre = |triangle| Aabb::around(scene.corners(triangle)).centre();
    let mut objects = vec![(Vec3::ZERO, 0_u32); places];
    for triangle in scene.all_triangles() {
        let (mean, count) = &mut objects[object_of(triangle)];
        *count += 1;
        if *count as usize <= leaf_triangles {
            *mean += (centre(triangle) - *mean) / *count as f32;
        }
    }
    progress(0.7);
    let anchored = scene.all_triangles().map(|triangle| match objects[object_of(triangle)] {
        (mean, count) if count as usize <= leaf_triangles => (mean, triangle),
        _ => (centre(triangle), triangle),
    });
    anchored.collect()
}

/// Into quarters, or halves where those are small enough.
fn divide(items: &mut [Anchored], start: usize, leaf_triangles: usize, report: &(dyn Fn() + Sync)) -> Region {
    let ranks = start..start + items.len();
    if ranks.len() <= leaf_triangles {
        // In the scene's order, neighbours follow one another.
        items.sort_unstable_by_key(|&(_, triangle)| triangle);
        return Region { ranks, parts: Vec::new() };
    }
    let mut parts = vec![(start, items)];
    for _ in 0..2 {
        let halves = parts.into_par_iter().flat_map_iter(|(start, items)| {
            report();
            let middle = if items.len() > leaf_triangles { halve(items) } else { 0 };
            let (low, high) = items.split_at_mut(middle);
            [(start, low), (start + middle, high)].into_iter().filter(|(_, items)| !items.is_empty())
        });
        parts = halves.collect();
    }
    Region {
        ranks,
        parts: parts.into_par_iter().map(|(start, items)| divide(items, start, leaf_triangles, report)).collect(),
    }
}

/// Across the longest side. Returns where the second half starts.
fn halve(items: &mut [Anchored]) -> usize {
    let (axis, middle) = (Aabb::around(items.iter().map(|item| item.0)).size().max_position(), items.len() / 2);
    let compare = |a: &Anchored, b: &Anchored| a.0[axis].total_cmp(&b.0[axis]);
    let (_, &mut (median, _), _) = items.select_nth_unstable_by(middle, compare);
    // Those level with the median all go to the nearer side, so that an object stays whole and a cut runs straight.
    let (low, high) = items.split_at_mut(middle);
    let below = move_to_front(low, |anchor| anchor[axis] < median[axis]);
    let up_to = middle + move_to_front(high, |anchor| anchor[axis] <= median[axis]);
    let cuts = [below, up_to].into_iter().filter(|cut| (1..items.len()).contains(cut));
    cuts.min_by_key(|cut| cut.abs_diff(middle)).unwrap_or(middle)
}

/// Returns how many there are.
fn move_to_front(items: &mut [Anchored], is_chosen: impl Fn(Vec3) -> bool) -> usize {
    let mut count = 0;
    for index in 0..items.len() {
        if is_chosen(items[index].0) {
            items.swap(count, index);
            count += 1;
        }
    }
    count
}
