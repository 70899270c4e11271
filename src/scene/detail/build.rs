//! Builds the levels from the leaves up: join a region's parts, then simplify in steps and measure each step.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::distance::Surface;
use super::partition::{Partition, Region};
use super::patch::{Patch, renumber};
use super::{Hierarchy, Levels, Node, Stretch};
use crate::geometry::Aabb;
use crate::scene::Scene;

/// The share of its triangles that a step keeps. The first is longer, since levels near full detail take the most
/// memory and save the least.
const FIRST_STEP: f32 = 0.4;
const STEP: f32 = 0.65;
/// A step that keeps more than this has failed.
const STUCK: f32 = 0.9;
/// Distances are measured at points, and may be a little larger between them.
const MARGIN: f32 = 1.15;
/// Points are measured in shares of this many triangles.
const SHARE: usize = 1 << 14;

struct Branch {
    bounds: Aabb,
    error: f32,
    content: Content,
    children: Vec<Branch>,
}

enum Content {
    Leaf(Range<usize>),
    Simplified(Scene),
}

struct Builder<'a> {
    scene: &'a Scene,
    surface: Surface<'a>,
    partition: Partition,
    leaf_triangles: usize,
    watch: &'a (dyn Fn(f32) -> ControlFlow<()> + Sync),
    /// Triangles in the leaves that are done.
    done: AtomicUsize,
}

impl Levels {
    /// `None` if the scene is empty or `watch`, which hears the share that is done, stops it.
    pub fn build(
        scene: &Scene,
        leaf_triangles: usize,
        watch: &(dyn Fn(f32) -> ControlFlow<()> + Sync),
    ) -> Option<Self> {
        if scene.triangles().is_empty() || watch(0.0).is_break() {
            return None;
        }
        let (surface, partition) = (Surface::new(scene), Partition::new(scene, leaf_triangles));
        let builder = Builder { scene, surface, partition, leaf_triangles, watch, done: AtomicUsize::new(0) };
        let (root, _) = builder.grow(&builder.partition.root)?;
        Some(builder.flatten(root))
    }
}

impl Builder<'_> {
    /// The region's coarsest node, and that node's triangles.
    fn grow(&self, region: &Region) -> Option<(Branch, Patch)> {
        let ranks = &region.ranks;
        let parts: Vec<_> = region.parts.par_iter().map(|part| self.grow(part)).collect::<Option<_>>()?;
        let (mut tops, patches): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let mut patch = Patch::join(patches.into_iter());
        if tops.is_empty() {
            patch = Patch::leaf(self.scene, &self.partition, ranks.clone());
            let bounds = Aabb::around(patch.vertices.iter().map(|vertex| vertex.position));
            tops.push(Branch { bounds, error: 0.0, content: Content::Leaf(ranks.clone()), children: Vec::new() });
            self.done.fetch_add(ranks.len(), Relaxed);
        }
        let mut step = if region.parts.is_empty() { FIRST_STEP } else { STEP };
        while let Some((coarser, piece)) = self.simplified(&patch, ranks, step) {
            (self.watch)(0.99 * self.done.load(Relaxed) as f32 / self.partition.order.len() as f32).continue_value()?;
            tops = vec![self.branch(piece, coarser.change, ranks, tops)];
            (patch, step) = (coarser, STEP);
        }
        let top = match <[Branch; 1]>::try_from(tops) {
            Ok([top]) => top,
            Err(tops) => self.branch(self.piece(&patch), patch.change, ranks, tops),
        };
        Some((top, patch))
    }

    /// `None` once it is small enough to join its neighbours, or can't be made smaller.
    fn simplified(&self, patch: &Patch, ranks: &Range<usize>, step: f32) -> Option<(Patch, Scene)> {
        let locks = patch.locks(&self.partition, ranks);
        let (count, shared) = (patch.triangles.len(), locks.shared());
        let free = count.checked_sub(shared).filter(|&free| free > shared / 2 + self.leaf_triangles / 4)?;
        let target = shared + (free as f32 * step) as usize;
        let if_smaller = |patch: Patch| {
            let piece = self.piece(&patch);
            (1..(count as f32 * STUCK) as usize).contains(&piece.triangles().len()).then_some((patch, piece))
        };
        let is_unwieldy = free > 2 * self.leaf_triangles;
        if_smaller(patch.collapsed(&locks, target))
            .or_else(|| is_unwieldy.then(|| patch.clustered(&locks, target)).and_then(if_smaller))
    }

    /// Its vertices are in the order that they are drawn, for the GPU's caches.
    fn piece(&self, patch: &Patch) -> Scene {
        let mut piece = Scene::piece(patch.vertices.clone(), patch.triangles.clone(), self.scene.materials());
        let (used, triangles) = renumber(piece.triangles().iter().copied());
        piece.mesh.vertices = used.into_iter().map(|index| patch.vertices[index as usize]).collect();
        piece.mesh.triangles = triangles;
        piece.without_materials()
    }

    fn branch(&self, piece: Scene, change: f32, ranks: &Range<usize>, children: Vec<Branch>) -> Branch {
        let bounds = children.iter().fold(piece.bounds(), |all, child| all.union(child.bounds));
        let rounding = bounds.min.abs().max(bounds.max.abs()).max_element() * f32::EPSILON;
        let floor = children.iter().map(|child| child.error).fold(change.max(rounding), f32::max);
        let error = floor.max(MARGIN * self.distance(&piece, ranks, floor / MARGIN));
        Branch { bounds, error, content: Content::Simplified(piece), children }
    }

    /// Both ways: from the scene's vertices to the piece, and from the piece's vertices and the middles of its edges
    /// and faces to the scene.
    fn distance(&self, piece: &Scene, ranks: &Range<usize>, floor: f32) -> f32 {
        let (scene, simplified) = (self.scene, Surface::new(piece));
        let shares = self.partition.order[ranks.clone()].par_chunks(SHARE).enumerate().map(|(share, triangles)| {
            let vertices = ((ranks.start + share * SHARE) as u32..).zip(triangles).flat_map(|(rank, &triangle)| {
                let corners = scene.triangles()[triangle as usize].into_iter();
                corners.filter(move |&vertex| self.partition.place(vertex).first == rank)
            });
            simplified.farthest(vertices.map(|vertex| scene.vertices()[vertex as usize].position), floor)
        });
        let floor = shares.reduce(|| floor, f32::max);
        let middles = piece.all_triangles().flat_map(|triangle| {
            let [a, b, c] = piece.corners(triangle);
            [(a + b + c) / 3.0, a.midpoint(b), b.midpoint(c), c.midpoint(a)]
        });
        self.surface.farthest(piece.vertices().iter().map(|vertex| vertex.position).chain(middles), floor)
    }

    fn flatten(&self, root: Branch) -> Levels {
        let (mut nodes, mut pieces, mut queue) = (Vec::new(), Vec::new(), VecDeque::from([root]));
        let mut leaf_of = vec![0; self.partition.order.len()];
        while let Some(Branch { bounds, error, content, children }) = queue.pop_front() {
            let (id, first_child) = (nodes.len() as u32, (nodes.len() + 1 + queue.len()) as u32);
            let (triangles, piece) = match content {
                Content::Simplified(piece) => (piece.triangles().len(), Some(Arc::new(piece))),
                Content::Leaf(ranks) => {
                    self.partition.order[ranks.clone()].iter().for_each(|&triangle| leaf_of[triangle as usize] = id);
                    (ranks.len(), None)
                }
            };
            nodes.push(Node {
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
        Levels { hierarchy: Hierarchy(nodes), pieces, stretches: stretches.collect() }
    }
}
