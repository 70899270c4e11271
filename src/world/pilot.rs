//! Turns held keys, drags and the wheel into camera movement.

use glam::{DVec2, DVec3};

use super::camera::Camera;
use super::content::Content;
use super::settings::Settings;

/// What the user did since the last step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// Right, up and forward, each from −1 to 1.
    pub movement: DVec3,
    pub fast: bool,
    pub slow: bool,
    /// Pixels right and down.
    pub drag: DVec2,
    /// Notches away from the user.
    pub wheel: f64,
}

/// Speed follows height, so flight is integrated in steps no longer than this, whatever the frame rate.
const STEP_SECONDS: f64 = 1.0 / 240.0;
/// What one notch of the wheel multiplies the speed or the orbit's radius by.
pub(super) const NOTCH: f64 = 1.2;

pub(super) struct Pilot<'a> {
    pub content: &'a Content,
    pub settings: &'a Settings,
}

impl Pilot<'_> {
    pub fn turn(&self, camera: &mut Camera, drag: DVec2) {
        if drag != DVec2::ZERO {
            let controls = &self.settings.camera;
            let turn = drag * (controls.mouse_sensitivity * controls.fov / 60.0).to_radians();
            let limit = controls.pitch_limit.to_radians();
            camera.heading = (camera.heading + turn.x).rem_euclid(std::f64::consts::TAU);
            camera.pitch = (camera.pitch + if controls.invert_mouse { turn.y } else { -turn.y }).clamp(-limit, limit);
        }
    }

    /// Keeps `pivot` where it is in the picture.
    pub fn orbit(&self, camera: &mut Camera, pivot: DVec3, input: &Input) {
        if input.drag != DVec2::ZERO || input.wheel != 0.0 {
            let seen = camera.world_from_view().inverse() * (pivot - camera.eye);
            self.turn(camera, input.drag * 2.0);
            let radius = (seen.length() * NOTCH.powf(-input.wheel)).clamp(self.settings.camera.clearance, 1e9);
            camera.eye = self.above_ground(pivot - camera.world_from_view() * seen.normalize_or_zero() * radius);
        }
    }

    pub fn fly(&self, camera: &mut Camera, input: &Input, seconds: f64) {
        let DVec3 { x: right, y: up, z: forward } = input.movement;
        let Some(direction) =
            (camera.world_from_view() * DVec3::new(right, 0.0, -forward) + DVec3::Y * up).try_normalize()
        else {
            return;
        };
        let controls = &self.settings.camera;
        let pace = controls.speed
            * if input.fast { controls.fast } else { 1.0 }
            * if input.slow { controls.slow } else { 1.0 };
        let steps = (seconds / STEP_SECONDS).ceil().max(1.0);
        for _ in 0..steps as u32 {
            let distance = self.room(camera.eye) * pace * seconds / steps;
            camera.eye = self.above_ground(camera.eye + direction * distance);
        }
    }

    /// The height above the ground, kept from stalling at the surface and from running away in the sky.
    fn room(&self, eye: DVec3) -> f64 {
        let exaggeration = self.settings.look.exaggeration;
        let [low, high] = self.content.bounds(exaggeration);
        let span = low.distance(high);
        self.content.ground.as_ref().map_or(span / 8.0, |ground| {
            ground.distance(eye, exaggeration).max(2.0 * ground.terrain.grid.mean_spacing()).min(2.0 * span)
        })
    }

    pub fn above_ground(&self, eye: DVec3) -> DVec3 {
        let floor = self.content.ground_height(eye, self.settings.look.exaggeration);
        eye.with_y(floor.map_or(eye.y, |floor| eye.y.max(floor + self.settings.camera.clearance)))
    }
}
