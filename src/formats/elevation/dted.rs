//! DTED, levels 0 to 2 (MIL-PRF-89020): a record for each column, from the south, of metres with a sign bit.

use glam::DVec2;
use rayon::prelude::*;

use super::georeference::north_up;
use super::limits::allocate;
use super::raster::{Meaning, Raster, chosen_band};
use super::rows::Rows;
use super::source::RasterFile;
use super::{Band, ReadOptions, SampleType};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::geo::epsg::WGS_84;
use crate::terrain::MapUnit;

const LABEL_BYTES: usize = 80;
/// The user header label, and the records that identify the data and state its accuracy.
const HEADER_BYTES: usize = LABEL_BYTES + 648 + 2700;
const RECORD_MARK: u8 = 0xaa;
/// Before a record's heights: its mark and three counts.
const PREFIX_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = 4;
const VOID: f64 = -32767.0;

/// Files that were copied from tape have up to two labels before their own.
fn header_start(source: &RasterFile) -> Option<usize> {
    let is_foreign = |label: &&[u8]| label.starts_with(b"VOL") || label.starts_with(b"HDR");
    let start = source.head.chunks(LABEL_BYTES).take(2).take_while(is_foreign).count() * LABEL_BYTES;
    source.head.get(start..)?.starts_with(b"UHL").then_some(start)
}

pub fn recognises(source: &RasterFile) -> bool {
    header_start(source).is_some()
}

pub fn read(source: &RasterFile, options: &ReadOptions) -> Result<Band, FileError> {
    chosen_band(source, options, 1)?;
    let start = header_start(source).unwrap_or(0);
    let label = &source.head[start..];
    let number = |at: usize, len: usize| {
        str::from_utf8(label.get(at..at + len)?).ok()?.trim().parse::<u16>().ok().map(f64::from)
    };
    let angle = |at: usize| {
        let degrees = number(at, 3)? + number(at + 3, 2)? / 60.0 + number(at + 5, 2)? / 3600.0;
        Some(if b"WS".contains(label.get(at + 7)?) { -degrees } else { degrees })
    };
    let fields = || {
        // Steps are in tenths of a second.
        let step = DVec2::new(number(20, 4)?, number(24, 4)?) / 36_000.0;
        (step.min_element() > 0.0).then_some((DVec2::new(angle(4)?, angle(12)?), step, number(47, 4)?, number(51, 4)?))
    };
    let (south_west, step, columns, rows) =
        fields().ok_or_else(|| source.damaged("its DTED header does not place a grid"))?;
    let size = source.checked_size(columns as u64, rows as u64)?;
    let record_bytes = PREFIX_BYTES + 2 * size.y as usize + CHECKSUM_BYTES;
    let needed = start + HEADER_BYTES + record_bytes * size.x as usize;
    if needed as u64 > source.len() {
        return Err(
            source.damaged(format!("it has {} bytes, and {columns}×{rows} samples need {needed}", source.len()))
        );
    }

    let void = options.nodata.unwrap_or(VOID) as f32;
    let mut heights = allocate(&source.path, size)?;
    let decode = |(index, column): (usize, &mut [f32])| {
        let record = source.read_at((start + HEADER_BYTES + index * record_bytes) as u64, record_bytes)?;
        if record[0] != RECORD_MARK {
            return Err(source.damaged("a record does not start with its mark").at(format!("column {}", index + 1)));
        }
        let (summed, checksum) = record.split_at(record_bytes - CHECKSUM_BYTES);
        for (height, &bytes) in column.iter_mut().zip(summed[PREFIX_BYTES..].as_chunks().0) {
            let metres = f32::from(signed_magnitude(i16::from_be_bytes(bytes)));
            *height = if metres == void { f32::NAN } else { metres };
        }
        // Some programs leave the checksum at zero.
        let sum: u32 = summed.iter().map(|&byte| u32::from(byte)).sum();
        Ok(usize::from(checksum != sum.to_be_bytes() && checksum != [0; CHECKSUM_BYTES]))
    };
    let wrong_sums =
        heights.par_chunks_mut(size.y as usize).enumerate().map(decode).try_reduce(|| 0, |a, b| Ok(a + b))?;

    let mut raster =
        Raster { meaning: Meaning::Heights, has_nodata: true, ..Raster::new(source, size, SampleType::I16) };
    if wrong_sums > 0 {
        raster.assume(important(format!("The checksums of {wrong_sums} columns are wrong, so the file may be damaged; fetch it again, or hide a stray value with --nodata.")));
    }
    let place = &mut raster.georeference;
    place.map_from_sample = Some(north_up(south_west + DVec2::Y * step * (rows - 1.0), step));
    place.unit = Some(MapUnit::Degrees);
    place.epsg = Some(WGS_84);
    place.vertical_unit = Some(1.0);
    Ok((raster, Rows::from_columns(size, heights)))
}

/// Some programs wrongly write two's complement, which shows as a depth that no sea has.
fn signed_magnitude(bits: i16) -> i16 {
    let magnitude = bits & i16::MAX;
    let is_complement = magnitude > 16_000 && magnitude != i16::MAX;
    if bits >= 0 || is_complement { bits } else { -magnitude }
}
