//! Which of a folder's files are its tiles.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::super::EXTENSIONS;
use super::super::archive::{is_archive, is_hidden};
use crate::stream::file::{self, FileError};

/// Replaces each folder by its tiles and drops repeats. Also gives a sentence for each folder that has other rasters.
pub fn list_files(given: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<String>), FileError> {
    let (mut files, mut assumptions) = (Vec::new(), Vec::new());
    for path in given {
        if path.is_dir() { files.extend(tiles_in(path, &mut assumptions)?) } else { files.push(path.clone()) }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(fs::canonicalize(file).unwrap_or_else(|_| file.clone())));
    match files.is_empty() {
        true => Err(FileError::new(Path::new("billod"), "no terrain was named").advise("Name a file or a folder")),
        false => Ok((files, assumptions)),
    }
}

/// Only the likeliest kind counts, so that photographs and previews beside the tiles are passed over.
fn tiles_in(folder: &Path, assumptions: &mut Vec<String>) -> Result<Vec<PathBuf>, FileError> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| FileError::new(folder, error))?;
    files.retain(|path| kind(path).is_some() && !is_hidden(path) && !path.is_dir());
    // An archive that has been unpacked sorts just after its content.
    files.sort_by_cached_key(|path| (kind(path), unpacked(path), path.clone()));
    files.dedup_by_key(|path| unpacked(path));
    let Some(best) = files.first().and_then(|first| kind(first)) else {
        let advice = "Name the folder that the tiles themselves are in";
        return Err(FileError::new(folder, "the folder holds no elevation file").advise(advice));
    };
    let others = files.split_off(files.partition_point(|path| kind(path) == Some(best)));
    if let Some(other) = others.first() {
        assumptions.push(file::printable(&format!(
            "Only the folder's .{} files are taken as tiles, and not {}; to choose others, name the files.",
            EXTENSIONS[best],
            other.display()
        )));
    }
    Ok(files)
}

/// `N42E001.hgt` for `N42E001.hgt.zip`.
fn unpacked(path: &Path) -> PathBuf {
    let inner = path.with_extension("");
    let is_packed = is_archive(&file::extension(path));
    if is_packed && EXTENSIONS.contains(&file::extension(&inner).as_str()) { inner } else { path.to_owned() }
}

fn kind(path: &Path) -> Option<usize> {
    let extension = file::extension(&unpacked(path)).replace("tiff", "tif");
    EXTENSIONS.iter().position(|known| *known == extension)
}
