//! What the text formats share: OBJ, MTL, STL and PLY.
//!
//! A file streams through in batches of blocks of whole lines. While the threads parse one batch's blocks, the last
//! batch is joined to the model in file order. So the text is never held whole, and a broken file is refused as soon
//! as its fault is reached.

mod block_reader;
mod tokenizer;

use std::path::Path;

use rayon::prelude::*;

use self::block_reader::BlockReader;
pub use self::tokenizer::Tokenizer;
use crate::formats::FileError;
use crate::stream::Progress;

pub const DECIMAL_COMMAS: &str = "Commas inside numbers are decimal marks";

/// `parse` is given each block's text, and a `Block` that may hold an earlier one's results. `join` is given the
/// blocks in order.
pub fn read_blocks<Block: Default + Send + Sync>(
    path: &Path,
    progress: Progress,
    parse: impl Fn(&mut Block, &str) + Sync,
    mut join: impl FnMut(&Block) -> Result<(), FileError> + Send,
) -> Result<(), FileError> {
    let parse_batch = |reader: &mut BlockReader, blocks: &mut Vec<Block>| {
        let texts = reader.next_blocks()?;
        blocks.resize_with(texts.len(), Block::default);
        blocks.par_iter_mut().zip(texts).with_max_len(1).for_each(|(block, text)| parse(block, text));
        Ok(())
    };
    let mut reader = BlockReader::open(path)?;
    let [mut parsed, mut next] = [Vec::new(), Vec::new()];
    parse_batch(&mut reader, &mut parsed)?;
    while !reader.is_finished() {
        let (read, joined) =
            rayon::join(|| parse_batch(&mut reader, &mut next), || parsed.iter().try_for_each(&mut join));
        joined.and(read)?;
        std::mem::swap(&mut parsed, &mut next);
        progress(0.9 * reader.part_read());
    }
    parsed.iter().try_for_each(join)
}

/// `line` counts from 1.
pub fn broken_line(path: &Path, line: u64, cause: &str) -> FileError {
    FileError::new(path, cause).at(format!("line {line}")).advise("Correct the line, or export the model again")
}
