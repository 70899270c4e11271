//! The body of a binary PLY file.

use std::io;
use std::path::Path;

use super::assemble::PlyAssembler;
use super::header::{PlyElement, PlyHeader, PlyScalar};
use crate::formats::FileError;
use crate::stream::{ByteSource, Progress};

const WINDOW_BYTES: u64 = 1 << 18;
const RECORDS_A_REPORT: u64 = 1 << 16;
/// One strip may hold a whole mesh, so a list may be this long.
const MAX_LIST: f64 = 3e8;

pub fn read<const BIG_ENDIAN: bool>(
    path: &Path,
    source: &ByteSource,
    header: &PlyHeader,
    assembler: &mut PlyAssembler,
    progress: Progress,
) -> Result<(), FileError> {
    let mut decoder = RecordDecoder::<BIG_ENDIAN> { source, window: Vec::new(), window_start: header.bytes, taken: 0 };
    let mut record = Vec::new();
    for (index, element) in header.elements.iter().enumerate() {
        for done in 0..element.count {
            decoder.record(element, &mut record).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => element.cut_short(path, done),
                _ => FileError::damaged(path, error),
            })?;
            let broken = |cause| FileError::damaged(path, cause).at(format!("{} {done}", element.name));
            assembler.add(index, &record).map_err(broken)?;
            if done % RECORDS_A_REPORT == 0 {
                assembler.check_limits()?;
                progress(0.9 * decoder.window_start as f32 / source.len() as f32);
            }
        }
    }
    assembler.check_limits()
}

struct RecordDecoder<'a, const BIG_ENDIAN: bool> {
    source: &'a ByteSource,
    window: Vec<u8>,
    window_start: u64,
    /// How many of the window's bytes have been read.
    taken: usize,
}

impl<const BIG_ENDIAN: bool> RecordDecoder<'_, BIG_ENDIAN> {
    /// Its numbers as a text file would list them.
    #[inline(always)]
    fn record(&mut self, element: &PlyElement, numbers: &mut Vec<f64>) -> io::Result<()> {
        numbers.clear();
        for property in &element.properties {
            let first = self.number(property.length.unwrap_or(property.scalar))?;
            numbers.push(first);
            if property.length.is_some() {
                let left = self.source.len() - self.window_start - self.taken as u64;
                if first > MAX_LIST || first * property.scalar.size() as f64 > left as f64 {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                for _ in 0..first as u32 {
                    numbers.push(self.number(property.scalar)?);
                }
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self, scalar: PlyScalar) -> io::Result<f64> {
        Ok(match scalar {
            PlyScalar::I8 => i8::from_le_bytes(self.take()?).into(),
            PlyScalar::U8 => u8::from_le_bytes(self.take()?).into(),
            PlyScalar::I16 => i16::from_le_bytes(self.take()?).into(),
            PlyScalar::U16 => u16::from_le_bytes(self.take()?).into(),
            PlyScalar::I32 => i32::from_le_bytes(self.take()?).into(),
            PlyScalar::U32 => u32::from_le_bytes(self.take()?).into(),
            PlyScalar::I64 => i64::from_le_bytes(self.take()?) as f64,
            PlyScalar::U64 => u64::from_le_bytes(self.take()?) as f64,
            PlyScalar::F32 => f32::from_le_bytes(self.take()?).into(),
            PlyScalar::F64 => f64::from_le_bytes(self.take()?),
        })
    }

    /// In little-endian order.
    #[inline(always)]
    fn take<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        if self.taken + N > self.window.len() {
            self.slide_window()?;
        }
        let mut bytes = *self.window[self.taken..].first_chunk::<N>().ok_or(io::ErrorKind::UnexpectedEof)?;
        self.taken += N;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Ok(bytes)
    }

    #[cold]
    fn slide_window(&mut self) -> io::Result<()> {
        self.window_start += std::mem::take(&mut self.taken) as u64;
        let length = (self.source.len() - self.window_start).min(WINDOW_BYTES);
        self.window = self.source.read_at(self.window_start, length as usize)?;
        Ok(())
    }
}
