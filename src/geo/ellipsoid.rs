//! A planet's shape, and places on it.

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};

/// Geodetic, in degrees north and east: on WGS 84, or on another planet's own ellipsoid.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub latitude: f64,
    pub longitude: f64,
}

impl Place {
    /// Where the vertical is `up`, which need not be of unit length.
    pub fn under(up: DVec3) -> Self {
        Self { latitude: up.z.atan2(up.xy().length()).to_degrees(), longitude: up.y.atan2(up.x).to_degrees() }
    }

    /// The vertical, in planet space.
    pub fn up(self) -> DVec3 {
        self.planet_from_level().y_axis
    }

    /// Its columns are east, up and south. At a pole, the longitude says which way those are.
    pub fn planet_from_level(self) -> DMat3 {
        let outward = DVec2::from_angle(self.longitude.to_radians());
        let (sine, cosine) = self.latitude.to_radians().sin_cos();
        DMat3::from_cols(outward.perp().extend(0.0), (outward * cosine).extend(sine), (outward * sine).extend(-cosine))
    }
}

/// By its radii, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ellipsoid {
    pub equatorial: f64,
    pub polar: f64,
}

impl Ellipsoid {
    pub const WGS_84: Self = Self { equatorial: 6_378_137.0, polar: 6_378_137.0 * (1.0 - 1.0 / 298.257_223_563) };

    pub fn is_earth(self) -> bool {
        (self.equatorial / Self::WGS_84.equatorial - 1.0).abs() < 0.01
    }

    /// Along the axes of planet space.
    pub fn radii(self) -> DVec3 {
        DVec3::new(self.equatorial, self.equatorial, self.polar)
    }

    /// The point of the ellipsoid whose vertical is `up`, which need not be of unit length.
    #[inline(always)]
    pub fn foot(self, up: DVec3) -> DVec3 {
        let stretched = up * self.radii();
        stretched * self.radii() / stretched.length()
    }

    /// In planet space.
    pub fn point(self, place: Place, height: f64) -> DVec3 {
        let up = place.up();
        self.foot(up) + up * height
    }

    /// The place under a point of planet space, and the height above it.
    pub fn locate(self, point: DVec3) -> (Place, f64) {
        let per_radius_squared = (self.radii() * self.radii()).recip();
        let mut up = (point * per_radius_squared).normalize_or(DVec3::Z);
        // Each round shrinks the error by about the flattening. A vertical crosses the axis at a point that barely
        // moves with the latitude, so the line from there is a better vertical.
        for _ in 0..6 {
            let foot = self.foot(up);
            let crossing = foot.z * (1.0 - (self.equatorial / self.polar).powi(2));
            let before = up;
            up = (point - DVec3::Z * crossing).normalize_or(up);
            if up.abs_diff_eq(before, 1e-12) {
                break;
            }
        }
        (Place::under(up), (point - self.foot(up)).dot(up))
    }

    /// The radii of curvature at a place, eastwards and southwards.
    pub fn curvature_radii(self, place: Place) -> DVec2 {
        let stretch = (place.up() * self.radii()).length();
        let eastwards = self.equatorial.powi(2) / stretch;
        DVec2::new(eastwards, eastwards * (self.polar / stretch).powi(2))
    }

    /// Of the sphere that fits best at a place.
    pub fn radius_at(self, place: Place) -> f64 {
        self.curvature_radii(place).element_product().sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_agree_with_the_textbook_formula_and_are_found_again() {
        let (earth, mut random) = (Ellipsoid::WGS_84, fastrand::Rng::with_seed(1));
        for turn in 0..500 {
            let latitude = if turn < 2 { 90.0 - 180.0 * f64::from(turn) } else { random.f64() * 180.0 - 90.0 };
            let place = Place { latitude, longitude: random.f64() * 360.0 - 180.0 };
            let height = 10_f64.powf(random.f64() * 8.0) - 11_000.0;

            let eccentricity_squared = 0.006_694_379_990_14;
            let (sine, cosine) = latitude.to_radians().sin_cos();
            let prime_vertical = 6_378_137.0 / (1.0 - eccentricity_squared * sine * sine).sqrt();
            let across = DVec2::from_angle(place.longitude.to_radians()) * (prime_vertical + height) * cosine;
            let expected = across.extend((prime_vertical * (1.0 - eccentricity_squared) + height) * sine);
            assert!(earth.point(place, height).distance(expected) < 1e-4);
            assert!((earth.curvature_radii(place).x - prime_vertical).abs() < 1e-4);

            let (found, found_height) = earth.locate(expected);
            assert!(found.up().distance(place.up()) < 1e-12 && (found_height - height).abs() < 1e-4, "{place:?}");
        }
    }
}
