//! Heights for voids: a membrane stretched from their rims, which has no pit or peak of its own.
//!
//! It is pull-push interpolation (Gortler et al., "The Lumigraph", 1996) with a few Jacobi sweeps of Laplace's equation
//! at each level. Means of the ground are pulled up a pyramid once. Each rectangle is then pushed down on demand, from
//! the first level that has no void near it, so a sample's height is the same whichever rectangle asks for it.

use std::io;

use glam::{IVec2, UVec2};

use super::samples::SampleStore;
use crate::stream::Progress;
use crate::terrain::subgrid::{Subgrid, has};
use crate::terrain::{Grid, Summary};

/// Each reaches one sample farther.
const SWEEPS: u32 = 8;

pub(super) struct VoidFiller<'a> {
    /// The samples, and if they have voids, ever coarser means down to a single one.
    pyramid: Vec<SampleStore<'a>>,
    /// A power of two, too small to show in a slope. Whole numbers of it pack nearly as well as the ground's heights.
    step: f32,
    summary: Summary,
}

impl<'a> VoidFiller<'a> {
    pub fn new(grid: &Grid, samples: SampleStore<'a>, summary: Summary, progress: Progress) -> io::Result<Self> {
        let mut pyramid = vec![samples];
        while let Some(finer) = pyramid.last().filter(|finer| summary.voids > 0 && finer.size != UVec2::ONE) {
            let left = 0.25_f32.powi(pyramid.len() as i32 - 1);
            pyramid.push(finer.halved(&|share| progress(1.0 - left + left * 0.75 * share))?);
        }
        let step = (grid.spacing.min_element() as f32 / 256.0).min((summary.max - summary.min) / 4096.0);
        Ok(Self { pyramid, step: step.max(f32::MIN_POSITIVE).log2().floor().exp2(), summary })
    }

    pub fn samples(&self) -> &SampleStore<'a> {
        &self.pyramid[0]
    }

    /// `samples`, as [`Self::samples`] gave them, with a height for each void.
    pub fn filled(&self, samples: &Subgrid<f32>) -> io::Result<Subgrid<f32>> {
        let mut filled = self.pushed(0, samples.first, samples.size)?;
        let Summary { min, max, .. } = self.summary;
        round_voids(&mut filled.values, &samples.values, self.step, [min, max]);
        filled.repeat_border(self.samples().size);
        Ok(filled)
    }

    fn pushed(&self, level: usize, first: IVec2, size: UVec2) -> io::Result<Subgrid<f32>> {
        let known = self.pyramid[level].read(first - SWEEPS as i32, size + 2 * SWEEPS)?;
        let wanted = Subgrid::filled(first, size, 0.0);
        if !known.has_void() || level + 1 == self.pyramid.len() {
            return Ok(wanted.overlaid(&[&known]));
        }
        let (low, high): (IVec2, IVec2) = ((known.first - 1) >> 1, known.end() >> 1);
        let mut guess = enlarged(&self.pushed(level + 1, low, (high + 1 - low).as_uvec2())?, &known);
        relax(&mut guess.values, &known.values, known.width());
        Ok(wanted.overlaid(&[&guess]))
    }
}

/// `known`, with its voids interpolated from the next level, whose samples lie amid four of these.
#[multiversion::multiversion(targets = "simd")]
fn enlarged(coarse: &Subgrid<f32>, known: &Subgrid<f32>) -> Subgrid<f32> {
    let mix = |near: f32, far: f32| near * 0.75 + far * 0.25;
    let mut guess = known.clone();
    let mut between_rows = vec![0.0; coarse.width()];
    // The two fine samples between each coarse one and the next.
    let mut pairs = vec![[0.0; 2]; coarse.width() - 1];
    for (y, row) in (known.first.y..).zip(guess.values.chunks_mut(known.width())) {
        if !has(row, f32::is_nan) {
            continue;
        }
        let (near, far) = (coarse.row(y >> 1), coarse.row((y >> 1) + (y & 1) * 2 - 1));
        for (height, (&near, &far)) in between_rows.iter_mut().zip(near.iter().zip(far)) {
            *height = mix(near, far);
        }
        for (pair, (&west, &east)) in pairs.iter_mut().zip(between_rows.iter().zip(&between_rows[1..])) {
            *pair = [mix(west, east), mix(east, west)];
        }
        let interpolated = &pairs.as_flattened()[(known.first.x - (2 * coarse.first.x + 1)) as usize..];
        for (height, &interpolated) in row.iter_mut().zip(interpolated) {
            *height = if height.is_nan() { interpolated } else { *height };
        }
    }
    guess
}

/// Moves each void to the mean of its neighbours, [`SWEEPS`] times. That many values at each edge are left wrong.
#[multiversion::multiversion(targets = "simd")]
fn relax(heights: &mut Vec<f32>, known: &[f32], width: usize) {
    let (mut next, count) = (heights.clone(), heights.len() - 2 * width);
    for _ in 0..SWEEPS {
        let [north, west, east, south] = [0, width - 1, width + 1, 2 * width].map(|start| &heights[start..][..count]);
        let (out, known) = (&mut next[width..][..count], &known[width..][..count]);
        for i in 0..count {
            let mean = (north[i] * 0.25 + south[i] * 0.25) + (west[i] * 0.25 + east[i] * 0.25);
            out[i] = if known[i].is_nan() { mean } else { known[i] };
        }
        std::mem::swap(heights, &mut next);
    }
}

#[multiversion::multiversion(targets = "simd")]
fn round_voids(heights: &mut [f32], known: &[f32], step: f32, [min, max]: [f32; 2]) {
    for (height, known) in heights.iter_mut().zip(known) {
        let rounded = ((*height * step.recip()).round_ties_even() * step).max(min).min(max);
        // Adding zero turns −0 into 0, which packs as a whole number.
        *height = if known.is_nan() { rounded + 0.0 } else { *known };
    }
}
