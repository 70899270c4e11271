//! Gridded XYZ: a point on each line, in any order, with any of the grid's points left out.
//!
//! A first pass finds the grid from the coordinates that occur, and notes which rows each piece of the text touches.
//! Rows are then decoded by parsing their pieces again, so that a file in order is never held.

mod dialect;
mod lattice;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use foldhash::fast::FixedState;
use glam::DVec2;
use rayon::prelude::*;

use self::dialect::Dialect;
use self::lattice::LatticeAxis;
use super::calibration::Calibration;
use super::georeference::{is_usable, north_up};
use super::limits::{LONGEST_SIDE, check_held};
use super::raster::{Meaning, Raster};
use super::rows::Rows;
use super::source::RasterFile;
use super::text::{TextFile, offset};
use super::{Band, Progress, ReadOptions, SampleType, datum, sidecars};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::geo::epsg::WGS_84;
use crate::terrain::MapUnit;

pub const ADVICE: &str = "Give x, y and z on each line, with no thousands separators or units";
const LONGEST_LINE_BYTES: u64 = 1 << 12;
/// Pieces parsed at once.
const BATCH: usize = 32;
/// Points in any order make a grid if they fill one in this many of its places.
const SPARSEST: u64 = 8;
/// As [`SPARSEST`], for points that are listed along rows or columns, as those of a river or a road are.
const SPARSEST_IN_ORDER: u64 = 1000;

/// By their bits.
type Coordinates = std::collections::HashSet<u64, FixedState>;

fn open(source: &Arc<RasterFile>) -> Result<TextFile, FileError> {
    let mut text = TextFile::new(source);
    if matches!(source.head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        text.recode()?;
    }
    Ok(text)
}

pub fn recognises(source: &Arc<RasterFile>) -> bool {
    let head = TextFile::new(source).head().unwrap_or_default();
    Dialect::detect(crate::stream::file::text(&head).as_bytes()).is_some()
}

pub fn read(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    calibration: Calibration,
    progress: Progress,
) -> Result<Band, FileError> {
    let text = open(source)?;
    let mut dialect = Dialect::detect(&text.head()?).ok_or_else(|| super::unread::refusal(source))?;
    dialect.choose_heights(source, options)?;
    let points = PointList { text, dialect };
    let PointCensus { pieces, coordinates, count, in_line, largest } = points.census(progress)?;
    let [Some(mut x), Some(mut y)] =
        coordinates.map(|all| LatticeAxis::fit(all.into_iter().map(f64::from_bits).collect()))
    else {
        return Err(scattered(source));
    };
    let is_swapped = !points.dialect.has_named_axes && lattice::is_latitude_first(x, y);
    if is_swapped {
        std::mem::swap(&mut x, &mut y);
    }
    let places = x.len.saturating_mul(y.len);
    if places > count * if in_line >= count / 2 { SPARSEST_IN_ORDER } else { SPARSEST } {
        return Err(scattered(source));
    }
    let size = source.checked_size(x.len, y.len)?;

    // Only values that need a datum are worth a look for one.
    let kind = if largest >= datum::LEAST { SampleType::F64 } else { SampleType::F32 };
    let mut raster = Raster { meaning: Meaning::Heights, ..Raster::new(source, size, kind) };
    let place = &mut raster.georeference;
    place.map_from_sample = Some(north_up(DVec2::new(x.first, y.last()), DVec2::new(x.step, y.step))).filter(is_usable);
    place.vertical_unit = points.dialect.height_unit;
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if raster.georeference.unit.is_none() {
        raster.georeference.unit = points.dialect.map_unit;
        raster.georeference.epsg = (points.dialect.map_unit == Some(MapUnit::Degrees)).then_some(WGS_84);
    }
    if is_swapped {
        raster.assume(important(
            "The first column is taken as latitude, since the second cannot be; name them in a header to change that.",
        ));
    }
    if let Some(column) = points.dialect.guessed_heights
        && options.band.is_none()
    {
        raster.assume(format!("Column {} is taken as the heights; choose a later one with --band.", column + 1));
    }

    let axes = if is_swapped { [1, 0] } else { [0, 1] };
    let row_of = move |northing| size.y - 1 - y.index(northing);
    let rows_of = |piece: PieceExtent| (piece.bytes, row_of(piece.high[axes[1]])..=row_of(piece.low[axes[1]]));
    let pieces: Vec<(Range<u64>, RangeInclusive<u32>)> = pieces.into_iter().map(rows_of).collect();
    // Where every piece touches most rows, any row costs the whole file, so all are decoded together.
    let touched: usize = pieces.iter().map(|(_, rows)| rows.clone().count()).sum();
    let run = if touched > 8 * (size.y as usize + pieces.len()) { size.y } else { 1 };
    check_held(&source.path, size.with_y(run))?;

    let nodata = options.nodata.unwrap_or(f64::NAN) as f32;
    let decode = move |first: u32, out: &mut [f32]| {
        let wanted = first..first + (out.len() / size.x as usize) as u32;
        let place = |point: [f64; 3]| {
            let row = row_of(point[axes[1]]);
            let at = row.wrapping_sub(first) as usize * size.x as usize + x.index(point[axes[0]]) as usize;
            (wanted.contains(&row) && point[2] as f32 != nodata).then(|| (at, calibration.height(point[2])))
        };
        let touching = pieces.iter().filter(|(_, rows)| *rows.start() < wanted.end && *rows.end() >= wanted.start);
        points.scatter(&touching.map(|(bytes, _)| bytes.clone()).collect::<Vec<_>>(), place, out)
    };
    Ok((raster, Rows::new(size, run, decode).can_skip(false)))
}

fn scattered(source: &RasterFile) -> FileError {
    source.error("its points do not lie on a regular grid").advise(
        "If its first columns are not x, y and z, name them in a header. Make a grid of scattered points with `gdal_grid` or `gmt surface`",
    )
}

struct PointList {
    text: TextFile,
    dialect: Dialect,
}

/// Some whole lines, and the bounds of their points.
struct PieceExtent {
    bytes: Range<u64>,
    low: DVec2,
    high: DVec2,
    /// Whether any number in it may have a comma.
    has_commas: bool,
}

/// What the first pass finds, in one piece or in all.
#[derive(Default)]
struct PointCensus {
    pieces: Vec<PieceExtent>,
    coordinates: [Coordinates; 2],
    count: u64,
    /// The points that share a row or a column with the one before.
    in_line: u64,
    /// The size of the largest value that is no mark for voids.
    largest: f64,
}

impl PointList {
    fn census(&self, progress: Progress) -> Result<PointCensus, FileError> {
        let starts = self.text.piece_starts(self.dialect.start, |at| self.next_line(at))?;
        let pieces: Vec<_> = starts.windows(2).map(|ends| ends[0]..ends[1]).collect();
        let mut all = PointCensus::default();
        for batch in pieces.chunks(BATCH) {
            progress(0.0);
            for piece in batch.par_iter().map(|bytes| self.piece_census(bytes.clone())).collect::<Vec<_>>() {
                let piece = piece?;
                all.pieces.extend(piece.pieces);
                all.coordinates.iter_mut().zip(piece.coordinates).for_each(|(all, own)| all.extend(own));
                all.count += piece.count;
                all.in_line += piece.in_line;
                all.largest = all.largest.max(piece.largest);
            }
            if all.coordinates.iter().any(|axis| axis.len() as u64 > LONGEST_SIDE) {
                return Err(scattered(&self.text.source));
            }
        }

        self.check_commas(all.pieces.iter().filter(|piece| piece.has_commas)).map(|()| all)
    }

    fn next_line(&self, at: u64) -> Result<u64, FileError> {
        if at + LONGEST_LINE_BYTES >= self.text.len() {
            return Ok(self.text.len());
        }
        let ahead = self.text.read(at..at + LONGEST_LINE_BYTES)?;
        let end = memchr::memchr2(b'\n', b'\r', &ahead);
        let too_long = || {
            self.text
                .fault(at, &ahead, "is in a line of more than 4096 bytes")
                .advise("Put each point on a line of its own")
        };
        end.map(|end| at + end as u64).ok_or_else(too_long)
    }

    fn piece_census(&self, bytes: Range<u64>) -> Result<PointCensus, FileError> {
        let mut census = PointCensus::default();
        let text = self.text.read(bytes.clone())?;
        let has_commas = self.dialect.may_have_decimal_commas(&text);
        let mut extent =
            PieceExtent { bytes: bytes.clone(), has_commas, low: DVec2::INFINITY, high: DVec2::NEG_INFINITY };
        let mut before = DVec2::NAN;
        self.for_each_point(&text, bytes.start, |_, [x, y, value]| {
            let at = DVec2::new(x, y);
            for axis in (0..2).filter(|&axis| at[axis] != before[axis]) {
                census.coordinates[axis].insert(at[axis].to_bits());
            }
            census.count += 1;
            census.in_line += u64::from(at.cmpeq(before).any());
            if value.abs() > census.largest && !super::survey::marks_voids(value as f32) {
                census.largest = value.abs();
            }
            extent.low = extent.low.min(at);
            extent.high = extent.high.max(at);
            before = at;
        })?;
        if census.count > 0 {
            census.pieces.push(extent);
        }
        Ok(census)
    }

    /// Refuses a file in which every comma within a number could be setting off thousands.
    fn check_commas<'a>(&self, pieces: impl Iterator<Item = &'a PieceExtent>) -> Result<(), FileError> {
        let mut doubt = None;
        for PieceExtent { bytes, .. } in pieces {
            let text = self.text.read(bytes.clone())?;

            for (word, is_doubtful) in dialect::lines(&text).flat_map(|line| self.dialect.words_with_commas(line)) {
                if !is_doubtful {
                    return Ok(());
                }
                doubt.get_or_insert_with(|| self.text.doubtful_comma(bytes.start + offset(word, &text) as u64, word));
            }
        }
        doubt.map_or(Ok(()), Err)
    }

    /// `text` is from byte `start` of the file. `visit` is also told where the point's line starts.
    fn for_each_point(&self, text: &[u8], start: u64, mut visit: impl FnMut(u64, [f64; 3])) -> Result<(), FileError> {
        let at = |part: &[u8]| start + offset(part, text) as u64;
        for line in dialect::lines(text) {
            match self.dialect.point(line) {
                Ok(point) => visit(at(line), point),
                Err(_) if self.dialect.is_remark(line) => {}
                Err((word, cause)) => {
                    return Err(self.text.fault(at(word), word, cause).advise(ADVICE));
                }
            }
        }
        Ok(())
    }

    /// Puts each point of these pieces where `place` says, and voids everywhere else.
    fn scatter(
        &self,
        pieces: &[Range<u64>],
        place: impl Fn([f64; 3]) -> Option<(usize, f32)> + Sync,
        out: &mut [f32],
    ) -> Result<(), FileError> {
        out.fill(f32::NAN);
        let placed = |bytes: &Range<u64>| {
            let mut placed = Vec::new();
            self.for_each_point(&self.text.read(bytes.clone())?, bytes.start, |line, point| {
                placed.extend(place(point).map(|(at, height)| (line, at, height)))
            })
            .map(|()| placed)
        };
        for batch in pieces.chunks(BATCH) {
            for placed in batch.par_iter().map(placed).collect::<Vec<_>>() {
                for (line, at, height) in placed?.into_iter().filter(|(.., height)| !height.is_nan()) {
                    if !out[at].is_nan() && out[at] != height {
                        let word = height.to_string();
                        let cause = format!("is a second height for a point that has {}", out[at]);
                        return Err(self
                            .text
                            .fault(line, word.as_bytes(), &cause)
                            .advise("Keep one line for each point"));
                    }
                    out[at] = height;
                }
            }
        }
        Ok(())
    }
}
