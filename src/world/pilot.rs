//! Turns held keys, drags and the wheel into flying, walking and orbiting.

use glam::{DQuat, DVec2, DVec3, UVec2};

use super::camera::Camera;
use super::content::Content;
use super::stream::Loaded;
use crate::collision::{Contacts, Heights, Obstacles, Sweep, Walker};
use crate::config::Settings;
use crate::terrain::Terrain;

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
const JUMP_METRES_A_SECOND: f64 = 4.5;

/// How far from the eye a body at this speed may touch something before its surroundings are read again.
pub(super) fn reach(settings: &Settings, speed: f64) -> f64 {
    3.0 * body_size(settings) + speed / 2.0
}

fn body_size(settings: &Settings) -> f64 {
    let gait = settings.walk.gait();
    gait.eye_height + gait.radius + gait.step_height
}

pub(super) struct Pilot<'a> {
    pub content: &'a Content,
    pub settings: &'a Settings,
}

/// The ground as it is shown, less the model's lift, since collisions are worked in the model's coordinates.
struct ShownHeights<'a> {
    terrain: &'a Terrain,
    exaggeration: f64,
    lift: f64,
}

impl Heights for ShownHeights<'_> {
    fn size(&self) -> UVec2 {
        self.terrain.grid.size
    }

    fn spacing(&self) -> DVec2 {
        self.terrain.grid.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        (f64::from(self.terrain.height(UVec2::new(column, row))) * self.exaggeration - self.lift) as f32
    }
}

impl Pilot<'_> {
    fn exaggeration(&self) -> f64 {
        self.settings.look.exaggeration
    }

    /// What to add to the coordinates of collisions, to get those that are shown.
    pub fn lift(&self) -> DVec3 {
        self.content.model.as_ref().map_or(DVec3::ZERO, |model| model.lift(self.exaggeration()))
    }

    fn loaded(&self) -> Option<std::sync::Arc<Loaded>> {
        Some(self.content.model.as_ref()?.stream.as_ref()?.loaded())
    }

    /// False while a streamed model's triangles around this eye are still being read.
    pub fn has_obstacles_at(&self, eye: DVec3) -> bool {
        self.content.model.as_ref().zip(self.loaded()).is_none_or(|(model, loaded)| {
            let around = &loaded.surroundings;
            let needed = f64::from(around.reach.radius) / 2.0;
            around.covers(eye - model.origin(self.exaggeration()), needed.max(body_size(self.settings)))
        })
    }

    fn among_obstacles<T>(&self, work: impl FnOnce(&Obstacles) -> T) -> T {
        let (exaggeration, lift) = (self.exaggeration(), self.lift().y);
        let heights =
            self.content.ground.as_ref().map(|ground| ShownHeights { terrain: &ground.terrain, exaggeration, lift });
        let loaded = self.loaded();
        let scene = match loaded.as_ref().map(|loaded| &*loaded.surroundings.obstacles) {
            Some((scene, tree)) => Some((scene, tree)),
            None => self.content.model.as_ref().map(|model| (&*model.scene, model.octree())),
        };
        work(&Obstacles { scene, terrain: heights.as_ref().map(|heights| heights as &dyn Heights) })
    }

    fn pace(&self, input: &Input) -> f64 {
        let controls = &self.settings.camera;
        controls.speed * if input.fast { controls.fast } else { 1.0 } * if input.slow { controls.slow } else { 1.0 }
    }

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
            let radius = (seen.length() * NOTCH.powf(-input.wheel)).clamp(self.flying_radius(), 1e9);
            camera.eye = self.above_ground(pivot - camera.world_from_view() * seen.normalize_or_zero() * radius);
        }
    }

    pub fn walk(&self, camera: &mut Camera, walker: &mut Walker, input: &Input, seconds: f64) {
        if !self.has_obstacles_at(camera.eye) {
            return;
        }
        let direction = DQuat::from_rotation_y(-camera.heading)
            * DVec3::new(input.movement.x, 0.0, -input.movement.z).normalize_or_zero();
        if input.movement.y > 0.0 {
            walker.jump(JUMP_METRES_A_SECOND);
        }
        let velocity = direction * self.settings.walk.pace * self.pace(input);
        camera.eye = self
            .among_obstacles(|obstacles| walker.step(obstacles, &self.settings.walk.gait(), velocity, seconds))
            + self.lift();
    }

    pub fn fly(&self, camera: &mut Camera, input: &Input, seconds: f64, collides: bool) {
        let DVec3 { x: right, y: up, z: forward } = input.movement;
        let Some(direction) =
            (camera.world_from_view() * DVec3::new(right, 0.0, -forward) + DVec3::Y * up).try_normalize()
        else {
            return;
        };
        let steps = (seconds / STEP_SECONDS).ceil().max(1.0);
        for _ in 0..steps as u32 {
            let mut motion = direction * self.room(camera.eye) * self.pace(input) * seconds / steps;
            if collides
                && self
                    .distance_to_model(camera.eye)
                    .is_some_and(|distance| distance <= motion.length() + self.flying_radius())
            {
                let sweep = Sweep { from: camera.eye - self.lift(), motion, radius: self.flying_radius() };
                motion = self.among_obstacles(|obstacles| obstacles.slide(sweep)) - sweep.from;
            }
            camera.eye = self.above_ground(camera.eye + motion);
        }
    }

    /// Small beside a small model, which could otherwise not be seen from close by.
    pub fn flying_radius(&self) -> f64 {
        let [low, high] = self.content.bounds(self.exaggeration());
        self.settings.walk.radius.min(low.distance(high) / 100.0)
    }

    /// To its box.
    fn distance_to_model(&self, eye: DVec3) -> Option<f64> {
        let [low, high] = self.content.model.as_ref()?.bounds(self.exaggeration());
        Some(eye.distance(eye.clamp(low, high)))
    }

    /// How far it is to the ground or the model, kept from stalling at the surface and from running away in the sky.
    fn room(&self, eye: DVec3) -> f64 {
        let [low, high] = self.content.bounds(self.exaggeration());
        let over_ground = self
            .content
            .ground
            .as_ref()
            .map(|ground| ground.distance(eye, self.exaggeration()).max(2.0 * ground.terrain.grid.mean_spacing()));
        let by_model = self.content.model.as_ref().zip(self.distance_to_model(eye)).map(|(model, distance)| {
            let span = f64::from(model.scene.bounds().size().length());
            distance + (span / 4.0).min(span.sqrt() / 2.0)
        });
        over_ground.into_iter().chain(by_model).fold(2.0 * low.distance(high), f64::min)
    }

    /// Within a model's box, which may reach underground, collisions keep the camera instead.
    pub fn above_ground(&self, eye: DVec3) -> DVec3 {
        let may_be_under = |ground: &&std::sync::Arc<super::Ground>| {
            eye.y < f64::from(ground.terrain.summary.max) * self.exaggeration() + self.settings.camera.clearance
        };
        let applies =
            self.content.ground.as_ref().filter(may_be_under).is_some() && self.distance_to_model(eye) != Some(0.0);
        let floor = applies.then(|| self.content.ground_height(eye, self.exaggeration())).flatten();
        eye.with_y(floor.map_or(eye.y, |floor| eye.y.max(floor + self.settings.camera.clearance)))
    }

    /// What the camera's body is near and what it touches, in the coordinates of collisions.
    pub fn contacts(&self, eye: DVec3, walker: Option<&Walker>) -> Contacts {
        let flying = Sweep { from: eye - self.lift(), motion: DVec3::ZERO, radius: self.flying_radius() };
        let mut contacts = Contacts::default();
        let body = walker.map_or(flying, |walker| walker.extent(&self.settings.walk.gait()));
        self.among_obstacles(|obstacles| obstacles.contacts(body, &mut contacts));
        contacts
    }
}
