//! A terrain's depths against rays, and its looks.

use super::*;

#[test]
fn depth_is_where_rays_meet_the_ground_even_far_from_the_origin() {
    let wave = |column: u32, row: u32| ((column % 16) as f32 - 8.0).abs() * 9.0 + (row as f32 * 0.4).sin() * 40.0;
    for (size, eye) in
        [(uvec2(90, 70), dvec3(900.0, 400.0, 1900.0)), (uvec2(33_400, 70), dvec3(1_000_300.7, 150.0, 1500.3))]
    {
        let mut world = terrain_world(&Heightfield::from_fn(size, DVec2::splat(30.0), wave), None);
        world.settings.detail.near = 200.0;
        world.camera = Camera { eye, heading: 0.3, pitch: -0.5 };
        let (view, terrain) = (world.view(), world.layers().ground().unwrap().terrain.clone());
        let depths = depth_of(&world.settle().unwrap());
        let is_wrong = |&(pixel, &depth): &(DVec2, &f32)| match terrain.cast_ray(eye, view.ray(pixel), 1.0) {
            Some(truth) => (f64::from(depth) / truth - 1.0).abs() > 1e-3,
            None => depth.is_finite(),
        };
        // A centre that lies on a silhouette may go either way.
        assert!(centres(SIZE).zip(&depths).filter(is_wrong).count() <= 20);
        assert!(depths.iter().any(|depth| depth.is_finite()) && depths.iter().any(|depth| depth.is_infinite()));
    }
}

#[test]
fn bridges_holes_and_odd_borders_are_drawn_where_rays_meet_them() {
    let field = Heightfield::from_fn(uvec2(46, 39), DVec2::splat(30.0), |column, row| {
        let is_void =
            column.abs_diff(20) + row.abs_diff(17) < 5 || column + row < 12 || (column * 7 + row * 3) % 53 == 0;
        if is_void { f32::NAN } else { (column as f32 * 0.3).sin() * 40.0 + row as f32 * 2.0 }
    });
    let sky = [Voids::Bridged, Voids::Holes].map(|voids| {
        let mut settings = Settings::default();
        settings.look.voids = voids;
        settings.look.sides = false;
        let mut world = world_of(Content::preview(&[], &field, &settings));
        world.settings = settings;
        world.camera = Camera::looking_at(dvec3(800.0, 800.0, 1200.0), dvec3(700.0, 0.0, 650.0));
        world.settings.detail.near = 200.0;
        let (view, terrain) = (world.view(), world.layers().ground().unwrap().terrain.clone());
        let depths = depth_of(&world.settle().unwrap());
        let is_ground = |pixel: DVec2| terrain.cast_ray(view.camera.eye, view.ray(pixel), 1.0).is_some();
        let wrong = centres(SIZE).zip(&depths).filter(|&(pixel, depth)| is_ground(pixel) != depth.is_finite()).count();
        assert!(wrong <= 40, "{wrong} pixels are wrong with {voids:?}");

        // With antialiasing, a pixel shows as much sky as its four samples do.
        world.settings.look.style = Style::Hillshade;
        let shown = picture(&mut world);
        world.camera.eye.y -= 1e5;
        let samples = [dvec2(-1.0, -3.0), dvec2(3.0, -1.0), dvec2(-3.0, 1.0), dvec2(1.0, 3.0)];
        let pixels = centres(SIZE)
            .zip(shown.pixels().zip(picture(&mut world).pixels()).map(|(a, sky)| a == sky).collect::<Vec<_>>());
        let is_sky = |pixel: DVec2| samples.iter().all(|sample| !is_ground(pixel + sample / 8.0));
        let wrong = pixels.filter(|&(pixel, shows_sky)| is_sky(pixel) != shows_sky).count();
        assert!(wrong <= 40 || !renderer().gpu.profile.writes_coverage, "{wrong} pixels are wrong with {voids:?}");
        depths.iter().filter(|depth| depth.is_infinite()).count()
    });
    assert!(sky[0] + 1000 < sky[1], "{sky:?}");
}

#[test]
fn no_sky_shows_through_the_ground_even_while_detail_blends() {
    let (mut world, mut blended) = (terrain_world(&RANGE, None), 0);
    world.size = uvec2(500, 282);
    world.settings.detail.pixel_error = 4.0;
    for step in 0..12 {
        let place = dvec3(6000.0 + f64::from(step) * 300.0, 0.0, 8000.0);
        world.camera = Camera {
            eye: place.with_y(world.layers().read_ground_height(place).unwrap() + 900.0),
            heading: 0.7,
            pitch: -1.3,
        };
        let frame = until(|| {
            let frame = world.step(&Input::default(), 0.013).unwrap();
            (!world.is_blank() && (world.is_animating() || world.is_settled())).then_some(frame)
        });
        blended += u32::from(frame.main().terrains[0].patches.iter().any(|draw| !draw.shown.is_whole()));
        assert!(depth_of(&frame).iter().all(|depth| depth.is_finite()), "a crack at step {step}");
    }
    assert!(blended >= 3);
}

#[test]
fn ground_shaded_from_its_depths_looks_as_it_does_shaded_on_its_mesh() {
    let mut direct = renderer_within(wgpu::Limits::default());
    direct.gpu.profile.reads_depths = false;
    let demo = world_of(Content::open(&[], &Settings::default(), &|_| ()).unwrap());
    for mut world in [terrain_world(&RANGE, None), demo] {
        world.draw_cost = DrawCost::default();
        world.settings.light.ambient_occlusion = 0.0;
        for (key, value) in [("style", "natural"), ("water_level", "900"), ("style", "elevation")] {
            world.settings.set(key, value).unwrap();
            // With four samples, the two shade a ridge's pixels at different places.
            for (antialiased, by, most) in [(false, 3, 35), (true, 24, 700)] {
                let [deferred, forward] =
                    [&mut *renderer(), &mut direct].map(|renderer| drawn_by(renderer, &mut world, antialiased).0);
                let changed = pixels_changed(&deferred, &forward, by);
                assert!(changed <= most, "{changed} with {key} = {value}, antialiased: {antialiased}");
            }
        }
    }
}

#[test]
fn every_look_shows_and_lighting_does_not_follow_the_mesh() {
    let mut world = terrain_world(&RANGE, None);
    let plain = picture(&mut world);
    let [sky, ground] = [2, SIZE.y - 3].map(|y| plain[(SIZE.x / 2, y)]);
    assert!(sky[2] > sky[0] + 20 && ground[2] < sky[2], "{sky:?} over {ground:?}");

    let looks = "style=elevation style=slope style=hillshade style=depth style=test draw=wireframe draw=points look.contours=on \
        water_level=900 snow_line=700 sun_azimuth=90 shadows=off valley_shading=0 haze=6 far_plane=9000 exaggeration=2";
    let mut seen = vec![plain.clone()];
    for (key, value) in looks.split(' ').filter_map(|look| look.split_once('=')) {
        world.settings = Settings::default();
        world.settings.set(key, value).unwrap();
        let changed = picture(&mut world);
        assert!(
            pixels_changed(&plain, &changed, 4) > 140 && !seen.contains(&changed),
            "{key} = {value} shows nothing new"
        );
        seen.push(changed);
    }

    // From straight above a coarser mesh hardly moves the ground, so only lighting could differ.
    world.settings = Settings::default();
    (world.camera, world.settings.camera.fov) =
        (Camera::looking_at(dvec3(8000.0, 4e6, 8000.0), dvec3(8000.0, 0.0, 8000.0)), 0.1);
    world.settings.set("style", "hillshade").unwrap();
    let [fine, coarse] = [0.5, 8.0].map(|pixel_error| {
        world.settings.detail.pixel_error = pixel_error;
        (picture(&mut world), world.settle().unwrap().main().stats.terrain_triangles)
    });
    assert!(fine.1 > 5 * coarse.1, "{} and {}", fine.1, coarse.1);
    assert!(fine.0.iter().zip(coarse.0.iter()).all(|(a, b)| a.abs_diff(*b) < 24));
}

#[test]
fn a_drape_wider_than_any_texture_lands_where_it_belongs() {
    let field = Heightfield::from_fn(uvec2(101, 101), DVec2::splat(10.0), |column, _| column as f32);
    let is_red = |u: f64, v: f64| ((u * 10.0) as u32 + (v * 4.0) as u32).is_multiple_of(2);
    let colour = |x: u32, y: u32| {
        if is_red(f64::from(x) / 20_000.0, f64::from(y) / 400.0) { [255, 0, 0, 255] } else { [0, 0, 255, 255] }
    };
    let image = RgbaImage::from_fn(20_000, 400, |x, y| colour(x, y).into());
    let mut world =
        terrain_world(&field, Some(Drape { image, uv_from_sample: glam::DAffine2::from_scale(DVec2::splat(0.01)) }));
    for eye in [dvec3(500.0, 700.0, 1100.0), dvec3(903.0, 130.0, 320.0)] {
        world.camera = Camera { eye, heading: 0.2, pitch: -0.9 };
        let (shown, mut checked) = (picture(&mut world), 0);
        for (pixel, colour) in centres(SIZE).zip(shown.pixels()).step_by(7) {
            let truth = |offset: DVec2| {
                world
                    .layers()
                    .pick(eye, world.view().ray(pixel + offset * 3.0))
                    .map(|spot| spot.point.xz() / 1000.0)
                    .map(|uv| is_red(uv.x, uv.y))
            };
            let around = [dvec2(-1.0, -1.0), dvec2(1.0, -1.0), dvec2(-1.0, 1.0), DVec2::ONE].map(truth);
            if let Some(is_red) = truth(DVec2::ZERO).filter(|&own| around == [Some(own); 4]) {
                assert_eq!(colour[0] > colour[2], is_red, "at {pixel} from {eye}");
                checked += 1;
            }
        }
        assert!(checked > 300);
    }
}
