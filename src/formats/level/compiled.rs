//! A model with its BSP and rooms, stored as they lie in memory. The quadtree and the octree are quicker to build
//! than to check, so they are left out.
//!
//! A right checksum shows only that the file is as it was written, so every index is checked as well.

use std::path::Path;

use glam::DVec3;

use crate::formats::model::Model;
use crate::scene::{AlphaMode, Material, Mesh, Scene, Texture, Wrap};
use crate::stream::container::{self, CompiledKind};
use crate::stream::file::{self, FileError};
use crate::stream::tables::{TableReader, Tables};
use crate::visibility::indoor::{Bsp, Rooms};

const NO_TEXTURE: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct CompiledModel {
    pub model: Model,
    pub bsp: Bsp,
    pub rooms: Rooms,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct StoredMaterial {
    colour: [f32; 4],
    texture: u32,
    threshold: f32,
    wrap: [u8; 2],
    alpha: u8,
    two_sided: u8,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct StoredText {
    materials: Vec<String>,
    assumptions: Vec<String>,
}

/// All of a scene but its vertices and triangles, ready to be stored.
pub(super) struct Appearance<'a> {
    mesh: &'a Mesh,
    words: Vec<u8>,
    materials: Vec<StoredMaterial>,
    sizes: Vec<[u32; 2]>,
}

impl<'a> Appearance<'a> {
    pub fn new(path: &Path, scene: &'a Scene, assumptions: &[String]) -> Result<Self, FileError> {
        let mesh = scene.mesh();
        let names = mesh.materials.iter().map(|material| material.name.clone()).collect();
        let words = serde_json::to_vec(&StoredText { materials: names, assumptions: assumptions.to_vec() });
        Ok(Self {
            mesh,
            words: words.map_err(|error| FileError::new(path, error))?,
            materials: mesh.materials.iter().map(StoredMaterial::new).collect(),
            sizes: mesh.textures.iter().map(|texture| [texture.width(), texture.height()]).collect(),
        })
    }

    pub fn tables(&self) -> Tables<'_> {
        let Self { mesh, words, materials, sizes } = self;
        let tables = Tables::default().with(words).with_value(mesh.origin).with_value(mesh.degenerate as u64);
        mesh.textures.iter().fold(tables.with(materials).with(sizes), |tables, texture| tables.with(texture.as_raw()))
    }
}

/// `bsp` and `rooms` must have been built on `scene`. `assumptions` are those made when its source was read.
pub fn write_compiled(
    path: &Path,
    scene: &Scene,
    assumptions: &[String],
    bsp: &Bsp,
    rooms: &Rooms,
) -> Result<(), FileError> {
    let appearance = Appearance::new(path, scene, assumptions)?;
    let tables = appearance.tables().with(scene.vertices()).with(scene.triangles());
    container::write(path, CompiledKind::Model, &tables.and(bsp.tables()).and(rooms.tables()))
}

/// A file with no levels of detail.
pub fn read_compiled(path: &Path) -> Result<CompiledModel, FileError> {
    let body = container::read(path, CompiledKind::Model)?;
    let source = &mut TableReader(&body);
    let invalid = |part: &str| container::damaged(path, format!("its {part} not valid"));
    let (mesh, assumptions) = read_appearance(source).ok_or_else(|| invalid("materials are"))?;
    let scene = read_scene(source, mesh).ok_or_else(|| invalid("triangles are"))?;
    let bsp = Bsp::from_tables(source, &scene).ok_or_else(|| invalid("BSP is"))?;
    let rooms =
        Rooms::from_tables(source, &scene).filter(|_| source.0.is_empty()).ok_or_else(|| invalid("rooms are"))?;
    Ok(CompiledModel {
        model: Model { scene, assumptions, warnings: Vec::new(), files: vec![path.to_owned()] },
        bsp,
        rooms,
    })
}

/// A mesh with no triangles yet, and the assumptions.
pub(super) fn read_appearance(source: &mut TableReader) -> Option<(Mesh, Vec<String>)> {
    let StoredText { materials: names, assumptions } = serde_json::from_slice(source.bytes()?).ok()?;
    let origin = source.value().filter(|origin: &DVec3| origin.is_finite())?;
    let degenerate = u32::try_from(source.value::<u64>()?).ok()? as usize;
    let materials = source.table::<StoredMaterial>().filter(|materials| materials.len() == names.len())?;
    let textures = source.table::<[u32; 2]>()?.into_iter().map(|[width, height]| {
        let texels =
            source.table::<[u8; 4]>().filter(|texels| texels.len() as u64 == u64::from(width) * u64::from(height))?;
        Texture::from_raw(width, height, texels.into_flattened()).filter(|texture| !texture.is_empty())
    });
    let textures: Vec<_> = textures.collect::<Option<_>>()?;
    let materials = materials.into_iter().zip(names).map(|(stored, name)| stored.material(name, textures.len()));
    let materials = materials.collect::<Option<_>>()?;
    let assumptions = assumptions.iter().map(|text| file::printable(text)).collect();
    Some((Mesh { origin, materials, textures, degenerate, ..Mesh::default() }, assumptions))
}

/// Gives `appearance` its vertices and triangles.
pub(super) fn read_scene(source: &mut TableReader, appearance: Mesh) -> Option<Scene> {
    let (vertices, triangles) = (source.table()?, source.table::<[u32; 3]>()?);
    // A scene drops a triangle with a bad index, and sorts the rest. The trees count on its doing neither.
    let scene = Scene::new(Mesh { vertices, triangles: triangles.clone(), ..appearance });
    (scene.triangles() == triangles && has_sound_materials(&scene)).then_some(scene)
}

pub(super) fn has_sound_materials(scene: &Scene) -> bool {
    scene.triangles().iter().all(|corners| {
        let [a, b, c] = corners.map(|index| scene.vertices()[index as usize].material);
        a == b && b == c
    })
}

impl StoredMaterial {
    const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Clamp, Wrap::Mirror];

    fn new(material: &Material) -> Self {
        let (alpha, threshold) = match material.alpha {
            AlphaMode::Opaque => (0, 0.0),
            AlphaMode::CutOut(threshold) => (1, threshold),
            AlphaMode::Blend => (2, 0.0),
        };
        Self {
            colour: material.colour,
            texture: material.texture.unwrap_or(NO_TEXTURE),
            threshold,
            wrap: material.wrap.map(|wrap| wrap as u8),
            alpha,
            two_sided: material.two_sided.into(),
        }
    }

    fn material(self, name: String, textures: usize) -> Option<Material> {
        let [u, v] = self.wrap.map(|stored| Self::WRAPS.into_iter().find(|&wrap| wrap as u8 == stored));
        let alpha =
            *[AlphaMode::Opaque, AlphaMode::CutOut(self.threshold), AlphaMode::Blend].get(usize::from(self.alpha))?;
        let texture = (self.texture != NO_TEXTURE).then_some(self.texture);
        let material =
            Material { name, colour: self.colour, texture, wrap: [u?, v?], alpha, two_sided: self.two_sided != 0 };
        texture.is_none_or(|index| (index as usize) < textures).then_some(material)
    }
}
