//! What the split criterion must know of a terrain that lies on a planet.
//!
//! A flat triangle sags below the curved ground by an amount that depends on its level alone. That is added to each
//! stored delta, so bounds stay nested and stored tiles stay valid. Distances are still taken on the flat grid, but
//! scaled so that they are never more than the true ones.

use std::sync::Arc;

use glam::{DVec2, DVec3, Vec2, Vec3Swizzles};

use super::pyramid::Terrain;
use crate::geo::Surface;

/// In radians. A node that spans more is always split, since the bounds here are those of a gentle curve.
const WIDEST_NODE: f64 = 0.4;
/// Scales are rounded down in this many steps to a doubling, so that a mesh stands while the eye moves.
const SCALE_STEPS: f64 = 64.0;

pub(super) struct Curvature {
    surface: Arc<Surface>,
    /// The lowest and highest ground, as it is shown.
    heights: [f64; 2],
    refraction: f64,
}

/// Makes level distances on the grid no more than true ones, around one eye.
///
/// On a sphere, distance² = Δheight² + (1 + h₁/R)(1 + h₂/R) chord². Along any path of length r from the eye, the
/// grid's scale is at least s − κr, and by Cauchy and Schwarz its effect on the squared length is then at least
/// s² − sκr. A vertex's reach serves as r. A parent reaches farther, so it gets the smaller scale, and stays on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Metric {
    /// Along x and z.
    pub scale_squared: Vec2,
    /// What each metre of reach takes off that.
    pub falloff: Vec2,
    /// Along x, to where the eye is again on the other side of the seam.
    pub lap: f32,
}

impl Curvature {
    pub fn new(terrain: &Terrain, surface: Arc<Surface>, exaggeration: f64, refraction: f64) -> Self {
        let heights = [terrain.summary.min, terrain.summary.max].map(|height| f64::from(height) * exaggeration);
        Self { surface, heights, refraction }
    }

    /// In metres, of the triangles that a vertex of this level splits. Refraction curves the ground the other way, and
    /// is counted on top.
    pub fn sag(&self, level: u32) -> f64 {
        let side = f64::from(level + 1).exp2();
        if side * self.surface.distortion.turn > WIDEST_NODE {
            return f64::INFINITY;
        }
        self.surface.sag(side, self.heights) * (1.0 + self.refraction)
    }

    pub fn metric(&self, eye: DVec3) -> Metric {
        let Surface { ellipsoid, spacing, lap, distortion, .. } = &*self.surface;
        let sample = eye.xz() / spacing;
        let radius = ellipsoid.polar.powi(2) / ellipsoid.equatorial;
        let raised = |height: f64| (1.0 + height / radius).max(0.0);
        let exact = self.surface.least_scale(sample) * (raised(eye.y) * raised(self.heights[0])).sqrt();
        let scale = exact.map(|scale| ((scale.min(4.0).log2() * SCALE_STEPS).floor() / SCALE_STEPS).exp2());
        // The second term covers paths beyond the border, and a chord's being shorter than its arc.
        let gradient = 1.05 * (distortion.scale_gradient + 1.1 * distortion.largest_scale.max(DVec2::ONE) / radius);
        let side = if sample.x < self.surface.middle().x { 1.0 } else { -1.0 };
        Metric {
            scale_squared: (scale * scale).as_vec2(),
            falloff: (scale * gradient).as_vec2(),
            lap: lap.map_or(0.0, |columns| (columns * spacing.x * side) as f32),
        }
    }
}
