//! Moves the camera in whichever way is in force, and records or replays its path.

use glam::{DVec2, DVec3};

use super::walking::Walking;
use super::{Camera, CameraPath, Grip, Motion, Surroundings};
use crate::collision::{Contacts, Sweep};

/// What the user did since the last step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Input {
    /// Right, up and forward, each from −1 to 1.
    pub movement: DVec3,
    /// Multiplies the speed by the setting `camera.fast`.
    pub fast: bool,
    /// Multiplies the speed by the setting `camera.slow`.
    pub slow: bool,
    /// Pixels right and down.
    pub drag: DVec2,
    /// Notches away from the user, which bring an orbit closer.
    pub wheel: f64,
}

impl Input {
    /// Whether it takes the camera from whatever was moving it.
    pub(crate) fn steers(&self) -> bool {
        self.movement != DVec3::ZERO || self.drag != DVec2::ZERO
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Steering {
    /// Walking or flying, as the settings say.
    AsSet,
    /// Flying through walls, to look at what was frozen.
    Free,
    Orbit(DVec3),
}

#[derive(Default)]
pub struct CameraController {
    pub recorder: PathRecorder,
    /// The point that the pointer holds, with what is asked of it.
    pub grip: Option<Grip>,
    /// Metres a second, in the last step.
    pub velocity: DVec3,
    walking: Walking,
    /// The speed that its surroundings are read ahead for. It doesn't fall while a walker waits for them.
    expected_speed: f64,
    /// Whether the last step ended over ground that had not been read.
    was_unsupported: bool,
}

impl CameraController {
    pub fn step(
        &mut self,
        camera: &mut Camera,
        motion: &Motion<impl Surroundings>,
        steering: Steering,
        input: &Input,
        seconds: f64,
    ) {
        let before = camera.eye;
        let is_loaded = motion.is_loaded_around(before);
        let is_solid = steering == Steering::AsSet && !self.recorder.is_playing();
        let walks = is_solid && motion.settings.walk.walking;
        if walks {
            self.walking.step(camera, input, &motion.stride(input, seconds));
        } else {
            self.walking = Walking::default();
        }
        if !walks || self.has_no_floor() {
            motion.fly(camera, input, seconds, is_solid && motion.settings.walk.collisions);
            if self.was_unsupported {
                camera.eye = motion.above_ground(camera.eye);
            }
        }
        match steering {
            Steering::Orbit(pivot) => motion.orbit(camera, pivot, input),
            _ => motion.turn(camera, input.drag),
        }
        // The camera must not tilt with the ground while it keeps a point in its picture.
        let keeps_point = matches!(steering, Steering::Orbit(_)) || self.grip.is_some_and(|grip| grip.is_circling());
        let is_pulled = self.grip.as_mut().is_some_and(|grip| grip.pull(camera, motion, seconds));
        let moved = camera.eye;
        *camera = motion.among.in_world(*camera, !keeps_point);
        self.walking.change_coordinates(moved, camera.eye);
        // Across a globe's seam or pole, a short move changes the coordinates by a long way.
        if camera.eye.distance(moved) > 1e3 * moved.distance(before) {
            self.recorder.cut_to(*camera);
        }
        self.recorder.advance(camera, seconds, is_pulled || input.steers());

        // The jump onto a floor at the start of a walk does not count as velocity.
        let from = self.walking.take_start().unwrap_or(before);
        let after = motion.among.local(camera.eye);
        self.velocity = if seconds > 0.0 { (after - from) / seconds } else { DVec3::ZERO };
        self.expected_speed = self.velocity.length().max(if is_loaded { 0.0 } else { self.expected_speed });
        self.was_unsupported = (self.was_unsupported || after != before) && !motion.is_loaded_around(after);
    }

    /// Notes that the camera has been put elsewhere, and keeps it above the ground there.
    pub fn arrive(&mut self, camera: &mut Camera, motion: &Motion<impl Surroundings>) {
        camera.eye = motion.above_ground(camera.eye);
        self.was_unsupported = !motion.is_loaded_around(camera.eye);
    }

    /// For when the surroundings have been replaced: the next step stands a walker on the new floor.
    pub fn find_footing(&mut self) {
        self.walking.find_footing();
    }

    /// Whether it flies because there is nothing to walk on.
    pub fn has_no_floor(&self) -> bool {
        self.walking.has_no_floor()
    }

    /// How far from the eye the body may touch something before its surroundings are read again.
    pub fn reach(&self, motion: &Motion<impl Surroundings>) -> f64 {
        3.0 * motion.body_size() + self.expected_speed / 2.0
    }

    /// Whether another step would move the camera with no input.
    pub fn is_moving(&self) -> bool {
        self.velocity != DVec3::ZERO
            || self.recorder.is_playing()
            || self.grip.as_ref().is_some_and(Grip::is_pulling)
            || self.walking.walker().is_some_and(|walker| !walker.is_at_rest())
    }

    /// What the camera's body is near, and what it touches.
    pub fn contacts(&self, eye: DVec3, motion: &Motion<impl Surroundings>) -> Contacts {
        let body = match self.walking.walker() {
            Some(walker) => walker.extent(&motion.settings.walk.gait()),
            None => Sweep { from: eye, motion: DVec3::ZERO, radius: motion.flying_radius() },
        };
        let mut contacts = Contacts::default();
        motion.among.find_contacts(body, &mut contacts);
        contacts
    }
}

#[derive(Default)]
pub struct PathRecorder {
    pub path: Option<CameraPath>,
    state: RecorderState,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum RecorderState {
    #[default]
    Stopped,
    Recording,
    /// With the seconds played.
    Playing(f64),
}

impl PathRecorder {
    pub fn is_recording(&self) -> bool {
        self.state == RecorderState::Recording
    }

    pub fn is_playing(&self) -> bool {
        matches!(self.state, RecorderState::Playing(_))
    }

    pub fn record(&mut self, camera: Camera) {
        *self = Self { path: Some(CameraPath::starting_at(camera)), state: RecorderState::Recording };
    }

    pub fn play(&mut self) {
        self.state = RecorderState::Playing(0.0);
    }

    pub fn stop(&mut self) {
        self.state = RecorderState::Stopped;
    }

    pub fn stop_playing(&mut self) {
        if self.is_playing() {
            self.stop();
        }
    }

    /// Records a move that takes no time, so that a replay shows nothing in between.
    fn cut_to(&mut self, camera: Camera) {
        if let (RecorderState::Recording, Some(path)) = (self.state, &mut self.path) {
            path.extend(0.0, camera);
        }
    }

    /// Steering takes the camera back from a replay.
    fn advance(&mut self, camera: &mut Camera, seconds: f64, is_steered: bool) {
        match (self.state, &mut self.path) {
            (RecorderState::Recording, Some(path)) if is_steered || path.at(path.duration()) != *camera => {
                path.extend(seconds, *camera)
            }
            (RecorderState::Playing(played), Some(path)) if !is_steered && played <= path.duration() => {
                *camera = path.at(played + seconds);
                self.state = RecorderState::Playing(played + seconds);
            }
            (RecorderState::Playing(_), _) => self.stop(),
            _ => {}
        }
    }
}
