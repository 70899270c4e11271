//! Formats a long list on every core, and writes one batch while the next is made.

use std::io::{self, Write};

use rayon::prelude::*;

const ITEMS_PER_TASK: usize = 1 << 13;
const TASKS_PER_THREAD: usize = 4;

/// Writes what `format` appends for each item, in order.
pub fn write_each<T: Sync>(
    out: &mut (impl Write + Send),
    items: &[T],
    format: impl Fn(&mut Vec<u8>, &T) + Sync,
) -> io::Result<()> {
    let tasks = rayon::current_num_threads() * TASKS_PER_THREAD;
    let (mut ready, mut next) = (vec![Vec::new(); tasks], vec![Vec::new(); tasks]);
    // The empty batch at the end is for writing the last real one.
    for batch in items.chunks(ITEMS_PER_TASK * tasks).chain([&[][..]]) {
        let write = || ready.iter().try_for_each(|bytes| out.write_all(bytes));
        let prepare = || {
            next.iter_mut().for_each(Vec::clear);
            next.par_iter_mut().zip(batch.par_chunks(ITEMS_PER_TASK)).for_each(|(bytes, items)| {
                // Neighbouring vectors share a cache line, which would pass between cores with every item.
                let mut own = std::mem::take(bytes);
                items.iter().for_each(|item| format(&mut own, item));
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
