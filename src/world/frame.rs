//! All that the renderer needs, as plain data.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use glam::{DMat3, DVec3, Vec3};

use super::DebugDraw;
use super::model::LodModel;
use super::terrain::{Curved, Nature, Paints, Palette, PatchDraw, RimDraw, Shading};
use super::vectors::LineDraw;
use crate::config::{Culling, Daylight, Look};
use crate::geometry::{Aabb, WorldBox};
use crate::navigation::View;
use crate::scene::{Pass, Scene, StreamedTexture};
use crate::sheet::Sheet;
use crate::terrain::Terrain;
use crate::terrain::joins::CutMask;
use crate::visibility::instances::InstanceTree;

pub struct Frame {
    pub look: Look,
    pub daylight: Daylight,
    /// Of everything, which sets the scale of the haze.
    pub bounds: WorldBox,
    /// Whether any is open, in sight or not.
    pub has_terrain: bool,
    /// Multiplies the widths of lines.
    pub ink_scale: f64,
    /// Then the parts of models are not where they would cast their shadows from.
    pub is_exploded: bool,
    /// The camera's own, then the side views.
    pub views: Vec<ViewFrame>,
}

impl Frame {
    /// The camera's own view.
    pub fn main(&self) -> &ViewFrame {
        &self.views[0]
    }
}

/// What one view shows, in the local space of its eye.
pub struct ViewFrame {
    pub view: View,
    /// Towards the sun.
    pub sun: DVec3,
    /// Its radius under the eye, if the ground is curved.
    pub planet: Option<f64>,
    pub terrains: Vec<TerrainDraw>,
    /// Nearest first.
    pub models: Vec<ModelDraw>,
    pub debug: DebugDraw,
    pub lines: Option<LineDraw>,
    /// Over everything, in the pixels of the whole picture.
    pub sheet: Sheet,
    pub stats: Stats,
}

pub struct TerrainDraw {
    pub terrain: Arc<Terrain>,
    /// On its own flat grid, in which `scale` multiplies (column, height, row) into metres.
    pub eye: DVec3,
    pub scale: DVec3,
    pub curved: Option<Curved>,
    /// Nearest first.
    pub patches: Vec<PatchDraw>,
    /// What finer terrains take out of its masked patches and its rim.
    pub cut: Option<Arc<CutMask>>,
    pub rim: RimDraw,
    pub shading: Shading,
    pub palette: Palette,
    pub nature: Arc<Nature>,
    pub paints: Arc<Paints>,
}

impl TerrainDraw {
    /// Whether a point in view tells where on the grid it is.
    pub fn can_be_shaded_from_depths(&self) -> bool {
        self.curved.as_ref().is_none_or(|curved| curved.flattening.is_some())
    }
}

pub struct ModelDraw {
    /// All of it, for its shadows.
    pub model: Arc<LodModel>,
    /// Whose materials all the meshes use.
    pub scene: Arc<Scene>,
    /// As the materials number them, with the levels that are resident.
    pub textures: Arc<[StreamedTexture]>,
    /// A point of its own is shown at `origin + matrix * point`. The matrix turns, and scales evenly.
    pub origin: DVec3,
    pub matrix: DMat3,
    /// In its own coordinates.
    pub bounds: Aabb,
    /// Pass by pass, in the order to draw them.
    pub meshes: Vec<MeshDraw>,
    /// Whether the renderer leaves out the triangles that it finds hidden.
    pub culls_occluded: bool,
    pub terrain_shade: Option<super::TerrainShade>,
}

impl ModelDraw {
    /// A point of local space, in its own coordinates.
    pub fn own(&self, point: DVec3) -> DVec3 {
        self.matrix.inverse() * (point - self.origin)
    }

    /// From its own coordinates to offsets from the eye.
    pub fn offset_from_model(&self, eye: DVec3) -> glam::DAffine3 {
        glam::DAffine3::from_mat3_translation(self.matrix, self.origin - eye)
    }

    /// From the eye to its box, and zero inside that.
    pub fn distance(&self, eye: DVec3) -> f64 {
        let own = self.own(eye);
        (self.matrix * (own - own.clamp(self.bounds.min.as_dvec3(), self.bounds.max.as_dvec3()))).length()
    }
}

/// Triangles of one scene and one pass.
#[derive(Clone)]
pub struct MeshDraw {
    pub scene: Arc<Scene>,
    pub pass: Pass,
    pub triangles: Range<u32>,
    pub copies: Copies,
}

#[derive(Clone)]
pub enum Copies {
    /// Once, moved by this much. Only the exploded view moves anything.
    One(Vec3),
    Instances(Arc<InstanceTree>, Range<u32>),
}

impl MeshDraw {
    /// With every copy counted.
    pub fn triangle_count(&self) -> usize {
        self.triangles.len() * if let Copies::Instances(_, range) = &self.copies { range.len() } else { 1 }
    }
}

/// What the adapter takes to draw, roughly, to weigh against the cost of culling.
#[derive(Clone, Copy, Debug)]
pub struct DrawCost {
    /// With its share of hidden pixels.
    pub triangle_seconds: f64,
    /// From this many of a model's triangles, the renderer gains by occlusion culling.
    pub occlusion_from: Option<usize>,
}

impl Default for DrawCost {
    fn default() -> Self {
        Self { triangle_seconds: 1e-9, occlusion_from: None }
    }
}

impl DrawCost {
    /// Occlusion culling is taken to stop nine in ten of the triangles beyond those that make it worth while.
    pub(super) fn seconds(&self, model_triangles: usize, terrain_triangles: usize) -> f64 {
        let stopped = model_triangles.saturating_sub(self.occlusion_from.unwrap_or(usize::MAX)) * 9 / 10;
        (model_triangles - stopped + terrain_triangles) as f64 * self.triangle_seconds
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// The mode that ran: what `auto` chose, or the octree while another is being built.
    pub culling: Culling,
    pub terrain_triangles: usize,
    pub scene_triangles: usize,
    pub leaves_drawn: u32,
    pub nodes_tested: u32,
    /// The portals' query ran out of tests, and kept all that it had not reached.
    pub is_too_open: bool,
    pub cull_time: Duration,
    /// Of the terrain worker's last pass.
    pub update_time: Duration,
    /// Why the pixel error is not guaranteed, if it is not.
    pub unbounded: Option<String>,
    /// What it is measured from, where that is only part of what a terrain has.
    pub bound_covers: Option<String>,
    /// Of the models' textures, on the CPU and the GPU together.
    pub texture_bytes: usize,
    /// Why some of them will stay less sharp than the view needs, if they will.
    pub blurred: Option<String>,
}
