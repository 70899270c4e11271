//! A coordinate system that GeoTIFF's keys spell out, for want of a code.

use super::geokeys::{GEOGRAPHIC_SYSTEM, GeoKeys, PROJECTED_SYSTEM, SEMI_MAJOR_AXIS};
use crate::geo::{Datum, Definition, Ellipsoid, prime_meridian};

const GEOGRAPHIC_CITATION: u16 = 2049;
const DATUM: u16 = 2050;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PRIME_MERIDIAN: u16 = 2061;
const TO_WGS_84: u16 = 2062;
const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;

// A projection's parameters. Each method has its own keys for the same thing.
const FIRST_PARALLEL: [u16; 1] = [3078];
const SECOND_PARALLEL: [u16; 1] = [3079];
const ORIGIN_LONGITUDE: [u16; 4] = [3080, 3084, 3088, 3095];
const ORIGIN_LATITUDE: [u16; 3] = [3081, 3085, 3089];
const FALSE_EASTING: [u16; 3] = [3082, 3086, 3090];
const FALSE_NORTHING: [u16; 3] = [3083, 3087, 3091];
const SCALE_FACTOR: [u16; 2] = [3092, 3093];
const AZIMUTH: [u16; 1] = [3094];
const GRID_ANGLE: [u16; 1] = [3096];

/// `metres_per_unit` is `None` for a map in angles.
pub fn read(keys: &GeoKeys, metres_per_unit: Option<f64>) -> Definition {
    if keys.code(if metres_per_unit.is_some() { PROJECTED_SYSTEM } else { GEOGRAPHIC_SYSTEM }).is_some() {
        return Definition::default();
    }
    let datum = datum(keys);
    let projection = match metres_per_unit {
        Some(metres) => utm(keys).or_else(|| projection(keys, metres)),
        None => Some("longlat".into()),
    };
    Definition { text: projection.map(|projection| format!("+proj={projection} {}", globe(keys, datum))), datum }
}

/// GDAL cites `GCS Name = …|Datum = …|Primem = …|`.
fn cited<'a>(keys: &'a GeoKeys, name: &str) -> Option<&'a str> {
    keys.text(GEOGRAPHIC_CITATION)?.split('|').find_map(|part| part.strip_prefix(name)?.strip_prefix(" = "))
}

fn datum(keys: &GeoKeys) -> Option<u32> {
    (keys.code(DATUM).or_else(|| Datum::code_for_system(keys.code(GEOGRAPHIC_SYSTEM)?)))
        .or_else(|| Datum::code_for_name(cited(keys, "Datum")?))
}

fn globe(keys: &GeoKeys, datum: Option<u32>) -> String {
    let Ellipsoid { equatorial, polar } = match keys.size(SEMI_MAJOR_AXIS) {
        Some(equatorial) => {
            let flattened = keys.size(INVERSE_FLATTENING).map(|inverse| equatorial * (1.0 - 1.0 / inverse));
            Ellipsoid { equatorial, polar: flattened.or(keys.size(SEMI_MINOR_AXIS)).unwrap_or(equatorial) }
        }
        None => datum.and_then(Datum::ellipsoid_of).unwrap_or(Ellipsoid::WGS_84),
    };
    let mut text = format!("+a={equatorial} +b={polar}");
    // GDAL has written the number in several units, so the name is surer.
    let named = cited(keys, "Primem").and_then(prime_meridian);
    let of_datum = || Datum::prime_meridian(datum?);
    if let Some(meridian) = named.or_else(of_datum).or(keys.double(PRIME_MERIDIAN)) {
        text += &format!(" +pm={meridian}");
    }
    if let Some(shift) = keys.doubles(TO_WGS_84) {
        text += &format!(" +towgs84={}", shift.iter().map(f64::to_string).collect::<Vec<_>>().join(","));
    }
    text
}

/// A zone is named by its code even on a datum that has none.
fn utm(keys: &GeoKeys) -> Option<String> {
    match keys.code(PROJECTION)? {
        code @ 16001..=16060 => Some(format!("utm +zone={}", code - 16000)),
        code @ 16101..=16160 => Some(format!("utm +south +zone={}", code - 16100)),
        _ => None,
    }
}

/// In metres.
fn projection(keys: &GeoKeys, metres_per_unit: f64) -> Option<String> {
    let parameter = |names: &[u16]| names.iter().find_map(|&key| keys.double(key));
    let latitude = parameter(&ORIGIN_LATITUDE).unwrap_or(0.0);
    let longitude = parameter(&ORIGIN_LONGITUDE).unwrap_or(0.0);
    let parallel = parameter(&FIRST_PARALLEL);
    let second = parameter(&SECOND_PARALLEL).or(parallel).unwrap_or(latitude);
    let conic = |name| format!("{name} +lat_0={latitude} +lat_1={} +lat_2={second}", parallel.unwrap_or(latitude));
    let cylindrical = |name: &str| parallel.map_or(name.into(), |parallel| format!("{name} +lat_ts={parallel}"));
    let centred = |name| format!("{name} +lat_0={latitude}");
    let azimuth = parameter(&AZIMUTH).unwrap_or(0.0);
    let grid_angle = parameter(&GRID_ANGLE).unwrap_or(azimuth);
    let oblique = |name| format!("{name} +lat_0={latitude} +lonc={longitude} +alpha={azimuth} +gamma={grid_angle}");
    let method = match keys.short(METHOD)? {
        1 => centred("tmerc"),
        3 => oblique("omerc +no_uoff"),
        4 => format!("{} +azi={azimuth}", centred("labrd")),
        7 => cylindrical("merc"),
        8 | 9 => conic("lcc"),
        10 => centred("laea"),
        11 => conic("aea"),
        12 => centred("aeqd"),
        13 => conic("eqdc"),
        14 => centred("stere"),
        15 => format!("stere +lat_0={} +lat_ts={latitude}", 90_f64.copysign(latitude)),
        16 => centred("sterea"),
        17 => format!("{} +lat_0={latitude}", cylindrical("eqc")),
        18 => centred("cass"),
        19 => centred("gnom"),
        20 => centred("mill"),
        21 => centred("ortho"),
        22 => centred("poly"),
        23 => centred("robin"),
        24 => centred("sinu"),
        26 => centred("nzmg"),
        27 => centred("tmerc +axis=wsu"),
        28 => cylindrical("cea"),
        9815 if azimuth == 90.0 && grid_angle == 90.0 => centred("somerc"),
        9815 => oblique("omerc"),
        _ => return None,
    };
    let [x, y] = [FALSE_EASTING, FALSE_NORTHING].map(|names| parameter(&names).unwrap_or(0.0) * metres_per_unit);
    let scale = parameter(&SCALE_FACTOR).unwrap_or(1.0);
    Some(format!("{method} +lon_0={longitude} +x_0={x} +y_0={y} +k_0={scale}"))
}
