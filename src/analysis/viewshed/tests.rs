use fastrand::Rng;
use glam::{dvec2, dvec3, uvec2};

use super::*;
use crate::terrain::Terrain;
use crate::terrain::samples::{Truth, mapped};

fn hills(column: u32, row: u32) -> f32 {
    let [x, z] = [column, row].map(|steps| steps as f32);
    let noise = Rng::with_seed(u64::from(row << 16 | column)).f32();
    90.0 * (x * 0.11).sin() * (z * 0.08).sin() + 25.0 * (x * 0.37 + z * 0.29).sin() + 4.0 * noise
}

/// Follows the line to a sample across every column or row. `points` are offsets from the eye, with refraction, along
/// the grid's axes there. Gives the slope by which the sample clears all that it passes.
fn clearance(size: glam::UVec2, points: &[DVec3], eye: DVec2, target: glam::UVec2) -> f64 {
    let point = |at: [u32; 2]| points[(at[1] * size.x + at[0]) as usize];
    let goal = point(target.into());
    let away = target.as_dvec2() - eye;
    let axis = usize::from(away.y.abs() > away.x.abs());
    let is_between =
        |line: &u32| (1e-3..away[axis].abs() - 1e-3).contains(&((f64::from(*line) - eye[axis]) * away[axis].signum()));
    let mut steepest = f64::NEG_INFINITY;
    for line in (0..size[axis]).filter(is_between) {
        let near = eye[1 - axis] + away[1 - axis] * (f64::from(line) - eye[axis]) / away[axis];
        for across in (near as u32).saturating_sub(3)..(near as u32 + 3).min(size[1 - axis] - 1) {
            let [from, to] = [across, across + 1].map(|at| point(if axis == 0 { [line, at] } else { [at, line] }));
            let [before, after] = [from, to].map(|end| end.xz().perp_dot(goal.xz()));
            if before * after <= 0.0 {
                let crossed = from.lerp(to, before / (before - after));
                steepest = steepest.max(crossed.y / crossed.xz().length());
            }
        }
    }
    goal.y / goal.xz().length() - steepest
}

/// Returns the share that is seen.
fn check(field: &Heightfield, states: &[u8], points: &[DVec3], eye: DVec2) -> f64 {
    for (i, (&state, height)) in (0..).zip(states.iter().zip(&field.heights)) {
        let target = uvec2(i % field.size.x, i / field.size.x);
        let away = (target.as_dvec2() - eye).abs();
        assert_eq!(state == VOID, height.is_nan());
        // Along the diagonals, rows and columns may both be asked.
        if !height.is_nan() && away.min_element() < 0.95 * away.max_element() {
            let clearance = clearance(field.size, points, eye, target);
            assert!(clearance.abs() < 1e-6 || (state == SEEN) == (clearance > 0.0), "{target} from {eye}: {clearance}");
        }
    }
    states.iter().filter(|&&state| state == SEEN).count() as f64 / states.len() as f64
}

#[test]
fn a_flat_viewshed_is_that_of_every_line_of_sight() {
    let is_void =
        |x: u32, z: u32| uvec2(x, z).chebyshev_distance(uvec2(40, 70)) < 6 || (x * 7 + z * 13).is_multiple_of(211);
    let field =
        Heightfield::from_fn(
            uvec2(150, 110),
            dvec2(20.0, 30.0),
            |x, z| if is_void(x, z) { f32::NAN } else { hills(x, z) },
        );
    let eyes = [
        dvec3(70.3, 130.0, 50.6),
        dvec3(14.2, 125.0, 20.9),
        dvec3(0.01, 60.0, 108.7),
        dvec3(-40.5, 400.0, 33.3),
        dvec3(99.9, 900.0, 7.1),
    ];
    for eye in eyes {
        let scale = field.grid().scale(1.0);
        let point =
            |(i, &height): (u32, &f32)| (dvec3((i % 150).into(), height.into(), (i / 150).into()) - eye) * scale;
        let points = Vec::from_iter((0..).zip(&field.heights).map(point));
        let seen = check(&field, &viewshed(&field, eye * scale, None, &|_| ()).unwrap(), &points, eye.xz());
        assert!((0.01..0.99).contains(&seen), "{seen} from {eye}");
    }
}

#[test]
fn all_of_a_plane_is_seen_from_a_sample_on_it() {
    let field = Heightfield::from_fn(uvec2(301, 200), DVec2::splat(10.0), |x, _| x as f32);
    for height in [100.0, 102.0] {
        assert!(
            viewshed(&field, dvec3(1000.0, height, 500.0), None, &|_| ()).unwrap().iter().all(|&state| state == SEEN)
        );
    }
}

#[test]
fn all_of_a_plane_is_seen_from_very_far_away() {
    let field = Heightfield::from_fn(uvec2(40, 30), DVec2::splat(10.0), |_, _| 0.0);
    assert_eq!(viewshed(&field, dvec3(-1e12, 1e11, 150.0), None, &|_| ()).unwrap(), [SEEN; 1200]);
}

fn curved(field: &Heightfield, eye: DVec3, refraction: f64) -> Result<Vec<u8>, String> {
    let surface = Terrain::new(field).surface().unwrap();
    viewshed(field, eye * field.grid().scale(1.0), Some((&surface, refraction)), &|_| ())
}

#[test]
fn a_curved_viewshed_is_that_of_every_line_of_sight_in_space() {
    let size = uvec2(140, 120);
    for field in [mapped(4326, dvec2(5.0, 61.0), 0.01, size, hills), mapped(32631, dvec2(2e5, 5e6), 900.0, size, hills)]
    {
        let truth = Truth::new(field.map.unwrap());
        for (eye, refraction) in [(dvec3(70.3, 300.0, 50.6), 0.13), (dvec3(3.4, 900.0, 110.2), 0.0)] {
            let from = truth.point(eye.xz(), eye.y);
            let up = truth.point(eye.xz(), eye.y + 1.0) - from;
            let east = up.any_orthonormal_vector();
            let point = |(i, &height): (u32, &f32)| {
                let offset = truth.point(uvec2(i % size.x, i / size.x).as_dvec2(), height.into()) - from;
                let level = dvec2(offset.dot(east), offset.dot(east.cross(up)));
                dvec3(level.x, offset.dot(up) + refraction * level.length_squared() / (2.0 * 6.385e6), level.y)
            };
            let points = Vec::from_iter((0..).zip(&field.heights).map(point));
            let seen = check(&field, &curved(&field, eye, refraction).unwrap(), &points, eye.xz());
            assert!((0.01..0.9).contains(&seen), "{seen} from {eye}");
        }
    }
}

#[test]
fn the_sea_s_horizon_is_where_the_textbook_puts_it() {
    let sea = mapped(32631, dvec2(4.5e5, 5e6), 250.0, uvec2(401, 401), |_, _| 0.0);
    for refraction in [0.0, 0.13] {
        let seen =
            curved(&sea, dvec3(200.0, 100.0, 200.0), refraction).unwrap().into_iter().filter(|&state| state == SEEN);
        let radius = (seen.count() as f64 / std::f64::consts::PI).sqrt() * 250.0;
        assert!((radius - (2.0 * 6.378e6 * 100.0 / (1.0 - refraction)).sqrt()).abs() < 250.0, "{radius}");
    }
    let round_the_pole = mapped(4326, dvec2(0.0, 90.0), 0.5, uvec2(720, 40), hills);
    assert!(curved(&round_the_pole, dvec3(9.0, 500.0, 1.0), 0.13).unwrap_err().contains("pole"));
}
