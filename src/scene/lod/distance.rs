//! The one-sided Hausdorff distance from sample points to a surface, as in Metro (Cignoni, Rocchini and Scopigno 1998).
//!
//! Only the largest distances matter, so a point is done with once any triangle is found well within the largest so
//! far. Neighbouring points go through a wide tree of boxes together, outwards from where the last ones ended. Each
//! step sets one point against all the boxes of a node, or all the triangles of a cluster, in lanes.

use glam::Vec3;

use super::facets::{Boxes, Facets, LANES};
use crate::geometry::lanes::{larger, smaller};
use crate::scene::Scene;

/// Along each edge, of the coarse and the fine grid over a face.
const COARSE_STEPS: u8 = 4;
const FINE_STEPS: u8 = 11;
/// How many points are searched for together: a bit each in a [`Members`].
const PARTY: usize = 32;
/// How many clusters a probe keeps ready.
const READY: usize = 128;
/// A search that finds nothing looks this many times farther.
const WIDENING: f32 = 4.0;

/// Some of a party's points.
type Members = u32;

pub(super) struct Surface<'a> {
    scene: &'a Scene,
    /// From the clusters' boxes up to the root's. Box `i` of a tier is around node `i` of the tier below.
    tiers: Vec<Vec<Boxes>>,
}

/// The largest distance from some points to a surface, and the points that come near it.
#[derive(Clone)]
pub(super) struct HausdorffError {
    /// Of all the points, or the floor that was given if that is more.
    pub largest: f32,
    found: Vec<(f32, Vec3)>,
}

impl HausdorffError {
    /// Of the largest distance.
    const NEAR: f32 = 0.7;

    pub fn beyond(floor: f32) -> Self {
        Self { largest: floor, found: Vec::new() }
    }

    pub fn and(mut self, more: Self) -> Self {
        self.found.extend(more.found);
        Self { largest: self.largest.max(more.largest), ..self }
    }

    pub fn points(&self) -> impl Iterator<Item = Vec3> {
        self.found.iter().filter(|(distance, _)| *distance > Self::NEAR * self.largest).map(|&(_, point)| point)
    }
}

impl<'a> Surface<'a> {
    /// The scene must have triangles.
    pub fn new(scene: &'a Scene) -> Self {
        let nodes = scene.clusters().chunks(LANES).map(|node| Boxes::new(node.iter().map(|cluster| cluster.bounds)));
        let above = |tier: &Vec<Boxes>| {
            let nodes = tier.chunks(LANES).map(|node| Boxes::new(node.iter().map(Boxes::around)));
            (tier.len() > 1).then(|| nodes.collect())
        };
        Self { scene, tiers: std::iter::successors(Some(nodes.collect()), above).collect() }
    }

    /// Distances up to `floor` count as that much.
    pub fn hausdorff(&self, points: &[Vec3], floor: f32) -> HausdorffError {
        let mut probe = DistanceQuery::new(self);
        let mut hausdorff = HausdorffError::beyond(floor);
        for points in points.chunks(PARTY) {
            let nearby = HausdorffError::NEAR * hausdorff.largest;
            for (distance, &point) in distances(&mut probe, points, nearby, hausdorff.largest).into_iter().zip(points) {
                if distance > nearby {
                    hausdorff.found.push((distance, point));
                    hausdorff.largest = hausdorff.largest.max(distance);
                }
            }
        }
        hausdorff
    }

    /// The largest distance from any of the faces, or `floor` if that is more. Each is measured at a coarse grid
    /// and, if any of that is far, at a fine one.
    pub fn farthest(&self, faces: impl Iterator<Item = [Vec3; 3]>, floor: f32) -> f32 {
        let (mut probe, mut points, mut largest) = (DistanceQuery::new(self), Vec::new(), floor);
        for [a, b, c] in faces {
            for (steps, share) in [(COARSE_STEPS, HausdorffError::NEAR), (FINE_STEPS, 1.0)] {
                let (along, across) = ((b - a) / f32::from(steps), (c - a) / f32::from(steps));
                points.clear();
                for i in 0..steps + 1 {
                    points.extend((0..steps + 1 - i).map(|j| a + along * f32::from(i) + across * f32::from(j)));
                }
                let parties =
                    points.chunks(PARTY).map(|points| distances(&mut probe, points, share * largest, largest));
                let worst = parties.fold(0.0, |worst, distances| distances.into_iter().fold(worst, larger));
                if worst <= share * largest {
                    break;
                }
                largest = largest.max(worst);
            }
        }
        largest
    }
}

/// What one search leaves for the next.
struct DistanceQuery<'a> {
    surface: &'a Surface<'a>,
    /// The node of the lowest tier that was last of use.
    home: usize,
    /// Each cluster can be in one slot, and `numbers` says which is.
    ready: Box<[Facets; READY]>,
    numbers: [usize; READY],
    /// A tier, one of its nodes, and the points that may be near it.
    pending: Vec<(usize, usize, Members)>,
}

impl<'a> DistanceQuery<'a> {
    fn new(surface: &'a Surface) -> Self {
        Self { surface, home: 0, ready: bytemuck::zeroed_box(), numbers: [usize::MAX; READY], pending: Vec::new() }
    }
}

/// Of up to a [`PARTY`] of points: exact beyond `enough`, and zero within it. Few should be farther than `usual`.
#[multiversion::multiversion(targets = "simd")]
fn distances(probe: &mut DistanceQuery, points: &[Vec3], enough: f32, usual: f32) -> [f32; PARTY] {
    let Surface { scene, tiers } = probe.surface;
    // All three are squared.
    let (mut nearest, enough) = ([0.0; PARTY], enough * enough);
    let mut reach = (usual * usual).max(f32::MIN_POSITIVE);
    nearest[..points.len()].fill(f32::MAX);
    let mut open = Members::MAX >> (PARTY - points.len());
    while open != 0 {
        let home = probe.home;
        let ancestor = |tier: usize| home / LANES.pow(tier as u32);
        probe.pending.clear();
        probe.pending.extend((0..tiers.len()).rev().map(|tier| (tier, ancestor(tier), open)));
        while let Some((tier, node, members)) = probe.pending.pop().filter(|_| open != 0) {
            let mut near = [0; LANES];
            for i in bits(members & open) {
                tiers[tier][node].mark_near(points[i], smaller(nearest[i], reach), 1 << i, &mut near);
            }
            for lane in bits((0..LANES).fold(0, |lanes, lane| lanes | u32::from(near[lane] != 0) << lane)) {
                let (child, members) = (node * LANES + lane, near[lane] & open);
                if tier > 0 && child != ancestor(tier - 1) {
                    probe.pending.push((tier - 1, child, members));
                } else if tier == 0 && members != 0 {
                    let facets = &mut probe.ready[child % READY];
                    if std::mem::replace(&mut probe.numbers[child % READY], child) != child {
                        facets.set(scene, &scene.clusters()[child]);
                    }
                    for i in bits(members) {
                        nearest[i] = smaller(nearest[i], facets.distance_squared(points[i]));
                        open &= !(Members::from(nearest[i] <= enough) << i);
                    }
                    probe.home = node;
                }
            }
        }
        open = bits(open).fold(0, |open, i| open | Members::from(nearest[i] > reach) << i);
        reach *= WIDENING * WIDENING;
    }
    nearest.iter_mut().for_each(|nearest| *nearest = if *nearest > enough { nearest.sqrt() } else { 0.0 });
    nearest
}

/// The places of those that are set.
#[inline(always)]
fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use parry3d::query::PointQuery;

    use super::*;
    use crate::scene::samples::{offset, soup};

    #[test]
    fn the_farthest_points_are_those_that_parry_finds() {
        let rng = &mut Rng::with_seed(1);
        // One cluster, one node, and three tiers.
        for scene in [3, 100, 6000].map(|triangles| Scene::new(soup(triangles, 2))) {
            let positions = scene.vertices().iter().map(|vertex| vertex.position.to_array().into()).collect();
            let peer = parry3d::shape::TriMesh::new(positions, scene.triangles().to_vec()).unwrap();
            let truth = |point: Vec3| peer.distance_to_local_point(point.to_array().into(), false);
            let surface = Surface::new(&scene);
            for (count, spread, floor) in [(1, 500.0, 0.0), (33, 20.0, 0.0), (700, 15.0, 0.5), (50, 5.0, 900.0)] {
                let points: Vec<_> = (0..count).map(|_| offset(rng) * spread).collect();
                let largest = points.iter().map(|&point| truth(point)).fold(floor, f32::max);
                let hausdorff = surface.hausdorff(&points, floor);
                assert!((hausdorff.largest / largest - 1.0).abs() < 1e-4, "{} for {largest}", hausdorff.largest);
                assert!(
                    hausdorff
                        .points()
                        .eq(points.into_iter().filter(|&point| truth(point) > HausdorffError::NEAR * largest))
                );
            }
        }
    }

    #[test]
    fn a_sliver_is_as_near_as_its_long_edge() {
        let scene = Scene::from_triangles([[Vec3::ZERO, Vec3::ONE * 100.0, Vec3::new(50.0, 50.0, 50.00001)]]);
        for along in [1.0, 50.0, 99.0] {
            let found =
                Surface::new(&scene).hausdorff(&[Vec3::splat(along) + Vec3::new(0.01, -0.01, 0.0)], 0.0).largest;
            assert!((found - 0.01 * 2_f32.sqrt()).abs() < 1e-4, "{found}");
        }
    }
}
