use fastrand::Rng;
use glam::{dvec3, vec3};
use parry3d::math::{Pose, Vector};
use parry3d::query::{ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, TriMesh};

use super::*;
use crate::scene::samples::{generated_scenes, offset, point_in, sample_levels, soup};

fn random_sweep(rng: &mut Rng, bounds: Aabb) -> Sweep {
    // Some run along an axis or a plane, where a box test divides by zero.
    let axes = if rng.u32(..4) == 0 { offset(rng).round() } else { Vec3::ONE };
    let motion = (offset(rng) * axes * 60.0 * rng.f32()).as_dvec3();
    Sweep { from: point_in(rng, bounds).as_dvec3(), motion, radius: 0.02 + 1.5 * rng.f64().powi(2) }
}

fn assert_same(found: Option<Hit>, expected: Option<Hit>) {
    let [a, b] = [found, expected].map(|hit| hit.map_or(2.0, |hit| hit.fraction));
    assert!((a - b).abs() < 1e-9, "{found:?} and {expected:?}");
}

#[test]
fn the_tree_finds_what_brute_force_finds() {
    compare_with_brute_force(generated_scenes());
}

#[test]
#[ignore = "needs the sample data"]
fn the_tree_finds_what_brute_force_finds_in_game_levels() {
    compare_with_brute_force(sample_levels());
}

fn compare_with_brute_force(scenes: impl IntoIterator<Item = Scene>) {
    let mut rng = Rng::with_seed(1);
    for stage in scenes.into_iter().map(Stage::new) {
        let mut hits = 0;
        for sweep in (0..100).map(|_| random_sweep(&mut rng, stage.scene.bounds())) {
            let expected = stage.scene.all_triangles().filter_map(|i| {
                let corners = stage.scene.corners(i).map(|corner| corner.as_dvec3() - sweep.from);
                triangle::sweep(corners, sweep.motion, sweep.radius, 1.0)
            });
            let expected = expected.min_by(|a, b| a.fraction.total_cmp(&b.fraction));
            assert_same(stage.obstacles().sweep(sweep), expected);
            hits += u32::from(expected.is_some());
        }
        assert!(hits > 5);
    }
}

#[test]
fn sweeps_agree_with_parry() {
    let (stage, mut rng) = (Stage::new(Scene::new(soup(1500, 2))), Rng::with_seed(2));
    let positions = stage.scene.vertices().iter().map(|vertex| vertex.position.to_array().into()).collect();
    let peer = TriMesh::new(positions, stage.scene.triangles().to_vec()).unwrap();
    // It iterates in f32, so the exact answer is bracketed between a slightly larger and a slightly smaller sphere.
    let peer_fraction = |sweep: Sweep, extra: f64| {
        let [from, motion] = [sweep.from, sweep.motion].map(|vector| Vector::from(vector.as_vec3().to_array()));
        let (ball, options) =
            (Ball::new((sweep.radius + extra) as f32), ShapeCastOptions::with_max_time_of_impact(1.0));
        let hit =
            cast_shapes(&Pose::from_translation(from), motion, &ball, &Pose::IDENTITY, Vector::ZERO, &peer, options);
        hit.unwrap().map_or(1.0, |hit| f64::from(hit.time_of_impact))
    };
    let mut hits = 0;
    for sweep in (0..2000).map(|_| random_sweep(&mut rng, stage.scene.bounds())) {
        if stage.clearance(sweep.from) > sweep.radius + 0.02 {
            let hit = stage.obstacles().sweep(sweep);
            let bracket = peer_fraction(sweep, 0.01)..=peer_fraction(sweep, -0.01);
            assert!(bracket.contains(&hit.map_or(1.0, |hit| hit.fraction)), "{sweep:?}: {hit:?} and {bracket:?}");
            if let Some(hit) = hit {
                let centre = sweep.from + sweep.motion * hit.fraction;
                assert!((stage.clearance(centre) - sweep.radius).abs() < 1e-3);
                assert!(stage.clearance(centre - hit.normal * sweep.radius) < 1e-3);
                hits += 1;
            }
        }
    }
    assert!(hits > 400);
}

#[test]
fn terrain_collides_like_its_triangles() {
    let hills = Hills::new(|column, row| {
        let mut rng = Rng::with_seed(u64::from(column * 100 + row));
        if rng.u32(..20) == 0 { f32::NAN } else { 5.0 * rng.f32() }
    });
    let triangles = (0..39).flat_map(|column| (0..30).map(move |row| (column, row))).flat_map(|(column, row)| {
        let [nw, ne, se, sw] = [(column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1)]
            .map(|(column, row)| vec3(column as f32 * 2.0, hills.0.at(column, row), row as f32 * 3.0));
        if (column + row) % 2 == 0 { [[nw, se, ne], [nw, se, sw]] } else { [[ne, sw, nw], [ne, sw, se]] }
    });
    let (stage, mut rng) = (Stage::new(Scene::from_triangles(triangles)), Rng::with_seed(3));
    let around = Aabb { min: stage.scene.bounds().min - 6.0, max: stage.scene.bounds().max + 6.0 };
    let mut hits = 0;
    for i in 0..5000 {
        let sweep = random_sweep(&mut rng, around);
        let sweep = Sweep { radius: sweep.radius * if i % 5 == 0 { 6.0 } else { 1.0 }, ..sweep };
        let found = hills.obstacles().sweep(sweep);
        assert_same(found, stage.obstacles().sweep(sweep));
        hits += u32::from(found.is_some());
    }
    assert!(hits > 1000);
}

#[test]
fn contacts_list_exactly_the_touched_triangles() {
    let (mut stage, mut rng, mut contacts) =
        (Stage::new(Scene::new(soup(3000, 4))), Rng::with_seed(4), Contacts::default());
    let origin = dvec3(5e5, 100.0, -5e6);
    stage.scene.set_origin(origin);
    let mut total = 0;
    for centre in (0..200).map(|_| (offset(&mut rng) * 20.0).as_dvec3()) {
        stage.obstacles().contacts(Sweep { from: origin + centre, motion: DVec3::ZERO, radius: 2.0 }, &mut contacts);
        let all = stage.scene.all_triangles().map(|i| stage.scene.corners(i));
        let expected: Vec<_> = all.filter(|&corners| distance(corners, centre) <= 2.0 * (1.0 + TOUCHING)).collect();
        let listed =
            |list: &[[DVec3; 3]], corner: Vec3| list.iter().any(|t| t[0].distance(origin + corner.as_dvec3()) < 1e-6);
        assert_eq!(contacts.touched.len(), expected.len());
        assert!(expected.iter().all(|t| listed(&contacts.touched, t[0]) && listed(&contacts.candidates, t[0])));
        assert!(contacts.candidates.len() < 600 && contacts.cells.is_empty() == contacts.candidates.is_empty());
        total += expected.len();
    }
    assert!(total > 200);
}

#[test]
fn flying_never_leaves_a_closed_room_or_sinks_into_a_face() {
    // A thin tetrahedron, for its sharp creases.
    let [a, b, c, d] = [vec3(-9.0, -3.0, -4.0), vec3(30.0, -2.0, 1.0), vec3(-8.0, -3.0, 6.0), vec3(-5.0, 7.0, 0.0)];
    let walls = [[a, b, c], [a, d, b], [b, d, c], [c, d, a]];
    let (stage, mut rng) = (Stage::new(Scene::from_triangles(walls)), Rng::with_seed(5));
    let side = |[a, b, c]: [Vec3; 3], point: DVec3| (b - a).cross(c - a).dot(point.as_vec3() - a) > 0.0;
    let (mut from, mut moved) = (DVec3::ZERO, 0);
    for _ in 0..5000 {
        let motion = offset(&mut rng).as_dvec3() * 10_f64.powf(9.0 * rng.f64() - 3.0);
        let to = stage.obstacles().slide(Sweep { from, motion, radius: 0.4 });
        assert!(walls.iter().all(|&wall| side(wall, to) == side(wall, DVec3::ZERO)) && stage.clearance(to) > 0.399);
        moved += u32::from(to.distance(from) > 1e-5);
        from = to;
    }
    assert!(moved > 3500, "{moved}");
}

#[test]
fn flying_slides_over_seams_and_eases_out_of_an_overlap() {
    let stage = Stage::strip(&Vec::from_iter((0..100).map(|i| (i as f32 * 0.37, 0.0))));
    let mut from = dvec3(1.0, 0.1, 0.0);
    for _ in 0..100 {
        from = stage.obstacles().slide(Sweep { from, motion: dvec3(0.3, -0.2, 0.1), radius: 0.5 });
    }
    assert!(from.abs_diff_eq(dvec3(31.0, 0.5, 10.0), 0.002), "{from}");
    let sweep = Sweep { from, motion: DVec3::X, radius: 0.5 };
    assert_eq!(Obstacles::default().slide(sweep), from + DVec3::X);
    assert_eq!(stage.obstacles().slide(Sweep { motion: DVec3::NAN, ..sweep }), from);
}
