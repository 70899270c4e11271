//! Terrains in several systems, for tests, and where they truly lie.

use fastrand::Rng;
use glam::{DAffine2, DVec2, DVec3, UVec2, dvec2, uvec2};
use proj4rs::Proj;

use super::{Heightfield, MapFrame, MapUnit};

/// In planet space, by the textbook's formula for WGS 84.
pub fn planet_point(latitude: f64, longitude: f64, height: f64) -> DVec3 {
    let eccentricity_squared = 0.006_694_379_990_14;
    let (sine, cosine) = latitude.to_radians().sin_cos();
    let prime_vertical = 6_378_137.0 / (1.0 - eccentricity_squared * sine * sine).sqrt();
    let across = DVec2::from_angle(longitude.to_radians()) * (prime_vertical + height) * cosine;
    across.extend((prime_vertical * (1.0 - eccentricity_squared) + height) * sine)
}

/// A grid's place by its projection alone, with no table in between.
pub struct Truth {
    map: MapFrame,
    systems: [Proj; 2],
}

impl Truth {
    pub fn new(map: MapFrame) -> Self {
        Self { map, systems: [map.epsg.unwrap() as u16, 4326].map(|code| Proj::from_epsg_code(code).unwrap()) }
    }

    /// Of a (column, row), in planet space.
    pub fn point(&self, sample: DVec2, height: f64) -> DVec3 {
        let mut at = self.map.map_from_sample.transform_point2(sample);
        if self.map.unit != MapUnit::Degrees {
            let radians = proj4rs::adaptors::transform_vertex_2d(&self.systems[0], &self.systems[1], at.into());
            at = DVec2::from(radians.unwrap()).map(f64::to_degrees);
        }
        planet_point(at.y, at.x, height)
    }
}

/// North up, from the centre of the first sample. `height` is given each sample's column and row.
pub fn mapped(epsg: u32, first: DVec2, step: f64, size: UVec2, height: impl Fn(u32, u32) -> f32 + Sync) -> Heightfield {
    let unit = if epsg == 4326 { MapUnit::Degrees } else { MapUnit::Metres(1.0) };
    let map_from_sample = DAffine2::from_cols(DVec2::X * step, DVec2::NEG_Y * step, first);
    let map = MapFrame { map_from_sample, unit, epsg: Some(epsg) };
    let (truth, middle) = (Truth::new(map), (size - 1).as_dvec2() / 2.0);
    let along = |axis: DVec2| truth.point(middle, 0.0).distance(truth.point(middle + axis * 1e-3, 0.0)) * 1e3;
    Heightfield { map: Some(map), ..Heightfield::from_fn(size, DVec2::AXES.map(along).into(), height) }
}

/// Mountains and a dead level sea, in degrees, UTM, Mercator and a polar grid. The second is a globe with both poles,
/// the third ends at a pole, and the last lies across one.
pub fn in_every_system() -> Vec<Heightfield> {
    let systems = [
        (4326, dvec2(1.0, 43.0), 0.002, uvec2(300, 257)),
        (4326, dvec2(0.0, 90.0), 1.0, uvec2(360, 181)),
        (4326, dvec2(170.0, 90.0), 0.05, uvec2(400, 129)),
        (32631, dvec2(200_000.0, 6_700_000.0), 500.0, uvec2(257, 257)),
        (32631, dvec2(700_000.0, 4_700_000.0), 1.0, uvec2(200, 300)),
        (3857, dvec2(-20_037_508.34, 20_037_508.34), 156_543.033_906, uvec2(257, 257)),
        (3031, dvec2(-2_000_000.0, 2_500_000.0), 15_000.0, uvec2(300, 300)),
    ];
    let field = |(epsg, first, step, size): (u32, DVec2, f64, UVec2)| {
        let relief = if step == 1.0 && epsg != 4326 { 10.0 } else { 1500.0 };
        mapped(epsg, first, step, size, move |column, row| {
            let [x, z] = [column, row].map(|steps| steps as f32);
            let hills = (x * 0.07).sin() * (z * 0.05).sin() + 0.3 * (x * 0.31 + z * 0.23).sin();
            let noise = Rng::with_seed(u64::from(row << 16 | column)).f32() * 0.02;
            // A pole has one height.
            let is_polar = epsg == 4326 && first.y == 90.0 && row % 180 == 0;
            if is_polar { 0.0 } else { relief * (hills + noise).max(0.0) }
        })
    };
    systems.map(field).into()
}

/// From a metre above a sample to far out in space: anywhere, on the first and last rows and columns, and beside them.
pub fn eyes_over(field: &Heightfield, count: usize, random: &mut Rng) -> Vec<DVec3> {
    let eye = |number: usize| {
        let mut sample = uvec2(random.u32(..field.size.x), random.u32(..field.size.y));
        match number % 5 {
            0 => sample.x = if random.bool() { 0 } else { field.size.x - 1 },
            1 => sample.y = if random.bool() { 0 } else { field.size.y - 1 },
            2 => sample = field.size * uvec2(4, 5) / 9,
            _ => {}
        }
        let beside = if number % 7 == 3 { DVec2::NEG_X * 40.0 } else { DVec2::ZERO };
        let level = (sample.as_dvec2() + beside) * field.spacing;
        let above = if number.is_multiple_of(3) { 1.0 } else { 10_f64.powf(random.f64() * 7.5) };
        DVec3::new(level.x, f64::from(field.at(sample.x, sample.y)) + above, level.y)
    };
    (0..count).map(eye).collect()
}
