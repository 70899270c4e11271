//! Fits an image to a terrain through any smooth mapping.
//!
//! A drape's placement is affine. Where that is true to a fraction of a pixel the image is kept as it is. Otherwise
//! it is resampled along the terrain's axes, with the mapping found on a coarse grid and interpolated in between.

use glam::{DAffine2, DVec2, IVec2, UVec2, Vec4};
use image::RgbaImage;
use rayon::prelude::*;

use crate::terrain::Drape;

/// In pixels.
const AFFINE_TOLERANCE: f64 = 0.25;
/// Pixels between exact evaluations of the mapping.
const CELL: u32 = 16;
/// Steps across a rectangle, when looking for overlap or curvature.
const PROBES: u32 = 32;

/// The lowest and highest corner. Here and in the mappings, pixels and samples have their centres at whole numbers.
type Rectangle = [DVec2; 2];

/// Lays the image on the part of the terrain that `overlap` found. `None` if the mapping fails there.
pub fn fit(
    image: RgbaImage,
    [low, high]: Rectangle,
    pixel_at: impl Fn(DVec2) -> Option<DVec2> + Sync,
) -> Option<Drape> {
    let size = UVec2::from(image.dimensions()).as_dvec2();
    let (middle, half) = (low.midpoint(high), (high - low) / 2.0);
    let slope = |reach: DVec2| Some((pixel_at(middle + reach)? - pixel_at(middle - reach)?) / (2.0 * reach.length()));
    let (across, down) = (slope(half * DVec2::X)?, slope(half * DVec2::Y)?);
    let affine = DAffine2::from_cols(across, down, pixel_at(middle)?) * DAffine2::from_translation(-middle);
    let is_close =
        |at| pixel_at(at).is_some_and(|pixel| pixel.distance(affine.transform_point2(at)) <= AFFINE_TOLERANCE);
    if probes([low, high]).all(is_close) {
        let uv_from_pixel = DAffine2::from_scale(size.recip()) * DAffine2::from_translation(DVec2::splat(0.5));
        return Some(Drape { image, uv_from_sample: uv_from_pixel * affine });
    }

    // Keep the image's resolution, unless a mapping near its singularity asks for far more pixels than there are.
    let wanted = (high - low) * DVec2::new(across.length(), down.length());
    let excess = (wanted.element_product() / (4.0 * size.element_product())).max(1.0);
    let resampled_size = (wanted / excess.sqrt()).ceil().clamp(DVec2::ONE, DVec2::splat(size.length() * 2.0));
    let pixel_of = |texel: UVec2| pixel_at(low + (texel.as_dvec2() + 0.5) / resampled_size * (high - low));
    let uv_from_sample = DAffine2::from_scale((high - low).recip()) * DAffine2::from_translation(-low);
    Some(Drape { image: resample(&image, resampled_size.as_uvec2(), pixel_of), uv_from_sample })
}

fn probes([low, high]: Rectangle) -> impl Iterator<Item = DVec2> {
    let steps = (0..=PROBES).flat_map(|y| (0..=PROBES).map(move |x| UVec2::new(x, y)));
    steps.map(move |step| low + (high - low) * step.as_dvec2() / f64::from(PROBES))
}

/// The part of the terrain that the image covers, with a margin. Each is probed for the other, as either may be tiny.
pub fn overlap(
    terrain_size: UVec2,
    image_size: UVec2,
    pixel_at: impl Fn(DVec2) -> Option<DVec2>,
    sample_at: impl Fn(DVec2) -> Option<DVec2>,
) -> Option<Rectangle> {
    let terrain = [DVec2::ZERO, (terrain_size - 1).as_dvec2()];
    let image = [DVec2::splat(-0.5), image_size.as_dvec2() - 0.5];
    let holds = |[low, high]: Rectangle, point: DVec2| point.cmpge(low).all() && point.cmple(high).all();
    let under_image = probes(terrain).filter(|&sample| pixel_at(sample).is_some_and(|pixel| holds(image, pixel)));
    let on_terrain = probes(image).filter_map(sample_at).filter(|&sample| holds(terrain, sample));
    let [low, high] =
        under_image.chain(on_terrain).map(|at| [at; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])?;
    let margin = (high - low).max_element() * 2.0 / f64::from(PROBES) + 1.0;
    Some([(low - margin).max(terrain[0]), (high + margin).min(terrain[1])])
}

fn resample(image: &RgbaImage, size: UVec2, pixel_of: impl Fn(UVec2) -> Option<DVec2> + Sync) -> RgbaImage {
    let mut resampled = RgbaImage::new(size.x, size.y);
    let columns = size.x as usize;
    resampled.as_chunks_mut::<4>().0.par_chunks_mut(columns * CELL as usize).enumerate().for_each(|(band, texels)| {
        let knot = |x, y| pixel_of(UVec2::new(x, band as u32 + y) * CELL).unwrap_or(DVec2::NAN);
        let knots: Vec<_> = (0..=size.x.div_ceil(CELL)).map(|x| [knot(x, 0), knot(x, 1)]).collect();
        let share = |step: u32| f64::from(step) / f64::from(CELL);
        for (y, row) in (0..).zip(texels.chunks_mut(columns)) {
            for (ends, run) in knots.windows(2).zip(row.chunks_mut(CELL as usize)) {
                let [left, right] = [ends[0], ends[1]].map(|[top, bottom]| top.lerp(bottom, share(y)));
                (0..).zip(run).for_each(|(x, texel)| *texel = bilinear(image, left.lerp(right, share(x))));
            }
        }
    });
    resampled
}

/// Weighted by opacity, so that the colour of transparent pixels does not bleed. Transparent beyond the edges.
fn bilinear(image: &RgbaImage, at: DVec2) -> [u8; 4] {
    let last = UVec2::from(image.dimensions()).as_ivec2() - 1;
    if !(at.cmpge(DVec2::splat(-0.5)).all() && at.cmple(last.as_dvec2() + 0.5).all()) {
        return [0; 4];
    }
    let corner = (at + 1.0).as_ivec2() - 1;
    let share = (at - corner.as_dvec2()).as_vec2();
    let fetch = |x, y| {
        let at = (corner + IVec2::new(x, y)).clamp(IVec2::ZERO, last).as_uvec2();
        let colour = Vec4::from(image.get_pixel(at.x, at.y).0.map(f32::from));
        colour.with_w(1.0) * colour.w
    };
    let sum = fetch(0, 0).lerp(fetch(1, 0), share.x).lerp(fetch(0, 1).lerp(fetch(1, 1), share.x), share.y);
    ((sum / sum.w).with_w(sum.w) + 0.5).to_array().map(|level| level as u8)
}
