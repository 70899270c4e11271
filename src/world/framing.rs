//! A good first view of what is open, and a flight through it.

use std::collections::HashSet;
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
        return inside_view(model, view, camera, exaggeration).unwrap_or(camera);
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
    let corners = (0..8).map(|corner| DVec3::select([1, 2, 4].map(|axis| corner & axis != 0).into(), half, -half));
    // Slide each side of the frustum up to the box. Where opposite sides meet, the eye may be.
    let spread = spread * 0.9;
    let (mut first, mut last) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
    for seen in corners.map(|corner| camera.world_from_view().inverse() * corner) {
        (first, last) = (first.min(seen.xy() - spread * seen.z), last.max(seen.xy() + spread * seen.z));
    }
    let eye = ((first + last) / 2.0).extend(((last - first) / (2.0 * spread)).max_element());
    Camera { eye: (low + high) / 2.0 + camera.world_from_view() * eye, ..camera }
}

/// Seeded places with standing room, walls all round, and a roof or none.
fn walled_places(model: &Model, exaggeration: f64, is_roofed: bool) -> impl Iterator<Item = DVec3> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..400).filter_map(move |_| {
        // Near faces, since a level's box is often mostly empty.
        let point = model.origin(exaggeration)
            + model.scene.corners(random.u32(..model.scene.triangles().len().max(1) as u32))[0].as_dvec3();
        let point = point + (DVec3::new(random.f64(), random.f64(), random.f64()) - 0.5) * 4.0;
        let down = model.cast_ray(point, DVec3::NEG_Y, exaggeration)?;
        let eye = point + DVec3::Y * (1.6 - down);
        let is_walled = [DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z]
            .into_iter()
            .all(|side| model.cast_ray(eye, side, exaggeration).is_some_and(|wall| wall > 0.8));
        let roof = model.cast_ray(point, DVec3::Y, exaggeration);
        (is_walled && roof.is_some() == is_roofed && roof.is_none_or(|up| down + up > 2.0)).then_some(eye)
    })
}

/// How many different triangles a grid of rays meets.
fn interest(model: &Model, view: &View, camera: Camera, exaggeration: f64) -> usize {
    let (view, from) = (View { camera, ..*view }, camera.eye - model.origin(exaggeration));
    let pixels = (0..16 * 9).map(|i| {
        (DVec2::new(f64::from(i % 16), f64::from(i / 16)) + 0.5) / DVec2::new(16.0, 9.0) * view.size.as_dvec2()
    });
    let hits = pixels.filter_map(|pixel| model.octree().cast_ray(&model.scene, from, view.ray(pixel)));
    hits.map(|hit| hit.triangle).collect::<HashSet<_>>().len()
}

/// From inside, if the model is a large one whose outside is a few blank faces, as a game level's is.
fn inside_view(model: &Model, view: &View, outside: Camera, exaggeration: f64) -> Option<Camera> {
    let plain = interest(model, view, outside, exaggeration);
    if plain > 24 || model.scene.triangles().len() < 1000 {
        return None;
    }
    let turns =
        |eye| (0..4).map(move |quarter| Camera { eye, heading: TAU * (f64::from(quarter) + 0.2) / 4.0, pitch: 0.0 });
    let cameras = walled_places(model, exaggeration, true).take(12).flat_map(turns);
    let (best, camera) = cameras
        .map(|camera| (interest(model, view, camera, exaggeration), camera))
        .max_by_key(|&(interest, _)| interest)?;
    (best > 2 * plain).then_some(camera)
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

/// Once round the outside, then a turn on the spot at each of some places indoors.
fn through_model(model: &Model, view: &View, exaggeration: f64) -> Vec<(f64, Camera)> {
    let (bounds, spread) = (model.bounds(exaggeration), view.lens().spread.as_dvec2());
    let outside = (0..=16).map(|step| (0.25, around_box(bounds, spread, TAU * f64::from(step) / 16.0)));
    let turn = |eye| {
        (0..=4).map(move |quarter| {
            (if quarter == 0 { 0.0 } else { 0.4 }, Camera { eye, heading: TAU * f64::from(quarter) / 4.0, pitch: 0.0 })
        })
    };
    // A floor plan's rooms have no ceilings.
    let places = [true, false].into_iter().flat_map(|is_roofed| walled_places(model, exaggeration, is_roofed));
    outside.chain(places.take(10).flat_map(turn)).collect()
}
