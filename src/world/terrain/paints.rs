//! The user's own files for the ground's look: a colour ramp, and a splat map with its textures.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DAffine2;
use image::imageops::{self, FilterType};
use image::{ImageReader, RgbaImage};
use rayon::prelude::*;

use crate::config::{Look, Settings};
use crate::formats::FileError;
use crate::formats::colour_ramp::ColourRamp;
use crate::scene::mips::MipChain;
use crate::stream::file;
use crate::terrain::shading::{DrapePyramid, TexelSource};
use crate::terrain::{Drape, Grid};
use crate::world::{Content, LayerData};

/// In the order of `cover.wgsl`.
pub const MATERIALS: [&str; 6] = ["grass", "forest", "rock", "scree", "snow", "sand"];
/// For red, green, blue and alpha.
const USUAL_MATERIALS: [&str; 4] = ["rock", "grass", "scree", "snow"];
const LARGEST_TEXTURE: u32 = 2048;

/// The settings that name them. For others, they must be read again.
#[derive(Clone, Debug, PartialEq)]
pub struct PaintFiles {
    ramp: Option<PathBuf>,
    splat_map: Option<PathBuf>,
    materials: [Option<PathBuf>; 4],
}

impl From<&Look> for PaintFiles {
    fn from(look: &Look) -> Self {
        let materials = [&look.splat_red, &look.splat_green, &look.splat_blue, &look.splat_alpha].map(Clone::clone);
        Self { ramp: look.ramp_file.clone(), splat_map: look.splat_map.clone(), materials }
    }
}

#[derive(Default)]
pub struct Paints {
    pub ramp: Option<ColourRamp>,
    pub splat: Option<Splat>,
}

pub struct Splat {
    /// Stretched over the whole terrain.
    pub map: Arc<dyn TexelSource>,
    /// For each channel, its place in [`MATERIALS`], or `None` for its texture.
    pub materials: [Option<usize>; 4],
    /// One for each channel up to the last that has its own, all of one size.
    pub textures: Vec<MipChain>,
}

impl Content {
    /// Gives every terrain the ramp, and the first the splat map.
    pub(in crate::world) fn paint(&mut self, settings: &Settings) -> Result<(), FileError> {
        let mut files = PaintFiles::from(&settings.look);
        for layer in &mut self.layers.0 {
            if let LayerData::Terrain(ground) = &mut layer.data {
                ground.paints = Paints::read(&files, &ground.terrain.grid, &mut self.sources)?.into();
                files.splat_map = None;
            }
        }
        Ok(())
    }
}

impl Paints {
    /// Adds every file that it reads to `sources`.
    fn read(files: &PaintFiles, grid: &Grid, sources: &mut Vec<PathBuf>) -> Result<Self, FileError> {
        let mut paints = Self { ramp: files.ramp.as_deref().map(ColourRamp::read).transpose()?, ..Self::default() };
        sources.extend(files.ramp.iter().chain(&files.splat_map).cloned());
        let Some(map) = &files.splat_map else { return Ok(paints) };

        let (mut materials, mut images) = ([None; 4], Vec::new());
        for (channel, named) in files.materials.iter().enumerate() {
            let path = named.as_deref().unwrap_or(Path::new(USUAL_MATERIALS[channel]));
            // A config file puts its own folder before each name.
            materials[channel] =
                MATERIALS.iter().position(|name| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)));
            if materials[channel].is_none() {
                let advice = format!("Name an image, or one of {}", MATERIALS.join(", "));
                images.resize(channel, RgbaImage::new(1, 1));
                images.push(read_image(path).map_err(|error| error.advise(advice))?);
                sources.push(path.into());
            }
        }
        let side = images.iter().map(|image| image.width().max(image.height())).max().unwrap_or(1).min(LARGEST_TEXTURE);
        let textures =
            images.par_iter().map(|image| MipChain::new(imageops::resize(image, side, side, FilterType::Triangle)));
        paints.splat = Some(Splat { map: Arc::new(read_weights(map, grid)?), materials, textures: textures.collect() });
        Ok(paints)
    }
}

fn read_image(path: &Path) -> Result<RgbaImage, FileError> {
    let reader = ImageReader::new(std::io::BufReader::new(file::open(path)?)).with_guessed_format();
    let mut reader = reader.map_err(|error| FileError::new(path, error))?;
    if let (None, Ok(format)) = (reader.format(), image::ImageFormat::from_path(path)) {
        reader.set_format(format);
    }
    let image = reader
        .decode()
        .map_err(|error| FileError::new(path, error).advise("Save it as a PNG, JPEG, TGA, BMP or WebP"))?;
    Ok(image.into_rgba8())
}

fn read_weights(path: &Path, grid: &Grid) -> Result<DrapePyramid, FileError> {
    let mut image = read_image(path)?;
    // Alpha that is opaque throughout is no weight, and a grey mask is only one.
    let is_opaque = image.pixels().all(|pixel| pixel[3] == u8::MAX);
    let is_grey = is_opaque && image.pixels().all(|pixel| pixel[0] == pixel[1] && pixel[0] == pixel[2]);
    let unused = if is_grey { 1 } else { 4 - usize::from(is_opaque) };
    image.pixels_mut().for_each(|pixel| pixel.0[unused..].fill(0));
    let uv_from_sample = DAffine2::from_scale((grid.size - 1).as_dvec2().recip());
    Ok(DrapePyramid::unweighted(Drape { image, uv_from_sample }, grid))
}
