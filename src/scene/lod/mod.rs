//! Hierarchical levels of detail (Erikson, Manocha and Baxter 2001): a tree in which every node can stand in for all
//! the triangles below it.
//!
//! A leaf is a few thousand of the scene's own triangles, and each node above holds its children's, simplified.
//! Vertices that a node shares with the rest of the model never move, so any nodes fit together with no crack,
//! and so does any part of the scene itself. A node's error is its Hausdorff distance from the scene, measured.

mod build;
mod choose;
mod decimate;
mod distance;
mod facets;
mod fan;
mod partition;
mod submesh;
#[cfg(test)]
pub(crate) mod tests;
mod weld;

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

pub(crate) use self::submesh::renumber;
use super::{Material, Mesh, Scene, Vertex};
use crate::geometry::Aabb;

/// A node's place in its [`LodTree`]. The root is 0.
pub type LodNodeId = usize;

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct LodNode {
    /// Holds its own triangles and all those below.
    pub bounds: Aabb,
    /// Metres between its surface and the scene's. Zero only for a leaf, and never less than a child's.
    pub error: f32,
    pub triangles: u32,
    first_child: u32,
    children: u32,
}

impl LodNode {
    pub fn children(&self) -> Range<LodNodeId> {
        self.first_child as usize..self.first_child as usize + self.children as usize
    }

    pub fn is_leaf(&self) -> bool {
        self.children == 0
    }

    /// The widest angle that its error can take up from `eye`. Times the focal length, it is in pixels.
    pub fn error_seen_from(&self, eye: Vec3) -> f32 {
        self.error / self.bounds.distance_squared(eye).sqrt().max(f32::MIN_POSITIVE)
    }
}

/// The nodes, breadth first, with none of their triangles.
#[derive(Clone, Debug, PartialEq)]
pub struct LodTree(Vec<LodNode>);

impl LodTree {
    /// `None` unless they make one tree, breadth first.
    pub fn new(nodes: Vec<LodNode>) -> Option<Self> {
        let end = nodes.iter().enumerate().try_fold(1, |next, (id, node)| {
            let is_sound = node.error >= 0.0 && node.bounds.size().is_finite();
            (is_sound && id < next && node.children().start == next).then(|| node.children().end)
        });
        (end == Some(nodes.len())).then_some(Self(nodes))
    }

    pub fn nodes(&self) -> &[LodNode] {
        &self.0
    }
}

/// The scene's triangles from the end of the last stretch to the end of this one belong to one leaf.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Stretch {
    end: u32,
    leaf: u32,
}

impl Stretch {
    /// The triangles of each of a tree's `nodes`. `None` if a stretch is empty, or its leaf is not among them.
    pub fn by_leaf(stretches: &[Self], nodes: usize) -> Option<Vec<Vec<Range<u32>>>> {
        let (mut ranges, mut start) = (vec![Vec::new(); nodes], 0);
        for &Self { end, leaf } in stretches {
            ranges.get_mut(leaf as usize).filter(|_| start < end)?.push(start..end);
            start = end;
        }
        Some(ranges)
    }
}

/// All the levels of a scene that is in memory.
#[derive(Clone, Debug, PartialEq)]
pub struct HierarchicalLod {
    hierarchy: LodTree,
    /// For each node but the leaves, which the scene itself holds. They use the scene's materials.
    pieces: Vec<Option<Arc<Scene>>>,
    stretches: Vec<Stretch>,
}

impl HierarchicalLod {
    /// A smaller scene is quick to draw as it is.
    pub const MIN_TRIANGLES: usize = 250_000;
    pub const LEAF_TRIANGLES: usize = 4096;

    /// For a scene that is not simplified at all.
    pub fn one_leaf(bounds: Aabb, triangles: u32) -> Self {
        let leaf = LodNode { bounds, error: 0.0, triangles, first_child: 1, children: 0 };
        let stretches = if triangles > 0 { vec![Stretch { end: triangles, leaf: 0 }] } else { Vec::new() };
        Self { hierarchy: LodTree(vec![leaf]), pieces: vec![None], stretches }
    }

    /// Levels that were stored. `None` if they don't fit the scene.
    pub fn from_parts(
        scene: &Scene,
        hierarchy: LodTree,
        pieces: Vec<Option<Scene>>,
        stretches: Vec<Stretch>,
    ) -> Option<Self> {
        let nodes = hierarchy.nodes();
        let is_sound = pieces.iter().map(Option::is_none).eq(nodes.iter().map(LodNode::is_leaf))
            && stretches.is_sorted_by(|a, b| a.end < b.end)
            && stretches.last()?.end == scene.all_triangles().end
            && stretches.iter().all(|stretch| nodes.get(stretch.leaf as usize).is_some_and(LodNode::is_leaf));
        let pieces = pieces.into_iter().map(|piece| piece.map(|piece| piece.without_materials().into())).collect();
        is_sound.then_some(Self { hierarchy, pieces, stretches })
    }

    pub fn hierarchy(&self) -> &LodTree {
        &self.hierarchy
    }

    pub fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// `None` for a leaf.
    pub fn piece(&self, node: LodNodeId) -> Option<&Arc<Scene>> {
        self.pieces[node].as_ref()
    }

    /// Cuts a range of the scene's triangles where it passes from one leaf to another.
    pub fn within(&self, range: Range<u32>) -> impl Iterator<Item = (LodNodeId, Range<u32>)> {
        let first = self.stretches.partition_point(|stretch| stretch.end <= range.start);
        self.stretches[first..].iter().scan(range.start, move |start, stretch| {
            let end = stretch.end.min(range.end);
            let triangles = std::mem::replace(start, end)..end;
            (!triangles.is_empty()).then_some((stretch.leaf as usize, triangles))
        })
    }
}

impl Scene {
    /// Part of a scene that has these materials, in the same local space. It keeps those that it needs to tell a
    /// face's pass and sides.
    pub fn piece(vertices: Vec<Vertex>, triangles: Vec<[u32; 3]>, materials: &[Material]) -> Self {
        let needed = vertices.iter().map(|vertex| vertex.material as usize + 1).max().unwrap_or_default();
        let bare = |material: &Material| Material { name: String::new(), texture: None, ..*material };
        let materials = materials.iter().take(needed).map(bare).collect();
        let mut piece = Self::new(Mesh { vertices, triangles, materials, ..Mesh::default() });
        piece.clusters.shrink_to_fit();
        piece
    }

    /// Makes a piece the coarse likeness of a whole model, with the model's `bounds` and all of `whole` but its
    /// vertices and triangles.
    pub fn standing_for(self, whole: Mesh, bounds: Aabb) -> Self {
        Self { mesh: Mesh { vertices: self.mesh.vertices, triangles: self.mesh.triangles, ..whole }, bounds, ..self }
    }

    /// For a piece that is only drawn.
    fn without_materials(mut self) -> Self {
        self.mesh.materials = Vec::new();
        self
    }
}
