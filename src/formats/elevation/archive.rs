//! The one raster in a `.zip` or `.gz`, unpacked so that any part of it can be read.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::EXTENSIONS;
use crate::stream::ByteSource;
use crate::stream::file::{self, FileError};

const MOST_BYTES: u64 = 1 << 32;
/// Any archive may unpack to this much: a tile of open sea shrinks a thousandfold.
const MODEST_BYTES: u64 = 1 << 28;
/// Beyond that, it may unpack to this many times its size.
const MOST_EXPANSION: u64 = 128;
/// More than this goes to a temporary file.
const MOST_HELD_BYTES: u64 = 1 << 20;

pub fn is_archive(extension: &str) -> bool {
    ["zip", "gz"].contains(&extension)
}

/// macOS adds a hidden twin of each file, to archives and to folders.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The raster's own name, and its bytes.
pub fn gunzip(path: &Path, len: u64) -> Result<(PathBuf, ByteSource), FileError> {
    Ok((path.with_extension(""), unpack(path, len, flate2::read::MultiGzDecoder::new(file::open(path)?))?))
}

/// As [`gunzip`], for the member of the likeliest kind.
pub fn unzip(path: &Path, len: u64) -> Result<(PathBuf, ByteSource), FileError> {
    let mut archive = open_zip(path)?;
    let names: Vec<_> = archive.file_names().map(|name| PathBuf::from(&*name.unwrap_or_default())).collect();
    let of_kind = |kind: &&str| -> Vec<_> {
        (0..names.len()).filter(|&i| !is_hidden(&names[i]) && file::extension(&names[i]) == *kind).collect()
    };
    // Names that mean little are tried only when there is nothing else.
    let kinds = EXTENSIONS.iter().filter(|kind| !is_archive(kind)).chain(&["img", "dat", "bin", "txt"]);
    let index = match kinds.map(of_kind).find(|found| !found.is_empty()).unwrap_or_default()[..] {
        [only] => only,
        [] => {
            return Err(FileError::new(path, "the archive holds no elevation file").advise("Unpack it and look inside"));
        }
        [first, second, ..] => {
            let (first, second) = (names[first].display(), names[second].display());
            let cause = format!("the archive holds several rasters, among them {first} and {second}");
            return Err(FileError::new(path, cause).advise("Unpack it and open one"));
        }
    };
    let member = archive.by_index(index).map_err(|error| unpack_first(path, error))?;
    check_expansion(path, len, member.size())?;
    Ok((names[index].clone(), unpack(path, len, member)?))
}

/// The start of the first of these members that a zip has.
pub fn read_member(path: &Path, names: &[PathBuf], most_bytes: u64) -> Option<Vec<u8>> {
    let mut archive = open_zip(path).ok()?;
    names.iter().find_map(|name| read_up_to(archive.by_name(name.to_str()?).ok()?, most_bytes).ok())
}

pub fn open_zip(path: &Path) -> Result<ZipArchive<BufReader<File>>, FileError> {
    ZipArchive::new(BufReader::new(file::open(path)?)).map_err(|error| FileError::damaged(path, error))
}

fn unpack(path: &Path, len: u64, mut packed: impl Read) -> Result<ByteSource, FileError> {
    let mut next = || {
        let part = read_up_to(&mut packed, MOST_HELD_BYTES);
        part.map_err(|error| FileError::damaged(path, format!("cannot unpack: {error}")))
    };
    let mut part = next()?;
    if (part.len() as u64) < MOST_HELD_BYTES {
        return Ok(part.into());
    }
    let no_room = |error: &dyn Display| unpack_first(path, format!("cannot unpack into the temporary folder: {error}"));
    let mut unpacked = tempfile::tempfile().map_err(|error| no_room(&error))?;
    let mut total = 0;
    while !part.is_empty() {
        total += part.len() as u64;
        check_expansion(path, len, total)?;
        unpacked.write_all(&part).map_err(|error| no_room(&error))?;
        part = next()?;
    }
    ByteSource::of_file(unpacked).map_err(|error| no_room(&error))
}

pub fn check_expansion(path: &Path, packed: u64, unpacked: u64) -> Result<(), FileError> {
    if unpacked >= MOST_BYTES {
        return Err(unpack_first(path, "it unpacks to 4 GiB or more"));
    }
    if unpacked > MODEST_BYTES.max(packed.saturating_mul(MOST_EXPANSION)) {
        return Err(unpack_first(path, format!("it unpacks to more than {MOST_EXPANSION} times its size")));
    }
    Ok(())
}

fn unpack_first(path: &Path, cause: impl Display) -> FileError {
    FileError::new(path, cause).advise("Unpack it first")
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}
