//! Decoding a model's images, in parallel and once each.

use std::collections::HashMap;
use std::hash::Hash;
use std::io::{BufRead, BufReader, Cursor, Seek};
use std::path::Path;

use image::{ImageFormat, ImageReader};
use rayon::prelude::*;

use super::Notes;
use crate::formats::file::{self, FileError};
use crate::scene::{Mesh, Texture};

const ADVICE: &str = "The faces are drawn without it; save it as PNG or JPEG";

pub fn from_file(path: &Path) -> Result<Texture, FileError> {
    let mut reader = ImageReader::new(BufReader::new(file::open(path)?));
    // TGA has no signature to go by.
    if let Ok(format) = ImageFormat::from_path(path) {
        reader.set_format(format);
    }
    decode(reader, path)
}

pub fn from_bytes(bytes: &[u8], model: &Path) -> Result<Texture, FileError> {
    decode(ImageReader::new(Cursor::new(bytes)), model)
}

fn decode(reader: ImageReader<impl BufRead + Seek>, path: &Path) -> Result<Texture, FileError> {
    let failed = |cause: String| FileError::new(path, format!("cannot decode the texture: {cause}")).advise(ADVICE);
    let reader = reader.with_guessed_format().map_err(|error| failed(error.to_string()))?;
    let texture = reader.decode().map_err(|error| failed(error.to_string()))?.into_rgba8();
    if texture.is_empty() { Err(failed("it has no pixels".into())) } else { Ok(texture) }
}

pub fn missing(owner: &Path, name: &str) -> FileError {
    FileError::new(owner, format!("the texture \"{name}\" was not found")).advise("Put it beside the model")
}

/// Gives each of the mesh's materials the texture made from its source. One that fails becomes a warning.
pub fn attach<Source: Eq + Hash + Sync>(
    mesh: &mut Mesh,
    sources: &[Option<Source>],
    notes: &mut Notes,
    load: impl Fn(&Source) -> Result<Texture, FileError> + Sync,
) {
    let mut indices = HashMap::new();
    let distinct: Vec<_> = sources.iter().flatten().filter(|&source| indices.insert(source, None).is_none()).collect();
    let loaded: Vec<_> = distinct.par_iter().map(|source| load(source)).collect();
    for (source, outcome) in distinct.into_iter().zip(loaded) {
        match outcome {
            Ok(texture) => {
                indices.insert(source, Some(mesh.textures.len() as u32));
                mesh.textures.push(texture);
            }
            Err(problem) => notes.warn(problem),
        }
    }
    for (material, source) in mesh.materials.iter_mut().zip(sources) {
        material.texture = source.as_ref().and_then(|source| indices[source]);
    }
}
