//! The second pass over heights that are slow to make, served from the tiles that the first pass wrote.
//!
//! Those hold every sample but a sparse lattice, whose own tiles wait for the second pass. It is kept here.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Mutex;

use glam::{UVec2, uvec2};
use rayon::prelude::*;

use super::codec;
use crate::formats::FileError;
use crate::formats::elevation::{Picks, RowWindow, Rows};
use crate::stream::records::{Draft, Writer, cannot_write};
use crate::terrain::{Grid, RowSource, Summary, Terrain, Tile, TileId, TileParts, TileSource};

/// The first pass writes every level below this.
const LATTICE_LEVEL: u32 = 7;
const LATTICE_STEP: u32 = 1 << LATTICE_LEVEL;
/// Columns that one thread reads at a time.
const STRIP: u32 = 1024;
const TILE_CACHE_BYTES: usize = 8 << 20;

pub struct Replay<'a, 'b, 'c> {
    grid: Grid,
    window: RowWindow<'a, f32>,
    writer: &'a RefCell<&'b mut Writer<'c>>,
    /// Only during the first pass.
    lattice: Option<Picks>,
    reached: u32,
}

impl<'a, 'b, 'c> Replay<'a, 'b, 'c> {
    pub fn new(grid: Grid, window: RowWindow<'a, f32>, writer: &'a RefCell<&'b mut Writer<'c>>) -> Self {
        let lattice = Picks::new(grid.size, |_, len| (0..len).step_by(LATTICE_STEP as usize).collect());
        Self { grid, window, writer, lattice: Some(lattice), reached: 0 }
    }
}

impl RowSource<FileError> for Replay<'_, '_, '_> {
    fn rows(&mut self, rows: Range<u32>) -> Result<&[f32], FileError> {
        let has_gone_back = rows.start < std::mem::replace(&mut self.reached, rows.start);
        if let Some(lattice) = self.lattice.take_if(|_| has_gone_back) {
            self.window = RowWindow::new(read_back(self.grid, self.writer.borrow_mut().draft()?, lattice));
        }
        let heights = self.window.get(rows.clone())?;
        if let Some(lattice) = &mut self.lattice {
            lattice.take(rows.start, heights);
        }
        Ok(heights)
    }
}

fn read_back(grid: Grid, draft: Draft, lattice: Picks) -> Rows<'static, f32> {
    let (path, unknown) = (draft.path.clone(), Summary { min: 0.0, max: 0.0, mean: 0.0, voids: 0 });
    let terrain = Terrain::paged(grid, unknown, [[0.0; 2]; 2], Box::new(DraftTiles { grid, draft }), TILE_CACHE_BYTES);
    let width = grid.size.x as usize;
    Rows::new(grid.size, LATTICE_STEP, move |first, out: &mut [f32]| {
        let (count, shared) = ((out.len() / width) as u32, Mutex::new(&mut *out));
        (0..grid.size.x).into_par_iter().step_by(STRIP as usize).for_each(|left| {
            let columns = STRIP.min(grid.size.x - left);
            let strip = terrain.read(0, uvec2(left, first).as_ivec2(), uvec2(columns, count));
            let mut out = shared.lock().expect("copying does not panic");
            for (row, part) in out.chunks_mut(width).zip(strip.chunks(columns as usize)) {
                row[left as usize..][..part.len()].copy_from_slice(part);
            }
        });
        let kept = lattice.values.chunks(lattice.columns.len()).skip((first / LATTICE_STEP) as usize);
        for (row, kept) in out.chunks_mut(width).step_by(LATTICE_STEP as usize).zip(kept) {
            row.iter_mut().step_by(LATTICE_STEP as usize).zip(kept).for_each(|(height, &kept)| *height = kept);
        }
        terrain.fault().map_or(Ok(()), |fault| Err(cannot_write(&path, fault)))
    })
}

struct DraftTiles {
    grid: Grid,
    draft: Draft,
}

impl TileSource for DraftTiles {
    fn tile(&self, id: TileId) -> Result<Tile, String> {
        let size = TileParts::size_of(&self.grid, id);
        let parts = if id.level < LATTICE_LEVEL {
            codec::decode(&self.draft.read(self.grid.tile_number(id)).map_err(|error| error.to_string())?, size)
        } else {
            Some(level_parts(size))
        };
        parts.and_then(|parts| Tile::from_parts(&self.grid, id, &parts)).ok_or("a tile cannot be read back".into())
    }
}

/// Stands in for a tile whose heights are all on the lattice.
fn level_parts(size: UVec2) -> TileParts {
    let count = 3 * size.element_product() as usize;
    TileParts { size, heights: vec![0.0; count], bounds: vec![[0; 3]; count], spans: [0; TileParts::SPAN_BYTES] }
}
