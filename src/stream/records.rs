//! Numbered, checksummed records in a `.billod` container, written in any order and read one at a time.
//!
//! Opening reads only the two ends of the file, and a record takes two positioned reads, so neither depends on the
//! file's size.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ByteSource;
use super::container::{self, CompiledKind};
use super::file::{self, FileError};

const HEADER_BYTES: u64 = UNFINISHED.len() as u64;
/// Stands where the header will go, so that a draft can be told from any other file.
const UNFINISHED: [u8; 32] = *b"billod is writing tiles here...\n";
/// More than any tile or footer takes.
const MOST_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct IndexEntry {
    offset: u64,
    length: u32,
    /// Mixed with the record's number and the seal, so that it matches in no other place or file.
    checksum: u32,
}

/// What a file in the cache was made from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub source: String,
    /// Of the sources' sizes and times, and of billod's version.
    pub fingerprint: u64,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    records: u64,
    /// A checksum of all the entries.
    seal: u32,
    origin: Option<Origin>,
    content: serde_json::Value,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    footer_length: u32,
    footer_checksum: u32,
}

pub struct Writer<'a> {
    kind: CompiledKind,
    path: &'a Path,
    file: &'a File,
    entries: Vec<IndexEntry>,
    end: u64,
}

/// A record, checksummed by the thread that made it.
pub struct Record {
    number: usize,
    checksum: u32,
    bytes: Vec<u8>,
}

impl Record {
    pub fn new(number: usize, bytes: Vec<u8>) -> Self {
        Self { number, checksum: crc32fast::hash(&bytes), bytes }
    }
}

impl Writer<'_> {
    /// For a writer that finds out how many records it has only once it has begun.
    pub fn set_count(&mut self, count: usize) {
        self.entries.resize(count, IndexEntry::zeroed());
    }

    pub fn put(&mut self, records: Vec<Record>) -> Result<(), FileError> {
        let mut offset = self.end;
        for &Record { number, checksum, ref bytes } in &records {
            let length = u32::try_from(bytes.len())
                .map_err(|_| FileError::new(self.path, "cannot write: one part of it would pass 4 GiB"))?;
            self.entries[number] = IndexEntry { offset, length, checksum };
            offset += bytes.len() as u64;
        }
        self.append(records.iter().map(|record| &record.bytes[..])).map_err(|error| cannot_write(self.path, error))
    }

    fn append<'b>(&mut self, parts: impl IntoIterator<Item = &'b [u8]>) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.end))?;
        parts.into_iter().try_for_each(|part| {
            self.end += part.len() as u64;
            self.file.write_all(part)
        })
    }

    /// Appends all that follows the records, and gives the header.
    fn finish(mut self, origin: Option<Origin>, content: impl Serialize) -> io::Result<[u8; UNFINISHED.len()]> {
        let mut entries = std::mem::take(&mut self.entries);
        let seal = crc32fast::hash(bytemuck::cast_slice(&entries));
        (0..).zip(&mut entries).for_each(|(number, entry)| entry.checksum ^= seal ^ number);
        let content = serde_json::to_value(content)?;
        let footer = serde_json::to_vec(&Footer { records: entries.len() as u64, seal, origin, content })?;
        let trailer = Trailer { footer_length: footer.len() as u32, footer_checksum: crc32fast::hash(&footer) };
        self.append([bytemuck::cast_slice(&entries), &footer[..], bytemuck::bytes_of(&trailer)])?;
        Ok(container::header(self.kind, self.kind.newest_version(), self.end - HEADER_BYTES, trailer.footer_checksum))
    }
}

pub fn cannot_write(path: &Path, error: impl Display) -> FileError {
    FileError::new(path, format!("cannot write: {error}")).advise("Check that the disk has room")
}

/// As [`write_as`], for a terrain's tiles.
pub fn write<T: Serialize>(
    path: &Path,
    count: usize,
    origin: Option<Origin>,
    fill: impl FnOnce(&mut Writer) -> Result<T, FileError>,
) -> Result<(), FileError> {
    write_as(CompiledKind::Terrain, path, count, origin, fill)
}

/// Replaces `path` once `fill` has put all `count` records and said what they are.
pub fn write_as<T: Serialize>(
    kind: CompiledKind,
    path: &Path,
    count: usize,
    origin: Option<Origin>,
    fill: impl FnOnce(&mut Writer) -> Result<T, FileError>,
) -> Result<(), FileError> {
    if let Some(folder) = std::path::absolute(path).ok().as_deref().and_then(Path::parent) {
        remove_abandoned_drafts(folder);
    }
    let mut failure = None;
    let written = file::write_atomically(path, |out| {
        // The lock shows that the draft's writer is alive. Where there are no locks, drafts are left alone.
        let mut file: &File = out.get_ref();
        _ = file.lock();
        file.write_all(&UNFINISHED)?;
        let mut writer = Writer { kind, path, file, entries: vec![IndexEntry::zeroed(); count], end: HEADER_BYTES };
        let content = fill(&mut writer).map_err(|error| io::Error::other(failure.insert(error).to_string()))?;
        let header = writer.finish(origin, content)?;
        file.rewind()?;
        file.write_all(&header)
    });
    failure.map_or(written, Err)
}

/// A killed compile leaves a draft, which may be many gigabytes.
pub fn remove_abandoned_drafts(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b".billod-")) {
        let mut start = UNFINISHED.map(|_| 0);
        let is_abandoned =
            |mut draft: File| draft.try_lock().is_ok() && draft.read_exact(&mut start).is_ok() && start == UNFINISHED;
        if file::open(&entry.path()).is_ok_and(is_abandoned) {
            _ = fs::remove_file(entry.path());
        }
    }
}

pub struct Records {
    pub path: PathBuf,
    /// Whether this is the cache's file, to be dropped if it proves damaged.
    pub is_cached: bool,
    /// Of the format.
    pub version: u32,
    bytes: ByteSource,
    index: u64,
    footer: Footer,
}

impl Records {
    /// A terrain's tiles.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::open_as(CompiledKind::Terrain, path)
    }

    pub fn open_as(kind: CompiledKind, path: &Path) -> Result<Self, FileError> {
        container::expect_kind(path, kind)?;
        let bytes = ByteSource::open(path)?;
        let before = |end: u64, len: u32| {
            let start = end.checked_sub(len.into()).filter(|_| len <= MOST_BYTES)?;
            Some((start, bytes.read_at(start, len as usize).ok()?))
        };
        let ending = || {
            let (start, trailer) = before(bytes.len(), size_of::<Trailer>() as u32)?;
            let trailer: Trailer = bytemuck::pod_read_unaligned(&trailer);
            let (start, footer) = before(start, trailer.footer_length)?;
            let footer = Some(footer).filter(|footer| crc32fast::hash(footer) == trailer.footer_checksum)?;
            let footer: Footer = serde_json::from_slice(&footer).ok()?;
            Some((start.checked_sub(footer.records.checked_mul(size_of::<IndexEntry>() as u64)?)?, footer))
        };
        let (index, footer) = ending().ok_or_else(|| container::damaged(path, "its description cannot be read"))?;
        Ok(Self {
            path: path.to_owned(),
            is_cached: false,
            version: container::compiled_version(path)?,
            bytes,
            index,
            footer,
        })
    }

    pub fn count(&self) -> u64 {
        self.footer.records
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.footer.origin.as_ref()
    }

    /// What the writer said the records are, if it `is_sound`.
    pub fn content<T: DeserializeOwned>(&self, is_sound: impl FnOnce(&T) -> bool) -> Result<T, FileError> {
        T::deserialize(&self.footer.content)
            .ok()
            .filter(is_sound)
            .ok_or_else(|| self.damaged("its description is wrong"))
    }

    /// One of a terrain's tiles.
    pub fn read<T>(&self, number: usize, decode: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, FileError> {
        let bytes = self.checked_bytes(number, MOST_BYTES);
        let tile = bytes.and_then(|bytes| decode(&bytes).ok_or_else(|| self.damaged("a tile cannot be decoded")));
        tile.map_err(|error| error.at(format!("tile {number}")))
    }

    /// A record of any length, which errors call `part`.
    pub fn read_part<T>(
        &self,
        number: usize,
        part: impl Display,
        decode: impl FnOnce(Vec<u8>) -> Option<T>,
    ) -> Result<T, FileError> {
        let bytes = self.checked_bytes(number, u32::MAX);
        let decoded = bytes.and_then(|bytes| decode(bytes).ok_or_else(|| self.damaged("this part is not valid")));
        decoded.map_err(|error| error.at(part))
    }

    /// In bytes.
    pub fn length(&self, number: usize) -> Result<u64, FileError> {
        self.entry(number).map(|entry| entry.length.into())
    }

    /// Reads the whole index, and gives the records' total length. Records that overlapped could make far more of
    /// the file than it holds.
    pub fn check_index(&self) -> Result<u64, FileError> {
        let index = self.read_at(self.index, self.count() as usize * size_of::<IndexEntry>())?;
        let mut entries: Vec<IndexEntry> = bytemuck::pod_collect_to_vec(&index);
        (0..).zip(&mut entries).for_each(|(number, entry)| entry.checksum ^= self.footer.seal ^ number);
        let total = entries.iter().map(|entry| u64::from(entry.length)).sum();
        let is_sealed = container::agree(self.footer.seal, crc32fast::hash(bytemuck::cast_slice(&entries)));
        if is_sealed && total < self.index { Ok(total) } else { Err(self.damaged("its index is wrong")) }
    }

    fn entry(&self, number: usize) -> Result<IndexEntry, FileError> {
        if number as u64 >= self.count() {
            return Err(self.damaged("its index is wrong"));
        }
        let bytes = self.read_at(self.index + (number * size_of::<IndexEntry>()) as u64, size_of::<IndexEntry>())?;
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }

    fn checked_bytes(&self, number: usize, most: u32) -> Result<Vec<u8>, FileError> {
        let entry = self.entry(number)?;
        let bytes = self.read_at(entry.offset, entry.length.min(most) as usize)?;
        let is_right = container::agree(entry.checksum, crc32fast::hash(&bytes) ^ self.footer.seal ^ number as u32);
        if is_right { Ok(bytes) } else { Err(self.damaged("a checksum is wrong")) }
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Vec<u8>, FileError> {
        self.bytes.read_at(offset, length).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => self.damaged("it was cut short while it was open"),
            io::ErrorKind::InvalidData => self.damaged("its index is wrong"),
            _ => FileError::new(&self.path, error).advise("Check the disk, and open the file again"),
        })
    }

    pub fn damaged(&self, how: impl Display) -> FileError {
        let error = container::damaged(&self.path, how);
        if !self.is_cached {
            return error;
        }
        _ = fs::remove_file(&self.path);
        error.advise("It has been taken out of the cache: open the terrain again")
    }
}
