//! The settings of models: reading, culling and walking.

use serde::{Deserialize, Serialize};

use crate::collision::Gait;
use crate::formats::level::DEFAULT_WALL_HEIGHT;
use crate::formats::model::Up;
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
}

impl Default for ModelReading {
    fn default() -> Self {
        Self { up: None, wall_height: DEFAULT_WALL_HEIGHT }
    }
}
