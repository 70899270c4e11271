//! Buffer views compressed by `EXT_meshopt_compression` or `KHR_meshopt_compression`, with meshoptimizer's codecs.

use optimesh::{indexcodec, vertexcodec, vertexfilter};

use super::container::MAX_BYTES;
use super::document::MeshoptView;
use crate::formats::model::{Flaw, quoted};

/// The vertex codec spends at least two bits on a byte of each of 256 vertices.
const MOST_BYTES_PER_BYTE: usize = 1024;
const MAX_STRIDE: usize = 256;

pub fn decode(view: &MeshoptView, encoded: &[u8]) -> Result<Vec<u8>, Flaw> {
    let (count, stride) = (view.count.0, view.byte_stride.0);
    let size = count.saturating_mul(stride);
    if size as u64 > MAX_BYTES || size / MOST_BYTES_PER_BYTE > encoded.len() {
        return Err(format!("it claims {size} bytes, which {} compressed ones can't hold", encoded.len()));
    }
    // In words, so that it is aligned for indices and filters.
    let mut words = vec![0_u32; size.div_ceil(4)];
    let bytes = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[..size];
    let is_whole = match (view.mode.as_str(), stride) {
        ("ATTRIBUTES", 4..=MAX_STRIDE) if stride % 4 == 0 => {
            vertexcodec::decode_vertex_buffer(bytes, count, stride, encoded).is_ok()
        }
        ("TRIANGLES", 2) if count % 3 == 0 => indexcodec::decode_index_buffer::<u16>(cast(bytes), encoded).is_ok(),
        ("TRIANGLES", 4) if count % 3 == 0 => indexcodec::decode_index_buffer::<u32>(cast(bytes), encoded).is_ok(),
        ("INDICES", 2) => indexcodec::decode_index_sequence::<u16>(cast(bytes), encoded).is_ok(),
        ("INDICES", 4) => indexcodec::decode_index_sequence::<u32>(cast(bytes), encoded).is_ok(),
        (mode, _) => {
            return Err(format!("meshopt has no mode {} for {count} elements of {stride} bytes", quoted(mode)));
        }
    };
    if !is_whole {
        return Err("its meshopt data is damaged".into());
    }
    match (view.filter.as_deref().unwrap_or("NONE"), stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => vertexfilter::decode_filter_oct8(cast(bytes)),
        ("OCTAHEDRAL", 8) => vertexfilter::decode_filter_oct16(cast(bytes)),
        ("QUATERNION", 8) => vertexfilter::decode_filter_quat(cast(bytes)),
        ("EXPONENTIAL", _) if stride % 4 == 0 => vertexfilter::decode_filter_exp(cast(bytes)),
        ("COLOR", 4) => vertexfilter::decode_filter_color8(bytes),
        ("COLOR", 8) => vertexfilter::decode_filter_color16(cast(bytes)),
        (filter, _) => return Err(format!("meshopt has no filter {} for elements of {stride} bytes", quoted(filter))),
    }
    Ok(bytes.to_vec())
}

fn cast<T: bytemuck::Pod>(bytes: &mut [u8]) -> &mut [T] {
    bytemuck::cast_slice_mut(bytes)
}
