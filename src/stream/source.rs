//! Bytes that any thread can read at any offset.
//!
//! A file is never mapped: another program may cut it short, which must be an error.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use super::Progress;
use super::file::{self, FileError};

/// A file, here or on a server, or a block of memory. Clones share it.
#[derive(Clone)]
pub struct ByteSource {
    backing: Arc<Backing>,
    len: u64,
}

enum Backing {
    File(File),
    Memory(Vec<u8>),
    Remote(Box<dyn RangeReader>),
}

/// A file for which each read takes long, so that it is best asked for much at once.
pub(super) trait RangeReader: Send + Sync {
    /// They all lie within it.
    fn read_ranges(&self, ranges: &[Range<u64>], progress: Progress) -> Result<Vec<Vec<u8>>, FileError>;
}

impl From<Vec<u8>> for ByteSource {
    fn from(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len() as u64, backing: Backing::Memory(bytes).into() }
    }
}

impl ByteSource {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        Self::of_file(file::open(path)?).map_err(|error| FileError::new(path, error))
    }

    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self { len: file.metadata()?.len(), backing: Backing::File(file).into() })
    }

    pub(super) fn remote(len: u64, reader: Box<dyn RangeReader>) -> Self {
        Self { len, backing: Backing::Remote(reader).into() }
    }

    pub fn is_remote(&self) -> bool {
        matches!(*self.backing, Backing::Remote(_))
    }

    /// As it was when opened.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Nothing is allocated for a range beyond the end, which is `InvalidData`. A file that has been cut short
    /// since it was opened gives `UnexpectedEof`.
    pub fn read_at(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        self.check_within(offset, len as u64)?;
        let mut bytes = vec![0; len];
        ByteCursor { source: self.clone(), position: offset }.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// As [`Self::read_at`] for each. A server is asked for several at a time, and not for the same bytes again.
    /// [`FileError::of_read`] explains a failure.
    pub fn read_ranges(&self, ranges: &[Range<u64>], progress: Progress) -> io::Result<Vec<Vec<u8>>> {
        let len = |range: &Range<u64>| range.end.wrapping_sub(range.start);
        ranges.iter().try_for_each(|range| self.check_within(range.start, len(range)))?;
        match &*self.backing {
            Backing::Remote(reader) => reader.read_ranges(ranges, progress).map_err(io::Error::other),
            _ => ranges.iter().map(|range| self.read_at(range.start, len(range) as usize)).collect(),
        }
    }

    fn check_within(&self, offset: u64, len: u64) -> io::Result<()> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            let cause = format!("{len} bytes at offset {offset} lie beyond its end, at {}", self.len);
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        Ok(())
    }

    /// From the start, for decoders that want a stream.
    pub fn reader(&self) -> BufReader<impl Read + Seek + Send + use<>> {
        BufReader::with_capacity(1 << 16, ByteCursor { source: self.clone(), position: 0 })
    }
}

struct ByteCursor {
    source: ByteSource,
    position: u64,
}

impl Read for ByteCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.source.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..wanted];
        let count = match &*self.source.backing {
            _ if wanted == 0 => 0,
            Backing::Memory(bytes) => (&bytes[self.position as usize..]).read(buffer)?,
            Backing::Remote(_) => {
                let range = self.position..self.position + wanted as u64;
                self.source.read_ranges(&[range], &|_| ())?[0].as_slice().read(buffer)?
            }
            #[cfg(unix)]
            Backing::File(file) => std::os::unix::fs::FileExt::read_at(file, buffer, self.position)?,
            #[cfg(windows)]
            Backing::File(file) => std::os::windows::fs::FileExt::seek_read(file, buffer, self.position)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for ByteCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.source.len.checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
