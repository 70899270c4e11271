//! Moving over the round Earth.

use std::f64::consts::{FRAC_PI_2, PI};

use glam::{DVec2, DVec3, dvec2, dvec3, uvec2};

use super::{content_of, with_model};
use crate::config::Settings;
use crate::formats::Model;
use crate::geo::Place;
use crate::navigation::{Camera, Input};
use crate::scene::Scene;
use crate::terrain::samples::{in_every_system, mapped, planet_point};
use crate::world::World;

const FORWARD: Input = Input { movement: DVec3::Z, fast: false, slow: false, drag: DVec2::ZERO, wheel: 0.0 };

/// Level at 100 m, with samples in the middles of their cells: none is on the seam or at a pole.
fn level_globe() -> World {
    let field = mapped(4326, dvec2(-179.0, 89.0), 2.0, uvec2(180, 90), |_, _| 100.0);
    World::headless(Settings::default(), content_of(&field, None))
}

fn put(world: &mut World, [latitude, longitude, height]: [f64; 3], heading: f64) {
    world.camera =
        Camera { eye: world.earth().point(Place { latitude, longitude }, height).unwrap(), heading, pitch: 0.0 };
}

fn true_eye(world: &World) -> DVec3 {
    let place = world.earth().place(world.camera.eye).unwrap();
    planet_point(place.latitude, place.longitude, world.camera.eye.y)
}

#[test]
fn level_flight_follows_a_great_circle_over_the_pole_and_the_seam() {
    for (start, heading) in [([88.0, 10.0, 5e4], 0.0), ([50.0, 178.0, 5e4], 1.2), ([-89.0, -179.5, 5e4], 3.5)] {
        let mut world = level_globe();
        put(&mut world, start, heading);
        world.controller.recorder.record(world.camera);
        let first = true_eye(&world);
        world.step(&FORWARD, 0.01).unwrap();
        let (mut last, mut flown) = (true_eye(&world), 0.0);
        let axis = first.cross(last).normalize();
        for _ in 0..200 {
            world.step(&FORWARD, 0.01).unwrap();
            let here = true_eye(&world);
            assert!(last.cross(here).normalize().dot(axis) > 0.9999, "it turned at {:?}", world.camera);
            flown += here.distance(std::mem::replace(&mut last, here));
        }
        assert!(flown > 4e5 && (world.camera.eye.y - 5e4).abs() < 500.0 && world.camera.pitch == 0.0);

        let recorded = world.controller.recorder.path.clone().unwrap();
        for camera in recorded.frames(777) {
            world.camera = camera;
            assert!(true_eye(&world).distance(first) < flown * 1.01, "the replay strays to {camera:?}");
        }
    }
}

#[test]
fn a_walker_keeps_its_pace_and_its_footing_anywhere() {
    let starts =
        [([70.0, 20.0], FRAC_PI_2), ([0.0, 180.99999], FRAC_PI_2), ([10.0, 180.0], -1.0), ([-89.99999, 5.0], PI)];
    for ([latitude, longitude], heading) in starts {
        let mut world = level_globe();
        world.settings.walk.walking = true;
        put(&mut world, [latitude, longitude, 101.65], heading);
        let first = true_eye(&world);
        for _ in 0..90 {
            world.step(&FORWARD, 1.0 / 30.0).unwrap();
            assert!((world.camera.eye.y - 101.65).abs() < 0.2, "{:?}, from {latitude}", world.camera);
        }
        let walked = first.distance(true_eye(&world));
        assert!((walked / (3.0 * world.settings.walk.pace) - 1.0).abs() < 0.02, "{walked} m, from {latitude}");
    }
}

#[test]
fn an_orbit_keeps_its_pivot_where_it_is_in_the_picture() {
    let mut world = level_globe();
    put(&mut world, [80.0, 175.0, 3e5], 0.4);
    world.camera.pitch = -0.6;
    let middle = world.size.as_dvec2() / 2.0;
    let pivot = world.layers().pick(world.camera.eye, world.view().ray(middle)).unwrap();
    world.pivot = Some(pivot);
    for _ in 0..300 {
        world.step(&Input { drag: dvec2(4.0, 0.0), ..Input::default() }, 0.02).unwrap();
        assert!(world.pixel(pivot.point).unwrap().distance(middle) < 1.0);
    }
}

#[test]
fn a_camera_given_by_two_points_has_the_second_in_the_middle_curved_or_flat() {
    let field = &in_every_system()[3];
    let (eye, level) = (dvec3(2e3, 4e4, 3e3), dvec2(110.0, 100.0) * field.spacing);
    let target = dvec3(level.x, field.at(110, 100).into(), level.y);
    for curved in [true, false] {
        let mut settings = Settings::default();
        settings.earth.curved = curved;
        let mut world = World::headless(settings, content_of(field, None));
        world.camera = world.earth().looking_at(eye, target);
        assert!(world.layers().pick(eye, world.camera.forward()).unwrap().point.distance(target) < 3.0);
        // In this corner of its zone, the grid's north is some degrees west of true north.
        let turned = (world.camera.heading - Camera::looking_at(eye, target).heading).to_degrees();
        assert!(if curved { (-4.9..-4.4).contains(&turned) } else { turned == 0.0 }, "{turned}°");
    }
}

#[test]
fn a_turned_and_scaled_model_is_upright_and_solid_far_from_the_grid_s_middle() {
    use crate::collision::{Collider, Sweep};
    let field = mapped(4326, dvec2(0.0, 70.0), 0.1, uvec2(200, 200), |_, _| 50.0);
    let corners = [(-1.0, 0.0), (1.0, 0.0), (1.0, 2.0), (-1.0, 2.0)].map(|(x, y)| glam::vec3(x, y, 0.0));
    let wall = Scene::from_triangles([[0, 1, 2], [0, 2, 3]].map(|face| face.map(|i| corners[i])));
    let mut layers = with_model(content_of(&field, None), Model::from(wall)).layers;
    let foot = layers.earth().point(Place { latitude: 69.0, longitude: 19.0 }, 50.0).unwrap();
    let transform = &mut layers.0[1].transform;
    transform.place = foot;
    transform.turn = FRAC_PI_2;
    transform.scale = 10.0;

    // From 100 m to the east, it is 20 m wide and high.
    let eye = layers.earth().around(foot).world(foot + dvec3(100.0, 10.0, 0.0)).unwrap();
    for (aside, is_met) in
        [(dvec3(0.0, 9.9, 9.9), true), (dvec3(0.0, -9.9, -9.9), true), (dvec3(0.0, 10.1, 0.0), false)]
    {
        let direction = dvec3(-100.0, 0.0, 0.0) + aside;
        assert_eq!(layers.pick(eye, direction).is_some_and(|spot| !spot.is_on_ground()), is_met);
    }
    let hit = layers.around(eye).sweep_onto(Sweep { from: eye, motion: DVec3::NEG_X * 200.0, radius: 1.0 }, -1.0);
    assert!((hit.unwrap().fraction * 200.0 - 99.0).abs() < 0.01);
}
