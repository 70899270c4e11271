//! Rasters that are read a few tiles at a time and never whole: a COG's overviews, and web tiles.

#[cfg(any(fuzzing, test))]
pub mod exercise;
mod heights;
mod level;
mod opening;
mod template;
mod web;

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DAffine2, DVec2, IVec2, UVec2, ivec2};
use quick_cache::sync::Cache;
use rayon::prelude::*;

pub use self::level::{Area, Level};
pub use self::opening::{Resolved, TiledSource, is_remote_or_tiled, resolve};
pub use self::template::{is_template, shareable};
use super::{MappedGrid, Progress, datum_assumption, warp};
use crate::formats::FileError;
use crate::geo::{Crs, Definition, Surface};
use crate::terrain::shading::Texel;
use crate::terrain::{Grid, MapFrame};

/// The coarsest level is read whole, so it may have no more samples along a side than this.
pub(super) const LONGEST_BASE: u32 = 4096;
/// Levels with fewer samples along a side than this are passed over, if there is a finer one.
pub(super) const SHORTEST_BASE: u32 = 400;
/// Of decoded tiles.
const CACHE_BYTES: usize = 48 << 20;
/// In metres. The search for the finest zoom starts at this spacing, near which most sets of web tiles end.
const USUAL_FINEST: f64 = 25.0;
/// How many tiles are asked for together.
const BATCH: usize = 48;

/// A height, or a colour that is multiplied by its alpha.
pub trait Sample: Copy + Send + Sync + 'static {
    const VOID: Self;
    fn is_void(self) -> bool;
    fn mix(self, other: Self, share: f32) -> Self;
}

impl Sample for f32 {
    const VOID: Self = f32::NAN;

    fn is_void(self) -> bool {
        self.is_nan()
    }

    /// Beside a void, the nearer of the two.
    fn mix(self, other: Self, share: f32) -> Self {
        match self + (other - self) * share {
            mixed if !mixed.is_nan() => mixed,
            _ if share < 0.5 => self,
            _ => other,
        }
    }
}

impl Sample for Texel {
    const VOID: Self = [0; 4];

    fn is_void(self) -> bool {
        self[3] == 0
    }

    fn mix(self, other: Self, share: f32) -> Self {
        std::array::from_fn(|i| (f32::from(self[i]).mix(other[i].into(), share) + 0.5) as u8)
    }
}

/// Where a pyramid's tiles come from.
pub(super) trait TileReader<T>: Send + Sync {
    /// Each is a whole tile, row by row, or `None` if it is missing. It waits for the network.
    fn tiles(&self, level: usize, indices: &[UVec2], progress: Progress) -> Result<Vec<Option<Vec<T>>>, FileError>;

    /// The first refusal that was taken for a missing tile.
    fn refusal(&self) -> Option<&FileError> {
        None
    }
}

/// What is known of a pyramid without its tiles.
pub struct PyramidHead {
    /// As the user named it.
    pub path: PathBuf,
    /// The coarsest first.
    pub levels: Vec<Level>,
    /// Covers it all, about as finely as the coarsest level does. The levels are placed on this.
    pub grid: Grid,
    pub definition: Definition,
    /// What it is, such as "a COG of 5 levels".
    pub kind: String,
    /// Whether its finest level has every tile, as a COG's has. Web tiles may end sooner in some places.
    pub is_complete: bool,
    pub attribution: Option<String>,
    pub assumptions: Vec<String>,
}

impl PyramidHead {
    /// Whether it is web tiles that go round the planet.
    pub fn is_worldwide(&self) -> bool {
        self.levels[0].goes_round && !self.is_complete
    }
}

type Tile<T> = Option<Arc<Vec<T>>>;

pub struct Pyramid<T> {
    pub head: PyramidHead,
    pub crs: Option<Arc<Crs>>,
    /// The grid's.
    pub surface: Option<Surface>,
    reader: Box<dyn TileReader<T>>,
    cache: Cache<(usize, UVec2), Tile<T>>,
}

impl<T: Sample> Pyramid<T> {
    pub(super) fn new(mut head: PyramidHead, reader: impl TileReader<T> + 'static) -> Self {
        let crs = head.grid.crs(&head.definition).map(Arc::new);
        for level in &mut head.levels {
            let on_map = crs.as_ref().zip(head.grid.map);
            let lap = on_map.and_then(|(crs, map)| crs.lap(map.map_from_sample * level.grid_from_own));
            level.goes_round = lap == Some(level.bounds.size.x.into());
        }
        let tile_bytes = head.levels[0].tile.element_product() as usize * size_of::<T>();
        Self {
            surface: crs.as_ref().and_then(|crs| head.grid.surface(crs)),
            crs,
            head,
            reader: Box::new(reader),
            cache: Cache::new((CACHE_BYTES / tile_bytes).max(4)),
        }
    }

    /// A server may refuse the tiles that it lacks, so they count as missing. But it may be a key that has run out.
    pub fn refusal(&self) -> Option<&FileError> {
        self.reader.refusal()
    }

    /// A sentence each.
    pub fn assumptions(&self) -> Vec<String> {
        let of_datum = self.crs.as_ref().and_then(|crs| datum_assumption("The map's", crs));
        self.head.assumptions.iter().cloned().chain(of_datum).collect()
    }

    /// The metres between the grid's samples, around one of them.
    pub fn spacing_at(&self, sample: DVec2) -> DVec2 {
        let grid = &self.head.grid;
        let within = sample.clamp(DVec2::ZERO, (grid.size - 1).as_dvec2());
        self.surface.as_ref().map_or(grid.spacing, |surface| surface.true_spacing(within))
    }

    /// Of part of a level, in its place on the map, with the spacing that it has in its own middle.
    pub fn grid_of(&self, level: usize, area: Area) -> Grid {
        let grid_from_own = self.head.levels[level].grid_from_area(area);
        let middle = grid_from_own.transform_point2((area.size - 1).as_dvec2() / 2.0);
        let map =
            self.head.grid.map.map(|map| MapFrame { map_from_sample: map.map_from_sample * grid_from_own, ..map });
        Grid { size: area.size, spacing: self.spacing_at(middle) * self.head.levels[level].step(), map }
    }

    /// A COG's own, as if it were read whole. `None` for web tiles, which have no one finest level.
    pub fn full_grid(&self) -> Option<Grid> {
        let (finest, level) = self.head.levels.iter().enumerate().next_back().filter(|_| self.head.is_complete)?;
        Some(Grid { spacing: self.head.grid.spacing * level.step(), ..self.grid_of(finest, level.bounds) })
    }

    /// The grid's sample under a sample of a terrain that lies on its map like this.
    pub fn locator(&self, map: MapFrame, crs: Arc<Crs>) -> Option<impl Fn(DVec2) -> Option<DVec2> + use<T>> {
        let (own, sample_from_map) = (self.crs.clone()?, self.head.grid.map?.map_from_sample.inverse());
        Some(move |sample| {
            let point = crs.convert(map.map_from_sample.transform_point2(sample), &own)?;
            Some(sample_from_map.transform_point2(point))
        })
    }

    /// Whether it lies on each of these terrains. It is an error to miss them all.
    pub fn touched(&self, terrains: &[MappedGrid]) -> Result<Vec<bool>, FileError> {
        let touched = Vec::from_iter(terrains.iter().map(|terrain| self.touches(terrain)));
        let refuse = |cause, advice| Err(FileError::new(&self.head.path, cause).advise(advice));
        if touched.contains(&true) {
            Ok(touched)
        } else if terrains.iter().any(|terrain| terrain.grid.crs(&terrain.definition).is_some()) {
            refuse("the image misses the terrain", "Check that both cover the same place")
        } else {
            refuse("the terrain has no known coordinate system to place it by", "Give the terrain one in a .prj file")
        }
    }

    fn touches(&self, MappedGrid { grid, definition }: &MappedGrid) -> bool {
        let overlap = || {
            let (map, crs) = (grid.map?, Arc::new(grid.crs(definition)?));
            let (own_map, own_crs) = (self.head.grid.map?, self.crs.as_ref()?);
            let back = |own: DVec2| {
                let point = own_crs.convert(own_map.map_from_sample.transform_point2(own), &crs)?;
                Some(map.map_from_sample.inverse().transform_point2(point))
            };
            warp::overlap((grid.size - 1).as_dvec2(), self.head.grid.size, self.locator(map, crs.clone())?, back)
        };
        overlap().is_some()
    }

    /// Row by row, with the coarser levels standing in for missing tiles. `None` if all of its own are missing. It
    /// waits for the network.
    pub fn read(&self, level: usize, area: Area, progress: Progress) -> Result<Option<Vec<T>>, FileError> {
        let tiles = self.tiles_over(level, area, progress)?;
        if tiles.iter().all(|(_, tile)| tile.is_none()) {
            return Ok(None);
        }
        self.join(level, area, &tiles, progress).map(Some)
    }

    /// The finest level that has a tile at one of the grid's samples.
    pub fn finest_at(&self, sample: DVec2, progress: Progress) -> Result<usize, FileError> {
        let levels = &self.head.levels;
        let has_tile = |level: usize| {
            let area = levels[level].between([levels[level].under(sample).round(); 2]);
            Ok(self.tiles_over(level, area, progress)?.iter().any(|(_, tile)| tile.is_some()))
        };
        if self.head.is_complete {
            return Ok(levels.len() - 1);
        }
        let metres = self.spacing_at(sample);
        let mut level = levels.iter().rposition(|level| (level.step() * metres).x >= USUAL_FINEST).unwrap_or(0);
        while level > 0 && !has_tile(level)? {
            level -= 1;
        }
        while level + 1 < levels.len() && has_tile(level + 1)? {
            level += 1;
        }
        Ok(level)
    }

    /// Each tile that `area` touches, with its own area.
    fn tiles_over(&self, level: usize, area: Area, progress: Progress) -> Result<Vec<(Area, Tile<T>)>, FileError> {
        let (areas, indices): (Vec<_>, Vec<_>) = self.head.levels[level].tiles_over(area).unzip();
        let mut tiles = Vec::from_iter(indices.iter().map(|&index| self.cache.get(&(level, index))));
        let unread = Vec::from_iter((0..tiles.len()).filter(|&place| tiles[place].is_none()));
        for (done, batch) in unread.chunks(BATCH).enumerate() {
            let progress =
                |share: f32| progress(((done * BATCH) as f32 + share * batch.len() as f32) / unread.len() as f32);
            let wanted = Vec::from_iter(batch.iter().map(|&place| indices[place]));
            for (&place, tile) in batch.iter().zip(self.reader.tiles(level, &wanted, &progress)?) {
                self.cache.insert((level, indices[place]), tiles[place].insert(tile.map(Arc::new)).clone());
            }
        }
        Ok(areas.into_iter().zip(tiles.into_iter().flatten()).collect())
    }

    fn join(
        &self,
        level: usize,
        area: Area,
        tiles: &[(Area, Tile<T>)],
        progress: Progress,
    ) -> Result<Vec<T>, FileError> {
        let mut samples = vec![T::VOID; area.samples()];
        let missing = tiles.iter().filter(|(_, tile)| tile.is_none()).map(|(own, _)| own.overlap(area));
        if let Some(missing) = missing.reduce(Area::union).filter(|_| level > 0) {
            let (own, parent) = (&self.head.levels[level], &self.head.levels[level - 1]);
            let parent_from_missing = parent.grid_from_own.inverse() * own.grid_from_area(missing);
            let corners = [UVec2::ZERO, missing.size - 1].map(|at| parent_from_missing.transform_point2(at.as_dvec2()));
            let above = parent.between(corners);
            let coarse = self.join(level - 1, above, &self.tiles_over(level - 1, above, progress)?, progress)?;
            let above_from_missing = DAffine2::from_translation(-above.first.as_dvec2()) * parent_from_missing;
            missing.copy(&resampled(&coarse, above.size, above_from_missing, missing.size), area, &mut samples);
        }
        for (own, tile) in tiles {
            if let Some(tile) = tile {
                own.copy(tile, area, &mut samples);
            }
        }
        Ok(samples)
    }
}

/// Bilinearly. Beyond the edge of the old samples, the edge goes on.
fn resampled<T: Sample>(old: &[T], old_size: UVec2, old_from_new: DAffine2, size: UVec2) -> Vec<T> {
    let last = old_size.as_ivec2() - 1;
    let sample = |i: u32| {
        let at = old_from_new.transform_point2(UVec2::new(i % size.x, i / size.x).as_dvec2());
        let at = at.clamp(DVec2::ZERO, last.as_dvec2());
        let (first, share) = (at.as_ivec2(), at.fract().as_vec2());
        let get = |offset: IVec2| old[(first + offset).min(last).dot(ivec2(1, old_size.x as i32)) as usize];
        let along = |y: i32| get(ivec2(0, y)).mix(get(ivec2(1, y)), share.x);
        along(0).mix(along(1), share.y)
    };
    (0..size.element_product()).into_par_iter().with_min_len(1 << 14).map(sample).collect()
}
