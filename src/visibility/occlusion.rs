//! A hierarchical Z-buffer (Greene, Kass and Miller 1993): whether things are hidden by what has been drawn.
//!
//! It is a pyramid of the farthest depths. They are those that the rasteriser left, so a hole of one sample lets
//! everything behind it through. Depth is reversed: near ÷ distance.

use glam::{Mat3A, UVec2, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4, vec3a};

use crate::geometry::Aabb;
use crate::geometry::lanes::smaller;

/// The rasteriser snaps corners to a fraction of a pixel, and rounds differently.
const SLACK_PIXELS: f32 = 1.0 / 32.0;
const SLACK_DEPTH: f32 = 1.0001;
/// A test reads a square of this many texels a side, with no branch.
const WINDOW: usize = 4;
/// In pixels. A triangle with a longer edge is not tested row by row.
const LONGEST_EDGE: f32 = 128.0;
/// In pixels. An edge that is less tall than this counts as horizontal, and bounds no row.
const FLAT_EDGE: f32 = 1e-3;

/// Where points appear in a picture.
#[derive(Clone, Copy)]
pub struct Projection {
    /// To the column and the row, each times the distance along the view axis, and that distance.
    pub from_offset: Mat3A,
    /// From the eye to the points' origin, as a rounded part and the rest.
    pub origin: [Vec3; 2],
    pub near: f32,
    /// How far a pixel's samples may lie from its centre, along each axis.
    pub sample_reach: f32,
}

impl Projection {
    /// Each point's column, row and depth. `None` if any is before the near plane.
    #[inline(always)]
    fn project<const N: usize>(&self, points: [Vec3; N]) -> Option<[Vec3A; N]> {
        let mut places = [Vec3A::ZERO; N];
        let mut nearest = Vec3A::INFINITY;
        for (place, point) in places.iter_mut().zip(points) {
            let seen = self.from_offset * (point.to_vec3a() + self.origin[0].to_vec3a() + self.origin[1].to_vec3a());
            *place = seen.with_z(self.near) / seen.zzz();
            nearest = nearest.min(seen);
        }
        (nearest.z > self.near).then_some(places)
    }

    fn reach(&self) -> f32 {
        self.sample_reach + SLACK_PIXELS
    }
}

struct DepthLevel {
    width: usize,
    /// Row by row, and then [`WINDOW`] of padding, so that a vector load may start at any texel.
    depths: Vec<f32>,
}

pub struct DepthPyramid<'a> {
    size: Vec2,
    pixels: &'a [f32],
    stride: usize,
    /// From half the picture's size down to one texel.
    levels: Vec<DepthLevel>,
}

/// The pixels that have a sample in something's box on the screen, and its nearest depth.
struct Footprint {
    first: UVec2,
    last: UVec2,
    depth: f32,
}

impl<'a> DepthPyramid<'a> {
    /// `pixels` has each one's farthest depth, in rows that start `stride` apart.
    pub fn new(size: UVec2, pixels: &'a [f32], stride: usize) -> Self {
        let halved = |level: &DepthLevel| {
            let texels = &level.depths[..level.depths.len() - WINDOW];
            (texels.len() > 1).then(|| halve(texels, level.width, level.width))
        };
        let levels = std::iter::successors(Some(halve(pixels, size.x as usize, stride)), halved);
        Self { size: size.as_vec2(), pixels, stride, levels: levels.collect() }
    }

    /// Whether nothing in the box can win a sample.
    #[inline(always)]
    pub fn hides_box(&self, projection: &Projection, bounds: Aabb) -> bool {
        let Some(places) = projection.project(bounds.corners()) else { return false };
        self.exposed(projection, places).is_none()
    }

    /// Tests its box and then, if that is exposed, its own rows, which hides the far side of anything round.
    #[inline(always)]
    pub fn hides_triangle(&self, projection: &Projection, corners: [Vec3; 3]) -> bool {
        let Some(places) = projection.project(corners) else { return false };
        let Some(footprint) = self.exposed(projection, places) else { return true };
        self.hides_rows(projection, places, footprint)
    }

    /// `None` if the pyramid shows that these places' box is hidden.
    #[inline(always)]
    fn exposed<const N: usize>(&self, projection: &Projection, places: [Vec3A; N]) -> Option<Footprint> {
        let (low, high) = places.iter().fold((places[0], places[0]), |(low, high), &at| (low.min(at), high.max(at)));
        // Casts round towards zero, so the clamps come first.
        let first = (low.xy() + (0.5 - projection.reach())).max(Vec2::ZERO).min(self.size).as_uvec2();
        let end = (high.xy() + (0.5 + projection.reach())).max(Vec2::ZERO).min(self.size).as_uvec2();
        if first.cmpge(end).any() {
            return None;
        }
        let footprint = Footprint { first, last: end - 1, depth: high.z * SLACK_DEPTH };
        (!self.is_nearer(&footprint)).then_some(footprint)
    }

    /// Whether something nearer is drawn in every pixel of the footprint that the triangle may reach.
    #[inline(always)]
    fn hides_rows(&self, projection: &Projection, [a, b, c]: [Vec3A; 3], footprint: Footprint) -> bool {
        let Footprint { first, last, depth } = footprint;
        // A lane for each edge.
        let (x, y) = (vec3a(a.x, b.x, c.x), vec3a(a.y, b.y, c.y));
        let (dx, dy) = (x.yzx() - x, y.yzx() - y);
        if dx.abs().max(dy.abs()).max_element() > LONGEST_EDGE {
            return false;
        }
        let slope = dx / dy;
        let falls = dy * (dx.x * dy.y - dx.y * dy.x).signum();
        let (is_left, is_right) = (falls.cmplt(Vec3A::splat(-FLAT_EDGE)), falls.cmpgt(Vec3A::splat(FLAT_EDGE)));
        let margin = (slope.abs() + 1.0) * projection.reach();
        let [start, end] = [first.x, last.x + 1].map(|x| Vec3A::splat(x as f32));
        // The middle rows are the widest, so they are the likeliest to end the search.
        let middle = first.y.midpoint(last.y);
        for row in (middle..last.y + 1).chain(first.y..middle) {
            let crossings = x + (row as f32 + 0.5 - y) * slope + 0.5;
            let from = Vec3A::select(is_left, crossings - margin, start).max(start).max_element();
            let to = Vec3A::select(is_right, crossings + margin, end).min(end).min_element();
            let span = self.pixels[row as usize * self.stride..].get(from as u32 as usize..to as u32 as usize);
            if span.unwrap_or_default().iter().any(|&drawn| drawn <= depth) {
                return false;
            }
        }
        true
    }

    /// Whether all that is drawn in and around the footprint is nearer.
    #[inline(always)]
    fn is_nearer(&self, &Footprint { first, last, depth }: &Footprint) -> bool {
        let power = (last - first).max_element().div_ceil(WINDOW as u32 - 1).next_power_of_two().ilog2().max(1);
        let level = &self.levels[power as usize - 1];
        let (first, last) = (first >> power, last >> power);
        let row = |y: u32| Vec4::from_slice(&level.depths[y.min(last.y) as usize * level.width + first.x as usize..]);
        let farthest = row(first.y).min(row(first.y + 1)).min(row(first.y + 2).min(row(first.y + 3)));
        farthest.cmple(Vec4::splat(depth)).bitmask().trailing_zeros() > last.x - first.x
    }
}

#[multiversion::multiversion(targets = "simd")]
fn halve(depths: &[f32], width: usize, stride: usize) -> DepthLevel {
    let mut halved = Vec::with_capacity(width.div_ceil(2) * (depths.len() / stride).div_ceil(2) + WINDOW);
    for rows in depths.chunks(2 * stride) {
        let (upper, odd) = rows[..width].as_chunks();
        let (lower, odd_below) = rows[rows.len() - stride..][..width].as_chunks();
        halved.extend(upper.iter().zip(lower).map(|(&[a, b], &[c, d])| smaller(smaller(a, b), smaller(c, d))));
        halved.extend(odd.iter().zip(odd_below).map(|(&a, &b)| smaller(a, b)));
    }
    halved.extend([0.0; WINDOW]);
    DepthLevel { width: width.div_ceil(2), depths: halved }
}

#[cfg(test)]
mod tests {
    use glam::{UVec3, uvec2, vec2};

    use super::*;

    #[test]
    fn only_what_no_pixel_could_show_is_hidden() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut hidden = UVec3::ZERO;
        let projection =
            Projection { from_offset: Mat3A::IDENTITY, origin: [Vec3::ZERO; 2], near: 1.0, sample_reach: 0.0 };
        for _ in 0..300 {
            // A wall at 2 m, with a few holes of one pixel.
            let (size, stride) = (uvec2(random.u32(1..70), random.u32(1..70)), 70);
            let depths: Vec<_> = (0..stride * size.y).map(|_| if random.u32(..300) == 0 { 0.0 } else { 0.5 }).collect();
            let pyramid = DepthPyramid::new(size, &depths, stride as usize);
            for _ in 0..100 {
                let mut point = || vec2(random.f32(), random.f32());
                let (centre, span) = (point() * (size.as_vec2() + 20.0) - 10.0, point().powf(3.0) * 150.0);
                let [a, b, c] = [(); 3].map(|()| centre + (point() - 0.5) * span);
                let distance = random.f32() * 8.0 - 1.0;
                let shows = |covers: &dyn Fn(Vec2) -> bool| {
                    let pixels = (0..size.y).flat_map(|y| (0..size.x).map(move |x| uvec2(x, y)));
                    let mut covered = pixels.filter(|pixel| covers(pixel.as_vec2() + 0.5));
                    distance <= 1.0 || covered.any(|at| depths[(at.y * stride + at.x) as usize] <= 1.0 / distance)
                };
                let in_triangle = |at: Vec2| {
                    let sides = [(a, b), (b, c), (c, a)]
                        .map(|(from, to)| (to - from).as_dvec2().perp_dot((at - from).as_dvec2()));
                    sides.iter().all(|&side| side > 0.0) || sides.iter().all(|&side| side < 0.0)
                };
                let corners = [a, b, c].map(|place| place.extend(1.0) * distance);
                let hides = [
                    pyramid.hides_box(&projection, Aabb::around(corners)),
                    pyramid.hides_triangle(&projection, corners),
                ];
                assert!(!hides[0] || !shows(&|at| at.clamp(a.min(b).min(c), a.max(b).max(c)) == at));
                assert!(!hides[1] || !shows(&in_triangle), "{a} {b} {c} at {distance} in {size}");
                hidden += UVec3::new(hides[0].into(), hides[1].into(), (!shows(&in_triangle)).into());
            }
        }
        // Of those that truly are.
        assert!(hidden.x * 10 > hidden.z * 6 && hidden.y * 10 > hidden.z * 9, "{hidden}");
    }
}
