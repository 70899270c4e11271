//! Levels of detail and streaming, from a file to the frame.

use std::fs;
use std::path::{Path, PathBuf};

use glam::{DVec3, Vec3, dvec2, dvec3};
use tempfile::TempDir;

use super::*;
use crate::config::{Culling, Settings};
use crate::formats::Model;
use crate::formats::any_model::OpenedModel;
use crate::formats::level::Structures;
use crate::navigation::{Camera, Input};
use crate::scene::lod::tests::{levels_of, park};
use crate::scene::{Pass, Scene};
use crate::testing::until;
use crate::world::tests::{first_model as model, with_model};
use crate::world::{Content, Frame, World};

const MODES: [Culling; 5] = [Culling::None, Culling::Quadtree, Culling::Octree, Culling::Bsp, Culling::Portal];
/// Megabytes: too few for the whole park and its levels, but enough for its leaves.
const TIGHT: f64 = 2.6;

static PARK: LazyLock<Scene> = LazyLock::new(|| park(100));
static COMPILED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("park.billod");
    let mut model = LodModel::new(
        park_with(Structures { levels: Some(levels_of(&PARK)), ..Default::default() }),
        Default::default(),
        &|_| (),
    );
    assert!(model.compile(&path, &(&Settings::default()).into(), &["Y is up".into()], &|_| ()).unwrap().is_empty());
    fs::read(path).unwrap()
});

fn park_with(structures: Structures) -> OpenedModel {
    OpenedModel { structures, ..Model::from(PARK.clone()).into() }
}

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

/// From a point in the park's local space.
fn look(world: &mut World, eye: DVec3) {
    world.camera = Camera::looking_at(PARK.origin() + eye, PARK.origin() + dvec3(0.0, 0.0, -5.0));
}

/// In the order that they are drawn.
fn drawn(frame: &Frame, passes: &[Pass]) -> Vec<[Vec3; 3]> {
    let meshes = frame.main().models[0].meshes.iter().filter(|mesh| passes.contains(&mesh.pass));
    meshes.flat_map(|mesh| mesh.triangles.clone().map(|triangle| mesh.scene.corners(triangle))).collect()
}

/// The different scenes that are drawn from.
fn scenes(frame: &Frame) -> Vec<&Scene> {
    let meshes = frame.main().models[0].meshes.iter();
    meshes
        .map(|mesh| (Arc::as_ptr(&mesh.scene), &*mesh.scene))
        .collect::<std::collections::HashMap<_, _>>()
        .into_values()
        .collect()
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
    let (bsp, rooms) = (model(&world).main().bsp.as_deref().cloned(), model(&world).main().rooms.as_deref().cloned());
    let scene = Scene::clone(&model(&world).scene).with_textures(model(&world).textures.to_vec()).unwrap();
    assert!(scene == *PARK && bsp.is_some() && rooms.is_some());
    let plain = with_model(Content::default(), park_with(Structures { bsp, rooms, levels: None }));
    let mut plain = World::headless(Settings::default(), plain);
    for (culling, eye) in MODES.into_iter().flat_map(|mode| [2.0, 30.0, 200.0].map(|far| (mode, dvec3(3.0, far, far))))
    {
        let [full, coarse] = [0.0, 1.0].map(|pixels| {
            (world.settings.scene.culling, world.settings.detail.pixel_error) = (culling, pixels);
            look(&mut world, eye);
            world.settle().unwrap()
        });
        (plain.settings.scene.culling, plain.camera) = (culling, world.camera);
        assert!(drawn(&full, &Pass::ALL) == drawn(&plain.settle().unwrap(), &Pass::ALL));
        let most = full.main().stats.scene_triangles / if eye.y > 100.0 { 3 } else { 1 };
        assert!(
            coarse.main().stats.scene_triangles <= most && coarse.main().stats.culling == culling,
            "{:?}",
            coarse.main().stats
        );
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
        assert!(distances.len() > 300 && scenes(&frame).len() > 8);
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
    assert_eq!(model(&streamed).triangle_count, PARK.triangles().len() as u64);
    assert_eq!([streamed.layers().bounds().min, streamed.layers().bounds().max], PARK.world_bounds());
    for (eye, pixels) in
        [(dvec3(0.0, 3.0, 18.0), 1.0), (dvec3(0.0, 300.0, 9.0), 1.0), (dvec3(30.0, 9.0, 0.0), 4.0), (DVec3::Y, 0.0)]
    {
        let [expected, found] = [&mut whole, &mut streamed].map(|world| {
            (world.settings.scene.culling, world.settings.detail.pixel_error) = (Culling::None, pixels);
            look(world, eye);
            world.settle().unwrap()
        });
        assert!(sorted(&found) == sorted(&expected) && found.main().stats.unbounded.is_none(), "from {eye}");
    }
}

#[test]
fn steps_never_leave_a_hole_or_pass_the_budget_and_a_small_one_is_reported() {
    let (_folder, path) = file();
    let mut world = open(&path, 0.3);
    (world.settings.scene.culling, world.settings.detail.pixel_error) = (Culling::None, 0.1);
    for eye in [dvec3(-25.0, 12.0, 25.0), dvec3(25.0, 12.0, -25.0)] {
        look(&mut world, eye);
        let frame = until(|| {
            let frame = world.step(&Input::default(), 0.01).unwrap();
            let ground = drawn(&frame, &[Pass::OpaqueTwoSided]);
            let area: f32 = ground.iter().map(|&[a, b, c]| (b - a).cross(c - a).y / 2.0).sum();
            assert!((area / 1600.0 - 1.0).abs() < 0.03, "{area} m²");
            let bytes =
                scenes(&frame).into_iter().map(|piece| size_of_val(piece.vertices()) + size_of_val(piece.triangles()));
            assert!(2 * bytes.sum::<usize>() <= 300_000);
            world.is_settled().then_some(frame)
        });
        assert!(
            frame.main().stats.scene_triangles > 2000
                && frame.main().stats.unbounded.as_ref().unwrap().contains("allows only")
        );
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
        (
            world.camera.eye - PARK.origin(),
            world.layers().pick(world.camera.eye, world.view().ray(dvec2(640.0, 719.0))).unwrap().point,
        )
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
fn the_facts_come_from_the_head_and_a_compiled_model_compiles_to_the_same_file() {
    let (folder, path) = file();
    let read = OpenedModel::open(&path, None, 1.0, 0, &|_| ()).unwrap();
    assert!((read.triangle_count(), read.area()) == (PARK.triangles().len() as u64, PARK.area()));
    let Model { scene, assumptions, .. } = read.model.clone();
    assert!(
        scene.triangles().len() < 1000
            && scene.world_bounds() == PARK.world_bounds()
            && read.textures.len() == PARK.textures().len()
    );
    let again = folder.path().join("again.billod");
    let mut whole = LodModel::new(read.whole().unwrap(), Default::default(), &|_| ());
    whole.compile(&again, &(&Settings::default()).into(), &assumptions, &|_| ()).unwrap();
    assert!(fs::read(again).unwrap() == *COMPILED);
}

#[test]
fn a_file_that_is_damaged_or_cut_short_while_open_is_an_error() {
    let (_folder, path) = file();
    let mut flipped = COMPILED.clone();
    flipped.iter_mut().step_by(5000).for_each(|byte| *byte ^= 1);
    for (bytes, cause) in [(&flipped[..], "a checksum is wrong"), (&COMPILED[..1000], "cut short")] {
        fs::write(&path, &*COMPILED).unwrap();
        let mut worlds = [(); 2].map(|()| open(&path, TIGHT));
        fs::write(&path, bytes).unwrap();
        worlds.iter_mut().for_each(|world| world.settings.detail.pixel_error = 0.0);
        let stepped = Some(until(|| {
            let error = worlds[0].step(&Input::default(), 0.01).err();
            assert!(!worlds[0].is_settled());
            error
        }));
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
