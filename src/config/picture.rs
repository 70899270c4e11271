//! The settings of a finished picture: its projection, its size on paper, and what is printed over it.

use glam::UVec2;
use serde::{Deserialize, Serialize};

/// The pixels to an inch that sizes of lines and text are given in.
const SCREEN_DPI: f64 = 96.0;
/// A picture with more rows than this will be printed, or seen scaled down.
const SCREEN_ROWS: f64 = 900.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Projection {
    #[default]
    Perspective,
    Orthographic,
    /// All the way round, on a cylinder.
    Panorama,
    /// Straight down on the first terrain's grid.
    Map,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub projection: Projection,
    /// Of an orthographic view, in metres.
    pub view_height: Option<f64>,
    pub dpi: Option<f64>,
    pub legend: bool,
    pub scale_bar: bool,
    pub north_arrow: bool,
    pub tile_size: Option<u32>,
}

impl Picture {
    /// What multiplies the sizes of lines and text, in a picture of `size` pixels.
    pub fn scale(&self, size: UVec2) -> f64 {
        self.dpi.map_or((f64::from(size.y) / SCREEN_ROWS).max(1.0), |dpi| dpi / SCREEN_DPI)
    }
}
