//! Brings what is named by a URL or a template onto the disk, for the commands that read all of a terrain.

use std::path::PathBuf;

use tempfile::TempDir;

use super::{report_important, with_progress};
use crate::app::{Failure, report};
use crate::config::{Crop, Settings};
use crate::formats::elevation::ReadOptions;
use crate::formats::elevation::pyramid::Pyramid;
use crate::formats::{FileError, export, tiled};
use crate::geo::Position;
use crate::world::{LocalFile, Named, PyramidPart};

/// The files last as long as this does.
#[derive(Default)]
pub(super) struct Fetched {
    pub files: Vec<PathBuf>,
    pub eye: Option<Position>,
    _downloads: Vec<LocalFile>,
    parts: Vec<TempDir>,
}

impl Fetched {
    /// Of a pyramid, only what the crop takes is fetched. That is a terrain of its own, so the settings and the eye are
    /// changed to suit it.
    pub fn new(names: &[PathBuf], settings: &mut Settings, eye: Option<Position>) -> Result<Self, Failure> {
        let mut fetched = Self { eye, ..Self::default() };
        for name in names {
            match with_progress("Fetching", |progress| Named::open(name, false, settings, progress))? {
                Named::Heights(pyramid) => fetched.add_part(&pyramid, settings)?,
                Named::Photograph(_) => unreachable!("it may not be one"),
                Named::File(file) => {
                    fetched.files.push(file.path().into());
                    fetched._downloads.push(file);
                }
            }
        }
        if fetched.parts.is_empty() {
            return Ok(fetched);
        }
        let is_in_metres =
            matches!(eye, Some(Position::World(_))) || matches!(settings.export.crop, Some(Crop::Metres(_)));
        if names.len() > 1 && (is_in_metres || settings.elevation != ReadOptions::default()) {
            return Err(Failure::Usage(
                "with several sources by URL, give --crop and --eye as places, and no options for reading heights"
                    .into(),
            ));
        }
        settings.export.crop.take_if(|_| names.len() == 1);
        settings.elevation = ReadOptions { spacing: settings.elevation.spacing, ..ReadOptions::default() };
        Ok(fetched)
    }

    fn add_part(&mut self, pyramid: &Pyramid<f32>, settings: &Settings) -> Result<(), Failure> {
        let (head, part) =
            (&pyramid.head, with_progress("Fetching", |progress| PyramidPart::fetch(pyramid, settings, progress))?);
        report_important(&pyramid.assumptions());
        let grid = part.field.grid();
        if !head.is_complete {
            report("note", format_args!("the heights are from {}, {:.1} m apart", part.level, grid.mean_spacing()));
        }
        pyramid
            .refusal()
            .into_iter()
            .for_each(|refusal| report("warning", format_args!("coarser tiles may stand in: {refusal}")));
        head.attribution
            .iter()
            .for_each(|credit| report("note", format_args!("the source asks to be credited: {credit}")));
        if let Some(Position::World(eye)) = &mut self.eye {
            *eye = part.own(*eye);
        }
        let folder = tempfile::tempdir().map_err(|error| FileError::new(&std::env::temp_dir(), error))?;
        let path = folder.path().join("fetched.tif");
        let copy_row = |row: u32, heights: &mut [f32]| heights.copy_from_slice(part.field.row(row));
        tiled::write_rows(&path, &grid, &copy_row, &|_| ())?;
        export::name_system(&path, grid.map, &head.definition)?;
        self.files.push(path);
        self.parts.push(folder);
        Ok(())
    }
}
