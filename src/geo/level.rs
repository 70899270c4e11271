//! The level frame at an eye, with the refraction that the eye sees.

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};

use super::{Ellipsoid, Place};

/// An *offset* is metres east, up and south of the eye, to where a point appears.
///
/// Light that bends with K times the planet's curvature makes a point at a level distance d appear K d² ÷ 2R higher.
/// So points are lifted by that, and lines of sight stay straight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LevelFrame {
    pub ellipsoid: Ellipsoid,
    pub place: Place,
    pub height: f64,
    /// In planet space.
    pub eye: DVec3,
    pub level_from_planet: DMat3,
    /// K ÷ 2R.
    pub lift: f64,
}

impl LevelFrame {
    pub fn new(ellipsoid: Ellipsoid, place: Place, height: f64, refraction: f64) -> Self {
        let level_from_planet = place.planet_from_level().transpose();
        let lift = refraction / (2.0 * ellipsoid.radius_at(place));
        Self { ellipsoid, place, height, eye: ellipsoid.point(place, height), level_from_planet, lift }
    }

    /// Of a point in planet space.
    pub fn offset(&self, point: DVec3) -> DVec3 {
        let straight = self.level_from_planet * (point - self.eye);
        straight + DVec3::Y * self.lift * straight.xz().length_squared()
    }

    /// The inverse of [`Self::offset`].
    pub fn point(&self, offset: DVec3) -> DVec3 {
        let straight = offset - DVec3::Y * self.lift * offset.xz().length_squared();
        self.eye + self.level_from_planet.transpose() * straight
    }

    /// The place under an offset, and the height above it.
    pub fn locate(&self, offset: DVec3) -> (Place, f64) {
        if offset.xz() == DVec2::ZERO {
            return (self.place, self.height + offset.y);
        }
        self.ellipsoid.locate(self.point(offset))
    }

    /// Of the sphere that fits the planet best under the eye.
    pub fn radius(&self) -> f64 {
        self.ellipsoid.radius_at(self.place)
    }
}
