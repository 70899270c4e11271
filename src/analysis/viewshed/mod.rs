//! Which samples can be seen from an eye.
//!
//! A sample is seen if the straight line to it clears the ground wherever it crosses a column, or to the north and
//! south a row, with heights linear between samples. The answer is that of following every such line. It is found by
//! sweeping outwards with the exact skyline (Haverkort, Toma and Wei, "On IO-efficient viewshed algorithms and their
//! accuracy", 2013), in narrow wedges that run side by side and skip the blocks that lie under their skyline.

mod skyline;
#[cfg(test)]
mod tests;
mod wedge;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};
use rayon::prelude::*;

use self::wedge::Wedge;
use crate::geo::{LevelFrame, Surface};
use crate::stream::Progress;
use crate::terrain::Heightfield;

pub const HIDDEN: u8 = 0;
pub const SEEN: u8 = 1;
pub const VOID: u8 = 255;

/// To each of the four sides of the eye. Narrower ones skip more blocks, but spend more on each short line.
const WEDGES: u32 = 16;
/// In radians. Lines of sight may turn this much on the grid, and still cross every column in order.
const SHARPEST_TURN: f64 = 0.6;

/// How the ground appears from the eye.
struct Outlook<'a> {
    field: &'a Heightfield,
    /// On the flat grid.
    eye: DVec3,
    /// With the turn from the level frame to the grid's own axes at the eye.
    curve: Option<(&'a Surface, LevelFrame, DMat3)>,
    /// In metres. The planet's own curve hides all that is farther.
    range: f64,
}

impl Outlook<'_> {
    /// From the eye to a sample at height zero, with no refraction, and the vertical there.
    fn foot(&self, sample: DVec2) -> [DVec3; 2] {
        let Some((surface, frame, turn)) = &self.curve else {
            let level = sample * self.field.spacing;
            return [DVec3::new(level.x, 0.0, level.y) - self.eye, DVec3::Y];
        };
        let up = surface.up(sample);
        [surface.ellipsoid.foot(up) - frame.eye, up].map(|vector| *turn * vector)
    }

    fn lift(&self) -> f64 {
        self.curve.map_or(0.0, |(_, frame, _)| frame.lift)
    }
}

/// [`SEEN`], [`HIDDEN`] or [`VOID`] for each sample, row by row. `eye` is on the flat grid, and may be beyond it. On a
/// `curve`, light bends with the given share of the planet's curvature. The error is a whole message.
pub fn viewshed(
    field: &Heightfield,
    eye: DVec3,
    curve: Option<(&Surface, f64)>,
    progress: Progress,
) -> Result<Vec<u8>, String> {
    let sample = eye.xz() / field.spacing;
    let mut outlook = Outlook { field, eye, curve: None, range: f64::INFINITY };
    if let Some((surface, refraction)) = curve {
        let frame = LevelFrame::new(surface.ellipsoid, surface.place(sample), eye.y, refraction);
        outlook.curve = Some((surface, frame, surface.axes(sample).transpose()));
        if let Some(summary) = surface.is_wide().then(|| field.summary()).flatten() {
            let radius = frame.radius() / (1.0 - refraction).max(0.5);
            let to_horizon = |height: f64| (2.0 * radius * (height - f64::from(summary.min)).max(0.0)).sqrt();
            outlook.range = to_horizon(eye.y) + to_horizon(summary.max.into());
            check_turn(surface, &frame, outlook.range.min(field.grid().extent().length() * 2.0))?;
        }
    }
    let states = field.heights.par_iter().map(|height| AtomicU8::new(if height.is_nan() { VOID } else { HIDDEN }));
    let states: Vec<_> = states.collect();
    let mark = |index: usize| states[index].store(SEEN, Relaxed);
    let started = AtomicU32::new(0);
    (0..4 * WEDGES).into_par_iter().with_max_len(1).for_each(|number| {
        progress(started.fetch_add(1, Relaxed) as f32 / (4 * WEDGES) as f32);
        Wedge::new(&outlook, number / WEDGES, number % WEDGES).sweep(&mark);
    });
    // The sample right under the eye is in no wedge.
    let under = sample.round();
    if under.abs_diff_eq(sample, wedge::NEAREST_LINE) && under.cmpge(DVec2::ZERO).all() {
        let at = under.as_uvec2();
        if at.cmplt(field.size).all() && f64::from(field.at(at.x, at.y)) <= eye.y {
            mark(at.y as usize * field.size.x as usize + at.x as usize);
        }
    }
    Ok(states.into_iter().map(AtomicU8::into_inner).collect())
}

fn check_turn(surface: &Surface, frame: &LevelFrame, range: f64) -> Result<(), String> {
    let turn = range / frame.radius() * frame.place.latitude.to_radians().tan().abs().max(1.0);
    if turn > SHARPEST_TURN && (surface.lap.is_some() || range > SHARPEST_TURN * frame.radius()) {
        return Err("the eye is too near a pole, or too high, for a viewshed on this grid; reproject the terrain \
                    around the eye, or lower the eye"
            .into());
    }
    Ok(())
}
