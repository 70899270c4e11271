//! An open terrain, with what is draped on it and the heights that are at hand without reading.

use std::sync::Arc;

use glam::{DVec2, DVec3, IVec2, UVec2, Vec3Swizzles};

use super::sight::{self, Chord};
use super::{Nature, Paints};
use crate::formats::elevation::pyramid::Pyramid;
use crate::geo::{LevelFrame, Place, Surface};
use crate::geometry::WorldBox;
use crate::terrain::shading::{CoarserSea, Landform, Overview};
use crate::terrain::{Grid, MapUnit, Terrain, surface_height};
use crate::world::Drapes;
use crate::world::fetching::insets::{FetchedArea, Inset};

/// Samples along each side of a [`HeightWindow`], which moves in steps of the second.
const WINDOW_SIDE: u32 = 129;
const WINDOW_STEP: f64 = 16.0;

#[derive(Clone)]
pub struct Ground {
    pub terrain: Arc<Terrain>,
    /// `None` if it has no place on a planet.
    pub surface: Option<Arc<Surface>>,
    pub overview: Arc<Overview>,
    pub nature: Arc<Nature>,
    pub paints: Arc<Paints>,
    pub drapes: Drapes,
    /// What a first view should show, in its own coordinates.
    pub subject: WorldBox,
    /// Only a paged terrain has one, once its worker has answered.
    pub(super) window: Option<Arc<HeightWindow>>,
    /// If it is the base of one.
    pub pyramid: Option<Arc<Pyramid<f32>>>,
    pub(in crate::world) fetched: Option<Box<FetchedArea>>,
    pub inset: Option<Arc<Inset>>,
}

/// The samples around the camera, which the worker copies out so that moving never waits for a tile.
pub(super) struct HeightWindow {
    pub first: IVec2,
    heights: Vec<f32>,
}

impl HeightWindow {
    pub fn read(terrain: &Terrain, first: IVec2) -> Self {
        Self { first, heights: terrain.read(0, first, UVec2::splat(WINDOW_SIDE)) }
    }

    fn get(&self, sample: UVec2) -> Option<f32> {
        let at = UVec2::try_from(sample.as_ivec2() - self.first).ok().filter(|at| at.max_element() < WINDOW_SIDE)?;
        Some(self.heights[(at.y * WINDOW_SIDE + at.x) as usize])
    }
}

impl Ground {
    pub fn new(terrain: impl Into<Arc<Terrain>>, budget_bytes: usize) -> Self {
        Self::with_surroundings(terrain.into(), budget_bytes, None)
    }

    /// For a small part of a larger terrain, which may have the only sign that its shallows are a sea.
    pub(in crate::world) fn with_surroundings(
        terrain: Arc<Terrain>,
        budget_bytes: usize,
        coarser: Option<CoarserSea>,
    ) -> Self {
        let [min, max] = terrain.subject();
        let overview = Overview::new(&terrain, budget_bytes / 12);
        Self {
            surface: terrain.surface().map(Arc::new),
            subject: WorldBox { min, max },
            nature: Nature::new(&terrain, &overview, coarser).into(),
            paints: Arc::default(),
            overview: overview.into(),
            drapes: Drapes::bare((&*terrain).into()),
            terrain,
            window: None,
            pyramid: None,
            fetched: None,
            inset: None,
        }
    }

    pub(super) fn landform(&self) -> Landform {
        Landform { terrain: self.terrain.clone(), overview: self.overview.clone(), surface: self.surface.clone() }
    }

    /// In its own coordinates, with voids and stray samples left out.
    pub fn bounds(&self) -> WorldBox {
        let [min, max] = self.terrain.bounds();
        WorldBox { min, max }
    }

    /// More than it can take of the memory budget from any eye: its tiles, and room for all of its clipmaps and mesh.
    pub(in crate::world) fn most_bytes(&self) -> usize {
        const LEAST: u64 = 8_000_000;
        const FOR_A_SAMPLE: u64 = 160;
        let sizes = self.drapes.sizes().chain([self.terrain.grid.size]);
        let samples = sizes.map(|size| size.as_u64vec2().element_product()).max().unwrap_or_default();
        usize::try_from(LEAST + samples * FOR_A_SAMPLE).unwrap_or(usize::MAX)
    }

    /// The first sample of the window that a camera here needs, if it needs one.
    pub(in crate::world) fn window_for(&self, eye: DVec3) -> Option<IVec2> {
        let middle = (self.nearest_sample(eye.xz()) / WINDOW_STEP).round() * WINDOW_STEP;
        self.terrain.is_paged().then(|| middle.as_ivec2() - WINDOW_SIDE as i32 / 2)
    }

    fn nearest_sample(&self, point: DVec2) -> DVec2 {
        (point / self.terrain.grid.spacing).clamp(DVec2::ZERO, (self.terrain.grid.size - 1).as_dvec2())
    }

    /// Whether the exact heights around a point are at hand.
    pub fn is_resident_at(&self, point: DVec2) -> bool {
        let half = f64::from(WINDOW_SIDE / 2);
        let off_centre = |window: &HeightWindow| self.nearest_sample(point) - window.first.as_dvec2() - half;
        !self.terrain.is_paged()
            || self
                .window
                .as_ref()
                .is_some_and(|window| off_centre(window).abs().max_element() < half - WINDOW_STEP / 2.0)
    }

    /// Whether an eye on its flat grid has all the insets that it needs.
    pub(in crate::world) fn is_fetched_for(&self, eye: DVec3) -> bool {
        self.pyramid.is_none() || self.fetched.as_ref().is_some_and(|fetched| fetched.serves(&self.terrain.grid, eye))
    }

    /// If it is a pyramid's base, the height on the finest level there, and the metres between that level's samples.
    /// It waits for the network. A failure is left for the view to report, which needs the same tiles.
    pub(in crate::world) fn fetch_height_at(&self, point: DVec2) -> Option<(f64, f64)> {
        let (pyramid, grid) = (self.pyramid.as_ref()?, self.closed_grid());
        let is_within = point.cmpge(DVec2::ZERO).all() && point.cmple(grid.extent()).all();
        is_within.then(|| pyramid.height_at(point / grid.spacing).ok())??
    }

    /// Exact where that is at hand, and elsewhere from the overview's coarse heights. NaN for a void.
    pub fn resident_height(&self, sample: UVec2) -> f32 {
        let sample = self.wrapped(sample);
        if !self.terrain.is_paged() {
            return self.terrain.height(sample);
        }
        self.window.as_ref().and_then(|window| window.get(sample)).unwrap_or_else(|| {
            let (heights, size) = self.overview.heights();
            let at = (sample.as_dvec2() / (self.terrain.grid.size - 1).as_dvec2() * (size - 1).as_dvec2()).round();
            let at = at.as_uvec2().min(size - 1);
            heights[(at.y * size.x + at.x) as usize]
        })
    }

    pub fn resident_height_at(&self, point: DVec2) -> Option<f64> {
        surface_height(&self.closed_grid(), self.within_poles(point), |sample| self.resident_height(sample))
    }

    /// Exact. It may read the disk.
    pub fn read_height_at(&self, point: DVec2) -> Option<f64> {
        surface_height(&self.closed_grid(), self.within_poles(point), |sample| {
            self.terrain.height(self.wrapped(sample))
        })
    }

    /// Whether a point that has this height is on the bed of its sea.
    pub fn is_under_sea(&self, point: DVec2, height: f64) -> bool {
        let sample = point / self.terrain.grid.spacing;
        self.nature.sea.as_ref().is_some_and(|sea| sea.is_over(&self.overview, sample, height as f32))
    }

    /// Its grid, and if that goes round the planet, the first column again after the last.
    pub fn closed_grid(&self) -> Grid {
        let goes_round = self.surface.as_ref().is_some_and(|surface| surface.goes_round());
        Grid { size: self.terrain.grid.size + UVec2::X * u32::from(goes_round), ..self.terrain.grid }
    }

    fn wrapped(&self, sample: UVec2) -> UVec2 {
        sample.with_x(sample.x % self.terrain.grid.size.x)
    }

    /// On a globe, the ground within the first and last rows is level with them.
    pub fn within_poles(&self, point: DVec2) -> DVec2 {
        let last = self.terrain.grid.extent().y * (1.0 - f64::EPSILON);
        let is_beyond = point.y < 0.0 || point.y > last;
        if is_beyond && self.surface.as_ref().is_some_and(|surface| surface.is_globe()) {
            return point.with_y(point.y.clamp(0.0, last));
        }
        point
    }

    /// The metres between its samples. Where terrains overlap, the least wins.
    pub fn fineness(&self) -> f64 {
        self.terrain.grid.mean_spacing()
    }

    /// How far a line of sight goes to this ground on its planet, if that is more than `start`. It may read the disk.
    pub fn cast_sight_line(&self, frame: &LevelFrame, direction: DVec3, start: f64, height_scale: f64) -> Option<f64> {
        let surface = self.surface.as_ref()?;
        let clearance = |point: DVec3| Some(point.y - self.read_height_at(point.xz())? * height_scale);
        sight::chords(surface, frame, direction, start).find_map(
            |Chord { distances: [near, far], ends: [from, to] }| {
                let share = self.terrain.cast_ray_within(from, to - from, height_scale, 1.0).or_else(|| {
                    // The seam and the poles of a globe have ground, but no triangles of the grid's own.
                    let is_off_grid = surface.goes_round() && !(surface.holds_level(from) && surface.holds_level(to));
                    let (before, after) = is_off_grid.then(|| clearance(from).zip(clearance(to)))??;
                    (before > 0.0 && after <= 0.0).then(|| before / (before - after))
                })?;
                Some(near + (far - near) * share)
            },
        )
    }

    /// A point's latitude and longitude, and its coordinates in the file's own system where those are others.
    pub fn map_place(&self, point: DVec3) -> Option<String> {
        let (map, crs) = (self.terrain.grid.map?, self.terrain.crs());
        let own = map.map_from_sample.transform_point2(point.xz() / self.terrain.grid.spacing);
        let as_angles = Place { latitude: own.y, longitude: own.x };
        let in_own_system = match map.unit {
            MapUnit::Degrees => as_angles.to_string(),
            MapUnit::Metres(_) => format!("E {:.1}, N {:.1}", own.x, own.y),
        };
        Some(match crs.and_then(|crs| crs.place(own)) {
            Some(place) if map.unit == MapUnit::Degrees && place.up().abs_diff_eq(as_angles.up(), 1e-7) => {
                place.to_string()
            }
            Some(place) => format!("{place} ({in_own_system})"),
            None => in_own_system,
        })
    }
}
