//! Turns samples into tiles, in time and memory that follow the ground and not the grid around it.
//!
//! The grid is cut into blocks, and only those with a surface are read, once each. A block gives the finest tiles in
//! it, and a piece of every coarser level: its heights and its [`gaps`]. Blocks are swept along the grid's longer side,
//! and a coarser tile is made, and its pieces let go, as soon as the sweep has passed all that it depends on.
//!
//! Only a node with a surface in its square need be right, and so has a height at every vertex. Its ancestors have a
//! surface too, so bounds reach them whatever is left out elsewhere.

mod coverage;
mod fill;
mod gaps;
mod marks;
mod range;
mod samples;
mod saturation;

use std::collections::HashMap;
use std::io;

use glam::{IVec2, UVec2, uvec2};
use rayon::prelude::*;

pub use self::samples::{CHUNK, SampleStore, SampleWriter};

use self::coverage::Coverage;
use self::fill::VoidFiller;
use self::gaps::{BLOCK, Gaps, Strip};
use self::range::SupportedRange;
use super::bounds::{NestedBounds, StoredVertex};
use super::grid::{Grid, QUADRANTS, SQUARE, TILE_NODES, TileId};
use super::heightfield::Summary;
use super::pyramid::TerrainHead;
use super::subgrid::{Subgrid, has};
use super::tile::Tile;
use super::tile_set::TileSet;
use super::voids::Mark;
use crate::stream::Progress;

/// The level whose nodes are blocks.
const BLOCK_LEVEL: u32 = BLOCK.ilog2() - 1;
/// Nodes larger than a block whose vertices are read between two reports of progress.
const LARGE_NODE_BATCH: usize = 128;
/// The shares of the progress that labelling the voids and averaging the ground each take, where there are voids.
const VOID_SHARE: f32 = 0.1;

/// Is given each tile once, with its slot.
pub type TileSink<'a> = dyn FnMut(Vec<(usize, Tile)>) -> io::Result<()> + 'a;

/// A terrain whose voids have been looked at, so that it is known which tiles it will have.
pub struct Preparation<'a> {
    grid: Grid,
    summary: Summary,
    filler: VoidFiller<'a>,
    coverage: Coverage,
    /// As [`Coverage::squares`].
    squares: Vec<UVec2>,
    pub tiles: TileSet,
}

/// A level's vertices, with a height for every void, and their marks if any is void.
struct FilledHeights {
    heights: Subgrid<f32>,
    kinds: Option<Subgrid<Mark>>,
}

impl FilledHeights {
    /// Takes the heights of what is absent away again, since no gap counts there. Returns as much of an area, from its
    /// first sample up to its end, as still needs scanning. Its first column stays.
    fn without_absent(&mut self, [first, end]: [UVec2; 2]) -> [UVec2; 2] {
        let Some(kinds) = &self.kinds else { return [first, end] };
        for (height, &kind) in self.heights.values.iter_mut().zip(&kinds.values) {
            *height = if kind == Mark::ABSENT { f32::NAN } else { *height };
        }
        let rows = (first.y..end.y).filter_map(|row| {
            let (_, kinds) = kinds.overlap(uvec2(first.x, row).as_ivec2(), (end.x - first.x) as usize)?;
            let last = kinds.iter().rposition(|&kind| kind != Mark::ABSENT)?;
            Some([uvec2(first.x, row), uvec2(first.x + last as u32, row) + 1])
        });
        rows.reduce(|[first, end], [_, row_end]| [first, end.max(row_end)]).unwrap_or([first, first + 1])
    }
}

/// One level's nodes in one block, or one node that is larger than a block.
struct NodePiece {
    vertices: FilledHeights,
    gaps: Subgrid<Gaps>,
}

/// What the level above needs of a tile.
struct ChildPiece {
    centres: Subgrid<StoredVertex>,
    marks: Option<Subgrid<Mark>>,
    span: NestedBounds,
}

/// What one level has gathered and not yet made into tiles.
#[derive(Default)]
struct PendingLevel {
    /// The tiles still to be made, with the next one last.
    waiting: Vec<UVec2>,
    nodes: HashMap<UVec2, NodePiece>,
    children: HashMap<UVec2, ChildPiece>,
}

/// All that is made of one block.
struct BlockYield {
    tiles: Vec<MadeTile>,
    /// From level 1 up to [`BLOCK_LEVEL`].
    pieces: Vec<NodePiece>,
    /// Its part in the gaps of the one node at each level above that.
    gaps: Vec<Gaps>,
    range: SupportedRange,
}

struct MadeTile {
    id: TileId,
    tile: Tile,
    piece: ChildPiece,
}

impl<'a> Preparation<'a> {
    /// `summary` is that of `samples`, which must have some ground.
    pub fn new(grid: Grid, samples: SampleStore<'a>, summary: Summary, progress: Progress) -> io::Result<Self> {
        let share = if summary.voids > 0 { VOID_SHARE } else { 0.0 };
        let coverage = Coverage::new(&samples, summary.voids, &|done| progress(done * share))?;
        let filler = VoidFiller::new(&grid, samples, summary, &|done| progress((1.0 + done) * share))?;
        let squares = coverage.squares();
        let mut preparation = Self { grid, summary, filler, coverage, squares, tiles: TileSet::default() };
        let ids = (0..grid.depth()).flat_map(|level| preparation.tiles_of(level));
        let mut numbers: Vec<_> = ids.map(|id| grid.tile_number(id)).collect();
        numbers.sort_unstable();
        preparation.tiles = TileSet::of(numbers.into_iter());
        Ok(preparation)
    }

    /// Makes every tile. `progress` carries on from where [`Self::new`] left it.
    pub fn run(&self, progress: Progress, emit: &mut TileSink) -> io::Result<TerrainHead> {
        let depth = self.grid.depth();
        let started = if self.summary.voids > 0 { 2.0 * VOID_SHARE } else { 0.0 };
        // One more than the quadtree has, to take the root's tile as a child.
        let mut levels: Vec<_> =
            (0..=depth).map(|level| self.pending_level(level, &|| progress(started))).collect::<io::Result<_>>()?;
        let mut hand_on = |made: Vec<MadeTile>, above: &mut PendingLevel| {
            let mut tiles = Vec::with_capacity(made.len());
            for MadeTile { id, tile, piece } in made {
                above.children.insert(id.index, piece);
                tiles.extend(self.tiles.slot(&self.grid, id).map(|slot| (slot, tile)));
            }
            emit(tiles)
        };

        let (blocks, batch_size) = (self.in_sweep_order(1), 4 * rayon::current_num_threads());
        let mut range = SupportedRange::NONE;
        for (passed, batch) in (0..).step_by(batch_size).zip(blocks.chunks(batch_size)) {
            let report = || progress(started + (1.0 - started) * (passed + batch.len()) as f32 / blocks.len() as f32);
            let made =
                batch.par_iter().map_init(bytemuck::zeroed_box, |strip, &index| self.block(index, &levels, strip));
            let mut finest = Vec::new();
            for (&index, block) in batch.iter().zip(made.collect::<io::Result<Vec<_>>>()?) {
                range = range.join(block.range);
                finest.extend(block.tiles);
                for (level, piece) in levels[1..].iter_mut().zip(block.pieces) {
                    level.nodes.insert(index, piece);
                }
                for (up, gaps) in (1..).zip(block.gaps) {
                    if let Some(node) = levels[(BLOCK_LEVEL + up) as usize].nodes.get_mut(&(index >> up)) {
                        node.gaps.values[0].include(gaps);
                    }
                }
            }
            hand_on(finest, &mut levels[1])?;
            report();

            // At each level, the tiles of all earlier lines are made. A tile needs the first child beyond it too.
            let mut line = blocks.get(passed + batch.len()).map_or(u32::MAX, |&next| 2 * self.sweep_key(next).0);
            for level in 1..depth {
                line = if line == u32::MAX { line } else { line.saturating_sub(1) / 2 };
                let [pending, above, ..] = &mut levels[level as usize..] else { break };
                let ready = pending.waiting.partition_point(|&index| self.sweep_key(index).0 >= line);
                let ready = pending.waiting.split_off(ready);
                for batch in ready.rchunks(4 * batch_size) {
                    report();
                    hand_on(
                        batch.par_iter().map(|&index| self.coarse_tile(TileId { level, index }, pending)).collect(),
                        above,
                    )?;
                }
                if !ready.is_empty() {
                    let is_needed = |index: UVec2, per_tile: u32| (self.sweep_key(index).0 + 1) / per_tile >= line;
                    pending.nodes.retain(|&index, _| is_needed(index, pieces_per_tile(level)));
                    pending.children.retain(|&index, _| is_needed(index, 2));
                }
            }
        }

        let root = self.lattice(depth, IVec2::ZERO, 2)?;
        let corner_marks = std::array::from_fn(|i| {
            let is_beyond = (SQUARE[i] << depth).cmpge(self.grid.size).any();
            if is_beyond { Mark::ABSENT } else { root.kinds.as_ref().map_or(Mark::GROUND, |kinds| kinds.values[i]) }
        });
        Ok(TerrainHead {
            corners: std::array::from_fn(|i| root.heights.values[i]),
            corner_marks,
            robust_range: range.robust(self.summary),
            footprint: self.coverage.footprint(),
        })
    }

    /// Which line across the sweep an index is on, and where on that line.
    fn sweep_key(&self, index: UVec2) -> (u32, u32) {
        if self.grid.size.x > self.grid.size.y { (index.x, index.y) } else { (index.y, index.x) }
    }

    /// The indices of the squares with a surface that are as large as a tile of `level`.
    fn in_sweep_order(&self, level: u32) -> Vec<UVec2> {
        let mut indices: Vec<_> = self.squares.iter().map(|&index| index >> level).collect();
        indices.dedup();
        indices.sort_unstable_by_key(|&index| self.sweep_key(index));
        indices.dedup();
        indices
    }

    fn tiles_of(&self, level: u32) -> impl Iterator<Item = TileId> + use<> {
        let tiles = self.grid.tiles(level);
        let within = self.in_sweep_order(level).into_iter().filter(move |index| index.cmplt(tiles).all());
        within.map(move |index| TileId { level, index })
    }

    /// Nodes that are larger than a block need their vertices before any block under them is scanned.
    fn pending_level(&self, level: u32, report: &dyn Fn()) -> io::Result<PendingLevel> {
        let mut pending = PendingLevel::default();
        if (1..self.grid.depth()).contains(&level) {
            pending.waiting = self.tiles_of(level).map(|id| id.index).collect();
            pending.waiting.reverse();
        }
        if (BLOCK_LEVEL + 1..self.grid.depth()).contains(&level) {
            for batch in self.in_sweep_order(level + 1 - BLOCK_LEVEL).chunks(LARGE_NODE_BATCH) {
                report();
                let nodes = batch.par_iter().map(|&index| {
                    let gaps = Subgrid::filled(index.as_ivec2(), UVec2::ONE, Gaps::default());
                    Ok((index, NodePiece { vertices: self.lattice(level, index.as_ivec2() * 2, 3)?, gaps }))
                });
                pending.nodes.extend(nodes.collect::<io::Result<Vec<_>>>()?);
            }
        }
        Ok(pending)
    }

    fn filled(&self, samples: Subgrid<f32>) -> io::Result<FilledHeights> {
        if self.summary.voids == 0 || !samples.has_void() {
            return Ok(FilledHeights { heights: samples, kinds: None });
        }
        Ok(FilledHeights { heights: self.filler.filled(&samples)?, kinds: Some(self.coverage.kinds(&samples)) })
    }

    /// A square of a level's vertices, read one by one.
    fn lattice(&self, level: u32, first: IVec2, side: u32) -> io::Result<FilledHeights> {
        let mut heights = Subgrid::filled(first, UVec2::splat(side), 0.0);
        let mut kinds = heights.map(|_| Mark::GROUND);
        for i in 0..side * side {
            let sample = ((first.as_uvec2() + uvec2(i % side, i / side)) << level).min(self.grid.size - 1);
            let vertex = self.filled(self.filler.samples().read(sample.as_ivec2(), UVec2::ONE)?)?;
            heights.values[i as usize] = vertex.heights.values[0];
            kinds.values[i as usize] = vertex.kinds.map_or(Mark::GROUND, |kinds| kinds.values[0]);
        }
        Ok(FilledHeights { heights, kinds: if_marked(kinds) })
    }

    fn block(&self, index: UVec2, levels: &[PendingLevel], strip: &mut Strip) -> io::Result<BlockYield> {
        let (grid, corner) = (&self.grid, index * BLOCK);
        // With its far edges, a sample all round to find the edges of voids, and the nodes that the border cuts.
        let size = (grid.size - corner + 4).min(UVec2::splat(BLOCK + 3));
        let samples = self.filler.samples().read(corner.as_ivec2() - 1, size)?;
        let range = SupportedRange::of(grid, &samples);
        let mut finest = self.filled(samples)?;

        let ids = QUADRANTS.into_iter().map(|quadrant| TileId { level: 0, index: index * 2 + quadrant });
        let ids = ids.filter(|&id| id.index.cmplt(grid.tiles(0)).all() && self.tiles.slot(grid, id).is_some());
        let tiles = ids.map(|id| make_tile(grid, id, &[&finest], &[], &[], [NestedBounds::NONE; 4])).collect();

        let thinned = |level: u32| {
            let (start, side) = (corner.as_ivec2(), (BLOCK >> level) + 1);
            let kinds = finest.kinds.as_ref().and_then(|kinds| if_marked(kinds.thinned(level, start, side)));
            FilledHeights { heights: finest.heights.thinned(level, start, side), kinds }
        };
        let coarser: Vec<_> = (1..grid.depth().min(BLOCK_LEVEL + 1)).map(thinned).collect();
        let area = finest.without_absent([corner, (corner + BLOCK).min(grid.size)]);
        let mut scan =
            |level: u32, vertices: &FilledHeights| strip.scan(&finest.heights, &vertices.heights, level, area);
        let pieces = (1..).zip(coarser).map(|(level, vertices)| NodePiece { gaps: scan(level, &vertices), vertices });
        let pieces = pieces.collect();
        let gaps = (BLOCK_LEVEL + 1..grid.depth()).map(|level| {
            let node = &levels[level as usize].nodes[&(index >> (level - BLOCK_LEVEL))];
            scan(level, &node.vertices).values[0]
        });
        Ok(BlockYield { tiles, pieces, gaps: gaps.collect(), range })
    }

    fn coarse_tile(&self, id: TileId, pending: &PendingLevel) -> MadeTile {
        let nodes = around(&pending.nodes, id.index, pieces_per_tile(id.level));
        let (vertices, gaps): (Vec<_>, Vec<_>) = nodes.iter().map(|piece| (&piece.vertices, &piece.gaps)).unzip();
        let spans = QUADRANTS.map(|quadrant| {
            pending.children.get(&(id.index * 2 + quadrant)).map_or(NestedBounds::NONE, |child| child.span)
        });
        make_tile(&self.grid, id, &vertices, &gaps, &around(&pending.children, id.index, 2), spans)
    }
}

/// How many [`NodePiece`]s lie along a tile's side.
fn pieces_per_tile(level: u32) -> u32 {
    1 << (level.min(BLOCK_LEVEL) - 1)
}

/// The pieces within a tile, and a ring of one more around it.
fn around<T>(pieces: &HashMap<UVec2, T>, tile: UVec2, per_tile: u32) -> Vec<&T> {
    let (first, last) = ((tile * per_tile).saturating_sub(UVec2::ONE), (tile + 1) * per_tile);
    (first.y..=last.y).flat_map(|y| (first.x..=last.x).filter_map(move |x| pieces.get(&uvec2(x, y)))).collect()
}

fn if_marked(marks: Subgrid<Mark>) -> Option<Subgrid<Mark>> {
    has(&marks.values, |mark| mark != Mark::GROUND).then_some(marks)
}

fn make_tile(
    grid: &Grid,
    id: TileId,
    vertices: &[&FilledHeights],
    gaps: &[&Subgrid<Gaps>],
    children: &[&ChildPiece],
    child_spans: [NestedBounds; 4],
) -> MadeTile {
    let heights: Vec<_> = vertices.iter().map(|piece| &piece.heights).collect();
    let child_centres: Vec<_> = children.iter().map(|child| &child.centres).collect();
    let kinds: Vec<_> = vertices.iter().filter_map(|piece| piece.kinds.as_ref()).collect();
    let child_marks: Vec<_> = children.iter().filter_map(|child| child.marks.as_ref()).collect();
    let inputs = saturation::LevelPieces { heights: &heights, gaps, child_centres: &child_centres };
    let tile = saturation::tile(grid, id, &inputs, child_spans).marked(marks::tile(grid, id, &kinds, &child_marks));

    let piece = ChildPiece {
        centres: of_real_nodes(grid, id, &tile.nodes, |node| node.centre),
        marks: (!tile.marks.is_empty())
            .then(|| of_real_nodes(grid, id, &tile.marks, |node| node.centre.edges()))
            .and_then(if_marked),
        span: tile.span,
    };
    MadeTile { id, tile: tile.without_unseen(), piece }
}

/// Something of each of a tile's nodes, less the spare row and column.
fn of_real_nodes<N, T>(grid: &Grid, id: TileId, nodes: &[N], value: impl Fn(&N) -> T) -> Subgrid<T> {
    let size = grid.nodes_in(id);
    let mut values = Vec::with_capacity(size.element_product() as usize);
    for row in nodes.chunks(size.x as usize + 1).take(size.y as usize) {
        values.extend(row[..size.x as usize].iter().map(&value));
    }
    Subgrid { first: (id.index * TILE_NODES).as_ivec2(), size, values }
}
