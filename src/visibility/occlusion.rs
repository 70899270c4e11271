//! A hierarchical Z-buffer (Greene, Kass and Miller 1993): whether things are hidden by what has been drawn.
//!
//! It is a pyramid of the farthest depths. They are those that the rasteriser left, so a hole of one sample lets
//! everything behind it through. Depth is reversed: near ÷ distance.

use glam::{Mat3A, UVec2, Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4, vec3a};

use crate::geometry::Aabb;
use crate::geometry::lanes::smaller;
use crate::scene::Cluster;

/// The rasteriser snaps corners to a fraction of a pixel, and rounds differently.
const SLACK_PIXELS: f32 = 1.0 / 32.0;
const SLACK_DEPTH: f32 = 1.0001;
/// A test reads a square of this many texels a side, with no branch.
const WINDOW: usize = 4;
/// In pixels. A triangle with a longer edge is not tested row by row.
const LONGEST_EDGE: f32 = 128.0;
/// In pixels. An edge that is less tall than this counts as horizontal, and bounds no row.
const FLAT_EDGE: f32 = 1e-3;

/// About how wide a cluster may be for its triangles to be tested against the samples first.
const SPECK_PIXELS: f32 = 8.0;

/// Where points appear in a picture.
#[derive(Clone, Copy)]
pub struct ScreenMapping {
    /// To the column and the row, each times the distance along the view axis, and that distance.
    pub from_offset: Mat3A,
    /// From the eye to the points' origin, as a rounded part and the rest.
    pub origin: [Vec3; 2],
    pub near: f32,
    /// Where a pixel's samples lie, from its top left corner.
    pub samples: &'static [Vec2],
    /// How many pixels a point may be moved by rounding.
    pub rounding: f32,
}

impl ScreenMapping {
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

    /// How far from a pixel's centre, along each axis, something may be and still cover a sample.
    fn reach(&self) -> f32 {
        (if self.samples.len() > 1 { 0.5 } else { 0.0 }) + self.rounding + SLACK_PIXELS
    }

    /// Whether a cluster in this box is so small on screen that most of its triangles fall between the samples.
    #[inline(always)]
    pub fn is_speck(&self, bounds: Aabb) -> bool {
        let distance = self.from_offset.row(2).dot((bounds.min + self.origin[0]).to_vec3a());
        bounds.size().max_element() * self.from_offset.row(1).length() < SPECK_PIXELS * distance
    }

    /// Small-triangle culling (Wihlidal, "Optimizing the Graphics Pipeline with Compute", 2016), for a cluster's
    /// triangles side by side in lanes. Gives a bit for each, which is clear only if it surely covers no sample.
    #[inline(always)]
    pub fn may_cover_samples(&self, triangles: impl Iterator<Item = [Vec3; 3]>) -> u32 {
        const LANES: usize = Cluster::MAX_TRIANGLES;
        // By corner, axis and lane.
        let mut points = [[[0.0; LANES]; 3]; 3];
        for (lane, corners) in (0..LANES).zip(triangles) {
            for (point, corner) in points.iter_mut().zip(corners) {
                [point[0][lane], point[1][lane], point[2][lane]] = corner.to_array();
            }
        }
        let rows = [0, 1, 2].map(|row| Vec3::from(self.from_offset.row(row)));
        for [x, y, z] in &mut points {
            for lane in 0..LANES {
                let offset = Vec3::new(x[lane], y[lane], z[lane]) + self.origin[0] + self.origin[1];
                z[lane] = rows[2].dot(offset);
                [x[lane], y[lane]] = [rows[0].dot(offset) / z[lane], rows[1].dot(offset) / z[lane]];
            }
        }
        let slack = self.rounding + SLACK_PIXELS;
        let mut covers = [0; LANES];
        for &sample in self.samples {
            for (lane, covers) in covers.iter_mut().enumerate() {
                let corner = |i: usize| Vec2::new(points[i][0][lane], points[i][1][lane]);
                let (a, b, c) = (corner(0), corner(1), corner(2));
                let (low, high) = (a.min(b).min(c) - slack, a.max(b).max(c) + slack);
                // The first place of this sample that is not before the box. If the box holds a second, it passes.
                let first = (low - sample).ceil() + sample;
                let is_in_box = (first.x <= high.x) & (first.y <= high.y);
                let has_more = (first.x + 1.0 <= high.x) | (first.y + 1.0 <= high.y);
                let side = |from: Vec2, to: Vec2| {
                    let (area, margin) = ((to - from).perp_dot(first - from), slack * (to - from).abs().element_sum());
                    (area >= -margin, area <= margin)
                };
                let (ab, bc, ca) = (side(a, b), side(b, c), side(c, a));
                let is_inside = (ab.0 & bc.0 & ca.0) | (ab.1 & bc.1 & ca.1);
                let is_clipped =
                    smaller(smaller(points[0][2][lane], points[1][2][lane]), points[2][2][lane]) <= self.near;
                *covers |= u32::from(is_clipped | (is_in_box & (has_more | is_inside))) << lane;
            }
        }
        covers.into_iter().fold(0, |all, bit| all | bit)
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
    pub fn hides_box(&self, screen: &ScreenMapping, bounds: Aabb) -> bool {
        let Some(places) = screen.project(bounds.corners()) else { return false };
        self.exposed(screen, places).is_none()
    }

    /// Tests its box and then, if that is exposed, its own rows, which hides the far side of anything round.
    #[inline(always)]
    pub fn hides_triangle(&self, screen: &ScreenMapping, corners: [Vec3; 3]) -> bool {
        let Some(places) = screen.project(corners) else { return false };
        let Some(footprint) = self.exposed(screen, places) else { return true };
        self.hides_rows(screen, places, footprint)
    }

    /// `None` if the pyramid shows that these places' box is hidden.
    #[inline(always)]
    fn exposed<const N: usize>(&self, screen: &ScreenMapping, places: [Vec3A; N]) -> Option<Footprint> {
        let (low, high) = places.iter().fold((places[0], places[0]), |(low, high), &at| (low.min(at), high.max(at)));
        // Casts round towards zero, so the clamps come first.
        let first = (low.xy() + (0.5 - screen.reach())).max(Vec2::ZERO).min(self.size).as_uvec2();
        let end = (high.xy() + (0.5 + screen.reach())).max(Vec2::ZERO).min(self.size).as_uvec2();
        if first.cmpge(end).any() {
            return None;
        }
        let footprint = Footprint { first, last: end - 1, depth: high.z * SLACK_DEPTH };
        (!self.is_nearer(&footprint)).then_some(footprint)
    }

    /// Whether something nearer is drawn in every pixel of the footprint that the triangle may reach.
    #[inline(always)]
    fn hides_rows(&self, screen: &ScreenMapping, [a, b, c]: [Vec3A; 3], footprint: Footprint) -> bool {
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
        let margin = (slope.abs() + 1.0) * screen.reach();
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

    const PLAIN: ScreenMapping = ScreenMapping {
        from_offset: Mat3A::IDENTITY,
        origin: [Vec3::ZERO; 2],
        near: 1.0,
        samples: &[Vec2::splat(0.5)],
        rounding: 0.0,
    };

    #[test]
    fn a_small_triangle_is_dropped_only_if_it_covers_no_sample() {
        let screen = ScreenMapping { samples: const { &[vec2(0.375, 0.125), vec2(0.875, 0.625)] }, ..PLAIN };
        let mut random = fastrand::Rng::with_seed(2);
        let [mut dropped, mut uncovering] = [0; 2];
        for _ in 0..2000 {
            let mut point = || vec2(random.f32(), random.f32());
            let triangles: [_; 16] = std::array::from_fn(|_| {
                let (centre, span) = (point() * 4.0 + 3.0, point() * 1.5);
                [(); 3].map(|()| centre + point() * span)
            });
            let passed = screen.may_cover_samples(triangles.iter().map(|own| own.map(|at| at.extend(1.0) * 3.0)));
            for (lane, [a, b, c]) in triangles.into_iter().enumerate() {
                let pixels = (0..100).map(|i| uvec2(i % 10, i / 10).as_vec2());
                let covers = pixels.flat_map(|pixel| screen.samples.iter().map(move |at| pixel + at)).any(|at| {
                    let sides = [(a, b), (b, c), (c, a)].map(|(from, to)| (to - from).perp_dot(at - from));
                    sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0)
                });
                assert!(!covers || passed >> lane & 1 != 0, "{a} {b} {c}");
                dropped += !passed >> lane & 1;
                uncovering += u32::from(!covers);
            }
        }
        assert!(dropped * 10 > uncovering * 8, "{dropped} of {uncovering}");
    }

    #[test]
    fn only_what_no_pixel_could_show_is_hidden() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut hidden = UVec3::ZERO;
        let screen = PLAIN;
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
                let hides =
                    [pyramid.hides_box(&screen, Aabb::around(corners)), pyramid.hides_triangle(&screen, corners)];
                assert!(!hides[0] || !shows(&|at| at.clamp(a.min(b).min(c), a.max(b).max(c)) == at));
                assert!(!hides[1] || !shows(&in_triangle), "{a} {b} {c} at {distance} in {size}");
                hidden += UVec3::new(hides[0].into(), hides[1].into(), (!shows(&in_triangle)).into());
            }
        }
        // Of those that truly are.
        assert!(hidden.x * 10 > hidden.z * 6 && hidden.y * 10 > hidden.z * 9, "{hidden}");
    }
}
