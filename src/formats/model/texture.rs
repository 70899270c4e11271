//! Decoding a model's images, in parallel and once each.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;
use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use rayon::prelude::*;

use super::{Notes, not_found, read_within};
use crate::formats::FileError;
use crate::formats::density::most_pixels_per_byte;
use crate::scene::{Mesh, Texture};

const ADVICE: &str = "The faces are drawn without it; save it as PNG or JPEG";
/// As many as in a square of this side.
const LARGEST_SIDE: u64 = 16_384;
pub const MAX_TEXELS: u64 = LARGEST_SIDE.pow(2);
/// Of an image, stored or decoded: four channels of 16 bits.
const MAX_BYTES: u64 = 8 * MAX_TEXELS;

pub fn from_file(path: &Path) -> Result<Texture, FileError> {
    // TGA has no signature to go by.
    decode(&read_within(path, MAX_BYTES, "a texture")?, ImageFormat::from_path(path).ok(), path)
}

pub fn from_bytes(bytes: &[u8], model: &Path) -> Result<Texture, FileError> {
    decode(bytes, None, model)
}

fn decode(bytes: &[u8], named: Option<ImageFormat>, path: &Path) -> Result<Texture, FileError> {
    let refuse =
        |cause: &dyn Display| FileError::new(path, format!("cannot decode the texture: {cause}")).advise(ADVICE);
    let format = image::guess_format(bytes).or_else(|error| named.ok_or(error)).map_err(|error| refuse(&error))?;
    let (mut reader, mut limits) = (ImageReader::with_format(Cursor::new(bytes), format), Limits::default());
    limits.max_alloc = Some(MAX_BYTES);
    reader.limits(limits);
    let decoder = reader.into_decoder().map_err(|error| refuse(&error))?;
    let (width, height) = decoder.dimensions();
    match u64::from(width) * u64::from(height) {
        0 => Err(refuse(&"it has no pixels")),
        texels if texels > MAX_TEXELS => {
            let cause = format!("it has {width} × {height} pixels, and the limit is {LARGEST_SIDE} × {LARGEST_SIDE}");
            Err(refuse(&cause).advise("The faces are drawn without it; scale it down"))
        }
        texels if texels / most_pixels_per_byte(format) > bytes.len() as u64 => {
            Err(refuse(&format!("it claims {width} × {height} pixels, which {} bytes can't hold", bytes.len())))
        }
        _ => Ok(DynamicImage::from_decoder(decoder).map_err(|error| refuse(&error))?.into_rgba8()),
    }
}

pub fn missing(owner: &Path, name: &str) -> FileError {
    not_found(owner, "texture", name)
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
