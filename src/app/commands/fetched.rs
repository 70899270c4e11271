//! Fetches what is named by a URL or a template, for the commands that read all of a terrain.

use std::path::PathBuf;

use glam::DVec2;
use tempfile::TempDir;

use super::{report_important, with_progress};
use crate::app::{Failure, report};
use crate::config::{Crop, Settings};
use crate::formats::elevation::pyramid::Pyramid;
use crate::formats::elevation::{ReadOptions, ground_spacing};
use crate::formats::{FileError, export, tiled};
use crate::geo::Position;
use crate::terrain::Grid;
use crate::world::{LocalFile, Named, PyramidPart};

enum Source {
    File(LocalFile),
    Part(Box<PyramidPart>),
}

/// Its files last as long as it does.
pub(super) struct Fetched {
    sources: Vec<Source>,
    /// Where the parts have been written.
    folders: Vec<TempDir>,
}

impl Fetched {
    /// Of a pyramid, only what the crop takes is fetched.
    pub fn new(names: &[PathBuf], settings: &Settings) -> Result<Self, Failure> {
        let fetch = |name: &PathBuf| {
            Ok(match with_progress("Fetching", |progress| Named::open(name, false, settings, progress))? {
                Named::Heights(pyramid) => Source::Part(fetch_part(&pyramid, settings)?.into()),
                Named::Photograph(_) => unreachable!("`Named::open` was told to allow no photograph"),
                Named::File(file) => Source::File(file),
            })
        };
        Ok(Self { sources: names.iter().map(fetch).collect::<Result<_, FileError>>()?, folders: Vec::new() })
    }

    pub fn lone_part(&self) -> Option<&PyramidPart> {
        match &self.sources[..] {
            [Source::Part(part)] => Some(part),
            _ => None,
        }
    }

    /// Each part is written as a terrain of its own, so the settings and the eye are changed to suit that.
    pub fn files(&mut self, settings: &mut Settings, eye: &mut Option<Position>) -> Result<Vec<PathBuf>, Failure> {
        let spacing = settings.elevation.spacing;
        if let Some(part) = self.lone_part() {
            if let Some(Position::World(eye)) = eye {
                *eye = part.own(*eye, spacing.map_or(written_grid(part).spacing, DVec2::from));
            }
            settings.export.crop = None;
            settings.elevation = ReadOptions { spacing, ..ReadOptions::default() };
        } else if self.sources.iter().any(|source| matches!(source, Source::Part(_)))
            && (matches!(eye, Some(Position::World(_)))
                || matches!(settings.export.crop, Some(Crop::Metres(_)))
                || settings.elevation != ReadOptions::default())
        {
            let advice =
                "with several sources by URL, give --crop and --eye as places, and no options for reading heights";
            return Err(Failure::Usage(advice.into()));
        }
        let file = |source: &Source| match source {
            Source::File(file) => Ok(file.path().into()),
            Source::Part(part) => {
                let folder = tempfile::tempdir().map_err(|error| FileError::new(&std::env::temp_dir(), error))?;
                let path = self.folders.push_mut(folder).path().join("fetched.tif");
                let copy_row = |row: u32, heights: &mut [f32]| heights.copy_from_slice(part.field.row(row));
                tiled::write_rows(&path, &written_grid(part), &copy_row, &|_| ())?;
                export::name_system(&path, part.field.map, &part.definition)?;
                Ok(path)
            }
        };
        self.sources.iter().map(file).collect()
    }
}

fn fetch_part(pyramid: &Pyramid<f32>, settings: &Settings) -> Result<PyramidPart, FileError> {
    let part = with_progress("Fetching", |progress| PyramidPart::fetch(pyramid, settings, progress))?;
    report_important(&pyramid.assumptions());
    if !pyramid.head.is_complete {
        let metres = part.field.grid().mean_spacing();
        report("note", format_args!("the heights are from {}, {metres:.1} m apart", part.level));
    }
    if let Some(refusal) = pyramid.refusal() {
        report("warning", format_args!("coarser tiles may stand in: {refusal}"));
    }
    if let Some(credit) = &pyramid.head.attribution {
        report("note", format_args!("the source asks to be credited: {credit}"));
    }
    Ok(part)
}

/// A GeoTIFF keeps its place only with the spacing that its map gives.
fn written_grid(part: &PyramidPart) -> Grid {
    let grid = part.field.grid();
    Grid { spacing: grid.map.map_or(grid.spacing, |map| ground_spacing(&map, grid.size)), ..grid }
}
