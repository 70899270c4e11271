//! The quadtree's columns and the octree's cubes, where the descent ended.

use glam::DAffine3;

use super::{AMBER, GREEN, Key, RED, faint, pane, placed};
use crate::geometry::Containment;
use crate::visibility::tree::{Trace, Visit};
use crate::world::DebugDraw;

pub const NODE_KEY: Key =
    &[(GREEN, "Inside the view: drawn whole"), (AMBER, "Crossing its edge: drawn"), (RED, "Outside it: skipped")];

/// More cells than this are a tangle, so their ancestors are shown.
const MOST_CELLS: usize = 100;
/// But a tree that has been cut off at this depth or above is shown in full, since that is what was asked for.
const DEEPEST_IN_FULL: u8 = 4;
/// A column that is taller than this many widths shows only its top, since so many uprights would look like rain.
const MOST_SLENDER: f32 = 2.5;

pub fn nodes(debug: &mut DebugDraw, place: DAffine3, trace: &Trace, max_depth: u8, explode: f32) {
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
    let is_legible = |&depth: &u8| max_depth <= DEEPEST_IN_FULL || down_to(depth).count() <= MOST_CELLS;
    for visit in down_to((0..=deepest).rfind(is_legible).unwrap_or_default()) {
        let colour = match visit.answer {
            Containment::Inside => GREEN,
            Containment::Crossing(_) => AMBER,
            Containment::Outside => RED,
        };
        let place = place * DAffine3::from_translation((visit.drift * explode).as_dvec3());
        let corners = visit.cell.corners();
        let top = placed(place, &[2, 3, 7, 6].map(|corner| corners[corner]));
        let is_skipped = visit.answer == Containment::Outside;
        let size = visit.cell.size();
        if size.y <= MOST_SLENDER * size.x.max(size.z) {
            debug.cuboid(place, visit.cell, faint(colour, if is_skipped { 150 } else { 90 }));
        }
        pane(debug, &top, if is_skipped { faint(RED, 200) } else { colour }, 40);
    }
}
