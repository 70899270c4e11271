//! Typed elements in a document's buffers, read a batch at a time. Their bounds are checked once, on opening.

use std::ops::Range;

use super::buffers::{Buffers, ByteRange};
use super::document::{SparsePart, Whole};
use crate::formats::model::Flaw;

/// Reading through this many unwanted bytes is cheaper than a further system call.
const LARGEST_GAP: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    /// From its OpenGL number.
    fn new(code: Whole) -> Result<Self, Flaw> {
        Ok(match code.0 {
            5120 => Self::I8,
            5121 => Self::U8,
            5122 => Self::I16,
            5123 => Self::U16,
            5125 => Self::U32,
            5126 => Self::F32,
            other => return Err(format!("the component type {other} is not one that glTF defines")),
        })
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u32 {
        match self.size() {
            1 => bytes[0].into(),
            2 => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            _ => u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]),
        }
    }

    #[inline]
    fn value(self, bytes: &[u8], normalized: bool) -> f32 {
        let bits = self.bits(bytes);
        let (value, largest) = match self {
            Self::F32 => return f32::from_bits(bits),
            Self::I8 => (f32::from(bits as i8), i8::MAX.into()),
            Self::U8 => (bits as f32, u8::MAX.into()),
            Self::I16 => (f32::from(bits as i16), i16::MAX.into()),
            Self::U16 => (bits as f32, u16::MAX.into()),
            Self::U32 => (bits as f32, u32::MAX as f32),
        };
        if normalized { f32::max(value / largest, -1.0) } else { value }
    }
}

/// Elements of `size` bytes, one every `stride`.
struct Strided {
    bytes: ByteRange,
    size: usize,
    stride: usize,
}

impl Strided {
    /// From the start of the first to the end of the last.
    fn read(&self, elements: Range<usize>) -> Result<Vec<u8>, Flaw> {
        self.bytes.read(elements.start * self.stride, Self::length(elements.len(), self.size, self.stride))
    }

    fn length(count: usize, size: usize, stride: usize) -> usize {
        count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size))
    }

    fn integers(&self, elements: Range<usize>, component: Component) -> Result<Vec<u32>, Flaw> {
        let bytes = self.read(elements)?;
        Ok(match self.stride {
            4 if self.size == 4 => bytes.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect(),
            stride => bytes.chunks(stride).map(|element| component.bits(element)).collect(),
        })
    }
}

/// The elements that a sparse accessor replaces.
struct SparseElements {
    /// In rising order.
    numbers: Vec<u32>,
    values: Vec<u8>,
    stride: usize,
}

impl SparseElements {
    fn find(&self, number: u32) -> Option<&[u8]> {
        self.numbers.binary_search(&number).ok().map(|place| &self.values[place * self.stride..])
    }
}

pub struct AccessorReader {
    pub count: usize,
    /// `None` for all zeros.
    dense: Option<Strided>,
    sparse: Option<Box<SparseElements>>,
    component: Component,
    /// The components in an element.
    width: usize,
    normalized: bool,
}

impl AccessorReader {
    /// One with at least `least_count` elements of at least `least_width` components.
    pub fn new(buffers: &Buffers, index: Whole, least_width: usize, least_count: usize) -> Result<Self, Flaw> {
        let fault = |what: &str| format!("accessor {} {what}", index.0);
        let json = index.of(&buffers.document.accessors, "accessor")?;
        let component = Component::new(json.component_type)?;
        let count = json.count.0;
        let shapes = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        let shape = shapes.into_iter().find(|&(name, width)| name == json.shape && width >= least_width);
        let (_, width) = shape.ok_or_else(|| fault("is of the wrong type for its use"))?;
        if count < least_count {
            return Err(fault(&format!("has fewer elements than the {least_count} that are needed")));
        }
        let strided = |view: Whole, offset: Option<Whole>, count: usize, size: usize| {
            let stride = view.of(&buffers.document.buffer_views, "buffer view")?.byte_stride;
            let stride = stride.unwrap_or_default().0.max(size);
            let bytes = buffers.view(view)?.slice(offset.unwrap_or_default().0, Strided::length(count, size, stride));
            let bytes = bytes.ok_or_else(|| fault("reaches past the end of its buffer view"))?;
            Ok::<_, Flaw>(Strided { bytes, size, stride })
        };
        let size = width * component.size();
        let dense = match json.buffer_view {
            Some(view) => Some(strided(view, json.byte_offset, count, size)?),
            None if count <= buffers.bytes.max(least_count) => None,
            None => return Err(fault("claims more elements than the file holds")),
        };
        let mut reader = Self { count, dense, sparse: None, component, width, normalized: json.normalized };
        if let Some(sparse) = &json.sparse {
            let all = 0..sparse.count.0;
            let part = |part: &SparsePart, size| strided(part.buffer_view, part.byte_offset, all.len(), size);
            let number_type = Component::new(sparse.indices.component_type)?;
            let numbers = part(&sparse.indices, number_type.size())?.integers(all.clone(), number_type)?;
            let values = part(&sparse.values, size)?;
            reader.sparse = Some(SparseElements { numbers, values: values.read(all)?, stride: values.stride }.into());
        }
        Ok(reader)
    }

    /// Over values that have been decoded already.
    pub fn of_floats(values: &[f32], width: usize) -> Self {
        let bytes = Vec::from_iter(values.iter().map(|value| value.to_le_bytes())).into_flattened().into();
        let dense = Some(Strided { bytes, size: 4 * width, stride: 4 * width });
        Self { count: values.len() / width, dense, sparse: None, component: Component::F32, width, normalized: false }
    }

    /// One that [`Self::indices`] can read.
    pub fn of_indices(buffers: &Buffers, index: Whole) -> Result<Self, Flaw> {
        let accessor = Self::new(buffers, index, 1, 0)?;
        if accessor.width != 1 || accessor.component == Component::F32 {
            return Err(format!("accessor {} is of the wrong type for indices", index.0));
        }
        Ok(accessor)
    }

    pub fn indices(&self, elements: Range<usize>) -> Result<Vec<u32>, Flaw> {
        let mut indices = match &self.dense {
            Some(dense) => dense.integers(elements.clone(), self.component)?,
            None => vec![0; elements.len()],
        };
        self.replace_sparse(&mut indices, elements.map(|number| number as u32), |value| self.component.bits(value));
        Ok(indices)
    }

    /// The elements with these rising numbers. Components that the accessor lacks are 1, as a colour's alpha is.
    pub fn gather<const N: usize, T: From<[f32; N]>>(&self, numbers: &[u32]) -> Result<Vec<T>, Flaw> {
        let mut values = Vec::with_capacity(numbers.len());
        match &self.dense {
            None => values.resize_with(numbers.len(), || self.decode(&[0; size_of::<glam::Mat4>()])),
            Some(dense) => {
                let largest_step = LARGEST_GAP / dense.stride + 1;
                for run in numbers.chunk_by(|a, b| (b - a) as usize <= largest_step) {
                    let first = run[0] as usize;
                    let bytes = dense.read(first..run[run.len() - 1] as usize + 1)?;
                    values.extend(run.iter().map(|&i| self.decode(&bytes[(i as usize - first) * dense.stride..])));
                }
            }
        }
        self.replace_sparse(&mut values, numbers.iter().copied(), |value| self.decode(value));
        Ok(values)
    }

    fn replace_sparse<T>(&self, values: &mut [T], numbers: impl Iterator<Item = u32>, decode: impl Fn(&[u8]) -> T) {
        let Some(sparse) = &self.sparse else { return };
        for (value, number) in values.iter_mut().zip(numbers) {
            if let Some(replacement) = sparse.find(number) {
                *value = decode(replacement);
            }
        }
    }

    #[inline(always)]
    fn decode<const N: usize, T: From<[f32; N]>>(&self, element: &[u8]) -> T {
        let component = |i: usize| self.component.value(&element[i * self.component.size()..], self.normalized);
        T::from(match self.component {
            Component::F32 if self.width >= N => {
                bytemuck::pod_read_unaligned::<[[u8; 4]; N]>(&element[..4 * N]).map(f32::from_le_bytes)
            }
            _ => std::array::from_fn(|i| if i < self.width { component(i) } else { 1.0 }),
        })
    }
}
