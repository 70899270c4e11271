//! One tile: the vertices that 64 × 64 nodes add to their parents'.

use bytemuck::{Pod, Zeroable};
use glam::UVec2;

use super::bounds::{Span, Vertex};

/// A node adds five vertices and stores three: its east and south sides are its neighbours'.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Node {
    pub centre: Vertex,
    pub north: Vertex,
    pub west: Vertex,
}

pub struct Tile {
    /// Has one more row and column than it has real nodes, for the last ones' south and east sides.
    pub(super) nodes: Box<[Node]>,
    pub(super) stride: usize,
    /// The union of all its vertices' bounds.
    pub(super) span: Span,
    /// The spans of the tiles under its quadrants, so that none is read only to find it unneeded.
    pub(super) children: [Span; 4],
}

impl Tile {
    pub(super) fn offset(&self, node: UVec2) -> usize {
        node.y as usize * self.stride + node.x as usize
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.nodes)
    }
}
