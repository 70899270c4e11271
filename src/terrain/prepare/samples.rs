//! A grid of samples of which any rectangle can be read, in memory or in a temporary file.
//!
//! Those that come in as bands of rows are kept as square chunks, and a chunk that is all void is not kept. So neither
//! the grid's width nor its empty parts cost anything from then on.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use glam::{IVec2, UVec2, ivec2, uvec2};
use rayon::prelude::*;

use crate::stream::{ByteSource, Progress};
use crate::terrain::Heightfield;
use crate::terrain::subgrid::{Subgrid, has};

/// Samples along a chunk's side.
pub const CHUNK: u32 = 64;
const SIDE: usize = CHUNK as usize;
const ROW_BYTES: usize = SIDE * size_of::<f32>();
/// Chunks that are worked on at once.
const BATCH: usize = 512;

pub struct SampleStore<'a> {
    pub(super) size: UVec2,
    held: HeldSamples<'a>,
    /// Where its file is, if it has one.
    folder: Option<PathBuf>,
}

enum HeldSamples<'a> {
    Rows(&'a [f32]),
    /// With their indices, row by row.
    Chunks(ByteSource, Vec<UVec2>),
}

impl<'a> From<&'a Heightfield> for SampleStore<'a> {
    fn from(field: &'a Heightfield) -> Self {
        Self { size: field.size, held: HeldSamples::Rows(&field.heights), folder: None }
    }
}

fn row_by_row(index: &UVec2) -> (u32, u32) {
    (index.y, index.x)
}

impl SampleStore<'_> {
    /// The columns of the chunks in one row of them that may have ground.
    pub(super) fn chunks_in(&self, row: u32) -> Vec<u32> {
        match &self.held {
            HeldSamples::Rows(_) => (0..self.size.x.div_ceil(CHUNK)).collect(),
            HeldSamples::Chunks(_, indices) => {
                let rest = &indices[indices.partition_point(|index| index.y < row)..];
                rest.iter().take_while(|index| index.y == row).map(|index| index.x).collect()
            }
        }
    }

    /// NaN for voids. The border is repeated outwards, and some of the rectangle must lie within it.
    pub(super) fn read(&self, first: IVec2, size: UVec2) -> io::Result<Subgrid<f32>> {
        let mut out = Subgrid::filled(first, size, f32::NAN);
        let (low, end) = (first.max(IVec2::ZERO), out.end().min(self.size.as_ivec2()));
        match &self.held {
            HeldSamples::Rows(heights) => {
                for row in low.y..end.y {
                    let heights = &heights[row as usize * self.size.x as usize..][low.x as usize..end.x as usize];
                    out.part_mut(row, low.x..end.x).copy_from_slice(heights);
                }
            }
            HeldSamples::Chunks(bytes, indices) => {
                let (west, east) = (low.x as u32 / CHUNK, (end.x - 1) as u32 / CHUNK);
                for row in low.y as u32 / CHUNK..=(end.y - 1) as u32 / CHUNK {
                    let start = indices.partition_point(|index| row_by_row(index) < (row, west));
                    let crossed = indices[start..].iter().take_while(|index| row_by_row(index) <= (row, east));
                    for (slot, index) in (start..).zip(crossed) {
                        let corner = (index * CHUNK).as_ivec2();
                        let (from, to) = (low.max(corner), end.min(corner + CHUNK as i32));
                        let offset = (slot * SIDE + (from.y - corner.y) as usize) * ROW_BYTES;
                        let rows = bytes.read_at(offset as u64, (to.y - from.y) as usize * ROW_BYTES)?;
                        for (row, stored) in (from.y..).zip(rows.chunks(ROW_BYTES)) {
                            let part: &mut [u8] = bytemuck::cast_slice_mut(out.part_mut(row, from.x..to.x));
                            let skipped = (from.x - corner.x) as usize * size_of::<f32>();
                            part.copy_from_slice(&stored[skipped..][..part.len()]);
                        }
                    }
                }
            }
        }
        out.repeat_border(self.size);
        Ok(out)
    }

    /// Half as many samples each way, each the mean of the ground among four of these.
    pub(super) fn halved(&self, progress: Progress) -> io::Result<SampleStore<'static>> {
        let mut half = SampleWriter::new(self.size.map(|side| side.div_ceil(2)), self.folder.as_deref())?;
        let rows = 0..self.size.y.div_ceil(CHUNK);
        let mut indices: Vec<_> =
            rows.flat_map(|row| self.chunks_in(row).into_iter().map(move |column| uvec2(column, row) / 2)).collect();
        indices.sort_unstable_by_key(row_by_row);
        indices.dedup();
        for (number, batch) in indices.chunks(BATCH).enumerate() {
            progress((number * BATCH) as f32 / indices.len() as f32);
            let means = batch.par_iter().map(|index| {
                self.read((index * 2 * CHUNK).as_ivec2(), UVec2::splat(2 * CHUNK)).map(|four| means(&four.values))
            });
            for (index, means) in batch.iter().zip(means.collect::<io::Result<Vec<_>>>()?) {
                half.put(index * CHUNK, CHUNK, &means)?;
            }
        }
        half.finish()
    }
}

/// One chunk from a square of four.
#[multiversion::multiversion(targets = "simd")]
fn means(samples: &[f32]) -> Vec<f32> {
    let mut means = vec![0.0; SIDE * SIDE];
    for (means, [upper, lower]) in means.chunks_mut(SIDE).zip(samples.as_chunks::<{ 2 * SIDE }>().0.as_chunks().0) {
        for (i, mean) in (0..SIDE).zip(means) {
            let (mut sum, mut weight) = (0.0, 0.0);
            // In quarters, so that no sum overflows.
            for height in [upper[2 * i], upper[2 * i + 1], lower[2 * i], lower[2 * i + 1]] {
                sum += if height.is_nan() { 0.0 } else { height * 0.25 };
                weight += if height.is_nan() { 0.0 } else { 0.25 };
            }
            *mean = sum / weight;
        }
    }
    means
}

pub struct SampleWriter {
    size: UVec2,
    indices: Vec<UVec2>,
    folder: Option<PathBuf>,
    sink: ChunkSink,
}

enum ChunkSink {
    Memory(Vec<u8>),
    File(BufWriter<File>),
}

impl SampleWriter {
    /// With a `folder`, the samples go to a file there that has no name, and so cannot be left behind.
    pub fn new(size: UVec2, folder: Option<&Path>) -> io::Result<Self> {
        let sink = match folder {
            Some(folder) => ChunkSink::File(BufWriter::with_capacity(1 << 18, tempfile::tempfile_in(folder)?)),
            None => ChunkSink::Memory(Vec::new()),
        };
        Ok(Self { size, indices: Vec::new(), folder: folder.map(Path::to_owned), sink })
    }

    /// Takes a rectangle of whole chunks, or of what the border leaves of them. Chunks must come row by row.
    pub fn put(&mut self, corner: UVec2, width: u32, heights: &[f32]) -> io::Result<()> {
        let mut chunk = [[f32::NAN; SIDE]; SIDE];
        for (down, band) in (0..).zip(heights.chunks(SIDE * width as usize)) {
            for across in 0..width.div_ceil(CHUNK) {
                let columns: Range<usize> = across as usize * SIDE..width.min((across + 1) * CHUNK) as usize;
                let parts = || band.chunks(width as usize).map(|row| &row[columns.clone()]);
                if parts().any(|part| has(part, |height| !height.is_nan())) {
                    chunk.iter_mut().zip(parts()).for_each(|(row, part)| row[..part.len()].copy_from_slice(part));
                    self.indices.push(corner / CHUNK + uvec2(across, down));
                    let bytes = bytemuck::cast_slice(chunk.as_flattened());
                    match &mut self.sink {
                        ChunkSink::Memory(all) => all.extend_from_slice(bytes),
                        ChunkSink::File(file) => file.write_all(bytes)?,
                    }
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> io::Result<SampleStore<'static>> {
        debug_assert!(self.indices.is_sorted_by_key(row_by_row));
        let bytes = match self.sink {
            ChunkSink::Memory(all) => all.into(),
            ChunkSink::File(file) => ByteSource::of_file(file.into_inner()?)?,
        };
        Ok(SampleStore { size: self.size, held: HeldSamples::Chunks(bytes, self.indices), folder: self.folder })
    }
}

/// The first sample of a chunk.
pub(super) fn chunk_corner(column: u32, row: u32) -> IVec2 {
    ivec2(column as i32, row as i32) * CHUNK as i32
}
