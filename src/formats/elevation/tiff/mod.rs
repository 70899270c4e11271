//! GeoTIFF, BigTIFF and COG. A library parses the directory and holds the codecs.

mod blocks;
mod colours;
mod definition;
mod geokeys;
mod overviews;
mod predictor;

use std::path::Path;
use std::sync::Arc;

use glam::UVec2;
use tiff_reader::source::TiffSource;
use tiff_reader::{ExtraSample, Ifd, OpenOptions, ParseBudgets, TiffError, TiffFile};

pub use colours::{read_colours, read_tiff_texture};
pub use overviews::{colour_pyramid, has_overviews_of_colours, height_pyramid};

use super::calibration::Calibration;
use super::georeference::{Georeference, named_unit};

use super::pixels::Pixels;
use super::preview::PREVIEW_CELLS;
use super::raster::{Meaning, Raster, chosen_band};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::RasterFile;
use super::{Band, ReadOptions, SampleType, picture, sidecars};
use crate::formats::{FileError, decimal};
use crate::stream::{ByteSource, file};
use blocks::Blocks;

pub const MASK_SIDECAR: &str = "*.msk";

const SUBFILE_TYPE: u16 = 254;
const OVERVIEW: u64 = 1;
const MASK: u64 = 4;
const LZMA: u16 = 34925;
const JPEG_XL: u16 = 50002;
const JPEG_XL_IN_DNG: u16 = 52546;
const GDAL_METADATA: u16 = 42112;
const GDAL_NODATA: u16 = 42113;
/// Real images have a few dozen.
const MOST_TAGS: usize = 512;

pub fn recognises(source: &RasterFile) -> bool {
    is_tiff(&source.head)
}

pub fn is_tiff(bytes: &[u8]) -> bool {
    matches!(bytes, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions, calibration: Calibration) -> Result<Band, FileError> {
    let tiff = Tiff::open(source)?;
    let image = tiff.image()?;
    if image.has_colours() && image.kind == SampleType::U8 && options.band.is_none() {
        let pixels = Pixels::from_colours(tiff.colours(&mut Vec::new())?);
        let (mut raster, rows) = picture::heights(source, options, pixels)?;
        raster.georeference = raster.georeference.or(tiff.georeference()?);
        return Ok((raster, calibration.apply(rows)));
    }

    let (raster, band, conversion) = tiff.describe(&image, options)?;
    let conversion = conversion.calibrated(calibration);
    let mut rows = image.band(band, conversion);
    if let Some((opacity, _)) = tiff.opacity(Some(band))? {
        rows = rows.masked(opacity);
    } else {
        let is_alike = |overview: &Arc<Blocks>| (overview.kind, overview.bands) == (image.kind, image.bands);
        rows.overview = tiff.overview().filter(is_alike).map(|overview| overview.band(band, conversion).into());
    }
    Ok((raster, rows))
}

/// `holds_no_heights` judges bytes of colour, which may have heights packed in them.
pub fn is_photograph(source: &Arc<RasterFile>, holds_no_heights: impl Fn(Pixels) -> bool) -> Result<bool, FileError> {
    let tiff = Tiff::open(source)?;
    let image = tiff.image()?;
    if image.has_colours() && image.kind == SampleType::U8 && !image.is_ycbcr() {
        return Ok(holds_no_heights(Pixels::from_colours(tiff.colours(&mut Vec::new())?)));
    }
    Ok(image.has_colours() || tiff.is_paletted() || tiff.is_viewshed())
}

pub fn is_grey_bytes(path: &Path) -> bool {
    // An archive is not unpacked just to look.
    let source = file::extension(path).starts_with("tif").then(|| RasterFile::open(path).ok()).flatten();
    let image = source.and_then(|source| Tiff::open(&source).and_then(|tiff| tiff.image()).ok());
    image.is_some_and(|image| image.kind == SampleType::U8 && !image.has_colours())
}

/// The `.msk` that GDAL writes beside a raster of any format: zero for a void. It has one band, or one for each.
pub fn external_mask(
    source: &RasterFile,
    size: UVec2,
    band: Option<u32>,
) -> Result<Option<Rows<'static, f32>>, FileError> {
    let Some(mask) = source.sidecar_raster(MASK_SIDECAR).transpose()? else { return Ok(None) };
    let image = Tiff::open(&mask)?.image()?;
    if image.size != size {
        let cause = format!("its .msk has {}×{} samples, and not {}×{}", image.size.x, image.size.y, size.x, size.y);
        return Err(source.error(cause).advise("Remove that file if it is left from an older raster"));
    }
    let band = (band.unwrap_or(1) as usize).min(image.bands) - 1;
    Ok(Some(mask.guard(image.band(band, Conversion::new(image.kind, None)))))
}

/// Our bytes, as the library asks for them.
struct TiffBytes(ByteSource);

impl TiffBytes {
    fn read(bytes: &ByteSource, offset: u64, len: usize) -> Result<Vec<u8>, TiffError> {
        bytes.read_at(offset, len).map_err(|error| match error.kind() {
            std::io::ErrorKind::InvalidData => {
                TiffError::OffsetOutOfBounds { offset, length: len as u64, data_len: bytes.len() }
            }
            _ => TiffError::Io(error, String::new()),
        })
    }
}

impl TiffSource for TiffBytes {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_exact_at(&self, offset: u64, len: usize) -> Result<Vec<u8>, TiffError> {
        Self::read(&self.0, offset, len)
    }
}

struct Tiff<'a> {
    source: &'a Arc<RasterFile>,
    file: Arc<TiffFile>,
    /// The index of the full-size image, among overviews and masks.
    main: usize,
}

impl<'a> Tiff<'a> {
    fn open(source: &'a Arc<RasterFile>) -> Result<Self, FileError> {
        // Any number of tags can point to the same bytes, and each gets a copy. Twice the file leaves room for a few.
        let tag_bytes = (2 * source.len()).max(1 << 24) as usize;
        let options = OpenOptions {
            parse_budgets: ParseBudgets {
                max_ifd_entries: MOST_TAGS,
                max_tag_value_bytes: tag_bytes,
                max_metadata_value_bytes: tag_bytes,
                ..Default::default()
            },
            // Each block is decoded once, so a cache would only cost.
            block_cache_bytes: 0,
            block_cache_slots: 0,
            decode_output_bytes: usize::MAX,
        };
        let file = TiffFile::from_source_with_options(Arc::new(TiffBytes(source.bytes.clone())), options)
            .map_err(|error| failure(source, error))?;
        let main = file.ifds().iter().position(|ifd| subfile_type(ifd) & (OVERVIEW | MASK) == 0).unwrap_or(0);
        file.ifd(main).map_err(|_| source.damaged("the TIFF holds no image"))?;
        Ok(Self { source, file: file.into(), main })
    }

    fn ifd(&self) -> &Ifd {
        &self.file.ifds()[self.main]
    }

    fn image(&self) -> Result<Arc<Blocks>, FileError> {
        Blocks::new(self.source, &self.file, self.ifd())
    }

    /// What it says of the band that holds the heights, that band's index, and how its stored values are read.
    fn describe(&self, image: &Blocks, options: &ReadOptions) -> Result<(Raster, usize, Conversion), FileError> {
        let band = chosen_band(self.source, options, image.bands)?;
        let stated = |role| self.band_metadata(band, role);
        let number = |role| decimal::parse(&stated(role)?);
        let plain = Raster::new(self.source, image.size, image.kind);
        let mut raster = Raster { georeference: self.georeference()?, top_level: image.top_level(), ..plain };
        if raster.georeference.map_from_sample.is_some() || raster.georeference.vertical_unit.is_some() {
            raster.meaning = Meaning::Heights;
        }
        raster.state_height_unit(stated("unittype").as_deref().and_then(named_unit));
        let vertical_axis = if image.bands == 1 { geokeys::calibration(self.ifd()) } else { None };
        raster.calibration = Calibration::stated(number("scale"), number("offset")).or(vertical_axis);
        let conversion = Conversion::new(image.kind, options.nodata.or(self.nodata()));
        raster.has_nodata = conversion.nodata.is_some();
        if options.band.is_none() && image.bands > 1 + usize::from(self.alpha_band().is_some()) {
            raster.assume_first_band(image.bands);
        }
        Ok((raster, band, conversion))
    }

    /// The smallest that is about as fine as a preview.
    fn overview(&self) -> Option<Arc<Blocks>> {
        let side = |ifd: &&Ifd| ifd.width().max(ifd.height());
        let least = (PREVIEW_CELLS * 3 / 4).min(side(&self.ifd()) / 2);
        let suits = |ifd: &&Ifd| subfile_type(ifd) == OVERVIEW && side(ifd) >= least;
        Blocks::new(self.source, &self.file, self.file.ifds().iter().filter(suits).min_by_key(side)?).ok()
    }

    fn georeference(&self) -> Result<Georeference, FileError> {
        let (stated, is_placed) = geokeys::read(self.ifd());
        // A pixel size alone gives way to a world file.
        let map_from_sample = if is_placed { stated.map_from_sample } else { None };
        let found = sidecars::correct(Georeference { map_from_sample, ..stated.clone() }, self.source)?;
        Ok(Georeference { map_from_sample: found.map_from_sample.or(stated.in_degrees().map_from_sample), ..found })
    }

    /// Spellings of NaN and infinity that do not parse need no value: they are voids anyway.
    fn nodata(&self) -> Option<f64> {
        text(self.ifd(), GDAL_NODATA).map(|text| decimal::parse(text.trim_matches('\0')).unwrap_or(f64::NAN))
    }

    fn band_metadata(&self, band: usize, role: &str) -> Option<String> {
        let xml = roxmltree::Document::parse(text(self.ifd(), GDAL_METADATA)?.trim_matches('\0')).ok()?;
        let band = band.to_string();
        let item = xml
            .descendants()
            .find(|item| item.attribute("sample") == Some(&band) && item.attribute("role") == Some(role));
        item?.text().map(String::from)
    }

    fn alpha_band(&self) -> Option<usize> {
        let extras = self.ifd().extra_samples().ok()?;
        let is_alpha = |extra: &_| matches!(extra, ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha);
        Some(
            usize::from(self.ifd().samples_per_pixel()).checked_sub(extras.len())?
                + extras.iter().position(is_alpha)?,
        )
    }

    /// The file's mask, or an alpha band other than `except`, and whether that is in bytes.
    fn opacity(&self, except: Option<usize>) -> Result<Option<(Rows<'static, f32>, bool)>, FileError> {
        let mask =
            self.file.ifds().iter().find(|ifd| subfile_type(ifd) == MASK && dimensions(ifd) == dimensions(self.ifd()));
        let alpha = self.alpha_band().filter(|&band| Some(band) != except).map(|band| (self.ifd(), band));
        let Some((ifd, band)) = mask.map(|mask| (mask, 0)).or(alpha) else { return Ok(None) };
        let blocks = Blocks::new(self.source, &self.file, ifd)?;
        let is_byte = ifd.bits_per_sample().is_ok_and(|bits| bits.first() == Some(&8));
        Ok(Some((blocks.band(band, Conversion::new(blocks.kind, None)), is_byte)))
    }
}

fn dimensions(ifd: &Ifd) -> UVec2 {
    UVec2::new(ifd.width(), ifd.height())
}

fn subfile_type(ifd: &Ifd) -> u64 {
    ifd.tag(SUBFILE_TYPE).and_then(|tag| tag.value.as_u64()).unwrap_or(0)
}

fn text(ifd: &Ifd, tag: u16) -> Option<&str> {
    ifd.tag(tag)?.value.as_str()
}

fn failure(source: &RasterFile, error: TiffError) -> FileError {
    match error {
        TiffError::UnsupportedCompression(LZMA) => unsupported(source, "unsupported compression: LZMA"),
        TiffError::UnsupportedCompression(JPEG_XL | JPEG_XL_IN_DNG) => {
            unsupported(source, "unsupported compression: JPEG XL")
        }
        TiffError::UnsupportedCompression(_)
        | TiffError::UnsupportedPredictor(_)
        | TiffError::UnsupportedBitsPerSample(_)
        | TiffError::UnsupportedSampleFormat(_) => unsupported(source, error),
        TiffError::Truncated { .. } | TiffError::OffsetOutOfBounds { .. } => {
            source.damaged(format!("the TIFF is cut short at {} bytes", source.len()))
        }
        TiffError::Io(error, _) => FileError::of_read(&source.path, error),
        _ => source.damaged(error),
    }
}

fn unsupported(source: &RasterFile, cause: impl std::fmt::Display) -> FileError {
    source.error(cause).advise("Convert it with `gdal_translate -ot Float32 -co COMPRESS=DEFLATE FILE out.tif`")
}
