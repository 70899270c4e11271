//! The view that each projection takes.
//!
//! A panorama and a map are no single view, so each of their tiles has one of its own: a narrow strip that faces its
//! own bearing, or a parallel view that stands over its own middle. Tiles are made small enough that they stray from
//! the true projection by a small part of a pixel, so nothing is resampled.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use glam::{DQuat, DVec2, DVec3, UVec2, Vec3Swizzles, dvec2, dvec3};

use super::World;
use crate::config::Projection;
use crate::geometry::{Aabb, WorldBox};
use crate::navigation::{Camera, Parallel, Tile, View};
use crate::terrain::Grid;

/// In pixels: how far a tile may stray.
const TOLERANCE: f64 = 0.15;
/// In radians: how far a panorama's middle may be from the horizon.
const STEEPEST_PANORAMA: f64 = 1.0;
/// In pixels, largest first. Shading data is kept around the tile, so that of a huge terrain has room for no more.
const MAP_TILES: [u32; 5] = [768, 384, 192, 96, 48];
/// The corners of each face of a box, as [`Aabb::corners`] numbers them.
const FACES: [[usize; 4]; 6] = [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];

/// A rectangle of the first terrain's cells, which reach half a spacing beyond their samples.
#[derive(Clone, Copy)]
pub struct MapCells {
    pub first: DVec2,
    pub count: DVec2,
}

impl World {
    /// The projection in force. Without tiles, as in the window, the nearest that is a single view.
    pub fn projection(&self) -> Projection {
        match self.settings.picture.projection {
            Projection::Panorama if self.tile.is_none() => Projection::Perspective,
            Projection::Map if self.tile.is_none() || self.layers().ground().is_none() => Projection::Orthographic,
            projection => projection,
        }
    }

    /// Makes frames show one tile of the picture, or all of it. On a map, this moves the camera over the tile.
    pub fn show_tile(&mut self, tile: Option<Tile>) {
        self.tile = tile;
        if let Some(tile) = tile.filter(|_| self.projection() == Projection::Map) {
            self.camera = self.map_view(tile).camera;
        }
    }

    /// The largest tile that is true to the projection.
    pub fn largest_tile(&self) -> UVec2 {
        match self.settings.picture.projection {
            Projection::Panorama => {
                // A flat strip is too tall at its sides by half the square of their angle, and too wide by less.
                let farthest = f64::from(self.size.y) / 2.0 + self.horizon_shift().abs();
                let half_angle = (2.0 * TOLERANCE / farthest).sqrt().min((TOLERANCE / self.panorama_radius()).cbrt());
                UVec2::new(((half_angle * self.panorama_radius()) as u32).max(1) * 2, u32::MAX)
            }
            Projection::Map if self.layers().ground().is_some() => {
                let is_true = |side: &u32| self.map_tile_error(UVec2::splat(*side).min(self.size)) <= TOLERANCE;
                UVec2::splat(MAP_TILES.into_iter().find(is_true).unwrap_or(MAP_TILES[MAP_TILES.len() - 1]))
            }
            _ => UVec2::MAX,
        }
    }

    pub fn view(&self) -> View {
        self.view_from(self.camera)
    }

    pub(super) fn view_from(&self, camera: Camera) -> View {
        let view = self.perspective(camera);
        match self.projection() {
            Projection::Perspective => view,
            Projection::Orthographic => self.orthographic(view),
            Projection::Panorama => self.strip(view),
            Projection::Map => self.map_view(view.tile()),
        }
    }

    /// Where a point of the world appears in the whole picture. `None` behind the eye.
    pub fn pixel(&self, point: DVec3) -> Option<DVec2> {
        self.projector()(point)
    }

    /// [`Self::pixel`], for many points.
    pub(super) fn projector(&self) -> impl Fn(DVec3) -> Option<DVec2> {
        let (view, space) = (self.view(), self.earth().around(self.camera.eye));
        move |point| match self.projection() {
            Projection::Map => Some((point.xz() - self.on_map(DVec2::ZERO)) / self.map_pixel()),
            Projection::Panorama => {
                let towards = Camera::looking_at(space.eye, space.local(point));
                let row = self.horizon_shift() - towards.pitch.tan() * self.panorama_radius();
                Some(dvec2(self.panorama_column(towards.heading), f64::from(self.size.y) / 2.0 + row))
            }
            _ => view.pixel(space.local(point)),
        }
    }

    /// Where the ray through a pixel starts in the world, and its direction in the local space there.
    pub fn sight_line(&self, pixel: DVec2) -> (DVec3, DVec3) {
        let (view, space) = (self.view(), self.earth().around(self.camera.eye));
        let direction = view.ray(pixel);
        let Some(parallel) = view.parallel else { return (space.eye, direction) };
        let depth = view.near.max(parallel.focus.dot(direction) - parallel.radius);
        let start = view.start(pixel) + direction * depth;
        let from = space.world(start).unwrap_or(start);
        let turn = self.earth().around(from).local_from_planet() * space.local_from_planet().transpose();
        (from, turn * direction)
    }

    /// The camera's perspective view, whatever projection is set.
    pub fn perspective(&self, camera: Camera) -> View {
        let controls = &self.settings.camera;
        View {
            camera,
            size: self.size,
            fov: controls.fov,
            // Reversed floating-point depth is as exact at the horizon as at a near plane this close.
            near: (self.motion().flying_radius().min(controls.clearance) / 8.0).max(1e-12),
            far: controls.far_plane.unwrap_or(f64::INFINITY),
            tilt: DQuat::IDENTITY,
            part: self.tile,
            shift: DVec2::ZERO,
            parallel: None,
        }
    }

    fn orthographic(&self, view: View) -> View {
        let pixel = DVec2::splat(match self.settings.picture.view_height {
            Some(metres) => metres / f64::from(view.size.y),
            None => self.subject_distance(view.camera) / view.focal_length(),
        });
        let bounds = self.bounds_around(view.camera.eye, self.within_prism(view, pixel));
        let corners = bounds.corners();
        let [depth, reach] = [bounds.centre().as_dvec3().dot(view.camera.forward()), bounds.size().length().into()];
        let parallel = focused(pixel, DVec3::ZERO, 0.0);
        let view = View { near: depth - reach, far: depth + reach, parallel: Some(parallel), ..view };

        // All that may be seen lies within the parts of the box's faces that are.
        let prism = View { part: None, ..view }.frustum(view.camera.eye);
        let seen = Aabb::around(FACES.into_iter().flat_map(|face| {
            let mut polygon = face.map(|corner| corners[corner]).to_vec();
            prism.clip(&mut polygon, &mut Vec::new());
            polygon
        }));
        if seen.is_empty() {
            return view;
        }
        View { parallel: Some(focused(pixel, seen.centre().as_dvec3(), f64::from(seen.size().length()) / 2.0)), ..view }
    }

    /// An orthographic view has the scale that a perspective one has this far away, so that flying nearer zooms in.
    fn subject_distance(&self, camera: Camera) -> f64 {
        let mut subject = self.layers().subject();
        let (mut towards, mut size) = (subject.centre() - camera.eye, subject.size().length());
        if let Some((model, _)) = self.layers().model_on_ground() {
            let bounds = model.bounds();
            subject = subject.union(bounds);
            towards = self.earth().around(camera.eye).local(bounds.centre()) - camera.eye;
            size = bounds.size().length();
        }
        let distance = match self.layers().ground() {
            Some(_) => {
                // From above a sea, the distance is to its surface and not to its bed.
                let is_over_sea = camera.eye.y > 0.0 && self.layers().height_span().is_some_and(|span| span.has_bed);
                let lowest = if is_over_sea { subject.min.y.max(0.0) } else { subject.min.y };
                let to_lowest_ground = (camera.eye.y - lowest) / (-camera.pitch.sin()).max(1e-9);
                to_lowest_ground.min(towards.length().max(size / 4.0))
            }
            None => towards.dot(camera.forward()),
        };
        distance.max(size * 1e-4).max(1e-9)
    }

    /// With the stray samples that the layers' own bounds leave out, so that none is cut off.
    fn utmost_bounds(&self) -> WorldBox {
        let mut bounds = self.layers().bounds();
        for (layer, ground) in self.layers().terrains() {
            let shown = |height: f32| layer.transform.to_world(DVec3::Y * f64::from(height)).y;
            bounds.min.y = bounds.min.y.min(shown(ground.terrain.summary.min));
            bounds.max.y = bounds.max.y.max(shown(ground.terrain.summary.max));
        }
        bounds
    }

    /// The part of everything that a parallel view may reach. The box around a whole planet is as deep as it is wide, and
    /// so would tell nothing of where the view meets the ground.
    fn within_prism(&self, View { camera, size, .. }: View, pixel: DVec2) -> WorldBox {
        let (mut bounds, sine) = (self.utmost_bounds(), -camera.pitch.sin());
        let Some(surface) = self.earth().surface().filter(|_| sine > 0.0) else { return bounds };
        let (half, depth) =
            (size.as_dvec2() * pixel / 2.0, (camera.eye.y - bounds.min.y).max(bounds.max.y - camera.eye.y));
        let on_flat_ground = half.x + (half.y + depth) / sine;
        // Ground that falls away is met farther off: within this limit, by less than as much again.
        if on_flat_ground < surface.ellipsoid.equatorial * sine.min(0.2) / 4.0 {
            let reach = (2.0 * on_flat_ground / self.earth().true_scale(camera.eye)).extend(f64::MAX).xzy();
            let [min, max] = [camera.eye - reach, camera.eye + reach];
            let WorldBox { min: first, max: last } = bounds;
            bounds = WorldBox { min: min.clamp(first, last), max: max.clamp(first, last) };
            if surface.goes_round() && reach.x < (last.x - first.x) / 2.0 {
                (bounds.min.x, bounds.max.x) = (min.x, max.x);
            }
        }
        bounds
    }

    /// Of a box of the world, as offsets in the local space of an eye.
    fn bounds_around(&self, eye: DVec3, bounds: WorldBox) -> Aabb {
        const STEPS: u32 = 4;
        let space = self.earth().around(eye);
        let lattice = (0..=STEPS).flat_map(|x| (0..=STEPS).flat_map(move |z| [0, STEPS].map(|y| [x, y, z])));
        let points = lattice.map(|steps| bounds.min + bounds.size() * DVec3::from(steps.map(f64::from)) / STEPS as f64);
        let Aabb { min, max } = Aabb::around(points.map(|point| (space.local(point) - eye).as_vec3()));
        // Between the points of the lattice, a planet bulges.
        let step = bounds.size().length() / f64::from(STEPS);
        let margin = (space.frame().map_or(0.0, |frame| step * step / (8.0 * frame.radius())) + step * 1e-4) as f32;
        Aabb { min: min - margin, max: max + margin }
    }

    /// In pixels.
    fn panorama_radius(&self) -> f64 {
        f64::from(self.size.x) / TAU
    }

    /// How many pixels below a panorama's middle the level is.
    fn horizon_shift(&self) -> f64 {
        self.camera.pitch.clamp(-STEEPEST_PANORAMA, STEEPEST_PANORAMA).tan() * self.panorama_radius()
    }

    /// The camera's own heading is in the middle.
    pub(super) fn panorama_column(&self, heading: f64) -> f64 {
        (heading - self.camera.heading + PI).rem_euclid(TAU) * self.panorama_radius()
    }

    fn strip(&self, view: View) -> View {
        let aside = view.tile().centre().x - f64::from(view.size.x) / 2.0;
        View {
            camera: Camera { heading: view.camera.heading + aside / self.panorama_radius(), pitch: 0.0, ..view.camera },
            fov: View::fov_for(view.size, self.panorama_radius()),
            shift: dvec2(aside, self.horizon_shift()),
            ..view
        }
    }

    /// In the world's metres.
    pub(super) fn map_pixel(&self) -> DVec2 {
        let metres = |grid: &Grid| self.map_cells.map_or(grid.size.as_dvec2(), |cells| cells.count) * grid.spacing;
        self.layers().ground().map_or(DVec2::ONE, |ground| metres(&ground.terrain.grid) / self.size.as_dvec2())
    }

    /// The X and Z under a point of a map.
    fn on_map(&self, pixel: DVec2) -> DVec2 {
        let corner = self.map_cells.map_or(DVec2::ZERO, |cells| cells.first) - 0.5;
        pixel * self.map_pixel()
            + self.layers().ground().map_or(DVec2::ZERO, |ground| corner * ground.terrain.grid.spacing)
    }

    pub(super) fn map_middle(&self) -> DVec3 {
        let place = self.on_map(self.size.as_dvec2() / 2.0);
        dvec3(place.x, self.layers().bounds().max.y, place.y)
    }

    fn map_view(&self, tile: Tile) -> View {
        let WorldBox { min, max } = self.utmost_bounds();
        let over = |pixel: DVec2| dvec3(self.on_map(pixel).x, max.y, self.on_map(pixel).y);
        let space = self.earth().around(over(tile.centre()));
        let [right, down] = DVec2::AXES.map(|axis| {
            let [before, after] = [-0.5, 0.5].map(|step| space.local(over(tile.centre() + axis * step)));
            (after - before).xz()
        });
        let pixel = dvec2(right.length(), down.length());
        let radius = (tile.size.as_dvec2() * pixel).length() / 2.0;
        let camera = Camera { eye: space.eye, heading: right.to_angle(), pitch: -FRAC_PI_2 };
        View {
            near: -radius,
            far: max.y - min.y + radius,
            part: Some(tile),
            shift: tile.centre() - self.size.as_dvec2() / 2.0,
            // Heights can't be seen from straight above, so the radius leaves them out.
            parallel: Some(focused(pixel, DVec3::Y * (min.y - max.y) / 2.0, radius)),
            ..self.perspective(camera)
        }
    }

    /// In pixels, at the map's corners. It is zero unless terrains on several grids have to be drawn on their planet.
    fn map_tile_error(&self, size: UVec2) -> f64 {
        let height = self.layers().bounds().centre().y;
        let errors = Tile::whole(self.size - size).corners().into_iter().flat_map(|first| {
            let view = self.map_view(Tile { first: first.as_uvec2(), size });
            let space = self.earth().around(view.camera.eye);
            view.tile().corners().map(|corner| {
                let place = self.on_map(corner);
                view.pixel(space.local(dvec3(place.x, height, place.y))).map_or(0.0, |pixel| pixel.distance(corner))
            })
        });
        errors.fold(0.0, f64::max)
    }
}

/// The radius is rounded up in coarse steps, since each change of it makes the mesh anew.
fn focused(pixel: DVec2, focus: DVec3, radius: f64) -> Parallel {
    let metres = pixel.element_product().sqrt();
    let pixels = (((radius / metres).max(64.0).log2() * 4.0).ceil() / 4.0).exp2();
    Parallel { pixel, focus, radius: pixels * metres }
}
