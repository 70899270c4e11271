//! Bounding volumes.

use glam::{Vec3, Vec3A};

/// An axis-aligned box, with its faces included.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Aabb {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Aabb {
    /// Holds nothing, and changes nothing in a union.
    pub const EMPTY: Self = Self { min: Vec3::INFINITY, max: Vec3::NEG_INFINITY };

    /// The smallest box that holds the points, which is [`Self::EMPTY`] for none.
    #[inline]
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        let grow = |(min, max): (Vec3A, Vec3A), point: Vec3A| (point.min(min), point.max(max));
        let (min, max) = points.into_iter().map(Vec3A::from).fold((Vec3A::INFINITY, Vec3A::NEG_INFINITY), grow);
        Self { min: min.into(), max: max.into() }
    }

    /// The smallest box that holds both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub(crate) fn union_of(boxes: impl IntoIterator<Item = Self>) -> Self {
        boxes.into_iter().fold(Self::EMPTY, Self::union)
    }

    pub(crate) fn grown(self, by: f32) -> Self {
        Self { min: self.min - by, max: self.max + by }
    }

    /// Whether it holds nothing. A box around one point holds that point.
    pub fn is_empty(self) -> bool {
        self.min.cmpgt(self.max).any()
    }

    /// Halfway between its corners.
    pub fn centre(self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    /// Its width along each axis.
    pub fn size(self) -> Vec3 {
        self.max - self.min
    }

    /// To the nearest point of the box, so zero inside it.
    pub fn distance_squared(self, point: Vec3) -> f32 {
        point.distance_squared(point.max(self.min).min(self.max))
    }

    /// Corner `i` takes the maximum on each axis whose bit is set in `i`.
    pub fn corners(self) -> [Vec3; 8] {
        std::array::from_fn(|i| Vec3::select([i & 1 != 0, i & 2 != 0, i & 4 != 0].into(), self.max, self.min))
    }
}

/// A ball, with its surface included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// In the same space as whatever it is tested against.
    pub centre: Vec3,
    /// In metres.
    pub radius: f32,
}
