//! The commands that run with no window.

pub(super) mod about;
mod baking;
mod bench;
mod cache;
mod compile;
mod export;
mod fetched;
mod generate;
mod info;
mod render;
mod viewshed;

use std::path::PathBuf;

pub(super) use self::bench::Bench;
pub(super) use self::cache::Cache;
pub(super) use self::compile::Compile;
pub(super) use self::export::{Export, Exported, write_terrain};
pub(super) use self::generate::Generate;
pub(super) use self::info::Info;
pub(super) use self::render::Render;
pub(super) use self::viewshed::Viewshed;
use super::options::Options;
use super::{Failure, report};
use crate::config::Settings;
use crate::formats::any_model::is_model;
use crate::formats::assumption::as_important;
use crate::formats::{FileError, tiled};
use crate::geo::Surface;
use crate::render::Gpu;
use crate::stream::Progress;
use crate::terrain::{Grid, SampleWindow};
use crate::viewer::Viewer;

/// Shows a bar on a terminal, once the work has taken long enough to need one.
fn with_progress<T>(task: &'static str, work: impl FnOnce(Progress) -> T) -> T {
    let style = indicatif::ProgressStyle::with_template("{msg} {bar:40} {percent}%, {eta} left")
        .unwrap_or_else(|_| indicatif::ProgressStyle::default_bar());
    let bar = indicatif::ProgressBar::new(1000)
        .with_style(style)
        .with_message(task)
        .with_finish(indicatif::ProgressFinish::AndClear);
    work(&|share| {
        if bar.elapsed().as_millis() > 300 {
            bar.set_position(bar.position().max((share * 1000.0) as u64));
        }
    })
}

fn open_viewer(files: &[PathBuf], settings: Settings, options: &Options) -> Result<Viewer, Failure> {
    options.check_files(files)?;
    let mut viewer = with_progress("Reading", |progress| Viewer::start(files, settings, progress, Gpu::headless))?;
    viewer.warnings().iter().for_each(|warning| report("warning", warning));
    options.check_layers(viewer.world.layers())?;
    if options.aim().is_given() {
        viewer.world.follow_aim(options.aim()).map_err(Failure::Usage)?;
    }
    if let Some(lesson) = options.lesson {
        lesson.freeze(&mut viewer.world, options.aim().is_given());
    }
    Ok(viewer)
}

fn check_terrains(command: &str, files: &[PathBuf]) -> Result<(), Failure> {
    for file in files {
        let is_model = is_model(file)?;
        if is_model || crate::formats::vector::is_vector(file) {
            let kind = if is_model { "a model" } else { "a vector file" };
            let refusal = FileError::new(file, format!("this is {kind}, and `{command}` works on terrains"));
            return Err(refusal.advise("Name an elevation file").into());
        }
    }
    Ok(())
}

/// One terrain, which is no layer.
fn open_terrain(command: &str, files: &[PathBuf], settings: &Settings) -> Result<tiled::Opened, Failure> {
    check_terrains(command, files)?;
    let opened = with_progress("Reading", |progress| {
        tiled::open(
            files,
            &settings.elevation,
            &settings.memory.for_tiles(),
            &tiled::Events { progress, preview: None },
        )
    })?;
    report_important(&opened.assumptions);
    Ok(tiled::Opened { terrain: opened.terrain.with_voids(settings.look.voids), ..opened })
}

fn crop_window(grid: &Grid, surface: Option<&Surface>, settings: &Settings) -> Result<Option<SampleWindow>, Failure> {
    let window = settings.export.crop.map(|crop| crop.window(grid, surface)).transpose();
    match window.map_err(|cause| Failure::Usage(format!("--crop: {cause}")))? {
        Some(window) if window.bytes() * 3 > settings.memory.budget_bytes() => Err(Failure::Work(
            "--crop: so much would not fit in the memory budget; take less, or raise memory.budget".into(),
        )),
        window => Ok(window),
    }
}

/// For commands that read a terrain without opening it as a layer.
fn report_important(assumptions: &[String]) {
    assumptions.iter().filter_map(|sentence| as_important(sentence)).for_each(|warning| report("warning", warning));
}

/// An output's name is part of the command line, so a wrong one is wrong usage.
fn as_usage(check: Result<(), FileError>) -> Result<(), Failure> {
    check.map_err(|error| Failure::Usage(error.to_string()))
}

/// Refuses an output that is, by any name, one of the files that were read.
pub(super) fn protect<'a>(inputs: &[PathBuf], outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    let is_input =
        |output: &&PathBuf| inputs.iter().any(|input| same_file::is_same_file(input, output).unwrap_or(false));
    outputs.into_iter().filter(|output| output.is_file()).find(is_input).map_or(Ok(()), |output| {
        Err(Failure::Usage(format!("{}: this output is also an input; give it another name", output.display())))
    })
}
