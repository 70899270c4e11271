//! A coordinate reference system: between a map's coordinates and places on its planet.

use glam::DVec2;
use serde::{Deserialize, Serialize};

use super::datum::{Accuracy, DatumShift};
use super::projection::Projection;
use super::{Ellipsoid, Place};

/// What a file says of a system besides, or in place of, its EPSG code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// A PROJ string.
    pub text: Option<String>,
    /// The EPSG code of its datum.
    pub datum: Option<u32>,
}

impl Definition {
    /// By the code if that is a known one.
    pub fn projection(&self, epsg: Option<u32>) -> Option<Projection> {
        epsg.and_then(Projection::by_code).or_else(|| Projection::by_definition(self.text.as_ref()?, self.datum))
    }
}

/// A system as one grid uses it: in that grid's unit, and with the one datum shift that suits its middle, so that the
/// conversions are smooth.
pub struct Crs {
    projection: Projection,
    shift: DatumShift,
    /// The projection's metres or degrees in one of the grid's units.
    scale: f64,
    middle: DVec2,
    period: Option<f64>,
}

impl Crs {
    /// `metres_per_unit` is `None` for degrees, which are those of WGS 84 unless the system says otherwise. Gives `None`
    /// if the system is not known, or does not reach the `middle` of the grid.
    pub fn new(
        epsg: Option<u32>,
        definition: &Definition,
        metres_per_unit: Option<f64>,
        middle: DVec2,
    ) -> Option<Self> {
        let suits = |projection: &Projection| projection.metres_per_unit().is_some() == metres_per_unit.is_some();
        let projection = match definition.projection(epsg).filter(suits) {
            None if metres_per_unit.is_none() => Projection::wgs_84(),
            stated => stated?,
        };
        // A file may name a system by its code, and yet measure in another unit than that system does.
        let scale = metres_per_unit.unwrap_or(1.0);
        let place = projection.inverse(middle * scale).filter(|_| projection.reaches(middle * scale))?;
        let shift = projection.datum.shift_at(place, epsg.is_some());
        let period = projection.period().map(|period| period / scale);
        Some(Self { projection, shift, scale, middle, period })
    }

    /// That of WGS 84 for any map of the Earth.
    pub fn ellipsoid(&self) -> Ellipsoid {
        self.projection.datum.planet()
    }

    /// With a longitude from −180° to 180°. `None` where the projection does not reach.
    pub fn place(&self, map: DVec2) -> Option<Place> {
        Some(self.shift.apply(self.projection.inverse(map * self.scale)?))
    }

    /// On a map that repeats, the point that is nearest to the grid's middle.
    pub fn map(&self, place: Place) -> Option<DVec2> {
        self.project(self.shift.undo(place))
    }

    fn project(&self, on_own_datum: Place) -> Option<DVec2> {
        let map = self.projection.forward(on_own_datum)? / self.scale;
        let laps = self.period.map_or(0.0, |period| ((self.middle.x - map.x) / period).round() * period);
        Some(map + DVec2::X * laps)
    }

    /// From this map to another. Two on one datum need no shift, so they agree exactly.
    pub fn convert(&self, map: DVec2, to: &Self) -> Option<DVec2> {
        if self.shares_datum(to) {
            to.project(self.projection.inverse(map * self.scale)?)
        } else {
            to.map(self.place(map)?)
        }
    }

    pub fn shares_datum(&self, other: &Self) -> bool {
        self.projection.datum.is_same(&other.projection.datum)
    }

    /// Map units in one turn of the planet, if x repeats: in degrees, and on cylindrical projections.
    pub fn period(&self) -> Option<f64> {
        self.period
    }

    /// Of the shift to WGS 84.
    pub fn accuracy(&self) -> Accuracy {
        self.shift.accuracy
    }
}
