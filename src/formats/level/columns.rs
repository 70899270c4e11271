//! Rows of numbers, stored a column at a time: delta coding, then bit packing.
//!
//! Nothing is lost, since a float is taken as its bits. A column that never varies takes no room.

use bytemuck::Pod;

use crate::scene::Vertex;
use crate::stream::packing::{fold, pack, unfold, unpack};

/// Rows are padded to a byte for this many, so that a short record can't ask for much memory.
pub const MOST_ROWS_A_BYTE: usize = 2;

/// Some bits of one of a row's words.
#[derive(Clone, Copy)]
pub struct Column {
    word: usize,
    shift: u32,
    mask: u32,
}

impl Column {
    const fn bits(word: usize, shift: u32, width: u32) -> Self {
        Self { word, shift, mask: u32::MAX >> (32 - width) }
    }

    const fn word(word: usize) -> Self {
        Self::bits(word, 0, 32)
    }
}

/// Whole 32-bit words, and the columns that cover them.
pub trait StoredRow: Pod {
    const COLUMNS: &[Column];
}

impl<const WORDS: usize> StoredRow for [u32; WORDS] {
    const COLUMNS: &[Column] = &{
        let mut columns = [Column::word(0); WORDS];
        let mut word = 0;
        while word < WORDS {
            columns[word].word = word;
            word += 1;
        }
        columns
    };
}

impl StoredRow for Vertex {
    const COLUMNS: &[Column] = &{
        use std::mem::offset_of;
        let [position, normal, uv, colour, material] = [
            offset_of!(Self, position) / 4,
            offset_of!(Self, normal) / 4,
            offset_of!(Self, uv) / 4,
            offset_of!(Self, colour) / 4,
            offset_of!(Self, material) / 4,
        ];
        [
            Column::word(position),
            Column::word(position + 1),
            Column::word(position + 2),
            Column::bits(normal, 0, 10),
            Column::bits(normal, 10, 10),
            Column::bits(normal, 20, 10),
            Column::bits(normal, 30, 2),
            Column::word(uv),
            Column::word(uv + 1),
            Column::bits(colour, 0, 8),
            Column::bits(colour, 8, 8),
            Column::bits(colour, 16, 8),
            Column::bits(colour, 24, 8),
            Column::word(material),
        ]
    };
}

/// The count, and then for each column its first value, a byte that says whether it varies, and if so its deltas.
pub fn put<R: StoredRow>(rows: &[R], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend((rows.len() as u32).to_le_bytes());
    let Some(first) = rows.first() else { return };
    let mut differing = vec![0; size_of::<R>() / 4];
    for row in rows {
        for (bits, (word, first)) in differing.iter_mut().zip(words(row).iter().zip(words(first))) {
            *bits |= word ^ first;
        }
    }
    let mut deltas = vec![0; rows.len()];
    for &Column { word, shift, mask } in R::COLUMNS {
        let value = |row: &R| words(row)[word] >> shift & mask;
        let varies = differing[word] >> shift & mask != 0;
        out.extend(value(first).to_le_bytes());
        out.push(varies.into());
        if varies {
            for (delta, [last, row]) in deltas[1..].iter_mut().zip(rows.array_windows()) {
                *delta = fold(value(row).wrapping_sub(value(last)) as i32);
            }
            pack(&deltas, out);
        }
    }
    out.resize(out.len().max(start + rows.len() / MOST_ROWS_A_BYTE), 0);
}

/// Takes rows off the front of `bytes`. `None` if they are not there.
pub fn take<R: StoredRow>(bytes: &mut &[u8]) -> Option<Vec<R>> {
    let take_word = |bytes: &mut &[u8]| Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?));
    let all = *bytes;
    let count = take_word(bytes)? as usize;
    let after_padding = all.get(count / MOST_ROWS_A_BYTE..)?;
    if count == 0 {
        return Some(Vec::new());
    }
    let (mut constants, mut varying) = (R::zeroed(), Vec::new());
    for &column in R::COLUMNS {
        let first = take_word(bytes)? & column.mask;
        match bytes.split_off_first()? {
            0 => words_mut(&mut constants)[column.word] |= first << column.shift,
            _ => varying.push((column, first, unpack(bytes, count)?)),
        }
    }
    let mut rows = vec![constants; count];
    for (Column { word, shift, mask }, mut value, deltas) in varying {
        for (row, delta) in rows.iter_mut().zip(deltas) {
            value = value.wrapping_add_signed(unfold(delta));
            words_mut(row)[word] |= (value & mask) << shift;
        }
    }
    *bytes = &after_padding[after_padding.len().saturating_sub(bytes.len())..];
    Some(rows)
}

#[inline(always)]
fn words<R: StoredRow>(row: &R) -> &[u32] {
    bytemuck::cast_slice(std::slice::from_ref(row))
}

#[inline(always)]
fn words_mut<R: StoredRow>(row: &mut R) -> &mut [u32] {
    bytemuck::cast_slice_mut(std::slice::from_mut(row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bits_come_back_and_a_false_count_is_refused() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 127, 128, 129, 1000].repeat(8) {
            let base = [(); 8].map(|()| rng.u32(..));
            let varied = [(); 8].map(|()| [0, 0, u32::MAX, 1 << rng.u32(..32)][rng.usize(..4)]);
            let rows = (0..count).map(|_| std::array::from_fn(|i| base[i] ^ rng.u32(..) & varied[i]));
            let (rows, mut out): (Vec<[u32; 8]>, _) = (rows.collect(), Vec::new());
            put::<Vertex>(bytemuck::cast_slice(&rows), &mut out);
            put(&vec![[7]; count], &mut out);
            let bytes = &mut &out[..];
            assert_eq!(bytemuck::cast_slice::<_, [u32; 8]>(&take::<Vertex>(bytes).unwrap()), rows);
            assert_eq!((take(bytes), bytes.len()), (Some(vec![[7]; count]), 0));
            out[..4].copy_from_slice(&u32::MAX.to_le_bytes());
            assert!(take::<Vertex>(&mut &out[..]).is_none());
        }
    }
}
