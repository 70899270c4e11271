//! The bytes of one raster, from a file or out of an archive, and the small files that lie beside it.
//!
//! Files are read and never mapped: another program may cut one short at any moment, which must be an error.

use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::UVec2;
use tiff_reader::source::{BytesSource, FileSource, SharedSource};

use super::EXTENSIONS;
use crate::formats::file::{self, FileError};

/// 46,340², which takes 8 GiB as heights or colours.
const MAX_SAMPLES: u64 = 1 << 31;
/// Above what deflate reaches on a blank one-bit image.
const MAX_SAMPLES_PER_BYTE: u64 = 1 << 14;
const MAX_UNPACKED_BYTES: u64 = 1 << 32;
const MAX_SIDECAR_BYTES: u64 = 1 << 20;

pub struct Source {
    pub path: PathBuf,
    /// The raster's own name: its path, or its name inside the archive.
    pub name: PathBuf,
    pub bytes: SharedSource,
    /// The first bytes, to tell formats apart.
    pub head: Vec<u8>,
    zipped: bool,
}

impl Source {
    /// Opens `path` for `decode`, and fails if the file changed meanwhile: the result would mix two versions.
    pub fn with<T>(path: &Path, decode: impl FnOnce(&Self) -> Result<T, FileError>) -> Result<(T, Self), FileError> {
        let file = file::open(path)?;
        let version = || file.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        let before = version();
        let decoded = Self::open(path).and_then(|source| Ok((decode(&source)?, source)));
        if version() != before {
            return Err(FileError::new(path, "the file changed while it was read").advise("Wait until it is written"));
        }
        decoded
    }

    fn open(path: &Path) -> Result<Self, FileError> {
        let bytes = Arc::new(FileSource::open(path).map_err(|error| FileError::new(path, error))?);
        let mut source = Self { path: path.to_owned(), name: path.to_owned(), bytes, head: Vec::new(), zipped: false };
        match source.extension().as_str() {
            "gz" => {
                source.bytes = source.unpack(flate2::read::MultiGzDecoder::new(file::open(path)?))?;
                source.name = path.with_extension("");
            }
            "zip" => source.unzip()?,
            _ => {}
        }
        if source.bytes.is_empty() {
            return Err(source.damaged("the file is empty"));
        }
        source.head = source.read_at(0, source.len().min(1024) as usize)?;
        Ok(source)
    }

    fn archive(&self) -> Result<zip::ZipArchive<BufReader<std::fs::File>>, FileError> {
        zip::ZipArchive::new(BufReader::new(file::open(&self.path)?)).map_err(|error| self.damaged(error))
    }

    fn unzip(&mut self) -> Result<(), FileError> {
        let mut archive = self.archive()?;
        let names: Vec<_> = archive.file_names().map(|name| PathBuf::from(&*name.unwrap_or_default())).collect();
        // macOS adds a hidden twin of each file.
        let hidden = |name: &Path| name.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."));
        let of_kind = |kind: &&str| -> Vec<_> {
            (0..names.len()).filter(|&i| !hidden(&names[i]) && file::extension(&names[i]) == *kind).collect()
        };
        let kinds = EXTENSIONS.iter().filter(|kind| !["zip", "gz"].contains(kind));
        let index = match kinds.map(of_kind).find(|found| !found.is_empty()).unwrap_or_default()[..] {
            [only] => only,
            [] => return Err(self.error("the archive holds no elevation file").advise("Unpack it and look inside")),
            [first, second, ..] => {
                let (first, second) = (names[first].display(), names[second].display());
                let cause = format!("the archive holds several rasters, among them {first} and {second}");
                return Err(self.error(cause).advise("Unpack it and open one"));
            }
        };
        let entry = archive.by_index(index).map_err(|error| self.error(error).advise("Unpack it first"))?;
        if entry.size() >= MAX_UNPACKED_BYTES {
            return Err(self.too_large_to_unpack());
        }
        self.bytes = self.unpack(entry)?;
        self.name = names[index].clone();
        self.zipped = true;
        Ok(())
    }

    fn unpack(&self, packed: impl Read) -> Result<SharedSource, FileError> {
        let bytes =
            read_up_to(packed, MAX_UNPACKED_BYTES).map_err(|error| self.damaged(format!("cannot unpack: {error}")))?;
        if bytes.len() as u64 == MAX_UNPACKED_BYTES {
            return Err(self.too_large_to_unpack());
        }
        Ok(Arc::new(BytesSource::new(bytes)))
    }

    fn too_large_to_unpack(&self) -> FileError {
        self.error("it unpacks to 4 GiB or more").advise("Unpack it first")
    }

    pub fn extension(&self) -> String {
        file::extension(&self.name)
    }

    pub fn len(&self) -> u64 {
        self.bytes.len()
    }

    pub fn read_at(&self, offset: u64, len: usize) -> Result<Vec<u8>, FileError> {
        self.bytes.read_exact_at(offset, len).map_err(|error| self.damaged(error))
    }

    pub fn read_all(&self) -> Result<Vec<u8>, FileError> {
        self.read_at(0, self.len() as usize)
    }

    /// The text of the file that has this raster's name but another extension, in either letter case.
    pub fn sidecar(&self, extension: &str) -> Option<String> {
        let own = self.name.extension().unwrap_or_default().to_string_lossy();
        let extension = extension.replace('*', &own);
        let spellings = [extension.clone(), extension.to_lowercase(), extension.to_uppercase()];
        let bytes = spellings.iter().map(|spelling| self.name.with_extension(spelling)).find_map(|name| {
            if self.zipped {
                read_up_to(self.archive().ok()?.by_name(name.to_str()?).ok()?, MAX_SIDECAR_BYTES).ok()
            } else {
                read_up_to(file::open(&name).ok()?, MAX_SIDECAR_BYTES).ok()
            }
        })?;
        Some(file::text(&bytes).into_owned())
    }

    /// A header's size, if it is within the limit.
    pub fn checked_size(&self, columns: u64, rows: u64) -> Result<UVec2, FileError> {
        match columns.checked_mul(rows) {
            Some(0) => Err(self.damaged(format!("its size is {columns}×{rows}"))),
            Some(..=MAX_SAMPLES) => Ok(UVec2::new(columns as u32, rows as u32)),
            _ => Err(self.too_large(format!("{columns}×{rows} is more than the limit of {MAX_SAMPLES} samples"))),
        }
    }

    /// Refuses a size that no compression could fit into this file.
    pub fn check_claim(&self, size: UVec2) -> Result<(), FileError> {
        if u64::from(size.x) * u64::from(size.y) > self.len().saturating_mul(MAX_SAMPLES_PER_BYTE) {
            return Err(self.damaged(format!("{} bytes cannot hold {}×{} samples", self.len(), size.x, size.y)));
        }
        Ok(())
    }

    /// Zeroes, whose pages cost nothing until they are written.
    pub fn allocate<T: bytemuck::Zeroable>(&self, size: UVec2) -> Result<Vec<T>, FileError> {
        bytemuck::try_zeroed_vec(size.x as usize * size.y as usize)
            .map_err(|()| self.too_large(format!("not enough memory for {}×{} samples", size.x, size.y)))
    }

    fn too_large(&self, cause: String) -> FileError {
        self.error(cause).advise("Crop or shrink it, as with `gdal_translate -outsize 50% 50%`")
    }

    pub fn error(&self, cause: impl Display) -> FileError {
        FileError::new(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> FileError {
        self.error(cause).advise("It may be damaged or half-written: save or download it again")
    }
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}
