//! GeoTIFF's tags and keys: the grid's place, its coordinate system and its units.

use glam::{DAffine2, DVec2};
use tiff_reader::Ifd;

use super::super::calibration::Calibration;
use super::super::georeference::{
    FOOT, Georeference, SURVEY_FOOT, centred, is_usable, named_unit, north_up, other_globe,
};
use super::super::numbers::is_positive;
use super::super::prj;
use super::definition;
use crate::geo::Projection;
use crate::geo::epsg::{WEB_MERCATOR, mercator_code};
use crate::terrain::MapUnit;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEY_DIRECTORY: u16 = 34735;
const KEY_DOUBLES: u16 = 34736;
const KEY_TEXT: u16 = 34737;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const CITATION: u16 = 1026;
pub const GEOGRAPHIC_SYSTEM: u16 = 2048;
const ANGULAR_UNIT: u16 = 2054;
const ANGULAR_UNIT_SIZE: u16 = 2055;
pub const SEMI_MAJOR_AXIS: u16 = 2057;
pub const PROJECTED_SYSTEM: u16 = 3072;
const PROJECTED_CITATION: u16 = 3073;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_CITATION: u16 = 4097;
const VERTICAL_UNIT: u16 = 4099;

const GEOGRAPHIC_MODEL: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

// EPSG codes.
const OLD_WEB_MERCATOR: u32 = 3785;
const SYSTEMS_IN_GRADS: [u32; 8] = [4807, 4810, 4811, 4816, 4819, 4821, 4901, 4902];
const GRAD: u16 = 9105;

/// Also whether the grid has a place, and not only a pixel size.
pub fn read(ifd: &Ifd) -> (Georeference, bool) {
    let keys = GeoKeys(ifd);
    let code = |key| keys.code(key);
    let is_geographic = match keys.short(MODEL_TYPE) {
        Some(model @ 1..=2) => model == GEOGRAPHIC_MODEL,
        _ => code(GEOGRAPHIC_SYSTEM).is_some() && keys.short(PROJECTED_SYSTEM).or(keys.short(LINEAR_UNIT)).is_none(),
    };
    let epsg = match code(if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM }) {
        Some(OLD_WEB_MERCATOR) => Some(WEB_MERCATOR),
        None if !is_geographic => super::text(ifd, KEY_TEXT).and_then(mercator_code),
        code => code,
    };
    let citations = [PROJECTED_CITATION, CITATION].map(|key| keys.text(key).unwrap_or_default());
    // ArcGIS keeps here a system for which GeoTIFF has no keys.
    let esri = citations.iter().find_map(|text| prj::read(text.split_once("ESRI PE String = ")?.1)).unwrap_or_default();
    // GeoTIFF 1.1 leaves out a unit that the system's code implies.
    let linear_unit = (keys.short(LINEAR_UNIT).and_then(length).or_else(|| keys.size(LINEAR_UNIT_SIZE)))
        .or_else(|| citations.into_iter().find_map(cited_unit))
        .or_else(|| Projection::by_code(epsg?)?.metres_per_unit());
    let angular_unit = keys.short(ANGULAR_UNIT).or(epsg.filter(|code| SYSTEMS_IN_GRADS.contains(code)).map(|_| GRAD));
    let angular_unit = angular_unit.and_then(angle).or_else(|| keys.size(ANGULAR_UNIT_SIZE).map(f64::to_degrees));
    let implied = keys.short(VERTICAL_SYSTEM).and_then(system_unit);
    let vertical_unit = keys.short(VERTICAL_UNIT).and_then(length).map(|unit| unit.copysign(implied.unwrap_or(1.0)));

    let spelled_out = definition::read(&keys, (!is_geographic).then(|| linear_unit.unwrap_or(1.0)));

    let is_point = keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT);
    let place = place(ifd);
    let transform = place.or_else(|| tied(ifd, &[0.0; 6]));
    let found = Georeference {
        map_from_sample: transform.map(|map| if is_point { map } else { centred(map) }),
        unit: if is_geographic { Some(MapUnit::Degrees) } else { linear_unit.map(MapUnit::Metres).or(esri.unit) },
        degrees_per_unit: if is_geographic { angular_unit } else { None },
        epsg: epsg.or(esri.epsg),
        definition: spelled_out.text.or(esri.definition),
        datum: spelled_out.datum.or(esri.datum),
        vertical_unit: vertical_unit
            .or(implied)
            .or_else(|| cited_unit(keys.text(VERTICAL_CITATION)?))
            .or(esri.vertical_unit),
        globe: keys.size(SEMI_MAJOR_AXIS).and_then(other_globe),
        spacing: None,
    };
    (found, place.is_some())
}

/// Metres in the unit that a citation names: `Units = feet` from ERDAS, `LUnits = foot` from GDAL, or a last word in
/// brackets, as in `NAVD88 height (ftUS)`.
fn cited_unit(citation: &str) -> Option<f64> {
    let mut lines = citation.split(['\n', '|']).map(str::trim);
    let named = lines.find_map(|line| named_unit(line.strip_prefix("Units = ").or(line.strip_prefix("LUnits = "))?));
    named.or_else(|| named_unit(citation.strip_suffix(')')?.rsplit_once('(')?.1))
}

/// The third axis of the pixel size and tie point. Programs put anything there unless the system has a vertical part.
pub fn calibration(ifd: &Ifd) -> Option<Calibration> {
    GeoKeys(ifd).short(VERTICAL_SYSTEM).or(GeoKeys(ifd).short(VERTICAL_UNIT))?;
    match (&doubles(ifd, PIXEL_SCALE)[..], &doubles(ifd, TIE_POINTS)[..]) {
        (&[_, _, scale, ..], &[_, _, stored, _, _, height, ..]) if scale.is_normal() => {
            Calibration::stated(Some(scale), Some(height - stored * scale))
        }
        _ => None,
    }
}

fn doubles(ifd: &Ifd, tag: u16) -> Vec<f64> {
    ifd.tag(tag).and_then(|tag| tag.value.as_f64_vec()).unwrap_or_default()
}

fn place(ifd: &Ifd) -> Option<DAffine2> {
    tied(ifd, &doubles(ifd, TIE_POINTS)).or_else(|| {
        let [a, b, _, x, d, e, _, y, ..] = doubles(ifd, TRANSFORMATION)[..] else { return None };
        Some(DAffine2::from_cols_array(&[a, d, b, e, x, y])).filter(is_usable)
    })
}

/// From the pixel size and the first of these tie points.
fn tied(ifd: &Ifd, points: &[f64]) -> Option<DAffine2> {
    let (&[dx, dy, ..], &[column, row, _, x, y, ..]) = (&doubles(ifd, PIXEL_SCALE)[..], points) else { return None };
    let from_tie = DAffine2::from_translation(-DVec2::new(column, row));
    Some(north_up(DVec2::new(x, y), DVec2::new(dx, dy)) * from_tie).filter(is_usable)
}

pub struct GeoKeys<'a>(&'a Ifd);

impl GeoKeys<'_> {
    /// Each entry is a key, the tag that holds its value or 0, a count, and the value or its index.
    fn entry(&self, key: u16, tag: u16) -> Option<[u16; 2]> {
        let entries = self.0.tag(KEY_DIRECTORY)?.value.as_u16_slice()?.as_chunks::<4>().0;
        entries.iter().skip(1).find(|entry| entry[..2] == [key, tag]).map(|entry| [entry[2], entry[3]])
    }

    /// Unless the file defines the thing itself.
    pub fn code(&self, key: u16) -> Option<u32> {
        self.short(key).filter(|code| (1..USER_DEFINED).contains(code)).map(u32::from)
    }

    pub fn short(&self, key: u16) -> Option<u16> {
        self.entry(key, 0).map(|[_, value]| value)
    }

    pub fn doubles(&self, key: u16) -> Option<Vec<f64>> {
        let [len, start] = self.entry(key, KEY_DOUBLES)?.map(usize::from);
        Some(doubles(self.0, KEY_DOUBLES).get(start..start + len.max(1))?.to_vec())
    }

    pub fn double(&self, key: u16) -> Option<f64> {
        self.doubles(key).map(|values| values[0])
    }

    pub fn size(&self, key: u16) -> Option<f64> {
        self.double(key).filter(is_positive)
    }

    pub fn text(&self, key: u16) -> Option<&str> {
        let [len, start] = self.entry(key, KEY_TEXT)?.map(usize::from);
        let rest = super::text(self.0, KEY_TEXT)?.get(start..)?;
        Some(rest.get(..len).unwrap_or(rest).trim_end_matches(['|', '\0']))
    }
}

/// Metres in the unit with this EPSG code.
fn length(code: u16) -> Option<f64> {
    match code {
        1025 => Some(0.001),
        1033 => Some(0.01),
        9001 => Some(1.0),
        9002 => Some(FOOT),
        9003 => Some(SURVEY_FOOT),
        9005 => Some(0.304_797_265_4), // Clarke's foot.
        9014 => Some(6.0 * FOOT),
        9030 => Some(1852.0),
        9036 => Some(1000.0),
        9093 => Some(5280.0 * FOOT),
        9095 => Some(0.304_800_749_1), // The British foot of 1936.
        9096 => Some(3.0 * FOOT),
        _ => None,
    }
}

/// Degrees in the unit with this EPSG code.
fn angle(code: u16) -> Option<f64> {
    match code {
        9101 => Some(1_f64.to_degrees()),
        9103 => Some(1.0 / 60.0),
        9104 => Some(1.0 / 3600.0),
        GRAD | 9106 => Some(0.9),
        _ => None,
    }
}

/// Metres in the unit of a vertical system, negative for depths. Only the commonest heights in metres are listed, as
/// metres are assumed anyway.
fn system_unit(code: u16) -> Option<f64> {
    match code {
        3855 | 5701 | 5703 | 5714 | 5773 => Some(1.0),
        5702 | 6360 | 8052 => Some(SURVEY_FOOT),
        6130..=6132 | 8050 | 8228 => Some(FOOT),
        5754 => length(9095),
        5336
        | 5612
        | 5706
        | 5715
        | 5734
        | 5739
        | 5789
        | 5831
        | 5861..=5867
        | 5873
        | 6357
        | 7976
        | 8358
        | 8378
        | 9287
        | 9288
        | 9672 => Some(-1.0),
        6358 | 6359 | 8053 => Some(-SURVEY_FOOT),
        5614 | 8051 => Some(-FOOT),
        _ => None,
    }
}
