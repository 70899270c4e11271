//! How tall to make a heightmap that has no unit, and how wide to make heights that have no spacing.
//!
//! No fixed share of the width suits both one smooth hill and a whole range. What mountains do share is their
//! slope, so the relief is chosen to give that slope, within limits set by the width.

use super::numbers::rounded;
use super::options::SPACINGS;
use crate::terrain::Grid;

/// The mean rise over run of steep mountains, across steps of 1/256 of the map.
const MOUNTAIN_SLOPE: f64 = 0.6;
/// From lowest to highest point, as shares of the width.
const RELIEF_LIMITS: [f64; 2] = [0.03, 0.2];
/// A map with fewer whole levels than this is meant to be low, and stretching it would only show its terraces.
const FEWEST_LEVELS: f64 = 64.0;

/// Metres for the `span` from the lowest possible value to the highest, of which the map has `used` a part.
/// Its `slope` is in values per metre.
pub fn natural(grid: &Grid, slope: Option<f64>, used: f64, span: f64, whole_levels: bool) -> f64 {
    let width = grid.extent().max_element();
    let [least, most] = RELIEF_LIMITS.map(|share| share * width);
    if used == 0.0 {
        return rounded(most, 2);
    }
    let relief = slope.map_or(most, |slope| (used * MOUNTAIN_SLOPE / slope).clamp(least, most));
    rounded(relief * span / if whole_levels { used.max(FEWEST_LEVELS.min(span)) } else { used }, 2)
}

/// The spacing that gives mountain slopes, if 1 m gives spikes. `slope` is the mean at 1 m.
pub fn natural_spacing(slope: f64) -> Option<f64> {
    let spacing = slope / MOUNTAIN_SLOPE;
    (spacing > 4.0).then(|| rounded(spacing, 1).min(*SPACINGS.end()))
}
