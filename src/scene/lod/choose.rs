//! Which nodes to hold in memory, and which of those to draw.

use std::collections::BinaryHeap;

use super::{LodNode, LodNodeId, LodTree};

/// What to draw of a mesh.
pub struct Selection {
    /// Simplified nodes, each drawn whole.
    pub stand_ins: Vec<LodNodeId>,
    /// For each node, whether one of those is above it.
    pub is_covered: Vec<bool>,
}

/// Nodes none of which is above another.
#[derive(Clone, Debug, PartialEq)]
pub struct Cut {
    /// In rising order.
    pub nodes: Vec<LodNodeId>,
    /// The largest error left, if the budget ran out before the tolerance was met.
    pub shortfall: Option<f32>,
}

impl LodTree {
    /// The fewest triangles that show what is `seen`: numbers of triangles, in nodes none of which is above another.
    /// A node that is mostly hidden has more triangles than are seen of it, and is passed over.
    pub fn select(
        &self,
        seen: impl Iterator<Item = (LodNodeId, usize)>,
        may_stand_in: impl Fn(LodNodeId, &LodNode) -> bool,
    ) -> Selection {
        let mut costs = vec![0; self.0.len()];
        seen.for_each(|(node, triangles)| costs[node] += triangles);
        let mut is_replaced = vec![false; self.0.len()];
        for (id, node) in self.0.iter().enumerate().rev() {
            let below: usize = costs[node.children()].iter().sum();
            is_replaced[id] = (node.triangles as usize) < below && may_stand_in(id, node);
            costs[id] += if is_replaced[id] { node.triangles as usize } else { below };
        }

        let mut selection = Selection { stand_ins: Vec::new(), is_covered: vec![false; self.0.len()] };
        for (id, node) in self.0.iter().enumerate() {
            if is_replaced[id] && !selection.is_covered[id] {
                selection.stand_ins.push(id);
            }
            let covers = is_replaced[id] || selection.is_covered[id];
            selection.is_covered[node.children()].fill(covers);
        }
        selection
    }

    /// From its parent to the root.
    pub fn ancestors(&self, node: LodNodeId) -> impl Iterator<Item = LodNodeId> {
        let parent = |&id: &LodNodeId| (id > 0).then(|| self.0.partition_point(|node| node.children().end <= id));
        std::iter::successors(Some(node), parent).skip(1)
    }

    /// Splits the node with the largest `error` until all are under `tolerance` or the `budget` is spent, so that
    /// too small a budget coarsens evenly.
    pub fn cut(
        &self,
        error: impl Fn(&LodNode) -> f32,
        tolerance: f32,
        cost: impl Fn(LodNodeId) -> usize,
        budget: usize,
    ) -> Cut {
        // The bits of floats that are not negative are in the floats' order.
        let entry = |id: LodNodeId| (!self.0[id].is_leaf(), error(&self.0[id]).to_bits(), id);
        let mut heap = BinaryHeap::from([entry(0)]);
        let mut spent = cost(0);
        let mut shortfall = None;
        while let Some(&(true, worst, id)) = heap.peek().filter(|top| f32::from_bits(top.1) >= tolerance) {
            let children = self.0[id].children().map(entry);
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
