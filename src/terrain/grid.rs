//! A terrain's shape: its samples, their place on the map, and the quadtree over them.
//!
//! The quadtree is rooted on the smallest 2^k + 1 square that holds the grid. A node at level `l`
//! is a square of 2 × 2^l cells, and a tile holds 64 × 64 nodes of one level.

use glam::{DAffine2, DVec2, DVec3, UVec2, uvec2};
use serde::{Deserialize, Serialize};

use crate::geo::{Crs, Definition};

/// A tile is 2^this nodes wide.
pub(super) const TILE_DEPTH: u32 = 6;
pub(super) const TILE_NODES: u32 = 1 << TILE_DEPTH;

/// A terrain's shape, without its heights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// Columns and rows, at least two of each.
    pub size: UVec2,
    /// Ground metres between samples, along x and z.
    pub spacing: DVec2,
    /// `None` if its file doesn't say where it lies.
    pub map: Option<MapFrame>,
}

/// Where a grid lies in its file's coordinate system.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapFrame {
    /// From (column, row) to that sample's centre, as (easting, northing) or (longitude, latitude).
    pub map_from_sample: DAffine2,
    /// Of the map's coordinates.
    pub unit: MapUnit,
    /// The coordinate system's code, if the file gives one.
    pub epsg: Option<u32>,
}

/// What a map's coordinates count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MapUnit {
    /// Of longitude and latitude.
    Degrees,
    /// A length, such as a foot, of this many metres.
    Metres(f64),
}

impl MapFrame {
    /// In metres from the first sample, for a grid that has no place.
    pub(crate) fn local(spacing: DVec2) -> Self {
        let map_from_sample = DAffine2::from_scale(spacing * DVec2::new(1.0, -1.0));
        Self { map_from_sample, unit: MapUnit::Metres(1.0), epsg: None }
    }

    /// Its coordinate system, for a raster of this size. `None` if that is not known.
    pub(crate) fn crs(&self, definition: &Definition, size: UVec2) -> Option<Crs> {
        let metres_per_unit = match self.unit {
            MapUnit::Degrees => None,
            MapUnit::Metres(metres) => Some(metres),
        };
        Crs::new(self.epsg, definition, metres_per_unit, self.middle(size))
    }

    /// Of a raster of this size, on the map.
    pub(crate) fn middle(&self, size: UVec2) -> DVec2 {
        self.map_from_sample.transform_point2((size - 1).as_dvec2() / 2.0)
    }
}

/// A square of 128 × 128 steps, at one level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileId {
    /// The tile's vertices are 2^level samples apart.
    pub level: u32,
    /// Tiles of its level to the west, and to the north.
    pub index: UVec2,
}

impl TileId {
    /// The north-west sample.
    pub fn origin(self) -> UVec2 {
        self.index * self.samples()
    }

    pub(crate) fn samples(self) -> u32 {
        (2 * TILE_NODES) << self.level
    }

    /// The tile at a level no finer than this one's that covers it.
    pub(super) fn ancestor(self, level: u32) -> Self {
        Self { level, index: self.index >> (level - self.level) }
    }
}

/// The four quarters of a square, counter-clockwise from the north-west.
pub(super) const QUADRANTS: [UVec2; 4] = [uvec2(0, 0), uvec2(0, 1), uvec2(1, 1), uvec2(1, 0)];
/// The corners of a unit square, or its quarters, row by row.
pub(super) const SQUARE: [UVec2; 4] = [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE];

impl Grid {
    /// Metres from the first sample to the last, along x and z.
    pub fn extent(&self) -> DVec2 {
        self.size.saturating_sub(UVec2::ONE).as_dvec2() * self.spacing
    }

    /// `None` if it has no place on a planet.
    pub(crate) fn crs(&self, definition: &Definition) -> Option<Crs> {
        self.map?.crs(definition, self.size)
    }

    /// How it lies on the planet of its own `crs`, if it does.
    pub(crate) fn surface(&self, crs: &std::sync::Arc<Crs>) -> Option<crate::geo::Surface> {
        crate::geo::Surface::new(crs.clone(), self.map?.map_from_sample, self.size, self.spacing)
    }

    /// The side of a square with the area of a cell.
    pub(crate) fn mean_spacing(&self) -> f64 {
        self.spacing.element_product().sqrt()
    }

    /// Multiplies (column, height, row) into a position in the world.
    pub fn scale(&self, exaggeration: f64) -> DVec3 {
        DVec3::new(self.spacing.x, exaggeration, self.spacing.y)
    }

    /// From (x, z) in metres to (column, row).
    pub fn sample_from_world(&self) -> DAffine2 {
        DAffine2::from_scale(self.spacing.recip())
    }

    /// The number of levels of nodes.
    pub fn depth(&self) -> u32 {
        (self.size.max_element().max(3) - 2).ilog2() + 1
    }

    /// How many of every 2^level-th sample there are, each way.
    pub(crate) fn size_at(&self, level: u32) -> UVec2 {
        ((self.size - 1) >> level) + 1
    }

    /// Tiles are numbered row by row, from the finest level up.
    pub(crate) fn tile_number(&self, id: TileId) -> usize {
        let finer: usize = (0..id.level).map(|level| self.tiles(level).element_product() as usize).sum();
        finer + (id.index.y * self.tiles(id.level).x + id.index.x) as usize
    }

    pub(crate) fn tile_count(&self) -> usize {
        self.tile_number(TileId { level: self.depth(), index: UVec2::ZERO })
    }

    /// How many nodes of a level overlap the grid, each way.
    pub(super) fn nodes(&self, level: u32) -> UVec2 {
        ((self.size - 2) >> (level + 1)) + 1
    }

    pub(super) fn tiles(&self, level: u32) -> UVec2 {
        self.nodes(level + TILE_DEPTH)
    }

    pub(super) fn nodes_in(&self, id: TileId) -> UVec2 {
        (self.nodes(id.level) - id.index * TILE_NODES).min(UVec2::splat(TILE_NODES))
    }

    /// The tile that holds a node, or the north and west sides of one just past the last.
    pub(super) fn tile_of(&self, level: u32, node: UVec2) -> TileId {
        TileId { level, index: (node / TILE_NODES).min(self.tiles(level) - 1) }
    }

    /// The tile under one of a tile's [`QUADRANTS`], if the grid reaches there.
    pub(super) fn child(&self, id: TileId, quadrant: usize) -> Option<TileId> {
        let child = TileId { level: id.level.checked_sub(1)?, index: id.index * 2 + QUADRANTS[quadrant] };
        child.index.cmplt(self.tiles(child.level)).all().then_some(child)
    }

    /// The finest tile that covers everything.
    pub(super) fn root_tile(&self) -> TileId {
        TileId { level: self.depth().saturating_sub(TILE_DEPTH + 1), index: UVec2::ZERO }
    }
}
