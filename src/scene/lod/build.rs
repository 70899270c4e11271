//! Builds the levels from the leaves up: join a region's parts, then simplify in steps and measure each step.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::distance::{HausdorffError, Surface};
use super::partition::{LeafPartition, Region};
use super::submesh::{Submesh, renumber};
use super::{HierarchicalLod, LodNode, LodTree, Stretch};
use crate::geometry::Aabb;
use crate::scene::Scene;
use crate::stream::Progress;

/// The share of its triangles that a step keeps. The first is longer, since levels near full detail take the most
/// memory and save the least.
const FIRST_STEP: f32 = 0.4;
const STEP: f32 = 0.7;
/// The root goes on down to this many triangles, for a mesh of which there are very many distant copies.
const ROOT_TRIANGLES: usize = 8;
/// A step that keeps more than this has failed.
const STUCK: f32 = 0.9;
/// The library leaves a few places, such as small holes, much worse than the rest. A step is tried this many times
/// in all, with the vertices at the worst places pinned.
const TRIES: usize = 3;
/// With more bad places than one in this many triangles, the error is even already.
const TRIANGLES_A_PIN: usize = 12;
/// How much of the library's own estimate counts as error. It alone notices shading and textures, but it also
/// holds the change in shape, which it overstates.
const CHANGE_WEIGHT: f32 = 0.5;
/// Distances are measured at points, and may be a little larger between them.
const MARGIN: f32 = 1.2;
/// Points are measured in shares of this many.
const SHARE: usize = 1 << 14;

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

/// A submesh, the same triangles ready to draw, and where they are farthest from the scene's.
struct Measured {
    submesh: Submesh,
    piece: Scene,
    hausdorff: HausdorffError,
}

struct LodBuilder<'a> {
    scene: &'a Scene,
    surface: Surface<'a>,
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
        let surface = Surface::new(scene);
        let partition = LeafPartition::new(scene, leaf_triangles);
        let builder = LodBuilder { scene, surface, partition, leaf_triangles, progress, done: AtomicUsize::new(0) };
        let (root, _) = builder.grow(&builder.partition.root);
        Some(builder.flatten(root))
    }
}

impl LodBuilder<'_> {
    /// The region's coarsest node, and that node's triangles.
    fn grow(&self, region: &Region) -> (Subtree, Submesh) {
        let ranks = &region.ranks;
        let parts: Vec<_> = region.parts.par_iter().map(|part| self.grow(part)).collect();
        let (mut tops, submeshes): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut submesh = Submesh::join(submeshes.into_iter());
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
        let mut step = if region.parts.is_empty() { FIRST_STEP } else { STEP };
        while let Some(coarser) = self.simplified(&submesh, ranks, step, &tops) {
            (self.progress)(0.99 * self.done.load(Relaxed) as f32 / self.partition.order.len() as f32);
            let top;
            (top, submesh) = self.branch(coarser, tops);
            (tops, step) = (vec![top], STEP);
        }
        match <[Subtree; 1]>::try_from(tops) {
            Ok([top]) => (top, submesh),
            Err(tops) => self.branch(self.measured(self.piece(&submesh), submesh, ranks, &tops), tops),
        }
    }

    /// `None` once it is small enough to join its neighbours, or can't be made smaller.
    fn simplified(&self, submesh: &Submesh, ranks: &Range<usize>, step: f32, below: &[Subtree]) -> Option<Measured> {
        let mut locks = submesh.locks(&self.partition, ranks);
        let (count, shared) = (submesh.triangles.len(), locks.fixed());
        let is_root = ranks.len() == self.partition.order.len();
        let fewest = if is_root { ROOT_TRIANGLES } else { 2 * shared + self.leaf_triangles / 16 };
        let free = count.checked_sub(shared).filter(|&free| free > fewest)?;
        let is_tail = free <= self.leaf_triangles / 16;
        let target =
            (shared + (free as f32 * if is_tail { FIRST_STEP } else { step }) as usize).max(ROOT_TRIANGLES - 2);
        let if_smaller = |submesh: Submesh| {
            let piece = self.piece(&submesh);
            let is_smaller = (1..(count as f32 * STUCK) as usize).contains(&piece.triangles().len());
            is_smaller.then(|| self.measured(piece, submesh, ranks, below))
        };
        let Some(mut best) = if_smaller(submesh.collapsed(&locks, target)) else {
            let must_shrink = is_root || free > 2 * self.leaf_triangles;
            return if must_shrink { if_smaller(submesh.clustered(&locks, target)) } else { None };
        };
        let mut hausdorff = best.hausdorff.clone();
        for _ in 1..TRIES {
            if !(1..=target.min(self.leaf_triangles) / TRIANGLES_A_PIN).contains(&hausdorff.points().count()) {
                break;
            }
            hausdorff.points().for_each(|point| submesh.pin(&mut locks, point));
            let Some(next) = if_smaller(submesh.collapsed(&locks, target)) else { break };
            hausdorff = next.hausdorff.clone();
            if hausdorff.largest < best.hausdorff.largest {
                best = next;
            }
        }
        Some(best)
    }

    /// Its vertices are in the order that they are drawn, for the GPU's caches.
    fn piece(&self, submesh: &Submesh) -> Scene {
        let mut piece = Scene::piece(submesh.vertices.clone(), submesh.triangles.clone(), self.scene.materials());
        let (used, triangles) = renumber(piece.triangles().iter().copied());
        piece.mesh.vertices = used.into_iter().map(|index| submesh.vertices[index as usize]).collect();
        piece.mesh.triangles = triangles;
        piece.without_materials()
    }

    /// Both ways: from the scene's vertices to the piece, and from the piece's vertices and the middles of its edges
    /// and faces to the scene.
    fn measured(&self, piece: Scene, submesh: Submesh, ranks: &Range<usize>, below: &[Subtree]) -> Measured {
        let below = Subtree::last_step(below).map_or(below, |step| &step.children);
        let floor = below.iter().map(|child| child.error).fold(CHANGE_WEIGHT * submesh.change, f32::max) / MARGIN;
        let simplified = Surface::new(&piece);
        let shares =
            self.partition.positions(ranks).par_chunks(SHARE).map(|points| simplified.hausdorff(points, floor));
        let inward = shares.reduce(|| HausdorffError::beyond(floor), HausdorffError::and);
        // The vertices are in the order of their first use, so each can go beside that face's points.
        let (mut points, mut listed) = (Vec::with_capacity(5 * piece.triangles().len()), 0);
        for (triangle, corners) in (0..).zip(piece.triangles()) {
            let used = corners.iter().fold(listed, |used, &corner| used.max(corner as usize + 1));
            points.extend(piece.vertices()[listed..used].iter().map(|vertex| vertex.position));
            let [a, b, c] = piece.corners(triangle);
            points.extend([(a + b + c) / 3.0, a.midpoint(b), b.midpoint(c), c.midpoint(a)]);
            listed = used;
        }
        let outward = self.surface.hausdorff(&points, inward.largest);
        Measured { submesh, piece, hausdorff: outward.and(inward) }
    }

    /// Looks between the points that were measured, once it is settled which triangles the node has.
    fn branch(
        &self,
        Measured { submesh, piece, hausdorff }: Measured,
        mut children: Vec<Subtree>,
    ) -> (Subtree, Submesh) {
        let faces = piece.all_triangles().map(|triangle| piece.corners(triangle));
        let largest = self.surface.farthest(faces, hausdorff.largest);
        let bounds = children.iter().fold(piece.bounds(), |all, child| all.union(child.bounds));
        let rounding = bounds.min.abs().max(bounds.max.abs()).max_element() * f32::EPSILON;
        let error = MARGIN * largest + rounding;
        if Subtree::last_step(&children).is_some_and(|step| step.error >= error) {
            children = children.remove(0).children;
        }
        (Subtree { bounds, error, content: NodeTriangles::Simplified(piece.into()), children }, submesh)
    }

    fn flatten(&self, root: Subtree) -> HierarchicalLod {
        let (mut nodes, mut pieces, mut queue) = (Vec::new(), Vec::new(), VecDeque::from([root]));
        let mut leaf_of = vec![0; self.partition.order.len()];
        while let Some(Subtree { bounds, error, content, children }) = queue.pop_front() {
            let (id, first_child) = (nodes.len() as u32, (nodes.len() + 1 + queue.len()) as u32);
            let (triangles, piece) = match content {
                NodeTriangles::Simplified(piece) => (piece.triangles().len(), Some(piece)),
                NodeTriangles::Leaf(ranks) => {
                    self.partition.order[ranks.clone()].iter().for_each(|&triangle| leaf_of[triangle as usize] = id);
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
