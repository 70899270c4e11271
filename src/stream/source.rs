//! Bytes that any thread can read at any offset.
//!
//! A file is never mapped: another program may cut it short, which must be an error.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use super::file::{self, FileError};

/// A file or a block of memory. Clones share it.
#[derive(Clone)]
pub struct ByteSource {
    backing: Arc<Backing>,
    len: u64,
}

enum Backing {
    File(File),
    Memory(Vec<u8>),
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

    /// As it was when opened.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Nothing is allocated for a range beyond the end, which is `InvalidData`. A file that has been cut short
    /// since it was opened gives `UnexpectedEof`.
    pub fn read_at(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        if offset.checked_add(len as u64).is_none_or(|end| end > self.len) {
            let cause = format!("{len} bytes at offset {offset} lie beyond its end, at {}", self.len);
            return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        }
        let mut bytes = vec![0; len];
        ByteCursor { source: self.clone(), position: offset }.read_exact(&mut bytes)?;
        Ok(bytes)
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
