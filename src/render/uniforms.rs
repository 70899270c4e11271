//! The structs that the shaders read. Their fields are explained there, and a test checks their offsets.

use glam::{DVec2, DVec3, IVec2, Mat4, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::config::Style;
use crate::terrain::Voids;
use crate::terrain::shading::{ClipLevel, Clipmap, PAGE_SIDE};
use crate::world::terrain::palette::STEEPEST_DEGREES;
use crate::world::{Frame, TerrainDraw, ViewFrame};

macro_rules! uniform {
    ($name:ident { $($field:ident: $type:ty,)* }) => {
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        pub(super) struct $name { $(pub $field: $type,)* }

        #[cfg(test)]
        impl $name {
            pub const OFFSETS: &[(&str, usize)] = &[$((stringify!($field), std::mem::offset_of!($name, $field)),)*];
        }
    };
}

uniform!(Globals {
    clip_from_offset: Mat4,
    forward: Vec3,
    near: f32,
    right: Vec3,
    far: f32,
    up: Vec3,
    haze: f32,
    sun: Vec3,
    haze_thinning: f32,
    sunlight: Vec3,
    skylight: f32,
    lamp_falloff: f32,
    brightness: f32,
    pixel: Vec2,
});

impl Globals {
    /// For a picture of `size` pixels, which in a draft is less than the view's.
    pub fn new(frame: &Frame, ViewFrame { view, models, debug, .. }: &ViewFrame, size: UVec2) -> Self {
        let lens = view.lens();
        let (low, high) = (frame.bounds.min, frame.bounds.max);
        let rotation = view.camera.world_from_view().as_quat();
        let (fov, aspect) = (view.fov.to_radians() as f32, lens.spread.x / lens.spread.y);
        let projection = glam::camera::rh::proj::directx::perspective_infinite_reverse(fov, aspect, lens.near);

        // The air is as clear as it must be to show the far side, and thins upwards so that maps from above stay true.
        let span = low.distance(high).max(2000.0);
        let layer = (high.y - low.y).max(span * 0.06);
        let is_map = frame.look.style != Style::Natural;
        let thinning = (-((view.camera.eye.y - low.y) / layer).clamp(0.0, 25.0)).exp();
        let haze = frame.daylight.haze * if is_map { 0.4 } else { 1.5 } / span.max(20_000.0).min(span * 3.0) * thinning;

        // A low sun has come through more air, which takes its blue.
        let sun = frame.daylight.sun().as_vec3();
        let sunlight = (Vec3::new(-0.035, -0.075, -0.15) / (sun.y + 0.06)).exp() * 2.25;
        Self {
            clip_from_offset: projection * Mat4::from_quat(rotation.inverse()),
            forward: rotation * Vec3::NEG_Z,
            near: lens.near,
            right: rotation * Vec3::X * lens.spread.x,
            far: lens.far.min(1e30),
            up: rotation * Vec3::Y * lens.spread.y,
            haze: haze as f32,
            sun,
            haze_thinning: layer.max((view.camera.eye.y - low.y) / 25.0).recip() as f32,
            sunlight,
            // Over a room's length indoors, and hardly at all across a model seen from outside.
            lamp_falloff: models.first().map_or(0.0, |model| {
                let size = model.bounds.size().length();
                let distance = model.bounds.distance_squared((view.camera.eye - model.origin).as_vec3()).sqrt();
                0.45 / (size.sqrt().min(size).min(9.0) * 0.5 + 2.0 * distance)
            }),
            brightness: if debug.lines.len() > 8 { 0.5 } else { 1.0 },
            pixel: 2.0 / size.as_vec2(),
            skylight: (0.55 + sun.y * 1.5).min(1.0),
        }
    }
}

uniform!(TerrainUniforms {
    eye_sample: IVec2,
    light_scale: Vec2,
    eye_rest: Vec3,
    shadows: f32,
    scale: Vec3,
    valley_shading: f32,
    light_origin: Vec2,
    noise_origin: Vec2,
    noise_scale: f32,
    low: f32,
    high: f32,
    snow_line: f32,
    alpine_belt: f32,
    contour_interval: f32,
    water_level: f32,
    steepest: f32,
    far_border: Vec2,
    bridge_marking: Vec2,
    ramp: [Vec4; 8],
});

/// Samples across one repeat of the detail noise.
const NOISE_SAMPLES: f64 = 640.0;
const BRIDGE_MARKING: Vec2 = Vec2::new(0.45, 0.7);

impl TerrainUniforms {
    /// `eye` is relative to the terrain's origin.
    pub fn new(frame: &Frame, TerrainDraw { terrain, scale, shading, palette, .. }: &TerrainDraw, eye: DVec3) -> Self {
        let grid = &terrain.grid;
        let eye_sample = (eye.xz() / grid.spacing).round().clamp(DVec2::ZERO, grid.size.as_dvec2());
        let nearest = eye_sample * grid.spacing;
        let light_size = shading.light.size.as_vec2();
        let noise_scale = (NOISE_SAMPLES * grid.mean_spacing()).recip();
        Self {
            eye_sample: eye_sample.as_ivec2(),
            light_scale: (light_size * (1 << shading.light.level) as f32).recip(),
            eye_rest: (eye - DVec3::new(nearest.x, 0.0, nearest.y)).as_vec3(),
            shadows: frame.daylight.shadows.into(),
            scale: scale.as_vec3(),
            valley_shading: frame.daylight.valley_shading as f32,
            light_origin: 0.5 / light_size,
            noise_origin: (eye.xz() * noise_scale).fract_gl().as_vec2(),
            noise_scale: noise_scale as f32,
            low: palette.low,
            high: palette.high,
            snow_line: palette.snow_line,
            alpine_belt: palette.alpine_belt,
            contour_interval: palette.contour_interval,
            water_level: frame.look.water_level.unwrap_or_default() as f32,
            steepest: STEEPEST_DEGREES.to_radians(),
            far_border: (grid.extent() - eye.xz()).as_vec2(),
            bridge_marking: if terrain.voids() == Voids::Bridged { BRIDGE_MARKING } else { Vec2::Y },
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
