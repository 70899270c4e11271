//! A terrain's heights in one pass from north to south, with the space between a sparse mosaic's files left out.

use std::cell::LazyCell;
use std::ops::Range;

use glam::{BVec2, UVec2, uvec2};

use super::Progress;
use super::input::{ElevationInput, HeightStream, SURVEY_SHARE};
use super::mosaic::Mosaic;
use super::preview::Preview;
use super::rows::{RowWindow, Rows};
use super::survey::Survey;
use super::terraces;
use crate::formats::FileError;
use crate::geo::Definition;
use crate::terrain::{CHUNK, Grid};

/// A band of whole rows has about this many samples, to share among threads, and at most this many rows.
const BAND_SAMPLES: u32 = 1 << 20;
const TALLEST_BAND: u32 = 4 * CHUNK;

/// Is given a rectangle's first sample, its width and its values.
type BandVisitor<'a> = dyn FnMut(UVec2, u32, &[f32]) -> Result<(), FileError> + 'a;
type BandPass<'a> = dyn FnOnce(Progress, &mut BandVisitor) -> Result<(), FileError> + 'a;

pub struct HeightBands<'a> {
    pub grid: Grid,
    pub definition: Definition,
    /// Visits metres, in rectangles of whole [`CHUNK`]s that come row by row. What it leaves out is void.
    pub pass: Box<BandPass<'a>>,
    pub assumptions: Vec<String>,
    /// The share of the progress that has been reported.
    pub done: f32,
}

impl<'a> HeightBands<'a> {
    pub fn of_rows(grid: Grid, rows: Rows<'a, f32>) -> Self {
        let size = grid.size;
        let height = (BAND_SAMPLES / size.x).next_multiple_of(CHUNK).clamp(CHUNK, TALLEST_BAND);
        let pass = move |progress: Progress, visit: &mut BandVisitor| {
            let mut window = RowWindow::new(rows);
            (0..size.y).step_by(height as usize).try_for_each(|top| {
                progress(top as f32 / size.y as f32);
                visit(UVec2::Y * top, size.x, window.get(top..size.y.min(top + height))?)
            })
        };
        Self { grid, definition: Definition::default(), pass: Box::new(pass), assumptions: Vec::new(), done: 0.0 }
    }
}

impl ElevationInput {
    /// Whether it is mostly the space between files.
    pub fn is_sparse(&self) -> bool {
        self.rows.sparse.is_some()
    }

    /// How many a pass will visit, about.
    pub fn samples(&self) -> u64 {
        self.rows.sparse.as_ref().map_or(self.size().as_u64vec2().element_product(), |mosaic| mosaic.samples())
    }

    /// As [`Self::stream`]. A sparse mosaic has no preview, in which it would be a few dots.
    pub fn bands<'a>(mut self, progress: Progress, preview: Option<Preview<'a>>) -> Result<HeightBands<'a>, FileError> {
        let definition = self.definition();
        let Some(mut mosaic) = self.rows.sparse.take() else {
            let HeightStream { grid, rows, assumptions, done } = self.stream(progress, preview)?;
            return Ok(HeightBands { definition, assumptions, done, ..HeightBands::of_rows(grid, rows) });
        };
        let size = self.size();
        let mut done = 0.0;
        let reading = {
            let survey = LazyCell::new(|| {
                let mut survey = Survey::new(size);
                done = SURVEY_SHARE;
                let take = |corner, width, values: &mut [f32]| {
                    survey.take_part(corner, width, values);
                    Ok(())
                };
                pass_over(
                    &mut mosaic,
                    size,
                    BVec2::FALSE,
                    Mosaic::gather,
                    &|share| progress(share * SURVEY_SHARE),
                    take,
                )
                .map(|()| survey)
            });
            self.raster.interpret(&|| survey.as_ref().map_err(FileError::clone), &self.options)?
        };
        let grid = reading.grid;
        let assumptions = reading.assumptions.clone();
        let pass = move |progress: Progress, visit: &mut BandVisitor| {
            let gather = |mosaic: &mut Mosaic, corner, width, out: &mut [f32]| match reading.has_terraces {
                true => gather_smoothed(mosaic, size, corner, width, out),
                false => mosaic.gather(corner, width, out),
            };
            pass_over(&mut mosaic, size, reading.flips, gather, progress, |corner, width, values| {
                reading.apply(values, width);
                visit(corner, width, values)
            })
        };
        Ok(HeightBands { grid, definition, pass: Box::new(pass), assumptions, done })
    }
}

/// Visits the chunks that files touch. They are placed as they will lie after the `flips`, but are not yet flipped.
fn pass_over(
    mosaic: &mut Mosaic,
    size: UVec2,
    flips: BVec2,
    gather: impl Fn(&mut Mosaic, UVec2, u32, &mut [f32]) -> Result<(), FileError>,
    progress: Progress,
    mut visit: impl FnMut(UVec2, u32, &mut [f32]) -> Result<(), FileError>,
) -> Result<(), FileError> {
    let flipped = |axis: usize, range: Range<u32>| match flips.test(axis) {
        true => size[axis] - range.end..size[axis] - range.start,
        false => range,
    };
    let mut values = Vec::new();
    for top in (0..size.y).step_by(CHUNK as usize) {
        progress(top as f32 / size.y as f32);
        let rows = flipped(1, top..size.y.min(top + CHUNK));
        let in_chunks =
            |Range { start, end }: Range<u32>| start / CHUNK * CHUNK..size.x.min(end.next_multiple_of(CHUNK));
        for columns in merged(mosaic.columns_in(rows.clone()).map(|columns| in_chunks(flipped(0, columns))).collect()) {
            let width = columns.len() as u32;
            values.resize(columns.len() * rows.len(), 0.0);
            gather(mosaic, uvec2(flipped(0, columns.clone()).start, rows.start), width, &mut values)?;
            visit(uvec2(columns.start, top), width, &mut values)?;
        }
    }
    Ok(())
}

/// As [`Mosaic::gather`], with the terraces of whole levels smoothed.
fn gather_smoothed(
    mosaic: &mut Mosaic,
    size: UVec2,
    corner: UVec2,
    width: u32,
    out: &mut [f32],
) -> Result<(), FileError> {
    let (margin, height) = (UVec2::splat(terraces::MARGIN as u32), out.len() / width as usize);
    let first = corner.saturating_sub(margin);
    let around = (corner + uvec2(width, height as u32) + margin).min(size) - first;
    let mut levels = vec![0.0; around.x as usize * around.y as usize];
    mosaic.gather(first, around.x, &mut levels)?;
    let mut smooth = vec![0.0; around.x as usize * height];
    terraces::smooth(&levels, around.x as usize, (corner.y - first.y) as usize, &mut smooth);
    for (row, smooth) in out.chunks_mut(width as usize).zip(smooth.chunks(around.x as usize)) {
        row.copy_from_slice(&smooth[(corner.x - first.x) as usize..][..row.len()]);
    }
    Ok(())
}

/// In order, with those that overlap joined.
fn merged(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}
