//! Large and instanced models, and their materials.

use super::*;

#[test]
fn a_model_larger_than_any_buffer_gives_the_same_picture() {
    let mut cramped = renderer_within(wgpu::Limits { max_buffer_size: 160_000, ..Default::default() });
    let demo = Content::open(&[], &Settings::default(), &|_| ()).unwrap();
    for mut world in [world_of(demo), world_of(with_model(Content::default(), thicket(4000, 12).0))] {
        for (key, value) in [("occlusion", "on"), ("occlusion", "off"), ("draw", "wireframe")] {
            world.settings.set(key, value).unwrap();
            let expected = drawn_by(&mut renderer(), &mut world, false).0;
            assert!(expected == drawn_by(&mut cramped, &mut world, false).0, "with {key} = {value}");
        }
    }
}

#[test]
fn instances_look_as_their_baked_copies_do_and_stay_within_the_pixel_error() {
    let (instanced, baked) = thicket(300, 900);
    let mut worlds = [instanced, baked].map(|model| world_of(with_model(Content::default(), model)));
    let (bounds, mut random, mut sent) = (worlds[0].layers().bounds(), Rng::with_seed(4), [0, 0]);
    for step in 0..10 {
        let place = (dvec3(random.f64(), random.f64(), random.f64()) - 0.5) * f64::from(1 + step / 2);
        let camera = Camera::looking_at(bounds.centre() + place * bounds.size().max_element() / 2.0, bounds.centre());
        let [instanced, baked] = worlds.each_mut().map(|world| {
            world.camera = camera;
            world.settings.detail.pixel_error = 0.0;
            // Past their budget, shadow casters are simplified in different ways. `light` checks both against rays.
            world.settings.light.shadows = false;
            let (picture, _) = drawn_by(&mut renderer(), world, false);
            (picture, depth_of(&world.settle().unwrap()))
        });
        // A centre on an edge may go either way.
        let changed = pixels_changed(&instanced.0, &baked.0, 3);
        assert!(changed <= 15, "{changed} from {camera:?}");

        // Within a pixel, nothing appears or goes that is not next to an outline.
        worlds[0].settings.detail.pixel_error = 1.0;
        let frames = worlds.each_mut().map(|world| world.settle().unwrap());
        let coarse = depth_of(&frames[0]);
        let width = SIZE.x as usize;
        let around = |i: usize| (0..9).map(move |k| (i + k / 3 * width + k % 3).saturating_sub(width + 1));
        let is_lost =
            |&i: &usize| coarse[i].is_infinite() && around(i).all(|k| baked.1.get(k).is_some_and(|z| z.is_finite()));
        assert!((0..coarse.len()).filter(is_lost).count() <= 30, "from {camera:?}");
        sent = [0, 1].map(|i| sent[i] + frames[i].main().stats.scene_triangles);
    }
    assert!(sent[0] * 3 < sent[1], "{sent:?}");
}

#[test]
fn materials_show_their_textures_holes_and_glass() {
    let folder = tempfile::tempdir().unwrap();
    // A green wall, and before it from left to right: a texture of each of many sizes, a cut-out, and red glass.
    let mut obj = "mtllib m.mtl\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n".to_owned();
    let mut mtl = "newmtl wall\nKd 0 1 0\nnewmtl glass\nKd 1 0 0\nd 0.5\n".to_owned();
    let mut quad = |name: &str, left: u32, right: u32, z: i32| {
        obj += &format!(
            "usemtl {name}\nv {left} 0 {z}\nv {right} 0 {z}\nv {right} 4 {z}\nv {left} 4 {z}\nf -4/1 -3/2 -2/3 -1/4\n"
        );
    };
    quad("wall", 0, 10, -1);
    quad("glass", 9, 10, 0);
    for i in 0..9 {
        let texel = |_, y: u32| {
            image::Rgba(if i == 8 && y < 128 {
                [0; 4]
            } else if i % 2 == 0 {
                [0, 0, 255, 255]
            } else {
                [255, 0, 0, 255]
            })
        };
        RgbaImage::from_fn(1 << i, 1 << i, texel).save(folder.path().join(format!("{i}.png"))).unwrap();
        mtl += &format!("newmtl m{i}\nKd 1 1 1\nmap_Kd {i}.png\n");
        quad(&format!("m{i}"), i, i + 1, 0);
    }
    std::fs::write(folder.path().join("m.mtl"), mtl).unwrap();
    std::fs::write(folder.path().join("m.obj"), obj).unwrap();
    let mut world = world_of(Content::open(&[folder.path().join("m.obj")], &Settings::default(), &|_| ()).unwrap());
    (world.camera, world.settings.camera.fov) = (Camera::looking_at(dvec3(5.0, 2.0, 70.0), dvec3(5.0, 2.0, 0.0)), 5.0);

    let (shown, depths, view) = (picture(&mut world), depth_of(&world.settle().unwrap()), world.view());
    let at = |x: f64, y: f64| {
        let pixel = view.pixel(dvec3(x, y, 0.0)).unwrap().as_uvec2();
        (
            [0, 1, 2].map(|channel| shown[(pixel.x, pixel.y)][channel] > 80),
            depths[(pixel.y * SIZE.x + pixel.x) as usize].round(),
        )
    };
    for i in 0..9 {
        assert_eq!(at(f64::from(i) + 0.5, 1.0), ([i % 2 == 1, false, i % 2 == 0], 70.0), "texture {i}");
    }
    assert_eq!(at(8.5, 3.0), ([false, true, false], 71.0));
    assert_eq!(at(9.5, 2.0), ([true, true, false], 71.0));
}
