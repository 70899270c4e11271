//! Meshes against brute force: every sample under every triangle, and every edge.

mod curved;
mod thinning;
mod voids;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use fastrand::Rng;
use glam::{DVec2, DVec3, IVec2, UVec2, Vec3Swizzles, dvec2, dvec3, uvec2};

use super::*;

const FOCAL_LENGTH: f64 = 300.0;

/// Waves of many lengths, with a little noise on top.
fn rough(size: UVec2, seed: u64) -> Heightfield {
    let mut random = Rng::with_seed(seed);
    let waves: Vec<_> =
        (0..24).map(|i| (DVec2::from_angle(random.f64() * 7.0), 2.5 * 1.25_f64.powi(i), random.f64())).collect();
    Heightfield::from_fn(size, dvec2(3.0, 5.0), |column, row| {
        let place = uvec2(column, row).as_dvec2();
        let wave = |&(direction, length, phase): &(DVec2, f64, f64)| {
            (place.dot(direction) / length + phase * 7.0).sin() * length
        };
        (waves.iter().map(wave).sum::<f64>() * 0.4) as f32 + Rng::with_seed(u64::from(row << 16 | column)).f32() * 0.05
    })
}

fn with_voids(mut field: Heightfield, seed: u64) -> Heightfield {
    let mut random = Rng::with_seed(seed);
    for radius in [0, 0, 0, 1, 3, 9, 40] {
        let centre = uvec2(random.u32(..field.size.x), random.u32(..field.size.y)).as_ivec2();
        for (i, height) in (0..).zip(&mut field.heights) {
            if uvec2(i % field.size.x, i / field.size.x).as_ivec2().distance_squared(centre) <= radius * radius {
                *height = f32::NAN;
            }
        }
    }
    field
}

fn fields() -> Vec<Heightfield> {
    let made = |size, height: fn(u32, u32) -> f32| Heightfield::from_fn(size, DVec2::splat(2.0), height);
    let mut fields = vec![
        made(uvec2(257, 257), |_, _| 7.0),
        made(uvec2(300, 300), |x, z| if (x, z) == (171, 93) { 80.0 } else { 0.0 }),
        made(uvec2(513, 200), |x, z| if x * 3 + z > 700 { 150.0 } else { 0.0 }),
        made(uvec2(65, 65), |x, z| if (x, z) == (64, 37) || (x, z) == (21, 64) { 30.0 } else { 0.0 }),
        made(uvec2(97, 49), |x, z| if (x, z) == (96, 37) || (x, z) == (21, 48) { 30.0 } else { 0.0 }),
    ];
    let sizes = [
        (2, 2),
        (2, 9),
        (3, 3),
        (4, 2),
        (17, 17),
        (130, 129),
        (129, 258),
        (700, 3),
        (513, 513),
        (385, 601),
        (33, 1500),
    ];
    for (seed, size) in (0..).zip(sizes) {
        fields.push(rough(size.into(), seed));
        fields.push(with_voids(rough(size.into(), seed), seed));
    }
    fields
}

fn view(detail: Detail) -> Goal {
    Goal::View { detail, focal_length: FOCAL_LENGTH }
}

fn height_test_alone(pixel_error: f64) -> Goal {
    view(Detail { pixel_error, normal_test: false, ..Detail::default() })
}

fn mesh(field: &Heightfield, goal: Goal, exaggeration: f64, eye: DVec3) -> Mesh {
    let terrain = Arc::new(Terrain::new(field));
    Mesh::weld(&field.grid(), &Mesher::new(terrain.clone(), goal, exaggeration).update(eye), exaggeration)
}

fn random_eye(field: &Heightfield, random: &mut Rng) -> DVec3 {
    let place = (dvec2(random.f64(), random.f64()) * 1.6 - 0.3) * field.size.as_dvec2() * field.spacing;
    dvec3(place.x, random.f64().powi(3) * 3000.0 - 50.0, place.y)
}

/// Each sample under a triangle, with the weights of its corners there.
fn for_each_under([a, b, c]: [IVec2; 3], mut visit: impl FnMut(IVec2, [f64; 3])) {
    let area = (c - a).perp_dot(b - a);
    assert!(area > 0, "triangles face up");
    let (low, high) = (a.min(b).min(c), a.max(b).max(c));
    for point in (low.y..=high.y).flat_map(|row| (low.x..=high.x).map(move |column| IVec2::new(column, row))) {
        let weights = [(b, c), (c, a), (a, b)].map(|(from, to)| (to - point).perp_dot(from - point));
        if weights.iter().all(|&weight| weight >= 0) {
            visit(point, weights.map(|weight| f64::from(weight) / f64::from(area)));
        }
    }
}

/// Each sample under a triangle, with the mesh's height there.
fn for_each_covered(mesh: &Mesh, mut visit: impl FnMut(UVec2, f64)) {
    for corners in &mesh.triangles {
        let corners = corners.map(|i| mesh.vertices[i as usize]);
        for_each_under(corners.map(|vertex| vertex.sample.as_ivec2()), |sample, weights| {
            visit(sample.as_uvec2(), (0..3).map(|i| weights[i] * f64::from(corners[i].height)).sum());
        });
    }
}

fn worst_pixel_error(field: &Heightfield, mesh: &Mesh, exaggeration: f64, eye: DVec3) -> f64 {
    let mut worst = 0.0_f64;
    for_each_covered(mesh, |sample, shown| {
        let (truth, place) =
            (f64::from(field.at(sample.x, sample.y)) * exaggeration, sample.as_dvec2() * field.spacing);
        assert!(!truth.is_nan(), "a void at {sample} is covered");
        worst = worst.max((shown - truth).abs() * FOCAL_LENGTH / eye.distance(dvec3(place.x, truth, place.y)));
    });
    worst
}

/// The unit steps of the edges that only one triangle has, and the area covered. A crack, a
/// T-junction or an overlap changes one or the other.
fn outline(triangles: impl Iterator<Item = [IVec2; 3]>) -> (BTreeSet<[[i32; 2]; 2]>, i64) {
    let (mut open, mut area) = (HashMap::new(), 0);
    for [a, b, c] in triangles {
        area += i64::from((c - a).perp_dot(b - a));
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if open.remove(&(to, from)).is_none() {
                assert!(open.insert((from, to), ()).is_none(), "an edge is used twice the same way");
            }
        }
    }
    let steps = open.into_keys().flat_map(|(from, to): (IVec2, IVec2)| {
        let step = (to - from).signum();
        (0..(to - from).abs().max_element()).map(move |i| [from + step * i, from + step * (i + 1)].map(Into::into))
    });
    (steps.collect(), area)
}

fn corners(mesh: &Mesh) -> impl Iterator<Item = [IVec2; 3]> {
    mesh.triangles.iter().map(|corners| corners.map(|i| mesh.vertices[i as usize].sample.as_ivec2()))
}

/// Two triangles a cell, less those that touch a void.
fn full_detail(field: &Heightfield) -> impl Iterator<Item = [IVec2; 3]> {
    let cells = (0..field.size.y - 1).flat_map(|row| (0..field.size.x - 1).map(move |column| uvec2(column, row)));
    let triangles = cells.flat_map(|nw| {
        let (ne, sw, se) = (nw + UVec2::X, nw + UVec2::Y, nw + 1);
        if (nw.x + nw.y) % 2 == 0 { [[nw, sw, se], [nw, se, ne]] } else { [[nw, sw, ne], [sw, se, ne]] }
    });
    triangles
        .filter(|corners| corners.iter().all(|at| !field.at(at.x, at.y).is_nan()))
        .map(|at| at.map(|at| at.as_ivec2()))
}

#[test]
fn meshes_keep_the_pixel_error_and_are_watertight() {
    let mut random = Rng::with_seed(1);
    for field in fields() {
        let whole = outline(full_detail(&field));
        for (pixel_error, exaggeration, normal_test) in
            [(0.5, 1.0, false), (2.0, 3.0, true), (9.0, 0.4, false), (30.0, 1.0, false)]
        {
            let eye = random_eye(&field, &mut random);
            let mesh = mesh(&field, view(Detail { pixel_error, normal_test, ..Detail::default() }), exaggeration, eye);
            let worst = worst_pixel_error(&field, &mesh, exaggeration, eye);
            assert!(worst <= pixel_error, "{worst} px for {pixel_error} on {} from {eye}", field.size);
            assert!(outline(corners(&mesh)) == whole, "a crack on {} from {eye}", field.size);
            let distinct: BTreeSet<_> = mesh.vertices.iter().map(|vertex| vertex.sample.to_array()).collect();
            assert_eq!(distinct.len(), mesh.vertices.len());
        }
    }
}

#[test]
fn the_bound_is_tight() {
    let (field, eye) = (rough(uvec2(513, 513), 5), dvec3(700.0, 600.0, 900.0));
    let worst = worst_pixel_error(&field, &mesh(&field, height_test_alone(2.0), 1.0, eye), 1.0, eye);
    assert!(worst > 1.75, "triangles are wasted at {worst} px");
}

#[test]
fn a_height_error_holds_at_every_sample() {
    for field in fields() {
        for allowed in [0.0, 0.3, 5.0] {
            let mesh = mesh(&field, Goal::HeightError(allowed), 1.0, DVec3::ZERO);
            for_each_covered(&mesh, |sample, shown| {
                let gap = (shown - f64::from(field.at(sample.x, sample.y))).abs();
                assert!(gap <= allowed + 1e-4, "{gap} m for {allowed} at {sample} of {}", field.size);
            });
        }
    }
}

#[test]
fn zero_pixel_error_is_full_detail() {
    for field in fields() {
        assert_eq!(mesh(&field, height_test_alone(0.0), 1.0, DVec3::ZERO).triangles.len(), full_detail(&field).count());
    }
}

#[test]
fn updates_give_the_mesh_that_a_fresh_start_does() {
    let mut random = Rng::with_seed(2);
    let field = with_voids(rough(uvec2(900, 700), 3), 3);
    let terrain = Arc::new(Terrain::new(&field));
    for goal in [view(Detail::default()), height_test_alone(4.0)] {
        let mut mesher = Mesher::new(terrain.clone(), goal, 1.5);
        let (mut eye, mut before, mut kept) = (dvec3(1000.0, 300.0, 1000.0), Vec::new(), 0);
        for _ in 0..150 {
            eye += (dvec3(random.f64(), random.f64(), random.f64()) - 0.5) * 2_f64.powf(random.f64() * 11.0 - 3.0);
            let (updated, fresh) = (mesher.update(eye), Mesher::new(terrain.clone(), goal, 1.5).update(eye));
            assert_eq!(updated.len(), fresh.len());
            assert!(updated.iter().zip(&fresh).all(|(a, b)| a.tile == b.tile && a.has_same_mesh(b)), "from {eye}");
            kept += updated.iter().filter(|patch| before.iter().any(|old| Arc::ptr_eq(old, patch))).count();
            before = updated;
        }
        assert!(kept > 150 * before.len() / 4, "only {kept} patches were kept");
    }
}

#[test]
fn each_test_has_its_own_effect() {
    let size = uvec2(257, 257);
    let flat = Heightfield::from_fn(size, DVec2::ONE, |_, _| 0.0);
    let creased = Heightfield::from_fn(size, DVec2::ONE, |column, _| column.abs_diff(128) as f32);
    let spiked =
        Heightfield::from_fn(size, DVec2::ONE, |column, row| if (column, row) == (200, 201) { 9.0 } else { 0.0 });
    let eye = dvec3(20.0, 3.0, 20.0);
    let off =
        Detail { height_test: false, normal_test: false, near: 0.0, far: 0.0, minimal_depth: 0, pixel_error: 1.0 };
    let normal = Detail { normal_test: true, ..off };
    let count = |field, detail| mesh(field, view(detail), 1.0, eye).triangles.len();
    let has = |field, detail, sample| {
        mesh(field, view(detail), 1.0, eye).vertices.iter().any(|vertex| vertex.sample == sample)
    };

    assert_eq!(count(&spiked, off), 4);
    assert_eq!(count(&flat, Detail { height_test: true, ..off }), 4);
    assert!(has(&spiked, Detail { height_test: true, ..off }, uvec2(200, 201)));
    assert_eq!(count(&flat, Detail { minimal_depth: 4, ..normal }), 2 * 16 * 16);
    assert!(has(&flat, Detail { near: 16.0, ..normal }, uvec2(33, 20)));
    assert!(!has(&flat, Detail { near: 16.0, ..normal }, uvec2(39, 20)));
    assert_eq!(count(&flat, Detail { far: 1500.0, ..normal }), 4);
    assert!(count(&creased, Detail { far: 1500.0, ..normal }) > count(&creased, Detail { height_test: true, ..off }));
    let hills = rough(size, 4);
    assert!(count(&hills, Detail { far: 3000.0, ..normal }) > count(&hills, Detail { far: 1000.0, ..normal }) * 2);
}

#[test]
fn tiles_hold_every_height_in_a_few_bytes() {
    for field in fields() {
        let terrain = Terrain::new(&field);
        for (i, height) in (0..).zip(&field.heights) {
            assert_eq!(terrain.height(uvec2(i % field.size.x, i / field.size.x)).to_bits(), height.to_bits());
        }
        for level in 0..4 {
            let (first, size) = (IVec2::new(-1, 30 >> level), uvec2(140, 131));
            for (i, height) in (0..).zip(terrain.read(level, first, size)) {
                let place = first + uvec2(i % size.x, i / size.x).as_ivec2();
                let truth = if place.x < 0 { f32::NAN } else { terrain.height(place.as_uvec2() << level) };
                assert_eq!(height.to_bits(), truth.to_bits(), "at {place}, level {level} of {}", field.size);
            }
        }
        // Marks take one more, in the tiles that have a void or the border.
        assert!(field.size.min_element() < 128 || terrain.memory() <= 9 * field.heights.len());
    }
}

#[test]
fn an_unsound_field_is_an_error() {
    let sound = rough(uvec2(5, 4), 1);
    let error = |field: Heightfield| Terrain::try_new(&field).err();
    assert_eq!(error(sound.clone()), None);
    for size in [uvec2(0, 0), uvec2(0, 7), uvec2(7, 1)] {
        let field = Heightfield::from_fn(size, DVec2::ONE, |_, _| 0.0);
        assert_eq!((field.grid().extent().y == 0.0, field.grid().depth() > 0), (size.y < 2, true));
        assert_eq!(error(field), Some(HeightfieldError::TooSmall(size)));
    }
    assert_eq!(error(Heightfield { size: UVec2::MAX, ..sound.clone() }), Some(HeightfieldError::WrongCount(20)));
    for spacing in [0.0, -1.0, f64::NAN, f64::INFINITY].map(|odd| dvec2(1.0, odd)) {
        assert!(matches!(error(Heightfield { spacing, ..sound.clone() }), Some(HeightfieldError::BadSpacing(_))));
    }
    let mut spiked = sound;
    spiked.heights[7] = f32::NEG_INFINITY;
    assert_eq!(error(spiked), Some(HeightfieldError::InfiniteHeight(uvec2(2, 1))));
}

#[test]
fn odd_arguments_give_whole_meshes_and_no_ground() {
    let field = rough(uvec2(129, 129), 7);
    let (terrain, whole, eye) = (Terrain::new(&field), outline(full_detail(&field)), DVec3::splat(90.0));
    let count = |goal, eye| mesh(&field, goal, 1.0, eye).triangles.len();
    assert_eq!(count(height_test_alone(1.0), DVec3::NAN), 4);
    assert_eq!(count(height_test_alone(-1.0), eye), 2 * 128 * 128);
    for odd in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, -1.0] {
        let usual = Detail::default();
        for (goal, exaggeration, eye) in [
            (view(Detail { pixel_error: odd, near: odd, far: odd, ..usual }), 1.0, eye),
            (Goal::View { detail: usual, focal_length: odd }, 1.0, eye),
            (Goal::HeightError(odd), 1.0, eye),
            (view(usual), odd, eye),
            (view(usual), 1.0, eye.with_x(odd)),
        ] {
            let mesh = mesh(&field, goal, exaggeration, eye);
            assert!(outline(corners(&mesh)) == whole, "a crack for {goal:?}, {exaggeration} and {eye}");
        }
        if !odd.is_finite() {
            assert_eq!(terrain.height_at(DVec2::splat(odd)), None);
            assert_eq!(terrain.cast_ray(eye, dvec3(odd, -1.0, odd), 1.0), None);
        }
    }
    assert_eq!(terrain.cast_ray(eye, DVec3::ZERO, 1.0), None);
    assert!(terrain.read(0, IVec2::ONE, UVec2::ZERO).is_empty());
    for first in [IVec2::MIN, IVec2::MAX, IVec2::new(200, 0)] {
        assert!(terrain.read(0, first, uvec2(3, 3)).iter().all(|height| height.is_nan()));
    }
    let coarsest = terrain.read(u32::MAX, IVec2::ZERO, uvec2(2, 1));
    assert!(coarsest[0] == field.at(0, 0) && coarsest[1].is_nan());
}

#[test]
fn rays_stop_at_the_first_ground() {
    let mut random = Rng::with_seed(3);
    let field = with_voids(rough(uvec2(150, 131), 6), 6);
    let terrain = Terrain::new(&field);
    let clearance = |point: DVec3| terrain.height_at(point.xz()).map(|ground| point.y - ground * 2.0);
    let mut hits = 0;
    for _ in 0..300 {
        let origin = random_eye(&field, &mut random);
        let target = dvec2(random.f64(), random.f64()) * terrain.grid.extent();
        let direction =
            (dvec3(target.x, terrain.height_at(target).unwrap_or(0.0) * 2.0, target.y) - origin).normalize();
        let hit = terrain.cast_ray(origin, direction, 2.0);
        if let Some(t) = hit {
            assert!(clearance(origin + direction * t).is_some_and(|gap| gap.abs() < 1e-4));
            hits += 1;
        }
        let before: Vec<_> = (0..(hit.unwrap_or(4000.0) * 4.0) as u32)
            .map(|i| clearance(origin + direction * f64::from(i) / 4.0))
            .collect();
        assert!(!before.windows(2).any(|pair| matches!(pair, [Some(a), Some(b)] if a * b < 0.0)));
    }
    assert!(hits > 150);
}
