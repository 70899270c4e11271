//! The heights and colours that the styles use, for the shader and the legend alike.

use glam::Vec3;

use crate::config::{Look, Style};
use crate::terrain::Terrain;

/// Evenly spaced colours, as displayed.
pub type Ramp = [Vec3; 8];

/// The slope at the top of the slope style's ramp.
pub const STEEPEST_DEGREES: f32 = 56.0;

/// Heights are in metres, with no exaggeration.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Palette {
    pub low: f32,
    pub high: f32,
    pub snow_line: f32,
    /// How far below the snow the trees end.
    pub alpine_belt: f32,
    pub contour_interval: f32,
    pub ramp: Ramp,
}

impl Palette {
    pub fn new(terrain: &Terrain, [low, high]: [f32; 2], look: &Look) -> Self {
        let relief = (high - low).max(1e-3);
        // Real hills have no snow. A heightmap's metres mean little, so its top does, unless it is level.
        let least =
            if terrain.grid.map.is_some() { 2300.0 } else { low + terrain.grid.extent().max_element() as f32 * 0.01 };
        let snow_line = look.snow_line.map_or((low + relief * 0.6).max(least), |line| line as f32);
        Self {
            low,
            high: low + relief,
            snow_line,
            alpine_belt: ((snow_line - low).abs() * 0.3).clamp(1e-3, 700.0),
            contour_interval: look.contour_interval.map_or_else(|| round_number(relief / 40.0), |metres| metres as f32),
            ramp: ramp(look.style),
        }
    }
}

pub fn ramp(style: Style) -> Ramp {
    let colours: [u32; 8] = match style {
        Style::Slope => [0xeef3e2, 0xc9e2a8, 0xf0e682, 0xf5c25e, 0xee8f48, 0xd5523f, 0x94306b, 0x452a5c],
        Style::Depth | Style::Test => [0xe4572e, 0xf3a712, 0xd8d84a, 0x5fb760, 0x29b3b0, 0x3f7fd6, 0x8a63d2, 0xd967b0],
        _ => [0x6f9f7b, 0x93b482, 0xbcc991, 0xe0d9a3, 0xd9bd8a, 0xc09c7c, 0xc6b4ab, 0xf7f5f2],
    };
    colours.map(|colour| Vec3::from([16, 8, 0].map(|shift| (colour >> shift & 255) as f32)) / 255.0)
}

/// The next of 1, 2 and 5 times a power of ten.
pub fn round_number(at_least: f32) -> f32 {
    let power = 10_f32.powf(at_least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&round| round >= at_least).unwrap_or(10.0 * power)
}
