//! A grid of heights as it comes from a file or a generator, and its place on the map.

use glam::{DAffine2, DVec2, UVec2};
use rayon::prelude::*;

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

/// Where a grid lies in its file's coordinate system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MapFrame {
    /// From (column, row) to that sample's centre, as (easting, northing) or (longitude, latitude).
    pub map_from_sample: DAffine2,
    pub unit: MapUnit,
    pub epsg: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MapUnit {
    Degrees,
    /// A length, such as a foot, of this many metres.
    Metres(f64),
}

/// The heights' statistics, with voids left out.
#[derive(Clone, Copy, Debug, PartialEq)]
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
        let rows: Vec<_> = self.heights.par_chunks(1 << 14).map(tally).collect();
        let count: usize = rows.iter().map(|row| row.3).sum();
        (count > 0).then(|| Summary {
            min: rows.iter().map(|row| row.0).fold(f32::INFINITY, f32::min),
            max: rows.iter().map(|row| row.1).fold(f32::NEG_INFINITY, f32::max),
            mean: rows.iter().map(|row| row.2).sum::<f64>() / count as f64,
            voids: self.heights.len() - count,
        })
    }
}

/// The lowest, highest, sum and count of the real heights, kept in lanes so that it vectorises.
#[multiversion::multiversion(targets = "simd")]
fn tally(heights: &[f32]) -> (f32, f32, f64, usize) {
    const LANES: usize = 16;
    let (mut low, mut high) = ([f32::INFINITY; LANES], [f32::NEG_INFINITY; LANES]);
    let (mut sum, mut count) = ([0.0_f64; LANES], [0_u32; LANES]);
    let (whole, rest) = heights.as_chunks::<LANES>();
    let last = std::array::from_fn(|i| rest.get(i).copied().unwrap_or(f32::NAN));
    for chunk in whole.iter().chain([&last]) {
        for (i, &height) in chunk.iter().enumerate() {
            low[i] = if height < low[i] { height } else { low[i] };
            high[i] = if height > high[i] { height } else { high[i] };
            sum[i] += f64::from(if height.is_nan() { 0.0 } else { height });
            count[i] += u32::from(!height.is_nan());
        }
    }
    (
        low.into_iter().fold(f32::INFINITY, f32::min),
        high.into_iter().fold(f32::NEG_INFINITY, f32::max),
        sum.iter().sum(),
        count.iter().sum::<u32>() as usize,
    )
}
