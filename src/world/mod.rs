//! What is open, the camera, the settings and the worker. [`World::step`] gives a [`Frame`].

mod background;
mod builder;
mod camera;
mod compose;
mod content;
mod demo;
#[cfg(test)]
mod detail_tests;
mod fade;
mod frame;
mod framing;
#[cfg(fuzzing)]
mod fuzzing;
mod ground;
mod ground_view;
mod landscape;
mod loader;
mod measure;
mod model;
mod opening;
pub mod overlays;
pub mod palette;
mod parts;
mod path;
mod pilot;
mod placement;
mod stage;
mod stream;
#[cfg(test)]
mod tests;
mod tools;
mod wake;
mod worker;

use std::ops::ControlFlow;
#[cfg(test)]
use std::sync::Arc;

use glam::{DVec2, DVec3, UVec2};

use self::background::Background;
pub use self::camera::{Camera, View};
pub use self::content::{Content, Spot};
pub use self::demo::{DEMO_SAMPLES, DEMO_SEED};
pub use self::frame::{DrawCost, Frame, ModelFrame, Sketch, SketchVertex, Stats, TerrainFrame};
pub use self::framing::tour;
#[cfg(fuzzing)]
pub use self::fuzzing::read_any;
pub use self::ground::Ground;
use self::landscape::Landscape;
pub use self::measure::Measurement;
pub use self::model::Model;
pub use self::opening::{Progress, is_model, read_model};
pub use self::path::CameraPath;
pub use self::pilot::Input;
use self::pilot::{NOTCH, Pilot};
use self::stage::Stage;
pub use self::tools::{Tape, Tool};
pub use self::wake::{Wake, spawn_waking};
use crate::collision::{Contacts, Walker};
use crate::config::{Culling, Settings};

pub struct World {
    pub settings: Settings,
    pub camera: Camera,
    /// Of the picture, in pixels.
    pub size: UVec2,
    pub tool: Tool,
    pub tape: Tape,
    /// The camera that detail and culling are held at.
    pub frozen: Option<Camera>,
    pub draw_cost: DrawCost,
    /// Multiplies the pixel error, for a window that can't keep up while the view moves.
    pub haste: f64,
    content: Content,
    home: Option<Camera>,
    landscape: Option<Landscape>,
    stage: Option<Stage>,
    /// With the eye that it last gave, to notice when the camera has been put elsewhere.
    walker: Option<(Walker, DVec3)>,
    wake: Wake,
    /// Metres a second, in the last step.
    velocity: DVec3,
    /// Metres around the camera within which a streamed model is kept ready for collisions.
    reach: f64,
    /// The exaggeration that the camera's height was last right for.
    exaggeration: f64,
    /// In the last frame that showed the terrain.
    terrain_triangles: usize,
    revision: u64,
}

impl World {
    /// `wake` is called from another thread when a step would show something new.
    pub fn new(settings: Settings, wake: Wake) -> Self {
        Self {
            camera: Camera::default(),
            size: settings.window.size,
            tool: Tool::Fly,
            tape: Tape::default(),
            frozen: None,
            draw_cost: DrawCost::default(),
            haste: 1.0,
            content: Content::default(),
            home: None,
            landscape: None,
            stage: None,
            walker: None,
            wake,
            velocity: DVec3::ZERO,
            reach: pilot::reach(&settings, 0.0),
            exaggeration: settings.look.exaggeration,
            terrain_triangles: 0,
            revision: 0,
            settings,
        }
    }

    /// With no window to wake, at the first view.
    #[cfg(test)]
    pub fn headless(settings: Settings, content: Content) -> Self {
        let mut world = Self::new(settings, Arc::new(|| ()));
        world.show(content);
        world.aim(None, None);
        world
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Keeps the camera, and measures again what was measured.
    pub fn show(&mut self, content: Content) {
        self.landscape = content.ground.clone().map(|ground| Landscape::new(ground, self.wake.clone()));
        self.stage = content.model.clone().map(|model| Stage::new(model, self.wake.clone()));
        match &self.tool {
            Tool::Measured(old) => self.tool = old.taken_again(&content).map_or(Tool::Measuring(None), Tool::Measured),
            Tool::Measuring(Some(start)) => self.tool = Tool::Measuring(start.grounded_in(&content)),
            _ => {}
        }
        (self.content, self.terrain_triangles) = (content, 0);
        self.revision += 1;
    }

    /// Sets the view to start from and to come home to. What is not given is chosen to suit.
    pub fn aim(&mut self, eye: Option<DVec3>, look_at: Option<DVec3>) {
        let exaggeration = self.settings.look.exaggeration;
        let [low, high] = self.content.bounds(exaggeration);
        let first = || framing::first_view(&self.content, &self.view(), exaggeration);
        let home = (eye.is_some() || look_at.is_some())
            .then(|| Camera::looking_at(eye.unwrap_or_else(|| first().eye), look_at.unwrap_or((low + high) / 2.0)));
        (self.camera, self.home, self.exaggeration) = (home.unwrap_or_else(first), home, exaggeration);
        (self.tool, self.frozen) = (Tool::Fly, None);
    }

    pub fn view(&self) -> View {
        let controls = &self.settings.camera;
        // Reversed floating-point depth is as exact at the horizon as at a near plane this close.
        let near = (self.pilot().flying_radius().min(controls.clearance) / 8.0).max(1e-12);
        View {
            camera: self.camera,
            size: self.size,
            fov: controls.fov,
            near,
            far: controls.far_plane.unwrap_or(f64::INFINITY),
        }
    }

    /// The surface under a point of the picture.
    pub fn pick(&self, pixel: DVec2) -> Option<Spot> {
        self.content.pick(self.camera.eye, self.view().ray(pixel), self.settings.look.exaggeration)
    }

    /// What the camera's body is near, and what it touches.
    pub fn contacts(&self) -> Contacts {
        self.pilot().contacts(self.camera.eye, self.walker.as_ref().map(|(walker, _)| walker))
    }

    /// Moves the camera over a point, keeping its height above the ground.
    pub fn jump_to(&mut self, place: DVec2) {
        let floor = |eye| self.content.ground_height(eye, self.settings.look.exaggeration);
        let eye = DVec3::new(place.x, self.camera.eye.y, place.y);
        let rise = floor(eye).zip(floor(self.camera.eye)).map_or(0.0, |(new, old)| new - old);
        self.camera.eye = self.pilot().above_ground(eye + DVec3::Y * rise);
    }

    /// What is being built in the background, and the share of it that is done.
    pub fn building(&self) -> Option<(&'static str, f32)> {
        self.stage.as_ref()?.background.as_ref()?.status()
    }

    /// Changes whenever the same view and settings would give another picture.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a terrain that has just been opened has nothing to show yet.
    pub fn is_blank(&self) -> bool {
        self.landscape.as_ref().is_some_and(|landscape| landscape.shading().is_none())
    }

    /// Whether another step would change something even with no input and no waking.
    pub fn is_animating(&self) -> bool {
        self.velocity != DVec3::ZERO
            || self.tape.is_playing()
            || self.walker.as_ref().is_some_and(|(walker, _)| !walker.is_at_rest())
            || self.landscape.as_ref().is_some_and(Landscape::is_busy)
    }

    pub fn is_settled(&self) -> bool {
        !self.is_animating()
            && self.landscape.as_ref().is_none_or(Landscape::is_settled)
            && self.stage.as_ref().is_none_or(Stage::is_settled)
    }

    /// Never waits. The error says why the terrain or the model can't be shown any more.
    pub fn step(&mut self, input: &Input, seconds: f64) -> Result<Frame, String> {
        if let Some(stage) = self.stage.as_mut().filter(|stage| stage.background.is_none()) {
            stage.background =
                Some(Background::start(stage.model.clone(), self.settings.scene.culling, self.wake.clone()));
        }
        self.follow_exaggeration();
        let before = self.camera.eye;
        let was_ready = self.pilot().has_obstacles_at(before);
        self.steer(input, seconds);
        self.velocity = if seconds > 0.0 { (self.camera.eye - before) / seconds } else { DVec3::ZERO };
        // A walker that waits for its surroundings goes on at its old speed.
        let reach = pilot::reach(&self.settings, self.velocity.length());
        self.reach = if was_ready { reach } else { reach.max(self.reach) };
        let blend = self.settings.look.blend_seconds;
        // What is asked for now is shown after the worker's pass and the next frame, and half faded in later still.
        let delay = self.landscape.as_ref().map_or(0.0, |landscape| landscape.update_time.as_secs_f64())
            + seconds
            + blend / 2.0;
        self.compose(self.velocity * delay.min(0.25), Some((seconds / blend).min(1.0) as f32))
    }

    /// Waits for the final detail for the camera as it stands, and for the culling mode, unless it is `auto`.
    pub fn settle(&mut self) -> Result<Frame, String> {
        let culling = self.settings.scene.culling;
        if let Some(model) = self.content.model.as_ref().filter(|_| culling != Culling::Auto) {
            model.prepare(culling, &|_| ControlFlow::Continue(()));
        }
        self.velocity = DVec3::ZERO;
        self.compose(DVec3::ZERO, None)
    }

    fn pilot(&self) -> Pilot<'_> {
        Pilot { content: &self.content, settings: &self.settings }
    }

    /// The camera rides up and down with the ground under it, or with what it orbits.
    fn follow_exaggeration(&mut self) {
        let change = self.settings.look.exaggeration - self.exaggeration;
        if let Some(ground) = self.content.ground.as_ref().filter(|_| change != 0.0) {
            let footing = match self.tool {
                Tool::Orbit(pivot) => pivot.footing,
                _ => self.content.ground_height(self.camera.eye, 1.0).unwrap_or(ground.terrain.summary.mean),
            };
            self.camera.eye.y += footing * change;
        }
        self.exaggeration = self.settings.look.exaggeration;
    }

    fn steer(&mut self, input: &Input, seconds: f64) {
        let pilot = Pilot { content: &self.content, settings: &self.settings };
        // To look at what was frozen, the camera flies, and through walls.
        let is_free = self.frozen.is_some() || self.tape.is_playing() || matches!(self.tool, Tool::Orbit(_));
        let walks = self.settings.walk.walking && !is_free;
        self.walker.take_if(|(_, eye)| !walks || *eye != self.camera.eye);
        if walks {
            let (walker, eye) =
                self.walker.get_or_insert_with(|| (Walker::new(self.camera.eye - pilot.lift()), self.camera.eye));
            pilot.walk(&mut self.camera, walker, input, seconds);
            *eye = self.camera.eye;
        } else {
            pilot.fly(&mut self.camera, input, seconds, self.settings.walk.collisions && !is_free);
        }
        if let Tool::Orbit(pivot) = self.tool {
            pilot.orbit(&mut self.camera, pivot.shown(self.exaggeration), input);
        } else {
            pilot.turn(&mut self.camera, input.drag);
            let speed = &mut self.settings.camera.speed;
            *speed = (*speed * NOTCH.powf(input.wheel)).clamp(0.01, 100.0);
        }
        self.tape.advance(&mut self.camera, seconds, input.movement != DVec3::ZERO || input.drag != DVec2::ZERO);
    }
}
