//! Pictures of the round Earth, against geometry.

use super::*;
use crate::geo::Place;
use crate::terrain::samples::{eyes_over, in_every_system, mapped, planet_point};

/// Down enough to have ground in view, from any height.
fn facing_ground(eye: DVec3, random: &mut Rng) -> Camera {
    let dip = (6.37e6 / (6.37e6 + eye.y.max(0.0))).acos();
    Camera { eye, heading: random.f64() * 7.0, pitch: (-dip - random.f64() * 0.4).max(-1.57) }
}

#[test]
fn far_summits_are_seen_at_their_true_bearings_and_angles_or_not_at_all() {
    // The last is as far as the one before, and the sea's curve hides it.
    let summits =
        [(45.0, 5.0, 900.0), (46.0, 7.0, 4000.0), (44.5, 7.0, 3500.0), (43.5, 6.0, 3000.0), (43.5, 4.0, 300.0)];
    let field = mapped(4326, dvec2(3.0, 46.5), 0.01, uvec2(451, 351), |column, row| {
        let place = dvec2(46.5 - f64::from(row) * 0.01, 3.0 + f64::from(column) * 0.01);
        let cone = |&(north, east, top): &(f64, f64, f64)| top * (1.0 - place.distance(dvec2(north, east)) / 0.05);
        summits.iter().map(cone).fold(0.0, f64::max) as f32
    });
    let mut world = terrain_world(&field, None);
    world.size = uvec2(201, 201);
    world.settings.camera.fov = 4.0;
    world.settings.detail.pixel_error = 0.2;
    let (from, up) =
        (planet_point(45.0, 5.0, 1000.0), planet_point(45.0, 5.0, 1001.0) - planet_point(45.0, 5.0, 1000.0));
    let east = DVec3::Z.cross(up).normalize();
    let eye = world.earth().point(Place { latitude: 45.0, longitude: 5.0 }, 1000.0).unwrap();
    for (refraction, &(latitude, longitude, top)) in
        [0.0, 0.13].into_iter().flat_map(|k| summits[1..].iter().map(move |s| (k, s)))
    {
        let towards = planet_point(latitude, longitude, top) - from;
        let bending = refraction * towards.length() / (2.0 * 6.378e6);
        let pitch = (towards.dot(up) / towards.length()).asin() + bending;
        world.settings.earth.refraction = refraction;
        world.camera = Camera { eye, heading: towards.dot(east).atan2(towards.dot(up.cross(east))), pitch };
        let depths = depth_of(&world.settle().unwrap());
        let on_summit =
            centres(world.size).zip(depths).filter(|&(_, depth)| (f64::from(depth) - towards.length()).abs() < 5e3);
        let on_summit = Vec::from_iter(on_summit.map(|(pixel, _)| pixel));
        if top < 1000.0 {
            assert_eq!(on_summit, []);
            continue;
        }
        let highest = Vec::from_iter(on_summit.iter().copied().filter(|pixel| pixel.y == on_summit[0].y));
        let seen = highest.iter().sum::<DVec2>() / highest.len() as f64;
        assert!(seen.abs_diff_eq(DVec2::splat(100.5), 1.0), "{latitude}° N is at {seen}, with K = {refraction}");
    }
}

#[test]
fn curved_ground_is_drawn_where_it_is_picked_and_culling_changes_nothing() {
    let mut random = Rng::with_seed(10);
    for (number, field) in in_every_system().iter().enumerate() {
        let mut world = terrain_world(field, None);
        world.size = uvec2(96, 54);
        world.settings.detail.pixel_error = 0.3;
        let (mut sent, mut ground_pixels) = ([0, 0], 0);
        for eye in eyes_over(field, 10, &mut random) {
            // Flat triangles 100 km long sag by far more than a walker's height, between their samples.
            let eye = eye + DVec3::Y * field.spacing.length_squared() / 4e5;
            world.camera = facing_ground(eye, &mut random);
            let [all, culled] = [Culling::None, Culling::Auto].map(|culling| {
                world.settings.scene.culling = culling;
                let frame = world.settle().unwrap();
                sent[usize::from(culling == Culling::Auto)] += frame.main().stats.terrain_triangles;
                depth_of(&frame)
            });
            assert!(all == culled, "terrain {number}, from {:?}", world.camera);

            let (view, space) = (world.view(), world.earth().around(eye));
            let picked = |pixel: DVec2| {
                let spot = world.layers().pick(eye, view.ray(pixel));
                spot.map_or(f64::INFINITY, |spot| (space.local(spot.point) - eye).dot(view.camera.forward()))
            };
            let probes = Vec::from_iter(centres(world.size).zip(&all).step_by(97));
            let is_wrong = |&&(pixel, &depth): &&(DVec2, &f32)| {
                let around = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y].map(|to| picked(pixel + to));
                let [least, most] = [f64::min, f64::max].map(|pick| around.into_iter().reduce(pick).unwrap());
                !(least * 0.98..=most * 1.02).contains(&f64::from(depth))
            };
            let wrong =
                Vec::from_iter(probes.iter().filter(is_wrong).map(|&(pixel, depth)| (pixel, depth, picked(pixel))));
            assert!(wrong.len() <= 1, "terrain {number}, from {:?}: {wrong:?}", world.camera);
            ground_pixels += all.iter().filter(|depth| depth.is_finite()).count();
        }
        assert!(sent[1] < sent[0] * 3 / 4 && ground_pixels > 2000, "terrain {number}: {sent:?}, {ground_pixels}");
    }
}

#[test]
fn a_globe_s_far_side_is_culled() {
    let mut world = terrain_world(&in_every_system()[1], None);
    let [all, culled] = [Culling::None, Culling::Auto].map(|culling| {
        world.settings.scene.culling = culling;
        world.settings.detail.pixel_error = 0.05;
        world.settle().unwrap().main().stats.terrain_triangles
    });
    assert!(culled < all * 2 / 3, "{culled} of {all}");
}

#[test]
fn shading_from_depths_finds_the_same_place_on_the_grid_as_the_mesh_carries() {
    let fields = in_every_system();
    let checks = RgbaImage::from_fn(40, 40, |x, y| [(x % 2 * 255) as u8, (y % 2 * 255) as u8, 0, 255].into());
    for field in [&fields[0], &fields[3], &fields[4]] {
        let uv_from_sample = glam::DAffine2::from_scale(field.size.as_dvec2().recip());
        let mut world = terrain_world(field, Some(Drape { image: checks.clone(), uv_from_sample }));
        let mut renderer = renderer();
        let mut frame = world.settle().unwrap();
        assert!(frame.main().terrains[0].can_be_shaded_from_depths());
        let target = Target::new(&renderer.gpu, world.size, Output::Picture { antialiased: false });
        let [deferred, forward] = [(); 2].map(|()| {
            renderer.draw(&frame, &[&target], None).unwrap();
            frame.views[0].terrains[0].curved.as_mut().unwrap().flattening = None;
            target.read_picture(&renderer.gpu).unwrap()
        });
        assert!(pixels_changed(&deferred, &forward, 24) < 100);
    }
}
