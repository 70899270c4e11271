//! Where a file says that it lies, and the ground metres between its samples that follow.

use glam::{DAffine2, DVec2, UVec2};

use super::numbers::{brief, is_positive};
use crate::formats::assumption::important;
use crate::geo::epsg::WGS_84;
use crate::geo::{Accuracy, Crs, Definition, Ellipsoid};
use crate::terrain::{MapFrame, MapUnit};

/// The closest that a survey's samples are, in metres.
const FINEST_SURVEY: f64 = 0.005;
pub const FOOT: f64 = 0.3048;
pub const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// Files state any part of this, or none.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Georeference {
    /// From the file's (column, row) to that sample's centre.
    pub map_from_sample: Option<DAffine2>,
    pub unit: Option<MapUnit>,
    pub epsg: Option<u32>,
    /// A PROJ string, for systems that have no code.
    pub definition: Option<String>,
    /// The EPSG code of the datum of such a system.
    pub datum: Option<u32>,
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
        let system = if self.unit.is_some() { &self } else { &other };
        Self {
            map_from_sample: self.map_from_sample.or(other.map_from_sample),
            unit: system.unit,
            degrees_per_unit: system.degrees_per_unit,
            epsg: self.epsg.or(system.epsg),
            definition: system.definition.clone(),
            datum: system.datum,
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

    /// All that it says of its system, but for the code.
    pub fn definition(&self) -> Definition {
        let of_globe = || self.globe.map(|radius| format!("+proj=longlat +R={radius}"));
        Definition { text: self.definition.clone().or_else(of_globe), datum: self.datum }
    }

    pub fn is_in_feet(&self) -> bool {
        matches!(self.unit, Some(MapUnit::Metres(unit)) if (unit - FOOT).abs() < 1e-3)
    }

    /// Whether the unit of the coordinates depends on the relief.
    pub fn could_be_degrees(&self, size: UVec2) -> bool {
        self.unit != Some(MapUnit::Degrees)
            && self.map_from_sample.is_some_and(|map| map.x_axis.length() < 1.0 && fits_the_globe(map, size))
    }

    /// Whether the coordinates are called degrees, but lie far off the globe at steps that suit metres.
    pub fn has_false_degrees(&self, size: UVec2) -> bool {
        self.unit == Some(MapUnit::Degrees)
            && self
                .map_from_sample
                .is_some_and(|map| is_far_off_the_globe(map, size) && map.x_axis.length() >= FINEST_SURVEY)
    }

    /// `relief`, in metres from the lowest value to the highest, helps to guess a unit that is unstated or untrue.
    pub fn frame(&self, size: UVec2, relief: f64) -> Option<MapFrame> {
        let map_from_sample = self.map_from_sample?;
        let is_too_fine = map_from_sample.x_axis.length() < FINEST_SURVEY;
        let is_needle = is_needle(map_from_sample, size, relief);
        // A scan on a local grid may really be that fine, or that tall, but hardly both.
        let is_absurd_in_metres = match self.unit {
            None => is_too_fine || is_needle,
            Some(_) => is_needle && (is_too_fine || self.epsg.is_some() || self.definition.is_some()),
        };
        let (unit, epsg) = if self.has_false_degrees(size) {
            (MapUnit::Metres(1.0), None)
        } else if self.could_be_degrees(size) && is_absurd_in_metres {
            (MapUnit::Degrees, Some(WGS_84))
        } else {
            (self.unit.unwrap_or(MapUnit::Metres(1.0)), self.epsg)
        };
        Some(MapFrame { map_from_sample, unit, epsg })
    }

    /// Ground metres between the samples of `frame`, and the assumption behind them.
    pub fn spacing_in(&self, frame: &MapFrame, size: UVec2) -> (DVec2, Option<String>) {
        use MapUnit::{Degrees, Metres};
        let spacing = self.ground_spacing(frame, size);
        let middle = " at the middle latitude";
        let (reason, place, is_guess) = match (self.unit, frame.unit) {
            (None, Degrees) => ("have no stated unit and look like degrees".into(), middle, true),
            (None, _) => ("have no stated unit and are taken as metres".into(), "", false),
            (Some(Degrees), Metres(_)) => {
                ("are labelled as degrees, which they cannot be, and are taken as metres".into(), "", true)
            }
            (Some(Metres(_)), Degrees) => {
                ("are labelled as lengths, which is absurd, and are taken as degrees".into(), middle, true)
            }
            (_, Degrees) if is_far_off_the_globe(frame.map_from_sample, size) => {
                ("are in degrees but lie off the globe, perhaps with x and y swapped".into(), "", true)
            }
            (_, Degrees) => ("are in degrees".into(), middle, false),
            (_, Metres(unit)) if spacing != lengths(frame, DVec2::splat(unit)) => {
                ("are in a projection that is not true to scale here".into(), " in the middle", false)
            }
            (_, Metres(1.0)) => return (spacing, None),
            (_, Metres(unit)) => (format!("are in units of {} m", brief(unit)), "", false),
        };
        let [x, z] = spacing.to_array().map(brief);
        let sentence =
            format!("Map coordinates {reason}, so samples are {x} by {z} m apart{place}; change that with --spacing.");
        (spacing, Some(if is_guess { important(sentence) } else { sentence }))
    }

    fn ground_spacing(&self, frame: &MapFrame, size: UVec2) -> DVec2 {
        let middle = frame.middle(size);
        let MapUnit::Metres(unit) = frame.unit else {
            let Ellipsoid { equatorial: radius, polar } = self.globe.map_or(Ellipsoid::WGS_84, sphere);
            let latitude = middle.y.to_radians();
            let eccentricity_squared = 1.0 - (polar / radius).powi(2);
            let w = 1.0 - eccentricity_squared * latitude.sin().powi(2);
            let metres_per_radian = DVec2::new(latitude.cos(), (1.0 - eccentricity_squared) / w) * radius / w.sqrt();
            return lengths(frame, metres_per_radian * 1_f64.to_radians());
        };
        let projection = self.definition().projection(frame.epsg);
        let scale =
            projection.and_then(|projection| projection.ground_scale(middle * unit, frame.map_from_sample.matrix2));
        lengths(frame, DVec2::splat(unit)) * scale.unwrap_or(DVec2::ONE)
    }
}

/// How well a system's places are known, if not to a metre. `subject` is whose system it is.
pub fn datum_assumption(subject: &str, crs: &Crs) -> Option<String> {
    match crs.accuracy() {
        Accuracy::Metres(metres) if metres > 1.0 => Some(format!(
            "{subject} datum is shifted to WGS 84 with no grid file, which is accurate to about {} m; \
             for better, convert it with gdalwarp.",
            brief(metres)
        )),
        Accuracy::Unknown => Some(important(format!(
            "{subject} datum has no known shift to WGS 84 here, so latitudes and longitudes may be some hundreds of \
             metres off; give it an EPSG code that covers the place, or a TOWGS84."
        ))),
        Accuracy::AsStated | Accuracy::Metres(_) => None,
    }
}

/// Of a step along a row and down a column.
fn lengths(frame: &MapFrame, metres_per_unit: DVec2) -> DVec2 {
    let axes = frame.map_from_sample.matrix2;
    DVec2::new((axes.x_axis * metres_per_unit).length(), (axes.y_axis * metres_per_unit).length())
}

pub fn is_usable(transform: &DAffine2) -> bool {
    transform.is_finite() && transform.matrix2.determinant().is_normal()
}

fn sphere(radius: f64) -> Ellipsoid {
    Ellipsoid { equatorial: radius, polar: radius }
}

/// The radius, unless it is one of the Earth's.
pub fn other_globe(radius: f64) -> Option<f64> {
    Some(radius).filter(|radius| is_positive(radius) && !sphere(*radius).is_earth())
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
    Georeference::default().ground_spacing(frame, size)
}

/// The places of the first sample and the last.
fn ends(map_from_sample: DAffine2, size: UVec2) -> [DVec2; 2] {
    [UVec2::ZERO, size - 1].map(|sample| map_from_sample.transform_point2(sample.as_dvec2()))
}

/// Whether the coordinates could be longitudes and latitudes.
pub fn fits_the_globe(map_from_sample: DAffine2, size: UVec2) -> bool {
    let limit = DVec2::new(360.0, 90.0) + map_from_sample.x_axis.length();
    ends(map_from_sample, size).iter().all(|end| end.abs().cmple(limit).all())
}

/// Beyond what a margin, or a second lap round the planet, explains.
fn is_far_off_the_globe(map_from_sample: DAffine2, size: UVec2) -> bool {
    ends(map_from_sample, size).iter().any(|end| end.abs().cmpgt(DVec2::new(720.0, 100.0)).any())
}

/// In metres, the grid would be far taller than it is wide.
fn is_needle(map_from_sample: DAffine2, size: UVec2, relief: f64) -> bool {
    let [first, last] = ends(map_from_sample, size);
    // A made-up grid has a corner at the origin, and a real one is unlikely to.
    let is_made_up = first.abs().min(last.abs()).max_element() <= map_from_sample.x_axis.length();
    !is_made_up && relief > 2.0 * first.distance(last)
}

/// Metres in a unit of length, by the names that programs write.
pub fn named_unit(name: &str) -> Option<f64> {
    let name = name.trim().to_lowercase();
    let has = |parts: &[&str]| name.split(|c: char| !c.is_alphabetic()).any(|word| parts.contains(&word));
    match name.replace("meter", "metre").trim_end_matches('s') {
        _ if has(&["ftus", "usft", "usfeet", "surveyfoot", "surveyfeet", "ussurveyfoot"]) => Some(SURVEY_FOOT),
        _ if has(&["foot", "feet", "ft", "ift", "intlfoot", "intlfeet"]) => {
            Some(if has(&["us", "survey"]) { SURVEY_FOOT } else { FOOT })
        }
        "m" | "metre" => Some(1.0),
        "dm" | "decimetre" => Some(0.1),
        "cm" | "centimetre" => Some(0.01),
        "mm" | "millimetre" => Some(0.001),
        "km" | "kilometre" => Some(1000.0),
        "fathom" => Some(6.0 * FOOT),
        _ => None,
    }
}
