//! GeoTIFF's tags and keys: the grid's place, its coordinate system and its units.

use glam::{DAffine2, DVec2};
use tiff_reader::Ifd;

use super::super::georeference::{
    EQUATORIAL_RADIUS, FOOT, Georeference, SURVEY_FOOT, WEB_MERCATOR, centred, names_web_mercator, north_up, projection,
};
use super::super::sidecars::is_usable;
use crate::terrain::MapUnit;

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEY_DIRECTORY: u16 = 34735;
const KEY_DOUBLES: u16 = 34736;
const KEY_TEXT: u16 = 34737;

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_SYSTEM: u16 = 2048;
const SEMI_MAJOR_AXIS: u16 = 2057;
const PROJECTED_SYSTEM: u16 = 3072;
const LINEAR_UNIT: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_SYSTEM: u16 = 4096;
const VERTICAL_UNIT: u16 = 4099;

const GEOGRAPHIC_MODEL: u16 = 2;
const PIXEL_IS_POINT: u16 = 2;
const USER_DEFINED: u16 = 32767;

pub fn read(ifd: &Ifd) -> Georeference {
    let keys = Keys(ifd);
    let code = |key| keys.short(key).filter(|code| (1..USER_DEFINED).contains(code)).map(u32::from);
    let is_geographic = match keys.short(MODEL_TYPE) {
        Some(model @ 1..=2) => model == GEOGRAPHIC_MODEL,
        _ => code(GEOGRAPHIC_SYSTEM).is_some() && keys.short(PROJECTED_SYSTEM).or(keys.short(LINEAR_UNIT)).is_none(),
    };
    let epsg = match code(if is_geographic { GEOGRAPHIC_SYSTEM } else { PROJECTED_SYSTEM }) {
        Some(3785) => Some(WEB_MERCATOR),
        None if !is_geographic && super::text(ifd, KEY_TEXT).is_some_and(names_web_mercator) => Some(WEB_MERCATOR),
        code => code,
    };
    // GeoTIFF 1.1 leaves out a unit that the system's code implies.
    let linear_unit = (keys.short(LINEAR_UNIT).and_then(length).or_else(|| keys.double(LINEAR_UNIT_SIZE)))
        .or_else(|| Some(projection(epsg?)?.to_meter()));
    let is_point = keys.short(RASTER_TYPE) == Some(PIXEL_IS_POINT);
    Georeference {
        map_from_sample: transform(ifd).filter(is_usable).map(|map| if is_point { map } else { centred(map) }),
        unit: if is_geographic { Some(MapUnit::Degrees) } else { linear_unit.map(MapUnit::Metres) },
        epsg,
        vertical_unit: keys.short(VERTICAL_UNIT).and_then(length).or(keys.short(VERTICAL_SYSTEM).and_then(system_unit)),
        globe: keys.double(SEMI_MAJOR_AXIS).filter(|radius| (radius / EQUATORIAL_RADIUS - 1.0).abs() > 0.01),
        spacing: None,
    }
}

fn doubles(ifd: &Ifd, tag: u16) -> Vec<f64> {
    ifd.tag(tag).and_then(|tag| tag.value.as_f64_vec()).unwrap_or_default()
}

fn transform(ifd: &Ifd) -> Option<DAffine2> {
    match (&doubles(ifd, PIXEL_SCALE)[..], &doubles(ifd, TIE_POINTS)[..], &doubles(ifd, TRANSFORMATION)[..]) {
        (&[dx, dy, ..], &[column, row, _, x, y, ..], _) => {
            Some(north_up(DVec2::new(x, y), DVec2::new(dx, dy)) * DAffine2::from_translation(-DVec2::new(column, row)))
        }
        (.., &[a, b, _, x, d, e, _, y, ..]) => Some(DAffine2::from_cols_array(&[a, d, b, e, x, y])),
        (&[dx, dy, ..], ..) => Some(north_up(DVec2::ZERO, DVec2::new(dx, dy))),
        _ => None,
    }
}

struct Keys<'a>(&'a Ifd);

impl Keys<'_> {
    /// Each entry is a key, the tag that holds its value or 0, a count, and the value or its index.
    fn entry(&self, key: u16, tag: u16) -> Option<u16> {
        let entries = self.0.tag(KEY_DIRECTORY)?.value.as_u16_slice()?.as_chunks::<4>().0;
        entries.iter().skip(1).find(|entry| entry[..2] == [key, tag]).map(|entry| entry[3])
    }

    fn short(&self, key: u16) -> Option<u16> {
        self.entry(key, 0)
    }

    fn double(&self, key: u16) -> Option<f64> {
        doubles(self.0, KEY_DOUBLES).get(usize::from(self.entry(key, KEY_DOUBLES)?)).copied()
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
        9014 => Some(6.0 * FOOT),
        9036 => Some(1000.0),
        _ => None,
    }
}

/// Metres in the unit of a vertical system. Those in feet are few.
fn system_unit(code: u16) -> Option<f64> {
    match code {
        5702 | 6360 | 8052 | 8053 => Some(SURVEY_FOOT),
        5754 | 6130 | 6131 | 6132 | 7962 | 8050 | 8051 | 8228 => Some(FOOT),
        3855 | 5701 | 5703 | 5714 | 5773 => Some(1.0),
        _ => None,
    }
}
