//! Distances and the ground's profile between two points.

use glam::{DVec3, Vec3Swizzles};

use super::content::{Content, Spot};

const PROFILE_POINTS: u32 = 256;

/// In metres, with no exaggeration.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub ends: [Spot; 2],
    /// The ground under evenly spaced points from one end to the other. `None` over a void.
    pub profile: Vec<Option<DVec3>>,
}

impl Measurement {
    pub(super) fn new(content: &Content, ends @ [from, to]: [Spot; 2]) -> Self {
        // Between points on a model, the terrain below says nothing.
        let count = if ends.iter().all(Spot::is_on_ground) { PROFILE_POINTS } else { 0 };
        let places = (0..count).map(|i| from.point.lerp(to.point, f64::from(i) / f64::from(PROFILE_POINTS - 1)));
        Self { ends, profile: places.map(|place| Some(place.with_y(content.ground_height(place, 1.0)?))).collect() }
    }

    /// Between the same places, on ground that has been read again. `None` if an end was on a model or has no ground now.
    pub(super) fn taken_again(&self, content: &Content) -> Option<Self> {
        let [from, to] = self.ends.map(|end| end.grounded_in(content));
        Some(Self::new(content, [from?, to?]))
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
