mod gltf;
mod obj;

use super::*;
use crate::scene::Texture;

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

/// One row of pixels.
fn png(pixels: &[[u8; 4]]) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    let image = Texture::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap();
    image.write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn assert_names(error: &FileError, place: &str, cause: &str) {
    assert!(error.place.as_deref().unwrap_or_default() == place && error.cause.contains(cause), "{error}");
}

/// Reads damaged copies of a good file, none of which may panic.
fn read_damaged(name: &str, good: &[u8], alphabet: &[u8]) {
    let (folder, mut rng, mut refused) = (Folder::new(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let mut bytes = good.to_vec();
        for _ in 0..rng.u32(1..4) {
            let start = rng.usize(..bytes.len());
            let end = (start + rng.usize(..3)).min(bytes.len());
            let junk = Vec::from_iter((0..rng.u32(..3)).map(|_| alphabet[rng.usize(..alphabet.len())]));
            bytes.splice(start..end, junk);
        }
        refused += u32::from(folder.read(name, bytes).is_err());
    }
    assert!((100..1500).contains(&refused), "{refused}");
}
