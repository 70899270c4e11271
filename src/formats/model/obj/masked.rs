//! A colour image and an alpha mask, as one texture.

use std::path::Path;

use image::Pixel;
use image::imageops::{self, FilterType};

use super::mtl::MaskChannel;
use crate::formats::FileError;
use crate::formats::model::texture::{self, EncodedImage};
use crate::scene::{RowSink, Texture, TextureSource};

/// It has one of the two images, or both.
pub struct MaskedImage {
    pub colour: Option<EncodedImage>,
    pub mask: Option<EncodedImage>,
    /// With none named, the mask's own alpha if it has any, and otherwise its brightness.
    pub channel: Option<MaskChannel>,
}

impl TextureSource for MaskedImage {
    fn path(&self) -> &Path {
        self.colour.as_ref().or(self.mask.as_ref()).map_or(Path::new(""), EncodedImage::path)
    }

    fn decode(&self, level: u32, sink: RowSink) -> Result<(), FileError> {
        let Some(mask) = &self.mask else {
            return self.colour.as_ref().map_or(Ok(()), |colour| colour.decode(level, sink));
        };
        let colour = self.colour.as_ref().map(texture::whole).transpose()?;
        masked(colour, texture::whole(mask)?, self.channel).decode(level, sink)
    }

    fn compressed(&self) -> Result<Option<Vec<u8>>, FileError> {
        if let (Some(colour), None) = (&self.colour, &self.mask) { colour.compressed() } else { Ok(None) }
    }
}

fn masked(colour: Option<Texture>, mut mask: Texture, channel: Option<MaskChannel>) -> Texture {
    let mut colour = colour.unwrap_or_else(|| Texture::from_pixel(mask.width(), mask.height(), [255; 4].into()));
    let (width, height) = (colour.width().max(mask.width()), colour.height().max(mask.height()));
    if u64::from(width) * u64::from(height) <= texture::MAX_TEXELS && colour.dimensions() != (width, height) {
        colour = imageops::resize(&colour, width, height, FilterType::Triangle);
    }
    if mask.dimensions() != colour.dimensions() {
        mask = imageops::resize(&mask, colour.width(), colour.height(), FilterType::Triangle);
    }
    let has_alpha = || mask.pixels().any(|pixel| pixel[3] < u8::MAX);
    let channel = channel.unwrap_or_else(|| if has_alpha() { MaskChannel::Alpha } else { MaskChannel::Brightness });
    for (pixel, mask) in colour.pixels_mut().zip(mask.pixels()) {
        pixel[3] = if channel == MaskChannel::Brightness { mask.to_luma()[0] } else { mask[channel as usize] };
    }
    colour
}
