//! A planet's air, and how light scatters in it, after Hillaire's "A Scalable and Production Ready Sky and Atmosphere
//! Rendering Technique" (2020). The tables are small enough for the CPU to make in a millisecond or two.
//!
//! Light is in units of the sun's outside the air, and radiance is multiplied by π: a white face turned to that sun
//! would give 1.

use std::f32::consts::PI;
use std::sync::LazyLock;

use glam::{Vec2, Vec3A, vec3a};

/// Above this many metres there is no air.
pub(super) const TOP: f32 = 80_000.0;
/// How much of what dust scatters goes on forwards.
const ASYMMETRY: f32 = 0.68;
const GROUND_ALBEDO: f32 = 0.2;

/// What the air is made of. Coefficients are per metre, at height zero.
#[derive(Clone, Copy)]
pub(super) struct Air {
    pub radius: f32,
    /// Rayleigh scattering.
    pub gas: Vec3A,
    /// Mie scattering, and that with what is absorbed.
    pub dust: Vec3A,
    pub dust_extinction: f32,
    /// Over these heights the gas and the dust thin by a factor of e.
    pub scale_heights: Vec2,
    /// Absorption in the middle of its layer. It keeps the twilight blue.
    ozone: Vec3A,
    /// The planet's albedo where it has no terrain.
    pub plain: Vec3A,
}

impl Air {
    const EARTH: Self = Self {
        radius: 6_371_000.0,
        gas: vec3a(5.8e-6, 13.6e-6, 33.1e-6),
        dust: Vec3A::splat(9e-6),
        dust_extinction: 1e-5,
        scale_heights: Vec2::new(8000.0, 1400.0),
        ozone: vec3a(2.1e-6, 1.9e-6, 0.085e-6),
        plain: vec3a(0.11, 0.175, 0.3),
    };
    const MARS: Self = Self {
        radius: 3_390_000.0,
        gas: vec3a(1.2e-7, 2.7e-7, 6.6e-7),
        dust: vec3a(1.45e-5, 1e-5, 0.62e-5),
        dust_extinction: 1.5e-5,
        scale_heights: Vec2::splat(11_000.0),
        ozone: Vec3A::ZERO,
        plain: vec3a(0.13, 0.085, 0.06),
    };
    const NONE: Self = Self {
        gas: Vec3A::ZERO,
        dust: Vec3A::ZERO,
        dust_extinction: 0.0,
        ozone: Vec3A::ZERO,
        plain: Vec3A::splat(0.05),
        ..Self::EARTH
    };

    fn at(&self, height: f32) -> Medium {
        let density = (-height.max(0.0) / self.scale_heights).exp();
        let ozone = self.ozone * (1.0 - (height - 25_000.0).abs() / 15_000.0).max(0.0);
        let gas = self.gas * density.x;
        Medium { gas, dust: self.dust * density.y, extinction: gas + self.dust_extinction * density.y + ozone }
    }
}

struct Medium {
    gas: Vec3A,
    dust: Vec3A,
    extinction: Vec3A,
}

/// A ray from some height over a planet, cut into steps as far as the ground or the top of the air.
pub(super) struct Path {
    steps: Vec<Step>,
    /// The local up at its end, if that is on the ground.
    pub landing: Option<Tilt>,
    pub transmittance: Vec3A,
}

struct Step {
    height: f32,
    up: Tilt,
    /// The shares of light that the gas and the dust there send to the ray's start, before their phase functions.
    gas: Vec3A,
    dust: Vec3A,
}

/// The local up on a ray, as shares of the up at its start and of its direction.
#[derive(Clone, Copy)]
pub(super) struct Tilt(Vec2);

/// Where the sun stands, by its cosines with the up at a ray's start and with the ray.
#[derive(Clone, Copy)]
pub(super) struct SunAngles {
    pub to_up: f32,
    pub to_ray: f32,
}

impl Tilt {
    /// The sine of the sun's elevation there.
    pub fn sun(self, sun: SunAngles) -> f32 {
        self.0.dot(Vec2::new(sun.to_up, sun.to_ray))
    }
}

impl Path {
    /// `climb` is the sine of the ray's angle above level. Steps are shortest where it is lowest, in the thickest air.
    pub fn new(air: &Air, radius: f64, height: f64, climb: f64, steps: usize) -> Self {
        let start = radius + height;
        let half_chord = |sphere: f64| (sphere * sphere - start * start * (1.0 - climb * climb)).sqrt();
        let nearest = -start * climb;
        let landing = Some(nearest - half_chord(radius)).filter(|distance| climb < 0.0 && !distance.is_nan());
        let to_top = half_chord(radius + f64::from(TOP));
        let (from, to) = ((nearest - to_top).max(0.0), landing.unwrap_or(nearest + to_top));
        let place = |distance: f64| {
            let from_centre = (start * start + distance * (distance - 2.0 * nearest)).sqrt();
            ((from_centre - radius) as f32, Tilt(Vec2::new(start as f32, distance as f32) / from_centre as f32))
        };
        let mut path = Self { steps: Vec::new(), landing: landing.map(|at| place(at).1), transmittance: Vec3A::ONE };
        if to_top.is_nan() || to <= from {
            return path;
        }
        let lowest = nearest.clamp(from, to);
        let (before, after) = ((lowest - from).sqrt(), (to - lowest).sqrt());
        let distance = |step: f64| {
            let root = (before + after) * step / steps as f64 - before;
            lowest + root * root.abs()
        };
        for step in (0..steps).map(|step| step as f64) {
            let (near, far) = (distance(step), distance(step + 1.0));
            let (height, up) = place(near.midpoint(far));
            let (medium, length) = (air.at(height), (far - near) as f32);
            let depth = (medium.extinction * length).max(Vec3A::splat(1e-4));
            let weight = path.transmittance * length * (1.0 - (-depth).exp()) / depth;
            path.steps.push(Step { height, up, gas: medium.gas * weight, dust: medium.dust * weight });
            path.transmittance *= (-medium.extinction * length).exp();
        }
        path
    }
}

/// Values by height and by the sun's elevation, closest together near the ground and the horizon.
struct Table {
    columns: usize,
    values: Vec<Vec3A>,
}

/// From a place between 0 and 1 to the sine of an elevation. `daylight.wgsl` has the inverse.
pub(super) fn sine_at(place: f32) -> f32 {
    let root = place * 2.0 - 1.0;
    root * root.abs()
}

impl Table {
    fn new(columns: usize, rows: usize, mut row_at: impl FnMut(f32, &[f32]) -> Vec<Vec3A>) -> Self {
        let sines = Vec::from_iter((0..columns).map(|column| sine_at(column as f32 / (columns - 1) as f32)));
        let values = (0..rows).flat_map(|row| row_at(TOP * (row as f32 / (rows - 1) as f32).powi(2), &sines));
        Self { columns, values: values.collect() }
    }

    fn at(&self, height: f32, sine: f32) -> Vec3A {
        let last = Vec2::new(self.columns as f32, (self.values.len() / self.columns) as f32) - 1.0;
        let place = Vec2::new(0.5 + 0.5 * sine.abs().sqrt().copysign(sine), (height.max(0.0) / TOP).sqrt()) * last;
        let place = place.clamp(Vec2::ZERO, last - 1e-3);
        let (column, row) = (place.x as usize, place.y as usize);
        let [low, high] = [row, row + 1].map(|row| {
            let first = row * self.columns + column;
            self.values[first].lerp(self.values[first + 1], place.x - column as f32)
        });
        low.lerp(high, place.y - row as f32)
    }
}

pub(super) struct Atmosphere {
    pub air: Air,
    sunlight: Table,
    /// The logarithm of the mean radiance from all directions, which falls by orders of magnitude at dusk.
    scattered: Table,
}

impl Atmosphere {
    /// The Earth's and Mars's are known by their radii, which refraction may enlarge. Flat ground has the Earth's.
    pub fn of(planet: Option<f64>) -> &'static Self {
        static EARTH: LazyLock<Atmosphere> = LazyLock::new(|| Atmosphere::new(Air::EARTH));
        static MARS: LazyLock<Atmosphere> = LazyLock::new(|| Atmosphere::new(Air::MARS));
        static NONE: LazyLock<Atmosphere> = LazyLock::new(|| Atmosphere::new(Air::NONE));
        match planet {
            None | Some(6.2e6..) => &EARTH,
            Some(3.3e6..4e6) => &MARS,
            Some(_) => &NONE,
        }
    }

    fn new(air: Air) -> Self {
        let path =
            |height: f32, climb: f32, steps| Path::new(&air, air.radius.into(), height.into(), climb.into(), steps);
        let sunlight = Table::new(65, 20, |height, sines| {
            let through = |path: Path| if path.landing.is_some() { Vec3A::ZERO } else { path.transmittance };
            sines.iter().map(|&sine| through(path(height, sine, 10))).collect()
        });
        // Light that has scattered twice is taken to be the same in all directions, and so is each later order.
        let scattered = Table::new(33, 7, |height, sines| {
            let climbs = (0..8).map(|band| (band as f32 + 0.5) / 4.0 - 1.0);
            let paths = Vec::from_iter(climbs.map(|climb| (climb, path(height, climb, 6))));
            let steps = paths.iter().flat_map(|(_, path)| &path.steps);
            let passed_on = steps.map(|step| step.gas + step.dust).sum::<Vec3A>() / paths.len() as f32;
            let mean = |to_up: f32| {
                let mut sum = Vec3A::ZERO;
                for (climb, path) in &paths {
                    for side in [-0.7, 0.7] {
                        let sun = SunAngles::new(to_up, *climb, side);
                        let lit = |step: &Step| sunlight.at(step.height, step.up.sun(sun)) * (step.gas + step.dust);
                        sum += path.steps.iter().map(lit).sum::<Vec3A>() / 4.0;
                        if let Some(sine) = path.landing.map(|up| up.sun(sun)) {
                            sum += path.transmittance * sunlight.at(0.0, sine) * sine.max(0.0) * GROUND_ALBEDO;
                        }
                    }
                }
                sum / (2 * paths.len()) as f32 / (1.0 - passed_on)
            };
            // These few rays miss the glow on the horizon, which lights the twilight. It fades by e every 0.9°.
            let at_sunset = mean(0.0);
            sines.iter().map(|&sine| (mean(sine).max(at_sunset * (sine.min(0.0) * 64.0).exp()) + 1e-12).ln()).collect()
        });
        Self { air, sunlight, scattered }
    }

    /// On a face turned to the sun, for the sine of its elevation.
    pub fn sunlight(&self, height: f32, sine: f32) -> Vec3A {
        self.sunlight.at(height, sine)
    }

    /// The light that the air along a path sends to its start.
    pub fn glow(&self, path: &Path, sun: SunAngles) -> Vec3A {
        let cosine = sun.to_ray;
        let by_gas = 3.0 / 16.0 * (1.0 + cosine * cosine);
        let spread = 1.0 + ASYMMETRY * (ASYMMETRY - 2.0 * cosine);
        let by_dust = (1.0 - ASYMMETRY * ASYMMETRY) / (4.0 * spread * spread.sqrt());
        let from = |step: &Step| {
            let sine = step.up.sun(sun);
            self.sunlight.at(step.height, sine) * (step.gas * by_gas + step.dust * by_dust)
                + quick_exp(self.scattered.at(step.height, sine)) * (step.gas + step.dust)
        };
        path.steps.iter().map(from).sum()
    }

    /// The sky's light on level ground, for each sine of the sun's elevation.
    pub fn skylight(&self) -> impl Fn(f32) -> Vec3A {
        // Rings that each give the same share of a uniform sky's light.
        let climbs = [1.0, 3.0, 5.0, 7.0].map(|ring: f32| (ring / 8.0).sqrt());
        let paths = climbs.map(|climb| (climb, Path::new(&self.air, self.air.radius.into(), 0.0, climb.into(), 8)));
        let sides = [1.0, 3.0, 5.0].map(|sector: f32| (sector * PI / 6.0).cos());
        move |sine| {
            let rays =
                paths.iter().flat_map(|(climb, path)| sides.map(|side| (path, SunAngles::new(sine, *climb, side))));
            rays.map(|(path, sun)| self.glow(path, sun)).sum::<Vec3A>() / (paths.len() * sides.len()) as f32
        }
    }
}

impl SunAngles {
    /// From the sines of the sun's and the ray's elevations, and the cosine between their azimuths.
    pub fn new(sun: f32, ray: f32, side: f32) -> Self {
        Self { to_up: sun, to_ray: sun * ray + side * ((1.0 - sun * sun) * (1.0 - ray * ray)).max(0.0).sqrt() }
    }
}

/// (1 + x ÷ 1024) to the 1024th, which vectorises.
fn quick_exp(power: Vec3A) -> Vec3A {
    (0..10).fold(1.0 + power / 1024.0, |root, _| root * root)
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    /// By small even steps through space, with no table.
    fn transmittance(from: DVec3, direction: DVec3) -> Vec3A {
        let heights = (0..3000).map(|step| from + direction * (f64::from(step) + 0.5) * 400.0);
        let heights = heights.map(|place| place.length() as f32 - Air::EARTH.radius).take_while(|&height| height < TOP);
        (-heights.map(|height| Air::EARTH.at(height).extinction * 400.0).sum::<Vec3A>()).exp()
    }

    #[test]
    fn sunlight_is_what_a_fine_march_lets_through() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (height, sine) = (random.f64() * 9000.0, 0.01 + random.f64().powi(3) * 0.99);
            let from = DVec3::Y * (f64::from(Air::EARTH.radius) + height);
            let truth = transmittance(from, DVec3::new((1.0 - sine * sine).sqrt(), sine, 0.0));
            let found = Atmosphere::of(None).sunlight(height as f32, sine as f32);
            assert!(found.abs_diff_eq(truth, 0.02), "{found} for {truth} at {height} m and {sine}");
        }
    }

    #[test]
    fn the_sky_is_blue_by_day_fades_through_twilight_and_is_black_with_no_air() {
        let skylight = Atmosphere::of(None).skylight();
        let levels = [60.0, 10.0, 0.0, -3.0, -6.0, -12.0].map(|degrees: f32| skylight(degrees.to_radians().sin()));
        assert!(levels.is_sorted_by(|a, b| a.y > b.y) && levels[0].z > 2.0 * levels[0].x, "{levels:?}");
        // A clear sky gives about a tenth of the sun's light.
        assert!((0.05..0.15).contains(&levels[0].y), "{levels:?}");
        let [mars, moon] = [3.39e6, 1.737e6].map(|radius| Atmosphere::of(Some(radius)).skylight()(0.7));
        assert!(mars.x > mars.z && moon == Vec3A::ZERO);
    }
}
