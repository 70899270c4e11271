//! `billod compile`: stores a terrain's tiles, or a model with its trees and rooms.

use std::path::PathBuf;

use glam::UVec2;

use super::fetched::Fetched;
use super::{as_usage, crop_window, open_terrain, protect, report_important, with_progress};
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::config::Settings;
use crate::formats::any_model::is_model;
use crate::formats::elevation::sidecars_of;
use crate::formats::{export, tiled};
use crate::stream::file;
use crate::terrain::{SampleWindow, Voids};
use crate::world::{Content, model::LodModel};

#[derive(clap::Args)]
pub struct Compile {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[arg(short, long, value_name = "OUT.billod")]
    output: PathBuf,
}

impl Compile {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        as_usage(export::check_extension(&self.output, "a compiled file", &["billod"]))?;
        protect(&self.files, [&self.output])?;
        file::check_writable(&self.output)?;
        let mut settings = options.settings()?;
        let mut fetched = Fetched::new(&self.files, &settings)?;
        Self { files: fetched.files(&mut settings, &mut None)?, output: self.output.clone() }
            .compile_files(options, settings)
    }

    fn compile_files(&self, options: &Options, mut settings: Settings) -> Result<(), Failure> {
        let kinds = self.files.iter().map(|file| is_model(file)).collect::<Result<Vec<_>, _>>()?;
        if !kinds.contains(&true) {
            protect(&Vec::from_iter(self.files.iter().flat_map(|file| sidecars_of(file))), [&self.output])?;
            let size = if settings.export.crop.is_some() {
                self.compile_part(&settings)?
            } else {
                self.compile_terrain(&settings)?
            };
            return print(format_args!("{}: {} × {} samples", self.output.display(), size.x, size.y));
        }
        if kinds.contains(&false) {
            return Err(Failure::Usage(
                "a .billod file holds a terrain or a model; compile them apart, and open both".into(),
            ));
        }
        if options.gives("crop") {
            return Err(Failure::Usage("--crop takes part of a terrain, and this is a model; leave it out".into()));
        }
        // All of a model is needed to compile it, so none is left in its file.
        settings.memory.budget = f64::INFINITY;
        let content = with_progress("Reading", |progress| Content::open(&self.files, &settings, progress))?;
        content.warnings.iter().for_each(|warning| report("warning", warning));
        protect(&content.sources, [&self.output])?;
        let Some((layer, model)) = content.layers.models().next() else { return Ok(()) };
        let mut model = LodModel::clone(model);
        let notes = with_progress("Compiling", |progress| {
            model.compile(&self.output, &layer.options, &content.assumptions, progress)
        })?;
        notes.iter().for_each(|note| report("note", note));
        print(format_args!("{}: {} triangles", self.output.display(), model.triangle_count))?;
        if let Some(bsp) = &model.main().bsp {
            print(format_args!("BSP: {}", bsp.report()))?;
        }
        if let Some(rooms) = &model.main().rooms {
            let (count, cells, portals) = (rooms.rooms().len(), rooms.cell_count(), rooms.portal_count());
            let seconds = rooms.time.as_secs_f64();
            print(format_args!("rooms: {count}, of {cells} cells with {portals} portals, in {seconds:.2} s"))?;
        }
        Ok(())
    }

    fn compile_terrain(&self, settings: &Settings) -> Result<UVec2, Failure> {
        let made = with_progress("Compiling", |progress| {
            tiled::compile(&self.files, &settings.elevation, &self.output, progress)
        })?;
        report_important(&made.assumptions);
        Ok(made.grid.size)
    }

    fn compile_part(&self, settings: &Settings) -> Result<UVec2, Failure> {
        let whole = open_terrain("compile", &self.files, settings)?.terrain;
        let surface = whole.surface();
        let window =
            crop_window(&whole.grid, surface.as_ref(), settings)?.unwrap_or(SampleWindow::whole(whole.grid.size));
        let mut part = whole.heights_in(window, Voids::Holes);
        if let Some(fault) = whole.fault() {
            return Err(Failure::Work(fault.into()));
        }
        if let Some(surface) = surface {
            part.spacing = surface.true_spacing(window.first.as_dvec2() + (window.size - 1).as_dvec2() / 2.0);
        }
        with_progress("Compiling", |progress| {
            tiled::compile_heights(&part, whole.definition(), &self.output, progress)
        })?;
        Ok(part.size)
    }
}
