//! A short, eased flight from one view to another.

use super::{Camera, CameraPath};

const SECONDS: f64 = 0.7;

pub struct Glide {
    path: CameraPath,
    end: Camera,
    /// Of its time.
    share: f64,
}

impl Glide {
    pub fn new(start: Camera, end: Camera) -> Self {
        Self { path: CameraPath::through([(0.0, start), (1.0, end)].into_iter()), end, share: 0.0 }
    }

    /// The camera after these seconds more.
    pub fn advance(&mut self, seconds: f64) -> Camera {
        self.share += seconds / SECONDS;
        if self.is_over() { self.end } else { self.path.at(self.share.powi(2) * (3.0 - 2.0 * self.share)) }
    }

    pub fn is_over(&self) -> bool {
        self.share >= 1.0
    }
}
