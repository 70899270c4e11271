//! What one look at every value tells, for files that leave their unit, their voids or their scale unsaid.

use glam::{DVec2, UVec2};
use rayon::prelude::*;

use super::rows::Picks;
use crate::terrain::Tally;

/// What programs write for a void, often without saying so. Below all other values, one of these is taken as such.
const SURE_MARKS: [f32; 8] = [-9999.0, -10000.0, -32767.0, -32768.0, -99999.0, -999999.0, i32::MIN as f32, -1e20];
/// These are as well, if they also stand apart from the ground.
const LIKELY_MARKS: [f32; 12] = [
    -999.0,
    -9998.0,
    -8888.0,
    -9999.99,
    9999.0,
    32767.0,
    UNSIGNED_MARK,
    99999.0,
    999999.0,
    i32::MAX as f32,
    u32::MAX as f32,
    1e20,
];
pub const UNSIGNED_MARK: f32 = 65535.0;
/// How far apart, as a share of the ground's relief.
const LEAST_GAP: f32 = 0.25;
/// Slopes are measured across steps of this share of the map.
const STEPS: u32 = 256;

pub fn marks_voids(value: f32) -> bool {
    SURE_MARKS.contains(&value) || LIKELY_MARKS.contains(&value)
}

/// Ground lies strictly between two values. Those, and all beyond them, are voids.
#[derive(Clone, Copy, PartialEq)]
pub struct VoidBounds {
    below: f32,
    above: f32,
}

impl VoidBounds {
    pub const NONE: Self = Self { below: f32::NEG_INFINITY, above: f32::INFINITY };

    #[inline(always)]
    pub fn apply(self, value: f32) -> f32 {
        if value > self.below && value < self.above { value } else { f32::NAN }
    }

    /// So that `mark` is a void too.
    fn excluding(self, mark: f32, is_low: bool) -> Self {
        if is_low { Self { below: self.below.max(mark), ..self } } else { Self { above: self.above.min(mark), ..self } }
    }
}

pub struct Survey {
    pub tally: Tally,
    /// The lowest and highest of each part, both with and without any value that may mark a void.
    extremes: Vec<f32>,
    /// Samples between the lattice's.
    step: DVec2,
    lattice: Picks,
}

impl Survey {
    pub fn new(size: UVec2) -> Self {
        let step = (size.max_element() / STEPS).clamp(1, size.min_element() - 1);
        let lattice = Picks::new(size, |_, len| (0..len).step_by(step as usize).collect());
        Self { tally: Tally::default(), extremes: Vec::new(), step: DVec2::splat(step.into()), lattice }
    }

    pub fn of(size: UVec2, values: &[f32]) -> Self {
        let mut survey = Self::new(size);
        survey.take(0, values);
        survey
    }

    /// As a survey of a raster with this many samples for each of these.
    pub fn stretched(self, stretch: DVec2) -> Self {
        Self { step: self.step * stretch, ..self }
    }

    pub fn take(&mut self, first: u32, values: &[f32]) {
        self.lattice.take(first, values);
        self.count(values);
    }

    /// Takes a rectangle of `width` columns.
    pub fn take_part(&mut self, corner: UVec2, width: u32, values: &[f32]) {
        self.lattice.take_part(corner, width as usize, values);
        self.count(values);
    }

    fn count(&mut self, values: &[f32]) {
        let tally = Tally::of(values);
        self.tally = self.tally.join(tally);
        let mut range = tally.summary().map(|part| [part.min, part.max]);
        let mut bounds = VoidBounds::NONE;
        // Marks are peeled off either end, until ground shows at both.
        while let Some([low, high]) = range {
            self.extremes.extend([low, high]);
            bounds = match (marks_voids(low), marks_voids(high)) {
                (true, _) => bounds.excluding(low, true),
                (_, true) => bounds.excluding(high, false),
                _ => break,
            };
            let parts: Vec<_> = values.par_chunks(1 << 16).filter_map(|run| range_within(run, bounds)).collect();
            range = range_within(parts.as_flattened(), VoidBounds::NONE);
        }
    }

    /// The values that seem to mark voids, in order, and the bounds that leave them out. `sure` is one more value
    /// that needs no gap between it and the ground.
    pub fn void_marks(&self, sure: Option<f32>) -> (Vec<f32>, VoidBounds) {
        let (mut marks, ground): (Vec<_>, Vec<_>) = self.extremes.iter().partition(|&&value| marks_voids(value));
        let is_sure = |mark: f32| SURE_MARKS.contains(&mark) || Some(mark) == sure;
        let ground = range_within(&ground, VoidBounds::NONE);
        marks.retain(|&mark| match ground {
            Some([low, high]) => {
                (low - mark).max(mark - high) > if is_sure(mark) { 0.0 } else { (high - low) * LEAST_GAP }
            }
            None => is_sure(mark),
        });
        marks.sort_by(f32::total_cmp);
        marks.dedup();
        let lowest_ground = ground.map_or(0.0, |[low, _]| low);
        let bounds = marks.iter().fold(VoidBounds::NONE, |bounds, &mark| bounds.excluding(mark, mark < lowest_ground));
        (marks, bounds)
    }

    /// The lowest and highest value. `None` if all are voids.
    pub fn range(&self, voids: VoidBounds) -> Option<[f32; 2]> {
        range_within(&self.extremes, voids)
    }

    /// In values per metre, leaving out voids and level ground such as the sea.
    pub fn mean_slope(&self, voids: VoidBounds, spacing: DVec2) -> Option<f64> {
        let run = spacing * self.step;
        let size = self.lattice.size();
        let at = |column: u32, row: u32| {
            let value = self.lattice.values[row as usize * size.x as usize + column as usize];
            f64::from(voids.apply(value))
        };
        let slopes = (0..size.y - 1).flat_map(|row| {
            (0..size.x - 1).map(move |column| {
                let rise = DVec2::new(at(column + 1, row), at(column, row + 1)) - at(column, row);
                (rise / run).length()
            })
        });
        let (sum, count) =
            slopes.filter(|&slope| slope > 0.0).fold((0.0, 0.0), |(sum, count), slope| (sum + slope, count + 1.0));
        (count > 0.0).then(|| sum / count)
    }
}

fn range_within(values: &[f32], voids: VoidBounds) -> Option<[f32; 2]> {
    let rest: Vec<_> = values.iter().map(|&value| voids.apply(value)).collect();
    Tally::of(&rest).summary().map(|rest| [rest.min, rest.max])
}
