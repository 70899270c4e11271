//! The steps of a build, and the packing of their results into flat tables.

use glam::Vec3;
use rayon::prelude::*;

use super::super::partition::{Builder, Face, Kind, Partition};
use super::super::polygon::{self, Cut, grown};
use super::super::progress::Progress;
use super::super::span::{Run, Span};
use super::contents::{Contents, Lining};
use super::openings::{self, Opening};
use super::{Cell, OUTSIDE, Rooms, Tolerance, cells, grouping, shape};
use crate::geometry::Aabb;
use crate::scene::{Cluster, Pass, Scene};

/// A plane whose faces are less than one part in this many of the model is clutter, and divides nothing.
const DETAIL: f64 = 100_000.0;
/// A cell lined with more faces than this tests them in runs, box first.
const MAX_LININGS: usize = 256;
/// Many large faces across many cells could fill any memory. Past this many entries, fewer cells have to do.
const SPARE_ENTRIES: usize = 2_000_000;
const ENTRIES_A_TRIANGLE: usize = 4;

pub fn build(scene: &Scene, authored: &[Aabb], progress: &Progress) -> Option<Rooms> {
    let tolerance = Tolerance::of(scene);
    let bounds = if scene.bounds().is_empty() { Aabb::around([Vec3::ZERO]) } else { scene.bounds() };
    let gap = 0.01 * bounds.size().max_element() + 16.0 * tolerance.margin;
    let bounds = grown(bounds, gap);

    let limit = SPARE_ENTRIES + ENTRIES_A_TRIANGLE * scene.triangles().len();
    let (mut detail, mut share) = (DETAIL, 0.5);
    let (tree, contents) = loop {
        let tree = divide(scene, authored, bounds, detail, share, progress)?;
        match Contents::find(scene, &tree, tolerance, limit, progress) {
            Some(contents) => break (tree, contents),
            None => (detail, share) = (detail.min(tree.leaves() as f64) / 8.0, progress.alive().map(|()| 0.0)?),
        }
    };
    progress.advance(0.2)?;

    // A little past the box, so that the outlines of its own sides survive rounding.
    let beyond = grown(bounds, 0.1 * gap);
    let Contents { covers, linings, loose } = contents;
    let splits: Vec<_> = (0..tree.nodes.len()).filter(|&node| matches!(tree.kind(node), Kind::Split { .. })).collect();
    let found = splits.par_iter().map(|&node| {
        progress.advance(0.25 / splits.len() as f64)?;
        let covers = with_key(&covers, node, |cover| cover.node);
        Some(openings::find(&tree, node, &tree.outline(node, beyond), covers, tolerance))
    });
    let mut openings: Vec<_> = found.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect();
    drop(covers);
    openings.par_sort_by_cached_key(|opening| (opening.from, opening.portal.depth));

    let mut rooms = Rooms::empty(scene, tree, tolerance.margin);
    let shapes = shape::of_cells(&rooms.tree, beyond, tolerance);
    for node in 0..rooms.tree.nodes.len() {
        if let Kind::Leaf(cell) = rooms.tree.kind(node) {
            let linings = with_key(&linings, cell, |lining| lining.cell);
            let loose = with_key(&loose, cell, |entry| entry.0).iter().map(|entry| entry.1).collect();
            rooms.add_cell(
                scene,
                shapes[cell].bounds,
                with_key(&openings, node, |opening| opening.from),
                linings,
                loose,
            );
        }
    }
    match authored {
        [] => grouping::by_openings(&mut rooms, &openings, &shapes),
        _ => grouping::by_boxes(&mut rooms, authored),
    }
    rooms.portals.shrink_to_fit();
    rooms.walls.shrink_to_fit();
    rooms.runs.shrink_to_fit();
    progress.finish().map(|()| rooms)
}

/// The first planes are the sides of `bounds`, and the leaves behind them are the outside.
fn divide(
    scene: &Scene,
    authored: &[Aabb],
    bounds: Aabb,
    detail: f64,
    share: f64,
    progress: &Progress,
) -> Option<Partition> {
    let thickness = Tolerance::of(scene).thickness;
    let opaque = scene.pass(Pass::OpaqueTwoSided).chain(scene.pass(Pass::OpaqueOneSided));
    // An authored room's sides divide space as walls do, and cover nothing.
    let sides =
        authored.iter().flat_map(|&room| Cut::around(room).map(|side| side.section(grown(room, thickness as f32))));
    let polygons = opaque.map(|triangle| polygon::triangle(scene, triangle)).chain(sides);
    let faces: Vec<_> = polygons.filter(|polygon| !polygon.is_empty()).map(Face::new).collect();

    let size = |faces: &[Face]| faces.iter().map(|face| face.size).sum::<f64>();
    let clutter = size(&faces) / detail;
    let rule = |faces: &[Face], _| (size(faces) >= clutter).then(|| cells::choose(faces, thickness, clutter)).flatten();
    Some(Builder { rule, thickness, enclosure: &Cut::around(bounds), progress }.build(faces, share)?.0)
}

/// The items of a sorted list that have this key.
fn with_key<T>(items: &[T], wanted: usize, key: impl Fn(&T) -> u32) -> &[T] {
    let rest = &items[items.partition_point(|item| (key(item) as usize) < wanted)..];
    &rest[..rest.iter().take_while(|item| key(item) as usize == wanted).count()]
}

impl Rooms {
    fn add_cell(
        &mut self,
        scene: &Scene,
        bounds: Aabb,
        openings: &[Opening],
        mut linings: &[Lining],
        mut loose: Vec<u32>,
    ) {
        if linings.len() > MAX_LININGS {
            loose.extend(std::mem::take(&mut linings).iter().map(|lining| lining.wall.target));
            loose.sort_unstable();
            loose.dedup();
        }
        let portals = Span::append(&mut self.portals, openings.iter().map(|opening| opening.portal));
        let walls = Span::append(&mut self.walls, linings.iter().map(|lining| lining.wall));
        let runs = loose.chunk_by(|a, b| a + 1 == *b).flat_map(|run| run.chunks(Cluster::MAX_TRIANGLES));
        let runs = runs.map(|run| Run::new(scene, run[0]..run[0] + run.len() as u32));
        let runs = Span::append(&mut self.runs, runs);
        self.cells.push(Cell { bounds: grown(bounds, self.margin), portals, walls, runs, room: OUTSIDE });
    }
}
