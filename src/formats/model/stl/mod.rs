//! STL, binary or text. It lists each triangle's corners by position, so equal ones are welded into vertices. Its facet
//! normals are often zero or wrong, and are not used.

mod ascii;
mod binary;
mod weld;

use std::path::Path;

use super::axes::UpHint;
use super::{Notes, RawMesh};
use crate::stream::file::{self, FileError};
use crate::stream::{ByteSource, Progress};

/// Enough to reach well into a binary file's triangles.
const SNIFFED_BYTES: u64 = 1024;

pub(super) fn read(path: &Path, notes: &mut Notes, progress: Progress) -> Result<RawMesh, FileError> {
    let source = ByteSource::open(path)?;
    let start =
        source.read_at(0, source.len().min(SNIFFED_BYTES) as usize).map_err(|error| FileError::new(path, error))?;
    // Many binary files begin with "solid" too, but their numbers hold control characters.
    let text = file::text(&start);
    let is_text = !binary::has_exact_size(&start, source.len())
        && text.trim_end_matches(['\0', '\x1a']).chars().all(|c| c >= ' ' || c.is_whitespace());
    let (raw, title) = if is_text {
        (ascii::read(path, notes, progress)?, text.trim_start().lines().next().unwrap_or_default().into())
    } else {
        (binary::read(path, &source, &start, notes, progress)?, file::text(&start[..binary::TITLE_BYTES]))
    };
    Ok(RawMesh { up_hint: UpHint::stated_in(&title).unwrap_or(UpHint::UsuallyZ("STL")), ..raw })
}
