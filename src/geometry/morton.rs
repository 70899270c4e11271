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

/// The counts for one pass of the sort should stay in the nearest cache.
const MAX_DIGIT_BITS: u32 = 11;
const TOO_FEW_TO_COUNT: usize = 24;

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

    /// Plain arithmetic, so that a loop over it vectorises.
    #[inline(always)]
    pub fn code(self, point: Vec3) -> u64 {
        let cell = (point - self.corner) * self.cells_per_metre;
        // Adding 2²³ leaves a whole number in the low bits of an f32.
        let whole = |along: f32| ((along - 0.5).clamp(0.0, 65535.0) + 8_388_608.0).to_bits();
        let (x, y, z) = (whole(cell.x), whole(cell.y), whole(cell.z));
        let interleave = |shift: u32| u64::from(spread(x >> shift) << 2 | spread(z >> shift) << 1 | spread(y >> shift));
        interleave(8) << 24 | interleave(0)
    }
}

/// The low byte, with two zeros put between its bits.
#[inline(always)]
fn spread(bits: u32) -> u32 {
    let bits = bits & 0xff;
    let bits = (bits | bits << 8) & 0x00f00f;
    let bits = (bits | bits << 4) & 0x0c30c3;
    (bits | bits << 2) & 0x249249
}

/// Items sorted by their codes, as finely as was asked, and otherwise in their first order.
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

    /// A cell that holds no more than `grain` items may be left unsorted inside.
    pub fn new(mut codes: Vec<u64>, grain: usize) -> Self {
        let item_mask = codes.len().next_power_of_two() as u64 - 1;
        for (item, code) in (0..).zip(&mut codes) {
            *code = *code << Self::SHIFT & !item_mask | item;
        }
        if !codes.is_sorted() {
            let mut scratch = vec![0; codes.len()];
            sort(&mut codes, &mut scratch, item_mask, grain.max(1));
        }
        Self { keys: codes, item_mask }
    }

    /// The items in order, from this rank on.
    #[inline]
    pub fn items_from(&self, rank: usize) -> impl Iterator<Item = usize> {
        let mask = self.item_mask;
        self.keys[rank..].iter().map(move |key| (key & mask) as usize)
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

/// A stable radix sort from the highest bit that differs, which stops at cells of `grain` keys.
fn sort(keys: &mut [u64], scratch: &mut [u64], ignored: u64, grain: usize) {
    if keys.len() <= TOO_FEW_TO_COUNT {
        return keys.sort_unstable();
    }
    let differing = keys.iter().fold(0, |bits, key| bits | key ^ keys[0]) & !ignored;
    let Some(top) = differing.checked_ilog2() else { return };
    let width = (keys.len() * 8 / grain).ilog2().min(MAX_DIGIT_BITS).min(top + 1 - ignored.count_ones());
    let digit = |key: u64| (key >> (top + 1 - width)) as usize & ((1 << width) - 1);

    let mut ends = vec![0_u32; 1 << width];
    keys.iter().for_each(|&key| ends[digit(key)] += 1);
    let mut total = 0;
    ends.iter_mut().for_each(|count| total += std::mem::replace(count, total));
    for &key in keys.iter() {
        let end = &mut ends[digit(key)];
        scratch[*end as usize] = key;
        *end += 1;
    }
    keys.copy_from_slice(&scratch[..keys.len()]);

    let mut start = 0;
    for end in ends {
        let cell = &mut keys[start..end as usize];
        if cell.len() > grain {
            sort(cell, scratch, ignored, grain);
        }
        start = end as usize;
    }
}
