//! The copies of one mesh, under a bounding volume hierarchy.
//!
//! The copies are sorted along a Morton curve and gathered eight at a time, tier upon tier. So the tree needs no
//! links, and every node's copies are one range, which a GPU draws with one call.

use std::ops::Range;

use glam::{Affine3, Vec3};

use crate::geometry::{Aabb, Beam, Frustum, morton, stretch};
use crate::scene::ObjectRuns;

const FAN_OUT: usize = 8;
/// Copies are drawn alike once their box is no wider than this share of its distance.
const DISTANT: f32 = 0.5;

pub struct InstanceTree {
    /// From the mesh's space to the model's.
    transforms: Vec<Affine3>,
    objects: ObjectRuns,
    mesh_bounds: Aabb,
    /// From the groups of copies up to the root. Empty for a single copy.
    tiers: Vec<Vec<InstanceGroup>>,
}

#[derive(Clone, Copy)]
struct InstanceGroup {
    bounds: Aabb,
    /// The most that any of its copies enlarges the mesh.
    stretch: f32,
}

impl InstanceTree {
    /// `transforms` must not be empty.
    pub fn new(mesh_bounds: Aabb, transforms: impl Iterator<Item = Affine3>) -> Self {
        Self::of_objects(mesh_bounds, transforms, &ObjectRuns::default())
    }

    /// `objects` number the copies as they are given.
    pub fn of_objects(mesh_bounds: Aabb, transforms: impl Iterator<Item = Affine3>, objects: &ObjectRuns) -> Self {
        let mut transforms: Vec<_> = transforms.collect();
        let centre = |transform: &Affine3| transform.transform_point3(mesh_bounds.centre());
        let grid = morton::MortonGrid::over(Aabb::around(transforms.iter().map(centre)));
        let mut objects = objects.clone();
        if !objects.is_uniform(transforms.len()) {
            let mut order = Vec::from_iter(0..transforms.len());
            order.sort_by_cached_key(|&copy| grid.code(centre(&transforms[copy])));
            objects = objects.select(order.into_iter());
        }
        // Both sorts are stable, so they agree.
        transforms.sort_by_cached_key(|transform| grid.code(centre(transform)));
        let mut tree = Self { transforms, objects, mesh_bounds, tiers: Vec::new() };
        while tree.count(tree.tiers.len()) > 1 {
            let below = tree.tiers.len();
            let union = |a: InstanceGroup, b: InstanceGroup| InstanceGroup {
                bounds: a.bounds.union(b.bounds),
                stretch: a.stretch.max(b.stretch),
            };
            let parent = |index| tree.children(below + 1, index).map(|child| tree.group(below, child)).reduce(union);
            let tier = (0..tree.count(below).div_ceil(FAN_OUT)).filter_map(parent).collect();
            tree.tiers.push(tier);
        }
        tree
    }

    pub fn transforms(&self) -> &[Affine3] {
        &self.transforms
    }

    /// As [`Self::transforms`] numbers the copies.
    pub fn objects(&self) -> &ObjectRuns {
        &self.objects
    }

    /// Hands over the ranges of copies that may be in the frustum, each with its magnification: the most radians that
    /// one of the mesh's own units can take up. A single copy so near that its parts should be judged apart has none.
    pub fn cull(&self, frustum: &Frustum, eye: Vec3, mut found: impl FnMut(Range<u32>, Option<f32>)) {
        let mut stack = vec![(self.tiers.len(), 0, frustum.all_planes())];
        while let Some((tier, index, planes)) = stack.pop() {
            let InstanceGroup { bounds, stretch } = self.group(tier, index);
            let Some(planes) = frustum.test_box(bounds, planes).planes_left() else { continue };
            let distance = bounds.distance_squared(eye).sqrt();
            let is_distant = bounds.size().length() < DISTANT * distance;
            if is_distant || tier == 0 {
                let first = |index: usize| (index * FAN_OUT.pow(tier as u32)).min(self.transforms.len()) as u32;
                found(first(index)..first(index + 1), is_distant.then_some(stretch / distance));
            } else {
                stack.extend(self.children(tier, index).rev().map(|child| (tier - 1, child, planes)));
            }
        }
    }

    /// Hands `visit` the number of each copy that the beam meets. It returns the fraction of the beam that still
    /// matters.
    pub fn along(&self, beam: &Beam, mut visit: impl FnMut(usize) -> f32) {
        let mut limit = 1.0;
        let mut stack = smallvec::SmallVec::<[_; 64]>::from_iter([(self.tiers.len(), 0)]);
        while let Some((tier, index)) = stack.pop() {
            match beam.entry(self.group(tier, index).bounds, limit) {
                None => {}
                Some(_) if tier == 0 => limit = visit(index),
                Some(_) => stack.extend(self.children(tier, index).map(|child| (tier - 1, child))),
            }
        }
    }

    /// Tier 0 is the copies themselves.
    fn count(&self, tier: usize) -> usize {
        tier.checked_sub(1).map_or(self.transforms.len(), |stored| self.tiers[stored].len())
    }

    fn children(&self, tier: usize, index: usize) -> Range<usize> {
        index * FAN_OUT..self.count(tier - 1).min((index + 1) * FAN_OUT)
    }

    fn group(&self, tier: usize, index: usize) -> InstanceGroup {
        if tier > 0 {
            return self.tiers[tier - 1][index];
        }
        let transform = self.transforms[index];
        InstanceGroup {
            bounds: self.mesh_bounds.transformed(transform),
            stretch: stretch(transform.matrix3.as_dmat3()) as f32,
        }
    }
}
