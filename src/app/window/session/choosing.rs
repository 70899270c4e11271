//! Asks for files: in the system's dialog, or where there is none, in a box to type a path in.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::{OpenMode, Session};
use crate::app::Failure;
use crate::app::commands::protect;
use crate::formats::elevation::pyramid::is_template;
use crate::formats::export;
use crate::stream::file;
use crate::stream::url::is_url;
use crate::world::project;

/// A dialog that is missing answers as one that was cancelled does, but sooner than any person could.
const QUICKEST_CANCEL: Duration = Duration::from_millis(700);

#[derive(Clone, Copy, PartialEq)]
pub(in crate::app::window) enum Purpose {
    Open(OpenMode),
    OpenFolder,
    Save(Output),
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::app::window) enum Output {
    Project,
    Picture,
    /// With the same error everywhere.
    Mesh,
    /// With the detail that this view has.
    MeshForView,
}

/// The box to type a path in.
#[derive(Clone)]
pub(in crate::app::window) struct Prompt {
    pub purpose: Purpose,
    pub text: String,
    /// Why it is asked, or asked again.
    pub remark: Option<String>,
    /// A file that is there already, which the user has been told of.
    pub replaces: Option<String>,
}

impl Purpose {
    pub fn title(self) -> &'static str {
        match self {
            Self::Open(OpenMode::Add) => "Add a file",
            Self::Open(_) => "Open a file",
            Self::OpenFolder => "Open a folder of tiles",
            Self::Save(Output::Project) => "Save the project",
            Self::Save(Output::Picture) => "Save the picture",
            Self::Save(Output::Mesh | Output::MeshForView) => "Export the terrain",
        }
    }
}

impl Output {
    /// What it is called, and its extensions with the usual one first.
    pub fn format(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Project => ("a project", &[project::EXTENSION]),
            Self::Picture => ("a picture", &["png"]),
            Self::Mesh | Self::MeshForView => ("a mesh", &["glb", "obj", "ply", "stl"]),
        }
    }

    /// With the usual extension if it has none. It must not be an input, and it must be possible to write.
    fn target(self, mut path: PathBuf, inputs: &[PathBuf]) -> Result<PathBuf, Failure> {
        let (what, extensions) = self.format();
        if path.extension().is_none() && !path.is_dir() {
            path.set_extension(extensions[0]);
        }
        export::check_extension(&path, what, extensions)?;
        protect(inputs, &export::mesh_outputs(&path))?;
        file::check_writable(&path)?;
        Ok(path)
    }
}

impl Session {
    pub fn ask(&mut self, purpose: Purpose) {
        let on_disk = self.world.content().files.iter().find(|file| !is_url(file) && !is_template(file));
        let beside = self.project_file.as_ref().or(on_disk);
        let beside = std::path::absolute(beside.map_or(Path::new("demo"), PathBuf::as_path)).unwrap_or_default();
        let suggested = match purpose {
            Purpose::Save(output) => beside.with_extension(output.format().1[0]),
            _ => beside.with_file_name(""),
        };
        let prompt = Prompt { purpose, text: suggested.display().to_string(), remark: None, replaces: None };
        if !self.world.settings.window.system_dialogs {
            self.prompt = Some(prompt);
        } else if !self.activities().any(|activity| activity == WAITING) {
            let (answer, asked_at) = (self.start_dialog(purpose, &suggested), Instant::now());
            let errand = self.errand(
                move || Ok((answer(), asked_at.elapsed())),
                |session, (files, taken)| session.take_answer(prompt, files, taken),
            );
            errand.activity = Some(WAITING.into());
        }
    }

    /// The dialog is made on this thread, as macOS demands, and waited for by whoever calls what is returned.
    fn start_dialog(&self, purpose: Purpose, suggested: &Path) -> Box<dyn FnOnce() -> Vec<PathBuf> + Send> {
        fn waited<Files: IntoIterator<Item = rfd::FileHandle>>(
            answer: impl Future<Output = Files> + Send + 'static,
        ) -> Box<dyn FnOnce() -> Vec<PathBuf> + Send> {
            Box::new(|| pollster::block_on(answer).into_iter().map(PathBuf::from).collect())
        }
        let mut dialog = rfd::AsyncFileDialog::new().set_title(purpose.title());
        if let Some(window) = self.window.upgrade() {
            dialog = dialog.set_parent(&window);
        }
        match purpose {
            Purpose::Open(_) => {
                let answer = dialog.set_directory(suggested).pick_files();
                waited(async { answer.await.unwrap_or_default() })
            }
            Purpose::OpenFolder => waited(dialog.set_directory(suggested).pick_folder()),
            Purpose::Save(output) => {
                let name = suggested.file_name().unwrap_or_default().to_string_lossy();
                let dialog = dialog.set_directory(suggested.with_file_name("")).set_file_name(name);
                waited(dialog.add_filter(output.format().1.join(", "), output.format().1).save_file())
            }
        }
    }

    fn take_answer(&mut self, prompt: Prompt, files: Vec<PathBuf>, taken: Duration) {
        if let Some(first) = files.first() {
            // The dialog has asked before replacing the very name that it gave.
            let text = first.display().to_string();
            self.use_files(Prompt { replaces: Some(text.clone()), text, ..prompt }, files);
        } else if taken < QUICKEST_CANCEL {
            let remark = "This desktop offers no file dialog, so please type or paste the path.";
            self.prompt = Some(Prompt { remark: Some(remark.into()), ..prompt });
        }
    }

    pub fn answer_prompt(&mut self) {
        if let Some(prompt) = self.prompt.take() {
            let files = paths_in(&prompt.text);
            self.use_files(prompt, files);
        }
    }

    /// Asks again if they won't do.
    fn use_files(&mut self, prompt: Prompt, files: Vec<PathBuf>) {
        let Some(first) = files.first().cloned() else { return };
        let (purpose, inputs) = (prompt.purpose, self.world.content().sources.clone());
        let check = move || {
            let refused = |remark: String| Prompt { remark: Some(remark), replaces: None, ..prompt.clone() };
            let Purpose::Save(output) = purpose else {
                let missing = files.iter().find(|file| !can_be_opened(file));
                return missing
                    .map_or(Ok(files.clone()), |file| Err(refused(format!("There is no {}.", file.display()))));
            };
            let target = output.target(first, &inputs).map_err(|failure| refused(failure.to_string()))?;
            let text = target.display().to_string();
            if target.exists() && prompt.replaces.as_ref() != Some(&text) {
                let remark = "There is a file of this name already.".into();
                return Err(Prompt { replaces: Some(text.clone()), text, ..refused(remark) });
            }
            Ok(vec![target])
        };
        self.errand(
            || Ok(check()),
            move |session, checked| match (checked, purpose) {
                (Err(again), _) => session.prompt = Some(again),
                (Ok(mut files), Purpose::Save(output)) => session.save(output, files.remove(0)),
                (Ok(files), Purpose::Open(mode)) => session.take_files(files, mode),
                (Ok(files), Purpose::OpenFolder) => session.take_files(files, OpenMode::Replace),
            },
        );
    }

    /// Opens the URLs or the files that have been copied, or else goes to the place.
    pub fn paste(&mut self, text: String) {
        let files = paths_in(&text);
        self.errand(
            || Ok(Some(files).filter(|files| !files.is_empty() && files.iter().all(|file| can_be_opened(file)))),
            move |session, files| match files {
                Some(files) => session.take_files(files, OpenMode::ReplaceOrOfferToAdd),
                None if text.trim().is_empty() => session.tell("No file or place has been copied"),
                None => session.go_to(&text),
            },
        );
    }
}

/// Whether a URL or a template leads anywhere is not known until it is opened.
fn can_be_opened(name: &Path) -> bool {
    is_url(name) || is_template(name) || name.exists()
}

const WAITING: &str = "Waiting for the file dialog";

/// One for each line, as shells and file managers write them: plain, quoted, from `~`, or as a `file:` link.
fn paths_in(text: &str) -> Vec<PathBuf> {
    let path = |line: &str| {
        let unquoted = ['"', '\''].into_iter().find_map(|quote| line.strip_prefix(quote)?.strip_suffix(quote));
        let line = unquoted.unwrap_or(line);
        if let Some(link) = line.strip_prefix("file://") {
            let path = percent_encoding::percent_decode_str(link.trim_start_matches("localhost")).decode_utf8_lossy();
            return PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path });
        }
        match line.strip_prefix("~/").zip(dirs::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => line.into(),
        }
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(path).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn paths_are_taken_as_shells_and_file_managers_write_them() {
        let found = paths_in(" \"/a b/c.tif\"\r\n\nfile:///maps/caf%C3%A9%20x.glb\n~/it's.obj\n'd%20.asc'");
        let home = dirs::home_dir().unwrap().join("it's.obj");
        assert_eq!(found, ["/a b/c.tif".into(), "/maps/café x.glb".into(), home, "d%20.asc".into()]);
    }
}
