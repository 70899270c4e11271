//! The one-sided Hausdorff distance from sample points to a surface, as in Metro (Cignoni, Rocchini and Scopigno 1998).
//!
//! Only the largest distances matter, so a point is done with once any triangle is found within the largest so far.
//! A search goes through a wide tree of boxes, outwards from where the last one ended, and each step sets the point
//! against all the boxes of a node, or all the triangles of a cluster, in lanes. Where points are denser than
//! triangles, the triangle that is found is then set against the point's neighbours, which saves most searches.

use glam::Vec3;

use super::facets::{Boxes, Facets, LANES, Points, bits};
use crate::scene::Scene;

/// How many clusters a query keeps ready.
const READY: usize = 64;
/// A point beyond this share of the largest distance may have a farther one near it.
const SUSPECT: f32 = 0.75;

pub(super) struct FaceTree<'a> {
    scene: &'a Scene,
    /// From the clusters' boxes up to the root's. Box `i` of a tier is around node `i` of the tier below.
    tiers: Vec<Vec<Boxes>>,
}

/// Where a face is measured: on a grid with so many steps along each edge.
#[derive(Clone, Copy)]
pub(super) struct FaceGrids {
    pub steps: u8,
    /// Inside a face that comes near the largest distance, and along a border, which may cut across a notch.
    pub finer_steps: u8,
}

impl<'a> FaceTree<'a> {
    /// The scene must have triangles.
    pub fn new(scene: &'a Scene) -> Self {
        let nodes = scene.clusters().chunks(LANES).map(|node| Boxes::new(node.iter().map(|cluster| cluster.bounds)));
        let above = |tier: &Vec<Boxes>| {
            let nodes = tier.chunks(LANES).map(|node| Boxes::new(node.iter().map(Boxes::around)));
            (tier.len() > 1).then(|| nodes.collect())
        };
        Self { scene, tiers: std::iter::successors(Some(nodes.collect()), above).collect() }
    }

    /// The largest distance from any of the points, or `floor` if that is more. Neighbours should follow one another.
    pub fn farthest_point(&self, points: &[Vec3], floor: f32) -> f32 {
        farthest_in_lanes(&mut DistanceQuery::new(self), points, floor)
    }

    /// The largest distance from a piece's faces, or `floor` if that is more.
    pub fn farthest_face(&self, piece: &Scene, grids: FaceGrids, floor: f32) -> f32 {
        let mut query = DistanceQuery::new(self);
        let is_on_border = border_vertices(piece);
        let mut is_measured = vec![false; piece.vertices().len()];
        let mut largest = floor;
        for (triangle, indices) in (0..).zip(piece.triangles()) {
            let corners = piece.corners(triangle);
            let mut worst = 0.0_f32;
            inside(corners, grids.steps, |point| worst = worst.max(search(&mut query, point, SUSPECT * largest)));
            if worst > SUSPECT * largest {
                largest = largest.max(worst);
                inside(corners, grids.finer_steps, |point| largest = largest.max(search(&mut query, point, largest)));
            }
            for (start, end) in [(0, 1), (1, 2), (2, 0)] {
                let (from, to) = (indices[start] as usize, indices[end] as usize);
                if !std::mem::replace(&mut is_measured[from], true) {
                    largest = largest.max(search(&mut query, corners[start], largest));
                }
                // An inner edge runs the other way in the face beside it.
                let may_be_border = is_on_border[from] && is_on_border[to];
                if from < to || may_be_border {
                    let steps = if may_be_border { grids.finer_steps } else { grids.steps };
                    largest = query.farthest_on_edge([corners[start], corners[end]], steps, largest);
                }
            }
        }
        largest
    }
}

/// The points of a grid that are not on the face's edges.
fn inside([a, b, c]: [Vec3; 3], steps: u8, mut visit: impl FnMut(Vec3)) {
    let (along, across) = ((b - a) / f32::from(steps), (c - a) / f32::from(steps));
    for i in 1..steps {
        (1..steps - i).for_each(|j| visit(a + along * f32::from(i) + across * f32::from(j)));
    }
}

/// For each vertex, whether the edges that leave it fail to match those that arrive.
fn border_vertices(piece: &Scene) -> Vec<bool> {
    let mut balances = vec![0_u32; piece.vertices().len()];
    for &[a, b, c] in piece.triangles() {
        for (vertex, next, last) in [(a, b, c), (b, c, a), (c, a, b)] {
            balances[vertex as usize] = balances[vertex as usize].wrapping_add(next).wrapping_sub(last);
        }
    }
    balances.into_iter().map(|balance| balance != 0).collect()
}

/// What one search leaves for the next.
struct DistanceQuery<'a> {
    surface: &'a FaceTree<'a>,
    /// The cluster that held the last triangle found, and that triangle's lane.
    home: usize,
    lane: usize,
    /// Each cluster can be in one slot, and `numbers` says which is.
    ready: Box<[Facets; READY]>,
    numbers: [usize; READY],
    /// A tier, one of its nodes, and the squared distance to that node's box.
    pending: Vec<(u32, u32, f32)>,
}

impl<'a> DistanceQuery<'a> {
    fn new(surface: &'a FaceTree) -> Self {
        let ready = bytemuck::zeroed_box();
        Self { surface, home: 0, lane: 0, ready, numbers: [usize::MAX; READY], pending: Vec::new() }
    }

    /// The distance peaks where an edge crosses one of the surface's, so it climbs from each suspect point.
    fn farthest_on_edge(&mut self, [start, end]: [Vec3; 2], steps: u8, floor: f32) -> f32 {
        let (step, mut largest) = ((end - start) / f32::from(steps), floor);
        for mut peak in (1..steps).map(|i| start + step * f32::from(i)) {
            let mut height = search(self, peak, SUSPECT * largest);
            if height > SUSPECT * largest {
                for stride in [step / 2.0, step / 4.0] {
                    for point in [peak - stride, peak + stride] {
                        let distance = search(self, point, height);
                        if distance > height {
                            (peak, height) = (point, distance);
                        }
                    }
                }
                largest = largest.max(height);
            }
        }
        largest
    }

    #[inline(always)]
    fn facets(&mut self, cluster: usize) -> &Facets {
        let (scene, facets) = (self.surface.scene, &mut self.ready[cluster % READY]);
        if std::mem::replace(&mut self.numbers[cluster % READY], cluster) != cluster {
            set_facets(facets, scene, cluster);
        }
        facets
    }

    /// Lowers `nearest` if the cluster has a nearer triangle.
    #[inline(always)]
    fn visit(&mut self, cluster: usize, point: Vec3, nearest: &mut f32) {
        let (distance, lane) = self.facets(cluster).nearest(point);
        if distance < *nearest {
            *nearest = distance;
            self.home = cluster;
            self.lane = lane;
        }
    }
}

#[multiversion::multiversion(targets = "simd")]
fn set_facets(facets: &mut Facets, scene: &Scene, cluster: usize) {
    facets.set(scene, &scene.clusters()[cluster]);
}

#[multiversion::multiversion(targets = "simd")]
fn farthest_in_lanes(query: &mut DistanceQuery, points: &[Vec3], floor: f32) -> f32 {
    let mut largest = floor;
    for batch in points.chunks(LANES) {
        let lanes = Points::new(batch);
        let mut open = u32::MAX >> (32 - batch.len());
        loop {
            let lane = query.lane;
            open &= query.facets(query.home).beyond(lane, &lanes, largest * largest);
            let Some(&point) = batch.get(open.trailing_zeros() as usize) else { break };
            open &= open - 1;
            largest = largest.max(search(query, point, largest));
        }
    }
    largest
}

/// The distance to the surface: exact beyond `enough`, and otherwise no more than that.
///
/// It looks first only where a triangle could be within `enough`, and then wherever one could be the nearest.
#[multiversion::multiversion(targets = "simd")]
fn search(query: &mut DistanceQuery, point: Vec3, enough: f32) -> f32 {
    let tiers = &query.surface.tiers;
    // Distances are squared from here on.
    let (mut nearest, enough) = (f32::MAX, enough * enough);
    let home = query.home;
    if query.surface.scene.clusters()[home].bounds.distance_squared(point) <= enough {
        query.visit(home, point, &mut nearest);
        if nearest <= enough {
            return nearest.sqrt();
        }
    }
    let ancestor = |tier: u32| (home >> (LANES.ilog2() * (tier + 1))) as u32;
    // Clusters within this were seen by an earlier round.
    let mut seen = -1.0;
    for reach in [enough, 4.0 * enough, f32::MAX] {
        for top in 0..tiers.len() as u32 {
            query.pending.push((top, ancestor(top), 0.0));
            while let Some((tier, node, gap)) = query.pending.pop() {
                if gap >= nearest {
                    continue;
                }
                let gaps = tiers[tier as usize][node as usize].distances_squared(point);
                let limit = reach.min(nearest);
                let near = (0..LANES).fold(0, |lanes, lane| lanes | u32::from(gaps[lane] <= limit) << lane);
                let first = query.pending.len();
                for lane in bits(near) {
                    let (child, gap) = (node as usize * LANES + lane, gaps[lane]);
                    if tier > 0 && child as u32 != ancestor(tier - 1) {
                        query.pending.push((tier - 1, child as u32, gap));
                    } else if tier == 0 && gap > seen && gap < nearest && (child != home || gap > enough) {
                        query.visit(child, point, &mut nearest);
                        if nearest <= enough {
                            query.pending.clear();
                            return nearest.sqrt();
                        }
                    }
                }
                if query.pending.len() > first + 1 {
                    query.pending[first..].sort_unstable_by(|a, b| b.2.total_cmp(&a.2));
                }
            }
        }
        if nearest <= reach {
            break;
        }
        seen = reach;
    }
    nearest.sqrt()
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
            let surface = FaceTree::new(&scene);
            for (count, spread, floor) in [(1, 500.0, 0.0), (33, 20.0, 0.0), (700, 15.0, 0.5), (50, 5.0, 900.0)] {
                let points: Vec<_> = (0..count).map(|_| offset(rng) * spread).collect();
                let largest = points.iter().map(|&point| truth(point)).fold(floor, f32::max);
                let found = surface.farthest_point(&points, floor);
                assert!((found / largest - 1.0).abs() < 1e-4, "{found} for {largest}");
                for &point in points.iter().take(50) {
                    assert!((surface.farthest_point(&[point], 0.0) / truth(point) - 1.0).abs() < 1e-3);
                }
            }
        }
    }

    #[test]
    fn a_sliver_is_as_near_as_its_long_edge() {
        let scene = Scene::from_triangles([[Vec3::ZERO, Vec3::ONE * 100.0, Vec3::new(50.0, 50.0, 50.00001)]]);
        for along in [1.0, 50.0, 99.0] {
            let found = FaceTree::new(&scene).farthest_point(&[Vec3::splat(along) + Vec3::new(0.01, -0.01, 0.0)], 0.0);
            assert!((found - 0.01 * 2_f32.sqrt()).abs() < 1e-4, "{found}");
        }
    }
}
