//! Planes, and polygon clipping against one (Sutherland and Hodgman 1974).

use glam::{Affine3, Vec3};

/// The points where `normal · p + offset = 0`. The front is the side that the unit normal points to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Plane {
    /// Of unit length.
    pub normal: Vec3,
    /// How far the origin is in front of the plane.
    pub offset: f32,
}

impl Plane {
    /// The normal may have any length but zero, which gives a plane that nothing is behind.
    pub fn through(point: Vec3, normal: Vec3) -> Self {
        let normal = normal.normalize();
        Self { normal, offset: -normal.dot(point) }
    }

    /// Positive in front, negative behind.
    pub fn distance(self, point: Vec3) -> f32 {
        self.normal.dot(point) + self.offset
    }

    /// In the space of a mesh that stands at `transform`.
    pub(crate) fn seen_by(self, transform: Affine3) -> Self {
        let normal = transform.matrix3.transpose() * self.normal;
        Self { normal: normal.normalize(), offset: self.distance(transform.translation) / normal.length() }
    }

    /// Replaces `kept` with the part of a convex polygon that is on or in front of the plane.
    pub fn clip(self, polygon: &[Vec3], kept: &mut Vec<Vec3>) {
        kept.clear();
        for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let (start, end) = (self.distance(from), self.distance(to));
            if start >= 0.0 {
                kept.push(from);
            }
            if start * end < 0.0 {
                kept.push(from.lerp(to, start / (start - end)));
            }
        }
    }
}
