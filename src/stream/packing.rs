//! Small numbers in few bits: each block of 128 takes the width of its largest.
//!
//! After prediction, what is left of a height or a colour is noise with no repeats for a dictionary to find, so this
//! comes close to a general compressor at a small part of its cost.

use bitpacking::{BitPacker, BitPacker4x};

const BLOCK: usize = BitPacker4x::BLOCK_LEN;

pub fn pack(numbers: &[u32], out: &mut Vec<u8>) {
    let (packer, (blocks, rest)) = (BitPacker4x::new(), numbers.as_chunks::<BLOCK>());
    let mut last = [0; BLOCK];
    last[..rest.len()].copy_from_slice(rest);
    for block in blocks.iter().chain((!rest.is_empty()).then_some(&last)) {
        let (bits, start) = (packer.num_bits(block), out.len() + 1);
        out.resize(start + BitPacker4x::compressed_block_size(bits), 0);
        out[start - 1] = bits;
        packer.compress(block, &mut out[start..], bits);
    }
}

/// Takes `count` numbers off the front of `bytes`. `None` if they are not there.
pub fn unpack(bytes: &mut &[u8], count: usize) -> Option<Vec<u32>> {
    let (packer, mut numbers) = (BitPacker4x::new(), vec![0; count.next_multiple_of(BLOCK)]);
    for block in numbers.chunks_mut(BLOCK) {
        let bits = *bytes.split_off_first().filter(|&&bits| bits <= 32)?;
        packer.decompress(bytes.split_off(..BitPacker4x::compressed_block_size(bits))?, block, bits);
    }
    numbers.truncate(count);
    Some(numbers)
}

/// Zigzag encoding: maps 0, −1, 1, −2… onto 0, 1, 2, 3…
#[inline(always)]
pub fn fold(difference: i32) -> u32 {
    ((difference << 1) ^ (difference >> 31)) as u32
}

#[inline(always)]
pub fn unfold(number: u32) -> i32 {
    (number >> 1) as i32 ^ -((number & 1) as i32)
}
