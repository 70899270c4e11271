//! A model's materials from their MTL definitions, with a colour image and a mask combined into each texture.

use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2};
use image::Pixel;
use image::imageops::{self, FilterType};

use super::mtl::{MaskChannel, MtlDefinition, MtlLibraries, TextureMap};
use crate::formats::FileError;
use crate::formats::model::files::about_name;
use crate::formats::model::{Notes, quoted, texture};
use crate::scene::{AlphaMode, Material, Mesh, Texture, Wrap, linear_from_srgb};

/// What exporters call the material of faces that have none.
const NO_MATERIAL: [&str; 3] = ["", "(null)", "None"];
/// Alphas up to the first count as clear, and from the second as solid.
const SOFT_ALPHAS: std::ops::Range<u8> = 16..240;

/// The images that make one texture.
#[derive(PartialEq, Eq, Hash)]
struct TextureFiles {
    colour: Option<PathBuf>,
    alpha: Option<PathBuf>,
    channel: Option<MaskChannel>,
}

/// Gives the mesh a material for each name, and returns for each the transform from the file's uvs to the mesh's.
pub fn load(
    model: &Path,
    libraries: &[String],
    names: &[String],
    has_vertex_colours: bool,
    mesh: &mut Mesh,
    notes: &mut Notes,
) -> Vec<Affine2> {
    let libraries = MtlLibraries::read(model, libraries, notes);
    let undefined = MtlDefinition::default();
    let mut sources = Vec::new();
    let mut transforms = Vec::new();
    for name in names {
        let found = libraries.find(name);
        if found.is_none() && !NO_MATERIAL.contains(&name.as_str()) {
            let cause = format!("the material {} is not defined, so its faces are plain", quoted(name));
            notes.warn(about_name(model, cause, name, "Check the mtllib line and its file"));
        }
        let definition = found.unwrap_or(&undefined);
        for name in &definition.undrawn {
            notes.not_drawn(name);
        }
        let images = definition.images(notes);
        mesh.materials.push(definition.material(name, images.as_ref(), has_vertex_colours, notes));
        sources.push(images);
        let (scale, offset) = definition.map().map_or((Vec2::ONE, Vec2::ZERO), |map| (map.scale, map.offset));
        // In OBJ, v runs upwards.
        transforms.push(Affine2::from_cols_array(&[scale.x, 0.0, 0.0, -scale.y, offset.x, 1.0 - offset.y]));
    }
    texture::attach(mesh, &sources, notes, combine);
    let modes: Vec<_> = mesh.textures.iter().map(alpha_mode).collect();
    for material in mesh.materials.iter_mut().filter(|material| material.alpha == AlphaMode::Opaque) {
        material.alpha = material.texture.map_or(AlphaMode::Opaque, |index| modes[index as usize]);
    }
    transforms
}

impl MtlDefinition {
    fn map(&self) -> Option<&TextureMap> {
        self.colour_map.as_ref().or(self.alpha_map.as_ref())
    }

    fn images(&self, notes: &mut Notes) -> Option<TextureFiles> {
        let [colour, alpha] = [&self.colour_map, &self.alpha_map].map(|map| {
            let name = &map.as_ref()?.file;
            let found = notes.locate(&self.library, name);
            if found.is_none() {
                notes.warn(texture::missing(&self.library, name));
            }
            found
        });
        let channel = self.alpha_map.as_ref().and_then(|map| map.channel);
        (colour.is_some() || alpha.is_some()).then_some(TextureFiles { colour, alpha, channel })
    }

    fn material(
        &self,
        name: &str,
        images: Option<&TextureFiles>,
        has_vertex_colours: bool,
        notes: &mut Notes,
    ) -> Material {
        let plain = Material::default();
        let textured = images.is_some_and(|images| images.colour.is_some());
        // Some exporters write black where a texture takes the colour's place.
        let [red, green, blue] = match self.diffuse.filter(|&colour| colour != [0.0; 3] || self.colour_map.is_none()) {
            Some(colour) => colour.map(linear_from_srgb),
            None if textured || has_vertex_colours => [1.0; 3],
            None => [plain.colour[0]; 3],
        };
        let opacity = match (self.dissolve, self.transparency) {
            (Some(dissolve), _) => dissolve,
            (None, Some(1.0)) => {
                notes.assume("\"Tr 1\" means opaque, as some exporters write it, and not invisible");
                1.0
            }
            (None, transparency) => 1.0 - transparency.unwrap_or(0.0),
        };
        Material {
            name: if name.is_empty() { plain.name.clone() } else { name.into() },
            colour: [red, green, blue, opacity],
            wrap: [self.map().map_or(Wrap::Repeat, |map| map.wrap); 2],
            alpha: if opacity < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque },
            ..plain
        }
    }
}

/// One texture with its alpha from the mask: the channel that it names, else its own alpha if it has any, else its
/// brightness.
fn combine(images: &TextureFiles) -> Result<Texture, FileError> {
    let colour = images.colour.as_deref().map(texture::from_file).transpose()?;
    let mut mask = match &images.alpha {
        Some(mask) if images.alpha != images.colour || images.channel.is_some() => texture::from_file(mask)?,
        _ => return Ok(colour.unwrap_or_default()),
    };
    let mut colour = colour.unwrap_or_else(|| Texture::from_pixel(mask.width(), mask.height(), [255; 4].into()));
    let (width, height) = (colour.width().max(mask.width()), colour.height().max(mask.height()));
    if u64::from(width) * u64::from(height) <= texture::MAX_TEXELS && colour.dimensions() != (width, height) {
        colour = imageops::resize(&colour, width, height, FilterType::Triangle);
    }
    if mask.dimensions() != colour.dimensions() {
        mask = imageops::resize(&mask, colour.width(), colour.height(), FilterType::Triangle);
    }
    let has_alpha = || mask.pixels().any(|pixel| pixel[3] < u8::MAX);
    let channel =
        images.channel.unwrap_or_else(|| if has_alpha() { MaskChannel::Alpha } else { MaskChannel::Brightness });
    for (pixel, mask) in colour.pixels_mut().zip(mask.pixels()) {
        pixel[3] = if channel == MaskChannel::Brightness { mask.to_luma()[0] } else { mask[channel as usize] };
    }
    Ok(colour)
}

/// MTL doesn't say how alpha is meant. Leaves and fences have holes with thin soft edges; glass is soft all over.
fn alpha_mode(texture: &Texture) -> AlphaMode {
    let count = |range: std::ops::Range<u8>| texture.pixels().filter(|pixel| range.contains(&pixel[3])).count();
    match (count(0..SOFT_ALPHAS.start), count(SOFT_ALPHAS)) {
        (0, 0) => AlphaMode::Opaque,
        (clear, soft) if soft < clear => AlphaMode::CutOut(0.5),
        _ => AlphaMode::Blend,
    }
}
