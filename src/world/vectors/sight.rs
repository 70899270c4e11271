//! The ground as one eye sees it: how large a pixel is there, how high it lies, and whether it is hidden.

use glam::{DVec2, DVec3, I64Vec3, UVec2, Vec3Swizzles};

use crate::config::Projection;
use crate::geometry::WorldBox;
use crate::terrain::{Grid, surface_height};
use crate::world::terrain::Ground;
use crate::world::{Layer, Layers, LocalSpace, World};

/// In metres. Nothing is made finer than for this distance.
const NEAREST: f64 = 0.05;
/// A point is tested this many pixels above the ground, so that its own slope doesn't hide it.
const CLEARANCE: f64 = 2.0;

/// A view, whichever way it faces.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct AllRoundView {
    eye: DVec3,
    focal_length: f64,
    parallel: Option<ParallelView>,
    pub pixels_per_point: f64,
}

#[derive(Clone, Copy, PartialEq)]
struct ParallelView {
    forward: DVec3,
    /// In metres: a pixel's side, and the whole picture's diagonal.
    pixel: f64,
    diagonal: f64,
}

impl AllRoundView {
    /// The same for every tile of a picture, so that they all have the same lines and labels.
    pub fn of(world: &World) -> Self {
        let (view, pixels_per_point) = (world.view(), world.pixels_per_point());
        let (eye, forward, pixel) = match world.projection() {
            Projection::Map => (world.map_middle(), DVec3::NEG_Y, Some(world.map_pixel())),
            _ => (view.camera.eye, view.camera.forward(), view.parallel.map(|parallel| parallel.pixel)),
        };
        let parallel = pixel.map(|pixel| ParallelView {
            forward,
            pixel: pixel.min_element(),
            diagonal: (pixel * world.size.as_dvec2()).length(),
        });
        let focal_length = if parallel.is_some() { 0.0 } else { view.focal_length() };
        Self { eye, focal_length, parallel, pixels_per_point }
    }
}

/// The ground under a point of the map. Where there is none, it is at a middling height.
#[derive(Clone, Copy)]
pub(super) struct Foot {
    /// As it is shown.
    pub point: DVec3,
    /// In planet space, or else in the world's.
    pub in_space: DVec3,
    /// From the eye.
    pub distance: f64,
    /// The metres between the samples there, if there is ground.
    pub spacing: Option<f64>,
}

impl Foot {
    pub fn on_ground(&self) -> Option<DVec3> {
        self.spacing.and(Some(self.point))
    }
}

pub(super) struct Surveyor<'a> {
    pub layers: &'a Layers,
    pub sight: AllRoundView,
    /// In planet space, or else in the world's.
    pub eye: DVec3,
    pub bounds: WorldBox,
    /// Of the finest terrain.
    pub spacing: f64,
    terrains: Vec<(&'a Layer, &'a Ground)>,
    space: LocalSpace,
}

impl<'a> Surveyor<'a> {
    pub fn new(layers: &'a Layers, sight: AllRoundView) -> Self {
        let (space, terrains) = (layers.earth().around(sight.eye), Vec::from_iter(layers.finest_first()));
        let eye = space.frame().map_or(sight.eye, |level| level.eye);
        let spacing = terrains.first().map_or(f64::INFINITY, |(_, ground)| ground.fineness());
        Self { layers, sight, eye, bounds: layers.bounds(), spacing, terrains, space }
    }

    pub fn in_space(&self, point: DVec3) -> DVec3 {
        self.layers.earth().surface().map_or(point, |grid| grid.point(point.xz() / grid.spacing, point.y))
    }

    /// The point of the world at an offset from [`Self::eye`], but for refraction.
    pub fn in_world(&self, offset: DVec3) -> Option<DVec3> {
        self.space.world(self.space.eye + self.space.local_from_planet() * offset)
    }

    /// The metres in a pixel, at a distance.
    pub fn pixel(&self, distance: f64) -> f64 {
        self.sight.parallel.map_or(distance.max(NEAREST) / self.sight.focal_length, |parallel| parallel.pixel)
    }

    pub fn pixel_at(&self, point: DVec3) -> f64 {
        self.pixel(self.in_space(point).distance(self.eye))
    }

    /// Whether there may be ground in a rectangle of the map. The bounds of any terrain but the first are only rough.
    pub fn may_have_ground(&self, [low, high]: [DVec2; 2]) -> bool {
        let is_exact = self.terrains.len() == 1 && self.layers.earth().surface().is_none_or(|grid| !grid.goes_round());
        !is_exact || (low.cmple(self.bounds.max.xz()).all() && high.cmpge(self.bounds.min.xz()).all())
    }

    /// Whether anything within `radius` metres of a point may be in the picture. Only a parallel view rules any out.
    pub fn may_show(&self, point: DVec3, radius: f64) -> bool {
        self.sight.parallel.is_none_or(|ParallelView { forward, diagonal, .. }| {
            (self.space.local(point) - self.sight.eye).reject_from_normalized(forward).length() <= diagonal + radius
        })
    }

    /// On the ground, or on any sea that is drawn over it. It is as exact as it need be where a pixel is so many metres.
    /// It may read the disk.
    pub fn foot(&self, at: DVec2, pixel: f64) -> Foot {
        self.foot_of(at, pixel, true)
    }

    /// As [`Self::foot`], but on a sea's bed unless it is for something that `floats`.
    pub fn foot_of(&self, at: DVec2, pixel: f64, floats: bool) -> Foot {
        let floats = floats && self.layers.earth().shows_sea;
        let middling = DVec3::new(at.x, self.bounds.centre().y, at.y);
        let found = self.terrains.iter().find_map(|(layer, ground)| {
            let own = self.layers.on_grid(layer, ground, middling)?;
            let height = rough_height(ground, own.xz(), pixel).or_else(|| ground.read_height_at(own.xz()))?;
            let height = if floats && ground.is_under_sea(own.xz(), height) { 0.0 } else { height };
            Some((layer.transform.to_world(own.with_y(height)).y, ground.fineness()))
        });
        let point = found.map_or(middling, |(height, _)| middling.with_y(height));
        let in_space = self.in_space(point);
        Foot { point, in_space, distance: in_space.distance(self.eye), spacing: found.map(|(_, spacing)| spacing) }
    }

    /// The same for points that are seen within about so many points of each other.
    pub fn neighbourhood(&self, point: DVec3, side: f64) -> I64Vec3 {
        let (offset, side) = (self.in_space(point) - self.eye, side * self.sight.pixels_per_point);
        (offset / (self.pixel(offset.length()) * side)).floor().as_i64vec3()
    }

    /// Where the line of sight to a point starts.
    pub fn start_of_sight(&self, point: DVec3) -> DVec3 {
        let Some(ParallelView { forward, .. }) = self.sight.parallel else { return self.sight.eye };
        let above_all = ((self.bounds.max.y - point.y).max(0.0) + 1.0) / (-forward.y).max(0.0);
        let start = self.space.local(point) - forward * above_all.min(self.bounds.size().length());
        self.space.world(start).unwrap_or(self.sight.eye)
    }

    /// It may read the disk.
    pub fn sees(&self, foot: &Foot) -> bool {
        let (pixel, start) = (self.pixel(foot.distance), self.start_of_sight(foot.point));
        let space = self.layers.earth().around(start);
        let towards = space.local(foot.point + DVec3::Y * CLEARANCE * pixel) - start;
        // A summit's name may be a sample or two behind the highest sample.
        let slack = (2.0 * foot.spacing.unwrap_or_default()).min(0.05 * towards.length()) + CLEARANCE * pixel;
        let hit = towards.try_normalize().and_then(|direction| self.layers.first_hit(&space, direction));
        hit.is_none_or(|(distance, _)| distance >= towards.length() - slack)
    }
}

/// From a streamed terrain's coarser tiles, if those will do: the finest of a whole country would not fit in memory.
fn rough_height(ground: &Ground, point: DVec2, pixel: f64) -> Option<f64> {
    let (terrain, grid) = (&ground.terrain, ground.terrain.grid);
    let level = ((pixel / ground.fineness()).log2() as u32).min(grid.depth().saturating_sub(1));
    let coarse = Grid { size: grid.size_at(level), spacing: grid.spacing * f64::from(1 << level), ..grid };
    if level == 0 || !terrain.is_paged() || coarse.size.min_element() < 2 {
        return None;
    }
    surface_height(&coarse, point, |sample| terrain.read(level, sample.as_ivec2(), UVec2::ONE)[0])
}
