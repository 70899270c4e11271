//! PNG pictures and heightmaps, with the encoder's fast compressor.

use std::io::{self, Write};

use image::RgbaImage;
use png::{BitDepth, ColorType, Compression, Encoder};
use rayon::prelude::*;

use crate::formats::elevation::{PNG_KEYWORD, PngScale};
use crate::terrain::Heightfield;

pub fn write_picture(out: impl Write, picture: &RgbaImage) -> io::Result<()> {
    let mut encoder = Encoder::new(out, picture.width(), picture.height());
    encoder.set_color(ColorType::Rgba);
    finish(encoder, picture)
}

/// The heights span all 16 bits. If there are voids, level 0 is kept for them and marked as transparent.
pub fn write_heights(out: impl Write, field: &Heightfield) -> io::Result<()> {
    let (low, high, has_voids) = field.summary().map_or((0.0, 0.0, true), |all| (all.min, all.max, all.voids > 0));
    let first_level = f64::from(u8::from(has_voids));
    let step = if high > low { f64::from(high) - f64::from(low) } else { 1.0 } / (65535.0 - first_level);
    let zero = f64::from(low) - first_level * step;
    let level = |&height: &f32| (((f64::from(height) - zero) / step + 0.5) as u16).to_be_bytes();
    let levels: Vec<_> = field.heights.par_iter().map(level).collect();

    let mut encoder = Encoder::new(out, field.size.x, field.size.y);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(BitDepth::Sixteen);
    if has_voids {
        encoder.set_trns(&[0, 0][..]);
    }
    let scale = PngScale { spacing: field.spacing.to_array(), height_range: [zero, zero + 65535.0 * step] };
    encoder.add_text_chunk(PNG_KEYWORD.into(), serde_json::to_string(&scale)?)?;
    finish(encoder, levels.as_flattened())
}

fn finish(mut encoder: Encoder<impl Write>, pixels: &[u8]) -> io::Result<()> {
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}
