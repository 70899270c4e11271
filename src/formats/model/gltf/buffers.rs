//! A document's binary data: a GLB's own chunk, `data:` URIs and files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::percent_decode_str;

use super::ADVICE;
use super::container::MAX_BYTES;
use super::document::{Document, Whole};
use crate::formats::model::{Cause, Notes, quoted, read_within};
use crate::stream::file::FileError;

pub struct Buffers<'a> {
    pub document: &'a Document,
    /// Buffers that name the same file share its bytes.
    data: Vec<Arc<Vec<u8>>>,
    /// Of them all.
    pub bytes: usize,
}

/// What follows the scheme of a `data:` URI.
pub fn embedded(uri: &str) -> Option<&str> {
    uri.trim_start().split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data")).map(|(_, rest)| rest)
}

/// The bytes of what [`embedded`] gave.
pub fn decode(embedded: &str) -> Result<Vec<u8>, Cause> {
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
    pub fn load(
        path: &Path,
        document: &'a Document,
        mut binary: Vec<u8>,
        notes: &mut Notes,
    ) -> Result<Self, FileError> {
        let (mut data, mut files) = (Vec::new(), HashMap::<PathBuf, Arc<Vec<u8>>>::new());
        let mut bytes = 0;
        for (index, buffer) in document.buffers.iter().enumerate() {
            let broken = |fault: Cause| FileError::new(path, fault).at(format!("buffer {index}"));
            let mut counted = |contents: Vec<u8>| {
                bytes += contents.len();
                Arc::new(contents)
            };
            data.push(match buffer.uri.as_deref().map(|uri| (uri, embedded(uri))) {
                None => counted(if index == 0 { std::mem::take(&mut binary) } else { Vec::new() }),
                Some((_, Some(embedded))) => counted(decode(embedded).map_err(|fault| broken(fault).advise(ADVICE))?),
                Some((uri, None)) => {
                    let missing = || broken(format!("the file {} was not found", quoted(uri)));
                    let file = locate(path, uri, notes).ok_or_else(|| missing().advise("Put it beside the model"))?;
                    if !files.contains_key(&file) {
                        files.insert(file.clone(), counted(read_within(&file, MAX_BYTES, "a glTF buffer")?));
                    }
                    files[&file].clone()
                }
            });
        }
        Ok(Self { document, data, bytes })
    }

    pub fn view(&self, index: Whole) -> Result<&[u8], Cause> {
        let view = index.of(&self.document.buffer_views, "buffer view")?;
        let rest = view.buffer.of(&self.data, "buffer")?.get(view.byte_offset.unwrap_or_default().0..);
        let bytes = rest.and_then(|rest| rest.get(..view.byte_length.0));
        bytes.ok_or_else(|| format!("buffer view {} reaches past the end of its buffer", index.0))
    }
}
