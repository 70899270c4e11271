//! GeoTIFF, BigTIFF and COG. A library parses the directory and holds the codecs.

mod blocks;
mod colours;
mod geokeys;
mod predictor;

use glam::UVec2;
use tiff_reader::{ExtraSample, Ifd, OpenOptions, TiffError, TiffFile};

pub use colours::read_colours;

use super::georeference::{Georeference, named_unit};
use super::raster::{Meaning, Raster, chosen_band};
use super::samples::{Conversion, number};
use super::source::Source;
use super::{Encoding, Progress, ReadOptions, SampleType, picture, sidecars};
use crate::formats::FileError;
use blocks::Blocks;

const SUBFILE_TYPE: u16 = 254;
const OVERVIEW: u64 = 1;
const MASK: u64 = 4;
const GDAL_METADATA: u16 = 42112;
const GDAL_NODATA: u16 = 42113;

pub fn recognises(source: &Source) -> bool {
    matches!(source.head[..], [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

pub fn read(source: &Source, options: &ReadOptions, progress: Progress) -> Result<Raster, FileError> {
    let tiff = Tiff::open(source)?;
    let image = tiff.image()?;
    let georeference = tiff.georeference()?;
    if image.has_colours() && image.kind == SampleType::U8 && options.band.is_none() {
        let mut raster = picture::heights(source, options, &tiff.colours(&mut Vec::new())?.into())?;
        raster.georeference = raster.georeference.or(georeference);
        return Ok(raster);
    }

    let band = chosen_band(source, options, image.bands)?;
    let stated = |role| tiff.band_metadata(band, role);
    let vertical_unit = stated("unittype").and_then(named_unit).or(georeference.vertical_unit);
    let (scale, offset) = (stated("scale").and_then(number), stated("offset").and_then(number));
    let (scale, offset) = (scale.unwrap_or(1.0), offset.unwrap_or(0.0));
    let is_scaled = (scale, offset) != (1.0, 0.0) && options.encoding != Some(Encoding::Grey);
    let mut conversion = Conversion::new(image.kind, options.nodata.or(tiff.nodata()));
    if is_scaled {
        conversion.scale = options.height_scale.unwrap_or(scale * vertical_unit.unwrap_or(1.0));
        conversion.offset = offset * vertical_unit.unwrap_or(1.0);
    }

    let mut values = image.read_band(band, conversion, progress)?;
    if let Some(opacity) = tiff.opacity(Some(band))? {
        values.iter_mut().zip(opacity).filter(|(_, opacity)| *opacity == 0).for_each(|(value, _)| *value = f32::NAN);
    }
    let mut raster = Raster::new(image.size, values, image.kind);
    raster.has_nodata = conversion.nodata.is_some();
    raster.georeference = Georeference { vertical_unit, ..georeference };
    if is_scaled {
        raster.meaning = Meaning::Scaled;
        if options.height_scale.is_none() {
            let Conversion { scale, offset, .. } = conversion;
            raster.assume(format!(
                "Heights are the stored values × {scale} {offset:+} m, as the file states; \
                 change that with --height-scale."
            ));
        }
    } else if georeference.map_from_sample.is_some() || vertical_unit.is_some() {
        raster.meaning = Meaning::Heights;
    }
    if options.band.is_none() && image.bands > 1 + usize::from(tiff.alpha_band().is_some()) {
        raster.assume(format!("Band 1 of {} is taken as the heights; choose another with --band.", image.bands));
    }
    Ok(raster)
}

struct Tiff<'a> {
    source: &'a Source,
    file: TiffFile,
    /// The index of the full-size image, among overviews and masks.
    main: usize,
}

impl<'a> Tiff<'a> {
    fn open(source: &'a Source) -> Result<Self, FileError> {
        // Each block is decoded once, so a cache would only cost.
        let options = OpenOptions {
            block_cache_bytes: 0,
            block_cache_slots: 0,
            decode_output_bytes: usize::MAX,
            ..Default::default()
        };
        let file = TiffFile::from_source_with_options(source.bytes.clone(), options)
            .map_err(|error| failure(source, error))?;
        let main = file.ifds().iter().position(|ifd| subfile_type(ifd) & (OVERVIEW | MASK) == 0).unwrap_or(0);
        file.ifd(main).map_err(|_| source.damaged("the TIFF holds no image"))?;
        Ok(Self { source, file, main })
    }

    fn ifd(&self) -> &Ifd {
        &self.file.ifds()[self.main]
    }

    fn image(&self) -> Result<Blocks<'_>, FileError> {
        Blocks::new(self.source, &self.file, self.ifd())
    }

    fn georeference(&self) -> Result<Georeference, FileError> {
        sidecars::complete(geokeys::read(self.ifd()), self.source)
    }

    /// Spellings of NaN and infinity that do not parse need no value: they are voids anyway.
    fn nodata(&self) -> Option<f64> {
        text(self.ifd(), GDAL_NODATA).map(|text| number(text.trim_matches('\0')).unwrap_or(f64::NAN))
    }

    fn band_metadata(&self, band: usize, role: &str) -> Option<&str> {
        let wanted = [format!("sample=\"{band}\""), format!("role=\"{role}\"")];
        let mut items = sidecars::elements(text(self.ifd(), GDAL_METADATA)?, "Item");
        items.find(|(attributes, _)| wanted.iter().all(|part| attributes.contains(part))).map(|(_, text)| text)
    }

    fn alpha_band(&self) -> Option<usize> {
        let extras = self.ifd().extra_samples().ok()?;
        let is_alpha = |extra: &_| matches!(extra, ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha);
        Some(
            usize::from(self.ifd().samples_per_pixel()).checked_sub(extras.len())?
                + extras.iter().position(is_alpha)?,
        )
    }

    /// From 0 to 255 for each pixel, if the file has a mask, or an alpha band other than `except`.
    fn opacity(&self, except: Option<usize>) -> Result<Option<Vec<u8>>, FileError> {
        let size = |ifd: &Ifd| UVec2::new(ifd.width(), ifd.height());
        let mask = self.file.ifds().iter().find(|ifd| subfile_type(ifd) == MASK && size(ifd) == size(self.ifd()));
        let alpha = self.alpha_band().filter(|&band| Some(band) != except).map(|band| (self.ifd(), band));
        let Some((ifd, band)) = mask.map(|mask| (mask, 0)).or(alpha) else { return Ok(None) };
        let blocks = Blocks::new(self.source, &self.file, ifd)?;
        let values = blocks.read_band(band, Conversion::new(blocks.kind, None), &|_| {})?;
        // Programs disagree on which value is opaque in types other than bytes.
        let is_byte = ifd.bits_per_sample().is_ok_and(|bits| bits.first() == Some(&8));
        let opaque = if is_byte { 255.0 } else { values.iter().copied().fold(f32::MIN_POSITIVE, f32::max) };
        Ok(Some(values.iter().map(|value| (value / opaque * 255.0).ceil() as u8).collect()))
    }
}

fn subfile_type(ifd: &Ifd) -> u64 {
    ifd.tag(SUBFILE_TYPE).and_then(|tag| tag.value.as_u64()).unwrap_or(0)
}

fn text(ifd: &Ifd, tag: u16) -> Option<&str> {
    ifd.tag(tag)?.value.as_str()
}

fn failure(source: &Source, error: TiffError) -> FileError {
    match error {
        TiffError::UnsupportedCompression(34925) => unsupported(source, "unsupported compression: LZMA"),
        TiffError::UnsupportedCompression(50002 | 52546) => unsupported(source, "unsupported compression: JPEG XL"),
        TiffError::UnsupportedCompression(_)
        | TiffError::UnsupportedPredictor(_)
        | TiffError::UnsupportedBitsPerSample(_)
        | TiffError::UnsupportedSampleFormat(_) => unsupported(source, error),
        TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. } => {
            source.damaged(format!("the TIFF is cut short at {} bytes", source.len()))
        }
        _ => source.damaged(error),
    }
}

fn unsupported(source: &Source, cause: impl std::fmt::Display) -> FileError {
    source.error(cause).advise("Convert it with `gdal_translate -ot Float32 -co COMPRESS=DEFLATE FILE out.tif`")
}
