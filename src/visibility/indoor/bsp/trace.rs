//! The first levels of a BSP, for the overlay and the diagram.

use glam::{DVec3, Vec3};

use super::super::polygon::{self, DPlane};
use super::Bsp;
use crate::geometry::{Aabb, Containment, Frustum};

/// The part of a node's plane that divides its region.
#[derive(Clone, Debug, PartialEq)]
pub struct Divider {
    pub depth: u32,
    /// Towards the front.
    pub normal: Vec3,
    /// Convex, and anticlockwise from the front.
    pub polygon: Vec<Vec3>,
}

/// The convex space of a leaf, or of a node whose children are not shown.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// From the root down, whether it is behind each plane.
    pub path: Vec<bool>,
    /// Its turn to be drawn, from 1 for the nearest. `None` if it has nothing in the view.
    pub order: Option<u32>,
    /// `None` if it has no room in the model's box.
    pub centre: Option<Vec3>,
}

impl Bsp {
    /// The planes of the first `levels` levels, inside the model's box, each before those below it.
    pub(crate) fn dividers(&self, levels: u32) -> Vec<Divider> {
        let tree = &self.opaque.tree;
        let mut dividers = Vec::new();
        let mut pending = vec![(0, 0)];
        while let Some((node, depth)) = pending.pop() {
            if depth < levels
                && let Some([front, back]) = tree.children(node)
            {
                let polygon = polygon::rounded(&tree.outline(node, self.shown_box())).collect();
                dividers.push(Divider { depth, normal: tree.nodes[node].plane.normal.as_vec3(), polygon });
                pending.extend([(back, depth + 1), (front, depth + 1)]);
            }
        }
        dividers.retain(|divider| !divider.polygon.is_empty());
        dividers
    }

    /// What those planes divide the box into, in the order that [`Self::cull`] takes them. The eye's own comes first.
    pub(crate) fn regions(&self, levels: u32, frustum: &Frustum, eye: Vec3) -> Vec<Region> {
        let tree = &self.opaque.tree;
        let (mut regions, mut drawn) = (Vec::new(), 0);
        let mut pending = vec![(0, Vec::new())];
        while let Some((node, path)) = pending.pop() {
            if path.len() < levels as usize
                && let Some([near, far]) = tree.near_and_far(node, eye.as_dvec3())
            {
                pending.extend([far, near].map(|child| (child, [&path[..], &[child != node + 1]].concat())));
                continue;
            }
            let is_drawn = frustum.test_box(self.opaque.bounds_of(node), frustum.all_planes()) != Containment::Outside;
            drawn += u32::from(is_drawn);
            regions.push(Region { path, order: is_drawn.then_some(drawn), centre: self.centre_of(node) });
        }
        regions
    }

    /// A little larger than the model's, so that the planes of its outer walls show.
    fn shown_box(&self) -> Aabb {
        let bounds = self.opaque.bounds().union(self.transparent.bounds());
        bounds.grown(0.01 * bounds.size().max_element())
    }

    /// The mean of the corners of its region's sides.
    fn centre_of(&self, node: usize) -> Option<Vec3> {
        let bounds = self.shown_box();
        let sides = Vec::from_iter(self.opaque.tree.boundaries(node).chain(DPlane::around(bounds)));
        let outline = |own: usize| {
            let others = sides.iter().enumerate().filter(|&(other, _)| other != own);
            let whole = sides[own].section(bounds.grown(bounds.size().max_element()));
            others.fold(whole, |polygon, (_, other)| other.front(&polygon))
        };
        let corners: Vec<DVec3> = (0..sides.len()).flat_map(outline).collect();
        (!corners.is_empty()).then(|| polygon::centre(&corners).as_vec3())
    }
}
