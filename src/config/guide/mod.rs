//! What a setting is, how it is found by name, and how a typed value is checked. `table` lists them all.

mod table;

use serde::de::{self, DeserializeOwned, value::StrDeserializer};
use toml::Value;

use self::table::SETTINGS;
use super::control::{Control, Owner};
use super::keys::ActionRow;
use super::{Action, Chord, typed};

#[derive(Clone, Copy)]
pub struct Setting {
    pub section: &'static str,
    pub name: &'static str,
    pub kind: SettingKind,
    pub help: &'static str,
    pub control: Control,
}

/// Ranges include both ends.
#[derive(Clone, Copy)]
pub enum SettingKind {
    Flag,
    Number(f64, f64),
    Whole(f64, f64),
    /// Two numbers. One stands for both.
    Pair(f64, f64),
    /// Two numbers, the lower first.
    Span,
    /// Two whole numbers.
    Size,
    Choice(fn() -> &'static [&'static str]),
    File,
    /// The function checks it, and gives its one spelling.
    Text(fn(String) -> Result<String, String>),
    /// One file, or a list.
    Files,
    /// A list of numbers from 0 to 1.
    Shares,
    /// Four numbers each.
    Planes,
    /// Of things in a file, exactly as it spells them.
    Names,
    Keys,
}

use SettingKind::*;

/// No height or distance in metres is larger.
pub const HUGE: f64 = 1e9;
/// The most that JPEG and GIF can hold.
pub const MAX_IMAGE_SIDE: f64 = 65_535.0;

/// Every setting, section by section.
pub fn all() -> impl Iterator<Item = Setting> {
    let key = |&ActionRow { name, help, .. }| Setting {
        section: "keys",
        name,
        kind: Keys,
        help,
        control: Control::HIDDEN.owner(Owner::User),
    };
    SETTINGS.iter().copied().chain(Action::TABLE.iter().map(key))
}

/// By `section.name`, or by its name alone.
pub fn find(key: &str) -> Result<Setting, String> {
    let key = typed::name(key);
    all().find(|setting| setting.key() == key || setting.name == key).ok_or_else(|| {
        let name = key.rsplit('.').next().unwrap_or_default();
        let meant = typed::nearest(name, all().map(|setting| setting.name));
        let meant =
            all().filter(|setting| setting.name == meant).min_by_key(|setting| !key.starts_with(setting.section));
        format!(
            "there is no setting `{key}`; the nearest is `{}`",
            meant.map(|setting| setting.key()).unwrap_or_default()
        )
    })
}

impl Setting {
    pub fn key(&self) -> String {
        format!("{}.{}", self.section, self.name)
    }

    /// What the typed items of a value mean for this setting.
    pub(super) fn parse(&self, items: &[String]) -> Result<Value, String> {
        let text = items.join(", ");
        let within = |value: f64, low: f64, high: f64| {
            (low..=high).contains(&value).then_some(value).ok_or(format!("{value} is not between {low} and {high}"))
        };
        let whole = |value: f64, low, high| match within(value, low, high)? {
            value if value.fract() == 0.0 => Ok(Value::from(value as i64)),
            value => Err(format!("{value} is not a whole number")),
        };
        match self.kind {
            Flag => Ok(typed::flag(&text)?.into()),
            Number(low, high) => Ok(within(typed::number(&text)?, low, high)?.into()),
            Whole(low, high) => whole(typed::number(&text)?, low, high),
            Pair(low, high) => match typed::numbers(items)?[..] {
                [both] => Ok(vec![within(both, low, high)?; 2].into()),
                [first, second] => Ok(vec![within(first, low, high)?, within(second, low, high)?].into()),
                _ => Err(format!("`{text}` is not one number or two")),
            },
            Span => match typed::numbers(items)?[..] {
                [low, high] if low < high => Ok(vec![within(low, -HUGE, HUGE)?, within(high, -HUGE, HUGE)?].into()),
                _ => Err(format!("`{text}` is not two numbers with the lower first")),
            },
            Size => match typed::numbers(items)?[..] {
                [width, height] => {
                    Ok(vec![whole(width, 1.0, MAX_IMAGE_SIDE)?, whole(height, 1.0, MAX_IMAGE_SIDE)?].into())
                }
                _ => Err(format!("`{text}` is not a width and a height, such as 1280x720")),
            },
            Choice(names) => match names().iter().find(|name| typed::name(name) == typed::name(&text)) {
                Some(&name) => Ok(name.into()),
                None => {
                    let meant = typed::nearest(&text, names().iter().copied());
                    Err(format!("`{text}` is not one of {}; the nearest is `{meant}`", names().join(", ")))
                }
            },
            File => Ok(text.into()),
            Text(spelling) => spelling(text).map(Value::from),
            Files => Ok(items.to_vec().into()),
            Shares => Ok(typed::numbers(items)?
                .into_iter()
                .map(|share| within(share, 0.0, 1.0))
                .collect::<Result<Vec<_>, _>>()?
                .into()),
            Planes => match typed::numbers(&[text.replace(['[', ']', ';', '\n'], " ")])?.as_chunks::<4>() {
                (planes, []) => Ok(planes.iter().map(|plane| plane.to_vec()).collect::<Vec<_>>().into()),
                _ => Err("each plane is four numbers".into()),
            },
            Names => Ok(items.iter().filter(|item| !item.is_empty()).cloned().collect::<Vec<_>>().into()),
            Keys => {
                let chords =
                    items.iter().filter(|item| !item.is_empty()).map(|item| Ok(item.parse::<Chord>()?.to_string()));
                Ok(chords.collect::<Result<Vec<_>, String>>()?.into())
            }
        }
    }
}

fn spelling<T: TryFrom<String, Error = String> + Into<String>>(text: String) -> Result<String, String> {
    T::try_from(text).map(T::into)
}

/// The names of an enum's variants, which serde lists when it is given a wrong one.
pub fn choices<T: DeserializeOwned>() -> &'static [&'static str] {
    #[derive(Debug, thiserror::Error)]
    #[error("{0:?}")]
    struct Names(&'static [&'static str]);

    impl de::Error for Names {
        fn custom<M>(_: M) -> Self {
            Self(&[])
        }

        fn unknown_variant(_: &str, names: &'static [&'static str]) -> Self {
            Self(names)
        }
    }
    T::deserialize(StrDeserializer::<Names>::new("")).err().map_or(&[], |names| names.0)
}
