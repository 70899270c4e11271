//! All of a stored scene but its vertices and triangles: a record of its origin and materials, and one for each texture.

use glam::DVec3;
use rayon::prelude::*;

use crate::scene::{AlphaMode, Material, Mesh, Scene, Texture, Wrap};
use crate::stream::Progress;
use crate::stream::file::{self, FileError};
use crate::stream::records::{Record, Records, Writer};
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
}

pub(super) fn record_count(scene: &Scene) -> usize {
    1 + scene.textures().len()
}

/// Into the records from `first` on.
pub(super) fn write(
    writer: &mut Writer,
    first: usize,
    scene: &Scene,
    assumptions: &[String],
    progress: Progress,
) -> Result<(), FileError> {
    let Mesh { origin, materials, textures, degenerate, .. } = scene.mesh();
    let names = materials.iter().map(|material| material.name.clone()).collect();
    let text = serde_json::to_vec(&StoredText { materials: names, assumptions: assumptions.to_vec() });
    let text = text.expect("strings can be serialised");
    let materials = Vec::from_iter(materials.iter().map(StoredMaterial::new));
    let sizes = Vec::from_iter(textures.iter().map(|texture| [texture.width(), texture.height()]));
    let tables = Tables::default().with(&text).with_value(*origin).with_value(*degenerate as u64);
    writer.put(vec![Record::new(first, tables.with(&materials).with(&sizes).to_vec())])?;
    textures.iter().enumerate().try_for_each(|(index, texture)| {
        progress(index as f32 / textures.len() as f32);
        writer.put(vec![Record::new(first + 1 + index, texture.to_vec())])
    })
}

/// A mesh with no triangles yet, and the assumptions.
pub(super) fn read(records: &Records, first: usize) -> Result<(Mesh, Vec<String>), FileError> {
    let (mesh, assumptions, sizes) =
        records.read_part(first, "its materials", |bytes| parse(&mut TableReader(&bytes), TableReader::table))?;
    let textures = sizes.into_par_iter().enumerate().map(|(index, size)| {
        records.read_part(first + 1 + index, format_args!("texture {index}"), |texels| texture(size, texels))
    });
    Ok((Mesh { textures: textures.collect::<Result<_, _>>()?, ..mesh }, assumptions))
}

/// In version 1, the textures follow in the same tables.
pub(super) fn read_version_1(source: &mut TableReader) -> Option<(Mesh, Vec<String>)> {
    let widen =
        |[r, g, b, a, texture, threshold, flags]: [u32; 7]| bytemuck::cast([r, g, b, a, texture, threshold, flags, 0]);
    let (mesh, assumptions, sizes) = parse(source, |source| Some(source.table()?.into_iter().map(widen).collect()))?;
    let textures = sizes.into_iter().map(|size| texture(size, source.table()?)).collect::<Option<_>>()?;
    Some((Mesh { textures, ..mesh }, assumptions))
}

/// A mesh with no textures yet, the assumptions, and the textures' sizes.
fn parse<'a>(
    source: &mut TableReader<'a>,
    read_materials: impl FnOnce(&mut TableReader<'a>) -> Option<Vec<StoredMaterial>>,
) -> Option<(Mesh, Vec<String>, Vec<[u32; 2]>)> {
    let StoredText { materials: names, assumptions } = serde_json::from_slice(source.bytes()?).ok()?;
    let origin = source.value().filter(|origin: &DVec3| origin.is_finite())?;
    let degenerate = u32::try_from(source.value::<u64>()?).ok()? as usize;
    let materials = read_materials(source).filter(|materials| materials.len() == names.len())?;
    let sizes = source.table()?;
    let materials = materials.into_iter().zip(names).map(|(stored, name)| stored.material(name, sizes.len()));
    let materials = materials.collect::<Option<_>>()?;
    let assumptions = assumptions.iter().map(|text| file::printable(text)).collect();
    Some((Mesh { origin, materials, degenerate, ..Mesh::default() }, assumptions, sizes))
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
