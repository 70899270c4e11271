//! The files that a model names: the search for them, and reading them within a limit.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::quoted;
use crate::stream::file::{self, FileError};

pub const SAVE_AS_UTF_8: &str = "Convert the model's text files to UTF-8, as with `iconv -f CP1252 -t UTF-8`";

/// Models travel without their folders and between systems, so a name is also tried beside the file that holds it
/// and in a `textures` folder there, with either slash and in any letter case.
#[derive(Default)]
pub struct FileFinder {
    /// The canonical path of each folder that was searched.
    canonical: HashMap<PathBuf, PathBuf>,
    /// The names in each of those, by their lower case.
    listings: HashMap<PathBuf, HashMap<String, OsString>>,
    /// The first path to each file, by its canonical one.
    first_paths: HashMap<PathBuf, PathBuf>,
}

impl FileFinder {
    /// A regular file that `owner` names. It has the same path however it is named, so that it can be read once.
    pub fn find(&mut self, owner: &Path, name: &str) -> Option<PathBuf> {
        let folder = owner.parent()?;
        let name = name.trim_matches('"').replace('\\', "/");
        let bare = name.rsplit('/').next()?;
        // On Windows, merely looking at //host/share would contact the host.
        let is_local = !name.starts_with("//") && !name.contains("://");
        let written = (is_local && name != bare).then_some(name.as_str());
        let names = written.into_iter().map(PathBuf::from).chain([bare.into(), Path::new("textures").join(bare)]);
        let found = names.filter_map(|name| self.in_any_case(folder, &name)).find(|path| path.is_file())?;
        Some(self.first_paths.entry(canonical(&found)).or_insert(found).clone())
    }

    fn in_any_case(&mut self, folder: &Path, name: &Path) -> Option<PathBuf> {
        name.components().try_fold(folder.to_owned(), |parent, part| {
            let exact = parent.join(part);
            if exact.exists() {
                return Some(exact.components().collect());
            }
            let canonical = self.canonical.entry(parent.clone()).or_insert_with_key(|parent| canonical(parent));
            let listing = self.listings.entry(canonical.clone()).or_insert_with_key(|folder| listing(folder));
            Some(parent.join(listing.get(&part.as_os_str().to_string_lossy().to_lowercase())?))
        })
    }
}

fn canonical(path: &Path) -> PathBuf {
    // The folder of a bare name is the empty path.
    let path = Path::new(".").join(path);
    path.canonicalize().unwrap_or(path)
}

/// Of names that differ only in case, the first in sorted order is kept.
fn listing(folder: &Path) -> HashMap<String, OsString> {
    let mut names: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
    names.sort_unstable();
    names.into_iter().rev().map(|name| (name.to_string_lossy().to_lowercase(), name)).collect()
}

/// `kind` is such as "texture".
pub fn not_found(owner: &Path, kind: &str, name: &str) -> FileError {
    about_name(owner, format!("the {kind} {} was not found", quoted(name)), name, "Put it beside the model")
}

/// A failure to find something by its name. If the name lost bytes in decoding, that is the likelier cause.
pub fn about_name(owner: &Path, cause: String, name: &str, advice: &str) -> FileError {
    if name.contains(char::REPLACEMENT_CHARACTER) {
        return FileError::new(owner, format!("{cause}: its name is not UTF-8")).advise(SAVE_AS_UTF_8);
    }
    FileError::new(owner, cause).advise(advice)
}

/// Refuses a file of more than `limit` bytes, and reads no more than the size that a file reports. `kind` is such as
/// "a material library".
pub fn read_within(path: &Path, limit: u64, kind: &str) -> Result<Vec<u8>, FileError> {
    let file = file::open(path)?;
    let failed = |error| FileError::new(path, error);
    let size = file.metadata().map_err(failed)?.len();
    if size > limit {
        let cause = format!("{kind} may be at most {} MiB", limit >> 20);
        return Err(FileError::new(path, cause).advise(format!("Check that it is {kind}")));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes).map_err(failed)?;
    Ok(bytes)
}
