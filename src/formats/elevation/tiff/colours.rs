//! A TIFF as a picture: 8-bit colours as they are, and deeper samples brought into their range.

use std::path::Path;
use std::sync::Arc;

use glam::UVec2;
use rayon::prelude::*;
use tiff_reader::ExtraSample::AssociatedAlpha;
use tiff_reader::PhotometricInterpretation::{MinIsBlack, MinIsWhite, Palette, Rgb};

use super::super::SampleType;
use super::super::georeference::Georeference;
use super::super::numbers::brief;
use super::super::rows::{RowWindow, Rows};
use super::super::samples::Conversion;
use super::super::source::RasterFile;
use super::blocks::Blocks;
use super::{Tiff, failure, text};
use crate::formats::{FileError, viewshed};

/// Rows that the library is asked for at once, where blocks are shorter.
const BAND_ROWS: u32 = 32;
/// About how many samples of each band set the exposure.
const METERED: usize = 1 << 16;
/// The share of them that may be blacker than black, and the share that may be whiter than white.
const CLIPPED: f32 = 0.005;

type Colours = Rows<'static, [u8; 4]>;

/// The picture and its place. Adds any assumption made.
pub fn read_colours(
    source: &Arc<RasterFile>,
    assumptions: &mut Vec<String>,
) -> Result<(Colours, Georeference), FileError> {
    let tiff = Tiff::open(source)?;
    Ok((tiff.colours(assumptions)?, tiff.georeference()?))
}

/// A model's texture. Its samples span their type's whole range, which a sensor's need not.
pub fn read_tiff_texture(path: &Path, bytes: Vec<u8>) -> Result<Colours, FileError> {
    let source = Arc::new(RasterFile::without_head(path, bytes.into()));
    let tiff = Tiff::open(&source)?;
    let image = tiff.image()?;
    let white = match image.kind {
        SampleType::U16 => Some(image.top_level().map_or(u16::MAX.into(), |level| level as f32)),
        SampleType::F16 | SampleType::F32 | SampleType::F64 => Some(1.0),
        _ => None,
    };
    tiff.colours_up_to(white, &mut Vec::new())
}

/// The bytes in a pixel that the library has decoded, and which of them are its red, green and blue.
pub(super) fn decoded_channels(layout: &tiff_reader::RasterLayout) -> (usize, [usize; 3]) {
    let (bands, depth) = (layout.samples_per_pixel, layout.bytes_per_sample);
    let high_byte = if cfg!(target_endian = "little") { depth - 1 } else { 0 };
    (bands * depth, if bands >= 3 { [0, 1, 2] } else { [0; 3] }.map(|band| band * depth + high_byte))
}

/// Transparent if all three are voids.
#[inline]
pub(super) fn exposed(levels: [f32; 3], [black, white]: [f32; 2]) -> [u8; 4] {
    let [red, green, blue] = levels.map(|level| ((level - black) / (white - black) * 255.0 + 0.5) as u8);
    [red, green, blue, if levels.iter().all(|level| level.is_nan()) { 0 } else { 255 }]
}

impl Tiff<'_> {
    /// Transparent wherever the file has a mask, an alpha band, nodata or no block.
    pub(super) fn colours(&self, assumptions: &mut Vec<String>) -> Result<Colours, FileError> {
        self.colours_up_to(None, assumptions)
    }

    /// Unless `white` is given, it is found from the samples, where they are not bytes.
    fn colours_up_to(&self, white: Option<f32>, assumptions: &mut Vec<String>) -> Result<Colours, FileError> {
        let image = self.image()?;
        let colours = match image.kind {
            _ if self.is_viewshed() => self
                .join_bands(&image, 0.0, 255.0)
                .map(|[value, .., alpha]| if alpha == 0 { [0; 4] } else { viewshed::tint(value) }),
            SampleType::U8 if self.needs_own_decoder(&image) => self.join_bands(&image, 0.0, 255.0),
            kind if kind == SampleType::U8 || self.is_paletted() => self.decode_colours(&image)?,
            _ if let Some(white) = white => self.join_bands(&image, 0.0, white),
            _ => {
                let [black, white] = self.exposure(&image, assumptions)?;
                self.join_bands(&image, black, white)
            }
        };
        let Some((mut opacity, is_byte)) = self.opacity(None)? else { return Ok(colours) };
        // Programs disagree on which value is opaque in types other than bytes.
        let mut opaque = if is_byte { 255.0 } else { white.unwrap_or(f32::MIN_POSITIVE) };
        if !is_byte && white.is_none() {
            opacity.pass(&|_| {}, |_, values| {
                opaque = values.iter().copied().fold(opaque, f32::max);
                Ok(())
            })?;
        }
        let is_premultiplied = self.is_premultiplied();
        Ok(colours.zip(opacity, move |[colour @ .., alpha], value| {
            *alpha = (*alpha).min((value / opaque * 255.0).ceil() as u8);
            if is_premultiplied && *alpha > 0 {
                *colour = colour.map(|level| (f32::from(level) * 255.0 / f32::from(*alpha) + 0.5) as u8);
            }
        }))
    }

    pub(super) fn is_paletted(&self) -> bool {
        self.ifd().photometric_interpretation_enum() == Some(Palette)
    }

    pub(super) fn is_premultiplied(&self) -> bool {
        self.ifd().extra_samples().is_ok_and(|extras| extras.contains(&AssociatedAlpha))
    }

    /// The two ends of a range of values, with the one that is black first.
    pub(super) fn black_and_white(&self, [low, high]: [f32; 2]) -> [f32; 2] {
        if self.ifd().photometric_interpretation_enum() == Some(MinIsWhite) { [high, low] } else { [low, high] }
    }

    pub(super) fn is_viewshed(&self) -> bool {
        text(self.ifd(), viewshed::DESCRIPTION_TAG).is_some_and(|text| text.starts_with(viewshed::DESCRIPTION))
    }

    /// Some programs leave out a tile's rows below the image. The library refuses that, and our decoder does not.
    fn needs_own_decoder(&self, image: &Blocks) -> bool {
        let last_row = || self.file.read_decoded_window_bytes_from_ifd(self.ifd(), image.size.y as usize - 1, 0, 1, 1);
        matches!(self.ifd().photometric_interpretation_enum(), Some(Rgb | MinIsBlack | MinIsWhite))
            && self.ifd().is_tiled()
            && image.is_plain()
            && last_row().is_err()
    }

    /// Red, green and blue, or grey.
    fn planes(&self, image: &Arc<Blocks>) -> impl Iterator<Item = Rows<'static, f32>> {
        let conversion = Conversion::new(image.kind, self.nodata());
        (0..if image.bands >= 3 { 3 } else { 1 }).map(move |band| image.band(band, conversion))
    }

    /// The library turns palettes, YCbCr and CMYK into RGB.
    fn decode_colours(&self, image: &Arc<Blocks>) -> Result<Colours, FileError> {
        let failed = |error| failure(self.source, error);
        let layout = self.ifd().decoded_raster_layout().map_err(failed)?;
        let (pixel_bytes, channels) = decoded_channels(&layout);
        let nodata = self.nodata().filter(|nodata| (0.0..=65535.0).contains(nodata));
        let void = match self.ifd().color_map().map_err(failed)?.filter(|_| self.is_paletted()) {
            Some(_) => None,
            None => nodata.and_then(|nodata| u8::try_from(nodata as u16).ok()).map(|level| [level; 3]),
        };

        let (columns, band_rows) = (image.size.x as usize, BAND_ROWS.next_multiple_of(image.block.y));
        let (source, file, main, blocks) = (self.source.clone(), self.file.clone(), self.main, image.clone());
        let decode_band = move |top: usize, pixels: &mut [[u8; 4]]| {
            let bytes =
                file.read_decoded_window_bytes_from_ifd(&file.ifds()[main], top, 0, pixels.len() / columns, columns);
            let bytes = bytes.map_err(|error| failure(&source, error))?;
            for (pixel, stored) in pixels.iter_mut().zip(bytes.chunks_exact(pixel_bytes)) {
                let [red, green, blue] = channels.map(|at| stored[at]);
                *pixel = [red, green, blue, if void == Some([red, green, blue]) { 0 } else { 255 }];
            }
            for (y, row) in (top as u32..).zip(pixels.chunks_mut(columns)) {
                let parts = (0..).step_by(blocks.block.x as usize).zip(row.chunks_mut(blocks.block.x as usize));
                parts.filter(|(x, _)| blocks.is_absent(UVec2::new(*x, y))).for_each(|(_, part)| part.fill([0; 4]));
            }
            Ok(())
        };
        let colours = Rows::new(image.size, band_rows, move |first, pixels| {
            let parts = pixels.par_chunks_mut(columns * band_rows as usize).enumerate();
            parts.try_for_each(|(index, part)| decode_band(first as usize + index * band_rows as usize, part))
        });
        if nodata.is_none() || !self.is_paletted() {
            return Ok(colours);
        }
        let indices = image.band(0, Conversion::new(image.kind, nodata));
        Ok(colours.zip(indices, |pixel, index| pixel[3] = if index.is_nan() { 0 } else { pixel[3] }))
    }

    /// The values to show as black and white. Sensors fill only a part of their type's range, and would look black if it
    /// were all shown.
    pub(super) fn exposure(&self, image: &Arc<Blocks>, assumptions: &mut Vec<String>) -> Result<[f32; 2], FileError> {
        let stride = (image.size.x as usize * image.size.y as usize / METERED) | 1;
        let mut levels: Vec<f32> = Vec::new();
        for mut plane in self.planes(image) {
            plane.pass(&|_| {}, |_, values| {
                levels.extend(values.iter().step_by(stride).copied());
                Ok(())
            })?;
        }
        levels.retain(|level| !level.is_nan());
        levels.sort_unstable_by(f32::total_cmp);
        let level = |share: f32| levels.get((levels.len() as f32 * share) as usize).copied().unwrap_or(0.0);
        let (darkest, brightest) = (level(CLIPPED).min(0.0), level(1.0 - CLIPPED));
        let usual_white = [1.0, 255.0, 65535.0].into_iter().find(|&white| (white / 3.0..=white).contains(&brightest));
        let (black, white) = usual_white.map_or((darkest, brightest), |white| (0.0, white));

        if usual_white.is_none() {
            let (black, white) = (brief(black.into()), brief(white.into()));
            assumptions.push(format!(
                "The image's values from {black} to {white} are shown as black to white; \
                 save it in 8 bits to choose others."
            ));
        }
        Ok([black, white])
    }

    fn join_bands(&self, image: &Arc<Blocks>, low: f32, high: f32) -> Colours {
        let [black, white] = self.black_and_white([low, high]);
        let mut planes: Vec<_> = self.planes(image).map(RowWindow::new).collect();
        Rows::new(image.size, image.block.y, move |first, pixels: &mut [[u8; 4]]| {
            let planes: Vec<_> =
                planes.iter_mut().map(|plane| plane.beside(first, pixels.len())).collect::<Result<_, _>>()?;
            pixels.par_iter_mut().enumerate().with_min_len(1 << 14).for_each(|(index, pixel)| {
                *pixel = exposed([0, 1, 2].map(|band| planes[band % planes.len()][index]), [black, white]);
            });
            Ok(())
        })
    }
}
