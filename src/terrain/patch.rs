//! The pieces that a terrain's mesh comes in.

use std::ops::Range;

use glam::{DVec2, DVec3, UVec2};

use super::grid::TileId;
use crate::geometry::Aabb;

/// A sample that a [`Patch`] uses, laid out for the GPU. [`Patch::sample`] gives its column and row.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PatchVertex {
    /// Steps east and south from the tile's origin, each of 2^level samples.
    pub steps: [u8; 2],
    /// Why it is in the mesh: a [`Cause`](super::Cause), as a number.
    pub cause: u16,
    /// As stored, with no exaggeration.
    pub height: f32,
}

/// A piece of a terrain mesh. Triangles are counter-clockwise from above.
#[derive(Clone, Debug)]
pub struct Patch {
    /// The square that it lies in. Finer patches may draw some of its quarters.
    pub tile: TileId,
    /// Next to a void or the border, some are NaN and unused.
    pub vertices: Box<[PatchVertex]>,
    /// As indices of `vertices`.
    pub triangles: Box<[[u16; 3]]>,
    /// They share out the triangles, in order.
    pub blocks: Box<[Block]>,
    /// In (column, height, row).
    pub bounds: Aabb,
}

/// A run of a patch's triangles that can be culled by itself: one node's own, or from 16 steps
/// across, all of a node and its descendants.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its share of [`Patch::triangles`].
    pub triangles: Range<u16>,
    /// In (column, height, row).
    pub bounds: Aabb,
    /// Whether it can hide what is behind it.
    pub cover: Cover,
}

/// How a block's triangles fill its square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    /// They cover all of it.
    Whole,
    /// Other blocks draw the rest.
    Shared,
    /// Some of it is void, or beyond the border.
    Holed,
}

impl Patch {
    /// The column and row of one of its vertices.
    pub fn sample(&self, vertex: PatchVertex) -> UVec2 {
        self.tile.origin() + (UVec2::from(vertex.steps.map(u32::from)) << self.tile.level)
    }

    /// The height at a (column, row) of the triangles of one of its own blocks, if any covers it.
    pub fn height_at(&self, block: &Block, place: DVec2) -> Option<f64> {
        self.triangles[block.triangles.start.into()..block.triangles.end.into()].iter().find_map(|corners| {
            let corners = corners.map(|corner| self.vertices[usize::from(corner)]);
            let [a, b, c] = corners.map(|corner| self.sample(corner).as_dvec2() - place);
            let weights = DVec3::new(c.perp_dot(b), a.perp_dot(c), b.perp_dot(a));
            (weights.min_element() >= 0.0)
                .then(|| weights.dot(corners.map(|corner| corner.height.into()).into()) / weights.element_sum())
        })
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of_val(&*self.vertices) + size_of_val(&*self.triangles) + size_of_val(&*self.blocks)
    }

    pub(super) fn has_same_mesh(&self, other: &Self) -> bool {
        let bytes = |patch| bytemuck::cast_slice::<PatchVertex, u8>(patch);
        self.triangles == other.triangles && bytes(&self.vertices) == bytes(&other.vertices)
    }
}
