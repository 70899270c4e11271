//! A mesh in which each vertex lists its neighbours, so that a change touches nothing but the vertices around it.

use glam::{DVec2, IVec2};
use rayon::prelude::*;

use super::fit::{SamplePoint, Tolerance};
use crate::terrain::{Mesh, MeshVertex};

/// With these, a vertex fills one cache line.
pub(super) const MOST_NEIGHBOURS: usize = 12;
/// In a ring, between two neighbours that make no triangle.
pub(super) const GAP: u32 = u32::MAX;
/// The number of the direction to each sample around the middle one, counter-clockwise from the east.
const DIRECTIONS: [[usize; 3]; 3] = [[3, 2, 1], [4, 0, 0], [5, 6, 7]];

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct RingVertex {
    pub corner: SamplePoint,
    ring: [u32; MOST_NEIGHBOURS],
    len: u8,
    /// Nothing around it has changed since it was last tried.
    pub is_stuck: bool,
}

impl RingVertex {
    /// Counter-clockwise. It is empty once the vertex is gone.
    #[inline(always)]
    pub fn ring(&self) -> &[u32] {
        &self.ring[..self.len.into()]
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Takes out a neighbour, and returns `count` slots in its place.
    #[inline(always)]
    pub fn replace(&mut self, gone: u32, count: usize) -> &mut [u32] {
        let place = self.ring().iter().position(|&other| other == gone).expect("neighbours list each other");
        self.ring.copy_within(place + 1..self.len.into(), place + count);
        self.len = self.len + count as u8 - 1;
        self.is_stuck = false;
        &mut self.ring[place..place + count]
    }
}

/// Row by row. The mesh is a quadtree's, whose edges run along the axes and the diagonals.
pub(super) fn of(mesh: &Mesh, heights: &Tolerance) -> Vec<RingVertex> {
    // A counting sort by row gives each vertex its new number.
    let mut starts = vec![0; mesh.vertices.iter().map(|vertex| vertex.sample.y as usize + 2).max().unwrap_or(0)];
    mesh.vertices.iter().for_each(|vertex| starts[vertex.sample.y as usize + 1] += 1);
    (1..starts.len()).for_each(|row| starts[row] += starts[row - 1]);
    let numbers = Vec::from_iter(mesh.vertices.iter().map(|vertex| {
        starts[vertex.sample.y as usize] += 1;
        starts[vertex.sample.y as usize] - 1
    }));

    // For each vertex and each of the eight directions, the other corners of any triangle that starts there.
    let mut fans = vec![[[GAP; 2]; 8]; mesh.vertices.len()];
    let mut samples = vec![IVec2::ZERO; mesh.vertices.len()];
    for &[a, b, c] in &mesh.triangles {
        for corners in [[a, b, c], [b, c, a], [c, a, b]] {
            let [own, next, last] = corners.map(|index| numbers[index as usize]);
            let [from, to] = [corners[0], corners[1]].map(|index| mesh.vertices[index as usize].sample.as_ivec2());
            let step = ((to - from).signum() + 1).as_uvec2();
            fans[own as usize][DIRECTIONS[step.y as usize][step.x as usize]] = [next, last];
            samples[own as usize] = from;
        }
    }
    fans.into_par_iter().zip(samples).map(|(fan, sample)| around(heights.corner(sample), fan)).collect()
}

fn around(corner: SamplePoint, fan: [[u32; 2]; 8]) -> RingVertex {
    let mut vertex = RingVertex { corner, ring: [GAP; MOST_NEIGHBOURS], len: 0, is_stuck: false };
    for [next, last] in fan.into_iter().filter(|&[next, _]| next != GAP) {
        let goes_on = fan.iter().any(|&[start, _]| start == last);
        for &entry in &[next, last, GAP][..if goes_on { 1 } else { 3 }] {
            vertex.ring[usize::from(vertex.len)] = entry;
            vertex.len += 1;
        }
    }
    vertex
}

pub(super) fn to_mesh(vertices: &[RingVertex], spacing: DVec2, exaggeration: f64) -> Mesh {
    let mut mesh = Mesh { spacing, ..Mesh::default() };
    let mut numbers = vec![0; vertices.len()];
    let left = || (0..).zip(vertices).filter(|(_, vertex)| vertex.len > 0);
    for (own, RingVertex { corner, .. }) in left() {
        numbers[own as usize] = mesh.vertices.len() as u32;
        mesh.vertices.push(MeshVertex { sample: corner.at.as_uvec2(), height: corner.height * exaggeration as f32 });
    }
    for (own, vertex) in left() {
        let sides = vertex.ring().iter().zip(vertex.ring()[1..].iter().chain(vertex.ring()));
        // A triangle is listed by its first vertex.
        let first = sides.filter(|&(&next, &last)| own < next.min(last) && next.max(last) != GAP);
        mesh.triangles.extend(first.map(|(&next, &last)| [own, next, last].map(|number| numbers[number as usize])));
    }
    mesh
}
