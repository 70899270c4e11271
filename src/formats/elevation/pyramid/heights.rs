//! Reads from a pyramid of heights: its coarsest level, an area of any level, or one point.

use glam::{DVec2, UVec2};

use super::super::raster::all_void;
use super::{Area, Progress, Pyramid, resampled};
use crate::formats::FileError;
use crate::terrain::{Grid, Heightfield, surface_height};

impl Pyramid<f32> {
    /// The coarsest level, on the grid.
    pub fn overview(&self, progress: Progress) -> Result<Heightfield, FileError> {
        let (level, Grid { size, spacing, map }) = (&self.head.levels[0], self.head.grid);
        let read =
            self.read(0, level.bounds, progress)?.filter(|heights| heights.iter().any(|height| !height.is_nan()));
        let heights = read.ok_or_else(|| all_void(&self.head.path))?;
        let heights = resampled(&heights, level.bounds.size, level.grid_from_area(level.bounds).inverse(), size);
        Ok(Heightfield { size, heights, spacing, map })
    }

    /// `None` if all of its tiles are missing.
    pub fn field(&self, level: usize, area: Area, progress: Progress) -> Result<Option<Heightfield>, FileError> {
        let Grid { size, spacing, map } = self.grid_of(level, area);
        Ok(self.read(level, area, progress)?.map(|heights| Heightfield { size, heights, spacing, map }))
    }

    /// At one of the grid's samples, on the triangles of the finest level there, with the metres between that level's
    /// samples. `None` over a void.
    pub fn height_at(&self, sample: DVec2) -> Result<Option<(f64, f64)>, FileError> {
        let finest = self.finest_at(sample, &|_| ())?;
        let (level, at) = (&self.head.levels[finest], self.head.levels[finest].under(sample));
        // From an even sample, as every window starts, so that the cells' diagonals run alike.
        let first = (at / 2.0).floor() * 2.0;
        let area = level.between([first, first + 2.0]);
        let Some(heights) = self.read(finest, area, &|_| ())?.filter(|_| area.size.min_element() > 1) else {
            return Ok(None);
        };
        let (grid, last) = (Grid { size: area.size, spacing: DVec2::ONE, map: None }, (area.size - 1).as_dvec2());
        let height = |sample: UVec2| heights[(sample.y * area.size.x + sample.x) as usize];
        let found = surface_height(&grid, (at - area.first.as_dvec2()).clamp(DVec2::ZERO, last), height);
        Ok(found.map(|height| (height, self.grid_of(finest, area).mean_spacing())))
    }
}
