//! Turns rows of heights into tiles, holding only a few hundred rows of each level at a time.
//!
//! Bands of rows come in from north to south. Each level gathers its heights, its [`gaps`] and the
//! centres of the level below, and makes a row of tiles as soon as it has all three. Nodes taller
//! than a band don't know their corners until the end, so their gaps take a second pass.

mod gaps;
mod rows;
mod saturation;

use std::ops::Range;

use glam::{UVec2, uvec2};
use rayon::prelude::*;

use self::gaps::{Gaps, STRIP, ScanArea};
use self::rows::HeldRows;
use super::bounds::{NestedBounds, StoredVertex};
use super::grid::{Grid, TILE_DEPTH, TILE_NODES, TileId};
use super::heightfield::{Heightfield, Summary, Tally};
use super::tile::Tile;

/// The height of a row of the finest tiles.
const BAND: u32 = 2 * TILE_NODES;

/// Heights that can be read from north to south, twice.
pub trait RowSource<E> {
    /// Whole rows, with NaN for voids. Within a pass, neither end of `rows` ever moves back.
    fn rows(&mut self, rows: Range<u32>) -> Result<&[f32], E>;
}

impl<E> RowSource<E> for &Heightfield {
    fn rows(&mut self, rows: Range<u32>) -> Result<&[f32], E> {
        let width = self.size.x as usize;
        Ok(&self.heights[rows.start as usize * width..rows.end as usize * width])
    }
}

/// What a terrain needs besides its tiles.
pub struct Prepared {
    /// `None` if every sample is a void.
    pub summary: Option<Summary>,
    pub corners: [[f32; 2]; 2],
}

type Emit<'a, E> = dyn FnMut(Vec<(TileId, Tile)>) -> Result<(), E> + 'a;

/// Hands every tile to `emit`, a row at a time. `progress` hears the share done, and may stop the work.
pub fn prepare<E>(
    grid: &Grid,
    source: &mut dyn RowSource<E>,
    progress: &mut dyn FnMut(f32) -> Result<(), E>,
    emit: &mut Emit<E>,
) -> Result<Prepared, E> {
    // One more than the quadtree has, for the root's corners.
    let mut levels: Vec<_> = (0..=grid.depth()).map(|level| PendingLevel::new(grid, level)).collect();
    let (depth, mut tally) = (grid.depth() as usize, Tally::default());
    let short = depth.min(TILE_DEPTH as usize + 1);
    let bands = || (0..grid.size.y).step_by(BAND as usize).map(|top| top..(top + BAND).min(grid.size.y));
    let width = grid.size.x as usize;

    for band in bands() {
        let held = band.start.saturating_sub(2)..(band.end + 3).min(grid.size.y);
        let samples = HeldRows { width, first: held.start, values: source.rows(held)?.into() };
        tally = tally
            .join(Tally::of(&samples.values[(band.start - samples.first) as usize * width..][..band.len() * width]));
        levels[1..].par_iter_mut().for_each(|pending| pending.take_heights(&samples, band.end));
        scan_band(&mut levels[1..short], &samples, band.clone());
        make_tiles(grid, &mut levels[..short + 1], &samples, emit)?;
        progress(0.75 * band.end as f32 / grid.size.y as f32)?;
    }
    if short < depth {
        for band in bands() {
            let samples = HeldRows { width, first: band.start, values: source.rows(band.clone())?.into() };
            scan_band(&mut levels[short..depth], &samples, band.clone());
            progress(0.75 + 0.25 * band.end as f32 / grid.size.y as f32)?;
        }
        make_tiles(grid, &mut levels[short..], &HeldRows::new(1), emit)?;
    }
    let corner = |row, column| levels[depth].heights.row(row).get(column).copied().unwrap_or(f32::NAN);
    Ok(Prepared { summary: tally.summary(), corners: [0, 1].map(|row| [0, 1].map(|column| corner(row, column))) })
}

/// What one level has gathered and not yet made into tiles.
struct PendingLevel {
    level: u32,
    next_tile_row: u32,
    heights: HeldRows<'static, f32>,
    /// Includes nodes that start on the border, whose west or north edge is a neighbour's side too.
    gaps: HeldRows<'static, Gaps>,
    child_centres: HeldRows<'static, StoredVertex>,
    /// Of every tile of the level below, row by row.
    child_spans: Vec<NestedBounds>,
}

impl PendingLevel {
    fn new(grid: &Grid, level: u32) -> Self {
        Self {
            level,
            next_tile_row: 0,
            heights: HeldRows::new(grid.size_at(level).x),
            gaps: HeldRows::new(grid.size_at(level + 1).x),
            child_centres: HeldRows::new(grid.nodes(level.saturating_sub(1)).x),
            child_spans: Vec::new(),
        }
    }

    /// Takes this level's share of the samples, up to and including row `last`.
    fn take_heights(&mut self, samples: &HeldRows<f32>, last: u32) {
        for row in self.heights.end()..=last >> self.level {
            self.heights.values.to_mut().extend(samples.row(row << self.level).iter().step_by(1 << self.level));
        }
    }

    fn is_ready(&self, grid: &Grid, samples: &HeldRows<f32>) -> bool {
        let end = (self.next_tile_row + 1) * TILE_NODES;
        self.next_tile_row < grid.tiles(self.level).y
            && match self.level.checked_sub(1) {
                None => samples.end() >= (2 * end + 2).min(grid.size.y),
                Some(finer) => {
                    self.gaps.end() >= (end + 1).min(grid.size_at(self.level + 1).y)
                        && self.child_centres.end() >= (2 * end + 1).min(grid.nodes(finer).y)
                }
            }
    }

    fn make_tile_row(&mut self, grid: &Grid, samples: &HeldRows<f32>) -> Vec<(TileId, Tile)> {
        let heights = if self.level == 0 { samples } else { &self.heights };
        let inputs = saturation::LevelRows { heights, gaps: &self.gaps, child_centres: &self.child_centres };
        let span =
            |child: TileId| self.child_spans[(child.index.y * grid.tiles(child.level).x + child.index.x) as usize];
        let tiles = (0..grid.tiles(self.level).x).into_par_iter().map(|column| {
            let id = TileId { level: self.level, index: uvec2(column, self.next_tile_row) };
            let children = std::array::from_fn(|quadrant| grid.child(id, quadrant).map_or(NestedBounds::NONE, span));
            (id, saturation::tile(grid, id, &inputs, children))
        });
        let tiles = tiles.collect();
        self.next_tile_row += 1;
        self.heights.drop_before(self.next_tile_row * BAND - 2);
        self.gaps.drop_before(self.next_tile_row * TILE_NODES - 1);
        self.child_centres.drop_before(self.next_tile_row * BAND - 1);
        tiles
    }

    fn take_children(&mut self, grid: &Grid, tiles: &[(TileId, Tile)]) {
        let (start, width) = (self.child_centres.end(), self.child_centres.width);
        let rows = self.child_centres.grow(start, start + grid.nodes_in(tiles[0].0).y, StoredVertex::NONE);
        rows.par_chunks_mut(width).enumerate().for_each(|(row, centres)| {
            for (centres, (_, tile)) in centres.chunks_mut(TILE_NODES as usize).zip(tiles) {
                let nodes = &tile.nodes[tile.offset(UVec2::Y * row as u32)..];
                centres.iter_mut().zip(nodes).for_each(|(centre, node)| *centre = node.centre);
            }
        });
        self.child_spans.extend(tiles.iter().map(|(_, tile)| tile.span));
    }
}

/// Makes all the tiles that are ready in every level but the last, which only receives.
fn make_tiles<E>(
    grid: &Grid,
    levels: &mut [PendingLevel],
    samples: &HeldRows<f32>,
    emit: &mut Emit<E>,
) -> Result<(), E> {
    for level in 1..levels.len() {
        while levels[level - 1].is_ready(grid, samples) {
            let tiles = levels[level - 1].make_tile_row(grid, samples);
            levels[level].take_children(grid, &tiles);
            emit(tiles)?;
        }
    }
    Ok(())
}

/// Scans each strip of a band for all the levels at once, while its samples are in cache.
fn scan_band(levels: &mut [PendingLevel], samples: &HeldRows<f32>, band: Range<u32>) {
    let node_rows = |level: u32| band.start >> (level + 1)..((band.end - 1) >> (level + 1)) + 1;
    let starts = (0..samples.width).into_par_iter().step_by(STRIP);
    let strips: Vec<Vec<Vec<Gaps>>> = starts
        .map_init(bytemuck::zeroed_box::<gaps::Strip>, |strip, start| {
            let scan = |&PendingLevel { level, ref heights, .. }| {
                let mut gaps = Vec::new();
                for top in node_rows(level).map(|row| row << (level + 1)) {
                    let rows = top.max(band.start)..(top + (2 << level)).min(band.end);
                    strip.scan(samples, heights, &ScanArea { level, start, rows }, &mut gaps);
                }
                gaps
            };
            levels.iter().map(scan).collect()
        })
        .collect();
    for (i, pending) in levels.iter_mut().enumerate() {
        let (rows, width) = (node_rows(pending.level), pending.gaps.width);
        let merged = pending.gaps.grow(rows.start, rows.end, Gaps::default());
        for (start, strip) in (0..).step_by(STRIP).zip(&strips) {
            for (merged, found) in merged.chunks_mut(width).zip(strip[i].chunks(strip[i].len() / rows.len())) {
                merged[start >> (pending.level + 1)..].iter_mut().zip(found).for_each(|(all, &gaps)| all.include(gaps));
            }
        }
    }
}
