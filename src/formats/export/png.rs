//! PNG pictures and heightmaps, with the encoder's fast compressor.

use std::io::{self, Write};

use image::RgbaImage;
use png::{BitDepth, ColorType, Compression, Encoder};
use rayon::prelude::*;

use super::VisitValues;
use crate::formats::elevation::{PNG_KEYWORD, PngScale};
use crate::stream::Progress;
use crate::terrain::{Grid, Tally};

pub fn write_picture(out: impl Write, picture: &RgbaImage) -> io::Result<()> {
    let mut encoder = Encoder::new(out, picture.width(), picture.height());
    encoder.set_color(ColorType::Rgba);
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(picture)?;
    Ok(writer.finish()?)
}

/// Shows all the heights to a visitor.
type HeightsPass<'a> = &'a dyn Fn(Progress, VisitValues) -> io::Result<()>;

/// The heights span all 16 bits. If there are voids, level 0 is kept for them and marked as transparent.
pub fn write_heights(out: impl Write, grid: &Grid, pass: HeightsPass, progress: Progress) -> io::Result<()> {
    let mut tally = Tally::default();
    pass(&|share| progress(share / 2.0), &mut |heights| {
        tally = tally.join(Tally::of(heights));
        Ok(())
    })?;
    let (low, high, has_voids) = tally.summary().map_or((0.0, 0.0, true), |all| (all.min, all.max, all.voids > 0));
    let first_level = f64::from(u8::from(has_voids));
    let step = if high > low { f64::from(high) - f64::from(low) } else { 1.0 } / (65535.0 - first_level);
    let zero = f64::from(low) - first_level * step;
    let level = |&height: &f32| (((f64::from(height) - zero) / step + 0.5) as u16).to_be_bytes();

    let mut encoder = Encoder::new(out, grid.size.x, grid.size.y);
    encoder.set_color(ColorType::Grayscale);
    encoder.set_depth(BitDepth::Sixteen);
    if has_voids {
        encoder.set_trns(&[0, 0][..]);
    }
    let scale = PngScale { spacing: grid.spacing.to_array(), height_range: [zero, zero + 65535.0 * step] };
    encoder.add_text_chunk(PNG_KEYWORD.into(), serde_json::to_string(&scale)?)?;
    encoder.set_compression(Compression::Fast);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer_with_size(1 << 18)?;
    pass(&|share| progress(0.5 + share / 2.0), &mut |heights| {
        stream.write_all(heights.par_iter().map(level).collect::<Vec<_>>().as_flattened())
    })?;
    stream.finish()?;
    Ok(writer.finish()?)
}
