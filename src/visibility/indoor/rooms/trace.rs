//! What a query did, for overlays and maps. It runs the query itself, with a visitor that takes notes.

use std::collections::{BTreeMap, HashSet};

use glam::Vec3;

use super::flow::{FlowVisitor, Scratch, Viewpoint};
use super::{BoundaryQuad, Cell, OUTSIDE, Rooms};
use crate::geometry::{Aabb, Frustum, PortalWindow, Projector, Quad};
use crate::scene::Scene;
use crate::visibility::Visible;

/// In the scene's local space. Polygons are convex.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PortalTrace {
    pub rooms: Vec<Room>,
    /// Those between two rooms, and not those between the cells of one.
    pub portals: Vec<Portal>,
    /// One for each portal that sight passes.
    pub shafts: Vec<Shaft>,
    /// The parts of faces that lie in the window of their cell.
    pub walls: Vec<Vec<Vec3>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Room {
    pub bounds: Aabb,
    pub seen: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Portal {
    /// A triangle repeats its last corner.
    pub corners: [Vec3; 4],
    /// The rooms that it joins, the lower first. The outside has a number that no room has.
    pub sides: [u32; 2],
    pub seen: bool,
    /// Whether it leads out of a room that was seen.
    pub is_exit: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shaft {
    /// The visible part of the portal. The shaft's edges run from the eye through its corners.
    pub opening: Vec<Vec3>,
    /// Those of its portal.
    pub sides: [u32; 2],
}

impl Rooms {
    /// Much slower than [`Self::cull`], and allocates: call it only while an overlay is on.
    pub(crate) fn trace(&self, scene: &Scene, view: Viewpoint) -> PortalTrace {
        let rooms = self.rooms.iter().map(|&bounds| Room { bounds, seen: false }).collect();
        let trace = PortalTrace { rooms, ..PortalTrace::default() };
        let mut tracer = Tracer { rooms: self, trace, passed: HashSet::new() };
        self.flow(scene, view, &mut tracer, &mut Scratch::default(), &mut Visible::default());

        // Keyed by their corners, so that the two ways through a portal are listed as one.
        let mut portals = BTreeMap::new();
        for cell in &self.cells {
            for portal in cell.portals.of(&self.portals) {
                if let Some(sides) = self.doorway_sides(cell, portal) {
                    let (corners, seen) = (portal.quad.corners(), tracer.passed.contains(&key(portal)));
                    let listed = portals.entry(key(portal)).or_insert(Portal { corners, sides, seen, is_exit: false });
                    listed.is_exit |= tracer.trace.rooms.get(cell.room as usize).is_some_and(|room| room.seen);
                }
            }
        }
        PortalTrace { portals: portals.into_values().collect(), ..tracer.trace }
    }

    /// `None` within a room. An authored room is open to the sky, but that is no doorway either.
    fn doorway_sides(&self, from: &Cell, portal: &BoundaryQuad) -> Option<[u32; 2]> {
        let mut sides = [from.room, self.cells[self.tree.leaf_number(portal.target as usize)].room];
        sides.sort_unstable();
        (sides[0] != sides[1] && !(self.authored && sides.contains(&OUTSIDE))).then_some(sides)
    }
}

fn key(portal: &BoundaryQuad) -> [u32; 12] {
    bytemuck::cast(portal.quad)
}

struct Tracer<'a> {
    rooms: &'a Rooms,
    trace: PortalTrace,
    /// The keys of the portals that sight has passed.
    passed: HashSet<[u32; 12]>,
}

/// The part of a quad that lies in a window, if any does.
fn clip(quad: &Quad, projector: &Projector, window: PortalWindow) -> Option<Vec<Vec3>> {
    let mut polygon = quad.corners().to_vec();
    polygon.dedup();
    Frustum::through(projector, window).clip(&mut polygon, &mut Vec::new());
    (polygon.len() >= 3).then_some(polygon)
}

impl FlowVisitor for Tracer<'_> {
    const THOROUGH: bool = true;

    fn cell(&mut self, cell: &Cell) {
        if let Some(room) = self.trace.rooms.get_mut(cell.room as usize) {
            room.seen = true;
        }
    }

    fn portal(&mut self, from: &Cell, portal: &BoundaryQuad, projector: &Projector, narrowed: PortalWindow) {
        if let Some(sides) = self.rooms.doorway_sides(from, portal) {
            self.passed.insert(key(portal));
            self.trace.shafts.extend(clip(&portal.quad, projector, narrowed).map(|opening| Shaft { opening, sides }));
        }
    }

    fn face(&mut self, face: &Quad, projector: &Projector, window: PortalWindow) {
        self.trace.walls.extend(clip(face, projector, window));
    }
}
