//! Frustum culling, and the record of it that the overlays draw.

use std::ops::Range;

use glam::Vec3;

use super::{Node, Tree};
use crate::geometry::{Aabb, Containment, Frustum, PlaneSet};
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
    pub bounds: Aabb,
    pub depth: u8,
    pub answer: Containment,
    /// False below a node that is wholly inside, where the answer is inherited.
    pub tested: bool,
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

impl Node {
    fn is_leaf(&self, max_depth: u8) -> bool {
        self.children == 0 || self.depth >= max_depth
    }
}

impl Tree {
    /// Replaces `out` with the triangles of the leaves that the frustum may touch, in rising order.
    /// Nodes at `max_depth` count as leaves.
    pub fn cull(&self, frustum: &Frustum, max_depth: u8, out: &mut Visible) {
        self.query(frustum.all_planes(), out, |node, planes, out| self.judge(node, frustum, planes, max_depth, out).1);
    }

    /// Does what [`Self::cull`] does, and also lists the nodes, down to the leaves of those wholly inside.
    pub(crate) fn trace(&self, frustum: &Frustum, max_depth: u8, out: &mut Visible, trace: &mut Trace) {
        trace.visits.clear();
        trace.ranges.clear();
        self.query((Some(frustum.all_planes()), None::<usize>), out, |node, (planes, parent), out| {
            let (answer, below) =
                planes.map_or((Containment::Inside, None), |planes| self.judge(node, frustum, planes, max_depth, out));
            let drift = parent.map(|parent| &trace.visits[parent]).map_or(Vec3::ZERO, |parent| {
                parent.drift
                    + (node.bounds.centre() - parent.bounds.centre()) * DRIFT_PER_LEVEL.powi(parent.depth.into())
            });
            let (seen, first) = (answer != Containment::Outside, trace.ranges.len());
            let drawn = seen && node.is_leaf(max_depth);
            if drawn {
                trace.ranges.extend(self.ranges(node));
            }
            let (tested, ranges) = (planes.is_some(), first..trace.ranges.len());
            trace.visits.push(Visit { bounds: node.bounds, depth: node.depth, answer, tested, drawn, drift, ranges });
            (seen && !drawn).then_some((below, Some(trace.visits.len() - 1)))
        });
    }

    /// Visits the nodes from the root down, going below those for which `visit` returns something to hand down.
    fn query<T: Copy>(&self, start: T, out: &mut Visible, mut visit: impl FnMut(&Node, T, &mut Visible) -> Option<T>) {
        out.clear();
        self.descend(&self.nodes[..self.nodes.len().min(1)], start, &mut |node, handed| visit(node, handed, out));
        out.push_marked();
    }

    fn descend<T: Copy>(&self, siblings: &[Node], handed: T, visit: &mut impl FnMut(&Node, T) -> Option<T>) {
        for node in siblings {
            if let Some(below) = visit(node, handed) {
                self.descend(self.children(node), below, visit);
            }
        }
    }

    /// Tests a node, and either settles it or returns the planes that its children must still be tested against.
    #[inline(always)]
    fn judge(
        &self,
        node: &Node,
        frustum: &Frustum,
        planes: PlaneSet,
        max_depth: u8,
        out: &mut Visible,
    ) -> (Containment, Option<PlaneSet>) {
        out.nodes_tested += 1;
        let answer = frustum.test_box(node.bounds, planes);
        match answer {
            Containment::Outside => {}
            Containment::Crossing(planes) if !node.is_leaf(max_depth) => return (answer, Some(planes)),
            _ => {
                out.leaves_drawn += self.leaves(node, max_depth);
                self.ranges(node).for_each(|range| out.mark(range));
            }
        }
        (answer, None)
    }

    fn leaves(&self, node: &Node, max_depth: u8) -> u32 {
        match node {
            _ if node.deepest <= max_depth => node.leaves,
            _ if node.is_leaf(max_depth) => 1,
            _ => self.children(node).iter().map(|child| self.leaves(child, max_depth)).sum(),
        }
    }
}
