//! How tall to make a heightmap that has no unit.
//!
//! No fixed share of the width suits both one smooth hill and a whole range. What mountains do share is their
//! slope, so the relief is chosen to give that slope, within limits set by the width.

use super::raster::rounded;
use crate::terrain::{Heightfield, Summary};

/// The mean rise over run of steep mountains, across steps of 1/256 of the map.
const MOUNTAIN_SLOPE: f64 = 0.6;
const STEPS: u32 = 256;
/// From lowest to highest point, as shares of the width.
const RELIEF_LIMITS: [f64; 2] = [0.03, 0.2];
/// A map with fewer whole levels than this is meant to be low, and stretching it would only show its terraces.
const FEWEST_LEVELS: f64 = 64.0;

/// Metres for the `span` from the lowest possible value to the highest.
pub fn natural(field: &Heightfield, summary: &Summary, span: f64, whole_levels: bool) -> f64 {
    let width = ((field.size - 1).as_dvec2() * field.spacing).max_element();
    let [least, most] = RELIEF_LIMITS.map(|share| share * width);
    let used = f64::from(summary.max - summary.min);
    if used == 0.0 {
        return rounded(most, 2);
    }
    let relief = mean_slope(field).map_or(most, |slope| (used * MOUNTAIN_SLOPE / slope).clamp(least, most));
    rounded(relief * span / if whole_levels { used.max(FEWEST_LEVELS) } else { used }, 2)
}

/// A spacing that would give mountain slopes, if the present one gives spikes.
pub fn gentler_spacing(field: &Heightfield) -> Option<f64> {
    let excess = mean_slope(field)? / MOUNTAIN_SLOPE;
    (excess > 4.0).then(|| rounded(field.spacing.x * excess, 1))
}

/// In values per metre, leaving out voids and level ground such as the sea.
fn mean_slope(field: &Heightfield) -> Option<f64> {
    let step = (field.size.max_element() / STEPS).clamp(1, field.size.min_element() - 1);
    let run = field.spacing * f64::from(step);
    let along = |len: u32| (0..len - step).step_by(step as usize);
    let slopes = along(field.size.y).flat_map(|row| {
        along(field.size.x).map(move |column| {
            let rise = |to_column, to_row| f64::from(field.at(to_column, to_row) - field.at(column, row));
            (rise(column + step, row) / run.x).hypot(rise(column, row + step) / run.y)
        })
    });
    let (sum, count) = slopes.filter(|&slope| slope > 0.0).fold((0.0, 0.0), |(sum, n), slope| (sum + slope, n + 1.0));
    (count > 0.0).then(|| sum / count)
}
