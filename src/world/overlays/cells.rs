//! The quadtree's columns and the octree's cubes, where the descent ended.

use glam::{DAffine3, Vec3};

use super::{AMBER, GREEN, Key, RED, faint, pane, placed};
use crate::geometry::{Aabb, Containment};
use crate::visibility::tree::{Trace, Visit};
use crate::world::DebugDraw;

pub const NODE_KEY: Key =
    &[(GREEN, "Inside the view: drawn whole"), (AMBER, "Crossing its edge: drawn"), (RED, "Outside it: skipped")];

/// More cells than this are a tangle, so their ancestors are shown.
const MOST_CELLS: usize = 100;
/// Cells stand apart by this share of their width, so that each has an outline of its own.
const GAP: f32 = 0.03;

pub fn nodes(debug: &mut DebugDraw, place: DAffine3, trace: &Trace, explode: f32) {
    // The descent stops at a node that is wholly inside, but the exploded view moves its leaves apart.
    let is_exploded = explode > 0.0;
    let is_last = |visit: &Visit| match visit.answer {
        Containment::Outside => true,
        Containment::Inside => visit.drawn || !is_exploded,
        Containment::Crossing(_) => visit.drawn,
    };
    let down_to = |depth: u8| {
        let visits = trace.visits.iter().filter(move |visit| visit.is_tested || is_exploded);
        visits.filter(move |visit| visit.depth == depth || visit.depth < depth && is_last(visit))
    };
    let deepest = trace.visits.iter().map(|visit| visit.depth).max().unwrap_or_default();
    for visit in down_to((0..=deepest).rfind(|&depth| down_to(depth).count() <= MOST_CELLS).unwrap_or_default()) {
        let colour = match visit.answer {
            Containment::Inside => GREEN,
            Containment::Crossing(_) => AMBER,
            Containment::Outside => RED,
        };
        let place = place * DAffine3::from_translation((visit.drift * explode).as_dvec3());
        let gap = Vec3::splat(GAP * visit.cell.size().x.max(visit.cell.size().z)).min(visit.cell.size() / 4.0);
        let cell = Aabb { min: visit.cell.min + gap, max: visit.cell.max - gap };
        let corners = cell.corners();
        let base = placed(place, &[0, 1, 5, 4].map(|corner| corners[corner]));
        if visit.answer == Containment::Outside {
            debug.face(&base, faint(RED, 50));
            debug.cuboid(place, cell, faint(RED, 190));
        } else {
            pane(debug, &base, colour, 60);
            debug.cuboid(place, cell, faint(colour, 254));
        }
    }
}
