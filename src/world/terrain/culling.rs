//! Chooses the parts of a terrain's mesh that a view can see: by the frustum, then by the horizon.

use std::ops::Range;

use glam::{DVec3, Vec3, Vec3Swizzles};

use super::fade::{Fade, ShownPatch};
use crate::geometry::{Aabb, Containment, PlaneSet};
use crate::navigation::View;
use crate::terrain::joins::{Cut, Presence};
use crate::terrain::{Block, Cover, horizon};

pub struct PatchDraw {
    pub shown: ShownPatch,
    pub runs: Vec<Range<u16>>,
    /// Whether its triangles must be cut back to the surface.
    pub is_masked: bool,
}

/// The draws for some blocks, of which those of one patch are together and in order.
fn draws_of(blocks: &[(&ShownPatch, &Block, Cover)]) -> Vec<PatchDraw> {
    let mut draws = Vec::new();
    for blocks in blocks.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        for is_masked in [false, true] {
            let alike = blocks.iter().filter(|(.., cover)| (*cover == Cover::Holed) == is_masked);
            let mut runs: Vec<Range<u16>> = Vec::new();
            for next in alike.map(|(_, block, _)| block.triangles.clone()).filter(|next| !next.is_empty()) {
                match runs.last_mut() {
                    Some(run) if run.end == next.start => run.end = next.end,
                    _ => runs.push(next),
                }
            }
            if !runs.is_empty() {
                draws.push(PatchDraw { shown: blocks[0].0.clone(), runs, is_masked });
            }
        }
    }
    draws
}

/// A mesh as it lies around one eye.
pub(in crate::world) struct PlacedMesh<'a> {
    pub(super) fade: &'a Fade,
    pub(super) cut: Option<&'a Cut>,
    pub origin: DVec3,
    /// From (column, height, row) to metres.
    pub scale: DVec3,
    /// From the origin.
    pub eye: DVec3,
}

impl PlacedMesh<'_> {
    fn around_eye(&self, bounds: Aabb) -> Aabb {
        let [min, max] = [bounds.min, bounds.max].map(|corner| (corner.as_dvec3() * self.scale - self.eye).as_vec3());
        Aabb { min, max }
    }

    /// How a block fills its square, once finer terrains have cut it. `None` if they leave nothing.
    fn cover(&self, block: &Block) -> Option<Cover> {
        let corners = [block.bounds.min, block.bounds.max].map(|corner| corner.xz().as_dvec2());
        match self.cut.map_or(Presence::Nowhere, |cut| cut.between(corners)) {
            Presence::Nowhere => Some(block.cover),
            Presence::Partly => Some(Cover::Holed),
            Presence::Everywhere => None,
        }
    }

    /// The blocks that pass a test of their boxes around the eye, in patches that pass it too.
    fn blocks(&self, passes: impl Fn(Aabb) -> bool + Copy) -> impl Iterator<Item = (&ShownPatch, &Block)> {
        let patches = self.fade.patches().filter(move |shown| passes(self.around_eye(shown.patch.bounds)));
        let blocks = patches.flat_map(|shown| shown.patch.blocks.iter().map(move |block| (shown, block)));
        blocks.filter(move |(_, block)| passes(self.around_eye(block.bounds)))
    }

    /// Whether any ground may lie in a box around the eye.
    pub fn may_reach(&self, space: Aabb) -> bool {
        self.blocks(|bounds| (bounds.min.cmple(space.max) & bounds.max.cmpge(space.min)).all()).next().is_some()
    }

    /// No ground is nearer than this.
    pub fn clearance(&self) -> f32 {
        let nearest = std::cell::Cell::new(f32::INFINITY);
        for (_, block) in self.blocks(|bounds| bounds.distance_squared(Vec3::ZERO) < nearest.get()) {
            nearest.set(self.around_eye(block.bounds).distance_squared(Vec3::ZERO));
        }
        nearest.get().sqrt()
    }

    /// Whether there is mesh under the eye, and all of it lies more than `gap` below.
    fn is_above(&self, gap: f64) -> bool {
        let under = self.blocks(|bounds| bounds.min.xz().max_element() <= 0.0 && bounds.max.xz().min_element() >= 0.0);
        let heights = under.filter_map(|(shown, block)| shown.patch.height_at(block, (self.eye / self.scale).xz()));
        heights.reduce(f64::max).is_some_and(|height| height * self.scale.y + gap < self.eye.y)
    }

    pub fn everything(&self) -> Vec<PatchDraw> {
        draws_of(&Vec::from_iter(self.blocks(|_| true).filter_map(|(shown, block)| Some((shown, block, self.cover(block)?)))))
    }

    /// Finest patches first, which are the nearest, and the number of boxes tested. With a
    /// `horizon_margin`, in pixels, what is that far below nearer ridges is left out.
    pub fn cull(&self, view: &View, horizon_margin: Option<f64>) -> (Vec<PatchDraw>, u32) {
        let frustum = view.frustum(view.camera.eye);
        let horizon_margin = if self.is_above(view.near * 10.0) { horizon_margin } else { None };
        let mut tested = 0;
        let mut test = |bounds: Aabb, planes: PlaneSet| {
            tested += u32::from(planes != PlaneSet::NONE);
            match frustum.test_box(bounds, planes) {
                Containment::Outside => None,
                Containment::Inside => Some(PlaneSet::NONE),
                Containment::Crossing(planes) => Some(planes),
            }
        };
        let mut patches: Vec<_> =
            self.fade.patches().map(|shown| (self.around_eye(shown.patch.bounds), shown)).collect();
        patches.sort_by_key(|(bounds, shown)| (shown.patch.tile.level, bounds.distance_squared(Vec3::ZERO).to_bits()));
        let (mut boxes, mut owners) = (Vec::new(), Vec::new());
        for (bounds, shown) in patches {
            let planes = test(bounds, frustum.all_planes());
            for block in &shown.patch.blocks {
                let cover = self.cover(block);
                // A ray may enter a hole from far above its rim, so the horizon must hear of them all.
                let is_hole = horizon_margin.is_some() && cover.is_none_or(|cover| cover == Cover::Holed);
                if planes.is_some() || is_hole {
                    let bounds = self.around_eye(block.bounds);
                    let is_seen = planes.and_then(|planes| test(bounds, planes)).is_some();
                    if is_seen || is_hole {
                        boxes.push((bounds, cover.unwrap_or(Cover::Holed)));
                        owners.push(cover.filter(|_| is_seen).map(|cover| (shown, block, cover)));
                    }
                }
            }
        }
        let hidden = horizon_margin.map(|pixels| horizon::hidden(&boxes, (pixels / view.focal_length()) as f32));
        let is_hidden = |i: usize| hidden.as_ref().is_some_and(|hidden| hidden[i]);
        let unhidden = owners.into_iter().enumerate().filter(|&(i, _)| !is_hidden(i));
        let seen: Vec<_> = unhidden.filter_map(|(_, owner)| owner).collect();
        (draws_of(&seen), tested)
    }
}
