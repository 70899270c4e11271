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
use crate::terrain::shading::straight;

/// In pixels.
const AFFINE_TOLERANCE: f64 = 0.25;
/// Pixels between exact evaluations of the mapping.
const CELL: u32 = 16;
/// Steps across a rectangle, when looking for overlap or curvature.
const PROBES: u32 = 32;

/// A warped copy has at most this many times the pixels of the image.
const MOST_GROWTH: f64 = 4.0;

/// A warped copy of a few large pixels still has sharp edges.
const LEAST_SIDE: f64 = 128.0;

/// The lowest and highest corner. Here and in the mappings, pixels and samples have their centres at whole numbers.
type SampleRect = [DVec2; 2];

pub struct ImagePlacement {
    /// To the image or, if it needs a warp, to the warped copy.
    pub uv_from_sample: DAffine2,
    pub warp: Option<Warp>,
}

/// A copy of an image, resampled along the terrain's axes.
pub struct Warp {
    pub size: UVec2,
    pixel_of: Box<dyn Fn(UVec2) -> Option<DVec2> + Send + Sync>,
    lap: Lap,
}

/// The columns of an image that go once round the planet, if its rows are parallels.
#[derive(Clone, Copy)]
pub struct Lap(pub Option<f64>);

impl Lap {
    /// The same place as `pixel`, as near to another as can be.
    fn nearest(self, pixel: DVec2, other: DVec2) -> DVec2 {
        self.0.map_or(pixel, |lap| pixel.with_x(pixel.x + ((other.x - pixel.x) / lap).round() * lap))
    }

    /// The same place, in the lap that starts at the image's west edge.
    fn wrapped(self, pixel: DVec2) -> DVec2 {
        match self.0 {
            Some(lap) if !(-0.5..lap - 0.5).contains(&pixel.x) => pixel.with_x((pixel.x + 0.5).rem_euclid(lap) - 0.5),
            _ => pixel,
        }
    }
}

impl ImagePlacement {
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
            colour.with_w(255.0) * (colour.w / 255.0)
        };
        let colour = |at: DVec2| match image.get_pixel_checked(at.x as u32, at.y as u32) {
            // An image that is only turned about the planet's axis is copied.
            Some(pixel) if at.as_uvec2().as_dvec2() == at => pixel.0,
            _ => straight(bilinear(image.dimensions().into(), at, fetch)),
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
                    let side = |[top, bottom]: [DVec2; 2]| top.lerp(self.lap.nearest(bottom, top), share(y));
                    let left = side(ends[0]);
                    let right = self.lap.nearest(side(ends[1]), left);
                    (0..).zip(run).for_each(|(x, texel)| *texel = colour(self.lap.wrapped(left.lerp(right, share(x)))));
                }
            }
        }
    }
}

/// Places an image on the part of the terrain that `overlap` found. `None` if the mapping fails there.
pub fn fit(
    size: UVec2,
    lap: Lap,
    covered @ [low, high]: SampleRect,
    pixel_at: impl Fn(DVec2) -> Option<DVec2> + Send + Sync + 'static,
) -> Option<ImagePlacement> {
    let size = size.as_dvec2();
    let uv_from_pixel =
        |size: DVec2| DAffine2::from_scale(size.recip()) * DAffine2::from_translation(DVec2::splat(0.5));
    if let Some(affine) = affine_fit(lap, covered, &pixel_at) {
        let reached = probes(covered).map(|sample| affine.transform_point2(sample));
        let [first, last] = bounds(reached)?;
        // It wraps if the terrain also meets the image a lap to the east or to the west.
        let wraps = |lap| last.x > lap - 0.499 || first.x < size.x - lap - 0.501;
        if !lap.0.is_some_and(wraps) {
            return Some(ImagePlacement { uv_from_sample: uv_from_pixel(size) * affine, warp: None });
        }
        let first = first.floor().with_y(first.y.floor().max(0.0));
        let turned_size = last.ceil().with_y(last.y.ceil().min(size.y - 1.0)) - first + 1.0;
        if turned_size.x >= LEAST_SIDE && turned_size.element_product() <= MOST_GROWTH * size.element_product() {
            let pixel_of = Box::new(move |texel: UVec2| Some(first + texel.as_dvec2()));
            return Some(ImagePlacement {
                uv_from_sample: uv_from_pixel(turned_size) * DAffine2::from_translation(-first) * affine,
                warp: Some(Warp { size: turned_size.as_uvec2().max(UVec2::ONE), pixel_of, lap }),
            });
        }
    }

    // Keep the image's resolution, unless a mapping near its singularity asks for far more pixels than there are.
    let pixels_along = |axis: DVec2| {
        let step = (high - low) * axis / f64::from(PROBES);
        let length =
            |at: DVec2| pixel_at(at).zip(pixel_at(at + step)).map(|(from, to)| lap.nearest(to, from).distance(from));
        let mut lengths = Vec::from_iter(probes([low, high - step]).filter_map(length));
        lengths.sort_by(f64::total_cmp);
        Some(lengths.get(lengths.len() / 2)? * f64::from(PROBES))
    };
    let wanted = DVec2::new(pixels_along(DVec2::X)?, pixels_along(DVec2::Y)?);
    let excess = (wanted.element_product() / (MOST_GROWTH * size.element_product())).max(1.0);
    let resampled_size =
        (wanted / excess.sqrt()).ceil().min(DVec2::splat(size.length() * 2.0)).max(DVec2::splat(LEAST_SIDE));
    let pixel_of = move |texel: UVec2| pixel_at(low + (texel.as_dvec2() + 0.5) / resampled_size * (high - low));
    let uv_from_sample = DAffine2::from_scale((high - low).recip()) * DAffine2::from_translation(-low);
    Some(ImagePlacement {
        uv_from_sample,
        warp: Some(Warp { size: resampled_size.as_uvec2(), pixel_of: Box::new(pixel_of), lap }),
    })
}

/// From samples to pixels, if that is as good as the mapping. It runs on past the image's east and west edges.
fn affine_fit(lap: Lap, [low, high]: SampleRect, pixel_at: impl Fn(DVec2) -> Option<DVec2>) -> Option<DAffine2> {
    let (middle, centre) = (low.midpoint(high), pixel_at(low.midpoint(high))?);
    // In steps of less than half a lap.
    let reached = |reach: DVec2| {
        (1..=4)
            .try_fold(centre, |last, step| Some(lap.nearest(pixel_at(middle + reach * f64::from(step) / 4.0)?, last)))
    };
    let slope = |reach: DVec2| Some((reached(reach)? - reached(-reach)?) / (2.0 * reach.length()));
    let [across, down] = DVec2::AXES.map(|axis| slope((high - low) / 2.0 * axis));
    let affine = DAffine2::from_cols(across?, down?, centre) * DAffine2::from_translation(-middle);
    let is_close = |at| {
        let fitted = affine.transform_point2(at);
        pixel_at(at).is_some_and(|pixel| lap.nearest(pixel, fitted).distance(fitted) <= AFFINE_TOLERANCE)
    };
    probes([low, high]).all(is_close).then_some(affine)
}

fn bounds(points: impl Iterator<Item = DVec2>) -> Option<SampleRect> {
    points.map(|at| [at; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

fn probes([low, high]: SampleRect) -> impl Iterator<Item = DVec2> {
    let steps = (0..=PROBES).flat_map(|y| (0..=PROBES).map(move |x| UVec2::new(x, y)));
    steps.map(move |step| low + (high - low) * step.as_dvec2() / f64::from(PROBES))
}

/// The part of the terrain that the image covers, with a margin. Each is probed for the other, as either may be tiny.
pub fn overlap(
    last_sample: DVec2,
    image_size: UVec2,
    pixel_at: impl Fn(DVec2) -> Option<DVec2>,
    sample_at: impl Fn(DVec2) -> Option<DVec2>,
) -> Option<SampleRect> {
    let terrain = [DVec2::ZERO, last_sample];
    let image = [DVec2::splat(-0.5), image_size.as_dvec2() - 0.5];
    let holds = |[low, high]: SampleRect, point: DVec2| point.cmpge(low).all() && point.cmple(high).all();
    let under_image = probes(terrain).filter(|&sample| pixel_at(sample).is_some_and(|pixel| holds(image, pixel)));
    let on_terrain = probes(image).filter_map(&sample_at).filter(|&sample| holds(terrain, sample));
    let [low, high] = bounds(under_image.chain(on_terrain))?;
    // The finer set of probes is no farther than its own step from the true edge.
    let middle = image[0].midpoint(image[1]);
    let image_step = sample_at(middle).zip(sample_at(middle + image_size.as_dvec2() / f64::from(PROBES)));
    let terrain_step = last_sample.length() / f64::from(PROBES);
    let margin = 1.5 * image_step.map_or(terrain_step, |(from, to)| from.distance(to).min(terrain_step));
    Some([(low - margin).max(terrain[0]), (high + margin).min(terrain[1])])
}

/// Zero beyond the edges of an image of this size.
fn bilinear(size: UVec2, at: DVec2, mut fetch: impl FnMut(UVec2) -> Vec4) -> Vec4 {
    let last = size.as_ivec2() - 1;
    if !(at.cmpge(DVec2::splat(-0.5)).all() && at.cmple(last.as_dvec2() + 0.5).all()) {
        return Vec4::ZERO;
    }
    let corner = (at + 1.0).as_ivec2() - 1;
    let share = (at - corner.as_dvec2()).as_vec2();
    let mut fetch = |x, y| fetch((corner + IVec2::new(x, y)).clamp(IVec2::ZERO, last).as_uvec2());
    fetch(0, 0).lerp(fetch(1, 0), share.x).lerp(fetch(0, 1).lerp(fetch(1, 1), share.x), share.y)
}
