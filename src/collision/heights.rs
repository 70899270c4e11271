//! The terrain's triangles along a sweep, at full detail whatever is drawn.

use glam::{DVec2, DVec3, UVec2, Vec3Swizzles};

use super::{Search, Sweep};
use crate::terrain::{Heightfield, Terrain};

/// A terrain whose sample (column, row) stands at (column × spacing.x, height, row × spacing.y).
///
/// A cell is split from north-west to south-east where column + row is even, and the other way elsewhere.
pub trait Heights {
    /// Columns and rows.
    fn size(&self) -> UVec2;
    /// Metres between samples, along x and z. With none, there is no ground to meet.
    fn spacing(&self) -> DVec2;
    /// As drawn, with any exaggeration. NaN is a void, and makes holes of the triangles around it.
    fn height(&self, column: u32, row: u32) -> f32;
}

impl Heights for Heightfield {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn spacing(&self) -> DVec2 {
        self.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        self.heights.get(row as usize * self.size.x as usize + column as usize).copied().unwrap_or(f32::NAN)
    }
}

impl Heights for Terrain {
    fn size(&self) -> UVec2 {
        self.grid.size
    }

    fn spacing(&self) -> DVec2 {
        self.grid.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        self.height(UVec2::new(column, row))
    }
}

/// Goes along the sweep in stretches about a cell long, so that the cost follows its length and not its area.
pub(super) fn search(terrain: &dyn Heights, sweep: Sweep, search: &mut impl Search) {
    let spacing = terrain.spacing();
    let cells = terrain.size().saturating_sub(UVec2::ONE);
    let (from, motion, reach) = (sweep.from.xz() / spacing, sweep.motion.xz() / spacing, sweep.radius / spacing);
    if spacing.min_element() <= 0.0 || !(spacing + from + motion + reach).is_finite() {
        return;
    }
    let per_cell = motion.recip().clamp(DVec2::MIN, DVec2::MAX);
    let (to_min, to_max) = ((-reach - from) * per_cell, (cells.as_dvec2() + reach - from) * per_cell);
    let (mut start, exit) = (to_min.min(to_max).max_element().max(0.0), to_min.max(to_max).min_element().min(1.0));
    let stretch = (reach.max(DVec2::ONE) * per_cell.abs()).min_element().max(f64::EPSILON);
    let mut searched = [UVec2::ZERO; 2];
    while start <= exit.min(search.limit()) {
        let [here, there] = [start, (start + stretch).min(exit)].map(|fraction| from + motion * fraction);
        let low = (here.min(there) - reach).as_uvec2();
        let high = (here.max(there) + reach + 1.0).as_uvec2().min(cells);
        for cell in (low.y..high.y).flat_map(|row| (low.x..high.x).map(move |column| UVec2::new(column, row))) {
            if cell.cmplt(searched[0]).any() || cell.cmpge(searched[1]).any() {
                search_cell(terrain, cell, spacing, sweep, search);
            }
        }
        searched = [low, high];
        start += stretch;
    }
}

fn search_cell(terrain: &dyn Heights, cell: UVec2, spacing: DVec2, sweep: Sweep, search: &mut impl Search) {
    let corners = [[0, 0], [1, 0], [0, 1], [1, 1]].map(|offset| {
        let UVec2 { x: column, y: row } = cell + UVec2::from(offset);
        DVec3::new(f64::from(column) * spacing.x, terrain.height(column, row).into(), f64::from(row) * spacing.y)
    });
    let heights = corners.map(|corner| corner.y);
    let bottom = heights.into_iter().fold(f64::INFINITY, f64::min);
    let top = heights.into_iter().fold(f64::NEG_INFINITY, f64::max);
    let (start, end) = (sweep.from.y, sweep.from.y + sweep.motion.y);
    if start.min(end) - sweep.radius > top || start.max(end) + sweep.radius < bottom {
        return;
    }
    search.cell([corners[0].with_y(bottom), corners[3].with_y(top)]);
    let [nw, ne, sw, se] = corners.map(|corner| corner - sweep.from);
    let halves =
        if (cell.x + cell.y).is_multiple_of(2) { [[nw, sw, se], [nw, se, ne]] } else { [[nw, sw, ne], [ne, sw, se]] };
    for half in halves.into_iter().filter(|half| half.iter().all(|corner| corner.y.is_finite())) {
        search.triangle(half);
    }
}
