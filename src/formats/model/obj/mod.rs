//! Wavefront OBJ. Its blocks are parsed apart and joined in file order, which is all that relative indices and
//! `usemtl` need.

mod assemble;
mod block;
mod masked;
mod materials;
mod mtl;
mod objects;
mod write;

use std::path::Path;

use self::assemble::ObjAssembler;
use self::block::ParsedBlock;
pub use self::write::write_obj;
use super::{Notes, RawMesh, text};
use crate::formats::FileError;
use crate::stream::Progress;

pub(super) fn read(path: &Path, notes: &mut Notes, progress: Progress) -> Result<RawMesh, FileError> {
    let mut assembler = ObjAssembler::new(path);
    text::read_blocks(path, progress, ParsedBlock::parse, |block| assembler.add_block(block))?;
    assembler.finish(notes)
}
