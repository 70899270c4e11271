//! What a query did, for overlays and maps. It is the query itself, with a witness.

use std::collections::{BTreeMap, HashSet};

use glam::Vec3;

use super::flow::{Scratch, Viewpoint, Witness};
use super::{Cell, OUTSIDE, Outline, Rooms};
use crate::geometry::{Aabb, Frustum, Quad, Screen, Window};
use crate::scene::Scene;
use crate::visibility::Visible;

/// In the scene's local space. Polygons are convex.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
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
    pub seen: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shaft {
    /// The view as narrowed by this portal and those before it.
    pub frustum: Frustum,
    /// The visible part of the portal. The shaft's edges run from the eye through its corners.
    pub opening: Vec<Vec3>,
    /// The room that it enters, as an index into [`Trace::rooms`]. `None` is the outside.
    pub into: Option<usize>,
}

impl Rooms {
    /// Much slower than [`Self::cull`], and allocates: call it only while an overlay is on.
    pub(crate) fn trace(&self, scene: &Scene, view: Viewpoint) -> Trace {
        let rooms = self.rooms.iter().map(|&bounds| Room { bounds, seen: false }).collect();
        let trace = Trace { rooms, ..Trace::default() };
        let mut tracer = Tracer { rooms: self, trace, passed: HashSet::new(), scratch: Vec::new() };
        self.flow(scene, view, &mut tracer, &mut Scratch::default(), &mut Visible::default());

        // Keyed by shape, so that the two ways through a portal are listed as one.
        let portals: BTreeMap<_, _> = (self.cells.iter())
            .flat_map(|cell| cell.portals.of(&self.portals).iter().filter(|portal| self.is_doorway(cell, portal)))
            .map(|portal| (shape(portal), portal.quad.corners()))
            .collect();
        let portals =
            portals.into_iter().map(|(shape, corners)| Portal { corners, seen: tracer.passed.contains(&shape) });
        Trace { portals: portals.collect(), ..tracer.trace }
    }

    fn room_behind(&self, portal: &Outline) -> u32 {
        self.cells[self.tree.leaf_number(portal.target as usize)].room
    }

    /// An authored room is open to the sky, but that is no doorway.
    fn is_doorway(&self, from: &Cell, portal: &Outline) -> bool {
        let sides = [from.room, self.room_behind(portal)];
        sides[0] != sides[1] && !(self.authored && sides.contains(&OUTSIDE))
    }
}

type Shape = [u32; 12];

fn shape(portal: &Outline) -> Shape {
    bytemuck::cast(portal.quad)
}

struct Tracer<'a> {
    rooms: &'a Rooms,
    trace: Trace,
    passed: HashSet<Shape>,
    scratch: Vec<Vec3>,
}

impl Tracer<'_> {
    fn clip(&mut self, quad: &Quad, frustum: &Frustum) -> Option<Vec<Vec3>> {
        let mut polygon = quad.corners().to_vec();
        polygon.dedup();
        frustum.clip(&mut polygon, &mut self.scratch);
        (polygon.len() >= 3).then_some(polygon)
    }
}

impl Witness for Tracer<'_> {
    const THOROUGH: bool = true;

    fn cell(&mut self, cell: &Cell) {
        if let Some(room) = self.trace.rooms.get_mut(cell.room as usize) {
            room.seen = true;
        }
    }

    fn portal(&mut self, from: &Cell, portal: &Outline, screen: &Screen, narrowed: Window) {
        if self.rooms.is_doorway(from, portal) {
            self.passed.insert(shape(portal));
            let (frustum, room) = (Frustum::through(screen, narrowed), self.rooms.room_behind(portal));
            let into = (room != OUTSIDE).then_some(room as usize);
            let shaft = self.clip(&portal.quad, &frustum).map(|opening| Shaft { frustum, opening, into });
            self.trace.shafts.extend(shaft);
        }
    }

    fn face(&mut self, face: &Quad, screen: &Screen, window: Window) {
        let part = self.clip(face, &Frustum::through(screen, window));
        self.trace.walls.extend(part);
    }
}
