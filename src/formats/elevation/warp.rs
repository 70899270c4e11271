//! Fits an image to a terrain through any smooth mapping.
//!
//! A drape's placement is affine. Where that is true to a fraction of a pixel the image is kept as it is. Otherwise
//! it is resampled along the terrain's axes, with the mapping found on a coarse grid and interpolated in between.

use std::path::Path;

use glam::{DAffine2, DVec2, IVec2, UVec2, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use super::Progress;
use super::limits::allocate;
use super::rows::Rows;
use crate::formats::FileError;
use crate::terrain::Drape;

/// In pixels.
const AFFINE_TOLERANCE: f64 = 0.25;
/// Pixels between exact evaluations of the mapping.
const CELL: u32 = 16;
/// Steps across a rectangle, when looking for overlap or curvature.
const PROBES: u32 = 32;

/// The lowest and highest corner. Here and in the mappings, pixels and samples have their centres at whole numbers.
type SampleRect = [DVec2; 2];

pub struct Placement {
    /// To the image or, if it needs a warp, to the warped copy.
    pub uv_from_sample: DAffine2,
    pub warp: Option<Warp>,
}

/// A copy of an image, resampled along the terrain's axes.
pub struct Warp {
    pub size: UVec2,
    pixel_of: Box<dyn Fn(UVec2) -> Option<DVec2> + Send + Sync>,
}

impl Placement {
    /// Holds the whole image.
    pub fn read(self, path: &Path, mut rows: Rows<[u8; 4]>, progress: Progress) -> Result<Drape, FileError> {
        let size = rows.size;
        let mut pixels = allocate(path, size)?;
        rows.fill(&mut pixels, progress)?;
        drop(rows);
        let image = RgbaImage::from_raw(size.x, size.y, pixels.into_flattened());
        Ok(self.lay(image.expect("there is a pixel for each sample")))
    }

    fn lay(self, image: RgbaImage) -> Drape {
        let Self { uv_from_sample, warp: Some(warp) } = self else {
            return Drape { image, uv_from_sample: self.uv_from_sample };
        };
        // Weighted by opacity, so that the colour of transparent pixels does not bleed.
        let fetch = |at: UVec2| {
            let colour = Vec4::from(image.get_pixel(at.x, at.y).0.map(f32::from));
            colour.with_w(1.0) * colour.w
        };
        let colour = |at| {
            let sum = bilinear(image.dimensions().into(), at, fetch);
            ((sum / sum.w).with_w(sum.w) + 0.5).to_array().map(|level| level as u8)
        };
        let mut warped = RgbaImage::new(warp.size.x, warp.size.y);
        let columns = warp.size.x as usize;
        let bands = warped.as_chunks_mut::<4>().0.par_chunks_mut(columns * CELL as usize).enumerate();
        bands.for_each(|(band, texels)| warp.fill(0, UVec2::new(0, band as u32 * CELL), columns, texels, colour));
        Drape { image: warped, uv_from_sample }
    }
}

impl Warp {
    /// Rows of every 2^level-th texel from `first` on, each with the `colour` of its place in the image.
    pub fn fill(
        &self,
        level: u32,
        first: UVec2,
        columns: usize,
        texels: &mut [[u8; 4]],
        mut colour: impl FnMut(DVec2) -> [u8; 4],
    ) {
        let share = |step: u32| f64::from(step) / f64::from(CELL);
        for (band, texels) in (0_u32..).zip(texels.chunks_mut(columns * CELL as usize)) {
            let knot =
                |x, y: u32| (self.pixel_of)((first + UVec2::new(x, band + y) * CELL) << level).unwrap_or(DVec2::NAN);
            let knots: Vec<_> = (0..=(columns as u32).div_ceil(CELL)).map(|x| [knot(x, 0), knot(x, 1)]).collect();
            for (y, row) in (0..).zip(texels.chunks_mut(columns)) {
                for (ends, run) in knots.windows(2).zip(row.chunks_mut(CELL as usize)) {
                    let [left, right] = [ends[0], ends[1]].map(|[top, bottom]| top.lerp(bottom, share(y)));
                    (0..).zip(run).for_each(|(x, texel)| *texel = colour(left.lerp(right, share(x))));
                }
            }
        }
    }
}

/// Places an image on the part of the terrain that `overlap` found. `None` if the mapping fails there.
pub fn fit(
    size: UVec2,
    [low, high]: SampleRect,
    pixel_at: impl Fn(DVec2) -> Option<DVec2> + Send + Sync + 'static,
) -> Option<Placement> {
    let size = size.as_dvec2();
    let (middle, half) = (low.midpoint(high), (high - low) / 2.0);
    let slope = |reach: DVec2| Some((pixel_at(middle + reach)? - pixel_at(middle - reach)?) / (2.0 * reach.length()));
    let (across, down) = (slope(half * DVec2::X)?, slope(half * DVec2::Y)?);
    let affine = DAffine2::from_cols(across, down, pixel_at(middle)?) * DAffine2::from_translation(-middle);
    let is_close =
        |at| pixel_at(at).is_some_and(|pixel| pixel.distance(affine.transform_point2(at)) <= AFFINE_TOLERANCE);
    if probes([low, high]).all(is_close) {
        let uv_from_pixel = DAffine2::from_scale(size.recip()) * DAffine2::from_translation(DVec2::splat(0.5));
        return Some(Placement { uv_from_sample: uv_from_pixel * affine, warp: None });
    }

    // Keep the image's resolution, unless a mapping near its singularity asks for far more pixels than there are.
    let wanted = (high - low) * DVec2::new(across.length(), down.length());
    let excess = (wanted.element_product() / (4.0 * size.element_product())).max(1.0);
    let resampled_size = (wanted / excess.sqrt()).ceil().clamp(DVec2::ONE, DVec2::splat(size.length() * 2.0));
    let pixel_of = move |texel: UVec2| pixel_at(low + (texel.as_dvec2() + 0.5) / resampled_size * (high - low));
    let uv_from_sample = DAffine2::from_scale((high - low).recip()) * DAffine2::from_translation(-low);
    Some(Placement {
        uv_from_sample,
        warp: Some(Warp { size: resampled_size.as_uvec2(), pixel_of: Box::new(pixel_of) }),
    })
}

fn probes([low, high]: SampleRect) -> impl Iterator<Item = DVec2> {
    let steps = (0..=PROBES).flat_map(|y| (0..=PROBES).map(move |x| UVec2::new(x, y)));
    steps.map(move |step| low + (high - low) * step.as_dvec2() / f64::from(PROBES))
}

/// The part of the terrain that the image covers, with a margin. Each is probed for the other, as either may be tiny.
pub fn overlap(
    terrain_size: UVec2,
    image_size: UVec2,
    pixel_at: impl Fn(DVec2) -> Option<DVec2>,
    sample_at: impl Fn(DVec2) -> Option<DVec2>,
) -> Option<SampleRect> {
    let terrain = [DVec2::ZERO, (terrain_size - 1).as_dvec2()];
    let image = [DVec2::splat(-0.5), image_size.as_dvec2() - 0.5];
    let holds = |[low, high]: SampleRect, point: DVec2| point.cmpge(low).all() && point.cmple(high).all();
    let under_image = probes(terrain).filter(|&sample| pixel_at(sample).is_some_and(|pixel| holds(image, pixel)));
    let on_terrain = probes(image).filter_map(sample_at).filter(|&sample| holds(terrain, sample));
    let [low, high] =
        under_image.chain(on_terrain).map(|at| [at; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    let margin = (high - low).max_element() * 2.0 / f64::from(PROBES) + 1.0;
    Some([(low - margin).max(terrain[0]), (high + margin).min(terrain[1])])
}

/// Zero beyond the edges of an image of this size.
pub fn bilinear(size: UVec2, at: DVec2, mut fetch: impl FnMut(UVec2) -> Vec4) -> Vec4 {
    let last = size.as_ivec2() - 1;
    if !(at.cmpge(DVec2::splat(-0.5)).all() && at.cmple(last.as_dvec2() + 0.5).all()) {
        return Vec4::ZERO;
    }
    let corner = (at + 1.0).as_ivec2() - 1;
    let share = (at - corner.as_dvec2()).as_vec2();
    let mut fetch = |x, y| fetch((corner + IVec2::new(x, y)).clamp(IVec2::ZERO, last).as_uvec2());
    fetch(0, 0).lerp(fetch(1, 0), share.x).lerp(fetch(0, 1).lerp(fetch(1, 1), share.x), share.y)
}
