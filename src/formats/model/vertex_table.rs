//! Vertex deduplication: corners that agree in their position and in all else share a vertex.
//!
//! A position has few variants, so a short list for each is quicker than hashing.

use smallvec::SmallVec;

use crate::scene::Vertex;

const NONE: u32 = u32::MAX;
/// Bounds the search at a position that very many different corners share.
const VARIANTS_TRIED: usize = 12;

/// A key is the number of a vertex's position, from 0, and then whatever else sets it apart.
#[derive(Default)]
pub struct VertexTable<const N: usize> {
    keys: Vec<[u32; N]>,
    /// For each vertex, the previous one at its position.
    older: Vec<u32>,
    /// For each position so far, its latest vertex.
    newest: Vec<u32>,
}

impl<const N: usize> VertexTable<N> {
    pub fn keys(&self) -> &[[u32; N]] {
        &self.keys
    }

    /// Corners at positions that are not yet defined share nothing.
    pub fn set_positions(&mut self, count: usize) {
        self.newest.resize(count, NONE);
    }

    #[inline(always)]
    pub fn find(&self, key: [u32; N]) -> Option<u32> {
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
    pub fn add(&mut self, key: [u32; N]) -> u32 {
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

/// Gives each corner a vertex with the uv, colour and material that `paint` sets, and returns the seams that this
/// makes. `paint` is called for the corners in order.
pub fn paint_corners(
    vertices: &mut Vec<Vertex>,
    corners: &mut [u32],
    mut paint: impl FnMut(&mut Vertex),
) -> Vec<SmallVec<[u32; 4]>> {
    let mut table = VertexTable::<5>::default();
    table.set_positions(vertices.len());
    let mut painted = Vec::with_capacity(vertices.len());
    for corner in corners {
        let mut vertex = vertices[*corner as usize];
        paint(&mut vertex);
        let Vertex { uv, colour, material, .. } = vertex;
        let key = [*corner, uv.x.to_bits(), uv.y.to_bits(), u32::from_le_bytes(colour), material];
        *corner = table.find(key).unwrap_or_else(|| {
            painted.push(vertex);
            table.add(key)
        });
    }
    *vertices = painted;
    table.seams()
}
