//! Starting to walk, and walking on while the world changes.

use super::*;
use crate::geo::{Height, Position};
use crate::testing::sample_data;

const EYE: f64 = 1.65;

fn walking_from(content: Content, eye: DVec3) -> World {
    let mut world = World::headless(Settings::default(), content);
    world.camera = Camera { eye, heading: 90_f64.to_radians(), pitch: 0.0 };
    world.settings.walk.walking = true;
    world.step(&Input::default(), 0.01).unwrap();
    world
}

fn walk_on(world: &mut World, seconds: u32) -> DVec3 {
    (0..seconds * 20).for_each(|_| drop(world.step(&moving(0.0, 0.0, 1.0), 0.05).unwrap()));
    (0..20).for_each(|_| drop(world.step(&Input::default(), 0.05).unwrap()));
    world.camera.eye
}

fn level(height: f32) -> Content {
    content_of(&Heightfield::from_fn(uvec2(11, 11), DVec2::splat(10.0), |_, _| height), None)
}

fn house(lift: f64) -> Content {
    let mut scene = crate::generate::house::generate();
    scene.set_origin(DVec3::Y * lift);
    with_model(Content::default(), Model::from(scene))
}

#[test]
fn a_sea_that_is_drawn_carries_places_models_flyers_and_walkers() {
    let folder = tempfile::tempdir().unwrap();
    let files = [several::coast(folder.path()), folder.path().join("boat.obj")];
    std::fs::write(folder.path().join("coast.prj"), "EPSG:32631").unwrap();
    std::fs::write(&files[1], "v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n").unwrap();
    for (change, floor) in [(("sea", "true"), 0.0), (("sea", "false"), -2000.0), (("style", "slope"), -2000.0)] {
        let mut settings = Settings::default();
        settings.set(change.0, change.1).unwrap();
        let content = Content::open(&files[..1], &settings, &|_| ()).unwrap();
        let at_sea = content.layers.earth().place(dvec3(400.0, 0.0, 750.0)).unwrap();
        settings.set("at", &format!("{}N,{}W", at_sea.latitude, -at_sea.longitude)).unwrap();
        let mut world = World::headless(settings.clone(), Content::open(&files, &settings, &|_| ()).unwrap());
        let (boat, _) = world.layers().models().next().unwrap();
        let place = world.layers().locate(Position::Place(at_sea, Height::AboveGround(50.0)), 0.0).unwrap();
        assert!((boat.bounds().min.y - floor).abs() < 0.1 && (place.y - 50.0 - floor).abs() < 0.1, "{change:?}");

        world.camera.eye = place + DVec3::X * 100.0;
        (0..200).for_each(|_| drop(world.step(&moving(0.0, -1.0, 0.0), 0.05).unwrap()));
        assert!((floor..floor + 5.0).contains(&world.camera.eye.y), "{change:?}: {}", world.camera.eye);
    }
    let content = Content::open(&files[..1], &Settings::default(), &|_| ()).unwrap();
    let eye = walk_on(&mut walking_from(content, dvec3(400.0, 50.0, 750.0)), 2);
    assert!(eye.x > 401.0 && (eye.y - EYE).abs() < 0.01, "{eye}");
}

#[test]
fn walking_starts_on_a_floor_at_once_from_anywhere() {
    for (eye, expected) in [(dvec3(30.0, 9000.0, 40.0), [30.0, 40.0]), (dvec3(-500.0, -70.0, 40.0), [1.2, 40.0])] {
        let world = walking_from(level(7.0), eye);
        assert!(world.camera.eye.distance(dvec3(expected[0], 7.0 + EYE, expected[1])) < 1e-6, "{}", world.camera.eye);
        assert_eq!(world.controller.velocity.round(), DVec3::ZERO);
    }
    let mut world = walking_from(level(7.0), dvec3(30.0, 9.0, 40.0));
    world.camera = Camera { eye: dvec3(30.0, 900.0, 40.0), heading: 0.0, pitch: -1.0 };
    world.step(&Input::default(), 0.1).unwrap();
    assert_eq!(world.camera.pitch, 0.0);
    // Through the roof from above, and never through a floor.
    for (height, floor) in [(80.0, 4.0), (7.5, 4.0), (4.1, 4.0), (3.7, 0.0), (0.1, 0.0), (-30.0, 0.0)] {
        let eye = walking_from(house(0.0), dvec3(3.5, height, 12.2)).camera.eye;
        assert!(eye.distance(dvec3(3.5, floor + EYE, 12.2)) < 1e-6, "from {height} to {eye}");
    }
    let eye = walking_from(house(0.0), dvec3(60.0, 30.0, 70.0)).camera.eye;
    assert!(eye.x < 16.0 && eye.z < 16.0 && [0.0, 4.0].iter().any(|floor| (eye.y - floor - EYE).abs() < 1e-6), "{eye}");
}

#[test]
fn a_walker_stops_at_the_edge_of_the_world_and_flies_where_there_is_no_floor() {
    let world = &mut walking_from(level(7.0), dvec3(95.0, 9.0, 40.0));
    world.camera.heading = 2.0;
    let eye = walk_on(world, 5);
    assert!((99.8..100.1).contains(&eye.x) && eye.z > 45.0 && (eye.y - 7.0 - EYE).abs() < 0.02, "{eye}");

    let wall = Scene::from_triangles([[glam::Vec3::ZERO, glam::Vec3::X, glam::Vec3::Y]]);
    let world = &mut walking_from(with_model(Content::default(), Model::from(wall)), DVec3::Z);
    world.step(&moving(0.0, 1.0, 0.0), 0.1).unwrap();
    assert!(world.controller.has_no_floor() && world.camera.eye.y > 0.01);
}

#[test]
fn a_reload_that_moves_the_floor_moves_the_walker_with_it() {
    let on_terrain = (level(7.0), level(60.0), 7.0, 60.0);
    for (old, new, from, to) in [on_terrain, (house(0.0), house(1.8), 4.0, 5.8), (house(0.0), house(-1.8), 0.0, -1.8)] {
        let world = &mut walking_from(old, dvec3(3.5, from + 1.0, 12.2));
        world.show(new);
        world.step(&Input::default(), 0.01).unwrap();
        assert!((world.camera.eye.y - to - EYE).abs() < 1e-6, "{} is not on {to}", world.camera.eye);
        world.camera.heading = std::f64::consts::PI;
        assert!(walk_on(world, 1).z > 15.0);
    }
}

#[test]
fn the_houses_stairs_lead_to_its_landing() {
    let world = &mut walking_from(house(0.0), dvec3(15.0, 1.0, 15.2));
    world.camera.heading = 0.0;
    assert!(walk_on(world, 5).distance(dvec3(15.0, 4.0 + EYE, 5.3)) < 0.01, "{}", world.camera.eye);
}

#[test]
#[ignore = "needs the sample data"]
fn a_game_levels_half_metre_stairs_climb_and_its_roof_is_no_floor() {
    let open = || Content::open(&[sample_data("levels/oa_dm1.obj")], &Settings::default(), &|_| ()).unwrap();
    for height in [-2.85, 200.0] {
        let world = &mut walking_from(open(), dvec3(-4.0, height, -49.4));
        assert!((world.camera.eye.y + 2.85).abs() < 1e-6, "{}", world.camera.eye);
        let eye = walk_on(world, 3);
        assert!(eye.x > 4.5 && eye.y > -1.0 + EYE - 0.01, "{eye}");
    }
}

#[test]
fn in_the_labyrinth_no_terrain_is_drawn_until_sight_gets_out() {
    let mut settings = Settings::default();
    settings.scene.culling = crate::config::Culling::Portal;
    let content = Content::open(&[], &settings, &|_| ()).unwrap();
    let (outside, hall) = (content.route[0], content.route[content.route.len() - 1]);
    let mut world = World::headless(settings, content);
    for heading in [0.0, 1.5, 3.0, 4.5] {
        world.camera = Camera { heading, ..hall };
        assert_eq!(world.settle().unwrap().main().stats.terrain_triangles, 0, "facing {heading}");
    }
    world.camera = outside;
    assert!(world.settle().unwrap().main().stats.terrain_triangles > 10_000);
}
