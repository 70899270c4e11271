//! What lies on either side of a point of a terrain's outline.

use glam::{DVec2, DVec3, Vec4, dvec2};

use super::Ball;
use super::ground_mask::triangle_at;
use super::outline::OutlinePoint;
use super::placed::PlacedTerrain;

/// A gap of up to this many of a neighbour's cells is bridged. Tiles of a set are a cell apart at most.
pub const WIDEST_GAP: f64 = 1.1;
/// The cosine of the widest angle between an edge's normal and the way to its neighbour.
const LEAST_FACING: f64 = 0.3;

/// A point of the ground where a rim meets it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bank {
    pub point: DVec3,
    pub up: DVec3,
    /// As shown.
    pub height: f64,
    /// Along that ground, away from the rim.
    pub inland: DVec3,
    /// The (column, row) on the rim's own terrain that it is shaded and cut as.
    pub place: DVec2,
    /// How that changes for a metre inland, on the rim's own terrain.
    pub inland_steps: DVec2,
    pub tangent: Vec4,
    /// How far above `point` it is drawn. Only a flap is.
    pub rise: f64,
}

impl Bank {
    /// `point` is over a `place` of the `terrain`.
    fn on(terrain: &PlacedTerrain, place: DVec2, point: DVec3, inland: DVec3) -> Self {
        let up = terrain.up(place);
        Self {
            point,
            up,
            height: (point - terrain.point(place, 0.0)).dot(up),
            inland,
            place,
            inland_steps: DVec2::ZERO,
            rise: 0.0,
            tangent: terrain.tangent(place).as_vec4(),
        }
    }
}

/// What a rim goes across to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    pub far: Bank,
    /// On the diagonal of a seam's cell, which is two triangles like any other.
    pub fold: Option<Bank>,
}

/// A cross-section of a rim.
#[derive(Clone, Copy, Debug)]
pub(super) struct Station {
    pub near: Bank,
    /// Level, and away from the ground.
    pub normal: DVec3,
    pub crossing: Option<Crossing>,
    /// Whether another rim has the ground here: that of a finer terrain, or of the seam's other side.
    pub is_covered: bool,
}

pub(super) struct StationFinder<'a> {
    /// The finest first.
    pub terrains: &'a [PlacedTerrain],
    pub own: usize,
}

impl StationFinder<'_> {
    pub fn own(&self) -> &PlacedTerrain {
        &self.terrains[self.own]
    }

    /// For stations that are `step` cells apart.
    pub fn station(&self, at: OutlinePoint, step: f64) -> Station {
        let own = self.own();
        let metres = step * own.terrain.grid.mean_spacing();
        let level = own.level_for(metres * 1.001);
        let (point, up) = (own.ground_or_mean(at.place, level), own.up(at.place));
        let reach = self.reach(at, step);
        let inside = (at.place - at.normal * reach).clamp(DVec2::ZERO, own.last());
        let normal = (own.point(at.place, 0.0) - own.point(inside, 0.0)).reject_from_normalized(up).normalize_or_zero();
        let (inland, length) =
            own.ground(inside, level).map_or(-normal * 2.0 * metres, |inside| inside - point).normalize_and_length();
        let inland_steps = if length > 0.0 { (inside - at.place) / length } else { DVec2::ZERO };
        let near = Bank { inland_steps, ..Bank::on(own, at.place, point, inland) };
        let mut station = Station { near, normal, crossing: None, is_covered: false };

        let pole = own.poles[usize::from(at.outward.y > 0.0)].filter(|_| at.outward.y != 0.0);
        if let Some(pole) = pole {
            // Even a row that is the pole itself needs flaps, since a coarse mesh may have no vertex there.
            let far = Bank::on(own, at.place.with_y(pole.row), pole.point, normal);
            station.crossing = Some(Crossing { far, fold: None });
        } else if let Some(lap) = own.lap().filter(|_| at.outward.x != 0.0 && at.outward.y == 0.0) {
            station.is_covered = at.outward.x < 0.0;
            station.crossing = if station.is_covered { None } else { self.across_seam(&station, lap, reach, level) };
        } else {
            let foot = own.point(at.place, 0.0);
            let is_near = |other: &PlacedTerrain| other.ball.meets(Ball { centre: foot, radius: other.ball.radius });
            let covers = |finer: &PlacedTerrain| {
                let level = finer.level_for(metres);
                finer.place_of(point, level).is_some_and(|at| finer.is_in_area(at) && finer.height(at, level).is_some())
            };
            station.is_covered = self.terrains[..self.own].iter().filter(|finer| is_near(finer)).any(covers);
            station.crossing = self.across_to_another(&station, at, metres, is_near);
        }
        station
    }

    /// How many cells inland the slope of a bank is taken over: two steps, or more where columns crowd near a pole.
    fn reach(&self, at: OutlinePoint, step: f64) -> f64 {
        let (own, cells) = (self.own(), 2.0 * step);
        let Some(lap) = own.lap().filter(|_| at.normal.y == 0.0) else { return cells };
        let column = own.point(at.place, 0.0).distance(own.point(at.place - at.normal, 0.0));
        (cells * own.terrain.grid.mean_spacing() / column).min(lap / 8.0).max(cells)
    }

    fn across_seam(&self, station: &Station, lap: f64, reach: f64, level: u32) -> Option<Crossing> {
        let (own, from) = (self.own(), station.near.place);
        let bank = |place: DVec2| {
            let point = own.ground(place, level)?;
            let inland = own.ground(place + DVec2::X * reach, level).map(|inland| (inland - point).normalize());
            Some(Bank::on(own, place, point, inland.unwrap_or(station.normal)))
        };
        let [(first, _), ..] = triangle_at(dvec2(from.x + 0.5, from.y));
        let share = (f64::from(first.x) - from.x - from.y.fract()).abs();
        let far = from.with_x(lap.max(from.x));
        Some(Crossing { far: bank(far)?, fold: bank(from.lerp(far, share)) })
    }

    /// To the finest terrain that has ground under the edge of this one's area, or across a narrow gap from it. If
    /// that is a finer one, the join is its to make.
    fn across_to_another(
        &self,
        station: &Station,
        at: OutlinePoint,
        metres: f64,
        is_near: impl Fn(&PlacedTerrain) -> bool,
    ) -> Option<Crossing> {
        if self.terrains.len() == 1 {
            return None;
        }
        let (own, place) = (self.own(), at.place + at.outward / 2.0);
        let beyond = station.near.point + own.point(place, 0.0) - own.point(at.place, 0.0);
        let bank = |other: &PlacedTerrain| {
            let level = other.level_for(metres);
            let under = other.place_of(beyond, level)?;
            let there = other.nearest_drawn(under);
            let gap = (there - under).abs();
            let gap = if other.lap().is_some() { gap.y } else { gap.max_element() };
            let point = if gap <= WIDEST_GAP { other.ground(there, level)? } else { return None };
            let span = (point - station.near.point).reject_from_normalized(station.near.up);
            let is_neighbour =
                span.normalize_or_zero().dot(station.normal) > LEAST_FACING && span.length() < own.ball.radius;
            if gap > 0.0 && !is_neighbour {
                return None;
            }
            let onward = other.place_of(point + station.normal * 2.0 * metres, level);
            let onward = onward.and_then(|place| other.ground(other.nearest_drawn(place), level));
            let inland = onward.and_then(|onward| (onward - point).try_normalize()).unwrap_or(station.normal);
            Some(Bank { place, tangent: station.near.tangent, ..Bank::on(other, there, point, inland) })
        };
        let mut others = self.terrains.iter().enumerate().filter(|&(index, other)| index != self.own && is_near(other));
        let (index, far) = others.find_map(|(index, other)| Some((index, bank(other)?)))?;
        (index > self.own).then_some(Crossing { far, fold: None })
    }
}
