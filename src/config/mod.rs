//! Every setting, with its default. [`guide`] says what each means and which values it takes.

mod by_name;
pub mod control;
mod edits;
mod exporting;
pub mod guide;
mod keys;
mod light;
mod picture;
mod scenes;
#[cfg(test)]
mod tests;
pub mod typed;
mod vectors;

use std::path::PathBuf;

use glam::{DVec3, UVec2};
use serde::{Deserialize, Serialize};

pub use self::by_name::Change;
pub use self::edits::NOTCH;
pub use self::exporting::{Crop, Exporting};
pub use self::keys::{Action, Chord, Keys};
pub use self::light::{Background, Channel, Quality};
pub use self::picture::{Picture, Projection};
pub use self::scenes::{Culling, Cutaway, ModelReading, Placement, Point, Sample, SceneView, TreeShape, Walk};
pub use self::vectors::{Observer, VectorLook};
use crate::formats::elevation::ReadOptions;
use crate::formats::tiled;
use crate::geo::Moment;
use crate::terrain::{Detail, Voids};
use crate::visibility::indoor::BspOptions;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub detail: Detail,
    pub look: Look,
    pub light: Daylight,
    pub earth: EarthShape,
    pub vectors: VectorLook,
    pub viewshed: Observer,
    pub scene: SceneView,
    pub cutaway: Cutaway,
    pub tree: TreeShape,
    pub bsp: BspOptions,
    pub camera: Controls,
    pub picture: Picture,
    pub walk: Walk,
    pub window: Window,
    pub elevation: ReadOptions,
    pub model: ModelReading,
    pub placement: Placement,
    pub export: Exporting,
    pub memory: Memory,
    pub keys: Keys,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub style: Style,
    pub draw: Draw,
    pub exaggeration: f64,
    /// The images on the terrain, from the bottom up.
    #[serde(default, serialize_with = "names_as_text")]
    pub texture: Vec<PathBuf>,
    /// Of each of those. One that is missing is 1.
    #[serde(default, serialize_with = "unset_if_empty")]
    pub texture_opacity: Vec<f64>,
    pub voids: Voids,
    pub mark_bridges: bool,
    pub sides: bool,
    pub contours: bool,
    pub contour_interval: Option<f64>,
    pub contour_labels: bool,
    pub water_level: Option<f64>,
    pub sea: bool,
    pub snow_line: Option<f64>,
    pub tree_line: Option<f64>,
    pub attribution: Option<String>,
    pub ramp: Option<String>,
    pub ramp_file: Option<PathBuf>,
    pub slope_classes: Option<String>,
    pub splat_map: Option<PathBuf>,
    pub splat_red: Option<PathBuf>,
    pub splat_green: Option<PathBuf>,
    pub splat_blue: Option<PathBuf>,
    pub splat_alpha: Option<PathBuf>,
    pub splat_size: f64,
    pub blend_seconds: f64,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            style: Style::Natural,
            draw: Draw::Shaded,
            exaggeration: 1.0,
            texture: Vec::new(),
            texture_opacity: Vec::new(),
            voids: Voids::Bridged,
            mark_bridges: true,
            sides: true,
            contours: false,
            contour_interval: None,
            contour_labels: false,
            water_level: None,
            sea: true,
            snow_line: None,
            tree_line: None,
            attribution: None,
            ramp: None,
            ramp_file: None,
            slope_classes: None,
            splat_map: None,
            splat_red: None,
            splat_green: None,
            splat_blue: None,
            splat_alpha: None,
            splat_size: 4.0,
            blend_seconds: 0.12,
        }
    }
}

fn unset_if_empty<T: Serialize, S: serde::Serializer>(list: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    Some(list).filter(|list| !list.is_empty()).serialize(serializer)
}

/// A dropped file's name need not be UTF-8, and serde would fail on the whole of the settings for it.
fn names_as_text<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    unset_if_empty(&Vec::from_iter(paths.iter().map(|path| path.to_string_lossy())), serializer)
}

impl Look {
    /// Whether a terrain's own sea is drawn. Map styles show the data, and a water level takes its place.
    pub fn shows_sea(&self) -> bool {
        self.sea && self.style == Style::Natural && self.water_level.is_none()
    }

    /// Each image with its opacity, from the bottom up.
    pub fn drapes(&self) -> impl Iterator<Item = (&PathBuf, f64)> {
        self.texture.iter().zip(self.texture_opacity.iter().copied().chain(std::iter::repeat(1.0)))
    }

    /// [`Self::drapes`] as a list, to edit and hand to [`Self::set_drapes`].
    pub fn drape_list(&self) -> Vec<(PathBuf, f64)> {
        self.drapes().map(|(path, opacity)| (path.clone(), opacity)).collect()
    }

    pub fn set_drapes(&mut self, drapes: impl IntoIterator<Item = (PathBuf, f64)>) {
        (self.texture, self.texture_opacity) = drapes.into_iter().unzip();
        if self.texture_opacity.iter().all(|&opacity| opacity == 1.0) {
            self.texture_opacity.clear();
        }
    }
}

/// What colours the ground. The shader numbers them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Natural,
    Elevation,
    Slope,
    Hillshade,
    /// Of each vertex in the quadtree.
    Depth,
    /// The test that turned each vertex on.
    Test,
    /// One colour for each quadtree node, by its size.
    Nodes,
    /// Each triangle is lit flat.
    Facets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Draw {
    Shaded,
    Wireframe,
    Points,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Daylight {
    pub sun_azimuth: f64,
    pub sun_elevation: f64,
    /// In place of those two, over a terrain that has a place on the Earth.
    pub time: Option<Moment>,
    pub shadows: bool,
    pub valley_shading: f64,
    pub haze: f64,
    pub exposure: f64,
    pub background: Background,
    pub floor: bool,
    pub ambient_occlusion: f64,
    pub channel: Channel,
    pub quality: Quality,
}

impl Default for Daylight {
    fn default() -> Self {
        Self {
            sun_azimuth: 255.0,
            sun_elevation: 30.0,
            time: None,
            shadows: true,
            valley_shading: 1.0,
            haze: 1.0,
            exposure: 0.0,
            background: Background::Sky,
            floor: true,
            ambient_occlusion: 1.0,
            channel: Channel::Lit,
            quality: Quality::Normal,
        }
    }
}

impl Daylight {
    /// The unit vector towards the sun.
    pub fn sun(&self) -> DVec3 {
        let (azimuth, elevation) = (self.sun_azimuth.to_radians(), self.sun_elevation.to_radians());
        DVec3::new(azimuth.sin() * elevation.cos(), elevation.sin(), -azimuth.cos() * elevation.cos())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarthShape {
    pub curved: bool,
    pub refraction: f64,
}

impl EarthShape {
    /// Only the Earth has air enough.
    pub fn refraction_on(self, planet: crate::geo::Ellipsoid) -> f64 {
        if planet.is_earth() { self.refraction } else { 0.0 }
    }
}

impl Default for EarthShape {
    fn default() -> Self {
        Self { curved: true, refraction: 0.13 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Controls {
    pub fov: f64,
    pub far_plane: Option<f64>,
    pub speed: f64,
    pub fast: f64,
    pub slow: f64,
    pub mouse_sensitivity: f64,
    pub invert_mouse: bool,
    pub pitch_limit: f64,
    pub clearance: f64,
}

impl Default for Controls {
    fn default() -> Self {
        Self {
            fov: 60.0,
            far_plane: None,
            speed: 1.0,
            fast: 5.0,
            slow: 0.2,
            mouse_sensitivity: 0.15,
            invert_mouse: false,
            pitch_limit: 89.0,
            clearance: 1.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub size: UVec2,
    pub antialiasing: bool,
    pub vsync: bool,
    pub adaptive_quality: bool,
    pub panel: bool,
    pub map: bool,
    pub system_dialogs: bool,
}

impl Default for Window {
    fn default() -> Self {
        Self {
            size: UVec2::new(1280, 720),
            antialiasing: true,
            vsync: true,
            adaptive_quality: true,
            panel: true,
            map: true,
            system_dialogs: true,
        }
    }
}

/// In megabytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub budget: f64,
    pub cache_size: f64,
    pub cache_folder: Option<PathBuf>,
    pub trust_projects: bool,
}

impl Default for Memory {
    fn default() -> Self {
        Self { budget: 1024.0, cache_size: 20_000.0, cache_folder: None, trust_projects: false }
    }
}

impl Memory {
    pub fn budget_bytes(&self) -> usize {
        (self.budget * 1e6) as usize
    }

    pub fn for_tiles(&self) -> tiled::TileBudget {
        let cache_folder = self.cache_folder.clone().or_else(|| Some(dirs::cache_dir()?.join("billod")));
        tiled::TileBudget {
            budget_bytes: self.budget_bytes(),
            cache_folder,
            cache_cap_bytes: (self.cache_size * 1e6) as u64,
        }
    }
}
