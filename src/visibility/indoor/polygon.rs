//! Convex polygons and the planes that cut them, in f64.
//!
//! A build cuts the same polygon dozens of times. In f64 that adds nothing to the rounding that the model's own f32
//! corners carry, so one tolerance, for that rounding, is enough.

use glam::{DVec3, Vec3};
use smallvec::SmallVec;

use crate::geometry::Aabb;
use crate::scene::Scene;

pub type Polygon = SmallVec<[DVec3; 4]>;

pub fn triangle(scene: &Scene, triangle: u32) -> Polygon {
    scene.corners(triangle).iter().map(|corner| corner.as_dvec3()).collect()
}

/// The scene's farthest coordinate, which sets how coarsely its corners are rounded.
pub fn reach(scene: &Scene) -> f32 {
    let bounds = scene.bounds();
    if bounds.is_empty() { 1.0 } else { bounds.min.abs().max(bounds.max.abs()).max_element() }
}

/// Along the normal, and as long as the polygon's area.
pub fn vector_area(polygon: &[DVec3]) -> DVec3 {
    let [first, rest @ ..] = polygon else { return DVec3::ZERO };
    rest.windows(2).map(|edge| (edge[0] - *first).cross(edge[1] - *first)).sum::<DVec3>() * 0.5
}

pub fn area(polygon: &[DVec3]) -> f64 {
    vector_area(polygon).length()
}

pub fn centre(polygon: &[DVec3]) -> DVec3 {
    polygon.iter().sum::<DVec3>() / polygon.len() as f64
}

pub fn rounded(polygon: &[DVec3]) -> impl Iterator<Item = Vec3> {
    polygon.iter().map(|corner| corner.as_vec3())
}

pub fn edges(polygon: &[DVec3]) -> impl Iterator<Item = (DVec3, DVec3)> {
    (0..polygon.len()).map(|i| (polygon[i], *polygon.get(i + 1).unwrap_or(&polygon[0])))
}

/// A [`Plane`](crate::geometry::Plane) in f64. Its front is the side that the unit normal points to.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct DPlane {
    pub normal: DVec3,
    pub offset: f64,
}

/// Where a polygon lies against a plane that has a thickness. Arrays of counts are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Front,
    Back,
    Both,
    Within,
}

impl DPlane {
    /// `None` if the normal has no direction.
    pub fn through(point: DVec3, normal: DVec3) -> Option<Self> {
        normal.try_normalize().map(|normal| Self { normal, offset: -normal.dot(point) })
    }

    pub fn of(polygon: &[DVec3]) -> Option<Self> {
        Self::through(*polygon.first()?, vector_area(polygon))
    }

    /// The six sides of a box, facing inwards.
    pub fn around(bounds: Aabb) -> [Self; 6] {
        let (min, max) = (bounds.min.as_dvec3(), bounds.max.as_dvec3());
        std::array::from_fn(|side| match (DVec3::AXES[side / 2], side % 2) {
            (normal, 0) => Self { normal, offset: -normal.dot(min) },
            (normal, _) => Self { normal: -normal, offset: normal.dot(max) },
        })
    }

    pub fn flipped(self) -> Self {
        Self { normal: -self.normal, offset: -self.offset }
    }

    /// Moved against its normal, so that more lies in front.
    pub fn set_back(self, distance: f64) -> Self {
        Self { offset: self.offset + distance, ..self }
    }

    #[inline]
    pub fn distance(self, point: DVec3) -> f64 {
        self.normal.dot(point) + self.offset
    }

    /// Corners within `thickness` of the plane count as in it.
    #[inline]
    pub fn side_of(self, polygon: &[DVec3], thickness: f64) -> Side {
        let (lowest, highest) = self.span(polygon);
        match (highest > thickness, lowest < -thickness) {
            (true, false) => Side::Front,
            (false, true) => Side::Back,
            (true, true) => Side::Both,
            (false, false) => Side::Within,
        }
    }

    /// The lowest and the highest distance.
    #[inline]
    pub fn span(self, points: &[DVec3]) -> (f64, f64) {
        points.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(lowest, highest), &point| {
            let distance = self.distance(point);
            (if distance < lowest { distance } else { lowest }, if distance > highest { distance } else { highest })
        })
    }

    /// The part in front, by Sutherland-Hodgman clipping. It is empty if it has no area.
    pub fn front(self, polygon: &[DVec3]) -> Polygon {
        let mut kept = Polygon::new();
        for (from, to) in edges(polygon) {
            let (start, end) = (self.distance(from), self.distance(to));
            if start >= 0.0 {
                kept.push(from);
            }
            if start * end < 0.0 {
                kept.push(from + (to - from) * (start / (start - end)));
            }
        }
        if kept.len() < 3 { Polygon::new() } else { kept }
    }

    pub fn back(self, polygon: &[DVec3]) -> Polygon {
        self.flipped().front(polygon)
    }

    /// The part of the plane that is inside a box.
    pub fn section(self, bounds: Aabb) -> Polygon {
        let reach = bounds.size().as_dvec3().length();
        let centre = bounds.centre().as_dvec3();
        let centre = centre - self.normal * self.distance(centre);
        let (u, v) = self.normal.any_orthonormal_pair();
        let square = [u + v, v - u, -u - v, u - v].map(|corner| centre + corner * reach);
        Self::around(bounds).iter().fold(square.into(), |polygon: Polygon, side| side.front(&polygon))
    }
}
