//! Rendered pictures against rays, against unculled pictures, and against each other.

mod earth;
mod ground;
mod joins;
mod light;
mod textures;
mod translation;
mod vectors;

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use fastrand::Rng;
use glam::{DVec2, DVec3, UVec2, Vec3Swizzles, dvec2, dvec3, uvec2};
use image::RgbaImage;

use super::*;
use crate::config::{Culling, Settings};
use crate::generate::mountains::Mountains;
use crate::navigation::{Camera, Input};
use crate::scene::Scene;
use crate::terrain::shading::DrapePyramid;
use crate::terrain::{Drape, Heightfield, Voids};
use crate::testing::{sample_data, until};
use crate::world::tests::{content_of, first_model, four_layers, thicket, with_model};
use crate::world::{Content, DrawCost, World};

/// Not a multiple of 64 across, so that the padding of rows is exercised.
const SIZE: UVec2 = uvec2(250, 141);

static RANGE: LazyLock<Heightfield> = LazyLock::new(|| Mountains::new(3).heightfield(1025));

fn renderer_within(limits: wgpu::Limits) -> Renderer {
    Renderer::new(Gpu::headless_within(limits).unwrap())
}

/// With no more than wgpu's default limits.
fn renderer() -> MutexGuard<'static, Renderer> {
    static SHARED: LazyLock<Mutex<Renderer>> = LazyLock::new(|| renderer_within(wgpu::Limits::default()).into());
    SHARED.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn world_of(content: Content) -> World {
    let mut world = World::headless(Settings::default(), content);
    world.size = SIZE;
    // However small the model, and whatever the adapter.
    world.draw_cost =
        DrawCost { occlusion_from: renderer().gpu.profile.reads_depths.then_some(0), ..DrawCost::default() };
    world
}

fn terrain_world(field: &Heightfield, drape: Option<Drape>) -> World {
    let drape = drape.map(|drape| Arc::new(DrapePyramid::new(drape, &field.grid())) as _);
    world_of(content_of(field, drape))
}

fn depth_of(frame: &Frame) -> Vec<f32> {
    let mut renderer = renderer();
    let target = Target::new(&renderer.gpu, frame.main().view.size, Output::Depth);
    renderer.draw(frame, &[&target], None).unwrap();
    target.read_depth(&renderer.gpu, frame.main().view.far).unwrap()
}

fn picture(world: &mut World) -> RgbaImage {
    drawn_by(&mut renderer(), world, true).0
}

fn drawn_by(renderer: &mut Renderer, world: &mut World, antialiased: bool) -> (RgbaImage, Sent) {
    let target = Target::new(&renderer.gpu, world.size, Output::Picture { antialiased });
    let sent = renderer.draw(&world.settle().unwrap(), &[&target], None).unwrap();
    (target.read_picture(&renderer.gpu).unwrap(), sent)
}

fn pixels_changed(a: &RgbaImage, b: &RgbaImage, by: u8) -> usize {
    a.pixels().zip(b.pixels()).filter(|(a, b)| (0..3).any(|i| a[i].abs_diff(b[i]) > by)).count()
}

fn centres(size: UVec2) -> impl Iterator<Item = DVec2> {
    (0..size.y).flat_map(move |y| (0..size.x).map(move |x| uvec2(x, y).as_dvec2() + 0.5))
}

fn random_camera(eye: DVec3, random: &mut Rng) -> Camera {
    Camera { eye, heading: random.f64() * 7.0, pitch: (random.f64() - 0.6) * 0.9 }
}

/// The source of each.
fn shaders() -> Vec<String> {
    let readers = [
        terrain::DEFERRED_SHADER,
        model::FARTHEST_SHADER,
        ambient_occlusion::GATHER_SHADER,
        ambient_occlusion::APPLY_SHADER,
    ]
    .map(|source| [false, true].map(|many| depths::suited(source, many)));
    let others = [
        SKY_SHADER,
        refinement::SHADER,
        debug_draw::SHADER,
        lines::SHADER,
        sheet::SHADER,
        model::SHADER,
        terrain::SHADER,
        terrain::CURVED_SHADER,
        terrain::RIM_SHADER,
        terrain::OPEN_SEA_SHADER,
    ]
    .map(String::from);
    [&others, readers.as_flattened()].concat()
}

#[test]
fn shaders_are_valid_and_agree_with_the_structs() {
    let structs = [
        ("Globals", Globals::OFFSETS),
        ("Shadows", shadows::Shadows::OFFSETS),
        ("Model", model::uniform::Model::OFFSETS),
        ("OwnLight", model::uniform::OwnLight::OFFSETS),
        ("TerrainUniforms", uniforms::TerrainUniforms::OFFSETS),
        ("Curvature", terrain::Curvature::OFFSETS),
        ("LookUniforms", terrain::look::LookUniforms::OFFSETS),
        ("Lines", lines::Lines::OFFSETS),
        ("ClipmapTable", uniforms::ClipmapTable::OFFSETS),
    ];
    let mut checked = 0;
    for source in &shaders() {
        let module = naga::front::wgsl::parse_str(source).unwrap();
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::empty())
            .validate(&module)
            .unwrap();
        for (_, shape) in module.types.iter() {
            let Some((_, offsets)) = structs.iter().find(|(name, _)| Some(*name) == shape.name.as_deref()) else {
                continue;
            };
            let naga::TypeInner::Struct { members, .. } = &shape.inner else { panic!("{shape:?} is no struct") };
            let found: Vec<_> =
                members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
            assert_eq!(found, Vec::from_iter(offsets.iter().copied().filter(|(name, _)| *name != "spare")));
            checked += 1;
        }
    }
    // Every shader but the refinement's has the globals and the shadows.
    assert_eq!(checked, 2 * 17 + 27);
}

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

fn opened(file: &Path) -> World {
    world_of(Content::open(&[file.into()], &Settings::default(), &|_| ()).unwrap())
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
fn every_layer_is_drawn_where_rays_meet_it() {
    let mut content = four_layers();
    // Too far apart to be joined.
    content.layers.0[2..].iter_mut().for_each(|layer| layer.transform.place.x += 20.0);
    let mut world = world_of(content);
    world.settings.look.exaggeration = 3.0;
    world.camera = Camera::looking_at(dvec3(100.0, 70.0, 170.0), dvec3(100.0, 0.0, 50.0));
    let depths = depth_of(&world.settle().unwrap());
    let (view, mut met) = (world.view(), std::collections::HashSet::new());
    let wrong = centres(SIZE).zip(&depths).filter(|&(pixel, &depth)| {
        let Some(spot) = world.layers().pick(view.camera.eye, view.ray(pixel)) else { return depth.is_finite() };
        met.insert((spot.point.x > 100.0, spot.is_on_ground()));
        ((world.layers().shown(spot) - view.camera.eye).dot(view.camera.forward()) / f64::from(depth) - 1.0).abs()
            > 1e-3
    });
    assert!(wrong.count() <= 20 && met.len() == 4);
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
fn a_destroyed_device_is_an_error() {
    let frame = terrain_world(&RANGE, None).settle().unwrap();
    let mut renderer = renderer_within(wgpu::Limits::default());
    let target = Target::new(&renderer.gpu, SIZE, Output::Picture { antialiased: true });
    renderer.gpu.device.destroy();
    let error = renderer.draw(&frame, &[&target], None).unwrap_err().to_string();
    assert!(error.contains("the graphics device failed") && !error.contains('\n'), "{error}");
}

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
