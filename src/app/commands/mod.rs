//! The commands that run with no window.

mod bench;
mod export;
mod generate;
mod info;
mod render;

use std::path::{Path, PathBuf};

pub(super) use self::bench::Bench;
pub(super) use self::export::Export;
pub(super) use self::generate::Generate;
pub(super) use self::info::Info;
pub(super) use self::render::Render;
use super::Failure;
use super::cli::Options;
use crate::formats::file;
use crate::render::{Gpu, Renderer};
use crate::world::settings::Settings;
use crate::world::{Content, World};

/// Reads the files while the device starts.
fn open_with_renderer(files: &[PathBuf], settings: Settings, options: &Options) -> Result<(World, Renderer), Failure> {
    let (content, renderer) = std::thread::scope(|scope| {
        let renderer = scope.spawn(|| Gpu::headless().map(Renderer::new));
        (Content::open(files, &settings, &|_| ()), renderer.join())
    });
    let mut world = World::headless(settings, content?);
    world.aim(options.eye, options.look_at);
    Ok((world, renderer.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
}

fn require_extension(path: &Path, extensions: &[&str]) -> Result<(), Failure> {
    if extensions.contains(&file::extension(path).as_str()) {
        return Ok(());
    }
    Err(Failure::Usage(format!("{}: this output's name must end in .{}", path.display(), extensions.join(" or ."))))
}

/// Refuses an output that is, by any name, one of the files that were read.
fn protect<'a>(inputs: &[PathBuf], outputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), Failure> {
    let is_input =
        |output: &&PathBuf| inputs.iter().any(|input| same_file::is_same_file(input, output).unwrap_or(false));
    outputs.into_iter().filter(|output| output.is_file()).find(is_input).map_or(Ok(()), |output| {
        Err(Failure::Usage(format!("{}: this output is also an input; give it another name", output.display())))
    })
}
