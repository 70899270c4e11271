//! The USGS's `.dem`, and Canada's CDED: Fortran text, with a header and then a profile for each column, from the south.
//!
//! Blocks are meant to be 1024 bytes, but files have line ends put in or padding taken out. So profiles are read as a
//! stream of fields.

use glam::DVec2;

use super::georeference::{FOOT, Georeference, SURVEY_FOOT, is_usable, north_up};
use super::limits::allocate;
use super::raster::{Meaning, Raster, chosen_band};
use super::rows::Rows;
use super::source::RasterFile;
use super::{Band, ReadOptions, SampleType};
use crate::formats::{FileError, decimal};
use crate::geo::epsg::{geographic_code, utm_code};
use crate::terrain::MapUnit;

const INTEGER_BYTES: usize = 6;
const REAL_BYTES: usize = 24;
const VOID: f64 = -32767.0;
/// The file is held whole. The largest published have about 100 MB.
const MOST_BYTES: u64 = 1 << 30;

// Where the header's fields start.
const PATTERN: usize = 150;
const SYSTEM: usize = 156;
const ZONE: usize = 162;
const GROUND_UNIT: usize = 528;
const HEIGHT_UNIT: usize = 534;
/// South-west, north-west, north-east and south-east.
const CORNERS: usize = 546;
const RESOLUTION: usize = 816;
const COLUMNS: usize = 858;
const OLD_HEADER_END: usize = 864;
const DATUM: usize = 890;
/// Where programs have ended the header.
const HEADER_ENDS: [usize; 4] = [OLD_HEADER_END, 1024, 893, 918];

fn real(bytes: &[u8], at: usize, len: usize) -> Option<f64> {
    decimal::parse(&str::from_utf8(bytes.get(at..at + len)?).ok()?.replace(['D', 'd'], "E"))
        .filter(|value| value.is_finite())
}

fn integer(bytes: &[u8], at: usize) -> Option<i32> {
    real(bytes, at, INTEGER_BYTES).map(|value| value as i32)
}

pub fn recognises(source: &RasterFile) -> bool {
    let is_one_of = |at: usize, fields: &[&[u8; INTEGER_BYTES]]| {
        fields.iter().any(|field| source.head.get(at..at + INTEGER_BYTES) == Some(*field))
    };
    is_one_of(PATTERN, &[b"     1", b"     4"])
        && is_one_of(SYSTEM, &[b"     0", b"     1", b"     2", b"     3", b" -9999"])
        && real(&source.head, CORNERS, REAL_BYTES).is_some()
}

pub fn read(source: &RasterFile, options: &ReadOptions) -> Result<Band, FileError> {
    chosen_band(source, options, 1)?;
    if source.len() > MOST_BYTES {
        return Err(source
            .error("the limit for a USGS DEM is 1 GiB")
            .advise("Convert it with `gdal_translate FILE out.tif`"));
    }
    let bytes = source.read_all()?;
    let header = DemHeader::parse(&bytes).ok_or_else(|| source.damaged("its USGS DEM header does not place a grid"))?;
    let DemHeader { step, north, height_step, .. } = header;
    let size = source.checked_size(header.columns, header.rows)?;
    // Profiles leave out what lies beyond the quadrangle's edges, but that is never most of it.
    source.check_claim(size, 16)?;

    let void = options.nodata.unwrap_or(VOID);
    let mut heights = allocate(&source.path, size)?;
    let mut fields = FortranFields(&bytes[header.end..]);
    let mut west = None;
    for (index, column) in heights.chunks_mut(size.y as usize).enumerate() {
        let mut read_profile = || {
            let [_, _, count, _] = [(); 4].map(|()| fields.integer());
            let [x, y, base, ..] = [(); 5].map(|()| fields.real());
            west.get_or_insert(x?);
            let first = i64::from(size.y - 1) - ((north - y?) / step.y).round() as i32 as i64;
            let base = base?;
            column.fill(f32::NAN);
            for place in first..first + i64::from(count?) {
                let stored = f64::from(fields.integer()?);
                if let Some(height) = column.get_mut(place as usize)
                    && stored != void
                {
                    *height = super::samples::height(stored * height_step + base);
                }
            }
            Some(())
        };
        read_profile().ok_or_else(|| {
            source
                .damaged("the profile is cut short, or holds what is not a number")
                .at(format!("profile {}", index + 1))
        })?;
    }
    let map_from_sample = Some(north_up(DVec2::new(west.unwrap_or(0.0), north), step)).filter(is_usable);
    let georeference = Georeference { map_from_sample, ..header.system }.in_degrees();
    let raster = Raster {
        meaning: Meaning::Heights,
        has_nodata: true,
        georeference,
        ..Raster::new(source, size, SampleType::F32)
    };
    Ok((raster, Rows::from_columns(size, heights)))
}

struct DemHeader {
    /// Where the first profile starts.
    end: usize,
    columns: u64,
    rows: u64,
    north: f64,
    step: DVec2,
    height_step: f64,
    system: Georeference,
}

impl DemHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let starts_profiles = |&end: &usize| {
            let mut fields = FortranFields(bytes.get(end..).unwrap_or_default());
            // The old header is followed at once by row 1, where the new one has other fields.
            let is_aligned =
                end != OLD_HEADER_END || bytes.get(end..end + 12).is_some_and(|start| start.ends_with(b"     1"));
            is_aligned && matches!([fields.integer(), fields.integer()], [Some(1), Some(0 | 1)])
        };
        let end = HEADER_ENDS.into_iter().find(starts_profiles)?;
        let [dx, dy, height_step] =
            [0, 1, 2].map(|axis| real(bytes, RESOLUTION + 12 * axis, 12).filter(|&step| step > 0.0));
        let step = DVec2::new(dx?, dy?);
        let northing = |corner: usize| real(bytes, CORNERS + (2 * corner + 1) * REAL_BYTES, REAL_BYTES);
        let mut south = northing(0)?.min(northing(3)?);
        let mut north = northing(1)?.max(northing(2)?);

        let datum = match real(bytes, DATUM, 2).unwrap_or(1.0) as i32 {
            _ if end == OLD_HEADER_END => "NAD27",
            1 => "NAD27",
            3 => "WGS84",
            4 => "NAD83",
            _ => "",
        };
        let vertical_unit = Some(if integer(bytes, HEIGHT_UNIT)? == 1 { FOOT } else { 1.0 });
        let mut system = Georeference { vertical_unit, ..Georeference::default() };
        let kind = integer(bytes, SYSTEM)?;
        if kind == 0 {
            system.unit = Some(MapUnit::Degrees);
            system.degrees_per_unit = Some(1.0 / 3600.0);
            system.epsg = geographic_code(datum);
        } else {
            // The corners are the quadrangle's, and samples lie at whole multiples of the step.
            south = (south / step.y).floor() * step.y;
            north = (north / step.y).ceil() * step.y;
            system.unit = Some(MapUnit::Metres(if integer(bytes, GROUND_UNIT)? == 1 { SURVEY_FOOT } else { 1.0 }));
            if kind == 1 {
                system.epsg = integer(bytes, ZONE).and_then(|zone| utm_code(datum, zone.unsigned_abs(), zone > 0));
            }
        }
        let rows = ((north - south) / step.y + 1.5) as u64;
        Some(Self {
            end,
            columns: integer(bytes, COLUMNS)?.try_into().ok()?,
            rows,
            north,
            step,
            height_step: height_step?,
            system,
        })
    }
}

/// The text that is yet to be read.
struct FortranFields<'a>(&'a [u8]);

impl FortranFields<'_> {
    fn integer(&mut self) -> Option<i32> {
        let text = &self.0[self.0.iter().position(|&byte| byte > b' ')?..];
        let is_negative = text[0] == b'-';
        let sign = usize::from(is_negative || text[0] == b'+');
        // Fields are set to the right, so where digits run together all but the first field are full. Looking no
        // further than a block keeps a run without end from being scanned for each field.
        let run = sign
            + text[sign..].iter().take(170 * INTEGER_BYTES - sign).take_while(|byte| byte.is_ascii_digit()).count();
        if run == sign {
            return None;
        }
        let (field, rest) = text.split_at((run - 1) % INTEGER_BYTES + 1);
        self.0 = rest;
        let magnitude = field[sign..].iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
        Some(if is_negative { -magnitude } else { magnitude })
    }

    fn real(&mut self) -> Option<f64> {
        let value = real(self.0, 0, REAL_BYTES);
        self.0 = self.0.get(REAL_BYTES..).unwrap_or_default();
        value
    }
}
