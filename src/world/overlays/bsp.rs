//! A BSP's first planes, the side that each faces, and the order of the regions between them.

use glam::{DAffine3, DVec3, Vec4};

use super::{AMBER, BLUE, GREEN, Key, RED, VIOLET, WHITE, faint, placed};
use crate::visibility::indoor::{Divider, Region};
use crate::world::DebugDraw;
use crate::world::debug_draw::Rgba;

pub const PLANE_KEY: Key =
    &[(RED, "First plane"), (AMBER, "Second level"), (GREEN, "Third"), (BLUE, "Fourth"), (VIOLET, "Deeper")];

/// More numbers than this would cover one another.
const MOST_NUMBERS: u32 = 32;
/// Planes above this level have bold edges and arrows.
const BOLD_LEVELS: u32 = 4;
const FARTHEST: Rgba = [110, 135, 200, 255];

pub fn level_colour(depth: u32) -> Rgba {
    PLANE_KEY[(depth as usize).min(PLANE_KEY.len() - 1)].0
}

/// From white for the first of so many regions, to blue for the last.
pub fn order_colour(order: u32, count: u32) -> Rgba {
    let [first, last] = [WHITE, FARTHEST].map(|colour| Vec4::from(colour.map(f32::from)));
    first.lerp(last, (order - 1) as f32 / (count.max(2) - 1) as f32).to_array().map(|channel| channel as u8)
}

pub fn planes(debug: &mut DebugDraw, place: DAffine3, dividers: &[Divider], regions: Vec<Region>) {
    let span = |polygon: &[DVec3]| polygon.iter().map(|corner| corner.distance(polygon[0])).fold(0.0, f64::max);
    let arrow_length = dividers.first().map_or(0.0, |first| span(&placed(place, &first.polygon)) / 12.0);
    // The first planes go on top.
    for level in (0..=dividers.iter().map(|divider| divider.depth).max().unwrap_or_default()).rev() {
        for divider in dividers.iter().filter(|divider| divider.depth == level) {
            let (polygon, colour) = (placed(place, &divider.polygon), level_colour(level));
            debug.face(&polygon, faint(colour, 34));
            debug.outline(&polygon, if level < BOLD_LEVELS { colour } else { faint(colour, 220) });
            if level < BOLD_LEVELS {
                let normal = place.transform_vector3(divider.normal.as_dvec3()).normalize();
                arrow(debug, &polygon, normal * arrow_length, colour);
            }
        }
    }
    let count = regions.iter().filter_map(|region| region.order).max().unwrap_or_default();
    for region in &regions {
        if let Some((order, centre)) = region.order.filter(|&order| order <= MOST_NUMBERS).zip(region.centre) {
            debug.badge(place.transform_point3(centre.as_dvec3()), Some(order), order_colour(order, count));
        }
    }
    debug.bsp_leaves = regions;
}

/// From the middle of the polygon's highest edge, where nothing hides it.
fn arrow(debug: &mut DebugDraw, polygon: &[DVec3], shaft: DVec3, colour: Rgba) {
    let edges = polygon.iter().zip(polygon.iter().cycle().skip(1)).map(|(&from, &to)| (from.midpoint(to), to - from));
    let Some((foot, along)) = edges.max_by(|a, b| a.0.y.total_cmp(&b.0.y)) else { return };
    let (tip, barb) = (foot + shaft, along.normalize_or_zero() * shaft.length() * 0.25);
    for from in [foot, tip - shaft * 0.4 + barb, tip - shaft * 0.4 - barb] {
        debug.line([from, tip], colour);
    }
}
