//! The demo's mountain range: eroded on a coarse grid, then smoothed and given crags at any fineness.

use glam::{DVec2, UVec2, Vec2, vec2};
use rayon::prelude::*;

use super::noise::Noise;
use super::rivers::Relief;
use crate::terrain::Heightfield;

/// Metres from one side to the other, however many samples there are.
pub const WIDTH: f64 = 16_384.0;
const FOOT: f32 = 520.0;
const ERODED_SIDE: usize = 513;

/// One seed's range. Its rows can be made in any order and at any fineness.
pub struct Mountains {
    relief: Relief,
    noise: Noise,
}

impl Mountains {
    pub fn new(seed: u64) -> Self {
        let noise = Noise(seed as u32).fork((seed >> 32) as u32);
        let (bends, massifs) = (noise.fork(1), noise.fork(2));
        let uplift = |place: Vec2| {
            let bent = place + vec2(bends.smooth(place * 2.5), bends.smooth(place * 2.5 + 40.0)) * 0.07;
            let inland = ((0.5 - (place - 0.5).abs().max_element()) * 7.0).min(1.0);
            let crest = (1.0 - (bent - 0.5).dot(vec2(0.6, 0.8)).abs() * 1.25).max(0.2);
            0.02 + 0.3 * inland * crest * (0.8 + 0.6 * massifs.smooth(bent * 4.5)).max(0.2)
        };
        Self { relief: Relief::erode(ERODED_SIDE, WIDTH as f32, noise, uplift), noise }
    }

    /// `samples` by `samples`, at least 2.
    pub fn heightfield(&self, samples: u32) -> Heightfield {
        let mut heights = vec![0.0; samples as usize * samples as usize];
        heights
            .par_chunks_mut(samples as usize)
            .enumerate()
            .for_each(|(row, heights)| self.fill_row(row as u32, heights));
        Heightfield {
            size: UVec2::splat(samples),
            heights,
            spacing: DVec2::splat(WIDTH / f64::from(samples - 1)),
            map: None,
        }
    }

    /// One row of a square grid that is `heights.len()` samples wide.
    pub fn fill_row(&self, row: u32, heights: &mut [f32]) {
        let (side, step) = (self.relief.side, 1.0 / (heights.len() - 1) as f32);
        let (rows, weights, slopes) = spline(row as f32 * step, side);
        let blend = |weights: [f32; 4]| -> Vec<f32> {
            (0..side).map(|x| (0..4).map(|i| self.relief.heights[rows[i] * side + x] * weights[i]).sum()).collect()
        };
        let (across, southward) = (blend(weights), blend(slopes));
        let mut steepness = vec![0.0; heights.len()];
        for (column, (height, steepness)) in heights.iter_mut().zip(&mut steepness).enumerate() {
            let (columns, weights, slopes) = spline(column as f32 * step, side);
            let sum = |values: &[f32], weights: [f32; 4]| (0..4).map(|i| values[columns[i]] * weights[i]).sum::<f32>();
            *height = FOOT + sum(&across, weights);
            let slope =
                vec2(sum(&across, slopes), sum(&southward, weights)).length() * (side - 1) as f32 / WIDTH as f32;
            *steepness = 0.03 + (slope * slope).min(0.8);
        }
        add_crags(self.noise, row, heights, &steepness);
    }
}

/// The four grid points around a place from 0 to 1, with a Catmull-Rom spline's weights and slopes.
fn spline(place: f32, side: usize) -> ([usize; 4], [f32; 4], [f32; 4]) {
    let position = place * (side - 1) as f32;
    let (whole, t, u) = (position as usize, position.fract(), 1.0 - position.fract());
    let inner = |t: f32| 1.0 + t * t * (1.5 * t - 2.5);
    (
        [whole.saturating_sub(1), whole, whole + 1, whole + 2].map(|i| i.min(side - 1)),
        [-t * u * u / 2.0, inner(t), inner(u), -u * t * t / 2.0],
        // Of a B-spline, which are smoother.
        [-u * u / 2.0, t * (1.5 * t - 2.0), u * (2.0 - 1.5 * u), t * t / 2.0],
    )
}

/// Ridged noise, strongest on steep ground, down to the finest that the samples can show.
#[multiversion::multiversion(targets = "simd")]
fn add_crags(noise: Noise, row: u32, heights: &mut [f32], steepness: &[f32]) {
    let spacing = WIDTH as f32 / (heights.len() - 1) as f32;
    let lengths = (0..).map(|octave| (octave, 340.0 / 2.07_f32.powi(octave as i32)));
    for (octave, length) in lengths.take_while(|&(_, length)| length > 2.0 * spacing) {
        let (noise, turn) = (noise.fork(10 + octave), Vec2::from_angle(0.5 + octave as f32) * spacing / length);
        let amplitude = 0.42 * length.powf(0.85);
        for ((column, height), steepness) in (0..).zip(heights.iter_mut()).zip(steepness) {
            let value = noise.smooth(turn.rotate(vec2(column as f32, row as f32)));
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
        let summary = fine.summary().unwrap();
        assert!(summary.voids == 0 && (1200.0..4000.0).contains(&(summary.max - summary.min)), "{summary:?}");
    }
}
