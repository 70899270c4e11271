//! A file's JSON and, in a GLB, where its binary chunk lies.

use std::path::Path;

use super::buffers::ByteRange;
use crate::formats::model::{Flaw, read_within};
use crate::stream::ByteSource;
use crate::stream::file::FileError;

/// A GLB's lengths have 32 bits, and larger documents would be past the limit on triangles too.
pub const MAX_BYTES: u64 = 4 << 30;
const FILE_HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

pub struct GltfContainer {
    pub json: Vec<u8>,
    pub binary: Option<ByteRange>,
}

impl GltfContainer {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let file = ByteRange::from(ByteSource::open(path)?);
        match words_at(&file, 0) {
            Some([magic, version, _length]) if magic == *b"glTF" => {
                Self::split(&file, u32::from_le_bytes(version)).map_err(|cause| FileError::new(path, cause))
            }
            _ => Ok(Self { json: read_within(path, MAX_BYTES, "a glTF file")?, binary: None }),
        }
    }

    /// The JSON comes first and the binary chunk second. Other chunks belong to extensions.
    fn split(file: &ByteRange, version: u32) -> Result<Self, Flaw> {
        if version != 2 {
            return Err(format!("it is glTF {version}, which is not supported"));
        }
        let json = chunk_at(file, FILE_HEADER_BYTES, *b"JSON")?.ok_or("its JSON chunk is missing")?;
        let binary = chunk_at(file, FILE_HEADER_BYTES + CHUNK_HEADER_BYTES + json.len(), *b"BIN\0")?;
        Ok(Self { json: json.read_all()?, binary })
    }
}

/// `None` unless it is of this type.
fn chunk_at(file: &ByteRange, offset: usize, wanted: [u8; 4]) -> Result<Option<ByteRange>, Flaw> {
    let Some([length, _]) = words_at(file, offset).filter(|&[_, kind]| kind == wanted) else { return Ok(None) };
    let claimed = u32::from_le_bytes(length) as usize;
    let start = offset + CHUNK_HEADER_BYTES;
    let cut_short = || format!("it is cut short, with {} bytes of a chunk of {claimed}", file.len() - start);
    file.slice(start, claimed).ok_or_else(cut_short).map(Some)
}

fn words_at<const N: usize>(file: &ByteRange, offset: usize) -> Option<[[u8; 4]; N]> {
    file.slice(offset, 4 * N)?.read_all().ok()?.as_chunks().0.try_into().ok()
}
