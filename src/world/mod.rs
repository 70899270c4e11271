//! What is open, the camera, the settings and the worker. [`World::step`] gives a [`Frame`].

mod camera;
mod content;
mod fade;
mod frame;
mod framing;
mod ground;
mod landscape;
mod measure;
pub mod palette;
mod path;
mod pilot;
pub mod settings;
#[cfg(test)]
mod tests;
mod tools;
pub mod typed;
mod worker;

use std::sync::Arc;
use std::time::Instant;

use glam::{DVec2, DVec3, UVec2};

pub use self::camera::{Camera, View};
pub use self::content::{Content, DEMO_SAMPLES, DEMO_SEED, Progress};
pub use self::fade::ShownPatch;
pub use self::frame::{Frame, Sketch, SketchVertex, Stats, TerrainFrame};
pub use self::framing::tour;
pub use self::ground::Ground;
use self::landscape::Landscape;
pub use self::measure::Measurement;
use self::palette::Palette;
pub use self::path::CameraPath;
pub use self::pilot::Input;
use self::pilot::{NOTCH, Pilot};
use self::settings::{Settings, Style};
pub use self::tools::{Tape, Tool};
use self::worker::Request;
pub use self::worker::{Shading, Wake};

pub struct World {
    pub settings: Settings,
    pub camera: Camera,
    /// Of the picture, in pixels.
    pub size: UVec2,
    pub tool: Tool,
    pub tape: Tape,
    /// The camera that detail and culling are held at.
    pub frozen: Option<Camera>,
    content: Content,
    home: Option<Camera>,
    landscape: Option<Landscape>,
    wake: Wake,
    /// Metres a second, in the last step.
    velocity: DVec3,
    /// The exaggeration that the camera's height was last right for.
    exaggeration: f64,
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
            content: Content::default(),
            home: None,
            landscape: None,
            wake,
            velocity: DVec3::ZERO,
            exaggeration: settings.look.exaggeration,
            revision: 0,
            settings,
        }
    }

    /// For work with no window to wake.
    pub fn headless(settings: Settings, content: Content) -> Self {
        let mut world = Self::new(settings, Arc::new(|| ()));
        world.show(content);
        world.aim(None, None);
        world
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Keeps the camera.
    pub fn show(&mut self, content: Content) {
        self.landscape = content.ground.clone().map(|ground| Landscape::new(ground, self.wake.clone()));
        self.content = content;
        self.revision += 1;
    }

    /// Sets the view to start from and to come home to. What is not given is chosen to suit.
    pub fn aim(&mut self, eye: Option<DVec3>, look_at: Option<DVec3>) {
        let exaggeration = self.settings.look.exaggeration;
        let [low, high] = self.content.bounds(exaggeration);
        let first = framing::first_view(&self.content, &self.view(), exaggeration);
        self.home = (eye.is_some() || look_at.is_some())
            .then(|| Camera::looking_at(eye.unwrap_or(first.eye), look_at.unwrap_or((low + high) / 2.0)));
        (self.camera, self.exaggeration) = (self.home.unwrap_or(first), exaggeration);
        (self.tool, self.frozen) = (Tool::Fly, None);
    }

    pub fn view(&self) -> View {
        let ([low, high], controls) = (self.content.bounds(self.settings.look.exaggeration), &self.settings.camera);
        // Reversed floating-point depth is as exact at the horizon as at a near plane this close.
        let near = (low.distance(high) * 1e-3).clamp(1e-9, 0.05).min(controls.clearance / 4.0);
        View {
            camera: self.camera,
            size: self.size,
            fov: controls.fov,
            near,
            far: controls.far_plane.unwrap_or(f64::INFINITY),
        }
    }

    /// The surface under a point of the picture, with no exaggeration.
    pub fn pick(&self, pixel: DVec2) -> Option<DVec3> {
        let exaggeration = self.settings.look.exaggeration;
        let point = self.content.pick(self.camera.eye, self.view().ray(pixel), exaggeration)?;
        Some(point.with_y(point.y / exaggeration))
    }

    /// Where a point with no exaggeration is shown.
    pub fn shown(&self, point: DVec3) -> DVec3 {
        point.with_y(point.y * self.settings.look.exaggeration)
    }

    /// Moves the camera over a point, keeping its height above the ground.
    pub fn jump_to(&mut self, place: DVec2) {
        let floor = |eye| self.content.ground_height(eye, self.settings.look.exaggeration);
        let eye = DVec3::new(place.x, self.camera.eye.y, place.y);
        let rise = floor(eye).zip(floor(self.camera.eye)).map_or(0.0, |(new, old)| new - old);
        self.camera.eye =
            Pilot { content: &self.content, settings: &self.settings }.above_ground(eye + DVec3::Y * rise);
    }

    /// Changes whenever the same view and settings would give another picture.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether another step would change something even with no input and no waking.
    pub fn is_animating(&self) -> bool {
        self.velocity != DVec3::ZERO
            || self.tape.is_playing()
            || self.landscape.as_ref().is_some_and(Landscape::is_fading)
    }

    pub fn is_settled(&self) -> bool {
        !self.is_animating() && self.landscape.as_ref().is_none_or(Landscape::is_settled)
    }

    /// Never waits. The error is the last words of a worker that died.
    pub fn step(&mut self, input: &Input, seconds: f64) -> Result<Frame, String> {
        self.follow_exaggeration();
        let before = self.camera.eye;
        self.steer(input, seconds);
        self.velocity = if seconds > 0.0 { (self.camera.eye - before) / seconds } else { DVec3::ZERO };
        let blend = self.settings.look.blend_seconds;
        // What is asked for now is shown after the worker's pass and the next frame, and half faded in later still.
        let delay = self.landscape.as_ref().map_or(0.0, |landscape| landscape.update_time.as_secs_f64())
            + seconds
            + blend / 2.0;
        self.update(self.velocity * delay.min(0.25), Some((seconds / blend).min(1.0) as f32))
    }

    /// Waits for the final detail for the camera as it stands.
    pub fn settle(&mut self) -> Result<Frame, String> {
        self.velocity = DVec3::ZERO;
        self.update(DVec3::ZERO, None)
    }

    /// The camera rides up and down with the ground under it.
    fn follow_exaggeration(&mut self) {
        let change = self.settings.look.exaggeration - self.exaggeration;
        if let Some(ground) = self.content.ground.as_ref().filter(|_| change != 0.0) {
            self.camera.eye.y +=
                self.content.ground_height(self.camera.eye, 1.0).unwrap_or(ground.terrain.summary.mean) * change;
        }
        self.exaggeration = self.settings.look.exaggeration;
    }

    fn steer(&mut self, input: &Input, seconds: f64) {
        let pilot = Pilot { content: &self.content, settings: &self.settings };
        pilot.fly(&mut self.camera, input, seconds);
        if let Tool::Orbit(pivot) = self.tool {
            let pivot = self.shown(pivot);
            pilot.orbit(&mut self.camera, pivot, input);
        } else {
            pilot.turn(&mut self.camera, input.drag);
            let speed = &mut self.settings.camera.speed;
            *speed = (*speed * NOTCH.powf(input.wheel)).clamp(0.01, 100.0);
        }
        self.tape.advance(&mut self.camera, seconds, input.movement != DVec3::ZERO || input.drag != DVec2::ZERO);
    }

    fn update(&mut self, ahead: DVec3, blend: Option<f32>) -> Result<Frame, String> {
        let (view, Settings { detail, look, light, .. }) = (self.view(), &self.settings);
        let chooser = View { camera: self.frozen.unwrap_or(view.camera), ..view };
        let mut frame = Frame {
            view,
            look: look.clone(),
            daylight: *light,
            bounds: self.content.bounds(look.exaggeration),
            terrain: None,
            sketch: self.sketch(&chooser),
            stats: Stats::default(),
        };
        if let Some(landscape) = &mut self.landscape {
            let request = Request {
                eye: self.frozen.map_or(view.camera.eye + ahead, |frozen| frozen.eye),
                detail: *detail,
                focal_length: view.focal_length(),
                exaggeration: look.exaggeration,
                sun: light.sun(),
                wants_heights: look.contours || look.water_level.is_some() || look.style == Style::Elevation,
            };
            self.revision += u64::from(landscape.update(request, blend)?);
            let started = Instant::now();
            let (patches, nodes_tested) = landscape.cull(&chooser, look.exaggeration, false);
            let excuses =
                [(self.frozen.is_some(), "detail is frozen"), (!detail.height_test, "the height test is off")];
            frame.stats = Stats {
                terrain_triangles: patches.iter().map(|shown| shown.patch.triangles.len()).sum(),
                nodes_tested,
                cull_time: started.elapsed(),
                update_time: landscape.update_time,
                unbounded: excuses.iter().find(|excuse| excuse.0).map(|excuse| excuse.1.into()),
            };
            let terrain = &landscape.ground.terrain;
            let palette = Palette::new(terrain, look);
            frame.terrain =
                landscape.shading.clone().map(|shading| TerrainFrame { grid: terrain.grid, patches, shading, palette });
        }
        Ok(frame)
    }

    fn sketch(&self, chooser: &View) -> Sketch {
        let mut sketch = Sketch::new(self.camera.eye);
        if self.frozen.is_some_and(|frozen| frozen != self.camera) {
            let ([low, high], eye) = (self.content.bounds(self.settings.look.exaggeration), chooser.camera.eye);
            let length = (eye - low).abs().max((eye - high).abs()).length().min(chooser.far);
            sketch.cone(eye, &chooser.corner_rays().map(|ray| eye + ray * length), [255, 214, 64, 255]);
        }
        sketch
    }
}
