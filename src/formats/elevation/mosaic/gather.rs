//! Reads any rectangle of a mosaic from the files that it crosses.

use std::ops::Range;

use glam::UVec2;
use rayon::prelude::*;

use super::super::ReadOptions;
use super::super::rows::RowWindow;
use super::MosaicFile;
use crate::formats::FileError;

/// At most this many files stay open from one rectangle to the next. A process may be allowed only 256.
const MOST_OPEN: usize = 128;
/// Files decoded at once.
const BATCH: usize = 8;

pub struct Mosaic {
    files: Vec<MosaicFile>,
    options: ReadOptions,
    /// Of the files that are open, by their indices.
    windows: Vec<(usize, RowWindow<'static, f32>)>,
}

impl MosaicFile {
    /// The part of the mosaic's columns, or rows, that is in this file.
    fn overlap(&self, axis: usize, range: &Range<u32>) -> Range<u32> {
        range.start.max(self.corner[axis])..range.end.min(self.corner[axis] + self.raster.size[axis])
    }
}

impl Mosaic {
    pub(super) fn new(files: Vec<MosaicFile>, options: ReadOptions) -> Self {
        Self { files, options, windows: Vec::new() }
    }

    /// Another reader of the same files.
    pub(super) fn reopened(&self) -> Self {
        Self::new(self.files.clone(), self.options.clone())
    }

    /// In all its files.
    pub fn samples(&self) -> u64 {
        self.files.iter().map(|file| file.raster.size.as_u64vec2().element_product()).sum()
    }

    /// The columns of each file that some rows cross.
    pub fn columns_in(&self, rows: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        let crossed = self.files.iter().filter(move |file| !file.overlap(1, &rows).is_empty());
        crossed.map(|file| file.overlap(0, &(0..u32::MAX)))
    }

    /// Fills a rectangle of `width` columns. Where files overlap, the first that has ground there is taken.
    pub fn gather(&mut self, corner: UVec2, width: u32, out: &mut [f32]) -> Result<(), FileError> {
        let Self { files, options, windows } = self;
        let columns = corner.x..corner.x + width;
        let rows = corner.y..corner.y + (out.len() / width as usize) as u32;
        windows.retain(|&(index, _)| !files[index].overlap(1, &rows).is_empty());
        let is_crossed =
            |file: &MosaicFile| !file.overlap(1, &rows).is_empty() && !file.overlap(0, &columns).is_empty();
        let crossed: Vec<_> = (0..files.len()).filter(|&index| is_crossed(&files[index])).collect();
        out.fill(f32::NAN);
        for batch in crossed.chunks(BATCH) {
            let mut take = |index| Some(windows.swap_remove(windows.iter().position(|&(open, _)| open == index)?).1);
            let mut batch: Vec<_> = batch.iter().map(|&index| (index, take(index))).collect();
            let parts = batch.par_iter_mut().map(|(index, slot)| {
                let file = &files[*index];
                let window = match slot.take() {
                    Some(window) => window,
                    None => RowWindow::new(file.reopen(options)?),
                };
                let Range { start, end } = file.overlap(1, &rows);
                Ok((file, slot.insert(window).get(start - file.corner.y..end - file.corner.y)?))
            });
            for (file, values) in parts.collect::<Result<Vec<_>, FileError>>()? {
                let joined = out.chunks_mut(width as usize).skip(file.corner.y.saturating_sub(corner.y) as usize);
                let left = file.corner.x.max(corner.x);
                for (row, values) in joined.zip(values.chunks(file.raster.size.x as usize)) {
                    let values = &values[(left - file.corner.x) as usize..];
                    for (joined, &value) in row[(left - corner.x) as usize..].iter_mut().zip(values) {
                        *joined = if joined.is_nan() { value } else { *joined };
                    }
                }
            }
            let goes_on = |index: usize| files[index].corner.y + files[index].raster.size.y > rows.end;
            let open = batch.into_iter().filter_map(|(index, window)| Some((index, window?)));
            let room = MOST_OPEN.saturating_sub(windows.len());
            windows.extend(open.filter(|&(index, _)| goes_on(index)).take(room));
        }
        Ok(())
    }
}
