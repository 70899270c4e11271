//! The shortest way between two places, over the ellipsoid.

use super::{Ellipsoid, Place};

pub struct Geodesic {
    /// In metres.
    pub length: f64,
    /// At the start, in degrees clockwise from true north.
    pub bearing: f64,
    start: Place,
    solver: proj4rs_geodesic::Geodesic,
}

impl Geodesic {
    pub fn new(Ellipsoid { equatorial, polar }: Ellipsoid, start: Place, end: Place) -> Self {
        let solver = proj4rs_geodesic::Geodesic::new(equatorial, 1.0 - polar / equatorial);
        let (length, bearing, _) = solver.inverse(start.latitude, start.longitude, end.latitude, end.longitude);
        Self { length, bearing: bearing.rem_euclid(360.0), start, solver }
    }

    /// A `share` of the way along.
    pub fn place(&self, share: f64) -> Place {
        let Place { latitude, longitude } = self.start;
        let (latitude, longitude, _) = self.solver.direct(latitude, longitude, self.bearing, self.length * share);
        Place { latitude, longitude }
    }
}
