//! Begins and leaves lessons. What was open is set aside in memory, so that leaving reads nothing again.

use std::path::PathBuf;

use super::Session;
use crate::analysis::Spot;
use crate::app::lessons::Lesson;
use crate::app::window::tools::ToolEvent;
use crate::app::window::watcher::Watcher;
use crate::config::Settings;
use crate::navigation::Camera;
use crate::world::{Bookmark, Content, LayerOptions};

pub(in crate::app::window) struct Teaching {
    pub lesson: &'static Lesson,
    before: SetAside,
}

/// All that a lesson takes the place of.
struct SetAside {
    content: Content,
    settings: Settings,
    camera: Camera,
    home: Option<Camera>,
    frozen: Option<Camera>,
    pivot: Option<Spot>,
    bookmarks: Vec<Bookmark>,
    project_file: Option<PathBuf>,
    read_with: LayerOptions,
    /// It goes on watching, so that a file which changes meanwhile is read again afterwards.
    file_watcher: Watcher,
}

impl Session {
    pub fn begin_lesson(&mut self, lesson: &'static Lesson) {
        self.open_lesson(lesson, lesson.settings(&self.world.settings), false);
    }

    /// With the command line's own settings and view over the lesson's.
    pub(super) fn launch_lesson(&mut self, lesson: &'static Lesson) {
        let settings = std::mem::replace(&mut self.world.settings, self.configuration.saved.clone());
        self.world.settings.window = settings.window;
        self.read_with = LayerOptions::from(&self.world.settings);
        self.open_lesson(lesson, settings, true);
    }

    fn open_lesson(&mut self, lesson: &'static Lesson, settings: Settings, is_launch: bool) {
        self.wanted_lesson = Some(lesson);
        let open = move || Ok((Content::open(&[], &settings, &|_| ())?, settings));
        self.errand(open, move |session, (content, settings)| {
            // Another may have been chosen meanwhile.
            if session.wanted_lesson.take_if(|wanted| wanted.name == lesson.name).is_some() {
                session.show_lesson(lesson, content, settings, is_launch);
            }
        });
    }

    fn show_lesson(&mut self, lesson: &'static Lesson, content: Content, settings: Settings, is_launch: bool) {
        self.cancel_loading();
        let before = self.teaching.take().map_or_else(|| self.set_aside(), |teaching| teaching.before);
        self.teaching = Some(Teaching { lesson, before });
        self.read_with = LayerOptions::from(&settings);
        self.world.settings = settings;
        self.replace_content(content);
        let is_aimed = is_launch && self.aim_as_asked();
        lesson.freeze(&mut self.world, is_aimed);
        if is_launch {
            self.follow_options();
        }
    }

    fn set_aside(&mut self) -> SetAside {
        let world = &self.world;
        SetAside {
            content: world.content().clone(),
            settings: world.settings.clone(),
            camera: world.camera,
            home: world.home,
            frozen: world.frozen,
            pivot: world.pivot,
            bookmarks: std::mem::take(&mut self.bookmarks),
            project_file: self.project_file.take(),
            read_with: self.read_with.clone(),
            file_watcher: std::mem::take(&mut self.file_watcher),
        }
    }

    /// Puts back what was open and set. If nothing was, it opens what had been asked for, or the demo.
    pub fn leave_lesson(&mut self) {
        if self.restore_after_lesson() && self.world.content().stack().is_empty() {
            self.open_files(self.world.content().files.clone());
        }
    }

    /// Returns whether there was a lesson to leave.
    pub(super) fn restore_after_lesson(&mut self) -> bool {
        self.wanted_lesson = None;
        let Some(Teaching { before, .. }) = self.teaching.take() else { return false };
        self.cancel_loading();
        self.world.settings = before.settings;
        self.replace_content(before.content);
        self.world.camera = before.camera;
        self.world.home = before.home;
        self.world.frozen = before.frozen;
        if let Some(pivot) = before.pivot {
            self.tools.handle(ToolEvent::OrbitAbout(pivot));
        }
        self.bookmarks = before.bookmarks;
        self.project_file = before.project_file;
        self.read_with = before.read_with;
        self.file_watcher = before.file_watcher;
        true
    }

    fn replace_content(&mut self, content: Content) {
        self.world.show(content);
        self.world.pivot = None;
        self.world.controller.recorder.stop();
        self.tools.handle(ToolEvent::Reset);
        self.forget_places();
        self.notice = None;
    }

    /// Between looking on at the frozen eye, and being it. Looking on again freezes it wherever it has got to.
    pub fn change_standpoint(&mut self) {
        self.glide = None;
        if let Some(observer) = self.world.frozen.take() {
            self.world.camera = observer;
        } else {
            self.world.frozen = Some(self.world.camera);
            self.world.go_home();
        }
    }
}
