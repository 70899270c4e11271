//! Which nodes to draw: in place of parts of a scene that is in memory, or as all that there is room for.

use std::collections::BinaryHeap;
use std::ops::Range;

use glam::Vec3;

use super::{HierarchicalLod, LodNode, LodNodeId, LodTree};

/// Simplified nodes, and the scene's own triangles that none of them stands for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mixture {
    pub nodes: Vec<LodNodeId>,
    /// In the order that they were given.
    pub ranges: Vec<Range<u32>>,
}

/// Nodes none of which is above another.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    /// In rising order.
    pub nodes: Vec<LodNodeId>,
    /// The largest error left, if the budget ran out before the tolerance was met.
    pub shortfall: Option<f32>,
}

impl HierarchicalLod {
    /// The fewest triangles that show the `visible` ones within `tolerance` radians. A node that is mostly hidden
    /// has more triangles than are seen of it, and is passed over.
    pub fn mix(&self, visible: &[Range<u32>], eye: Vec3, tolerance: f32) -> Mixture {
        let nodes = self.hierarchy.nodes();
        let stretches = || visible.iter().flat_map(|range| self.within(range.clone()));
        let (mut costs, mut is_replaced) = (vec![0; nodes.len()], vec![false; nodes.len()]);
        stretches().for_each(|(leaf, triangles)| costs[leaf] += triangles.len());
        for (id, node) in nodes.iter().enumerate().rev().filter(|(_, node)| !node.is_leaf()) {
            let below: usize = costs[node.children()].iter().sum();
            is_replaced[id] = (node.triangles as usize) < below && node.error_seen_from(eye) < tolerance;
            costs[id] = if is_replaced[id] { node.triangles as usize } else { below };
        }

        let (mut mixture, mut is_covered) = (Mixture::default(), vec![false; nodes.len()]);
        for (id, node) in nodes.iter().enumerate() {
            if is_replaced[id] && !is_covered[id] {
                mixture.nodes.push(id);
            }
            let covers = is_replaced[id] || is_covered[id];
            is_covered[node.children()].fill(covers);
        }
        for (_, triangles) in stretches().filter(|&(leaf, _)| !is_covered[leaf]) {
            match mixture.ranges.last_mut() {
                Some(last) if last.end == triangles.start => last.end = triangles.end,
                _ => mixture.ranges.push(triangles),
            }
        }
        mixture
    }
}

impl LodTree {
    /// Splits the node with the largest `error` until all are under `tolerance` or the `budget` is spent, so that
    /// too small a budget coarsens evenly. Nodes with no `error` are left out, with all below them.
    pub fn cut(
        &self,
        error: impl Fn(&LodNode) -> Option<f32>,
        tolerance: f32,
        cost: impl Fn(LodNodeId) -> usize,
        budget: usize,
    ) -> Cut {
        // The bits of floats that are not negative are in the floats' order.
        let entry = |id: LodNodeId| error(&self.0[id]).map(|error| (!self.0[id].is_leaf(), error.to_bits(), id));
        let mut heap = BinaryHeap::from_iter(entry(0));
        let (mut spent, mut shortfall) = (cost(0), None);
        while let Some(&(true, worst, id)) = heap.peek().filter(|top| f32::from_bits(top.1) >= tolerance) {
            let children = self.0[id].children().filter_map(entry);
            spent = spent - cost(id) + children.clone().map(|(.., child)| cost(child)).sum::<usize>();
            if spent > budget {
                shortfall = Some(f32::from_bits(worst));
                break;
            }
            heap.pop();
            heap.extend(children);
        }
        let mut nodes: Vec<_> = heap.into_iter().map(|(.., id)| id).collect();
        nodes.sort_unstable();
        Cut { nodes, shortfall }
    }
}
