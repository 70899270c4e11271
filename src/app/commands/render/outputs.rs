//! The files that `render` is to write, and whether it may.

use std::path::PathBuf;

use super::super::{as_usage, protect};
use super::Render;
use crate::app::Failure;
use crate::formats::export::{self, FilmFormat, PICTURE_EXTENSIONS};
use crate::stream::file;

/// One file, or one for each frame.
pub(super) struct Series {
    pub name: PathBuf,
    is_numbered: bool,
}

impl Series {
    /// Frames count from 1.
    pub fn for_frame(&self, number: u32) -> PathBuf {
        if !self.is_numbered {
            return self.name.clone();
        }
        let mut name = self.name.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number:04}."));
        name.push(self.name.extension().unwrap_or_default());
        self.name.with_file_name(name)
    }
}

pub(super) struct Outputs {
    pub pictures: Series,
    pub film: Option<FilmFormat>,
    pub depths: Option<Series>,
    pub stats: Option<Series>,
}

impl Outputs {
    pub fn new(Render { output, depth, stats, .. }: &Render, has_path: bool) -> Result<Self, Failure> {
        let known = [&PICTURE_EXTENSIONS[..], &FilmFormat::EXTENSIONS].concat();
        as_usage(export::check_extension(output, "a picture or a film", &known))?;
        depth.iter().try_for_each(|depth| as_usage(export::check_depth_path(depth)))?;
        let film = FilmFormat::of(output);
        if film.is_some() && !has_path {
            return Err(Failure::Usage("a film needs --path, with a camera path or a track".into()));
        }
        let mut names = vec![std::path::absolute(output).ok()];
        for (option, name) in [("--depth", depth), ("--stats", stats)] {
            let Some(name) = name else { continue };
            let name = std::path::absolute(name).ok();
            if names.contains(&name) {
                return Err(Failure::Usage(format!("{option} has the name of another output; give it its own")));
            }
            names.push(name);
        }
        let series = |name: &PathBuf| Series { name: name.clone(), is_numbered: has_path };
        Ok(Self {
            pictures: Series { is_numbered: has_path && film.is_none(), ..series(output) },
            film,
            depths: depth.as_ref().map(series),
            stats: stats.as_ref().map(series),
        })
    }

    fn all(&self) -> impl Iterator<Item = &Series> {
        [&self.pictures].into_iter().chain(&self.depths).chain(&self.stats)
    }

    /// Frames a second.
    pub fn usual_rate(&self) -> f64 {
        self.film.unwrap_or(FilmFormat::Mp4).usual_rate()
    }

    pub fn check_writable(&self) -> Result<(), Failure> {
        self.all().try_for_each(|series| file::check_writable(&series.for_frame(1)))?;
        Ok(self.film.map_or(Ok(()), |film| film.check_encoder(&self.pictures.name))?)
    }

    pub fn protect(&self, inputs: &[PathBuf], frames: u32) -> Result<(), Failure> {
        let mut names = self.all().flat_map(|series| {
            (1..=if series.is_numbered { frames } else { 1 }).map(|number| series.for_frame(number))
        });
        names.try_for_each(|name| protect(inputs, [&name]))
    }
}
