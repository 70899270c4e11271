//! A coarse copy of a large terrain, to show while it is compiled.

use glam::{DAffine2, UVec2};

use super::ReadOptions;
use super::raster::Raster;
use super::rows::{Picks, Rows};
use super::survey::Survey;
use crate::formats::FileError;
use crate::terrain::{Grid, Heightfield, MapFrame, Terrain};

/// Cells along the longer side of a preview.
pub const PREVIEW_CELLS: u32 = 1024;
/// How many previews are made as rows arrive, when there is no quicker way to one.
const PARTIAL_PREVIEWS: u32 = 8;

/// Given a coarse copy of the terrain, perhaps several times.
pub type Preview<'a> = &'a (dyn Fn(Terrain) + Sync);

/// Makes previews. They are interpreted from their own values, so that they need not wait for a survey.
struct Previewer<'a> {
    raster: Raster,
    options: ReadOptions,
    preview: Preview<'a>,
}

impl Previewer<'_> {
    fn cells(&self) -> UVec2 {
        let cells = self.raster.size - 1;
        let share = (f64::from(PREVIEW_CELLS) / f64::from(cells.max_element())).min(1.0);
        (cells.as_dvec2() * share).round().as_uvec2().max(UVec2::ONE)
    }

    /// From a raster of any size that covers the same ground.
    fn picks(&self, size: UVec2) -> Picks {
        Picks::new(size, |axis, len| {
            let cells = self.cells()[axis];
            (0..=cells).map(|i| (f64::from(i) * f64::from(len - 1) / f64::from(cells)).round() as u32).collect()
        })
    }

    fn show(&self, picks: &Picks) {
        let size = picks.size();
        let mut heights = picks.values.clone();
        let stretch = (self.raster.size - 1).as_dvec2() / self.cells().as_dvec2();
        let survey = Survey::of(size, &heights).stretched(stretch);
        let Ok(reading) = self.raster.clone().interpret(&|| Ok(&survey), &self.options) else { return };
        reading.apply(&mut heights, size.x);
        let coarse =
            |map: MapFrame| MapFrame { map_from_sample: map.map_from_sample * DAffine2::from_scale(stretch), ..map };
        if heights.iter().any(|height| !height.is_nan()) {
            let Grid { spacing, map, .. } = reading.grid;
            let field = Heightfield { size, heights, spacing: spacing * stretch, map: map.map(coarse) };
            (self.preview)(Terrain::new(&field).with_definition(self.raster.georeference.definition()));
        }
    }
}

/// Gives one preview now if that takes a small part of a pass, and otherwise several during the first pass.
pub fn previewed<'a>(
    mut rows: Rows<'static, f32>,
    raster: &Raster,
    options: &ReadOptions,
    preview: Preview<'a>,
) -> Result<Rows<'a, f32>, FileError> {
    let previewer = Previewer { raster: raster.clone(), options: options.clone(), preview };
    let size = rows.size;
    let mut picks = previewer.picks(size);
    if let Some(mut overview) = rows.overview.take() {
        let mut picks = previewer.picks(overview.size);
        let take = |first, values: &mut [f32]| {
            picks.take(first, values);
            Ok(())
        };
        // A damaged overview is no reason to refuse the terrain.
        if overview.pass(&|_| {}, take).is_ok() {
            previewer.show(&picks);
            return Ok(rows);
        }
    }
    if rows.can_skip && u64::from(rows.run) * picks.rows.len() as u64 <= u64::from(size.y / 2) {
        let mut run = Vec::new();
        for first in picks.rows.iter().map(|row| row / rows.run * rows.run).collect::<Vec<_>>() {
            run.resize(rows.run.min(size.y - first) as usize * size.x as usize, 0.0);
            rows.decode(first, &mut run)?;
            picks.take(first, &run);
        }
        previewer.show(&picks);
        return Ok(rows);
    }
    let rows: Rows<'a, f32> = rows;
    let mut seen = 0;
    let mut shown = 0;
    Ok(rows.then(move |first, values| {
        if shown < PARTIAL_PREVIEWS {
            picks.take(first, values);
            seen += (values.len() / size.x as usize) as u64;
            let due = (seen * u64::from(PARTIAL_PREVIEWS) / u64::from(size.y)) as u32;
            if shown < due {
                shown = due;
                previewer.show(&picks);
            }
        }
        Ok(())
    }))
}
