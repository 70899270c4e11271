//! What one look at every value tells, for files that leave their unit, their voids or their scale unsaid.

use glam::{DVec2, UVec2};
use rayon::prelude::*;

use super::rows::Picks;
use crate::terrain::Tally;

/// What programs write for a void, often without saying so.
pub const USUAL_NODATA: [f32; 7] = [-9999.0, -10000.0, -32767.0, -32768.0, -99999.0, -999999.0, i32::MIN as f32];
pub const UNSIGNED_NODATA: f32 = 65535.0;
/// Slopes are measured across steps of this share of the map.
const STEPS: u32 = 256;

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
        for extreme in tally.summary().into_iter().flat_map(|part| [part.min, part.max]) {
            self.extremes.push(extreme);
            if USUAL_NODATA.contains(&extreme) || extreme == UNSIGNED_NODATA {
                let rest = values.par_chunks(1 << 18).filter_map(|run| range_without(run, Some(extreme)));
                self.extremes.par_extend(rest.flatten());
            }
        }
    }

    /// The lowest and highest value. `None` if all are voids.
    pub fn range(&self, void: Option<f32>) -> Option<[f32; 2]> {
        range_without(&self.extremes, void)
    }

    /// In values per metre, leaving out voids and level ground such as the sea.
    pub fn mean_slope(&self, void: Option<f32>, spacing: DVec2) -> Option<f64> {
        let (run, size) = (spacing * self.step, self.lattice.size());
        let at = |column: u32, row: u32| {
            let value = self.lattice.values[row as usize * size.x as usize + column as usize];
            if Some(value) == void { f64::NAN } else { value.into() }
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

fn range_without(values: &[f32], void: Option<f32>) -> Option<[f32; 2]> {
    let rest: Vec<_> = values.iter().map(|&value| if Some(value) == void { f32::NAN } else { value }).collect();
    Tally::of(&rest).summary().map(|rest| [rest.min, rest.max])
}
