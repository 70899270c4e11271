//! A KMZ, or a zip of shapefiles or of any of the others. All that it holds makes one layer.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::{EXTENSIONS, OpenedFeatures};
use crate::formats::elevation::{self, archive};
use crate::stream::Progress;
use crate::stream::file::{self, FileError};

/// Rasters often come with their outline as a shapefile, so a zip that has one of those is a terrain.
pub fn holds_features(path: &Path) -> bool {
    let Ok(names) = archive::open_zip(path).map(|zip| names(&zip)) else { return false };
    let is_raster = |name: &PathBuf| {
        let extension = &file::extension(name)[..];
        elevation::EXTENSIONS.contains(&extension) && !["png", "jpg", "jpeg", "csv"].contains(&extension)
    };
    names.iter().any(|name| is_wanted(name)) && !names.iter().any(is_raster)
}

fn names(zip: &ZipArchive<impl Read + Seek>) -> Vec<PathBuf> {
    zip.file_names().map(|name| PathBuf::from(&*name.unwrap_or_default())).collect()
}

/// Plain `.json` in an archive is nearly always a description of the rest.
fn is_wanted(name: &Path) -> bool {
    let extension = file::extension(name);
    !archive::is_hidden(name)
        && EXTENSIONS.contains(&extension.as_str())
        && !["json", "kmz"].contains(&extension.as_str())
}

pub fn read(path: &Path, opened: &mut OpenedFeatures, progress: Progress) -> Result<(), FileError> {
    let packed = file::open(path)?.metadata().map_err(|error| FileError::new(path, error))?.len();
    let mut zip = archive::open_zip(path)?;
    let (names, mut unpacked) = (names(&zip), 0_u64);
    let mut unpack = |index: usize| {
        let damaged = |error: &dyn std::fmt::Display| FileError::damaged(path, format!("cannot unpack: {error}"));
        let member = zip.by_index(index).map_err(|error| damaged(&error))?;
        let (size, mut bytes) = (member.size(), Vec::new());
        unpacked = unpacked.saturating_add(size);
        archive::check_expansion(path, packed, unpacked)?;
        member.take(size + 1).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
        Ok(bytes)
    };
    for (index, name) in names.iter().enumerate().filter(|(_, name)| is_wanted(name)) {
        let bytes = unpack(index)?;
        let companion = &mut |extension: &str| {
            let wanted = name.with_extension(extension);
            let found = names.iter().position(|name| name.as_os_str().eq_ignore_ascii_case(&wanted));
            found.map(&mut unpack).transpose()
        };
        // The name is only for messages.
        opened.add(Path::new(&format!("{}/{}", path.display(), name.display())), &bytes, companion, progress)?;
    }
    opened
        .links
        .retain(|link| !names.iter().any(|name| is_wanted(name) && name.ends_with(link.trim_start_matches("./"))));
    Ok(())
}
