//! Narrowing a view through portals, with screen-space bounds (Luebke and Georges 1995).
//!
//! What can be seen through a portal is kept as a [`PortalWindow`]: an octagon with sides at fixed angles, or 8-DOP.
//! Two of them intersect or join in two vector operations, and their eight sides are a [`Frustum`]'s eight planes.

use glam::{BVec4A, Mat4, Quat, Vec2, Vec3, Vec4, Vec4Swizzles};

use super::{Frustum, Lens, Plane};

/// The four directions on the screen along which a window is bounded are (`ACROSS[i]`, `UP[i]`).
const ACROSS: Vec4 = Vec4::new(1.0, 0.0, 1.0, 1.0);
const UP: Vec4 = Vec4::new(0.0, 1.0, 1.0, -1.0);
/// The share of the half screen by which a rasteriser may move a corner: 1/256 of a pixel in an image 80 high.
const SNAP: f32 = 1e-4;

/// Bounds on x, y, x + y and x − y, where (x, y) is a point's place in view space divided by its depth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PortalWindow {
    low: Vec4,
    high: Vec4,
}

impl PortalWindow {
    pub const EMPTY: Self = Self { low: Vec4::INFINITY, high: Vec4::NEG_INFINITY };

    #[inline]
    pub fn is_empty(self) -> bool {
        !self.low.cmple(self.high).all()
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    #[inline]
    pub fn intersection(self, other: Self) -> Self {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        // The bounds on x and y imply bounds on x ± y, and the reverse. Applying them finds more windows to be empty.
        let implied = |same: Vec4, opposite: Vec4| {
            let other = Vec4::new(same.w, -opposite.w, same.y, -opposite.y);
            (same.zzxx() + other) * Vec4::new(0.5, 0.5, 1.0, 1.0)
        };
        Self { low: low.max(implied(low, high)), high: high.min(implied(high, low)) }
    }
}

/// A convex polygon of four corners, stored by axis so that they are projected together. A triangle repeats one.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Quad([[f32; 4]; 3]);

impl Quad {
    #[inline]
    pub fn new(corners: [Vec3; 4]) -> Self {
        Self([0, 1, 2].map(|axis| corners.map(|corner| corner[axis])))
    }

    /// The quads that make up a convex polygon.
    pub fn fan(polygon: &[Vec3]) -> impl Iterator<Item = Self> {
        let last = polygon.len().saturating_sub(1);
        (1..last).step_by(2).map(move |i| Self::new([0, i, i + 1, last.min(i + 2)].map(|corner| polygon[corner])))
    }

    pub fn corners(&self) -> [Vec3; 4] {
        [0, 1, 2, 3].map(|corner| self.0.map(|axis| axis[corner]).into())
    }
}

/// A perspective view, ready to project polygons. Every answer allows for corners being off by a margin.
#[derive(Clone, Debug)]
pub struct Projector {
    eye: Vec3,
    /// Right, up and forward.
    axes: [Vec3; 3],
    lens: Lens,
    /// The lens's near distance, less the margin.
    near: f32,
    margin: f32,
    /// How far the margin can move a point along a window's direction, at a depth of one.
    blur: f32,
    snap: f32,
}

impl Projector {
    pub fn new(eye: Vec3, world_from_view: Quat, lens: Lens, margin: f32) -> Self {
        let axes = [Vec3::X, Vec3::Y, Vec3::NEG_Z].map(|axis| world_from_view * axis);
        let margin = margin + 4.0 * f32::EPSILON * eye.abs().max_element();
        Self {
            eye,
            axes,
            lens,
            near: (lens.near - margin).max(lens.near * 0.5).max(1e-9),
            margin,
            blur: margin * Vec2::new(1.5, lens.spread.element_sum()).length(),
            snap: SNAP * lens.spread.max_element() + 16.0 * f32::EPSILON,
        }
    }

    pub fn margin(&self) -> f32 {
        self.margin
    }

    pub fn whole(&self) -> PortalWindow {
        let high = ACROSS * self.lens.spread.x + UP.abs() * self.lens.spread.y + self.snap;
        PortalWindow { low: -high, high }
    }

    /// Where every line of sight begins, from the eye.
    pub fn near_corners(&self) -> [Vec3; 4] {
        let Vec2 { x, y } = self.lens.spread;
        let [right, up, forward] = self.axes;
        [(-x, -y), (x, -y), (x, y), (-x, y)].map(|(x, y)| (right * x + up * y + forward) * self.lens.near)
    }

    /// The part of a window that an opening leaves: its overlap with the window around the opening.
    #[inline(always)]
    pub fn narrow(&self, window: PortalWindow, opening: &Quad) -> PortalWindow {
        let [x, y, z] = [0, 1, 2].map(|axis| Vec4::from(opening.0[axis]) - self.eye[axis]);
        let view @ [.., depth] = self.axes.map(|axis| x * axis.x + y * axis.y + z * axis.z);
        let near = Vec4::splat(self.near);
        // Corners behind the near plane are replaced by the points where the edges cross it.
        let ahead = depth.cmpge(near);
        let around = if ahead.all() {
            self.around(view, BVec4A::TRUE)
        } else if ahead.any() {
            let share = (near - depth) / (depth.yzwx() - depth);
            let [across, up, _] = view.map(|from| from + (from.yzwx() - from) * share);
            self.around(view, ahead).union(self.around([across, up, near], ahead ^ depth.yzwx().cmpge(near)))
        } else {
            return PortalWindow::EMPTY;
        };
        if depth.cmpgt(Vec4::splat(self.lens.far + self.margin)).all() {
            return PortalWindow::EMPTY;
        }
        window.intersection(around)
    }

    /// The window around those of four points in view space that are `wanted`.
    #[inline(always)]
    fn around(&self, [across, up, depth]: [Vec4; 3], wanted: BVec4A) -> PortalWindow {
        let scale = depth.recip();
        let (x, y) = (across * scale, up * scale);
        let blur = self.blur * scale + self.snap;
        let by_point = |shift: Vec4, unwanted: Vec4| {
            let [a, b, c, d] = [x, y, x + y, x - y].map(|place| Vec4::select(wanted, place + shift, unwanted));
            Mat4::from_cols(a, b, c, d).transpose()
        };
        let (low, high) = (by_point(-blur, Vec4::INFINITY), by_point(blur, Vec4::NEG_INFINITY));
        PortalWindow {
            low: low.x_axis.min(low.y_axis).min(low.z_axis.min(low.w_axis)),
            high: high.x_axis.max(high.y_axis).max(high.z_axis.max(high.w_axis)),
        }
    }
}

impl Frustum {
    /// The cone from the eye through a window, widened by the projector's margin.
    pub(crate) fn through(projector: &Projector, window: PortalWindow) -> Self {
        let [right, up, forward] = projector.axes;
        Self::from_planes((0..8).map(|side| {
            let i = side / 2;
            let direction = right * ACROSS[i] + up * UP[i];
            let normal = match side % 2 {
                0 => direction - forward * (window.low[i] - projector.snap),
                _ => forward * (window.high[i] + projector.snap) - direction,
            };
            let plane = Plane::through(projector.eye, normal);
            Plane { offset: plane.offset + projector.margin, ..plane }
        }))
    }
}
