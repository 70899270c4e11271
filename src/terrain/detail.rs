//! The two BilLOD tests, as one question: is the eye within this vertex's reach?
//!
//! The height-delta test reaches `delta × focal length ÷ pixel error`, and the normal-angle test
//! `near + far × bend`. Distance is taken to a box around the vertex and all that depend on it. Both
//! the reach and the box are nested, so a vertex that is on finds its parents on, with no cracks
//! and no word between neighbours.
//!
//! The eye is widened to a cell of a fixed grid whose size follows the reach. That costs a few
//! percent more triangles, and lets a distant patch stand until the eye leaves a large cell. The
//! cells are nested too, and the mesh still depends on nothing but the eye.

use glam::{DVec3, UVec2, Vec3A};
use serde::{Deserialize, Serialize};

use super::bounds::{BEND, DELTA, Span, larger};
use super::grid::Grid;

/// The settings of the two tests. Either is enough to split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detail {
    /// The largest error on screen of any sample. Zero asks for full detail.
    pub pixel_error: f64,
    pub height_test: bool,
    pub normal_test: bool,
    /// Everything within this many sample spacings is at full detail.
    pub near: f64,
    /// In sample spacings: how much farther out a right-angled bend splits.
    pub far: f64,
    /// Nodes shallower than this always split.
    pub minimal_depth: u32,
}

impl Default for Detail {
    fn default() -> Self {
        Self { pixel_error: 1.0, height_test: true, normal_test: true, near: 32.0, far: 1500.0, minimal_depth: 3 }
    }
}

/// What a mesh must achieve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// `focal_length` is in pixels: image height ÷ (2 tan(vertical field of view ÷ 2)).
    View { detail: Detail, focal_length: f64 },
    /// No sample is off by more than this many metres, wherever the eye is.
    HeightError(f64),
}

/// Which test reaches farthest for a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Cause {
    HeightDelta,
    NormalAngle,
    /// The border, a void's edge, or the minimal depth.
    Forced,
}

/// The eye's cell is between 1/2^this and half that of the reach.
const CELL_SHIFT: i32 = 5;

/// The cell of the eye's grid that serves reaches with one binary exponent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct EyeCell {
    side: f64,
    index: DVec3,
}

impl EyeCell {
    fn new(eye: DVec3, exponent: usize) -> Self {
        let side = f64::from_bits(((exponent as i32 - 127 - CELL_SHIFT + 1023) as u64) << 52);
        Self { side, index: (eye / side).floor() }
    }

    pub fn contains(&self, eye: DVec3) -> bool {
        (eye / self.side).floor() == self.index
    }
}

fn exponent(reach: f32) -> usize {
    (reach.to_bits() >> 23 & 255) as usize
}

#[derive(Clone, Copy)]
pub(super) struct Verdict {
    pub on: bool,
    pub cause: Cause,
    /// The verdict stands while the eye stays in the cell for the square root of this reach.
    pub steadiness: f32,
}

/// The tests for one goal, as tables from codes to reaches, and for one eye.
pub(super) struct Judge {
    by_delta: [f32; DELTA.top as usize + 1],
    by_bend: [f32; BEND.top as usize + 1],
    /// Vertices at this level and above are always on.
    forced_level: u32,
    scale: DVec3,
    metres: Vec3A,
    eye: DVec3,
    /// The lowest and highest corner of the eye's cell, in (column, height, row), by exponent.
    cells: [[Vec3A; 2]; 256],
}

impl Judge {
    pub fn new(grid: &Grid, goal: Goal, exaggeration: f64) -> Self {
        let by_delta = std::array::from_fn(|code| {
            let delta = f64::from(DELTA.value(code as u16)) * exaggeration;
            match goal {
                _ if delta.is_infinite() => f32::INFINITY,
                Goal::HeightError(allowed) if delta > allowed => f32::INFINITY,
                // The factor outweighs rounding in the distances.
                Goal::View { detail, focal_length } if detail.height_test && delta > 0.0 => {
                    (delta * focal_length / detail.pixel_error * 1.0001) as f32
                }
                _ => 0.0,
            }
        });
        let (mut by_bend, mut forced_depth) = ([0.0; BEND.top as usize + 1], 0);
        if let Goal::View { detail, .. } = goal {
            if detail.normal_test {
                by_bend = std::array::from_fn(|code| {
                    // A small bend grows with the square of the slopes.
                    let bend = (f64::from(BEND.value(code as u16)) * exaggeration.powi(2)).min(2.0);
                    ((detail.near + detail.far * bend) * grid.mean_spacing()) as f32
                });
                forced_depth = detail.minimal_depth;
            }
            if detail.height_test && detail.pixel_error == 0.0 {
                forced_depth = u32::MAX;
            }
        }
        let scale = grid.scale(exaggeration);
        Self {
            by_delta,
            by_bend,
            forced_level: grid.depth().saturating_sub(forced_depth),
            scale,
            metres: scale.as_vec3a(),
            eye: DVec3::ZERO,
            cells: [[Vec3A::ZERO; 2]; 256],
        }
    }

    pub fn move_to(&mut self, eye: DVec3) {
        self.eye = eye;
        for (exponent, corners) in self.cells.iter_mut().enumerate() {
            let EyeCell { side, index } = EyeCell::new(eye, exponent);
            let [low, high] = [index, index + 1.0].map(|corner| (corner * side / self.scale).as_vec3a());
            *corners = [low.map(f32::next_down), high.map(f32::next_up)];
        }
    }

    /// The cell within which all verdicts of at least this steadiness stand.
    pub fn steady_cell(&self, steadiness: f32) -> EyeCell {
        EyeCell::new(self.eye, exponent(steadiness.sqrt()))
    }

    /// Tests the vertices of `level` that have bounds `span` and lie `margin` or less from `sample`.
    #[inline(always)]
    pub fn test(&self, span: Span, level: u32, sample: UVec2, margin: u32) -> Verdict {
        let (by_delta, by_bend) = (self.by_delta[usize::from(span.delta)], self.by_bend[usize::from(span.bend)]);
        let reach = larger(by_delta, by_bend);
        let forced = (level >= self.forced_level) | (reach == f32::INFINITY);

        let (low, high) = (sample.as_ivec2() - margin as i32, sample.as_ivec2() + margin as i32);
        let low = Vec3A::new(low.x as f32, span.low, low.y as f32);
        let high = Vec3A::new(high.x as f32, span.high, high.y as f32);
        let [cell_low, cell_high] = self.cells[exponent(reach)];
        let distance_squared = ((low - cell_high).max(cell_low - high).max(Vec3A::ZERO) * self.metres).length_squared();

        // From well out of reach, the eye can roam a cell sized for the distance instead.
        let (own, afar) = (reach * reach, distance_squared * 0.8);
        let test = if by_delta > by_bend { Cause::HeightDelta } else { Cause::NormalAngle };
        Verdict {
            on: forced | (distance_squared < own),
            cause: if forced { Cause::Forced } else { test },
            steadiness: larger(own, afar),
        }
    }
}

/// How many samples away, along either axis, the dependants of a side vertex lie at most.
pub(super) fn side_margin(level: u32) -> u32 {
    (2 << level) - 2
}

pub(super) fn centre_margin(level: u32) -> u32 {
    side_margin(level) + (1 << level)
}
