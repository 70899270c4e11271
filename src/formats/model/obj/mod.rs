//! Wavefront OBJ.
//!
//! The file streams through in batches of whole lines. While the threads parse one batch's blocks, the last
//! batch is joined to the model in file order, which is all that relative indices and `usemtl` need.
//! So the text is never held whole, and a broken file is refused as soon as its fault is reached.

mod assemble;
mod block;
mod block_reader;
mod materials;
mod mtl;
mod tokenizer;
mod vertices;
mod write;

use std::path::Path;

use rayon::prelude::*;

use self::assemble::ObjAssembler;
use self::block::ParsedBlock;
use self::block_reader::BlockReader;
pub use self::write::write_obj;
use super::{Notes, RawMesh};
use crate::formats::FileError;

pub(super) fn read(path: &Path, notes: &mut Notes, progress: &(dyn Fn(f32) + Sync)) -> Result<RawMesh, FileError> {
    let mut reader = BlockReader::open(path)?;
    let mut assembler = ObjAssembler::new(path);
    let (mut parsed, mut next) = (Vec::new(), Vec::new());
    parse_batch(&mut reader, &mut parsed)?;
    while !reader.is_finished() {
        let (read, joined) = rayon::join(|| parse_batch(&mut reader, &mut next), || assembler.extend(&parsed));
        joined.and(read)?;
        std::mem::swap(&mut parsed, &mut next);
        progress(0.9 * reader.part_read());
    }
    assembler.extend(&parsed)?;
    drop((reader, parsed, next));
    assembler.finish(notes)
}

fn parse_batch(reader: &mut BlockReader, blocks: &mut Vec<ParsedBlock>) -> Result<(), FileError> {
    let texts = reader.next_blocks()?;
    blocks.resize_with(texts.len(), ParsedBlock::default);
    blocks.par_iter_mut().zip(texts).with_max_len(1).for_each(|(block, text)| block.parse(text));
    Ok(())
}
