//! A document's binary data: a GLB's own chunk, `data:` URIs and files. Files are read a range at a time, so that a
//! large one is never held beside the mesh that is made of it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::container::MAX_BYTES;
use super::document::{Document, Whole};
use super::{ADVICE, meshopt};
use crate::formats::model::{Flaw, Notes, not_found, read_within};
use crate::stream::ByteSource;
use crate::stream::file::FileError;

/// Further files are read whole and closed: a model may have a file for each of thousands of meshes.
const MAX_OPEN_FILES: usize = 32;

/// Part of a file or of a block of memory.
#[derive(Clone)]
pub struct ByteRange {
    source: ByteSource,
    start: u64,
    len: usize,
}

impl<Source: Into<ByteSource>> From<Source> for ByteRange {
    fn from(source: Source) -> Self {
        let source = source.into();
        Self { start: 0, len: source.len() as usize, source }
    }
}

impl ByteRange {
    pub fn len(&self) -> usize {
        self.len
    }

    /// `None` if it would reach past the end.
    pub fn slice(&self, offset: usize, len: usize) -> Option<Self> {
        let fits = offset.checked_add(len)? <= self.len;
        fits.then(|| Self { source: self.source.clone(), start: self.start + offset as u64, len })
    }

    /// Of bytes that lie within it.
    pub fn read(&self, offset: usize, len: usize) -> Result<Vec<u8>, Flaw> {
        self.source.read_at(self.start + offset as u64, len).map_err(|error| format!("cannot read its data: {error}"))
    }

    pub fn read_all(&self) -> Result<Vec<u8>, Flaw> {
        self.read(0, self.len)
    }
}

pub struct Buffers<'a> {
    pub document: &'a Document,
    /// Buffers that name the same file share it.
    data: Vec<ByteRange>,
    /// Of them all.
    pub bytes: usize,
    /// For each buffer view.
    decoded: Vec<OnceLock<Result<ByteRange, Flaw>>>,
}

/// What follows the scheme of a `data:` URI.
pub fn embedded(uri: &str) -> Option<&str> {
    uri.trim_start().split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data")).map(|(_, rest)| rest)
}

/// The bytes of what [`embedded`] gave.
pub fn decode(embedded: &str) -> Result<Vec<u8>, Flaw> {
    let (kind, data) = embedded.split_once(',').ok_or("its embedded data is damaged: it has no comma")?;
    let unescaped = || Cow::from(percent_decode_str(data)).into_owned();
    if !kind.to_ascii_lowercase().trim_end().ends_with("base64") {
        return Ok(unescaped());
    }
    // Escapes and line breaks are allowed, but too rare to look for first.
    let decoded = STANDARD_NO_PAD.decode(data.trim_end_matches('=')).or_else(|_| {
        let mut digits = unescaped();
        digits.retain(|&byte| !byte.is_ascii_whitespace() && byte != b'=');
        STANDARD_NO_PAD.decode(digits)
    });
    decoded.map_err(|error| format!("its embedded data is damaged: {error}"))
}

/// Some exporters don't escape their file names.
pub fn locate(model: &Path, uri: &str, notes: &mut Notes) -> Option<PathBuf> {
    let name = percent_decode_str(uri.trim()).decode_utf8_lossy();
    notes.locate(model, &name).or_else(|| notes.locate(model, uri))
}

impl<'a> Buffers<'a> {
    pub fn open(
        path: &Path,
        document: &'a Document,
        mut binary: Option<ByteRange>,
        notes: &mut Notes,
    ) -> Result<Self, FileError> {
        let decoded = vec![OnceLock::new(); document.buffer_views.len()];
        let mut buffers = Self { document, data: Vec::new(), bytes: 0, decoded };
        let mut files = HashMap::<PathBuf, ByteRange>::new();
        for (index, buffer) in document.buffers.iter().enumerate() {
            let broken = |cause: Flaw| FileError::new(path, cause).at(format!("buffer {index}"));
            let own_chunk = binary.take();
            let is_fallback = buffer.extensions.iter().flat_map(|all| &all.meshopt).any(|meshopt| meshopt.fallback);
            let range = match buffer.uri.as_deref().map(|uri| (uri, embedded(uri))) {
                _ if is_fallback => Vec::new().into(),
                None => own_chunk.unwrap_or_else(|| Vec::new().into()),
                Some((_, Some(embedded))) => decode(embedded).map_err(|cause| broken(cause).advise(ADVICE))?.into(),
                Some((uri, None)) => {
                    let missing = || not_found(path, "file", uri).at(format!("buffer {index}"));
                    let file = locate(path, uri, notes).ok_or_else(missing)?;
                    if let Some(shared) = files.get(&file) {
                        buffers.data.push(shared.clone());
                        continue;
                    }
                    let range: ByteRange = match files.len() {
                        ..MAX_OPEN_FILES => ByteSource::open(&file)?.into(),
                        _ => read_within(&file, MAX_BYTES, "a glTF buffer")?.into(),
                    };
                    files.insert(file, range.clone());
                    range
                }
            };
            buffers.bytes += range.len();
            buffers.data.push(range);
        }
        Ok(buffers)
    }

    /// A compressed one is decoded when it is first asked for.
    pub fn view(&self, index: Whole) -> Result<ByteRange, Flaw> {
        let view = index.of(&self.document.buffer_views, "buffer view")?;
        let stored = |buffer: Whole, offset: Option<Whole>, length: Whole| {
            let range = buffer.of(&self.data, "buffer")?.slice(offset.unwrap_or_default().0, length.0);
            range.ok_or_else(|| format!("buffer view {} reaches past the end of its buffer", index.0))
        };
        let Some(compressed) = view.extensions.as_ref().and_then(|all| all.meshopt.as_ref()) else {
            return stored(view.buffer, view.byte_offset, view.byte_length);
        };
        let decode = || {
            let encoded = stored(compressed.buffer, compressed.byte_offset, compressed.byte_length)?.read_all()?;
            let decoded = meshopt::decode(compressed, &encoded);
            decoded.map(ByteRange::from).map_err(|cause| format!("in buffer view {}, {cause}", index.0))
        };
        self.decoded[index.0].get_or_init(decode).clone()
    }
}
