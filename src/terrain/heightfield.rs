//! A grid of heights as it comes from a file or a generator.

use glam::{DVec2, UVec2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::grid::{Grid, MapFrame};
use crate::geometry::lanes::{larger, smaller};

/// Sample (column, row) stands at (column × spacing.x, height, row × spacing.y); row 0 is north.
#[derive(Clone, Debug)]
pub struct Heightfield {
    /// Columns and rows, at least two of each.
    pub size: UVec2,
    /// Metres, row by row. A void is NaN; every other sample is finite.
    pub heights: Vec<f32>,
    /// Ground metres between samples, eastwards and southwards.
    pub spacing: DVec2,
    /// `None` if it has no place on a map.
    pub map: Option<MapFrame>,
}

/// The heights' statistics, with voids left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The lowest, in metres.
    pub min: f32,
    /// The highest, in metres.
    pub max: f32,
    /// In metres.
    pub mean: f64,
    /// How many samples have no height.
    pub voids: usize,
}

/// Why a [`Heightfield`] makes no terrain.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum HeightfieldError {
    /// It has fewer than two columns or rows.
    #[error("a terrain needs at least 2 × 2 samples, and this has {} × {}", .0.x, .0.y)]
    TooSmall(UVec2),
    /// It has this many heights, which is not its columns times its rows.
    #[error("{0} heights are not one for each column and row")]
    WrongCount(usize),
    /// Its spacing is zero, negative or not finite.
    #[error("the spacing must be finite and above zero, and it is {0}")]
    BadSpacing(DVec2),
    /// The height at this column and row is infinite.
    #[error("the height at column {}, row {} is infinite; use NaN for a void", .0.x, .0.y)]
    InfiniteHeight(UVec2),
}

impl Heightfield {
    /// Asks for the height at each column and row, in parallel.
    pub fn from_fn(size: UVec2, spacing: DVec2, height: impl Fn(u32, u32) -> f32 + Sync) -> Self {
        let mut heights = vec![0.0; size.x as usize * size.y as usize];
        heights.par_chunks_mut(size.x.max(1) as usize).enumerate().for_each(|(row, samples)| {
            for (column, sample) in (0..).zip(samples) {
                *sample = height(column, row as u32);
            }
        });
        Self { size, heights, spacing, map: None }
    }

    /// From west to east.
    ///
    /// # Panics
    /// Beyond the last row.
    pub fn row(&self, row: u32) -> &[f32] {
        &self.heights[row as usize * self.size.x as usize..][..self.size.x as usize]
    }

    /// NaN for a void.
    ///
    /// # Panics
    /// Beyond the last column or row.
    pub fn at(&self, column: u32, row: u32) -> f32 {
        self.row(row)[column as usize]
    }

    /// `None` if every sample is a void.
    pub fn summary(&self) -> Option<Summary> {
        Tally::of(&self.heights).summary()
    }

    /// All but the heights.
    pub fn grid(&self) -> Grid {
        Grid { size: self.size, spacing: self.spacing, map: self.map }
    }

    pub(super) fn check_shape(&self) -> Result<(), HeightfieldError> {
        if self.size.min_element() < 2 {
            return Err(HeightfieldError::TooSmall(self.size));
        }
        if self.heights.len() as u64 != self.size.as_u64vec2().element_product() {
            return Err(HeightfieldError::WrongCount(self.heights.len()));
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<(), HeightfieldError> {
        self.check_shape()?;
        if !self.spacing.is_finite() || self.spacing.min_element() <= 0.0 {
            return Err(HeightfieldError::BadSpacing(self.spacing));
        }
        let width = self.size.x as usize;
        match self.heights.par_iter().position_first(|height| height.is_infinite()) {
            Some(i) => Err(HeightfieldError::InfiniteHeight(UVec2::new((i % width) as u32, (i / width) as u32))),
            None => Ok(()),
        }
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

    /// Of a grid in which all that has not been counted is void.
    pub fn within(self, size: UVec2) -> Self {
        Self { all: size.x as usize * size.y as usize, ..self }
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
