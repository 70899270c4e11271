//! Datums, and the shift that takes a datum's longitudes and latitudes to those of WGS 84.
//!
//! The EPSG register lists shifts for each datum, each with its area and accuracy. As in PROJ, the most accurate that
//! covers a place is chosen. Those that need a grid file are passed over.

use glam::{DAffine3, DMat3, DVec3};
use proj_core::{
    AreaOfUse, Coord, CoordinateOperation, CrsDef, GeographicCrsDef, OperationMethod, OperationStepDirection,
};
use proj4rs::Proj;

use super::{Ellipsoid, Place};

const WGS_84: u32 = 6326;
/// Datums that are within about a metre of WGS 84, for those that have no shift of their own to it: ETRS89, NAD83,
/// NAD83(CSRS), SIRGAS 2000, GDA94, GDA2020, JGD2000, ITRF2000, ITRF2008 and ITRF2014.
const CLOSE_TO_WGS_84: [u32; 10] = [6258, 6269, 6140, 6674, 6283, 1168, 6612, 6656, 1061, 1165];
/// Some datums have a shift only to this one.
const ED_50: u32 = 6230;
/// The register's shifts that add to latitude and longitude, which the library leaves out: from a datum to another,
/// in seconds north and east, and their accuracy in metres. They are Anguilla's and Greece's.
const OFFSETS: [(u32, u32, [f64; 2], f64); 2] = [(6600, WGS_84, [-18.0, 4.4], 10.0), (6120, 6121, [-5.86, 0.28], 5.0)];
/// The datums that a PROJ string can name.
const NAMED: [(&str, u32); 10] = [
    ("WGS84", WGS_84),
    ("NAD27", 6267),
    ("NAD83", 6269),
    ("GGRS87", 6121),
    ("OSGB36", 6277),
    ("potsdam", 6314),
    ("carthage", 6223),
    ("hermannskogel", 6312),
    ("ire65", 6299),
    ("nzgd49", 6272),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Datum {
    ellipsoid: Ellipsoid,
    /// In the EPSG register.
    code: Option<u32>,
    /// To WGS 84, as its definition states it.
    shift: Option<DAffine3>,
}

/// From a datum to WGS 84, for one neighbourhood.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DatumShift {
    /// In degrees north and east. It comes first, and leads onto the ellipsoid.
    offset: [f64; 2],
    ellipsoid: Ellipsoid,
    /// Between points in space, each way. `None` leaves longitudes and latitudes as they are.
    transforms: Option<[DAffine3; 2]>,
    pub accuracy: Accuracy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accuracy {
    /// There is nothing to shift, or the file says how.
    AsStated,
    Metres(f64),
    /// No shift is known here, though one is needed.
    Unknown,
}

impl Datum {
    pub(super) const WGS_84: Self = Self { ellipsoid: Ellipsoid::WGS_84, code: Some(WGS_84), shift: None };

    /// Of a PROJ string.
    pub(super) fn stated(text: &str, code: Option<u32>, ellipsoid: Ellipsoid) -> Self {
        let named = parameter(text, "datum").and_then(|name| NAMED.iter().find(|known| known.0 == name));
        let numbers = parameter(text, "towgs84").map(|list| list.split(',').map_while(|number| number.parse().ok()));
        let shift = numbers.and_then(|numbers| match numbers.collect::<Vec<f64>>()[..] {
            [x, y, z] => Some(DAffine3::from_translation(DVec3::new(x, y, z))),
            [x, y, z, rx, ry, rz, scale] => Some(helmert(DVec3::new(x, y, z), DVec3::new(rx, ry, rz), scale)),
            _ => None,
        });
        // Writers put zeros where they know nothing.
        let shift = shift.filter(|shift| shift.is_finite() && *shift != DAffine3::IDENTITY);
        Self { ellipsoid, code: code.or(named.map(|named| named.1)), shift }
    }

    pub(super) fn registered(code: u32) -> Option<Self> {
        let shape = proj_core::lookup_datum_epsg(code)?.ellipsoid();
        let ellipsoid = Ellipsoid { equatorial: shape.semi_major_axis(), polar: shape.b() };
        Some(Self { ellipsoid, code: Some(code), shift: None })
    }

    /// The ellipsoid of the datum with this code.
    pub fn ellipsoid_of(code: u32) -> Option<Ellipsoid> {
        Self::registered(code).map(|datum| datum.ellipsoid)
    }

    /// Of the datum with this code, unless it is Greenwich.
    pub fn prime_meridian(code: u32) -> Option<f64> {
        meridian_in_name(old_system(code)?.name())
    }

    /// The code of a datum, by any of its names.
    pub fn code_for_name(name: &str) -> Option<u32> {
        if super::epsg::geographic_code(name.trim_start_matches("D_")) == Some(super::epsg::WGS_84) {
            return Some(WGS_84);
        }
        proj_core::lookup_datum_code_for_name(name)
            .or_else(|| proj_core::lookup_datum_code_for_name(name.strip_prefix("D_")?))
    }

    /// The code of the datum of a coordinate system.
    pub fn code_for_system(epsg: u32) -> Option<u32> {
        // The register's oldest projected systems are numbered after their datums.
        let by_number = (20000..32600).contains(&epsg).then(|| 6000 + epsg / 100);
        proj_core::lookup_datum_code_for_crs(epsg).or(by_number)
    }

    /// What places are on, once they are shifted.
    pub(super) fn planet(&self) -> Ellipsoid {
        if self.ellipsoid.is_earth() { Ellipsoid::WGS_84 } else { self.ellipsoid }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.code.is_some() && self.code == other.code && self.shift == other.shift || self == other
    }

    /// A shift that the definition states comes first, unless the system is a registered one.
    pub(super) fn shift_at(&self, place: Place, is_registered: bool) -> DatumShift {
        let ellipsoid = self.ellipsoid;
        let by = |shift: Option<DAffine3>, accuracy| DatumShift {
            offset: [0.0; 2],
            ellipsoid,
            transforms: shift
                .filter(|shift| *shift != DAffine3::IDENTITY || !is_like_wgs_84(ellipsoid))
                .map(|shift| [shift, shift.inverse()]),
            accuracy,
        };
        if self.code == Some(WGS_84) || !ellipsoid.is_earth() {
            return by(None, Accuracy::AsStated);
        }
        let code = self.code.map(|code| greenwich_twin(code).unwrap_or(code));
        let listed = code.map(|code| listed_shifts(code, place)).unwrap_or_default();
        if self.shift.is_some() && (listed.is_empty() || !is_registered) {
            return by(self.shift, Accuracy::AsStated);
        }
        if let Some(&(_, next, seconds, metres)) = OFFSETS.iter().find(|(from, ..)| Some(*from) == code)
            && let Some(onwards) = Self::registered(next).map(|next| next.shift_at(place, true))
            && onwards.accuracy != Accuracy::Unknown
        {
            let offset = seconds.map(|seconds| seconds / 3600.0);
            return DatumShift { offset, accuracy: Accuracy::Metres(metres), ..onwards };
        }
        match best(&listed, place) {
            Some(best) => by(Some(best.transform), Accuracy::Metres(best.metres)),
            // Modern datums all agree, and maps on a sphere take the latitudes of WGS 84.
            None if is_like_wgs_84(ellipsoid) || ellipsoid.polar == ellipsoid.equatorial => {
                by(None, Accuracy::AsStated)
            }
            None => by(None, Accuracy::Unknown),
        }
    }
}

impl DatumShift {
    pub(super) fn apply(&self, place: Place) -> Place {
        let place = moved(place, self.offset);
        let Some([forward, _]) = self.transforms else { return place };
        Ellipsoid::WGS_84.locate(forward.transform_point3(self.ellipsoid.point(place, 0.0))).0
    }

    pub(super) fn undo(&self, place: Place) -> Place {
        let offset = self.offset.map(|degrees| -degrees);
        let Some([_, back]) = self.transforms else { return moved(place, offset) };
        let from_height = |height| self.ellipsoid.locate(back.transform_point3(Ellipsoid::WGS_84.point(place, height)));
        // The two ellipsoids lie apart, and the point that was shifted lay on the datum's.
        moved(from_height(-from_height(0.0).1).0, offset)
    }
}

fn moved(place: Place, [north, east]: [f64; 2]) -> Place {
    Place { latitude: place.latitude + north, longitude: place.longitude + east }
}

fn is_like_wgs_84(ellipsoid: Ellipsoid) -> bool {
    let wgs_84 = Ellipsoid::WGS_84;
    (ellipsoid.equatorial - wgs_84.equatorial).abs() + (ellipsoid.polar - wgs_84.polar).abs() < 0.01
}

/// The value of `+name=value` in a PROJ string.
pub(super) fn parameter<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.split_whitespace().find_map(|word| word.strip_prefix('+')?.strip_prefix(name)?.strip_prefix('='))
}

/// Metres, arc-seconds and parts per million, in the position vector convention.
fn helmert(translation: DVec3, rotation: DVec3, scale: f64) -> DAffine3 {
    let turn = (rotation / 3600.0).map(f64::to_radians);
    let [x, y, z] = DVec3::AXES.map(|axis| axis + turn.cross(axis));
    DAffine3::from_mat3_translation(DMat3::from_cols(x, y, z) * (1.0 + scale * 1e-6), translation)
}

struct ListedShift {
    transform: DAffine3,
    /// Its accuracy.
    metres: f64,
    area: AreaOfUse,
    /// Often by one that needs a grid file, so it may still be the best here.
    is_superseded: bool,
}

/// The most accurate, and of those the most local. One for the oil fields off a coast is a last resort.
fn best(listed: &[ListedShift], place: Place) -> Option<&ListedShift> {
    let rank = |ListedShift { area, metres, is_superseded, .. }: &ListedShift| {
        let width = if area.east >= area.west { area.east - area.west } else { area.east - area.west + 360.0 };
        (area.name.contains("- offshore"), *is_superseded, *metres, width * (area.north - area.south))
    };
    let covering = listed.iter().filter(|shift| shift.area.contains_point(Coord::new(place.longitude, place.latitude)));
    covering.min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal))
}

fn listed_shifts(datum: u32, place: Place) -> Vec<ListedShift> {
    let direct = shifts_between(datum, WGS_84);
    if !direct.is_empty() {
        return direct;
    }
    let by_way_of = CLOSE_TO_WGS_84.into_iter().flat_map(|pivot| shifts_between(datum, pivot));
    let mut listed = Vec::from_iter(by_way_of.map(|shift| ListedShift { metres: shift.metres + 1.0, ..shift }));
    if listed.is_empty()
        && let Some(last) = best(&shifts_between(ED_50, WGS_84), place)
    {
        listed.extend(shifts_between(datum, ED_50).into_iter().map(|first| ListedShift {
            transform: last.transform * first.transform,
            metres: first.metres + last.metres,
            ..first
        }));
    }
    listed
}

/// The register's oldest geographic systems are numbered after their datums.
fn old_system(datum: u32) -> Option<CrsDef> {
    proj_core::lookup_epsg(Some(datum).filter(|code| (6120..=6904).contains(code))? - 2000)
}

/// Degrees east of Greenwich, by the name of a city that longitudes have been counted from.
pub fn prime_meridian(city: &str) -> Option<f64> {
    let name = Some(city.to_lowercase()).filter(|name| name.chars().all(char::is_alphabetic))?;
    Some(Proj::from_proj_string(&format!("+proj=longlat +pm={name}")).ok()?.from_greenwich().to_degrees())
}

/// The register has a geographic system's prime meridian only in its name, as in `NTF (Paris)`.
pub(super) fn meridian_in_name(system: &str) -> Option<f64> {
    prime_meridian(system.strip_suffix(')')?.rsplit_once('(')?.1)
}

/// A datum with its own prime meridian, such as `NTF (Paris)`, has its shifts listed under its name alone.
fn greenwich_twin(datum: u32) -> Option<u32> {
    // S-JTSK/05 is too new to be numbered after its systems.
    if datum == 1055 {
        return Some(1052);
    }
    let own = old_system(datum)?;
    let (name, _) = own.name().split_once(" (")?;
    (6120..6800).find(|&twin| old_system(twin).is_some_and(|twin| twin.name() == name))
}

fn shifts_between(from: u32, to: u32) -> Vec<ListedShift> {
    let system = |code| Some(CrsDef::Geographic(GeographicCrsDef::new(0, proj_core::lookup_datum_epsg(code)?, "")));
    let Some((from, to)) = system(from).zip(system(to)) else { return Vec::new() };
    let mut listed = Vec::new();
    for (source, target, is_reversed) in [(&from, &to, false), (&to, &from, true)] {
        for operation in proj_core::operations_between(source, target) {
            let is_superseded = operation.superseded;
            let Some(transform) = transform_of(&operation).filter(|_| !operation.deprecated) else { continue };
            let transform = if is_reversed { transform.inverse() } else { transform };
            // The register's own figure for a shift of unknown accuracy.
            let metres = operation.accuracy.map_or(999.0, |accuracy| accuracy.meters);
            listed.extend(operation.areas_of_use.into_iter().map(|area| ListedShift {
                transform,
                metres,
                area,
                is_superseded,
            }));
        }
    }
    listed
}

/// `None` if it needs a grid file.
fn transform_of(operation: &CoordinateOperation) -> Option<DAffine3> {
    match &operation.method {
        OperationMethod::Identity => Some(DAffine3::IDENTITY),
        OperationMethod::Helmert { params: p } => {
            Some(helmert(DVec3::new(p.dx(), p.dy(), p.dz()), DVec3::new(p.rx(), p.ry(), p.rz()), p.ds()))
        }
        OperationMethod::GeocentricAffine { params } => {
            let matrix = DMat3::from_cols_array(&params.matrix()).transpose();
            Some(DAffine3::from_mat3_translation(matrix, params.translation().into()))
        }
        OperationMethod::Concatenated { steps } => steps.iter().try_fold(DAffine3::IDENTITY, |so_far, step| {
            let next = transform_of(&proj_core::lookup_operation(step.operation_id)?)?;
            Some(if step.direction == OperationStepDirection::Reverse { next.inverse() } else { next } * so_far)
        }),
        _ => None,
    }
}
