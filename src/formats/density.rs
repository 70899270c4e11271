//! How much a codec can pack into a byte, so that a header which claims more than its file holds is refused unread.

use image::ImageFormat;

/// The most bytes that one byte of deflate can stand for.
pub const DEFLATE_EXPANSION: u64 = 1032;

pub fn most_pixels_per_byte(format: ImageFormat) -> u64 {
    match format {
        // A bit for each pixel.
        ImageFormat::Pnm => 8,
        ImageFormat::Png => 8 * DEFLATE_EXPANSION,
        // Two bytes for a run of 128.
        ImageFormat::Tga => 64,
        // A blank one of any size takes a few bytes.
        ImageFormat::WebP => u64::MAX,
        // A JPEG spends at least a bit on each block of 8 × 8. A BMP's run lengths do less well.
        _ => 512,
    }
}
