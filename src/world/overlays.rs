//! Sketches of the algorithms at work.

use glam::{DVec3, Vec3};

use super::frame::{Colour, Sketch};
use crate::collision::Contacts;
use crate::geometry::{Aabb, Containment};
use crate::visibility::{indoor, tree};

const GREEN: Colour = [70, 225, 110, 255];
const AMBER: Colour = [255, 190, 50, 255];
const RED: Colour = [250, 75, 65, 255];
const BLUE: Colour = [60, 140, 255, 255];
const WHITE: Colour = [255; 4];
const VIOLET: Colour = [200, 110, 255, 255];

/// What each overlay's colours mean, for the legend.
pub const NODE_KEY: &[(Colour, &str)] = &[(GREEN, "inside"), (AMBER, "crossing"), (RED, "outside")];
pub const PLANE_KEY: &[(Colour, &str)] =
    &[(RED, "first plane"), (AMBER, "second level"), (GREEN, "third"), (BLUE, "fourth"), (VIOLET, "deeper")];
pub const PORTAL_KEY: &[(Colour, &str)] = &[
    (BLUE, "room in sight"),
    (GREEN, "portal seen"),
    (RED, "portal unseen"),
    (AMBER, "narrowed view"),
    (WHITE, "visible wall"),
];
pub const CONTACT_KEY: &[(Colour, &str)] = &[(RED, "cell touched"), (BLUE, "candidate"), (WHITE, "touched")];

fn faint([red, green, blue, _]: Colour, opacity: u8) -> Colour {
    [red, green, blue, opacity]
}

fn placed(origin: DVec3, polygon: &[Vec3]) -> Vec<DVec3> {
    polygon.iter().map(|corner| origin + corner.as_dvec3()).collect()
}

fn pane(sketch: &mut Sketch, polygon: &[DVec3], colour: Colour, opacity: u8) {
    sketch.face(polygon, faint(colour, opacity));
    sketch.outline(polygon, colour);
}

/// More boxes than this hide the model.
const MOST_BOXES: usize = 700;

/// The nodes at which the descent ended, by the frustum's answer. Where those are too many, their ancestors.
pub(super) fn nodes(sketch: &mut Sketch, origin: DVec3, trace: &tree::Trace, explode: f32) {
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
        sketch.cuboid(origin + (visit.drift * explode).as_dvec3(), visit.bounds, colour);
    }
}

pub(super) fn planes(sketch: &mut Sketch, origin: DVec3, dividers: &[indoor::Divider]) {
    for divider in dividers {
        pane(
            sketch,
            &placed(origin, &divider.polygon),
            PLANE_KEY[(divider.depth as usize).min(PLANE_KEY.len() - 1)].0,
            45,
        );
    }
}

pub(super) fn portals(sketch: &mut Sketch, origin: DVec3, eye: DVec3, trace: &indoor::PortalTrace) {
    trace.walls.iter().for_each(|wall| sketch.face(&placed(origin, wall), faint(WHITE, 70)));
    trace
        .rooms
        .iter()
        .for_each(|room| sketch.cuboid(origin, room.bounds, faint(BLUE, if room.seen { 255 } else { 45 })));
    for portal in &trace.portals {
        let (colour, opacity) = if portal.seen { (GREEN, 60) } else { (faint(RED, 110), 22) };
        pane(sketch, &placed(origin, &portal.corners), colour, opacity);
    }
    trace.shafts.iter().for_each(|shaft| sketch.cone(eye, &placed(origin, &shaft.opening), faint(AMBER, 200)));
}

pub(super) fn contacts(sketch: &mut Sketch, lift: DVec3, contacts: &Contacts) {
    for &[low, high] in &contacts.cells {
        sketch.cuboid(low + lift, Aabb { min: Vec3::ZERO, max: (high - low).as_vec3() }, RED);
    }
    for (triangles, colour, opacity) in [(&contacts.candidates, BLUE, 70), (&contacts.touched, WHITE, 110)] {
        triangles.iter().for_each(|corners| pane(sketch, &corners.map(|corner| corner + lift), colour, opacity));
    }
}
