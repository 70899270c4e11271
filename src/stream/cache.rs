//! The folder where compiled tiles, and what was fetched, are kept between runs under one cap.
//!
//! Every file appears whole or not at all. There is no index that a crash could damage or that two viewers would have
//! to share: a file's modification time is its last use.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::file::{self, FileError};
use super::records::{Records, remove_abandoned_drafts};

pub const PREFIX: &str = "billod-";
/// A file of a terrain's tiles.
pub const TILES: &str = "tiles";
/// A file of an image's pages.
pub const PAGES: &str = "pages";
/// A folder of a source's ranges or tiles, which are given up one by one.
pub const PARTS: &str = "parts";
/// A folder with a whole file, which is given up at once.
pub const DOWNLOAD: &str = "download";
/// In each folder: where its files came from. A download's is locked while it is in use.
pub const SOURCE_NOTE: &str = ".source";

#[derive(Clone, Debug, PartialEq)]
pub struct CacheEntry {
    /// The first file, folder or URL that it was made from. Its own name, if it is too damaged or too old to tell.
    pub source: PathBuf,
    pub bytes: u64,
    pub used: SystemTime,
}

/// A file or a folder in the cache.
struct Kept {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
    files: Vec<Kept>,
}

pub fn entry_name(key: u64, kind: &str) -> String {
    format!("{PREFIX}{key:016x}.{kind}")
}

pub fn mark_used(path: &Path) {
    _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// The most recently used first.
pub fn list(folder: &Path) -> Vec<CacheEntry> {
    let named = |Kept { path, bytes, used, .. }| {
        let note = fs::read_to_string(path.join(SOURCE_NOTE)).ok();
        let source = note.or_else(|| Some(Records::open(&path).ok()?.origin()?.source.clone()));
        CacheEntry { source: source.map_or(path, |source| file::printable(&source).into()), bytes, used }
    };
    let mut entries = Vec::from_iter(entries(folder).map(named));
    entries.sort_by_key(|entry| Reverse(entry.used));
    entries
}

/// Removes billod's own files and no others. A viewer that has one open carries on.
pub fn clear(folder: &Path) -> Result<(), FileError> {
    remove_abandoned_drafts(folder);
    entries(folder).try_for_each(|Kept { path, .. }| match remove(&path) {
        Err(error) if path.exists() => {
            Err(FileError::new(&path, format!("cannot remove: {error}")).advise("Check the folder's permissions"))
        }
        _ => Ok(()),
    })
}

/// Removes the least recently used until the rest take no more than `room`.
pub fn trim(folder: &Path, room: u64) {
    let (in_parts, mut kept): (Vec<_>, Vec<_>) =
        entries(folder).partition(|entry| file::extension(&entry.path) == PARTS);
    let folders = Vec::from_iter(in_parts.iter().map(|entry| entry.path.clone()));
    kept.extend(in_parts.into_iter().flat_map(|entry| entry.files));
    kept.sort_by_key(|file| Reverse(file.used));
    let mut total = 0;
    for Kept { path, bytes, .. } in kept {
        total += bytes;
        let is_in_use = || {
            File::open(path.join(SOURCE_NOTE))
                .is_ok_and(|note| matches!(note.try_lock(), Err(fs::TryLockError::WouldBlock)))
        };
        if total > room && !is_in_use() {
            _ = remove(&path);
        }
    }
    for folder in folders.iter().filter(|folder| contents(folder).next().is_none()) {
        _ = remove(folder);
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

fn entries(folder: &Path) -> impl Iterator<Item = Kept> {
    let is_own = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let (key, kind) = name.to_str()?.strip_prefix(PREFIX)?.split_once('.')?;
        let kinds = if entry.file_type().ok()?.is_dir() { [PARTS, DOWNLOAD] } else { [TILES, PAGES] };
        Some(key.len() == 16 && key.bytes().all(|byte| byte.is_ascii_alphanumeric()) && kinds.contains(&kind))
    };
    contents(folder).filter(move |entry| is_own(entry) == Some(true)).filter_map(measure)
}

fn contents(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.file_name() != SOURCE_NOTE)
}

fn measure(entry: fs::DirEntry) -> Option<Kept> {
    let (path, metadata) = (entry.path(), entry.metadata().ok()?);
    let used = metadata.modified().ok()?;
    if !metadata.is_dir() {
        return metadata.is_file().then_some(Kept { path, bytes: metadata.len(), used, files: Vec::new() });
    }
    let files = Vec::from_iter(contents(&path).filter_map(measure));
    let used = files.iter().map(|file| file.used).max().unwrap_or(used);
    Some(Kept { path, bytes: files.iter().map(|file| file.bytes).sum(), used, files })
}
