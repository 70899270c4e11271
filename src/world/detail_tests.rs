//! Levels of detail and streaming, from a file to the frame.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use glam::{Vec3, dvec2, dvec3};
use tempfile::TempDir;

use super::*;
use crate::formats::level;
use crate::scene::lod::tests::{levels_of, park};
use crate::scene::{Pass, Scene};

const MODES: [Culling; 5] = [Culling::None, Culling::Quadtree, Culling::Octree, Culling::Bsp, Culling::Portal];
/// Megabytes: too few for the whole park and its levels, but enough for its leaves.
const TIGHT: f64 = 2.6;

static PARK: LazyLock<Scene> = LazyLock::new(|| park(100));
static COMPILED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("park.billod");
    let model = Model::new(PARK.clone(), None, None, None, &Settings::default()).with_levels(Some(levels_of(&PARK)));
    assert!(model.compile(&path, &["Y is up".into()], &|_| ControlFlow::Continue(())).unwrap().is_empty());
    fs::read(path).unwrap()
});

fn file() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("park.billod");
    fs::write(&path, &*COMPILED).unwrap();
    (folder, path)
}

fn open(path: &Path, megabytes: f64) -> World {
    let mut settings = Settings::default();
    settings.memory.budget = megabytes;
    let content = Content::open(&[path.into()], &settings, &|_| ()).unwrap();
    World::headless(settings, content)
}

fn model(world: &World) -> &Model {
    world.content.model.as_ref().unwrap()
}

/// From a point in the park's local space.
fn look(world: &mut World, eye: DVec3) {
    world.camera = Camera::looking_at(PARK.origin() + eye, PARK.origin() + dvec3(0.0, 0.0, -5.0));
}

/// In the order that they are drawn.
fn drawn(frame: &Frame, passes: &[Pass]) -> Vec<[Vec3; 3]> {
    let parts = frame.model.as_ref().unwrap().parts.iter();
    let runs = parts.flat_map(|part| part.runs.iter().map(move |run| (part, run)));
    let runs = runs.filter(|(_, run)| passes.contains(&run.pass));
    runs.flat_map(|(part, run)| run.triangles.clone().map(|triangle| part.scene.corners(triangle))).collect()
}

fn sorted(frame: &Frame) -> Vec<[u32; 9]> {
    let mut faces: Vec<_> = drawn(frame, &Pass::ALL).into_iter().map(bytemuck::cast).collect();
    faces.sort_unstable();
    faces
}

#[test]
fn every_mode_simplifies_and_at_zero_error_draws_what_it_would_without_levels() {
    let (_folder, path) = file();
    let mut world = open(&path, 300.0);
    let (bsp, rooms) = (model(&world).bsp().cloned(), model(&world).rooms().cloned());
    assert!(*model(&world).scene == *PARK && bsp.is_some() && rooms.is_some());
    let plain = Some(Model::new(PARK.clone(), bsp, rooms, None, &world.settings).into());
    let mut plain = World::headless(Settings::default(), Content { model: plain, ..Content::default() });
    for (culling, eye) in MODES.into_iter().flat_map(|mode| [2.0, 30.0, 200.0].map(|far| (mode, dvec3(3.0, far, far))))
    {
        let [full, coarse] = [0.0, 1.0].map(|pixels| {
            (world.settings.scene.culling, world.settings.detail.pixel_error) = (culling, pixels);
            look(&mut world, eye);
            world.settle().unwrap()
        });
        (plain.settings.scene.culling, plain.camera) = (culling, world.camera);
        assert!(drawn(&full, &Pass::ALL) == drawn(&plain.settle().unwrap(), &Pass::ALL));
        let most = full.stats.scene_triangles / if eye.y > 100.0 { 3 } else { 1 };
        assert!(coarse.stats.scene_triangles <= most && coarse.stats.culling == culling, "{:?}", coarse.stats);
    }
}

#[test]
fn glass_goes_from_back_to_front_across_pieces() {
    let (_folder, path) = file();
    for mut world in [open(&path, 300.0), open(&path, TIGHT)] {
        let eye = dvec3(50.0, 9.0, 3.0);
        look(&mut world, eye);
        world.settings.scene.culling = Culling::Octree;
        let frame = world.settle().unwrap();
        let distances: Vec<_> =
            drawn(&frame, &[Pass::Blended]).iter().map(|face| face[0].distance(eye.as_vec3())).collect();
        assert!(distances.len() > 300 && frame.model.unwrap().parts.len() > 8);
        // Within a cluster there is no order, and a ball is 2 m wide.
        let mut nearest = f32::INFINITY;
        let late = distances.iter().filter(|&&distance| {
            nearest = nearest.min(distance);
            distance > nearest + 4.0
        });
        assert!(late.count() < distances.len() / 20);
    }
}

#[test]
fn a_streamed_model_settles_on_the_mesh_of_one_in_memory() {
    let (_folder, path) = file();
    let (mut whole, mut streamed) = (open(&path, 300.0), open(&path, TIGHT));
    assert!(model(&streamed).is_streamed() && !model(&whole).is_streamed());
    assert_eq!(model(&streamed).triangle_count(), PARK.triangles().len());
    assert_eq!(streamed.content.bounds(1.0), PARK.world_bounds());
    for (eye, pixels) in
        [(dvec3(0.0, 3.0, 18.0), 1.0), (dvec3(0.0, 300.0, 9.0), 1.0), (dvec3(30.0, 9.0, 0.0), 4.0), (DVec3::Y, 0.0)]
    {
        let [expected, found] = [&mut whole, &mut streamed].map(|world| {
            (world.settings.scene.culling, world.settings.detail.pixel_error) = (Culling::None, pixels);
            look(world, eye);
            world.settle().unwrap()
        });
        assert!(sorted(&found) == sorted(&expected) && found.stats.unbounded.is_none(), "from {eye}");
    }
}

#[test]
fn steps_never_leave_a_hole_or_pass_the_budget_and_a_small_one_is_reported() {
    let (_folder, path) = file();
    let mut world = open(&path, 0.3);
    (world.settings.scene.culling, world.settings.detail.pixel_error) = (Culling::None, 0.1);
    for eye in [dvec3(-25.0, 12.0, 25.0), dvec3(25.0, 12.0, -25.0)] {
        look(&mut world, eye);
        let frame = loop {
            let frame = world.step(&Input::default(), 0.01).unwrap();
            let ground = drawn(&frame, &[Pass::OpaqueTwoSided]);
            let area: f32 = ground.iter().map(|&[a, b, c]| (b - a).cross(c - a).y / 2.0).sum();
            assert!((area / 1600.0 - 1.0).abs() < 0.03, "{area} m²");
            let pieces = frame.model.iter().flat_map(|model| &model.parts).filter(|part| !part.runs.is_empty());
            let pieces: std::collections::HashMap<_, _> =
                pieces.map(|part| (Arc::as_ptr(&part.scene), &part.scene)).collect();
            let bytes = pieces.values().map(|piece| size_of_val(piece.vertices()) + size_of_val(piece.triangles()));
            assert!(2 * bytes.sum::<usize>() <= 300_000);
            if world.is_settled() {
                break frame;
            }
        };
        assert!(frame.stats.scene_triangles > 2000 && frame.stats.unbounded.unwrap().contains("allows only"));
    }
}

#[test]
fn walking_and_picking_meet_full_detail_whatever_is_drawn() {
    let (_folder, path) = file();
    let [whole, streamed] = [300.0, TIGHT].map(|megabytes| {
        let mut world = open(&path, megabytes);
        (world.settings.walk.walking, world.settings.detail.pixel_error) = (true, 1000.0);
        look(&mut world, dvec3(1.0, 4.0, 15.0));
        for _ in 0..150 {
            world.settle().unwrap();
            world.step(&Input { movement: DVec3::Z, ..Input::default() }, 0.05).unwrap();
        }
        world.settle().unwrap();
        (world.camera.eye - PARK.origin(), world.pick(dvec2(640.0, 719.0)).unwrap().point)
    });
    assert!(whole.0.z < 6.0 && (0.5..3.0).contains(&whole.0.y), "{whole:?}");
    assert!(whole.0.distance(streamed.0) < 1e-4 && whole.1.distance(streamed.1) < 1e-4, "{whole:?} {streamed:?}");

    let mut world = open(&path, TIGHT);
    world.settings.walk.walking = true;
    look(&mut world, dvec3(1.0, 4.0, 15.0));
    let start = world.camera.eye;
    world.step(&Input::default(), 2.0).unwrap();
    assert_eq!(world.camera.eye, start, "it must not fall through ground that is not read yet");
}

#[test]
fn the_facts_come_from_the_head_and_a_streamed_model_compiles_to_the_same_file() {
    let (folder, path) = file();
    let (read, facts) = read_model(&path, &Settings::default(), &|_| ()).unwrap();
    assert!(facts == level::Totals::of(&PARK) && read.scene.triangles().len() < 1000);
    assert!(read.scene.world_bounds() == PARK.world_bounds() && read.scene.textures() == PARK.textures());
    let again = folder.path().join("again.billod");
    model(&open(&path, TIGHT)).compile(&again, &read.assumptions, &|_| ControlFlow::Continue(())).unwrap();
    assert!(fs::read(again).unwrap() == *COMPILED);
}

#[test]
fn a_file_that_is_damaged_or_cut_short_while_open_is_an_error() {
    let (_folder, path) = file();
    let mut flipped = COMPILED.clone();
    flipped.iter_mut().step_by(5000).for_each(|byte| *byte ^= 1);
    for (bytes, cause) in [(&flipped[..], "the checksum of node"), (&COMPILED[..1000], "cut short")] {
        fs::write(&path, &*COMPILED).unwrap();
        let mut worlds = [(); 2].map(|()| open(&path, TIGHT));
        fs::write(&path, bytes).unwrap();
        worlds.iter_mut().for_each(|world| world.settings.detail.pixel_error = 0.0);
        let stepped = loop {
            match worlds[0].step(&Input::default(), 0.01) {
                Ok(_) => assert!(!worlds[0].is_settled()),
                Err(error) => break Some(error),
            }
        };
        for error in [stepped, worlds[1].settle().err(), worlds[1].settle().err()].map(Option::unwrap) {
            assert!(error.contains("park.billod") && error.contains(cause), "{error}");
        }
    }
    for place in (40..96).chain((COMPILED.len() - 3000..COMPILED.len()).step_by(97)) {
        let mut flipped = COMPILED.clone();
        flipped[place] ^= 1 << (place % 8);
        fs::write(&path, flipped).unwrap();
        let opened = Content::open(std::slice::from_ref(&path), &Settings::default(), &|_| ());
        assert!(opened.is_err_and(|error| error.cause.contains("damaged")), "at {place}");
    }
}
