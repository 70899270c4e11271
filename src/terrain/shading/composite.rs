//! Several drapes as one image, so that the shader makes one lookup however many there are.
//!
//! It has the texels of the sharpest drape, carried on over all the others. Only the pages around the eye are ever
//! made, so it may be far larger than memory.

use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2, Vec4, dvec2};

use super::clipmap::{PAGE_SIDE, PAGE_STEP, Texel, TexelSource};
use super::drape::{PageSampler, level_sizes};

/// In texels. Round the Earth, each is then 4 cm.
const LONGEST_SIDE: f64 = (1 << 30) as f64;

/// A drape and its opacity.
pub type DrapeLayer = (Arc<dyn TexelSource>, f32);

struct Composite {
    size: UVec2,
    texel_from_world: DAffine2,
    /// The texels that are on a drape and on the terrain. Those beyond repeat its edge, as a drape's own do.
    bounds: [DVec2; 2],
    /// From the bottom up.
    layers: Vec<DrapeLayer>,
}

/// The `layers`, from the bottom up, on a terrain that is `extent` metres across. `None` if nothing shows.
pub fn composite(mut layers: Vec<DrapeLayer>, extent: DVec2) -> Option<Arc<dyn TexelSource>> {
    layers.retain(|&(_, opacity)| opacity > 0.0);
    if let [(only, 1.0)] = &layers[..] {
        return Some(only.clone());
    }
    cropped_composite(layers, extent, 0.0)
}

/// As [`composite`], but even a lone layer ends with the terrain, and texels are about `least_texel` metres or more.
pub fn cropped_composite(mut layers: Vec<DrapeLayer>, extent: DVec2, least_texel: f64) -> Option<Arc<dyn TexelSource>> {
    layers.retain(|&(_, opacity)| opacity > 0.0);
    let density = |source: &dyn TexelSource| source.texel_from_world().matrix2.determinant().abs();
    let (sharpest, _) = layers.iter().max_by(|a, b| density(&*a.0).total_cmp(&density(&*b.0)))?;

    let bounds_in = |texel_from_world: DAffine2| {
        let covered = layers.iter().map(|(source, _)| {
            let [low, high] = edges(source.size());
            around(texel_from_world * source.texel_from_world().inverse(), [low + 1e-3, high - 1e-3])
        });
        let [low, high] = covered.fold([DVec2::MAX, DVec2::MIN], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let [first, last] = around(texel_from_world, [DVec2::ZERO, extent]);
        [low.clamp(first, last), high.clamp(first, last)]
    };
    let [low, high] = bounds_in(sharpest.texel_from_world());
    let halvings = ((high - low).max_element() / LONGEST_SIDE).log2().ceil().max(0.0);
    let halvings = halvings.max((least_texel * density(&**sharpest).sqrt()).log2().floor());
    let lattice = DAffine2::from_scale(DVec2::splat(0.5_f64.powf(halvings))) * sharpest.texel_from_world();
    // With the origin on a texel of the sharpest drape's coarsest level, all its levels are copied without blur.
    let [low, high] = bounds_in(lattice);
    let coarsest = f64::from(1 << (level_sizes(sharpest.size()).count() - 1));
    let origin = (low / coarsest).floor() * coarsest;
    Some(Arc::new(Composite {
        size: (high - origin).ceil().as_uvec2() + 1,
        texel_from_world: DAffine2::from_translation(-origin) * lattice,
        bounds: [low - origin, high - origin],
        layers,
    }))
}

/// The outer corners of an image, whose texels have their centres at whole numbers.
fn edges(size: UVec2) -> [DVec2; 2] {
    [DVec2::splat(-0.5), size.as_dvec2() - 0.5]
}

/// The upright rectangle around another's image.
fn around(transform: DAffine2, [low, high]: [DVec2; 2]) -> [DVec2; 2] {
    let corners = [low, high, low.with_x(high.x), high.with_x(low.x)].map(|corner| transform.transform_point2(corner));
    corners.iter().fold([DVec2::MAX, DVec2::MIN], |[low, high], &corner| [low.min(corner), high.max(corner)])
}

impl TexelSource for Composite {
    fn size(&self) -> UVec2 {
        self.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.texel_from_world
    }

    /// From the top layer down, so that what is hidden is never read.
    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let step = f64::from(1 << level);
        let place = |x: u32, y: u32| {
            ((first.as_dvec2() + dvec2(x.into(), y.into())) * step).clamp(self.bounds[0], self.bounds[1])
        };
        let mut sums = vec![Vec4::ZERO; PAGE_SIDE.pow(2) as usize];
        for (source, opacity) in self.layers.iter().rev() {
            let own_from_texel = source.texel_from_world() * self.texel_from_world.inverse();
            let ([low, high], [first, last]) =
                (edges(source.size()), around(own_from_texel, [place(0, 0), place(PAGE_STEP, PAGE_STEP)]));
            if last.cmplt(low).any() || first.cmpgt(high).any() {
                continue;
            }
            let own_step = step * own_from_texel.matrix2.determinant().abs().sqrt();
            let read = |level, index| source.page(level, index * PAGE_STEP);
            let mut sampler = PageSampler::new(source.size(), own_step.log2().round() as u32, read);
            for (y, row) in (0..).zip(sums.chunks_mut(PAGE_SIDE as usize)) {
                for (x, sum) in (0..).zip(row).filter(|(_, sum)| sum.w < 254.5) {
                    *sum +=
                        sampler.at(own_from_texel.transform_point2(place(x, y))) * (opacity * (1.0 - sum.w / 255.0));
                }
            }
        }
        sums.into_iter().map(|sum| (sum + 0.5).to_array().map(|level| level as u8)).collect()
    }
}

#[cfg(test)]
mod tests {
    use glam::uvec2;
    use image::RgbaImage;

    use super::super::{Drape, DrapePyramid};
    use super::*;
    use crate::terrain::Grid;

    /// An image over a square of the ground.
    fn drape(image: RgbaImage, corner: DVec2, side: f64) -> Arc<dyn TexelSource> {
        let uv_from_sample = DAffine2::from_scale(DVec2::splat(1.0 / side)) * DAffine2::from_translation(-corner);
        let grid = Grid { size: UVec2::splat(2), spacing: DVec2::ONE, map: None };
        Arc::new(DrapePyramid::new(Drape { image, uv_from_sample }, &grid))
    }

    fn plain(colour: Texel) -> RgbaImage {
        RgbaImage::from_pixel(40, 40, colour.into())
    }

    fn colour_at(source: &dyn TexelSource, level: u32, point: DVec2) -> Texel {
        let texel = (source.texel_from_world().transform_point2(point) / f64::from(1 << level)).round().as_uvec2();
        let within = texel % PAGE_STEP;
        source.page(level, texel - within)[(within.y * PAGE_SIDE + within.x) as usize]
    }

    #[test]
    fn later_drapes_cover_earlier_ones_by_their_opacity() {
        let red = drape(plain([200, 0, 0, 255]), DVec2::ZERO, 100.0);
        let blue = drape(plain([0, 0, 200, 255]), dvec2(50.0, 50.0), 80.0);
        let extent = DVec2::splat(200.0);
        let both = composite(vec![(red.clone(), 1.0), (blue.clone(), 0.25)], extent).unwrap();
        for (point, colour) in [
            ([20.0, 20.0], [200, 0, 0, 255]),
            ([70.0, 70.0], [150, 0, 50, 255]),
            ([120.0, 120.0], [0, 0, 50, 64]),
            ([20.0, 120.0], [0; 4]),
        ] {
            assert_eq!(colour_at(&*both, 0, point.into()), colour);
        }
        assert!(Arc::ptr_eq(&composite(vec![(red.clone(), 1.0), (blue.clone(), 0.0)], extent).unwrap(), &red));
        assert!(composite(vec![(blue, 0.0)], extent).is_none());
    }

    #[test]
    fn a_small_sharp_drape_keeps_every_texel_over_a_vast_one() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = RgbaImage::from_fn(600, 600, |_, _| [random.u8(..), random.u8(..), 0, 255].into());
        let (corner, extent) = (dvec2(1_234_567.8, 765_432.1), DVec2::splat(2e6));
        let sharp = drape(noise, corner, 600.0);
        let all = composite(vec![(drape(plain([0, 0, 99, 255]), DVec2::ZERO, 2e6), 1.0), (sharp.clone(), 1.0)], extent)
            .unwrap();
        for level in 0..3 {
            for _ in 0..10 {
                let point = corner + 0.5 + (uvec2(random.u32(1..149), random.u32(1..149)) * 4).as_dvec2();
                assert_eq!(colour_at(&*all, level, point), colour_at(&*sharp, level, point));
            }
        }
        // No level has a bare fringe at the terrain's border.
        for level in 0..level_sizes(all.size()).count() as u32 {
            for point in [DVec2::ZERO, extent] {
                assert_eq!(colour_at(&*all, level, point), [0, 0, 99, 255]);
            }
        }
    }
}
