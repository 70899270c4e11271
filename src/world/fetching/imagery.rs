//! The windows of a pyramid of colours, and the one image that they make on a terrain.

use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2, Vec4, uvec2};
use image::RgbaImage;

use super::windows::{Need, Window, Windowed, Windows};
use crate::formats::FileError;
use crate::formats::elevation::MappedGrid;
use crate::formats::elevation::pyramid::{Area, Pyramid, Sample};
use crate::stream::Progress;
use crate::terrain::shading::{DrapePyramid, PAGE_SIDE, PAGE_STEP, PageSampler, Texel, TexelSource};
use crate::terrain::{Drape, Grid};

/// Texels between exact evaluations of the two projections.
const CELL: u32 = 8;
const NODES: u32 = PAGE_STEP / CELL + 1;
/// A window serves texels that are up to this many times finer than its own, before a finer one takes over.
const SLACK: f64 = 1.4;
/// In texels.
const LONGEST_SIDE: f64 = (1 << 30) as f64;

pub type ImageWindows = Windows<DrapePyramid>;

pub struct ImagePyramid {
    pub pyramid: Pyramid<Texel>,
    /// All of the coarsest level.
    base: Arc<Window<DrapePyramid>>,
}

impl ImagePyramid {
    pub fn new(pyramid: Pyramid<Texel>, progress: Progress) -> Result<Self, FileError> {
        let area = pyramid.head.levels[0].bounds;
        let texels = pyramid.read(0, area, progress)?.unwrap_or_else(|| vec![Texel::VOID; area.samples()]);
        Ok(Self { base: Window { level: 0, area, data: with_smaller_copies(area, texels) }.into(), pyramid })
    }

    /// The metres between a window's texels.
    fn fineness(&self, window: &Window<DrapePyramid>) -> f64 {
        self.pyramid.grid_of(window.level, window.area).mean_spacing()
    }

    /// Of its `windows`, those that are needed for texels so many metres apart.
    pub fn down_to(&self, windows: &ImageWindows, metres: f64) -> ImageWindows {
        let coarser =
            [&self.base].into_iter().chain(windows).take_while(|window| self.fineness(window) > metres * SLACK);
        windows[..coarser.count().min(windows.len())].to_vec()
    }

    /// With texels no closer than `least_texel` metres. `None` if the terrain has no place.
    pub fn on(
        self: &Arc<Self>,
        terrain: &MappedGrid,
        windows: &ImageWindows,
        least_texel: f64,
    ) -> Option<Arc<dyn TexelSource>> {
        let (grid, crs) = (terrain.grid, terrain.grid.crs(&terrain.definition)?);
        let windows = Vec::from_iter([&self.base].into_iter().chain(windows).cloned());
        let wanted = grid.mean_spacing() / self.fineness(&windows[windows.len() - 1]).max(least_texel);
        let most = (LONGEST_SIDE / f64::from(grid.size.max_element())).log2().floor();
        let texels_a_cell = (wanted.log2() + 0.2).round().clamp(0.0, most).exp2();
        // Web imagery on web terrain then has the texels of its finest zoom just as they are.
        let shift = if texels_a_cell > 1.0 { 0.5 } else { 0.0 };
        Some(Arc::new(FetchedDrape {
            imagery: self.clone(),
            windows,
            locate: Box::new(self.pyramid.locator(grid.map?, crs.into())?),
            grid,
            texel_from_sample: DAffine2::from_scale_angle_translation(
                DVec2::splat(texels_a_cell),
                0.0,
                DVec2::splat(shift),
            ),
        }))
    }

    /// The window of the finest level that holds all of a terrain in `side` texels each way. It waits for the network.
    pub fn window_over(&self, terrain: &MappedGrid, side: u32, progress: Progress) -> Result<ImageWindows, FileError> {
        let (grid, levels) = (terrain.grid, &self.pyramid.head.levels);
        let locate =
            grid.crs(&terrain.definition).zip(grid.map).and_then(|(crs, map)| self.pyramid.locator(map, crs.into()));
        let probes = (0..81).map(|i| uvec2(i % 9, i / 9).as_dvec2() / 8.0 * (grid.size - 1).as_dvec2());
        let samples = Vec::from_iter(probes.filter_map(|probe| locate.as_ref()?(probe)));
        let Some(corners) = crate::vector::bounds(&samples) else { return Ok(Vec::new()) };
        let areas = levels.iter().map(|level| level.between(corners.map(|corner| level.under(corner))));
        let fitting = Vec::from_iter(areas.enumerate().skip(1).filter(|(_, area)| area.size.max_element() <= side));
        let finest = self.pyramid.finest_at(corners[0].midpoint(corners[1]), progress)?;
        for &(level, area) in fitting.iter().rev().filter(|(level, _)| *level <= finest) {
            if let Some(texels) = self.pyramid.read(level, area, progress)? {
                return Ok(vec![Window { level, area, data: with_smaller_copies(area, texels) }.into()]);
            }
        }
        Ok(Vec::new())
    }
}

fn with_smaller_copies(Area { size, .. }: Area, texels: Vec<Texel>) -> DrapePyramid {
    let image = RgbaImage::from_raw(size.x, size.y, texels.into_flattened()).expect("there is a texel for each sample");
    let unplaced = Grid { size, spacing: DVec2::ONE, map: None };
    DrapePyramid::unweighted(Drape { image, uv_from_sample: DAffine2::IDENTITY }, &unplaced)
}

impl Windowed for ImagePyramid {
    type Sample = Texel;
    type Data = DrapePyramid;

    fn pyramid(&self) -> &Pyramid<Texel> {
        &self.pyramid
    }

    fn make(&self, _: usize, area: Area, texels: Vec<Texel>, _: Option<&DrapePyramid>) -> Option<DrapePyramid> {
        Some(with_smaller_copies(area, texels))
    }

    fn distance(&self, need: &Need, _: Option<&Window<DrapePyramid>>) -> f64 {
        let last = (self.pyramid.head.grid.size - 1).as_dvec2();
        let aside = (need.sample - need.sample.clamp(DVec2::ZERO, last)) * self.pyramid.spacing_at(need.sample);
        need.distance.unwrap_or_default().max(aside.length())
    }
}

/// Resampled along the terrain's axes, a page at a time.
struct FetchedDrape {
    imagery: Arc<ImagePyramid>,
    /// The coarsest first.
    windows: ImageWindows,
    /// From the terrain's samples to those of the pyramid's grid.
    locate: Box<dyn Fn(DVec2) -> Option<DVec2> + Send + Sync>,
    grid: Grid,
    texel_from_sample: DAffine2,
}

impl FetchedDrape {
    /// The colour at a sample of the pyramid's grid, for texels that are `step` of those apart. It is from the coarsest
    /// window there that is fine enough, since a map's zooms differ in more than sharpness, or else from the finest.
    fn sampler(&self, step: f64) -> impl FnMut(DVec2) -> Vec4 {
        let levels = &self.imagery.pyramid.head.levels;
        let shrinking = |window: &Window<_>| step / levels[window.level].step().element_product().sqrt();
        let (coarse, fine) =
            self.windows.split_at(self.windows.partition_point(|window| shrinking(window) * SLACK < 1.0));
        let mut samplers = Vec::from_iter(fine.iter().chain(coarse.iter().rev()).map(|window| {
            let (level, read) = (&levels[window.level], |level, index| window.data.page(level, index * PAGE_STEP));
            let sampler = PageSampler::new(window.area.size, shrinking(window).log2().round() as u32, read);
            let lap = level.goes_round.then_some(f64::from(level.bounds.size.x));
            (level.grid_from_area(window.area).inverse(), window.area.size.as_dvec2() - 0.5, lap, sampler)
        }));
        move |sample| {
            for (own_from_grid, end, lap, sampler) in &mut samplers {
                let mut at = own_from_grid.transform_point2(sample);
                if let Some(lap) = lap.filter(|_| !(-0.5..=end.x).contains(&at.x)) {
                    at.x = (at.x + 0.5).rem_euclid(lap) - 0.5;
                }
                if (at.cmpge(DVec2::splat(-0.5)) & at.cmple(*end)).all() {
                    return sampler.at(at);
                }
            }
            Vec4::ZERO
        }
    }

    /// The same place as a sample of the pyramid's grid, by the shorter way round the planet from another.
    fn nearest(&self, sample: DVec2, other: DVec2) -> DVec2 {
        let lap = self.imagery.pyramid.surface.as_ref().and_then(|surface| surface.lap);
        lap.map_or(sample, |lap| sample.with_x(sample.x + ((other.x - sample.x) / lap).round() * lap))
    }
}

impl TexelSource for FetchedDrape {
    /// With one more cell, for a globe's seam.
    fn size(&self) -> UVec2 {
        self.texel_from_sample.transform_point2((self.grid.size - UVec2::Y).as_dvec2()).ceil().as_uvec2() + 1
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.texel_from_sample * self.grid.sample_from_world()
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let (sample_from_texel, last) = (self.texel_from_sample.inverse(), (self.grid.size - UVec2::Y).as_dvec2());
        let sample =
            |texel: UVec2| sample_from_texel.transform_point2((first + texel).as_dvec2() * f64::from(1 << level));
        let nodes =
            Vec::from_iter((0..NODES * NODES).map(|i| (self.locate)(sample(uvec2(i % NODES, i / NODES) * CELL))));
        let corners = |cell: UVec2| {
            let node = |offset: UVec2| nodes[(cell + offset).dot(uvec2(1, NODES)) as usize];
            let first = node(UVec2::ZERO)?;
            let [right, down, both] =
                [UVec2::X, UVec2::Y, UVec2::ONE].map(|offset| Some(self.nearest(node(offset)?, first)));
            Some([first, right?, down?, both?])
        };
        let cells = || (0..(NODES - 1).pow(2)).map(|i| uvec2(i % (NODES - 1), i / (NODES - 1)));
        let area = |[first, right, down, _]: [DVec2; 4]| (right - first).perp_dot(down - first).abs();
        let mut areas = Vec::from_iter(cells().filter_map(corners).map(area));
        areas.sort_unstable_by(f64::total_cmp);
        let mut colour = self.sampler(areas.get(areas.len() / 2).map_or(1.0, |area| area.sqrt() / f64::from(CELL)));

        let mut texels = vec![Texel::VOID; PAGE_SIDE.pow(2) as usize];
        for cell in cells() {
            // The last cells also have the texels that the page shares with the next.
            let (corners, count) = (corners(cell), cell.map(|index| CELL + u32::from(index == NODES - 2)));
            for within in (0..count.y).flat_map(|y| (0..count.x).map(move |x| uvec2(x, y))) {
                let (texel, share) = (cell * CELL + within, within.as_dvec2() / f64::from(CELL));
                let at = match corners {
                    Some([a, b, c, d]) => Some(a.lerp(b, share.x).lerp(c.lerp(d, share.x), share.y)),
                    None => (self.locate)(sample(texel).clamp(DVec2::ZERO, last)),
                };
                let found = at.map_or(Vec4::ZERO, &mut colour) + 0.5;
                texels[(texel.y * PAGE_SIDE + texel.x) as usize] = found.to_array().map(|level| level as u8);
            }
        }
        texels
    }
}
