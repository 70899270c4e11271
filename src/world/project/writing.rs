//! Writes a project, with its files named from its own folder so that the two can be moved together.

use std::io::Write;
use std::path::{Component, Path, PathBuf};

use toml::Value;

use super::{Project, VERSION};
use crate::config::guide::SettingKind;
use crate::formats::FileError;
use crate::formats::elevation::pyramid::is_template;
use crate::navigation::Camera;
use crate::stream::file;
use crate::stream::url::is_url;

impl Project {
    pub fn write(&self, path: &Path) -> Result<(), FileError> {
        let name = |file: &Path| {
            let name = relative(file, path).into_os_string().into_string();
            let name = name.ok().filter(|name| !name.contains(char::is_control));
            let name =
                name.ok_or_else(|| FileError::new(file, "a project can't hold this name").advise("Rename the file"))?;
            Ok(Value::from(name.replace(std::path::MAIN_SEPARATOR, "/")))
        };
        let mut lines = vec![format!("version = {VERSION}")];
        if let Some(camera) = &self.camera {
            lines.push(format!("\n[view]\n{}", view(camera)));
        }
        for layer in &self.layers {
            let files = layer.files.iter().map(|file| name(file)).collect::<Result<Vec<_>, FileError>>()?;
            lines.push(format!("\n[[layer]]\nfiles = {}\nshown = {}", Value::from(files), layer.is_shown));
            lines.extend(layer.is_origin.then(|| "origin = true".into()));
        }
        for bookmark in &self.bookmarks {
            let name = Value::from(file::printable(&bookmark.name));
            lines.push(format!("\n[[bookmark]]\nname = {name}\n{}", view(&bookmark.camera)));
        }
        lines.extend((!self.settings.is_empty()).then(|| "\n[settings]".into()));
        for (setting, value) in &self.settings {
            let value = match (setting.kind, value) {
                (SettingKind::File, Some(Value::String(file))) => name(file.as_ref())?,
                (SettingKind::Files, Some(Value::Array(files))) => {
                    let files = files.iter().filter_map(Value::as_str).map(|file| name(file.as_ref()));
                    files.collect::<Result<Vec<_>, FileError>>()?.into()
                }
                (_, value) => value.clone().unwrap_or("auto".into()),
            };
            lines.push(format!("{} = {value}", setting.key()));
        }
        file::write_atomically(path, |out| lines.iter().try_for_each(|line| writeln!(out, "{line}")))
    }
}

fn view(Camera { eye, heading, pitch }: &Camera) -> String {
    // Whatever is typed with this many decimals comes back as it was.
    let degrees = |radians: f64| (radians.to_degrees() * 1e10).round() / 1e10;
    format!("eye = {eye}\nheading = {}\npitch = {}", degrees(*heading).rem_euclid(360.0), degrees(*pitch))
}

/// The way to `file` from the folder of `project`. It is absolute if they share no more than the root.
fn relative(file: &Path, project: &Path) -> PathBuf {
    if is_url(file) {
        return file.into();
    }
    // Links among the folders are followed, since `..` follows them too.
    let real_folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    // A template's last folders are no real ones.
    let there = file.ancestors().filter(|part| part == &file || is_template(part)).last().unwrap_or(file);
    let name = there.parent().and_then(|folder| file.strip_prefix(folder).ok());
    let (Some(from), Some(to), Some(name)) = (real_folder(project), real_folder(there), name) else {
        return std::path::absolute(file).unwrap_or(file.into());
    };
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    if !from.components().take(shared).any(|part| matches!(part, Component::Normal(_))) {
        return to.join(name);
    }
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect::<PathBuf>().join(name)
}
