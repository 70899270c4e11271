use glam::{dvec2, dvec3, uvec2};

use super::*;
use crate::config::Action;
use crate::terrain::shading::{Texel, TexelSource};
use crate::terrain::{Heightfield, Terrain};

/// A slope that rises a quarter of a metre for each metre east, with ripples.
fn world() -> World {
    let height = |column: u32, row: u32| column as f32 + (column as f32 * 0.3).sin() * (row as f32 * 0.2).sin();
    let terrain = Terrain::new(&Heightfield::from_fn(uvec2(600, 500), DVec2::splat(4.0), height));
    let content = Content { ground: Some(Ground::new(terrain, None, usize::MAX).into()), ..Content::default() };
    let mut world = World::headless(Settings::default(), content);
    world.aim(Some(dvec3(800.0, 300.0, 1500.0)), Some(dvec3(800.0, 300.0, 0.0)));
    world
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
        assert!(world.camera.eye.y >= world.content.ground_height(world.camera.eye, 1.0).unwrap() + 0.999);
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
        frame.terrain.unwrap().patches.iter().map(|draw| Arc::as_ptr(&draw.shown.patch)).collect::<Vec<_>>()
    };
    let (ahead, revision) = (patches(world.settle().unwrap()), world.revision());
    let behind = patches(world.step(&Input { drag: dvec2(1200.0, 0.0), ..Input::default() }, 0.1).unwrap());
    assert!(world.is_settled() && world.revision() == revision && ahead != behind);

    world.act(Action::Freeze);
    world.step(&Input { drag: dvec2(600.0, 0.0), ..moving(0.0, 1.0, 1.0) }, 1.0).unwrap();
    let frame = world.settle().unwrap();
    assert!(frame.stats.unbounded.is_some() && !frame.sketch.lines.is_empty());
    assert_eq!(patches(frame), behind);
}

#[test]
fn flight_settles_on_the_mesh_of_a_fresh_start() {
    let mut flying = world();
    (0..50).for_each(|_| drop(flying.step(&moving(0.3, 0.0, 1.0), 0.02).unwrap()));
    let mut fresh = world();
    fresh.camera = flying.camera;
    let frame = std::iter::repeat_with(|| (flying.step(&Input::default(), 0.02).unwrap(), flying.is_settled()))
        .find(|step| step.1);
    assert_eq!(frame.unwrap().0.stats.terrain_triangles, fresh.settle().unwrap().stats.terrain_triangles);
}

#[test]
fn clicks_orbit_and_measure_what_is_under_them() {
    let mut world = world();
    world.settings.look.exaggeration = 1.2;
    world.step(&Input::default(), 0.1).unwrap();
    let (left, right) = (dvec2(400.0, 600.0), dvec2(900.0, 600.0));
    world.act(Action::Measure);
    [left, right].into_iter().for_each(|pixel| world.click(pixel));
    let Tool::Measured(measured) = world.tool.clone() else { panic!("nothing measured") };
    let [from, to] = measured.ends.map(|end| end.point);
    assert!((to.y - from.y - (to.x - from.x) / 4.0).abs() <= 2.0 && measured.ground_distance() >= from.distance(to));

    world.act(Action::Orbit);
    world.click(right);
    world.step(&Input { drag: dvec2(70.0, 50.0), wheel: -2.0, ..Input::default() }, 0.1).unwrap();
    assert!(world.view().pixel(measured.ends[1].shown(1.2)).unwrap().distance(right) < 1e-6);
    world.settings.look.exaggeration = 1.5;
    world.step(&Input::default(), 0.1).unwrap();
    assert!(world.view().pixel(measured.ends[1].shown(1.5)).unwrap().distance(right) < 1e-6);

    // Reloaded as level ground, and then as too little to reach the points.
    world.tool = Tool::Measured(measured);
    let [level, small] = [600, 9].map(|side| {
        let terrain = Terrain::new(&Heightfield::from_fn(UVec2::splat(side), DVec2::splat(4.0), |_, _| 7.0));
        world.show(Content { ground: Some(Ground::new(terrain, None, usize::MAX).into()), ..Content::default() });
        assert!(world.is_blank());
        world.tool.clone()
    });
    assert!(
        matches!(level, Tool::Measured(again) if again.ends.map(|end| end.point) == [from, to].map(|at| at.with_y(7.0)))
    );
    assert_eq!(small, Tool::Measuring(None));
}

#[test]
fn a_recording_replays_to_where_it_ended() {
    let mut world = world();
    world.act(Action::Record);
    (0..10).for_each(|_| drop(world.step(&Input { drag: dvec2(9.0, 0.0), ..moving(0.0, 0.0, 1.0) }, 0.05).unwrap()));
    let end = world.camera;
    [Action::Record, Action::ResetView, Action::Replay].into_iter().for_each(|action| world.act(action));
    assert_ne!(world.camera, end);
    (0..20).for_each(|_| drop(world.step(&Input::default(), 0.03).unwrap()));
    assert!(world.camera == end && !world.tape.is_playing());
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
    let terrain = Terrain::new(&Heightfield::from_fn(uvec2(9, 9), DVec2::ONE, |_, _| 0.0));
    let ground = Some(Ground::new(terrain, Some(Arc::new(Poison)), usize::MAX).into());
    let (bell, rung) = crossbeam_channel::unbounded();
    let mut doomed = World::new(Settings::default(), Arc::new(move || _ = bell.send(())));
    doomed.show(Content { ground, ..Content::default() });
    let error = doomed.step(&Input::default(), 0.0).err().unwrap_or_else(|| {
        rung.recv_timeout(std::time::Duration::from_secs(90)).expect("nothing woke the window");
        doomed.step(&Input::default(), 0.0).err().unwrap()
    });
    assert_eq!(error, "the terrain worker stopped: a poisoned page");
    assert!(doomed.settle().is_err());

    doomed.show(world().content().clone());
    assert!(doomed.settle().unwrap().terrain.is_some());
}
