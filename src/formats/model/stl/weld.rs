//! Vertex welding by exact position, in two steps. Each batch of corners is welded on its own thread, in a table that
//! fits in the CPU's cache. Only a batch's distinct positions, about a sixth of its corners, then meet the large table.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::RandomState;

const EMPTY: u32 = 0;
const LEAST_SLOTS: usize = 1 << 8;

/// Corners as numbers of distinct positions, whose coordinates are given as their `Bits`.
#[derive(Default)]
pub struct Welded<Bits> {
    pub positions: Vec<[Bits; 3]>,
    pub corners: Vec<u32>,
    /// A hash table with linear probing, at most half full, of positions' numbers from 1. It is a quarter the size of a
    /// `HashMap`, which would hold the positions again.
    slots: Vec<u32>,
    hasher: RandomState,
}

impl<Bits: Copy + Default + Eq + Hash> Welded<Bits> {
    /// With room for a surface, which has about half as many vertices as triangles.
    pub fn for_triangles(count: usize) -> Self {
        let slots = vec![EMPTY; (count + count / 8).next_power_of_two()];
        Self { corners: Vec::with_capacity(3 * count), slots, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.positions.clear();
        self.corners.clear();
        self.slots.fill(EMPTY);
    }

    #[inline(always)]
    pub fn add_corner(&mut self, position: [Bits; 3]) {
        let number = self.number(position);
        self.corners.push(number);
    }

    pub fn append(&mut self, batch: &Self) {
        let numbers: Vec<_> = batch.positions.iter().map(|&position| self.number(position)).collect();
        self.corners.extend(batch.corners.iter().map(|&corner| numbers[corner as usize]));
    }

    /// The positions and the corners.
    pub fn into_lists(self) -> (Vec<[Bits; 3]>, Vec<u32>) {
        (self.positions, self.corners)
    }

    #[inline(always)]
    fn number(&mut self, position: [Bits; 3]) -> u32 {
        if 2 * self.positions.len() >= self.slots.len() {
            self.grow();
        }
        let slot = self.slot_of(position);
        if self.slots[slot] == EMPTY {
            self.positions.push(position);
            self.slots[slot] = self.positions.len() as u32;
        }
        self.slots[slot] - 1
    }

    /// Where it is, or else where it belongs.
    #[inline(always)]
    fn slot_of(&self, position: [Bits; 3]) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = self.hasher.hash_one(<(_, _, _)>::from(position)) as usize & mask;
        while self.slots[slot] != EMPTY && self.positions[self.slots[slot] as usize - 1] != position {
            slot = (slot + 1) & mask;
        }
        slot
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![EMPTY; (2 * self.slots.len()).max(LEAST_SLOTS)];
        for (number, &position) in (1..).zip(&self.positions) {
            let slot = self.slot_of(position);
            self.slots[slot] = number;
        }
    }
}
