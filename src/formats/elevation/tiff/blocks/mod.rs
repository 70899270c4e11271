//! One image of a TIFF as tiles or strips: their shape, where they lie, and whether they can hold what is claimed.

mod decode;

use std::ops::Range;
use std::sync::Arc;

use glam::UVec2;
use tiff_reader::constants::Compression;
use tiff_reader::{Ifd, PhotometricInterpretation, RasterLayout, TiffError, TiffFile};

use super::{MASK, dimensions, failure, subfile_type, unsupported};
use crate::formats::FileError;
use crate::formats::density::DEFLATE_EXPANSION;
use crate::formats::elevation::SampleType;
use crate::formats::elevation::limits::check_held;
use crate::formats::elevation::source::{DENSEST, RasterFile};

/// LERC and WebP can put a level block in a few bytes, and a sparse file in none, so this much may always be claimed.
const MODEST_CLAIM: u64 = 1 << 26;
/// Uncompressed rows of this size are worth a read each.
const LONG_ROW_BYTES: u64 = 1 << 12;

pub struct Blocks {
    pub size: UVec2,
    pub kind: SampleType,
    pub bands: usize,
    /// The columns and rows of a tile, or of a full strip.
    pub block: UVec2,
    source: Arc<RasterFile>,
    file: Arc<TiffFile>,
    ifd: Ifd,
    layout: RasterLayout,
    /// Where each block is in the file. Empty for one that a sparse file leaves out.
    extents: Vec<Range<u64>>,
}

impl Blocks {
    pub fn new(source: &Arc<RasterFile>, file: &Arc<TiffFile>, ifd: &Ifd) -> Result<Arc<Self>, FileError> {
        source.checked_size(ifd.width().into(), ifd.height().into())?;
        let blocks = Self::of_any_size(source, file, ifd)?;
        blocks.check_row_of_blocks()?;
        Ok(blocks)
    }

    /// For reading single tiles of an image that is not empty.
    pub fn of_any_size(source: &Arc<RasterFile>, file: &Arc<TiffFile>, ifd: &Ifd) -> Result<Arc<Self>, FileError> {
        let size = dimensions(ifd);
        let layout = layout(ifd).map_err(|error| failure(source, error))?;
        let kind =
            sample_type(&layout).ok_or_else(|| unsupported(source, "its samples are not integers or real numbers"))?;
        let (block, offsets, lengths) = match (ifd.tile_width(), ifd.tile_height()) {
            (Some(columns), Some(rows)) => (UVec2::new(columns, rows), ifd.tile_offsets(), ifd.tile_byte_counts()),
            _ => (size.with_y(ifd.rows_per_strip().min(size.y)), ifd.strip_offsets(), ifd.strip_byte_counts()),
        };
        source.checked_size(block.x.into(), block.y.into())?;
        let extent = |(offset, len): (u64, u64)| if offset == 0 { 0..0 } else { offset..offset.saturating_add(len) };
        let extents = offsets.into_iter().flatten().zip(lengths.into_iter().flatten()).map(extent).collect();
        let bands = layout.samples_per_pixel;
        let mut blocks = Self {
            size,
            kind,
            bands,
            block,
            source: source.clone(),
            file: file.clone(),
            ifd: ifd.clone(),
            layout,
            extents,
        };

        blocks.check_extents()?;
        blocks.divide_plain_strips();
        Ok(blocks.into())
    }

    /// Every block must lie within the file and be able to hold its samples, so that a false claim allocates nothing.
    fn check_extents(&mut self) -> Result<(), FileError> {
        let needed = self.per_plane() * (self.bands / self.interleaved_bands());
        self.extents.truncate(needed);
        let Self { source, size, block, extents, .. } = &*self;
        if extents.len() < needed {
            return Err(source.damaged(format!("the TIFF lists {} of its {needed} blocks", extents.len())));
        }
        if extents.iter().all(Range::is_empty) && subfile_type(&self.ifd) != MASK {
            return Err(source.damaged("the TIFF has no data, so every sample is a void"));
        }
        let row_bits = u64::from(block.x) * self.interleaved_bands() as u64 * u64::from(self.layout.bits_per_sample);
        // Subsampling can leave little more than the brightness.
        let row_bytes = row_bits.div_ceil(8) / if self.is_ycbcr() { 3 } else { 1 };
        let (expansion, allowance) = self.most_expansion();
        let longest = extents.iter().map(|extent| extent.end - extent.start).max();
        for (index, extent) in extents.iter().enumerate().filter(|(_, extent)| !extent.is_empty()) {
            let (len, top) = (extent.end - extent.start, (index % self.per_plane() / self.across()) as u32 * block.y);
            let holds = |rows: u32, allowance: u64| {
                row_bytes.saturating_mul(rows.into()) <= len.saturating_mul(expansion).max(allowance)
            };
            // A block may leave out the rows below the image, but room is made for them. Some strip must have them all.
            let is_whole = self.ifd.is_tiled() || Some(len) == longest;
            let rows = block.y.min(size.y - top);
            let cause = if extent.end > source.len() {
                format!("the TIFF is cut short at {} bytes", source.len())
            } else if !holds(rows, allowance) || (is_whole && !holds(block.y, MODEST_CLAIM)) {
                format!("{len} bytes cannot hold {}×{} samples", block.x, block.y)
            } else {
                continue;
            };
            return Err(source.damaged(cause).at(self.name(index)));
        }
        Ok(())
    }

    /// The most bytes that a stored byte can stand for, and how many a block may have whatever it stores.
    fn most_expansion(&self) -> (u64, u64) {
        match self.compression() {
            Some(Compression::None) => (1, 0),
            // Two bytes for a run of 128.
            Some(Compression::PackBits) => (64, 0),
            Some(Compression::Deflate | Compression::DeflateOld) => (DEFLATE_EXPANSION, 0),
            // Twelve bits for a string of up to 4096.
            Some(Compression::Lzw) => (4096 * 8 / 12, 0),
            // Four bytes for a run of 128 KiB.
            Some(Compression::Zstd) => (1 << 15, 0),
            _ => (DEFLATE_EXPANSION, MODEST_CLAIM),
        }
    }

    /// A whole row of blocks is in memory at once, even where the file leaves blocks out or repeats them.
    fn check_row_of_blocks(&self) -> Result<(), FileError> {
        let row = UVec2::new(self.size.x, self.block.y.min(self.size.y));
        if row.as_u64vec2().element_product() > MODEST_CLAIM.max(self.source.len().saturating_mul(DENSEST)) {
            let cause = format!("a row of its blocks has {}×{} samples, and nearly no data", row.x, row.y);
            return Err(self.source.error(cause).advise("Give it smaller tiles, with `gdal_translate -co TILED=YES`"));
        }
        check_held(&self.source.path, row)
    }

    /// Into single rows, so that a preview can skip, and an image written as one strip can be streamed.
    fn divide_plain_strips(&mut self) {
        let row_bytes = u64::from(self.block.x) * (self.interleaved_bands() * self.kind.bytes()) as u64;
        let (planes, rows) = (self.bands / self.interleaved_bands(), self.size.y as usize);
        let is_bare = self.is_plain() && self.compression() == Some(Compression::None) && !self.ifd.is_tiled();
        if is_bare && row_bytes >= LONG_ROW_BYTES && (planes * rows) as u64 <= self.source.len() / row_bytes {
            let row = |index: usize| {
                let (plane, row, tall) = (index / rows, index % rows, self.block.y as usize);
                let strip = &self.extents[plane * self.per_plane() + row / tall];
                let start = strip.start + (row % tall) as u64 * row_bytes;
                (start + row_bytes <= strip.end).then_some(start..start + row_bytes)
            };
            if let Some(extents) = (0..planes * rows).map(row).collect() {
                self.extents = extents;
                self.block.y = 1;
            }
        }
    }

    pub fn has_colours(&self) -> bool {
        use PhotometricInterpretation::{Rgb, YCbCr};
        matches!(self.ifd.photometric_interpretation_enum(), Some(Rgb | YCbCr))
    }

    pub fn is_ycbcr(&self) -> bool {
        self.ifd.photometric_interpretation_enum() == Some(PhotometricInterpretation::YCbCr)
    }

    /// The highest value of samples that are packed in fewer bits than their type has.
    pub fn top_level(&self) -> Option<u32> {
        let bits = self.layout.bits_per_sample;
        (usize::from(bits) < self.kind.bytes() * 8).then(|| (1 << bits) - 1)
    }

    fn across(&self) -> usize {
        self.size.x.div_ceil(self.block.x) as usize
    }

    fn per_plane(&self) -> usize {
        self.across() * self.size.y.div_ceil(self.block.y) as usize
    }

    fn interleaved_bands(&self) -> usize {
        if self.layout.planar_configuration == 1 { self.bands } else { 1 }
    }

    fn name(&self, index: usize) -> String {
        format!("{} {}", if self.ifd.is_tiled() { "tile" } else { "strip" }, index + 1)
    }

    /// Whether the block that holds this pixel was left out of the file.
    pub fn is_absent(&self, pixel: UVec2) -> bool {
        self.extents[self.number(pixel / self.block)].is_empty()
    }

    /// Where a tile's bytes are in the file, for every band.
    pub fn extents_of(&self, tile: UVec2) -> impl Iterator<Item = Range<u64>> {
        let planes = self.extents[self.number(tile)..].iter().step_by(self.per_plane());
        planes.filter(|extent| !extent.is_empty()).cloned()
    }

    fn number(&self, block: UVec2) -> usize {
        block.y as usize * self.across() + block.x as usize
    }

    fn compression(&self) -> Option<Compression> {
        Compression::from_code(self.ifd.compression())
    }

    /// Whether a block is a stream of whole-byte samples, packed or not.
    pub fn is_plain(&self) -> bool {
        use Compression::{Deflate, DeflateOld, Lzw, PackBits, Zstd};
        matches!(self.compression(), Some(Compression::None | Deflate | DeflateOld | Lzw | PackBits | Zstd))
            && self.top_level().is_none()
            && self.ifd.fill_order() == 1
            && !self.is_ycbcr()
    }
}

/// The library knows half floats only through a feature that pins an old `half`, so they are described here.
fn layout(ifd: &Ifd) -> Result<RasterLayout, TiffError> {
    match ifd.raster_layout() {
        Err(TiffError::UnsupportedBitsPerSample(16)) if ifd.sample_format()?.iter().all(|&format| format == 3) => {
            Ok(RasterLayout {
                width: ifd.width() as usize,
                height: ifd.height() as usize,
                samples_per_pixel: ifd.samples_per_pixel().max(1).into(),
                bits_per_sample: 16,
                bytes_per_sample: 2,
                sample_format: 3,
                planar_configuration: ifd.planar_configuration(),
                predictor: ifd.predictor(),
            })
        }
        layout => layout,
    }
}

fn sample_type(layout: &RasterLayout) -> Option<SampleType> {
    use SampleType::*;
    let by_size = match layout.sample_format {
        1 | 4 => [Some(U8), Some(U16), Some(U32), Some(U64)],
        2 => [Some(I8), Some(I16), Some(I32), Some(I64)],
        3 => [None, Some(F16), Some(F32), Some(F64)],
        _ => return None,
    };
    by_size.into_iter().flatten().find(|kind| kind.bytes() == layout.bytes_per_sample)
}
