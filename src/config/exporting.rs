//! The settings of an exported mesh, and the part of a terrain that a command works on.

use glam::{DVec2, UVec2};
use serde::{Deserialize, Serialize};

use super::typed;
use crate::geo::{Place, Position, Surface};
use crate::terrain::{Grid, SampleWindow};

/// Points along each side of a crop by places, whose sides are curves on a projected grid.
const SIDE_STEPS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exporting {
    pub crop: Option<Crop>,
    /// In metres.
    pub max_error: Option<f64>,
    pub max_triangles: Option<u32>,
    /// In millimetres.
    pub print_width: Option<f64>,
    pub print_base: f64,
    pub bake_style: bool,
}

impl Default for Exporting {
    fn default() -> Self {
        Self { crop: None, max_error: None, max_triangles: None, print_width: None, print_base: 3.0, bake_style: false }
    }
}

/// Two opposite corners, in any order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Crop {
    /// X and Z.
    Metres([DVec2; 2]),
    Places([Place; 2]),
}

impl TryFrom<String> for Crop {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let forms = || "give two corners, as X0,Z0,X1,Z1 or as 42.6N,1.3E,42.7N,1.5E".to_owned();
        if !Position::looks_like_place(&text) {
            let [x0, z0, x1, z1] = typed::numbers(&[&text])?.try_into().map_err(|_| forms())?;
            return Ok(Self::Metres([DVec2::new(x0, z0), DVec2::new(x1, z1)]));
        }
        // A place may have commas and spaces of its own, so each of them is tried as the divide.
        let place = |text: &str| match Position::place(text.trim_matches([',', ';', ' '])) {
            Ok(Position::Place(place, crate::geo::Height::OnGround)) => Some(place),
            _ => None,
        };
        let mut divides = text.match_indices([',', ';', ' ']).map(|(at, _)| text.split_at(at));
        divides.find_map(|(first, second)| Some(Self::Places([place(first)?, place(second)?]))).ok_or_else(forms)
    }
}

impl From<Crop> for String {
    fn from(crop: Crop) -> Self {
        match crop {
            Crop::Metres([a, b]) => format!("{},{},{},{}", a.x, a.y, b.x, b.y),
            Crop::Places(places) => {
                places.map(|place| Position::Place(place, crate::geo::Height::OnGround).to_string()).join(",")
            }
        }
    }
}

impl Crop {
    /// The lowest and highest column and row that it reaches, which may be off the grid or past its seam.
    pub(crate) fn corners(self, grid: &Grid, surface: Option<&Surface>) -> Result<[DVec2; 2], String> {
        let outline: Vec<_> = match self {
            Self::Metres(corners) => corners.map(|corner| corner / grid.spacing).into(),
            Self::Places(corners) => {
                let surface =
                    surface.ok_or("the terrain has no known coordinate system; give X0,Z0,X1,Z1 in metres")?;
                outline(corners, surface).ok_or("it is beyond the terrain's projection")?
            }
        };
        Ok([outline.iter().copied().fold(DVec2::MAX, DVec2::min), outline.iter().copied().fold(DVec2::MIN, DVec2::max)])
    }

    /// The least window of samples that holds it, as far as the grid goes.
    pub(crate) fn window(self, grid: &Grid, surface: Option<&Surface>) -> Result<SampleWindow, String> {
        let lap = surface.filter(|surface| surface.goes_round()).and_then(|surface| surface.lap);
        let [low, high] = self.corners(grid, surface)?;
        // A corner that is on a sample but for rounding takes in no more.
        let mut low = (low + 1e-6).floor();
        let mut high = (high - 1e-6).ceil();
        let mut last = (grid.size - 1).as_dvec2();
        if let Some(lap) = lap {
            let laps = (low.x / lap).floor();
            low.x -= laps * lap;
            high.x -= laps * lap;
            last.x = low.x + lap;
        }
        let [low, high] = [low, high].map(|corner| corner.clamp(DVec2::ZERO, last).as_uvec2());
        if low.cmpge(high).any() {
            let extent = grid.extent();
            let around =
                surface.map_or(String::new(), |surface| format!(", around {}", surface.place(surface.middle())));
            return Err(format!("it holds none of the terrain, which is {:.0} by {:.0} m{around}", extent.x, extent.y));
        }
        Ok(SampleWindow { first: low, size: high - low + UVec2::ONE, lap: lap.map(|lap| lap as u32) })
    }
}

/// Samples along the parallels and meridians between two corners, the shorter way round unless they span a whole lap.
fn outline([from, to]: [Place; 2], surface: &Surface) -> Option<Vec<DVec2>> {
    let east = to.longitude - from.longitude;
    let east = if east.abs() >= 360.0 { 360.0 } else { (east + 180.0).rem_euclid(360.0) - 180.0 };
    let along = |step: u32| f64::from(step) / f64::from(SIDE_STEPS);
    let shares = (0..=SIDE_STEPS).flat_map(|step| [[step, 0], [0, step], [step, SIDE_STEPS], [SIDE_STEPS, step]]);
    let first = surface.sample(from)?;
    let samples = shares.map(|steps| {
        let [x, y] = steps.map(along);
        let latitude = from.latitude + (to.latitude - from.latitude) * y;
        let sample = surface.sample(Place { latitude, longitude: from.longitude + east * x })?;
        // Counted on from the first corner, so that the seam makes no jump.
        let unwrapped = surface.lap.filter(|_| surface.goes_round()).map(|lap| first.x + lap * east * x / 360.0);
        Some(sample.with_x(unwrapped.unwrap_or(sample.x)))
    });
    samples.collect()
}

#[cfg(test)]
mod tests {
    use glam::uvec2;

    use super::*;
    use crate::terrain::samples::in_every_system;
    use crate::terrain::{Terrain, Voids};

    #[test]
    fn a_crop_is_the_same_however_it_is_typed_and_may_cross_the_seam() {
        let fields = in_every_system();
        let window = |field: usize, text: &str| {
            let terrain = Terrain::new(&fields[field]);
            Crop::try_from(text.to_owned())?.window(&terrain.grid, terrain.surface().as_ref())
        };
        let typed = ["42.6N,1.3E,42.7N,1.5E", "42.7n, 1.3e, 42.6n, 1.5e", "42°42'N 1°30'E; 42°36'N 1°18'E"];
        for text in typed {
            assert_eq!(window(0, text), Ok(SampleWindow { first: uvec2(150, 150), size: uvec2(101, 51), lap: None }));
        }
        assert_eq!(window(4, "10.5,-3,20,7").map(|part| (part.first, part.size)), Ok((uvec2(10, 0), uvec2(12, 9))));
        assert!(window(0, "10N,1E,11N,2E").unwrap_err().contains("none of the terrain"));
        assert!(window(0, "1,2,3").unwrap_err().contains("two corners"));

        let across = window(1, "60N,10W,50N,20E").unwrap();
        let part = Terrain::new(&fields[1]).heights_in(across, Voids::Holes);
        assert_eq!(part.size, uvec2(31, 11));
        assert!((0..31).all(|column| part.at(column, 4) == fields[1].at((350 + column) % 360, 34)));
    }
}
