//! What sight passed through, and what stopped it.
//!
//! The portals of a real model are thousands of scraps. They are gathered into doorways here, and only those that
//! look largest from the eye are drawn.

use std::collections::BTreeMap;

use glam::{DAffine3, Mat3, Vec3};

use super::{AMBER, BLUE, GREEN, Key, RED, faint, pane, placed};
use crate::geometry::Aabb;
use crate::visibility::indoor::{Portal, PortalTrace};
use crate::world::DebugDraw;

pub const PORTAL_KEY: Key = &[
    (GREEN, "Doorway that sight passed"),
    (RED, "Doorway that it missed"),
    (AMBER, "The view, narrowed"),
    (BLUE, "Wall that stopped it"),
];

const MOST_PASSED: usize = 12;
const MOST_MISSED: usize = 8;
/// In steradians: about 1.5° square. Smaller openings are cracks and chinks.
const SMALLEST: f32 = 7e-4;
/// With no more rooms than this, all are outlined, to show what was left out.
const FEW_ROOMS: usize = 24;
/// A room that is thinner than this share of the widest is only a nook among the furniture.
const NOOK: f32 = 0.1;

/// Portals that lie side by side between the same two rooms. Its boxes are flat, and in the space of `turn`.
struct Doorway {
    /// From along, up and out of the wall, to the model's space.
    turn: Mat3,
    frame: Aabb,
    /// What sight passed of it.
    opening: Aabb,
    /// Of its portals, in square metres.
    area: f32,
}

impl Doorway {
    fn corners(&self, Aabb { min, max }: Aabb) -> [Vec3; 4] {
        [min, min.with_x(max.x), max, min.with_y(max.y)].map(|corner| self.turn * corner)
    }

    fn is_passed(&self) -> bool {
        !self.opening.is_empty()
    }

    /// Out of doors, rooms also meet along scraps of the planes of roofs, which would tell nobody anything.
    fn looks_like_one(&self) -> bool {
        let (size, tilt) = (self.frame.size(), self.turn.z_axis.y.abs());
        self.area >= 0.6 * size.x * size.y && !(0.05..0.99).contains(&tilt)
    }

    /// Of what was passed, or else of its frame. It is rough: a slit counts as a square of its width.
    fn solid_angle(&self, eye: Vec3) -> f32 {
        let shown = if self.is_passed() { self.opening } else { self.frame };
        let size = shown.size();
        size.x.min(size.y).powi(2) / eye.distance_squared(self.turn * shown.centre())
    }
}

/// `eye` is the one that looked, in the model's local space.
pub fn portals(debug: &mut DebugDraw, place: DAffine3, eye: Vec3, trace: &PortalTrace) {
    let apex = place.transform_point3(eye.as_dvec3());
    // From that eye itself, the walls would tint the whole picture and each narrowed view would be a point.
    let is_onlooker = debug.distance_to(apex) > 1e-2;
    if is_onlooker {
        trace.walls.iter().for_each(|wall| debug.face(&placed(place, wall), faint(BLUE, 110)));
        let widest = trace.rooms.iter().map(|room| room.bounds.size().max_element()).fold(0.0, f32::max);
        let rooms = trace.rooms.iter().filter(|room| room.bounds.size().min_element() > NOOK * widest);
        if rooms.clone().count() <= FEW_ROOMS {
            rooms.for_each(|room| debug.cuboid(place, room.bounds, [200, 205, 215, 60]));
        }
    }
    let mut doorways = doorways(trace);
    doorways.retain(|doorway| doorway.looks_like_one() && doorway.solid_angle(eye) >= SMALLEST);
    doorways.sort_by(|a, b| b.solid_angle(eye).total_cmp(&a.solid_angle(eye)));
    for missed in doorways.iter().filter(|doorway| !doorway.is_passed()).take(MOST_MISSED) {
        pane(debug, &placed(place, &missed.corners(missed.frame)), RED, 70);
    }
    for passed in doorways.iter().filter(|doorway| doorway.is_passed()).take(MOST_PASSED) {
        let opening = placed(place, &passed.corners(passed.opening));
        debug.outline(&placed(place, &passed.corners(passed.frame)), GREEN);
        if is_onlooker {
            debug.face(&opening, faint(GREEN, 110));
            for (&from, &to) in opening.iter().zip(opening.iter().cycle().skip(1)) {
                debug.face(&[apex, from, to], faint(AMBER, 22));
            }
        }
        debug.cone(apex, &opening, faint(AMBER, 240));
    }
}

/// Those of the rooms that were seen.
fn doorways(trace: &PortalTrace) -> Vec<Doorway> {
    let mut by_rooms = BTreeMap::<_, Vec<Doorway>>::new();
    for portal in trace.portals.iter().filter(|portal| portal.seen || portal.is_exit) {
        add(by_rooms.entry(portal.sides).or_default(), portal);
    }
    for shaft in &trace.shafts {
        let mut between = by_rooms.get_mut(&shaft.sides).into_iter().flatten();
        if let Some(doorway) = between.find(|doorway| touches(doorway, &shaft.opening)) {
            doorway.opening = doorway.opening.union(flattened(doorway.turn, &shaft.opening));
        }
    }
    // The mouth of a nook, such as the space under an eave, is as large as the nook itself.
    let leads_to_room = |doorway: &Doorway, side: u32| {
        let (frame, room) = (doorway.frame.size(), trace.rooms.get(side as usize).map(|room| room.bounds.size()));
        room.is_none_or(|room| room.min_element() > 0.8 * frame.x.min(frame.y) && room.length() > 1.5 * frame.length())
    };
    for (sides, doorways) in &mut by_rooms {
        doorways.retain(|doorway| sides.iter().all(|&side| leads_to_room(doorway, side)));
    }
    by_rooms.into_values().flatten().collect()
}

/// Joins a portal with all the doorways that it touches.
fn add(doorways: &mut Vec<Doorway>, Portal { corners, .. }: &Portal) {
    let facing = (corners[2] - corners[0]).cross(corners[3] - corners[1]) / 2.0;
    let Some(out) = facing.try_normalize() else { return };
    let along = Vec3::Y.cross(out).try_normalize().unwrap_or(Vec3::X);
    let turn = Mat3::from_cols(along, out.cross(along), out);
    let mut joined = Doorway { turn, frame: flattened(turn, corners), opening: Aabb::EMPTY, area: facing.length() };
    for old in doorways.extract_if(.., |old| touches(old, corners)) {
        joined.area += old.area;
        joined.frame = joined.frame.union(flattened(turn, &old.corners(old.frame)));
    }
    doorways.push(joined);
}

fn flattened(turn: Mat3, polygon: &[Vec3]) -> Aabb {
    Aabb::around(polygon.iter().map(|&corner| turn.transpose() * corner))
}

/// Whether a polygon lies in the doorway's plane, and meets its frame.
fn touches(doorway: &Doorway, polygon: &[Vec3]) -> bool {
    let slack = 0.01 * doorway.frame.size().max_element();
    let (frame, other) = (doorway.frame.grown(slack), flattened(doorway.turn, polygon));
    other.size().z <= slack && (other.min.cmple(frame.max) & other.max.cmpge(frame.min)).all()
}
