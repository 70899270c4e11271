//! Boxes for a mesh that lies on a planet.

use std::sync::OnceLock;

use glam::{DVec3, Mat3A, Vec2, Vec3, Vec3A, Vec3Swizzles};

use crate::geo::{LevelFrame, Surface};
use crate::geometry::Aabb;
use crate::terrain::Patch;
use crate::terrain::horizon::Extent;

/// Those of one patch, each made when it is first needed. They depend on neither the eye nor the exaggeration.
#[derive(Default)]
pub(super) struct Slabs {
    whole: OnceLock<Slab>,
    blocks: OnceLock<Box<[Slab]>>,
}

impl Slabs {
    pub fn whole(&self, surface: &Surface, patch: &Patch) -> &Slab {
        self.whole.get_or_init(|| Slab::new(surface, patch, patch.bounds, 0))
    }

    pub fn blocks(&self, surface: &Surface, patch: &Patch) -> &[Slab] {
        let slab = |bounds: Aabb| {
            let first = bounds.min.xz().as_uvec2();
            Slab::new(surface, patch, bounds, first.x | first.y)
        };
        self.blocks.get_or_init(|| patch.blocks.iter().map(|block| slab(block.bounds)).collect())
    }
}

/// A box of the grid, laid on the plane that touches the ellipsoid under its middle.
pub(super) struct Slab {
    /// In planet space.
    middle: DVec3,
    /// Half its width, the vertical, and half its length.
    axes: Mat3A,
    heights: [f32; 2],
    /// How far the ground may be from that: at height zero, and further for each metre of height.
    stray: f32,
    lean: f32,
}

impl Slab {
    /// The box is of a node whose size divides `alignment`, cut back to the grid.
    fn new(surface: &Surface, patch: &Patch, bounds: Aabb, alignment: u32) -> Self {
        let [first, last] = [bounds.min, bounds.max].map(|corner| corner.xz().as_uvec2());
        let middle = (first + last).as_dvec2() / 2.0;
        let half = (last - first).as_dvec2() / 2.0 * surface.spacing;
        let ([x, z], up) = (surface.tangents(middle), surface.up(middle));
        // Triangles that run past the border sag as those of the whole node do.
        let is_cut = last.cmpge(surface.size - 1).any();
        let overhang = if is_cut { 1 << (alignment | patch.tile.samples()).trailing_zeros() } else { 0 };
        let sides = [(last - first).max_element(), overhang].map(f64::from);
        Self {
            middle: surface.ellipsoid.foot(up),
            axes: Mat3A::from_cols((x * half.x).as_vec3a(), up.as_vec3a(), (z * half.y).as_vec3a()),
            heights: [bounds.min.y, bounds.max.y],
            stray: (surface.sag(sides[0], [0.0; 2]) + 2.0 * surface.sag(sides[1], [0.0; 2])) as f32,
            lean: (surface.distortion.turn * (sides[0] / 2.0 + sides[1])) as f32,
        }
    }

    /// Around the eye.
    pub fn seen_from(&self, frame: &LevelFrame, exaggeration: f64) -> Extent {
        let axes = Mat3A::from(frame.level_from_planet.as_mat3()) * self.axes;
        let [low, high] = self.heights.map(|height| f64::from(height) * exaggeration);
        let foot = frame.level_from_planet * (self.middle - frame.eye);
        let centre = (foot + axes.y_axis.as_dvec3() * low.midpoint(high)).as_vec3a();
        let tallest = low.abs().max(high.abs()) as f32;
        let rounding = 8.0 * f32::EPSILON * (centre.abs().max_element() + tallest);
        let stray = self.stray + self.lean * tallest + rounding;
        let margin = (axes.y_axis * ((high - low) / 2.0) as f32).abs() + stray;
        let half = axes.x_axis.abs() + axes.z_axis.abs() + margin;
        let [mut min, mut max] = [centre - half, centre + half];
        let [near, far] = [min.max(-max).max(Vec3A::ZERO), min.abs().max(max.abs())].map(|to| to.xz().length_squared());
        min.y += frame.lift as f32 * near;
        max.y += frame.lift as f32 * far;

        // The parallelogram that is left when each side has been moved in by the margin.
        let [x, z] = [axes.x_axis.xz(), axes.z_axis.xz()];
        let kept = 1.0 - margin.xz().length() * Vec2::new(z.length(), x.length()) / x.perp_dot(z).abs();
        let [x, z] = [x * kept.x, z * kept.y];
        let is_level = axes.y_axis.y > 0.9 && kept.x > 0.0 && kept.y > 0.0;
        let covered = is_level.then(|| [x + z, x - z, z - x, -x - z].map(|corner| centre.xz() + corner));
        Extent { bounds: Aabb { min: Vec3::from(min), max: Vec3::from(max) }, covered }
    }
}

/// A ball that lies wholly under a globe's ground, and so hides its far side.
pub(super) struct Core {
    /// From the eye, in radii.
    centre: DVec3,
    radius: f64,
}

impl Core {
    /// `lowest` is the height of the lowest ground. A mesh may lie under that by `error` for each metre of distance.
    pub fn new(frame: &LevelFrame, lowest: f64, error: f64) -> Option<Self> {
        let radius = frame.ellipsoid.polar + lowest.min(0.0) - error * frame.eye.length();
        let centre = frame.level_from_planet * -frame.eye / radius;
        (radius > 0.0 && centre.length() > 1.0).then_some(Self { centre, radius })
    }

    /// Whether a box around the eye is within the ball's outline, and behind it.
    pub fn hides(&self, bounds: Aabb) -> bool {
        let horizon_squared = self.centre.length_squared() - 1.0;
        bounds.corners().into_iter().all(|corner| {
            let corner = corner.as_dvec3() / self.radius;
            let along = corner.dot(self.centre);
            along > horizon_squared && along * along > horizon_squared * corner.length_squared()
        })
    }
}
