//! Where large terrains and images are kept compiled between runs: in one file each, named after its sources and options.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::TileBudget;
use crate::formats::elevation::Version;
pub(super) use crate::stream::cache::{PAGES, TILES};
use crate::stream::cache::{PREFIX, entry_name, mark_used, trim};
use crate::stream::file::FileError;
use crate::stream::records::{Origin, Records};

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
        let name = entry_name(hash((given, options)), kind);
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
            mark_used(&records.path);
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
