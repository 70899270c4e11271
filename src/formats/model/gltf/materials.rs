//! The materials that are used: base colours and textures, alpha modes and sidedness.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2};

use super::ADVICE;
use super::buffers::{self, Buffers};
use super::document::{self, Document, TextureUse, Whole};
use crate::formats::FileError;
use crate::formats::model::texture::EncodedImage;
use crate::formats::model::{Flaw, Notes, quoted, texture};
use crate::scene::{AlphaMode, Magnification, Material, Mesh, Wrap};

/// Even clear glass should be seen.
const GLASS_OPACITY: f32 = 0.25;
/// A sampler's filters and wrap modes are OpenGL's numbers.
const NEAREST: Whole = Whole(9728);
const CLAMP_TO_EDGE: Whole = Whole(33071);
const MIRRORED_REPEAT: Whole = Whole(33648);

/// What a primitive's vertices need to know of its material.
#[derive(Clone, Copy)]
pub struct MaterialBinding {
    pub material: u32,
    pub uv_set: usize,
    pub uv_transform: Affine2,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MaterialKey {
    Numbered(Whole),
    Plain { coloured_vertices: bool },
}

#[derive(PartialEq, Eq, Hash)]
enum ImageLocation {
    File(PathBuf),
    /// The number of an image whose bytes are in the model.
    Embedded(Whole),
}

pub struct MaterialTable<'a> {
    path: &'a Path,
    document: &'a Document,
    bindings: HashMap<MaterialKey, MaterialBinding>,
    materials: Vec<Material>,
    /// Each material's image.
    images: Vec<Option<(Whole, Magnification)>>,
}

impl<'a> MaterialTable<'a> {
    pub fn new(path: &'a Path, document: &'a Document) -> Self {
        Self { path, document, bindings: HashMap::new(), materials: Vec::new(), images: Vec::new() }
    }

    /// A fault in a material is a warning, and leaves the faces without that part of it.
    pub fn binding(&mut self, primitive: &document::Primitive, notes: &mut Notes) -> MaterialBinding {
        let index = primitive.material;
        let coloured_vertices = primitive.attributes.contains_key("COLOR_0");
        let key = index.map_or(MaterialKey::Plain { coloured_vertices }, MaterialKey::Numbered);
        if let Some(&binding) = self.bindings.get(&key) {
            return binding;
        }
        let mut warn = |fault: Flaw| notes.warn(FileError::new(self.path, fault).advise(ADVICE));
        let converted = index.map(|index| convert(index.of(&self.document.materials, "material")?));
        let (mut material, texture) = match converted.and_then(|converted| converted.map_err(&mut warn).ok()) {
            Some(converted) => converted,
            None if coloured_vertices => (Material { colour: [1.0; 4], ..Material::default() }, None),
            None => (Material::default(), None),
        };
        let image = texture.and_then(|texture| self.image(texture.index, &mut material).map_err(warn).ok());
        let (uv_set, uv_transform) = texture.map_or((0, Affine2::IDENTITY), mapping);
        let binding = MaterialBinding { material: self.materials.len() as u32, uv_set, uv_transform };
        self.materials.push(material);
        self.images.push(image);
        self.bindings.insert(key, binding);
        binding
    }

    /// A texture's image and its filter. Its sampler also sets the material's wrap.
    fn image(&self, index: Whole, material: &mut Material) -> Result<(Whole, Magnification), Flaw> {
        let texture = index.of(&self.document.textures, "texture")?;
        let unset = document::Sampler::default();
        let sampler = texture.sampler.and_then(|sampler| self.document.samplers.get(sampler.0)).unwrap_or(&unset);
        material.wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
            CLAMP_TO_EDGE => Wrap::Clamp,
            MIRRORED_REPEAT => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        let magnification = if sampler.mag_filter == NEAREST { Magnification::Nearest } else { Magnification::Linear };
        let webp = texture.extensions.as_ref().and_then(|all| all.webp.as_ref()?.source);
        // It is the lossiest, and gains nothing here: all are decoded to RGBA.
        let basis = texture.extensions.as_ref().and_then(|all| all.basis.as_ref()?.source);
        let image = webp.or(texture.source).or(basis);
        Ok((image.ok_or_else(|| format!("texture {} has no PNG, JPEG, WebP or KTX2 image", index.0))?, magnification))
    }

    /// Gives the mesh its materials, and the notes their textures.
    pub fn finish(self, buffers: &Buffers, mesh: &mut Mesh, notes: &mut Notes) {
        let Self { path, document, .. } = self;
        let mut locate = |index: Whole| match document.images.get(index.0).and_then(|image| image.uri.as_ref()) {
            Some(uri) if buffers::embedded(uri).is_none() => {
                let found = buffers::locate(path, uri, notes);
                if found.is_none() {
                    notes.warn(texture::missing(path, uri));
                }
                found.map(ImageLocation::File)
            }
            _ => Some(ImageLocation::Embedded(index)),
        };
        let mut located = |(image, magnification)| Some((locate(image)?, magnification));
        let keys: Vec<_> = self.images.iter().copied().map(|image| image.and_then(&mut located)).collect();
        mesh.materials = self.materials;
        texture::attach(&mut mesh.materials, &keys, notes, |(location, magnification)| match *location {
            ImageLocation::File(ref file) => Ok((EncodedImage::in_file(file), *magnification)),
            ImageLocation::Embedded(index) => Ok((embedded_image(path, buffers, index)?, *magnification)),
        });
    }
}

fn embedded_image(path: &Path, buffers: &Buffers, index: Whole) -> Result<EncodedImage, FileError> {
    let find = || {
        let image = index.of(&buffers.document.images, "image")?;
        match (image.buffer_view, image.uri.as_deref().and_then(buffers::embedded)) {
            (Some(view), _) => buffers.view(view),
            (None, Some(data)) => buffers::decode(data).map(Into::into),
            (None, None) => Err("the image has no data".into()),
        }
    };
    let (model, place) = (path.to_owned(), format!("image {}", index.0));
    let broken = move |fault: Flaw| FileError::new(&model, fault).advise(ADVICE);
    let bytes = find().map_err(|fault| broken(fault).at(&place))?;
    Ok(EncodedImage::in_model(path, place, move || bytes.read_all().map_err(&broken)))
}

/// The set of uvs that a texture is laid by, and their transform.
fn mapping(texture: &TextureUse) -> (usize, Affine2) {
    let Some(transform) = texture.extensions.as_ref().and_then(|all| all.transform.as_ref()) else {
        return (texture.tex_coord.0, Affine2::IDENTITY);
    };
    // The angle is anticlockwise in an image whose v runs down.
    let angle = -transform.rotation;
    let scale = transform.scale.map_or(Vec2::ONE, Vec2::from);
    let set = transform.tex_coord.unwrap_or(texture.tex_coord);
    (set.0, Affine2::from_scale_angle_translation(scale, angle, transform.offset.into()))
}

fn convert(json: &document::Material) -> Result<(Material, Option<&TextureUse>), Flaw> {
    let extensions = json.extensions.as_ref();
    let base = extensions.and_then(|all| all.glossy.as_ref()).unwrap_or(&json.pbr_metallic_roughness);
    let mut colour = base.factor.unwrap_or([1.0; 4]).map(|channel| channel.clamp(0.0, 1.0));
    let mut alpha = match json.alpha_mode.as_deref() {
        Some("OPAQUE") | None => AlphaMode::Opaque,
        Some("MASK") => AlphaMode::CutOut(json.alpha_cutoff.unwrap_or(0.5)),
        Some("BLEND") => AlphaMode::Blend,
        Some(other) => return Err(format!("the alpha mode {} is not one that glTF defines", quoted(other))),
    };
    if alpha == AlphaMode::Opaque {
        colour[3] = 1.0;
    }
    // Alpha says how much of the surface is there, and transmission how much light passes what is. A cut-out keeps
    // its holes instead.
    let transmission = extensions.and_then(|all| all.glass.as_ref()).map_or(0.0, |glass| glass.transmission);
    if transmission > 0.0 && !matches!(alpha, AlphaMode::CutOut(_)) {
        colour[3] *= (1.0 - transmission).max(GLASS_OPACITY);
        alpha = AlphaMode::Blend;
    }
    let name = json.name.clone().unwrap_or_default();
    Ok((Material { name, colour, alpha, two_sided: json.double_sided, ..Material::default() }, base.texture.as_ref()))
}
