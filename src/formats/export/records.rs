//! Formats a long list on every core, and writes one batch while the next is made.

use std::io::{self, Write};

use rayon::prelude::*;

const RUN: usize = 1 << 13;
const RUNS_PER_THREAD: usize = 4;

/// Writes what `format` appends for each item, in order.
pub fn write_each<T: Sync>(
    out: &mut (impl Write + Send),
    items: &[T],
    format: impl Fn(&mut Vec<u8>, &T) + Sync,
) -> io::Result<()> {
    let runs = rayon::current_num_threads() * RUNS_PER_THREAD;
    let (mut ready, mut next) = (vec![Vec::new(); runs], vec![Vec::new(); runs]);
    for batch in items.chunks(RUN * runs).chain([&[][..]]) {
        let write = || ready.iter().try_for_each(|bytes| out.write_all(bytes));
        let prepare = || {
            next.iter_mut().for_each(Vec::clear);
            next.par_iter_mut().zip(batch.par_chunks(RUN)).for_each(|(bytes, run)| {
                // Neighbouring vectors share a cache line, which would pass between cores with every item.
                let mut own = std::mem::take(bytes);
                run.iter().for_each(|item| format(&mut own, item));
                *bytes = own;
            });
        };
        rayon::join(write, prepare).0?;
        std::mem::swap(&mut ready, &mut next);
    }
    Ok(())
}

pub fn put_floats<const N: usize>(bytes: &mut Vec<u8>, floats: [f32; N]) {
    bytes.extend_from_slice(floats.map(f32::to_le_bytes).as_flattened());
}

pub fn put_indices(bytes: &mut Vec<u8>, triangle: &[u32; 3]) {
    bytes.extend_from_slice(triangle.map(u32::to_le_bytes).as_flattened());
}
