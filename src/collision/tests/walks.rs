use fastrand::Rng;
use glam::{dvec3, vec3};

use super::*;
use crate::generate::citadel;
use crate::scene::samples::{CITADEL, offset};

const EYE: f64 = 1.65;

/// Walks at 60 frames a second, then waits for the eye to settle.
fn walk(obstacles: &Obstacles, eye: DVec3, velocity: DVec3, seconds: u32) -> DVec3 {
    let mut walker = Walker::new(eye);
    for frame in 0..(seconds + 3) * 60 {
        walker.step(obstacles, &Gait::default(), if frame < seconds * 60 { velocity } else { DVec3::ZERO }, 1.0 / 60.0);
    }
    assert!(walker.is_at_rest(), "{walker:?}");
    walker.eye()
}

/// Steers straight at each waypoint in turn, and checks that it arrives on time and on the right floor.
fn follow(stage: &Stage, waypoints: &[Vec3], gait: &Gait, speed: f64, frame: f64) {
    let eye_at = |feet: &Vec3| stage.scene.origin() + feet.as_dvec3() + DVec3::Y * gait.eye_height;
    let mut walker = Walker::new(eye_at(&waypoints[0]));
    for goal in waypoints.iter().map(eye_at) {
        let way = |walker: &Walker| (goal - walker.eye()).with_y(0.0);
        for _ in 0..(1.2 * way(&walker).length() / speed / frame) as u32 + 2 {
            walker.step(&stage.obstacles(), gait, (way(&walker) / frame).clamp_length_max(speed), frame);
        }
        walker.step(&stage.obstacles(), gait, DVec3::ZERO, 1.0);
        assert!(walker.eye().distance(goal) < 0.1, "{speed} m/s, {frame} s: {} is not {goal}", walker.eye());
    }
}

#[test]
fn a_walk_leads_from_the_gate_into_the_labyrinth_and_back_at_any_pace() {
    let mut stage = Stage::new(CITADEL.scene.clone());
    stage.scene.set_origin(dvec3(5e5, 1500.0, 5e6));
    let round_trip = Vec::from_iter(CITADEL.waypoints.iter().chain(CITADEL.waypoints.iter().rev()).copied());
    assert!(CITADEL.waypoints.last().unwrap().y < -5.0);
    for (radius, speed, frame) in
        [(0.3, 4.0, 1.0 / 30.0), (0.3, 20.0, 1.0 / 240.0), (0.1, 30.0, 0.5), (0.6, 500.0, 0.02)]
    {
        follow(&stage, &round_trip, &Gait { radius, ..Gait::default() }, speed, frame);
    }
}

#[test]
fn other_seeds_can_be_walked_too_and_the_temple_entered() {
    let temple = [vec3(8.0, 0.0, 6.0), vec3(0.0, 0.0, 4.0), vec3(0.0, 2.0, -26.0)];
    for town in [2, u64::MAX].map(citadel::generate) {
        let stage = Stage::new(town.scene);
        follow(&stage, &town.waypoints, &Gait::default(), 10.0, 0.1);
        follow(&stage, &temple, &Gait::default(), 3.0, 1.0 / 60.0);
    }
}

#[test]
fn steps_and_slopes_are_climbed_up_to_their_limits() {
    for (run, rise, climbs) in [(0.0, 0.45, true), (0.0, 0.6, false), (3.0, 3.5, true), (2.0, 4.0, false)] {
        let stage = Stage::strip(&[(-9.0, 0.0), (2.0, 0.0), (2.0 + run, rise), (99.0, rise)]);
        let eye = walk(&stage.obstacles(), dvec3(0.0, EYE, 0.0), DVec3::X * 3.0, 4);
        assert_eq!(eye.x > 10.0, climbs, "{eye}");
        assert!((eye.y - EYE - if climbs { f64::from(rise) } else { 0.0 }).abs() < 0.01, "{eye}");
    }
}

#[test]
fn a_wall_takes_only_the_motion_into_it() {
    for lean in [-1.0, 0.0, 1.0] {
        let stage = Stage::strip(&[(-9.0, 0.0), (2.0, 0.0), (2.0 + lean, 5.0)]);
        let eye = walk(&stage.obstacles(), dvec3(0.0, EYE, 0.0), dvec3(3.0, 0.0, 2.0), 5);
        assert!(eye.x < 2.0 && (eye.y - EYE).abs() < 0.01 && (eye.z - 10.0).abs() < 0.01, "{eye}");
    }
}

#[test]
fn a_walker_too_wide_for_a_passage_still_gets_along_it() {
    let stage = Stage::strip(&[(-0.2, 5.0), (-0.2, 1.0), (-0.2, 0.0), (0.2, 0.0), (0.2, 1.3), (0.2, 5.0)]);
    let eye = walk(&stage.obstacles(), dvec3(0.15, EYE, -20.0), dvec3(1.0, 0.0, 8.0), 5);
    assert!(eye.abs_diff_eq(dvec3(0.0, EYE, 20.0), 0.11) && eye.x.abs() < 0.01, "{eye}");
}

#[test]
fn falls_and_jumps_follow_gravity_at_any_frame_rate() {
    let (stage, gait) = (Stage::strip(&[(-9.0, 0.0), (9.0, 0.0)]), Gait::default());
    for frames in [1, 7, 500] {
        let mut walker = Walker::new(DVec3::Y * 100.0);
        let wait = |walker: &mut Walker, seconds: f64| {
            (0..frames)
                .for_each(|_| _ = walker.step(&stage.obstacles(), &gait, DVec3::ZERO, seconds / f64::from(frames)));
            walker.eye().y
        };
        assert!((wait(&mut walker, 2.0) - (100.0 - 2.0 * gait.gravity)).abs() < 1e-6);
        assert!((wait(&mut walker, 60.0) - EYE).abs() < 1e-6 && walker.is_grounded());
        walker.jump(gait.gravity);
        assert!((wait(&mut walker, 1.0) - EYE - 0.5 * gait.gravity).abs() < 1e-6 && !walker.is_grounded());
    }
}

#[test]
fn a_jump_into_the_ceiling_comes_back_down_before_it_rests() {
    let stage = Stage::strip(&[(-9.0, 0.0), (9.0, 0.0), (9.0, 2.5), (-9.0, 2.5)]);
    let (mut walker, mut highest) = (Walker::new(DVec3::Y * EYE), 0.0_f64);
    walker.step(&stage.obstacles(), &Gait::default(), DVec3::ZERO, 1.0);
    walker.jump(50.0);
    for _ in 0..200 {
        highest = highest.max(walker.step(&stage.obstacles(), &Gait::default(), DVec3::ZERO, 0.01).y);
        assert!(walker.is_grounded() || !walker.is_at_rest());
    }
    assert!((highest - 2.2).abs() < 0.001 && (walker.eye().y - EYE).abs() < 1e-6);
}

#[test]
fn a_walker_stands_up_from_the_floor_and_does_not_fall_off_the_world() {
    let stage = Stage::strip(&[(-9.0, 0.0), (9.0, 0.0)]);
    for height in [0.01, 0.3, 1.0] {
        assert!((walk(&stage.obstacles(), DVec3::Y * height, DVec3::ZERO, 0).y - EYE).abs() < 1e-6);
    }
    let beyond = walk(&stage.obstacles(), DVec3::Y * EYE, DVec3::X * 5.0, 6);
    let back = walk(&stage.obstacles(), beyond, DVec3::X * -5.0, 6);
    assert!(beyond.y > 1.0 && back.abs_diff_eq(DVec3::Y * EYE, 0.3), "{beyond} and {back}");
}

#[test]
fn terrain_is_followed_and_the_head_bobs_only_when_asked() {
    let hills = Hills::new(|column, _| column as f32 * 0.5);
    let above = |eye: DVec3| eye.y - eye.x * 0.25;
    let eye = walk(&hills.obstacles(), dvec3(70.0, 25.0, 10.0), dvec3(-10.0, 0.0, 10.0), 6);
    assert!((above(eye) - EYE).abs() < 0.02 && (eye.x - 10.0).abs() < 0.1, "{eye}");
    for head_bob in [0.0, 0.06] {
        let (mut walker, gait) = (Walker::new(eye), Gait { head_bob, ..Gait::default() });
        let heights = (0..300).map(|_| walker.step(&hills.obstacles(), &gait, DVec3::Z * -2.0, 0.01).y);
        assert!((eye.y - heights.fold(f64::INFINITY, f64::min) - head_bob).abs() < 0.002);
    }
}

#[test]
fn a_wild_walk_in_the_labyrinth_stays_in_it_and_never_sticks() {
    let (stage, mut rng) = (Stage::new(CITADEL.scene.clone()), Rng::with_seed(1));
    let hall = CITADEL.waypoints.last().unwrap().as_dvec3();
    let (mut walker, mut contacts) = (Walker::new(hall + DVec3::Y * EYE), Contacts::default());
    for _ in 0..400 {
        let gait = Gait { radius: 0.1 + 0.5 * rng.f64(), head_bob: 0.05, ..Gait::default() };
        let velocity = offset(&mut rng).as_dvec3() * 10_f64.powf(4.0 * rng.f64());
        walker.jump(8.0 * rng.f64());
        let eye = walker.step(&stage.obstacles(), &gait, velocity, 10_f64.powf(-3.0 * rng.f64()));
        let roof = stage.tree.cast_ray(&stage.scene, eye, DVec3::Y).unwrap();
        assert!(eye.y > hall.y && eye.y + roof.distance < hall.y + 3.01, "{eye}");
        stage.obstacles().contacts(Sweep { from: eye, motion: DVec3::ZERO, radius: 0.9 * gait.radius }, &mut contacts);
        assert!(contacts.touched.is_empty(), "{eye}");
        let escapes = [DVec3::X, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Z]
            .map(|way| (walker.clone().step(&stage.obstacles(), &gait, way, 0.1) - eye).with_y(0.0).length());
        assert!(escapes.iter().any(|&moved| moved > 0.09), "{eye}");
    }
}
