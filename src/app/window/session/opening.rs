//! Decides what files that are opened, added, removed or read again do to what is open.

use std::path::PathBuf;

use super::{LoadReason, Session, name};
use crate::app::window::tools::ToolEvent;
use crate::config::Change;
use crate::config::control::Owner;
use crate::formats::vector;
use crate::navigation::{CameraPath, PathFile};
use crate::stream::file;
use crate::world::project::Project;
use crate::world::{LayerEntry, LayerOptions, Named, Stacked};

/// What new files do to those that are open.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::app::window) enum OpenMode {
    Replace,
    /// As that, but with an offer to add them instead, since a drop does not say which is meant.
    ReplaceOrOfferToAdd,
    Add,
}

impl Session {
    /// Whatever the user has handed over: layers, a project, photographs to drape or a camera path.
    pub fn take_files(&mut self, files: Vec<PathBuf>, mode: OpenMode) {
        if let [only] = &files[..]
            && file::extension(only) == "toml"
        {
            let layers = self.world.layers().clone();
            self.errand(move || Ok(layers.locate_path(&PathFile::read(&files[0])?)?), Self::replay);
            return;
        }
        self.restore_after_lesson();
        let content = self.world.content();
        let (can_drape, can_add) = (content.first_terrain().is_some(), !content.files.is_empty());
        let settings = self.world.settings.clone();
        let sort = move || {
            let project = Project::of(&files)?;
            let are_all = |is_one: &dyn Fn(&PathBuf) -> bool| can_drape && files.iter().all(is_one);
            // Routes need the terrain that is open.
            let are_routes = are_all(&|file| vector::is_vector(file) || vector::is_companion(file, &files));
            Ok((
                project,
                are_all(&|file| Named::is_photograph(file, &settings)),
                if are_routes { OpenMode::Add } else { mode },
            ))
        };
        self.errand(sort, move |session, (project, are_photographs, mode)| match mode {
            _ if are_photographs => session.drape(project.files()),
            _ if !can_add || project.file.is_some() => session.open_project(project, OpenMode::Replace),
            OpenMode::Add => session.add_files(project.files()),
            _ => session.open_project(project, mode),
        });
    }

    /// On top of the rest. The change of settings has them read.
    fn drape(&mut self, photographs: Vec<PathBuf>) {
        self.tell(format_args!("Draping {}", name(&photographs)));
        let look = &mut self.world.settings.look;
        let others = look.drape_list().into_iter().filter(|(path, _)| !photographs.contains(path));
        look.set_drapes(others.chain(photographs.iter().map(|path| (path.clone(), 1.0))));
    }

    pub(super) fn replay(&mut self, path: CameraPath) {
        self.world.controller.recorder.path = Some(path);
        self.world.controller.recorder.play();
    }

    /// In place of what is open. With no files, the demo.
    pub fn open_files(&mut self, files: Vec<PathBuf>) {
        self.open_project(Project { layers: vec![LayerEntry::of(files)], ..Project::default() }, OpenMode::Replace);
    }

    /// Plain files keep the look that the last ones had. A project has its own.
    pub fn open_project(&mut self, project: Project, mode: OpenMode) {
        let Some(project) = self.if_allowed(project, Some(mode)) else { return };
        self.restore_after_lesson();
        let is_own = project.file.is_some() || project.camera.is_some();
        let is_reset = |(setting, _): &Change| match setting.control.owner {
            Owner::User => false,
            Owner::Project => is_own,
            Owner::Files => true,
        };
        let mut settings = self.world.settings.clone();
        let resets = self.configuration.saved.changes(&settings).into_iter().filter(is_reset);
        match settings.put_all(resets.chain(project.settings.clone())) {
            Ok(()) => self.load(project, settings, LoadReason::Open(mode)),
            Err(error) => self.fail(error),
        }
    }

    fn add_files(&mut self, mut files: Vec<PathBuf>) {
        let all = name(&files);
        files.retain(|file| !self.world.content().files.contains(file));
        if files.is_empty() {
            return self.tell(format_args!("{all} is open already"));
        }
        self.load(Project::default(), self.world.settings.clone(), LoadReason::Add(files));
    }

    pub(super) fn reload(&mut self) {
        self.read_with = LayerOptions::from(&self.world.settings);
        let content = self.world.content();
        let was_never_shown = content.stack().is_empty() && content.sources.is_empty();
        let reason = if was_never_shown { LoadReason::Launch } else { LoadReason::Reload };
        self.load(Project { layers: self.entries(), ..Project::default() }, self.world.settings.clone(), reason);
    }

    /// What it takes to open the layers again. After a failure there are none, and only their files' names are left.
    pub(super) fn entries(&self) -> Vec<LayerEntry> {
        let content = self.world.content();
        if content.stack().is_empty() { vec![LayerEntry::of(content.files.clone())] } else { content.entries() }
    }

    /// Hides, shows and orders layers at once.
    pub fn restack(&mut self, stack: Vec<Stacked>) {
        let mut content = self.world.content().clone();
        content.restack(stack);
        self.world.show(content);
        self.tools.handle(ToolEvent::Reloaded);
    }

    /// The rest are read again, since they may have been placed by it.
    pub fn remove_layer(&mut self, place: usize) {
        let mut content = self.world.content().clone();
        let mut stack = content.stack();
        let Stacked { layer, .. } = stack.remove(place);
        if layer.transform.footing.is_some() && content.is_origin(&layer) {
            self.world.settings.placement = Default::default();
        }
        content.files.retain(|file| !layer.files.contains(file));
        content.restack(stack);
        self.world.show(content);
        self.tell(format_args!("Removed {}", name(&layer.files)));
        self.reload();
    }
}
