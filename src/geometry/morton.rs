//! Morton order (the Z-order curve): sorted by these codes, the contents of every octree cell lie side by side.

use std::ops::Range;

use glam::Vec3;

use super::Aabb;

/// How many times the grid's cube is halved.
pub const LEVELS: u32 = 16;
/// A code's width: for each level, from the top, a bit for x, for z and for y.
pub const BITS: u32 = 3 * LEVELS;
/// The bits that say which column a cell is in, whatever its height.
pub const COLUMN: u64 = 0o6666_6666_6666_6666;

/// The counts for one pass of the sort should stay in the L1 cache.
const MAX_DIGIT_BITS: u32 = 11;
/// Most cells are empty, so a pass takes this many times the buckets that evenly spread keys would need.
const SPARE_BUCKETS: usize = 8;
/// Up to this many keys, a comparison sort is faster.
const FEW_KEYS: usize = 24;
/// Neighbouring keys often share a digit, so each increment of its count would wait for the last. To avoid that, this
/// many parts of the keys are counted in step, each with its own counts.
const STREAMS: usize = 2;

/// A cube around some bounds, cut into cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MortonGrid {
    corner: Vec3,
    cells_per_metre: f32,
}

impl MortonGrid {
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

/// Items sorted by their codes, down to cells of a given size. The sort is stable.
///
/// An item's number takes the place of its code's lowest bits, so that the sort moves one word an item.
/// Among a million items that leaves 14 levels.
///
/// Compiled files hold triangles in this order, and are refused if sorting them again moves any. So it must not change.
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
            let scratch = vec![0; codes.len()];
            Sorter { scratch, counts: Vec::new(), ignored: item_mask, grain: grain.max(1) }.sort(&mut codes);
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

/// A stable MSD radix sort from the highest bit that differs, which stops at cells of `grain` keys.
struct Sorter {
    scratch: Vec<u64>,
    /// For each digit of each cell that is being sorted.
    counts: Vec<[u32; STREAMS]>,
    ignored: u64,
    grain: usize,
}

impl Sorter {
    fn sort(&mut self, keys: &mut [u64]) {
        if keys.len() <= FEW_KEYS {
            return keys.sort_unstable();
        }
        let first = self.counts.len();
        distribute(self, keys);
        let mut start = 0;
        for digit in first..self.counts.len() {
            let end = self.counts[digit][STREAMS - 1] as usize;
            if end - start > self.grain {
                self.sort(&mut keys[start..end]);
            }
            start = end;
        }
        self.counts.truncate(first);
    }
}

/// A counting sort by one digit, which appends the end of each bucket to the counts. Equal codes append none.
#[multiversion::multiversion(targets = "simd")]
fn distribute(sorter: &mut Sorter, keys: &mut [u64]) {
    let differing = keys.iter().fold(0, |bits, key| bits | key ^ keys[0]) & !sorter.ignored;
    let Some(top) = differing.checked_ilog2() else { return };
    let wanted = (keys.len() * SPARE_BUCKETS / sorter.grain).min(keys.len());
    let width = wanted.ilog2().min(MAX_DIGIT_BITS).min(top + 1 - sorter.ignored.count_ones());
    let digits = 1 << width;
    let digit = |key: u64| (key >> (top + 1 - width)) as usize & (digits - 1);

    let first = sorter.counts.len();
    sorter.counts.resize(first + digits, [0; STREAMS]);
    let counts = &mut sorter.counts[first..][..digits];
    let scratch = &mut sorter.scratch[..keys.len()];
    in_streams(keys, |stream, key| counts[digit(key)][stream] += 1);
    let mut total = 0;
    counts.as_flattened_mut().iter_mut().for_each(|count| total += std::mem::replace(count, total));
    in_streams(keys, |stream, key| {
        let end = &mut counts[digit(key)][stream];
        scratch[*end as usize] = key;
        *end += 1;
    });
    keys.copy_from_slice(scratch);
}

/// Goes through equal parts of the keys in step. Any keys left over belong to the last.
#[inline(always)]
fn in_streams(keys: &[u64], mut visit: impl FnMut(usize, u64)) {
    let length = keys.len() / STREAMS;
    let streams: [_; STREAMS] = std::array::from_fn(|stream| &keys[stream * length..][..length]);
    for i in 0..length {
        streams.iter().enumerate().for_each(|(stream, keys)| visit(stream, keys[i]));
    }
    keys[STREAMS * length..].iter().for_each(|&key| visit(STREAMS - 1, key));
}
