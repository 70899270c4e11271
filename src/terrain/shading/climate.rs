//! Where trees end, snow begins and rain fails, from the place alone. These are rough rules for a likely early summer picture.

use glam::{DVec2, UVec2, Vec2, Vec3, Vec3Swizzles, uvec2};
use half::f16;
use rayon::prelude::*;

use crate::geo::Place;
use crate::terrain::Grid;

/// In metres between a map's texels, unless it would have more of them than this.
const TEXEL: f64 = 20_000.0;
const MOST_TEXELS: UVec2 = uvec2(360, 180);

/// Latitude, tree line and snow line, in a moist climate.
const LINES: [[f32; 3]; 15] = [
    [-90.0, -3000.0, -1500.0],
    [-64.0, -900.0, -400.0],
    [-55.0, 450.0, 950.0],
    [-44.0, 1200.0, 1900.0],
    [-30.0, 2900.0, 4300.0],
    [-17.0, 3700.0, 5100.0],
    [0.0, 3700.0, 4750.0],
    [28.0, 3800.0, 5000.0],
    [37.0, 2650.0, 3250.0],
    [43.0, 1950.0, 2450.0],
    [48.0, 1550.0, 2050.0],
    [60.0, 900.0, 1600.0],
    [68.0, 250.0, 1100.0],
    [76.0, -600.0, 450.0],
    [90.0, -2000.0, -600.0],
];

/// The dry lands: the latitude and longitude of each one's middle, its radii in those, and how dry it is.
const DRY_LANDS: [[f32; 5]; 17] = [
    [23.0, -3.0, 9.0, 19.0, 1.1],    // The western Sahara
    [23.0, 22.0, 10.0, 20.0, 1.1],   // The eastern Sahara
    [24.0, 47.0, 12.0, 13.0, 1.1],   // Arabia
    [6.0, 45.0, 8.0, 7.0, 0.7],      // The Horn of Africa
    [30.0, 63.0, 8.0, 13.0, 0.9],    // Iran and the Thar
    [43.0, 62.0, 8.0, 16.0, 0.8],    // Turkestan
    [37.0, 87.0, 8.0, 13.0, 0.95],   // Tibet and the Taklamakan
    [43.0, 105.0, 6.5, 13.0, 0.85],  // The Gobi
    [19.0, 77.0, 8.0, 5.0, 0.4],     // The Deccan
    [38.0, 36.0, 4.0, 10.0, 0.5],    // Anatolia
    [38.5, -3.0, 4.0, 5.0, 0.45],    // Iberia
    [-25.0, 19.0, 9.5, 9.0, 0.85],   // The Kalahari and the Namib
    [-25.0, 131.0, 10.0, 19.0, 0.9], // Australia
    [-21.0, -69.5, 13.0, 5.0, 1.0],  // The Atacama and the Altiplano
    [-43.0, -68.0, 10.0, 4.0, 0.7],  // Patagonia
    [31.0, -111.0, 9.0, 10.0, 0.85], // The Sonoran, Mojave and Chihuahuan deserts
    [42.0, -111.0, 8.0, 10.5, 0.55], // The Great Basin and the high plains
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Climate {
    /// In metres.
    pub tree_line: f32,
    pub snow_line: f32,
    /// From 0 for forest, through steppe, to 1 for desert.
    pub dryness: f32,
    /// A noise about zero, over hundreds of kilometres, which keeps the cover from following the rules too evenly.
    pub luck: f32,
}

impl Climate {
    /// For real heights whose place is not known.
    pub const TEMPERATE: Self = Self { tree_line: 1800.0, snow_line: 2300.0, dryness: 0.0, luck: 0.0 };

    pub fn at(place: Place) -> Self {
        let (latitude, longitude) = (place.latitude as f32, place.longitude as f32);
        let next = LINES.partition_point(|row| row[0] < latitude).clamp(1, LINES.len() - 1);
        let [south, north] = [LINES[next - 1], LINES[next]];
        let line = |i: usize| south[i] + (north[i] - south[i]) * (latitude - south[0]) / (north[0] - south[0]);
        let dry = |land: &[f32; 5]| {
            let off = Vec2::new((latitude - land[0]) / land[2], (longitude - land[1]) / land[3]);
            (land[4] * (-off.length_squared().powi(2)).exp()).powi(2)
        };
        let luck = luck(place.up().as_vec3());
        let dryness = DRY_LANDS.iter().map(dry).sum::<f32>().sqrt().min(1.0);
        let dryness = dryness * (1.0 - 0.6 * luck * (1.0 - dryness) * dryness);
        // Dry highlands have warm summers and little snow.
        Self {
            tree_line: line(1) + 1400.0 * dryness,
            snow_line: line(2) + (700.0 + 1000.0 * dryness) * dryness,
            dryness,
            luck,
        }
    }
}

/// Octaves of waves, each bent by the one before.
fn luck(up: Vec3) -> f32 {
    let (mut phases, mut sum, mut strength) = (up * 9.0, 0.0, 0.3);
    for _ in 0..4 {
        let waves = phases.map(f32::sin);
        sum += strength * waves.dot(waves.yzx());
        phases = (phases.yzx() + 0.7 * waves.zxy()) * 1.9 + 1.0;
        strength *= 0.85;
    }
    sum
}

/// A terrain's climates, with the corner texels on its corner samples.
pub struct ClimateMap {
    pub size: UVec2,
    /// A [`Climate`]'s fields in their order, with the lines in kilometres.
    pub texels: Vec<[f16; 4]>,
    /// In the terrain's middle.
    pub typical: Climate,
}

impl ClimateMap {
    /// `climate` is that of a (column, row).
    pub fn new(grid: &Grid, climate: impl Fn(DVec2) -> Climate + Sync) -> Self {
        let size = (grid.extent() / TEXEL).as_uvec2().min(MOST_TEXELS - 2) + 2;
        let last = (grid.size - 1).as_dvec2();
        let texel = |i: u32| {
            let Climate { tree_line, snow_line, dryness, luck } =
                climate(uvec2(i % size.x, i / size.x).as_dvec2() / (size - 1).as_dvec2() * last);
            [tree_line / 1e3, snow_line / 1e3, dryness, luck].map(f16::from_f32)
        };
        Self {
            size,
            texels: (0..size.element_product()).into_par_iter().with_min_len(1024).map(texel).collect(),
            typical: climate(last / 2.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vast_grid_gets_the_largest_map() {
        let grid = Grid { size: UVec2::splat(100_000), spacing: DVec2::splat(1e9), map: None };
        assert_eq!(ClimateMap::new(&grid, |_| Climate::TEMPERATE).size, MOST_TEXELS);
    }

    #[test]
    fn known_places_have_their_cover() {
        let at = |latitude, longitude| Climate::at(Place { latitude, longitude });
        for (latitude, longitude, height) in
            [(45.83, 6.87, 4806.0), (-3.07, 37.35, 5895.0), (72.6, -38.5, 3200.0), (-78.0, 166.0, 50.0)]
        {
            assert!(at(latitude, longitude).snow_line < height, "no snow at {latitude}, {longitude}");
        }
        // Tibet's plateau has no snow, and Colorado's forests reach 3,200 m.
        assert!(at(33.0, 88.0).snow_line > 5100.0 && at(39.5, -106.0).tree_line > 3000.0);
        assert!([at(25.0, 10.0), at(-25.0, 130.0), at(21.0, 50.0)].iter().all(|desert| desert.dryness > 0.75));
        assert!(
            [at(-3.0, -60.0), at(27.0, -81.0), at(25.0, 112.0), at(48.0, -124.0)].iter().all(|wet| wet.dryness < 0.1)
        );
    }
}
