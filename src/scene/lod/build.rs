//! Builds the levels from the leaves up: join a region's parts, then simplify in steps and measure each step.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::decimate::StepGoal;
use super::distance::{FaceGrids, FaceTree};
use super::partition::{LeafPartition, Region};
use super::submesh::{Submesh, compact};
use super::{HierarchicalLod, LodNode, LodTree, Stretch};
use crate::geometry::Aabb;
use crate::scene::Scene;
use crate::stream::Progress;

/// The share of its triangles that a step keeps. Steps near full detail are long, since they take nearly all the time
/// and memory. So are the last, which leave too few triangles to matter.
const LONG_STEP: f32 = 0.4;
const SHORT_STEP: f32 = 0.7;
/// A step that keeps more than this has failed.
const STUCK: f32 = 0.9;
/// The root goes on down to this many triangles, for a mesh of which there are very many distant copies.
const ROOT_TRIANGLES: usize = 8;
/// With fewer free triangles than this for each shared vertex, a node's border holds it back. Its error may then
/// grow only by [`HELD_GROWTH`] in a step, and if that saves too little it had better join its neighbours.
const HELD_TRIANGLES: usize = 4;
const HELD_GROWTH: f32 = 1.5;
/// With less than this share of the scene's triangles, a node's faces are large enough to need finer grids.
const COARSE: f32 = 0.05;
/// Distances are measured at points, and may be a little larger between them.
const MARGIN: f32 = 1.2;
/// Points are measured in batches of this many.
const BATCH: usize = 1 << 14;
/// The share of the work that comes before the first step.
const PREPARING: f32 = 0.1;

struct Subtree {
    bounds: Aabb,
    error: f32,
    content: NodeTriangles,
    children: Vec<Subtree>,
}

impl Subtree {
    /// The only one, if it is simplified. The next step may be both smaller and no worse, and then takes its place.
    fn last_step(tops: &[Self]) -> Option<&Self> {
        tops.first().filter(|top| tops.len() == 1 && matches!(top.content, NodeTriangles::Simplified(_)))
    }
}

enum NodeTriangles {
    Leaf(Range<usize>),
    Simplified(Arc<Scene>),
}

struct LodBuilder<'a> {
    scene: &'a Scene,
    surface: FaceTree<'a>,
    partition: LeafPartition,
    leaf_triangles: usize,
    progress: Progress<'a>,
    /// Triangles in the leaves that are done.
    done: AtomicUsize,
}

impl HierarchicalLod {
    /// `None` if the scene is empty.
    pub fn build(scene: &Scene, leaf_triangles: usize, progress: Progress) -> Option<Self> {
        if scene.triangles().is_empty() {
            return None;
        }
        progress(0.0);
        let surface = FaceTree::new(scene);
        let partition = LeafPartition::new(scene, leaf_triangles, &|share| progress(PREPARING * share));
        let builder = LodBuilder { scene, surface, partition, leaf_triangles, progress, done: AtomicUsize::new(0) };
        let (root, _) = builder.grow(&builder.partition.root);
        // This is when most memory is held, so all else that was prepared goes first.
        let order = { builder }.partition.order;
        Some(root.flatten(&order))
    }
}

impl LodBuilder<'_> {
    /// The region's coarsest node, and that node's triangles.
    fn grow(&self, region: &Region) -> (Subtree, Submesh) {
        let ranks = &region.ranks;
        let parts: Vec<_> = region.parts.par_iter().map(|part| self.grow(part)).collect();
        let (mut tops, submeshes): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut submesh = Submesh::join(submeshes);
        if tops.is_empty() {
            submesh = Submesh::leaf(self.scene, &self.partition, ranks.clone());
            let bounds = Aabb::around(submesh.vertices.iter().map(|vertex| vertex.position));
            tops.push(Subtree {
                bounds,
                error: 0.0,
                content: NodeTriangles::Leaf(ranks.clone()),
                children: Vec::new(),
            });
            self.done.fetch_add(ranks.len(), Relaxed);
        }
        while let Some((coarser, piece)) = self.simplified(&submesh, ranks) {
            submesh = coarser;
            tops = vec![self.subtree(piece, submesh.change, ranks, tops)];
        }
        match <[Subtree; 1]>::try_from(tops) {
            Ok([top]) => (top, submesh),
            Err(tops) => (self.subtree(self.piece(&submesh), submesh.change, ranks, tops), submesh),
        }
    }

    /// One step coarser, and the same triangles ready to draw. `None` once it is small enough to join its
    /// neighbours, or can't be made smaller.
    fn simplified(&self, submesh: &Submesh, ranks: &Range<usize>) -> Option<(Submesh, Scene)> {
        let is_locked = |place| self.partition.is_shared(place, ranks);
        // Each shared vertex keeps about one triangle alive.
        let shared = submesh.lineages.iter().filter(|lineage| is_locked(lineage.place)).count();
        let count = submesh.triangles.len();
        let few = self.leaf_triangles / 16;
        let is_root = ranks.len() == self.partition.order.len();
        let free =
            count.checked_sub(shared).filter(|&free| free > if is_root { ROOT_TRIANGLES } else { shared + few })?;

        let detail = count as f32 / ranks.len() as f32;
        let step = if free <= few { LONG_STEP } else { SHORT_STEP + (LONG_STEP - SHORT_STEP) * detail.sqrt() };
        let is_held = submesh.tolerance > 0.0 && free < HELD_TRIANGLES * shared;
        let goal = StepGoal {
            triangles: shared + (free as f32 * step) as usize,
            fewest_triangles: ROOT_TRIANGLES - 2,
            most_tolerance: if is_held { HELD_GROWTH * submesh.tolerance } else { f32::MAX },
        };
        let if_smaller = |coarser: Submesh| {
            let piece = self.piece(&coarser);
            (1..(count as f32 * STUCK) as usize).contains(&piece.triangles().len()).then_some((coarser, piece))
        };
        match if_smaller(submesh.clone().decimated(is_locked, goal)) {
            None if is_root || free > 2 * self.leaf_triangles => {
                if_smaller(submesh.clustered(is_locked, goal.triangles))
            }
            decimated => decimated,
        }
    }

    /// Its vertices are in the order that they are drawn, for the GPU's caches.
    fn piece(&self, submesh: &Submesh) -> Scene {
        let mut piece = Scene::piece(submesh.vertices.clone(), submesh.triangles.clone(), self.scene.materials());
        let used = compact(&mut piece.mesh.triangles, submesh.vertices.len());
        piece.mesh.vertices = used.into_iter().map(|index| submesh.vertices[index as usize]).collect();
        piece.without_materials()
    }

    /// Measures a piece, whose look has `changed` by so many metres, and puts it above its `children`.
    fn subtree(&self, piece: Scene, changed: f32, ranks: &Range<usize>, mut children: Vec<Subtree>) -> Subtree {
        let below = Subtree::last_step(&children).map_or(&children, |step| &step.children);
        let floor = below.iter().map(|child| child.error).fold(changed, f32::max);
        let bounds = children.iter().fold(piece.bounds(), |all, child| all.union(child.bounds));
        let rounding = bounds.min.abs().max(bounds.max.abs()).max_element() * f32::EPSILON;
        let error = floor.max(MARGIN * self.hausdorff_error(&piece, ranks, floor / MARGIN) + rounding);
        if Subtree::last_step(&children).is_some_and(|step| step.error >= error) {
            children = children.remove(0).children;
        }
        Subtree { bounds, error, content: NodeTriangles::Simplified(piece.into()), children }
    }

    /// Both ways: from the scene's vertices to the piece, and from the piece's faces to the scene. No less than `floor`.
    fn hausdorff_error(&self, piece: &Scene, ranks: &Range<usize>, floor: f32) -> f32 {
        let simplified = FaceTree::new(piece);
        let batches = self.partition.positions(ranks).par_chunks(BATCH).map(|points| {
            let done = self.done.load(Relaxed) as f32 / self.partition.order.len() as f32;
            (self.progress)(PREPARING + (0.99 - PREPARING) * done);
            simplified.farthest_point(points, floor)
        });
        let is_coarse = (piece.triangles().len() as f32) < COARSE * ranks.len() as f32;
        let grids =
            if is_coarse { FaceGrids { steps: 4, finer_steps: 9 } } else { FaceGrids { steps: 3, finer_steps: 5 } };
        self.surface.farthest_face(piece, grids, batches.reduce(|| floor, f32::max))
    }
}

impl Subtree {
    /// `order` has the triangle at each rank.
    fn flatten(self, order: &[u32]) -> HierarchicalLod {
        let (mut nodes, mut pieces, mut queue) = (Vec::new(), Vec::new(), VecDeque::from([self]));
        let mut leaf_of = vec![0; order.len()];
        while let Some(Subtree { bounds, error, content, children }) = queue.pop_front() {
            let (id, first_child) = (nodes.len() as u32, (nodes.len() + 1 + queue.len()) as u32);
            let (triangles, piece) = match content {
                NodeTriangles::Simplified(piece) => (piece.triangles().len(), Some(piece)),
                NodeTriangles::Leaf(ranks) => {
                    order[ranks.clone()].iter().for_each(|&triangle| leaf_of[triangle as usize] = id);
                    (ranks.len(), None)
                }
            };
            nodes.push(LodNode {
                bounds,
                error,
                triangles: triangles as u32,
                first_child,
                children: children.len() as u32,
            });
            pieces.push(piece);
            queue.extend(children);
        }
        let stretches = leaf_of.chunk_by(|a, b| a == b).scan(0, |end, same| {
            *end += same.len() as u32;
            Some(Stretch { end: *end, leaf: same[0] })
        });
        HierarchicalLod { hierarchy: LodTree(nodes), pieces, stretches: stretches.collect() }
    }
}
