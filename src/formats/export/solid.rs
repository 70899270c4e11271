//! Closes a terrain into a manifold solid: a wall under every open edge, and a level base.
//!
//! Where two voids meet at a corner, four walls would share one edge, which slicers reject. Each piece of ground
//! there gets a vertex of its own, drawn a little way into itself.

use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::position;
use crate::terrain::Mesh;

/// Below the lowest point, as a share of the longer side.
const BASE_THICKNESS: f32 = 0.02;
/// In sample spacings: too little to see, and enough for `f32` to tell apart on the largest terrain.
const PINCH_GAP: f32 = 1.0 / 64.0;

/// X east, Y north, Z up. Triangles are counter-clockwise from outside.
pub struct Solid {
    pub points: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

impl Solid {
    pub fn new(mesh: &Mesh) -> Self {
        let upright = |at: Vec3| Vec3::new(at.x, 0.0 - at.z, at.y);
        let points = mesh.vertices.par_iter().map(|vertex| upright(position(vertex, mesh.spacing))).collect();
        let mut solid = Self { points, triangles: mesh.triangles.clone() };
        let rim = solid.open_corners(PINCH_GAP * mesh.spacing.min_element() as f32);
        let rim: Vec<_> =
            rim.iter().map(|corner| [corner.vertex(&solid.triangles), corner.next(&solid.triangles)]).collect();
        solid.close(&rim);
        solid
    }

    /// The corners at which an open edge starts, once the ground is parted at every pinch.
    fn open_corners(&mut self, gap: f32) -> Vec<Corner> {
        let around = CornersByVertex::new(self.points.len(), &self.triangles);
        let triangles = &self.triangles;
        // The corner that follows this one counter-clockwise around their vertex, and whether one comes before it.
        let following = |corner: Corner| {
            let mut others = around.of(corner.vertex(triangles)).iter();
            others.find(|other| other.next(triangles) == corner.previous(triangles)).copied()
        };
        let is_open = |corner: &&Corner| {
            let others = around.of(corner.vertex(triangles));
            others.iter().all(|other| other.previous(triangles) != corner.next(triangles))
        };
        let open: Vec<Corner> = around.corners.par_iter().filter(is_open).copied().collect();

        let pinches =
            open.chunk_by(|a, b| a.vertex(triangles) == b.vertex(triangles)).filter(|starts| starts.len() > 1);
        let part = |&first: &Corner| {
            let fan: Vec<_> = std::iter::successors(Some(first), |&corner| following(corner)).collect();
            let here = self.points[first.vertex(triangles) as usize];
            let towards = |vertex: u32| (self.points[vertex as usize] - here).xy().normalize_or_zero();
            let inwards =
                towards(first.next(triangles)).perp() - towards(fan[fan.len() - 1].previous(triangles)).perp();
            (here + (inwards.normalize_or_zero() * gap).extend(0.0), fan)
        };
        let parted: Vec<_> = pinches.flatten().map(part).collect();
        for (point, fan) in parted {
            fan.iter().for_each(|corner| self.triangles.as_flattened_mut()[corner.0] = self.points.len() as u32);
            self.points.push(point);
        }
        open
    }

    /// Adds the walls and the base. The ground lies to the left of each edge of `rim`.
    fn close(&mut self, rim: &[[u32; 2]]) {
        let (low, high) =
            self.points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &at| (low.min(at), high.max(at)));
        // A thin base far above sea level could be lost to rounding.
        let floor = low.z - (BASE_THICKNESS * (high - low).xy().max_element()).max(low.z.abs() * 1e-5);
        let count = self.points.len() as u32;
        let under = |vertex: u32| vertex + count;
        self.points.extend_from_within(..);
        self.points[count as usize..].iter_mut().for_each(|point| point.z = floor);

        // A fan from the middle covers the base if the middle sees the whole rim. Otherwise the top is copied.
        let middle = low.midpoint(high).xy();
        let from_middle = |vertex: u32| -> Vec2 { self.points[vertex as usize].xy() - middle };
        if rim.iter().all(|&[a, b]| from_middle(a).perp_dot(from_middle(b) - from_middle(a)) > 0.0) {
            self.triangles.extend(rim.iter().map(|&[a, b]| [2 * count, under(b), under(a)]));
            self.points.push(middle.extend(floor));
        } else {
            let top = self.triangles.len();
            self.triangles.extend_from_within(..);
            self.triangles[top..].iter_mut().for_each(|triangle| *triangle = [2, 1, 0].map(|i| under(triangle[i])));
        }
        self.triangles.extend(rim.iter().flat_map(|&[a, b]| [[b, a, under(a)], [b, under(a), under(b)]]));
    }
}

/// Three times a triangle's index, plus the place of one of its vertices.
#[derive(Clone, Copy, Default)]
struct Corner(usize);

impl Corner {
    fn turned(self, steps: usize, triangles: &[[u32; 3]]) -> u32 {
        triangles[self.0 / 3][(self.0 + steps) % 3]
    }

    fn vertex(self, triangles: &[[u32; 3]]) -> u32 {
        self.turned(0, triangles)
    }

    fn next(self, triangles: &[[u32; 3]]) -> u32 {
        self.turned(1, triangles)
    }

    fn previous(self, triangles: &[[u32; 3]]) -> u32 {
        self.turned(2, triangles)
    }
}

/// Every corner, grouped by vertex with a counting sort.
struct CornersByVertex {
    corners: Vec<Corner>,
    starts: Vec<usize>,
}

impl CornersByVertex {
    fn new(vertices: usize, triangles: &[[u32; 3]]) -> Self {
        let mut starts = vec![0; vertices + 1];
        triangles.as_flattened().iter().for_each(|&vertex| starts[vertex as usize] += 1);
        (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
        let mut corners = vec![Corner::default(); triangles.len() * 3];
        for (corner, &vertex) in triangles.as_flattened().iter().enumerate() {
            starts[vertex as usize] -= 1;
            corners[starts[vertex as usize]] = Corner(corner);
        }
        Self { corners, starts }
    }

    fn of(&self, vertex: u32) -> &[Corner] {
        &self.corners[self.starts[vertex as usize]..self.starts[vertex as usize + 1]]
    }
}
