//! The project file: what is open, how it looks, and from where.

mod reading;
#[cfg(test)]
mod tests;
mod writing;

use std::path::{Path, PathBuf};

use super::{Bookmark, LayerEntry, World};
use crate::config::control::Owner;
use crate::config::{Change, Settings};
use crate::formats::FileError;
use crate::navigation::Camera;
use crate::stream::file;
use crate::stream::url::shown;

pub const EXTENSION: &str = "billod-project";
const VERSION: u32 = 1;

/// Plain files make one too, with nothing but layers.
#[derive(Clone, Default)]
pub struct Project {
    /// Where it was read from, or last saved.
    pub file: Option<PathBuf>,
    /// From the bottom up. None for the demo.
    pub layers: Vec<LayerEntry>,
    pub settings: Vec<Change>,
    pub camera: Option<Camera>,
    pub bookmarks: Vec<Bookmark>,
    /// Those that its file names and the user has not. None may be fetched until the user agrees.
    pub unasked_urls: Vec<PathBuf>,
}

pub fn is_project(path: &Path) -> bool {
    file::extension(path) == EXTENSION
}

impl Project {
    /// Reads any project among the files, and lays the others over it.
    pub fn of(files: &[PathBuf]) -> Result<Self, FileError> {
        let (projects, others): (Vec<_>, Vec<_>) = files.iter().cloned().partition(|file| is_project(file));
        let mut project = match &projects[..] {
            [] => Self::default(),
            [only] => Self::read(only)?,
            [_, second, ..] => {
                return Err(FileError::new(second, "this is a second project").advise("Open one at a time"));
            }
        };
        project.unasked_urls.retain(|url| !others.contains(url));
        if !others.is_empty() {
            project.layers.retain(|layer| !layer.files.is_empty());
            project.layers.push(LayerEntry::of(others));
        }
        Ok(project)
    }

    /// What a world shows. It holds the settings that differ from the defaults or from `usual`, which are the user's own.
    pub fn of_world(world: &World, usual: &Settings) -> Self {
        let mut settings = world.settings.changes(&Settings::default());
        let undone = world.settings.changes(usual);
        settings.extend(Vec::from_iter(
            undone.into_iter().filter(|(setting, _)| settings.iter().all(|(other, _)| other.key() != setting.key())),
        ));
        settings.retain(|(setting, _)| setting.control.owner != Owner::User);
        Self { layers: world.content().entries(), settings, camera: Some(world.camera), ..Self::default() }
    }

    /// What the user must agree to before it is opened, if anything. `settings` say whether the user trusts all projects.
    pub fn question(&self, settings: &Settings) -> Option<String> {
        let urls = Vec::from_iter(self.unasked_urls.iter().map(|url| shown(url).display().to_string()));
        (!urls.is_empty() && !settings.memory.trust_projects)
            .then(|| file::printable(&format!("would fetch {}", urls.join(" and "))))
    }

    /// Its own file, or else its layers', as a user would name them to open it.
    pub fn files(&self) -> Vec<PathBuf> {
        self.file.clone().map_or_else(|| LayerEntry::files_of(&self.layers), |file| vec![file])
    }
}
