//! Where the viewer is.

use glam::{DQuat, DVec2, DVec3, EulerRot, Vec3Swizzles};

/// Where the viewer stands, and which way it faces.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Camera {
    /// Metres east and south on the first terrain's grid, and up.
    pub eye: DVec3,
    /// Radians clockwise from true north.
    pub heading: f64,
    /// Radians above the horizon.
    pub pitch: f64,
}

impl Camera {
    /// As on flat ground. Straight up or down, north is at the top of the picture.
    pub fn looking_at(eye: DVec3, target: DVec3) -> Self {
        let towards = target - eye;
        let heading = if towards.xz() == DVec2::ZERO { 0.0 } else { towards.x.atan2(-towards.z) };
        Self { eye, heading, pitch: towards.y.atan2(towards.xz().length()) }
    }

    /// Turns a camera that looks along −Z, with +Y up, to face as this one does.
    pub fn world_from_view(&self) -> DQuat {
        DQuat::from_euler(EulerRot::YXZ, -self.heading, self.pitch, 0.0)
    }

    /// The unit vector that it looks along.
    pub fn forward(&self) -> DVec3 {
        self.world_from_view() * DVec3::NEG_Z
    }
}
