//! A list of layers and a camera. [`World::step`] gives a [`Frame`].

mod beside;
mod between;
mod bookmarks;
mod compose;
mod debug_draw;
mod drapes;
mod earth;
mod fetching;
mod frame;
mod furniture;
pub mod handling;
mod layers;
mod locate;
pub mod model;
mod opening;
pub mod overlays;
mod picking;
pub mod project;
mod projection;
mod stack;
mod surroundings;
pub mod terrain;
mod terrain_shade;
#[cfg(test)]
pub mod tests;
pub mod vectors;
mod viewpoints;

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec2, DVec3, UVec2};

pub use self::bookmarks::Bookmark;
pub use self::debug_draw::{DebugDraw, DebugVertex};
pub use self::drapes::Drapes;
pub use self::earth::{Earth, LocalSpace};
use self::fetching::Fetching;
pub use self::fetching::opening::{LocalFile, Named, NamedImage};
pub use self::fetching::part::PyramidPart;
pub use self::frame::{Copies, DrawCost, Frame, MeshDraw, ModelDraw, Stats, TerrainDraw, ViewFrame};
use self::furniture::Furniture;
pub use self::layers::{Layer, LayerData, LayerOptions, Layers};
pub use self::locate::{STANDING_EYE, locate_eye_on, locate_eye_over};
use self::model::{ModelLayer, Structure};
pub use self::opening::Content;
pub use self::projection::MapCells;
pub use self::stack::{LayerEntry, Stacked};
use self::surroundings::Nearby;
use self::terrain::{TerrainLayer, TerrainSet};
pub use self::terrain_shade::TerrainShade;
use self::vectors::Annotations;
pub use self::vectors::Segment;
use crate::analysis::{Measurement, Spot};
use crate::collision::Contacts;
use crate::config::Settings;
use crate::navigation::{Camera, CameraController, Input, Motion, Steering, Tile};
use crate::stream::{Step, Wake};

pub struct World {
    /// Only ever read here.
    pub settings: Settings,
    pub camera: Camera,
    pub controller: CameraController,
    /// Of the picture, in pixels.
    pub size: UVec2,
    /// How many pixels at each side an object's first view keeps clear, for a panel.
    pub margin: u32,
    /// Each adds a view to every frame, from the same eye. Detail is made all round it, so they share that.
    pub side_views: Vec<DVec3>,
    /// What a drag orbits, if it doesn't turn the camera.
    pub pivot: Option<Spot>,
    /// It is drawn on the ground, with its figures and its profile.
    pub measured: Option<Arc<Measurement>>,
    /// The camera that detail and culling are held at.
    pub frozen: Option<Camera>,
    pub draw_cost: DrawCost,
    /// The adapter's limit, in texels a side.
    pub largest_texture: u32,
    /// The LOD bias that multiplies the pixel error, for a window that can't keep up while the view moves.
    pub motion_bias: f64,
    /// The part of the picture that frames show, if it is drawn in tiles.
    tile: Option<Tile>,
    /// What a map covers, if not all of the first terrain.
    pub map_cells: Option<MapCells>,
    content: Content,
    /// In the order of the content's own terrains and models.
    terrains: Vec<TerrainLayer>,
    models: Vec<ModelLayer>,
    fetching: Fetching,
    annotations: Annotations,
    furniture: Furniture,
    /// What is to be built on each model, in this order.
    structures: Vec<Structure>,
    /// The view to come back to, if one was given.
    pub home: Option<Camera>,
    wake: Wake,
    /// In the last view that showed any terrain.
    terrain_triangles: usize,
    revision: u64,
}

impl World {
    /// `wake` is called from another thread when a step would show something new.
    pub fn new(settings: Settings, wake: Wake) -> Self {
        Self {
            size: settings.window.size,
            settings,
            camera: Camera::default(),
            controller: CameraController::default(),
            margin: 0,
            side_views: Vec::new(),
            pivot: None,
            measured: None,
            frozen: None,
            draw_cost: DrawCost::default(),
            largest_texture: u32::MAX,
            motion_bias: 1.0,
            tile: None,
            map_cells: None,
            content: Content::default(),
            terrains: Vec::new(),
            models: Vec::new(),
            fetching: Fetching::default(),
            annotations: Annotations::default(),
            furniture: Furniture::default(),
            structures: Vec::new(),
            home: None,
            wake,
            terrain_triangles: 0,
            revision: 0,
        }
    }

    /// With no window to wake, at the first view.
    pub fn headless(settings: Settings, content: Content) -> Self {
        let mut world = Self::new(settings, Arc::new(|| ()));
        world.show(content);
        world.aim(None, None);
        world
    }

    pub fn content(&self) -> &Content {
        &self.content
    }

    pub fn layers(&self) -> &Layers {
        &self.content.layers
    }

    /// Keeps the camera.
    pub fn show(&mut self, content: Content) {
        self.content = content;
        let (layers, wake) = (&mut self.content.layers, &self.wake);
        layers.follow(&self.settings);
        self.fetching.follow(layers, wake);
        let set = TerrainSet::of(layers);
        self.terrains = layers.terrains().map(|(_, ground)| TerrainLayer::start(ground, &set, wake)).collect();
        self.models = layers.models().map(|(layer, model)| ModelLayer::start(model, &layer.options, wake)).collect();
        self.annotations = Annotations::default();
        self.structures.clear();
        self.controller.find_footing();
        self.terrain_triangles = 0;
        self.revision += 1;
    }

    pub fn earth(&self) -> &Earth {
        self.layers().earth()
    }

    pub fn contacts(&self) -> Contacts {
        self.controller.contacts(self.camera.eye, &self.motion())
    }

    /// Moves the camera over a point, keeping its height above the ground or the sea.
    pub fn jump_to(&mut self, place: DVec2) {
        let eye = DVec3::new(place.x, self.camera.eye.y, place.y);
        let [old, new] = [self.camera.eye, eye].map(|eye| self.layers().surface_height(eye));
        self.camera.eye = eye + DVec3::Y * new.zip(old).map_or(0.0, |(new, old)| new - old);
        let motion = Motion { among: self.content.layers.around(self.camera.eye), settings: &self.settings };
        self.controller.arrive(&mut self.camera, &motion);
    }

    /// What is being built in the background.
    pub fn building(&self) -> Option<Step> {
        self.models.iter().find_map(ModelLayer::building)
    }

    /// Changes whenever the same view and settings would give another picture.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Whether a terrain that has just been opened has nothing to show yet.
    pub fn is_blank(&self) -> bool {
        self.terrains.iter().any(TerrainLayer::is_blank)
    }

    /// Whether another step would change something even with no input and no waking.
    pub fn is_animating(&self) -> bool {
        self.controller.is_moving() || self.terrains.iter().any(TerrainLayer::is_busy)
    }

    pub fn is_settled(&self) -> bool {
        !self.is_animating()
            && self.terrains.iter().all(TerrainLayer::is_settled)
            && self.models.iter().all(ModelLayer::is_settled)
            && self.fetching.is_settled()
            && self.annotations.is_settled()
    }

    /// Has each model given this structure, after any that were asked for before.
    pub fn build(&mut self, structure: Structure) {
        if !self.structures.contains(&structure) {
            self.structures.push(structure);
        }
    }

    /// Never waits, reads a disk or builds a tree. The error says why a layer can't be shown any more.
    pub fn step(&mut self, input: &Input, seconds: f64) -> Result<Frame, String> {
        // All are built, since the user may switch culling mode. The quadtree is quick, and the LOD matters most.
        let wanted = Structure::needed_by(self.settings.scene.culling);
        for structure in
            [Structure::Quadtree, Structure::Lod].into_iter().chain(wanted).chain([Structure::Rooms, Structure::Bsp])
        {
            self.build(structure);
        }

        self.follow_exaggeration();
        let among = self.content.layers.around(self.camera.eye);
        let steering = match self.pivot {
            Some(pivot) => Steering::Orbit(among.space.local(self.layers().shown(pivot))),
            None if self.frozen.is_some() => Steering::Free,
            None => Steering::AsSet,
        };
        let motion = Motion { among, settings: &self.settings };
        self.controller.step(&mut self.camera, &motion, steering, input, seconds);

        // What is asked for now is shown after the worker's pass and the next frame, and half faded in later still.
        let blend = self.settings.look.blend_seconds;
        let delay = self.update_time().as_secs_f64() + seconds + blend / 2.0;
        self.update_layers(self.controller.velocity * delay.min(0.25), Some((seconds / blend).min(1.0) as f32))?;
        Ok(self.compose())
    }

    /// Waits for the final detail for the camera as it stands, and for what the culling mode needs.
    pub fn settle(&mut self) -> Result<Frame, String> {
        if let Some(structure) = Structure::needed_by(self.settings.scene.culling) {
            self.build(structure);
        }
        self.content.layers.follow(&self.settings);
        self.controller.velocity = DVec3::ZERO;
        self.update_layers(DVec3::ZERO, None)?;
        Ok(self.compose())
    }

    fn motion(&self) -> Motion<'_, Nearby<'_>> {
        Motion { among: self.layers().around(self.camera.eye), settings: &self.settings }
    }

    /// The camera rides up and down with the ground under it, or with what it orbits.
    fn follow_exaggeration(&mut self) {
        let (layers, eye) = (&mut self.content.layers, self.camera.eye);
        // First, so that showing or hiding the sea doesn't move the camera.
        layers.follow_sea(&self.settings);
        let carrier = |layers: &Layers| {
            let (layer, ground) = layers.terrains().next()?;
            let mean = layer.transform.to_world(DVec3::Y * ground.terrain.summary.mean).y;
            Some(self.pivot.map_or_else(|| layers.surface_height(eye).unwrap_or(mean), |pivot| layers.shown(pivot).y))
        };
        let before = carrier(layers);
        layers.follow(&self.settings);
        self.camera.eye.y += carrier(layers).zip(before).map_or(0.0, |(after, before)| after - before);
    }
}

/// The value in `slot`, made again if it was made for another `key`.
fn cached<K: PartialEq, T>(slot: &mut Option<(K, T)>, key: K, make: impl FnOnce() -> T) -> &mut T {
    slot.take_if(|(old, _)| *old != key);
    &mut slot.get_or_insert_with(|| (key, make())).1
}

/// Extends the last range if `next` follows on from it, since one draw is cheaper than two.
fn push_range<T: PartialEq>(ranges: &mut Vec<Range<T>>, next: Range<T>) {
    match ranges.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => ranges.push(next),
    }
}
