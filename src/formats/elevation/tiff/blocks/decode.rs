//! Decodes a TIFF's tiles or strips in parallel, straight into their place among the heights.
//!
//! A block goes from compressed bytes to heights while it is in cache, and no second copy of the image is made.
//! Blocks that are not a plain stream of whole-byte samples, such as LERC and JPEG, are left to the library.

use std::ops::Range;
use std::sync::Arc;

use flate2::{Decompress, FlushDecompress, Status};
use glam::UVec2;
use rayon::prelude::*;
use tiff_reader::constants::Compression;
use tiff_reader::{TiffError, filters};

use super::super::colours::decoded_channels;
use super::super::{TiffBytes, failure, predictor};
use super::Blocks;
use crate::formats::FileError;
use crate::formats::elevation::ByteOrder;
use crate::formats::elevation::rows::Rows;
use crate::formats::elevation::samples::Conversion;

/// What one thread reuses from block to block.
struct BlockBuffers {
    inflater: Decompress,
    block: Vec<u8>,
    row: Vec<u8>,
}

impl BlockBuffers {
    fn new() -> Self {
        Self { inflater: Decompress::new(true), block: Vec::new(), row: Vec::new() }
    }
}

impl Blocks {
    /// One band, with absent blocks as voids.
    pub fn band(self: &Arc<Self>, band: usize, conversion: Conversion) -> Rows<'static, f32> {
        let blocks = self.clone();
        Rows::new(self.size, self.block.y, move |top, values| blocks.decode(band, conversion, top, values))
    }

    fn decode(&self, band: usize, conversion: Conversion, top: u32, values: &mut [f32]) -> Result<(), FileError> {
        let columns = self.size.x as usize;
        let block = self.block;
        let blocks = values.par_chunks_mut(columns * block.y as usize).enumerate().flat_map(|(down, rows)| {
            let down = down + (top / block.y) as usize;
            let mut blocks: Vec<_> =
                (0..self.across()).map(|across| (down * self.across() + across, Vec::new())).collect();
            for row in rows.chunks_mut(columns) {
                blocks.iter_mut().zip(row.chunks_mut(block.x as usize)).for_each(|((_, rows), part)| rows.push(part));
            }
            blocks
        });
        blocks.try_for_each_init(BlockBuffers::new, |scratch, (index, mut rows)| {
            self.decode_block(index, band, conversion, &mut rows, scratch)
        })
    }

    /// One band of a tile, with voids where it overhangs the image.
    pub fn tile(&self, band: usize, conversion: Conversion, tile: UVec2) -> Result<Vec<f32>, FileError> {
        let mut values = vec![f32::NAN; self.block.element_product() as usize];
        let [columns, rows] = self.used_part(tile);
        let mut rows =
            Vec::from_iter(values.chunks_mut(self.block.x as usize).take(rows).map(|row| &mut row[..columns]));
        self.decode_block(self.number(tile), band, conversion, &mut rows, &mut BlockBuffers::new())?;
        Ok(values)
    }

    /// As the library turns it into colours. It is opaque, but where it is absent or overhangs the image.
    pub fn colour_tile(&self, tile: UVec2) -> Result<Vec<[u8; 4]>, FileError> {
        let mut texels = vec![[0; 4]; self.block.element_product() as usize];
        if self.is_absent(tile * self.block) {
            return Ok(texels);
        }
        let failed = |error| failure(&self.source, error).at(self.name(self.number(tile)));
        let (pixel_bytes, channels) = decoded_channels(&self.ifd.decoded_raster_layout().map_err(failed)?);
        let ([left, top], [columns, rows]) =
            ((tile * self.block).to_array().map(|at| at as usize), self.used_part(tile));
        let bytes =
            self.file.read_decoded_window_bytes_from_ifd(&self.ifd, top, left, rows, columns).map_err(failed)?;
        for (row, stored) in texels.chunks_mut(self.block.x as usize).zip(bytes.chunks(columns * pixel_bytes)) {
            for (texel, pixel) in row.iter_mut().zip(stored.chunks_exact(pixel_bytes)) {
                *texel = [pixel[channels[0]], pixel[channels[1]], pixel[channels[2]], u8::MAX];
            }
        }
        Ok(texels)
    }

    /// The columns and rows of a tile that are within the image.
    fn used_part(&self, tile: UVec2) -> [usize; 2] {
        (self.size - tile * self.block).min(self.block).to_array().map(|count| count as usize)
    }

    fn decode_block(
        &self,
        index: usize,
        band: usize,
        conversion: Conversion,
        rows: &mut [&mut [f32]],
        scratch: &mut BlockBuffers,
    ) -> Result<(), FileError> {
        let stored = band / self.interleaved_bands() * self.per_plane() + index;
        let decoded = if self.extents[stored].is_empty() {
            rows.iter_mut().for_each(|row| row.fill(f32::NAN));
            Ok(())
        } else if self.is_plain() {
            self.decode_plain(stored, band, conversion, rows, scratch)
        } else {
            self.decode_by_library(index, band, conversion, rows)
        };
        decoded.map_err(|error| failure(&self.source, error).at(self.name(stored)))
    }

    fn byte_order(&self) -> ByteOrder {
        match self.file.byte_order() {
            tiff_reader::ByteOrder::LittleEndian => ByteOrder::Little,
            tiff_reader::ByteOrder::BigEndian => ByteOrder::Big,
        }
    }

    fn decode_plain(
        &self,
        index: usize,
        band: usize,
        conversion: Conversion,
        rows: &mut [&mut [f32]],
        scratch: &mut BlockBuffers,
    ) -> Result<(), TiffError> {
        let bands = self.interleaved_bands();
        let row_bytes = self.block.x as usize * bands * self.kind.bytes();
        let (needed, full) = (row_bytes * rows.len(), row_bytes * self.block.y as usize);
        let too_short = || TiffError::Other("the block holds fewer samples than the image needs".into());
        let Range { start, end } = self.extents[index];

        let mut stored = TiffBytes::read(&self.source.bytes, start, (end - start) as usize)?;
        let bytes = match self.compression() {
            Some(Compression::None) => &mut stored[..],
            Some(Compression::Deflate | Compression::DeflateOld) => {
                if scratch.block.len() < full {
                    scratch.block = vec![0; full];
                }
                inflate(&mut scratch.inflater, &stored, &mut scratch.block)?
            }
            _ => {
                stored = filters::decompress(self.ifd.compression(), &stored, index + 1, None, full)?;
                &mut stored[..]
            }
        };

        // Only the dictionary codecs use the predictor, whatever the tag says.
        let is_predicted = !matches!(self.compression(), Some(Compression::None | Compression::PackBits));
        let predictor = if is_predicted { self.layout.predictor } else { predictor::NONE };
        let conversion = Conversion { order: self.byte_order(), bands, band: band % bands, ..conversion };
        for (row, values) in bytes.get_mut(..needed).ok_or_else(too_short)?.chunks_exact_mut(row_bytes).zip(rows) {
            let (row, order) = predictor::undo(predictor, &conversion, row, &mut scratch.row)?;
            Conversion { order, ..conversion }.apply(row, values);
        }
        Ok(())
    }

    fn decode_by_library(
        &self,
        index: usize,
        band: usize,
        conversion: Conversion,
        rows: &mut [&mut [f32]],
    ) -> Result<(), TiffError> {
        let (top, left) =
            (index / self.across() * self.block.y as usize, index % self.across() * self.block.x as usize);
        let columns = rows[0].len();
        // LERC is fed the samples in the file's byte order, which the library does not undo.
        let order = if self.compression() == Some(Compression::Lerc) { self.byte_order() } else { ByteOrder::NATIVE };
        let conversion = Conversion { order, ..conversion };
        let bytes = self.file.read_band_window_bytes_from_ifd(&self.ifd, band, top, left, rows.len(), columns)?;
        bytes
            .chunks_exact(columns * self.kind.bytes())
            .zip(rows)
            .for_each(|(row, values)| conversion.apply(row, values));
        Ok(())
    }
}

/// In one call, which spares the copies and the sliding window of a streaming reader.
fn inflate<'a>(inflater: &mut Decompress, packed: &[u8], room: &'a mut [u8]) -> Result<&'a mut [u8], TiffError> {
    inflater.reset(true);
    match inflater.decompress(packed, room, FlushDecompress::Finish) {
        Ok(Status::StreamEnd) => Ok(&mut room[..inflater.total_out() as usize]),
        _ => Err(TiffError::Other("its compressed data is corrupt".into())),
    }
}
