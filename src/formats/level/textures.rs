//! A compiled model's textures, in two records each: a preview, which is all that opening reads, and the whole image.
//!
//! The preview is a PNG of one mip level. The image is its source's own file where that is compressed, since texels
//! would take ten times the room, and otherwise a PNG. It is empty where the preview is all of it.

use std::path::Path;
use std::sync::Arc;

use glam::UVec2;
use rayon::prelude::*;

use crate::formats::export;
use crate::formats::model::texture;
use crate::scene::mips::mip_count;
use crate::scene::{Magnification, RowSink, StreamedTexture, Texture, TextureSource};
use crate::stream::Progress;
use crate::stream::file::FileError;
use crate::stream::records::{Record, Records, Writer, cannot_write};
use crate::stream::tables::{TableReader, Tables};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct TextureEntry {
    size: UVec2,
    preview_level: u32,
    magnification: u32,
}

impl TextureEntry {
    fn new(texture: &StreamedTexture) -> Self {
        let preview_level = StreamedTexture::level_within(texture.size, StreamedTexture::PREVIEW_BYTES);
        Self { size: texture.size, preview_level, magnification: texture.magnification as u32 }
    }

    fn magnification(self) -> Option<Magnification> {
        [Magnification::Linear, Magnification::Nearest].into_iter().find(|&it| it as u32 == self.magnification)
    }

    fn is_sound(self) -> bool {
        (1..=texture::MAX_TEXELS).contains(&self.size.as_u64vec2().element_product())
            && self.preview_level < mip_count(self.size)
            && self.magnification().is_some()
    }
}

/// A table of them all comes first.
pub(super) fn record_count(textures: usize) -> usize {
    1 + 2 * textures
}

/// Into the records from `first` on.
pub(super) fn write(
    writer: &mut Writer,
    first: usize,
    textures: &[StreamedTexture],
    progress: Progress,
) -> Result<(), FileError> {
    let entries = Vec::from_iter(textures.iter().map(TextureEntry::new));
    writer.put(vec![Record::new(first, Tables::default().with(&entries).to_vec())])?;
    let encode = |index: usize| {
        let (texture, preview_level) = (&textures[index], entries[index].preview_level);
        let as_png = |level| png(&texture.at_level(level)?.mips.levels()[0], texture.source.path());
        let whole = match preview_level {
            0 => Vec::new(),
            _ => texture.source.compressed()?.map_or_else(|| as_png(0), Ok)?,
        };
        let number = first + record_count(index);
        Ok([Record::new(number, as_png(preview_level)?), Record::new(number + 1, whole)])
    };
    let batch = rayon::current_num_threads();
    for start in (0..textures.len()).step_by(batch) {
        progress(start as f32 / textures.len() as f32);
        let records: Result<Vec<_>, FileError> =
            (start..textures.len().min(start + batch)).into_par_iter().map(encode).collect();
        writer.put(records?.into_flattened())?;
    }
    Ok(())
}

fn png(image: &Texture, source: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    export::png::write_picture(&mut bytes, image).map_err(|error| cannot_write(source, error))?;
    Ok(bytes)
}

/// At their previews, or coarser if those would take more than `bytes`. There must be `count` of them.
pub(super) fn read(
    records: &Arc<Records>,
    first: usize,
    count: usize,
    bytes: usize,
) -> Result<Vec<StreamedTexture>, FileError> {
    let entries = records.read_part(first, "its textures", |bytes| {
        let entries = TableReader(&bytes).table::<TextureEntry>()?;
        (entries.len() == count && entries.iter().all(|entry| entry.is_sound())).then_some(entries)
    })?;
    let open = |(index, entry): (usize, TextureEntry)| {
        let TextureEntry { size, preview_level, .. } = entry;
        let preview = first + record_count(index);
        let source = StoredTexture { records: records.clone(), index, preview, preview_level };
        let level = preview_level.max(StreamedTexture::level_within(size, bytes / count));
        StreamedTexture::read(Arc::new(source), size, entry.magnification().unwrap_or_default(), level)
    };
    entries.into_par_iter().enumerate().map(open).collect()
}

struct StoredTexture {
    records: Arc<Records>,
    index: usize,
    /// The number of its first record.
    preview: usize,
    preview_level: u32,
}

impl StoredTexture {
    fn bytes_for(&self, level: u32) -> Result<Vec<u8>, FileError> {
        let number = self.preview + usize::from(level < self.preview_level);
        self.records.read_part(number, format_args!("texture {}", self.index), Some)
    }
}

impl TextureSource for StoredTexture {
    fn path(&self) -> &Path {
        &self.records.path
    }

    fn decode(&self, level: u32, sink: RowSink) -> Result<(), FileError> {
        let invalid = |_| self.records.damaged("this part is not valid").at(format_args!("texture {}", self.index));
        texture::decode(self.bytes_for(level)?, self.path(), sink).map_err(invalid)
    }

    fn compressed(&self) -> Result<Option<Vec<u8>>, FileError> {
        self.bytes_for(0).map(Some)
    }
}
