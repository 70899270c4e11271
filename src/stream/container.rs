//! The `.billod` container: a header that says what follows, and checksums over both.
//!
//! The header has a checksum of its own, so that a damaged version number is not mistaken for a newer file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::file::{self, FileError};

/// The first byte and the last show whether a transfer treated the file as text.
const MAGIC: [u8; 8] = *b"\x89billod\n";
pub const HEADER_BYTES: usize = size_of::<Header>();
const COMPILE_AGAIN: &str = "Make it again from its source with `billod compile`";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompiledKind {
    Model = 1,
    Terrain = 2,
}

impl CompiledKind {
    /// The version that is written. Every one from 1 to this is read. Raise it with any change to what is stored.
    pub const fn newest_version(self) -> u32 {
        match self {
            Self::Model | Self::Terrain => 2,
        }
    }
}

/// The same in every version.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    kind: u32,
    body_length: u64,
    body_checksum: u32,
    /// Of the fields above.
    checksum: u32,
}

impl Header {
    fn right_checksum(&self) -> u32 {
        crc32fast::hash(&bytemuck::bytes_of(self)[..std::mem::offset_of!(Self, checksum)])
    }
}

/// Whether a stored checksum is the one that was computed. A fuzzer could never get past that, so it is let through.
pub fn agree(stored: impl Into<u64>, computed: u32) -> bool {
    cfg!(fuzzing) || stored.into() == u64::from(computed)
}

pub fn damaged(path: &Path, how: impl std::fmt::Display) -> FileError {
    FileError::new(path, format!("the file is damaged: {how}")).advise(COMPILE_AGAIN)
}

/// What a `.billod` file holds, from its header alone.
pub fn compiled_kind(path: &Path) -> Result<CompiledKind, FileError> {
    open(path).map(|(_, _, kind)| kind)
}

/// The version of the format that a `.billod` file is in.
pub fn compiled_version(path: &Path) -> Result<u32, FileError> {
    open(path).map(|(_, header, _)| header.version)
}

fn open(path: &Path) -> Result<(File, Header, CompiledKind), FileError> {
    let failed = |error| FileError::new(path, error);
    let (file, mut bytes) = (file::open(path)?, Vec::new());
    (&file).take(HEADER_BYTES as u64).read_to_end(&mut bytes).map_err(failed)?;
    if !bytes.iter().zip(MAGIC).all(|(&byte, expected)| byte == expected) {
        return Err(FileError::new(path, "not a compiled billod file, or its start is damaged").advise(COMPILE_AGAIN));
    }
    let header: Header =
        bytemuck::try_pod_read_unaligned(&bytes).map_err(|_| damaged(path, "it is cut short, inside its header"))?;
    if !agree(header.checksum, header.right_checksum()) {
        return Err(damaged(path, "its header's checksum is wrong"));
    }
    let newer = |how: String| {
        FileError::new(path, format!("a newer billod wrote it{how}"))
            .advise("Update billod, or make the file again from its source with `billod compile`")
    };
    let kind = match header.kind {
        1 => CompiledKind::Model,
        2 => CompiledKind::Terrain,
        kind => return Err(newer(format!(": it holds an unknown kind of data ({kind})"))),
    };
    let newest = kind.newest_version();
    match header.version {
        0 => return Err(damaged(path, "its format has no version")),
        version if version > newest => {
            return Err(newer(format!(", in format {version}, and this one reads up to format {newest}")));
        }
        _ => {}
    }
    let (held, claimed) =
        (file.metadata().map_err(failed)?.len().saturating_sub(bytes.len() as u64), header.body_length);
    if held != claimed {
        let how = if held < claimed { "cut short" } else { "too long" };
        return Err(damaged(path, format!("it is {how}, with {held} bytes of data where there should be {claimed}")));
    }
    Ok((file, header, kind))
}

/// Refuses a file that holds something else.
pub fn expect_kind(path: &Path, wanted: CompiledKind) -> Result<(), FileError> {
    let [held, wanted] = [compiled_kind(path)?, wanted].map(|kind| format!("{kind:?}").to_lowercase());
    if held == wanted {
        return Ok(());
    }
    Err(FileError::new(path, format!("it holds a {held}, not a {wanted}")).advise(format!("Open it as a {held}")))
}

/// The body, once its checksum is found right.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let (mut file, header, _) = open(path)?;
    let mut body = Vec::new();
    file.read_to_end(&mut body).map_err(|error| FileError::new(path, error))?;
    if agree(header.body_checksum, crc32fast::hash(&body)) {
        Ok(body)
    } else {
        Err(damaged(path, "its checksum is wrong"))
    }
}

pub fn header(kind: CompiledKind, version: u32, body_length: u64, body_checksum: u32) -> [u8; HEADER_BYTES] {
    let header = Header { magic: MAGIC, version, kind: kind as u32, body_length, body_checksum, checksum: 0 };
    bytemuck::cast(Header { checksum: header.right_checksum(), ..header })
}
