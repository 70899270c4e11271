//! Which of some points are farthest from a scene's surface, and how far.
//!
//! Only the largest distances matter, so a point is done with once any triangle is found well within the largest
//! so far. Points come in order, and that triangle is nearly always the last point's or in the same cluster.

use glam::{Vec3, Vec3A};

use crate::geometry::Aabb;
use crate::scene::Scene;

/// Along each edge, of the coarse and the fine grid over a face.
const GRID_STEPS: [u8; 2] = [4, 11];

pub(super) struct Surface<'a> {
    scene: &'a Scene,
    /// A binary heap with its root at 1, whose second half is the scene's clusters.
    boxes: Vec<Aabb>,
}

/// The points whose distance is near the largest.
#[derive(Clone)]
pub(super) struct Strays {
    /// Of all the points, or the floor that was given if that is more.
    pub largest: f32,
    found: Vec<(f32, Vec3)>,
}

impl Strays {
    /// Of the largest distance.
    const NEAR: f32 = 0.7;

    pub fn beyond(floor: f32) -> Self {
        Self { largest: floor, found: Vec::new() }
    }

    pub fn and(mut self, more: Self) -> Self {
        self.found.extend(more.found);
        Self { largest: self.largest.max(more.largest), ..self }
    }

    pub fn points(&self) -> impl Iterator<Item = Vec3> {
        self.found.iter().filter(|(distance, _)| *distance > Self::NEAR * self.largest).map(|&(_, point)| point)
    }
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

/// Measures one point after another.
pub(super) struct Probe<'a> {
    surface: &'a Surface<'a>,
    search: Search,
    pub strays: Strays,
}

impl Probe<'_> {
    pub fn point(&mut self, point: Vec3) {
        let Self { surface, search, strays } = self;
        let nearby = (Strays::NEAR * strays.largest).powi(2);
        (search.point, search.enough) = (point.into(), nearby);
        let to_last = distance_squared(surface.corners(search.triangle, search.point));
        // Looking only nearby is quick, and mostly enough.
        let is_close = |limit| {
            search.nearest = limit;
            surface.climb(search);
            search.nearest <= nearby
        };
        if to_last > nearby && ![nearby.next_up(), to_last].into_iter().any(is_close) {
            strays.found.push((search.nearest.sqrt(), point));
            strays.largest = strays.largest.max(search.nearest.sqrt());
        }
    }

    /// At a coarse grid and, if any of that strays, at a fine one.
    pub fn face(&mut self, [a, b, c]: [Vec3; 3]) {
        for steps in GRID_STEPS {
            let (along, across, found) =
                ((b - a) / f32::from(steps), (c - a) / f32::from(steps), self.strays.found.len());
            for (i, j) in (0..=steps).flat_map(|i| (0..=steps - i).map(move |j| (i, j))) {
                self.point(a + along * f32::from(i) + across * f32::from(j));
            }
            if self.strays.found.len() == found {
                return;
            }
        }
    }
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

    pub fn probe(&self, floor: f32) -> Probe<'_> {
        let search = Search { point: Vec3A::ZERO, nearest: 0.0, enough: 0.0, triangle: 0, leaf: self.boxes.len() / 2 };
        Probe { surface: self, search, strays: Strays::beyond(floor) }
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
fn distance_squared(corners: [Vec3A; 3]) -> f32 {
    crate::geometry::triangle::nearest(corners.map(|corner| corner.as_dvec3())).length_squared() as f32
}
