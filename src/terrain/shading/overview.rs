//! A terrain's heights at a level that is coarse enough to keep whole, for all that looks far across it.

use glam::{DVec2, IVec2, UVec2};

use crate::terrain::Terrain;

/// Enough for a whole SRTM tile of 1201 × 1201.
const MOST_CELLS: usize = 1_500_000;
/// A height, and what finding the sea takes.
const BYTES_A_CELL: usize = 8;

pub struct Overview {
    /// Cells are 2^level samples apart.
    pub level: u32,
    pub size: UVec2,
    /// Row by row, with NaN for a void.
    pub heights: Vec<f32>,
}

impl Overview {
    /// Coarser, if it would take more than `bytes`.
    pub fn new(terrain: &Terrain, bytes: usize) -> Self {
        let most = (bytes / BYTES_A_CELL).clamp(1 << 12, MOST_CELLS) as u64;
        let fits = |&level: &u32| terrain.grid.size_at(level).as_u64vec2().element_product() <= most;
        let level = (0..).find(fits).unwrap_or_default();
        let size = terrain.grid.size_at(level);
        Self { level, size, heights: terrain.read(level, IVec2::ZERO, size) }
    }

    pub fn memory(&self) -> usize {
        self.heights.len() * BYTES_A_CELL
    }

    /// The coarse heights, row by row, and how many there are each way.
    pub fn heights(&self) -> (&[f32], UVec2) {
        (&self.heights, self.size)
    }

    /// As [`Terrain::read`], which is asked only for what is finer than this.
    pub fn read(&self, terrain: &Terrain, level: u32, first: IVec2, size: UVec2) -> Vec<f32> {
        let Some(shift) = level.checked_sub(self.level) else { return terrain.read(level, first, size) };
        let mut heights = vec![f32::NAN; size.element_product() as usize];
        let start = first.max(IVec2::ZERO);
        let rows = self.heights.chunks(self.size.x as usize).skip((start.y as usize) << shift).step_by(1 << shift);
        let margin = (start - first).as_uvec2();
        for (out, row) in heights.chunks_mut(size.x as usize).skip(margin.y as usize).zip(rows) {
            let out = out.get_mut(margin.x as usize..).unwrap_or_default();
            let row = row.get((start.x as usize) << shift..).unwrap_or_default();
            if shift == 0 {
                let count = out.len().min(row.len());
                out[..count].copy_from_slice(&row[..count]);
            } else {
                out.iter_mut().zip(row.iter().step_by(1 << shift)).for_each(|(out, height)| *out = *height);
            }
        }
        heights
    }

    /// The four cells around a (column, row) of the terrain, each with its weight. Past the border, the last stand in.
    pub(super) fn corners(&self, sample: DVec2) -> [(usize, f32); 4] {
        let at = (sample / f64::from(1 << self.level)).clamp(DVec2::ZERO, (self.size - 1).as_dvec2());
        let (first, share) = (at.as_uvec2(), (at - at.as_uvec2().as_dvec2()).as_vec2());
        let last = first + UVec2::new((share.x > 0.0).into(), (share.y > 0.0).into());
        let index = |x: u32, y: u32| (y * self.size.x + x) as usize;
        [
            (index(first.x, first.y), (1.0 - share.x) * (1.0 - share.y)),
            (index(last.x, first.y), share.x * (1.0 - share.y)),
            (index(first.x, last.y), (1.0 - share.x) * share.y),
            (index(last.x, last.y), share.x * share.y),
        ]
    }

    /// At a (column, row) of the terrain. NaN beside a void and beyond the border.
    pub fn height_at(&self, sample: DVec2) -> f32 {
        let is_inside = sample.min_element() >= 0.0 && sample.cmplt((self.size << self.level).as_dvec2()).all();
        if !is_inside {
            return f32::NAN;
        }
        self.corners(sample).iter().map(|&(cell, weight)| self.heights[cell] * weight).sum()
    }
}
