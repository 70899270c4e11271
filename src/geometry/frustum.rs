//! The one frustum: a convex set of planes whose normals point **inwards**.
//!
//! A test takes the planes that the parent volume still crossed and returns those that this one
//! crosses, so nothing below a node wholly inside is tested again.

use glam::{Quat, Vec2, Vec3};

use super::{Aabb, Plane, Sphere};

/// The shape of a perspective view, which looks along its own −Z with +Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lens {
    /// Tangents of half the horizontal and half the vertical field of view.
    pub spread: Vec2,
    pub near: f32,
    /// May be infinite.
    pub far: f32,
}

/// Some of a frustum's planes, a bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaneSet(u8);

impl PlaneSet {
    pub const NONE: Self = Self(0);

    fn indices(self) -> impl Iterator<Item = usize> {
        (0..Frustum::MAX_PLANES).filter(move |i| self.0 >> i & 1 != 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Containment {
    Outside,
    Inside,
    /// Crosses these planes, and is in front of the rest. Near an edge it may still miss the frustum.
    Crossing(PlaneSet),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Frustum {
    planes: [Plane; Self::MAX_PLANES],
    count: usize,
}

impl Frustum {
    pub const MAX_PLANES: usize = 8;

    /// Planes past [`Self::MAX_PLANES`] are left out, which only ever keeps more.
    pub fn from_planes(planes: impl IntoIterator<Item = Plane>) -> Self {
        let mut frustum = Self { planes: Default::default(), count: 0 };
        for (slot, plane) in frustum.planes.iter_mut().zip(planes) {
            *slot = plane;
            frustum.count += 1;
        }
        frustum
    }

    /// The planes come in the order left, right, bottom, top, near and, if finite, far.
    pub fn perspective(eye: Vec3, world_from_view: Quat, lens: Lens) -> Self {
        let Vec2 { x, y } = lens.spread;
        let forward = world_from_view * Vec3::NEG_Z;
        let sides = [[1.0, 0.0, -x], [-1.0, 0.0, -x], [0.0, 1.0, -y], [0.0, -1.0, -y]]
            .map(|normal| Plane::through(eye, world_from_view * Vec3::from(normal)));
        let near = Plane::through(eye + forward * lens.near, forward);
        let far = lens.far.is_finite().then(|| Plane::through(eye + forward * lens.far, -forward));
        Self::from_planes(sides.into_iter().chain([near]).chain(far))
    }

    pub fn planes(&self) -> &[Plane] {
        &self.planes[..self.count]
    }

    /// The set to start from at a tree's root.
    pub fn all_planes(&self) -> PlaneSet {
        PlaneSet(((1_u16 << self.count) - 1) as u8)
    }

    pub fn test_box(&self, bounds: Aabb, planes: PlaneSet) -> Containment {
        let half = bounds.size() * 0.5;
        self.test(bounds.centre(), planes, |plane| plane.normal.abs().dot(half))
    }

    pub fn test_sphere(&self, sphere: Sphere, planes: PlaneSet) -> Containment {
        self.test(sphere.centre, planes, |_| sphere.radius)
    }

    fn test(&self, centre: Vec3, planes: PlaneSet, radius: impl Fn(Plane) -> f32) -> Containment {
        let mut crossed = 0;
        for i in planes.indices() {
            let (distance, radius) = (self.planes[i].distance(centre), radius(self.planes[i]));
            if distance < -radius {
                return Containment::Outside;
            }
            crossed |= u8::from(distance < radius) << i;
        }
        if crossed == 0 { Containment::Inside } else { Containment::Crossing(PlaneSet(crossed)) }
    }

    /// Cuts a convex polygon down to its part inside. `scratch` only saves allocations.
    pub fn clip(&self, polygon: &mut Vec<Vec3>, scratch: &mut Vec<Vec3>) {
        for plane in self.planes() {
            plane.clip(polygon, scratch);
            std::mem::swap(polygon, scratch);
        }
    }
}
