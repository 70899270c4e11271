//! The bytes of one raster, from a file or out of an archive, and the small files that lie beside it.
//!
//! Files are read and never mapped: another program may cut one short at any moment, which must be an error.

use std::fmt::Display;
use std::fs;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use glam::UVec2;
use tiff_reader::source::{BytesSource, FileSource, SharedSource};

use super::EXTENSIONS;
use super::rows::Rows;
use crate::formats::file::{self, FileError};

const MAX_SAMPLES: u64 = 1 << 41;
/// 46,340², which takes 8 GiB as heights or colours.
const MAX_HELD_SAMPLES: u64 = 1 << 31;
/// Above what deflate reaches on a blank one-bit image.
const MAX_SAMPLES_PER_BYTE: u64 = 1 << 14;
const MAX_UNPACKED_BYTES: u64 = 1 << 32;
/// An archive that unpacks to more goes to a temporary file.
const MAX_HELD_UNPACKED_BYTES: u64 = 1 << 20;
const MAX_SIDECAR_BYTES: u64 = 1 << 20;

/// Enough of a file's state to tell that it has been written to.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Version(Option<(u64, Option<SystemTime>)>);

impl Version {
    pub fn of(path: &Path) -> Self {
        Self(fs::metadata(path).ok().map(|metadata| (metadata.len(), metadata.modified().ok())))
    }
}

pub struct Source {
    pub path: PathBuf,
    /// The raster's own name: its path, or its name inside the archive.
    pub name: PathBuf,
    pub bytes: SharedSource,
    /// The first bytes, to tell formats apart.
    pub head: Vec<u8>,
    pub version: Version,
    zipped: bool,
}

impl Source {
    pub fn open(path: &Path) -> Result<Arc<Self>, FileError> {
        file::open(path)?;
        let (version, name) = (Version::of(path), path.to_owned());
        let bytes = Arc::new(FileSource::open(path).map_err(|error| FileError::new(path, error))?);
        let mut source = Self { path: name.clone(), name, bytes, head: Vec::new(), version, zipped: false };
        let opened = source.look_inside();
        source.unchanged(opened).map(|()| source.into())
    }

    fn look_inside(&mut self) -> Result<(), FileError> {
        match self.extension().as_str() {
            "gz" => {
                self.bytes = self.unpack(flate2::read::MultiGzDecoder::new(file::open(&self.path)?))?;
                self.name = self.path.with_extension("");
            }
            "zip" => self.unzip()?,
            _ => {}
        }
        if self.bytes.is_empty() {
            return Err(self.damaged("the file is empty"));
        }
        self.head = self.read_at(0, self.len().min(1024) as usize)?;
        Ok(())
    }

    /// Fails if the file has changed since it was opened: the result would mix two versions.
    pub fn unchanged<T>(&self, result: Result<T, FileError>) -> Result<T, FileError> {
        if Version::of(&self.path) == self.version { result } else { Err(self.changed()) }
    }

    pub fn changed(&self) -> FileError {
        self.error("the file changed while it was read").advise("Wait until it is written")
    }

    /// Rows that fail once the file has changed.
    pub fn guard<T: bytemuck::Pod + Send + Sync>(self: &Arc<Self>, mut rows: Rows<'static, T>) -> Rows<'static, T> {
        let (source, overview, columns) = (self.clone(), rows.overview.take(), rows.size.x);
        let mut rows = rows.wrap(columns, move |rows, first, out| source.unchanged(rows.decode(first, out)));
        rows.overview = overview;
        rows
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
        let mut packed = packed.take(MAX_UNPACKED_BYTES);
        let mut next = || {
            let part = read_up_to(&mut packed, MAX_HELD_UNPACKED_BYTES);
            part.map_err(|error| self.damaged(format!("cannot unpack: {error}")))
        };
        let mut part = next()?;
        if (part.len() as u64) < MAX_HELD_UNPACKED_BYTES {
            return Ok(Arc::new(BytesSource::new(part)));
        }
        let no_room = |error: &dyn Display| {
            self.error(format!("cannot unpack into the temporary folder: {error}")).advise("Unpack it first")
        };
        let mut unpacked = tempfile::NamedTempFile::with_prefix("billod-").map_err(|error| no_room(&error))?;
        while !part.is_empty() {
            io::Write::write_all(&mut unpacked, &part).map_err(|error| no_room(&error))?;
            part = next()?;
        }
        if packed.limit() == 0 {
            return Err(self.too_large_to_unpack());
        }
        // Once open, it outlives its name.
        Ok(Arc::new(FileSource::open(unpacked.path()).map_err(|error| no_room(&error))?))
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

    /// For decoders that want a stream.
    pub fn reader(&self) -> BufReader<Reader> {
        BufReader::with_capacity(1 << 16, Reader { bytes: self.bytes.clone(), position: 0 })
    }

    /// The text of the file that has this raster's name but another extension.
    pub fn sidecar(&self, extension: &str) -> Option<String> {
        let bytes = spellings(&self.name, extension).into_iter().find_map(|name| {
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
            Some(..=MAX_SAMPLES) if columns.max(rows) < 1 << 31 => Ok(UVec2::new(columns as u32, rows as u32)),
            _ => Err(too_large(&self.path, format!("{columns}×{rows} samples is beyond the limit"))),
        }
    }

    /// Refuses a size that no compression could fit into this file.
    pub fn check_claim(&self, size: UVec2) -> Result<(), FileError> {
        if u64::from(size.x) * u64::from(size.y) > self.len().saturating_mul(MAX_SAMPLES_PER_BYTE) {
            return Err(self.damaged(format!("{} bytes cannot hold {}×{} samples", self.len(), size.x, size.y)));
        }
        Ok(())
    }

    pub fn error(&self, cause: impl Display) -> FileError {
        FileError::new(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> FileError {
        self.error(cause).advise("It may be damaged or half-written: save or download it again")
    }
}

pub struct Reader {
    bytes: SharedSource,
    position: u64,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.len().saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if len > 0 {
            buffer[..len].copy_from_slice(&self.bytes.read_exact_at(self.position, len).map_err(io::Error::other)?);
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.bytes.len().checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// `name` with another extension, in each letter case. A `*` stands for its own.
pub fn spellings(name: &Path, extension: &str) -> [PathBuf; 3] {
    let extension = extension.replace('*', &name.extension().unwrap_or_default().to_string_lossy());
    [extension.clone(), extension.to_lowercase(), extension.to_uppercase()]
        .map(|spelling| name.with_extension(spelling))
}

/// Refuses what is too large to be in memory at once.
pub fn check_held(path: &Path, size: UVec2) -> Result<(), FileError> {
    if size.as_u64vec2().element_product() > MAX_HELD_SAMPLES {
        let limit = format!("the limit of {MAX_HELD_SAMPLES} samples in memory");
        return Err(too_large(path, format!("{}×{} is more than {limit}", size.x, size.y)));
    }
    Ok(())
}

/// Zeroes, whose pages cost nothing until they are written.
pub fn allocate<T: bytemuck::Zeroable>(path: &Path, size: UVec2) -> Result<Vec<T>, FileError> {
    check_held(path, size)?;
    bytemuck::try_zeroed_vec(size.x as usize * size.y as usize)
        .map_err(|()| too_large(path, format!("not enough memory for {}×{} samples", size.x, size.y)))
}

fn too_large(path: &Path, cause: String) -> FileError {
    FileError::new(path, cause).advise("Crop or shrink it, as with `gdal_translate -outsize 50% 50%`")
}

fn read_up_to(reader: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(limit).read_to_end(&mut bytes).map(|_| bytes)
}
