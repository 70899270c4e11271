//! The daylight that a view is lit by: one small texture for the sky, the haze and the sun, and the exposure.
//!
//! All of it is multiplied by the exposure here, so that shaders work in light whose white is 1.

mod atmosphere;

use glam::{UVec2, Vec2, Vec3, Vec3A, vec3a};
use half::slice::HalfFloatSliceExt;

use self::atmosphere::{Atmosphere, Path, SunAngles, TOP, sine_at};
use super::gpu::Gpu;
use crate::world::{Frame, ViewFrame};

/// The table's layout, which `daylight.wgsl` repeats: the sky, the haze, the sun at several heights, and the sky's light.
const COLUMNS: usize = 32;
const DIRECTIONS: usize = 64;
const SUN_HEIGHTS: usize = 8;
const ROWS: usize = 2 * DIRECTIONS + SUN_HEIGHTS + 1;
const METRES_A_SUN_HEIGHT: f32 = 1400.0;

/// Makes the sun and the sky together white at midday.
const WHITE_BALANCE: Vec3A = vec3a(0.98, 1.0, 1.05);
const LUMINANCE: Vec3A = vec3a(0.2126, 0.7152, 0.0722);
/// What level white ground gives under a sun 30° high, before the tone map.
const DAY_LEVEL: f32 = 1.35;
/// The share of a change in the light that the exposure makes up for, so that dusk is still darker than noon.
const ADAPTATION: f32 = 0.83;
const LONGEST_EXPOSURE: f32 = 3000.0;
/// No ground gets less light than this, as if from a moon, so that the night can be read.
const NIGHT: Vec3A = vec3a(0.13, 0.19, 0.34);
/// Flat ground's units may be anything, so its sky is always that from this many metres up.
const FLAT_ALTITUDE: f64 = 600.0;

/// All that the table depends on, rounded so that a slow camera seldom changes it.
#[derive(Clone, Copy, PartialEq)]
struct Conditions {
    planet: Option<f64>,
    altitude: f64,
    /// The sine of the sun's elevation at the eye, and at the best-lit place in sight.
    sun: f32,
    highest_sun: f32,
    /// Of the ground's middle and its top.
    heights: [f32; 2],
    stops: f64,
    /// Whether what lies below the horizon is a model's floor, and not far country.
    is_studio: bool,
}

/// What the shaders are told besides the table.
#[derive(Clone, Copy, Default)]
pub(super) struct SkyLighting {
    /// On the ground under the eye.
    pub sunlight: Vec3,
    pub skylight: Vec3,
    /// At the eye itself.
    pub sun_disc: Vec3,
    /// Per metre at height zero, and the heights over which they thin.
    pub gas_extinction: Vec3,
    pub dust_extinction: f32,
    pub scale_heights: Vec2,
    /// The sines of the angles above level of the horizon, and of the edge of the air.
    pub horizon: f32,
    pub limb: f32,
}

pub(super) struct Sky {
    pub table: wgpu::TextureView,
    made: Option<(Conditions, SkyLighting)>,
}

impl Sky {
    pub fn new(gpu: &Gpu) -> Self {
        // Made now, while the files are being read.
        Atmosphere::of(None);
        let size = UVec2::new(COLUMNS as u32, ROWS as u32);
        let table = gpu.device.create_texture(&Gpu::describe_texture("sky", size, wgpu::TextureFormat::Rgba16Float));
        Self { table: table.create_view(&Default::default()), made: None }
    }

    /// Brings the table up to date for a view.
    pub fn update(&mut self, gpu: &Gpu, frame: &Frame, view: &ViewFrame) -> SkyLighting {
        let conditions = Conditions::of(frame, view);
        let (_, daylight) = self.made.filter(|(old, _)| *old == conditions).unwrap_or_else(|| {
            let _span = tracing::debug_span!("sky").entered();
            let (texels, daylight) = conditions.table();
            self.upload(gpu, &texels);
            (conditions, daylight)
        });
        self.made = Some((conditions, daylight));
        let altitude = view.view.camera.eye.y;
        let [horizon, limb] = view.planet.map_or([0.0, 1.0], |radius| edges(radius, altitude));
        SkyLighting { horizon: horizon as f32, limb: limb as f32, ..daylight }
    }

    fn upload(&self, gpu: &Gpu, texels: &[Vec3A]) {
        let floats =
            Vec::from_iter(texels.iter().flat_map(|light| light.min(Vec3A::splat(6e4)).extend(1.0).to_array()));
        let mut halves = vec![half::f16::ZERO; floats.len()];
        halves.convert_from_f32_slice(&floats);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(8 * COLUMNS as u32), ..Default::default() };
        let texture = self.table.texture();
        gpu.queue.write_texture(texture.as_image_copy(), bytemuck::cast_slice(&halves), layout, texture.size());
    }
}

/// Whether it differs from place to place: across a planet, or with height under a low sun.
pub(super) fn daylight_varies(frame: &Frame, view: &ViewFrame) -> bool {
    let is_wide = view.planet.is_some() && frame.bounds.size().length().max(view.view.camera.eye.y * 4.0) > 300e3;
    is_wide || frame.has_terrain && view.sun.y < 0.2
}

/// The sines of the angles above level of the horizon, and of the edge of the air or else the zenith.
fn edges(radius: f64, altitude: f64) -> [f64; 2] {
    let grazing = |sphere: f64| -(1.0 - (sphere / (radius + altitude.max(0.0))).powi(2)).max(0.0).sqrt();
    [grazing(radius), if altitude > TOP.into() { grazing(radius + f64::from(TOP)) } else { 1.0 }]
}

/// From a place between 0 and 1 to a share, with finer steps at both ends. `daylight.wgsl` has the inverse.
fn share_at(place: f32) -> f32 {
    let difference = 2.0 * place - 1.0;
    0.5 + 0.5 * difference * (2.0 - difference * difference).sqrt()
}

impl Conditions {
    fn of(frame: &Frame, view: &ViewFrame) -> Self {
        let (bounds, eye) = (frame.bounds, view.view.camera.eye);
        let rounded = |sine: f64| ((sine * 4096.0).round() / 4096.0) as f32;
        let flat = Self {
            planet: None,
            altitude: FLAT_ALTITUDE,
            sun: rounded(view.sun.y),
            highest_sun: rounded(view.sun.y),
            heights: [FLAT_ALTITUDE as f32, 2000.0],
            stops: frame.daylight.exposure,
            is_studio: !frame.has_terrain,
        };
        let Some(radius) = view.planet else { return flat };
        let altitude = ((eye.y.max(50.0).ln() * 64.0).round() / 64.0).exp();
        let farthest = (bounds.distance(eye) + bounds.size().length() / 2.0) / radius;
        let in_sight = (-edges(radius, altitude)[0]).asin().min(farthest);
        let highest_sun = (view.sun.y.clamp(-1.0, 1.0).asin() + in_sight).min(view.sun.y.max(0.7).asin()).sin();
        Self {
            planet: Some((radius / 1e3).round() * 1e3),
            altitude,
            highest_sun: rounded(highest_sun),
            heights: [bounds.centre().y, bounds.max.y].map(|height| height.clamp(0.0, 4000.0) as f32),
            ..flat
        }
    }

    fn table(&self) -> (Vec<Vec3A>, SkyLighting) {
        let atmosphere = Atmosphere::of(self.planet);
        let clear_sky = atmosphere.skylight();
        // Clouds and sunlit slopes, which are not drawn, make real shade brighter and less blue.
        let soft_sky = |sine: f32| {
            let light = clear_sky(sine);
            light.lerp(Vec3A::splat(light.dot(LUMINANCE)), 0.35) * 1.45
        };
        let gain = self.stops.exp2() as f32;
        let exposure = WHITE_BALANCE * self.exposure(atmosphere, soft_sky(self.highest_sun)) * gain;
        let sunlight = |height: f32, sine: f32| atmosphere.sunlight(height, sine) * exposure;
        let night = if atmosphere.air.gas == Vec3A::ZERO { Vec3A::splat(0.09) } else { NIGHT } * gain;
        let skylight = |sine: f32| {
            // Under a low sun most of the ground is in shade, which a photographer would lift.
            let lowness = ((sine + 0.02) / 0.14).min((0.45 - sine) / 0.33).max(0.0);
            let lift = 1.15 + 1.15 * lowness;
            let light = soft_sky(sine) * exposure * lift;
            light + night * (1.0 - light.dot(LUMINANCE) / night.dot(LUMINANCE)).max(0.0)
        };
        let sines = || (0..COLUMNS).map(|column| sine_at(column as f32 / (COLUMNS - 1) as f32));
        let skylights = Vec::from_iter(sines().map(skylight));
        let on_ground = |sine: f32| {
            let column = (0.5 + 0.5 * sine.abs().sqrt().copysign(sine)) * (COLUMNS - 1) as f32 * 0.9999;
            let sky = skylights[column as usize].lerp(skylights[column as usize + 1], column.fract());
            sunlight(0.0, sine) * sine.max(0.0) + sky
        };

        let (mut texels, haze) = self.directions(atmosphere, exposure, night * 0.12, on_ground);
        texels.extend(haze);
        for row in 0..SUN_HEIGHTS {
            texels.extend(sines().map(|sine| sunlight(row as f32 * METRES_A_SUN_HEIGHT, sine)));
        }
        texels.extend(&skylights);
        let daylight = SkyLighting {
            sunlight: sunlight(self.heights[0], self.sun).into(),
            skylight: skylight(self.sun).into(),
            sun_disc: (self.path(atmosphere, self.sun.into()).transmittance * exposure).into(),
            gas_extinction: atmosphere.air.gas.into(),
            dust_extinction: atmosphere.air.dust_extinction,
            scale_heights: atmosphere.air.scale_heights,
            ..SkyLighting::default()
        };
        (texels, daylight)
    }

    fn radius(&self, atmosphere: &Atmosphere) -> f64 {
        self.planet.unwrap_or(atmosphere.air.radius.into())
    }

    fn path(&self, atmosphere: &Atmosphere, climb: f64) -> Path {
        Path::new(&atmosphere.air, self.radius(atmosphere), self.altitude, climb, 12)
    }

    /// Meters the sun on the highest slopes, the sky's light, and at twilight its glow over the sun.
    fn exposure(&self, atmosphere: &Atmosphere, skylight: Vec3A) -> f32 {
        const DAY_READING: f32 = 0.5;
        let sine = self.highest_sun;
        let sunlight = atmosphere.sunlight(self.heights[1], sine) * (0.15 + 0.7 * sine).max(0.33);
        let low = Path::new(&atmosphere.air, self.radius(atmosphere), 0.0, 0.08, 12);
        let glow = atmosphere.glow(&low, SunAngles::new(sine.min(0.0), 0.08, 0.8)) * 0.25;
        let reading = (sunlight + skylight).max(glow).dot(LUMINANCE);
        // With no air there is no twilight to expose for.
        let least = if atmosphere.air.gas == Vec3A::ZERO { 0.33 } else { 1e-12 };
        (DAY_LEVEL / DAY_READING * (DAY_READING / reading.max(least)).powf(ADAPTATION)).min(LONGEST_EXPOSURE)
    }

    /// For each direction, what is seen with nothing in the way, and the colour that thick haze would have.
    fn directions(
        &self,
        atmosphere: &Atmosphere,
        exposure: Vec3A,
        airglow: Vec3A,
        on_ground: impl Fn(f32) -> Vec3A,
    ) -> (Vec<Vec3A>, Vec<Vec3A>) {
        let [horizon, limb] = edges(self.radius(atmosphere), self.altitude);
        let albedo = if self.is_studio { vec3a(0.15, 0.17, 0.215) } else { atmosphere.air.plain };
        let (mut seen, mut haze) = (Vec::new(), Vec::new());
        for row in 0..DIRECTIONS {
            // From the nadir to the horizon, and from there up. Neither half quite reaches it.
            let place = row as f32 / (DIRECTIONS - 1) as f32 * 2.0 - 1.0;
            let share = share_at(place.abs());
            let climb = horizon + f64::from(share) * if place < 0.0 { -1.0 - horizon } else { limb - horizon };
            let path = self.path(atmosphere, climb.clamp(-1.0, 1.0));
            let opacity = 1.0 - path.transmittance;
            // Where no terrain is, the planet is a plain that melts into the horizon.
            let plain = path.transmittance * (1.0 - 1.0 / (1.0 + 7.0 * share));
            for column in 0..COLUMNS {
                let side = 1.0 - 2.0 * share_at(column as f32 / (COLUMNS - 1) as f32);
                // A floor has no haze over it to glare towards the sun.
                let side =
                    if self.is_studio && place < 0.0 { side - (side + 0.2) * (share * 12.0).min(1.0) } else { side };
                let sun = SunAngles::new(self.sun, climb as f32, side);
                let glow = atmosphere.glow(&path, sun) * exposure + airglow * opacity;
                let thick = glow / opacity.max(Vec3A::splat(1e-4));
                haze.push(thick);
                seen.push(path.landing.map_or(glow, |up| thick + (albedo * on_ground(up.sun(sun)) - thick) * plain));
            }
        }
        (seen, haze)
    }
}
