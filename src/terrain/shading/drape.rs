//! An image laid on a terrain.

use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};
use image::RgbaImage;
use rayon::prelude::*;

use super::pages::{PAGE_SIDE, PAGE_STEP, Texel, TexelSource};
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
    drape: Arc<Drape>,
    halves: Vec<RgbaImage>,
    texel_from_world: DAffine2,
}

impl DrapePyramid {
    pub fn new(drape: Arc<Drape>, grid: &Grid) -> Self {
        let size = UVec2::from(drape.image.dimensions());
        let mut halves = Vec::new();
        for _ in 0..size.max_element().div_ceil(PAGE_STEP).next_power_of_two().ilog2() {
            halves.push(halved(halves.last().unwrap_or(&drape.image), !halves.is_empty()));
        }
        let texel_from_uv = DAffine2::from_scale_angle_translation(size.as_dvec2(), 0.0, DVec2::splat(-0.5));
        Self { texel_from_world: texel_from_uv * drape.uv_from_sample * grid.sample_from_world(), drape, halves }
    }
}

impl TexelSource for DrapePyramid {
    fn size(&self) -> UVec2 {
        self.drape.image.dimensions().into()
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.texel_from_world
    }

    /// Colours are multiplied by their alpha, so that filtering takes none from a transparent texel.
    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let image = level.checked_sub(1).map_or(&self.drape.image, |i| &self.halves[i as usize]);
        let mut texels = Vec::with_capacity(PAGE_SIDE.pow(2) as usize);
        for row in (first.y..first.y + PAGE_SIDE).map(|y| row(image, y)) {
            let texels_in_row = (first.x..first.x + PAGE_SIDE).map(|x| row[(x as usize).min(row.len() - 1)]);
            texels.extend(texels_in_row.map(|texel| if level == 0 { premultiplied(texel) } else { texel }));
        }
        texels
    }
}

fn row(image: &RgbaImage, y: u32) -> &[Texel] {
    let width = image.width() as usize;
    &image.as_raw().as_chunks().0[y.min(image.height() - 1) as usize * width..][..width]
}

#[inline(always)]
fn premultiplied([red, green, blue, alpha]: Texel) -> Texel {
    let dim = |value: u8| (u16::from(value) * u16::from(alpha) / 255) as u8;
    [dim(red), dim(green), dim(blue), alpha]
}

/// Keeps every second texel, after a 1-2-1 filter each way.
fn halved(image: &RgbaImage, is_premultiplied: bool) -> RgbaImage {
    let mut half = RgbaImage::new(image.width() / 2 + 1, image.height() / 2 + 1);
    let width = half.width() as usize;
    half.par_chunks_mut(width * 4).enumerate().for_each(|(y, out)| {
        let mut sums = vec![[0_u16; 4]; image.width() as usize];
        for (y, weight) in [((2 * y).saturating_sub(1), 1), (2 * y, 2), (2 * y + 1, 1)] {
            for (sum, &texel) in sums.iter_mut().zip(row(image, y as u32)) {
                let texel = if is_premultiplied { texel } else { premultiplied(texel) };
                (0..4).for_each(|channel| sum[channel] += u16::from(texel[channel]) * weight);
            }
        }
        let sum = |x: usize| sums[x.min(sums.len() - 1)];
        for (x, texel) in out.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            let (left, own, right) = (sum((2 * x).saturating_sub(1)), sum(2 * x), sum(2 * x + 1));
            *texel =
                std::array::from_fn(|channel| ((left[channel] + 2 * own[channel] + right[channel] + 8) / 16) as u8);
        }
    });
    half
}
