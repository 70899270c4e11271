//! What the text formats share: reading from the middle of a file, numbers as people spell them, and errors by line.

use std::ops::Range;
use std::sync::Arc;

use super::source::RasterFile;
use crate::formats::decimal;
use crate::stream::ByteSource;
use crate::stream::file::{self, FileError};

/// Text is parsed in parallel, in pieces of about this size.
const PIECE_BYTES: u64 = 1 << 18;
/// How much of a wrong word an error shows.
pub const SHOWN_CHARACTERS: usize = 24;
const MOST_HEADER_BYTES: u64 = 1 << 16;
/// Words for a void. Older Microsoft libraries print `1.#QNAN` and the like, which have a `#`.
const VOID_WORDS: [&str; 6] = ["null", "na", "n/a", "#n/a", "*", "-nan(ind)"];

#[derive(Clone)]
pub struct TextFile {
    pub source: Arc<RasterFile>,
    bytes: ByteSource,
}

impl TextFile {
    pub fn new(source: &Arc<RasterFile>) -> Self {
        Self { source: source.clone(), bytes: source.bytes.clone() }
    }

    /// Holds the whole text as UTF-8.
    pub fn recode(&mut self) -> Result<(), FileError> {
        self.bytes = file::text(&self.source.read_all()?).into_owned().into_bytes().into();
        Ok(())
    }

    pub fn len(&self) -> u64 {
        self.bytes.len()
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>, FileError> {
        let len = range.end.min(self.len()) - range.start;
        self.bytes.read_at(range.start, len as usize).map_err(|error| self.source.damaged(error))
    }

    /// Enough for any header, and no part of a character.
    pub fn head(&self) -> Result<Vec<u8>, FileError> {
        let mut head = self.read(0..MOST_HEADER_BYTES)?;
        if self.len() > MOST_HEADER_BYTES {
            head.truncate(head.iter().rposition(u8::is_ascii).unwrap_or(0));
        }
        Ok(head)
    }

    /// Where each piece begins, from `start` on, and then where the last one ends. `next_break` gives the first place
    /// from an offset on at which the text may be cut.
    pub fn piece_starts(
        &self,
        start: u64,
        next_break: impl Fn(u64) -> Result<u64, FileError>,
    ) -> Result<Vec<u64>, FileError> {
        let mut starts = vec![start];
        while let Some(&last) = starts.last().filter(|&&last| last < self.len()) {
            starts.push(next_break(last + PIECE_BYTES)?);
        }
        Ok(starts)
    }

    /// An error about the `word` that starts `at` a byte.
    pub fn fault(&self, at: u64, word: &[u8], cause: &str) -> FileError {
        let mut ends = [(b'\n', 0), (b'\r', 0)];
        for start in (0..at).step_by(PIECE_BYTES as usize) {
            let before = self.read(start..at.min(start + PIECE_BYTES)).unwrap_or_default();
            ends.iter_mut().for_each(|(end, count)| *count += memchr::memchr_iter(*end, &before).count());
        }
        let shown: String = String::from_utf8_lossy(word).chars().take(SHOWN_CHARACTERS).collect();
        self.source.error(format!("\"{shown}\" {cause}")).at(format!("line {}", ends[0].1.max(ends[1].1) + 1))
    }

    pub fn doubtful_comma(&self, at: u64, word: &[u8]) -> FileError {
        self.fault(at, word, "could have a decimal comma or a thousands separator")
            .advise("Save the file with decimal points and no thousands separators")
    }
}

/// Where a slice starts within the one that it was cut from.
pub fn offset(part: &[u8], whole: &[u8]) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// A number in any spelling, with NaN for a void.
pub fn value(word: &[u8]) -> Option<f64> {
    let word = str::from_utf8(word).ok()?;
    let is_void = || word.contains(".#") || VOID_WORDS.iter().any(|void| word.eq_ignore_ascii_case(void));
    decimal::parse(word).or_else(|| is_void().then_some(f64::NAN))
}

/// Whether the comma in a height could be setting off thousands. No height is 100,000 or more.
pub fn could_be_thousands(word: &[u8]) -> bool {
    str::from_utf8(word).is_ok_and(decimal::could_be_thousands)
        && value(word).is_some_and(|height| height.abs() < 100.0)
}
