//! What a reader has to tell beside the model, and the search for the files that a model names.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use super::Model;
use crate::formats::file::{self, FileError};
use crate::scene::Scene;

/// A model with thousands of missing textures should not fill the terminal.
const WARNINGS_SHOWN: usize = 50;

pub struct Notes {
    assumptions: Vec<String>,
    warnings: Vec<String>,
    files: Vec<PathBuf>,
}

impl Notes {
    pub fn new(model: &Path) -> Self {
        Self { assumptions: Vec::new(), warnings: Vec::new(), files: vec![model.to_owned()] }
    }

    pub fn assume(&mut self, text: impl Display) {
        self.assumptions.push(file::printable(&text.to_string()));
    }

    pub fn warn(&mut self, problem: FileError) {
        self.warnings.push(problem.to_string());
    }

    /// Finds a regular file that `owner` names, and lists it as read.
    ///
    /// Models travel without their folders and between systems, so the name is also tried beside the owner and
    /// in a `textures` folder there, with either slash and in any letter case.
    pub fn locate(&mut self, owner: &Path, name: &str) -> Option<PathBuf> {
        let folder = owner.parent()?;
        let name = name.trim_matches('"').replace('\\', "/");
        let bare = name.rsplit('/').next()?;
        // On Windows, merely looking at //host/share would contact the host.
        let local = (!name.starts_with("//") && !name.contains("://")).then_some(name.as_str());
        let names = local.into_iter().map(PathBuf::from).chain([bare.into(), Path::new("textures").join(bare)]);
        let found = names.filter_map(|name| in_any_case(folder, &name)).find(|path| path.is_file())?;
        self.files.push(found.clone());
        Some(found)
    }

    pub fn into_model(self, scene: Scene) -> Model {
        let mut warnings = distinct(self.warnings);
        if warnings.len() > WARNINGS_SHOWN {
            let more = warnings.drain(WARNINGS_SHOWN..).len();
            warnings.push(FileError::new(&self.files[0], format!("further warnings left out: {more}")).to_string());
        }
        Model { scene, assumptions: distinct(self.assumptions), warnings, files: distinct(self.files) }
    }
}

fn in_any_case(folder: &Path, name: &Path) -> Option<PathBuf> {
    name.components().try_fold(folder.to_owned(), |parent, part| {
        let exact = parent.join(part);
        if exact.exists() {
            return Some(exact.components().collect());
        }
        let wanted = part.as_os_str().to_string_lossy().to_lowercase();
        let entries = fs::read_dir(Path::new(".").join(&parent)).ok()?.flatten().map(|entry| entry.file_name());
        entries.filter(|entry| entry.to_string_lossy().to_lowercase() == wanted).min().map(|entry| parent.join(entry))
    })
}

fn distinct<T: Clone + Eq + std::hash::Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}
