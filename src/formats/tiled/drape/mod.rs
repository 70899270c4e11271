//! Imagery larger than memory: a pyramid of pages in the cache.
//!
//! The pages keep the image's own axes, so one entry serves any terrain. Where the two need a warp, each page is
//! resampled when it is asked for.

mod pyramid;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2, Vec4};

use self::pyramid::{PAGE_TEXELS, PagePyramid};
use super::cache::{CacheSlot, PAGES};
use super::{TileBudget, with_sidecars};
use crate::formats::FileError;
use crate::formats::elevation::{Imagery, Placement, Progress, Warp, bilinear, within_sides};
use crate::stream::records::{self, Records};
use crate::terrain::Grid;
use crate::terrain::shading::{DrapePyramid, PAGE_SIDE, PAGE_STEP, Texel, TexelSource};

/// Four bytes, and a third more for the smaller copies.
const HELD_BYTES_PER_TEXEL: f64 = 16.0 / 3.0;
const STORED_BYTES_PER_TEXEL: u64 = 3;

/// Opens an image to lay on `grid`, and lists the assumptions made in placing it.
pub fn open_drape(
    path: &Path,
    grid: &Grid,
    memory: &TileBudget,
    progress: Progress,
) -> Result<(Arc<dyn TexelSource>, Vec<String>), FileError> {
    let fits =
        |size: UVec2| size.as_dvec2().element_product() * HELD_BYTES_PER_TEXEL <= memory.budget_bytes as f64 / 4.0;
    let given = [path.to_owned()];
    let slot = CacheSlot::new(memory, PAGES, &given, &with_sidecars(&given), "");
    let cached = slot.find().and_then(|records| {
        let imagery = records.content(|imagery: &Imagery| {
            within_sides(path, imagery.size.x.into(), imagery.size.y.into()).is_ok()
                && imagery.size.min_element() > 0
                && PagePyramid::new(imagery.size).page_count() as u64 == records.count()
        });
        Some((imagery.ok()?, records))
    });
    let (imagery, rows) = match &cached {
        Some((imagery, _)) => (imagery.clone(), None),
        None => Imagery::open(path).map(|(imagery, rows)| (imagery, Some(rows)))?,
    };
    let rows = || rows.map_or_else(|| Imagery::open(path).map(|(_, rows)| rows), Ok);
    let (placement, mut assumptions) = imagery.place(path, grid)?;

    let source: Arc<dyn TexelSource> =
        if fits(imagery.size) && placement.warp.as_ref().is_none_or(|warp| fits(warp.size)) {
            Arc::new(DrapePyramid::new(placement.read(path, rows()?, progress)?, grid))
        } else {
            let pyramid = PagePyramid::new(imagery.size);
            let (records, note) = match cached {
                Some((_, records)) => (records, None),
                None => {
                    slot.make(imagery.size.as_u64vec2().element_product() * STORED_BYTES_PER_TEXEL, |out, origin| {
                        let fill =
                            |writer: &mut records::Writer| pyramid.write(rows()?, writer, progress).map(|()| &imagery);
                        records::write(out, pyramid.page_count(), origin, fill)
                    })?
                }
            };
            slot.mark_used(&records);
            assumptions.extend(note);
            Arc::new(PagedDrape::new(records, pyramid, placement, grid))
        };
    progress(1.0);
    Ok((source, assumptions))
}

struct PagedDrape {
    records: Records,
    pyramid: PagePyramid,
    warp: Option<Warp>,
    size: UVec2,
    texel_from_world: DAffine2,
}

impl PagedDrape {
    fn new(records: Records, pyramid: PagePyramid, Placement { uv_from_sample, warp }: Placement, grid: &Grid) -> Self {
        let size = warp.as_ref().map_or(pyramid.sizes[0], |warp| warp.size);
        let texel_from_uv = DAffine2::from_scale_angle_translation(size.as_dvec2(), 0.0, DVec2::splat(-0.5));
        let texel_from_world = texel_from_uv * uv_from_sample * grid.sample_from_world();
        Self { records, pyramid, warp, size, texel_from_world }
    }

    /// Transparent if it cannot be read, so that the ground's own colour shows.
    fn stored(&self, level: usize, index: UVec2) -> Vec<Texel> {
        let page = self.pyramid.number(level, index).and_then(|number| self.records.read(number, pyramid::decode).ok());
        page.unwrap_or_else(|| vec![[0; 4]; PAGE_TEXELS])
    }
}

impl TexelSource for PagedDrape {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.texel_from_world
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let Some(warp) = &self.warp else { return self.stored(level as usize, first / PAGE_STEP) };
        // A warp keeps the image's resolution, so the same level serves.
        let stored_level = (level as usize).min(self.pyramid.sizes.len() - 1);
        let (size, last_page) = (self.pyramid.sizes[stored_level], self.pyramid.pages(stored_level) - 1);
        let (mut pages, mut texels) = (HashMap::new(), vec![[0; 4]; PAGE_TEXELS]);
        let colour = |pixel: DVec2| {
            let at = pixel / f64::from(1 << stored_level);
            // A page repeats its neighbours' first texels, so one holds all four.
            let index = (at.as_uvec2() / PAGE_STEP).min(last_page);
            let page = pages.entry(index).or_insert_with(|| self.stored(stored_level, index));
            let fetch = |texel: UVec2| {
                let within = (texel - index * PAGE_STEP).min(UVec2::splat(PAGE_STEP));
                Vec4::from(page[(within.y * PAGE_SIDE + within.x) as usize].map(f32::from))
            };
            (bilinear(size, at, fetch) + 0.5).to_array().map(|level| level as u8)
        };
        warp.fill(level, first, PAGE_SIDE as usize, &mut texels, colour);
        texels
    }
}
