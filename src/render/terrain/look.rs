//! What the ground's shader is told of its look. `relief.wgsl` explains the fields.

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, Mat4, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::config::{Look, Style};
use crate::geo::{LevelFrame, Place};
use crate::render::gpu::Gpu;
use crate::render::pipeline::{Phase, Variant};
use crate::render::target::Output;
use crate::render::uniforms::uniform;
use crate::terrain::Voids;
use crate::terrain::shading::{RIM_BEARINGS, Sea};
use crate::world::terrain::Curved;
use crate::world::terrain::palette::BELT;
use crate::world::{Frame, TerrainDraw};

/// The metres after which the solid noise repeats along its own axes, and after which every material does.
const NOISE_PERIOD: f64 = 20_000.0;
const CHART_PERIOD: f64 = 8192.0;
/// Materials lie on the level plane of the nearest place at these steps of latitude and longitude.
const CHART_DEGREES: f64 = 15.0;
/// How far a bridge's colour goes towards grey.
const BRIDGE_MARKING: f32 = 0.22;

uniform!(LookUniforms {
    noise_from_offset: Mat4,
    chart_from_offset: Mat4,
    pole: Vec3,
    noise_scale: f32,
    soil: Vec3,
    belt: f32,
    lines: Vec4,
    climate_from_sample: Vec4,
    splat_channels: [Vec4; 7],
    sea_centre: Vec2,
    grid_x: Vec2,
    goes_round: f32,
    curvature: f32,
    shadows: f32,
    valley_shading: f32,
    low: f32,
    high: f32,
    contour_interval: f32,
    water_level: f32,
    splat_scale: f32,
    stop_count: u32,
    seas: f32,
    bridge_marking: f32,
});

impl LookUniforms {
    pub fn new(frame: &Frame, draw: &TerrainDraw) -> Self {
        let TerrainDraw { terrain, eye, palette, nature, paints, .. } = draw;
        // Flat ground has the sun of the northern middle latitudes.
        let (fixed_from_offset, chart_from_fixed, pole) = match draw.curved.as_ref().map(|curved| curved.frame) {
            Some(level) => {
                let planet_from_offset =
                    DAffine3::from_mat3_translation(level.level_from_planet.transpose(), level.eye);
                (planet_from_offset, chart_axes(level.place), level.level_from_planet.z_axis)
            }
            None => (DAffine3::from_translation(*eye), DMat3::IDENTITY, DVec3::new(0.0, 1.0, -1.0).normalize()),
        };
        let marks_bridges = frame.look.mark_bridges && terrain.voids() == Voids::Bridged;
        let middle = nature.sea.as_ref().map_or(eye.xz(), |sea| sea.centre);
        let (sea_centre, grid_x) = match &draw.curved {
            Some(Curved { surface, frame, .. }) => {
                let sample = (middle / surface.spacing).clamp(DVec2::ZERO, 2.0 * surface.middle());
                (frame.offset(surface.point(sample, 0.0)), frame.level_from_planet * surface.tangents(sample)[0])
            }
            None => (middle.extend(0.0).xzy() - eye, DVec3::X),
        };
        let noise_scale = f64::from(BELT / palette.belt) / NOISE_PERIOD;
        let slant = DMat3::from_quat(DQuat::from_scaled_axis(DVec3::new(0.47, 0.83, 0.29)));
        let climate_size = nature.climate.size.as_vec2();
        let climate_scale = (climate_size - 1.0) / climate_size / (terrain.grid.size - 1).as_vec2();
        let channels = |material: Option<usize>| {
            paints
                .splat
                .as_ref()
                .map_or(Vec4::ZERO, |splat| splat.materials.map(|own| f32::from(own == material)).into())
        };
        Self {
            noise_from_offset: wrapped(DAffine3::from_mat3(slant * noise_scale) * fixed_from_offset, 1.0),
            chart_from_offset: wrapped(DAffine3::from_mat3(chart_from_fixed) * fixed_from_offset, CHART_PERIOD),
            pole: pole.as_vec3(),
            noise_scale: noise_scale as f32,
            soil: nature.soil.unwrap_or_default(),
            belt: palette.belt,
            lines: (Vec2::new(palette.tree_line, palette.snow_line), Vec2::from(palette.is_fixed.map(f32::from)))
                .into(),
            climate_from_sample: (climate_scale, 0.5 / climate_size).into(),
            splat_channels: [Some(0), Some(1), Some(2), Some(3), Some(4), Some(5), None].map(channels),
            bridge_marking: if marks_bridges { BRIDGE_MARKING } else { 0.0 },
            sea_centre: sea_centre.xz().as_vec2(),
            grid_x: grid_x.xz().as_vec2().normalize_or(Vec2::X),
            goes_round: draw.curved.as_ref().is_some_and(|curved| curved.surface.goes_round()).into(),
            curvature: draw.curved.as_ref().map_or(0.0, |curved| seen_curvature(&curved.frame)) as f32,
            shadows: frame.daylight.shadows.into(),
            valley_shading: frame.daylight.valley_shading as f32,
            low: palette.low,
            high: palette.high,
            contour_interval: palette.contour_interval,
            water_level: frame.look.water_level.unwrap_or_default() as f32,
            splat_scale: ((CHART_PERIOD / frame.look.splat_size).round().max(1.0) / CHART_PERIOD) as f32,
            stop_count: palette.stops.len() as u32,
            seas: nature.sea.as_ref().map_or(0, |sea| sea.rim.iter().filter(|(_, is_sea)| *is_sea).count()) as f32,
        }
    }
}

/// Of the sphere that the sea appears to be. Refraction flattens it, but from far above it hardly moves the limb.
fn seen_curvature(frame: &LevelFrame) -> f64 {
    frame.radius().recip() - 2.0 * frame.lift / (1.0 + (frame.height / 50e3).powi(2))
}

/// From planet space. They change only when the eye has gone a thousand kilometres or so.
fn chart_axes(place: Place) -> DMat3 {
    let rounded = |degrees: f64| (degrees / CHART_DEGREES).round() * CHART_DEGREES;
    let latitude = rounded(place.latitude);
    let longitude = if latitude.abs() < 90.0 { rounded(place.longitude) } else { 0.0 };
    Place { latitude, longitude }.planet_from_level().transpose()
}

/// With whole periods taken off, so that single precision is enough near the eye.
fn wrapped(transform: DAffine3, period: f64) -> Mat4 {
    let translation = transform.translation - (transform.translation / period).round() * period;
    glam::DMat4::from(DAffine3 { translation, ..transform }).as_mat4()
}

/// As `water.wgsl` has it.
pub(super) fn rim(sea: &Sea) -> [Vec4; RIM_BEARINGS + 1] {
    let mut table = [Vec4::ZERO; _];
    for (bearing, &(metres, is_sea)) in sea.rim.iter().enumerate() {
        table[bearing].y = metres;
        table[bearing + 1].x = table[bearing].x + f32::from(is_sea);
    }
    table
}

/// A variant of a ground shader, for this terrain. One that only finds depths is the same for every look, so a change of
/// look doesn't compile it again.
pub(super) fn variant(gpu: &Gpu, look: &Look, draw: &TerrainDraw, output: Output, phase: Phase) -> Variant {
    let mut variant = Variant::new(output, phase);
    let looks =
        look_constants(gpu, look, draw).map(|(name, value)| (name, if variant.has_colour() { value } else { 0 }));
    variant.constants.extend(looks);
    variant.constants.extend([
        ("CURVED", draw.curved.is_some().into()),
        ("WIDE", draw.curved.as_ref().is_some_and(|curved| curved.surface.is_wide()).into()),
        ("VOIDS", (draw.terrain.summary.voids > 0).into()),
    ]);
    variant
}

fn look_constants(gpu: &Gpu, look: &Look, draw: &TerrainDraw) -> [(&'static str, u32); 10] {
    [
        ("STYLE", look.style as u32),
        ("DRAPED", draw.shading.drape.is_some().into()),
        ("SPLATTED", draw.shading.splat.is_some().into()),
        ("BARE", (look.style == Style::Natural && draw.nature.soil.is_some()).into()),
        ("CONTOURS", look.contours.into()),
        ("SEA", draw.palette.sea_level.is_some().into()),
        ("FLOODED", look.water_level.is_some().into()),
        ("EXACT_HEIGHTS", draw.shading.heights.is_some().into()),
        ("PLANT_STRIDE", gpu.profile.plant_stride),
        ("ANISOTROPIC", (gpu.profile.anisotropy > 1).into()),
    ]
}
