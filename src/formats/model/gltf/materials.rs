//! The materials that are used: base colours and textures, alpha modes and sidedness.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::Affine2;
use gltf::json::texture::WrappingMode;
use gltf::json::validation::Checked;
use gltf::json::{self, Index, Root};

use super::buffers::{self, Buffers};
use super::primitive::Primitive;
use super::{ADVICE, Fault, get, valid};
use crate::formats::FileError;
use crate::formats::model::{Notes, texture};
use crate::scene::{AlphaMode, Material, Mesh, Wrap};

/// Even clear glass should be seen.
const GLASS_OPACITY: f32 = 0.25;

/// What a primitive's vertices need to know of its material.
#[derive(Clone, Copy)]
pub struct Look {
    pub material: u32,
    pub uv_set: u32,
    pub uv_transform: Affine2,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Choice {
    Numbered(usize),
    Plain { coloured_vertices: bool },
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    File(PathBuf),
    /// The number of an image whose bytes are in the model.
    Embedded(usize),
}

pub struct Palette<'a> {
    root: &'a Root,
    looks: HashMap<Choice, Look>,
    materials: Vec<Material>,
    /// Each material's image.
    images: Vec<Option<usize>>,
}

impl<'a> Palette<'a> {
    pub fn new(root: &'a Root) -> Self {
        Self { root, looks: HashMap::new(), materials: Vec::new(), images: Vec::new() }
    }

    pub fn look(&mut self, primitive: &Primitive) -> Result<Look, Fault> {
        let index = primitive.json.material;
        let plain = Choice::Plain { coloured_vertices: primitive.has_colours() };
        let choice = index.map_or(plain, |index| Choice::Numbered(index.value()));
        if let Some(&look) = self.looks.get(&choice) {
            return Ok(look);
        }
        let mut look = Look { material: self.materials.len() as u32, uv_set: 0, uv_transform: Affine2::IDENTITY };
        let (mut material, info) = match index {
            Some(index) => convert(get(self.root, index, "material")?)?,
            None if primitive.has_colours() => (Material { colour: [1.0; 4], ..Material::default() }, None),
            None => (Material::default(), None),
        };
        let mut image = None;
        if let Some(info) = info {
            let texture = get(self.root, info.index, "texture")?;
            let webp =
                texture.extensions.as_ref().and_then(|all| all.others.get("EXT_texture_webp")?["source"].as_u64());
            image = Some(webp.map_or(texture.source.value(), |image| image as usize));
            if let Some(sampler) = texture.sampler.and_then(|sampler| self.root.get(sampler)) {
                material.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
                    Checked::Valid(WrappingMode::ClampToEdge) => Wrap::Clamp,
                    Checked::Valid(WrappingMode::MirroredRepeat) => Wrap::Mirror,
                    _ => Wrap::Repeat,
                });
            }
            look.uv_set = info.tex_coord;
            if let Some(transform) = info.extensions.as_ref().and_then(|all| all.texture_transform.as_ref()) {
                look.uv_set = transform.tex_coord.unwrap_or(info.tex_coord);
                // The angle is anticlockwise in an image whose v runs down.
                let (scale, angle, offset) = (transform.scale.0, -transform.rotation.0, transform.offset.0);
                look.uv_transform = Affine2::from_scale_angle_translation(scale.into(), angle, offset.into());
            }
        }
        self.materials.push(material);
        self.images.push(image);
        self.looks.insert(choice, look);
        Ok(look)
    }

    /// Gives the mesh its materials and their textures.
    pub fn finish(self, path: &Path, buffers: &Buffers, mesh: &mut Mesh, notes: &mut Notes) {
        let mut source = |index: usize| match self.root.images.get(index).and_then(|image| image.uri.as_ref()) {
            Some(uri) if !uri.starts_with("data:") => {
                let found = buffers::locate(path, uri, notes);
                if found.is_none() {
                    notes.warn(texture::missing(path, uri));
                }
                found.map(Source::File)
            }
            _ => Some(Source::Embedded(index)),
        };
        let sources: Vec<_> = self.images.iter().map(|&image| source(image?)).collect();
        let embedded = |index: usize| {
            let broken = |fault: Fault| FileError::new(path, fault).advise(ADVICE);
            let image = get::<json::Image>(self.root, Index::new(index as u32), "image").map_err(broken)?;
            match (image.buffer_view, image.uri.as_deref().and_then(buffers::embedded)) {
                (Some(view), _) => texture::from_bytes(buffers.view(view).map_err(broken)?, path),
                (None, Some(bytes)) => texture::from_bytes(&bytes.map_err(broken)?, path),
                (None, None) => Err(broken("the image has no data".into())),
            }
        };
        mesh.materials = self.materials;
        texture::attach(mesh, &sources, notes, |source| match source {
            Source::File(path) => texture::from_file(path),
            &Source::Embedded(index) => embedded(index).map_err(|error| error.at(format!("image {index}"))),
        });
    }
}

fn convert(json: &json::Material) -> Result<(Material, Option<&json::texture::Info>), Fault> {
    let (extensions, base) = (json.extensions.as_ref(), &json.pbr_metallic_roughness);
    let (mut colour, texture) = match extensions.and_then(|all| all.pbr_specular_glossiness.as_ref()) {
        Some(glossy) => (glossy.diffuse_factor.0, &glossy.diffuse_texture),
        None => (base.base_color_factor.0, &base.base_color_texture),
    };
    let mut alpha = match valid(json.alpha_mode, "a material's alpha mode")? {
        json::material::AlphaMode::Opaque => AlphaMode::Opaque,
        json::material::AlphaMode::Mask => AlphaMode::CutOut(json.alpha_cutoff.unwrap_or_default().0),
        json::material::AlphaMode::Blend => AlphaMode::Blend,
    };
    if alpha == AlphaMode::Opaque {
        let transmission = extensions.and_then(|all| all.transmission.as_ref());
        colour[3] = transmission.map_or(1.0, |glass| (1.0 - glass.transmission_factor.0).max(GLASS_OPACITY));
        alpha = if colour[3] < 1.0 { AlphaMode::Blend } else { alpha };
    }
    let (name, colour) = (json.name.clone().unwrap_or_default(), colour.map(|channel| channel.clamp(0.0, 1.0)));
    Ok((Material { name, colour, alpha, two_sided: json.double_sided, ..Material::default() }, texture.as_ref()))
}
