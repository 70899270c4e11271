//! A TIFF as a picture: 8-bit colours as they are, and deeper samples brought into their range.

use glam::UVec2;
use image::RgbaImage;
use rayon::prelude::*;
use tiff_reader::PhotometricInterpretation::{MinIsWhite, Palette};

use super::super::SampleType;
use super::super::georeference::Georeference;
use super::super::raster::brief;
use super::super::samples::Conversion;
use super::super::source::Source;
use super::blocks::Blocks;
use super::{Tiff, failure};
use crate::formats::FileError;

/// The picture and its place. Adds any assumption made.
pub fn read_colours(source: &Source, assumptions: &mut Vec<String>) -> Result<(RgbaImage, Georeference), FileError> {
    let tiff = Tiff::open(source)?;
    Ok((tiff.colours(assumptions)?, tiff.georeference()?))
}

impl Tiff<'_> {
    /// Transparent wherever the file has a mask, an alpha band, nodata or no block.
    pub(super) fn colours(&self, assumptions: &mut Vec<String>) -> Result<RgbaImage, FileError> {
        let image = self.image()?;
        let mut pixels = self.source.allocate::<[u8; 4]>(image.size)?;
        if image.kind == SampleType::U8 || self.is_paletted() {
            self.decode_colours(&image, &mut pixels)?;
        } else {
            assumptions.extend(self.expose(&image, &mut pixels)?);
        }
        if let Some(opacity) = self.opacity(None)? {
            pixels.iter_mut().zip(opacity).for_each(|(pixel, opacity)| pixel[3] = pixel[3].min(opacity));
        }
        let picture = RgbaImage::from_raw(image.size.x, image.size.y, pixels.into_flattened());
        Ok(picture.expect("there is a pixel for each sample"))
    }

    fn is_paletted(&self) -> bool {
        self.ifd().photometric_interpretation_enum() == Some(Palette)
    }

    /// The library turns palettes, YCbCr and CMYK into RGB.
    fn decode_colours(&self, image: &Blocks, pixels: &mut [[u8; 4]]) -> Result<(), FileError> {
        let failed = |error| failure(self.source, error);
        let layout = self.ifd().decoded_raster_layout().map_err(failed)?;
        let (bands, depth) = (layout.samples_per_pixel, layout.bytes_per_sample);
        let high_byte = if cfg!(target_endian = "little") { depth - 1 } else { 0 };
        let channels = if bands >= 3 { [0, 1, 2] } else { [0; 3] }.map(|band| band * depth + high_byte);
        let nodata = self.nodata().filter(|nodata| (0.0..=65535.0).contains(nodata));
        let void = match self.ifd().color_map().map_err(failed)?.filter(|_| self.is_paletted()) {
            Some(_) => None,
            None => nodata.and_then(|nodata| u8::try_from(nodata as u16).ok()).map(|level| [level; 3]),
        };

        let (columns, band_rows) =
            (image.size.x as usize, image.block.y.max(64).next_multiple_of(image.block.y) as usize);
        pixels.par_chunks_mut(columns * band_rows).enumerate().try_for_each(|(index, pixels)| {
            let (top, rows) = (index * band_rows, pixels.len() / columns);
            let bytes =
                self.file.read_decoded_window_bytes_from_ifd(self.ifd(), top, 0, rows, columns).map_err(failed)?;
            for (pixel, stored) in pixels.iter_mut().zip(bytes.chunks_exact(bands * depth)) {
                let [red, green, blue] = channels.map(|at| stored[at]);
                *pixel = [red, green, blue, if void == Some([red, green, blue]) { 0 } else { 255 }];
            }
            for (y, row) in (top as u32..).zip(pixels.chunks_mut(columns)) {
                let parts = (0..).step_by(image.block.x as usize).zip(row.chunks_mut(image.block.x as usize));
                parts.filter(|(x, _)| image.is_absent(UVec2::new(*x, y))).for_each(|(_, part)| part.fill([0; 4]));
            }
            Ok(())
        })?;
        if nodata.is_some() && self.is_paletted() {
            let indices = image.read_band(0, Conversion::new(image.kind, nodata), &|_| {})?;
            pixels.iter_mut().zip(indices).filter(|(_, index)| index.is_nan()).for_each(|(pixel, _)| pixel[3] = 0);
        }
        Ok(())
    }

    /// Sensors fill only a part of their type's range, and would look black if it were all shown.
    fn expose(&self, image: &Blocks, pixels: &mut [[u8; 4]]) -> Result<Option<String>, FileError> {
        let conversion = Conversion::new(image.kind, self.nodata());
        let bands = 0..if image.bands >= 3 { 3 } else { 1 };
        let planes: Vec<_> = bands.map(|band| image.read_band(band, conversion, &|_| {})).collect::<Result<_, _>>()?;
        let stride = (pixels.len() >> 16) | 1;
        let mut levels: Vec<_> = planes.iter().flat_map(|plane| plane.iter().step_by(stride)).copied().collect();
        levels.retain(|level| !level.is_nan());
        levels.sort_unstable_by(f32::total_cmp);
        let level = |share: f32| levels.get((levels.len() as f32 * share) as usize).copied().unwrap_or(0.0);
        let (darkest, brightest) = (level(0.005).min(0.0), level(0.995));
        let usual_white = [1.0, 255.0, 65535.0].into_iter().find(|&white| (white / 3.0..=white).contains(&brightest));
        let (black, white) = usual_white.map_or((darkest, brightest), |white| (0.0, white));

        let is_inverted = self.ifd().photometric_interpretation_enum() == Some(MinIsWhite);
        let (black, white) = if is_inverted { (white, black) } else { (black, white) };
        pixels.par_iter_mut().enumerate().with_min_len(1 << 14).for_each(|(index, pixel)| {
            let levels = [0, 1, 2].map(|band| planes[band % planes.len()][index]);
            let [red, green, blue] = levels.map(|level| ((level - black) / (white - black) * 255.0 + 0.5) as u8);
            *pixel = [red, green, blue, if levels.iter().all(|level| level.is_nan()) { 0 } else { 255 }];
        });
        let (black, white) = (brief(black.into()), brief(white.into()));
        Ok(usual_white.is_none().then(|| {
            format!(
                "The image's values from {black} to {white} are shown as black to white; \
                 save it in 8 bits to choose others."
            )
        }))
    }
}
