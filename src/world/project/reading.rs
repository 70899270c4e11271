//! Reads a project as leniently as a config file, since people edit both.

use std::collections::BTreeMap;
use std::path::Path;

use glam::DVec3;

use super::{Project, VERSION};
use crate::config::control::Owner;
use crate::config::{Settings, typed};
use crate::formats::FileError;
use crate::navigation::Camera;
use crate::stream::url::is_url;
use crate::world::{Bookmark, LayerEntry};

const KEYS: &str = "version view.eye view.heading view.pitch layer.files layer.shown layer.origin bookmark.name \
    bookmark.eye bookmark.heading bookmark.pitch";

#[derive(Default)]
struct TypedView {
    name: Option<String>,
    eye: Option<DVec3>,
    heading: f64,
    pitch: f64,
    line: usize,
}

impl TypedView {
    fn take(&mut self, name: &str, entry: &typed::Entry) -> Result<(), String> {
        let angle = |limit: f64| match typed::number(&entry.items.join(","))? {
            degrees if degrees.abs() <= limit => Ok(degrees.to_radians()),
            degrees => Err(format!("{degrees} is not between -{limit} and {limit}")),
        };
        self.line = entry.line;
        match name {
            "eye" => self.eye = Some(typed::point(&entry.items)?),
            "heading" => self.heading = angle(360.0)?,
            "pitch" => self.pitch = angle(90.0)?,
            _ => self.name = Some(entry.items.join(", ")),
        }
        Ok(())
    }

    fn camera(&self, path: &Path) -> Result<Camera, FileError> {
        let missing = || FileError::new(path, "this view has no `eye`").at(format_args!("line {}", self.line));
        Ok(Camera { eye: self.eye.ok_or_else(missing)?, heading: self.heading, pitch: self.pitch })
    }
}

impl Project {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        if is_url(path) {
            return Err(FileError::new(path, "a project can't be opened by its URL").advise("Download it first"));
        }
        let entries = typed::read(path)?;
        check_version(path, &entries)?;
        let (mut settings, mut given) = (Settings::default(), Vec::new());
        let (mut layers, mut bookmarks) = (BTreeMap::new(), BTreeMap::<_, TypedView>::new());
        let mut view: Option<TypedView> = None;
        for mut entry in entries {
            if let Some(key) = entry.key.strip_prefix("settings.") {
                let line = entry.line;
                entry.key = key.into();
                let setting = settings.load_entry(path, entry)?;
                if setting.control.owner == Owner::User {
                    let error = FileError::new(path, format!("`{}` is each user's own", setting.key()));
                    return Err(error.at(format_args!("line {line}")).advise("Put it in a config file"));
                }
                given.push(setting.key());
                continue;
            }
            if !KEYS.split_whitespace().any(|key| key == entry.key) {
                let meant = typed::nearest(&entry.key, KEYS.split_whitespace());
                let error = entry.error(path, format!("a project has no `{}`", entry.key));
                return Err(error.advise(format!("The nearest name is `{meant}`")));
            }
            let taken = match entry.key.split_once('.') {
                Some(("view", name)) => view.get_or_insert_default().take(name, &entry),
                Some(("bookmark", name)) => bookmarks.entry(entry.repeat).or_default().take(name, &entry),
                Some((_, name)) => {
                    let layer = layers.entry(entry.repeat).or_insert_with(|| LayerEntry::of(Vec::new()));
                    take_for_layer(layer, name, &entry.items, path)
                }
                None => Ok(()),
            };
            taken.map_err(|cause| entry.error(path, cause))?;
        }

        let layers: Vec<_> = layers.into_values().collect();
        if layers.iter().any(|layer| layer.files.is_empty()) && layers.iter().any(|layer| !layer.files.is_empty()) {
            return Err(FileError::new(path, "a [[layer]] has no `files`"));
        }
        let bookmark = |(number, view): (usize, TypedView)| {
            Ok(Bookmark { camera: view.camera(path)?, name: view.name.unwrap_or(format!("View {}", number + 1)) })
        };
        let named = layers.iter().flat_map(|layer| &layer.files).chain(&settings.look.texture);
        Ok(Self {
            unasked_urls: named.filter(|name| is_url(name)).cloned().collect(),
            file: Some(path.into()),
            layers,
            settings: settings.values().filter(|(setting, _)| given.contains(&setting.key())).collect(),
            camera: view.map(|view| view.camera(path)).transpose()?,
            bookmarks: bookmarks.into_iter().map(bookmark).collect::<Result<_, FileError>>()?,
        })
    }
}

/// Comes first, since a newer project may hold anything.
fn check_version(path: &Path, entries: &[typed::Entry]) -> Result<(), FileError> {
    let Some(entry) = entries.iter().find(|entry| entry.key == "version") else {
        return Err(
            FileError::new(path, "this project has no version").advise(format!("Begin it with `version = {VERSION}`"))
        );
    };
    if typed::number(&entry.items.join(" ")).map_err(|cause| entry.error(path, cause))? > VERSION.into() {
        return Err(entry.error(path, "this project is from a newer billod").advise("Update billod"));
    }
    Ok(())
}

fn take_for_layer(layer: &mut LayerEntry, name: &str, items: &[String], project: &Path) -> Result<(), String> {
    match name {
        "shown" => layer.is_shown = typed::flag(&items.join(", "))?,
        "origin" => layer.is_origin = typed::flag(&items.join(", "))?,
        _ => {
            let path =
                |name: &String| if is_url(name.as_ref()) { name.into() } else { project.with_file_name("").join(name) };
            layer.files = items.iter().map(path).collect();
        }
    }
    Ok(())
}
