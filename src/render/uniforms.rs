//! The structs that the shaders read. Their fields are explained there, and a test checks their offsets.

use glam::{DVec2, DVec3, IVec2, Vec2, Vec3, Vec3Swizzles, Vec4};

use super::terrain::Curvature;
use crate::terrain::shading::{ClipLevel, Clipmap, PAGE_SIDE, PAGE_STEP};
use crate::world::TerrainDraw;

macro_rules! uniform {
    ($name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub(in crate::render) struct $name { $(pub $field: $type,)* }

        #[cfg(test)]
        impl $name {
            pub const OFFSETS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!($name, $field)),)*];
        }
    };
}
pub(super) use uniform;

uniform!(TerrainUniforms {
    eye_sample: IVec2,
    last_sample: IVec2,
    eye_rest: Vec3,
    stencil: u32,
    scale: Vec4,
    ramp: [Vec4; 8],
    curvature: Curvature,
});

impl TerrainUniforms {
    pub fn new(TerrainDraw { terrain, eye, scale, curved, palette, .. }: &TerrainDraw, stencil: u32) -> Self {
        let grid = &terrain.grid;
        let eye_sample = (eye.xz() / grid.spacing).round().clamp(DVec2::ZERO, grid.size.as_dvec2());
        let nearest = eye_sample * grid.spacing;
        Self {
            eye_sample: eye_sample.as_ivec2(),
            last_sample: grid.size.as_ivec2() - 1,
            eye_rest: (eye - DVec3::new(nearest.x, 0.0, nearest.y)).as_vec3(),
            stencil,
            scale: scale.as_vec3().extend(0.0),
            ramp: palette.ramp.map(|colour| colour.extend(1.0)),
            curvature: curved.as_ref().map_or(bytemuck::Zeroable::zeroed(), Curvature::new),
        }
    }
}

uniform!(ClipmapTable {
    texel_x: Vec3,
    per_reach: f32,
    texel_y: Vec3,
    top_level: f32,
    focus: Vec3,
    lap: f32,
    scale: Vec2,
    per_atlas_texel: Vec2,
    first_texel: Vec2,
    last_texel: Vec2,
    levels: [[Vec4; 2]; 26],
});

impl ClipmapTable {
    pub fn new(clipmap: &Clipmap, eye: DVec3) -> Self {
        let rows = clipmap.texel_from_world.matrix2.transpose();
        let at_eye = clipmap.texel_from_world.transform_point2(eye.xz());
        let last = (clipmap.size - 1).as_dvec2();
        let anchor = at_eye.round().clamp(DVec2::ZERO, last);
        let clip_level = |level: usize| {
            let Some(ClipLevel { origin, size }) = clipmap.levels.get(level) else { return [Vec4::ONE; 2] };
            let shrink = (-(level as f64)).exp2();
            let in_window = anchor * shrink % (size * PAGE_STEP).as_dvec2();
            [(origin.as_vec2(), size.as_vec2()).into(), (in_window.as_vec2(), shrink as f32, 0.0).into()]
        };
        Self {
            texel_x: rows.x_axis.extend(at_eye.x - anchor.x).as_vec3(),
            per_reach: clipmap.reach.recip() as f32,
            texel_y: rows.y_axis.extend(at_eye.y - anchor.y).as_vec3(),
            top_level: (clipmap.levels.len() - 1) as f32,
            focus: (clipmap.focus.eye - eye).as_vec3(),
            lap: clipmap.focus.lap.unwrap_or_default() as f32,
            scale: clipmap.focus.scale.as_vec2(),
            per_atlas_texel: (clipmap.atlas_size() * PAGE_SIDE).as_vec2().recip(),
            first_texel: -anchor.as_vec2(),
            last_texel: (last - anchor).as_vec2(),
            levels: std::array::from_fn(clip_level),
        }
    }
}
