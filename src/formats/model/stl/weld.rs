//! Vertex welding by exact position, in two steps. Each batch of corners is welded on its own thread, in a table that
//! fits in the CPU's cache. Only a batch's distinct positions, about a sixth of its corners, then meet the large table.

use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::RandomState;

/// Corners as numbers of distinct positions. A `Position` is the bits of its coordinates.
pub struct Welded<Position> {
    pub positions: Vec<Position>,
    pub corners: Vec<u32>,
    numbers: HashMap<Position, u32, RandomState>,
}

impl<Position> Default for Welded<Position> {
    fn default() -> Self {
        Self { positions: Vec::new(), corners: Vec::new(), numbers: HashMap::default() }
    }
}

impl<Position: Copy + Eq + Hash> Welded<Position> {
    /// With room for a closed surface, which has half as many vertices as triangles.
    pub fn for_triangles(count: usize) -> Self {
        let mut welded = Self::default();
        welded.corners.reserve_exact(3 * count);
        welded.numbers.reserve(count / 2 + count / 16);
        welded
    }

    pub fn clear(&mut self) {
        self.positions.clear();
        self.corners.clear();
        self.numbers.clear();
    }

    #[inline]
    pub fn add_corner(&mut self, position: Position) {
        let number = self.number(position);
        self.corners.push(number);
    }

    pub fn append(&mut self, batch: &Self) {
        let numbers: Vec<_> = batch.positions.iter().map(|&position| self.number(position)).collect();
        self.corners.extend(batch.corners.iter().map(|&corner| numbers[corner as usize]));
    }

    /// The positions and the corners.
    pub fn into_lists(self) -> (Vec<Position>, Vec<u32>) {
        (self.positions, self.corners)
    }

    #[inline]
    fn number(&mut self, position: Position) -> u32 {
        *self.numbers.entry(position).or_insert_with(|| {
            self.positions.push(position);
            self.positions.len() as u32 - 1
        })
    }
}
