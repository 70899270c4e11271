//! What is open, as a list of layers. The list is cheap to copy, so a job can take it along.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Vec3Swizzles};

use super::model::LodModel;
use super::terrain::{Ground, PaintFiles};
use crate::analysis::Spot;
use crate::config::{ModelReading, Settings};
use crate::formats::elevation::ReadOptions;
use crate::geometry::WorldBox;
use crate::navigation::Surroundings;
use crate::terrain::Voids;
use crate::visibility::{BspOptions, Limits};

#[derive(Clone)]
pub struct Layer {
    /// As the user named them. The tiles of a mosaic make one layer, and so do models that are opened together.
    pub files: Arc<[PathBuf]>,
    pub options: Arc<LayerOptions>,
    pub transform: LayerTransform,
    pub data: LayerData,
}

#[derive(Clone)]
pub enum LayerData {
    Terrain(Ground),
    Model(Arc<LodModel>),
}

/// What a layer was read and prepared with. For other options, its files must be read again.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerOptions {
    pub elevation: ReadOptions,
    pub texture: Option<PathBuf>,
    pub paints: PaintFiles,
    pub voids: Voids,
    pub model: ModelReading,
    pub tree: Limits,
    pub bsp: BspOptions,
}

impl From<&Settings> for LayerOptions {
    fn from(Settings { elevation, look, model, tree, bsp, .. }: &Settings) -> Self {
        let (elevation, texture, bsp) = (elevation.clone(), look.texture.clone(), bsp.clone());
        Self { elevation, texture, paints: look.into(), voids: look.voids, model: *model, tree: tree.limits(), bsp }
    }
}

/// From a layer's own coordinates to where it is shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerTransform {
    /// Where its own origin lies, with no exaggeration.
    pub place: DVec3,
    /// The height of the ground that carries a model up and down. A terrain has none, and is stretched instead.
    pub footing: Option<f64>,
    exaggeration: f64,
}

impl LayerTransform {
    pub fn new(place: DVec3, footing: Option<f64>) -> Self {
        Self { place, footing, exaggeration: 1.0 }
    }

    /// Where its own origin is shown.
    pub fn origin(&self) -> DVec3 {
        self.place + DVec3::Y * self.footing.unwrap_or(self.place.y) * (self.exaggeration - 1.0)
    }

    /// Multiplies its heights.
    pub fn height_scale(&self) -> f64 {
        if self.footing.is_some() { 1.0 } else { self.exaggeration }
    }

    pub fn to_world(self, own: DVec3) -> DVec3 {
        self.origin() + own.with_y(own.y * self.height_scale())
    }
}

impl Layer {
    /// As it is shown.
    pub fn bounds(&self) -> WorldBox {
        self.placed(match &self.data {
            LayerData::Terrain(ground) => ground.bounds(),
            LayerData::Model(model) => WorldBox::at(DVec3::ZERO, model.bounds),
        })
    }

    /// Its bounds, unless it is a terrain too long or too scattered to be seen whole.
    fn subject(&self) -> WorldBox {
        match &self.data {
            LayerData::Terrain(ground) => self.placed(ground.subject),
            LayerData::Model(_) => self.bounds(),
        }
    }

    fn placed(&self, WorldBox { min, max }: WorldBox) -> WorldBox {
        WorldBox { min: self.transform.to_world(min), max: self.transform.to_world(max) }
    }

    /// How far a ray of unit length goes to its first surface, and where that is with no exaggeration.
    fn pick(&self, from: DVec3, direction: DVec3) -> Option<(f64, Spot)> {
        let (from, height_scale) = (from - self.transform.origin(), self.transform.height_scale());
        let distance = match &self.data {
            LayerData::Terrain(ground) => ground.terrain.cast_ray(from, direction, height_scale)?,
            LayerData::Model(model) => model.cast_ray(from, direction)?.distance,
        };
        let own = from + direction * distance;
        let point = self.transform.place + own.with_y(own.y / height_scale);
        Some((distance, Spot { point, footing: self.transform.footing.unwrap_or(point.y) }))
    }
}

#[derive(Clone, Default)]
pub struct Layers(pub Vec<Layer>);

impl Layers {
    pub fn terrains(&self) -> impl Iterator<Item = (&Layer, &Ground)> {
        self.0.iter().filter_map(|layer| match &layer.data {
            LayerData::Terrain(ground) => Some((layer, ground)),
            LayerData::Model(_) => None,
        })
    }

    pub fn models(&self) -> impl Iterator<Item = (&Layer, &Arc<LodModel>)> {
        self.0.iter().filter_map(|layer| match &layer.data {
            LayerData::Model(model) => Some((layer, model)),
            LayerData::Terrain(_) => None,
        })
    }

    /// The first terrain, which the others are placed by.
    pub fn ground(&self) -> Option<&Ground> {
        self.terrains().next().map(|(_, ground)| ground)
    }

    /// What a first view should show.
    pub(super) fn subject(&self) -> WorldBox {
        self.0.iter().map(Layer::subject).reduce(WorldBox::union).unwrap_or_else(|| self.bounds())
    }

    pub(super) fn exaggerate(&mut self, factor: f64) {
        self.0.iter_mut().for_each(|layer| layer.transform.exaggeration = factor);
    }

    /// As they are with no exaggeration.
    pub fn true_to_scale(&self) -> Self {
        let mut layers = self.clone();
        layers.exaggerate(1.0);
        layers
    }

    pub fn shown(&self, Spot { point, footing }: Spot) -> DVec3 {
        let carried = |layer: &Layer| LayerTransform { place: point, footing: Some(footing), ..layer.transform };
        self.0.first().map_or(point, |layer| carried(layer).origin())
    }

    /// The bytes that each terrain and each model that streams may take. Small textures just come off the top.
    pub(super) fn share_of(&self, budget_bytes: usize) -> usize {
        let is_small = |model: &&Arc<LodModel>| !model.is_streamed() && model.texture_bytes <= budget_bytes / 16;
        let (small, large): (Vec<_>, Vec<_>) = self.models().map(|(_, model)| model).partition(is_small);
        let left = budget_bytes.saturating_sub(small.iter().map(|model| model.texture_bytes).sum());
        left / (self.terrains().count() + large.len()).max(1)
    }

    /// The first surface along a ray. It may read the disk.
    pub fn pick(&self, from: DVec3, direction: DVec3) -> Option<Spot> {
        let hits = self.0.iter().filter_map(|layer| layer.pick(from, direction.normalize()));
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, spot)| spot)
    }

    /// Whether a spot is on a bridge across a void, so that its height is no measurement. It may read the disk.
    pub fn is_on_bridge(&self, spot: Spot) -> bool {
        let is_bridged = |(layer, ground): (&Layer, &Ground)| {
            ground.terrain.is_bridged_at((spot.point - layer.transform.place).xz())
        };
        spot.is_on_ground() && self.terrains().any(is_bridged)
    }

    /// The exact height of the ground as it is shown. It may read the disk.
    pub fn read_ground_height(&self, point: DVec3) -> Option<f64> {
        self.terrains().find_map(|(Layer { transform, .. }, ground)| {
            let height = ground.terrain.height_at((point - transform.origin()).xz())?;
            Some(transform.to_world(DVec3::Y * height).y)
        })
    }
}
