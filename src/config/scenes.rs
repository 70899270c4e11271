//! The settings of models: reading, culling and walking.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::collision::Gait;
use crate::formats::level::DEFAULT_WALL_HEIGHT;
use crate::formats::model::Up;
use crate::geo::Position;
use crate::visibility::tree::Limits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Culling {
    #[default]
    Auto,
    None,
    Quadtree,
    Octree,
    Bsp,
    Portal,
}

impl Culling {
    pub const ALL: [Self; 6] = [Self::Auto, Self::None, Self::Quadtree, Self::Octree, Self::Bsp, Self::Portal];

    pub fn name(self) -> &'static str {
        super::guide::choices::<Self>()[self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SceneView {
    pub culling: Culling,
    pub horizon: bool,
    pub occlusion: bool,
    pub overlay: bool,
    pub explode: f32,
    pub planes_shown: u32,
}

impl Default for SceneView {
    fn default() -> Self {
        Self { culling: Culling::Auto, horizon: true, occlusion: true, overlay: false, explode: 0.0, planes_shown: 3 }
    }
}

/// What is left out of the models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cutaway {
    pub hide: Vec<String>,
    pub isolate: Vec<String>,
    pub hide_materials: Vec<String>,
    pub section: Option<BoxSide>,
    pub section_depth: f32,
}

impl Default for Cutaway {
    fn default() -> Self {
        Self { hide: vec![], isolate: vec![], hide_materials: vec![], section: None, section_depth: 0.5 }
    }
}

impl Cutaway {
    pub fn is_in_use(&self) -> bool {
        self.section.is_some() || !(self.hide.is_empty() && self.isolate.is_empty() && self.hide_materials.is_empty())
    }
}

/// Of a model's own box, before the model is turned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BoxSide {
    Top,
    Bottom,
    North,
    South,
    East,
    West,
}

impl BoxSide {
    pub fn outwards(self) -> Vec3 {
        [Vec3::Y, Vec3::NEG_Y, Vec3::NEG_Z, Vec3::Z, Vec3::X, Vec3::NEG_X][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeShape {
    pub depth: u8,
    pub node_size: f32,
    pub leaf_triangles: u32,
}

impl Default for TreeShape {
    fn default() -> Self {
        let Limits { depth, node_size, leaf_triangles } = Limits::default();
        Self { depth, node_size, leaf_triangles }
    }
}

impl TreeShape {
    /// Trees are built to their full depth, and cut off as they are culled.
    pub fn limits(&self) -> Limits {
        Limits { node_size: self.node_size, leaf_triangles: self.leaf_triangles, ..Limits::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    pub walking: bool,
    pub collisions: bool,
    pub contacts: bool,
    pub pace: f64,
    pub radius: f64,
    pub eye_height: f64,
    pub step_height: f64,
    pub steepest: f64,
    pub gravity: f64,
    pub head_bob: f64,
}

impl Default for Walk {
    fn default() -> Self {
        let Gait { radius, eye_height, step_height, max_slope_degrees: steepest, gravity, head_bob } = Gait::default();
        Self {
            walking: false,
            collisions: true,
            contacts: false,
            pace: 3.0,
            radius,
            eye_height,
            step_height,
            steepest,
            gravity,
            head_bob,
        }
    }
}

impl Walk {
    pub fn gait(&self) -> Gait {
        let Self { radius, eye_height, step_height, steepest, gravity, head_bob, .. } = *self;
        Gait { radius, eye_height, step_height, max_slope_degrees: steepest, gravity, head_bob }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelReading {
    pub up: Option<Up>,
    pub wall_height: f32,
    pub sample: Sample,
}

impl Default for ModelReading {
    fn default() -> Self {
        Self { up: None, wall_height: DEFAULT_WALL_HEIGHT, sample: Sample::Citadel }
    }
}

/// What opens when no file is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sample {
    Citadel,
    House,
    Hills,
}

/// Of the first model that is opened.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// Where the middle of its base stands, with no exaggeration.
    pub at: Option<Point>,
    pub scale: f64,
    /// Degrees clockwise from above.
    pub rotate: f64,
}

impl Default for Placement {
    fn default() -> Self {
        Self { at: None, scale: 1.0, rotate: 0.0 }
    }
}

/// A position in a setting, where it is kept as the text that an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Point(pub Position);

impl TryFrom<String> for Point {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        super::typed::position(&[text]).map(Self)
    }
}

impl From<Point> for String {
    fn from(Point(position): Point) -> Self {
        position.to_string()
    }
}
