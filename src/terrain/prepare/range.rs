//! The range of the heights with stray samples left out.

use crate::geometry::lanes::{larger, smaller};
use crate::terrain::subgrid::Subgrid;
use crate::terrain::{Grid, Summary};

/// An extreme is a stray if it lies this share of the supported relief beyond it.
const STRAY: f32 = 0.5;

/// The lowest and highest height that all four corners of some small square reach: the extremes after a morphological
/// closing and opening. No spike, pit or line narrower than such a square changes them.
#[derive(Clone, Copy)]
pub(super) struct SupportedRange {
    low: f32,
    high: f32,
}

impl SupportedRange {
    pub const NONE: Self = Self { low: f32::INFINITY, high: f32::NEG_INFINITY };

    /// Of a block's samples, which start one before its corner.
    pub fn of(grid: &Grid, samples: &Subgrid<f32>) -> Self {
        // On a tiny terrain, a few samples are a hill.
        let step = 1 << (grid.size.min_element() / 32).clamp(1, 4).ilog2();
        let (first, end) = (samples.first + 1, samples.end().min(grid.size.as_ivec2()));
        let mut range = Self::NONE;
        for row in (first.y..end.y - step as i32).step_by(step) {
            let [upper, lower] =
                [row, row + step as i32].map(|row| &samples.row(row)[1..][..(end.x - first.x) as usize]);
            for at in (step..upper.len()).step_by(step) {
                let [a, b, c, d] = [upper[at - step], upper[at], lower[at - step], lower[at]];
                if !((a + b) + (c + d)).is_nan() {
                    let (low, high) = (larger(larger(a, b), larger(c, d)), smaller(smaller(a, b), smaller(c, d)));
                    range = range.join(Self { low, high });
                }
            }
        }
        range
    }

    pub fn join(self, other: Self) -> Self {
        Self { low: smaller(self.low, other.low), high: larger(self.high, other.high) }
    }

    /// The true extremes, each unless it is a stray.
    pub fn robust(self, Summary { min, max, .. }: Summary) -> [f32; 2] {
        let allowed = (self.high - self.low) * STRAY;
        if allowed < 0.0 {
            return [min, max];
        }
        [if self.low - min > allowed { self.low } else { min }, if max - self.high > allowed { self.high } else { max }]
    }
}
