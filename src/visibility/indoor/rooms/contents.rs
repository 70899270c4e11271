//! Sending every triangle down the partition, to find what each cell holds and which occluders lie in each plane.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::DVec3;
use rayon::prelude::*;

use super::super::partition::Partition;
use super::super::polygon::{self, Polygon};
use super::super::progress::BuildProgress;
use super::{BoundaryQuad, Tolerance};
use crate::scene::{Pass, Scene};

const BATCH: usize = 512;

/// The part of an opaque triangle that lies in a node's plane.
pub struct Occluder {
    pub node: u32,
    pub polygon: Polygon,
    pub faces_front: bool,
    pub two_sided: bool,
}

/// Each list is sorted by node or by cell.
#[derive(Default)]
pub struct Contents {
    pub occluders: Vec<Occluder>,
    /// A cell, and the part of an opaque triangle that lies on its boundary.
    pub walls: Vec<(u32, BoundaryQuad)>,
    /// A cell, and any other triangle that reaches into it.
    pub loose: Vec<(u32, u32)>,
}

impl Contents {
    /// `None` if cancelled, or if there would be more than `limit` entries.
    pub fn find(scene: &Scene, tree: &Partition, limit: usize, progress: &BuildProgress) -> Option<Self> {
        let tolerance = Tolerance::of(scene);
        let total = AtomicUsize::new(0);
        let batches: Vec<_> = scene.all_triangles().step_by(BATCH).collect();
        let batches = batches.into_par_iter().map(|first| {
            progress.alive()?;
            let mut found = Self::default();
            for triangle in (first..scene.all_triangles().end).take(BATCH) {
                let before = found.len();
                let polygon = polygon::triangle(scene, triangle);
                let normal = polygon::vector_area(&polygon).normalize_or_zero();
                let pass = scene.material_of(triangle).pass();
                let mut descent = TriangleDescent { tree, tolerance, triangle, normal, pass, found: &mut found };
                descent.descend(0, 0, polygon, None);
                let added = found.len() - before;
                if total.fetch_add(added, Relaxed) + added > limit {
                    return None;
                }
            }
            Some(found)
        });
        let mut all = Self::default();
        for batch in batches.collect::<Option<Vec<_>>>()? {
            all.occluders.extend(batch.occluders);
            all.walls.extend(batch.walls);
            all.loose.extend(batch.loose);
        }
        all.occluders.par_sort_by_cached_key(|occluder| occluder.node);
        all.walls.par_sort_by_cached_key(|(cell, wall)| (*cell, wall.depth));
        all.loose.par_sort_unstable();
        Some(all)
    }

    fn len(&self) -> usize {
        self.occluders.len() + self.walls.len() + self.loose.len()
    }
}

/// One triangle on its way down the tree.
struct TriangleDescent<'a> {
    tree: &'a Partition,
    tolerance: Tolerance,
    triangle: u32,
    normal: DVec3,
    pass: Pass,
    found: &'a mut Contents,
}

impl TriangleDescent<'_> {
    /// `lies_in` is the depth of the first plane that the polygon was found to lie in.
    fn descend(&mut self, mut node: usize, mut depth: u32, polygon: Polygon, lies_in: Option<u32>) {
        let Tolerance { thickness, seam, .. } = self.tolerance;
        if polygon.is_empty() {
            return;
        }
        while let Some([front, back]) = self.tree.children(node) {
            let plane = self.tree.nodes[node].plane;
            let (lowest, highest) = plane.span(&polygon);
            let touches = lowest <= thickness && highest >= -thickness;
            // A face at a shallow angle stays in the plane's thickness for longer than a seam is wide. That strip is
            // treated as in the plane: it occludes there, and belongs to the cells on both sides.
            if touches && self.normal.cross(plane.normal).length_squared() < (thickness / seam).powi(2) {
                let (floor, ceiling) = (plane.set_back(thickness), plane.flipped().set_back(thickness));
                let (ahead, behind) = (floor.front(&polygon), ceiling.front(&polygon));
                let in_plane = ceiling.front(&ahead);
                if self.is_opaque() && !in_plane.is_empty() {
                    let faces_front = self.normal.dot(plane.normal) > 0.0;
                    let two_sided = self.pass == Pass::OpaqueTwoSided;
                    let occluder = Occluder { node: node as u32, polygon: in_plane, faces_front, two_sided };
                    self.found.occluders.push(occluder);
                }
                self.descend(front, depth + 1, ahead, lies_in.or((highest <= thickness).then_some(depth)));
                return self.descend(back, depth + 1, behind, lies_in.or((lowest >= -thickness).then_some(depth)));
            }
            depth += 1;
            if lowest < -thickness && highest > thickness {
                self.descend(front, depth, plane.front(&polygon), lies_in);
                return self.descend(back, depth, plane.back(&polygon), lies_in);
            }
            node = if lowest + highest >= 0.0 { front } else { back };
        }
        let cell = self.tree.leaf_number(node) as u32;
        match lies_in {
            Some(depth) if self.is_opaque() => {
                let quads = BoundaryQuad::fan(&polygon, self.triangle, depth);
                self.found.walls.extend(quads.into_iter().map(|quad| (cell, quad)));
            }
            _ => self.found.loose.push((cell, self.triangle)),
        }
    }

    fn is_opaque(&self) -> bool {
        matches!(self.pass, Pass::OpaqueTwoSided | Pass::OpaqueOneSided)
    }
}
