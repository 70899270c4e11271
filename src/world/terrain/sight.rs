//! Follows a line of sight through a grid that lies on a planet, where it is a curve.

use glam::DVec3;

use crate::geo::{LevelFrame, Surface};

/// In radians, as seen from the eye: how far a chord may stray from the curve.
const TOLERANCE: f64 = 2e-5;
/// In metres.
const SHORTEST_CHORD: f64 = 0.01;

/// A straight stand-in for part of a line of sight.
pub(super) struct Chord {
    /// In metres from the eye.
    pub distances: [f64; 2],
    /// On the flat grid.
    pub ends: [DVec3; 2],
}

/// From `start` metres along a unit `direction`, and on past the planet. The seam is stepped over, and so is all that
/// the grid's projection doesn't reach.
pub(super) fn chords(
    surface: &Surface,
    frame: &LevelFrame,
    direction: DVec3,
    start: f64,
) -> impl Iterator<Item = Chord> {
    let on_grid = move |distance: f64| {
        let (place, height) = frame.locate(direction * distance);
        surface.flat_point(place, height)
    };
    let farthest = frame.eye.length() + 2.0 * frame.ellipsoid.equatorial;
    let (mut near, mut length) = (start, 1000.0);
    std::iter::from_fn(move || {
        while near < farthest {
            let distances = [near, near + length];
            let [from, middle, to] = [near, near + length / 2.0, near + length].map(on_grid);
            let ends = from.zip(to).map(<[_; 2]>::from);
            let stray = ends.zip(middle).map(|([from, to], middle)| middle.distance(from.midpoint(to)));
            let is_true = stray.is_some_and(|stray| stray < TOLERANCE * (near + length / 4.0));
            if !is_true && from.or(to).is_some() && length > SHORTEST_CHORD + near * TOLERANCE {
                length /= 2.0;
                continue;
            }
            near += length;
            length = (length * 2.0).min(frame.ellipsoid.equatorial.max(near) / 8.0);
            // Round a pole, even the shortest chord is not true. Only the one across the seam is of no use.
            let is_torn = stray.is_none_or(|stray| stray > frame.ellipsoid.equatorial / 4.0);
            if let Some(ends) = ends.filter(|_| !is_torn) {
                return Some(Chord { distances, ends });
            }
        }
        None
    })
}
