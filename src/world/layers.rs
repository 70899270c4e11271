//! What is open, as a list of layers. The list is cheap to copy, so a job can take it along.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, Vec3Swizzles};

use super::fetching::INSET_BYTES_A_SAMPLE;
use super::fetching::insets::FetchedArea;
use super::model::{LodModel, Stance};
use super::terrain::{Ground, HeightSpan, PaintFiles};
use super::vectors::PlacedFeatures;
use super::{Earth, LocalSpace};
use crate::analysis::Spot;
use crate::config::{ModelReading, Settings};
use crate::formats::elevation::ReadOptions;
use crate::geo::Surface;
use crate::geometry::WorldBox;
use crate::stream::fair_share;
use crate::terrain::Voids;
use crate::visibility::{BspOptions, Limits};

/// A first view leaves out a layer that is this many times wider than the first.
const BACKDROP: f64 = 4.0;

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
    Vector(Arc<PlacedFeatures>),
}

/// What a layer was read and prepared with. For other options, its files must be read again.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerOptions {
    pub elevation: ReadOptions,
    /// In no order, since the order can change with no reading.
    pub texture: BTreeSet<PathBuf>,
    pub paints: PaintFiles,
    pub voids: Voids,
    pub model: ModelReading,
    pub tree: Limits,
    pub bsp: BspOptions,
}

impl From<&Settings> for LayerOptions {
    fn from(Settings { elevation, look, model, tree, bsp, .. }: &Settings) -> Self {
        let (elevation, texture, bsp) = (elevation.clone(), look.texture.iter().cloned().collect(), bsp.clone());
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
    /// A model is turned about its origin by this many radians, clockwise from above, and scaled.
    pub turn: f64,
    pub scale: f64,
    /// Only for the model that the settings place.
    pub(super) stance: Option<Stance>,
    exaggeration: f64,
}

impl LayerTransform {
    pub fn new(place: DVec3, footing: Option<f64>) -> Self {
        Self { place, footing, turn: 0.0, scale: 1.0, stance: None, exaggeration: 1.0 }
    }

    /// Where its own origin is shown.
    pub fn origin(&self) -> DVec3 {
        self.place + DVec3::Y * self.footing.unwrap_or(self.place.y) * (self.exaggeration - 1.0)
    }

    /// Multiplies its heights.
    pub fn height_scale(&self) -> f64 {
        if self.footing.is_some() { 1.0 } else { self.exaggeration }
    }

    pub fn world_from_own(self) -> DAffine3 {
        let stretch = DMat3::from_diagonal(DVec3::new(1.0, self.height_scale(), 1.0) * self.scale);
        DAffine3::from_mat3_translation(DMat3::from_rotation_y(-self.turn) * stretch, self.origin())
    }

    pub fn to_world(self, own: DVec3) -> DVec3 {
        self.world_from_own().transform_point3(own)
    }

    /// A height on it as it is shown, with the exaggeration taken out.
    pub fn true_height(self, shown: f64) -> f64 {
        self.place.y + (shown - self.origin().y) / self.height_scale()
    }
}

impl Layer {
    /// As it is shown. On a planet, they are only rough for all but the first terrain.
    pub fn bounds(&self) -> WorldBox {
        match &self.data {
            LayerData::Terrain(ground) => self.placed(ground.bounds()),
            LayerData::Model(model) => WorldBox::around(self.transform.world_from_own(), model.bounds),
            LayerData::Vector(features) => self.placed(features.bounds),
        }
    }

    /// Its bounds, unless it is a terrain too long or too scattered to be seen whole.
    fn subject(&self) -> WorldBox {
        match &self.data {
            LayerData::Terrain(ground) => self.placed(ground.subject),
            LayerData::Model(_) | LayerData::Vector(_) => self.bounds(),
        }
    }

    fn placed(&self, WorldBox { min, max }: WorldBox) -> WorldBox {
        WorldBox { min: self.transform.to_world(min), max: self.transform.to_world(max) }
    }

    /// From a model's own coordinates to local space. It stays rigid, and is upright at its middle.
    pub fn placement(&self, space: &LocalSpace) -> DAffine3 {
        let in_world = self.transform.world_from_own();
        if space.frame().is_none() {
            return in_world;
        }
        let middle = self.bounds().centre();
        let stood = DAffine3::from_mat3_translation(space.axes_at(middle), space.local(middle));
        stood * DAffine3::from_translation(-middle) * in_world
    }
}

/// The user's layers, how they lie on a planet, and the [insets](super::fetching::insets) of those that are pyramids.
#[derive(Clone, Default)]
pub struct Layers(pub Vec<Layer>, Earth, Vec<Layer>);

impl Layers {
    pub fn earth(&self) -> &Earth {
        &self.1
    }

    /// The first terrain sets the world's coordinates. Any other that has a place is moved to about there.
    pub(super) fn push(&mut self, mut layer: Layer) {
        if let LayerData::Terrain(ground) = &layer.data {
            if self.ground().is_none() {
                self.1.grid.clone_from(&ground.surface);
                // Each inset will have the spacing of its own middle.
                self.1.has_several_grids |= ground.pyramid.is_some() && self.1.true_grid().is_some();
            } else if let Some(place) = self.rough_place(ground) {
                self.1.has_several_grids = true;
                layer.transform.place = place;
            }
        }
        self.0.push(layer);
    }

    /// Of a later terrain's first sample, if both it and the first terrain have a place.
    fn rough_place(&self, ground: &Ground) -> Option<DVec3> {
        let surface = ground.surface.as_ref().filter(|_| self.1.grid.is_some())?;
        let (middle, half) = (self.1.point(surface.place(surface.middle()), 0.0), ground.terrain.grid.extent() / 2.0);
        Some(middle.unwrap_or_default() - DVec3::new(half.x, 0.0, half.y))
    }

    /// Replaces the insets.
    pub(super) fn set_insets<'a>(&mut self, grounds: impl IntoIterator<Item = &'a Ground>) {
        let layer = |ground: &Ground| {
            let (base, _) = self.base_of(ground)?;
            let on_base = base.transform.place + ground.inset.as_ref()?.base_from_own.translation.extend(0.0).xzy();
            let place = self.rough_place(ground).filter(|_| self.1.has_several_grids).unwrap_or(on_base);
            let transform = LayerTransform { place, ..base.transform };
            Some(Layer { transform, data: LayerData::Terrain(ground.clone()), ..base.clone() })
        };
        self.2 = grounds.into_iter().filter_map(layer).collect();
    }

    /// `None` unless it is an inset.
    pub(super) fn base_of(&self, ground: &Ground) -> Option<(&Layer, &Ground)> {
        let base = &ground.inset.as_ref()?.base;
        self.terrains().find(|(_, other)| Arc::ptr_eq(&other.terrain, base))
    }

    /// Whether a finer inset of its own pyramid lies between it and the eye.
    pub(super) fn has_finer_inset(&self, ground: &Ground) -> bool {
        let base = ground.inset.as_ref().map_or(&ground.terrain, |inset| &inset.base);
        let is_sibling = |other: &Ground| other.inset.as_ref().is_some_and(|inset| Arc::ptr_eq(&inset.base, base));
        self.terrains().any(|(_, other)| is_sibling(other) && other.fineness() < ground.fineness())
    }

    /// One for each pyramid's base in turn. `None` leaves it as it was.
    pub(super) fn set_fetched(&mut self, all: impl Iterator<Item = Option<FetchedArea>>) {
        for (base, fetched) in self.grounds_mut().filter(|ground| ground.pyramid.is_some()).zip(all) {
            base.fetched = fetched.map(Box::new).or(base.fetched.take());
        }
    }

    /// The user's layers, and then the insets.
    pub(super) fn all(&self) -> impl Iterator<Item = &Layer> {
        self.0.iter().chain(&self.2)
    }

    /// In the order of [`Self::terrains`].
    pub(super) fn grounds_mut(&mut self) -> impl Iterator<Item = &mut Ground> {
        self.0.iter_mut().chain(&mut self.2).filter_map(|layer| match &mut layer.data {
            LayerData::Terrain(ground) => Some(ground),
            _ => None,
        })
    }

    /// A terrain's surface, if it is drawn on that.
    pub fn surface_of<'a>(&self, ground: &'a Ground) -> Option<&'a Arc<Surface>> {
        self.1.surface().and(ground.surface.as_ref())
    }

    /// A point of the world on a terrain's own flat grid, at the same height. `None` if its projection doesn't reach.
    pub fn on_grid(&self, layer: &Layer, ground: &Ground, point: DVec3) -> Option<DVec3> {
        match (self.1.surface(), &ground.surface) {
            (Some(first), Some(own)) if Arc::ptr_eq(first, own) && own.holds_level(point) => Some(point),
            (Some(_), Some(own)) => own.flat_point(self.1.place(point)?, point.y),
            _ => Some(point - layer.transform.origin()),
        }
    }

    pub fn bounds(&self) -> WorldBox {
        let nothing = WorldBox { min: DVec3::NEG_ONE, max: DVec3::ONE };
        self.0.iter().map(Layer::bounds).reduce(WorldBox::union).unwrap_or(nothing)
    }

    /// With the insets last.
    pub fn terrains(&self) -> impl Iterator<Item = (&Layer, &Ground)> {
        self.all().filter_map(|layer| match &layer.data {
            LayerData::Terrain(ground) => Some((layer, ground)),
            _ => None,
        })
    }

    /// Where terrains overlap, the first of these that has ground is the one shown. Of equals, that is the last opened.
    pub fn finest_first(&self) -> impl Iterator<Item = (&Layer, &Ground)> {
        let mut terrains = Vec::from_iter(self.terrains());
        terrains.reverse();
        terrains.sort_by(|(_, a), (_, b)| a.fineness().total_cmp(&b.fineness()));
        terrains.into_iter()
    }

    /// Of all the terrains. Insets are left out, or colours would shift as the eye moves, and from one tile of a map to
    /// the next.
    pub fn height_span(&self) -> Option<HeightSpan> {
        let whole = self.terrains().filter(|(_, ground)| ground.inset.is_none());
        whole.map(|(_, ground)| HeightSpan::of(ground)).reduce(HeightSpan::union)
    }

    pub fn models(&self) -> impl Iterator<Item = (&Layer, &Arc<LodModel>)> {
        self.0.iter().filter_map(|layer| match &layer.data {
            LayerData::Model(model) => Some((layer, model)),
            _ => None,
        })
    }

    pub fn vectors(&self) -> impl Iterator<Item = (&Layer, &PlacedFeatures)> {
        self.0.iter().filter_map(|layer| match &layer.data {
            LayerData::Vector(features) => Some((layer, &**features)),
            _ => None,
        })
    }

    /// The first terrain, which the others are placed by.
    pub fn ground(&self) -> Option<&Ground> {
        self.terrains().next().map(|(_, ground)| ground)
    }

    /// What a first view should show: any highlights of the vector files, or else everything.
    pub(super) fn subject(&self) -> WorldBox {
        let highlights = self.highlights().map(|(layer, highlight)| layer.placed(highlight.bounds));
        if let Some(highlights) = highlights.reduce(WorldBox::union) {
            return highlights;
        }
        let widest =
            self.terrains().next().map_or(f64::INFINITY, |(first, _)| first.subject().size().length() * BACKDROP);
        let subjects = self.0.iter().map(Layer::subject).filter(|subject| subject.size().length() <= widest);
        subjects.reduce(WorldBox::union).unwrap_or_else(|| self.bounds())
    }

    /// Whether the first terrain is too wide to be a landscape.
    pub(super) fn is_seen_from_space(&self) -> bool {
        self.terrains().next().is_some_and(|(first, _)| !self.earth().is_landscape(first.subject()))
    }

    pub(super) fn follow(&mut self, settings: &Settings) {
        self.exaggerate(settings.look.exaggeration);
        self.1.shape = settings.earth;
        self.follow_sea(settings);
        self.follow_placement(settings.placement);
    }

    pub(super) fn follow_sea(&mut self, settings: &Settings) {
        self.1.shows_sea = settings.look.shows_sea();
    }

    fn exaggerate(&mut self, factor: f64) {
        self.0.iter_mut().chain(&mut self.2).for_each(|layer| layer.transform.exaggeration = factor);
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
        let need = |ground: &Ground| match self.has_finer_inset(ground) {
            true => ground.terrain.grid.size.element_product() as usize * INSET_BYTES_A_SAMPLE,
            false => ground.most_bytes(),
        };
        fair_share(left, self.terrains().map(|(_, ground)| need(ground)).chain(large.iter().map(|_| usize::MAX)))
    }
}
