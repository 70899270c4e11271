//! Settings by name: changed from files, options and the panel, and printed back.

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use toml::{Table, Value};

use super::Settings;
use super::guide::{self, Setting, SettingKind};
use crate::config::typed;
use crate::formats::FileError;
use crate::stream::url::is_url;

/// A setting with its new value, which is `None` to unset it.
pub type Change = (Setting, Option<Value>);

impl Settings {
    /// Every setting with its value, which is `None` where it is unset.
    pub fn values(&self) -> impl Iterator<Item = (Setting, Option<Value>)> + use<> {
        let table = self.table();
        guide::all()
            .map(move |setting| (setting, table.get(setting.section).and_then(|all| all.get(setting.name)).cloned()))
    }

    /// `None` unsets it. A setting that can't be unset, or a value of the wrong type, is an error.
    pub fn put(&mut self, setting: Setting, value: Option<Value>) -> Result<(), String> {
        let mut table = self.table();
        if let Some(Value::Table(section)) = table.get_mut(setting.section) {
            match value {
                Some(value) => section.insert(setting.name.into(), value),
                None => section.remove(setting.name),
            };
        }
        let mut changed: Self = table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())?;
        // The table garbles a name that is not UTF-8.
        if setting.name != "texture" {
            changed.look.texture = std::mem::take(&mut self.look.texture);
        }
        *self = changed;
        Ok(())
    }

    /// Sets one value from its text, as `--set` does.
    pub fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        self.set_items(guide::find(key)?, &typed::items(text))
    }

    /// As [`Self::set`], from the items of a list.
    pub fn set_items(&mut self, setting: Setting, items: &[String]) -> Result<(), String> {
        let is_unset = matches!(items, [text] if is_unset(text));
        let value = if is_unset && setting.is_optional() { Ok(None) } else { setting.parse(items).map(Some) };
        value.and_then(|value| self.put(setting, value)).map_err(|cause| format!("`{}`: {cause}", setting.key()))
    }

    /// Lays a config file over these settings.
    pub fn load(&mut self, path: &Path) -> Result<(), FileError> {
        typed::read(path)?.into_iter().try_for_each(|entry| self.load_entry(path, entry).map(drop))
    }

    /// Sets one value from a line of the file at `path`, and says which.
    pub fn load_entry(&mut self, path: &Path, mut entry: typed::Entry) -> Result<Setting, FileError> {
        let failed = |cause| entry.error(path, cause).advise("`billod config` prints every setting");
        let setting = guide::find(&entry.key).map_err(failed)?;
        if matches!(setting.kind, SettingKind::File | SettingKind::Files) {
            for name in entry.items.iter_mut().filter(|name| !is_unset(name) && !is_url(name.as_ref())) {
                *name = path.with_file_name("").join(&name).to_string_lossy().into_owned();
            }
        }
        self.set_items(setting, &entry.items).map_err(|cause| entry.error(path, cause))?;
        Ok(setting)
    }

    pub fn put_all(&mut self, changes: impl IntoIterator<Item = Change>) -> Result<(), String> {
        changes.into_iter().try_for_each(|(setting, value)| self.put(setting, value))
    }

    /// The settings that differ from `base`.
    pub fn changes(&self, base: &Self) -> Vec<Change> {
        self.values().zip(base.values()).filter(|(own, base)| own.1 != base.1).map(|(own, _)| own).collect()
    }

    /// As a config file with a comment on every setting.
    pub fn to_commented_toml(&self) -> String {
        let (mut text, mut section) = (String::new(), "");
        for (setting, value) in self.values() {
            if setting.section != section {
                section = setting.section;
                _ = writeln!(text, "{}[{section}]", if text.is_empty() { "" } else { "\n" });
            }
            let choices = if let SettingKind::Choice(names) = setting.kind {
                format!(" ({})", names().join(", "))
            } else {
                String::new()
            };
            let value = value.unwrap_or_else(|| "auto".into());
            _ = writeln!(text, "# {}{choices}\n{} = {value}", setting.help, setting.name);
        }
        text
    }

    fn table(&self) -> Table {
        // Only a file name can fail to be TOML, and those come in as text or are written as that.
        Table::try_from(self).unwrap_or_default()
    }
}

fn is_unset(text: &str) -> bool {
    ["", "auto", "none", "off"].contains(&typed::name(text).as_str())
}

impl Setting {
    /// Whether it can be unset, which it is by default.
    pub fn is_optional(&self) -> bool {
        static DEFAULTS: LazyLock<Table> = LazyLock::new(|| Settings::default().table());
        DEFAULTS.get(self.section).and_then(|section| section.get(self.name)).is_none()
    }
}
