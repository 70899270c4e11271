//! The demo's mountain range: eroded on a coarse grid, then smoothed and given crags at any fineness.

use glam::{DVec2, UVec2, Vec2, vec2};
use rayon::prelude::*;

use super::erosion::ErodedGrid;
use super::noise::Noise;
use crate::terrain::{Grid, Heightfield};

/// Metres from one side to the other, however many samples there are.
pub const WIDTH: f64 = 16_384.0;
/// Metres above the sea, of the range's border.
const FOOT: f32 = 520.0;
const ERODED_SIDE: usize = 513;

/// One seed's range. Its rows can be made in any order and at any fineness.
pub struct Mountains {
    eroded: ErodedGrid,
    noise: Noise,
}

impl Mountains {
    /// Erodes the coarse grid. The same seed gives the same range.
    pub fn new(seed: u64) -> Self {
        let noise = Noise(seed as u32).fork((seed >> 32) as u32);
        let (bends, massifs) = (noise.fork(1), noise.fork(2));
        let smooth = |noise: Noise, place: Vec2| noise.smooth(place.x, place.y);
        let uplift = |place: Vec2| {
            let bent = place + vec2(smooth(bends, place * 2.5), smooth(bends, place * 2.5 + 40.0)) * 0.07;
            let inland = ((0.5 - (place - 0.5).abs().max_element()) * 7.0).min(1.0);
            let crest = (1.0 - (bent - 0.5).dot(vec2(0.6, 0.8)).abs() * 1.25).max(0.2);
            0.02 + 0.3 * inland * crest * (0.8 + 0.6 * smooth(massifs, bent * 4.5)).max(0.2)
        };
        Self { eroded: ErodedGrid::erode(ERODED_SIDE, WIDTH as f32, noise, uplift), noise }
    }

    /// The shape of the range, 16,384 m wide, at `samples` by `samples`. Fewer than two count as two.
    pub fn grid(samples: u32) -> Grid {
        let samples = samples.max(2);
        Grid { size: UVec2::splat(samples), spacing: DVec2::splat(WIDTH / f64::from(samples - 1)), map: None }
    }

    /// All the heights of [`Self::grid`].
    pub fn heightfield(&self, samples: u32) -> Heightfield {
        let Grid { size, spacing, map } = Self::grid(samples);
        let mut heights = vec![0.0; (size.x as usize).pow(2)];
        let rows = heights.par_chunks_mut(size.x as usize).enumerate();
        rows.for_each(|(row, heights)| self.fill_row(row as u32, heights));
        Heightfield { size, heights, spacing, map }
    }

    /// One row of a square grid that is `heights.len()` samples wide. Fewer than two are left as they are.
    pub fn fill_row(&self, row: u32, heights: &mut [f32]) {
        if heights.len() < 2 {
            return;
        }
        let side = self.eroded.side;
        let position = row as f32 / (heights.len() - 1) as f32 * (side - 1) as f32;
        let rows = around(position as usize, side).map(|row| &self.eroded.heights[row * side..][..side]);
        let (across, southward): (Vec<_>, Vec<_>) =
            (0..side).map(|x| spline(rows.map(|row| row[x]), position.fract())).unzip();
        let mut steepness = vec![0.0; heights.len()];
        fill_slopes(&across, &southward, heights, &mut steepness);
        add_crags(self.noise, row, heights, &steepness);
    }
}

/// The four grid points that shape the span after `first`.
fn around(first: usize, side: usize) -> [usize; 4] {
    [first.saturating_sub(1), first, first + 1, first + 2].map(|i| i.min(side - 1))
}

/// A Catmull-Rom spline's value, and a B-spline's slope, which is smoother.
#[inline(always)]
fn spline([a, b, c, d]: [f32; 4], t: f32) -> (f32, f32) {
    let value = b + 0.5 * t * (c - a + t * (2.0 * a - 5.0 * b + 4.0 * c - d + t * (3.0 * (b - c) + d - a)));
    (value, 0.5 * (c - a) + t * (a - 2.0 * b + c + 0.5 * t * (3.0 * (b - c) + d - a)))
}

/// Spreads one row of the eroded grid, and its southward slopes, over a row of samples.
#[multiversion::multiversion(targets = "simd")]
fn fill_slopes(across: &[f32], southward: &[f32], heights: &mut [f32], steepness: &mut [f32]) {
    let (spans, cells) = (across.len() - 1, heights.len() - 1);
    let step = spans as f32 / cells as f32;
    let per_metre = spans as f32 / WIDTH as f32;
    for span in 0..=spans {
        let columns = (span * cells).div_ceil(spans)..((span + 1) * cells).div_ceil(spans).min(cells + 1);
        let [across, southward] = [across, southward].map(|row| around(span, spans + 1).map(|x| row[x]));
        let start = (columns.start * spans - span * cells) as f32 / cells as f32;
        for ((i, height), steepness) in (0..).zip(&mut heights[columns.clone()]).zip(&mut steepness[columns]) {
            let (level, east) = spline(across, start + i as f32 * step);
            let (south, _) = spline(southward, start + i as f32 * step);
            *height = FOOT + level;
            *steepness = 0.03 + ((east * east + south * south) * per_metre * per_metre).min(0.8);
        }
    }
}

/// Ridged noise, strongest on steep ground, down to the finest that the samples can show.
#[multiversion::multiversion(targets = "simd")]
fn add_crags(noise: Noise, row: u32, heights: &mut [f32], steepness: &[f32]) {
    let spacing = WIDTH as f32 / (heights.len() - 1) as f32;
    let lengths = (0..).map(|octave| (octave, 340.0 / 2.07_f32.powi(octave as i32)));
    for (octave, length) in lengths.take_while(|&(_, length)| length > 2.0 * spacing) {
        let noise = noise.fork(10 + octave);
        let amplitude = 0.42 * length.powf(0.85);
        // Each octave is turned by its own angle, which hides the lattice.
        let step = Vec2::from_angle(0.5 + octave as f32) * spacing / length;
        let start = step.perp() * row as f32;
        for (column, (height, steepness)) in heights.iter_mut().zip(steepness).enumerate() {
            let value = noise.smooth(start.x + step.x * column as i32 as f32, start.y + step.y * column as i32 as f32);
            *height += (0.3 - (value * value + 0.004).sqrt()) * amplitude * steepness;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_one_range_at_every_fineness() {
        let [first, again, other] = [1, 1, 2].map(Mountains::new);
        let (coarse, fine) = (first.heightfield(129), first.heightfield(1025));
        assert_eq!(coarse.heights, again.heightfield(129).heights);
        assert_ne!(coarse.heights, other.heightfield(129).heights);
        assert!((0..129).all(|i| (coarse.at(i, 64) - fine.at(i * 8, 512)).abs() < 60.0));
        assert!([0, 1].iter().all(|&samples| first.heightfield(samples).heights == first.heightfield(2).heights));
        first.fill_row(0, &mut []);
        let summary = fine.summary().unwrap();
        assert!(summary.voids == 0 && (1200.0..4000.0).contains(&(summary.max - summary.min)), "{summary:?}");
    }
}
