//! PLY, the Stanford polygon format, as text or in either byte order.
//!
//! Its header declares elements and their properties. Both encodings decode an element's record to the same list of
//! numbers, and one assembler gives those their meaning.

mod ascii;
mod assemble;
mod binary;
mod header;
mod schema;

use std::path::Path;

use self::assemble::PlyAssembler;
use self::header::{PlyEncoding, PlyHeader};
use super::{Notes, RawMesh};
use crate::formats::FileError;
use crate::stream::{ByteSource, Progress};

pub(super) fn read(path: &Path, notes: &mut Notes, progress: Progress) -> Result<RawMesh, FileError> {
    let source = ByteSource::open(path)?;
    let header = PlyHeader::read(path, &source)?;
    let mut assembler = PlyAssembler::new(path, &header, notes)?;
    match header.encoding {
        PlyEncoding::Ascii => ascii::read(path, &header, &mut assembler, notes, progress)?,
        PlyEncoding::LittleEndian => binary::read::<false>(path, &source, &header, &mut assembler, progress)?,
        PlyEncoding::BigEndian => binary::read::<true>(path, &source, &header, &mut assembler, progress)?,
    }
    assembler.finish(notes)
}
