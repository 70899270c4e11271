//! Sending every triangle down the partition, to find what each cell holds and what covers each plane.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::DVec3;
use rayon::prelude::*;

use super::super::partition::{Kind, Partition};
use super::super::polygon::{self, Polygon, Side};
use super::super::progress::Progress;
use super::{Outline, Tolerance};
use crate::scene::{Pass, Scene};

const BATCH: usize = 512;

/// The part of an opaque triangle that lies in a node's plane.
pub struct Cover {
    pub node: u32,
    pub polygon: Polygon,
    pub faces_front: bool,
    pub two_sided: bool,
}

/// The part of an opaque triangle that lies on a cell's boundary.
pub struct Lining {
    pub cell: u32,
    pub wall: Outline,
}

/// Each list is sorted by its first field.
#[derive(Default)]
pub struct Contents {
    pub covers: Vec<Cover>,
    pub linings: Vec<Lining>,
    /// Each cell and triangle where the triangle reaches into the cell.
    pub loose: Vec<(u32, u32)>,
}

impl Contents {
    /// `None` if cancelled, or if there would be more than `limit` entries.
    pub fn find(
        scene: &Scene,
        tree: &Partition,
        tolerance: Tolerance,
        limit: usize,
        progress: &Progress,
    ) -> Option<Self> {
        let total = AtomicUsize::new(0);
        let batches: Vec<_> = scene.all_triangles().step_by(BATCH).collect();
        let batches = batches.into_par_iter().map(|first| {
            progress.alive()?;
            let mut found = Self::default();
            for triangle in (first..scene.all_triangles().end).take(BATCH) {
                let (polygon, before) = (polygon::triangle(scene, triangle), found.len());
                let normal = polygon::vector_area(&polygon).normalize_or_zero();
                let pass = scene.material_of(triangle).pass();
                Descent { tree, tolerance, triangle, normal, pass, found: &mut found }.descend(0, 0, polygon, None);
                let added = found.len() - before;
                (total.fetch_add(added, Relaxed) + added <= limit).then_some(())?;
            }
            Some(found)
        });
        let mut all = Self::default();
        for batch in batches.collect::<Option<Vec<_>>>()? {
            all.covers.extend(batch.covers);
            all.linings.extend(batch.linings);
            all.loose.extend(batch.loose);
        }
        all.covers.par_sort_by_cached_key(|cover| cover.node);
        all.linings.par_sort_by_cached_key(|lining| (lining.cell, lining.wall.depth));
        all.loose.par_sort_unstable();
        Some(all)
    }

    fn len(&self) -> usize {
        self.covers.len() + self.linings.len() + self.loose.len()
    }
}

struct Descent<'a> {
    tree: &'a Partition,
    tolerance: Tolerance,
    triangle: u32,
    normal: DVec3,
    pass: Pass,
    found: &'a mut Contents,
}

impl Descent<'_> {
    /// `lines` is the depth of the first plane that the polygon was found to lie in.
    fn descend(&mut self, mut node: usize, mut depth: u32, polygon: Polygon, lines: Option<u32>) {
        let Tolerance { thickness, seam, .. } = self.tolerance;
        if polygon.is_empty() {
            return;
        }
        let cell = loop {
            let (front, back) = match self.tree.kind(node) {
                Kind::Leaf(cell) => break cell as u32,
                Kind::Split { front, back } => (front, back),
            };
            let cut = self.tree.nodes[node].cut;
            let (lowest, highest) = cut.span(&polygon);
            let touches = lowest <= thickness && highest >= -thickness;
            // A face at a shallow angle stays in the plane's thickness for longer than a seam is wide. That strip is
            // treated as in the plane: it covers it, and is seen from both sides.
            if touches && self.normal.cross(cut.normal).length_squared() < (thickness / seam).powi(2) {
                let (floor, ceiling) = (cut.set_back(thickness), cut.flipped().set_back(thickness));
                let (ahead, behind) = (floor.front(&polygon), ceiling.front(&polygon));
                let in_plane = ceiling.front(&ahead);
                if self.is_opaque() && !in_plane.is_empty() {
                    let (faces_front, two_sided) =
                        (self.normal.dot(cut.normal) > 0.0, self.pass == Pass::OpaqueTwoSided);
                    self.found.covers.push(Cover { node: node as u32, polygon: in_plane, faces_front, two_sided });
                }
                self.descend(front, depth + 1, ahead, lines.or((highest <= thickness).then_some(depth)));
                return self.descend(back, depth + 1, behind, lines.or((lowest >= -thickness).then_some(depth)));
            }
            depth += 1;
            if Side::of((lowest, highest), thickness) == Side::Both {
                self.descend(front, depth, cut.front(&polygon), lines);
                return self.descend(back, depth, cut.back(&polygon), lines);
            }
            node = if lowest + highest >= 0.0 { front } else { back };
        };
        match lines.filter(|_| self.is_opaque()) {
            Some(depth) => {
                let walls = Outline::fan(&polygon, self.triangle, depth);
                self.found.linings.extend(walls.into_iter().map(|wall| Lining { cell, wall }));
            }
            None => self.found.loose.push((cell, self.triangle)),
        }
    }

    fn is_opaque(&self) -> bool {
        matches!(self.pass, Pass::OpaqueTwoSided | Pass::OpaqueOneSided)
    }
}
