//! Where the viewer is, and the picture that it takes.

use glam::{DAffine3, DQuat, DVec2, DVec3, EulerRot, UVec2, Vec3Swizzles, dvec2};

use crate::geometry::{Frustum, Lens};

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

/// A camera with its image.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub camera: Camera,
    /// In pixels.
    pub size: UVec2,
    /// Vertical, in degrees.
    pub fov: f64,
    pub near: f64,
    /// May be infinite.
    pub far: f64,
    /// Turns the camera's level frame into the space that this view is in. Only [`Self::within`] sets it.
    pub tilt: DQuat,
}

impl View {
    /// The same view, in a space that is moved, turned and evenly scaled from its own by `placement`.
    pub fn within(&self, placement: DAffine3) -> Self {
        let (scale, turn, _) = placement.to_scale_rotation_translation();
        let camera = Camera { eye: placement.inverse().transform_point3(self.camera.eye), ..self.camera };
        Self { camera, near: self.near / scale.x, far: self.far / scale.x, tilt: turn.inverse() * self.tilt, ..*self }
    }

    pub fn world_from_view(&self) -> DQuat {
        self.tilt * self.camera.world_from_view()
    }

    /// In pixels.
    pub fn focal_length(&self) -> f64 {
        Self::focal_length_for(self.size, self.fov)
    }

    pub fn focal_length_for(size: UVec2, fov: f64) -> f64 {
        f64::from(size.y) / 2.0 / (fov.to_radians() / 2.0).tan()
    }

    pub fn lens(&self) -> Lens {
        let spread = self.size.as_dvec2() / 2.0 / self.focal_length();
        Lens { spread: spread.as_vec2(), near: self.near as f32, far: self.far as f32 }
    }

    /// In a space whose origin is at `origin`, which keeps single precision enough.
    pub fn frustum(&self, origin: DVec3) -> Frustum {
        Frustum::perspective((self.camera.eye - origin).as_vec3(), self.world_from_view().as_quat(), self.lens())
    }

    /// The direction through a point of the image, scaled to advance one metre along the view axis.
    pub fn ray(&self, pixel: DVec2) -> DVec3 {
        let offset = (pixel - self.size.as_dvec2() / 2.0) / self.focal_length();
        self.world_from_view() * DVec3::new(offset.x, -offset.y, -1.0)
    }

    /// The rays through the image's corners, clockwise from the top left.
    pub fn corner_rays(&self) -> [DVec3; 4] {
        [DVec2::ZERO, DVec2::X, DVec2::ONE, DVec2::Y].map(|corner| self.ray(corner * self.size.as_dvec2()))
    }

    /// Where a point appears in the image. `None` behind the eye.
    pub fn pixel(&self, point: DVec3) -> Option<DVec2> {
        let seen = self.world_from_view().inverse() * (point - self.camera.eye);
        (seen.z < 0.0).then(|| self.size.as_dvec2() / 2.0 + dvec2(seen.x, -seen.y) / -seen.z * self.focal_length())
    }
}
