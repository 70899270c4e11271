//! A model's images. Each is decoded once as the model is read, to find its faults and to keep a coarse copy, and is
//! otherwise left in its file.

mod decode;
mod ktx2;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

pub use self::decode::{MAX_TEXELS, decode, whole};
use super::{Notes, not_found, read_within};
use crate::formats::FileError;
use crate::scene::mips::Texel;
use crate::scene::{AlphaMode, Magnification, Map, Material, Pbr, RowSink, StreamedTexture, Texture, TextureSource};
use crate::stream::Progress;

/// Alphas up to the first count as clear, and from the second as solid.
const SOFT_ALPHAS: Range<u8> = 16..240;

type Fetch = dyn Fn() -> Result<Vec<u8>, FileError> + Send + Sync;

/// An image file, or one inside a model's.
pub struct EncodedImage {
    path: PathBuf,
    /// Where in a model it is.
    place: Option<String>,
    fetch: Box<Fetch>,
}

impl EncodedImage {
    /// It is opened anew each time, since a model may name thousands.
    pub fn in_file(path: &Path) -> Self {
        let file = path.to_owned();
        let fetch = move || read_within(&file, decode::MAX_BYTES, "a texture");
        Self { path: path.into(), place: None, fetch: Box::new(fetch) }
    }

    pub fn in_model(
        path: &Path,
        place: String,
        fetch: impl Fn() -> Result<Vec<u8>, FileError> + Send + Sync + 'static,
    ) -> Self {
        Self { path: path.into(), place: Some(place), fetch: Box::new(fetch) }
    }

    fn placed(&self, error: FileError) -> FileError {
        FileError { place: self.place.clone().or(error.place), ..error }
    }
}

impl TextureSource for EncodedImage {
    fn path(&self) -> &Path {
        &self.path
    }

    fn decode(&self, _: u32, sink: RowSink) -> Result<(), FileError> {
        (self.fetch)().and_then(|bytes| decode(bytes, &self.path, sink)).map_err(|error| self.placed(error))
    }

    fn compressed(&self) -> Result<Option<Vec<u8>>, FileError> {
        let bytes = (self.fetch)().map_err(|error| self.placed(error))?;
        Ok(decode::is_compressed(&bytes).then_some(bytes))
    }
}

/// Finds an image file that `owner` names, or warns that it is missing.
pub fn locate(owner: &Path, name: &str, notes: &mut Notes) -> Option<PathBuf> {
    let found = notes.locate(owner, name);
    if found.is_none() {
        notes.warn(not_found(owner, "texture", name));
    }
    found
}

/// The textures of the model that is being read.
pub struct TextureTable<'a> {
    /// The budget for the resident mip levels of all the textures.
    bytes: usize,
    progress: Progress<'a>,
    pub opened: Vec<StreamedTexture>,
}

impl<'a> TextureTable<'a> {
    pub fn new(bytes: usize, progress: Progress<'a>) -> Self {
        Self { bytes, progress, opened: Vec::new() }
    }
}

/// Gives each material the texture and the maps that its keys stand for. One that fails becomes a warning.
/// Returns what each texture's alpha seems to mean, for formats that don't say.
///
/// The map indices in the notes' optics are placeholders for the maps that the file names, and are replaced here.
pub fn attach<Key: Eq + Hash + Sync, Source: TextureSource + 'static>(
    materials: &mut [Material],
    keys: &[Option<Key>],
    map_keys: &[[Option<Key>; Map::COUNT]],
    notes: &mut Notes,
    find: impl Fn(&Key) -> Result<(Source, Magnification), FileError> + Sync,
) -> Vec<AlphaMode> {
    let mut numbers = HashMap::new();
    let all = keys.iter().chain(map_keys.as_flattened()).flatten();
    let distinct: Vec<_> = all.filter(|&key| numbers.insert(key, None).is_none()).collect();
    let TextureTable { bytes, progress, .. } = notes.textures;
    let done = AtomicUsize::new(0);
    let open = |key: &&Key| {
        let (source, magnification) = find(key)?;
        let mut alphas = AlphaCounts::default();
        let texture = StreamedTexture::open(Arc::new(source), bytes / distinct.len(), |row| alphas.add(row))?;
        progress(done.fetch_add(1, Ordering::Relaxed) as f32 / distinct.len() as f32);
        Ok((StreamedTexture { magnification, ..texture }, alphas.mode()))
    };
    let opened: Vec<_> = distinct.par_iter().with_max_len(1).map(open).collect();
    let mut modes = Vec::new();
    for (key, outcome) in distinct.into_iter().zip(opened) {
        match outcome {
            Ok((texture, mode)) => {
                numbers.insert(key, Some(notes.textures.opened.len() as u32));
                notes.textures.opened.push(texture);
                modes.push(mode);
            }
            Err(problem) => notes.warn(problem),
        }
    }
    for (material, key) in materials.iter_mut().zip(keys) {
        material.texture = key.as_ref().and_then(|key| numbers[key]);
    }
    let mut white = None;
    for (index, (material, keys)) in materials.iter_mut().zip(map_keys).enumerate() {
        let maps = keys.each_ref().map(|key| key.as_ref().and_then(|key| numbers[key]));
        let named = notes.optics.of(index);
        let mut pbr = Pbr { maps, ..named };
        // Without their maps, these factors would make all of it metal, or glow.
        let is_lost = |map: Map| named.map(map).is_some() && maps[map as usize].is_none();
        if is_lost(Map::Metallic) {
            pbr.metallic = 0.0;
        }
        if is_lost(Map::Emissive) {
            pbr.emissive = Pbr::MATT.emissive;
        }
        notes.optics.set(index, pbr);
        // A white texture tells code that sees the scene but not its optics that this material's uvs matter.
        if material.texture.is_none() && maps.iter().any(Option::is_some) {
            material.texture = Some(*white.get_or_insert_with(|| {
                notes.textures.opened.push(StreamedTexture::held(Texture::default()));
                modes.push(AlphaMode::Opaque);
                notes.textures.opened.len() as u32 - 1
            }));
        }
    }
    modes
}

#[derive(Default)]
struct AlphaCounts {
    clear: u64,
    soft: u64,
}

impl AlphaCounts {
    fn add(&mut self, row: &[Texel]) {
        // Nearly every row is opaque, which is far quicker to see than to count.
        if row.iter().fold(u32::MAX, |all, &texel| all & u32::from_le_bytes(texel)) >> 24 == 0xff {
            return;
        }
        self.clear += row.iter().filter(|texel| texel[3] < SOFT_ALPHAS.start).count() as u64;
        self.soft += row.iter().filter(|texel| SOFT_ALPHAS.contains(&texel[3])).count() as u64;
    }

    /// Leaves and fences have holes with thin soft edges; glass is soft all over.
    fn mode(&self) -> AlphaMode {
        match (self.clear, self.soft) {
            (0, 0) => AlphaMode::Opaque,
            (clear, soft) if soft < clear => AlphaMode::CutOut(0.5),
            _ => AlphaMode::Blend,
        }
    }
}
