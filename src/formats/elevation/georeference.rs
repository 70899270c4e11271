//! Where a file says that it lies, and the ground metres between its samples that follow.

use glam::{DAffine2, DVec2, UVec2};

use super::numbers::{brief, is_positive};
use crate::terrain::{MapFrame, MapUnit};

pub const WGS_84: u32 = 4326;
pub const WEB_MERCATOR: u32 = 3857;
const WORLD_MERCATOR: u32 = 3395;
pub const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
/// The closest that a survey's samples are, in metres.
const FINEST_SURVEY: f64 = 0.005;
pub const FOOT: f64 = 0.3048;
pub const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// Files state any part of this, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Georeference {
    /// From the file's (column, row) to that sample's centre.
    pub map_from_sample: Option<DAffine2>,
    pub unit: Option<MapUnit>,
    pub epsg: Option<u32>,
    /// Of a map in angles, until [`Self::in_degrees`] has applied it.
    #[serde(skip)]
    pub degrees_per_unit: Option<f64>,
    /// Metres per unit of height. Negative for depths.
    pub vertical_unit: Option<f64>,
    /// The radius in metres, if this is a map of another world.
    pub globe: Option<f64>,
    /// Ground metres between the samples of a raster that is on no map.
    pub spacing: Option<DVec2>,
}

impl Georeference {
    /// Fills the gaps from `other`.
    pub fn or(self, other: Self) -> Self {
        let system = if self.unit.is_some() { self } else { other };
        Self {
            map_from_sample: self.map_from_sample.or(other.map_from_sample),
            unit: system.unit,
            degrees_per_unit: system.degrees_per_unit,
            epsg: self.epsg.or(system.epsg),
            vertical_unit: self.vertical_unit.or(other.vertical_unit),
            globe: self.globe.or(system.globe),
            spacing: self.spacing.or(other.spacing),
        }
    }

    /// With the map's grads, seconds or radians as degrees.
    pub fn in_degrees(self) -> Self {
        // Files give a degree's size in radians, to a few digits, and degrees must stay exact.
        let scale = self.degrees_per_unit.filter(|scale| (scale - 1.0).abs() > 0.05).unwrap_or(1.0);
        let scaled = self.map_from_sample.map(|map| DAffine2::from_scale(DVec2::splat(scale)) * map);
        Self { map_from_sample: scaled.filter(is_usable), degrees_per_unit: None, ..self }
    }

    pub fn is_in_feet(&self) -> bool {
        matches!(self.unit, Some(MapUnit::Metres(unit)) if (unit - FOOT).abs() < 1e-3)
    }

    /// `relief`, from the lowest value to the highest, helps to guess a unit that is not stated.
    pub fn frame(&self, size: UVec2, relief: f64) -> Option<MapFrame> {
        let map_from_sample = self.map_from_sample?;
        let guess =
            if looks_like_degrees(map_from_sample, size, relief) { MapUnit::Degrees } else { MapUnit::Metres(1.0) };
        let epsg = self.epsg.or((self.unit.is_none() && guess == MapUnit::Degrees).then_some(WGS_84));
        Some(MapFrame { map_from_sample, unit: self.unit.unwrap_or(guess), epsg })
    }

    /// Ground metres between the samples of `frame`, and the assumption behind them.
    pub fn spacing_in(&self, frame: &MapFrame, size: UVec2) -> (DVec2, Option<String>) {
        let spacing = match self.globe {
            Some(radius) if frame.unit == MapUnit::Degrees => spacing_on(frame, size, radius, 0.0),
            _ => ground_spacing(frame, size),
        };
        let (reason, place) = match (self.unit, frame.unit) {
            (None, MapUnit::Degrees) => ("have no stated unit and look like degrees".into(), " at the middle latitude"),
            (None, _) => ("have no stated unit and are taken as metres".into(), ""),
            (_, MapUnit::Degrees) => ("are in degrees".into(), " at the middle latitude"),
            _ if matches!(frame.epsg, Some(WEB_MERCATOR | WORLD_MERCATOR)) => {
                ("are in Mercator".into(), " at the middle latitude")
            }
            (_, MapUnit::Metres(1.0)) => return (spacing, None),
            (_, MapUnit::Metres(unit)) => (format!("are in units of {} m", brief(unit)), ""),
        };
        let (x, z) = (brief(spacing.x), brief(spacing.y));

        let assumption =
            format!("Map coordinates {reason}, so samples are {x} by {z} m apart{place}; change that with --spacing.");
        (spacing, Some(assumption))
    }
}

pub fn is_usable(transform: &DAffine2) -> bool {
    transform.is_finite() && transform.matrix2.determinant().is_normal()
}

/// The radius, unless it is one of the Earth's.
pub fn other_globe(radius: f64) -> Option<f64> {
    Some(radius).filter(|radius| is_positive(radius) && (radius / EQUATORIAL_RADIUS - 1.0).abs() > 0.01)
}

/// From a transform that gives the outer corner of each sample to one that gives its centre.
pub fn centred(map_from_corner: DAffine2) -> DAffine2 {
    map_from_corner * DAffine2::from_translation(DVec2::splat(0.5))
}

/// A grid whose columns run east and rows south, from the centre of its first sample.
pub fn north_up(first: DVec2, step: DVec2) -> DAffine2 {
    DAffine2::from_cols(DVec2::X * step, DVec2::NEG_Y * step, first)
}

/// Ground metres between samples in the middle of a grid on the Earth.
pub fn ground_spacing(frame: &MapFrame, size: UVec2) -> DVec2 {
    spacing_on(frame, size, EQUATORIAL_RADIUS, FLATTENING)
}

fn spacing_on(frame: &MapFrame, size: UVec2, radius: f64, flattening: f64) -> DVec2 {
    let middle = frame.map_from_sample.transform_point2((size - 1).as_dvec2() / 2.0);
    let metres_per_radian = |latitude: f64| {
        let eccentricity_squared = flattening * (2.0 - flattening);
        let w = 1.0 - eccentricity_squared * latitude.sin().powi(2);
        DVec2::new(latitude.cos(), (1.0 - eccentricity_squared) / w) * radius / w.sqrt()
    };
    let metres_per_unit = match frame.unit {
        MapUnit::Degrees => metres_per_radian(middle.y.to_radians()) * 1_f64.to_radians(),
        _ if frame.epsg == Some(WEB_MERCATOR) => {
            let latitude = (middle.y / radius).sinh().atan();
            metres_per_radian(latitude) * DVec2::new(1.0, latitude.cos()) / radius
        }
        _ if frame.epsg == Some(WORLD_MERCATOR) => {
            let on_sphere = (middle.y / radius).sinh().atan();
            DVec2::splat(metres_per_radian(on_sphere + flattening * (2.0 * on_sphere).sin()).x / radius)
        }
        MapUnit::Metres(unit) => DVec2::splat(unit),
    };
    let axes = frame.map_from_sample.matrix2;
    DVec2::new((axes.x_axis * metres_per_unit).length(), (axes.y_axis * metres_per_unit).length())
}

/// Whether the coordinates could be longitudes and latitudes.
pub fn fits_the_globe(map_from_sample: DAffine2, size: UVec2) -> bool {
    let limit = DVec2::new(360.0, 90.0) + map_from_sample.x_axis.length();
    [UVec2::ZERO, size - 1]
        .iter()
        .all(|sample| map_from_sample.transform_point2(sample.as_dvec2()).abs().cmple(limit).all())
}

/// The grid fits on the globe, and would be absurd in metres: finer than any survey, or taller than it is wide.
fn looks_like_degrees(map_from_sample: DAffine2, size: UVec2, relief: f64) -> bool {
    let step = map_from_sample.x_axis.length();
    let [first, last] = [UVec2::ZERO, size - 1].map(|sample| map_from_sample.transform_point2(sample.as_dvec2()));

    // A made-up grid starts at the origin, and a real one is unlikely to.
    let made_up = first.min(last).abs().max_element() <= step;
    fits_the_globe(map_from_sample, size)
        && (step < FINEST_SURVEY || (step < 1.0 && !made_up && relief > 2.0 * first.distance(last)))
}

/// Metres in a unit of height, by the names that programs write.
pub fn named_unit(name: &str) -> Option<f64> {
    let name = name.trim().to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name.replace("meter", "metre").trim_end_matches('s') {
        _ if has(&["foot", "feet", "ft"]) => Some(if has(&["us", "survey"]) { SURVEY_FOOT } else { FOOT }),
        "m" | "metre" => Some(1.0),
        "dm" | "decimetre" => Some(0.1),
        "cm" | "centimetre" => Some(0.01),
        "mm" | "millimetre" => Some(0.001),
        "km" | "kilometre" => Some(1000.0),
        "fathom" => Some(6.0 * FOOT),
        _ => None,
    }
}

/// The code of a Mercator of the whole world, which is often known only by one of its many names.
pub fn mercator_code(text: &str) -> Option<u32> {
    let text = text.to_lowercase().replace(['_', '-'], " ");
    let has = |names: &[&str]| names.iter().any(|name| text.contains(name));
    let is_web = has(&["pseudo mercator", "web mercator", "google maps", "popular visualisation"]);
    is_web.then_some(WEB_MERCATOR).or(has(&["world mercator"]).then_some(WORLD_MERCATOR))
}

pub fn projection(epsg: u32) -> Option<proj4rs::Proj> {
    proj4rs::Proj::from_epsg_code(epsg.try_into().ok()?).ok()
}
