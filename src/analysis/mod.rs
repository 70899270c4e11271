//! Measuring: distances and the ground's profile between two points.

use glam::{DVec3, Vec3Swizzles};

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
}

impl Measurement {
    pub fn new(ends @ [from, to]: [Spot; 2], ground: GroundHeight) -> Self {
        // Between points on a model, the terrain below says nothing.
        let count = if ends.iter().all(Spot::is_on_ground) { PROFILE_POINTS } else { 0 };
        let places = (0..count).map(|i| from.point.lerp(to.point, f64::from(i) / f64::from(PROFILE_POINTS - 1)));
        Self { ends, profile: places.map(|place| Some(place.with_y(ground(place)?))).collect() }
    }

    /// Between the same places on other ground. `None` if an end was on a model, or has no ground now.
    pub fn moved_to(&self, ground: GroundHeight) -> Option<Self> {
        let [from, to] = self.ends.map(|end| end.moved_to(ground));
        Some(Self::new([from?, to?], ground))
    }

    pub fn level_distance(&self) -> f64 {
        self.ends[0].point.xz().distance(self.ends[1].point.xz())
    }

    /// The profile's stretches that have ground at both ends.
    pub fn segments(&self) -> impl Iterator<Item = [DVec3; 2]> {
        self.profile.windows(2).filter_map(|pair| Some([pair[0]?, pair[1]?]))
    }

    pub fn ground_distance(&self) -> f64 {
        self.segments().map(|[from, to]| from.distance(to)).sum()
    }
}
