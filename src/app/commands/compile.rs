//! `billod compile`: stores a terrain's tiles, or a model with its trees and rooms.

use std::ops::ControlFlow;
use std::path::PathBuf;

use super::{as_usage, open, protect, with_progress};
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::config::Culling;
use crate::formats::{export, tiled};
use crate::world::is_model;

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
        let kinds = self.files.iter().map(|file| is_model(file)).collect::<Result<Vec<_>, _>>()?;
        let settings = options.settings()?;
        if !kinds.contains(&true) {
            let made = with_progress("Compiling", |progress| {
                tiled::compile(&self.files, &settings.elevation, &self.output, progress)
            })?;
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
        let content = open(&self.files, &settings)?;
        let Some(model) = &content.model else { return Ok(()) };
        protect(&content.sources, [&self.output])?;
        let notes = with_progress("Compiling", |progress| {
            model.compile(&self.output, &content.assumptions, &|share| {
                progress(share);
                ControlFlow::Continue(())
            })
        })?;
        notes.iter().for_each(|note| report("note", note));
        print(format_args!("{}: {} triangles", self.output.display(), model.triangle_count()))?;
        model.bsp().iter().try_for_each(|bsp| print(format_args!("BSP: {}", bsp.report())))?;
        model.rooms().iter().try_for_each(|rooms| {
            let (count, seconds) = (rooms.rooms().len(), model.cost(Culling::Portal).0.as_secs_f64());
            print(format_args!(
                "rooms: {count}, of {} cells with {} portals, in {seconds:.2} s",
                rooms.cell_count(),
                rooms.portal_count()
            ))
        })
    }
}
