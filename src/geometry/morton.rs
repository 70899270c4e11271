//! Morton order (the Z-order curve): sorted by these codes, the contents of every octree cell lie side by side.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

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
/// Work on fewer items than this is not worth waking a thread for.
const BATCH: usize = 1 << 15;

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

    /// The cell that holds a code, after `level` halvings.
    pub fn cell(self, code: u64, level: u32) -> Aabb {
        let gather = |lowest: u32| (0..level).fold(0, |all, i| all << 1 | code >> (3 * (LEVELS - 1 - i) + lowest) & 1);
        let size = self.cell_size(level);
        let min = self.corner + Vec3::from([2, 0, 1].map(|lowest| gather(lowest) as f32)) * size;
        Aabb { min, max: min + size }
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

    /// A cell that holds no more than `leaf_size` items may be left unsorted inside.
    pub fn new(mut codes: Vec<u64>, leaf_size: usize) -> Self {
        let item_mask = codes.len().next_power_of_two() as u64 - 1;
        for (item, code) in (0..).zip(&mut codes) {
            *code = Self::key(*code, item, item_mask);
        }
        if !codes.is_sorted() {
            Sorter::new(item_mask, leaf_size).sort(&mut codes);
        }
        Self { keys: codes, item_mask }
    }

    /// As [`Self::new`], on all threads and with no second copy of the codes: the first pass has `encode` give them
    /// again, from a given item on, and writes them over the old ones.
    pub fn in_place(mut codes: Vec<u64>, leaf_size: usize, encode: impl Fn(usize, &mut [u64]) + Sync) -> Self {
        if codes.len() <= BATCH {
            return Self::new(codes, leaf_size);
        }
        let (count, item_mask) = (codes.len(), codes.len().next_power_of_two() as u64 - 1);
        let differing = codes.par_chunks(BATCH).map(|batch| batch.iter().fold(0, |bits, code| bits | code ^ codes[0]));
        let differing = differing.reduce(|| 0, |a, b| a | b) << Self::SHIFT;
        let Some(digit) = Sorter::new(item_mask, leaf_size).digit(differing, count) else {
            return Self::new(codes, leaf_size);
        };

        let share = count.div_ceil(rayon::current_num_threads()).max(BATCH);
        let count_digits = |codes: &[u64]| {
            let mut counts = vec![[0; STREAMS]; digit.values];
            in_streams(codes, |stream, code| counts[digit.of(code << Self::SHIFT)][stream] += 1);
            Vec::from_iter(counts.into_iter().map(|streams| streams.into_iter().sum::<usize>()))
        };
        let counts: Vec<_> = codes.par_chunks(share).map(count_digits).collect();
        // For each thread's share of the items, and each digit, where its keys go.
        let mut places = Vec::from_iter(counts.iter().map(|_| Vec::with_capacity(digit.values)));
        let mut rest = codes.as_mut_slice();
        for value in 0..digit.values {
            for (places, counts) in places.iter_mut().zip(&counts) {
                places.push(rest.split_off_mut(..counts[value]).unwrap_or_default().iter_mut());
            }
        }
        places.into_par_iter().enumerate().for_each(|(thread, mut places)| {
            let (end, mut batch) = (count.min((thread + 1) * share), [0; 1024]);
            for start in (thread * share..end).step_by(batch.len()) {
                let batch = &mut batch[..(end - start).min(1024)];
                encode(start, batch);
                for (item, &code) in (start as u64..).zip(&*batch) {
                    let key = Self::key(code, item, item_mask);
                    *places[digit.of(key)].next().expect("the codes are the same again") = key;
                }
            }
        });

        let mut rest = codes.as_mut_slice();
        let sizes = (0..digit.values).map(|value| counts.iter().map(|counts| counts[value]).sum::<usize>());
        let cells = sizes.filter_map(|size| rest.split_off_mut(..size)).filter(|cell| cell.len() > leaf_size);
        Vec::from_iter(cells).into_par_iter().for_each_init(|| Sorter::new(item_mask, leaf_size), Sorter::sort);
        Self { keys: codes, item_mask }
    }

    #[inline(always)]
    fn key(code: u64, item: u64, item_mask: u64) -> u64 {
        code << Self::SHIFT & !item_mask | item
    }

    /// Puts the items in order. They pass through the keys' own memory, in two parts, so nothing is allocated.
    pub fn permute(mut self, items: &mut [[u32; 3]]) {
        let mask = self.item_mask;
        let keys = self.keys.as_mut_slice();
        keys.par_iter_mut().with_min_len(BATCH).for_each(|key| {
            *key = *key & mask | u64::from(items[(*key & mask) as usize][0]) << 32;
        });
        items.par_iter_mut().zip(&*keys).with_min_len(BATCH).for_each(|(item, key)| item[0] = (key >> 32) as u32);
        keys.par_iter_mut().with_min_len(BATCH).for_each(|key| {
            let [_, second, third] = items[*key as u32 as usize];
            *key = u64::from(second) | u64::from(third) << 32;
        });
        let pairs = items.par_iter_mut().zip(&*keys).with_min_len(BATCH);
        pairs.for_each(|(item, &key)| *item = [item[0], key as u32, (key >> 32) as u32]);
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

/// A stable MSD radix sort from the highest bit that differs, which stops at cells of `leaf_size` keys.
struct Sorter {
    scratch: Vec<u64>,
    /// For each digit of each cell that is being sorted.
    counts: Vec<[u32; STREAMS]>,
    ignored: u64,
    leaf_size: usize,
}

/// The bits of a key that one pass sorts by.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    values: usize,
}

impl Digit {
    #[inline(always)]
    fn of(self, key: u64) -> usize {
        (key >> self.shift) as usize & (self.values - 1)
    }
}

impl Sorter {
    fn new(ignored: u64, leaf_size: usize) -> Self {
        Self { scratch: Vec::new(), counts: Vec::new(), ignored, leaf_size: leaf_size.max(1) }
    }

    /// For `count` keys that are not all alike in the `differing` bits. Equal codes have no digit.
    #[inline(always)]
    fn digit(&self, differing: u64, count: usize) -> Option<Digit> {
        let top = (differing & !self.ignored).checked_ilog2()?;
        let wanted = (count * SPARE_BUCKETS / self.leaf_size).min(count);
        let width = wanted.ilog2().min(MAX_DIGIT_BITS).min(top + 1 - self.ignored.count_ones());
        Some(Digit { shift: top + 1 - width, values: 1 << width })
    }

    fn sort(&mut self, keys: &mut [u64]) {
        if keys.len() <= FEW_KEYS {
            return keys.sort_unstable();
        }
        let first = self.counts.len();
        distribute(self, keys);
        let mut start = 0;
        for digit in first..self.counts.len() {
            let end = self.counts[digit][STREAMS - 1] as usize;
            if end - start > self.leaf_size {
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
    let differing = keys.iter().fold(0, |bits, key| bits | key ^ keys[0]);
    let Some(digit) = sorter.digit(differing, keys.len()) else { return };
    let (first, digits) = (sorter.counts.len(), digit.values);
    if sorter.scratch.len() < keys.len() {
        sorter.scratch = vec![0; keys.len()];
    }
    sorter.counts.resize(first + digits, [0; STREAMS]);
    let (counts, scratch) = (&mut sorter.counts[first..][..digits], &mut sorter.scratch[..keys.len()]);
    in_streams(keys, |stream, key| counts[digit.of(key)][stream] += 1);
    let mut total = 0;
    counts.as_flattened_mut().iter_mut().for_each(|count| total += std::mem::replace(count, total));
    in_streams(keys, |stream, key| {
        let end = &mut counts[digit.of(key)][stream];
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
