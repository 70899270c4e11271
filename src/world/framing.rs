//! A good first view of what is open, and a flight over it.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::camera::{Camera, View};
use super::content::Content;
use super::path::CameraPath;

/// From the south, so that north is up as on a map.
pub(super) fn first_view(content: &Content, view: &View, exaggeration: f64) -> Camera {
    let [low, high] = content.bounds(exaggeration);
    let (centre, size, lens) = ((low + high) / 2.0, high - low, view.lens().spread.as_dvec2());
    // The width fills the picture near the middle, and the near corners are given up for larger relief.
    let distance = (size.x * 0.4 / lens.x).max(size.z * 0.31 / lens.y).max(size.y * 1.4 / lens.y);
    let target = centre.with_y(low.y + size.y * 0.4);
    let eye = target + DVec3::new(0.0, 0.36, 1.0) * distance;
    let camera = Camera::looking_at(eye, target);
    // Tilted down, to leave a third of the picture to the sky.
    Camera { pitch: camera.pitch - (lens.y * 0.14).atan(), ..camera }
}

/// Twenty seconds along an arc about the middle, at the height and speed of ordinary flying.
pub fn tour(content: &Content, exaggeration: f64) -> CameraPath {
    const SECONDS: f64 = 20.0;
    const VIEWS: u32 = 80;
    let [low, high] = content.bounds(exaggeration);
    let (centre, size) = ((low + high) / 2.0, high - low);
    let radius = size.xz().min_element() * 0.3;
    let height = (size.y * 0.15).max(radius * 1e-3);
    let turn = (height * SECONDS / radius).min(std::f64::consts::TAU);
    let camera = |view: u32| {
        let outward = DVec2::from_angle(turn * f64::from(view) / f64::from(VIEWS)).perp();
        let place = centre + DVec3::new(outward.x, 0.0, outward.y) * radius;
        let eye = place.with_y(content.ground_height(place, exaggeration).unwrap_or(centre.y) + height);
        Camera::looking_at(eye, eye + DVec3::new(-outward.y, -0.25, outward.x))
    };
    let mut path = CameraPath::starting_at(camera(0));
    (1..=VIEWS).for_each(|view| path.extend(SECONDS / f64::from(VIEWS), camera(view)));
    path
}
