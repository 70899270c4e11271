//! How far the farthest of some points is from a scene's surface.
//!
//! Only the largest distance matters, so a point is done with once any triangle is found within the largest so
//! far. Points come in order, and that triangle is nearly always the last point's or in the same cluster.

use glam::{Vec3, Vec3A};

use crate::geometry::Aabb;
use crate::scene::Scene;

pub(super) struct Surface<'a> {
    scene: &'a Scene,
    /// A binary heap with its root at 1, whose second half is the scene's clusters.
    boxes: Vec<Aabb>,
}

/// The search for one point's nearest triangle. Distances are squared.
struct Search {
    point: Vec3A,
    nearest: f32,
    /// Anything this near ends the search.
    enough: f32,
    /// The last triangle found, and its box.
    triangle: u32,
    leaf: usize,
}

impl<'a> Surface<'a> {
    /// The scene must have triangles.
    pub fn new(scene: &'a Scene) -> Self {
        let leaves = scene.clusters().len().next_power_of_two();
        let mut boxes = vec![Aabb::EMPTY; 2 * leaves];
        boxes[leaves..].iter_mut().zip(scene.clusters()).for_each(|(slot, cluster)| *slot = cluster.bounds);
        (1..leaves).rev().for_each(|node| boxes[node] = boxes[2 * node].union(boxes[2 * node + 1]));
        Self { scene, boxes }
    }

    /// The largest distance from one of the points to the surface, or `floor` if that is more.
    pub fn farthest(&self, points: impl Iterator<Item = Vec3>, floor: f32) -> f32 {
        let (enough, leaf) = (floor * floor, self.boxes.len() / 2);
        let mut search = Search { point: Vec3A::ZERO, nearest: 0.0, enough, triangle: 0, leaf };
        for point in points {
            search.point = point.into();
            let to_last = distance_squared(self.corners(search.triangle, search.point));
            for limit in [search.enough.next_up(), to_last] {
                if to_last > search.enough {
                    search.nearest = limit;
                    self.climb(&mut search);
                    if search.nearest <= search.enough {
                        break;
                    }
                }
            }
            search.enough = search.enough.max(search.nearest);
        }
        search.enough.sqrt()
    }

    /// Outwards from the last cluster found.
    fn climb(&self, search: &mut Search) {
        let mut node = search.leaf;
        self.descend(node, self.gap(node, search), search);
        while node > 1 && search.nearest > search.enough {
            self.descend(node ^ 1, self.gap(node ^ 1, search), search);
            node /= 2;
        }
    }

    fn gap(&self, node: usize, search: &Search) -> f32 {
        let Aabb { min, max } = self.boxes[node];
        search.point.distance_squared(search.point.max(min.into()).min(max.into()))
    }

    fn descend(&self, node: usize, gap: f32, search: &mut Search) {
        if gap >= search.nearest || search.nearest <= search.enough {
            return;
        }
        let Some(cluster) = node.checked_sub(self.boxes.len() / 2) else {
            let [left, right] = [2 * node, 2 * node + 1].map(|child| (child, self.gap(child, search)));
            let children = if left.1 <= right.1 { [left, right] } else { [right, left] };
            return children.into_iter().for_each(|(child, gap)| self.descend(child, gap, search));
        };
        for triangle in self.scene.clusters()[cluster].triangles() {
            let corners @ [a, b, c] = self.corners(triangle, search.point);
            if Vec3A::ZERO.max(a.min(b).min(c)).min(a.max(b).max(c)).length_squared() < search.nearest {
                let distance = distance_squared(corners);
                if distance < search.nearest {
                    (search.nearest, search.triangle, search.leaf) = (distance, triangle, node);
                    if distance <= search.enough {
                        return;
                    }
                }
            }
        }
    }

    fn corners(&self, triangle: u32, origin: Vec3A) -> [Vec3A; 3] {
        self.scene.corners(triangle).map(|corner| Vec3A::from(corner) - origin)
    }
}

/// From zero to a triangle.
fn distance_squared([a, b, c]: [Vec3A; 3]) -> f32 {
    let (normal, edges) = ((b - a).cross(c - a).normalize_or_zero(), [(a, b - a), (b, c - b), (c, a - c)]);
    if edges.iter().all(|&(start, edge)| start.cross(edge).dot(normal) > 0.0) {
        return a.dot(normal).powi(2);
    }
    let to_edge = |(start, edge): (Vec3A, Vec3A)| {
        (start - edge * (start.dot(edge) / edge.length_squared()).clamp(-1.0, 0.0)).length_squared()
    };
    edges.into_iter().map(to_edge).fold(f32::INFINITY, f32::min)
}
