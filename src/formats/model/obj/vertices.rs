//! Vertex deduplication: corners with the same position, uv, normal and material share a vertex.
//!
//! A position has few variants, so a short list for each is quicker than hashing.

use smallvec::SmallVec;

const NONE: u32 = u32::MAX;
/// Bounds the search at a position that very many different corners share.
const VARIANTS_TRIED: usize = 12;

/// A vertex's position, uv and normal by their numbers from 0, and its material.
pub type VertexKey = [u32; 4];

#[derive(Default)]
pub struct VertexTable {
    keys: Vec<VertexKey>,
    /// For each vertex, the previous one at its position.
    older: Vec<u32>,
    /// For each position so far, its latest vertex.
    newest: Vec<u32>,
}

impl VertexTable {
    pub fn keys(&self) -> &[VertexKey] {
        &self.keys
    }

    /// Corners at positions that are not yet defined share nothing.
    pub fn set_positions(&mut self, count: usize) {
        self.newest.resize(count, NONE);
    }

    #[inline(always)]
    pub fn find(&self, key: VertexKey) -> Option<u32> {
        let mut candidate = *self.newest.get(key[0] as usize)?;
        for _ in 0..VARIANTS_TRIED {
            if *self.keys.get(candidate as usize)? == key {
                return Some(candidate);
            }
            candidate = self.older[candidate as usize];
        }
        None
    }

    #[inline(always)]
    pub fn add(&mut self, key: VertexKey) -> u32 {
        let index = self.keys.len() as u32;
        self.keys.push(key);
        self.older.push(self.newest.get_mut(key[0] as usize).map_or(NONE, |newest| std::mem::replace(newest, index)));
        index
    }

    /// The vertices at each position that has several.
    pub fn seams(&self) -> Vec<SmallVec<[u32; 4]>> {
        let older = |&vertex: &u32| self.older.get(vertex as usize).copied().filter(|&older| older != NONE);
        let shared = self.newest.iter().filter(|newest| older(newest).is_some());
        shared.map(|&newest| std::iter::successors(Some(newest), older).take(VARIANTS_TRIED).collect()).collect()
    }
}
