//! Measuring, and viewsheds.

mod measurement;
pub mod viewshed;

use glam::DVec3;

pub use self::measurement::{Measurement, metres};

/// The height of the ground under a point, with no exaggeration.
pub type GroundHeight<'a> = &'a dyn Fn(DVec3) -> Option<f64>;

/// A point on a surface, with no exaggeration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub point: DVec3,
    /// The height of the ground that carries it.
    pub footing: f64,
}

impl Spot {
    pub fn on_ground(point: DVec3) -> Self {
        Self { point, footing: point.y }
    }

    pub fn is_on_ground(&self) -> bool {
        self.footing == self.point.y
    }

    /// The same place on other ground, if it was on the ground and there is some there.
    pub fn moved_to(self, ground: GroundHeight) -> Option<Self> {
        if !self.is_on_ground() {
            return None;
        }
        Some(Self::on_ground(self.point.with_y(ground(self.point)?)))
    }
}
