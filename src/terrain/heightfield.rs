//! A grid of heights as it comes from a file or a generator.

use glam::{DVec2, UVec2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::bounds::{larger, smaller};
use super::grid::{Grid, MapFrame};

/// Sample (column, row) stands at (column × spacing.x, height, row × spacing.y); row 0 is north.
#[derive(Clone, Debug)]
pub struct Heightfield {
    /// Columns and rows, at least two of each.
    pub size: UVec2,
    /// Metres, row by row. A void is NaN; every other sample is finite.
    pub heights: Vec<f32>,
    /// Ground metres between samples, eastwards and southwards.
    pub spacing: DVec2,
    pub map: Option<MapFrame>,
}

/// The heights' statistics, with voids left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub min: f32,
    pub max: f32,
    pub mean: f64,
    pub voids: usize,
}

impl Heightfield {
    pub fn from_fn(size: UVec2, spacing: DVec2, height: impl Fn(u32, u32) -> f32 + Sync) -> Self {
        let mut heights = vec![0.0; size.x as usize * size.y as usize];
        heights.par_chunks_mut(size.x as usize).enumerate().for_each(|(row, samples)| {
            for (column, sample) in (0..).zip(samples) {
                *sample = height(column, row as u32);
            }
        });
        Self { size, heights, spacing, map: None }
    }

    pub fn row(&self, row: u32) -> &[f32] {
        &self.heights[row as usize * self.size.x as usize..][..self.size.x as usize]
    }

    pub fn at(&self, column: u32, row: u32) -> f32 {
        self.row(row)[column as usize]
    }

    /// `None` if every sample is a void.
    pub fn summary(&self) -> Option<Summary> {
        Tally::of(&self.heights).summary()
    }

    pub fn grid(&self) -> Grid {
        Grid { size: self.size, spacing: self.spacing, map: self.map }
    }
}

/// A running [`Summary`].
#[derive(Clone, Copy)]
pub struct Tally {
    low: f32,
    high: f32,
    sum: f64,
    ground: usize,
    all: usize,
}

impl Default for Tally {
    fn default() -> Self {
        Self { low: f32::INFINITY, high: f32::NEG_INFINITY, sum: 0.0, ground: 0, all: 0 }
    }
}

impl Tally {
    pub fn of(heights: &[f32]) -> Self {
        // Joined in order, so that the mean is the same on any number of threads.
        let parts: Vec<_> = heights.par_chunks(1 << 14).map(tally).collect();
        parts.into_iter().fold(Self::default(), Self::join)
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            sum: self.sum + other.sum,
            ground: self.ground + other.ground,
            all: self.all + other.all,
        }
    }

    /// `None` if every sample was a void.
    pub fn summary(self) -> Option<Summary> {
        let mean = self.sum / self.ground as f64;
        (self.ground > 0).then_some(Summary { min: self.low, max: self.high, mean, voids: self.all - self.ground })
    }
}

/// Kept in lanes, so that it vectorises.
#[multiversion::multiversion(targets = "simd")]
fn tally(heights: &[f32]) -> Tally {
    const LANES: usize = 16;
    let (mut low, mut high) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
    let (mut sum, mut count) = ([0.0_f64; LANES], [0_u32; LANES]);
    let (whole, rest) = heights.as_chunks::<LANES>();
    let last = std::array::from_fn(|i| rest.get(i).copied().unwrap_or(f32::NAN));
    for chunk in whole.iter().chain([&last]) {
        for (i, &height) in chunk.iter().enumerate() {
            (low[i], high[i]) = (smaller(low[i], height), larger(high[i], height));
            sum[i] += f64::from(if height.is_nan() { 0.0 } else { height });
            count[i] += u32::from(!height.is_nan());
        }
    }
    let lane = |i: usize| Tally { low: low[i], high: high[i], sum: sum[i], ground: count[i] as usize, all: 0 };
    (0..LANES).map(lane).fold(Tally { all: heights.len(), ..Tally::default() }, Tally::join)
}
