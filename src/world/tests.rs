mod cutaway;
mod earth;
mod several;
mod walking;

use std::sync::Arc;

use glam::{dvec2, dvec3, uvec2};

use super::layers::LayerTransform;
use super::model::LodModel;
use super::terrain::Ground;
use super::*;
use crate::formats::Model;
use crate::formats::any_model::OpenedModel;
use crate::scene::Scene;
use crate::terrain::shading::{Texel, TexelSource};
use crate::terrain::{Heightfield, Terrain};
use crate::testing::{PATIENCE, until};

pub fn content_of(field: &Heightfield, drape: Option<Arc<dyn TexelSource>>) -> Content {
    let mut content = Content::default();
    let mut ground = Ground::new(Terrain::new(field), usize::MAX);
    ground.drapes = drape.map_or(ground.drapes, |drape| Drapes::of(drape, &field.grid()));
    content.add(&[], &Settings::default(), LayerData::Terrain(ground));
    content
}

pub fn with_model(mut content: Content, model: impl Into<OpenedModel>) -> Content {
    let model = LodModel::new(model.into(), Default::default(), &|_| ());
    content.add(&[], &Settings::default(), LayerData::Model(model.into()));
    content
}

pub fn first_model(world: &World) -> Arc<LodModel> {
    world.layers().models().next().unwrap().1.clone()
}

/// Two terrains, side by side at different heights, with a wall on each that faces south.
pub fn four_layers() -> Content {
    let level = |height| content_of(&Heightfield::from_fn(uvec2(11, 11), DVec2::splat(10.0), |_, _| height), None);
    let wall = |west: f32, foot: f32| {
        let [a, b, c, d] =
            [(0.0, 0.0), (20.0, 0.0), (20.0, 9.0), (0.0, 9.0)].map(|(x, y)| glam::vec3(west + x, foot + y, 50.0));
        Model::from(Scene::from_triangles([[a, b, c], [a, c, d]]))
    };
    let mut content = with_model(level(2.0), wall(40.0, 2.0));
    let mut east = with_model(level(5.0), wall(40.0, 5.0)).layers.0;
    east.iter_mut().for_each(|layer| layer.transform = LayerTransform::new(DVec3::X * 100.0, layer.transform.footing));
    content.layers.0.extend(east);
    content
}

/// Copies of a ball of about so many triangles, each turned and stretched: as instances, and baked.
pub fn thicket(copies: usize, triangles: usize) -> (OpenedModel, OpenedModel) {
    use glam::{Affine3A, Quat, Vec3, vec3};
    let rows = (triangles / 2).isqrt();
    let point = |[column, row]: [usize; 2]| {
        let [turn, tilt] = [2 * (column % rows), row].map(|step| step as f32 / rows as f32 * std::f32::consts::PI);
        // Exactly zero at the poles, or their slivers would survive in some copies and not in others.
        let radius = tilt.sin().max(0.0);
        vec3(turn.cos() * radius, tilt.cos(), turn.sin() * radius)
    };
    let cells = (0..rows * rows).map(|cell| [cell % rows, cell / rows]);
    let faces = cells.flat_map(|[x, y]| [[[x, y], [x + 1, y], [x + 1, y + 1]], [[x, y], [x + 1, y + 1], [x, y + 1]]]);
    let ball = Scene::from_triangles(faces.map(|corners| corners.map(point)));
    let random = &mut fastrand::Rng::with_seed(5);
    let mut vector = || crate::scene::samples::offset(random);
    let transforms: Vec<_> = (0..copies)
        .map(|_| {
            let scale = Vec3::ONE + vector() * 0.5;
            Affine3A::from_scale_rotation_translation(
                scale,
                Quat::from_scaled_axis(vector() * 3.0),
                vector() * vec3(40.0, 4.0, 40.0),
            )
        })
        .collect();
    let faces = |transform: Affine3A| {
        let ball = &ball;
        ball.all_triangles().map(move |face| ball.corners(face).map(|corner| transform.transform_point3(corner)))
    };
    let [mut main, mut baked] =
        [Scene::from_triangles([]), Scene::from_triangles(transforms.iter().copied().flat_map(faces))];
    [&mut main, &mut baked].into_iter().for_each(|scene| scene.set_origin(dvec3(5e5, 0.0, -4e6)));
    let instanced = vec![crate::scene::Instanced { mesh: ball, transforms, objects: Default::default() }];
    (OpenedModel { instanced, ..Model::from(main).into() }, Model::from(baked).into())
}

/// A slope that rises a quarter of a metre for each metre east, with ripples.
fn slope() -> Heightfield {
    let height = |column: u32, row: u32| column as f32 + (column as f32 * 0.3).sin() * (row as f32 * 0.2).sin();
    Heightfield::from_fn(uvec2(600, 500), DVec2::splat(4.0), height)
}

pub fn world() -> World {
    let mut world = World::headless(Settings::default(), content_of(&slope(), None));
    world.aim(Some(dvec3(800.0, 300.0, 1500.0)), Some(dvec3(800.0, 300.0, 0.0)));
    world
}

/// Steps until nothing more is to come.
pub fn stepped_to_rest(world: &mut World) -> Frame {
    until(|| Some(world.step(&Input::default(), 0.02).unwrap()).filter(|_| world.is_settled()))
}

fn flown(input: Input, steps: u32, seconds: f64) -> DVec3 {
    let mut world = world();
    let start = world.camera.eye;
    (0..steps).for_each(|_| drop(world.step(&input, seconds / f64::from(steps)).unwrap()));
    world.camera.eye - start
}

fn moving(right: f64, up: f64, forward: f64) -> Input {
    Input { movement: dvec3(right, up, forward), ..Input::default() }
}

#[test]
fn speed_follows_height_and_not_frame_rate_or_direction() {
    let ahead = flown(moving(0.0, 0.0, 1.0), 10, 0.1).length();
    assert!((ahead - 10.0).abs() < 0.2, "100 m up, it flew {ahead} m");
    assert!((flown(moving(1.0, 0.0, 1.0), 10, 0.1).length() / ahead - 1.0).abs() < 0.02);
    assert!((flown(Input { fast: true, ..moving(0.0, 0.0, 1.0) }, 10, 0.1).length() / ahead - 5.0).abs() < 0.1);
    assert!((flown(Input { slow: true, ..moving(0.0, 0.0, 1.0) }, 10, 0.1).length() / ahead - 0.2).abs() < 0.01);
    let (jerky, smooth) = (flown(moving(0.0, 1.0, 1.0), 7, 2.0), flown(moving(0.0, 1.0, 1.0), 290, 2.0));
    assert!(jerky.distance(smooth) < smooth.length() * 0.005 && smooth.length() > 400.0);
}

#[test]
fn the_camera_stays_above_ground_and_within_its_pitch() {
    let mut world = world();
    for _ in 0..40 {
        world.step(&Input { drag: dvec2(0.0, 90.0), fast: true, ..moving(1.0, -1.0, 1.0) }, 0.2).unwrap();
        assert!(world.camera.eye.y >= world.layers().read_ground_height(world.camera.eye).unwrap() + 0.999);
    }
    assert_eq!(world.camera.pitch, -89_f64.to_radians());
    world.settings.camera.invert_mouse = true;
    world.step(&Input { drag: dvec2(0.0, 90.0), ..Input::default() }, 0.1).unwrap();
    assert!(world.camera.pitch > -80_f64.to_radians());
}

#[test]
fn turning_rebuilds_nothing_and_freezing_holds_the_choice() {
    let mut world = world();
    let patches = |frame: Frame| {
        frame.main().terrains[0].patches.iter().map(|draw| Arc::as_ptr(&draw.shown.patch)).collect::<Vec<_>>()
    };
    let (ahead, revision) = (patches(world.settle().unwrap()), world.revision());
    let behind = patches(world.step(&Input { drag: dvec2(1200.0, 0.0), ..Input::default() }, 0.1).unwrap());
    assert!(world.is_settled() && world.revision() == revision && ahead != behind);

    world.frozen = Some(world.camera);
    world.step(&Input { drag: dvec2(600.0, 0.0), ..moving(0.0, 1.0, 1.0) }, 1.0).unwrap();
    let frame = world.settle().unwrap();
    assert!(frame.main().stats.unbounded.is_some() && !frame.main().debug.lines.is_empty());
    assert_eq!(patches(frame), behind);
}

#[test]
fn flight_settles_on_the_mesh_of_a_fresh_start() {
    let mut flying = world();
    (0..50).for_each(|_| drop(flying.step(&moving(0.3, 0.0, 1.0), 0.02).unwrap()));
    let mut fresh = world();
    fresh.camera = flying.camera;
    let [flown, fresh] = [stepped_to_rest(&mut flying), fresh.settle().unwrap()];
    assert_eq!(flown.main().stats.terrain_triangles, fresh.main().stats.terrain_triangles);
}

#[test]
fn each_layer_is_picked_walked_on_and_exaggerated_in_its_own_place() {
    let mut world = World::headless(Settings::default(), four_layers());
    world.settings.look.exaggeration = 3.0;
    world.settings.walk.walking = true;
    world.step(&Input::default(), 0.0).unwrap();
    for (x, ground) in [(50.0, 2.0), (150.0, 5.0)] {
        // A wall rides up with its ground, and is not stretched.
        let pick = |rise: f64| world.layers().pick(dvec3(x, 3.0 * ground + rise, 90.0), DVec3::NEG_Z);
        assert_eq!([8.0, 10.0].map(pick), [Some(Spot { point: dvec3(x, ground + 8.0, 50.0), footing: ground }), None]);
        assert_eq!(
            world.layers().pick(dvec3(x, 99.0, 9.0), DVec3::NEG_Y),
            Some(Spot::on_ground(dvec3(x, ground, 9.0)))
        );

        world.camera = Camera { eye: dvec3(x, 3.0 * ground + 2.0, 55.0), ..Camera::default() };
        (0..60).for_each(|_| drop(world.step(&moving(0.0, 0.0, 1.0), 0.05).unwrap()));
        assert!(world.camera.eye.distance(dvec3(x, 3.0 * ground + 1.65, 50.3)) < 0.01, "{}", world.camera.eye);
    }
}

#[test]
fn moving_over_a_streamed_terrain_reads_no_tile_and_meets_the_exact_ground() {
    let stepper = std::thread::current().id();
    let on_read = move || assert_ne!(std::thread::current().id(), stepper, "a step read a tile");
    let open = move || Ground::new(Terrain::new(&slope()).watched(1 << 18, on_read), 0);
    let mut content = Content::default();
    content.add(&[], &Settings::default(), LayerData::Terrain(std::thread::spawn(open).join().unwrap()));
    let (mut streamed, mut held) = (World::headless(Settings::default(), content), world());
    for world in [&mut streamed, &mut held] {
        world.camera = Camera { eye: dvec3(800.0, 150.0, 1500.0), ..Camera::default() };
        world.jump_to(dvec2(1900.0, 700.0));
        stepped_to_rest(world);
        assert!(world.camera.eye.y > 474.0, "it stayed under the ground, at {}", world.camera.eye);
        world.camera.eye.y = 477.0;
        world.settings.walk.walking = true;
        for _ in 0..100 {
            world.step(&Input { fast: true, ..moving(-1.0, 0.0, 0.0) }, 0.2).unwrap();
            world.settle().unwrap();
        }
    }
    assert!(streamed.camera.eye.distance(held.camera.eye) < 1e-6 && held.camera.eye.x < 1700.0);
}

#[test]
fn a_bridge_is_picked_and_stood_on_but_is_no_measurement() {
    let void = |column: u32, row: u32| column.abs_diff(20).max(row.abs_diff(20)) < 5;
    let field = Heightfield::from_fn(uvec2(50, 50), DVec2::ONE, |x, z| if void(x, z) { f32::NAN } else { 7.0 });
    let layers = Content::preview(&[], &field, &Settings::default()).layers;
    for (x, is_on_bridge) in [(20.3, true), (30.0, false)] {
        let spot = layers.pick(dvec3(x, 50.0, 20.0), DVec3::NEG_Y).unwrap();
        assert_eq!((spot.point.y, layers.is_on_bridge(spot)), (7.0, is_on_bridge));
        assert_eq!(layers.ground_height(spot.point), Some(7.0));
    }
    assert_eq!(content_of(&field, None).layers.pick(dvec3(20.3, 50.0, 20.0), DVec3::NEG_Y), None);
}

#[test]
fn a_stray_sample_changes_neither_the_first_view_nor_the_palette() {
    let mut spiked = slope();
    spiked.heights[256 * 600 + 256] = 32_767.0;
    let [plain, spiked] = [slope(), spiked].map(|field| {
        let mut world = World::headless(Settings::default(), content_of(&field, None));
        world.aim(None, None);
        (world.camera.eye, world.settle().unwrap().main().terrains[0].palette.clone())
    });
    assert!(plain.0.distance(spiked.0) < 20.0 && (plain.1.snow_line - spiked.1.snow_line).abs() < 10.0);
    assert!((plain.1.high - spiked.1.high).abs() < 10.0, "{plain:?} and {spiked:?}");
}

#[test]
fn instances_measure_and_collide_as_their_baked_copies_do() {
    use crate::collision::{Collider, Sweep};
    let (instanced, baked) = thicket(500, 60);
    assert_eq!(instanced.triangle_count(), baked.triangle_count());
    assert!((instanced.area() / baked.area() - 1.0).abs() < 1e-5 && instanced.bounds() == baked.bounds());
    let layers = [instanced, baked].map(|model| with_model(Content::default(), model).layers);
    let (random, mut hits) = (&mut fastrand::Rng::with_seed(6), 0);
    for _ in 0..2000 {
        let mut vector = || crate::scene::samples::offset(random).as_dvec3() * dvec3(50.0, 6.0, 50.0);
        let sweep = Sweep { from: layers[0].bounds().centre() + vector(), motion: vector() / 5.0, radius: 0.4 };
        let [ours, truth] = layers.each_ref().map(|layers| {
            let swept = layers.around(sweep.from).sweep_onto(sweep, -1.0).map_or(2.0, |hit| hit.fraction);
            dvec2(swept, layers.pick(sweep.from, sweep.motion).map_or(-1.0, |spot| spot.point.distance(sweep.from)))
        });
        assert!(ours.abs_diff_eq(truth, 1e-2), "{ours} for {truth}, of {sweep:?}");
        hits += u32::from(truth.x < 1.0);
    }
    assert!(hits > 300);
}

#[test]
fn a_solid_object_opens_whole_and_clear_of_the_margins_and_a_room_from_inside() {
    // Thin legs make its box large, so that few rays meet it. Its body has room to stand in.
    let ball = thicket(1, 1500).0.instanced.remove(0).mesh;
    for is_room in [false, true] {
        let body = ball.all_triangles().map(|face| ball.corners(face).map(|corner| corner * 6.0));
        let body = body.map(|[a, b, c]| if is_room { [a, c, b] } else { [a, b, c] });
        // As where limbs begin, parts within the body show their fronts.
        let part = |turn: u8| {
            let middle = glam::Quat::from_rotation_y(turn.into()) * glam::Vec3::X * 3.5;
            ball.all_triangles().map(|face| ball.corners(face)).map(move |face| face.map(|at| middle + at * 1.7))
        };
        let body = body.chain((0..6).flat_map(part));
        let legs = [-1.0, 1.0].map(|side| [glam::Vec3::ZERO, glam::Vec3::Y * 0.01, glam::vec3(side, 0.0, side) * 40.0]);
        let mut world = World::headless(
            Settings::default(),
            with_model(Content::default(), Model::from(Scene::from_triangles(body.chain(legs)))),
        );
        world.margin = 300;
        world.aim(None, None);
        assert_eq!(world.camera.eye.length() < 6.0, is_room);
        let mut corners =
            first_model(&world).bounds.corners().into_iter().map(|corner| world.view().pixel(corner.as_dvec3()));
        assert!(
            is_room
                || corners.all(|pixel| pixel.is_some_and(|at| at.clamp(dvec2(300.0, 0.0), dvec2(980.0, 720.0)) == at))
        );
    }
}

#[test]
fn a_recording_replays_to_where_it_ended() {
    let mut world = world();
    world.controller.recorder.record(world.camera);
    (0..10).for_each(|_| drop(world.step(&Input { drag: dvec2(9.0, 0.0), ..moving(0.0, 0.0, 1.0) }, 0.05).unwrap()));
    let end = world.camera;
    world.go_home();
    world.controller.recorder.play();
    assert_ne!(world.camera, end);
    (0..20).for_each(|_| drop(world.step(&Input::default(), 0.03).unwrap()));
    assert!(world.camera == end && !world.controller.recorder.is_playing());
}

#[test]
fn a_worker_that_dies_wakes_the_window_and_is_reported() {
    struct Poison;
    impl TexelSource for Poison {
        fn size(&self) -> UVec2 {
            UVec2::splat(64)
        }
        fn texel_from_world(&self) -> glam::DAffine2 {
            glam::DAffine2::IDENTITY
        }
        fn page(&self, _: u32, _: UVec2) -> Vec<Texel> {
            panic!("a poisoned page")
        }
    }
    let content = content_of(&Heightfield::from_fn(uvec2(9, 9), DVec2::ONE, |_, _| 0.0), Some(Arc::new(Poison)));
    let (bell, rung) = crossbeam_channel::unbounded();
    let mut doomed = World::new(Settings::default(), Arc::new(move || _ = bell.send(())));
    doomed.show(content);
    let error = doomed.step(&Input::default(), 0.0).err().unwrap_or_else(|| {
        rung.recv_timeout(PATIENCE).expect("nothing woke the window");
        doomed.step(&Input::default(), 0.0).err().unwrap()
    });
    assert_eq!(error, "the terrain worker stopped: a poisoned page");
    assert!(doomed.settle().is_err());

    doomed.show(world().content().clone());
    assert!(!doomed.settle().unwrap().main().terrains.is_empty());
}
