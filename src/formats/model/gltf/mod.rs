//! glTF 2.0 and GLB: the default scene's meshes, with their nodes' transforms baked in.
//!
//! The `gltf` crate parses the document. Every index and length in it is checked where it is used, so that an
//! error names its node, and a fault in a part that is not drawn does no harm.

mod buffers;
mod materials;
mod nodes;
mod primitive;

use std::borrow::Cow;
use std::path::Path;

use gltf::json::root::Get;
use gltf::json::validation::Checked;
use gltf::json::{Index, Root};

use self::buffers::Buffers;
use self::materials::Palette;
use self::primitive::Primitive;
use super::{MAX_ELEMENTS, Notes, too_large};
use crate::formats::file::{self, FileError};
use crate::scene::Mesh;

/// What is wrong with a part of the document.
type Fault = String;

const ADVICE: &str = "Export the model again as glTF 2.0";
/// The glTF specification asks for flat shading. This only lets faces in one plane share their vertices.
const CREASE_DEGREES: f32 = 0.5;

pub(super) fn read(path: &Path, notes: &mut Notes, progress: &(dyn Fn(f32) + Sync)) -> Result<Mesh, FileError> {
    let bytes = file::read(path)?;
    let (json, binary) = split(&bytes).map_err(|fault| FileError::new(path, fault).advise(ADVICE))?;
    let json = file::text(&json);
    check_demands(path, &parse(path, &json)?)?;
    let outline: nodes::Outline = parse(path, &json)?;
    let root: Root = parse(path, &json)?;
    let broken = |node: usize, fault: Fault| {
        let name = root.nodes.get(node).and_then(|node| node.name.as_ref()).map(|name| format!(" \"{name}\""));
        FileError::new(path, fault).at(format!("node {node}{}", name.unwrap_or_default())).advise(ADVICE)
    };
    let instances = nodes::instances(&root, &outline).map_err(|(node, fault)| broken(node, fault))?;
    let buffers = Buffers::load(path, &root, binary.as_deref(), notes)?;

    // Measured before anything is built, since a small file can repeat a large mesh very often.
    let (mut parts, mut triangles, mut vertices) = (Vec::new(), 0_usize, 0_usize);
    for instance in &instances {
        for primitive in &instance.mesh.primitives {
            match Primitive::new(primitive, &buffers).map_err(|fault| broken(instance.node, fault))? {
                Some(primitive) => {
                    triangles = triangles.saturating_add(primitive.triangle_count());
                    vertices = vertices.saturating_add(primitive.vertex_count());
                    parts.push((instance, primitive));
                }
                None => notes.warn(FileError::new(path, "its points and lines are not drawn")),
            }
            if triangles.max(vertices).max(parts.len() * 16) > MAX_ELEMENTS {
                return Err(too_large(path));
            }
        }
    }
    let samples = parts.iter().flat_map(|(instance, primitive)| primitive.sample_positions(instance.world_from_local));
    let mut mesh = Mesh { origin: Mesh::origin_for(samples), ..Mesh::default() };
    mesh.triangles.reserve(triangles);
    mesh.vertices.reserve(vertices);
    let mut palette = Palette::new(&root);
    for (instance, primitive) in &parts {
        let added = palette.look(primitive).and_then(|look| primitive.add_to(&mut mesh, instance, look));
        added.map_err(|fault| broken(instance.node, fault))?;
        progress(0.6 * mesh.triangles.len() as f32 / triangles.max(1) as f32);
    }
    palette.finish(path, &buffers, &mut mesh, notes);

    if mesh.fill_normals(CREASE_DEGREES.to_radians()) {
        notes.assume("Faces without normals are shaded flat");
    }
    if !root.animations.is_empty() || !root.skins.is_empty() {
        notes.assume("The model stands still, with no animation or skinning");
    }
    Ok(mesh)
}

/// The JSON, and a GLB's binary chunk.
#[expect(clippy::type_complexity)]
fn split(bytes: &[u8]) -> Result<(Cow<'_, [u8]>, Option<Cow<'_, [u8]>>), Fault> {
    match bytes {
        // The crate subtracts the header's 12 bytes from this length unchecked.
        [b'g', b'l', b'T', b'F', _, _, _, _, 0..12, 0, 0, 0, ..] => Err("its header gives an impossible length".into()),
        [b'g', b'l', b'T', b'F', 1, ..] => Err("it is glTF 1, which is not supported".into()),
        [b'g', b'l', b'T', b'F', ..] => match gltf::Glb::from_slice(bytes) {
            Ok(glb) => Ok((glb.json, glb.bin)),
            Err(error) => Err(format!("not a whole GLB 2 file: {error}")),
        },
        _ => Ok((bytes.into(), None)),
    }
}

fn parse<T: serde::de::DeserializeOwned>(path: &Path, json: &str) -> Result<T, FileError> {
    serde_json::from_str(json.trim_end_matches('\0'))
        .map_err(|error| FileError::new(path, format!("not valid glTF 2.0: {error}")).advise(ADVICE))
}

/// Read first, since a document that asks for more may not parse at all.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Demands {
    asset: serde_json::Value,
    extensions_required: Vec<String>,
}

fn check_demands(path: &Path, demands: &Demands) -> Result<(), FileError> {
    if let Some(version) = demands.asset["version"].as_str().filter(|version| !version.starts_with('2')) {
        return Err(FileError::new(path, format!("it is glTF {version:.20}, which is not supported")).advise(ADVICE));
    }
    // Further materials and lights only refine a look that is still right without them.
    let known = ["KHR_texture_transform", "KHR_mesh_quantization", "EXT_texture_webp", "KHR_materials_", "KHR_lights_"];
    match demands.extensions_required.iter().find(|name| !known.iter().any(|start| name.starts_with(start))) {
        Some(name) => Err(FileError::new(path, format!("it requires the extension {name}, which is not supported"))
            .advise("Export it again without that extension or compression")),
        None => Ok(()),
    }
}

fn get<'a, T>(root: &'a Root, index: Index<T>, kind: &str) -> Result<&'a T, Fault>
where
    Root: Get<T>,
{
    root.get(index).ok_or_else(|| format!("{kind} {} does not exist", index.value()))
}

fn valid<T>(value: Checked<T>, what: &str) -> Result<T, Fault> {
    match value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => Err(format!("{what} is not one that glTF defines")),
    }
}
