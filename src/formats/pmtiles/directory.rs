//! Which tile is where: tiles are numbered along a Hilbert curve at each zoom, and directories list runs of numbers.

use std::ops::Range;

/// As in a `{z}/{x}/{y}` template: `x` counts east from 180° W, and `y` south from the top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileAddress {
    pub zoom: u8,
    pub x: u32,
    pub y: u32,
}

impl TileAddress {
    /// The last whose tiles can all be numbered in 64 bits.
    pub const DEEPEST_ZOOM: u8 = 31;

    /// `None` if there is no such tile.
    pub(super) fn id(self) -> Option<u64> {
        let Self { zoom, mut x, mut y } = self;
        if zoom > Self::DEEPEST_ZOOM || x.max(y) >> zoom != 0 {
            return None;
        }
        let mut id = ((1 << (2 * zoom)) - 1) / 3;
        for bit in (0..zoom).rev() {
            let (is_east, is_south) = (x >> bit & 1 == 1, y >> bit & 1 == 1);
            let quadrant = if is_east { 3 - u64::from(is_south) } else { u64::from(is_south) };
            id += quadrant << (2 * bit);
            // In the first and the last quadrant, the curve is mirrored in a diagonal.
            if !is_south {
                [x, y] = if is_east { [!y, !x] } else { [y, x] };
            }
        }
        Some(id)
    }
}

/// In order of their first tiles.
#[derive(Default)]
pub struct Directory(Vec<Entry>);

#[derive(Clone, Default)]
struct Entry {
    first_id: u64,
    /// How many tiles share these bytes. Zero marks a leaf directory.
    run: u64,
    place: Range<u64>,
}

/// Bytes within the section for their kind.
pub enum Target {
    Tile(Range<u64>),
    Leaf(Range<u64>),
}

impl Directory {
    /// It is a count and then four columns of varints: steps between ids, runs, lengths and offsets.
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let count = usize::try_from(varint(&mut bytes)?).ok().filter(|&count| count <= bytes.len() / 4)?;
        let mut entries = vec![Entry::default(); count];
        let mut id = 0_u64;
        for entry in &mut entries {
            id = id.checked_add(varint(&mut bytes)?)?;
            entry.first_id = id;
        }
        for entry in &mut entries {
            entry.run = varint(&mut bytes)?;
        }
        for entry in &mut entries {
            entry.place = 0..varint(&mut bytes)?;
        }
        let mut last_end = None;
        for entry in &mut entries {
            // Offsets are stored plus one, and zero means "right after the last".
            let start = varint(&mut bytes)?.checked_sub(1).or(last_end)?;
            entry.place = start..start.checked_add(entry.place.end)?;
            last_end = Some(entry.place.end);
        }
        Some(Self(entries))
    }

    pub fn find(&self, id: u64) -> Option<Target> {
        let entry = self.0[..self.0.partition_point(|entry| entry.first_id <= id)].last()?;
        match entry.run {
            0 => Some(Target::Leaf(entry.place.clone())),
            run => (id - entry.first_id < run).then(|| Target::Tile(entry.place.clone())),
        }
    }

    pub fn memory_bytes(&self) -> u64 {
        (size_of::<Self>() + size_of_val(&self.0[..])) as u64
    }
}

/// Seven bits a byte, the lowest first.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
