mod compression;
mod gltf;
mod instances;
mod intent;
mod obj;
mod objects;
mod ply;
mod stl;
mod textures;

use super::*;
use crate::scene::{Instanced, Texture};

/// Of each file that is damaged.
const COPIES: usize = 1500;

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn read(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<Model, FileError> {
        read(&self.write(name, bytes), Up::Y, &|_| ())
    }
}

fn read_instanced(
    path: &Path,
    up: impl Into<Option<Up>>,
    progress: Progress,
) -> Result<(Model, Vec<Instanced>), FileError> {
    let mut opened = read_with(path, up.into(), Instancing::Keep, usize::MAX, progress)?;
    let instanced = std::mem::take(&mut opened.instanced);
    Ok((opened.into_model()?, instanced))
}

/// One row of pixels.
fn png(pixels: &[[u8; 4]]) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    let image = Texture::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap();
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

/// Faces in an order that doesn't depend on how they were listed.
fn sorted(faces: &[[glam::Vec3; 3]]) -> Vec<[u32; 9]> {
    let mut faces = bytemuck::cast_slice(faces).to_vec();
    faces.sort_unstable();
    faces
}

fn faces_of(scene: &Scene) -> Vec<[u32; 9]> {
    sorted(&Vec::from_iter(scene.all_triangles().map(|triangle| scene.corners(triangle))))
}

fn assert_names(error: &FileError, place: &str, cause: &str) {
    assert!(error.place.as_deref().unwrap_or_default() == place && error.cause.contains(cause), "{error}");
}

/// Copies of a good file with a few bytes changed, and every tenth cut short too.
pub(in crate::formats) fn damaged(good: &[u8], alphabet: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..COPIES).map(move |copy| {
        let mut bytes = good.to_vec();
        for _ in 0..rng.u32(1..4) {
            let start = rng.usize(..bytes.len());
            let end = (start + rng.usize(..3)).min(bytes.len());
            let junk = Vec::from_iter((0..rng.u32(..3)).map(|_| alphabet[rng.usize(..alphabet.len())]));
            bytes.splice(start..end, junk);
        }
        if copy % 10 == 0 {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        bytes
    })
}

/// None may panic, and some must be read and some refused.
fn read_damaged(name: &str, good: &[u8], alphabet: &[u8]) {
    let folder = Folder::new();
    let refused = damaged(good, alphabet).filter(|bytes| folder.read(name, bytes).is_err()).count();
    assert!((100..COPIES).contains(&refused), "{refused}");
}

#[test]
fn a_format_that_is_not_read_is_named_with_the_way_to_convert_it() {
    let folder = Folder::new();
    for (name, format, command) in [
        ("a.FBX", "FBX", "assimp export"),
        ("a.blend", "Blender", "blender -b"),
        ("a.usdz", "USD", "usd_import"),
        ("a.stp", "STEP", "gmsh"),
    ] {
        let error = folder.read(name, "anything").unwrap_err();
        assert!(is_model_file(&error.path) && error.cause.contains(format) && error.advice.unwrap().contains(command));
    }
    assert!(is_model_file(Path::new("a.STL")) && !is_model_file(Path::new("a.tif")));
    assert_names(&read(Path::new("gone.fbx"), Up::Y, &|_| ()).unwrap_err(), "", "no such file");
}

#[test]
fn a_file_past_its_limit_is_refused_and_warnings_are_counted_past_theirs() {
    let folder = Folder::new();
    let path = folder.write("a.mtl", vec![0; (1 << 20) + 1]);
    assert_names(&read_within(&path, 1 << 20, "a library").unwrap_err(), "", "a library may be at most 1 MiB");
    let faces: String = (0..60).map(|i| format!("usemtl {}\nf 1 2 3\n", i.to_string().repeat(1000))).collect();
    let warnings = folder.read("model.obj", format!("v 0 0 0\nv 1 0 0\nv 0 1 0\n{faces}")).unwrap().warnings;
    assert!(warnings.last().unwrap().contains("left out: ") && warnings.iter().all(|warning| warning.len() < 600));
}
