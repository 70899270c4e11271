//! What the window does besides drawing: opening and watching files, saving, and telling the user.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use image::RgbaImage;

use super::loading::{Loading, Occasion};
use super::watcher::Watcher;
use crate::app::options::{Options, arguments_for};
use crate::app::{Failure, print, report};
use crate::config::{Action, Settings};
use crate::formats::{FileError, export};
use crate::stream::file;
use crate::world::{CameraPath, Content, Frame, Input, Wake, World};

const NOTICE_TIME: Duration = Duration::from_secs(4);
const PROGRESS_TICK: Duration = Duration::from_millis(100);

pub(super) struct Message {
    pub text: String,
    /// `None` for an error, which stays until it is dismissed or put right.
    pub until: Option<Instant>,
}

pub(super) struct Session {
    pub world: World,
    pub loading: Option<Loading>,
    pub message: Option<Message>,
    /// Files come one event each, and are opened together.
    pub dropped: Vec<PathBuf>,
    pub wants_screenshot: bool,
    options: Options,
    /// As the config files and options last gave them.
    configured: Settings,
    /// Those that the open files were last read with, or tried with.
    read_with: Settings,
    /// The image that is on the terrain now.
    draped: Option<PathBuf>,
    config_watcher: Watcher,
    file_watcher: Watcher,
    wake: Wake,
}

impl Session {
    pub fn new(files: Vec<PathBuf>, settings: Settings, options: Options, wake: Wake) -> Result<Self, Failure> {
        let mut session = Self {
            world: World::new(settings.clone(), wake.clone()),
            loading: Some(Loading::start(files, settings.clone(), Occasion::Launch, wake.clone())),
            message: None,
            dropped: Vec::new(),
            wants_screenshot: false,
            configured: settings.clone(),
            read_with: settings,
            draped: None,
            config_watcher: Watcher::default(),
            file_watcher: Watcher::default(),
            options,
            wake,
        };
        session.world.tape.path = session.options.path.as_deref().map(CameraPath::read).transpose()?;
        session.config_watcher = session.watch(&session.options.config_files());
        Ok(session)
    }

    pub fn title(&self) -> String {
        let launching = self.loading.as_ref().filter(|loading| loading.occasion == Occasion::Launch);
        format!("{} — billod", name(launching.map_or(&self.world.content().files, |loading| &loading.files)))
    }

    fn tell(&mut self, text: impl Display) {
        self.message = Some(Message { text: text.to_string(), until: Some(Instant::now() + NOTICE_TIME) });
    }

    pub fn fail(&mut self, text: impl Display) {
        report("error", &text);
        self.message = Some(Message { text: text.to_string(), until: None });
    }

    fn watch(&self, files: &[PathBuf]) -> Watcher {
        let watcher = Watcher::new(files, self.wake.clone());
        watcher
            .inspect_err(|error| report("warning", format_args!("changes to files won't be noticed: {error}")))
            .unwrap_or_default()
    }

    /// How long until [`Self::attend`] has something to do unasked.
    pub fn next_duty(&self) -> Option<Duration> {
        let notice =
            self.message.as_ref().and_then(|message| Some(message.until?.saturating_duration_since(Instant::now())));
        let files = self.loading.as_ref().map_or(self.file_watcher.due_in(), |_| Some(PROGRESS_TICK));
        [notice, files, self.config_watcher.due_in(), self.world.building().map(|_| 3 * PROGRESS_TICK)]
            .into_iter()
            .flatten()
            .min()
    }

    /// Takes in whatever has happened outside. Fails only if the files named at launch can't be opened.
    pub fn attend(&mut self) -> Result<(), Failure> {
        self.message.take_if(|message| message.until.is_some_and(|until| until <= Instant::now()));
        if let Some(mut loading) = self.loading.take() {
            match loading.outcome() {
                Some(Ok(content)) => self.finish(content, loading),
                Some(Err(error)) if loading.occasion == Occasion::Launch => return Err(Failure::Work(error)),
                Some(Err(error)) => {
                    if let Some((content, camera)) = loading.replaced {
                        self.world.show(content);
                        self.world.camera = camera;
                    }
                    // An image that can't be draped is not kept, or every later reload would fail on it too.
                    if loading.settings.look.texture == self.world.settings.look.texture {
                        self.world.settings.look.texture.clone_from(&self.draped);
                        self.read_with.look.texture.clone_from(&self.draped);
                    }
                    self.fail(error);
                }
                None => {
                    loading.preview().into_iter().for_each(|content| self.show(content, &mut loading));
                    self.loading = Some(loading);
                }
            }
        }
        if self.config_watcher.take_change() {
            self.reconfigure();
        }
        if self.loading.is_none() {
            if !self.dropped.is_empty() {
                self.open_dropped();
            } else if self.file_watcher.take_change()
                || Content::depends_on_change(&self.read_with, &self.world.settings)
            {
                self.reload();
            }
        }
        Ok(())
    }

    /// Aims the camera at the first content that a loading gives.
    fn show(&mut self, content: Content, loading: &mut Loading) {
        let is_first = loading.replaced.is_none();
        loading.replaced.get_or_insert_with(|| (self.world.content().clone(), self.world.camera));
        self.world.show(content);
        match loading.occasion {
            Occasion::Drop if is_first => self.world.aim(None, None),
            Occasion::Launch if is_first => self.world.aim(self.options.eye, self.options.look_at),
            _ => {}
        }
    }

    fn finish(&mut self, content: Content, mut loading: Loading) {
        self.message.take_if(|message| message.until.is_none());
        // A change made while a reload ran is still waiting in the old watcher.
        if content.sources != self.world.content().sources {
            self.file_watcher = self.watch(&content.sources);
        }
        content.warnings.iter().for_each(|warning| report("warning", warning));
        if let [first, rest @ ..] = &content.warnings[..] {
            self.tell(if rest.is_empty() {
                first.clone()
            } else {
                format!("{first} And {} more, under File.", rest.len())
            });
        }
        self.show(content, &mut loading);
        match loading.occasion {
            Occasion::Reload => {}
            Occasion::Drop => {
                (self.world.settings.elevation, self.world.settings.look.texture) =
                    (loading.settings.elevation.clone(), None)
            }
            Occasion::Launch => self.world.act(Action::Replay),
        }
        self.draped.clone_from(&loading.settings.look.texture);
        self.read_with = loading.settings;
    }

    fn reload(&mut self) {
        self.read_with = self.world.settings.clone();
        self.loading = Some(Loading::start(
            self.world.content().files.clone(),
            self.read_with.clone(),
            Occasion::Reload,
            self.wake.clone(),
        ));
    }

    fn open_dropped(&mut self) {
        let files = std::mem::take(&mut self.dropped);
        match (&files[..], file::extension(&files[0]).as_str()) {
            ([path], "toml") => match CameraPath::read(path) {
                Ok(path) => self.world.tape.play(path),
                Err(error) => self.fail(error),
            },
            // Photographs, which nobody keeps heights in.
            ([image], "jpg" | "jpeg") if self.world.content().ground.is_some() => {
                self.world.settings.look.texture = Some(image.clone());
                self.reload();
            }
            _ => {
                // Overrides and imagery were meant for the old file.
                let mut settings = self.world.settings.clone();
                settings.elevation = self.options.saved_settings().unwrap_or_default().elevation;
                settings.look.texture = None;
                self.loading = Some(Loading::start(files, settings, Occasion::Drop, self.wake.clone()));
            }
        }
    }

    /// Applies only what changed in the files, so that what was set in the panel stays.
    fn reconfigure(&mut self) {
        let applied = self.options.settings().and_then(|new| {
            let changes = new.changes(&self.configured);
            self.configured = new;
            changes
                .into_iter()
                .try_for_each(|(setting, value)| self.world.settings.put(setting, value))
                .map_err(Failure::Work)
        });
        match applied {
            Ok(()) => self.tell("Settings reloaded"),
            Err(error) => self.fail(error),
        }
    }

    /// If the worker has died, says so and shows nothing until the files are read again.
    pub fn step(&mut self, input: &Input, elapsed: Duration) -> Frame {
        loop {
            match self.world.step(input, elapsed.as_secs_f64()) {
                Ok(frame) => return frame,
                Err(fault) => {
                    self.fail(format_args!("{fault}. Press F5 to read the files again."));
                    self.world.show(Content { ground: None, model: None, ..self.world.content().clone() });
                }
            }
        }
    }

    pub fn act(&mut self, action: Action) {
        let was_recording = self.world.tape.is_recording();
        self.world.act(action);
        match (action, self.world.tape.path.clone()) {
            (Action::Panel, _) => self.world.settings.window.panel ^= true,
            (Action::Reload, _) if self.loading.is_none() => self.reload(),
            (Action::Record, Some(path)) if was_recording => self.save("path", "toml", |name| path.write(name)),
            (Action::Replay, None) => self.tell("Record a camera path first, or drop one here"),
            _ => {}
        }
    }

    pub fn save_screenshot(&mut self, picture: &RgbaImage) {
        self.save("screenshot", "png", |name| export::write_picture(name, picture));
    }

    /// In the working folder, under the first number that is free.
    fn save(&mut self, what: &str, extension: &str, write: impl FnOnce(&Path) -> Result<(), FileError>) {
        let names = (1_u32..).map(|number| PathBuf::from(format!("billod-{what}-{number}.{extension}")));
        let name = { names }.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        match write(&name) {
            Ok(()) => {
                _ = print(name.display());
                self.tell(format_args!("Saved {}", std::path::absolute(&name).unwrap_or(name).display()));
            }
            Err(error) => self.fail(error),
        }
    }

    /// A command line that opens this view. It is printed too.
    pub fn copy_view(&mut self) -> String {
        let (camera, mut settings) = (self.world.camera, self.world.settings.clone());
        settings.window.size = self.world.size;
        let point = |point: glam::DVec3| format!("{:.3},{:.3},{:.3}", point.x, point.y, point.z);
        let mut words = vec!["billod".to_owned()];
        words.extend(self.world.content().files.iter().map(|file| file.display().to_string()));
        words.extend([
            "--eye".into(),
            point(camera.eye),
            "--look-at".into(),
            point(camera.eye + camera.forward() * 100.0),
        ]);
        words.extend(self.options.config_files().iter().any(|file| file.exists()).then(|| "--no-config".into()));
        words.extend(arguments_for(&settings));
        let line = words.iter().map(|word| shell_escape::escape(word.into())).collect::<Vec<_>>().join(" ");
        _ = print(file::printable(&line));
        self.tell("Copied this view as a command line");
        line
    }
}

pub(super) fn name(files: &[PathBuf]) -> String {
    let short = |path: &PathBuf| file::printable(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy());
    match files {
        [] => "demo".into(),
        [first, _, _, _, ..] => format!("{} and {} more", short(first), files.len() - 1),
        _ => files.iter().map(short).collect::<Vec<_>>().join(", "),
    }
}
