//! A good first view of what is open, and a flight through it.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::camera::{Camera, View};
use super::content::Content;
use super::model::Model;
use super::path::CameraPath;

pub(super) fn first_view(content: &Content, view: &View, exaggeration: f64) -> Camera {
    let spread = view.lens().spread.as_dvec2();
    let Some(model) = &content.model else { return over_terrain(content.bounds(exaggeration), spread) };
    if let Some(&camera) = content.route.first() {
        return Camera { eye: camera.eye + model.lift(exaggeration), ..camera };
    }
    // A model that stands clear on the ground is the subject. One that is buried or elsewhere is not.
    let [low, high] = model.bounds(exaggeration);
    let camera = around_box([low, high], spread, -0.55);
    let is_clear = |point: DVec3| content.ground_height(point, exaggeration).map(|ground| ground < point.y);
    if content.ground.is_none()
        || is_clear(((low + high) / 2.0).with_y(high.y)) == Some(true) && is_clear(camera.eye) != Some(false)
    {
        return camera;
    }
    over_terrain(content.bounds(exaggeration), spread)
}

/// From the south, so that north is up as on a map.
fn over_terrain([low, high]: [DVec3; 2], spread: DVec2) -> Camera {
    let (centre, size) = ((low + high) / 2.0, high - low);
    // The width fills the picture near the middle, and the near corners are given up for larger relief.
    let distance = (size.x * 0.4 / spread.x).max(size.z * 0.31 / spread.y).max(size.y * 1.4 / spread.y);
    let target = centre.with_y(low.y + size.y * 0.4);
    let camera = Camera::looking_at(target + DVec3::new(0.0, 0.36, 1.0) * distance, target);
    Camera { pitch: camera.pitch - (spread.y * 0.2).atan(), ..camera }
}

/// A three-quarter view that just holds the whole box. Flat things are seen from higher up.
fn around_box([low, high]: [DVec3; 2], spread: DVec2, heading: f64) -> Camera {
    let half = (high - low) / 2.0;
    let camera = Camera { eye: DVec3::ZERO, heading, pitch: -0.65 + 0.3 * (half.y / half.max_element()) };
    let distances = (0..8).map(|corner| {
        let seen = camera.world_from_view().inverse()
            * DVec3::select([1, 2, 4].map(|axis| corner & axis != 0).into(), half, -half);
        seen.z + (seen.xy().abs() / spread).max_element() * 1.04
    });
    Camera { eye: (low + high) / 2.0 - camera.forward() * distances.fold(0.0, f64::max), ..camera }
}

/// About twenty seconds of ordinary use.
pub fn tour(content: &Content, view: &View, exaggeration: f64) -> CameraPath {
    let views = match &content.model {
        Some(model) if !content.route.is_empty() => content
            .route
            .iter()
            .map(|&camera| (0.5, Camera { eye: camera.eye + model.lift(exaggeration), ..camera }))
            .collect(),
        Some(model) => through_model(model, view, exaggeration),
        None => over_ground(content, exaggeration),
    };
    let mut path = CameraPath::starting_at(views[0].1);
    views[1..].iter().for_each(|&(seconds, camera)| path.extend(seconds, camera));
    path
}

/// An arc about the middle, at the viewer's own speed for its height.
fn over_ground(content: &Content, exaggeration: f64) -> Vec<(f64, Camera)> {
    let [low, high] = content.bounds(exaggeration);
    let (centre, size) = ((low + high) / 2.0, high - low);
    let radius = size.xz().min_element() * 0.3;
    let height = (size.y * 0.15).max(radius * 1e-3);
    let turn = (height * 20.0 / radius).min(TAU);
    let view = |step: u32| {
        let outward = DVec2::from_angle(turn * f64::from(step) / 80.0).perp();
        let place = centre + DVec3::new(outward.x, 0.0, outward.y) * radius;
        let eye = place.with_y(content.ground_height(place, exaggeration).unwrap_or(centre.y) + height);
        (0.25, Camera::looking_at(eye, eye + DVec3::new(-outward.y, -0.25, outward.x)))
    };
    (0..=80).map(view).collect()
}

/// Once round the outside, then a turn on the spot at each of some places that have standing room under a roof.
fn through_model(model: &Model, view: &View, exaggeration: f64) -> Vec<(f64, Camera)> {
    let ([low, high], mut random) = (model.bounds(exaggeration), fastrand::Rng::with_seed(1));
    let outside = (0..=16)
        .map(|step| (0.25, around_box([low, high], view.lens().spread.as_dvec2(), TAU * f64::from(step) / 16.0)));
    let places = (0..2000).filter_map(|_| {
        let point = low + (high - low) * DVec3::new(random.f64(), random.f64(), random.f64());
        let reach = |direction| model.cast_ray(point, direction, exaggeration);
        let (down, up) = (reach(DVec3::NEG_Y)?, reach(DVec3::Y)?);
        let is_walled = [DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z].into_iter().all(|side| reach(side).is_some());
        (is_walled && down + up > 2.0).then_some(point + DVec3::Y * (1.6 - down))
    });
    let turn = |eye| {
        (0..=4).map(move |quarter| {
            (if quarter == 0 { 0.0 } else { 0.4 }, Camera { eye, heading: TAU * f64::from(quarter) / 4.0, pitch: 0.0 })
        })
    };
    outside.chain(places.take(10).flat_map(turn)).collect()
}
