//! The materials that are used: their factors and maps, alpha modes and sidedness.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2, Vec3};
use serde_json::Value;

use super::ADVICE;
use super::buffers::{self, Buffers};
use super::document::{self, Document, TextureUse, Whole};
use crate::formats::FileError;
use crate::formats::model::raw::plain_material;
use crate::formats::model::texture::EncodedImage;
use crate::formats::model::{Flaw, Notes, not_found, quoted, texture};
use crate::scene::{AlphaMode, Magnification, Map, Material, Mesh, Pbr, Wrap};

/// Even clear glass should be seen.
const GLASS_OPACITY: f32 = 0.25;
/// A non-metal that is rougher than this shows no highlight, so it takes the cheaper matt shading.
const MATT_ROUGHNESS: f32 = 0.89;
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

/// The colour's, and then one for each [`Map`].
type Textures<T> = [Option<T>; 1 + Map::COUNT];

pub struct MaterialTable<'a> {
    path: &'a Path,
    document: &'a Document,
    bindings: HashMap<MaterialKey, MaterialBinding>,
    materials: Vec<Material>,
    /// Each material's.
    images: Vec<Textures<(Whole, Magnification)>>,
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
        let mut faults = Vec::new();
        let read = |index: Whole| {
            let json = index.of(&self.document.materials, "material")?;
            convert(json).map(|material| (material, json))
        };
        let (mut material, json) = match index.map(read).transpose() {
            Ok(Some((material, json))) => (material, Some(json)),
            absent_or_broken => {
                faults.extend(absent_or_broken.err());
                (plain_material(coloured_vertices), None)
            }
        };
        let textures = json.map(textures).unwrap_or_default();
        // A vertex has one uv, so the first texture's mapping serves for all.
        let (uv_set, uv_transform) = textures.iter().flatten().next().map_or((0, Affine2::IDENTITY), |it| mapping(it));
        let mut wrap = None;
        let images = textures.map(|texture| {
            if mapping(texture?) != (uv_set, uv_transform) {
                notes.not_drawn("maps that are laid by other uvs than the rest of their material");
                return None;
            }
            let (image, own_wrap) = self.image(texture?.index).map_err(|fault| faults.push(fault)).ok()?;
            wrap.get_or_insert(own_wrap);
            Some(image)
        });
        material.wrap = wrap.unwrap_or_default();
        notes.optics.set(self.materials.len(), json.map_or(Pbr::MATT, pbr));
        faults.into_iter().for_each(|fault| notes.warn(FileError::new(self.path, fault).advise(ADVICE)));
        let binding = MaterialBinding { material: self.materials.len() as u32, uv_set, uv_transform };
        self.materials.push(material);
        self.images.push(images);
        self.bindings.insert(key, binding);
        binding
    }

    /// A texture's image with its filter, and its wrap.
    fn image(&self, index: Whole) -> Result<((Whole, Magnification), [Wrap; 2]), Flaw> {
        let texture = index.of(&self.document.textures, "texture")?;
        let unset = document::Sampler::default();
        let sampler = texture.sampler.and_then(|sampler| self.document.samplers.get(sampler.0)).unwrap_or(&unset);
        let wrap = [sampler.wrap_s, sampler.wrap_t].map(|mode| match mode {
            CLAMP_TO_EDGE => Wrap::Clamp,
            MIRRORED_REPEAT => Wrap::Mirror,
            _ => Wrap::Repeat,
        });
        let magnification = if sampler.mag_filter == NEAREST { Magnification::Nearest } else { Magnification::Linear };
        let webp = texture.extensions.as_ref().and_then(|all| all.webp.as_ref()?.source);
        // Basis comes last: it is the lossiest, and gains nothing here, where all are decoded to RGBA.
        let basis = texture.extensions.as_ref().and_then(|all| all.basis.as_ref()?.source);
        let image = webp.or(texture.source).or(basis);
        let image = image.ok_or_else(|| format!("texture {} has no PNG, JPEG, WebP or KTX2 image", index.0))?;
        Ok(((image, magnification), wrap))
    }

    /// Gives the mesh its materials, and the notes their textures.
    pub fn finish(self, buffers: &Buffers, mesh: &mut Mesh, notes: &mut Notes) {
        let Self { path, document, .. } = self;
        let mut locate = |index: Whole| match document.images.get(index.0).and_then(|image| image.uri.as_ref()) {
            Some(uri) if buffers::embedded(uri).is_none() => {
                let found = buffers::locate(path, uri, notes);
                if found.is_none() {
                    notes.warn(not_found(path, "texture", uri));
                }
                found.map(ImageLocation::File)
            }
            _ => Some(ImageLocation::Embedded(index)),
        };
        let mut located = |(image, magnification)| Some((locate(image)?, magnification));
        let keys = self.images.iter().map(|images| images.map(|image| image.and_then(&mut located)));
        let (keys, map_keys): (Vec<_>, Vec<_>) = keys.map(|[colour, maps @ ..]| (colour, maps)).unzip();
        mesh.materials = self.materials;
        texture::attach(&mut mesh.materials, &keys, &map_keys, notes, |(location, magnification)| match *location {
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

/// A texture's uv set and uv transform.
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

fn convert(json: &document::Material) -> Result<Material, Flaw> {
    let extensions = json.extensions.as_ref();
    let mut colour = surface(json).factor.unwrap_or([1.0; 4]).map(|channel| channel.clamp(0.0, 1.0));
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
    Ok(Material { name, colour, alpha, two_sided: json.double_sided, ..Material::default() })
}

fn surface(json: &document::Material) -> &document::PbrSurface {
    json.extensions.as_ref().and_then(|all| all.glossy.as_ref()).unwrap_or(&json.pbr_metallic_roughness)
}

fn textures(json: &document::Material) -> Textures<&TextureUse> {
    let (colour, both) = (&surface(json).texture, &surface(json).metallic_roughness_texture);
    [colour, &json.normal_texture, &json.occlusion_texture, both, both, &json.emissive_texture].map(Option::as_ref)
}

/// A map's index is only a placeholder, which `texture::attach` replaces. A factor that is no number has its default.
fn pbr(json: &document::Material) -> Pbr {
    let number = |value: &Value| value.as_f64().map_or(1.0, |number| number.clamp(-1e6, 1e6) as f32);
    let share = |value: &Value| number(value).clamp(0.0, 1.0);
    let (surface, extensions) = (surface(json), json.extensions.as_ref());
    let [metallic, roughness] = match extensions.and_then(|all| all.glossy.as_ref()) {
        // Its map is not read, and the factor alone would make it a mirror.
        Some(glossy) if glossy.specular_glossiness_texture.is_some() => [0.0, 0.7],
        Some(glossy) => [0.0, 1.0 - share(&glossy.glossiness_factor)],
        None => [share(&surface.metallic_factor), share(&surface.roughness_factor)],
    };
    let is_matt = metallic == 0.0 && roughness > MATT_ROUGHNESS && surface.metallic_roughness_texture.is_none();
    let glow = extensions.and_then(|all| all.glow.as_ref()).map_or(1.0, |glow| number(&glow.strength).max(0.0));
    let emissive = [0, 1, 2].map(|channel| json.emissive_factor.get(channel).map_or(0.0, share));
    let [_, maps @ ..] = textures(json);
    Pbr {
        maps: maps.map(|map| map.map(|_| 0)),
        emissive: Vec3::from(emissive) * glow,
        normal_scale: json.normal_texture.as_ref().map_or(1.0, |map| number(&map.scale)),
        occlusion_strength: json.occlusion_texture.as_ref().map_or(1.0, |map| share(&map.scale)),
        is_unlit: extensions.is_some_and(|all| all.unlit.is_some()),
        ..if is_matt { Pbr::MATT } else { Pbr { metallic, roughness, specular: 1.0, ..Pbr::MATT } }
    }
}
