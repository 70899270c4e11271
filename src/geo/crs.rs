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

    /// How many columns of a raster go once round the planet, if its rows are parallels.
    pub fn lap(&self, map_from_sample: glam::DAffine2) -> Option<f64> {
        let axes = map_from_sample.matrix2;
        let columns = self.period.filter(|_| axes.x_axis.y == 0.0 && axes.y_axis.x == 0.0)? / axes.x_axis.x.abs();
        // A pixel's size is often given to few digits.
        Some(if (columns - columns.round()).abs() < 0.05 { columns.round() } else { columns })
    }

    /// Of the shift to WGS 84.
    pub fn accuracy(&self) -> Accuracy {
        self.shift.accuracy
    }
}

#[cfg(test)]
mod tests {
    use super::super::Geodesic;
    use super::*;

    const METRE: Option<f64> = Some(1.0);
    const SURVEY_FOOT: Option<f64> = Some(1200.0 / 3937.0);

    /// The coordinates are PROJ 9.5's, with no grid files. `scripts/compare-places` goes through the whole register.
    #[test]
    fn places_are_within_a_metre_of_proj_s() {
        for (epsg, unit, map, [latitude, longitude]) in [
            (32631, METRE, [482804.2, 4372283.6], [39.5, 2.8]),
            (32760, METRE, [483540.6, 5305791.3], [-42.4, 176.8]),
            (3857, METRE, [11131949.1, 8399737.9], [60.0, 100.0]),
            (3395, METRE, [11131949.1, 8362698.5], [60.0, 100.0]),
            (3413, METRE, [994063.6, 1419669.9], [74.1, 100.0]),
            (3031, METRE, [1516077.7, -267325.4], [-75.9, 100.0]),
            (22275, METRE, [51300.7, 2533338.0], [-22.9, 14.5]),
            (22291, METRE, [9894.2, 2998417.6], [-27.1, 30.9]),
            (3844, METRE, [539051.2, 466816.9], [45.7, 25.5]),
            (26717, METRE, [482048.9, 4028123.6], [36.4, -81.2]),
            (4267, None, [-81.2001847, 36.3999174], [36.4, -81.2]),
            (27700, METRE, [284957.8, 568751.7], [55.0, -3.8]),
            (31467, METRE, [3493038.8, 5640525.8], [50.9, 8.9]),
            (21781, METRE, [650488.1, 183416.6], [46.8, 8.1]),
            (2056, METRE, [2650488.1, 1183416.6], [46.8, 8.1]),
            (28992, METRE, [135321.2, 456900.4], [52.1, 5.1]),
            (27572, METRE, [520443.1, 2167185.5], [46.5, 1.3]),
            (4807, None, [-0.4365282, 45.9000421], [45.9, 1.9]),
            (31370, METRE, [145112.5, 121013.1], [50.4, 4.3]),
            (2154, METRE, [444677.6, 6549809.8], [46.0, -0.3]),
            (2263, SURVEY_FOOT, [1233049.7, 268450.5], [40.9, -73.1]),
            (5070, METRE, [-142747.6, 1451137.9], [36.1, -97.6]),
            (3035, METRE, [3797262.5, 3338297.1], [52.9, 2.2]),
            (5514, METRE, [-568557.8, -1152146.8], [49.3, 17.0]),
            (5513, METRE, [1152146.8, 568557.8], [49.3, 17.0]),
            (2193, METRE, [1524422.7, 5449751.7], [-41.1, 172.1]),
            (27200, METRE, [2434378.1, 6011458.2], [-41.1, 172.1]),
            (7855, METRE, [480966.8, 6537132.5], [-31.3, 146.8]),
            (23031, METRE, [400092.4, 4606265.9], [41.6, 1.8]),
            (4230, None, [14.3010755, 53.4006503], [53.4, 14.3]),
            (4301, None, [137.5029183, 32.1964325], [32.2, 137.5]),
            (28404, METRE, [4546689.0, 5919500.6], [53.4, 21.7]),
            (2100, METRE, [473546.9, 4216665.0], [38.1, 23.7]),
            (31256, METRE, [-32437.2, 284674.5], [47.7, 15.9]),
            (3377, METRE, [-6793.3, -4696.3], [2.0, 103.5]),
            (29902, METRE, [173379.9, 227791.4], [53.3, -8.4]),
            (2000, METRE, [285789.8, 2014308.9], [18.2134, -63.079]),
            (4120, None, [23.6713262, 38.1079287], [38.1089, 23.6731]),
            (4815, None, [-0.0450113, 38.1079287], [38.1089, 23.6731]),
            (3374, METRE, [608506.5, 6857882.9], [61.8376, -6.9448]),
            (4904, None, [1.1571849, 39.3972062], [39.3987, -7.9761]),
            (5229, None, [32.9397527, 49.7463147], [49.7456, 15.2719]),
            (8044, METRE, [-92575.8, -12443.3], [48.8711, 14.3072]),
            (8045, METRE, [-70637.6, -9336.0], [48.8441, 16.5015]),
            (6933, METRE, [9648628.0, 6351420.0], [60.0, 100.0]),
        ] {
            let crs = Crs::new(Some(epsg), &Definition::default(), unit, map.into()).unwrap();
            let place = crs.place(map.into()).unwrap();
            let miss = Geodesic::new(crs.ellipsoid(), place, Place { latitude, longitude }).length;
            let return_miss = crs.map(place).unwrap().distance(map.into()) * unit.unwrap_or(1e5);
            assert!(miss < 1.0 && return_miss < 0.01, "EPSG:{epsg}: {miss} m, and {return_miss} m on the way back");
        }
    }

    #[test]
    fn what_is_not_known_is_wgs_84_in_degrees_and_nothing_in_metres() {
        let unknown = Definition::default();
        let eastwards = Crs::new(None, &unknown, None, DVec2::new(180.0, 0.0)).unwrap();
        let place = Place { latitude: 10.0, longitude: -90.0 };
        assert_eq!(
            (eastwards.place(DVec2::new(270.0, 10.0)), eastwards.map(place)),
            (Some(place), Some(DVec2::new(270.0, 10.0)))
        );
        assert!(Crs::new(None, &unknown, METRE, DVec2::ZERO).is_none());
        // With the zone's number in front of the easting.
        assert!(Crs::new(Some(25832), &unknown, METRE, DVec2::new(32.5e6, 5.5e6)).is_none());
    }
}
