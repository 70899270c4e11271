//! From a point in view back to the grid, for shading that has only depths to go by.
//!
//! A point's direction from the planet's centre of curvature doesn't depend on its height. Over a region, its place on
//! the grid is a smooth function of that direction, which a bicubic matches to a small part of a pixel.

use glam::{DMat4, DVec2, DVec3, DVec4, Vec3Swizzles};

use crate::geo::{LevelFrame, Surface};

/// In radians, as seen from the eye.
const TOLERANCE: f64 = 2.5e-4;
/// Chebyshev's, which keep the largest error least.
const NODES: [f64; 4] = [-0.923_879_5, -0.382_683_4, 0.382_683_4, 0.923_879_5];

#[derive(Clone, Copy)]
pub struct Flattening {
    /// Makes the tangents of the direction, east and south, run from −1 to 1.
    pub per_tangent: f64,
    /// For metres from the eye along the grid's x and z: (1, e, e², e³) · matrix × (1, s, s², s³).
    pub coefficients: [DMat4; 2],
}

fn powers(value: f64) -> DVec4 {
    DVec4::new(1.0, value, value * value, value.powi(3))
}

impl Flattening {
    /// `eye` is on the flat grid. `None` if the grid is too wide or too far away.
    pub fn fit(surface: &Surface, frame: &LevelFrame, eye: DVec3) -> Option<Self> {
        if surface.is_wide() {
            return None;
        }
        let under_eye = LevelFrame::new(frame.ellipsoid, frame.place, 0.0, 0.0);
        let radii = frame.ellipsoid.curvature_radii(frame.place);
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE].map(|corner| {
            let sample = corner * (surface.size - 1).as_dvec2();
            let offset = under_eye.offset(surface.point(sample, 0.0));
            (offset.xz() / (radii + offset.y), sample * surface.spacing - eye.xz())
        });
        let widest = corners.iter().map(|(tangents, _)| tangents.abs().max_element()).fold(1e-5, f64::max);

        let mut values = [DMat4::ZERO; 2];
        for (east, south) in (0..4).flat_map(|east| (0..4).map(move |south| (east, south))) {
            let tangents = DVec2::new(NODES[east], NODES[south]) * widest;
            let drop = frame.radius() * ((1.0 + tangents.length_squared()).sqrt().recip() - 1.0);
            let level = tangents * (radii + drop);
            let (place, _) = under_eye.locate(DVec3::new(level.x, drop, level.y));
            let on_grid = (surface.flat_point(place, 0.0)? - eye).xz();
            values[0].col_mut(south)[east] = on_grid.x;
            values[1].col_mut(south)[east] = on_grid.y;
        }
        let inverse = DMat4::from_cols_array_2d(&NODES.map(|node| powers(node).to_array())).inverse();
        let mut coefficients = values.map(|values| inverse.transpose() * values * inverse);
        // What is under the eye must be exact, however small a pixel is there.
        coefficients.iter_mut().for_each(|matrix| matrix.x_axis.x = 0.0);

        let is_true = corners.iter().all(|&(tangents, on_grid)| {
            let [east, south] = (tangents / widest).to_array().map(powers);
            let found = DVec2::from(coefficients.map(|matrix| east.dot(matrix * south)));
            found.distance(on_grid) <= TOLERANCE * on_grid.length().max(1.0)
        });
        is_true.then_some(Self { per_tangent: widest.recip(), coefficients })
    }
}
