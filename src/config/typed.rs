//! TOML as people type it: any letter case, words without quotes, decimal commas.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::formats::{FileError, decimal};
use crate::geo::Position;
use crate::stream::file;

/// One `key = value`.
pub struct Entry {
    /// With its sections, joined by dots, as [`name`] spells it.
    pub key: String,
    /// Which of an array of tables it is in.
    pub repeat: usize,
    /// The value's text, or that of each item in an array.
    pub items: Vec<String>,
    pub line: usize,
}

impl Entry {
    pub fn error(&self, path: &Path, cause: impl std::fmt::Display) -> FileError {
        FileError::new(path, cause).at(format_args!("line {}", self.line))
    }
}

pub fn read(path: &Path) -> Result<Vec<Entry>, FileError> {
    let bytes = file::read(path)?;
    let text: String = file::text(&bytes).replace("\r\n", "\n").split(['\n', '\r']).map(quoted).collect();
    let starts: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line = |at: usize| starts.partition_point(|&end| end < at) + 1;
    let table = DeTable::parse(&text).map_err(|error| {
        let place = format!("line {}", line(error.span().unwrap_or_default().start));
        FileError::new(path, error.message()).at(place).advise("Write each line as `name = value` or `[section]`")
    })?;
    let mut entries = Vec::new();
    flatten(table.get_ref(), "", 0, &mut |key, repeat, value| {
        let item = |item: &Spanned<DeValue>| item.get_ref().as_str().unwrap_or_else(|| &text[item.span()]).to_owned();
        let items = value.get_ref().as_array().map_or_else(|| vec![item(value)], |all| all.iter().map(item).collect());
        entries.push(Entry { key, repeat, items, line: line(value.span().start) });
    });
    entries.sort_by_key(|entry| entry.line);
    Ok(entries)
}

/// Quotes a bare value, so that what it means is left to whoever knows its key. An `=` in a comment, an array or a
/// string starts no value.
fn quoted(line: &str) -> String {
    let line = line.trim();
    if let Some((key, value)) = line.split_once('=')
        && !key.contains(['#', '{', '[', ','])
        && key.matches(['"', '\'']).count().is_multiple_of(2)
        && !value.trim_start().starts_with(['"', '\'', '[', '{'])
    {
        return format!("{key}= {}\n", toml::Value::from(value.split('#').next().unwrap_or_default().trim()));
    }
    format!("{line}\n")
}

fn flatten(table: &DeTable, prefix: &str, repeat: usize, found: &mut impl FnMut(String, usize, &Spanned<DeValue>)) {
    for (key, value) in table {
        let key = format!("{prefix}{}", name(key.get_ref()));
        match value.get_ref() {
            DeValue::Table(table) => flatten(table, &format!("{key}."), repeat, found),
            DeValue::Array(items) if items.first().is_some_and(|first| first.get_ref().is_table()) => {
                for (repeat, table) in items.iter().filter_map(|item| item.get_ref().as_table()).enumerate() {
                    flatten(table, &format!("{key}."), repeat, found);
                }
            }
            _ => found(key, repeat, value),
        }
    }
}

/// The one spelling of a name: lower case, with underscores.
pub fn name(typed: &str) -> String {
    typed.trim().to_lowercase().replace(['-', ' '], "_")
}

pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> &'a str {
    let likeness = |known: &str| strsim::jaro_winkler(&name(typed), &name(known));
    names.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

pub fn flag(text: &str) -> Result<bool, String> {
    match name(text).as_str() {
        "true" | "on" | "yes" | "1" => Ok(true),
        "false" | "off" | "no" | "0" => Ok(false),
        _ => Err(format!("`{text}` is neither true nor false")),
    }
}

/// A lone number, so a comma in it is a decimal one, unless it could be setting off thousands.
pub fn number(text: &str) -> Result<f64, String> {
    let text = text.trim();
    if let Some((whole, part)) = text.split_once(',')
        && decimal::could_be_thousands(text)
    {
        return Err(format!("`{text}` could be {whole}{part} or {whole}.{part}; write the one that you mean"));
    }
    decimal::parse(&text.replace('_', ""))
        .filter(|number| !number.is_nan())
        .ok_or_else(|| format!("`{text}` is not a number"))
}

/// The numbers of an array, or of one text such as `1,2,3`, `1,5; 2,5` or `1280x720`.
pub fn numbers(items: &[impl AsRef<str>]) -> Result<Vec<f64>, String> {
    let parts: Vec<_> = match items {
        [text] if text.as_ref().contains(';') => text.as_ref().split(';').collect(),
        [text] => text.as_ref().split([',', 'x', 'X', '×', ' ', '\t']).filter(|part| !part.is_empty()).collect(),
        _ => items.iter().map(AsRef::as_ref).collect(),
    };
    parts.into_iter().map(number).collect()
}

/// Slopes in degrees, in rising order.
pub fn angles(text: &str) -> Result<Vec<f64>, String> {
    let mut angles = numbers(&[text.replace('°', "")])?;
    angles.sort_by(f64::total_cmp);
    angles.dedup();
    if !(1..=90).contains(&angles.len()) || angles.iter().any(|angle| !(0.0..=90.0).contains(angle)) {
        return Err(format!("`{text}` is not a list of up to 90 angles between 0 and 90"));
    }
    Ok(angles)
}

/// No coordinate of a camera is larger, so that distances stay well within single precision's range.
const FARTHEST: f64 = 1e12;

pub fn point(items: &[impl AsRef<str>]) -> Result<glam::DVec3, String> {
    match numbers(items)?[..] {
        [x, y, z] if [x, y, z].iter().all(|value| value.abs() <= FARTHEST) => Ok([x, y, z].into()),
        [_, _, _] => Err(format!("each coordinate must be within {FARTHEST:e} m of the origin")),
        ref found => Err(format!("expected three numbers, X,Y,Z, with points for decimals, but found {}", found.len())),
    }
}

/// `X,Y,Z`, or a place.
pub fn position(items: &[impl AsRef<str>]) -> Result<Position, String> {
    let text = items.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(",");
    if Position::looks_like_place(&text) {
        return Position::place(&text);
    }
    point(items).map(Position::World).map_err(|cause| match Position::pasted_place(&text) {
        Ok(place) => format!("{cause}; if that is a place, write it as {place}"),
        Err(_) => cause,
    })
}

/// As [`position`], with two bare numbers taken for a latitude and a longitude.
pub fn pasted_position(text: &str) -> Result<Position, String> {
    position(&[text]).or_else(|_| Position::pasted_place(text))
}

/// The items of a value given outside a file, with or without TOML's brackets and quotes.
pub fn items(text: &str) -> Vec<String> {
    let item = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match text.parse() {
        Ok(toml::Value::Array(all)) => all.iter().map(item).collect(),
        Ok(toml::Value::String(text)) => vec![text],
        _ => vec![text.to_owned()],
    }
}
