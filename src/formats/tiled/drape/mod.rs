//! Imagery larger than memory: a pyramid of pages in the cache.
//!
//! The pages keep the image's own axes, so one entry serves any terrain. Where the two need a warp, each page is
//! resampled when it is asked for.

mod pyramid;

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, UVec2};

use self::pyramid::{PAGE_TEXELS, PagePyramid};
use super::cache::{CacheSlot, PAGES};
use super::{TileBudget, with_sidecars};
use crate::formats::FileError;
use crate::formats::elevation::{ImagePlacement, Imagery, MappedGrid, Progress, Warp, within_sides};
use crate::stream::records::{self, Records};
use crate::terrain::Grid;
use crate::terrain::shading::{DrapePyramid, PAGE_SIDE, PAGE_STEP, PageSampler, Texel, TexelSource, texel_from_world};

/// Four bytes, and a third more for the smaller copies.
const HELD_BYTES_PER_TEXEL: f64 = 16.0 / 3.0;
const STORED_BYTES_PER_TEXEL: u64 = 3;

pub struct OpenedDrapes {
    /// One for each terrain, unless the image misses it.
    pub sources: Vec<Option<Arc<dyn TexelSource>>>,
    pub assumptions: Vec<String>,
}

/// Opens an image to lay on whichever `terrains` it touches, of which there must be one.
pub fn open_drapes(
    path: &Path,
    terrains: &[MappedGrid],
    memory: &TileBudget,
    progress: Progress,
) -> Result<OpenedDrapes, FileError> {
    let fits =
        |size: UVec2| size.as_dvec2().element_product() * HELD_BYTES_PER_TEXEL <= memory.budget_bytes as f64 / 4.0;
    let given = [path.to_owned()];
    let slot = CacheSlot::new(memory, PAGES, &given, &with_sidecars(&given), "");
    let mut cached = slot.find().and_then(|records| {
        let imagery = records.content(|imagery: &Imagery| {
            within_sides(path, imagery.size.x.into(), imagery.size.y.into()).is_ok()
                && imagery.size.min_element() > 0
                && PagePyramid::new(imagery.size).page_count() as u64 == records.count()
        });
        Some((imagery.ok()?, records))
    });
    let (imagery, mut rows) = match &cached {
        Some((imagery, _)) => (imagery.clone(), None),
        None => Imagery::open(path).map(|(imagery, rows)| (imagery, Some(rows)))?,
    };
    let mut rows = || rows.take().map_or_else(|| Imagery::open(path).map(|(_, rows)| rows), Ok);
    let (placements, mut assumptions) = place_on_each(path, &imagery, terrains)?;

    // The terrains share the image, unless it must be warped.
    let (mut held, mut stored) = (None::<DrapePyramid>, None::<Arc<Records>>);
    let mut open = |placement: ImagePlacement, grid: &Grid| -> Result<Arc<dyn TexelSource>, FileError> {
        let uv_from_sample = placement.uv_from_sample;
        match &placement.warp {
            None if fits(imagery.size) => {
                let pyramid = match held.take() {
                    Some(pyramid) => pyramid,
                    None => DrapePyramid::new(placement.read(path, rows()?, progress)?, grid),
                };
                return Ok(Arc::new(held.insert(pyramid).on(uv_from_sample, grid)));
            }
            Some(warp) if fits(imagery.size) && fits(warp.size) => {
                return Ok(Arc::new(DrapePyramid::new(placement.read(path, rows()?, progress)?, grid)));
            }
            _ => {}
        }
        let pyramid = PagePyramid::new(imagery.size);
        let records = match stored.take().or_else(|| Some(cached.take()?.1.into())) {
            Some(records) => records,
            None => {
                let bytes = imagery.size.as_u64vec2().element_product() * STORED_BYTES_PER_TEXEL;
                let (records, note) = slot.make(bytes, |out, origin| {
                    let fill =
                        |writer: &mut records::Writer| pyramid.write(rows()?, writer, progress).map(|()| &imagery);
                    records::write(out, pyramid.page_count(), origin, fill)
                })?;
                assumptions.extend(note);
                records.into()
            }
        };
        slot.mark_used(&records);
        Ok(Arc::new(PagedDrape::new(stored.insert(records).clone(), pyramid, placement, grid)))
    };
    let sources = placements.into_iter().zip(terrains);
    let sources =
        sources.map(|(placement, terrain)| placement.map(|placement| open(placement, &terrain.grid)).transpose());
    let sources = sources.collect::<Result<_, _>>()?;
    progress(1.0);
    Ok(OpenedDrapes { sources, assumptions })
}

/// With the assumptions made. An image with no place goes on the first terrain. It is an error to miss them all.
fn place_on_each(
    path: &Path,
    imagery: &Imagery,
    terrains: &[MappedGrid],
) -> Result<(Vec<Option<ImagePlacement>>, Vec<String>), FileError> {
    let (mut placements, mut assumptions, mut first_miss) = (Vec::new(), Vec::new(), None);
    for (index, terrain) in terrains.iter().enumerate() {
        let may_meet = index == 0 || imagery.is_placed() && terrain.grid.map.is_some();
        placements.push(match may_meet.then(|| imagery.place(path, terrain)) {
            Some(Ok((placement, mut assumed))) => {
                assumed.retain(|sentence| !assumptions.contains(sentence));
                assumptions.extend(assumed);
                Some(placement)
            }
            Some(Err(miss)) => {
                first_miss.get_or_insert(miss);
                None
            }
            None => None,
        });
    }
    match first_miss {
        Some(miss) if placements.iter().all(Option::is_none) => Err(miss),
        _ => Ok((placements, assumptions)),
    }
}

struct PagedDrape {
    records: Arc<Records>,
    pyramid: PagePyramid,
    warp: Option<Warp>,
    size: UVec2,
    texel_from_world: DAffine2,
}

impl PagedDrape {
    fn new(
        records: Arc<Records>,
        pyramid: PagePyramid,
        ImagePlacement { uv_from_sample, warp }: ImagePlacement,
        grid: &Grid,
    ) -> Self {
        let size = warp.as_ref().map_or(pyramid.sizes[0], |warp| warp.size);
        Self { records, pyramid, warp, size, texel_from_world: texel_from_world(size, uv_from_sample, grid) }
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
        let mut sampler =
            PageSampler::new(self.pyramid.sizes[0], level, |level, index| self.stored(level as usize, index));
        let mut texels = vec![[0; 4]; PAGE_TEXELS];
        let colour = |pixel| (sampler.at(pixel) + 0.5).to_array().map(|level| level as u8);
        warp.fill(level, first, PAGE_SIDE as usize, &mut texels, colour);
        texels
    }
}
