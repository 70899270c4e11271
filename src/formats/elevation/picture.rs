//! PNG, JPEG and other ordinary images. Levels are taken as stored, with no gamma or colour conversion.

use std::io::{BufRead, Cursor, Seek};
use std::sync::Arc;

use glam::{DVec2, UVec2};
use image::codecs::pnm::PnmDecoder;
use image::{ColorType, DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};
use serde::{Deserialize, Serialize};

use super::limits::check_held;
use super::options::SPACINGS;
use super::pixels::Pixels;
use super::raster::{Meaning, Raster};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::RasterFile;
use super::{Band, ReadOptions, SampleType, colour, sidecars};
use crate::formats::FileError;
use crate::formats::density::{DEFLATE_EXPANSION, most_pixels_per_byte};

/// Names the PNG text chunk that holds a `PngScale` as JSON.
pub const PNG_KEYWORD: &str = "billod";

/// What a grey PNG cannot otherwise say.
#[derive(Serialize, Deserialize)]
pub struct PngScale {
    pub spacing: [f64; 2],
    pub height_range: [f64; 2],
}

fn format(source: &RasterFile) -> Option<ImageFormat> {
    // TGA has no signature.
    let by_name = (source.extension() == "tga").then_some(ImageFormat::Tga);
    by_name.or(image::guess_format(&source.head).ok()).filter(ImageFormat::reading_enabled)
}

pub fn recognises(source: &RasterFile) -> bool {
    format(source).is_some()
}

/// A PNG is decoded row by row, unless it is interlaced. The other formats' decoders give only whole images.
pub fn pixels(source: &Arc<RasterFile>) -> Result<Pixels, FileError> {
    if format(source) == Some(ImageFormat::Png) {
        let reader = png_reader(source)?;
        let header = reader.info();
        let size = source.checked_size(header.width.into(), header.height.into())?;
        source.check_claim(size, (8 * DEFLATE_EXPANSION).div_ceil(header.bits_per_pixel() as u64))?;
        if !header.interlaced {
            return png_pixels(source.clone(), size);
        }
    }
    let image = decode_whole(source)?;
    let (size, colour) = (UVec2::new(image.width(), image.height()), image.color());
    Ok(Pixels { size, colour, bytes: Rows::held(Pixels::in_bytes(size, colour), image.into_bytes()) })
}

fn undecodable(source: &RasterFile, error: impl std::fmt::Display) -> FileError {
    source.damaged(format!("cannot decode the image: {error}"))
}

fn png_reader(source: &RasterFile) -> Result<png::Reader<impl BufRead + Seek + Send + use<>>, FileError> {
    let mut decoder = png::Decoder::new(source.bytes.reader());
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.read_info().map_err(|error| undecodable(source, error))
}

fn png_pixels(source: Arc<RasterFile>, size: UVec2) -> Result<Pixels, FileError> {
    use ColorType::{L8, L16, La8, La16, Rgb8, Rgb16, Rgba8, Rgba16};
    let mut reader = png_reader(&source)?;
    let (channels, depth) = reader.output_color_type();
    let is_deep = depth == png::BitDepth::Sixteen;
    let colour = [[L8, La8, Rgb8, Rgba8], [L16, La16, Rgb16, Rgba16]][usize::from(is_deep)][channels.samples() - 1];
    let in_bytes = Pixels::in_bytes(size, colour);
    let mut next = 0;
    let decode = move |first, out: &mut [u8]| {
        let failed = |error| undecodable(&source, error);
        // Until this call succeeds, the reader's place is unknown.
        let mut at = std::mem::replace(&mut next, u32::MAX);
        if first < at {
            reader = png_reader(&source)?;
            at = 0;
            if reader.info().size() != size.into() || reader.output_color_type() != (channels, depth) {
                return Err(source.changed());
            }
        }
        (at..first).try_for_each(|_| reader.next_row().map(drop)).map_err(failed)?;
        for row in out.chunks_mut(in_bytes.x as usize) {
            reader.read_row(row).map_err(failed)?.ok_or_else(|| undecodable(&source, "it has too few rows"))?;
            if is_deep {
                row.as_chunks_mut().0.iter_mut().for_each(|level| *level = u16::from_be_bytes(*level).to_ne_bytes());
            }
        }
        let end = first + (out.len() / in_bytes.x as usize) as u32;
        if end == size.y {
            // Reaches the last checksum.
            reader.next_row().map_err(failed)?;
        }
        next = end;
        Ok(())
    };
    Ok(Pixels { size, colour, bytes: Rows::new(in_bytes, 1, decode).can_skip(false) })
}

fn decode_whole(source: &RasterFile) -> Result<DynamicImage, FileError> {
    let unsupported = |cause: String| source.error(cause).advise("Save it as PNG, JPEG or TIFF");
    let format = format(source).ok_or_else(|| unsupported("not a kind of image that billod reads".into()))?;
    let failed = |error| match error {
        ImageError::Unsupported(_) => unsupported(error.to_string()),
        _ => undecodable(source, error),
    };
    let bytes = &source.read_all()?;
    if format == ImageFormat::Jpeg && !jpeg_is_complete(bytes) {
        return Err(source.damaged("the JPEG stops before its end"));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.no_limits();
    let decoder = reader.into_decoder().map_err(failed)?;
    let (columns, rows) = decoder.dimensions();
    let size = source.checked_size(columns.into(), rows.into())?;
    source.check_claim(size, most_pixels_per_byte(format))?;
    check_held(&source.path, size)?;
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

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions) -> Result<Band, FileError> {
    let (mut raster, rows) = match pnm_top_level(source) {
        Some(top) => unstretched(source, options, top)?,
        None => heights(source, options, pixels(source)?)?,
    };
    if raster.meaning == Meaning::Unknown
        && let Some(scale) = png_scale(source)
    {
        raster.georeference.spacing = Some(DVec2::from(scale.spacing));
        raster.meaning = Meaning::Levels(scale.height_range);
    }
    raster.georeference = sidecars::correct(raster.georeference, source)?;
    colour::place_web_tile(&mut raster, source, options);
    Ok((raster, rows))
}

/// The highest level that a PNM's header allows, unless that fills its bytes.
fn pnm_top_level(source: &RasterFile) -> Option<u32> {
    let decoder = PnmDecoder::new(source.bytes.reader()).ok()?;
    Some(decoder.header().maximal_sample()).filter(|top| ![u8::MAX.into(), u16::MAX.into()].contains(top))
}

/// The decoder stretches levels up to `top` over their whole type, which would make other heights of them.
fn unstretched(source: &Arc<RasterFile>, options: &ReadOptions, top: u32) -> Result<Band, FileError> {
    let (mut raster, rows) = heights(source, &ReadOptions { nodata: None, ..options.clone() }, pixels(source)?)?;
    let Some([_, full]) = raster.kind.limits() else { return Ok((raster, rows)) };
    raster.top_level = Some(top);
    let nodata = options.nodata;
    let stored = move |stretched| {
        let level = (f64::from(stretched) * f64::from(top) / full).round();
        if Some(level) == nodata { f32::NAN } else { level as f32 }
    };
    Ok((raster, rows.map(stored)))
}

fn png_scale(source: &RasterFile) -> Option<PngScale> {
    let reader = png_reader(source).ok()?;
    let chunk = reader.info().uncompressed_latin1_text.iter().find(|chunk| chunk.keyword == PNG_KEYWORD)?;
    let scale: PngScale = serde_json::from_str(&chunk.text).ok()?;
    scale.spacing.iter().all(|metres| SPACINGS.contains(metres)).then_some(scale)
}

/// Heights from one channel, or packed into three. Wholly transparent pixels are voids.
pub fn heights(source: &RasterFile, options: &ReadOptions, mut image: Pixels) -> Result<Band, FileError> {
    let Pixels { size, colour, .. } = image;
    let nodata = options.nodata;
    let (bands, pixel_bytes) = (usize::from(colour.channel_count()), usize::from(colour.bytes_per_pixel()));
    let kind = Pixels::sample_type(colour);
    let (reading, assumption) = colour::choose(source, options, &mut image)?;

    let rows = image.convert(move |row, values: &mut [f32]| {
        match reading {
            colour::ColourCoding::Band(band) => {
                Conversion { bands, band, ..Conversion::new(kind, nodata) }.apply(row, values);
            }
            colour::ColourCoding::Packed(packing) => {
                for (value, pixel) in values.iter_mut().zip(row.chunks_exact(pixel_bytes)) {
                    let metres = packing.metres(pixel) as f32;
                    let is_void = nodata.is_some_and(|nodata| nodata as f32 == metres);
                    *value = if is_void { f32::NAN } else { metres };
                }
            }
        }
        if colour.has_alpha() && reading != colour::ColourCoding::Band(bands - 1) {
            for (value, pixel) in values.iter_mut().zip(row.chunks_exact(pixel_bytes)) {
                if pixel[pixel_bytes - kind.bytes()..].iter().all(|&byte| byte == 0) {
                    *value = f32::NAN;
                }
            }
        }
    });

    let mut raster = Raster::new(source, size, kind);
    if let colour::ColourCoding::Packed(_) = reading {
        raster.kind = SampleType::F32;
        raster.meaning = Meaning::Unpacked;
        raster.georeference.vertical_unit = Some(1.0);
    }
    raster.assumptions.extend(assumption);
    Ok((raster, rows))
}
