//! A partition whose nodes hold triangles and boxes, and the walk through it in order of distance.

use glam::DVec3;

use super::super::partition::Partition;
use super::super::ranges::{ItemRange, TriangleRun};
use crate::geometry::{Aabb, Frustum, PlaneSet};
use crate::scene::Scene;
use crate::visibility::Visible;

#[derive(Clone, Debug, PartialEq)]
pub struct DrawTree {
    pub tree: Partition,
    /// One for each node.
    pub contents: Vec<NodeContents>,
    pub runs: Vec<TriangleRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct NodeContents {
    /// Around the whole triangles of the node and of all below it.
    bounds: Aabb,
    /// Those in a split's plane, or inside a leaf.
    runs: ItemRange,
}

pub struct Traversal<'a, F> {
    pub frustum: &'a Frustum,
    pub eye: DVec3,
    pub nearest_first: bool,
    pub visible: &'a mut Visible,
    /// Is given the runs in view, in order.
    pub draw: F,
}

impl DrawTree {
    /// `located` has each run with the node that holds it.
    pub fn new(tree: Partition, mut located: Vec<(usize, TriangleRun)>) -> Self {
        located.sort_by_key(|(node, _)| *node);
        let mut runs = Vec::with_capacity(located.len());
        let mut rest = located.into_iter().peekable();
        let own_contents = |node| {
            let own = std::iter::from_fn(|| rest.next_if(|(holder, _)| *holder == node));
            let own = ItemRange::append(&mut runs, own.map(|(_, run)| run));
            NodeContents { bounds: Aabb::union_of(own.of(&runs).iter().map(|run| run.bounds)), runs: own }
        };
        let mut contents: Vec<_> = (0..tree.nodes.len()).map(own_contents).collect();
        for node in (1..contents.len()).rev() {
            let parent = tree.nodes[node].parent as usize;
            contents[parent].bounds = contents[parent].bounds.union(contents[node].bounds);
        }
        Self { tree, contents, runs }
    }

    pub fn bounds(&self) -> Aabb {
        self.bounds_of(0)
    }

    pub fn bounds_of(&self, node: usize) -> Aabb {
        self.contents[node].bounds
    }

    pub fn walk(&self, node: usize, planes: PlaneSet, walk: &mut Traversal<impl FnMut(&TriangleRun, &mut Visible)>) {
        let NodeContents { bounds, runs } = self.contents[node];
        if bounds.is_empty() {
            return;
        }
        let Some(planes) = walk.crossed(bounds, planes) else { return };
        let in_order = |[near, far]: [usize; 2]| if walk.nearest_first { [near, far] } else { [far, near] };
        let children = self.tree.near_and_far(node, walk.eye).map(in_order);
        match children {
            Some([first, _]) => self.walk(first, planes, walk),
            None => walk.visible.leaves_drawn += 1,
        }
        for run in runs.of(&self.runs) {
            // The faces in a plane may lie anywhere in the node's box.
            if children.is_none() || walk.crossed(run.bounds, planes).is_some() {
                (walk.draw)(run, walk.visible);
            }
        }
        if let Some([_, second]) = children {
            self.walk(second, planes, walk);
        }
    }

    pub fn memory(&self) -> usize {
        size_of_val(&*self.tree.nodes) + size_of_val(&*self.contents) + size_of_val(&*self.runs)
    }

    /// `None` unless every index is good for this scene, so that no query can fail later.
    pub fn validate(self, scene: &Scene) -> Option<Self> {
        let is_valid = self.tree.is_valid()
            && self.contents.len() == self.tree.nodes.len()
            && ItemRange::cover_exactly(self.contents.iter().map(|node| node.runs), self.runs.len())
            && self.runs.iter().all(|run| run.fits(scene));
        is_valid.then_some(self)
    }
}

impl<F> Traversal<'_, F> {
    /// The planes that a box still crosses, or `None` if it is outside.
    fn crossed(&mut self, bounds: Aabb, planes: PlaneSet) -> Option<PlaneSet> {
        self.visible.nodes_tested += u32::from(planes != PlaneSet::NONE);
        self.frustum.test_box(bounds, planes).planes_left()
    }
}
