//! A box in the world's own coordinates, which need double precision.

use glam::{DAffine3, DVec3};

use super::Aabb;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorldBox {
    pub min: DVec3,
    pub max: DVec3,
}

impl WorldBox {
    /// `local` is relative to `origin`.
    pub fn at(origin: DVec3, local: Aabb) -> Self {
        Self { min: origin + local.min.as_dvec3(), max: origin + local.max.as_dvec3() }
    }

    /// The box around one that has been moved, turned or scaled.
    pub fn around(transform: DAffine3, own: Aabb) -> Self {
        let [min, max] = [own.min, own.max].map(|corner| corner.as_dvec3());
        let centre = transform.transform_point3(min.midpoint(max));
        let half = transform.matrix3.abs() * (max - min) / 2.0;
        Self { min: centre - half, max: centre + half }
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn centre(self) -> DVec3 {
        self.min.midpoint(self.max)
    }

    pub fn size(self) -> DVec3 {
        self.max - self.min
    }

    /// Zero inside it.
    pub fn distance(self, point: DVec3) -> f64 {
        point.distance(point.clamp(self.min, self.max))
    }
}
