//! Turns held keys, drags and the wheel into flying, walking and orbiting.

use glam::{DVec2, DVec3};

use super::walking::Stride;
use super::{Camera, Input, Surroundings};
use crate::collision::Sweep;
use crate::config::{NOTCH, Settings};

/// Speed follows height, so flight is integrated in steps no longer than this, whatever the frame rate.
const STEP_SECONDS: f64 = 1.0 / 240.0;

pub struct Motion<'a, S> {
    pub among: S,
    pub settings: &'a Settings,
}

impl<S: Surroundings> Motion<'_, S> {
    pub(super) fn body_size(&self) -> f64 {
        self.settings.walk.gait().body_height()
    }

    pub(super) fn is_loaded_around(&self, eye: DVec3) -> bool {
        self.among.is_loaded_around(eye, self.body_size())
    }

    /// Small beside a small model, which could otherwise not be seen from close by.
    pub fn flying_radius(&self) -> f64 {
        self.settings.walk.radius.min(self.among.bounds().size().length() / 100.0)
    }

    fn pace(&self, input: &Input) -> f64 {
        let controls = &self.settings.camera;
        controls.speed * if input.fast { controls.fast } else { 1.0 } * if input.slow { controls.slow } else { 1.0 }
    }

    pub(super) fn turn(&self, camera: &mut Camera, drag: DVec2) {
        if drag != DVec2::ZERO {
            let controls = &self.settings.camera;
            let turn = drag * (controls.mouse_sensitivity * controls.fov / 60.0).to_radians();
            let limit = controls.pitch_limit.to_radians();
            camera.heading = (camera.heading + turn.x).rem_euclid(std::f64::consts::TAU);
            camera.pitch = (camera.pitch + if controls.invert_mouse { turn.y } else { -turn.y }).clamp(-limit, limit);
        }
    }

    /// Keeps `pivot` where it is in the picture.
    pub(super) fn orbit(&self, camera: &mut Camera, pivot: DVec3, input: &Input) {
        if input.drag != DVec2::ZERO || input.wheel != 0.0 {
            let seen = camera.world_from_view().inverse() * (pivot - camera.eye);
            self.turn(camera, input.drag * 2.0);
            let radius = (seen.length() * NOTCH.powf(-input.wheel)).clamp(self.flying_radius(), 1e9);
            camera.eye = self.above_ground(pivot - camera.world_from_view() * seen.normalize_or_zero() * radius);
        }
    }

    pub(super) fn stride(&self, input: &Input, seconds: f64) -> Stride<'_, S> {
        let walk = &self.settings.walk;
        Stride { among: &self.among, gait: walk.gait(), speed: walk.pace * self.pace(input), seconds }
    }

    pub(super) fn fly(&self, camera: &mut Camera, input: &Input, seconds: f64, collides: bool) {
        let DVec3 { x: right, y: up, z: forward } = input.movement;
        let direction = camera.world_from_view() * DVec3::new(right, 0.0, -forward) + DVec3::Y * up;
        let Some(direction) = direction.try_normalize() else { return };
        let steps = (seconds / STEP_SECONDS).ceil().max(1.0);
        for _ in 0..steps as u32 {
            let motion = direction * self.speed_scale(camera.eye) * self.pace(input) * seconds / steps;
            let sweep = Sweep { from: camera.eye, motion, radius: self.flying_radius() };
            let may_touch = collides && self.is_by_model(camera.eye, motion.length() + sweep.radius);
            camera.eye =
                self.above_ground(if may_touch { self.among.slide_sphere(sweep) } else { camera.eye + motion });
        }
    }

    fn is_by_model(&self, eye: DVec3, within: f64) -> bool {
        self.among.model_bounds().any(|bounds| bounds.distance(eye) <= within)
    }

    /// Metres a second at a pace of 1: the distance to the ground or a model. It is bounded both ways, so that flight
    /// neither stalls at a surface nor runs away in the sky.
    fn speed_scale(&self, eye: DVec3) -> f64 {
        let by_models = self.among.model_bounds().map(|bounds| {
            let span = bounds.size().length();
            bounds.distance(eye) + (span / 4.0).min(span.sqrt() / 2.0)
        });
        by_models.chain(self.among.ground_distance(eye)).fold(2.0 * self.among.bounds().size().length(), f64::min)
    }

    /// Within a model's box, which may reach underground, collisions keep the camera instead.
    pub(super) fn above_ground(&self, eye: DVec3) -> DVec3 {
        match self.among.ground_height(eye) {
            Some(floor) if !self.is_by_model(eye, 0.0) && self.among.is_loaded_around(eye, 0.0) => {
                eye.with_y(eye.y.max(floor + self.settings.camera.clearance))
            }
            _ => eye,
        }
    }
}
