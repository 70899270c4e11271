//! All of a stored scene but its vertices and triangles, in one record: its origin, its materials and its lights.

use glam::DVec3;

use crate::scene::{AlphaMode, Material, Mesh, Optics, Scene, Texture, Wrap};
use crate::stream::file::{self, FileError};
use crate::stream::records::Records;
use crate::stream::tables::{TableReader, Tables};

const NO_TEXTURE: u32 = u32::MAX;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct StoredMaterial {
    colour: [f32; 4],
    texture: u32,
    threshold: f32,
    wrap: [u8; 2],
    alpha: u8,
    two_sided: u8,
    /// Zero. Version 1 lacks it.
    spare: u32,
}

#[derive(serde::Serialize, serde::Deserialize)]
struct StoredText {
    materials: Vec<String>,
    assumptions: Vec<String>,
    #[serde(default, skip_serializing_if = "Optics::is_plain")]
    optics: Optics,
}

pub(super) fn encode(scene: &Scene, optics: &Optics, assumptions: &[String]) -> Vec<u8> {
    let Mesh { origin, materials, degenerate, .. } = scene.mesh();
    let names = materials.iter().map(|material| material.name.clone()).collect();
    let text =
        serde_json::to_vec(&StoredText { materials: names, assumptions: assumptions.to_vec(), optics: optics.clone() });
    let text = text.expect("strings and numbers can be serialised");
    let materials = Vec::from_iter(materials.iter().map(StoredMaterial::new));
    Tables::default().with(&text).with_value(*origin).with_value(*degenerate as u64).with(&materials).to_vec()
}

/// A mesh with no triangles yet, the assumptions and the optics. Every texture index must be below `textures`.
pub(super) fn read(
    records: &Records,
    number: usize,
    textures: usize,
) -> Result<(Mesh, Vec<String>, Optics), FileError> {
    records.read_part(number, "its materials", |bytes| {
        parse(&mut TableReader(&bytes), TableReader::table).filter(|(mesh, _, optics)| {
            has_valid_texture_indices(mesh, textures) && optics.maps().all(|map| (map as usize) < textures)
        })
    })
}

/// In version 1, the textures' sizes and then their texels follow in the same tables.
pub(super) fn read_version_1(source: &mut TableReader) -> Option<(Mesh, Vec<String>)> {
    let widen =
        |[r, g, b, a, texture, threshold, flags]: [u32; 7]| bytemuck::cast([r, g, b, a, texture, threshold, flags, 0]);
    let (mesh, assumptions, _) = parse(source, |source| Some(source.table()?.into_iter().map(widen).collect()))?;
    let sizes = source.table().filter(|sizes| has_valid_texture_indices(&mesh, sizes.len()))?;
    let textures = sizes.into_iter().map(|size| texture(size, source.table()?)).collect::<Option<_>>()?;
    Some((Mesh { textures, ..mesh }, assumptions))
}

fn has_valid_texture_indices(mesh: &Mesh, textures: usize) -> bool {
    mesh.materials.iter().filter_map(|material| material.texture).all(|index| (index as usize) < textures)
}

/// A mesh with no textures yet, the assumptions and the optics.
fn parse<'a>(
    source: &mut TableReader<'a>,
    read_materials: impl FnOnce(&mut TableReader<'a>) -> Option<Vec<StoredMaterial>>,
) -> Option<(Mesh, Vec<String>, Optics)> {
    let StoredText { materials: names, assumptions, optics } = serde_json::from_slice(source.bytes()?).ok()?;
    let origin = source.value().filter(|origin: &DVec3| origin.is_finite())?;
    let degenerate = u32::try_from(source.value::<u64>()?).ok()? as usize;
    let materials = read_materials(source).filter(|materials| materials.len() == names.len())?;
    let materials = materials.into_iter().zip(names).map(|(stored, name)| stored.material(name));
    let materials = materials.collect::<Option<_>>()?;
    let assumptions = assumptions.iter().map(|text| file::printable(text)).collect();
    Some((Mesh { origin, materials, degenerate, ..Mesh::default() }, assumptions, optics))
}

fn texture([width, height]: [u32; 2], texels: Vec<u8>) -> Option<Texture> {
    let fits = !texels.is_empty() && texels.len() as u128 == 4 * u128::from(width) * u128::from(height);
    if fits { Texture::from_raw(width, height, texels) } else { None }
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
            spare: 0,
        }
    }

    fn material(self, name: String) -> Option<Material> {
        let [u, v] = self.wrap.map(|stored| Self::WRAPS.into_iter().find(|&wrap| wrap as u8 == stored));
        let alpha =
            *[AlphaMode::Opaque, AlphaMode::CutOut(self.threshold), AlphaMode::Blend].get(usize::from(self.alpha))?;
        let texture = (self.texture != NO_TEXTURE).then_some(self.texture);
        Some(Material { name, colour: self.colour, texture, wrap: [u?, v?], alpha, two_sided: self.two_sided != 0 })
    }
}
