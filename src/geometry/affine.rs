//! Bounds on what an affine transform does to lengths and boxes.

use glam::{Affine3, DMat3, DVec3};

use super::Aabb;

/// No length grows by more than this. It is exact for a rotated scale, and otherwise Gershgorin's bound on the
/// largest singular value.
pub fn stretch(matrix: DMat3) -> f64 {
    ((matrix.transpose() * matrix).abs() * DVec3::ONE).max_element().sqrt()
}

impl Aabb {
    /// The box around this one as transformed (Arvo 1990).
    pub(crate) fn transformed(self, transform: Affine3) -> Self {
        let centre = transform.transform_point3(self.centre());
        let half = transform.matrix3.abs() * (self.size() * 0.5);
        let half = half + (centre.abs() + half) * f32::EPSILON;
        Self { min: centre - half, max: centre + half }
    }
}
