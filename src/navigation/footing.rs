//! Finds a floor for a walker to start on, so that walking never begins with a fall or on thin air.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::Surroundings;
use crate::collision::{Gait, Search, Sweep};

/// With no floor under the eye, this many places a side are tried over each model.
const PLACES_A_SIDE: u32 = 24;
/// Steps of this many radii lead away from the edge of the ground.
const INSET: f64 = 4.0;

/// Which of the floors at one place to take.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Storey {
    /// The first below the eye, or failing that, the first above it.
    Below,
    /// The one that needs the least change of height, for a walker whose surroundings have been replaced.
    Nearest,
}

/// Where a vertical line passes through a face.
#[derive(Clone, Copy)]
struct Crossing {
    height: f64,
    /// The upward part of the face's unit normal.
    rise: f64,
}

/// Collects the faces that a vertical sweep's line crosses. Heights are from the start of the sweep.
struct Column(Vec<Crossing>);

impl Search for Column {
    fn limit(&self) -> f64 {
        1.0
    }

    fn triangle(&mut self, [a, b, c]: [DVec3; 3]) {
        let normal = (b - a).cross(c - a);
        let weights = [(b, c), (c, a), (a, b)].map(|(from, to)| from.cross(to).y / normal.y);
        if normal.y != 0.0 && weights.iter().all(|&weight| weight >= -1e-9) {
            self.0.push(Crossing { height: normal.dot(a) / normal.y, rise: normal.normalize().y });
        }
    }
}

pub(super) struct FloorFinder<'a, S> {
    pub among: &'a S,
    pub gait: Gait,
}

impl<S: Surroundings> FloorFinder<'_, S> {
    /// The eye of a walker who stands on the floor that best suits `eye`. `None` if there is no floor anywhere.
    ///
    /// A floor faces up and a level's roof faces down, so from above a level this goes inside. Only where no face is
    /// wound as a floor does either side count.
    pub fn stand(&self, eye: DVec3, storey: Storey) -> Option<DVec3> {
        let under_or_near = |takes_backs: bool| {
            let stand_at = |place: DVec2| self.stand_at(DVec3::new(place.x, eye.y, place.y), storey, takes_backs);
            stand_at(eye.xz()).or_else(|| self.places_around(eye).into_iter().find_map(stand_at))
        };
        under_or_near(false).or_else(|| under_or_near(true))
    }

    /// Whether there is anything at all to land on. A crack is not enough to fall through.
    pub fn is_over_anything(&self, eye: DVec3) -> bool {
        let depth = (eye.y - self.among.bounds().min.y).max(0.0) + 1.0;
        let fall = Sweep { from: eye, motion: DVec3::NEG_Y * depth, radius: self.gait.radius / 4.0 };
        self.among.sweep_onto(fall, f64::NEG_INFINITY).is_some()
    }

    fn stand_at(&self, eye: DVec3, storey: Storey, takes_backs: bool) -> Option<DVec3> {
        let crossings = self.crossings(eye);
        let is_floor = |floor: &&Crossing| {
            let rise = if takes_backs { floor.rise.abs() } else { floor.rise };
            // Faces as close as this are one floor: a rug, or a sheet with two sides.
            let body = floor.height + self.gait.radius / 10.0..floor.height + self.gait.eye_height;
            rise >= self.gait.least_rise() && !crossings.iter().any(|other| body.contains(&other.height))
        };
        let floors = crossings.iter().filter(is_floor).map(|floor| floor.height);
        // From inside a room, the floors beyond its own are out of reach, however that is wound.
        let is_enclosed = crossings.iter().any(|ceiling| ceiling.height > eye.y);
        let below = crossings.iter().map(|face| face.height).filter(|&height| height <= eye.y).reduce(f64::max);
        let own_floor = below.filter(|&floor| is_enclosed && eye.y - floor <= self.gait.body_height());
        // The bits of floats that are not negative sort as their values do.
        let cost = |floor: f64| match storey {
            Storey::Below => (floor > eye.y, (eye.y - floor).abs().to_bits()),
            Storey::Nearest => (false, (eye.y - self.gait.eye_height - floor).abs().to_bits()),
        };
        let floor = own_floor.filter(|_| storey == Storey::Below).or(floors.min_by_key(|&floor| cost(floor)))?;
        Some(eye.with_y(floor + self.gait.eye_height))
    }

    /// Of the vertical line through a point, from the top of the world to the bottom.
    fn crossings(&self, point: DVec3) -> Vec<Crossing> {
        let bounds = self.among.bounds();
        let from = point.with_y(bounds.max.y + 1.0);
        let motion = DVec3::NEG_Y * (bounds.size().y + 2.0);
        let mut column = Column(Vec::new());
        self.among.search(Sweep { from, motion, radius: self.gait.radius / 100.0 }, &mut column);
        column.0.into_iter().map(|crossing| Crossing { height: crossing.height + from.y, ..crossing }).collect()
    }

    /// Places over the models and over all the rest, nearest first.
    fn places_around(&self, eye: DVec3) -> Vec<DVec2> {
        let mut places = Vec::new();
        for bounds in self.among.model_bounds().chain([self.among.bounds()]) {
            let (low, size) = (bounds.min.xz(), bounds.size().xz());
            let inset = DVec2::splat(INSET * self.gait.radius).min(size / 2.0);
            places.push(eye.xz().min(low + size - inset).max(low + inset));
            let cells = (0..PLACES_A_SIDE.pow(2)).map(|i| glam::uvec2(i % PLACES_A_SIDE, i / PLACES_A_SIDE));
            places.extend(cells.map(|cell| low + size * (cell.as_dvec2() + 0.5) / f64::from(PLACES_A_SIDE)));
        }
        places.sort_by_key(|place| place.distance_squared(eye.xz()).to_bits());
        places
    }
}
