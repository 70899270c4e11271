//! What every shader knows of the camera and the daylight. `common.wgsl` explains the fields.

use glam::{Mat4, UVec2, Vec2, Vec3, Vec3Swizzles, Vec4};

use super::sky::Daylight;
use super::uniforms::uniform;
use crate::config::Background;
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
    daylight_varies: u32,
    gas_extinction: Vec3,
    dust_extinction: f32,
    background: Vec4,
    thinning: Vec2,
    pixel: Vec2,
    sun_side: Vec2,
    lamp_falloff: f32,
    brightness: f32,
    shows_sky: u32,
    spare: [u32; 3],
});

impl Globals {
    /// For a picture of `size` pixels, which in a draft is less than the view's.
    pub fn new(frame: &Frame, seen: &ViewFrame, daylight: &Daylight, size: UVec2) -> Self {
        let ViewFrame { view, models, debug, sun, planet, .. } = seen;
        let (lens, eye) = (view.lens(), view.camera.eye);
        let rotation = view.camera.world_from_view().as_quat();
        let (fov, aspect) = (view.fov.to_radians() as f32, lens.spread.x / lens.spread.y);
        let projection = glam::camera::rh::proj::directx::perspective_infinite_reverse(fov, aspect, lens.near);

        // Flat ground's units may be anything. Its air is scaled to give it depth, and yet show its far side.
        let span = frame.bounds.size().length();
        let air_scale = if planet.is_some() { 1.0 } else { (span.clamp(20e3, 80e3) / span).min(6.0) as f32 };
        let haze = frame.daylight.haze as f32 * air_scale;
        let is_wide = planet.is_some() && span.max(eye.y * 4.0) > 300e3;
        Self {
            clip_from_offset: projection * Mat4::from_quat(rotation.inverse()),
            forward: rotation * Vec3::NEG_Z,
            near: lens.near,
            right: rotation * Vec3::X * lens.spread.x,
            far: lens.far.min(1e30),
            up: rotation * Vec3::Y * lens.spread.y,
            altitude: if planet.is_some() { eye.y } else { eye.y - frame.bounds.min.y } as f32,
            sun: sun.as_vec3(),
            curvature: planet.map_or(0.0, f64::recip) as f32,
            sunlight: daylight.sunlight,
            horizon: daylight.horizon,
            skylight: daylight.skylight,
            limb: daylight.limb,
            sun_disc: daylight.sun_disc,
            daylight_varies: (is_wide || (frame.has_terrain && sun.y < 0.2)).into(),
            gas_extinction: daylight.gas_extinction * haze,
            dust_extinction: daylight.dust_extinction * haze,
            background: frame.daylight.background.colour(),
            thinning: air_scale / daylight.scale_heights,
            pixel: 2.0 / size.as_vec2(),
            sun_side: sun.xz().as_vec2().normalize_or(Vec2::X),
            // Over a room's length indoors, and hardly at all across a model seen from outside.
            lamp_falloff: models.first().map_or(0.0, |model| {
                let size = model.bounds.size().length();
                let distance = model.bounds.distance_squared(model.own(eye).as_vec3()).sqrt();
                0.45 / (size.sqrt().min(size).min(9.0) * 0.5 + 2.0 * distance)
            }),
            brightness: if debug.lines.len() > 8 { 0.5 } else { 1.0 },
            shows_sky: (frame.daylight.background == Background::Sky).into(),
            spare: [0; 3],
        }
    }
}
