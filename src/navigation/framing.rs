//! A good first view of what is open, and a flight through it.

use std::collections::HashSet;
use std::f64::consts::TAU;

use glam::{DMat3, DVec2, DVec3, Vec3Swizzles};

use super::{Camera, CameraPath, View};
use crate::geometry::WorldBox;

/// A model as it is shown, to be looked at and into.
pub trait Subject {
    fn bounds(&self) -> WorldBox;

    /// Of one of its triangles.
    fn random_corner(&self, random: &mut fastrand::Rng) -> Option<DVec3>;

    /// Whether it has enough triangles to be a game level.
    fn is_detailed(&self) -> bool;

    fn cast_ray(&self, from: DVec3, direction: DVec3) -> Option<FaceHit>;
}

/// The first face on a ray.
#[derive(Clone, Copy)]
pub struct FaceHit {
    /// In metres.
    pub distance: f64,
    /// Tells the faces of a model apart.
    pub face: [usize; 4],
    pub is_front: bool,
}

/// From the south, so that north is up as on a map.
pub fn over_terrain(bounds: WorldBox, view: &View) -> Camera {
    let (size, spread) = (bounds.size(), view.lens().spread.as_dvec2());
    // The width fills the picture near the middle, and the near corners are given up for larger relief.
    let distance = (size.x * 0.4 / spread.x).max(size.z * 0.31 / spread.y).max(size.y * 1.4 / spread.y);
    let target = bounds.centre().with_y(bounds.min.y + size.y * 0.4);
    let camera = Camera::looking_at(target + DVec3::new(0.0, 0.36, 1.0) * distance, target);
    Camera { pitch: camera.pitch - (spread.y * 0.2).atan(), ..camera }
}

/// The height from which a cap of a planet just fills the picture. `reach` is its radius, in radians round the planet.
pub fn over_planet(radius: f64, reach: f64, view: &View) -> f64 {
    let half_view = f64::from(view.lens().spread.min_element() * 0.92).atan();
    // Beyond this, the planet's own outline is the widest thing in view.
    let reach = reach.min(TAU / 4.0 - half_view);
    radius * (reach.sin() / half_view.tan() + reach.cos() - 1.0)
}

/// The heading of a model's first view.
pub const THREE_QUARTERS: f64 = -0.55;

/// From where an orthographic view just holds the whole box, if it has the scale of `view` at the box's middle.
pub fn in_parallel(bounds: WorldBox, view: &View, heading: f64) -> Camera {
    let camera = Camera { eye: DVec3::ZERO, heading, pitch: -0.6 };
    let extent = DMat3::from_quat(camera.world_from_view().inverse()).abs() * bounds.size() / 2.0;
    let distance = (extent.xy() / view.lens().spread.as_dvec2()).max_element() * 1.1;
    Camera { eye: bounds.centre() - camera.forward() * distance, ..camera }
}

/// A view that just holds the whole box. Flat things are seen from higher up.
pub fn around_box(bounds: WorldBox, view: &View, heading: f64) -> Camera {
    let half = bounds.size() / 2.0;
    let camera = Camera { eye: DVec3::ZERO, heading, pitch: -0.65 + 0.3 * (half.y / half.max_element()) };
    let corners = (0..8).map(|corner| DVec3::select([1, 2, 4].map(|axis| corner & axis != 0).into(), half, -half));
    let eye = eye_that_holds(corners, 0.0, camera, view.lens().spread.as_dvec2() * 0.9);
    Camera { eye: bounds.centre() + eye, ..camera }
}

/// As [`around_box`], for points and lines on the ground. Their box may have no size, so it is widened to show some ground.
pub fn around_features(bounds: WorldBox, view: &View, heading: f64) -> Camera {
    const LEAST_METRES: f64 = 200.0;
    let half = bounds.size().max(DVec3::new(LEAST_METRES, 0.0, LEAST_METRES)) / 2.0;
    around_box(WorldBox { min: bounds.centre() - half, max: bounds.centre() + half }, view, heading)
}

/// The nearest eye from which a camera, turned as this one is, holds some points with so many metres around them.
fn eye_that_holds(points: impl Iterator<Item = DVec3>, margin: f64, camera: Camera, spread: DVec2) -> DVec3 {
    // Slide each side of the frustum up to the points. Where opposite sides meet, the eye may be.
    let view_from_world = camera.world_from_view().inverse();
    let (mut first, mut last) = (DVec2::INFINITY, DVec2::NEG_INFINITY);
    for seen in points.map(|point| view_from_world * point) {
        first = first.min(seen.xy() - spread * seen.z - margin);
        last = last.max(seen.xy() + spread * seen.z + margin);
    }
    camera.world_from_view() * ((first + last) / 2.0).extend(((last - first) / (2.0 * spread)).max_element())
}

/// A view that holds the points of some routes, from the side and the height that hide least of them behind ridges.
/// It also prefers to be near and low, to look uphill, and to turn from the sun, whose azimuth is in radians.
pub fn over_routes(
    points: &[DVec3],
    margin: f64,
    view: &View,
    sun: f64,
    ground_height: impl Fn(DVec3) -> Option<f64>,
) -> Option<Camera> {
    const HEADINGS: u32 = 16;
    /// Each with how well it shows the relief.
    const PITCHES: [(f64, f64); 4] = [(-0.35, 1.0), (-0.6, 0.8), (-0.85, 0.55), (-1.2, 0.3)];
    /// On a route that rises by this share of its length, the way up matters fully.
    const STEEP: f64 = 0.05;
    const SIGHT_LINES: usize = 48;
    const STEPS: u32 = 16;
    let is_seen = |point: DVec3, eye: DVec3| {
        // The steps grow, since what hides a point is most often near it.
        let mut way = (1..=STEPS).map(|step| point.lerp(eye, (f64::from(step) / f64::from(STEPS)).powi(3).max(0.004)));
        way.all(|at| ground_height(at).is_none_or(|ground| ground < at.y))
    };
    let by_height = |a: &&DVec3, b: &&DVec3| a.y.total_cmp(&b.y);
    let climb = points.iter().max_by(by_height)? - points.iter().min_by(by_height)?;
    let steepness = (climb.y / climb.length().max(1.0) / STEEP).min(1.0);
    let uphill = climb.xz().normalize_or_zero() * steepness;
    let tested = || points.iter().step_by(points.len().div_ceil(SIGHT_LINES));
    let rated = |heading: f64, (pitch, relief): (f64, f64)| {
        let camera = Camera { eye: DVec3::ZERO, heading, pitch };
        let eye = eye_that_holds(points.iter().copied(), margin, camera, view.lens().spread.as_dvec2() * 0.8);
        let seen = tested().filter(|&&point| is_seen(point, eye)).count() as f64 / tested().count() as f64;
        let distance: f64 = tested().map(|point| point.distance(eye)).sum();
        let light = 1.0 - 0.1 * (heading - sun).cos();
        let outlook = 1.0 + 0.5 * camera.forward().xz().normalize().dot(uphill);
        (seen.powi(6) * relief * light * outlook / distance, Camera { eye, ..camera })
    };
    let headings = (0..HEADINGS).map(|step| TAU * f64::from(step) / f64::from(HEADINGS));
    let views = headings.flat_map(|heading| PITCHES.map(|pitch| rated(heading, pitch)));
    views.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, camera)| camera)
}

/// Seeded places with standing room, walls all round, and a roof or none.
fn walled_places(model: &impl Subject, is_roofed: bool) -> impl Iterator<Item = DVec3> {
    let mut random = fastrand::Rng::with_seed(1);
    let free = |from, direction| model.cast_ray(from, direction).map(|hit| hit.distance);
    (0..400).filter_map(move |_| {
        // Near faces, since a level's box is often mostly empty.
        let corner = model.random_corner(&mut random)?;
        let point = corner + (DVec3::new(random.f64(), random.f64(), random.f64()) - 0.5) * 4.0;
        let down = free(point, DVec3::NEG_Y)?;
        let eye = point + DVec3::Y * (1.6 - down);
        let sides = [DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z];
        let is_walled = sides.into_iter().all(|side| free(eye, side).is_some_and(|wall| wall > 0.8));
        let roof = free(point, DVec3::Y);
        (is_walled && roof.is_some() == is_roofed && roof.is_none_or(|up| down + up > 2.0)).then_some(eye)
    })
}

/// The faces that a grid of rays meets.
fn faces_seen(model: &impl Subject, view: &View, camera: Camera) -> Vec<FaceHit> {
    let view = View { camera, ..*view };
    let pixels = (0..16 * 9).map(|i| {
        (DVec2::new(f64::from(i % 16), f64::from(i / 16)) + 0.5) / DVec2::new(16.0, 9.0) * view.size.as_dvec2()
    });
    pixels.filter_map(|pixel| model.cast_ray(camera.eye, view.ray(pixel))).collect()
}

fn variety(faces: &[FaceHit]) -> usize {
    faces.iter().map(|hit| hit.face).collect::<HashSet<_>>().len()
}

fn are_mostly_fronts(faces: &[FaceHit]) -> bool {
    2 * faces.iter().filter(|hit| hit.is_front).count() > faces.len()
}

/// From inside, if the model is a large one whose outside is a few blank faces, as a game level's is.
pub fn inside(model: &impl Subject, view: &View, outside: Camera) -> Option<Camera> {
    let seen = faces_seen(model, view, outside);
    let plain = variety(&seen);
    // A slender object shows few faces too, but only because few rays meet it: each meets a front of its own.
    let is_slender = are_mostly_fronts(&seen) && 4 * plain > 3 * seen.len();
    if plain > 24 || is_slender || !model.is_detailed() {
        return None;
    }
    let turns =
        |eye| (0..4).map(move |quarter| Camera { eye, heading: TAU * (f64::from(quarter) + 0.2) / 4.0, pitch: 0.0 });
    let cameras = walled_places(model, true).take(12).flat_map(turns);
    let views = cameras.map(|camera| (faces_seen(model, view, camera), camera));
    // A room's walls face into it. From within a solid object, such as an animal's body, they face away.
    let of_rooms = views.filter(|(faces, _)| are_mostly_fronts(faces));
    let (best, camera) = of_rooms.map(|(faces, camera)| (variety(&faces), camera)).max_by_key(|&(best, _)| best)?;
    (best > 2 * plain).then_some(camera)
}

/// An arc about the middle, at the viewer's own speed for its height, in twenty seconds.
pub fn tour_of_ground(bounds: WorldBox, ground_height: impl Fn(DVec3) -> Option<f64>) -> CameraPath {
    let (centre, size) = (bounds.centre(), bounds.size());
    let radius = size.xz().min_element() * 0.3;
    let height = (size.y * 0.15).max(radius * 1e-3);
    let turn = (height * 20.0 / radius).min(TAU);
    CameraPath::through((0..=80).map(|step| {
        let outward = DVec2::from_angle(turn * f64::from(step) / 80.0).perp();
        let place = centre + DVec3::new(outward.x, 0.0, outward.y) * radius;
        let eye = place.with_y(ground_height(place).unwrap_or(centre.y) + height);
        (0.25, Camera::looking_at(eye, eye + DVec3::new(-outward.y, -0.25, outward.x)))
    }))
}

/// Once round the outside, then a turn on the spot at each of some places indoors.
pub fn tour_of_model(model: &impl Subject, view: &View) -> CameraPath {
    let outside = (0..=16).map(|step| (0.25, around_box(model.bounds(), view, TAU * f64::from(step) / 16.0)));
    let turn = |eye| {
        (0..=4).map(move |quarter| {
            (if quarter == 0 { 0.0 } else { 0.4 }, Camera { eye, heading: TAU * f64::from(quarter) / 4.0, pitch: 0.0 })
        })
    };
    // A floor plan's rooms have no ceilings.
    let places = [true, false].into_iter().flat_map(|is_roofed| walled_places(model, is_roofed));
    CameraPath::through(outside.chain(places.take(10).flat_map(turn)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_point_is_framed_from_above_and_some_way_off() {
        let (view, point) = (crate::world::tests::world().view(), DVec3::new(500.0, 80.0, 300.0));
        let camera = around_features(WorldBox { min: point, max: point }, &view, 1.0);
        let pixel = View { camera, ..view }.pixel(point).unwrap();
        assert!(camera.eye.y > point.y + 20.0 && camera.eye.distance(point) < 1000.0, "{camera:?}");
        assert!(pixel.cmpgt(DVec2::ZERO).all() && pixel.cmplt(view.size.as_dvec2()).all(), "{pixel}");
    }
}
