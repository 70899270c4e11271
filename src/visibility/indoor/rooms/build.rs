//! The steps of a build, and the packing of their results into flat tables.

use std::ops::ControlFlow;

use glam::Vec3;
use rayon::prelude::*;

use super::super::partition::{BspFace, PartitionBuilder};
use super::super::polygon::{self, DPlane};
use super::super::progress::BuildProgress;
use super::super::ranges::{ItemRange, TriangleRun};
use super::contents::Contents;
use super::openings::{self, Opening};
use super::{Cell, OUTSIDE, Rooms, Tolerance, cell_size, grouping, planes};
use crate::geometry::Aabb;
use crate::scene::{Cluster, Pass, Scene};

/// A plane whose faces are less than one part in this many of the model is clutter, and divides nothing.
const DETAIL: f64 = 100_000.0;
/// A cell with more walls than this tests them in runs, box first.
const MAX_WALLS: usize = 256;
/// Many large faces across many cells could fill any memory. Past this many entries, space is divided more coarsely.
const BASE_ENTRIES: usize = 2_000_000;
const ENTRIES_PER_TRIANGLE: usize = 4;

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
        build(scene, rooms, &BuildProgress::new(&progress))
    }

    fn add_cell(&mut self, scene: &Scene, bounds: Aabb, openings: &[Opening], contents: &Contents) {
        let cell = self.cells.len();
        let mut walls = with_key(&contents.walls, cell, |entry| entry.0);
        let mut loose: Vec<_> = with_key(&contents.loose, cell, |entry| entry.0).iter().map(|entry| entry.1).collect();
        if walls.len() > MAX_WALLS {
            loose.extend(std::mem::take(&mut walls).iter().map(|(_, wall)| wall.target));
            loose.sort_unstable();
            loose.dedup();
        }
        let runs = loose.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(Cluster::MAX_TRIANGLES));
        let runs = runs.map(|run| TriangleRun::new(scene, run[0]..run[0] + run.len() as u32));
        self.cells.push(Cell {
            bounds: bounds.grown(self.margin),
            portals: ItemRange::append(&mut self.portals, openings.iter().map(|opening| opening.portal)),
            walls: ItemRange::append(&mut self.walls, walls.iter().map(|&(_, wall)| wall)),
            runs: ItemRange::append(&mut self.runs, runs),
            room: OUTSIDE,
        });
    }
}

/// Divides space into cells, finds what each holds, opens the portals between them, and groups them into rooms.
fn build(scene: &Scene, authored: &[Aabb], progress: &BuildProgress) -> Option<Rooms> {
    let tolerance = Tolerance::of(scene);
    let bounds = if scene.bounds().is_empty() { Aabb::around([Vec3::ZERO]) } else { scene.bounds() };
    let gap = 0.01 * bounds.size().max_element() + 16.0 * tolerance.margin;
    let bounds = bounds.grown(gap);

    let limit = BASE_ENTRIES + ENTRIES_PER_TRIANGLE * scene.triangles().len();
    let thickness = tolerance.thickness;
    let divide = |detail: f64, share| {
        let faces = dividing_faces(scene, authored, thickness);
        let size = |faces: &[BspFace]| faces.iter().map(|face| face.size).sum::<f64>();
        let clutter = size(&faces) / detail;
        let rule =
            &|faces: &_, _| if size(faces) >= clutter { planes::choose(faces, thickness, clutter) } else { None };
        // The first planes are the sides of the box, and the leaves behind them are the outside.
        Some(PartitionBuilder { rule, thickness, enclosure: &DPlane::around(bounds), progress }.build(faces, share)?.0)
    };
    let mut detail = DETAIL;
    let mut tree = divide(detail, 0.5)?;
    let mut contents = loop {
        if let Some(contents) = Contents::find(scene, &tree, limit, progress) {
            break contents;
        }
        detail = detail.min(tree.leaves() as f64) / 8.0;
        tree = divide(detail, 0.0)?;
    };
    progress.advance(0.2)?;

    // A little past the box, so that the outlines of its own sides survive rounding.
    let beyond = bounds.grown(0.1 * gap);
    let (leaves, splits): (Vec<_>, Vec<_>) = (0..tree.nodes.len()).partition(|&node| tree.children(node).is_none());
    let found = splits.par_iter().map(|&node| {
        progress.advance(0.25 / splits.len() as f64)?;
        let occluders = with_key(&contents.occluders, node, |occluder| occluder.node);
        Some(openings::find(&tree, node, beyond, occluders, tolerance))
    });
    let mut openings: Vec<_> = found.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    drop(std::mem::take(&mut contents.occluders));
    openings.par_sort_by_cached_key(|opening| (opening.from, opening.portal.depth));

    let sizes = cell_size::measure(&tree, beyond, tolerance);
    let cells = Vec::with_capacity(leaves.len());
    let mut rooms = Rooms { tree, cells, margin: tolerance.margin, ..Rooms::empty(scene) };
    for (leaf, size) in leaves.into_iter().zip(&sizes) {
        rooms.add_cell(scene, size.bounds, with_key(&openings, leaf, |opening| opening.from), &contents);
    }
    match authored {
        [] => grouping::by_openings(&mut rooms, &openings, &sizes),
        _ => grouping::by_boxes(&mut rooms, authored),
    }
    rooms.portals.shrink_to_fit();
    rooms.walls.shrink_to_fit();
    rooms.runs.shrink_to_fit();
    progress.finish().map(|()| rooms)
}

fn dividing_faces(scene: &Scene, authored: &[Aabb], thickness: f64) -> Vec<BspFace> {
    let opaque = scene.pass(Pass::OpaqueTwoSided).chain(scene.pass(Pass::OpaqueOneSided));
    // An authored room's sides divide space as walls do, but hide nothing.
    let sides =
        authored.iter().flat_map(|&room| DPlane::around(room).map(|side| side.section(room.grown(thickness as f32))));
    let polygons = opaque.map(|triangle| polygon::triangle(scene, triangle)).chain(sides);
    polygons.filter(|polygon| !polygon.is_empty()).map(BspFace::new).collect()
}

/// The items of a sorted list that have this key.
fn with_key<T>(items: &[T], wanted: usize, key: impl Fn(&T) -> u32) -> &[T] {
    let rest = &items[items.partition_point(|item| (key(item) as usize) < wanted)..];
    &rest[..rest.iter().take_while(|item| key(item) as usize == wanted).count()]
}
