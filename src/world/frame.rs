//! All that the renderer needs for one picture, as plain data.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use glam::{DVec3, Vec3};

use super::builder::Shading;
use super::camera::View;
use super::ground_view::PatchDraw;
use super::palette::Palette;
use crate::config::{Culling, Daylight, Look};
use crate::geometry::Aabb;
use crate::scene::{Pass, Scene};
use crate::terrain::Grid;

pub struct Frame {
    pub view: View,
    pub look: Look,
    pub daylight: Daylight,
    /// The lowest and highest corner of everything, which sets the scale of the haze.
    pub bounds: [DVec3; 2],
    pub terrain: Option<TerrainFrame>,
    pub model: Option<ModelFrame>,
    pub sketch: Sketch,
    pub stats: Stats,
}

pub struct TerrainFrame {
    pub grid: Grid,
    /// Nearest first.
    pub patches: Vec<PatchDraw>,
    pub shading: Shading,
    pub palette: Palette,
}

pub struct ModelFrame {
    /// Whose materials and textures all the parts use.
    pub scene: Arc<Scene>,
    /// Where the parts' local origin is shown.
    pub origin: DVec3,
    pub parts: Vec<Part>,
    /// Whether the renderer leaves out the triangles that it finds hidden.
    pub is_sifted: bool,
}

pub struct Part {
    pub scene: Arc<Scene>,
    /// Within each pass, in the order to draw them.
    pub runs: Vec<Run>,
}

pub struct Run {
    pub pass: Pass,
    pub triangles: Range<u32>,
    /// Moves it, for the exploded view.
    pub shift: Vec3,
}

/// What the adapter takes to draw, roughly, to weigh against the cost of culling.
#[derive(Clone, Copy, Debug)]
pub struct DrawCost {
    /// With its share of hidden pixels.
    pub triangle_seconds: f64,
    /// From this many of a model's triangles, the renderer gains by testing them against the depths drawn so far.
    pub worth_sifting: Option<usize>,
}

impl Default for DrawCost {
    fn default() -> Self {
        Self { triangle_seconds: 1e-9, worth_sifting: None }
    }
}

impl DrawCost {
    /// Sifting is taken to stop nine in ten of the model's triangles beyond those that make it worth while.
    pub(super) fn seconds(&self, model_triangles: usize, terrain_triangles: usize) -> f64 {
        let stopped = model_triangles.saturating_sub(self.worth_sifting.unwrap_or(usize::MAX)) * 9 / 10;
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
    /// Of the worker's last pass.
    pub update_time: Duration,
    /// Why the pixel error is not guaranteed, if it is not.
    pub unbounded: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct SketchVertex {
    /// Metres from the eye.
    pub offset: Vec3,
    pub colour: Colour,
}

/// Red, green and blue as displayed, and opacity.
pub type Colour = [u8; 4];

/// Lines and tinted faces over the picture. They show faintly through whatever hides them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sketch {
    eye: DVec3,
    pub lines: Vec<[SketchVertex; 2]>,
    pub faces: Vec<[SketchVertex; 3]>,
}

impl Sketch {
    pub(super) fn new(eye: DVec3) -> Self {
        Self { eye, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.faces.is_empty()
    }

    fn vertex(&self, point: DVec3, colour: Colour) -> SketchVertex {
        SketchVertex { offset: (point - self.eye).as_vec3(), colour }
    }

    pub(super) fn line(&mut self, ends: [DVec3; 2], colour: Colour) {
        self.lines.push(ends.map(|end| self.vertex(end, colour)));
    }

    pub(super) fn outline(&mut self, polygon: &[DVec3], colour: Colour) {
        polygon.iter().zip(polygon.iter().cycle().skip(1)).for_each(|(&from, &to)| self.line([from, to], colour));
    }

    /// A convex polygon.
    pub(super) fn face(&mut self, polygon: &[DVec3], colour: Colour) {
        for pair in polygon.windows(2).skip(1) {
            self.faces.push([polygon[0], pair[0], pair[1]].map(|corner| self.vertex(corner, colour)));
        }
    }

    pub(super) fn cuboid(&mut self, origin: DVec3, bounds: Aabb, colour: Colour) {
        let corners = bounds.corners().map(|corner| origin + corner.as_dvec3());
        for (i, axis) in (0..8).flat_map(|i| [(i, 1), (i, 2), (i, 4)]).filter(|(i, axis)| i & axis == 0) {
            self.line([corners[i], corners[i | axis]], colour);
        }
    }

    /// The edges of a pyramid.
    pub(super) fn cone(&mut self, apex: DVec3, base: &[DVec3], colour: Colour) {
        self.outline(base, colour);
        base.iter().for_each(|&corner| self.line([apex, corner], colour));
    }
}
