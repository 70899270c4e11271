//! A document's binary data, and accessors into it whose bounds are checked once.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use base64::Engine;
use glam::Vec4;
use gltf::json::accessor::ComponentType;
use gltf::json::{self, Index, Root};

use super::{ADVICE, Fault, get, valid};
use crate::formats::file::{self, FileError};
use crate::formats::model::Notes;

pub struct Buffers<'a> {
    root: &'a Root,
    data: Vec<Cow<'a, [u8]>>,
}

/// The bytes of a `data:` URI, or `None` for any other kind.
pub fn embedded(uri: &str) -> Option<Result<Vec<u8>, Fault>> {
    let (_, data) = uri.strip_prefix("data:")?.split_once(',')?;
    let decoded = base64::engine::general_purpose::STANDARD_NO_PAD.decode(data.trim_end_matches('='));
    Some(decoded.map_err(|error| format!("its embedded data is damaged: {error}")))
}

/// Some exporters don't escape their file names.
pub fn locate(model: &Path, uri: &str, notes: &mut Notes) -> Option<PathBuf> {
    let name = percent_encoding::percent_decode_str(uri).decode_utf8_lossy();
    notes.locate(model, &name).or_else(|| notes.locate(model, uri))
}

impl<'a> Buffers<'a> {
    pub fn load(path: &Path, root: &'a Root, binary: Option<&'a [u8]>, notes: &mut Notes) -> Result<Self, FileError> {
        let load = |(index, buffer): (usize, &json::Buffer)| {
            let broken = |fault: Fault| FileError::new(path, fault).at(format!("buffer {index}"));
            let Some(uri) = &buffer.uri else { return Ok(binary.filter(|_| index == 0).unwrap_or_default().into()) };
            if let Some(bytes) = embedded(uri) {
                return bytes.map(Cow::Owned).map_err(|fault| broken(fault).advise(ADVICE));
            }
            let missing = || broken(format!("the file \"{uri:.200}\" was not found")).advise("Put it beside the model");
            file::read(&locate(path, uri, notes).ok_or_else(missing)?).map(Cow::Owned)
        };
        Ok(Self { root, data: root.buffers.iter().enumerate().map(load).collect::<Result<_, _>>()? })
    }

    pub fn view(&self, index: Index<json::buffer::View>) -> Result<&[u8], Fault> {
        let view = get(self.root, index, "buffer view")?;
        let buffer = self.data.get(view.buffer.value());
        let start = view.byte_offset.unwrap_or_default().0 as usize;
        let bytes = buffer.and_then(|buffer| buffer.get(start..)?.get(..view.byte_length.0 as usize));
        bytes.ok_or_else(|| format!("buffer view {} reaches past the end of its buffer", index.value()))
    }

    pub fn accessor(&self, index: Index<json::Accessor>) -> Result<Accessor<'_>, Fault> {
        let accessor = get(self.root, index, "accessor")?;
        let kind = valid(accessor.component_type, "an accessor's component type")?.0;
        let width = valid(accessor.type_, "an accessor's type")?.multiplicity();
        let elements = |view: Index<json::buffer::View>, offset: u64, count: u64, size: usize| {
            let stride = get(self.root, view, "buffer view")?.byte_stride.map_or(size, |stride| stride.0.max(size));
            let length =
                count.checked_sub(1).map_or(0, |last| (last as usize).saturating_mul(stride).saturating_add(size));
            let bytes = self.view(view)?.get(offset as usize..).and_then(|bytes| bytes.get(..length));
            let bytes = bytes.ok_or(format!("accessor {} reaches past the end of its buffer view", index.value()))?;
            Ok::<_, Fault>(Elements { bytes, stride })
        };
        let (offset, count, size) = (accessor.byte_offset.unwrap_or_default().0, accessor.count.0, width * kind.size());
        let dense = accessor.buffer_view.map(|view| elements(view, offset, count, size)).transpose()?;
        let mut replaced = HashMap::new();
        if let Some(json::accessor::sparse::Sparse { count, indices, values, .. }) = &accessor.sparse {
            let index_kind = valid(indices.component_type, "a sparse index's type")?.0;
            let indices = elements(indices.buffer_view, indices.byte_offset.0, count.0, index_kind.size())?;
            let values = elements(values.buffer_view, values.byte_offset.0, count.0, size)?;
            replaced.extend((0..count.0 as usize).map(|i| (integer(indices.at(i), index_kind) as usize, values.at(i))));
        }
        if dense.is_none() && count > self.data.iter().map(|buffer| buffer.len() as u64).sum() {
            return Err(format!("accessor {} claims more elements than the file holds", index.value()));
        }
        Ok(Accessor { dense, replaced, count: count as usize, kind, width, normalized: accessor.normalized })
    }
}

#[derive(Clone, Copy)]
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
}

impl<'a> Elements<'a> {
    fn at(self, index: usize) -> &'a [u8] {
        &self.bytes[index * self.stride..]
    }
}

pub struct Accessor<'a> {
    /// Zeros if absent.
    dense: Option<Elements<'a>>,
    replaced: HashMap<usize, &'a [u8]>,
    pub count: usize,
    kind: ComponentType,
    width: usize,
    normalized: bool,
}

impl Accessor<'_> {
    #[inline]
    fn element(&self, index: usize) -> &[u8] {
        self.replaced.get(&index).copied().or(self.dense.map(|dense| dense.at(index))).unwrap_or(&[0; 16])
    }

    #[inline]
    pub fn index(&self, index: usize) -> u32 {
        integer(self.element(index), self.kind)
    }

    /// Components that the accessor lacks are 1.
    #[inline]
    pub fn vector(&self, index: usize) -> Vec4 {
        let (element, mut vector) = (self.element(index), [1.0; 4]);
        for (component, bytes) in vector.iter_mut().zip(element.chunks(self.kind.size())).take(self.width) {
            let bits = integer(bytes, self.kind);
            let (value, largest) = match self.kind {
                ComponentType::F32 => (f32::from_bits(bits), 1.0),
                ComponentType::I8 => (f32::from(bits as i8), 127.0),
                ComponentType::I16 => (f32::from(bits as i16), 32767.0),
                ComponentType::U8 => (bits as f32, 255.0),
                ComponentType::U16 | ComponentType::U32 => (bits as f32, 65535.0),
            };
            *component = if self.normalized { value / largest } else { value };
        }
        vector.into()
    }
}

#[inline]
fn integer(bytes: &[u8], kind: ComponentType) -> u32 {
    match kind {
        ComponentType::I8 | ComponentType::U8 => bytes[0].into(),
        ComponentType::I16 | ComponentType::U16 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        ComponentType::U32 | ComponentType::F32 => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
    }
}
