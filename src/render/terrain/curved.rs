//! What the shaders need to lay a terrain on its planet.

use glam::{DMat4, DVec3, DVec4, Mat4, Vec2, Vec3, Vec4};

use crate::geo::Surface;
use crate::render::uniforms::uniform;
use crate::terrain::{Patch, PatchVertex};
use crate::world::terrain::Curved;

/// `curved_mesh.wgsl` explains the fields.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct CurvedVertex {
    own: PatchVertex,
    high: Vec3,
    low: [i16; 4],
    eighth: [i16; 4],
}

impl CurvedVertex {
    pub const LAYOUT: wgpu::VertexBufferLayout<'static> = wgpu::VertexBufferLayout {
        array_stride: size_of::<Self>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Uint32, 1 => Float32, 4 => Float32x3, 5 => Snorm16x4, 6 => Snorm16x4],
    };

    pub fn of(patch: &Patch, surface: &Surface) -> Vec<Self> {
        let step = 1 << patch.tile.level;
        // With one more each way, for the tangents at the last.
        let mut lattice = surface.lattice(patch.tile.origin(), step, patch.tile.samples() / step + 2);
        let (is_wide, per_metre) = (surface.is_wide(), (surface.spacing * f64::from(step)).recip());
        let fixed = |value: DVec4| (value * f64::from(i16::MAX)).to_array().map(|value| value as i16);
        let vertices = patch.vertices.iter().map(|&own| {
            let [x, y] = own.steps.map(usize::from);
            let foot = lattice.foot([x, y]);
            let (high, low) = split(foot);
            let mut tangent = DVec4::ZERO;
            if is_wide {
                let along_x = (lattice.foot([x + 1, y]) - foot) * per_metre.x;
                tangent = along_x.extend(lattice.foot([x, y + 1]).distance(foot) * per_metre.y);
            }
            Self { own, high, low: fixed(low.extend(0.0) * 2.0), eighth: fixed(tangent / 8.0) }
        });
        vertices.collect()
    }
}

/// A point as single precision rounds it, and the rest.
fn split(point: DVec3) -> (Vec3, DVec3) {
    (point.as_vec3(), point - point.as_vec3().as_dvec3())
}

uniform!(Curvature {
    level_from_planet: [Vec4; 3],
    eye_high: Vec3,
    lift: f32,
    eye_low: Vec3,
    radius: f32,
    tangent: Vec4,
    radii: Vec2,
    polar_stretch: f32,
    per_tangent: f32,
    grid_x: Mat4,
    grid_z: Mat4,
});

impl Curvature {
    pub fn new(Curved { surface, frame, flattening }: &Curved) -> Self {
        let (eye_high, eye_low) = split(frame.eye);
        let [along_x, along_z] = surface.tangents(surface.middle());
        let [grid_x, grid_z] = flattening.map_or([DMat4::ZERO; 2], |fit| fit.coefficients).map(|all| all.as_mat4());
        Self {
            level_from_planet: [0, 1, 2].map(|axis| frame.level_from_planet.col(axis).as_vec3().extend(0.0)),
            eye_high,
            lift: frame.lift as f32,
            eye_low: eye_low.as_vec3(),
            radius: (frame.radius() + frame.height) as f32,
            tangent: (frame.level_from_planet * along_x).extend(along_z.length()).as_vec4(),
            radii: (frame.ellipsoid.curvature_radii(frame.place) + frame.height).as_vec2(),
            polar_stretch: (frame.ellipsoid.equatorial / frame.ellipsoid.polar).powi(2) as f32,
            per_tangent: flattening.map_or(0.0, |fit| fit.per_tangent as f32),
            grid_x,
            grid_z,
        }
    }
}
