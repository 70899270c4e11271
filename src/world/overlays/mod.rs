//! Drawings of the algorithms at work. They are for the back of a classroom: few lines, and bold ones.
//!
//! Each takes the `place` of its model, which leads from the model's local space to the frame's.

mod bsp;
mod cells;
mod portals;

use glam::{DAffine3, DVec3, Vec3};

pub(super) use self::bsp::planes;
pub use self::bsp::{PLANE_KEY, level_colour, order_colour};
pub use self::cells::NODE_KEY;
pub(super) use self::cells::nodes;
pub use self::portals::PORTAL_KEY;
pub(super) use self::portals::portals;
use super::debug_draw::{DebugDraw, Rgba};
use crate::collision::Contacts;
use crate::geometry::Aabb;

// The green is bluish and the red is orange, so that they differ for the colour-blind too.
const GREEN: Rgba = [40, 230, 160, 255];
const AMBER: Rgba = [255, 215, 60, 255];
const RED: Rgba = [255, 80, 60, 255];
const BLUE: Rgba = [80, 160, 255, 255];
const WHITE: Rgba = [255; 4];
const VIOLET: Rgba = [210, 130, 255, 255];

/// What an overlay's colours mean, for the legend.
pub type Key = &'static [(Rgba, &'static str)];

pub const CONTACT_KEY: Key = &[(RED, "Cells searched"), (BLUE, "Candidates"), (WHITE, "Touched")];

fn faint([red, green, blue, _]: Rgba, opacity: u8) -> Rgba {
    [red, green, blue, opacity]
}

fn placed(place: DAffine3, polygon: &[Vec3]) -> Vec<DVec3> {
    polygon.iter().map(|corner| place.transform_point3(corner.as_dvec3())).collect()
}

fn pane(debug: &mut DebugDraw, polygon: &[DVec3], colour: Rgba, opacity: u8) {
    debug.face(polygon, faint(colour, opacity));
    debug.outline(polygon, colour);
}

/// The eye that culling is frozen at, and the corners of its view, if that culls anything.
pub(super) fn frozen_view(debug: &mut DebugDraw, eye: DVec3, corners: Option<[DVec3; 4]>) {
    if let Some(corners) = corners {
        debug.cone(eye, &corners, faint(WHITE, 254));
    }
    debug.badge(eye, None, WHITE);
}

/// A node of a streamed model's LOD tree that is drawn.
pub(super) fn lod_node(debug: &mut DebugDraw, place: DAffine3, bounds: Aabb) {
    debug.cuboid(place, bounds, faint(GREEN, 200));
}

pub(super) fn contacts(debug: &mut DebugDraw, contacts: &Contacts) {
    for &[low, high] in &contacts.cells {
        let bounds = Aabb { min: Vec3::ZERO, max: (high - low).as_vec3() };
        debug.cuboid(DAffine3::from_translation(low), bounds, faint(RED, 230));
    }
    for (triangles, colour, opacity) in [(&contacts.candidates, faint(BLUE, 230), 70), (&contacts.touched, WHITE, 110)]
    {
        triangles.iter().for_each(|corners| pane(debug, corners, colour, opacity));
    }
}
