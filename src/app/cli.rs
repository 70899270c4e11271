//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::commands::{Bench, Cache, Compile, Export, Generate, Info, Render, Viewshed};
use super::options::Options;

/// Fly through terrains and models. With no file, opens the built-in demo; press H there for the keys.
#[derive(Parser)]
#[command(name = "billod", version, disable_version_flag = true, subcommand_precedence_over_arg = true)]
pub(super) struct Cli {
    /// Elevation files, folders of tiles, photographs, models, routes or a project; their URLs; or a {z}/{x}/{y} template
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Print the version
    #[arg(short = 'V', long)]
    pub version: bool,
    /// With --version, also list the graphics adapters
    #[arg(long, requires = "version")]
    pub verbose: bool,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write a picture, a map or a film, with no display
    Render(Render),
    /// Say what was read from a file, and every assumption made
    Info(Info),
    /// Write a terrain's mesh as OBJ, GLB, PLY or STL
    Export(Export),
    /// Write which ground can be seen from --eye, as a GeoTIFF
    Viewshed(Viewshed),
    /// Fly a path with no display, and time it
    Bench(Bench),
    /// Store a terrain's tiles, or a model with its trees and rooms, ready to open at once
    Compile(Compile),
    /// Write the demo's terrain or its citadel
    Generate(Generate),
    /// Print the settings in force as TOML, ready to save and edit
    Config,
    /// List or clear the tiles kept for large files
    Cache(Cache),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}
