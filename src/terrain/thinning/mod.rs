//! Takes a quadtree's mesh down to about a third of its triangles, within the same error and with every vertex still
//! on a sample.
//!
//! A vertex goes if the hole that it leaves has any triangulation that keeps every sample within the error. One that
//! can't go is nudged to a nearby sample, if that keeps the error too, which often lets it or a neighbour go in the
//! next sweep.

mod fit;
mod hole;
mod rings;

use glam::{IVec2, UVec2};
use rayon::prelude::*;

use self::fit::{Tolerance, area};
use self::hole::{Hole, MOST_CORNERS};
use self::rings::{GAP, MOST_NEIGHBOURS, RingVertex};
use super::Mesh;
use crate::stream::Progress;

/// A fifth would take off 3% more triangles, in 10% more time.
const SWEEPS: usize = 4;
/// A nudge is about this share of the width of the vertex's ring.
const NUDGE: i32 = 16;
/// Bands of rows are swept side by side. Their number is fixed, so that the mesh is the same on any machine.
const BANDS: usize = 16;
const SMALLEST_BAND: usize = 1 << 12;

/// A terrain's heights, to thin its meshes against.
pub(crate) struct Thinner(Tolerance);

impl Thinner {
    /// The heights are row by row, as stored.
    pub fn new(size: UVec2, heights: Vec<f32>) -> Self {
        Self(Tolerance::new(size, heights))
    }

    /// `mesh` is a [`Mesher`](super::Mesher)'s, and within `error` already. Both have the `exaggeration` in them.
    pub fn thin(&mut self, mesh: &Mesh, error: f64, exaggeration: f64, progress: Progress) -> Mesh {
        self.0.error = (error / exaggeration) as f32;
        let mut vertices = rings::of(mesh, &self.0);
        let length = (vertices.len() / BANDS).max(SMALLEST_BAND);
        for sweep in 0..SWEEPS {
            progress(sweep as f32 / SWEEPS as f32);
            // A vertex whose ring crosses into another band must wait, so each sweep has its borders elsewhere.
            let split = (length * [0, 2, 1, 3][sweep] / SWEEPS).min(vertices.len());
            let (first, rest) = vertices.split_at_mut(split);
            let bands = rest.par_chunks_mut(length).enumerate().map(|(number, band)| (split + number * length, band));
            bands.chain([(0, first)]).for_each(|(first, vertices)| {
                sweep_band(&mut VertexBand { first: first as u32, vertices, tolerance: &self.0 });
            });
        }
        rings::to_mesh(&vertices, mesh.spacing, exaggeration)
    }
}

/// The vertices of some rows, numbered from `first`.
struct VertexBand<'a> {
    first: u32,
    vertices: &'a mut [RingVertex],
    tolerance: &'a Tolerance,
}

#[multiversion::multiversion(targets = "simd")]
fn sweep_band(band: &mut VertexBand) {
    for own in band.first..band.first + band.vertices.len() as u32 {
        let vertex = band.at(own);
        if vertex.is_stuck || !vertex.ring().iter().all(|&other| other == GAP || band.has(other)) {
            continue;
        }
        band.at_mut(own).is_stuck = true;
        if let Some(hole) = band.hole_around(own)
            && !band.remove(own, &hole)
            && !hole.is_open
        {
            band.nudge(own, &hole);
        }
    }
}

impl VertexBand<'_> {
    #[inline(always)]
    fn has(&self, number: u32) -> bool {
        (number.wrapping_sub(self.first) as usize) < self.vertices.len()
    }

    #[inline(always)]
    fn at(&self, number: u32) -> &RingVertex {
        &self.vertices[(number - self.first) as usize]
    }

    #[inline(always)]
    fn at_mut(&mut self, number: u32) -> &mut RingVertex {
        &mut self.vertices[(number - self.first) as usize]
    }

    /// `None` if the vertex is a corner of the mesh's outline, which must stay.
    #[inline(always)]
    fn hole_around(&self, own: u32) -> Option<Hole> {
        let (vertex, mut hole) = (self.at(own), Hole::default());
        let gap = vertex.ring().iter().position(|&other| other == GAP);
        let (before, after) = vertex.ring().split_at(gap.unwrap_or(0));
        hole.is_open = gap.is_some();
        for &other in after.iter().chain(before).skip(hole.is_open.into()) {
            if other == GAP {
                return None;
            }
            hole.push(other, self.at(other).corner);
        }
        let is_corner = hole.is_open && area(hole.corners[0].at, hole.corners[hole.len - 1].at, vertex.corner.at) != 0;
        (!is_corner).then_some(hole)
    }

    /// Returns whether the vertex could go.
    #[inline(always)]
    fn remove(&mut self, own: u32, hole: &Hole) -> bool {
        let Some(joins) = hole.triangulate(self.at(own).corner, self.tolerance) else { return false };
        let corners = || hole.vertices[..hole.len].iter().copied().zip(joins);
        if corners()
            .any(|(other, joined)| self.at(other).ring().len() + joined.count_ones() as usize > MOST_NEIGHBOURS + 1)
        {
            return false;
        }
        for (corner, (other, joined)) in corners().enumerate() {
            // Counter-clockwise round a corner, its new neighbours come in the hole's order from there on.
            let mut left = joined.rotate_right(corner as u32);
            for slot in self.at_mut(other).replace(own, joined.count_ones() as usize) {
                *slot = hole.vertices[(corner + left.trailing_zeros() as usize) % MOST_CORNERS];
                left &= left - 1;
            }
        }
        self.at_mut(own).clear();
        true
    }

    #[inline(always)]
    fn nudge(&mut self, own: u32, hole: &Hole) {
        let (at, corners) = (self.at(own).corner.at, &hole.corners[..hole.len]);
        let (low, high) =
            corners.iter().fold((at, at), |(low, high), corner| (low.min(corner.at), high.max(corner.at)));
        let step = ((high - low) / NUDGE).max(IVec2::ONE);
        let mut weakest_side = 0;
        for direction in [IVec2::NEG_Y, IVec2::X, IVec2::Y, IVec2::NEG_X] {
            let moved = self.tolerance.corner((at + direction * step).clamp(low, high));
            if hole.is_filled_from(moved, self.tolerance, &mut weakest_side) {
                self.at_mut(own).corner = moved;
                hole.vertices[..hole.len].iter().for_each(|&other| self.at_mut(other).is_stuck = false);
                return;
            }
        }
    }
}
