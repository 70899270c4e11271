//! A file's JSON and, in a GLB, the way to its binary chunk, which is read only once the JSON is found good.

use std::fs::File;
use std::io::{self, Read, Take};
use std::path::Path;

use crate::formats::model::read_within;
use crate::stream::file::{self, FileError};

/// A GLB's lengths have 32 bits, and larger documents would be past the limit on triangles too.
pub const MAX_BYTES: u64 = 4 << 30;

pub struct GltfContainer {
    pub json: Vec<u8>,
    binary: Option<Take<File>>,
}

impl GltfContainer {
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let mut file = file::open(path)?;
        match words(&mut file) {
            Ok([magic, version, _length]) if magic == *b"glTF" => {
                Self::split(file, u32::from_le_bytes(version)).map_err(|error| FileError::new(path, error))
            }
            _ => Ok(Self { json: read_within(path, MAX_BYTES, "a glTF file")?, binary: None }),
        }
    }

    /// The JSON comes first and the binary chunk second. Other chunks belong to extensions.
    fn split(file: File, version: u32) -> io::Result<Self> {
        if version != 2 {
            return Err(io::Error::other(format!("it is glTF {version}, which is not supported")));
        }
        let mut chunk = next_chunk(file, *b"JSON")?.ok_or_else(|| io::Error::other("its JSON chunk is missing"))?;
        let json = contents(&mut chunk)?;
        Ok(Self { json, binary: next_chunk(chunk.into_inner(), *b"BIN\0")? })
    }

    /// Empty if there is none.
    pub fn into_binary(self) -> io::Result<Vec<u8>> {
        drop(self.json);
        self.binary.map_or(Ok(Vec::new()), |mut chunk| contents(&mut chunk))
    }
}

/// `None` unless it is of this type.
fn next_chunk(mut file: File, wanted: [u8; 4]) -> io::Result<Option<Take<File>>> {
    let Some([length, _]) = words(&mut file).ok().filter(|&[_, kind]| kind == wanted) else { return Ok(None) };
    let claimed = u32::from_le_bytes(length).into();
    let held = file.metadata()?.len().saturating_sub(io::Seek::stream_position(&mut file)?);
    if held < claimed {
        return Err(io::Error::other(format!("it is cut short, with {held} bytes of a chunk of {claimed}")));
    }
    Ok(Some(file.take(claimed)))
}

fn contents(chunk: &mut Take<File>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(chunk.limit() as usize);
    chunk.read_to_end(&mut bytes).map(|_| bytes)
}

fn words<const N: usize>(file: &mut File) -> io::Result<[[u8; 4]; N]> {
    let mut words = [[0; 4]; N];
    file.read_exact(words.as_flattened_mut()).map(|()| words)
}
