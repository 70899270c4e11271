//! What the CF conventions' attributes say of a variable: which values are missing, and where it is on the map.

use netcdf_reader::{NcAttrValue, NcFile, NcType, NcVariable};

use super::{number, text};
use crate::formats::elevation::SampleType;

/// CF's names for projections and for their parameters, with PROJ's.
const PROJECTIONS: [(&str, &str); 11] = [
    ("albers_conical_equal_area", "aea"),
    ("azimuthal_equidistant", "aeqd"),
    ("lambert_azimuthal_equal_area", "laea"),
    ("lambert_conformal_conic", "lcc"),
    ("lambert_cylindrical_equal_area", "cea"),
    ("mercator", "merc"),
    ("orthographic", "ortho"),
    ("polar_stereographic", "stere"),
    ("sinusoidal", "sinu"),
    ("stereographic", "stere"),
    ("transverse_mercator", "tmerc"),
];
const PARAMETERS: [(&[&str], &str); 4] = [
    (&["latitude_of_projection_origin"], "lat_0"),
    (
        &["straight_vertical_longitude_from_pole", "longitude_of_central_meridian", "longitude_of_projection_origin"],
        "lon_0",
    ),
    (&["scale_factor_at_central_meridian", "scale_factor_at_projection_origin"], "k_0"),
    (&["longitude_of_prime_meridian"], "pm"),
];

/// All in stored values.
pub(super) struct Missing {
    /// The fill value comes first.
    pub values: Vec<f64>,
    /// What is beyond this is missing too.
    pub valid: [f64; 2],
}

impl Missing {
    pub fn of(variable: &NcVariable, kind: SampleType) -> Self {
        // Where a signed type stands for an unsigned one, so does that of its attributes.
        let wrap = match (&variable.dtype, kind.limits()) {
            (NcType::Byte | NcType::Short | NcType::Int, Some([0.0, highest])) => highest + 1.0,
            _ => 0.0,
        };
        let stored = |name: &str| {
            numbers(variable, name).into_iter().map(move |value| if value < 0.0 { value + wrap } else { value })
        };
        // Against the conventions, some files give a packed variable's range as unpacked floats.
        let bounds = |name: &str| {
            let is_float = variable
                .attribute(name)
                .is_some_and(|it| matches!(it.value, NcAttrValue::Floats(_) | NcAttrValue::Doubles(_)));
            stored(name).filter(move |_| !is_float || matches!(variable.dtype, NcType::Float | NcType::Double))
        };
        let low = bounds("valid_range").chain(bounds("valid_min")).next();
        let high = bounds("valid_range").skip(1).chain(bounds("valid_max")).next();
        Self {
            values: stored("_FillValue").chain(stored("missing_value")).take(8).collect(),
            valid: [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)],
        }
    }
}

/// The variable that says what a grid's coordinates are. A longer form goes on to list those, as in `crs: x y`.
pub(super) fn grid_mapping<'a>(file: &'a NcFile, grid: &NcVariable) -> Option<&'a NcVariable> {
    let named = text(grid, "grid_mapping").and_then(|names| file.variable(names.split(':').next()?.trim()).ok());
    named.or(file.variable("crs").ok())
}

/// A PROJ string, for a mapping that gives no well-known text. Its false origin is in the coordinates' own unit.
pub(super) fn definition(mapping: &NcVariable, metres_per_unit: f64) -> Option<String> {
    let name = text(mapping, "grid_mapping_name")?;
    let (_, projection) = PROJECTIONS.iter().find(|(known, _)| *known == name)?;
    let mut words = vec![format!("+proj={projection}")];
    for (names, key) in PARAMETERS {
        words.extend(names.iter().find_map(|name| number(mapping, name)).map(|value| format!("+{key}={value}")));
    }
    for (name, key) in [("false_easting", "x_0"), ("false_northing", "y_0")] {
        words.extend(number(mapping, name).map(|value| format!("+{key}={}", value * metres_per_unit)));
    }
    if let parallels @ [first, ..] = &numbers(mapping, "standard_parallel")[..] {
        words.push(match *projection {
            "aea" | "lcc" => format!("+lat_1={first} +lat_2={}", parallels[parallels.len() - 1]),
            _ => format!("+lat_ts={first}"),
        });
    }
    words.push(match number(mapping, "semi_major_axis").or(number(mapping, "earth_radius")) {
        Some(equatorial) => {
            let inverse = number(mapping, "inverse_flattening").filter(|&inverse| inverse > 0.0);
            let flattened = inverse.map(|inverse| equatorial * (1.0 - 1.0 / inverse));
            format!("+a={equatorial} +b={}", flattened.or(number(mapping, "semi_minor_axis")).unwrap_or(equatorial))
        }
        None => "+datum=WGS84".into(),
    });
    Some(words.join(" "))
}

/// Whether its values grow downwards.
pub(super) fn is_depth(variable: &NcVariable) -> bool {
    match text(variable, "positive") {
        Some(way) => way.eq_ignore_ascii_case("down"),
        None => text(variable, "standard_name").is_some_and(|name| name.starts_with("sea_floor_depth")),
    }
}

fn numbers(variable: &NcVariable, attribute: &str) -> Vec<f64> {
    variable.attribute(attribute).and_then(|it| it.value.as_f64_vec()).unwrap_or_default()
}
