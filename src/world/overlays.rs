//! Drawings of the algorithms at work.

use glam::{DVec3, Vec3};

use super::debug_draw::{DebugDraw, Rgba};
use crate::collision::Contacts;
use crate::geometry::{Aabb, Containment};
use crate::visibility::{indoor, tree};

const GREEN: Rgba = [70, 225, 110, 255];
const AMBER: Rgba = [255, 190, 50, 255];
const RED: Rgba = [250, 75, 65, 255];
const BLUE: Rgba = [60, 140, 255, 255];
const WHITE: Rgba = [255; 4];
const VIOLET: Rgba = [200, 110, 255, 255];

/// What each overlay's colours mean, for the legend.
pub const NODE_KEY: &[(Rgba, &str)] = &[(GREEN, "inside"), (AMBER, "crossing"), (RED, "outside")];
pub const PLANE_KEY: &[(Rgba, &str)] =
    &[(RED, "first plane"), (AMBER, "second level"), (GREEN, "third"), (BLUE, "fourth"), (VIOLET, "deeper")];
pub const PORTAL_KEY: &[(Rgba, &str)] = &[
    (BLUE, "room in sight"),
    (GREEN, "portal seen"),
    (RED, "portal unseen"),
    (AMBER, "narrowed view"),
    (WHITE, "visible wall"),
];
pub const CONTACT_KEY: &[(Rgba, &str)] = &[(RED, "cell touched"), (BLUE, "candidate"), (WHITE, "touched")];

fn faint([red, green, blue, _]: Rgba, opacity: u8) -> Rgba {
    [red, green, blue, opacity]
}

fn placed(origin: DVec3, polygon: &[Vec3]) -> Vec<DVec3> {
    polygon.iter().map(|corner| origin + corner.as_dvec3()).collect()
}

fn pane(debug: &mut DebugDraw, polygon: &[DVec3], colour: Rgba, opacity: u8) {
    debug.face(polygon, faint(colour, opacity));
    debug.outline(polygon, colour);
}

/// More boxes than this hide the model.
const MOST_BOXES: usize = 700;

/// The nodes at which the descent ended, by the frustum's answer. Where those are too many, their ancestors.
pub(super) fn nodes(debug: &mut DebugDraw, origin: DVec3, trace: &tree::Trace, explode: f32) {
    let down_to = |depth: u8| {
        let ends = move |own: u8, is_last: bool| own == depth || own < depth && is_last;
        trace.visits.iter().filter(move |visit| ends(visit.depth, visit.drawn || visit.answer == Containment::Outside))
    };
    let deepest = trace.visits.iter().map(|visit| visit.depth).max().unwrap_or_default();
    for visit in down_to((0..=deepest).rfind(|&depth| down_to(depth).count() <= MOST_BOXES).unwrap_or_default()) {
        let colour = match visit.answer {
            Containment::Inside => faint(GREEN, 170),
            Containment::Crossing(_) => AMBER,
            Containment::Outside => RED,
        };
        debug.cuboid(origin + (visit.drift * explode).as_dvec3(), visit.bounds, colour);
    }
}

/// A node of a streamed model's LOD tree that is drawn.
pub(super) fn lod_node(debug: &mut DebugDraw, origin: DVec3, bounds: Aabb) {
    debug.cuboid(origin, bounds, [120, 220, 130, 200]);
}

pub(super) fn planes(debug: &mut DebugDraw, origin: DVec3, dividers: &[indoor::Divider]) {
    for divider in dividers {
        pane(
            debug,
            &placed(origin, &divider.polygon),
            PLANE_KEY[(divider.depth as usize).min(PLANE_KEY.len() - 1)].0,
            45,
        );
    }
}

pub(super) fn portals(debug: &mut DebugDraw, origin: DVec3, eye: DVec3, trace: &indoor::PortalTrace) {
    trace.walls.iter().for_each(|wall| debug.face(&placed(origin, wall), faint(WHITE, 70)));
    trace
        .rooms
        .iter()
        .for_each(|room| debug.cuboid(origin, room.bounds, faint(BLUE, if room.seen { 255 } else { 45 })));
    for portal in &trace.portals {
        let (colour, opacity) = if portal.seen { (GREEN, 60) } else { (faint(RED, 110), 22) };
        pane(debug, &placed(origin, &portal.corners), colour, opacity);
    }
    trace.shafts.iter().for_each(|shaft| debug.cone(eye, &placed(origin, &shaft.opening), faint(AMBER, 200)));
}

pub(super) fn contacts(debug: &mut DebugDraw, contacts: &Contacts) {
    for &[low, high] in &contacts.cells {
        debug.cuboid(low, Aabb { min: Vec3::ZERO, max: (high - low).as_vec3() }, RED);
    }
    for (triangles, colour, opacity) in [(&contacts.candidates, BLUE, 70), (&contacts.touched, WHITE, 110)] {
        triangles.iter().for_each(|corners| pane(debug, corners, colour, opacity));
    }
}
