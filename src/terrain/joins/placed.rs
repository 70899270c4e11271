//! A terrain among others: its surface as it is drawn, with the cell that closes a globe's seam and the caps on its
//! poles. Places are (column, row).

use std::sync::Arc;

use glam::{DVec2, DVec3, DVec4, IVec2, Vec3Swizzles, dvec2, dvec3};

use super::Ball;
use super::ground_mask::triangle_at;
use crate::geo::{Place, Surface};
use crate::terrain::Terrain;

/// In metres. Cells that sag less than this are taken to follow the planet.
const NEGLIGIBLE_SAG: f64 = 1e-4;
/// A globe's first or last row is closed over the pole if that is within this many rows.
const POLAR_ROWS: f64 = 1.1;

/// How a grid lies in the space that all the terrains share.
#[derive(Clone)]
pub enum Lie {
    /// With its first sample at this point of the world, at height zero.
    Flat(DVec3),
    Curved {
        surface: Arc<Surface>,
        refraction: f64,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Pole {
    /// At or beyond the border.
    pub row: f64,
    pub point: DVec3,
}

pub struct PlacedTerrain {
    pub(super) terrain: Arc<Terrain>,
    lie: Lie,
    height_scale: f64,
    /// Past the first row, and past the last.
    pub(super) poles: [Option<Pole>; 2],
    /// Around all of it, at height zero.
    pub(super) ball: Ball,
}

impl PlacedTerrain {
    pub fn new(terrain: Arc<Terrain>, lie: Lie, height_scale: f64) -> Self {
        let ball = Ball { centre: DVec3::ZERO, radius: f64::INFINITY };
        let mut placed = Self { terrain, lie, height_scale, poles: [None; 2], ball };
        placed.poles = [(0.0, -1.0), (placed.last().y, 1.0)].map(|(row, outward)| placed.find_pole(row, outward));
        let [low, high] = placed.area();
        let lattice =
            (0..81).map(|i| placed.point(low + (high - low) * dvec2((i % 9).into(), (i / 9).into()) / 8.0, 0.0));
        placed.ball = Ball::around(Vec::from_iter(lattice).into_iter()).map_or(ball, Ball::widened);
        placed
    }

    fn find_pole(&self, row: f64, outward: f64) -> Option<Pole> {
        const PROBES: u32 = 64;
        let (Lie::Curved { surface, .. }, Some(_)) = (&self.lie, self.lap()) else { return None };
        let [edge, next] = [row, row - outward].map(|row| surface.place(DVec2::Y * row).latitude);
        let rows = (90.0 - edge.abs()) / (edge - next).abs();
        if rows > POLAR_ROWS {
            return None;
        }
        let ring = (0..PROBES).map(|i| dvec2((self.last().x * f64::from(i) / f64::from(PROBES)).round(), row));
        let heights: Vec<_> = ring.filter_map(|place| self.height(place, 0)).collect();
        let height = heights.iter().sum::<f64>() / heights.len() as f64;
        let point = DVec3::Z * (surface.ellipsoid.polar + height) * edge.signum();
        point.is_finite().then_some(Pole { row: row + outward * rows.max(0.0), point })
    }

    /// The last sample.
    pub(super) fn last(&self) -> DVec2 {
        (self.terrain.grid.size - 1).as_dvec2()
    }

    /// How many columns go round the planet, if it has that many.
    pub(super) fn lap(&self) -> Option<f64> {
        match &self.lie {
            Lie::Curved { surface, .. } if surface.goes_round() => surface.lap,
            _ => None,
        }
    }

    /// The corners of what it stands for. A sample stands for the half cell all round it, so that tiles which abut
    /// leave nothing of a coarser terrain between them.
    pub(super) fn area(&self) -> [DVec2; 2] {
        let [west, east] = self.lap().map_or([-0.5, self.last().x + 0.5], |lap| [-1.0, lap.max(self.last().x)]);
        let [north, south] = self.poles.map(|pole| pole.map(|pole| pole.row));
        [dvec2(west, north.unwrap_or(-0.5)), dvec2(east, south.unwrap_or(self.last().y + 0.5))]
    }

    pub(super) fn is_in_area(&self, place: DVec2) -> bool {
        let [low, high] = self.area();
        (place.cmpge(low) & place.cmple(high)).all()
    }

    pub(super) fn is_whole_planet(&self) -> bool {
        self.poles.iter().all(Option::is_some) && self.terrain.summary.voids == 0
    }

    /// The nearest place that is within the border, the seam or a cap.
    pub(super) fn nearest_drawn(&self, place: DVec2) -> DVec2 {
        let [north, south] = self.poles.map(|pole| pole.map(|pole| pole.row));
        let column = self.lap().map_or(place.x.clamp(0.0, self.last().x), |lap| place.x.rem_euclid(lap));
        dvec2(column, place.y.clamp(north.unwrap_or(0.0), south.unwrap_or(self.last().y)))
    }

    /// The level whose samples are at most this many metres apart.
    pub(super) fn level_for(&self, metres: f64) -> u32 {
        ((metres / self.terrain.grid.mean_spacing()).max(1.0) as u32).ilog2().min(self.terrain.grid.depth())
    }

    /// `height` is as it is shown.
    pub(super) fn point(&self, place: DVec2, height: f64) -> DVec3 {
        match &self.lie {
            Lie::Flat(origin) => origin + dvec3(place.x, height, place.y) * self.terrain.grid.scale(1.0),
            Lie::Curved { surface, .. } => surface.point(place, height),
        }
    }

    pub(super) fn up(&self, place: DVec2) -> DVec3 {
        match &self.lie {
            Lie::Flat(_) => DVec3::Y,
            Lie::Curved { surface, .. } => surface.up(place),
        }
    }

    /// As it is shown, at the nearest place within the border. It is exact unless that would read the disk for more
    /// detail than `level` has. `None` over a void.
    pub(super) fn height(&self, place: DVec2, level: u32) -> Option<f64> {
        let at_level = |level: u32| {
            let last = self.terrain.grid.size_at(level).as_ivec2() - 1;
            let corners = triangle_at(place.clamp(DVec2::ZERO, self.last()) / f64::from(1 << level));
            let weighted = |(corner, weight): (IVec2, f64)| {
                f64::from(self.terrain.height(corner.min(last).as_uvec2() << level)) * weight
            };
            Some(with_weight(corners).map(weighted).sum::<f64>() * self.height_scale).filter(|height| !height.is_nan())
        };
        let exact = if self.terrain.is_paged() && level > 0 { None } else { at_level(0) };
        exact.or_else(|| at_level(level))
    }

    /// Whether a level's flat triangles are far enough from the planet's curve to tell.
    fn sags(&self, level: u32) -> bool {
        level == 0 && matches!(&self.lie, Lie::Curved { surface, .. } if surface.sag(1.0, [0.0; 2]) > NEGLIGIBLE_SAG)
    }

    /// On its triangles, or as high as their nearest edge. `None` over a void.
    pub(super) fn ground(&self, place: DVec2, level: u32) -> Option<DVec3> {
        let last = self.last();
        let place = place.with_x(self.lap().map_or(place.x, |lap| place.x.rem_euclid(lap)));
        let edge = place.with_y(place.y.clamp(0.0, last.y));
        if let Some(pole) = self.poles[usize::from(place.y > last.y)].filter(|_| place.y != edge.y) {
            let share = ((place.y - edge.y).abs() / (pole.row - edge.y).abs()).min(1.0);
            return Some(self.ground(edge, level)?.lerp(pole.point, share));
        }
        let seam = self.lap().filter(|_| place.x > last.x);
        let is_within = (place.cmpge(DVec2::ZERO) & place.cmple(last)).all();
        if seam.is_none() && !(is_within && self.sags(level)) {
            return Some(self.point(place, self.height(place, level)?));
        }
        // The seam is one more cell, whose far side is the first column.
        let column = seam.map_or(place.x, |lap| last.x + (place.x - last.x) / (lap - last.x));
        let mut corners = [(DVec3::ZERO, 0.0); 3];
        for (slot, (corner, weight)) in corners.iter_mut().zip(with_weight(triangle_at(edge.with_x(column)))) {
            let corner = corner.with_x(corner.x % self.terrain.grid.size.x as i32).as_dvec2();
            *slot = (self.point(corner, self.height(corner, level)?), weight);
        }
        let (point, up) = (corners.iter().map(|&(corner, weight)| corner * weight).sum::<DVec3>(), self.up(place));
        // Refraction lifts the corners, and so lifts the flat triangle between them more than it would this point.
        let spread =
            corners.map(|(corner, weight)| (corner - point).reject_from_normalized(up).length_squared() * weight);
        Some(point + up * self.lift(up) * spread.iter().sum::<f64>())
    }

    /// As a [`LevelFrame`](crate::geo::LevelFrame) has it, for an eye near by.
    fn lift(&self, up: DVec3) -> f64 {
        match &self.lie {
            Lie::Flat(_) => 0.0,
            Lie::Curved { surface, refraction } => refraction / (2.0 * surface.ellipsoid.radius_at(Place::under(up))),
        }
    }

    /// As the ground's shader takes it, for a grid so wide that it differs from place to place.
    pub(super) fn tangent(&self, place: DVec2) -> DVec4 {
        match &self.lie {
            Lie::Curved { surface, .. } if surface.is_wide() => {
                let [along_x, along_z] = surface.tangents(place);
                along_x.extend(along_z.length())
            }
            _ => DVec4::ZERO,
        }
    }

    /// As [`Self::ground`], with the mean height for a void.
    pub(super) fn ground_or_mean(&self, place: DVec2, level: u32) -> DVec3 {
        self.ground(place, level).unwrap_or_else(|| self.point(place, self.terrain.summary.mean * self.height_scale))
    }

    /// The place whose ground is straight above or below a point. `None` where its projection doesn't reach.
    pub(super) fn place_of(&self, point: DVec3, level: u32) -> Option<DVec2> {
        let surface = match &self.lie {
            Lie::Flat(origin) => return Some((point - origin).xz() / self.terrain.grid.spacing),
            Lie::Curved { surface, .. } => surface,
        };
        let under = |point: DVec3| surface.sample(surface.ellipsoid.locate(point).0);
        let place = under(point)?;
        // The sides of a large triangle are straight, where its grid's lines curve.
        let drawn = if self.sags(level) && self.is_in_area(place) { self.ground(place, 0) } else { None };
        let drift = drawn.and_then(under).map(|drifted| drifted - place).filter(|drift| drift.length() < 0.25);
        Some(place - drift.unwrap_or_default())
    }
}

/// The corners that count, so that a place on the edge of a void has a height.
fn with_weight(corners: [(IVec2, f64); 3]) -> impl Iterator<Item = (IVec2, f64)> {
    corners.into_iter().filter(|&(_, weight)| weight > 1e-12)
}
