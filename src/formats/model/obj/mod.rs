//! Wavefront OBJ.
//!
//! The file streams through in batches of whole lines. While the threads parse one batch's blocks, the last
//! batch is joined to the model in file order, which is all that relative indices and `usemtl` need.
//! So the text is never held whole, and a broken file is refused as soon as its fault is reached.

mod assemble;
mod block;
mod materials;
mod mtl;
mod stream;
mod vertices;
mod words;
mod write;

use std::path::Path;

use rayon::prelude::*;

use self::assemble::Assembly;
use self::block::Block;
use self::stream::Batches;
pub use self::write::write_obj;
use super::{Notes, Reading};
use crate::formats::FileError;

pub(super) fn read(path: &Path, notes: &mut Notes, progress: &(dyn Fn(f32) + Sync)) -> Result<Reading, FileError> {
    let mut batches = Batches::open(path)?;
    let mut assembly = Assembly::new(path);
    let (mut parsed, mut next) = (Vec::new(), Vec::new());
    parse_batch(&mut batches, &mut parsed)?;
    while !batches.is_finished() {
        let (read, joined) = rayon::join(|| parse_batch(&mut batches, &mut next), || assembly.extend(&parsed));
        joined.and(read)?;
        std::mem::swap(&mut parsed, &mut next);
        progress(0.9 * batches.part_read());
    }
    assembly.extend(&parsed)?;
    drop((batches, parsed, next));
    assembly.finish(notes)
}

fn parse_batch(batches: &mut Batches, blocks: &mut Vec<Block>) -> Result<(), FileError> {
    let texts = batches.next_blocks()?;
    blocks.resize_with(texts.len(), Block::default);
    blocks.par_iter_mut().zip(texts).with_max_len(1).for_each(|(block, text)| block.parse(text));
    Ok(())
}
