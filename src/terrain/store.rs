//! Where a terrain's tiles are: all in memory, or read on demand into a cache.

use std::sync::{Arc, OnceLock};

use quick_cache::sync::Cache;

use super::grid::{Grid, TileId};
use super::tile::Tile;

/// Roughly, for the cache to size its tables by.
const USUAL_TILE_BYTES: usize = 1 << 16;

/// Tiles that are kept outside memory.
pub trait TileSource: Send + Sync {
    /// The error is a whole message for the user.
    fn tile(&self, id: TileId, slot: usize) -> Result<Tile, String>;
}

/// Holds tiles by their slots in a [`TileSet`](super::TileSet).
pub(super) enum TileStore {
    Whole(Vec<Arc<Tile>>),
    Paged(Box<PagedTiles>),
}

pub(super) struct PagedTiles {
    source: Box<dyn TileSource>,
    cache: Cache<usize, Arc<Tile>, ByMemory>,
    fault: OnceLock<String>,
}

#[derive(Clone)]
struct ByMemory;

impl quick_cache::Weighter<usize, Arc<Tile>> for ByMemory {
    fn weight(&self, _: &usize, tile: &Arc<Tile>) -> u64 {
        tile.memory() as u64
    }
}

impl TileStore {
    pub fn paged(source: Box<dyn TileSource>, bytes: usize) -> Self {
        let cache = Cache::with_weighter(bytes / USUAL_TILE_BYTES, bytes as u64, ByMemory);
        Self::Paged(PagedTiles { source, cache, fault: OnceLock::new() }.into())
    }

    pub fn tile(&self, grid: &Grid, id: TileId, slot: usize) -> Arc<Tile> {
        match self {
            Self::Whole(tiles) => tiles[slot].clone(),
            Self::Paged(paged) => {
                let read = || paged.source.tile(id, slot).map(Arc::new);
                paged.cache.get_or_insert_with(&slot, read).unwrap_or_else(|fault| {
                    _ = paged.fault.set(fault);
                    Tile::blank(grid, id).into()
                })
            }
        }
    }

    pub fn fault(&self) -> Option<&str> {
        let Self::Paged(paged) = self else { return None };
        paged.fault.get().map(String::as_str)
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Whole(tiles) => tiles.iter().map(|tile| tile.memory()).sum(),
            Self::Paged(paged) => paged.cache.capacity() as usize,
        }
    }
}
