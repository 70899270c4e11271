//! PNG, JPEG and other ordinary images. Levels are taken as stored, with no gamma or colour conversion.

use std::io::Cursor;

use glam::{DVec2, UVec2};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::options::SPACINGS;
use super::progress::{Progress, Watched};
use super::raster::{Meaning, Raster};
use super::samples::Conversion;
use super::source::Source;
use super::{ReadOptions, SampleType, colour, sidecars};
use crate::formats::FileError;

/// Names the PNG text chunk that holds a `PngScale` as JSON.
pub const PNG_KEYWORD: &str = "billod";

/// What a grey PNG cannot otherwise say.
#[derive(Serialize, Deserialize)]
pub struct PngScale {
    pub spacing: [f64; 2],
    pub height_range: [f64; 2],
}

fn format(source: &Source) -> Option<ImageFormat> {
    // TGA has no signature.
    let by_name = (source.extension() == "tga").then_some(ImageFormat::Tga);
    by_name.or(image::guess_format(&source.head).ok()).filter(ImageFormat::reading_enabled)
}

pub fn recognises(source: &Source) -> bool {
    format(source).is_some()
}

pub fn decode(source: &Source, bytes: &[u8], progress: Progress) -> Result<DynamicImage, FileError> {
    let unsupported = |cause: String| source.error(cause).advise("Save it as PNG, JPEG or TIFF");
    let format = format(source).ok_or_else(|| unsupported("not a kind of image that billod reads".into()))?;
    let failed = |error| match error {
        ImageError::Unsupported(_) => unsupported(error.to_string()),
        _ => source.damaged(format!("cannot decode the image: {error}")),
    };
    if format == ImageFormat::Jpeg && !jpeg_is_complete(bytes) {
        return Err(source.damaged("the JPEG stops before its end"));
    }
    let mut reader = ImageReader::with_format(Watched::new(bytes, progress), format);
    reader.no_limits();
    let decoder = reader.into_decoder().map_err(failed)?;
    let (columns, rows) = decoder.dimensions();
    let size = source.checked_size(columns.into(), rows.into())?;
    // A blank WebP of any size takes a few bytes.
    if format != ImageFormat::WebP {
        source.check_claim(size)?;
    }
    DynamicImage::from_decoder(decoder).map_err(failed)
}

/// The decoder fills in the rest of a cut JPEG and says nothing.
fn jpeg_is_complete(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    // Segments are skipped whole, as one may hold a thumbnail with an end marker of its own.
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, ..] = *rest
        && marker < 0xff
        && marker != START_OF_SCAN
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    memchr::memmem::rfind(rest, &[0xff, 0xd9]).is_some()
}

pub fn read(source: &Source, options: &ReadOptions, progress: Progress) -> Result<Raster, FileError> {
    let bytes = source.read_all()?;
    let mut raster = heights(source, options, &decode(source, &bytes, progress)?)?;
    if let Some(scale) = png_scale(&bytes).filter(|_| raster.meaning == Meaning::Unknown) {
        raster.georeference.spacing = Some(DVec2::from(scale.spacing));
        raster.meaning = Meaning::Levels(scale.height_range);
    }
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    colour::place_web_tile(&mut raster, source, options);
    Ok(raster)
}

fn png_scale(bytes: &[u8]) -> Option<PngScale> {
    let reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let chunk = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == PNG_KEYWORD)?;
    let scale: PngScale = serde_json::from_str(&chunk.text).ok()?;
    scale.spacing.iter().all(|metres| SPACINGS.contains(metres)).then_some(scale)
}

/// Heights from one channel, or packed into three. Wholly transparent pixels are voids.
pub fn heights(source: &Source, options: &ReadOptions, image: &DynamicImage) -> Result<Raster, FileError> {
    let (size, colour) = (UVec2::new(image.width(), image.height()), image.color());
    let (bands, pixel_bytes) = (usize::from(colour.channel_count()), usize::from(colour.bytes_per_pixel()));
    let kind = match pixel_bytes / bands {
        1 => SampleType::U8,
        2 => SampleType::U16,
        _ => SampleType::F32,
    };
    let (reading, assumption) = colour::choose(source, options, image)?;

    let mut values = source.allocate(size)?;
    let rows = image.as_bytes().par_chunks(size.x as usize * pixel_bytes);
    values.par_chunks_mut(size.x as usize).zip(rows).for_each(|(values, row)| {
        match reading {
            colour::Reading::Band(band) => {
                Conversion { bands, band, ..Conversion::new(kind, options.nodata) }.apply(row, values);
            }
            colour::Reading::Packed(packing) => {
                for (value, pixel) in values.iter_mut().zip(row.chunks_exact(pixel_bytes)) {
                    let metres = packing.metres(pixel) as f32;
                    let is_void = options.nodata.is_some_and(|nodata| nodata as f32 == metres);
                    *value = if is_void { f32::NAN } else { metres };
                }
            }
        }
        if colour.has_alpha() && reading != colour::Reading::Band(bands - 1) {
            for (value, pixel) in values.iter_mut().zip(row.chunks_exact(pixel_bytes)) {
                if pixel[pixel_bytes - kind.bytes()..].iter().all(|&byte| byte == 0) {
                    *value = f32::NAN;
                }
            }
        }
    });

    let mut raster = Raster::new(size, values, kind);
    if let colour::Reading::Packed(_) = reading {
        (raster.kind, raster.meaning, raster.georeference.vertical_unit) =
            (SampleType::F32, Meaning::Unpacked, Some(1.0));
    }
    raster.assumptions.extend(assumption);
    Ok(raster)
}
