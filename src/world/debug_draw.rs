//! Lines, tinted faces and numbers over the picture, which show faintly through whatever hides them.
//!
//! GPUs draw lines one pixel wide, which is lost on a projector. So lines end up as ribbons that face the eye.

use glam::{DAffine3, DVec3, Vec2, Vec3};

use crate::geometry::Aabb;
use crate::navigation::View;

/// Widths and heights are in pixels of a picture this high, and grow with it.
const USUAL_ROWS: f32 = 720.0;
const BOLD_WIDTH: f32 = 3.5;
const THIN_WIDTH: f32 = 1.75;
/// The dark edge that sets off a bold line from any background.
const CASING_WIDTH: f32 = BOLD_WIDTH + 2.5;
const CASING: Rgba = [12, 14, 20, 210];
const BADGE_RADIUS: f32 = 17.0;
/// Ribbons come this much nearer, so that the faces they lie on don't cut into them.
const LIFT: f32 = 0.988;

/// Each digit as one stroke, through points that are three columns by five rows, from the bottom left.
const DIGITS: [&[u8]; 10] = [
    &[10, 1, 3, 14, 23, 21, 10],
    &[3, 14, 10],
    &[3, 14, 23, 0, 20],
    &[4, 24, 12, 21, 10, 0],
    &[20, 24, 1, 21],
    &[24, 4, 2, 12, 21, 10, 0],
    &[14, 2, 1, 10, 21, 12, 2],
    &[4, 24, 10],
    &[12, 3, 14, 23, 1, 10, 21, 12],
    &[10, 22, 23, 14, 3, 12, 22],
];

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct DebugVertex {
    /// Metres from the eye.
    pub offset: Vec3,
    pub colour: Rgba,
}

/// Red, green and blue as displayed, and opacity.
pub type Rgba = [u8; 4];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DebugDraw {
    eye: DVec3,
    /// An opaque one is bold. They are for the map: once the drawing is finished, `faces` has their ribbons.
    pub lines: Vec<[DebugVertex; 2]>,
    pub faces: Vec<[DebugVertex; 3]>,
    /// Discs that nothing hides, each with any number.
    badges: Vec<(DebugVertex, Option<u32>)>,
    /// The leaves of a BSP as far down as it is shown, for a diagram of it.
    pub bsp_leaves: Vec<crate::visibility::indoor::Region>,
}

impl DebugDraw {
    pub(super) fn new(eye: DVec3) -> Self {
        Self { eye, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.faces.is_empty()
    }

    /// How far a point is from the eye that the drawing is seen by.
    pub(super) fn distance_to(&self, point: DVec3) -> f64 {
        point.distance(self.eye)
    }

    fn vertex(&self, point: DVec3, colour: Rgba) -> DebugVertex {
        DebugVertex { offset: (point - self.eye).as_vec3(), colour }
    }

    pub(super) fn line(&mut self, ends: [DVec3; 2], colour: Rgba) {
        self.lines.push(ends.map(|end| self.vertex(end, colour)));
    }

    pub(super) fn outline(&mut self, polygon: &[DVec3], colour: Rgba) {
        polygon.iter().zip(polygon.iter().cycle().skip(1)).for_each(|(&from, &to)| self.line([from, to], colour));
    }

    /// A convex polygon.
    pub(super) fn face(&mut self, polygon: &[DVec3], colour: Rgba) {
        for pair in polygon.windows(2).skip(1) {
            self.faces.push([polygon[0], pair[0], pair[1]].map(|corner| self.vertex(corner, colour)));
        }
    }

    /// The edges of a box that stands where `place` puts it.
    pub(super) fn cuboid(&mut self, place: DAffine3, bounds: Aabb, colour: Rgba) {
        let corners = bounds.corners().map(|corner| place.transform_point3(corner.as_dvec3()));
        for (i, axis) in (0..8).flat_map(|i| [(i, 1), (i, 2), (i, 4)]).filter(|(i, axis)| i & axis == 0) {
            self.line([corners[i], corners[i | axis]], colour);
        }
    }

    /// The edges of a pyramid.
    pub(super) fn cone(&mut self, apex: DVec3, base: &[DVec3], colour: Rgba) {
        self.outline(base, colour);
        base.iter().for_each(|&corner| self.line([apex, corner], colour));
    }

    /// One with no number is a small dot.
    pub(super) fn badge(&mut self, point: DVec3, number: Option<u32>, colour: Rgba) {
        self.badges.push((self.vertex(point, colour), number));
    }

    /// Makes faces of the lines and the badges, as `view` sees them.
    pub(super) fn finish(&mut self, view: &View) {
        let turn = view.camera.world_from_view().as_quat();
        let rows = view.size.y as f32;
        let mut canvas = RibbonMaker {
            axes: Vec3::AXES.map(|axis| turn * axis),
            pixel: (rows / USUAL_ROWS).max(0.6) * view.pixel_size().y as f32,
            near: if view.parallel.is_some() { 1.5_f32.recip() } else { 1.1 * view.near as f32 },
            is_parallel: view.parallel.is_some(),
            faces: &mut self.faces,
        };
        let is_bold = |line: &&[DebugVertex; 2]| line[0].colour[3] == u8::MAX;
        for [from, to] in self.lines.iter().filter(|line| !is_bold(line)) {
            canvas.ribbon([from.offset, to.offset], THIN_WIDTH, from.colour);
        }
        for (width, colour) in [(CASING_WIDTH, Some(CASING)), (BOLD_WIDTH, None)] {
            for [from, to] in self.lines.iter().filter(is_bold) {
                canvas.ribbon([from.offset, to.offset], width, colour.unwrap_or(from.colour));
            }
        }
        self.badges.sort_by_key(|(at, _)| std::cmp::Reverse(at.offset.length_squared().to_bits()));
        self.badges.iter().for_each(|&(at, number)| canvas.badge(at, number));
    }
}

struct RibbonMaker<'a> {
    /// Right, up and back.
    axes: [Vec3; 3],
    /// What a pixel spans at a depth of one.
    pixel: f32,
    near: f32,
    /// Then all is as large as it would be at a depth of one.
    is_parallel: bool,
    faces: &'a mut Vec<[DebugVertex; 3]>,
}

impl RibbonMaker<'_> {
    fn depth(&self, offset: Vec3) -> f32 {
        if self.is_parallel { 1.0 } else { -offset.dot(self.axes[2]) }
    }

    fn ribbon(&mut self, ends: [Vec3; 2], width: f32, colour: Rgba) {
        let [nearer, farther] = if self.depth(ends[0]) < self.depth(ends[1]) { ends } else { [ends[1], ends[0]] };
        let [least, most] = [nearer, farther].map(|end| self.depth(end));
        if most <= self.near {
            return;
        }
        let nearer =
            if least < self.near { nearer.lerp(farther, (self.near - least) / (most - least)) } else { nearer };
        let least = least.max(self.near);
        let Some(along) = (farther / most - nearer / least).reject_from(self.axes[2]).try_normalize() else { return };
        let across = along.cross(self.axes[2]);
        let half = width / 2.0 * self.pixel;
        let corners = [
            nearer + (across - along) * half * least,
            nearer - (across + along) * half * least,
            farther + (along - across) * half * most,
            farther + (along + across) * half * most,
        ];
        self.fan(&corners.map(|corner| if self.is_parallel { corner } else { corner * LIFT }), colour);
    }

    fn badge(&mut self, DebugVertex { offset, colour }: DebugVertex, number: Option<u32>) {
        if self.depth(offset) <= self.near {
            return;
        }
        let depth = 1.5 * self.near;
        let centre = offset * depth / self.depth(offset);
        let [right, up, _] = self.axes.map(|axis| axis * self.pixel * depth);
        let at = |pixels: Vec2| centre + right * pixels.x + up * pixels.y;
        let radius = if number.is_some() { BADGE_RADIUS } else { BADGE_RADIUS / 2.0 };
        for (radius, colour) in [(radius + 2.0, CASING), (radius, colour)] {
            let rim = (0..24).map(|step| at(Vec2::from_angle(step as f32 / 24.0 * std::f32::consts::TAU) * radius));
            self.fan(&Vec::from_iter(rim), colour);
        }
        let text = number.map(|number| number.to_string()).unwrap_or_default();
        for (place, digit) in text.bytes().enumerate() {
            let left = 13.0 * (place as f32 - (text.len() - 1) as f32 / 2.0) - 4.0;
            let point = |code: u8| at(Vec2::new(left + f32::from(code / 10) * 4.0, f32::from(code % 10) * 4.5 - 9.0));
            for stroke in DIGITS[usize::from(digit - b'0')].windows(2) {
                self.ribbon([point(stroke[0]), point(stroke[1])], 2.8, [12, 14, 20, 255]);
            }
        }
    }

    fn fan(&mut self, polygon: &[Vec3], colour: Rgba) {
        for pair in polygon[1..].windows(2) {
            self.faces.push([polygon[0], pair[0], pair[1]].map(|offset| DebugVertex { offset, colour }));
        }
    }
}
