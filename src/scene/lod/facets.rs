//! Boxes and triangles side by side in lanes, so that a point is set against them all in one run of vector operations.

use glam::Vec3;

use crate::geometry::Aabb;
use crate::geometry::lanes::{larger, smaller};
use crate::scene::{Cluster, Scene};

pub(super) const LANES: usize = Cluster::MAX_TRIANGLES;

#[derive(Clone, Copy, bytemuck::Zeroable)]
#[repr(align(32))]
pub(super) struct Vectors<const WIDTH: usize = LANES>([[f32; WIDTH]; 3]);

impl<const WIDTH: usize> Vectors<WIDTH> {
    #[inline(always)]
    pub fn get(&self, lane: usize) -> Vec3 {
        Vec3::new(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, vector: Vec3) {
        [self.0[0][lane], self.0[1][lane], self.0[2][lane]] = vector.to_array();
    }
}

/// Spare lanes are empty.
pub(super) struct Boxes {
    min: Vectors,
    max: Vectors,
}

impl Boxes {
    pub fn new(all: impl Iterator<Item = Aabb>) -> Self {
        let mut boxes = Self { min: bytemuck::Zeroable::zeroed(), max: bytemuck::Zeroable::zeroed() };
        for (lane, bounds) in (0..LANES).zip(all.chain(std::iter::repeat(Aabb::EMPTY))) {
            boxes.min.set(lane, bounds.min);
            boxes.max.set(lane, bounds.max);
        }
        boxes
    }

    pub fn around(&self) -> Aabb {
        Aabb::union_of((0..LANES).map(|lane| Aabb { min: self.min.get(lane), max: self.max.get(lane) }))
    }

    #[inline(always)]
    pub fn distances_squared(&self, point: Vec3) -> [f32; LANES] {
        let mut distances = [0.0; LANES];
        for (lane, distance) in distances.iter_mut().enumerate() {
            let (min, max) = (self.min.get(lane), self.max.get(lane));
            let gap = |axis: usize| point[axis] - larger(min[axis], smaller(max[axis], point[axis]));
            *distance = Vec3::new(gap(0), gap(1), gap(2)).length_squared();
        }
        distances
    }
}

/// Spare lanes are zero.
pub(super) struct Points(Vectors);

impl Points {
    #[inline(always)]
    pub fn new(points: &[Vec3]) -> Self {
        let mut lanes: Vectors = bytemuck::Zeroable::zeroed();
        (0..LANES).zip(points).for_each(|(lane, &point)| lanes.set(lane, point));
        Self(lanes)
    }
}

/// A cluster's triangles. Spare lanes repeat one.
///
/// Every distance is to a point that lies on a triangle, so what f32 loses on a sliver can only make it larger.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct Facets {
    corner: Vectors,
    /// From that corner to the other two.
    edges: [Vectors; 2],
    /// An offset from the corner, dotted with these, is how much of each edge it has.
    duals: [Vectors; 2],
    /// One over the squared lengths of the two edges, and of the third.
    per_square: Vectors,
}

impl Facets {
    #[inline(always)]
    pub fn set(&mut self, scene: &Scene, cluster: &Cluster) {
        let triangles = cluster.triangles();
        for lane in 0..LANES {
            let [a, b, c] = scene.corners((triangles.start + lane as u32).min(triangles.end - 1));
            self.corner.set(lane, a);
            self.edges[0].set(lane, b - a);
            self.edges[1].set(lane, c - a);
        }
        for lane in 0..LANES {
            let (u, v) = (self.edges[0].get(lane), self.edges[1].get(lane));
            let normal = u.cross(v) * u.cross(v).length_squared().recip();
            self.duals[0].set(lane, v.cross(normal));
            self.duals[1].set(lane, normal.cross(u));
            self.per_square.set(lane, Vec3::new(u.length_squared(), v.length_squared(), u.distance_squared(v)).recip());
        }
    }

    /// The squared distance to the nearest of the triangles, and its lane.
    #[inline(always)]
    pub fn nearest(&self, point: Vec3) -> (f32, usize) {
        // The bits of floats that are not negative are in the floats' order, and their least vectorises.
        const LANE_BITS: u32 = LANES as u32 - 1;
        let mut least = u32::MAX;
        for lane in 0..LANES {
            least = least.min(self.distance_squared(lane, point).to_bits() & !LANE_BITS | lane as u32);
        }
        (f32::from_bits(least & !LANE_BITS), (least & LANE_BITS) as usize)
    }

    /// A bit for each point whose squared distance from the triangle in `lane` is more than `reach`.
    #[inline(always)]
    pub fn beyond(&self, lane: usize, points: &Points, reach: f32) -> u32 {
        let mut distances = [0.0; LANES];
        for (point, distance) in distances.iter_mut().enumerate() {
            *distance = self.distance_squared(lane % LANES, points.0.get(point));
        }
        (0..LANES).fold(0, |within, point| within | u32::from(distances[point] <= reach) << point) ^ u32::MAX
    }

    #[inline(always)]
    fn distance_squared(&self, lane: usize, point: Vec3) -> f32 {
        let (offset, u, v) = (point - self.corner.get(lane), self.edges[0].get(lane), self.edges[1].get(lane));
        let per_square = self.per_square.get(lane);
        let to_edges = smaller(
            smaller(to_edge(offset, u, per_square.x), to_edge(offset, v, per_square.y)),
            to_edge(offset - u, v - u, per_square.z),
        );
        let (of_u, of_v) = (offset.dot(self.duals[0].get(lane)), offset.dot(self.duals[1].get(lane)));
        let is_over = (of_u >= 0.0) & (of_v >= 0.0) & (of_u + of_v <= 1.0);
        let to_face = (offset - u * of_u - v * of_v).length_squared();
        smaller(to_edges, if is_over { to_face } else { f32::MAX })
    }
}

#[inline(always)]
fn to_edge(offset: Vec3, edge: Vec3, per_square: f32) -> f32 {
    (offset - edge * smaller(1.0, larger(0.0, offset.dot(edge) * per_square))).length_squared()
}

/// The places of the bits that are set.
#[inline(always)]
pub(super) fn bits(mut set: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then_some(set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}
