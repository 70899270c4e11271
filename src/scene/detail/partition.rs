//! Shares the triangles out among compact leaves, and finds the vertices that those have in common.
//!
//! A border through a surface stays at full detail, so a small object is kept whole, wherever the cut falls.

use std::ops::Range;

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::geometry::Aabb;
use crate::scene::{Scene, Vertex};

/// A stretch of [`Partition::order`], and the parts that it is cut into.
pub(super) struct Region {
    pub ranks: Range<usize>,
    pub parts: Vec<Region>,
}

/// One position, which several vertices share where their other values differ.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The lowest and the highest rank of the triangles that meet here.
    pub first: u32,
    pub last: u32,
    /// Whether the material, the texture or the colour breaks here.
    pub is_seam: bool,
}

pub(super) struct Partition {
    /// The triangle at each rank.
    pub order: Vec<u32>,
    pub root: Region,
    /// For each vertex, one of those that look the same.
    pub twins: Vec<u32>,
    place_of: Vec<u32>,
    places: Vec<Place>,
}

/// A triangle, and the point that decides its side of a cut.
type Anchored = (Vec3, u32);

impl Partition {
    pub fn new(scene: &Scene, leaf_triangles: usize) -> Self {
        let (twins, place_of, mut places) = weld(scene);
        let mut anchored = anchor(scene, &place_of, places.len(), leaf_triangles);
        let root = divide(&mut anchored, 0, leaf_triangles);
        let order: Vec<_> = anchored.iter().map(|&(_, triangle)| triangle).collect();
        for (rank, &triangle) in (0..).zip(&order) {
            for vertex in scene.triangles()[triangle as usize] {
                let place = &mut places[place_of[vertex as usize] as usize];
                (place.first, place.last) = (place.first.min(rank), rank);
            }
        }
        Self { order, root, twins, place_of, places }
    }

    pub fn place(&self, vertex: u32) -> Place {
        self.places[self.place_of[vertex as usize] as usize]
    }
}

/// With nothing that can't be seen, so that vertices that look the same are the same.
pub(super) fn plain(scene: &Scene, index: u32) -> Vertex {
    let vertex = scene.vertices()[index as usize];
    let is_textured = scene.materials().get(vertex.material as usize).is_some_and(|look| look.texture.is_some());
    // Adding zero turns −0 into 0.
    Vertex { position: vertex.position + 0.0, uv: if is_textured { vertex.uv + 0.0 } else { Vec2::ZERO }, ..vertex }
}

fn weld(scene: &Scene) -> (Vec<u32>, Vec<u32>, Vec<Place>) {
    let count = scene.vertices().len();
    let keyed = |index: u32| {
        let [x, y, z, normal, u, v, colour, material]: [u32; 8] = bytemuck::cast(plain(scene, index));
        ([x, y, z], [u, v, colour, material], normal, index)
    };
    let mut sorted: Vec<_> = (0..count as u32).into_par_iter().map(keyed).collect();
    sorted.par_sort_unstable();
    let (mut twins, mut place_of, mut places) = (vec![0; count], vec![0; count], Vec::new());
    for here in sorted.chunk_by(|a, b| a.0 == b.0) {
        for alike in here.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2)) {
            for &(.., index) in alike {
                (twins[index as usize], place_of[index as usize]) = (alike[0].3, places.len() as u32);
            }
        }
        places.push(Place { first: u32::MAX, last: 0, is_seam: here[0].1 != here[here.len() - 1].1 });
    }
    (twins, place_of, places)
}

/// All the triangles of a connected object that fits in a leaf have its centre as their anchor.
fn anchor(scene: &Scene, place_of: &[u32], places: usize, leaf_triangles: usize) -> Vec<Anchored> {
    fn leader(links: &mut [u32], mut place: u32) -> u32 {
        while links[place as usize] != place {
            links[place as usize] = links[links[place as usize] as usize];
            place = links[place as usize];
        }
        place
    }
    let mut links: Vec<_> = (0..places as u32).collect();
    for corners in scene.triangles() {
        let leaders = corners.map(|vertex| leader(&mut links, place_of[vertex as usize]));
        let lowest = leaders[0].min(leaders[1]).min(leaders[2]);
        leaders.into_iter().for_each(|place| links[place as usize] = lowest);
    }
    let mut object_of = |triangle: u32| {
        let [first, ..] = scene.triangles()[triangle as usize];
        leader(&mut links, place_of[first as usize]) as usize
    };
    let centre = |triangle| Aabb::around(scene.corners(triangle)).centre();
    let mut objects = vec![(Vec3::ZERO, 0_u32); places];
    for triangle in scene.all_triangles() {
        let (mean, count) = &mut objects[object_of(triangle)];
        *count += 1;
        *mean += (centre(triangle) - *mean) / *count as f32;
    }
    let anchored = scene.all_triangles().map(|triangle| match objects[object_of(triangle)] {
        (mean, count) if count as usize <= leaf_triangles => (mean, triangle),
        _ => (centre(triangle), triangle),
    });
    anchored.collect()
}

/// Into quarters, or halves where those are small enough.
fn divide(items: &mut [Anchored], start: usize, leaf_triangles: usize) -> Region {
    let ranks = start..start + items.len();
    let mut parts = vec![(start, items)];
    if ranks.len() <= leaf_triangles {
        return Region { ranks, parts: Vec::new() };
    }
    for _ in 0..2 {
        let halves = parts.into_par_iter().flat_map_iter(|(start, items)| {
            let middle = if items.len() > leaf_triangles { halve(items) } else { 0 };
            let (low, high) = items.split_at_mut(middle);
            [(start, low), (start + middle, high)].into_iter().filter(|(_, items)| !items.is_empty())
        });
        parts = halves.collect();
    }
    Region { ranks, parts: parts.into_par_iter().map(|(start, items)| divide(items, start, leaf_triangles)).collect() }
}

/// Across the longest side. Returns where the second half starts.
fn halve(items: &mut [Anchored]) -> usize {
    let (axis, middle) = (Aabb::around(items.iter().map(|item| item.0)).size().max_position(), items.len() / 2);
    let key = |item: &Anchored| [axis, (axis + 1) % 3, (axis + 2) % 3].map(|axis| item.0[axis]);
    let compare = |a: &Anchored, b: &Anchored| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal);
    let (low, &mut (median, _), _) = items.select_nth_unstable_by(middle, compare);
    // The object that the median falls in goes whole to the second half.
    let others = low.iter().filter(|item| item.0 != median).count();
    if others == 0 || others == middle {
        return middle;
    }
    low.select_nth_unstable_by(others, compare);
    others
}
