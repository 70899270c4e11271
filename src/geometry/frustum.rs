//! The one frustum, which terrain patches and every culling mode share.

use glam::{Quat, Vec2, Vec3};

use super::{Aabb, Plane, Sphere};

/// The shape of a perspective view, which looks along its own −Z with +Y up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lens {
    /// Tangents of half the horizontal and half the vertical field of view.
    pub spread: Vec2,
    /// Metres from the eye to the nearest that is seen, along the view axis.
    pub near: f32,
    /// To the farthest. May be infinite.
    pub far: f32,
}

/// Some of a frustum's planes, a bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlaneSet(u8);

impl PlaneSet {
    /// What is left to test below a volume that is wholly inside.
    pub const NONE: Self = Self(0);
}

/// Where a volume lies against a [`Frustum`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Containment {
    /// Wholly behind one of the planes.
    Outside,
    /// In front of all the planes that were tested.
    Inside,
    /// Crosses these planes, and is in front of the rest. Near an edge it may still miss the frustum.
    Crossing(PlaneSet),
}

impl Containment {
    /// The planes that the volume's contents must still be tested against. `None` if it is outside.
    pub(crate) fn planes_left(self) -> Option<PlaneSet> {
        match self {
            Self::Outside => None,
            Self::Inside => Some(PlaneSet::NONE),
            Self::Crossing(planes) => Some(planes),
        }
    }
}

/// The space in front of some planes, whose normals point inwards.
///
/// A test takes the planes that the parent volume still crossed, and answers with those that this one crosses. Where a
/// number is NaN it can't rule a volume out, and answers that it crosses.
#[derive(Clone, Debug, PartialEq)]
pub struct Frustum {
    planes: [Plane; Self::MAX_PLANES],
    count: usize,
}

impl Frustum {
    /// Enough for a view with a far plane, or for an octagon around a portal.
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

    /// In the order that they were given.
    pub fn planes(&self) -> &[Plane] {
        &self.planes[..self.count]
    }

    /// The set to start from at a tree's root.
    pub fn all_planes(&self) -> PlaneSet {
        PlaneSet(((1_u16 << self.count) - 1) as u8)
    }

    /// Against `planes` alone. An empty box is outside.
    pub fn test_box(&self, bounds: Aabb, planes: PlaneSet) -> Containment {
        if bounds.is_empty() {
            return Containment::Outside;
        }
        let half = bounds.size() * 0.5;
        self.test(bounds.centre(), planes, |plane| plane.normal.abs().dot(half))
    }

    /// Against `planes` alone. Testing a box is as cheap, so there is no gain in testing a sphere around it first.
    pub fn test_sphere(&self, sphere: Sphere, planes: PlaneSet) -> Containment {
        self.test(sphere.centre, planes, |_| sphere.radius)
    }

    fn test(&self, centre: Vec3, planes: PlaneSet, radius: impl Fn(Plane) -> f32) -> Containment {
        let mut crossed = 0;
        for i in (0..Self::MAX_PLANES).filter(|i| planes.0 >> i & 1 != 0) {
            let distance = self.planes[i].distance(centre);
            let radius = radius(self.planes[i]);
            if distance < -radius {
                return Containment::Outside;
            }
            let is_clear = distance >= radius;
            crossed |= u8::from(!is_clear) << i;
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

#[cfg(test)]
mod tests {
    use super::*;

    const LENS: Lens = Lens { spread: Vec2::new(1.0, 0.6), near: 0.5, far: 12.0 };

    #[test]
    fn boxes_and_spheres_agree_with_their_farthest_points() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut answers = [0; 3];
        let mut point = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        for _ in 0..3000 {
            let frustum = Frustum::perspective(point(), Quat::from_scaled_axis(point() * 6.0), LENS);
            let (centre, half) = (point() * 20.0, point().abs() * 3.0);
            let (bounds, sphere) = (Aabb::around([centre - half, centre + half]), Sphere { centre, radius: half.x });
            let poles = frustum.planes().iter().flat_map(|plane| [-1.0, 1.0].map(|end| plane.normal * end));
            for (answer, points) in [
                (frustum.test_box(bounds, frustum.all_planes()), bounds.corners().to_vec()),
                (frustum.test_sphere(sphere, frustum.all_planes()), poles.map(|to| centre + to * half.x).collect()),
            ] {
                let behind = |plane: &Plane| points.iter().filter(|&&point| plane.distance(point) < 0.0).count();
                let crossed = (0..).zip(frustum.planes()).map(|(i, plane)| u8::from(behind(plane) > 0) << i).sum();
                let (kind, expected) = match crossed {
                    _ if frustum.planes().iter().any(|plane| behind(plane) == points.len()) => {
                        (0, Containment::Outside)
                    }
                    0 => (1, Containment::Inside),
                    _ => (2, Containment::Crossing(PlaneSet(crossed))),
                };
                assert_eq!(answer, expected);
                answers[kind] += 1;
            }
            assert_eq!(frustum.test_sphere(sphere, PlaneSet::NONE), Containment::Inside);
        }
        assert!(answers.iter().all(|&count| count > 100), "{answers:?}");
    }

    #[test]
    fn an_empty_box_is_outside_and_what_is_in_doubt_crosses() {
        let frustum = Frustum::perspective(Vec3::ZERO, Quat::IDENTITY, LENS);
        let all = frustum.all_planes();
        let unit = Aabb::around([Vec3::ZERO, Vec3::ONE]);
        assert_eq!(frustum.test_box(Aabb::EMPTY, all), Containment::Outside);
        for answer in [
            frustum.test_box(Aabb { min: Vec3::NEG_INFINITY, max: Vec3::INFINITY }, all),
            frustum.test_sphere(Sphere { centre: Vec3::NAN, radius: 1.0 }, all),
            Frustum::perspective(Vec3::NAN, Quat::IDENTITY, LENS).test_box(unit, all),
        ] {
            assert_eq!(answer, Containment::Crossing(all));
        }
    }
}
