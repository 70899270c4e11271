//! Whether things are hidden by what has been drawn, from a pyramid of the farthest depths.
//!
//! After Greene, Kass and Miller, "Hierarchical Z-Buffer Visibility" (1993). The depths are those that the
//! rasteriser left, so a hole of one sample lets everything behind it through. Depth is reversed: near ÷ distance.

use glam::{Mat3A, UVec2, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4};

/// The rasteriser snaps corners to a fraction of a pixel, and rounds differently.
const SLACK_PIXELS: f32 = 1.0 / 32.0;
const SLACK_DEPTH: f32 = 1.0001;
/// A test reads a square of this many texels a side, with no branch.
const WINDOW: usize = 4;

/// Where points appear in a picture.
#[derive(Clone, Copy)]
pub struct Projection {
    /// To the column and the row, each times the distance along the view axis, and that distance.
    pub from_offset: Mat3A,
    /// From the eye to the points' origin, as a rounded part and the rest.
    pub origin: [Vec3; 2],
    pub near: f32,
    /// How far a pixel's samples lie from its centre, along each axis.
    pub sample_reach: f32,
}

struct Level {
    width: usize,
    /// Row by row, and then [`WINDOW`] more, so that one can be read from anywhere.
    depths: Vec<f32>,
}

pub struct DepthPyramid {
    size: Vec2,
    /// From half the picture's size down to one texel.
    levels: Vec<Level>,
}

impl DepthPyramid {
    /// `depths` has each pixel's farthest, in rows that start `stride` apart.
    pub fn new(size: UVec2, depths: &[f32], stride: usize) -> Self {
        let halved = |level: &Level| {
            let texels = &level.depths[..level.depths.len() - WINDOW];
            (texels.len() > 1).then(|| halve(texels, level.width, level.width))
        };
        let levels = std::iter::successors(Some(halve(depths, size.x as usize, stride)), halved);
        Self { size: size.as_vec2(), levels: levels.collect() }
    }

    /// Whether nothing within these points' hull can win a sample.
    #[inline(always)]
    pub fn hides<const N: usize>(&self, projection: &Projection, points: [Vec3; N]) -> bool {
        let [origin, rest] = projection.origin.map(Vec3A::from);
        let (mut low, mut high, mut nearest) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY, Vec3A::INFINITY);
        for point in points {
            let seen = projection.from_offset * (Vec3A::from(point) + origin + rest);
            let place = seen / seen.zzz();
            (low, high, nearest) = (low.min(place), high.max(place), nearest.min(seen));
        }
        if nearest.z <= projection.near {
            return false;
        }
        // The pixels that have a sample in the box. Casts round towards zero, hence the clamps and the ones.
        let reach = projection.sample_reach + SLACK_PIXELS;
        let first = (low.xy() + (0.5 - reach)).max(Vec2::ZERO).min(self.size).as_ivec2();
        let last = (high.xy() + (0.5 + reach)).max(Vec2::ZERO).min(self.size).as_ivec2() - 1;
        first.cmpgt(last).any() || self.is_nearer(first.as_uvec2(), last.as_uvec2(), projection.near / nearest.z)
    }

    /// Whether all that is drawn in these pixels is nearer than `depth`.
    #[inline(always)]
    fn is_nearer(&self, first: UVec2, last: UVec2, depth: f32) -> bool {
        let power = (last - first).max_element().div_ceil(WINDOW as u32 - 1).next_power_of_two().ilog2().max(1);
        let (level, first, last) = (&self.levels[power as usize - 1], first >> power, last >> power);
        let row = |y: u32| Vec4::from_slice(&level.depths[y.min(last.y) as usize * level.width + first.x as usize..]);
        let farthest = row(first.y).min(row(first.y + 1)).min(row(first.y + 2).min(row(first.y + 3)));
        farthest.cmple(Vec4::splat(depth * SLACK_DEPTH)).bitmask().trailing_zeros() > last.x - first.x
    }
}

#[multiversion::multiversion(targets = "simd")]
fn halve(depths: &[f32], width: usize, stride: usize) -> Level {
    // Unlike `f32::min`, this is one instruction.
    let farther = |a: f32, b: f32| if a < b { a } else { b };
    let mut halved = Vec::with_capacity(width.div_ceil(2) * (depths.len() / stride).div_ceil(2) + WINDOW);
    for rows in depths.chunks(2 * stride) {
        let ((upper, odd), (lower, odd_below)) =
            (rows[..width].as_chunks(), rows[rows.len() - stride..][..width].as_chunks());
        halved.extend(upper.iter().zip(lower).map(|(&[a, b], &[c, d])| farther(farther(a, b), farther(c, d))));
        halved.extend(odd.iter().zip(odd_below).map(|(&a, &b)| farther(a, b)));
    }
    halved.extend([0.0; WINDOW]);
    Level { width: width.div_ceil(2), depths: halved }
}

#[cfg(test)]
mod tests {
    use glam::{uvec2, vec2};

    use super::*;

    #[test]
    fn only_what_no_pixel_could_show_is_hidden() {
        let (mut random, mut hidden) = (fastrand::Rng::with_seed(1), 0);
        let projection =
            Projection { from_offset: Mat3A::IDENTITY, origin: [Vec3::ZERO; 2], near: 1.0, sample_reach: 0.0 };
        for _ in 0..300 {
            // A wall at 2 m, with a few holes of one pixel.
            let (size, stride) = (uvec2(random.u32(1..70), random.u32(1..70)), 70);
            let depths: Vec<_> = (0..stride * size.y).map(|_| if random.u32(..300) == 0 { 0.0 } else { 0.5 }).collect();
            let pyramid = DepthPyramid::new(size, &depths, stride as usize);
            for _ in 0..100 {
                let mut point = || vec2(random.f32(), random.f32());
                let low = point() * (size.as_vec2() + 20.0) - 20.0;
                let (high, distance) = (low + point().powf(3.0) * 90.0, random.f32() * 8.0 - 1.0);
                let pixels = (0..size.y).flat_map(|y| (0..size.x).map(move |x| uvec2(x, y)));
                let is_covered = |pixel: &UVec2| (pixel.as_vec2() + 0.5).clamp(low, high) == pixel.as_vec2() + 0.5;
                let shows =
                    pixels.filter(is_covered).any(|at| depths[(at.y * stride + at.x) as usize] <= 1.0 / distance);
                let hides = pyramid.hides(&projection, [low, high].map(|place| place.extend(1.0) * distance));
                assert!(!hides || distance > 1.0 && !shows, "{low} to {high} at {distance} in {size}");
                hidden += u32::from(hides && high.min_element() > 1.0);
            }
        }
        assert!(hidden > 3000, "{hidden}");
    }
}
