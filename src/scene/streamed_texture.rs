//! A texture of which only the coarser mip levels are in memory. The finer are decoded again when they are needed.
//!
//! A model that is being viewed has these beside its scene, numbered by its materials, and none in the scene itself.

use std::path::Path;
use std::sync::Arc;

use glam::UVec2;

use super::mips::{Downsampler, MipChain, Texel, mip_count, mip_size, rows};
use super::{Scene, Texture};
use crate::stream::file::FileError;

/// Hears the size of an image with each of its rows, from the top.
pub type RowSink<'a> = &'a mut dyn FnMut(UVec2, &[Texel]);

/// An image that can be decoded any number of times.
pub trait TextureSource: Send + Sync {
    /// The file to name in an error.
    fn path(&self) -> &Path;

    /// Hands over the image, or a stored mip level of it that is no coarser than `level`.
    fn decode(&self, level: u32, sink: RowSink) -> Result<(), FileError>;

    /// The whole image as a compressed file, if it is one.
    fn compressed(&self) -> Result<Option<Vec<u8>>, FileError> {
        Ok(None)
    }
}

impl TextureSource for Texture {
    fn path(&self) -> &Path {
        Path::new("a texture in memory")
    }

    fn decode(&self, _: u32, sink: RowSink) -> Result<(), FileError> {
        rows(self).for_each(|row| sink(self.dimensions().into(), row));
        Ok(())
    }
}

/// How a texture looks where a texel is larger than a pixel. Compiled files hold these numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Magnification {
    #[default]
    Linear = 0,
    /// Texels are crisp squares.
    Nearest = 1,
}

#[derive(Clone)]
pub struct StreamedTexture {
    pub source: Arc<dyn TextureSource>,
    /// At full detail.
    pub size: UVec2,
    pub magnification: Magnification,
    /// The levels that are in memory.
    pub mips: Arc<MipChain>,
}

impl StreamedTexture {
    /// What a level of 256 × 256 takes. Less is not worth streaming.
    pub const PREVIEW_BYTES: usize = resident_bytes(UVec2::splat(256), 0);

    /// The finest level of an image that takes no more than `bytes`, or else the coarsest.
    pub fn level_within(size: UVec2, bytes: usize) -> u32 {
        let coarsest = mip_count(size) - 1;
        (0..coarsest).find(|&level| resident_bytes(size, level) <= bytes).unwrap_or(coarsest)
    }

    /// Decodes an image of unknown size, shows `inspect` each row, and keeps the levels that fit in `bytes`.
    pub fn open(
        source: Arc<dyn TextureSource>,
        bytes: usize,
        mut inspect: impl FnMut(&[Texel]),
    ) -> Result<Self, FileError> {
        let mut started = None;
        source.decode(0, &mut |size, row| {
            inspect(row);
            started.get_or_insert_with(|| (size, Downsampler::new(size, Self::level_within(size, bytes)))).1.push(row);
        })?;
        let finished = started.and_then(|(size, downsampler)| Some((size, downsampler.finish()?)));
        let (size, finest) = finished.ok_or_else(|| FileError::new(source.path(), "the texture has no pixels"))?;
        Ok(Self { source, size, magnification: Magnification::Linear, mips: MipChain::new(finest).into() })
    }

    /// Reads an image of known size, from `level` down.
    pub fn read(
        source: Arc<dyn TextureSource>,
        size: UVec2,
        magnification: Magnification,
        level: u32,
    ) -> Result<Self, FileError> {
        let mut started = None;
        source.decode(level, &mut |found, row| {
            let stored_level = || (0..=level).find(|&stored| mip_size(size, stored) == found);
            let start = || stored_level().map(|stored| Downsampler::new(found, level - stored));
            if let Some(downsampler) = started.get_or_insert_with(start) {
                downsampler.push(row);
            }
        })?;
        let changed = || FileError::new(source.path(), "the texture's size has changed").advise("Open the model again");
        let finest = started.flatten().and_then(Downsampler::finish).ok_or_else(changed)?;
        Ok(Self { source, size, magnification, mips: MipChain::new(finest).into() })
    }

    /// An image with no pixels is taken as white.
    pub fn held(image: Texture) -> Self {
        let image = if image.is_empty() { Texture::from_pixel(1, 1, [u8::MAX; 4].into()) } else { image };
        Self::open(Arc::new(image), Self::PREVIEW_BYTES, |_| ()).expect("an image in memory can be read")
    }

    /// The finest that is in memory.
    pub fn level(&self) -> u32 {
        mip_count(self.size) - self.mips.levels().len() as u32
    }

    /// With `level` as the finest in memory. Only a finer one than it has is decoded.
    pub fn at_level(&self, level: u32) -> Result<Self, FileError> {
        match level.checked_sub(self.level()) {
            Some(0) => Ok(self.clone()),
            Some(surplus) => Ok(Self { mips: self.mips.without_finest(surplus).into(), ..self.clone() }),
            None => Self::read(self.source.clone(), self.size, self.magnification, level),
        }
    }

    /// What it takes from `level` down, on the CPU and the GPU together.
    pub fn bytes_at(&self, level: u32) -> usize {
        resident_bytes(self.size, level)
    }

    /// At full detail.
    pub fn into_image(self) -> Result<Texture, FileError> {
        let mips = self.at_level(0)?.mips;
        drop(self);
        Ok(Arc::try_unwrap(mips).map_or_else(|shared| shared.levels()[0].clone(), MipChain::into_finest))
    }
}

/// The coarser levels add a third, or as much again to an image that is one texel thick.
const fn resident_bytes(size: UVec2, level: u32) -> usize {
    let (width, height) = ((size.x >> level) as usize, (size.y >> level) as usize);
    2 * size_of::<Texel>() * (width * height * 4 / 3 + width + height + 1)
}

impl Scene {
    /// Moves its textures out, to be streamed beside it.
    pub(crate) fn take_textures(&mut self) -> Vec<StreamedTexture> {
        std::mem::take(&mut self.mesh.textures).into_iter().map(StreamedTexture::held).collect()
    }

    /// Moves them back in, at full detail.
    pub(crate) fn with_textures(mut self, textures: Vec<StreamedTexture>) -> Result<Self, FileError> {
        self.mesh.textures = textures.into_iter().map(StreamedTexture::into_image).collect::<Result<_, _>>()?;
        Ok(self)
    }

    /// For a scene whose streamed textures are to follow `count` others.
    pub(crate) fn shift_textures(&mut self, count: u32) {
        for texture in self.mesh.materials.iter_mut().filter_map(|material| material.texture.as_mut()) {
            *texture += count;
        }
    }
}
