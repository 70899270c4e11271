//! Rays and moving spheres through the tree, nearest nodes first.

use std::ops::Range;

use glam::DVec3;

use super::{Tree, TreeNode};
use crate::geometry::{Aabb, Beam};
use crate::scene::Scene;

/// Faces are taken as larger by this part, so that no ray slips between two that share an edge.
const OVERLAP: f64 = 1e-9;

/// Where a ray meets a scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RayHit {
    /// Its number in the scene.
    pub triangle: u32,
    /// Metres from the ray's start.
    pub distance: f64,
}

impl Tree {
    /// The first face on a ray in local space. Like the eye, it passes through the backs of one-sided faces.
    pub fn cast_ray(&self, scene: &Scene, from: DVec3, direction: DVec3) -> Option<RayHit> {
        let direction = direction.try_normalize()?;
        let bounds = self.nodes.first()?.bounds;
        let length = from.distance(bounds.centre().as_dvec3()) + f64::from(bounds.size().length());
        let mut first: Option<RayHit> = None;
        self.along(&Beam::new(from, direction * length, 0.0), |_, triangles| {
            for triangle in triangles {
                let corners = scene.corners(triangle).map(|corner| corner.as_dvec3() - from);
                if let Some((distance, from_behind)) = pierce(corners, direction)
                    && first.is_none_or(|first| distance < first.distance)
                    && (!from_behind || scene.material_of(triangle).two_sided)
                {
                    first = Some(RayHit { triangle, distance });
                }
            }
            first.map_or(1.0, |first| (first.distance / length) as f32)
        });
        first
    }

    /// Hands `visit` the triangles of each cluster that the beam meets, with the box of its leaf.
    /// `visit` returns the fraction of the beam that still matters.
    pub(crate) fn along(&self, beam: &Beam, mut visit: impl FnMut(Aabb, Range<u32>) -> f32) {
        self.follow(self.roots(), beam, &mut 1.0, &mut visit);
    }

    fn follow(
        &self,
        siblings: &[TreeNode],
        beam: &Beam,
        limit: &mut f32,
        visit: &mut impl FnMut(Aabb, Range<u32>) -> f32,
    ) {
        let mut met = [(0.0, 0_u32); 8];
        let mut count = 0;
        for (index, node) in (0..).zip(siblings) {
            let entry = beam.entry(node.bounds, *limit);
            met[count] = (entry.unwrap_or_default(), index);
            count += usize::from(entry.is_some());
        }
        met[..count].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for &(entry, index) in &met[..count] {
            let node = &siblings[index as usize];
            if entry > *limit {
                break;
            } else if node.children > 0 {
                self.follow(self.children(node), beam, limit, visit);
                continue;
            }
            for item in &self.items[node.items.start as usize..node.items.end as usize] {
                if beam.entry(item.bounds, *limit).is_some() {
                    *limit = visit(node.bounds, item.triangles.clone());
                }
            }
        }
    }
}

/// How far a ray from the origin goes to meet the triangle, and whether it meets its back.
fn pierce([a, b, c]: [DVec3; 3], direction: DVec3) -> Option<(f64, bool)> {
    let normal = (b - a).cross(c - a);
    let approach = normal.dot(direction);
    let distance = normal.dot(a) / approach;
    let within = |(start, end): (DVec3, DVec3)| start.cross(end - start).dot(direction) / approach >= -OVERLAP;
    let meets = distance >= 0.0 && distance.is_finite() && [(a, b), (b, c), (c, a)].into_iter().all(within);
    meets.then_some((distance, approach > 0.0))
}
