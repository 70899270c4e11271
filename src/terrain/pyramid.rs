//! The terrain as a pyramid of tiles, in which every sample is stored once, at its own level.

use std::sync::{Arc, OnceLock};

use glam::{IVec2, UVec2, uvec2};

use super::bounds::StoredVertex;
use super::grid::{Grid, SQUARE, TILE_NODES, TileId};
use super::heightfield::{Heightfield, HeightfieldError, Summary};
use super::prepare::Preparation;
use super::store::{TileSource, TileStore};
use super::tile::Tile;
use super::tile_set::TileSet;
use super::voids::{Mark, Voids};
use crate::geo::{Crs, Definition};
use crate::stream::Progress;

/// Heights with the bounds that a [`Mesher`](super::Mesher) needs.
pub struct Terrain {
    /// Its shape, which the bounds were made for.
    pub grid: Grid,
    /// Of its heights. All zero but the count of voids, if there is no ground.
    pub summary: Summary,
    pub(super) head: TerrainHead,
    pub(super) tiles: TileSet,
    store: TileStore,
    voids: Voids,
    definition: Definition,
    crs: OnceLock<Option<Arc<Crs>>>,
}

/// What preparing a terrain gives besides its tiles.
#[derive(Clone, Copy)]
pub struct TerrainHead {
    /// The root's corners, row by row.
    pub corners: [f32; 4],
    pub corner_marks: [Mark; 4],
    /// The lowest and highest ground, with stray samples left out.
    pub robust_range: [f32; 2],
    /// The first and last sample of the rectangle that holds all the ground.
    pub footprint: [UVec2; 2],
}

impl Terrain {
    /// Scans every sample once per level, in parallel. Voids are holes.
    ///
    /// # Panics
    /// If the field is under 2 × 2, or its heights don't match its size. [`Self::try_new`] gives an error instead.
    pub fn new(field: &Heightfield) -> Self {
        field.check_shape().unwrap_or_else(|error| panic!("{error}"));
        Self::prepared(field, field.summary(), &|_| {})
    }

    /// As [`Self::new`], for a field that may not be sound.
    pub fn try_new(field: &Heightfield) -> Result<Self, HeightfieldError> {
        field.check().map(|()| Self::new(field))
    }

    /// As [`Self::new`], for a sound field whose summary is known.
    pub(crate) fn prepared(field: &Heightfield, summary: Option<Summary>, progress: Progress) -> Self {
        let grid = field.grid();
        let Some(summary) = summary else {
            let summary = Summary { min: 0.0, max: 0.0, mean: 0.0, voids: field.heights.len() };
            let head = TerrainHead {
                corners: [f32::NAN; 4],
                corner_marks: [Mark::ABSENT; 4],
                robust_range: [0.0; 2],
                footprint: [UVec2::ZERO, grid.size - 1],
            };
            return Self::from_parts(grid, summary, head, TileSet::default(), TileStore::Whole(Vec::new()));
        };
        const IN_MEMORY: &str = "no file is read or written";
        let preparation = Preparation::new(grid, field.into(), summary, progress).expect(IN_MEMORY);
        let mut tiles = Vec::new();
        let mut keep = |made| {
            tiles.extend(made);
            Ok(())
        };
        let head = preparation.run(progress, &mut keep).expect(IN_MEMORY);
        tiles.sort_unstable_by_key(|&(slot, _)| slot);
        let store = TileStore::Whole(tiles.into_iter().map(|(_, tile)| Arc::new(tile)).collect());
        Self::from_parts(grid, summary, head, preparation.tiles, store)
    }

    /// A terrain whose tiles, made earlier by a [`Preparation`], are read when they are needed and kept
    /// within `cache_bytes`. Any method may then wait for the source.
    pub(crate) fn paged(
        grid: Grid,
        summary: Summary,
        head: TerrainHead,
        tiles: TileSet,
        source: Box<dyn TileSource>,
        cache_bytes: usize,
    ) -> Self {
        Self::from_parts(grid, summary, head, tiles, TileStore::paged(source, cache_bytes))
    }

    fn from_parts(grid: Grid, summary: Summary, head: TerrainHead, tiles: TileSet, store: TileStore) -> Self {
        Self {
            grid,
            summary,
            head,
            tiles,
            store,
            voids: Voids::Holes,
            definition: Definition::default(),
            crs: OnceLock::new(),
        }
    }

    /// Where voids are bridged, every height, ray and mesh takes the bridges for ground.
    pub(crate) fn with_voids(self, voids: Voids) -> Self {
        Self { voids, ..self }
    }

    /// `None` if it has no place on a planet.
    pub(crate) fn crs(&self) -> Option<&Arc<Crs>> {
        self.crs.get_or_init(|| self.grid.crs(&self.definition).map(Arc::new)).as_ref()
    }

    /// Made anew each time. `None` if it has no place on a planet.
    pub(crate) fn surface(&self) -> Option<crate::geo::Surface> {
        self.grid.surface(self.crs()?)
    }

    /// With what its file says of its system, besides the grid's EPSG code.
    pub(crate) fn with_definition(self, definition: Definition) -> Self {
        Self { definition, crs: OnceLock::new(), ..self }
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.definition
    }

    pub(crate) fn voids(&self) -> Voids {
        self.voids
    }

    /// The lowest and highest ground, as in the summary unless a stray sample holds that record.
    pub(crate) fn robust_range(&self) -> [f32; 2] {
        self.head.robust_range
    }

    /// The first and last sample of the rectangle that holds all the ground.
    pub(crate) fn footprint(&self) -> [UVec2; 2] {
        self.head.footprint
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
        self.height_with(self.voids, sample)
    }

    pub(super) fn height_with(&self, voids: Voids, sample: UVec2) -> f32 {
        if sample.cmpge(self.grid.size).any() {
            return f32::NAN;
        }
        let (height, mark) = self.vertex(sample, |level| self.grid.tile_of(level, sample >> (level + 1)));
        mark.shown(voids, height)
    }

    /// A sample's stored height and mark, from the tile of its level that `holder` names.
    pub(super) fn vertex(&self, sample: UVec2, holder: impl Fn(u32) -> TileId) -> (f32, Mark) {
        let level = (sample.x | sample.y).trailing_zeros();
        if level >= self.grid.depth() {
            let corner = 2 * usize::from(sample.y > 0) + usize::from(sample.x > 0);
            return (self.head.corners[corner], self.head.corner_marks[corner]);
        }
        let (id, steps) = (holder(level), sample >> level);
        let Some(tile) = self.stored_tile(id) else { return (f32::NAN, Mark::ABSENT) };
        let at = tile.offset(steps / 2 - id.index * TILE_NODES);
        let (node, marks) = (tile.nodes[at], tile.marks_at(at));
        match (steps.x & 1, steps.y & 1) {
            (1, 1) => (node.centre.height, marks.centre),
            (1, _) => (node.north.height, marks.north),
            _ => (node.west.height, marks.west),
        }
    }

    /// A rectangle of every 2^level-th sample, row by row, with NaN for voids and beyond the border.
    pub fn read(&self, level: u32, first: IVec2, size: UVec2) -> Vec<f32> {
        self.read_with(self.voids, level, first, size)
    }

    /// As [`Self::read`], whatever this terrain shows of its voids. With [`Voids::Holes`], only measured heights.
    pub(crate) fn read_with(&self, voids: Voids, level: u32, first: IVec2, size: UVec2) -> Vec<f32> {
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
        let mut put = |place: UVec2, height: f32, mark: Mark| {
            if (place.cmpge(low) & place.cmple(high)).all() {
                let local = (place.as_ivec2() - first).as_uvec2();
                heights[local.y as usize * size.x as usize + local.x as usize] = mark.shown(voids, height);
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
                let Some(tile) = self.stored_tile(TileId { level: coarser, index }) else { continue };
                let corner = index * TILE_NODES;
                // The spare row and column count only in the last tiles.
                let (from, to) = (from.max(corner), UVec2::select(index.cmpeq(last_tile), to, corner + TILE_NODES - 1));
                for row in from.y..=to.y {
                    let start = tile.offset(uvec2(from.x, row) - corner);
                    for ((column, at), node) in (from.x..to.x + 1).zip(start..).zip(&tile.nodes[start..]) {
                        let (place, marks) = (uvec2(column, row) * 2 * half, tile.marks_at(at));
                        put(place + half, node.centre.height, marks.centre);
                        put(place + UVec2::X * half, node.north.height, marks.north);
                        put(place + UVec2::Y * half, node.west.height, marks.west);
                    }
                }
            }
        }
        for (i, corner) in SQUARE.into_iter().enumerate() {
            if level <= self.grid.depth() || corner == UVec2::ZERO {
                put((corner << self.grid.depth()) >> level, self.head.corners[i], self.head.corner_marks[i]);
            }
        }
        heights
    }

    /// Bytes held, or for a paged terrain, the most that will be.
    pub fn memory(&self) -> usize {
        self.store.memory()
    }

    /// The same terrain, paged from its own tiles. `on_read` is called as each is read.
    #[cfg(test)]
    pub(crate) fn watched(self, cache_bytes: usize, on_read: impl Fn() + Send + Sync + 'static) -> Self {
        struct Watched<F>(Terrain, F);
        impl<F: Fn() + Send + Sync> TileSource for Watched<F> {
            fn tile(&self, id: TileId, _: usize) -> Result<Tile, String> {
                self.1();
                Ok(Tile::from_parts(&self.0.grid, id, &(&*self.0.tile(id)).into()).unwrap())
            }
        }
        Self::paged(
            self.grid,
            self.summary,
            self.head,
            self.tiles.clone(),
            Box::new(Watched(self, on_read)),
            cache_bytes,
        )
    }

    pub(super) fn has_tile(&self, id: TileId) -> bool {
        self.tiles.slot(&self.grid, id).is_some()
    }

    /// `None` if it has no surface.
    pub(super) fn stored_tile(&self, id: TileId) -> Option<Arc<Tile>> {
        self.tiles.slot(&self.grid, id).map(|slot| self.store.tile(&self.grid, id, slot))
    }

    /// A blank one, if it has no surface.
    pub(super) fn tile(&self, id: TileId) -> Arc<Tile> {
        self.stored_tile(id).unwrap_or_else(|| Tile::blank(&self.grid, id).into())
    }

    /// The centre of a node that overlaps the grid. `None` if its tile has no surface.
    pub(super) fn centre(&self, level: u32, index: UVec2) -> Option<(StoredVertex, Mark)> {
        let tile = self.stored_tile(TileId { level, index: index / TILE_NODES })?;
        let at = tile.offset(index % TILE_NODES);
        Some((tile.nodes[at].centre, tile.marks_at(at).centre))
    }
}
