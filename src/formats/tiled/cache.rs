//! The folder where large terrains and images are kept compiled between runs.
//!
//! An entry is one file, named after its sources and options, that appears whole or not at all. Nothing else is
//! kept, so there is no list for a kill to damage or for two viewers to fight over. Its time of change is its last use.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::TileBudget;
use crate::formats::elevation::Version;
use crate::stream::file::{self, FileError};
use crate::stream::records::{Origin, Records, remove_abandoned_drafts};

pub(super) const TILES: &str = "tiles";
pub(super) const PAGES: &str = "pages";
const PREFIX: &str = "billod-";

#[derive(Clone, Debug, PartialEq)]
pub struct CacheEntry {
    /// The first file or folder that it was made from. Its own name, if it is too damaged or too old to tell.
    pub source: PathBuf,
    pub bytes: u64,
    pub used: SystemTime,
}

/// The most recently used first.
pub fn list(folder: &Path) -> Vec<CacheEntry> {
    let named = |entry: CacheEntry| {
        let origin = Records::open(&entry.source).ok().and_then(|records| records.origin().cloned());
        CacheEntry { source: origin.map_or(entry.source, |origin| file::printable(&origin.source).into()), ..entry }
    };
    files(folder).into_iter().map(named).collect()
}

/// Removes billod's own files and no others. A viewer that has one open carries on.
pub fn clear(folder: &Path) -> Result<(), FileError> {
    remove_abandoned_drafts(folder);
    files(folder).iter().try_for_each(|CacheEntry { source: path, .. }| match fs::remove_file(path) {
        Err(error) if path.exists() => {
            Err(FileError::new(path, format!("cannot remove: {error}")).advise("Check the folder's permissions"))
        }
        _ => Ok(()),
    })
}

/// As [`list`], with each file as its own source.
fn files(folder: &Path) -> Vec<CacheEntry> {
    let own = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (key, kind) = name.strip_prefix(PREFIX)?.split_once('.')?;
        let is_own = key.len() == 16 && u64::from_str_radix(key, 16).is_ok() && [TILES, PAGES].contains(&kind);
        let metadata = entry.metadata().ok().filter(|metadata| is_own && metadata.is_file())?;
        Some(CacheEntry { source: entry.path(), bytes: metadata.len(), used: metadata.modified().ok()? })
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(own).collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.used));
    files
}

/// Removes the least recently used until the rest take no more than `room`.
fn trim(folder: &Path, room: u64) {
    let mut total = 0;
    for file in files(folder) {
        total += file.bytes;
        if total > room {
            _ = fs::remove_file(file.source);
        }
    }
}

/// The place in the cache for one request, whether or not it is filled.
pub(super) struct CacheSlot {
    folder: Option<PathBuf>,
    name: String,
    cap: u64,
    origin: Origin,
}

impl CacheSlot {
    /// `sources` are all the files behind what was `given`.
    pub fn new(memory: &TileBudget, kind: &str, given: &[PathBuf], sources: &[PathBuf], options: &str) -> Self {
        let real = |path: &PathBuf| fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        let given: Vec<_> = given.iter().map(real).collect();
        // A name can place a tile, so that of a link counts too.
        let versions: Vec<_> = sources.iter().map(|path| (real(path), path.file_name(), Version::of(path))).collect();
        let fingerprint = hash((versions, options, env!("CARGO_PKG_VERSION")));
        let origin = Origin { source: given[0].to_string_lossy().into(), fingerprint };
        let name = format!("{PREFIX}{:016x}.{kind}", hash((given, options)));
        Self { folder: memory.cache_folder.clone(), name, cap: memory.cache_cap_bytes, origin }
    }

    /// The entry, if it is there and its sources have not changed.
    pub fn find(&self) -> Option<Records> {
        let mut records = Records::open(&self.folder.as_ref()?.join(&self.name)).ok()?;
        records.is_cached = true;
        (records.origin() == Some(&self.origin)).then_some(records)
    }

    pub fn mark_used(&self, records: &Records) {
        if records.is_cached {
            _ = File::options().write(true).open(&records.path).and_then(|file| file.set_modified(SystemTime::now()));
        }
    }

    /// Has `write` make the entry, of about `expected_bytes`. If it cannot be kept, also gives a sentence that says so.
    pub fn make(
        &self,
        expected_bytes: u64,
        write: impl FnOnce(&Path, Option<Origin>) -> Result<(), FileError>,
    ) -> Result<(Records, Option<String>), FileError> {
        let no_folder = |path: &Path, error| {
            FileError::new(path, format!("cannot make a folder for tiles: {error}"))
                .advise("Choose another cache folder")
        };
        let Some(folder) = &self.folder else {
            // An open file outlives its name.
            let folder =
                tempfile::TempDir::with_prefix(PREFIX).map_err(|error| no_folder(&std::env::temp_dir(), error))?;
            let path = folder.path().join(&self.name);
            return write(&path, None).and_then(|()| Ok((Records::open(&path)?, None)));
        };
        fs::create_dir_all(folder).map_err(|error| no_folder(folder, error))?;
        let path = folder.join(&self.name);
        if self.find().is_none() {
            _ = fs::remove_file(&path);
        }
        // Nothing is given up for an entry that will not be kept.
        trim(folder, self.cap.checked_sub(expected_bytes).unwrap_or(self.cap));
        write(&path, Some(self.origin.clone()))?;

        let mut records = Records::open(&path)?;
        records.is_cached = true;
        let is_too_large = fs::metadata(&path).is_ok_and(|metadata| metadata.len() > self.cap);
        if is_too_large {
            _ = fs::remove_file(&path);
        }
        trim(folder, self.cap);
        let note =
            "Its tiles are larger than the cache's cap, so they are made again each time; raise the cap to keep them.";
        Ok((records, is_too_large.then(|| note.into())))
    }
}

/// It may differ between builds, which costs only a compile.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
