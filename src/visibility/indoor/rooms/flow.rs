//! Portal culling (Luebke and Georges 1995): sight flows from the eye's cell through the portals, narrowing as it goes.
//!
//! A line of sight crosses each plane at most once, away from the eye. So in the tree's front-to-back order every way
//! into a cell is known before the cell is entered: each is entered once, with one window around all those ways, and
//! cycles and rooms seen through several doors need no special case.
//!
//! Each doubtful case draws:
//! - Sight starts in every cell that the near plane touches, so the eye may be in a doorway, a wall or a plane.
//! - Outside the model's box, it starts in all the outer cells.
//! - Once the budget is spent, all that lies in the windows still open is drawn.

use std::cell::LazyCell;

use glam::{DVec3, Quat, Vec3};

use super::{BoundaryQuad, CLUSTERS_PER_GROUP, Cell, OUTER_CELLS, Rooms};
use crate::geometry::{Aabb, Containment, Frustum, Lens, PortalWindow, Projector, Quad};
use crate::scene::{Cluster, Scene};
use crate::visibility::Visible;

/// The most polygons and boxes that one query tests while it follows portals.
const BUDGET: u32 = 1 << 16;
/// A draw costs more than this many hidden triangles.
const CHEAP_GAP: usize = 16;
/// The share of hidden triangles that may be added to save draws.
const PADDING: f32 = 0.15;

/// A camera in the scene's local space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// Where it stands.
    pub eye: Vec3,
    /// Turns a camera that looks along −Z, with +Y up, to face as this one does.
    pub world_from_view: Quat,
    /// How much it sees.
    pub lens: Lens,
}

/// Memory that queries reuse. It carries nothing from one to the next.
#[derive(Clone, Debug, Default)]
pub struct Scratch {
    /// For each node, whether sight reaches a cell below it.
    reached: Vec<bool>,
    /// For each reached leaf node.
    windows: Vec<PortalWindow>,
}

/// What [`Rooms::cull`] learns besides the triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sight {
    /// Whether any terrain may be visible.
    pub terrain: bool,
    /// The view was too open to follow to its end, so the portals saved little.
    pub over_budget: bool,
}

/// Is told what a query finds.
pub(super) trait FlowVisitor {
    /// Whether it wants every visible part of a triangle, and not just the first.
    const THOROUGH: bool = false;

    fn cell(&mut self, cell: &Cell);
    /// Sight passes from a cell through one of its portals.
    fn portal(&mut self, _from: &Cell, _portal: &BoundaryQuad, _projector: &Projector, _narrowed: PortalWindow) {}
    fn face(&mut self, _face: &Quad, _projector: &Projector, _window: PortalWindow) {}
}

/// A function of a cell is a visitor that cares for nothing else.
impl<F: FnMut(&Cell)> FlowVisitor for F {
    fn cell(&mut self, cell: &Cell) {
        self(cell);
    }
}

impl Rooms {
    /// Replaces `visible` with the triangles that may be seen, in rising order. `scene` is the one that was built on.
    ///
    /// Terrain may run through a closed room, so `may_hold_terrain` is asked about the box of each visible cell, until
    /// it agrees. Terrain always counts as visible once sight leaves the model's box.
    pub fn cull(
        &self,
        scene: &Scene,
        view: Viewpoint,
        mut may_hold_terrain: impl FnMut(Aabb) -> bool,
        scratch: &mut Scratch,
        visible: &mut Visible,
    ) -> Sight {
        let mut sees_terrain = false;
        let mut visitor = |cell: &Cell| sees_terrain = sees_terrain || may_hold_terrain(cell.bounds);
        let sight = self.flow(scene, view, &mut visitor, scratch, visible);
        save_draws(visible);
        Sight { terrain: sight.terrain || sees_terrain, ..sight }
    }

    pub(super) fn flow(
        &self,
        scene: &Scene,
        view: Viewpoint,
        visitor: &mut impl FlowVisitor,
        scratch: &mut Scratch,
        visible: &mut Visible,
    ) -> Sight {
        let nodes = self.tree.nodes.len();
        visible.clear();
        scratch.reached.clear();
        scratch.reached.resize(nodes, false);
        scratch.windows.resize(nodes, PortalWindow::EMPTY);
        let eye = view.eye.as_dvec3();
        let projector = Projector::new(view.eye, view.world_from_view, view.lens, self.margin);
        let mut flow = Flow {
            rooms: self,
            scene,
            eye,
            projector: &projector,
            unfollowed: PortalWindow::EMPTY,
            visitor,
            scratch,
            visible,
        };

        let start = projector.near_corners().map(|corner| eye + corner.as_dvec3());
        let outer = nodes - OUTER_CELLS..nodes;
        self.tree.touching(0, &start, projector.margin().into(), &mut |leaf| {
            let leaves = if outer.contains(&leaf) { outer.clone() } else { leaf..leaf + 1 };
            leaves.for_each(|leaf| flow.reach(leaf, projector.whole()));
        });
        flow.walk(0, 0, 0);

        let over_budget = !flow.unfollowed.is_empty();
        if over_budget {
            self.mark_all_in(&Frustum::through(&projector, flow.unfollowed), scene, visible);
        }
        visible.push_marked();
        Sight { terrain: over_budget || scratch.reached[outer].contains(&true), over_budget }
    }

    fn mark_all_in(&self, frustum: &Frustum, scene: &Scene, visible: &mut Visible) {
        visible.nodes_tested += self.group_bounds.len() as u32;
        for (&bounds, clusters) in self.group_bounds.iter().zip(scene.clusters().chunks(CLUSTERS_PER_GROUP)) {
            match frustum.test_box(bounds, frustum.all_planes()) {
                Containment::Outside => {}
                Containment::Inside => {
                    visible.mark(clusters[0].triangles().start..clusters[clusters.len() - 1].triangles().end)
                }
                Containment::Crossing(planes) => {
                    visible.nodes_tested += clusters.len() as u32;
                    let in_view = |cluster: &&Cluster| frustum.test_box(cluster.bounds, planes) != Containment::Outside;
                    clusters.iter().filter(in_view).for_each(|cluster| visible.mark(cluster.triangles()));
                }
            }
        }
    }
}

struct Flow<'a, V> {
    rooms: &'a Rooms,
    scene: &'a Scene,
    eye: DVec3,
    projector: &'a Projector,
    /// Around the windows of the cells that were reached too late to be entered.
    unfollowed: PortalWindow,
    visitor: &'a mut V,
    scratch: &'a mut Scratch,
    visible: &'a mut Visible,
}

impl<V: FlowVisitor> Flow<'_, V> {
    #[inline]
    fn reach(&mut self, leaf: usize, window: PortalWindow) {
        let Scratch { reached, windows } = self.scratch;
        windows[leaf] = if reached[leaf] { windows[leaf].union(window) } else { window };
        let mut node = leaf;
        while !std::mem::replace(&mut reached[node], true) {
            node = self.rooms.tree.nodes[node].parent as usize;
        }
    }

    /// Enters the reached cells front to back. Bit `d` of `ahead` is set if this node is on the eye's side of its
    /// ancestor at depth `d`, so that sight has yet to cross that plane.
    fn walk(&mut self, mut node: usize, mut depth: u32, ahead: u128) {
        while self.scratch.reached[node] {
            let Some([near, far]) = self.rooms.tree.near_and_far(node, self.eye) else {
                let cell = &self.rooms.cells[self.rooms.tree.leaf_number(node)];
                return self.enter(cell, self.scratch.windows[node], ahead);
            };
            self.walk(near, depth + 1, ahead | 1 << depth);
            node = far;
            depth += 1;
        }
    }

    fn enter(&mut self, cell: &Cell, window: PortalWindow, ahead: u128) {
        if self.visible.nodes_tested > BUDGET {
            self.unfollowed = self.unfollowed.union(window);
            return;
        }
        let Self { rooms, scene, projector, .. } = *self;
        self.visible.leaves_drawn += 1;
        self.visitor.cell(cell);

        // A wall on the eye's side of the cell is seen, if at all, from the cell before.
        let is_ahead = |quad: &&BoundaryQuad| ahead >> quad.depth & 1 != 0;
        for portal in cell.portals.of(&rooms.portals).iter().filter(is_ahead) {
            self.visible.nodes_tested += 1;
            let narrowed = projector.narrow(window, &portal.quad);
            if !narrowed.is_empty() {
                self.visitor.portal(cell, portal, projector, narrowed);
                self.reach(portal.target as usize, narrowed);
            }
        }
        for wall in cell.walls.of(&rooms.walls).iter().filter(is_ahead) {
            self.test_face(wall.target, window, || wall.quad);
        }

        let frustum = LazyCell::new(|| Frustum::through(projector, window));
        for run in cell.runs.of(&rooms.runs) {
            self.visible.nodes_tested += 1;
            // Single triangles are tested only while much of the budget is left.
            let is_short_of_tests = self.visible.nodes_tested > BUDGET / 4;
            match frustum.test_box(run.bounds, frustum.all_planes()) {
                Containment::Outside => {}
                answer if !V::THOROUGH && (answer == Containment::Inside || is_short_of_tests) => {
                    self.visible.mark(run.triangles());
                }
                _ => run.triangles().for_each(|triangle| {
                    let [a, b, c] = scene.corners(triangle);
                    self.test_face(triangle, window, || Quad::new([a, b, c, c]));
                }),
            }
        }
    }

    #[inline]
    fn test_face(&mut self, triangle: u32, window: PortalWindow, part: impl FnOnce() -> Quad) {
        if V::THOROUGH || !self.visible.is_marked(triangle) {
            self.visible.nodes_tested += 1;
            let part = part();
            if !self.projector.narrow(window, &part).is_empty() {
                self.visitor.face(&part, self.projector, window);
                self.visible.mark(triangle..triangle + 1);
            }
        }
    }
}

/// Closes the smallest gaps between ranges, for as long as that is cheaper than a draw and adds few triangles.
fn save_draws(visible: &mut Visible) {
    let mut gaps_by_size = [0; CHEAP_GAP + 1];
    for pair in visible.ranges().windows(2) {
        if let Some(count) = gaps_by_size.get_mut((pair[1].start - pair[0].end) as usize) {
            *count += 1;
        }
    }
    let mut spare = (visible.triangles() as f32 * PADDING) as usize;
    let mut draws = visible.ranges().len();
    for (size, count) in gaps_by_size.into_iter().enumerate().skip(1) {
        let closed = (spare / size).min(count);
        spare -= closed * size;
        draws -= closed;
    }
    visible.limit_draws(draws);
}
