//! A compiled terrain: one record for each tile, and a description.

use std::cell::RefCell;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::replay::Replay;
use super::{Description, codec};
use crate::formats::FileError;
use crate::formats::elevation::{HeightStream, Progress, RowWindow, SPACINGS, all_void, check_terrain_size, is_usable};
use crate::stream::file::printable;
use crate::stream::records::{self, Origin, Record, Records};
use crate::terrain::{Grid, RowSource, Summary, Terrain, Tile, TileId, TileParts, TileSource, prepare};

#[derive(Serialize, Deserialize)]
struct TerrainFooter {
    grid: Grid,
    summary: Summary,
    /// As bits, since JSON has no NaN.
    corners: [[u32; 2]; 2],
    assumptions: Vec<String>,
}

/// `source` is the name for errors in the heights.
pub fn write(
    out: &Path,
    source: &Path,
    stream: HeightStream,
    origin: Option<Origin>,
    progress: Progress,
) -> Result<(), FileError> {
    let HeightStream { grid, rows, assumptions, done } = stream;
    records::write(out, grid.tile_count(), origin, |writer| {
        let (writer, is_quick, window) = (RefCell::new(writer), rows.can_skip, RowWindow::new(rows));
        let heights: &mut dyn RowSource<_> =
            if is_quick { &mut { window } } else { &mut Replay::new(grid, window, &writer) };
        let report = &mut |share: f32| {
            progress((done + (1.0 - done) * share).min(1.0));
            Ok(())
        };
        let record = |(id, tile): (TileId, Tile)| Record::new(grid.tile_number(id), codec::encode(&(&tile).into()));
        let emit = &mut |tiles: Vec<_>| writer.borrow_mut().put(tiles.into_par_iter().map(record).collect());
        let prepared = prepare(&grid, heights, report, emit)?;
        let summary = prepared.summary.ok_or_else(|| all_void(source))?;
        Ok(TerrainFooter { grid, summary, corners: bytemuck::cast(prepared.corners), assumptions })
    })?;
    progress(1.0);
    Ok(())
}

pub struct CompiledTerrain {
    records: Records,
    content: TerrainFooter,
}

impl CompiledTerrain {
    pub fn new(records: Records) -> Result<Self, FileError> {
        let is_sound = |TerrainFooter { grid, summary, corners, .. }: &TerrainFooter| {
            check_terrain_size(&records.path, grid.size).is_ok()
                && grid.tile_count() as u64 == records.count()
                && grid.spacing.to_array().iter().all(|metres| SPACINGS.contains(metres))
                && grid.map.is_none_or(|frame| is_usable(&frame.map_from_sample))
                && !corners.as_flattened().iter().any(|&bits| f32::from_bits(bits).is_infinite())
                && summary.min <= summary.max
                && (summary.max - summary.min).is_finite()
        };
        Ok(Self { content: records.content(is_sound)?, records })
    }

    pub fn records(&self) -> &Records {
        &self.records
    }

    pub fn description(&self) -> Description {
        let TerrainFooter { grid, summary, ref assumptions, .. } = self.content;
        Description { grid, summary, assumptions: assumptions.iter().map(|sentence| printable(sentence)).collect() }
    }

    pub fn into_terrain(self, cache_bytes: usize) -> Terrain {
        let TerrainFooter { grid, summary, corners, .. } = self.content;
        Terrain::paged(grid, summary, bytemuck::cast(corners), Box::new(self), cache_bytes)
    }
}

impl TileSource for CompiledTerrain {
    fn tile(&self, id: TileId) -> Result<Tile, String> {
        let grid = &self.content.grid;
        let decode = |bytes: &[u8]| Tile::from_parts(grid, id, &codec::decode(bytes, TileParts::size_of(grid, id))?);
        self.records.read(grid.tile_number(id), decode).map_err(|error| error.to_string())
    }
}
