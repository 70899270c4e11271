//! Rooms and portals, found in any triangle soup.
//!
//! Space is divided into convex cells along the planes of the opaque faces. Every boundary between two cells is open
//! until opaque faces cover it. Nothing is labelled solid or empty, and the outside is cells like the rest, so a leak
//! in the model costs speed and never pixels.

mod build;
mod cells;
mod contents;
mod flow;
mod grouping;
mod openings;
mod shape;
mod sheet;
#[cfg(test)]
mod tests;
mod trace;

use std::ops::ControlFlow;

use bytemuck::{Pod, Zeroable};
use glam::DVec3;
use smallvec::SmallVec;

pub use flow::{Scratch, Sight, Viewpoint};
pub use trace::Trace;

use super::partition::{Kind, MAX_DEPTH, Partition};
use super::polygon;
use super::progress::Progress;
use super::span::{Run, Span};
use crate::geometry::{Aabb, Quad};
use crate::scene::{Cluster, Scene};
use crate::stream::tables::{TableReader, Tables};

/// The last cells lie behind the sides of a box around the model, and have no end.
const OUTER_CELLS: usize = 6;
/// The room of a cell that is in none.
const OUTSIDE: u32 = u32::MAX;
/// This many consecutive clusters share a box.
const DISTRICT: usize = 64;

/// The cells of one scene and the portals between them, in its local space.
#[derive(Clone, Debug, PartialEq)]
pub struct Rooms {
    tree: Partition,
    /// One for each leaf.
    cells: Vec<Cell>,
    portals: Vec<Outline>,
    walls: Vec<Outline>,
    runs: Vec<Run>,
    rooms: Vec<Aabb>,
    authored: bool,
    /// Around each [`DISTRICT`] of the scene's clusters, for a query that gives up.
    districts: Vec<Aabb>,
    margin: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Cell {
    bounds: Aabb,
    /// The ways out.
    portals: Span,
    walls: Span,
    runs: Span,
    room: u32,
}

/// A convex polygon on a cell's boundary: a portal, or the part of a triangle that lines the cell.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Outline {
    quad: Quad,
    /// The leaf node that a portal leads to, or a wall's triangle.
    target: u32,
    /// Of the cell's ancestor whose plane it lies in.
    depth: u32,
}

impl Outline {
    fn fan(polygon: &[DVec3], target: u32, depth: u32) -> SmallVec<[Self; 2]> {
        let corners: SmallVec<[_; 8]> = polygon::rounded(polygon).collect();
        Quad::fan(&corners).map(|quad| Self { quad, target, depth }).collect()
    }
}

/// All of it follows from the rounding of the model's f32 corners.
#[derive(Clone, Copy)]
struct Tolerance {
    /// A corner this close to a plane is in it.
    thickness: f64,
    /// Opaque faces are grown by this within their plane, which closes the cracks that rounding opens.
    seam: f64,
    /// Queries grow everything by this, which gives back what the other two took from the edge of an opening.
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
    /// `progress` is told the share that is done, from any thread. If it breaks, the result is `None`.
    pub fn build(scene: &Scene, progress: impl Fn(f32) -> ControlFlow<()> + Sync) -> Option<Self> {
        Self::build_authored(scene, &[], progress)
    }

    /// The same, with these boxes as the rooms. What hides what still comes from the scene's faces alone.
    pub fn build_authored(
        scene: &Scene,
        rooms: &[Aabb],
        progress: impl Fn(f32) -> ControlFlow<()> + Sync,
    ) -> Option<Self> {
        build::build(scene, rooms, &Progress::new(&progress))
    }

    fn empty(scene: &Scene, tree: Partition, margin: f32) -> Self {
        let cells = Vec::with_capacity(tree.leaves());
        Self {
            tree,
            cells,
            portals: vec![],
            walls: vec![],
            runs: vec![],
            rooms: vec![],
            authored: false,
            districts: districts(scene),
            margin,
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
        self.tables().bytes() + size_of_val(&self.districts[..])
    }

    pub(crate) fn tables(&self) -> Tables<'_> {
        let tables = Tables::default().with(&self.tree.nodes).with(&self.cells).with(&self.portals).with(&self.walls);
        tables.with(&self.runs).with(&self.rooms).with_value(self.margin).with_value(u32::from(self.authored))
    }

    /// `None` unless every index is good for this scene, so that no query can fail later.
    pub(crate) fn from_tables(source: &mut TableReader, scene: &Scene) -> Option<Self> {
        let rooms = Self {
            tree: Partition { nodes: source.table()? },
            cells: source.table()?,
            portals: source.table()?,
            walls: source.table()?,
            runs: source.table()?,
            rooms: source.table()?,
            margin: source.value()?,
            authored: source.value::<u32>()? != 0,
            districts: districts(scene),
        };
        let Self { tree, cells, portals, walls, runs, .. } = &rooms;
        let triangles = scene.triangles().len();
        let is_leaf = |node: usize| node < tree.nodes.len() && matches!(tree.kind(node), Kind::Leaf(_));
        let sound = tree.is_sound()
            && cells.len() == tree.leaves()
            && cells.len() > OUTER_CELLS
            && (1..=OUTER_CELLS).all(|from_end| is_leaf(tree.nodes.len() - from_end))
            && rooms.margin >= 0.0
            && Span::tile(cells.iter().map(|cell| cell.portals), portals.len())
            && Span::tile(cells.iter().map(|cell| cell.walls), walls.len())
            && Span::tile(cells.iter().map(|cell| cell.runs), runs.len())
            && cells.iter().all(|cell| cell.room == OUTSIDE || (cell.room as usize) < rooms.rooms.len())
            && portals.iter().all(|portal| portal.depth < MAX_DEPTH && is_leaf(portal.target as usize))
            && walls.iter().all(|wall| wall.depth < MAX_DEPTH && (wall.target as usize) < triangles)
            && runs.iter().all(|run| run.fits(triangles));
        sound.then_some(rooms)
    }
}

fn districts(scene: &Scene) -> Vec<Aabb> {
    let around = |clusters: &[Cluster]| clusters.iter().fold(Aabb::EMPTY, |all, cluster| all.union(cluster.bounds));
    scene.clusters().chunks(DISTRICT).map(around).collect()
}
