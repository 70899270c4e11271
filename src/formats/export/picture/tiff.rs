//! RGB and RGBA TIFF in deflated strips, with GeoTIFF's tags for a map.

use std::io::{self, Seek, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rayon::prelude::*;
use tiff_reader::{Tag, TagValue};

use super::super::tiff::{directory, header, offsets, placing_tags};
use super::{Bands, PictureHeader, without_alpha};

/// Every band but the last is whole strips.
const STRIP_ROWS: usize = 8;
/// Even if they don't shrink at all, these end below the 4 GiB that a plain TIFF can address.
const MOST_PLAIN_BYTES: u64 = 4_000_000_000;

pub(super) fn write(mut out: impl Write + Seek, picture: &PictureHeader, bands: Bands) -> io::Result<()> {
    let (size, channels) = (picture.size, if picture.has_alpha { 4 } else { 3 });
    let is_big = size.as_u64vec2().element_product() * channels as u64 > MOST_PLAIN_BYTES;
    out.write_all(&header(0, is_big))?;
    let mut end = out.stream_position()?;
    let (mut starts, mut lengths) = (Vec::new(), Vec::new());
    picture.each_band(bands, |band| {
        let strips = band.par_chunks(STRIP_ROWS * size.x as usize * 4).map(|rgba| {
            deflated(if picture.has_alpha { rgba.to_vec() } else { without_alpha(rgba) }, size.x as usize, channels)
        });
        for strip in strips.collect::<io::Result<Vec<_>>>()? {
            out.write_all(&strip)?;
            starts.push(end);
            lengths.push(strip.len() as u64);
            end += strip.len() as u64;
        }
        Ok(())
    })?;

    let (short, long) = (|value| TagValue::Short(vec![value]), |value| TagValue::Long(vec![value]));
    let resolution = TagValue::Rational(vec![picture.dpi.map_or([1, 1], |dpi| [(dpi * 100.0).round() as u32, 100])]);
    let mut tags = vec![
        Tag::new(256, long(size.x)),                        // ImageWidth
        Tag::new(257, long(size.y)),                        // ImageLength
        Tag::new(258, TagValue::Short(vec![8; channels])),  // BitsPerSample
        Tag::new(259, short(8)),                            // Compression: deflate
        Tag::new(262, short(2)),                            // PhotometricInterpretation: RGB
        Tag::new(273, offsets(starts, is_big)),             // StripOffsets
        Tag::new(277, short(channels as u16)),              // SamplesPerPixel
        Tag::new(278, long(STRIP_ROWS as u32)),             // RowsPerStrip
        Tag::new(279, offsets(lengths, is_big)),            // StripByteCounts
        Tag::new(282, resolution.clone()),                  // XResolution
        Tag::new(283, resolution),                          // YResolution
        Tag::new(296, short(picture.dpi.map_or(1, |_| 2))), // ResolutionUnit: none, or the inch
        Tag::new(317, short(2)),                            // Predictor: horizontal differences
    ];
    tags.extend(picture.has_alpha.then(|| Tag::new(338, short(2)))); // ExtraSamples: straight alpha
    tags.extend(picture.map.into_iter().flat_map(placing_tags));
    // A directory starts on an even byte.
    let start = end.next_multiple_of(2);
    out.write_all(&vec![0; (start - end) as usize])?;
    out.write_all(&directory(&tags, start, is_big))?;
    out.rewind()?;
    out.write_all(&header(start, is_big))
}

fn deflated(mut strip: Vec<u8>, width: usize, channels: usize) -> io::Result<Vec<u8>> {
    for row in strip.chunks_mut(width * channels) {
        for place in (channels..row.len()).rev() {
            row[place] = row[place].wrapping_sub(row[place - channels]);
        }
    }
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(&strip)?;
    encoder.finish()
}
