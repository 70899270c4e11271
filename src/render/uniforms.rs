//! The structs that the shaders read. Their fields are explained there, and a test checks their offsets.

use glam::{DVec2, DVec3, IVec2, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::terrain::shading::{ClipLevel, Clipmap, PAGE_SIDE};
use crate::world::TerrainDraw;

macro_rules! uniform {
    ($name:ident { $($field:ident: $type:ty,)* }) => {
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
    far_border: Vec2,
    eye_rest: Vec4,
    scale: Vec4,
    ramp: [Vec4; 8],
});

impl TerrainUniforms {
    /// `eye` is relative to the terrain's origin.
    pub fn new(TerrainDraw { terrain, scale, palette, .. }: &TerrainDraw, eye: DVec3) -> Self {
        let grid = &terrain.grid;
        let eye_sample = (eye.xz() / grid.spacing).round().clamp(DVec2::ZERO, grid.size.as_dvec2());
        let nearest = eye_sample * grid.spacing;
        Self {
            eye_sample: eye_sample.as_ivec2(),
            far_border: (grid.extent() - eye.xz()).as_vec2(),
            eye_rest: (eye - DVec3::new(nearest.x, 0.0, nearest.y)).as_vec3().extend(0.0),
            scale: scale.as_vec3().extend(0.0),
            ramp: palette.ramp.map(|colour| colour.extend(1.0)),
        }
    }
}

uniform!(ClipmapTable {
    texel_x: Vec3,
    per_reach: f32,
    texel_y: Vec3,
    top_level: f32,
    focus: Vec4,
    last_texel: Vec2,
    per_atlas_texel: Vec2,
    levels: [Vec4; 20],
});

impl ClipmapTable {
    pub fn new(clipmap: &Clipmap, eye: DVec3) -> Self {
        let rows = clipmap.texel_from_world.matrix2.transpose();
        let at_eye = clipmap.texel_from_world.transform_point2(eye.xz());
        let clip_level = |level| {
            clipmap.levels.get(level).map_or(Vec4::ONE, |clip_level: &ClipLevel| {
                (clip_level.origin.as_vec2(), clip_level.size.as_vec2()).into()
            })
        };
        Self {
            texel_x: rows.x_axis.extend(at_eye.x).as_vec3(),
            per_reach: clipmap.reach.recip() as f32,
            texel_y: rows.y_axis.extend(at_eye.y).as_vec3(),
            top_level: (clipmap.levels.len() - 1) as f32,
            focus: (clipmap.focus - eye).as_vec3().extend(0.0),
            last_texel: (clipmap.size - 1).as_vec2(),
            per_atlas_texel: (clipmap.atlas_size() * PAGE_SIDE).as_vec2().recip(),
            levels: std::array::from_fn(clip_level),
        }
    }
}
