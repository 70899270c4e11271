//! A clipmap (Tanner, Migdal and Jones, "The Clipmap: A Virtual Mipmap", 1998): an image of any size, kept at about a
//! texel a pixel around the eye.
//!
//! Each clip level keeps a window of pages around the eye, the same in texels at
//! every level. A page's slot is its index modulo the window, so moving replaces only those that
//! scroll out, and the shader finds a texel by arithmetic alone.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use glam::{DAffine2, DMat2, DVec2, DVec3, UVec2, Vec3Swizzles, uvec2};
use rayon::prelude::*;

use crate::geo::Surface;

/// Texels from one page to the next.
pub const PAGE_STEP: u32 = 128;
/// A page repeats its neighbours' first texels, so that filtering never leaves it.
pub const PAGE_SIDE: u32 = PAGE_STEP + 1;
/// Pages across the largest texture that every adapter has.
const ATLAS_PAGES: u32 = 8192 / PAGE_SIDE;
/// A level serves up to this many focal lengths away, in its own texels.
const REACH: f64 = 1.2;
/// Covers rounding in the shader's choice of level.
const MARGIN: f64 = 1.02;

pub type Texel = [u8; 4];
const PAGE_BYTES: usize = PAGE_SIDE.pow(2) as usize * size_of::<Texel>();

/// A pyramid in which texel `t` of level `l` is centred on texel `t × 2^l` of level 0.
pub trait TexelSource: Send + Sync {
    fn size(&self) -> UVec2;
    /// From (x, z) in metres to level 0.
    fn texel_from_world(&self) -> DAffine2;
    /// [`PAGE_SIDE`] rows of as many texels, starting at `first`.
    fn page(&self, level: u32, first: UVec2) -> Vec<Texel>;
    /// The same page, for a source that can reuse part of what the one before it made.
    fn page_again(&self, level: u32, first: UVec2, _old: &[Texel]) -> Vec<Texel> {
        self.page(level, first)
    }
}

pub struct Page {
    /// In the atlas, counted in pages.
    pub slot: UVec2,
    pub texels: Vec<Texel>,
}

/// Where one level's window lies in the atlas, in pages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClipLevel {
    pub origin: UVec2,
    pub size: UVec2,
}

/// The eye on the flat grid, and how distances from it are taken there.
#[derive(Clone, Copy)]
pub struct Focus {
    pub eye: DVec3,
    /// True metres for each of the grid's around it, along x and z.
    pub scale: DVec2,
    /// The metres along x after which the grid comes round again, if it does.
    pub lap: Option<f64>,
}

impl Focus {
    /// `surface` is what the terrain is drawn on, if it is curved.
    pub fn new(eye: DVec3, surface: Option<&Surface>) -> Self {
        let Some(surface) = surface.filter(|surface| surface.is_wide()) else {
            return Self { eye, scale: DVec2::ONE, lap: None };
        };
        // In coarse steps, since a new scale may lay all the pages out anew. At a pole no window would be wide enough.
        let scale = surface.least_scale(eye.xz() / surface.spacing).clamp(DVec2::splat(0.125), DVec2::splat(8.0));
        let scale = scale.map(|scale| ((scale.log2() * 3.0).round() / 3.0).exp2());
        Self { eye, scale, lap: surface.lap.map(|columns| columns * surface.spacing.x) }
    }

    /// Along x and z, with any copy across the seam.
    fn eyes(self) -> impl Iterator<Item = DVec2> {
        let shifts = [0.0].into_iter().chain(self.lap.into_iter().flat_map(|lap| [-lap, lap]));
        shifts.map(move |shift| self.eye.xz() + DVec2::X * shift)
    }
}

/// The pages for one eye.
pub struct Clipmap {
    pub size: UVec2,
    pub texel_from_world: DAffine2,
    /// Level `l` is there for all ground within `reach × 2^l` metres of `focus`. The last is all there.
    pub focus: Focus,
    pub reach: f64,
    pub levels: Vec<ClipLevel>,
    pub pages: Vec<Arc<Page>>,
}

impl Clipmap {
    /// In pages.
    pub fn atlas_size(&self) -> UVec2 {
        atlas_size(&self.levels)
    }

    /// Bytes held here, and by an atlas.
    pub fn memory(&self) -> usize {
        (self.pages.len() + self.atlas_size().element_product() as usize) * PAGE_BYTES
    }
}

fn atlas_size(levels: &[ClipLevel]) -> UVec2 {
    levels.iter().fold(UVec2::ONE, |size, clip_level| size.max(clip_level.origin + clip_level.size))
}

pub struct ClipmapUpdater {
    source: Arc<dyn TexelSource>,
    levels: Vec<ClipLevel>,
    kept: HashMap<(u32, UVec2), Arc<Page>>,
    /// Whether those are from an earlier source.
    is_stale: bool,
}

impl ClipmapUpdater {
    pub fn new(source: Arc<dyn TexelSource>) -> Self {
        Self { source, levels: Vec::new(), kept: HashMap::new(), is_stale: false }
    }

    /// Takes a source of the same size, which the next update has make each page again.
    pub fn repaint(&mut self, source: Arc<dyn TexelSource>) {
        self.source = source;
        self.is_stale = true;
    }

    /// `heights` holds all the ground, as it is shown. To keep within `bytes`, texels grow evenly.
    pub fn update(&mut self, focus: Focus, focal_length: f64, heights: RangeInclusive<f64>, bytes: usize) -> Clipmap {
        let (size, texel_from_world) = (self.source.size(), self.source.texel_from_world());
        let rows = (texel_from_world.matrix2 * DMat2::from_diagonal(focus.scale.recip())).transpose();
        let per_metre = DVec2::new(rows.x_axis.length(), rows.y_axis.length());
        let above = (focus.eye.y - heights.end()).max(heights.start() - focus.eye.y).max(0.0);
        // The window's corners are out of reach, unless the image lies askew and the reach is no upright ellipse.
        let is_upright = rows.x_axis.dot(rows.y_axis).abs() < 1e-6 * per_metre.element_product();
        let pages_within = |reach: f64, level: u32| {
            let radius_squared = (reach * MARGIN * f64::from(1 << level)).powi(2) - above * above;
            let centres = focus.eyes().map(|eye| texel_from_world.transform_point2(eye));
            let centres = centres.filter(move |_| radius_squared > 0.0);
            centres
                .flat_map(move |centre| pages_near(size, level, centre, per_metre * radius_squared.sqrt(), is_upright))
        };

        let mut reach = REACH * focal_length / per_metre.element_product().sqrt();
        let levels = loop {
            let across = per_metre * reach * MARGIN * 2.0 / f64::from(PAGE_STEP);
            let window = across.min(DVec2::splat(1e4)).as_uvec2() + 2;
            let levels = lay_out(size, |level| match focus.lap {
                Some(_) if window.max_element() <= ATLAS_PAGES => window_for(window, pages_within(reach, level)),
                _ => window,
            });
            let (atlas, is_least) = (atlas_size(&levels), page_counts(size, 0).min(window).max_element() <= 2);
            if is_least
                || atlas.max_element() <= ATLAS_PAGES && 2 * atlas.element_product() as usize * PAGE_BYTES <= bytes
            {
                break levels;
            }
            reach *= 0.9;
        };
        if levels != self.levels {
            self.kept.clear();
        }
        let top = levels.len() as u32 - 1;
        let finer = (0..top).flat_map(|level| pages_within(reach, level).map(move |index| (level, index)));
        let mut wanted = Vec::from_iter(finer.chain([(top, UVec2::ZERO)]));
        wanted.sort_unstable_by_key(|&(level, index)| (level, index.to_array()));
        wanted.dedup();

        let mut old = std::mem::take(&mut self.kept);
        self.kept.extend(wanted.iter().filter_map(|key| old.remove_entry(key)));
        drop(old);
        if std::mem::take(&mut self.is_stale) {
            self.kept.par_iter_mut().for_each(|(&(level, index), page)| {
                *page =
                    Page { slot: page.slot, texels: self.source.page_again(level, index * PAGE_STEP, &page.texels) }
                        .into();
            });
        }
        wanted.retain(|key| !self.kept.contains_key(key));
        self.kept.par_extend(wanted.into_par_iter().map(|(level, index)| {
            let ClipLevel { origin, size } = levels[level as usize];
            (
                (level, index),
                Page { slot: origin + index % size, texels: self.source.page(level, index * PAGE_STEP) }.into(),
            )
        }));
        self.levels.clone_from(&levels);
        Clipmap { size, texel_from_world, focus, reach, levels, pages: self.kept.values().cloned().collect() }
    }
}

/// The pages of a level that lie within `radius` texels of `centre`, both of level 0.
fn pages_near(size: UVec2, level: u32, centre: DVec2, radius: DVec2, is_round: bool) -> impl Iterator<Item = UVec2> {
    let step = f64::from(PAGE_STEP) * f64::from(1 << level);
    // Ground beyond the image takes its edge, but only so that the lookup stays in its window.
    let page = |texel: DVec2| (texel / step).as_uvec2().min(page_counts(size, level) - 1);
    let is_near = (centre + radius).cmpge(DVec2::NEG_ONE).all() && (centre - radius).cmple(size.as_dvec2()).all();
    let (first, last) = (page(centre - radius), page(centre + radius));
    let rows = (first.y..=last.y).filter(move |_| is_near);
    rows.flat_map(move |y| (first.x..=last.x).map(move |x| uvec2(x, y))).filter(move |index| {
        let nearest = centre.clamp(index.as_dvec2() * step - 1.0, (index + 1).as_dvec2() * step + 1.0);
        !is_round || ((nearest - centre) / radius).length_squared() <= 1.0
    })
}

/// Widens a window until pages on both sides of a seam have slots of their own.
fn window_for(least: UVec2, pages: impl Iterator<Item = UVec2>) -> UVec2 {
    let columns: HashSet<_> = pages.map(|index| index.x).collect();
    let fits = |width: &u32| HashSet::<_>::from_iter(columns.iter().map(|x| x % width)).len() == columns.len();
    least.with_x((least.x..).find(fits).unwrap_or(least.x))
}

/// How many pages a level has each way, for an image of this size.
pub(super) fn page_counts(size: UVec2, level: u32) -> UVec2 {
    (size - 1).map(|steps| steps.div_ceil(PAGE_STEP << level).max(1))
}

/// Lays the levels' windows out in rows, down to a level of one page, in whichever width wastes least.
fn lay_out(size: UVec2, window: impl Fn(u32) -> UVec2) -> Vec<ClipLevel> {
    let count = page_counts(size, 0).max_element().next_power_of_two().ilog2() + 1;
    let sizes = Vec::from_iter((0..count).map(|level| page_counts(size, level).min(window(level))));
    let layouts = (1..=ATLAS_PAGES).map(|width| {
        let mut levels: Vec<ClipLevel> = Vec::new();
        for &size in &sizes {
            let beside = levels.last().map(|last| last.origin + UVec2::X * last.size.x);
            let below = || uvec2(0, if levels.is_empty() { 0 } else { atlas_size(&levels).y });
            levels.push(ClipLevel { origin: beside.filter(|at| at.x + size.x <= width).unwrap_or_else(below), size });
        }
        levels
    });
    let cost = |atlas: UVec2| (atlas.max_element() > ATLAS_PAGES, atlas.element_product());
    layouts.min_by_key(|levels| cost(atlas_size(levels))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use glam::{dvec2, dvec3};

    use super::*;

    /// Each page holds only its own name.
    struct Named(DAffine2);

    impl TexelSource for Named {
        fn size(&self) -> UVec2 {
            uvec2(30_001, 9_000)
        }

        fn texel_from_world(&self) -> DAffine2 {
            self.0
        }

        fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
            [level, first.x, first.y].map(u32::to_le_bytes).into()
        }
    }

    #[test]
    fn every_point_finds_its_own_page_in_its_slot() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut signed = || random.f64() * 2.0 - 1.0;
        for (angle, focal_length) in [(0.0, 620.0), (0.5, 200.0), (0.0, 90_000.0)] {
            let source =
                Arc::new(Named(DAffine2::from_scale_angle_translation(dvec2(0.5, 0.3), angle, dvec2(9.0, 4.0))));
            let mut updater = ClipmapUpdater::new(source.clone());
            for _ in 0..20 {
                let eye = dvec3(signed() * 4e4 + 3e4, signed().powi(3) * 9e3, signed() * 2e4 + 1.5e4);
                let clipmap = updater.update(Focus::new(eye, None), focal_length, 0.0..=100.0, usize::MAX);
                let slots: HashMap<_, _> = clipmap.pages.iter().map(|page| (page.slot, page)).collect();
                assert!(slots.len() == clipmap.pages.len() && clipmap.atlas_size().max_element() <= ATLAS_PAGES);
                for _ in 0..500 {
                    let point = (eye + dvec3(signed(), 0.0, signed()) * 10_f64.powf(3.5 + signed())).with_y(100.0);
                    let texel = source.0.transform_point2(point.xz());
                    if texel.min_element() >= 0.0 && texel.cmplt((source.size() - 1).as_dvec2()).all() {
                        let finest = (point.distance(eye) / clipmap.reach).log2().floor() + 1.0;
                        for (level, clip_level) in (0..).zip(&clipmap.levels).skip(finest as usize) {
                            let index = (texel.as_uvec2() >> level) / PAGE_STEP;
                            assert_eq!(
                                slots[&(clip_level.origin + index % clip_level.size)].texels,
                                source.page(level, index * PAGE_STEP)
                            );
                        }
                    }
                }
            }
        }
    }
}
