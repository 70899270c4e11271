//! An image laid on a terrain.

use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::clipmap::{PAGE_SIDE, PAGE_STEP, Texel, TexelSource, page_counts};
use crate::terrain::Grid;

#[derive(Clone, Debug)]
pub struct Drape {
    /// sRGB. The ground's own colour shows where it is transparent, and beyond its edges.
    pub image: RgbaImage,
    /// From a terrain's (column, row) to the image, where (0, 0) and (1, 1) are its outer corners.
    pub uv_from_sample: DAffine2,
}

/// A drape with its smaller copies.
pub struct DrapePyramid {
    levels: Arc<[RgbaImage]>,
    texel_from_world: DAffine2,
}

impl DrapePyramid {
    pub fn new(mut drape: Drape, grid: &Grid) -> Self {
        drape
            .image
            .as_chunks_mut()
            .0
            .par_iter_mut()
            .with_min_len(1 << 14)
            .for_each(|texel| *texel = premultiplied(*texel));
        Self::unweighted(drape, grid)
    }

    /// For an image whose alpha is no opacity.
    pub fn unweighted(Drape { image, uv_from_sample }: Drape, grid: &Grid) -> Self {
        let size = UVec2::from(image.dimensions());
        let mut levels = vec![image];
        for size in level_sizes(size).skip(1) {
            let (mut half, finer) = (RgbaImage::new(size.x, size.y), &levels[levels.len() - 1]);
            let rows = half.as_chunks_mut().0.par_chunks_mut(size.x as usize).enumerate();
            rows.for_each(|(y, out)| halve_row(y as u32, |y| row(finer, y), out));
            levels.push(half);
        }
        Self { levels: levels.into(), texel_from_world: texel_from_world(size, uv_from_sample, grid) }
    }

    /// The same image, on another terrain.
    pub fn on(&self, uv_from_sample: DAffine2, grid: &Grid) -> Self {
        Self { levels: self.levels.clone(), texel_from_world: texel_from_world(self.size(), uv_from_sample, grid) }
    }
}

/// For an image of this size.
pub fn texel_from_world(size: UVec2, uv_from_sample: DAffine2, grid: &Grid) -> DAffine2 {
    let texel_from_uv = DAffine2::from_scale_angle_translation(size.as_dvec2(), 0.0, DVec2::splat(-0.5));
    texel_from_uv * uv_from_sample * grid.sample_from_world()
}

impl Drape {
    /// A pyramid as one image: its finest level that is no longer than `longest_side`.
    pub fn flattened(source: &dyn TexelSource, grid: &Grid, longest_side: u32) -> Self {
        let mut levels = (0..).zip(level_sizes(source.size()));
        let (level, size) = levels.find(|(_, size)| size.max_element() <= longest_side).unwrap_or((0, source.size()));
        let mut image = RgbaImage::new(size.x, size.y);
        let step = f64::from(1 << level);
        let bands = image.as_chunks_mut::<4>().0.par_chunks_mut((size.x * PAGE_STEP) as usize).enumerate();
        bands.for_each(|(band, texels)| {
            let mut sampler =
                PageSampler::new(source.size(), level, |level, index| source.page(level, index * PAGE_STEP));
            for (i, texel) in (0..).zip(texels) {
                let at = UVec2::new(i % size.x, band as u32 * PAGE_STEP + i / size.x).as_dvec2() * step;
                *texel = straight(sampler.at(at.min((source.size() - 1).as_dvec2())));
            }
        });
        let uv_from_texel =
            texel_from_world(size, DAffine2::IDENTITY, &Grid { spacing: DVec2::ONE, ..*grid }).inverse();
        let texel_from_sample = source.texel_from_world() * grid.sample_from_world().inverse();
        Self {
            image,
            uv_from_sample: uv_from_texel * DAffine2::from_scale(DVec2::splat(1.0 / step)) * texel_from_sample,
        }
    }
}

/// Filters one level of a pyramid, reading each page once, as it is needed.
pub struct PageSampler<F> {
    /// Is given a level, and a page's column and row.
    read: F,
    level: u32,
    /// The last texel of level 0, and the last page of this one.
    last: DVec2,
    last_page: UVec2,
    /// The one that was last used is last.
    pages: Vec<(UVec2, Vec<Texel>)>,
}

impl<F: FnMut(u32, UVec2) -> Vec<Texel>> PageSampler<F> {
    /// `size` is that of level 0. Above the pyramid's top, `level` is its top.
    pub fn new(size: UVec2, level: u32, read: F) -> Self {
        let level = level.min(level_sizes(size).count() as u32 - 1);
        let last_page = page_counts(size, level) - 1;
        Self { read, level, last: (size - 1).as_dvec2(), last_page, pages: Vec::new() }
    }

    /// At a place in level 0, from 0 to 255. Zero beyond the image's edges.
    #[inline]
    pub fn at(&mut self, texel: DVec2) -> Vec4 {
        if !(texel.cmpge(DVec2::splat(-0.5)) & texel.cmple(self.last + 0.5)).all() {
            return Vec4::ZERO;
        }
        let at = texel.clamp(DVec2::ZERO, self.last) * f64::from(1 << self.level).recip();
        // A page repeats its neighbours' first texels, so one holds all four.
        let index = (at.as_uvec2() / PAGE_STEP).min(self.last_page);
        let within = (at - (index * PAGE_STEP).as_dvec2()).as_vec2();
        let corner = within.as_uvec2().min(UVec2::splat(PAGE_STEP - 1));
        let share = within - corner.as_vec2();
        let page = &self.page(index)[(corner.y * PAGE_SIDE + corner.x) as usize..];
        let along = |at: usize| Vec4::from(page[at].map(f32::from)).lerp(page[at + 1].map(f32::from).into(), share.x);
        along(0).lerp(along(PAGE_SIDE as usize), share.y)
    }

    fn page(&mut self, index: UVec2) -> &[Texel] {
        let at = self.pages.iter().rposition(|&(held, _)| held == index).unwrap_or_else(|| {
            self.pages.push((index, (self.read)(self.level, index)));
            self.pages.len() - 1
        });
        let last = self.pages.len() - 1;
        if at != last {
            self.pages.swap(at, last);
        }
        &self.pages[last].1
    }
}

/// From a colour that is multiplied by its alpha, both from 0 to 255.
pub fn straight(colour: Vec4) -> Texel {
    ((colour * 255.0 / colour.w).with_w(colour.w) + 0.5).to_array().map(|level| level as u8)
}

impl TexelSource for DrapePyramid {
    fn size(&self) -> UVec2 {
        self.levels[0].dimensions().into()
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.texel_from_world
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        cut_page(first, |y| row(&self.levels[level as usize], y))
    }
}

fn row(image: &RgbaImage, y: u32) -> &[Texel] {
    let width = image.width() as usize;
    &image.as_raw().as_chunks().0[y.min(image.height() - 1) as usize * width..][..width]
}

/// Colours are multiplied by their alpha, so that filtering takes none from a transparent texel.
#[inline(always)]
pub fn premultiplied([red, green, blue, alpha]: Texel) -> Texel {
    let dim = |value: u8| (u16::from(value) * u16::from(alpha) / 255) as u8;
    [dim(red), dim(green), dim(blue), alpha]
}

/// The size of each level of an image's pyramid, from the finest.
pub fn level_sizes(size: UVec2) -> impl Iterator<Item = UVec2> {
    let halvings = size.max_element().div_ceil(PAGE_STEP).next_power_of_two().ilog2() as usize;
    std::iter::successors(Some(size), |size| Some(size / 2 + 1)).take(halvings + 1)
}

/// A page of a level whose rows `row` gives. Both repeat the last texel past the edge.
pub fn cut_page<'a>(first: UVec2, row: impl Fn(u32) -> &'a [Texel]) -> Vec<Texel> {
    const SIDE: usize = PAGE_SIDE as usize;
    let mut texels = Vec::with_capacity(SIDE * SIDE);
    for row in (first.y..first.y + PAGE_SIDE).map(|y| &row(y)[first.x as usize..]) {
        texels.extend(&row[..row.len().min(SIDE)]);
        texels.resize(texels.len().next_multiple_of(SIDE), row[row.len() - 1]);
    }
    texels
}

/// Row `y` of the next level: every second texel, after a 1-2-1 filter each way.
pub fn halve_row<'a>(y: u32, row: impl Fn(u32) -> &'a [Texel], out: &mut [Texel]) {
    let [above, own, below] = [(2 * y).saturating_sub(1), 2 * y, 2 * y + 1].map(|y| row(y).as_flattened());
    let sum = |((&above, &own), &below): ((&u8, &u8), &u8)| u16::from(above) + 2 * u16::from(own) + u16::from(below);
    let sums: Vec<_> = above.iter().zip(own).zip(below).map(sum).collect();
    let sums = sums.as_chunks::<4>().0;
    for (x, texel) in out.iter_mut().enumerate() {
        let [left, own, right] = [(2 * x).saturating_sub(1), 2 * x, 2 * x + 1].map(|x| sums[x.min(sums.len() - 1)]);
        *texel = std::array::from_fn(|i| ((left[i] + 2 * own[i] + right[i] + 8) / 16) as u8);
    }
}
