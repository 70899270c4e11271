//! A compiled terrain: a record for each tile that has a surface, records that list those tiles, and a description.

use std::io;
use std::path::Path;

use glam::{IVec2, UVec2, uvec2};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Description, MOST_TILE_CACHE_BYTES, codec};
use crate::formats::FileError;
use crate::formats::elevation::{HeightBands, Progress, Rows, SPACINGS, all_void, check_terrain_size, is_usable};
use crate::geo::Definition;
use crate::stream::container::{self, CompiledKind};
use crate::stream::file::printable;
use crate::stream::records::{self, Origin, Record, Records, Writer};
use crate::terrain::{
    Grid, Mark, Preparation, SampleWriter, Summary, Tally, Terrain, TerrainHead, Tile, TileId, TileParts, TileSet,
    TileSource,
};

/// The share of the progress that reading the heights takes. The rest is making tiles.
const READING_SHARE: f32 = 0.35;
/// The most runs of tiles that one record lists.
const RUNS_A_RECORD: usize = 1 << 16;
/// Version 1 is read for migration in bands of as many rows as its finest tiles have.
const TILE_ROWS: u32 = 128;

#[derive(Serialize, Deserialize)]
struct TerrainFooter {
    grid: Grid,
    /// Version 1 has only the grid's EPSG code.
    #[serde(default)]
    definition: Definition,
    summary: Summary,
    /// As bits, since JSON has no NaN.
    corners: [[u32; 2]; 2],
    assumptions: Vec<String>,
    /// Version 1 has none.
    surface: Option<SurfaceFooter>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct SurfaceFooter {
    /// How many records are tiles. The rest list them.
    tiles: usize,
    corner_marks: [Mark; 4],
    robust_range: [f32; 2],
    footprint: [UVec2; 2],
}

/// `source` is the name for errors in the heights.
pub fn write(
    out: &Path,
    source: &Path,
    heights: HeightBands,
    origin: Option<Origin>,
    progress: Progress,
) -> Result<(), FileError> {
    let HeightBands { grid, definition, pass, assumptions, done } = heights;
    let report = |share: f32| progress((done + (1.0 - done) * share).min(1.0));
    let failed = |error: io::Error| error.downcast().unwrap_or_else(|error| records::cannot_write(out, error));
    records::write(out, 0, origin, |writer| {
        // Beside the output, since the temporary folder may be in memory.
        let folder = std::path::absolute(out).map_err(failed)?;
        let mut samples = SampleWriter::new(grid.size, folder.parent()).map_err(failed)?;
        let mut tally = Tally::default();
        pass(&|share| report(share * READING_SHARE), &mut |corner, width, heights| {
            tally = tally.join(Tally::of(heights));
            samples.put(corner, width, heights).map_err(failed)
        })?;
        let summary = tally.within(grid.size).summary().ok_or_else(|| all_void(source))?;

        let report = |share| report(READING_SHARE + (1.0 - READING_SHARE) * share);
        let preparation = samples.finish().and_then(|samples| Preparation::new(grid, samples, summary, &report));
        let preparation = preparation.map_err(failed)?;
        let TerrainHead { corners, corner_marks, robust_range, footprint } =
            write_tiles(&preparation, writer, &report).map_err(failed)?;
        let surface = SurfaceFooter { tiles: preparation.tiles.count(), corner_marks, robust_range, footprint };
        Ok(TerrainFooter {
            grid,
            definition,
            summary,
            corners: bytemuck::cast(corners),
            assumptions,
            surface: Some(surface),
        })
    })?;
    progress(1.0);
    Ok(())
}

fn write_tiles(preparation: &Preparation, writer: &mut Writer, progress: Progress) -> io::Result<TerrainHead> {
    let (count, lists) = (preparation.tiles.count(), preparation.tiles.runs().chunks(RUNS_A_RECORD));
    writer.set_count(count + lists.len());
    let lists = (count..).zip(lists).map(|(number, runs)| Record::new(number, bytemuck::cast_slice(runs).to_vec()));
    let record = |(slot, tile): (usize, Tile)| Record::new(slot, codec::encode(&(&tile).into()));
    let mut put = |records| writer.put(records).map_err(io::Error::other);
    let head = preparation.run(progress, &mut |tiles| put(tiles.into_par_iter().map(record).collect()))?;
    put(lists.collect())?;
    Ok(head)
}

pub struct CompiledTerrain {
    records: Records,
    description: Description,
    head: TerrainHead,
    tiles: TileSet,
}

impl CompiledTerrain {
    pub fn new(records: Records) -> Result<Self, FileError> {
        let is_sound = |TerrainFooter { grid, summary, corners, surface, .. }: &TerrainFooter| {
            let is_sound = |SurfaceFooter { robust_range: [low, high], footprint: [first, last], .. }| {
                [summary.min, low, high, summary.max].is_sorted() && (first.cmple(last) & last.cmplt(grid.size)).all()
            };
            check_terrain_size(&records.path, grid.size).is_ok()
                && surface.map_or(records.version == 1, is_sound)
                && grid.spacing.to_array().iter().all(|metres| SPACINGS.contains(metres))
                && grid.map.is_none_or(|frame| is_usable(&frame.map_from_sample))
                && !corners.as_flattened().iter().any(|&bits| f32::from_bits(bits).is_infinite())
                && summary.min <= summary.max
                && (summary.max - summary.min).is_finite()
        };
        let TerrainFooter { grid, definition, summary, corners, assumptions, surface } = records.content(is_sound)?;
        // Version 1 has every tile, and no list of them.
        let mut runs = if surface.is_none() { vec![[0, grid.tile_count() as u32]] } else { Vec::new() };
        let SurfaceFooter { tiles: count, corner_marks, robust_range, footprint } = surface.unwrap_or(SurfaceFooter {
            tiles: records.count() as usize,
            corner_marks: [Mark::GROUND; 4],
            robust_range: [summary.min, summary.max],
            footprint: [UVec2::ZERO, grid.size - 1],
        });
        for number in count..records.count() as usize {
            let decode = |bytes: &[u8]| Some(bytemuck::pod_collect_to_vec::<u8, [u32; 2]>(bytes));
            runs.extend(records.read(number, decode)?);
        }
        let tiles = TileSet::from_runs(&grid, runs).filter(|tiles| tiles.count() == count);
        let assumptions = assumptions.iter().map(|sentence| printable(sentence)).collect();
        Ok(Self {
            tiles: tiles.ok_or_else(|| records.damaged("its description is wrong"))?,
            records,
            description: Description { grid, definition, summary, assumptions },
            head: TerrainHead { corners: bytemuck::cast(corners), corner_marks, robust_range, footprint },
        })
    }

    pub fn records(&self) -> &Records {
        &self.records
    }

    pub fn description(&self) -> Description {
        self.description.clone()
    }

    pub fn is_newest(&self) -> bool {
        self.records.version == CompiledKind::Terrain.newest_version()
    }

    /// Version 1 has no heights for voids, so it can neither bridge them nor simplify their edges.
    pub fn needs_migration(&self) -> bool {
        !self.is_newest() && self.description.summary.voids > 0
    }

    pub fn into_terrain(self, cache_bytes: usize) -> Terrain {
        let Description { grid, definition, summary, .. } = self.description;
        let source = Box::new(TileRecords { grid, records: self.records });
        Terrain::paged(grid, summary, self.head, self.tiles, source, cache_bytes).with_definition(definition)
    }

    /// Its heights, to be compiled again.
    pub fn into_bands(self) -> HeightBands<'static> {
        let Description { grid, definition, assumptions, .. } = self.description();
        let path = self.records.path.clone();
        let terrain = self.into_terrain(MOST_TILE_CACHE_BYTES);
        let rows = Rows::new(grid.size, TILE_ROWS, move |first, out: &mut [f32]| {
            let size = uvec2(grid.size.x, (out.len() / grid.size.x as usize) as u32);
            out.copy_from_slice(&terrain.read(0, IVec2::Y * first as i32, size));
            terrain.fault().map_or(Ok(()), |_| Err(container::damaged(&path, "one of its tiles cannot be read")))
        });
        HeightBands { definition, assumptions, ..HeightBands::of_rows(grid, rows) }
    }
}

struct TileRecords {
    grid: Grid,
    records: Records,
}

impl TileSource for TileRecords {
    fn tile(&self, id: TileId, slot: usize) -> Result<Tile, String> {
        let size = TileParts::size_of(&self.grid, id);
        let decode = |bytes: &[u8]| Tile::from_parts(&self.grid, id, &codec::decode(bytes, size)?);
        self.records.read(slot, decode).map_err(|error| error.to_string())
    }
}
