//! What a reader has to tell beside the model: its assumptions, its warnings, its textures, its optics and the files that it read.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Model;
use super::files::FileFinder;
use super::texture::TextureTable;
use crate::formats::any_model::{ControlPoints, OpenedModel};
use crate::scene::{Optics, Scene};
use crate::stream::file::{self, FileError};

/// A model with thousands of missing textures should not fill the terminal.
const WARNINGS_SHOWN: usize = 50;
/// In characters: enough for a path, and far less than a line may hold.
const LONGEST_QUOTE: usize = 200;

pub struct Notes<'a> {
    pub textures: TextureTable<'a>,
    pub optics: Optics,
    pub control_points: Option<ControlPoints>,
    assumptions: Vec<String>,
    warnings: Vec<FileError>,
    warnings_left_out: usize,
    undrawn: Vec<String>,
    files: Vec<PathBuf>,
    finder: FileFinder,
}

impl<'a> Notes<'a> {
    pub fn new(model: &Path, textures: TextureTable<'a>) -> Self {
        Self {
            textures,
            optics: Optics::default(),
            control_points: None,
            assumptions: Vec::new(),
            warnings: Vec::new(),
            warnings_left_out: 0,
            undrawn: Vec::new(),
            files: vec![model.to_owned()],
            finder: FileFinder::default(),
        }
    }

    pub fn assume(&mut self, text: impl Display) {
        let text = file::printable(&text.to_string());
        if !self.assumptions.contains(&text) {
            self.assumptions.push(text);
        }
    }

    pub fn warn(&mut self, problem: FileError) {
        match self.warnings.len() {
            _ if self.warnings.contains(&problem) => {}
            WARNINGS_SHOWN => self.warnings_left_out += 1,
            _ => self.warnings.push(problem),
        }
    }

    /// Names something that would change the picture, such as "decals". One warning lists them all.
    pub fn not_drawn(&mut self, name: impl Display) {
        let name = name.to_string();
        if self.undrawn.len() < WARNINGS_SHOWN && !self.undrawn.contains(&name) {
            self.undrawn.push(name);
        }
    }

    /// Finds a regular file that `owner` names, and lists it as read.
    pub fn locate(&mut self, owner: &Path, name: &str) -> Option<PathBuf> {
        let found = self.finder.find(owner, name)?;
        self.files.push(found.clone());
        Some(found)
    }

    pub fn into_model(self, scene: Scene) -> OpenedModel {
        let Self {
            textures,
            optics,
            control_points,
            assumptions,
            mut warnings,
            warnings_left_out,
            undrawn,
            mut files,
            ..
        } = self;
        if !undrawn.is_empty() {
            warnings.push(FileError::new(&files[0], format!("not drawn: {}", undrawn.join("; "))));
        }
        if warnings_left_out > 0 {
            warnings.push(FileError::new(&files[0], format!("further warnings left out: {warnings_left_out}")));
        }
        let mut seen = HashSet::new();
        files.retain(|path| seen.insert(path.clone()));
        let model = Model { scene, assumptions, warnings: warnings.iter().map(FileError::to_string).collect(), files };
        OpenedModel { textures: textures.opened, control_points, optics, ..model.into() }
    }
}

/// The start of a word or a name from a file, for a message.
pub fn quoted(text: &str) -> String {
    let cut = if text.chars().nth(LONGEST_QUOTE).is_some() { "…" } else { "" };
    format!("\"{text:.LONGEST_QUOTE$}{cut}\"")
}
