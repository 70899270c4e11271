//! Every kind of culling, against unculled pictures.

use super::*;

#[test]
fn frustum_and_horizon_culling_change_no_pixel() {
    let (mut random, mut holed) = (Rng::with_seed(1), RANGE.clone());
    for _ in 0..60 {
        let (corner, side) = (uvec2(random.u32(..980), random.u32(..980)), random.usize(1..40));
        (0..side).for_each(|row| {
            holed.heights[(corner.y as usize + row) * 1025 + corner.x as usize..][..side].fill(f32::NAN)
        });
    }
    for field in [&*RANGE, &holed] {
        let (mut world, mut sent) = (terrain_world(field, None), [0, 0]);
        for _ in 0..25 {
            let place = dvec3(random.f64(), 0.0, random.f64()) * 18_000.0 - 800.0;
            let ground = world.layers().read_ground_height(place).unwrap_or(700.0);
            world.camera = random_camera(place.with_y(ground + random.f64().powi(4) * 400.0 - 0.5), &mut random);
            let mut frame = |culling, horizon| {
                (world.settings.scene.culling, world.settings.scene.horizon) = (culling, horizon);
                world.settle().unwrap()
            };
            let (all, framed, culled) =
                (frame(Culling::None, false), frame(Culling::Auto, false), frame(Culling::Auto, true));
            assert!(depth_of(&all) == depth_of(&culled), "from {:?}", all.main().view.camera);
            sent = [sent[0] + framed.main().stats.terrain_triangles, sent[1] + culled.main().stats.terrain_triangles];
        }
        // Blocks are large in so small a picture, so this shows only that the horizon was at work.
        assert!(sent[1] * 100 < sent[0] * 95, "{sent:?}");
    }
}

fn assert_modes_agree(mut world: World, cameras: u32, pinholes: usize) {
    let (model, mut random, mut sent) = (first_model(&world), Rng::with_seed(2), [0; 6]);
    world.settings.detail.pixel_error = if world.layers().ground().is_some() { 8.0 } else { 0.0 };
    for _ in 0..cameras {
        let corners = model.scene.corners(random.u32(model.scene.all_triangles()));
        let eye = model.scene.origin()
            + corners[0].as_dvec3()
            + (dvec3(random.f64(), random.f64(), random.f64()) - 0.5) * 4.0;
        world.camera = random_camera(eye, &mut random);
        let depths = Culling::ALL.map(|culling| {
            world.settings.scene.culling = culling;
            let frame = world.settle().unwrap();
            assert!(culling == Culling::Auto || frame.main().stats.culling == culling);
            sent[culling as usize] += frame.main().stats.scene_triangles;
            depth_of(&frame)
        });
        for (culling, depth) in Culling::ALL.iter().zip(&depths) {
            let wrong = depth.iter().zip(&depths[Culling::None as usize]).filter(|(a, b)| a != b).count();
            assert!(
                wrong <= if matches!(culling, Culling::Portal | Culling::Auto) { pinholes } else { 0 },
                "{wrong} for {culling:?} from {:?}",
                world.camera
            );
        }
    }
    assert!(
        sent[Culling::Portal as usize] < sent[Culling::Octree as usize]
            && sent[Culling::Octree as usize] < sent[Culling::None as usize]
    );
}

#[test]
fn every_mode_gives_the_same_depth_in_the_demo() {
    assert_modes_agree(world_of(Content::open(&[], &Settings::default(), &|_| ()).unwrap()), 14, 2);
}

#[test]
fn every_mode_gives_the_same_depth_in_a_floor_plan() {
    assert_modes_agree(opened(&Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/museum.plan")), 30, 2);
}

#[test]
#[ignore = "needs the sample data"]
fn every_mode_gives_the_same_depth_in_real_levels() {
    for name in ["oa_dm1.obj", "czest2ctf.obj", "dungeon.obj", "nav_test.obj"] {
        assert_modes_agree(opened(&sample_data("levels").join(name)), 30, 2);
    }
}

#[test]
fn occlusion_culling_changes_no_pixel_whatever_the_last_frame_showed() {
    // Slivers and specks, which leave holes of every size, in more than one round.
    let mut random = Rng::with_seed(3);
    let triangles = (0..70_000).map(|_| {
        let mut point = || glam::Vec3::from_array(std::array::from_fn(|_| random.f32() - 0.5));
        let (centre, size) = (point() * 40.0, (point().x + 0.5).powi(3) * 5.0);
        [(); 3].map(|()| centre + point() * size)
    });
    let mut scene = Scene::from_triangles(triangles);
    scene.set_origin(dvec3(5e5, 0.0, -4e6));
    let origin = scene.origin();
    let (mut world, mut sent) = (world_of(with_model(Content::default(), crate::formats::Model::from(scene))), [0, 0]);
    // Its own, since another test's frames would make it forget.
    let mut own = renderer_within(wgpu::Limits::default());
    for step in 0..24 {
        let eye = origin + (dvec3(random.f64(), random.f64(), random.f64()) - 0.5) * 50.0;
        if step % 4 == 0 {
            world.camera = Camera::looking_at(eye, origin);
        }
        world.camera.eye.x += 0.1;
        let [all, culled] = [false, true].map(|occlusion| {
            world.settings.scene.occlusion = occlusion;
            drawn_by(&mut own, &mut world, step >= 12)
        });
        assert_eq!(pixels_changed(&all.0, &culled.0, 0), 0, "at step {step}");
        sent = [sent[0] + all.1.scene_triangles, sent[1] + culled.1.scene_triangles];
    }
    assert!(sent[1] * 2 < sent[0], "{sent:?}");
}
