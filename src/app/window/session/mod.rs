//! What the window does besides drawing: opening and watching files, saving, travelling, and telling the user.

mod actions;
mod choosing;
mod errands;
mod fetching;
mod flight;
mod inspecting;
mod loading;
mod opening;
mod recent;
mod saving;
mod teaching;
mod travel;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Weak;
use std::time::{Duration, Instant};

use glam::DVec2;
use winit::window::Window;

pub(super) use self::choosing::{Output, Prompt, Purpose};
use self::errands::Errand;
use self::fetching::Consent;
use self::flight::Keyframes;
pub(super) use self::inspecting::Selection;
use self::loading::{LoadReason, Loading};
pub(super) use self::opening::OpenMode;
use self::teaching::Teaching;
use super::pointer::Pointer;
use super::tools::{ToolEvent, Tools};
use super::watcher::Watcher;
use crate::analysis::Spot;
use crate::app::lessons::Lesson;
use crate::app::options::{Configuration, Options};
use crate::app::{Failure, report};
use crate::config::{Action, Settings};
use crate::formats::elevation::pyramid::is_template;
use crate::navigation::{Glide, Input, PathFile};
use crate::stream::url::{is_url, shown};
use crate::stream::{Wake, file};
use crate::world::project::Project;
use crate::world::{Bookmark, Content, Frame, LayerOptions, Layers, World};

const PROGRESS_TICK: Duration = Duration::from_millis(100);

/// A message that disappears after a few seconds.
pub(super) struct Notice {
    pub text: String,
    /// After a drop has replaced what was open: the old and the new files together, offered as "Keep both".
    pub if_added: Option<Project>,
    lasts: Duration,
    /// Its time runs from then, since a frame may be slow to come.
    shown_at: Option<Instant>,
}

impl Notice {
    pub fn mark_shown(&mut self) {
        self.shown_at.get_or_insert_with(Instant::now);
    }

    fn time_left(&self) -> Option<Duration> {
        Some(self.lasts.saturating_sub(self.shown_at?.elapsed()))
    }
}

pub(super) struct Session {
    pub world: World,
    pub tools: Tools,
    pub pointer: Pointer,
    pub loading: Option<Loading>,
    pub notice: Option<Notice>,
    /// It stays until it is dismissed or put right.
    pub error: Option<String>,
    pub prompt: Option<Prompt>,
    pub consent: Option<Consent>,
    pub bookmarks: Vec<Bookmark>,
    pub keyframes: Keyframes,
    /// What was opened lately, newest first.
    pub recent: Vec<Vec<PathBuf>>,
    /// The place that was last gone to.
    pub pin: Option<Spot>,
    /// The part of a model that was last clicked.
    pub selection: Option<Selection>,
    /// Whether a model's handles are shown, and a click moves it.
    pub is_placing: bool,
    pub teaching: Option<Teaching>,
    /// A lesson whose sample is still being made.
    wanted_lesson: Option<&'static Lesson>,
    /// Files come one event each, and are opened together.
    pub dropped: Option<(Vec<PathBuf>, OpenMode)>,
    /// By the panel's buttons, to be done as if by their keys.
    pub pressed: Vec<Action>,
    pub wants_screenshot: bool,
    /// For dialogs to stand over.
    pub window: Weak<Window>,
    /// Whether what was named at launch failed, and nothing has been opened since.
    pub has_failed_launch: bool,
    /// What `--path` names, to be flown once there is ground to find its places on.
    launch_path: Option<PathFile>,
    /// For the screenshot that is wanted, if the user has chosen one.
    picture_name: Option<PathBuf>,
    project_file: Option<PathBuf>,
    glide: Option<Glide>,
    options: Options,
    /// As the config files and options last gave it.
    configuration: Configuration,
    /// Those that the open files were last read with, or tried with.
    read_with: LayerOptions,
    /// The images that are on the terrain.
    draped: BTreeSet<PathBuf>,
    /// The failure to fetch tiles that is being shown, so that it is reported once.
    fetch_failure: Option<String>,
    errands: Vec<Errand>,
    config_watcher: Watcher,
    file_watcher: Watcher,
    wake: Wake,
}

impl Session {
    /// With nothing open yet.
    pub fn new(configuration: Configuration, options: Options, wake: Wake) -> Self {
        Self {
            world: World::new(configuration.settings.clone(), wake.clone()),
            tools: Tools::new(&wake),
            pointer: Pointer::new(&wake),
            loading: None,
            notice: None,
            error: None,
            prompt: None,
            consent: None,
            fetch_failure: None,
            bookmarks: Vec::new(),
            keyframes: Keyframes::default(),
            recent: Vec::new(),
            pin: None,
            selection: None,
            is_placing: false,
            teaching: None,
            wanted_lesson: None,
            dropped: None,
            pressed: Vec::new(),
            wants_screenshot: false,
            window: Weak::new(),
            has_failed_launch: false,
            launch_path: None,
            picture_name: None,
            project_file: None,
            glide: None,
            read_with: LayerOptions::from(&configuration.settings),
            configuration,
            draped: BTreeSet::new(),
            errands: Vec::new(),
            config_watcher: Watcher::or_warn(&options.config_files(), wake.clone()),
            file_watcher: Watcher::default(),
            options,
            wake,
        }
    }

    /// Starts on what the command line names. It comes before the window opens, so it may read.
    pub fn launch(&mut self, files: &[PathBuf]) -> Result<(), Failure> {
        self.remember(Vec::new());
        self.options.check_files(files)?;
        self.launch_project(Project::of(files)?)
    }

    fn launch_project(&mut self, project: Project) -> Result<(), Failure> {
        let Some(project) = self.if_allowed(project, None) else { return Ok(()) };
        self.world.settings = self.options.with_project(&project).settings()?;
        self.world.size = self.world.settings.window.size;
        self.launch_path = self.options.path.as_deref().map(PathFile::read).transpose()?;
        match self.options.lesson {
            Some(lesson) => self.launch_lesson(lesson),
            None => self.load(project, self.world.settings.clone(), LoadReason::Launch),
        }
        Ok(())
    }

    /// Of the project, or else of the files.
    pub fn name(&self) -> String {
        if let Some(teaching) = &self.teaching {
            return teaching.lesson.title.into();
        }
        match (&self.loading, &self.project_file) {
            (Some(loading), _) if loading.reason == LoadReason::Launch => loading.name(),
            (_, Some(file)) => name(std::slice::from_ref(file)),
            _ if self.has_failed_launch && self.world.content().files.is_empty() => "nothing open".into(),
            _ => name(&self.world.content().files),
        }
    }

    /// Shows a notice, for as long as it takes to read.
    pub fn tell(&mut self, text: impl Display) {
        let text = text.to_string();
        let lasts = Duration::from_millis(2500 + 45 * text.len().min(200) as u64);
        self.notice = Some(Notice { text, if_added: None, lasts, shown_at: None });
    }

    pub fn fail(&mut self, text: impl Display) {
        report("error", &text);
        self.error = Some(text.to_string());
    }

    /// Ends the program if a terminal will show why. Otherwise the window must.
    pub fn fail_launch(&mut self, failure: Failure) -> Result<(), Failure> {
        if super::ends_launch(&failure) {
            return Err(failure);
        }
        self.has_failed_launch = true;
        self.fail(failure);
        Ok(())
    }

    /// How long until [`Self::poll`] has something to do unasked.
    pub fn next_poll(&self) -> Option<Duration> {
        let notice = self.notice.as_ref().and_then(Notice::time_left);
        let files = self.loading.as_ref().map_or(self.file_watcher.due_in(), |_| Some(PROGRESS_TICK));
        [notice, files, self.config_watcher.due_in(), self.world.building().map(|_| 3 * PROGRESS_TICK)]
            .into_iter()
            .flatten()
            .min()
    }

    /// Takes in whatever has happened outside. Fails only if the files named at launch can't be opened.
    pub fn poll(&mut self, cursor: Option<DVec2>) -> Result<(), Failure> {
        self.notice.take_if(|notice| notice.time_left() == Some(Duration::ZERO));
        self.poll_loading()?;
        if self.config_watcher.take_change() {
            let options = self.options.clone();
            self.errand(move || options.configuration(), Self::reconfigure);
        }
        self.poll_errands();
        self.poll_fetching();
        if self.loading.is_none() {
            if let Some((files, mode)) = self.dropped.take() {
                self.take_files(files, mode);
            } else if self.file_watcher.take_change() || self.read_with != LayerOptions::from(&self.world.settings) {
                self.reload();
            }
        }
        if let Err(fault) = self.tools.poll(&mut self.world, cursor) {
            self.fail(fault);
            self.tools = Tools::new(&self.wake);
            self.tools.handle(ToolEvent::Reset);
        }
        match self.pointer.poll(&mut self.world) {
            Ok(Some(spot)) => self.approach(spot),
            Ok(None) => {}
            Err(fault) => {
                self.fail(fault);
                self.pointer = Pointer::new(&self.wake);
            }
        }
        Ok(())
    }

    /// Applies only what changed in the files, so that what was set in the panel stays.
    fn reconfigure(&mut self, new: Configuration) {
        let changes = new.settings.changes(&self.configuration.settings);
        self.configuration = new;
        match self.world.settings.put_all(changes) {
            Ok(()) => self.tell("Settings reloaded"),
            Err(error) => self.fail(error),
        }
    }

    /// Says which settings are not as they were `before`, and what they are now.
    fn announce(&mut self, before: &Settings) {
        let changes = self.world.settings.changes(before).into_iter();
        let (apply, others): (Vec<_>, Vec<_>) =
            changes.partition(|(setting, _)| (setting.control.applies)(&self.world.settings));
        let shown = if apply.is_empty() { others } else { apply }.into_iter();
        let phrases: Vec<_> =
            shown.map(|(setting, value)| format!("{}: {}", setting.label(), setting.wording(value.as_ref()))).collect();
        if !phrases.is_empty() {
            self.tell(phrases.join("  ·  "));
        }
    }

    /// Whether the camera is on its way somewhere by itself.
    pub fn is_travelling(&self) -> bool {
        self.glide.is_some() || self.world.controller.grip.is_some_and(|grip| grip.is_pulling())
    }

    /// `looks_freely` turns the camera even in an orbit. If a layer's worker has failed, this says so and shows nothing
    /// until the files are read again.
    pub fn step(&mut self, input: &Input, looks_freely: bool, elapsed: Duration) -> Frame {
        if input.wheel != 0.0 {
            let before = self.world.settings.clone();
            self.world.settings.change_speed(input.wheel);
            self.announce(&before);
        }
        let input = Input { wheel: 0.0, ..*input };
        self.advance_glide(&input, elapsed);
        let set_aside = self.world.pivot.take_if(|_| looks_freely);
        let frame = loop {
            match self.world.step(&input, elapsed.as_secs_f64()) {
                Ok(frame) => break frame,
                Err(fault) => {
                    self.fail(format_args!("{fault}. Press F5 to read the files again."));
                    self.world.show(Content {
                        layers: Layers::default(),
                        hidden: Vec::new(),
                        ..self.world.content().clone()
                    });
                }
            }
        };
        self.world.pivot = self.world.pivot.or(set_aside);
        frame
    }
}

pub(super) fn name(files: &[PathBuf]) -> String {
    let short = |path: &PathBuf| {
        // A template's last part is the same in all.
        let path = shown(path);
        let named = path.ancestors().find(|part| !is_template(part)).unwrap_or(&path);
        let name = named.file_name().unwrap_or(path.as_os_str()).to_string_lossy();
        file::printable(name.split('?').next().filter(|_| is_url(&path)).unwrap_or(&name))
    };
    match files {
        [] => "demo".into(),
        [first, _, _, _, ..] => format!("{} and {} more", short(first), files.len() - 1),
        _ => files.iter().map(short).collect::<Vec<_>>().join(", "),
    }
}
