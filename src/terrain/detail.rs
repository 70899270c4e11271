//! The split criterion. BilLOD's two tests are one question: is the eye within this vertex's reach?
//!
//! The height-delta test reaches `delta × focal length ÷ pixel error`, and the normal-angle test
//! `near + far × bend`. Distance is taken to a box around the vertex and all that depend on it. Both
//! the reach and the box are nested, so a vertex that is on finds its parents on, with no cracks
//! and no need to consult its neighbours.
//!
//! The eye is widened to a cell of a fixed grid whose size follows the reach. That costs a few
//! percent more triangles, and lets a distant patch stand until the eye leaves a large cell. The
//! cells are nested too, and the mesh still depends on nothing but the eye.

use std::hint::select_unpredictable;

use glam::{DVec3, IVec2, Vec3};
use serde::{Deserialize, Serialize};

use super::bounds::{BEND, DELTA, NestedBounds};
use super::curvature::{Curvature, Metric};
use super::pyramid::Terrain;
use crate::geometry::lanes::{larger, smaller};

/// The settings of the two tests. Either is enough to split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detail {
    /// The largest error on screen of any sample. Zero asks for full detail.
    pub pixel_error: f64,
    /// Whether to split where the error on screen would be too large. It alone gives the guarantee.
    pub height_test: bool,
    /// Whether to split by `near`, `far` and `minimal_depth` too.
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

impl Detail {
    /// Evenly less detail, by a factor of at least 1. Full detail counts as a fifth of a pixel.
    pub fn coarsened(self, factor: f64) -> Self {
        let pixel_error = if factor > 1.0 { self.pixel_error.max(0.2) * factor } else { self.pixel_error };
        Self { pixel_error, near: self.near / factor, far: self.far / factor, ..self }
    }
}

/// What a mesh must achieve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Goal {
    /// Detail that follows the eye.
    View {
        /// The settings of the two tests.
        detail: Detail,
        /// In pixels: image height ÷ (2 tan(vertical field of view ÷ 2)).
        focal_length: f64,
    },
    /// No sample is off by more than this many metres, wherever the eye is.
    HeightError(f64),
}

/// Which test reaches farthest for a vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Cause {
    /// The error on screen.
    HeightDelta,
    /// Nearness, and the bend of the ground.
    NormalAngle,
    /// The border, a void's edge, or the minimal depth.
    Forced,
}

/// No grid has more.
const LEVELS: usize = 32;
/// The eye's cell is between 1/2^this and half that of the reach.
const CELL_SHIFT: u32 = 5;
/// As an f32 stores it. A shorter reach counts as 2⁻³⁷ m, so that the eye's place in cells stays finite.
const LEAST_EXPONENT: u32 = 90;

/// The side of the eye's cell for a reach, and its inverse. Both are powers of two.
#[inline(always)]
fn cell_side(reach: f32) -> (f32, f32) {
    let exponent = (reach.to_bits() >> 23).max(LEAST_EXPONENT) - CELL_SHIFT;
    (f32::from_bits(exponent << 23), f32::from_bits((254 - exponent) << 23))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct EyeCell {
    per_metre: f32,
    index: Vec3,
}

impl EyeCell {
    pub fn contains(&self, eye: DVec3) -> bool {
        (eye.as_vec3() * self.per_metre).floor() == self.index
    }
}

#[derive(Clone, Copy)]
pub(super) struct SplitDecision {
    pub on: bool,
    pub cause: Cause,
    /// A squared distance. The decision holds while the eye stays in the cell that a reach of that distance has.
    pub steadiness: f32,
}

/// The tests for one goal and one eye. All is plain arithmetic, so that many vertices are tested at once.
pub(super) struct SplitCriterion {
    /// Metres of reach for each metre of stored delta. Larger deltas than the limit are always on.
    per_delta: f32,
    delta_limit: f32,
    near: f32,
    far: f32,
    /// A small bend grows with the square of the exaggeration.
    per_bend: f32,
    /// Vertices at this level and above are always on.
    forced_level: u32,
    scale: Vec3,
    /// Taken off every distance, to cover the rounding of coordinates.
    slack: Vec3,
    eye: Vec3,
    /// On a planet: what is added to the stored deltas of each level, and how distances are scaled.
    sags: [f32; LEVELS],
    pub metric: Option<Metric>,
}

impl SplitCriterion {
    pub fn new(terrain: &Terrain, goal: Goal, exaggeration: f64) -> Self {
        let (grid, scale) = (&terrain.grid, terrain.grid.scale(exaggeration).as_vec3());
        let largest = Vec3::new(grid.size.x as f32, terrain.summary.max.max(-terrain.summary.min), grid.size.y as f32);
        let mut criterion = Self {
            per_delta: 0.0,
            delta_limit: f32::MAX,
            near: 0.0,
            far: 0.0,
            per_bend: exaggeration.powi(2) as f32,
            forced_level: u32::MAX,
            scale,
            slack: largest * scale * 4.0 * f32::EPSILON,
            eye: Vec3::ZERO,
            sags: [0.0; LEVELS],
            metric: None,
        };
        // NaN becomes zero.
        let reach = |metres: f64| smaller(f32::MAX, larger(0.0, metres as f32));
        match goal {
            Goal::HeightError(metres) => criterion.delta_limit = ((metres / exaggeration) as f32).min(f32::MAX),
            Goal::View { detail, focal_length } => {
                if detail.normal_test {
                    [criterion.near, criterion.far] =
                        [detail.near, detail.far].map(|spacings| reach(spacings * grid.mean_spacing()));
                    criterion.forced_level = grid.depth().saturating_sub(detail.minimal_depth);
                }
                if detail.height_test && detail.pixel_error <= 0.0 {
                    criterion.forced_level = 0;
                } else if detail.height_test {
                    // The factor outweighs rounding in the reach.
                    criterion.per_delta = reach(exaggeration * focal_length / detail.pixel_error * 1.0001);
                }
            }
        }
        criterion
    }

    pub fn count_sag(&mut self, curvature: &Curvature) {
        self.sags = std::array::from_fn(|level| (curvature.sag(level as u32) / f64::from(self.scale.y)) as f32);
    }

    pub fn move_to(&mut self, eye: DVec3) {
        // NaN would be at no distance from anything, and ask for every sample.
        self.eye = if eye.is_nan() { Vec3::INFINITY } else { eye.as_vec3() };
    }

    /// The stored delta at which the height test reaches this far. Zero if that test is off.
    pub fn delta_reaching(&self, metres: f32) -> f32 {
        if self.per_delta > 0.0 { metres / self.per_delta } else { 0.0 }
    }

    /// The cell within which all decisions of at least this steadiness stand.
    pub fn steady_cell(&self, steadiness: f32) -> EyeCell {
        let (_, per_metre) = cell_side(steadiness.sqrt());
        EyeCell { per_metre, index: (self.eye * per_metre).floor() }
    }

    /// Tests the vertices of `level` that have bounds `span` and lie `margin` or less from `sample`.
    #[inline(always)]
    pub fn test(&self, span: NestedBounds, level: u32, sample: IVec2, margin: i32) -> SplitDecision {
        let delta = DELTA.value(span.delta) + self.sags[level as usize % LEVELS];
        let (by_delta, by_bend) =
            (delta * self.per_delta, self.near + self.far * smaller(2.0, BEND.value(span.bend) * self.per_bend));
        let forced = (level >= self.forced_level) | (delta > self.delta_limit);
        let reach = select_unpredictable(forced, f32::INFINITY, larger(by_bend, by_delta));

        let (side, per_metre) = cell_side(reach);
        let gap = |axis: usize, shift: f32, low: f32, high: f32| {
            let (cell, scale) = ((self.eye[axis] * per_metre).floor() * side + shift, self.scale[axis]);
            larger(0.0, larger(low * scale - (cell + side), cell - high * scale) - self.slack[axis])
        };
        let [west, east] = [sample.x - margin, sample.x + margin].map(|column| column as f32);
        let x = gap(0, 0.0, west, east);
        let z = gap(2, 0.0, (sample.y - margin) as f32, (sample.y + margin) as f32);
        let y = gap(1, 0.0, span.low, span.high);
        let (level_squared, roaming) = match self.metric {
            None => (x * x + z * z, 0.8),
            Some(Metric { scale_squared, falloff, lap }) => {
                let x = smaller(x, gap(0, lap, west, east));
                let scale = |axis: usize| larger(0.0, scale_squared[axis] - falloff[axis] * reach);
                (x * x * scale(0) + z * z * scale(1), 0.8 / larger(1.0, larger(scale_squared.x, scale_squared.y)))
            }
        };
        let (distance_squared, reach_squared) = (level_squared + y * y, reach * reach);

        let test = select_unpredictable(by_delta > by_bend, Cause::HeightDelta, Cause::NormalAngle);
        SplitDecision {
            on: forced | (distance_squared < reach_squared),
            cause: select_unpredictable(forced, Cause::Forced, test),
            // From well out of reach, the eye can roam a cell sized for the distance instead.
            steadiness: larger(reach_squared, distance_squared * roaming),
        }
    }
}

/// How many samples away, along either axis, the dependants of a side vertex lie at most.
pub(super) fn side_margin(level: u32) -> i32 {
    (2 << level) - 2
}

/// The same for a centre. It is half a step less than the margin of the sides one level up.
pub(super) fn centre_margin(level: u32) -> i32 {
    side_margin(level) + (1 << level)
}
