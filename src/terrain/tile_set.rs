//! Which of a grid's tiles are stored: those with any surface in their square, its edges included.

use glam::{UVec2, uvec2};

use super::grid::{Grid, TileId};

/// Stored tiles are counted in the order of [`Grid::tile_number`], and a tile's place in that count is its slot.
#[derive(Clone, Default)]
pub struct TileSet {
    /// The first tile number of each run, and the one just past its last.
    runs: Vec<[u32; 2]>,
    /// The slot just past each run's last.
    ends: Vec<usize>,
}

impl TileSet {
    /// `numbers` are in rising order.
    pub(super) fn of(numbers: impl Iterator<Item = usize>) -> Self {
        let mut runs: Vec<[u32; 2]> = Vec::new();
        for number in numbers.map(|number| number as u32) {
            match runs.last_mut() {
                Some([_, end]) if *end == number => *end += 1,
                _ => runs.push([number, number + 1]),
            }
        }
        Self::counted(runs)
    }

    /// `None` unless the runs are in order, and within the grid.
    pub fn from_runs(grid: &Grid, runs: Vec<[u32; 2]>) -> Option<Self> {
        let is_sound = runs.as_flattened().is_sorted() && runs.last()?[1] as usize <= grid.tile_count();
        is_sound.then(|| Self::counted(runs))
    }

    fn counted(runs: Vec<[u32; 2]>) -> Self {
        let mut count = 0;
        let ends = runs.iter().map(|[first, end]| {
            count += (end - first) as usize;
            count
        });
        Self { ends: ends.collect(), runs }
    }

    pub fn runs(&self) -> &[[u32; 2]] {
        &self.runs
    }

    pub fn count(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// `None` if the tile is not stored.
    pub fn slot(&self, grid: &Grid, id: TileId) -> Option<usize> {
        let number = grid.tile_number(id) as u32;
        let run = self.runs.partition_point(|&[_, end]| end <= number);
        let &[first, end] = self.runs.get(run)?;
        (first <= number).then(|| self.ends[run] - (end - number) as usize)
    }

    /// The indices of the tiles of level 0.
    pub(super) fn finest(&self, grid: &Grid) -> impl Iterator<Item = UVec2> {
        let tiles = grid.tiles(0);
        let numbers = self.runs.iter().flat_map(|&[first, end]| first..end);
        numbers.map(move |number| uvec2(number % tiles.x, number / tiles.x)).take_while(move |index| index.y < tiles.y)
    }
}
