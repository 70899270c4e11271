//! One file or a mosaic, opened but not yet read: its size is known, so the caller can hold it whole or stream it.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use glam::{DAffine2, UVec2};
use rayon::prelude::*;

use super::raster::{Raster, Reading, all_void};
use super::rows::{Picks, Rows, Window};
use super::source::{Source, allocate};
use super::survey::Survey;
use super::{Elevation, Progress, ReadOptions, decode, mosaic};
use crate::formats::FileError;
use crate::terrain::{Grid, Heightfield, MapFrame};

/// Cells along the longer side of a preview.
pub(super) const PREVIEW_CELLS: u32 = 1024;
/// How many previews are made as rows arrive, when there is no quicker way to one.
const PARTIAL_PREVIEWS: u32 = 8;
/// The share of the progress that a survey takes, if one is needed.
const SURVEY_SHARE: f32 = 0.2;

/// Given a coarse copy of the terrain, perhaps several times.
pub type Preview<'a> = &'a (dyn Fn(Heightfield) + Sync);

pub struct Input {
    raster: Raster,
    rows: Rows<'static, f32>,
    options: ReadOptions,
}

/// Metres, in rows from the north.
pub struct Stream<'a> {
    pub grid: Grid,
    pub rows: Rows<'a, f32>,
    pub assumptions: Vec<String>,
    /// The share of the progress that has been reported.
    pub done: f32,
}

impl Input {
    /// `files` has at least one, and no folder.
    pub fn open(files: &[PathBuf], options: &ReadOptions) -> Result<Self, FileError> {
        options.check(&files[0])?;
        let (raster, rows) = match files {
            [file] => decode(&Source::open(file)?, options)?,
            _ => mosaic::join(files, options)?,
        };
        raster.check(options)?;
        Ok(Self { raster, rows, options: options.clone() })
    }

    pub fn size(&self) -> UVec2 {
        self.raster.size
    }

    pub fn path(&self) -> &Path {
        &self.raster.path
    }

    pub fn read(self, progress: Progress) -> Result<Elevation, FileError> {
        let Self { raster, mut rows, options } = self;
        let (size, mut heights) = (raster.size, allocate(&raster.path, raster.size)?);
        rows.fill(&mut heights, progress)?;
        drop(rows);
        let survey = Survey::of(size, &heights);
        let reading = raster.clone().interpret(&|| Ok(&survey), &options)?;
        reading.apply(&mut heights, size.x);
        let field = Heightfield { size, heights, spacing: reading.grid.spacing, map: reading.grid.map };
        let summary = if reading.changes_nothing() { survey.tally.summary() } else { field.summary() };
        progress(1.0);
        Ok(Elevation {
            summary: summary.ok_or_else(|| all_void(&raster.path))?,
            field,
            assumptions: reading.assumptions,
        })
    }

    /// Passes over the values first only if their meaning depends on them.
    pub fn stream<'a>(self, progress: Progress, preview: Option<Preview<'a>>) -> Result<Stream<'a>, FileError> {
        let Self { raster, rows, options } = self;
        let (size, mut done) = (raster.size, 0.0);
        let mut rows = match preview {
            Some(preview) => previewed(rows, Glance { raster: raster.clone(), options: options.clone(), preview })?,
            None => rows,
        };
        let reading = {
            let survey = LazyCell::new(|| {
                let mut survey = Survey::new(size);
                done = SURVEY_SHARE;
                let take = |first, values: &mut [f32]| {
                    survey.take(first, values);
                    Ok(())
                };
                rows.pass(&|share| progress(share * SURVEY_SHARE), take).map(|()| survey)
            });
            raster.interpret(&|| survey.as_ref().map_err(FileError::clone), &options)?
        };
        if reading.flips.y {
            // `apply` turns each run of rows over, which leaves only their order.
            let (can_skip, mut window) = (rows.can_skip, Window::new(rows));
            let from_the_end = move |first, out: &mut [f32]| {
                let count = (out.len() / size.x as usize) as u32;
                window.get(size.y - first - count..size.y - first).map(|values| out.copy_from_slice(values))
            };
            rows = Rows::new(size, 1, from_the_end).can_skip(can_skip);
        }
        let (grid, assumptions) = (reading.grid, reading.assumptions.clone());
        let rows = rows.then(move |_, values| {
            reading.apply(values, size.x);
            Ok(())
        });
        Ok(Stream { grid, rows, assumptions, done })
    }
}

impl Reading {
    fn changes_values(&self) -> bool {
        (self.void, self.scale, self.offset) != (None, 1.0, 0.0)
    }

    fn changes_nothing(&self) -> bool {
        !self.changes_values() && !self.flips.any()
    }

    /// From stored values to metres, with north and west first.
    fn apply(&self, values: &mut [f32], columns: u32) {
        let columns = columns as usize;
        if self.changes_values() {
            let (void, scale, offset) = (self.void.unwrap_or(f32::NAN), self.scale, self.offset);
            values.par_chunks_mut(1 << 16).for_each(|run| {
                for value in run {
                    let metres = super::samples::height(f64::from(*value) * scale + offset);
                    *value = if *value == void { f32::NAN } else { metres };
                }
            });
        }
        if self.flips.x {
            values.par_chunks_mut(columns).for_each(<[f32]>::reverse);
        }
        if self.flips.y {
            let (north, south) = values.split_at_mut(values.len() / columns / 2 * columns);
            let pairs = north.par_chunks_mut(columns).zip(south.par_rchunks_mut(columns));
            pairs.for_each(|(north, south)| north.swap_with_slice(south));
        }
    }
}

/// Makes previews. They are interpreted from their own values, so that they need not wait for a survey.
struct Glance<'a> {
    raster: Raster,
    options: ReadOptions,
    preview: Preview<'a>,
}

impl Glance<'_> {
    fn cells(&self) -> UVec2 {
        let cells = self.raster.size - 1;
        let share = (f64::from(PREVIEW_CELLS) / f64::from(cells.max_element())).min(1.0);
        (cells.as_dvec2() * share).round().as_uvec2().max(UVec2::ONE)
    }

    /// From a raster of any size that covers the same ground.
    fn picks(&self, size: UVec2) -> Picks {
        Picks::new(size, |axis, len| {
            let cells = self.cells()[axis];
            (0..=cells).map(|i| (f64::from(i) * f64::from(len - 1) / f64::from(cells)).round() as u32).collect()
        })
    }

    fn show(&self, picks: &Picks) {
        let (size, mut heights) = (picks.size(), picks.values.clone());
        let stretch = (self.raster.size - 1).as_dvec2() / self.cells().as_dvec2();
        let survey = Survey::of(size, &heights).stretched(stretch);
        let Ok(reading) = self.raster.clone().interpret(&|| Ok(&survey), &self.options) else { return };
        reading.apply(&mut heights, size.x);
        let coarse =
            |map: MapFrame| MapFrame { map_from_sample: map.map_from_sample * DAffine2::from_scale(stretch), ..map };
        if heights.iter().any(|height| !height.is_nan()) {
            let Grid { spacing, map, .. } = reading.grid;
            (self.preview)(Heightfield { size, heights, spacing: spacing * stretch, map: map.map(coarse) });
        }
    }
}

/// Gives one preview now if that takes a small part of a pass, and otherwise several during the first pass.
fn previewed<'a>(mut rows: Rows<'static, f32>, glance: Glance<'a>) -> Result<Rows<'a, f32>, FileError> {
    let (size, mut picks) = (rows.size, glance.picks(rows.size));
    if let Some(mut overview) = rows.overview.take() {
        let mut picks = glance.picks(overview.size);
        let take = |first, values: &mut [f32]| {
            picks.take(first, values);
            Ok(())
        };
        // A damaged overview is no reason to refuse the terrain.
        if overview.pass(&|_| {}, take).is_ok() {
            glance.show(&picks);
            return Ok(rows);
        }
    }
    if rows.can_skip && u64::from(rows.run) * picks.rows.len() as u64 <= u64::from(size.y / 2) {
        let mut run = Vec::new();
        for first in picks.rows.iter().map(|row| row / rows.run * rows.run).collect::<Vec<_>>() {
            run.resize(rows.run.min(size.y - first) as usize * size.x as usize, 0.0);
            rows.decode(first, &mut run)?;
            picks.take(first, &run);
        }
        glance.show(&picks);
        return Ok(rows);
    }
    let (mut seen, mut shown, rows): (_, _, Rows<'a, f32>) = (0, 0, rows);
    Ok(rows.then(move |first, values| {
        if shown < PARTIAL_PREVIEWS {
            picks.take(first, values);
            seen += (values.len() / size.x as usize) as u64;
            let due = (seen * u64::from(PARTIAL_PREVIEWS) / u64::from(size.y)) as u32;
            if std::mem::replace(&mut shown, due) < due {
                glance.show(&picks);
            }
        }
        Ok(())
    }))
}
