//! Lines and tinted faces over the picture, which show faintly through whatever hides them.

use glam::{DVec3, Vec3};

use crate::geometry::Aabb;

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
    pub lines: Vec<[DebugVertex; 2]>,
    pub faces: Vec<[DebugVertex; 3]>,
}

impl DebugDraw {
    pub(super) fn new(eye: DVec3) -> Self {
        Self { eye, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.faces.is_empty()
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

    pub(super) fn cuboid(&mut self, origin: DVec3, bounds: Aabb, colour: Rgba) {
        let corners = bounds.corners().map(|corner| origin + corner.as_dvec3());
        for (i, axis) in (0..8).flat_map(|i| [(i, 1), (i, 2), (i, 4)]).filter(|(i, axis)| i & axis == 0) {
            self.line([corners[i], corners[i | axis]], colour);
        }
    }

    /// The edges of a pyramid.
    pub(super) fn cone(&mut self, apex: DVec3, base: &[DVec3], colour: Rgba) {
        self.outline(base, colour);
        base.iter().for_each(|&corner| self.line([apex, corner], colour));
    }
}
