//! Moving the camera by a point that the pointer holds: orbiting it, dragging it across the picture, and zooming to it.

use glam::{DQuat, DVec2, DVec3};

use super::{Camera, Input, Motion, Surroundings};
use crate::config::NOTCH;

/// The wheel's notches take effect with this time constant.
const ZOOM_SECONDS: f64 = 0.05;
/// Ground that is seen at a flatter sine than this would leap for each pixel of a drag.
const FLATTEST_SLIDE: f64 = 0.08;

/// Points and rays are in the camera's own space, so that the shape of the Earth does not come into it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Grip {
    pub point: DVec3,
    /// Whether a drag slides the point level, as a map on a table, or else across the view.
    pub slides_level: bool,
    /// Of the planet, if the point is so far off that a drag should turn the globe.
    pub globe_radius: Option<f64>,
    /// Pixels to orbit by.
    pub turn: DVec2,
    /// The ray to bring the point onto.
    pub towards: Option<DVec3>,
    /// Of the wheel, away from the user.
    pub notches: f64,
}

impl Grip {
    pub fn is_pulling(&self) -> bool {
        self.is_circling() || self.towards.is_some()
    }

    /// Whether it orbits or zooms.
    pub(super) fn is_circling(&self) -> bool {
        self.turn != DVec2::ZERO || self.notches != 0.0
    }

    /// Does what has been asked, and returns whether anything had.
    pub(super) fn pull(&mut self, camera: &mut Camera, motion: &Motion<impl Surroundings>, seconds: f64) -> bool {
        if !self.is_pulling() {
            return false;
        }
        if let Some(radius) = self.globe_radius
            && let Some(ray) = self.towards.take()
        {
            self.turn_globe(camera, radius, ray);
            return true;
        }
        let point = camera.eye + camera.world_from_view() * self.point;
        if let Some(ray) = self.towards.take() {
            self.pan(camera, point, ray);
            camera.eye = motion.above_ground(camera.eye);
        }
        let share = if self.notches.abs() < 0.02 { 1.0 } else { 1.0 - (-seconds / ZOOM_SECONDS).exp() };
        let wheel = self.notches * share;
        self.notches -= wheel;
        // The near plane lies within the camera's own radius, so zooming stops well short of that.
        let nearest = (4.0 * motion.flying_radius()).min(camera.eye.distance(point));
        let wheel = wheel.min((camera.eye.distance(point) / nearest).log(NOTCH));
        motion.orbit(camera, point, &Input { drag: std::mem::take(&mut self.turn), wheel, ..Input::default() });
        self.point = camera.world_from_view().inverse() * (point - camera.eye);
        true
    }

    /// The eye goes round the planet's centre, by the turn that takes the ground on the ray to the point. The camera
    /// turns with it as it keeps level. A ray that misses the planet does nothing.
    fn turn_globe(&mut self, camera: &mut Camera, radius: f64, ray: DVec3) {
        let (eye, ray) = (DVec3::Y * (radius + camera.eye.y), ray.normalize());
        let (point, direction) = (eye + camera.world_from_view() * self.point, camera.world_from_view() * ray);
        let nearest = -eye.dot(direction);
        let distance = nearest - (point.length_squared() - eye.length_squared() + nearest * nearest).sqrt();
        if distance > 0.0 {
            let hit = eye + direction * distance;
            let axis = hit.cross(point).normalize_or_zero();
            camera.eye += DQuat::from_scaled_axis(axis * hit.angle_between(point)) * eye - eye;
            self.point = ray * distance;
        }
    }

    fn pan(&self, camera: &mut Camera, point: DVec3, ray: DVec3) {
        let (offset, towards) = (point - camera.eye, camera.world_from_view() * ray);
        let reach = if self.slides_level && -offset.y > 0.99 * FLATTEST_SLIDE * offset.length() {
            // Towards the horizon the point stays behind the pointer.
            let (level, fall) = (towards.with_y(0.0), -towards.y / towards.length());
            let steepest =
                level.normalize_or_zero() * (1.0 - FLATTEST_SLIDE.powi(2)).sqrt() - DVec3::Y * FLATTEST_SLIDE;
            let towards = if fall < FLATTEST_SLIDE { steepest } else { towards };
            towards * (offset.y / towards.y)
        } else {
            towards * (self.point.z / ray.z)
        };
        camera.eye = point - reach;
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec2;

    use super::*;
    use crate::world::tests::world;

    #[test]
    fn a_drag_turns_the_globe_with_the_pointer_at_the_same_height() {
        let (radius, height) = (6.4e6, 9e6);
        let mut camera = Camera { eye: DVec3::Y * height, heading: 0.0, pitch: -std::f64::consts::FRAC_PI_2 };
        let mut grip = Grip { point: DVec3::NEG_Z * height, ..Grip::default() };
        // The pointer goes to the ground that is 20° to the east, so the eye must go 20° west.
        let (sine, cosine) = 20_f64.to_radians().sin_cos();
        grip.turn_globe(&mut camera, radius, DVec3::new(radius * sine, 0.0, radius * cosine - radius - height));
        let expected = DVec3::new(-sine, cosine, 0.0) * (radius + height) - DVec3::Y * radius;
        assert!(camera.eye.distance(expected) < 1.0, "{}", camera.eye);
        let turned = camera;
        grip.turn_globe(&mut camera, radius, DVec3::new(1.0, 0.0, -0.1));
        assert_eq!(camera, turned);
    }

    #[test]
    fn the_held_point_stays_under_the_pointer() {
        let (mut world, mut random) = (world(), fastrand::Rng::with_seed(2));
        let start = world.camera;
        for round in 0..60 {
            world.camera = Camera { eye: start.eye + DVec3::Y * 2000.0, heading: random.f64() * 6.0, pitch: -0.9 };
            let [from, to] = [(); 2].map(|()| dvec2(random.f64(), random.f64()) * world.size.as_dvec2());
            let (view, eye) = (world.view(), world.camera.eye);
            let seen = |pixel| view.camera.world_from_view().inverse() * view.ray(pixel);
            let point = eye + view.ray(from) * 500.0;
            let held = Grip { point: seen(from) * 500.0, slides_level: round % 2 == 0, ..Grip::default() };
            let (grip, pixel, distance) = match round % 3 {
                0 => (Grip { towards: Some(seen(to)), ..held }, to, None),
                1 => (Grip { turn: (to - from) / 20.0, ..held }, from, Some(1.0)),
                _ => (Grip { notches: 3.0, ..held }, from, Some(NOTCH.powi(-3))),
            };
            world.controller.grip = Some(grip);
            (0..8).for_each(|_| _ = world.step(&Input::default(), 0.1).unwrap());
            assert!(!world.controller.is_moving() && world.camera.eye != eye);
            assert!(world.view().pixel(point).unwrap().distance(pixel) < 1e-6, "{grip:?}");
            match distance {
                Some(share) => assert!((world.camera.eye.distance(point) / eye.distance(point) - share).abs() < 1e-9),
                None if grip.slides_level => assert!((world.camera.eye.y - eye.y).abs() < 1e-6),
                None => assert!((world.camera.eye - eye).dot(world.camera.forward()).abs() < 1e-6),
            }
        }
    }
}
