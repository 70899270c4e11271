//! The terrain as a pyramid of tiles, in which every sample is stored once, at its own level.

use std::convert::Infallible;
use std::sync::Arc;

use glam::{IVec2, UVec2, uvec2};

use super::grid::{Grid, TILE_NODES, TileId};
use super::heightfield::{Heightfield, HeightfieldError, Summary};
use super::prepare::prepare;
use super::store::{TileSource, TileStore};
use super::tile::{Tile, TileNode};

/// Heights with the bounds that a [`Mesher`](super::Mesher) needs.
pub struct Terrain {
    /// Its shape, which the bounds were made for.
    pub grid: Grid,
    /// Of its heights. All zero but the count of voids, if there is no ground.
    pub summary: Summary,
    /// The root's corners, by row and column.
    corners: [[f32; 2]; 2],
    store: TileStore,
}

impl Terrain {
    /// Scans every sample once per level, in parallel.
    ///
    /// # Panics
    /// If the field is under 2 × 2, or its heights don't match its size. [`Self::try_new`] gives an error instead.
    pub fn new(field: &Heightfield) -> Self {
        field.check_shape().unwrap_or_else(|error| panic!("{error}"));
        let (grid, mut tiles) = (field.grid(), Vec::new());
        let Ok(prepared) = prepare::<Infallible>(&grid, &mut &*field, &mut |_| Ok(()), &mut |made| {
            tiles.extend(made);
            Ok(())
        });
        tiles.sort_by_key(|&(id, _)| grid.tile_number(id));
        let nothing = Summary { min: 0.0, max: 0.0, mean: 0.0, voids: field.heights.len() };
        let store = TileStore::Whole(tiles.into_iter().map(|(_, tile)| tile.into()).collect());
        Self { grid, summary: prepared.summary.unwrap_or(nothing), corners: prepared.corners, store }
    }

    /// As [`Self::new`], for a field that may not be sound.
    pub fn try_new(field: &Heightfield) -> Result<Self, HeightfieldError> {
        field.check().map(|()| Self::new(field))
    }

    /// A terrain whose tiles, made earlier by [`prepare`], are read when they are needed and kept
    /// within `cache_bytes`. Any method may then wait for the source.
    pub(crate) fn paged(
        grid: Grid,
        summary: Summary,
        corners: [[f32; 2]; 2],
        source: Box<dyn TileSource>,
        cache_bytes: usize,
    ) -> Self {
        Self { grid, summary, corners, store: TileStore::paged(source, cache_bytes) }
    }

    pub(crate) fn is_paged(&self) -> bool {
        matches!(self.store, TileStore::Paged(_))
    }

    /// Why a tile could not be read, if one could not. It was taken for void, so from then on no
    /// answer can be trusted: check this before using one.
    pub(crate) fn fault(&self) -> Option<&str> {
        self.store.fault()
    }

    /// NaN for a void and beyond the border.
    pub fn height(&self, sample: UVec2) -> f32 {
        if sample.cmpge(self.grid.size).any() {
            return f32::NAN;
        }
        let level = (sample.x | sample.y).trailing_zeros();
        if level >= self.grid.depth() {
            return self.corners[usize::from(sample.y > 0)][usize::from(sample.x > 0)];
        }
        let steps = sample >> level;
        let node = self.node(level, steps / 2);
        match (steps.x & 1, steps.y & 1) {
            (1, 1) => node.centre.height,
            (1, _) => node.north.height,
            _ => node.west.height,
        }
    }

    /// A rectangle of every 2^level-th sample, row by row, with NaN for voids and beyond the border.
    pub fn read(&self, level: u32, first: IVec2, size: UVec2) -> Vec<f32> {
        let mut heights = vec![f32::NAN; size.x as usize * size.y as usize];
        // At any coarser level too, only the first sample is left.
        let level = level.min(self.grid.depth() + 1);
        let low = first.max(IVec2::ZERO).as_uvec2();
        let Ok(high) = UVec2::try_from(
            first.saturating_add_unsigned(size).min(self.grid.size_at(level).as_ivec2()).saturating_sub(IVec2::ONE),
        ) else {
            return heights;
        };
        if low.cmpgt(high).any() {
            return heights;
        }
        let mut put = |place: UVec2, height: f32| {
            if (place.cmpge(low) & place.cmple(high)).all() {
                let local = (place.as_ivec2() - first).as_uvec2();
                heights[local.y as usize * size.x as usize + local.x as usize] = height;
            }
        };
        for coarser in level..self.grid.depth() {
            let half = 1 << (coarser - level);
            let (from, to) = (low / (2 * half), high / (2 * half));
            let (first_tile, last_tile) =
                (self.grid.tile_of(coarser, from).index, self.grid.tile_of(coarser, to).index);
            for index in
                (first_tile.y..=last_tile.y).flat_map(|y| (first_tile.x..=last_tile.x).map(move |x| uvec2(x, y)))
            {
                let (tile, corner) = (self.tile(TileId { level: coarser, index }), index * TILE_NODES);
                // The spare row and column count only in the last tiles.
                let (from, to) = (from.max(corner), UVec2::select(index.cmpeq(last_tile), to, corner + TILE_NODES - 1));
                for row in from.y..=to.y {
                    for (column, node) in
                        (from.x..to.x + 1).zip(&tile.nodes[tile.offset(uvec2(from.x, row) - corner)..])
                    {
                        let place = uvec2(column, row) * 2 * half;
                        put(place + half, node.centre.height);
                        put(place + UVec2::X * half, node.north.height);
                        put(place + UVec2::Y * half, node.west.height);
                    }
                }
            }
        }
        for corner in [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE] {
            if level <= self.grid.depth() || corner == UVec2::ZERO {
                put((corner << self.grid.depth()) >> level, self.corners[corner.y as usize][corner.x as usize]);
            }
        }
        heights
    }

    /// Bytes held, or for a paged terrain, the most that will be.
    pub fn memory(&self) -> usize {
        self.store.memory()
    }

    #[cfg(test)]
    pub(crate) fn copy_of_tile(&self, id: TileId) -> Tile {
        Tile::from_parts(&self.grid, id, &(&*self.tile(id)).into()).unwrap()
    }

    pub(super) fn tile(&self, id: TileId) -> Arc<Tile> {
        self.store.tile(&self.grid, id)
    }

    /// `index` may be one past the last node, for its north and west sides only.
    pub(super) fn node(&self, level: u32, index: UVec2) -> TileNode {
        let id = self.grid.tile_of(level, index);
        let tile = self.tile(id);
        tile.nodes[tile.offset(index - id.index * TILE_NODES)]
    }
}
