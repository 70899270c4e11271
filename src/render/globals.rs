//! What every shader knows of the camera and the daylight. `common.wgsl` explains the fields.

use glam::{Mat4, UVec2, Vec2, Vec2Swizzles, Vec3, Vec3Swizzles, Vec4};

use super::backdrop::shadow_rectangle;
use super::gpu::{Gpu, SAMPLER, UNIFORM, texture_binding};
use super::refinement::Effort;
use super::shadows::ShadowMaps;
use super::sky::{Sky, SkyLighting};
use super::uniforms::uniform;
use crate::config::Background;
use crate::geometry::Aabb;
use crate::world::{Frame, ViewFrame};

uniform!(Globals {
    clip_from_offset: Mat4,
    forward: Vec3,
    near: f32,
    right: Vec3,
    far: f32,
    up: Vec3,
    altitude: f32,
    sun: Vec3,
    curvature: f32,
    sunlight: Vec3,
    horizon: f32,
    skylight: Vec3,
    limb: f32,
    sun_disc: Vec3,
    lamp: f32,
    gas_extinction: Vec3,
    dust_extinction: f32,
    background: Vec4,
    models: Vec4,
    tile: Vec4,
    floor_shadow: Vec4,
    thinning: Vec2,
    pixel: Vec2,
    sun_side: Vec2,
    lamp_falloff: f32,
    brightness: f32,
    noise: Vec2,
    shows_sky: u32,
    floor: f32,
    occlusion: f32,
    ink_scale: f32,
    first_pixel: Vec2,
    parallel_depth: f32,
    parallel_radius: f32,
    spare: [u32; 2],
});

impl Globals {
    /// For a picture of `size` pixels, which in a draft is less than the view's.
    pub fn new(frame: &Frame, seen: &ViewFrame, daylight: &SkyLighting, size: UVec2, effort: Effort) -> Self {
        let ViewFrame { view, models, debug, sun, planet, .. } = seen;
        let (lens, eye) = (view.lens(), view.camera.eye);
        let rotation = view.camera.world_from_view().as_quat();
        let (tile, is_parallel) = (view.tile(), view.parallel.is_some());
        let spread = (view.size.as_dvec2() / 2.0 * view.pixel_size()).as_vec2();
        let share = tile.size.as_vec2() / view.size.as_vec2();
        // All the rays of a parallel view would meet the sky at one point.
        let background = match frame.daylight.background {
            Background::Sky if is_parallel => Background::White,
            background => background,
        };

        // Flat ground's units may be anything. Its air is scaled to give it depth, and yet show its far side.
        let span = frame.bounds.size().length();
        let air_scale = if planet.is_some() { 1.0 } else { (span.clamp(20e3, 80e3) / span).min(6.0) as f32 };
        let haze = if is_parallel { 0.0 } else { frame.daylight.haze as f32 * air_scale };
        let shift = effort.jitter() * Vec2::new(2.0, -2.0) / size.as_vec2();
        let corners = models.iter().flat_map(|model| {
            model
                .bounds
                .corners()
                .map(|corner| model.offset_from_model(eye).transform_point3(corner.as_dvec3()).as_vec3())
        });
        let around = Aabb::around(corners);
        let clip_from_offset = Mat4::from_translation(shift.extend(0.0)) * view.clip_from_offset().as_mat4();
        Self {
            clip_from_offset,
            forward: rotation * Vec3::NEG_Z,
            near: lens.near,
            right: rotation * Vec3::X * spread.x,
            far: if is_parallel { 1e30 } else { lens.far.min(1e30) },
            up: rotation * Vec3::Y * spread.y,
            altitude: if planet.is_some() { eye.y } else { eye.y - frame.bounds.min.y } as f32,
            sun: sun.as_vec3(),
            curvature: planet.map_or(0.0, f64::recip) as f32,
            sunlight: daylight.sunlight,
            horizon: daylight.horizon,
            skylight: daylight.skylight,
            limb: daylight.limb,
            sun_disc: daylight.sun_disc,
            gas_extinction: daylight.gas_extinction * haze,
            dust_extinction: daylight.dust_extinction * haze,
            background: background.colour(),
            thinning: air_scale / daylight.scale_heights,
            pixel: 2.0 * share / size.as_vec2(),
            sun_side: sun.xz().as_vec2().normalize_or(Vec2::X),
            // Over a room's length indoors, and hardly at all across a model seen from outside.
            lamp_falloff: models.first().map_or(0.0, |model| {
                let size = (model.matrix.as_mat3() * model.bounds.size()).length();
                let distance = model.distance(eye) as f32;
                0.45 / (size.sqrt().min(size).min(9.0) * 0.5 + 2.0 * distance)
            }),
            brightness: if debug.lines.len() > 8 { 0.5 } else { 1.0 },
            shows_sky: (background == Background::Sky).into(),
            models: around.centre().extend(around.size().length() * 0.6),
            noise: effort.jitter().yx(),
            floor: around.min.y,
            floor_shadow: shadow_rectangle(around, effort.sun(*sun).as_vec3(), clip_from_offset),
            lamp: frame.daylight.exposure.exp2() as f32,
            occlusion: frame.daylight.ambient_occlusion as f32,
            tile: (view.off_axis(tile.centre()).as_vec2() / spread - shift * share, share).into(),
            first_pixel: tile.first.as_vec2(),
            parallel_depth: if is_parallel { (view.far - view.near) as f32 } else { 0.0 },
            parallel_radius: view.parallel.map_or(0.0, |parallel| parallel.radius as f32),
            ink_scale: (frame.ink_scale as f32 * size.y as f32 / tile.size.y as f32)
                .max(frame.ink_scale.min(1.0) as f32),
            spare: [0; 2],
        }
    }
}

/// Group 0: the globals, the sky's table and the shadow maps.
pub(super) struct SharedBindings {
    pub layout: wgpu::BindGroupLayout,
    globals: wgpu::Buffer,
    sampler: wgpu::Sampler,
}

impl SharedBindings {
    pub fn new(gpu: &Gpu) -> Self {
        let table = texture_binding(true, wgpu::TextureViewDimension::D2);
        let maps = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Depth,
            view_dimension: wgpu::TextureViewDimension::D2Array,
            multisampled: false,
        };
        let comparer = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison);
        Self {
            layout: gpu.layout("globals", &[UNIFORM, table, SAMPLER, UNIFORM, maps, comparer]),
            globals: gpu.empty_buffer("globals", wgpu::BufferUsages::UNIFORM, size_of::<Globals>()),
            sampler: gpu.sampler("tables", wgpu::AddressMode::ClampToEdge, false),
        }
    }

    /// For all that is submitted from now on.
    pub fn write(&self, gpu: &Gpu, globals: &Globals) {
        gpu.queue.write_buffer(&self.globals, 0, bytemuck::bytes_of(globals));
    }

    pub fn bind(&self, gpu: &Gpu, sky: &Sky, shadows: &ShadowMaps, maps: &wgpu::TextureView) -> wgpu::BindGroup {
        use wgpu::BindingResource::{Sampler, TextureView};
        let resources = [
            self.globals.as_entire_binding(),
            TextureView(&sky.table),
            Sampler(&self.sampler),
            shadows.uniform.as_entire_binding(),
            TextureView(maps),
            Sampler(&shadows.sampler),
        ];
        gpu.bind("globals", &self.layout, resources)
    }
}
