//! One file or a mosaic, opened but not yet read: its size is known, so the caller can hold it whole or stream it.

use std::cell::LazyCell;
use std::path::PathBuf;

use glam::UVec2;

use super::limits::allocate;
use super::preview::{Preview, previewed};
use super::raster::{Raster, all_void};
use super::rows::{RowWindow, Rows};
use super::source::RasterFile;
use super::survey::Survey;
use super::{Elevation, Progress, ReadOptions, decode, mosaic, terraces};
use crate::formats::FileError;
use crate::geo::Definition;
use crate::terrain::{Grid, Heightfield};

/// The share of the progress that a survey takes, if one is needed.
pub(super) const SURVEY_SHARE: f32 = 0.2;

pub struct ElevationInput {
    pub(super) raster: Raster,
    pub(super) rows: Rows<'static, f32>,
    pub(super) options: ReadOptions,
}

/// Metres, in rows from the north.
pub struct HeightStream<'a> {
    pub grid: Grid,
    pub rows: Rows<'a, f32>,
    pub assumptions: Vec<String>,
    /// The share of the progress that has been reported.
    pub done: f32,
}

impl ElevationInput {
    /// `files` has at least one, and no folder. Text takes a pass to open, during which `progress` hears 0.
    pub fn open(files: &[PathBuf], options: &ReadOptions, progress: Progress) -> Result<Self, FileError> {
        options.check(&files[0])?;
        let (raster, rows) = match files {
            [file] => decode(&RasterFile::open(file)?, options, progress)?,
            _ => mosaic::join(files, options)?,
        };
        raster.check(options)?;
        Ok(Self { raster, rows, options: options.clone() })
    }

    pub fn size(&self) -> UVec2 {
        self.raster.size
    }

    pub fn definition(&self) -> Definition {
        self.raster.georeference.definition()
    }

    pub fn read(self, progress: Progress) -> Result<Elevation, FileError> {
        let Self { raster, mut rows, options } = self;
        let size = raster.size;
        let mut heights = allocate(&raster.path, size)?;
        rows.fill(&mut heights, progress)?;
        drop(rows);
        let survey = Survey::of(size, &heights);
        let reading = raster.clone().interpret(&|| Ok(&survey), &options)?;
        if reading.has_terraces {
            let levels = std::mem::replace(&mut heights, allocate(&raster.path, size)?);
            terraces::smooth(&levels, size.x as usize, 0, &mut heights);
        }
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
    pub fn stream<'a>(self, progress: Progress, preview: Option<Preview<'a>>) -> Result<HeightStream<'a>, FileError> {
        let Self { raster, rows, options } = self;
        let size = raster.size;
        let mut done = 0.0;
        let mut rows = match preview {
            Some(preview) => previewed(rows, &raster, &options, preview)?,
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
        if reading.has_terraces {
            rows = terraces::smoothed(rows);
        }
        if reading.flips.y {
            // `apply` turns each run of rows over, which leaves only their order.
            let can_skip = rows.can_skip;
            let mut window = RowWindow::new(rows);
            let from_the_end = move |first, out: &mut [f32]| {
                let count = (out.len() / size.x as usize) as u32;
                window.get(size.y - first - count..size.y - first).map(|values| out.copy_from_slice(values))
            };
            rows = Rows::new(size, 1, from_the_end).can_skip(can_skip);
        }
        let grid = reading.grid;
        let assumptions = reading.assumptions.clone();
        let rows = rows.then(move |_, values| {
            reading.apply(values, size.x);
            Ok(())
        });
        Ok(HeightStream { grid, rows, assumptions, done })
    }
}
