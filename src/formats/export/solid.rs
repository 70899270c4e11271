//! Closes a terrain into a manifold solid: a wall under every open edge, and a level base.
//!
//! Where two voids meet at a corner, four walls would share one edge, which slicers reject. Each piece of ground
//! at such a pinch gets a vertex of its own, moved a little way into that piece.

use glam::{DVec3, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::{Print, position};
use crate::geometry::Aabb;
use crate::terrain::{Mesh, MeshVertex};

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
    /// In metres, or as a `print`, whose lowest corner is the origin.
    pub fn new(mesh: &Mesh, print: Option<Print>) -> Self {
        let mut points: Vec<Vec3> = match print {
            None => mesh.vertices.par_iter().map(|vertex| position(vertex, mesh.spacing)).collect(),
            Some(Print { scale, base }) => {
                let south_west = |vertex: &MeshVertex| {
                    DVec3::new(vertex.sample.x.into(), vertex.height.into(), -f64::from(vertex.sample.y))
                };
                let least = mesh.vertices.iter().map(south_west).fold(DVec3::MAX, DVec3::min);
                let scale = DVec3::new(mesh.spacing.x, 1.0, -mesh.spacing.y) * scale;
                mesh.vertices
                    .iter()
                    .map(|vertex| ((south_west(vertex) - least) * scale + DVec3::Y * base).as_vec3())
                    .collect()
            }
        };
        points.iter_mut().for_each(|at| *at = Vec3::new(at.x, 0.0 - at.z, at.y));
        let mut solid = Self { points, triangles: mesh.triangles.clone() };
        let rim = solid
            .split_pinches(PINCH_GAP * (mesh.spacing.min_element() * print.map_or(1.0, |print| print.scale)) as f32);
        solid.close(&rim, print.map(|_| 0.0));
        solid
    }

    /// Gives each fan of triangles at a pinch its own vertex. Returns the open edges.
    fn split_pinches(&mut self, gap: f32) -> Vec<[u32; 2]> {
        let table = CornerTable::new(self.points.len(), &self.triangles);
        let open: Vec<_> = table.by_vertex.par_iter().copied().filter(|&corner| table.is_open(corner)).collect();

        // At a pinch, more than one open edge starts. Each has its own fan of triangles.
        let pinches = open.chunk_by(|&a, &b| table.vertex(a) == table.vertex(b)).filter(|starts| starts.len() > 1);
        let part = |&first: &usize| {
            let fan: Vec<_> = std::iter::successors(Some(first), |&corner| table.swing(corner)).collect();
            let here = self.points[table.vertex(first) as usize];
            let towards = |corner| (self.points[table.vertex(corner) as usize] - here).xy().normalize_or_zero();
            let inwards = towards(next(first)).perp() - towards(previous(fan[fan.len() - 1])).perp();
            (here + (inwards.normalize_or_zero() * gap).extend(0.0), fan)
        };
        let parted: Vec<_> = pinches.flatten().map(part).collect();
        let vertices = self.triangles.as_flattened_mut();
        for (point, fan) in parted {
            fan.into_iter().for_each(|corner| vertices[corner] = self.points.len() as u32);
            self.points.push(point);
        }
        open.into_iter().map(|corner| [vertices[corner], vertices[next(corner)]]).collect()
    }

    /// Adds the walls and the base. The ground lies to the left of each edge of `rim`.
    fn close(&mut self, rim: &[[u32; 2]], floor: Option<f32>) {
        let Aabb { min: low, max: high } = Aabb::around(self.points.iter().copied());
        // A thin base far above sea level could be lost to rounding.
        let floor = floor.unwrap_or(low.z - (BASE_THICKNESS * (high - low).xy().max_element()).max(low.z.abs() * 1e-5));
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

/// A corner is three times a triangle's index, plus the place of one of its vertices, as in Rossignac's corner table.
struct CornerTable<'a> {
    vertices: &'a [u32],
    /// Every corner, grouped by vertex with a counting sort.
    by_vertex: Vec<usize>,
    starts: Vec<usize>,
}

fn next(corner: usize) -> usize {
    corner / 3 * 3 + (corner + 1) % 3
}

fn previous(corner: usize) -> usize {
    corner / 3 * 3 + (corner + 2) % 3
}

impl<'a> CornerTable<'a> {
    fn new(vertex_count: usize, triangles: &'a [[u32; 3]]) -> Self {
        let vertices = triangles.as_flattened();
        let mut starts = vec![0; vertex_count + 1];
        vertices.iter().for_each(|&vertex| starts[vertex as usize] += 1);
        (1..starts.len()).for_each(|vertex| starts[vertex] += starts[vertex - 1]);
        let mut by_vertex = vec![0; vertices.len()];
        for (corner, &vertex) in vertices.iter().enumerate() {
            starts[vertex as usize] -= 1;
            by_vertex[starts[vertex as usize]] = corner;
        }
        Self { vertices, by_vertex, starts }
    }

    fn vertex(&self, corner: usize) -> u32 {
        self.vertices[corner]
    }

    /// The corners at the same vertex.
    fn around(&self, corner: usize) -> impl Iterator<Item = usize> {
        let vertex = self.vertex(corner) as usize;
        self.by_vertex[self.starts[vertex]..self.starts[vertex + 1]].iter().copied()
    }

    /// The next corner anticlockwise around the same vertex.
    fn swing(&self, corner: usize) -> Option<usize> {
        self.around(corner).find(|&other| self.vertex(next(other)) == self.vertex(previous(corner)))
    }

    /// Whether the edge that starts here has no triangle on its other side.
    fn is_open(&self, corner: usize) -> bool {
        self.around(corner).all(|other| self.vertex(previous(other)) != self.vertex(next(corner)))
    }
}
