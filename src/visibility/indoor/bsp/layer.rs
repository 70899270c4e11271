//! A partition whose nodes hold triangles and boxes, and the walk through it in order of distance.

use glam::DVec3;

use super::super::partition::{Kind, Partition};
use super::super::span::{Run, Span};
use crate::geometry::{Aabb, Containment, Frustum, PlaneSet};
use crate::stream::tables::{TableReader, Tables};
use crate::visibility::Visible;

#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub tree: Partition,
    /// One for each node.
    holdings: Vec<Holding>,
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Holding {
    /// Around the whole triangles of the node and of all below it.
    bounds: Aabb,
    /// Those in a split's plane, or inside a leaf.
    runs: Span,
}

pub struct Walk<'a, F> {
    pub frustum: &'a Frustum,
    pub eye: DVec3,
    pub nearest_first: bool,
    pub visible: &'a mut Visible,
    /// Is given the runs in view, in order.
    pub draw: F,
}

impl Layer {
    /// `homes` pairs each node with a run that it holds.
    pub fn new(tree: Partition, mut homes: Vec<(usize, Run)>) -> Self {
        homes.sort_by_key(|(node, _)| *node);
        let (mut runs, mut rest) = (Vec::with_capacity(homes.len()), homes.into_iter().peekable());
        let mut holdings: Vec<_> = (0..tree.nodes.len())
            .map(|node| {
                let own = std::iter::from_fn(|| rest.next_if(|(home, _)| *home == node)).map(|(_, run)| run);
                let own = Span::append(&mut runs, own);
                Holding { bounds: own.of(&runs).iter().fold(Aabb::EMPTY, |all, run| all.union(run.bounds)), runs: own }
            })
            .collect();
        for node in (1..holdings.len()).rev() {
            let parent = tree.nodes[node].parent as usize;
            holdings[parent].bounds = holdings[parent].bounds.union(holdings[node].bounds);
        }
        Self { tree, holdings, runs }
    }

    pub fn bounds(&self) -> Aabb {
        self.holdings[0].bounds
    }

    pub fn walk(&self, node: usize, planes: PlaneSet, walk: &mut Walk<impl FnMut(&Run, &mut Visible)>) {
        let Holding { bounds, runs } = self.holdings[node];
        let Some(planes) = (!bounds.is_empty()).then(|| walk.crossed(bounds, planes)).flatten() else { return };
        let children = match self.tree.kind(node) {
            Kind::Leaf(_) => None,
            Kind::Split { front, back } => Some(self.tree.near_and_far(node, [front, back], walk.eye)),
        };
        match children {
            Some([near, far]) => self.walk(if walk.nearest_first { near } else { far }, planes, walk),
            None => walk.visible.leaves_drawn += 1,
        }
        for run in runs.of(&self.runs) {
            // The faces in a plane may lie anywhere in the node's box.
            if children.is_none() || walk.crossed(run.bounds, planes).is_some() {
                (walk.draw)(run, walk.visible);
            }
        }
        if let Some([near, far]) = children {
            self.walk(if walk.nearest_first { far } else { near }, planes, walk);
        }
    }

    pub fn tables(&self) -> Tables<'_> {
        Tables::default().with(&self.tree.nodes).with(&self.holdings).with(&self.runs)
    }

    pub fn from_tables(source: &mut TableReader, triangles: usize) -> Option<Self> {
        let layer =
            Self { tree: Partition { nodes: source.table()? }, holdings: source.table()?, runs: source.table()? };
        let sound = layer.tree.is_sound()
            && layer.holdings.len() == layer.tree.nodes.len()
            && Span::tile(layer.holdings.iter().map(|holding| holding.runs), layer.runs.len())
            && layer.runs.iter().all(|run| run.fits(triangles));
        sound.then_some(layer)
    }
}

impl<F> Walk<'_, F> {
    /// The planes that a box still crosses, or `None` if it is outside.
    fn crossed(&mut self, bounds: Aabb, planes: PlaneSet) -> Option<PlaneSet> {
        self.visible.nodes_tested += u32::from(planes != PlaneSet::NONE);
        match self.frustum.test_box(bounds, planes) {
            Containment::Outside => None,
            Containment::Inside => Some(PlaneSet::NONE),
            Containment::Crossing(planes) => Some(planes),
        }
    }
}
