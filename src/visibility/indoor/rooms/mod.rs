//! Cells and portals (Teller and Séquin 1991), found in any triangle soup.
//!
//! Space is divided into convex cells along the planes of the opaque faces. Every boundary between two cells is open
//! until opaque faces cover it. Nothing is labelled solid or empty, and the outside is cells like the rest, so a leak
//! in the model costs speed and never pixels.

mod build;
mod cell_size;
mod contents;
mod flow;
mod grouping;
mod openings;
mod planar;
mod planes;
#[cfg(test)]
mod tests;
mod trace;

use bytemuck::{Pod, Zeroable};
use glam::DVec3;
use smallvec::SmallVec;

pub use flow::{Scratch, Sight, Viewpoint};
pub use trace::{Portal, PortalTrace};

use super::partition::{MAX_DEPTH, Partition};
use super::polygon;
use super::ranges::{ItemRange, TriangleRun};
use crate::geometry::{Aabb, Quad};
use crate::scene::{Cluster, Scene};

/// The last cells lie behind the sides of a box around the model, and have no end.
const OUTER_CELLS: usize = 6;
/// The room of a cell that is in none.
const OUTSIDE: u32 = u32::MAX;
/// This many consecutive clusters share a box.
const CLUSTERS_PER_GROUP: usize = 64;

/// The cells of one scene and the portals between them, in its local space.
#[derive(Clone, Debug, PartialEq)]
pub struct Rooms {
    pub(crate) tree: Partition,
    /// One for each leaf.
    pub(crate) cells: Vec<Cell>,
    pub(crate) portals: Vec<BoundaryQuad>,
    pub(crate) walls: Vec<BoundaryQuad>,
    pub(crate) runs: Vec<TriangleRun>,
    pub(crate) rooms: Vec<Aabb>,
    /// Whether the rooms were given, and not found.
    pub(crate) authored: bool,
    /// Around each group of the scene's clusters, for a query that has spent its budget.
    pub(crate) group_bounds: Vec<Aabb>,
    /// See [`Tolerance::margin`].
    pub(crate) margin: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Cell {
    bounds: Aabb,
    /// The ways out.
    portals: ItemRange,
    walls: ItemRange,
    /// The other triangles that reach into it.
    runs: ItemRange,
    room: u32,
}

/// A convex polygon on a cell's boundary: a portal, or a wall, which is part of an opaque triangle.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BoundaryQuad {
    quad: Quad,
    /// The leaf node that a portal leads to, or a wall's triangle.
    target: u32,
    /// The depth in the tree of the plane that it lies in.
    depth: u32,
}

impl BoundaryQuad {
    fn fan(polygon: &[DVec3], target: u32, depth: u32) -> SmallVec<[Self; 2]> {
        let corners: SmallVec<[_; 8]> = polygon::rounded(polygon).collect();
        Quad::fan(&corners).map(|quad| Self { quad, target, depth }).collect()
    }
}

/// Distances in metres, which all follow from the rounding of the model's f32 corners.
#[derive(Clone, Copy)]
struct Tolerance {
    /// A corner this close to a plane is in it.
    thickness: f64,
    /// Opaque faces are grown by this within their plane, which closes the cracks that rounding opens.
    seam: f64,
    /// Queries grow everything by this, since the thickness and the seam make openings slightly too small.
    margin: f32,
}

impl Tolerance {
    /// In metres. In a very large model, rounding opens cracks as wide as real gaps. Both then stay open.
    const MAX_THICKNESS: f64 = 1e-5;

    fn of(scene: &Scene) -> Self {
        let rounding = f64::from(polygon::reach(scene)) * f64::from(f32::EPSILON);
        let thickness = rounding.min(Self::MAX_THICKNESS);
        let seam = 3.0 * thickness;
        Self { thickness, seam, margin: (2.0 * seam + 4.0 * rounding) as f32 }
    }

    /// Far above what f64 loses, and far below anything that the model can express.
    fn noise(self) -> f64 {
        f64::from(self.margin) * 1e-7
    }
}

impl Rooms {
    /// With no cells yet.
    pub(crate) fn empty(scene: &Scene) -> Self {
        let around = |clusters: &[Cluster]| Aabb::union_of(clusters.iter().map(|cluster| cluster.bounds));
        Self {
            tree: Partition::default(),
            cells: vec![],
            portals: vec![],
            walls: vec![],
            runs: vec![],
            rooms: vec![],
            authored: false,
            group_bounds: scene.clusters().chunks(CLUSTERS_PER_GROUP).map(around).collect(),
            margin: 0.0,
        }
    }

    /// The convex cells that space is divided into, of which a room has many.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// The openings between cells. Each direction counts.
    pub fn portal_count(&self) -> usize {
        self.portals.len()
    }

    /// The box around each room.
    pub fn rooms(&self) -> &[Aabb] {
        &self.rooms
    }

    /// In bytes.
    pub fn memory(&self) -> usize {
        let cells = size_of_val(&*self.tree.nodes) + size_of_val(&*self.cells);
        let contents = size_of_val(&*self.portals) + size_of_val(&*self.walls) + size_of_val(&*self.runs);
        cells + contents + size_of_val(&*self.rooms) + size_of_val(&*self.group_bounds)
    }

    /// `None` unless every index is good for this scene, so that no query can fail later.
    pub(crate) fn validate(self, scene: &Scene) -> Option<Self> {
        let Self { tree, cells, portals, walls, runs, rooms, .. } = &self;
        let is_leaf = |node: usize| node < tree.nodes.len() && tree.children(node).is_none();
        let is_valid = tree.is_valid()
            && cells.len() == tree.leaves()
            && cells.len() > OUTER_CELLS
            && (1..=OUTER_CELLS).all(|from_end| is_leaf(tree.nodes.len() - from_end))
            && self.margin >= 0.0
            && ItemRange::cover_exactly(cells.iter().map(|cell| cell.portals), portals.len())
            && ItemRange::cover_exactly(cells.iter().map(|cell| cell.walls), walls.len())
            && ItemRange::cover_exactly(cells.iter().map(|cell| cell.runs), runs.len())
            && cells.iter().all(|cell| cell.room == OUTSIDE || (cell.room as usize) < rooms.len())
            && portals.iter().all(|portal| portal.depth < MAX_DEPTH && is_leaf(portal.target as usize))
            && walls.iter().all(|wall| wall.depth < MAX_DEPTH && scene.all_triangles().contains(&wall.target))
            && runs.iter().all(|run| run.fits(scene));
        is_valid.then_some(self)
    }
}
