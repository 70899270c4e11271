//! A moving run of a grid's rows.

use std::borrow::Cow;

pub(super) struct HeldRows<'a, T: Clone> {
    pub width: usize,
    pub first: u32,
    pub values: Cow<'a, [T]>,
}

impl<T: Clone> HeldRows<'_, T> {
    pub fn new(width: u32) -> Self {
        Self { width: width as usize, first: 0, values: Vec::new().into() }
    }

    pub fn end(&self) -> u32 {
        self.first + (self.values.len() / self.width) as u32
    }

    /// Empty if the row is not held.
    pub fn row(&self, row: u32) -> &[T] {
        let start = row.checked_sub(self.first).map(|row| row as usize * self.width);
        start.and_then(|start| self.values.get(start..start + self.width)).unwrap_or_default()
    }

    /// The rows from `row` on, grown with `filler` to end no sooner than `end`.
    pub fn grow(&mut self, row: u32, end: u32, filler: T) -> &mut [T] {
        let (length, values) = ((end.max(self.end()) - self.first) as usize * self.width, self.values.to_mut());
        values.resize(length, filler);
        &mut values[(row - self.first) as usize * self.width..]
    }

    pub fn drop_before(&mut self, row: u32) {
        let dropped = row.clamp(self.first, self.end()) - self.first;
        self.values.to_mut().drain(..dropped as usize * self.width);
        self.first += dropped;
    }
}
