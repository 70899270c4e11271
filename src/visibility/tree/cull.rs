//! Hierarchical frustum culling with plane masking (Assarsson and Möller 2000), and its trace for the overlays.

use std::ops::Range;

use glam::Vec3;

use super::{Kind, Tree, TreeNode};
use crate::geometry::{Aabb, Containment, Frustum};
use crate::scene::Scene;
use crate::visibility::Visible;

/// In the exploded view, each level moves apart by this much of the level above, so that families stay together.
const DRIFT_PER_LEVEL: f32 = 0.6;

/// The nodes that a cull met, each before its children. Reuse it from frame to frame.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub visits: Vec<Visit>,
    ranges: Vec<Range<u32>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Visit {
    /// Around its contents. This is what is tested.
    pub bounds: Aabb,
    /// Its cube or its column, as far as that is in the scene's box.
    pub cell: Aabb,
    /// False below a node that is wholly inside.
    pub is_tested: bool,
    pub depth: u8,
    pub answer: Containment,
    /// A leaf at this depth that is not outside. These hold each visible triangle once.
    pub drawn: bool,
    /// The exploded view moves the node's box and contents by this, times its strength.
    pub drift: Vec3,
    ranges: Range<usize>,
}

impl Trace {
    /// The triangles of a drawn node. Other nodes have none of their own.
    pub fn ranges(&self, visit: &Visit) -> &[Range<u32>] {
        &self.ranges[visit.ranges.clone()]
    }
}

impl TreeNode {
    fn is_leaf(&self, max_depth: u8) -> bool {
        self.children == 0 || self.depth >= max_depth
    }
}

impl Tree {
    /// Replaces `out` with the triangles of the leaves that the frustum may touch, in rising order.
    /// Nodes at `max_depth` count as leaves.
    pub fn cull(&self, frustum: &Frustum, max_depth: u8, out: &mut Visible) {
        out.clear();
        self.descend(self.roots(), frustum.all_planes(), &mut |node, planes| {
            out.nodes_tested += 1;
            match frustum.test_box(node.bounds, planes) {
                Containment::Outside => {}
                Containment::Crossing(planes) if !node.is_leaf(max_depth) => return Some(planes),
                _ => {
                    out.leaves_drawn += self.leaves(node, max_depth);
                    self.ranges(node).for_each(|range| out.mark(range));
                }
            }
            None
        });
        out.push_marked();
    }

    /// Does what [`Self::cull`] does, and also lists the nodes, down to the leaves of those wholly inside.
    pub(crate) fn trace(&self, scene: &Scene, frustum: &Frustum, max_depth: u8, out: &mut Visible, trace: &mut Trace) {
        self.cull(frustum, max_depth, out);
        trace.visits.clear();
        trace.ranges.clear();
        self.descend(self.roots(), (frustum.all_planes(), None::<usize>), &mut |node, (planes, parent)| {
            let answer = frustum.test_box(node.bounds, planes);
            let drift = parent.map(|parent| &trace.visits[parent]).map_or(Vec3::ZERO, |parent| {
                let offset = node.bounds.centre() - parent.bounds.centre();
                parent.drift + offset * DRIFT_PER_LEVEL.powi(parent.depth.into())
            });
            let drawn = answer != Containment::Outside && node.is_leaf(max_depth);
            let first = trace.ranges.len();
            if drawn {
                trace.ranges.extend(self.ranges(node));
            }
            let ranges = first..trace.ranges.len();
            let is_tested = parent.is_none_or(|parent| trace.visits[parent].answer != Containment::Inside);
            trace.visits.push(Visit {
                bounds: node.bounds,
                cell: self.cell(node, scene),
                is_tested,
                depth: node.depth,
                answer,
                drawn,
                drift,
                ranges,
            });
            if drawn { None } else { Some((answer.planes_left()?, Some(trace.visits.len() - 1))) }
        });
    }

    fn cell(&self, node: &TreeNode, scene: &Scene) -> Aabb {
        let first = self.items[node.items.start as usize].triangles.start;
        let cluster = scene.clusters()[scene.clusters().partition_point(|cluster| cluster.triangles().end <= first)];
        let (mut cell, whole) = (scene.grid().cell(cluster.cell, node.level.into()), scene.bounds());
        if self.kind == Kind::Quadtree {
            cell = Aabb { min: cell.min.with_y(whole.min.y), max: cell.max.with_y(whole.max.y) };
        }
        Aabb { min: cell.min.max(whole.min), max: cell.max.min(whole.max) }
    }

    /// Visits nodes depth first, going below those for which `visit` returns something to hand down.
    fn descend<T: Copy>(&self, siblings: &[TreeNode], handed: T, visit: &mut impl FnMut(&TreeNode, T) -> Option<T>) {
        for node in siblings {
            if let Some(below) = visit(node, handed) {
                self.descend(self.children(node), below, visit);
            }
        }
    }

    fn leaves(&self, node: &TreeNode, max_depth: u8) -> u32 {
        match node {
            _ if node.deepest <= max_depth => node.leaves,
            _ if node.is_leaf(max_depth) => 1,
            _ => self.children(node).iter().map(|child| self.leaves(child, max_depth)).sum(),
        }
    }
}
