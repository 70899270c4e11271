//! What the window does besides drawing: opening and watching files, saving, and telling the user.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use glam::DVec2;
use image::RgbaImage;

use super::loading::{Arrival, Loading, Occasion};
use super::tools::{ToolEvent, Tools, sight_line};
use super::watcher::Watcher;
use crate::app::options::{Configuration, Options, arguments_for};
use crate::app::{Failure, print, report};
use crate::config::{Action, Settings};
use crate::formats::{FileError, export};
use crate::navigation::{CameraPath, Input};
use crate::stream::{Job, Wake, file};
use crate::world::{Content, Frame, LayerOptions, Layers, World};

const NOTICE_TIME: Duration = Duration::from_secs(4);
const PROGRESS_TICK: Duration = Duration::from_millis(100);

pub(super) struct Message {
    pub text: String,
    /// `None` for an error, which stays until it is dismissed or put right.
    pub until: Option<Instant>,
}

/// A small file that has been read.
enum Delivery {
    Configuration(Box<Configuration>),
    Path(CameraPath),
}

pub(super) struct Session {
    pub world: World,
    pub tools: Tools,
    pub loading: Option<Loading>,
    pub message: Option<Message>,
    /// Files come one event each, and are opened together.
    pub dropped: Vec<PathBuf>,
    pub wants_screenshot: bool,
    options: Options,
    /// As the config files and options last gave it.
    configuration: Configuration,
    /// Those that the open files were last read with, or tried with.
    read_with: LayerOptions,
    deliveries: Vec<Job<(), Delivery>>,
    config_watcher: Watcher,
    file_watcher: Watcher,
    wake: Wake,
}

impl Session {
    /// Comes before the window opens, so it may read.
    pub fn new(
        files: Vec<PathBuf>,
        configuration: Configuration,
        options: Options,
        wake: Wake,
    ) -> Result<Self, Failure> {
        let settings = configuration.settings.clone();
        let mut world = World::new(settings.clone(), wake.clone());
        world.controller.recorder.path = options.path.as_deref().map(CameraPath::read).transpose()?;
        Ok(Self {
            world,
            tools: Tools::new(&wake),
            read_with: LayerOptions::from(&settings),
            loading: Some(Loading::start(files, settings, Occasion::Launch, &[], &wake)),
            message: None,
            dropped: Vec::new(),
            wants_screenshot: false,
            configuration,
            deliveries: Vec::new(),
            config_watcher: Watcher::or_warn(&options.config_files(), wake.clone()),
            file_watcher: Watcher::default(),
            options,
            wake,
        })
    }

    pub fn title(&self) -> String {
        let launching = self.loading.as_ref().filter(|loading| loading.occasion == Occasion::Launch);
        format!("{} — billod", name(launching.map_or(&self.world.content().files, |loading| &loading.files)))
    }

    pub fn tell(&mut self, text: impl Display) {
        self.message = Some(Message { text: text.to_string(), until: Some(Instant::now() + NOTICE_TIME) });
    }

    pub fn fail(&mut self, text: impl Display) {
        report("error", &text);
        self.message = Some(Message { text: text.to_string(), until: None });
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
    pub fn attend(&mut self, cursor: Option<DVec2>) -> Result<(), Failure> {
        self.message.take_if(|message| message.until.is_some_and(|until| until <= Instant::now()));
        if let Some(loading) = self.loading.take() {
            self.attend_loading(loading)?;
        }
        if self.config_watcher.take_change() {
            let options = self.options.clone();
            self.fetch(move || options.configuration().map(|read| Delivery::Configuration(read.into())));
        }
        for job in std::mem::take(&mut self.deliveries) {
            match job.take() {
                Ok(None) => self.deliveries.push(job),
                Ok(Some(Delivery::Configuration(new))) => self.reconfigure(*new),
                Ok(Some(Delivery::Path(path))) => {
                    self.world.controller.recorder.path = Some(path);
                    self.world.controller.recorder.play();
                }
                Err(error) => self.fail(error),
            }
        }
        if self.loading.is_none() {
            if !self.dropped.is_empty() {
                self.open_dropped();
            } else if self.file_watcher.take_change() || self.read_with != LayerOptions::from(&self.world.settings) {
                self.reload();
            }
        }
        if let Err(fault) = self.tools.attend(&mut self.world, cursor) {
            self.fail(fault);
            self.tools = Tools::new(&self.wake);
            self.tools.handle(ToolEvent::Reset);
        }
        Ok(())
    }

    fn fetch(&mut self, read: impl FnOnce() -> Result<Delivery, Failure> + Send + 'static) {
        self.deliveries.push(Job::once("reading", self.wake.clone(), |_| read().map_err(|error| error.to_string())));
    }

    fn attend_loading(&mut self, mut loading: Loading) -> Result<(), Failure> {
        match loading.job.take() {
            Ok(None) => self.loading = Some(loading),
            Ok(Some(Arrival::Preview(content))) => {
                self.show(content, &mut loading);
                self.loading = Some(loading);
            }
            Ok(Some(Arrival::Whole(content, watcher))) => self.finish(content, watcher, loading),
            Err(error) if loading.occasion == Occasion::Launch => return Err(Failure::Work(error)),
            Err(error) => {
                self.go_back(loading);
                self.fail(error);
            }
        }
        Ok(())
    }

    pub fn cancel_loading(&mut self) {
        if let Some(loading) = self.loading.take() {
            self.tell(format_args!("Stopped opening {}", name(&loading.files)));
            self.go_back(loading);
        }
    }

    /// To what was shown before a loading that came to nothing.
    fn go_back(&mut self, loading: Loading) {
        if loading.occasion == Occasion::Launch {
            // With the files' names, so that F5 tries them again.
            self.world.show(Content { files: loading.files, ..Content::default() });
        } else if let Some((content, camera)) = loading.replaced {
            self.world.show(content);
            self.world.camera = camera;
        }
        // An image that was not draped is not kept, or every later reload would stop at it too.
        if loading.settings.look.texture == self.world.settings.look.texture {
            let draped = self.world.layers().0.first().map(|layer| layer.options.texture.clone());
            self.read_with.texture = draped.unwrap_or_default();
            let look = &mut self.world.settings.look;
            let kept = look.drapes().filter(|(path, _)| self.read_with.texture.contains(*path));
            look.set_drapes(Vec::from_iter(kept.map(|(path, opacity)| (path.clone(), opacity))));
        }
    }

    /// Aims the camera at the first content that a loading gives.
    fn show(&mut self, content: Content, loading: &mut Loading) {
        let is_new = loading.replaced.is_none() && loading.occasion != Occasion::Reload;
        loading.replaced.get_or_insert_with(|| (self.world.content().clone(), self.world.camera));
        self.world.show(content);
        self.tools.handle(if is_new { ToolEvent::Reset } else { ToolEvent::Reloaded });
        match loading.occasion {
            Occasion::Drop if is_new => self.world.aim(None, None),
            Occasion::Launch if is_new => self.world.aim(self.options.eye, self.options.look_at),
            _ => {}
        }
    }

    fn finish(&mut self, content: Content, watcher: Option<Watcher>, mut loading: Loading) {
        self.message.take_if(|message| message.until.is_none());
        if let Some(watcher) = watcher {
            self.file_watcher = watcher;
        }
        content.warnings.iter().for_each(|warning| report("warning", warning));
        match &content.warnings[..] {
            [] => {}
            [only] => self.tell(only),
            [first, rest @ ..] => self.tell(format_args!("{first} And {} more, under File.", rest.len())),
        }
        self.show(content, &mut loading);
        self.read_with = LayerOptions::from(&loading.settings);
        match loading.occasion {
            Occasion::Reload => {}
            Occasion::Drop => {
                self.world.settings.elevation = loading.settings.elevation;
                self.world.settings.look.set_drapes([]);
            }
            Occasion::Launch => self.world.controller.recorder.play(),
        }
    }

    fn open(&mut self, files: Vec<PathBuf>, settings: Settings, occasion: Occasion) {
        self.loading = Some(Loading::start(files, settings, occasion, &self.world.content().sources, &self.wake));
    }

    fn reload(&mut self) {
        self.read_with = LayerOptions::from(&self.world.settings);
        let was_never_shown = self.world.layers().0.is_empty() && self.world.content().sources.is_empty();
        let occasion = if was_never_shown { Occasion::Launch } else { Occasion::Reload };
        self.open(self.world.content().files.clone(), self.world.settings.clone(), occasion);
    }

    fn open_dropped(&mut self) {
        let mut files = std::mem::take(&mut self.dropped);
        match (files.len(), file::extension(&files[0]).as_str()) {
            (1, "toml") => self.fetch(move || Ok(Delivery::Path(CameraPath::read(&files[0])?))),
            // Photographs, which nobody keeps heights in.
            (1, "jpg" | "jpeg") if self.world.layers().ground().is_some() => {
                self.world.settings.look.texture.append(&mut files);
                self.reload();
            }
            _ => self.open_files(files),
        }
    }

    /// In place of what is open. With no files, the demo.
    pub fn open_files(&mut self, files: Vec<PathBuf>) {
        // Overrides and imagery were meant for the old file.
        let mut settings = self.world.settings.clone();
        settings.elevation = self.configuration.saved.elevation.clone();
        settings.look.set_drapes([]);
        self.open(files, settings, Occasion::Drop);
    }

    /// Applies only what changed in the files, so that what was set in the panel stays.
    fn reconfigure(&mut self, new: Configuration) {
        let changes = new.settings.changes(&self.configuration.settings);
        self.configuration = new;
        match changes.into_iter().try_for_each(|(setting, value)| self.world.settings.put(setting, value)) {
            Ok(()) => self.tell("Settings reloaded"),
            Err(error) => self.fail(error),
        }
    }

    /// If a layer's worker has failed, says so and shows nothing until the files are read again.
    pub fn step(&mut self, input: &Input, elapsed: Duration) -> Frame {
        if self.world.pivot.is_none() {
            self.world.settings.change_speed(input.wheel);
        }
        loop {
            match self.world.step(input, elapsed.as_secs_f64()) {
                Ok(frame) => return frame,
                Err(fault) => {
                    self.fail(format_args!("{fault}. Press F5 to read the files again."));
                    self.world.show(Content { layers: Layers::default(), ..self.world.content().clone() });
                }
            }
        }
    }

    pub fn act(&mut self, action: Action) {
        let world = &mut self.world;
        let recorder = &mut world.controller.recorder;
        match action {
            Action::Reload if self.loading.is_none() => self.reload(),
            Action::Cancel => self.cancel_loading(),
            Action::Freeze => world.frozen = world.frozen.xor(Some(world.camera)),
            Action::ResetView => world.go_home(),
            Action::Orbit => self.tools.handle(ToolEvent::ToggleOrbit(sight_line(world, world.size.as_dvec2() / 2.0))),
            Action::Measure => self.tools.handle(ToolEvent::ToggleMeasuring),
            Action::Record | Action::Replay => match (action, recorder.path.clone()) {
                (Action::Record, Some(path)) if recorder.is_recording() => {
                    recorder.stop();
                    self.save("path", "toml", |name| path.write(name));
                }
                (Action::Record, _) => recorder.record(world.camera),
                (_, None) => self.tell("Record a camera path first, or drop one here"),
                _ if recorder.is_playing() => recorder.stop(),
                _ if !recorder.is_recording() => recorder.play(),
                _ => {}
            },
            _ => {
                let chunks = world.layers().models().map(|(_, model)| model.main());
                let deepest =
                    chunks.flat_map(|chunk| chunk.quadtree.iter().chain([&chunk.octree])).map(|tree| tree.depth());
                let deepest = deepest.max().unwrap_or(world.settings.tree.depth);
                world.settings.apply(action, deepest);
            }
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
        let camera = self.world.camera;
        let mut settings = self.world.settings.clone();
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
        if self.configuration.has_files {
            words.push("--no-config".into());
        }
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
