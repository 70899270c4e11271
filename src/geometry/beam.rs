//! The slab test (Kay and Kajiya 1986) with a thick segment, to find the boxes that a ray or a moving sphere may meet.

use glam::{DVec3, Vec3A};

use super::Aabb;

/// Relative to the largest coordinate: a few roundings of an f32.
const SLACK: f64 = 4.0 * f32::EPSILON as f64;

/// A cube that moves along a segment. It errs towards meeting a box, so that an exact test can follow.
#[derive(Clone, Copy, Debug)]
pub struct Beam {
    low: Vec3A,
    high: Vec3A,
    fraction_per_metre: Vec3A,
}

impl Beam {
    pub fn new(from: DVec3, motion: DVec3, radius: f64) -> Self {
        let reach = radius + SLACK * (from.abs().max_element() + motion.abs().max_element() + radius);
        Self {
            low: (from - reach).as_vec3a(),
            high: (from + reach).as_vec3a(),
            // Kept finite, since zero times infinity would spoil the test.
            fraction_per_metre: motion.recip().as_vec3a().clamp(Vec3A::MIN, Vec3A::MAX),
        }
    }

    /// The fraction of the motion at which the box is first met, if that is no later than `limit`.
    #[inline(always)]
    pub fn entry(&self, bounds: Aabb, limit: f32) -> Option<f32> {
        let to_min = (Vec3A::from(bounds.min) - self.high) * self.fraction_per_metre;
        let to_max = (Vec3A::from(bounds.max) - self.low) * self.fraction_per_metre;
        let (entry, exit) = (to_min.min(to_max).max_element(), to_min.max(to_max).min_element());
        (entry <= exit && entry <= limit && exit >= 0.0).then_some(entry)
    }
}
