//! How the world's `X,Y,Z` lie on a planet, and the space that a frame is drawn in.
//!
//! `X,Y,Z` is the point at height Y over the place that is X metres east and Z metres south on the first terrain's
//! grid. Cameras, paths and layers are kept in those terms, so up is always Y. Lengths and angles are true only in
//! *local space*, which is level at the eye, has the eye at its own `X,Y,Z`, and has true north along −Z. Drawing,
//! culling and moving are all done there. On flat ground the two spaces are one.

use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3, FloatExt, Vec3Swizzles};

use crate::config::{Daylight, EarthShape};
use crate::geo::{LevelFrame, Moment, Place, Surface};
use crate::geometry::WorldBox;
use crate::navigation::Camera;

/// Refraction fades out as the eye climbs between these heights, and out of the air.
const TOP_OF_THE_AIR: [f64; 2] = [12_000.0, 60_000.0];
/// In radians round the planet. From farther than this, the sun goes along with the eye.
const SUN_TETHER: f64 = 0.1;
/// In radians round the planet. What reaches farther from its middle is first seen from space.
const WIDEST_LANDSCAPE: f64 = 0.15;
/// At a pole, a row has no length.
const NARROWEST_SCALE: f64 = 0.01;
/// A pitch, in radians.
const NEARLY_VERTICAL: f64 = 1.4;

#[derive(Clone, Default)]
pub struct Earth {
    /// The first terrain's, if it has a place.
    pub(super) grid: Option<Arc<Surface>>,
    pub(super) shape: EarthShape,
    /// Grids in several systems fit together on the ellipsoid alone.
    pub(super) has_several_grids: bool,
    /// Whether a sea is drawn over its bed, so that places are on its surface.
    pub(super) shows_sea: bool,
}

impl Earth {
    /// The first terrain's, if the world is drawn on its ellipsoid.
    pub fn surface(&self) -> Option<&Arc<Surface>> {
        let is_round = |grid: &&Arc<Surface>| self.has_several_grids || self.shape.curved && grid.is_true_to_scale;
        self.grid.as_ref().filter(is_round)
    }

    /// The first terrain's, round or flat, unless it has been given a spacing that is not its true one.
    pub fn true_grid(&self) -> Option<&Surface> {
        self.grid.as_deref().filter(|grid| grid.is_true_to_scale)
    }

    /// `None` if the first terrain has no place.
    pub fn place(&self, point: DVec3) -> Option<Place> {
        self.grid.as_ref().map(|grid| grid.place(point.xz() / grid.spacing))
    }

    /// `None` also where the first terrain's projection doesn't reach.
    pub fn point(&self, place: Place, height: f64) -> Option<DVec3> {
        self.grid.as_ref()?.flat_point(place, height)
    }

    /// The metres that a step of one along X and along Z is drawn as, around a point. On a wide grid they are far from 1.
    pub fn true_scale(&self, point: DVec3) -> DVec2 {
        let scale = |grid: &Arc<Surface>| grid.true_spacing(point.xz() / grid.spacing) / grid.spacing;
        self.surface().map_or(DVec2::ONE, scale).max(DVec2::splat(NARROWEST_SCALE))
    }

    /// Whether all of a box can be seen from within the air.
    pub(super) fn is_landscape(&self, bounds: WorldBox) -> bool {
        self.surface().is_none_or(|grid| bounds.size().length() / 2.0 <= WIDEST_LANDSCAPE * grid.ellipsoid.equatorial)
    }

    /// The bearing of the grid's own north, in radians clockwise from true north.
    pub fn grid_north(&self, point: DVec3) -> f64 {
        if self.surface().is_some() { self.convergence(point) } else { 0.0 }
    }

    /// The heading of a camera that faces true north. On a flat Earth, headings are from the grid's north.
    pub fn true_north(&self, point: DVec3) -> f64 {
        self.grid_north(point) - self.convergence(point)
    }

    /// As [`Self::grid_north`], even if the terrain is drawn flat.
    pub(super) fn convergence(&self, point: DVec3) -> f64 {
        let Some(grid) = &self.grid else { return 0.0 };
        let sample = point.xz() / grid.spacing;
        let east = grid.place(sample).planet_from_level().transpose() * grid.axes(sample).x_axis;
        east.z.atan2(east.x)
    }

    /// The most that light bends, as a share of the planet's curvature. At 1 the planet looks flat.
    pub(super) fn refraction(&self) -> f64 {
        match &self.grid {
            _ if !self.shape.curved => 1.0,
            Some(grid) => self.shape.refraction_on(grid.ellipsoid),
            None => 0.0,
        }
    }

    pub fn around(&self, eye: DVec3) -> LocalSpace {
        let round = self.surface().map(|grid| {
            let [low, high] = TOP_OF_THE_AIR;
            let air = if self.shape.curved { eye.y.remap(low, high, 1.0, 0.0).clamp(0.0, 1.0) } else { 1.0 };
            let place = grid.place(eye.xz() / grid.spacing);
            (grid.clone(), LevelFrame::new(grid.ellipsoid, place, eye.y, self.refraction() * air))
        });
        LocalSpace { eye, round }
    }

    /// A camera that has `target` in the middle of its picture.
    pub fn looking_at(&self, eye: DVec3, target: DVec3) -> Camera {
        Camera::looking_at(eye, self.around(eye).local(target))
    }

    /// The point so many metres ahead of a camera.
    pub fn ahead_of(&self, camera: Camera, metres: f64) -> DVec3 {
        let local = camera.eye + camera.forward() * metres;
        self.around(camera.eye).world(local).unwrap_or(local)
    }

    /// Where the sun's azimuth and elevation hold: the terrain's middle, so that shadows keep still. Over a whole
    /// continent or globe it is under the eye, so that it is never night where the user has gone.
    pub fn sun_place(&self, eye: DVec3) -> Option<Place> {
        let (grid, under_eye) = self.grid.as_ref().zip(self.place(eye))?;
        let middle = grid.place(grid.middle());
        Some(match under_eye.up().angle_between(middle.up()) {
            _ if self.surface().is_none() => middle,
            _ if grid.is_wide() => under_eye,
            ..=SUN_TETHER => middle,
            _ => Place::under(under_eye.up().rotate_towards(middle.up(), SUN_TETHER)),
        })
    }

    /// Whether a time of day can say where the sun is.
    pub fn keeps_time(&self) -> bool {
        self.grid.as_ref().is_some_and(|grid| grid.ellipsoid.is_earth())
    }

    /// In planet space.
    fn timed_sun(&self, light: &Daylight) -> Option<DVec3> {
        light.time.filter(|_| self.keeps_time()).map(Moment::sun)
    }

    /// With the azimuth and elevation that its time gives, if it has one.
    pub fn daylight(&self, light: &Daylight, eye: DVec3) -> Daylight {
        let Some((sun, place)) = self.timed_sun(light).zip(self.sun_place(eye)) else { return *light };
        let Camera { heading, pitch, .. } =
            Camera::looking_at(DVec3::ZERO, place.planet_from_level().transpose() * sun);
        Daylight { sun_azimuth: heading.to_degrees().rem_euclid(360.0), sun_elevation: pitch.to_degrees(), ..*light }
    }

    /// Towards the sun: in planet space, or on flat ground in the world's.
    pub(super) fn sun(&self, light: &Daylight, eye: DVec3) -> DVec3 {
        if let Some((sun, grid)) = self.timed_sun(light).zip(self.grid.as_ref()) {
            return if self.surface().is_some() { sun } else { grid.axes(grid.middle()).transpose() * sun };
        }
        match self.surface().and(self.sun_place(eye)) {
            Some(place) => place.planet_from_level() * light.sun(),
            None => light.sun(),
        }
    }
}

/// Local space, for one eye.
#[derive(Clone)]
pub struct LocalSpace {
    pub eye: DVec3,
    round: Option<(Arc<Surface>, LevelFrame)>,
}

impl LocalSpace {
    /// `None` on flat ground.
    pub fn frame(&self) -> Option<&LevelFrame> {
        self.round.as_ref().map(|(_, frame)| frame)
    }

    /// Where a point of the world appears.
    pub fn local(&self, point: DVec3) -> DVec3 {
        match &self.round {
            Some((grid, frame)) if point.xz() != self.eye.xz() => {
                self.eye + frame.offset(grid.point(point.xz() / grid.spacing, point.y))
            }
            _ => point,
        }
    }

    /// The inverse of [`Self::local`]. `None` where the first terrain's projection doesn't reach.
    pub fn world(&self, local: DVec3) -> Option<DVec3> {
        match &self.round {
            Some((grid, frame)) if local.xz() != self.eye.xz() => {
                let (place, height) = frame.locate(local - self.eye);
                grid.flat_point(place, height)
            }
            _ => Some(local),
        }
    }

    /// Turns the directions of planet space into local ones.
    pub fn local_from_planet(&self) -> DMat3 {
        self.frame().map_or(DMat3::IDENTITY, |frame| frame.level_from_planet)
    }

    /// Turns the world's own axes at a point into local directions.
    pub fn axes_at(&self, point: DVec3) -> DMat3 {
        let Some((grid, frame)) = &self.round else { return DMat3::IDENTITY };
        frame.level_from_planet * grid.axes(point.xz() / grid.spacing)
    }

    /// A camera that has moved in this space, in the world's terms. It faces the same way as before, or if it
    /// `keeps_level`, has the same pitch over the ground that is now under it.
    pub fn camera(&self, moved: Camera, keeps_level: bool) -> Camera {
        let Some((grid, frame)) = self.round.as_ref().filter(|_| moved.eye.xz() != self.eye.xz()) else { return moved };
        let Some(eye) = self.world(moved.eye) else { return Camera { eye: self.eye, ..moved } };
        let level = grid.place(eye.xz() / grid.spacing).planet_from_level();
        let turned =
            level.transpose() * frame.level_from_planet.transpose() * DMat3::from_quat(moved.world_from_view());
        let faced = Camera::looking_at(eye, eye - turned.z_axis);
        let pitch = if keeps_level { moved.pitch } else { faced.pitch };
        // The picture's right side gives the heading even when the camera looks straight down.
        let by_right_side = keeps_level || moved.pitch.abs() > NEARLY_VERTICAL;
        let heading = if by_right_side { turned.x_axis.z.atan2(turned.x_axis.x) } else { faced.heading };
        Camera { eye, heading: heading.rem_euclid(std::f64::consts::TAU), pitch }
    }
}
