//! Models in and out: OBJ with MTL, glTF and GLB, STL and PLY.

mod axes;
mod back_to_back;
mod files;
mod foreign;
mod gltf;
mod instancing;
mod notes;
mod obj;
mod ply;
mod polygons;
mod raw;
mod stl;
#[cfg(test)]
pub(super) mod tests;
mod text;
pub(super) mod texture;
mod vertex_table;

use std::path::{Path, PathBuf};

use self::files::not_found;
pub(super) use self::files::read_within;
use self::notes::Notes;
pub(super) use self::notes::quoted;
pub use self::obj::write_obj;
use self::raw::RawMesh;
use self::texture::TextureTable;
use super::any_model::OpenedModel;
use crate::scene::Scene;
use crate::stream::Progress;
use crate::stream::file::{self, FileError};

/// Of the formats that are read. A VRM avatar is a GLB.
const EXTENSIONS: &[&str] = &["obj", "gltf", "glb", "vrm", "stl", "ply"];

/// Both for triangles and for vertices. A larger model would not fit in a GPU's memory.
const MAX_ELEMENTS: usize = 100_000_000;

/// The axis that points up in a model's file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// As in billod's world, and in glTF.
    #[default]
    Y,
    /// As in most CAD and mapping programs. The model is turned so that (x, y, z) goes to (x, z, −y).
    Z,
}

/// A model as it was read, with what the reader has to tell of it.
#[derive(Clone, Debug)]
pub struct Model {
    /// Its triangles and materials, with Y up.
    pub scene: Scene,
    /// What the file left open, and what was chosen.
    pub assumptions: Vec<String>,
    /// What the file asked for and did not get.
    pub warnings: Vec<String>,
    /// Every file that was read, the model first.
    pub files: Vec<PathBuf>,
}

/// What is wrong with a part of a file, as a clause in lower case.
type Flaw = String;

/// What becomes of a mesh that a model shows many times.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Instancing {
    /// Every copy's triangles go into the one scene.
    Bake,
    /// Only as many are baked as is cheap.
    Keep,
}

/// Whether its extension is that of a model, even in a format that reading refuses with advice.
pub fn is_model_file(path: &Path) -> bool {
    EXTENSIONS.contains(&file::extension(path).as_str()) || foreign::refusal(path).is_some()
}

/// Reads a model by its extension, with a copy of the triangles for every instance. `progress` hears of the part done,
/// from 0 to 1.
pub fn read(path: &Path, up: Up, progress: &(dyn Fn(f32) + Sync)) -> Result<Model, FileError> {
    read_with(path, Some(up), Instancing::Bake, usize::MAX, progress)?.into_model()
}

/// The scene has every material, and with instances kept it may have no triangles of its own. With no `up`, the file
/// decides. Of the textures, only the levels that fit in `texture_bytes` are kept.
pub fn read_with(
    path: &Path,
    up: Option<Up>,
    instancing: Instancing,
    texture_bytes: usize,
    progress: Progress,
) -> Result<OpenedModel, FileError> {
    // From outside the pool, each of the many short parallel steps would wait for two threads to wake.
    rayon::scope(|_| {
        let decoding = |part: f32| progress(0.7 + 0.2 * part);
        let mut notes = Notes::new(path, TextureTable::new(texture_bytes, &decoding));
        let mut raw = parse(path, instancing, &mut notes, &|part| progress(0.7 * part.min(1.0)))?;
        axes::stand_upright(&mut raw, up, path, &mut notes);
        raw.separate_back_to_back_faces(&mut notes);
        progress(0.9);
        let (scene, instanced) = raw.into_scenes(&mut notes);
        match (scene.triangles().is_empty() && instanced.is_empty(), scene.degenerate_faces()) {
            (true, 0) => {
                let advice = "Points, lines and curves are not drawn: export the model as a mesh of polygons";
                return Err(FileError::new(path, "it holds no faces").advise(advice));
            }
            (true, _) => {
                let advice = "Check the vertices' positions";
                return Err(FileError::new(path, "none of its faces has any area").advise(advice));
            }
            (false, 0) => {}
            (false, skipped) => notes.assume(format!("Degenerate faces skipped: {skipped}")),
        }
        progress(1.0);
        Ok(OpenedModel { instanced, ..notes.into_model(scene) })
    })
}

fn parse(path: &Path, instancing: Instancing, notes: &mut Notes, progress: Progress) -> Result<RawMesh, FileError> {
    if file::open(path)?.metadata().is_ok_and(|file| file.len() == 0) {
        return Err(FileError::new(path, "the file is empty").advise("Export or copy it again"));
    }
    match file::extension(path).as_str() {
        "obj" => obj::read(path, notes, progress),
        "gltf" | "glb" | "vrm" => gltf::read(path, instancing, notes, progress),
        "stl" => stl::read(path, notes, progress),
        "ply" => ply::read(path, notes, progress),
        _ => Err(foreign::refusal(path).unwrap_or_else(|| {
            FileError::new(path, "not a known kind of model").advise("Save it as .glb, .gltf, .obj, .stl or .ply")
        })),
    }
}

fn too_large(path: &Path) -> FileError {
    FileError::new(path, format!("it has more than {} million triangles or vertices", MAX_ELEMENTS / 1_000_000))
        .advise("Simplify the model, or split it")
}
