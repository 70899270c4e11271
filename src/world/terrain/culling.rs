//! Chooses the parts of a terrain's mesh that a view can see: by the frustum, then by the horizon.

use std::ops::Range;
use std::sync::Arc;

use glam::{DVec3, Vec3, Vec3Swizzles};

use super::fade::{Fade, ShownPatch};
use super::slab::Core;
use crate::geo::{LevelFrame, Surface};
use crate::geometry::{Aabb, Containment, PlaneSet};
use crate::navigation::View;
use crate::terrain::horizon::{self, Extent};
use crate::terrain::joins::{CutMask, Presence};
use crate::terrain::{Block, Cover, Terrain};
use crate::world::push_range;

pub struct PatchDraw {
    pub shown: ShownPatch,
    pub runs: Vec<Range<u16>>,
    /// Whether its triangles must be cut back to the surface.
    pub is_masked: bool,
}

/// The draws for some blocks, of which those of one patch are together and in order. Each has how much of it is cut away.
fn draws_of(blocks: &[(&ShownPatch, &Block, Presence)]) -> Vec<PatchDraw> {
    let mut draws = Vec::new();
    for blocks in blocks.chunk_by(|a, b| std::ptr::eq(a.0, b.0)) {
        for is_masked in [false, true] {
            let left = blocks.iter().filter(|(.., cut)| *cut != Presence::Everywhere);
            let alike =
                left.filter(|(_, block, cut)| (block.cover == Cover::Holed || *cut == Presence::Partly) == is_masked);
            let mut runs: Vec<Range<u16>> = Vec::new();
            for next in alike.map(|(_, block, _)| block.triangles.clone()).filter(|next| !next.is_empty()) {
                push_range(&mut runs, next);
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
    pub(super) terrain: &'a Terrain,
    pub(super) cut: Option<&'a CutMask>,
    /// From (column, height, row) to the metres of the flat grid.
    pub(super) scale: DVec3,
    /// On the flat grid.
    pub(super) eye: DVec3,
    pub(super) curve: Option<(&'a Arc<Surface>, LevelFrame)>,
}

impl PlacedMesh<'_> {
    fn flat_box(&self, bounds: Aabb) -> Aabb {
        let [min, max] = [bounds.min, bounds.max].map(|corner| (corner.as_dvec3() * self.scale - self.eye).as_vec3());
        Aabb { min, max }
    }

    /// Around the eye.
    fn patch_box(&self, ShownPatch { patch, slabs, .. }: &ShownPatch) -> Aabb {
        match &self.curve {
            Some((surface, frame)) => slabs.whole(surface, patch).seen_from(frame, self.scale.y).bounds,
            None => self.flat_box(patch.bounds),
        }
    }

    fn block_extent(&self, ShownPatch { patch, slabs, .. }: &ShownPatch, block: usize) -> Extent {
        match &self.curve {
            Some((surface, frame)) => slabs.blocks(surface, patch)[block].seen_from(frame, self.scale.y),
            None => self.flat_box(patch.blocks[block].bounds).into(),
        }
    }

    /// How much of a block finer terrains take.
    fn cut_from(&self, block: &Block) -> Presence {
        let corners = [block.bounds.min, block.bounds.max].map(|corner| corner.xz().as_dvec2());
        self.cut.map_or(Presence::Nowhere, |cut| cut.between(corners))
    }

    /// A line of sight may leave a curved border and come back under it, so that counts as a hole. So does a cut.
    fn cover(&self, block: &Block, cut: Presence) -> Cover {
        let [first, last] = [block.bounds.min, block.bounds.max].map(|corner| corner.xz().as_uvec2());
        let is_on_border = first.min_element() == 0 || last.cmpge(self.terrain.grid.size - 1).any();
        if (self.curve.is_some() && is_on_border) || cut != Presence::Nowhere { Cover::Holed } else { block.cover }
    }

    /// The blocks that pass a test of their boxes around the eye, in patches that pass it too.
    fn blocks(&self, passes: impl Fn(Aabb) -> bool + Copy) -> impl Iterator<Item = (&ShownPatch, &Block, Aabb)> {
        let patches = self.fade.patches().filter(move |shown| passes(self.patch_box(shown)));
        let blocks = patches.flat_map(move |shown| {
            let numbered = shown.patch.blocks.iter().enumerate();
            numbered.map(move |(number, block)| (shown, block, self.block_extent(shown, number).bounds))
        });
        blocks.filter(move |&(.., bounds)| passes(bounds))
    }

    /// Whether any ground may lie in a box around the eye.
    pub fn may_reach(&self, space: Aabb) -> bool {
        let meets = |bounds: Aabb| (bounds.min.cmple(space.max) & bounds.max.cmpge(space.min)).all();
        // A block that runs down a hillside has a box around any cellar in the hill, so its triangles are asked too.
        self.blocks(meets).any(|(ShownPatch { patch, .. }, block, _)| {
            let corner = |index: u16| {
                let vertex = patch.vertices[usize::from(index)];
                patch.sample(vertex).as_vec2().extend(vertex.height).xzy()
            };
            let mut triangles = patch.triangles[block.triangles.start.into()..block.triangles.end.into()].iter();
            self.curve.is_some() || triangles.any(|corners| meets(self.flat_box(Aabb::around(corners.map(corner)))))
        })
    }

    /// No ground is nearer than this.
    pub fn clearance(&self) -> f32 {
        let nearest = std::cell::Cell::new(f32::INFINITY);
        for (.., bounds) in self.blocks(|bounds| bounds.distance_squared(Vec3::ZERO) < nearest.get()) {
            nearest.set(bounds.distance_squared(Vec3::ZERO));
        }
        nearest.get().sqrt()
    }

    /// Whether there is mesh under the eye, and all of it lies more than `gap` below.
    fn is_above(&self, gap: f64) -> bool {
        let under = self.blocks(|bounds| bounds.min.xz().max_element() <= 0.0 && bounds.max.xz().min_element() >= 0.0);
        let heights = under.filter_map(|(shown, block, _)| shown.patch.height_at(block, (self.eye / self.scale).xz()));
        heights.reduce(f64::max).is_some_and(|height| height * self.scale.y + gap < self.eye.y)
    }

    pub fn everything(&self) -> Vec<PatchDraw> {
        let blocks = self.fade.patches().flat_map(|shown| shown.patch.blocks.iter().map(move |block| (shown, block)));
        draws_of(&Vec::from_iter(blocks.map(|(shown, block)| (shown, block, self.cut_from(block)))))
    }

    /// Finest patches first, which are the nearest, and the number of boxes tested. With a
    /// `horizon_margin`, in pixels, what is that far below nearer ridges is left out. So is a globe's far side, if the
    /// mesh has a known `pixel_error`.
    pub fn cull(&self, view: &View, horizon_margin: Option<f64>, pixel_error: Option<f64>) -> (Vec<PatchDraw>, u32) {
        let core = self.curve.zip(pixel_error).and_then(|((surface, frame), pixels)| {
            let lowest = f64::from(self.terrain.summary.min) * self.scale.y;
            let is_solid = surface.is_globe() && self.terrain.summary.voids == 0;
            is_solid.then(|| Core::new(&frame, lowest, 2.0 * pixels / view.focal_length()))?
        });
        let frustum = view.frustum(view.camera.eye);
        let horizon_margin = if self.is_above(view.near * 10.0) { horizon_margin } else { None };
        let mut tested = 0;
        let mut test = |bounds: Aabb, planes: PlaneSet| {
            tested += u32::from(planes != PlaneSet::NONE);
            match frustum.test_box(bounds, planes) {
                Containment::Outside => None,
                _ if core.as_ref().is_some_and(|core| core.hides(bounds)) => None,
                Containment::Inside => Some(PlaneSet::NONE),
                Containment::Crossing(planes) => Some(planes),
            }
        };
        let mut patches: Vec<_> = self.fade.patches().map(|shown| (self.patch_box(shown), shown)).collect();
        patches.sort_by_key(|(bounds, shown)| (shown.patch.tile.level, bounds.distance_squared(Vec3::ZERO).to_bits()));
        let (mut boxes, mut owners) = (Vec::new(), Vec::new());
        for (bounds, shown) in patches {
            let planes = test(bounds, frustum.all_planes());
            for (number, block) in shown.patch.blocks.iter().enumerate() {
                // A ray may enter a hole from far above its rim, so the horizon must hear of them all.
                let cut = self.cut_from(block);
                let cover = self.cover(block, cut);
                let is_hole = horizon_margin.is_some() && cover == Cover::Holed;
                if planes.is_some() || is_hole {
                    let extent = self.block_extent(shown, number);
                    let is_seen = planes.and_then(|planes| test(extent.bounds, planes)).is_some();
                    if is_seen || is_hole {
                        boxes.push((extent, cover));
                        owners.push(is_seen.then_some((shown, block, cut)));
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
