//! A raster whose rows are decoded when they are asked for. Reading it whole and streaming it are the same code.

use std::ops::Range;

use bytemuck::Pod;
use glam::UVec2;
use rayon::prelude::*;

use super::Progress;
use super::mosaic::Mosaic;
use crate::formats::FileError;

/// Samples in one step of a pass: enough to share among threads.
const STEP_SAMPLES: usize = 1 << 20;

type Decode<'a, T> = dyn FnMut(u32, &mut [T]) -> Result<(), FileError> + Send + 'a;

pub struct Rows<'a, T> {
    pub size: UVec2,
    /// How many rows are stored together, and so decoded together.
    pub run: u32,
    /// Whether any rows are quick to come by, and those passed over cost nothing.
    pub can_skip: bool,
    /// A smaller copy that the file holds.
    pub overview: Option<Box<Rows<'a, T>>>,
    /// The same values by rectangles, if they come from files that leave most of each row empty.
    pub sparse: Option<Box<Mosaic>>,
    decode: Box<Decode<'a, T>>,
}

impl<'a, T: Pod + Send + Sync> Rows<'a, T> {
    /// `decode` fills whole runs, from the row that it is given. It may be asked for any of them, in any order.
    pub fn new(size: UVec2, run: u32, decode: impl FnMut(u32, &mut [T]) -> Result<(), FileError> + Send + 'a) -> Self {
        Self { size, run, can_skip: true, overview: None, sparse: None, decode: Box::new(decode) }
    }

    pub fn held(size: UVec2, values: Vec<T>) -> Self {
        Self::new(size, 1, move |first, out| {
            out.copy_from_slice(&values[first as usize * size.x as usize..][..out.len()]);
            Ok(())
        })
    }

    pub fn can_skip(self, can_skip: bool) -> Self {
        Self { can_skip, ..self }
    }

    /// Rows of another width or type, each made by `decode` from the same row of these.
    pub fn wrap<U>(
        mut self,
        columns: u32,
        mut decode: impl FnMut(&mut Self, u32, &mut [U]) -> Result<(), FileError> + Send + 'a,
    ) -> Rows<'a, U> {
        let Self { run, can_skip, .. } = self;
        let size = self.size.with_x(columns);
        Rows {
            size,
            run,
            can_skip,
            overview: None,
            sparse: None,
            decode: Box::new(move |first, out| decode(&mut self, first, out)),
        }
    }

    /// Changes rows once they are decoded.
    pub fn then(self, mut change: impl FnMut(u32, &mut [T]) -> Result<(), FileError> + Send + 'a) -> Self {
        let columns = self.size.x;
        self.wrap(columns, move |rows, first, out| rows.decode(first, out).and_then(|()| change(first, out)))
    }

    /// Changes each value by itself.
    pub fn map(self, change: impl Fn(T) -> T + Send + Sync + 'a) -> Self {
        self.then(move |_, out| {
            out.par_iter_mut().with_min_len(1 << 16).for_each(|value| *value = change(*value));
            Ok(())
        })
    }

    /// Changes each value by the one at the same place in another raster of the same size.
    pub fn zip<U: Pod + Send + Sync>(self, other: Rows<'a, U>, change: impl Fn(&mut T, U) + Send + 'a) -> Self {
        let mut other = RowWindow::new(other);
        self.then(move |first, out| {
            let others = other.beside(first, out.len())?;
            out.iter_mut().zip(others).for_each(|(value, &other)| change(value, other));
            Ok(())
        })
    }

    pub fn decode(&mut self, first: u32, out: &mut [T]) -> Result<(), FileError> {
        (self.decode)(first, out)
    }

    fn rows_for(&self, samples: usize) -> usize {
        samples.div_ceil(self.size.x as usize).next_multiple_of(self.run as usize)
    }

    /// Decodes every row into `all`.
    pub fn fill(&mut self, all: &mut [T], progress: Progress) -> Result<(), FileError> {
        let step = self.rows_for(STEP_SAMPLES.max(all.len() / 8));
        for (first, part) in (0..self.size.y).step_by(step).zip(all.chunks_mut(step * self.size.x as usize)) {
            progress(first as f32 / self.size.y as f32);
            self.decode(first, part)?;
        }
        Ok(())
    }

    /// Shows every row to `visit`, a few at a time, with the number of the first.
    pub fn pass(
        &mut self,
        progress: Progress,
        mut visit: impl FnMut(u32, &mut [T]) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let step = self.rows_for(STEP_SAMPLES);
        let size = self.size;
        let samples_from = |first| step.min((size.y - first) as usize) * size.x as usize;
        // Zeroed memory is not committed until written, so a damaged file that claims a huge size costs nothing.
        let mut room = bytemuck::zeroed_vec(samples_from(0));
        for first in (0..self.size.y).step_by(step) {
            progress(first as f32 / self.size.y as f32);
            let part = &mut room[..samples_from(first)];
            self.decode(first, part)?;
            visit(first, part)?;
        }
        Ok(())
    }
}

impl<'a> Rows<'a, f32> {
    /// With voids wherever `opacity` is zero.
    pub fn masked(self, opacity: Self) -> Self {
        self.zip(opacity, |value, opacity| *value = if opacity > 0.0 { *value } else { f32::NAN })
    }

    /// From values that are stored column by column, each from the south.
    pub fn from_columns(size: UVec2, values: Vec<f32>) -> Self {
        /// Rows filled together, so that each cache line of a column is fetched once.
        const BLOCK_ROWS: usize = 16;
        let (columns, rows) = (size.x as usize, size.y as usize);
        Self::new(size, 1, move |first, out| {
            out.par_chunks_mut(columns * BLOCK_ROWS).enumerate().for_each(|(block, out)| {
                let top = first as usize + block * BLOCK_ROWS;
                for (x, column) in values.chunks(rows).enumerate() {
                    for (row, &value) in out.chunks_mut(columns).zip(column[..rows - top].iter().rev()) {
                        row[x] = value;
                    }
                }
            });
            Ok(())
        })
    }
}

/// Any range of rows. Moving south decodes each row once, however the ranges overlap.
pub struct RowWindow<'a, T> {
    rows: Rows<'a, T>,
    held: Range<u32>,
    values: Vec<T>,
}

impl<'a, T: Pod + Send + Sync> RowWindow<'a, T> {
    pub fn new(rows: Rows<'a, T>) -> Self {
        Self { rows, held: 0..0, values: Vec::new() }
    }

    pub fn get(&mut self, wanted: Range<u32>) -> Result<&[T], FileError> {
        let Rows { size, run, .. } = self.rows;
        let samples = |rows: u32| rows as usize * size.x as usize;
        if wanted.start < self.held.start || wanted.end > self.held.end {
            // Nothing counts as held until it is decoded.
            let old = std::mem::take(&mut self.held);
            let kept = if old.contains(&wanted.start) {
                self.values.copy_within(samples(wanted.start - old.start)..samples(old.end - old.start), 0);
                wanted.start..old.end
            } else {
                let start = wanted.start / run * run;
                start..start
            };
            let end = wanted.end.next_multiple_of(run).min(size.y);
            let len = samples(end - kept.start);
            if self.values.is_empty() {
                self.values = bytemuck::zeroed_vec(len);
            } else if len > self.values.len() {
                self.values.reserve_exact(len - self.values.len());
                self.values.resize(len, T::zeroed());
            }
            self.rows.decode(kept.end, &mut self.values[samples(kept.end - kept.start)..len])?;
            self.held = kept.start..end;
        }
        Ok(&self.values[samples(wanted.start - self.held.start)..samples(wanted.end - self.held.start)])
    }

    /// The rows from `first` on that hold `samples` values.
    pub fn beside(&mut self, first: u32, samples: usize) -> Result<&[T], FileError> {
        self.get(first..first + (samples / self.rows.size.x as usize) as u32)
    }
}

/// The values where some columns cross some rows, gathered as the rows go by.
pub struct Picks {
    width: usize,
    pub columns: Vec<u32>,
    pub rows: Vec<u32>,
    /// Voids, until their rows have come.
    pub values: Vec<f32>,
}

impl Picks {
    /// `along` gives the places picked from a side of some length, in order.
    pub fn new(size: UVec2, along: impl Fn(usize, u32) -> Vec<u32>) -> Self {
        let (columns, rows) = (along(0, size.x), along(1, size.y));
        Self { width: size.x as usize, values: vec![f32::NAN; columns.len() * rows.len()], columns, rows }
    }

    pub fn size(&self) -> UVec2 {
        UVec2::new(self.columns.len() as u32, self.rows.len() as u32)
    }

    pub fn take(&mut self, first: u32, values: &[f32]) {
        self.take_part(UVec2::Y * first, self.width, values);
    }

    /// From a rectangle of `width` columns.
    pub fn take_part(&mut self, UVec2 { x: left, y: first }: UVec2, width: usize, values: &[f32]) {
        let before = self.columns.partition_point(|&column| column < left);
        let skipped = self.rows.partition_point(|&row| row < first);
        for (row, picked) in self.rows.iter().zip(self.values.chunks_mut(self.columns.len())).skip(skipped) {
            let Some(row) = values.chunks(width).nth((row - first) as usize) else { break };
            let found = self.columns[before..].iter().map_while(|&column| row.get((column - left) as usize));
            picked[before..].iter_mut().zip(found).for_each(|(value, &found)| *value = found);
        }
    }
}
