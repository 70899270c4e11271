//! KTX 2.0 with Basis Universal data, ETC1S or UASTC, as glTF's `KHR_texture_basisu` has it.
//!
//! Only the first level is read. The others are made from it, as for any image.

use std::path::Path;

use basisu::{DecodeFlags, SourceFormat, TargetFormat, Transcoder};
use glam::UVec2;

use super::decode::{MemoryPermit, check_size, refusal};
use crate::formats::FileError;
use crate::scene::RowSink;

const SIGNATURE: &[u8] = b"\xabKTX 20\xbb\r\n\x1a\n";
/// Where the header has its Vulkan format, which Basis Universal leaves undefined.
const FORMAT_AT: usize = 12;
/// Where the level index has the first level's length once it is inflated.
const INFLATED_LENGTH_AT: usize = 96;
/// Both codecs store squares of 4 × 4 texels, UASTC in 16 bytes each.
const BLOCK_SIDE: u32 = 4;
const BLOCK_BYTES: u64 = 16;

pub fn recognises(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

pub fn decode(bytes: &[u8], path: &Path, sink: RowSink) -> Result<(), FileError> {
    let damaged = || refusal(path, "its KTX2 data is damaged or cut short");
    let unsupported = |what: &str| refusal(path, format!("it is a KTX2 file of {what}, which is not supported"));
    let field = |at: usize| bytes.get(at..).unwrap_or_default();
    let format = u32::from_le_bytes(*field(FORMAT_AT).first_chunk().ok_or_else(damaged)?);
    if format != 0 {
        return Err(unsupported(&format!("Vulkan's format {format} and not ETC1S or UASTC")));
    }
    let transcoder = Transcoder::new(bytes).map_err(|_| damaged())?;
    if !matches!(transcoder.source_format(), SourceFormat::Etc1s | SourceFormat::UastcLdr) {
        return Err(unsupported("another codec than ETC1S or UASTC"));
    }
    if transcoder.layer_count() > 1 || transcoder.face_count() > 1 || transcoder.is_video() {
        return Err(unsupported("several images"));
    }
    let size = UVec2::from(transcoder.base_dimensions());
    // A blank image of any size takes a few bytes.
    check_size(path, size, bytes.len(), u64::MAX)?;
    // The transcoder allocates whatever length the file claims.
    let inflated = u64::from_le_bytes(*field(INFLATED_LENGTH_AT).first_chunk().ok_or_else(damaged)?);
    let blocks = size.map(|side| side.div_ceil(BLOCK_SIDE)).as_u64vec2().element_product();
    if inflated > blocks * BLOCK_BYTES {
        return Err(damaged());
    }
    let _permit = MemoryPermit::wait_for(inflated + 4 * size.as_u64vec2().element_product());
    let texels = transcoder.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE).map_err(|_| damaged())?;
    texels.as_chunks().0.chunks_exact(size.x as usize).for_each(|row| sink(size, row));
    Ok(())
}
