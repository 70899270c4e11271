//! Measuring: distances and the ground's profile between two points; and viewsheds.

pub mod viewshed;

use glam::{DVec3, Vec3Swizzles};

use crate::geo::{Geodesic, Surface};

const PROFILE_POINTS: u32 = 256;

/// The height of the ground under a point, with no exaggeration.
pub type GroundHeight<'a> = &'a dyn Fn(DVec3) -> Option<f64>;

/// A point on a surface, with no exaggeration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spot {
    pub point: DVec3,
    /// The height of the ground that carries it.
    pub footing: f64,
}

impl Spot {
    pub fn on_ground(point: DVec3) -> Self {
        Self { point, footing: point.y }
    }

    pub fn is_on_ground(&self) -> bool {
        self.footing == self.point.y
    }

    /// The same place on other ground, if it was on the ground and there is some there.
    pub fn moved_to(self, ground: GroundHeight) -> Option<Self> {
        if !self.is_on_ground() {
            return None;
        }
        Some(Self::on_ground(self.point.with_y(ground(self.point)?)))
    }
}

/// In metres, with no exaggeration.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub ends: [Spot; 2],
    /// The ground under evenly spaced points from one end to the other. `None` over a void.
    pub profile: Vec<Option<DVec3>>,
    /// On the map: over the ellipsoid, if the ground has a place.
    pub level_distance: f64,
    pub direct_distance: f64,
    /// Up and down the profile, with voids left out.
    pub ground_distance: f64,
    /// At the start, in degrees clockwise from true north or, with no place, from the grid's.
    pub bearing: f64,
}

impl Measurement {
    /// `grid` is the one that the points' coordinates are on, if it has a place. The way is then a geodesic.
    pub fn new(ends: [Spot; 2], grid: Option<&Surface>, ground: GroundHeight) -> Self {
        let [from, to] = ends.map(|end| end.point);
        let route = grid.map(|grid| {
            let [start, end] = [from, to].map(|point| grid.place(point.xz() / grid.spacing));
            (grid, Geodesic::new(grid.ellipsoid, start, end))
        });
        let point_at = |share| match &route {
            Some((grid, geodesic)) if 0.0 < share && share < 1.0 => grid.flat_point(geodesic.place(share), 0.0),
            _ => Some(from.lerp(to, share)),
        };
        let in_space = |point: DVec3| grid.map_or(point, |grid| grid.point(point.xz() / grid.spacing, point.y));
        let distance = |[from, to]: [DVec3; 2]| in_space(from).distance(in_space(to));

        // Between points on a model, the terrain below says nothing.
        let count = if ends.iter().all(Spot::is_on_ground) { PROFILE_POINTS } else { 0 };
        let points = (0..count).map(|i| point_at(f64::from(i) / f64::from(PROFILE_POINTS - 1)));
        let profile = points.map(|point| point.and_then(|point| Some(point.with_y(ground(point)?)))).collect();
        let (level_distance, bearing) = match &route {
            Some((_, geodesic)) => (geodesic.length, geodesic.bearing),
            None => (from.xz().distance(to.xz()), (to.x - from.x).atan2(from.z - to.z).to_degrees().rem_euclid(360.0)),
        };
        let direct_distance = distance([from, to]);
        let measured = Self { ends, profile, level_distance, direct_distance, ground_distance: 0.0, bearing };
        Self { ground_distance: measured.segments().map(distance).sum(), ..measured }
    }

    /// Between the same places on other ground. `None` if an end was on a model, or has no ground now.
    pub fn moved_to(&self, grid: Option<&Surface>, ground: GroundHeight) -> Option<Self> {
        let [from, to] = self.ends.map(|end| end.moved_to(ground));
        Some(Self::new([from?, to?], grid, ground))
    }

    /// The profile's stretches that have ground at both ends.
    pub fn segments(&self) -> impl Iterator<Item = [DVec3; 2]> {
        self.profile.windows(2).filter_map(|pair| Some([pair[0]?, pair[1]?]))
    }
}
