//! Typed elements in a document's buffers. Their bounds are checked once, so reading one can't fail.

use glam::{DMat4, Vec3, Vec4};

use super::buffers::Buffers;
use super::document::{SparsePart, Whole};
use crate::formats::model::Cause;

/// What an accessor with no buffer view holds: enough for the largest element, a matrix of floats.
static ZEROS: [u8; 64] = [0; 64];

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
    fn new(code: Whole) -> Result<Self, Cause> {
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

#[derive(Clone, Copy)]
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
}

impl<'a> Elements<'a> {
    #[inline]
    fn at(self, index: usize) -> &'a [u8] {
        &self.bytes[index * self.stride..]
    }
}

/// The elements that a sparse accessor replaces.
struct SparseElements<'a> {
    count: usize,
    index_type: Component,
    /// In rising order.
    indices: Elements<'a>,
    values: Elements<'a>,
}

impl<'a> SparseElements<'a> {
    fn find(&self, index: usize) -> Option<&'a [u8]> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            match (self.index_type.bits(self.indices.at(middle)) as usize).cmp(&index) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(self.values.at(middle)),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

pub struct AccessorReader<'a> {
    pub count: usize,
    dense: Elements<'a>,
    replacements: Option<SparseElements<'a>>,
    component: Component,
    /// The components in an element.
    width: usize,
    normalized: bool,
}

impl<'a> AccessorReader<'a> {
    /// One with at least `least_count` elements of at least `least_width` components.
    pub fn new(buffers: &'a Buffers, index: Whole, least_width: usize, least_count: usize) -> Result<Self, Cause> {
        let fault = |what: &str| format!("accessor {} {what}", index.0);
        let json = index.of(&buffers.document.accessors, "accessor")?;
        let (component, count) = (Component::new(json.component_type)?, json.count.0);
        let shapes = [("SCALAR", 1), ("VEC2", 2), ("VEC3", 3), ("VEC4", 4), ("MAT4", 16)];
        let shape = shapes.into_iter().find(|&(name, width)| name == json.shape && width >= least_width);
        let (_, width) = shape.ok_or_else(|| fault("is of the wrong type for its use"))?;
        if count < least_count {
            return Err(fault(&format!("has fewer elements than the {least_count} that are needed")));
        }
        let elements = |view: Whole, offset: Option<Whole>, count: usize, size: usize| {
            let stride = view.of(&buffers.document.buffer_views, "buffer view")?.byte_stride;
            let stride = stride.unwrap_or_default().0.max(size);
            let length = count.checked_sub(1).map_or(0, |last| last.saturating_mul(stride).saturating_add(size));
            let bytes = buffers.view(view)?.get(offset.unwrap_or_default().0..).and_then(|rest| rest.get(..length));
            bytes
                .map(|bytes| Elements { bytes, stride })
                .ok_or_else(|| fault("reaches past the end of its buffer view"))
        };
        let size = width * component.size();
        let dense = match json.buffer_view {
            Some(view) => elements(view, json.byte_offset, count, size)?,
            None if count <= buffers.bytes => Elements { bytes: &ZEROS, stride: 0 },
            None => return Err(fault("claims more elements than the file holds")),
        };
        let replacements = json.sparse.as_ref().map(|sparse| {
            let (count, index_type) = (sparse.count.0, Component::new(sparse.indices.component_type)?);
            let part = |part: &SparsePart, size| elements(part.buffer_view, part.byte_offset, count, size);
            let (indices, values) = (part(&sparse.indices, index_type.size())?, part(&sparse.values, size)?);
            Ok::<_, Cause>(SparseElements { count, index_type, indices, values })
        });
        let replacements = replacements.transpose()?;
        Ok(Self { count, dense, replacements, component, width, normalized: json.normalized })
    }

    /// One that [`Self::index`] can read.
    pub fn of_indices(buffers: &'a Buffers, index: Whole) -> Result<Self, Cause> {
        let accessor = Self::new(buffers, index, 1, 0)?;
        let is_fit = accessor.width == 1 && accessor.component != Component::F32;
        is_fit.then_some(accessor).ok_or_else(|| format!("accessor {} is of the wrong type for indices", index.0))
    }

    #[inline]
    fn element(&self, index: usize) -> &[u8] {
        self.replacements.as_ref().and_then(|all| all.find(index)).unwrap_or_else(|| self.dense.at(index))
    }

    /// Components that the accessor lacks are 1, as a colour's alpha is.
    #[inline]
    fn components<const N: usize>(&self, index: usize) -> [f32; N] {
        let (element, size) = (self.element(index), self.component.size());
        std::array::from_fn(|i| match i < self.width {
            true => self.component.value(&element[i * size..], self.normalized),
            false => 1.0,
        })
    }

    #[inline]
    pub fn index(&self, index: usize) -> usize {
        self.component.bits(self.element(index)) as usize
    }

    #[inline]
    pub fn vec3(&self, index: usize) -> Vec3 {
        self.components(index).into()
    }

    #[inline]
    pub fn vec4(&self, index: usize) -> Vec4 {
        self.components(index).into()
    }

    pub fn matrix(&self, index: usize) -> DMat4 {
        DMat4::from_cols_array(&self.components(index).map(f64::from))
    }
}
