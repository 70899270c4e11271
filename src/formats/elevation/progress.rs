//! Reporting how much of a file is read.

use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Told the fraction done, from any thread.
pub type Progress<'a> = &'a (dyn Fn(f32) + Sync);

/// A function to call once after each of `total` equal steps.
pub fn steps(total: usize, progress: Progress) -> impl Fn() + Sync {
    let done = AtomicUsize::new(0);
    move || progress(done.fetch_add(1, Ordering::Relaxed) as f32 / total as f32)
}

/// For decoders that report nothing: how far they have read tells how far they are.
pub struct Watched<'a> {
    bytes: Cursor<&'a [u8]>,
    progress: Progress<'a>,
}

impl<'a> Watched<'a> {
    const STEP: usize = 1 << 20;

    pub fn new(bytes: &'a [u8], progress: Progress<'a>) -> Self {
        Self { bytes: Cursor::new(bytes), progress }
    }
}

impl BufRead for Watched<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.bytes.fill_buf().map(|rest| &rest[..rest.len().min(Self::STEP)])
    }

    fn consume(&mut self, len: usize) {
        let start = self.bytes.position() as usize;
        if start % Self::STEP + len >= Self::STEP {
            (self.progress)(start as f32 / self.bytes.get_ref().len() as f32);
        }
        self.bytes.consume(len);
    }
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
