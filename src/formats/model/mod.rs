//! Models in and out: OBJ with MTL, glTF and GLB.

mod files;
mod gltf;
mod notes;
mod obj;
#[cfg(test)]
pub(super) mod tests;
mod texture;

use std::path::{Path, PathBuf};

use smallvec::SmallVec;

pub(super) use self::files::read_within;
use self::notes::Notes;
pub(super) use self::notes::quoted;
pub use self::obj::write_obj;
use crate::scene::{Mesh, Scene};
use crate::stream::file::{self, FileError};

pub const EXTENSIONS: &[&str] = &["obj", "gltf", "glb"];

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
type Cause = String;

/// What a format's reader gives.
struct RawMesh {
    mesh: Mesh,
    /// `None` if no normal is missing.
    smoothing: Option<NormalRule>,
}

/// How to compute the normals that a file leaves out.
struct NormalRule {
    crease_degrees: f32,
    /// Groups of vertices that share a position, across which normals are smoothed.
    seams: Vec<SmallVec<[u32; 4]>>,
}

/// Reads a model by its extension. `progress` hears of the part done, from 0 to 1.
pub fn read(path: &Path, up: Up, progress: &(dyn Fn(f32) + Sync)) -> Result<Model, FileError> {
    // From outside the pool, each of the many short parallel steps would wait for two threads to wake.
    rayon::scope(|_| read_in_pool(path, up, progress))
}

fn read_in_pool(path: &Path, up: Up, progress: &(dyn Fn(f32) + Sync)) -> Result<Model, FileError> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
        return Err(FileError::new(path, "the file is empty").advise("Export or copy it again"));
    }
    let mut notes = Notes::new(path);
    let reading = |part: f32| progress(0.9 * part.min(1.0));
    let RawMesh { mut mesh, smoothing } = match file::extension(path).as_str() {
        "obj" => obj::read(path, &mut notes, &reading)?,
        "gltf" | "glb" => gltf::read(path, &mut notes, &reading)?,
        _ => return Err(FileError::new(path, "not a known kind of model").advise("Save it as .obj, .gltf or .glb")),
    };
    if up == Up::Z {
        mesh.turn_z_up();
    }
    let scene = match smoothing {
        Some(NormalRule { crease_degrees, seams }) => Scene::smoothed(mesh, crease_degrees.to_radians(), &seams),
        None => Scene::new(mesh),
    };
    match (scene.triangles().len(), scene.degenerate_faces()) {
        (0, 0) => {
            let advice = "Points, lines and curves are not drawn: export the model as a mesh of polygons";
            return Err(FileError::new(path, "it holds no faces").advise(advice));
        }
        (0, _) => {
            return Err(FileError::new(path, "none of its faces has any area").advise("Check the vertices' positions"));
        }
        (_, 0) => {}
        (_, skipped) => notes.assume(format!("Degenerate faces skipped: {skipped}")),
    }
    progress(1.0);
    Ok(notes.into_model(scene))
}

fn too_large(path: &Path) -> FileError {
    FileError::new(path, format!("it has more than {} million triangles or vertices", MAX_ELEMENTS / 1_000_000))
        .advise("Simplify the model, or split it")
}
