//! The bytes of one raster, from a file or out of an archive, and the small files that lie beside it.

use std::fmt::Display;
use std::fs;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use glam::UVec2;

use super::rows::Rows;
use super::{archive, limits};
use crate::stream::ByteSource;
use crate::stream::file::{self, FileError};

/// Enough to tell formats apart.
const HEAD_BYTES: u64 = 1024;
const MOST_SIDECAR_BYTES: u64 = 1 << 24;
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
    pub bytes: ByteSource,
    /// The first bytes.
    pub head: Vec<u8>,
    pub version: Version,
}

impl RasterFile {
    pub fn open(path: &Path) -> Result<Arc<Self>, FileError> {
        let version = Version::of(path);
        let bytes = ByteSource::open(path)?;
        let mut source = Self { version, ..Self::without_head(path, bytes) };
        let opened = source.look_inside();
        source.unchanged(opened).map(|()| source.into())
    }

    /// For a file that is not on the disk.
    pub fn of_bytes(path: &Path, bytes: ByteSource) -> Result<Arc<Self>, FileError> {
        let mut source = Self::without_head(path, bytes);
        source.head = source.read_at(0, source.len().min(HEAD_BYTES) as usize)?;
        Ok(source.into())
    }

    /// For bytes whose format is known already.
    pub fn without_head(path: &Path, bytes: ByteSource) -> Self {
        Self { path: path.into(), name: path.into(), bytes, head: Vec::new(), version: Version::of(path) }
    }

    /// Unpacks an archive, and reads the head.
    fn look_inside(&mut self) -> Result<(), FileError> {
        match self.extension().as_str() {
            "gz" => (self.name, self.bytes) = archive::gunzip(&self.path, self.len())?,
            "zip" => (self.name, self.bytes) = archive::unzip(&self.path, self.len())?,
            _ => {}
        }
        if self.len() == 0 {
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
        let source = self.clone();
        let overview = rows.overview.take();
        let columns = rows.size.x;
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
        self.bytes.read_at(offset, len).map_err(|error| FileError::of_read(&self.path, error))
    }

    pub fn read_all(&self) -> Result<Vec<u8>, FileError> {
        self.read_at(0, self.len() as usize)
    }

    /// The text of the file that has this raster's name but another extension.
    pub fn sidecar(&self, extension: &str) -> Option<String> {
        let bytes = self.sidecar_bytes(extension)?;
        Some(file::text(&bytes.read_at(0, bytes.len().min(MOST_SIDECAR_BYTES) as usize).ok()?).into_owned())
    }

    /// As [`Self::sidecar`], for one that is itself a raster.
    pub fn sidecar_raster(&self, extension: &str) -> Option<Result<Arc<Self>, FileError>> {
        let names = spellings(&self.name, extension);
        if file::extension(&self.path) != "zip" {
            return names.iter().find(|name| name.is_file()).map(|name| Self::open(name));
        }
        let [name, ..] = names;
        let bytes = self.sidecar_bytes(extension)?;
        Some(Ok(Self { path: self.path.clone(), name, bytes, head: Vec::new(), version: self.version }.into()))
    }

    fn sidecar_bytes(&self, extension: &str) -> Option<ByteSource> {
        let names = spellings(&self.name, extension);
        match file::extension(&self.path).as_str() {
            "zip" => archive::read_member(&self.path, &names, MOST_SIDECAR_BYTES).map(ByteSource::from),
            _ => names.iter().find_map(|name| ByteSource::open(name).ok()),
        }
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

/// `name` with another extension, in each letter case. A `*` stands for its own.
pub fn spellings(name: &Path, extension: &str) -> [PathBuf; 3] {
    let own = name.extension().unwrap_or_default().to_string_lossy();
    let extension = extension.replace('*', &own).trim_start_matches('.').to_owned();
    [extension.clone(), extension.to_lowercase(), extension.to_uppercase()]
        .map(|spelling| name.with_extension(spelling))
}
