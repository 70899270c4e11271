//! The evenly spaced places that a list of coordinates lies on.

/// In steps: room for coordinates that were printed with few digits.
const TOLERANCE: f64 = 0.3;
/// Where most places are unused, chance alone would put a few points that near.
const SPARSE_TOLERANCE: f64 = 0.05;

#[derive(Clone, Copy)]
pub struct LatticeAxis {
    pub first: f64,
    pub step: f64,
    pub len: u64,
}

impl LatticeAxis {
    /// `None` if the coordinates are scattered.
    pub fn fit(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let mut gaps: Vec<_> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable_by(f64::total_cmp);
        if gaps.is_empty() {
            return Some(Self { first: *values.first()?, step: 1.0, len: 1 });
        }
        // The usual gap is the step, unless most places are unused, or each is printed in several ways.
        let noise = (values[gaps.len() / 2].abs() * 1e-12).max(gaps[(gaps.len() - 1) * 9 / 10] * 1e-4);
        let real = &gaps[gaps.partition_point(|&gap| gap < noise).min(gaps.len() - 1)..];
        [real[(real.len() - 1) / 2], real[0]].into_iter().find_map(|step| Self::with_about(step, &values))
    }

    fn with_about(mut step: f64, values: &[f64]) -> Option<Self> {
        let first = values[0];
        let mut index = 0.0;
        for pair in values.windows(2) {
            index += ((pair[1] - pair[0]) / step).round();
            // Rounding matters less the more steps it is spread over.
            if index >= 8.0 {
                step = (pair[1] - first) / index;
            }
        }
        let step = (values[values.len() - 1] - first) / index;
        let tolerance = if values.len() as f64 > index.max(16.0) { TOLERANCE } else { SPARSE_TOLERANCE };
        let is_near = |value: &f64| {
            let steps = (value - first) / step;
            (steps - steps.round()).abs() <= tolerance
        };
        // The difference of two large coordinates has lost its last digits.
        let round = super::super::numbers::rounded(step, 4);
        let step = if (round - step).abs() * index < step * 1e-6 { round } else { step };
        (step.is_normal() && values.iter().all(is_near)).then_some(Self {
            first,
            step,
            len: (index as u64).saturating_add(1),
        })
    }

    pub fn last(self) -> f64 {
        self.first + self.step * (self.len - 1) as f64
    }

    pub fn index(self, coordinate: f64) -> u32 {
        (((coordinate - self.first) / self.step + 0.5) as u64).min(self.len - 1) as u32
    }
}

/// Whether these are degrees of which only the first can be latitudes.
pub fn is_latitude_first(first: LatticeAxis, second: LatticeAxis) -> bool {
    let reach = |axis: LatticeAxis| axis.first.abs().max(axis.last().abs());
    first.step.max(second.step) < 0.005 && reach(first) <= 90.0 && (91.0..=360.0).contains(&reach(second))
}
