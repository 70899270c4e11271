//! `billod compile`: stores a terrain's tiles, or a model with its trees and rooms.

use std::path::PathBuf;

use super::{as_usage, protect, report_important, with_progress};
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::formats::any_model::is_model;
use crate::formats::elevation::sidecars_of;
use crate::formats::{export, tiled};
use crate::stream::file;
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
        let kinds = self.files.iter().map(|file| is_model(file)).collect::<Result<Vec<_>, _>>()?;
        let mut settings = options.settings()?;
        if !kinds.contains(&true) {
            protect(&Vec::from_iter(self.files.iter().flat_map(|file| sidecars_of(file))), [&self.output])?;
            let made = with_progress("Compiling", |progress| {
                tiled::compile(&self.files, &settings.elevation, &self.output, progress)
            })?;
            report_important(&made.assumptions);
            return print(format_args!(
                "{}: {} × {} samples",
                self.output.display(),
                made.grid.size.x,
                made.grid.size.y
            ));
        }
        if kinds.contains(&false) {
            return Err(Failure::Usage(
                "a .billod file holds a terrain or a model; compile them apart, and open both".into(),
            ));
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
}
