//! How a terrain ends: against a finer or coarser terrain, a neighbour, its own other side, a pole, or nothing.
//!
//! Terrains are never resampled or stitched, so each keeps its own mesh and its own guarantee. Two things make one
//! surface of them, both at a detail that follows the eye:
//!
//! - A [`CutMask`] says, for each pixel of a terrain, whether a finer one has ground there.
//! - A [`Rim`] runs along a terrain's outline, from its own edge to whatever ground lies beyond, or else down to the
//!   base of a block. It laps a few pixels over the meshes at both ends, so neither their pixel error nor the cut's
//!   leaves a gap.
//!
//! A rim is swept through *stations*, which are its cross-sections, as a road's are. A station has a *bank* where it
//! meets its own terrain, and another where it meets the ground beyond, if there is any.
//!
//! Points are in the space that all the terrains share: planet space, or the world if they lie flat.

mod cut;
mod ground_mask;
mod outline;
mod placed;
mod rim;
mod rim_tree;
mod station;

use std::sync::Arc;

use glam::DVec3;

pub use self::cut::CutMask;
use self::cut::CutTree;
pub use self::ground_mask::Presence;
pub use self::placed::{Lie, PlacedTerrain};
pub use self::rim::{Rim, RimVertex};
use self::rim_tree::RimTree;
use self::station::StationFinder;
pub use self::station::WIDEST_GAP;

/// Detail stops growing this many of the coarsest terrain's cells from the eye, where its triangles run out of bits.
const NEAREST_CELLS: f64 = 1e-4;

/// What the joins are made for.
#[derive(Clone, Copy, Debug)]
pub struct JoinView {
    pub eye: DVec3,
    pub focal_length: f64,
    /// The most that any terrain's mesh is off, in pixels.
    pub pixel_error: f64,
    /// The height, as shown, that sides go down to. `None` for no sides.
    pub base: Option<f64>,
    /// Whether the eye only stands for a parallel view's focus, and so doesn't tell which sides are seen.
    pub is_parallel: bool,
}

/// The sizes of pixels, for one eye.
#[derive(Clone, Copy)]
struct PixelScale {
    eye: DVec3,
    focal_length: f64,
    nearest: f64,
}

impl PixelScale {
    /// The metres that a pixel spans at a point.
    fn pixel_at(&self, point: DVec3) -> f64 {
        self.least_pixel_in(Ball { centre: point, radius: 0.0 })
    }

    fn least_pixel_in(&self, ball: Ball) -> f64 {
        (self.eye.distance(ball.centre) - ball.radius).max(self.nearest) / self.focal_length
    }
}

#[derive(Clone, Copy)]
struct Ball {
    centre: DVec3,
    radius: f64,
}

impl Ball {
    /// `None` of no points.
    fn around(points: impl Iterator<Item = DVec3> + Clone) -> Option<Self> {
        let centre = points.clone().reduce(DVec3::min)?.midpoint(points.clone().reduce(DVec3::max)?);
        Some(Self { centre, radius: points.map(|point| point.distance_squared(centre)).fold(0.0, f64::max).sqrt() })
    }

    /// For a ball around a few points of a curved surface, which may bulge between them.
    fn widened(self) -> Self {
        Self { radius: self.radius * 1.25, ..self }
    }

    fn meets(self, other: Self) -> bool {
        self.centre.distance(other.centre) <= self.radius + other.radius
    }
}

/// Keeps one terrain's cut and rim for a moving eye. Both depend on nothing but the view.
pub struct Joiner {
    terrains: Vec<PlacedTerrain>,
    own: usize,
    cut: Option<CutTree>,
    rim: Option<RimTree>,
}

impl Joiner {
    /// `terrains` are all that are open, the finest first, and `own` is an index of them.
    pub fn new(terrains: Vec<PlacedTerrain>, own: usize) -> Self {
        Self { terrains, own, cut: None, rim: None }
    }

    /// `None` if no finer terrain lies on this one. It may read the disk.
    pub fn cut(&mut self, view: &JoinView) -> Option<Arc<CutMask>> {
        let (scale, own, finer) = (self.scale(view), &self.terrains[self.own], &self.terrains[..self.own]);
        self.cut.get_or_insert_with(|| CutTree::new(own, finer)).update(own, finer, &scale)
    }

    /// It may read the disk.
    pub fn rim(&mut self, view: &JoinView) -> Rim {
        let (scale, finder) = (self.scale(view), StationFinder { terrains: &self.terrains, own: self.own });
        let can_join = self.terrains.len() > 1 || finder.own().lap().is_some();
        if view.base.is_none() && !can_join {
            return Rim { clearance: f32::INFINITY, ..Rim::default() };
        }
        let stretches = self.rim.get_or_insert_with(|| RimTree::new(&finder)).update(&finder, &scale);
        Rim::along(&stretches, finder.own(), view, &scale)
    }

    fn scale(&self, view: &JoinView) -> PixelScale {
        let coarsest = self.terrains.iter().map(|placed| placed.terrain.grid.mean_spacing()).fold(0.0, f64::max);
        PixelScale { eye: view.eye, focal_length: view.focal_length, nearest: coarsest * NEAREST_CELLS }
    }
}
