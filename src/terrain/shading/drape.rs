//! An image laid on a terrain.

use glam::{DAffine2, DVec2, UVec2};
use image::RgbaImage;
use rayon::prelude::*;

use super::clipmap::{PAGE_SIDE, PAGE_STEP, Texel, TexelSource};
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
    levels: Vec<RgbaImage>,
    texel_from_world: DAffine2,
}

impl DrapePyramid {
    pub fn new(mut drape: Drape, grid: &Grid) -> Self {
        drape.image.as_chunks_mut().0.par_iter_mut().with_min_len(1 << 14).for_each(|texel| *texel = premultiplied(*texel));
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
        let texel_from_uv = DAffine2::from_scale_angle_translation(size.as_dvec2(), 0.0, DVec2::splat(-0.5));
        Self { levels, texel_from_world: texel_from_uv * uv_from_sample * grid.sample_from_world() }
    }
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
