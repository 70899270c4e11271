//! A text file as batches of blocks, each of whole statements.

use std::fs::File;
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::stream::file::{self, FileError};

/// A small file is cut into small blocks, since reusing a buffer is cheaper than faulting in a larger one.
const BLOCK_BYTES: RangeInclusive<u64> = 1 << 15..=1 << 17;
const BLOCKS_A_FILE: u64 = 256;
const BLOCKS_PER_THREAD: usize = 4;
const MAX_LINE_BYTES: usize = 1 << 24;

pub struct BlockReader<'a> {
    path: &'a Path,
    file: File,
    size: u64,
    block_bytes: u64,
    bytes_read: u64,
    finished: bool,
    decoder: encoding_rs::Decoder,
    bytes: Vec<u8>,
    text: String,
    /// How much of `text` the last batch took.
    taken: usize,
}

impl<'a> BlockReader<'a> {
    pub fn open(path: &'a Path) -> Result<Self, FileError> {
        let file = file::open(path)?;
        let size = file.metadata().map_err(|error| FileError::new(path, error))?.len();
        let block_bytes = (size / BLOCKS_A_FILE).clamp(*BLOCK_BYTES.start(), *BLOCK_BYTES.end());
        Ok(Self {
            path,
            file,
            size,
            block_bytes,
            bytes_read: 0,
            finished: false,
            decoder: encoding_rs::UTF_8.new_decoder(),
            bytes: Vec::new(),
            text: String::new(),
            taken: 0,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.finished
    }

    pub fn part_read(&self) -> f32 {
        self.bytes_read as f32 / self.size.max(1) as f32
    }

    pub fn next_blocks(&mut self) -> Result<Vec<&str>, FileError> {
        self.text.drain(..self.taken);
        if self.text.len() > MAX_LINE_BYTES {
            let cause = format!("it has a line of more than {} MiB", MAX_LINE_BYTES >> 20);
            return Err(FileError::new(self.path, cause).advise("Check that it is a text file"));
        }
        let mut ends = vec![0];
        for _ in 0..BLOCKS_PER_THREAD * rayon::current_num_threads() {
            let start = self.text.len();
            self.read_block()?;
            if self.finished {
                ends.push(self.text.len());
                break;
            }
            ends.extend(last_statement_end(self.text.as_bytes(), start));
        }
        self.taken = ends[ends.len() - 1];
        Ok(ends.windows(2).map(|pair| &self.text[pair[0]..pair[1]]).collect())
    }

    fn read_block(&mut self) -> Result<(), FileError> {
        self.bytes.clear();
        self.bytes.reserve(self.block_bytes as usize);
        let mut block = (&self.file).take(self.block_bytes);
        let count = block.read_to_end(&mut self.bytes).map_err(|error| FileError::new(self.path, error))?;
        self.bytes_read += count as u64;
        self.finished = (count as u64) < self.block_bytes;
        self.text.reserve(self.decoder.max_utf8_buffer_length(count).unwrap_or_default());
        // With that much room the decoder takes everything, and it replaces what it can't read.
        let _ = self.decoder.decode_to_string(&self.bytes, &mut self.text, self.finished);
        Ok(())
    }
}

/// Just after the last line end past `start` that no backslash continues.
fn last_statement_end(text: &[u8], start: usize) -> Option<usize> {
    memchr::memrchr2_iter(b'\n', b'\r', &text[start..]).map(|i| start + i + 1).find(|&end| {
        let half_of_crlf = text[end - 1] == b'\r' && text.get(end).is_none_or(|&next| next == b'\n');
        let line = text[..end].strip_suffix(b"\r\n").unwrap_or(&text[..end - 1]);
        !half_of_crlf && line.iter().rfind(|byte| !b" \t".contains(byte)) != Some(&b'\\')
    })
}
