//! Morton order: sorted by these codes, the contents of every octree cell lie side by side.

use std::ops::Range;

use glam::Vec3;

use super::Aabb;

/// How many times the grid's cube is halved.
pub const LEVELS: u32 = 16;
/// A code's width: for each level, from the top, a bit for x, for z and for y.
pub const BITS: u32 = 3 * LEVELS;
/// The bits that say which column a cell is in, whatever its height.
pub const COLUMN: u64 = 0o6666_6666_6666_6666;

/// A cube around some bounds, cut into cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    corner: Vec3,
    cells_per_metre: f32,
}

impl Grid {
    pub fn over(bounds: Aabb) -> Self {
        Self { corner: bounds.min, cells_per_metre: (1 << LEVELS) as f32 / bounds.size().max_element() }
    }

    /// The side of a cell after `level` halvings.
    pub fn cell_size(self, level: u32) -> f32 {
        (1 << (LEVELS - level)) as f32 / self.cells_per_metre
    }

    #[inline]
    pub fn code(self, point: Vec3) -> u64 {
        let cell = (point - self.corner) * self.cells_per_metre;
        let spread = |along: f32| {
            let [low, high] = (along as u16).to_le_bytes();
            u64::from(SPREAD[usize::from(high)]) << 24 | u64::from(SPREAD[usize::from(low)])
        };
        spread(cell.x) << 2 | spread(cell.z) << 1 | spread(cell.y)
    }
}

/// Each byte with two zeros put between its bits.
static SPREAD: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 1;
    while byte < 256 {
        table[byte] = table[byte >> 1] << 3 | (byte & 1) as u32;
        byte += 1;
    }
    table
};

/// Items sorted by their codes, with ties in their first order.
///
/// An item's number takes the place of its code's lowest bits, so that the sort moves one word an item.
/// Among a million items that leaves 14 levels.
pub struct Order {
    keys: Vec<u64>,
    item_mask: u64,
}

impl Order {
    /// Two spare bits above each code sort the items into groups first.
    const SHIFT: u32 = u64::BITS - BITS - 2;

    pub fn new(mut codes: Vec<u64>) -> Self {
        let item_mask = codes.len().next_power_of_two() as u64 - 1;
        for (item, code) in (0..).zip(&mut codes) {
            *code = *code << Self::SHIFT & !item_mask | item;
        }
        sort(&mut codes, rayon::current_num_threads());
        Self { keys: codes, item_mask }
    }

    /// The item that comes at this rank.
    #[inline]
    pub fn item(&self, rank: usize) -> usize {
        (self.keys[rank] & self.item_mask) as usize
    }

    #[inline]
    pub fn code(&self, rank: usize) -> u64 {
        (self.keys[rank] & !self.item_mask) >> Self::SHIFT
    }

    /// Where, within `ranks`, the codes reach `code`.
    #[inline]
    pub fn rank_of(&self, code: u64, ranks: Range<usize>) -> usize {
        ranks.start + self.keys[ranks].partition_point(|key| key >> Self::SHIFT < code)
    }
}

/// The standard sort on each thread's share, which is twice as fast as rayon's own.
fn sort(keys: &mut [u64], threads: usize) {
    if threads < 2 || keys.len() < 1 << 15 || keys.is_sorted() {
        return keys.sort_unstable();
    }
    let (low, _, high) = keys.select_nth_unstable(keys.len() / 2);
    rayon::join(|| sort(low, threads / 2), || sort(high, threads / 2));
}
