//! A rectangle of a grid, which knows where it lies.

use std::ops::Range;

use glam::{IVec2, UVec2, ivec2};

#[derive(Clone)]
pub struct Subgrid<T> {
    /// The column and row of its first value. It may lie outside the grid.
    pub first: IVec2,
    pub size: UVec2,
    /// Row by row.
    pub values: Vec<T>,
}

impl<T: Copy> Subgrid<T> {
    pub fn filled(first: IVec2, size: UVec2, value: T) -> Self {
        Self { first, size, values: vec![value; size.x as usize * size.y as usize] }
    }

    pub fn width(&self) -> usize {
        self.size.x as usize
    }

    /// Just past the last column and row.
    pub fn end(&self) -> IVec2 {
        self.first + self.size.as_ivec2()
    }

    pub fn row(&self, row: i32) -> &[T] {
        &self.values[(row - self.first.y) as usize * self.width()..][..self.width()]
    }

    /// The values that it has in `length` columns of a row, from `start` on, and their places among those columns.
    #[inline(always)]
    pub fn overlap(&self, start: IVec2, length: usize) -> Option<(Range<usize>, &[T])> {
        let (from, to) = (start.x.max(self.first.x), (start.x + length as i32).min(self.end().x));
        (from < to && (self.first.y..self.end().y).contains(&start.y)).then(|| {
            let places = (from - start.x) as usize..(to - start.x) as usize;
            (places, &self.row(start.y)[(from - self.first.x) as usize..(to - self.first.x) as usize])
        })
    }

    /// The part of a row that lies in `columns`, which may be none.
    pub fn part_mut(&mut self, row: i32, columns: Range<i32>) -> &mut [T] {
        let start = (row - self.first.y) as usize * self.width();
        let [from, to] = [columns.start, columns.end].map(|x| (x - self.first.x).clamp(0, self.size.x as i32) as usize);
        &mut self.values[start + from..start + to]
    }

    /// These values, with those of `parts` written over them.
    pub fn overlaid(mut self, parts: &[&Self]) -> Self {
        for (row, values) in (self.first.y..).zip(self.values.chunks_mut(self.size.x as usize)) {
            copy_row(parts, ivec2(self.first.x, row), values);
        }
        self
    }

    pub fn map<U>(&self, change: impl Fn(T) -> U) -> Subgrid<U> {
        Subgrid { first: self.first, size: self.size, values: self.values.iter().map(|&value| change(value)).collect() }
    }

    /// Gives each place outside a grid of `size` the value of the nearest one inside. Some must be inside.
    pub fn repeat_border(&mut self, size: UVec2) {
        let low = self.first.max(IVec2::ZERO) - self.first;
        let high = self.end().min(size.as_ivec2()) - 1 - self.first;
        let width = self.width();
        if high.x - low.x + 1 < width as i32 {
            let (west, east) = (low.x as usize, high.x as usize);
            for row in self.values.chunks_mut(width) {
                let ends = [row[west], row[east]];
                row[..west].fill(ends[0]);
                row[east..].fill(ends[1]);
            }
        }
        for row in (0..low.y).chain(high.y + 1..self.size.y as i32) {
            let nearest = row.clamp(low.y, high.y) as usize * width;
            self.values.copy_within(nearest..nearest + width, row as usize * width);
        }
    }

    /// A square of every 2^level-th value, from `start` on, as part of a grid of those. The last ones are repeated.
    pub fn thinned(&self, level: u32, start: IVec2, side: u32) -> Self {
        let mut values = Vec::with_capacity(side.pow(2) as usize);
        for down in 0..side as i32 {
            let row = &self.row((start.y + (down << level)).min(self.end().y - 1))[(start.x - self.first.x) as usize..];
            values.extend((0..side as usize).map(|across| row[(across << level).min(row.len() - 1)]));
        }
        Self { first: start >> level, size: UVec2::splat(side), values }
    }
}

impl Subgrid<f32> {
    pub fn has_void(&self) -> bool {
        has(&self.values, f32::is_nan)
    }
}

/// As `Iterator::any`, which does not vectorise.
#[inline(always)]
pub fn has<T: Copy>(values: &[T], is_wanted: impl Fn(T) -> bool) -> bool {
    values.chunks(256).any(|run| run.iter().fold(false, |found, &value| found | is_wanted(value)))
}

/// Fills in whatever `parts` have of the row that `out` stands for, which begins at `start`.
#[inline(always)]
pub fn copy_row<T: Copy>(parts: &[&Subgrid<T>], start: IVec2, out: &mut [T]) {
    for part in parts {
        if let Some((places, values)) = part.overlap(start, out.len()) {
            out[places].copy_from_slice(values);
        }
    }
}
