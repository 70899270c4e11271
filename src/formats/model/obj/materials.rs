//! A model's materials from their MTL definitions.

use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2, Vec3};

use super::masked::MaskedImage;
use super::mtl::{MaskChannel, MtlDefinition, MtlLibraries, TextureMap};
use crate::formats::model::files::about_name;
use crate::formats::model::texture::EncodedImage;
use crate::formats::model::{Notes, quoted, texture};
use crate::scene::{AlphaMode, Magnification, Map, Material, Mesh, Pbr, StreamedTexture, Wrap, linear_from_srgb};

/// What exporters call the material of faces that have none.
const NO_MATERIAL: [&str; 3] = ["", "(null)", "None"];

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
    let mut map_sources = Vec::new();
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
        notes.optics.set(mesh.materials.len(), definition.pbr());
        map_sources.push(definition.maps.each_ref().map(|map| {
            Some(TextureFiles { colour: Some(definition.locate(map.as_ref()?, notes)?), alpha: None, channel: None })
        }));
        mesh.materials.push(definition.material(name, images.as_ref(), has_vertex_colours, notes));
        sources.push(images);
        let (scale, offset) = definition.map().map_or((Vec2::ONE, Vec2::ZERO), |map| (map.scale, map.offset));
        // In OBJ, v runs upwards.
        transforms.push(Affine2::from_cols_array(&[scale.x, 0.0, 0.0, -scale.y, offset.x, 1.0 - offset.y]));
    }
    let modes = texture::attach(&mut mesh.materials, &sources, &map_sources, notes, |files| {
        Ok((files.image(), Magnification::Linear))
    });
    for material in mesh.materials.iter_mut().filter(|material| material.alpha == AlphaMode::Opaque) {
        material.alpha = material.texture.map_or(AlphaMode::Opaque, |index| modes[index as usize]);
    }
    (0..mesh.materials.len()).for_each(|material| drop_bump_map(material, notes));
    transforms
}

/// The same statements name normal maps, which are blue, and maps of heights, which are grey.
fn drop_bump_map(material: usize, notes: &mut Notes) {
    let is_grey = |texture: &StreamedTexture| {
        let mean = texture.mips.levels().last().map(|coarsest| coarsest[(0, 0)]);
        mean.is_none_or(|mean| mean[2].saturating_sub(mean[0]) < 32)
    };
    let mut pbr = notes.optics.of(material);
    if pbr.maps[Map::Normal as usize].take_if(|&mut map| is_grey(&notes.textures.opened[map as usize])).is_some() {
        notes.not_drawn("bump maps of heights");
        notes.optics.set(material, pbr);
    }
}

impl MtlDefinition {
    fn map(&self) -> Option<&TextureMap> {
        [&self.colour_map, &self.alpha_map].into_iter().chain(&self.maps).flatten().next()
    }

    fn locate(&self, map: &TextureMap, notes: &mut Notes) -> Option<PathBuf> {
        texture::locate(&self.library, &map.file, notes)
    }

    /// Map indices are placeholders, which `texture::attach` replaces. Phong's exponent is read as Blender writes it.
    fn pbr(&self) -> Pbr {
        let map = |map: Map| self.maps[map as usize].as_ref();
        let factor = |given: Option<f32>, own: Map| map(own).map(|_| 1.0).or(given);
        let (roughness, metallic) = (factor(self.roughness, Map::Roughness), factor(self.metallic, Map::Metallic));
        let highlight = self.specular.filter(|_| !self.is_matt).map_or(0.0, |colour| Vec3::from(colour).max_element());
        let specular = if roughness.or(metallic).is_some() { 1.0 } else { (2.0 * highlight).min(1.0) };
        let by_phong = self.shininess.filter(|_| specular > 0.0).map(|it| 1.0 - (it / 1000.0).clamp(0.0, 0.9).sqrt());
        let unset = if map(Map::Emissive).is_some() { [1.0; 3] } else { [0.0; 3] };
        Pbr {
            metallic: metallic.unwrap_or(0.0),
            roughness: roughness.or(by_phong).unwrap_or(1.0),
            specular,
            maps: self.maps.each_ref().map(|map| map.as_ref().map(|_| 0)),
            emissive: self.emissive.filter(|&colour| colour != [0.0; 3]).unwrap_or(unset).map(linear_from_srgb).into(),
            normal_scale: map(Map::Normal).map_or(1.0, |map| map.strength),
            ..Pbr::MATT
        }
    }

    fn images(&self, notes: &mut Notes) -> Option<TextureFiles> {
        let [colour, alpha] = [&self.colour_map, &self.alpha_map].map(|map| self.locate(map.as_ref()?, notes));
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

impl TextureFiles {
    fn image(&self) -> MaskedImage {
        let colour = self.colour.as_deref().map(EncodedImage::in_file);
        let mask = self.alpha.as_deref().filter(|_| self.alpha != self.colour || self.channel.is_some());
        MaskedImage { colour, mask: mask.map(EncodedImage::in_file), channel: self.channel }
    }
}
