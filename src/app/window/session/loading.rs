//! Reads files as a job, so that the window stays alive, and shows the previews and the layers that come of it.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::{OpenMode, Session, name};
use crate::analysis::Spot;
use crate::app::window::tools::ToolEvent;
use crate::app::window::watcher::Watcher;
use crate::app::{Failure, report};
use crate::config::{Change, Settings};
use crate::formats::tiled::Events;
use crate::navigation::{Aim, Camera};
use crate::stream::Job;
use crate::world::project::Project;
use crate::world::{Content, LayerEntry, LayerOptions};

#[derive(Clone, PartialEq)]
pub(super) enum LoadReason {
    Launch,
    Open(OpenMode),
    /// These files join what is open.
    Add(Vec<PathBuf>),
    /// The same files again, with the camera kept.
    Reload,
}

enum Arrival {
    /// A coarse terrain, while a large one is being compiled.
    Preview(Content),
    /// With a watcher, if its sources are not those that were being watched.
    Whole(Content, Option<Watcher>),
}

/// Dropping it cancels the reading.
pub(in crate::app::window) struct Loading {
    pub(super) reason: LoadReason,
    project: Project,
    settings: Settings,
    /// To the world's settings, once the files are open.
    changes: Vec<Change>,
    /// What a preview took the place of, to go back to if the rest fails.
    replaced: Option<(Content, Camera)>,
    /// What was open when it began.
    before: Project,
    has_followed_options: bool,
    job: Job<(), Arrival>,
}

impl Loading {
    pub fn share(&self) -> f32 {
        self.job.step().map_or(0.0, |step| step.share)
    }

    pub fn name(&self) -> String {
        if let LoadReason::Add(files) = &self.reason { name(files) } else { name(&self.project.files()) }
    }

    pub(super) fn shows_preview(&self) -> bool {
        self.replaced.is_some()
    }

    fn is_new(&self) -> bool {
        matches!(self.reason, LoadReason::Launch | LoadReason::Open(_))
    }
}

impl Session {
    pub(super) fn load(&mut self, project: Project, settings: Settings, reason: LoadReason) {
        if let Some(unfinished) = self.loading.take().filter(Loading::shows_preview) {
            self.roll_back(unfinished);
        }
        let taken_along = (project.layers.clone(), settings.clone(), reason.clone());
        let (open, wake) = (self.world.content().clone(), self.wake.clone());
        let job = Job::once("reading", self.wake.clone(), move |task| {
            let (entries, settings, reason) = taken_along;
            let (files, watched) = (LayerEntry::files_of(&entries), open.sources.clone());
            let (progress, streamed) = (|share| task.report("Opening", share), OnceLock::new());
            let stream = || {
                let content = Content::streamed_preview(&files, &settings, &|_| progress(0.0));
                content.map(|content| task.publish(Arrival::Preview(content))).is_some()
            };
            let preview = |coarse| {
                if !streamed.get_or_init(stream) {
                    task.publish(Arrival::Preview(Content::preview_of(&files, coarse, &settings)));
                }
            };
            // What stays open is better than a preview to show meanwhile.
            let shows_preview = matches!(reason, LoadReason::Launch | LoadReason::Open(_));
            let events = Events { progress: &progress, preview: shows_preview.then_some(&preview) };
            let content = if let LoadReason::Add(files) = &reason {
                open.extended(files, &settings, &events)
            } else {
                drop(open);
                Content::open_entries(&entries, &settings, &events)
            };
            let content = content.map_err(|error| error.to_string())?;
            // A change made while a reload ran is still waiting in the old watcher.
            let watcher = (content.sources != watched).then(|| Watcher::or_warn(&content.sources, wake));
            Ok(Arrival::Whole(content, watcher))
        });
        let changes = settings.changes(&self.world.settings);
        self.loading = Some(Loading {
            reason,
            project,
            settings,
            changes,
            replaced: None,
            before: self.project(),
            has_followed_options: false,
            job,
        });
    }

    pub(super) fn poll_loading(&mut self) -> Result<(), Failure> {
        let Some(mut loading) = self.loading.take() else { return Ok(()) };
        match loading.job.take() {
            Ok(None) => self.loading = Some(loading),
            Ok(Some(Arrival::Preview(content))) => {
                // A pyramid has the exact heights that places need.
                let is_exact = content.layers.ground().is_some_and(|ground| ground.pyramid.is_some());
                self.show(content, &mut loading);
                if is_exact && loading.reason == LoadReason::Launch {
                    self.follow_options();
                    loading.has_followed_options = true;
                }
                self.loading = Some(loading);
            }
            Ok(Some(Arrival::Whole(content, watcher))) => self.finish(content, watcher, loading),
            Err(error) => {
                let is_launch = loading.reason == LoadReason::Launch;
                self.roll_back(loading);
                if is_launch {
                    return self.fail_launch(Failure::Work(error));
                }
                self.fail(error);
            }
        }
        Ok(())
    }

    pub fn cancel_loading(&mut self) {
        if let Some(loading) = self.loading.take() {
            self.tell(format_args!("Stopped opening {}", loading.name()));
            self.roll_back(loading);
        }
    }

    /// To what was shown before a loading that came to nothing.
    fn roll_back(&mut self, loading: Loading) {
        if loading.reason == LoadReason::Launch {
            // With the files' names, so that F5 tries them again.
            self.world.show(Content { files: LayerEntry::files_of(&loading.project.layers), ..Content::default() });
        } else if let Some((content, camera)) = loading.replaced {
            self.world.show(content);
            self.world.camera = camera;
        }
        // An image that was not draped is not kept, or every later reload would stop at it too.
        if loading.settings.look.texture == self.world.settings.look.texture {
            self.read_with.texture.clone_from(&self.draped);
            let look = &mut self.world.settings.look;
            look.set_drapes(look.drape_list().into_iter().filter(|(path, _)| self.draped.contains(path)));
        }
    }

    /// Aims the camera at the first content that a loading gives.
    fn show(&mut self, content: Content, loading: &mut Loading) {
        // A model moves onto the first terrain that joins it.
        let gains_terrain = matches!(loading.reason, LoadReason::Add(_))
            && content.first_terrain().is_some()
            && self.world.content().first_terrain().is_none();
        let is_first = loading.replaced.is_none() && (loading.is_new() || gains_terrain);
        let old_earth = self.world.earth().clone();
        loading.replaced.get_or_insert_with(|| (self.world.content().clone(), self.world.camera));
        self.world.show(content);
        let has_shifted = !loading.is_new() && self.world.keep_places(&old_earth, &mut self.bookmarks);
        self.tools.handle(if is_first || has_shifted { ToolEvent::Reset } else { ToolEvent::Reloaded });
        if !is_first {
            return;
        }
        self.forget_places();
        let is_launch = loading.reason == LoadReason::Launch;
        if is_launch && self.aim_as_asked() {
            return;
        }
        self.world.aim_as(loading.project.camera);
        if !(is_launch && self.options.path.is_some()) {
            self.orbit_lone_object();
        }
    }

    /// For when other files take the place of those that they were in.
    pub(super) fn forget_places(&mut self) {
        self.glide = None;
        self.pin = None;
        self.keyframes.cameras.clear();
        self.selection = None;
        self.is_placing = false;
        self.world.controller.grip = None;
    }

    /// Returns whether the command line gave a view that needs no place to be found.
    pub(super) fn aim_as_asked(&mut self) -> bool {
        let aim = self.options.aim();
        let is_given = aim.is_given() && !aim.has_places();
        if is_given {
            self.follow_aim(aim);
        }
        is_given
    }

    fn follow_aim(&mut self, aim: Aim) {
        if let Err(cause) = self.world.follow_aim(aim) {
            self.fail(cause);
        }
    }

    /// Those that need the ground's exact heights, which a preview lacks and a streamed terrain must read.
    pub(super) fn follow_options(&mut self) {
        if let Err(failure) = self.options.check_layers(self.world.layers()) {
            self.fail(failure);
        }
        let (layers, aim) = (self.world.layers().clone(), self.options.aim());
        if aim.has_places() {
            let layers = layers.clone();
            self.errand(move || layers.locate_aim(aim).map_err(Failure::Usage), Self::follow_aim);
        }
        if let Some(file) = self.launch_path.take() {
            self.errand(move || Ok(layers.locate_path(&file)?), Self::replay);
        }
    }

    fn orbit_lone_object(&mut self) {
        let (layers, eye) = (self.world.layers(), self.world.camera.eye);
        let is_object = layers.ground().is_none() && layers.models().next().is_some();
        if is_object && layers.bounds().distance(eye) > 0.0 && !self.world.settings.walk.walking {
            let centre = Spot { point: layers.true_to_scale().bounds().centre(), footing: 0.0 };
            self.tools.handle(ToolEvent::OrbitAbout(centre));
        }
    }

    fn finish(&mut self, mut content: Content, watcher: Option<Watcher>, mut loading: Loading) {
        self.error = None;
        self.has_failed_launch = false;
        if let Some(watcher) = watcher {
            self.file_watcher = watcher;
        }
        if !loading.is_new() {
            // Layers may have been hidden or moved meanwhile.
            content.arrange(&self.world.content().entries());
        }
        if let Err(error) = self.world.settings.put_all(std::mem::take(&mut loading.changes)) {
            self.fail(error);
        }
        // Photographs among the files join the list of images, at the bottom.
        let photographs = std::mem::take(&mut content.photographs);
        content.files.retain(|file| !photographs.contains(file));
        for Settings { look, .. } in [&mut self.world.settings, &mut loading.settings] {
            let new = photographs.iter().filter(|path| !look.texture.contains(path)).map(|path| (path.clone(), 1.0));
            look.set_drapes(Vec::from_iter(new.chain(look.drape_list())));
        }
        self.show(content, &mut loading);
        self.read_with = LayerOptions::from(&loading.settings);
        self.draped.clone_from(&self.read_with.texture);
        match loading.reason {
            LoadReason::Launch if !loading.has_followed_options => self.follow_options(),
            LoadReason::Add(_) => self.tell(format_args!("Added {}", loading.name())),
            LoadReason::Open(OpenMode::ReplaceOrOfferToAdd) => self.offer_to_add(&loading),
            _ => {}
        }
        self.tell_warnings();
        if loading.is_new() {
            self.remember(loading.project.files());
            self.project_file = loading.project.file;
            self.bookmarks = loading.project.bookmarks;
        }
    }

    fn offer_to_add(&mut self, loading: &Loading) {
        let mut joined = loading.before.clone();
        let old = LayerEntry::files_of(&joined.layers);
        if !loading.project.files().iter().any(|file| old.contains(file)) {
            joined.layers.extend(loading.project.layers.clone());
            self.tell(format_args!("Opened {} in place of {}.", loading.name(), name(&loading.before.files())));
            if let Some(notice) = &mut self.notice {
                notice.if_added = Some(joined);
                notice.lasts += std::time::Duration::from_secs(8);
            }
        }
    }

    fn tell_warnings(&mut self) {
        let warnings = self.world.content().warnings.clone();
        warnings.iter().for_each(|warning| report("warning", warning));
        let offer = self.notice.as_ref().and_then(|notice| notice.if_added.clone());
        match &warnings[..] {
            [] => {}
            [only] => self.tell(only),
            [first, rest @ ..] => self.tell(format_args!("{first} And {} more, under Layers.", rest.len())),
        }
        if let Some(notice) = &mut self.notice {
            notice.if_added = offer;
        }
    }
}
