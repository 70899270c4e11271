//! The BSP for drawing: opaque faces front to back, so that the depth test rejects what is hidden early, and
//! transparent faces back to front, so that they blend rightly.
//!
//! Faces are split to choose the planes, but the originals are drawn, each from one node. Opaque faces go there in the
//! scene's clusters, which keeps ranges long. Transparent faces go one by one, into a deeper tree of their own, where
//! no opaque face's plane cuts them.

mod draw_tree;
mod options;
mod pivot;
#[cfg(test)]
mod tests;
mod trace;

use std::fmt;
use std::ops::{ControlFlow, Range};
use std::time::Instant;

use glam::Vec3;
use rayon::prelude::*;

pub use draw_tree::DrawTree;
pub use options::{BspOptions, ImposedPlane, Pivot};
pub use trace::{Divider, Region};

use self::draw_tree::Traversal;
use self::pivot::{PivotChooser, SplitCounts};
use super::partition::{BspFace, PartitionBuilder, PlaneRule};
use super::polygon;
use super::progress::BuildProgress;
use super::ranges::TriangleRun;
use crate::geometry::Frustum;
use crate::scene::{Pass, Scene};
use crate::visibility::Visible;

/// The thickness of a plane, as a share of the farthest coordinate: well above rounding, and well below a pixel.
const THICKNESS: f64 = 1e-5;
/// Up to this many transparent faces are ordered one by one. More share leaves, since each leaf is a draw.
const TRANSPARENT_LEAVES: usize = 4096;
/// A transparent face that is split can be drawn out of order, so a split costs as much as this imbalance.
const TRANSPARENT_SPLIT: i32 = 16;
/// The triangles in the nearest band of opaque faces.
const FIRST_BAND: usize = 256;

/// A binary space partition, which lists a scene's triangles in order of distance. In the scene's local space.
#[derive(Clone, Debug, PartialEq)]
pub struct Bsp {
    pub(crate) opaque: DrawTree,
    pub(crate) transparent: DrawTree,
    pub(crate) report: BspReport,
}

/// Figures of the main tree, whose planes are chosen among all the faces.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct BspReport {
    /// Leaves included.
    pub nodes: u32,
    /// The nodes that are not divided.
    pub leaves: u32,
    /// Of the deepest leaf. The root is at 0.
    pub depth: u32,
    /// The faces sent to the smaller side ÷ those sent to the larger, over all splits. 1 is perfect.
    pub balance: f32,
    /// The scene's triangles.
    pub faces_before: u32,
    /// The fragments that the planes cut them into.
    pub faces_after: u32,
    /// Faces after ÷ faces before.
    pub growth: f32,
    /// Zero for a tree that was read from a file.
    pub seconds: f32,
}

impl fmt::Display for BspReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { leaves, depth, balance, faces_before, faces_after, growth, seconds, .. } = self;
        write!(f, "{leaves} leaves, depth {depth}, balance {balance:.2}, ")?;
        write!(f, "growth {growth:.2} ({faces_before} faces to {faces_after}), {seconds:.2} s")
    }
}

impl Bsp {
    /// `progress` is told the share that is done, from any thread. If it breaks, the result is `None`.
    pub fn build(
        scene: &Scene,
        options: &BspOptions,
        progress: impl Fn(f32) -> ControlFlow<()> + Sync,
    ) -> Option<Self> {
        let start = Instant::now();
        let progress = &BuildProgress::new(&progress);
        let (all, blended) = (scene.all_triangles(), scene.pass(Pass::Blended));
        let thickness = THICKNESS * f64::from(polygon::reach(scene));
        let chooser = PivotChooser { candidates: options.candidates.clamp(1, 1024) as usize, thickness };
        let face = |triangle| BspFace::new(polygon::triangle(scene, triangle));
        let divide = |triangles: &Range<u32>, rule: PlaneRule| {
            let faces = triangles.clone().into_par_iter().map(face);
            let share = 0.95 * triangles.len() as f64 / (all.len() + blended.len()).max(1) as f64;
            PartitionBuilder { rule, thickness, enclosure: &[], progress }.build(faces.collect(), share)
        };

        let (tree, counts) = divide(&all, &|faces, depth| match options.planes.get(depth as usize) {
            _ if faces.is_empty() || depth >= options.max_depth => None,
            Some(plane) => Some(plane.in_local_space(scene.origin())),
            None if faces.len() <= options.leaf_faces as usize => None,
            None => chooser.choose(faces, options.pivot, options.seed),
        })?;
        let opaque = scene.clusters().par_iter().filter(|cluster| !blended.contains(&cluster.triangles().start));
        let located = opaque.filter_map(|cluster| {
            let largest = cluster.triangles().map(face).max_by(|a, b| a.size.total_cmp(&b.size))?;
            Some((tree.locate(&largest.polygon, thickness), TriangleRun::of_cluster(cluster)))
        });
        let located = located.collect();
        let opaque = DrawTree::new(tree, located);

        let leaf_faces = blended.len().div_ceil(TRANSPARENT_LEAVES);
        let cost = |counts: SplitCounts| TRANSPARENT_SPLIT * counts.splits + counts.imbalance;
        let rule = |faces: &[BspFace], _| if faces.len() > leaf_faces { chooser.best(faces, true, cost) } else { None };
        let (tree, _) = divide(&blended, &rule)?;
        let locate = |i| (tree.locate(&polygon::triangle(scene, i), thickness), TriangleRun::new(scene, i..i + 1));
        let located = blended.into_par_iter().map(locate).collect();
        let transparent = DrawTree::new(tree, located);

        let ratio = |a: usize, b: usize| if b == 0 { 1.0 } else { a as f32 / b as f32 };
        let report = BspReport {
            nodes: opaque.tree.nodes.len() as u32,
            leaves: opaque.tree.leaves() as u32,
            depth: counts.depth,
            balance: ratio(counts.sides[0], counts.sides[1]),
            faces_before: all.end,
            faces_after: counts.faces as u32,
            growth: ratio(counts.faces, all.len()),
            seconds: start.elapsed().as_secs_f32(),
        };
        progress.finish().map(|()| Self { opaque, transparent, report })
    }

    /// Its depth, balance and growth.
    pub fn report(&self) -> BspReport {
        self.report
    }

    /// In bytes.
    pub fn memory(&self) -> usize {
        self.opaque.memory() + self.transparent.memory()
    }

    /// Replaces `visible` with the opaque triangles front to back, and then the transparent ones back to front.
    ///
    /// Opaque triangles come in bands, each as large as all those before it, and in rising order within a band.
    /// It is the nearest faces that save shading, and a strict order would cost a draw for every few triangles.
    pub fn cull(&self, frustum: &Frustum, eye: Vec3, visible: &mut Visible) {
        visible.clear();
        let eye = eye.as_dvec3();
        let planes = frustum.all_planes();
        let mut total = 0;
        let mut band_end = FIRST_BAND;
        let draw = |run: &TriangleRun, visible: &mut Visible| {
            visible.mark(run.triangles());
            total += run.triangles().len();
            if total >= band_end {
                visible.push_marked();
                band_end = 2 * total;
            }
        };
        self.opaque.walk(0, planes, &mut Traversal { frustum, eye, nearest_first: true, visible, draw });
        visible.push_marked();
        let draw = |run: &TriangleRun, visible: &mut Visible| visible.push(run.triangles());
        self.transparent.walk(0, planes, &mut Traversal { frustum, eye, nearest_first: false, visible, draw });
    }
}
