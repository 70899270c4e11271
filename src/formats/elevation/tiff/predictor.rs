//! Undoes TIFF's predictors, which store each sample or byte as the difference from the one before.
//!
//! Done a byte at a time through memory, this takes longer than decompression. Here sums stay in registers.

use tiff_reader::{TiffError, filters};

use super::super::ByteOrder;
use super::super::samples::Conversion;

pub const NONE: u16 = 1;
const HORIZONTAL: u16 = 2;
const FLOATING_POINT: u16 = 3;

/// The samples of one row, and the byte order that they are now in.
pub fn undo<'a>(
    predictor: u16,
    stored: &Conversion,
    row: &'a mut [u8],
    scratch: &'a mut Vec<u8>,
) -> Result<(&'a [u8], ByteOrder), TiffError> {
    match (predictor, stored.bands, stored.kind.bytes(), stored.order) {
        (NONE, .., order) => Ok((row, order)),
        (HORIZONTAL, 1, 2, ByteOrder::Little) => Ok((accumulate::<2>(row), ByteOrder::Little)),
        (HORIZONTAL, 1, 4, ByteOrder::Little) => Ok((accumulate::<4>(row), ByteOrder::Little)),
        (FLOATING_POINT, 1, 4, _) => {
            scratch.resize(row.len(), 0);
            join_float_planes(row, scratch);
            Ok((scratch, ByteOrder::Little))
        }
        (_, bands, bytes, order) => {
            let order = match order {
                ByteOrder::Little => tiff_reader::ByteOrder::LittleEndian,
                ByteOrder::Big => tiff_reader::ByteOrder::BigEndian,
            };
            filters::fix_endianness_and_predict(row, bytes as u16 * 8, bands as u16, order, predictor)?;
            Ok((row, ByteOrder::NATIVE))
        }
    }
}

/// The running sum of little-endian integers of `N` bytes.
fn accumulate<const N: usize>(row: &mut [u8]) -> &[u8] {
    let mut sum = 0_u32;
    for sample in row.as_chunks_mut::<N>().0 {
        let mut wide = [0; 4];
        wide[..N].copy_from_slice(sample);
        sum = sum.wrapping_add(u32::from_le_bytes(wide));
        sample.copy_from_slice(&sum.to_le_bytes()[..N]);
    }
    row
}

/// A row of floats is stored as four planes of bytes, highest first, with one running sum through them all.
/// Each plane's total is found first, so that the four sums can then advance together, a float at a time.
#[multiversion::multiversion(targets = "simd")]
fn join_float_planes(row: &[u8], floats: &mut [u8]) {
    let floats = floats.as_chunks_mut::<4>().0;
    let len = floats.len();
    let planes: [&[u8]; 4] = std::array::from_fn(|plane| &row[plane * len..][..len]);
    for (i, float) in floats.iter_mut().enumerate() {
        *float = [planes[3][i], planes[2][i], planes[1][i], planes[0][i]];
    }
    let mut starts = [0_u8; 4];
    for plane in 0..3 {
        starts[2 - plane] = planes[plane].iter().fold(starts[3 - plane], |sum, &byte| sum.wrapping_add(byte));
    }
    // Alternate bytes are summed apart, so that each has an empty byte above it to carry into.
    const EVEN: u32 = 0x00ff_00ff;
    let start = u32::from_le_bytes(starts);
    let (mut even, mut odd) = (start & EVEN, start & !EVEN);
    for float in floats {
        let step = u32::from_le_bytes(*float);
        even = even.wrapping_add(step & EVEN) & EVEN;
        odd = odd.wrapping_add(step & !EVEN) & !EVEN;
        *float = (even | odd).to_le_bytes();
    }
}
