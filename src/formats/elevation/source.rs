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
use tiff_reader::source::{FileSource, SharedSource};

use super::rows::Rows;
use super::{archive, limits};
use crate::stream::file::{self, FileError};

/// Enough to tell formats apart.
const HEAD_BYTES: u64 = 1024;
const MOST_SIDECAR_BYTES: u64 = 1 << 20;
/// Samples that a byte can stand for, where a codec sets no bound: more than any reaches on a blank image.
pub const DENSEST: u64 = 1 << 14;

/// Enough of a file's state to tell that it has been written to.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Version(Option<(u64, Option<SystemTime>)>);

impl Version {
    pub fn of(path: &Path) -> Self {
        Self(fs::metadata(path).ok().map(|metadata| (metadata.len(), metadata.modified().ok())))
    }
}

pub struct RasterFile {
    pub path: PathBuf,
    /// The raster's own name: its path, or its name inside the archive.
    pub name: PathBuf,
    pub bytes: SharedSource,
    /// The first bytes.
    pub head: Vec<u8>,
    pub version: Version,
}

impl RasterFile {
    pub fn open(path: &Path) -> Result<Arc<Self>, FileError> {
        file::open(path)?;
        let (version, name) = (Version::of(path), path.to_owned());
        let bytes = Arc::new(FileSource::open(path).map_err(|error| FileError::new(path, error))?);
        let mut source = Self { path: name.clone(), name, bytes, head: Vec::new(), version };
        let opened = source.look_inside();
        source.unchanged(opened).map(|()| source.into())
    }

    fn look_inside(&mut self) -> Result<(), FileError> {
        match self.extension().as_str() {
            "gz" => (self.name, self.bytes) = archive::gunzip(&self.path, self.len())?,
            "zip" => (self.name, self.bytes) = archive::unzip(&self.path, self.len())?,
            _ => {}
        }
        if self.bytes.is_empty() {
            return Err(self.damaged("the file is empty"));
        }
        self.head = self.read_at(0, self.len().min(HEAD_BYTES) as usize)?;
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
        let names = spellings(&self.name, extension);
        let bytes = match file::extension(&self.path).as_str() {
            "zip" => archive::read_member(&self.path, &names, MOST_SIDECAR_BYTES),
            _ => names.iter().find_map(|name| archive::read_up_to(file::open(name).ok()?, MOST_SIDECAR_BYTES).ok()),
        }?;
        Some(file::text(&bytes).into_owned())
    }

    /// A header's size, if it is within the limit.
    pub fn checked_size(&self, columns: u64, rows: u64) -> Result<UVec2, FileError> {
        if columns.min(rows) == 0 {
            return Err(self.damaged(format!("its size is {columns}×{rows}")));
        }
        limits::within_sides(&self.path, columns, rows)
    }

    /// Refuses a size that this file cannot hold, even at the most samples that its codec packs into a byte.
    pub fn check_claim(&self, size: UVec2, samples_per_byte: u64) -> Result<(), FileError> {
        if size.as_u64vec2().element_product() > self.len().saturating_mul(samples_per_byte) {
            return Err(self.damaged(format!("{} bytes cannot hold {}×{} samples", self.len(), size.x, size.y)));
        }
        Ok(())
    }

    pub fn error(&self, cause: impl Display) -> FileError {
        FileError::new(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> FileError {
        FileError::damaged(&self.path, cause)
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
