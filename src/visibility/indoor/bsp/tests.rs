use std::f32::consts::{PI, TAU};
use std::ops::ControlFlow;

use fastrand::Rng;
use glam::{DVec3, Vec3, vec3};

use super::super::Viewpoint;
use super::super::testing::*;
use super::{Bsp, BspOptions, Pivot};
use crate::geometry::Frustum;
use crate::scene::{Pass, Scene};
use crate::visibility::Visible;

fn build(scene: &Scene, pivot: Pivot, leaf_faces: u32) -> Bsp {
    Bsp::build(scene, &BspOptions { pivot, leaf_faces, ..BspOptions::default() }, carry_on).unwrap()
}

fn cull(bsp: &Bsp, view: Viewpoint) -> Visible {
    let mut visible = Visible::default();
    bsp.cull(&Frustum::perspective(view.eye, view.world_from_view, view.lens), view.eye, &mut visible);
    visible
}

#[test]
fn every_pivot_loses_no_pixel_and_culls() {
    let random = &mut Rng::with_seed(1);
    let scene = displaced(&Building { see_through: 0.2, missing: 0.05, ..Building::default() }.scene(), random);
    for pivot in Pivot::ALL {
        let bsp = build(&scene, pivot, 40);
        let mut sent = 0;
        for _ in 0..200 {
            let view = camera(&scene, random);
            let visible = cull(&bsp, view);
            assert_eq!(Rasteriser::new(view).wrong_pixels(&scene, &visible), 0, "{pivot:?} from {view:?}");
            sent += visible.triangles();
        }
        assert!(sent < 200 * scene.triangles().len() * 3 / 4, "{pivot:?} sent {sent}");
    }
}

#[test]
fn each_strategy_wins_at_its_own_aim() {
    let random = &mut Rng::with_seed(2);
    let scene = scene_of((0..3000).map(|_| {
        let place = point(random) * 10.0;
        ([(); 3].map(|()| place + point(random)), SOLID)
    }));
    let [first, by_chance, fewest, balanced, score] = Pivot::ALL.map(|pivot| build(&scene, pivot, 50).report());
    for naive in [first, by_chance] {
        assert!(fewest.growth < naive.growth && score.growth < naive.growth, "{fewest}; {score}; {naive}");
        assert!(balanced.balance > naive.balance && score.depth < naive.depth, "{balanced}; {score}; {naive}");
    }
    assert!(balanced.balance > score.balance && score.growth < balanced.growth, "{balanced}; {score}");
}

#[test]
fn the_report_counts_splits() {
    // Each sheet's plane cuts both triangles of the other, and the second sheet's halves then lie in two planes.
    let cross = [
        quad(vec3(0.0, 0.0, -1.0), Vec3::Y, Vec3::Z * 2.0, SOLID),
        quad(vec3(-1.0, 0.0, 0.0), Vec3::Y, Vec3::X * 2.0, SOLID),
    ];
    let report = build(&scene_of(cross.concat()), Pivot::Score, 0).report();
    assert_eq!((report.faces_before, report.faces_after, report.growth), (4, 6, 1.5));
    assert_eq!((report.nodes, report.leaves, report.depth, report.balance), (7, 4, 2, 1.0));
}

#[test]
fn nearly_coplanar_faces_and_slivers_do_not_multiply() {
    let random = &mut Rng::with_seed(3);
    let mut triangles = Building { warp: 1e-5, ..Building::default() }.triangles();
    triangles.retain(|(corners, _)| corners[0].distance(corners[0].round()) < 1e-4);
    for _ in 0..500 {
        let (start, length) = ((point(random) * 3.0).round() * 3.0, Vec3::AXES[random.usize(..3)]);
        triangles.push(([start, start + length, start + length * 0.5 + point(random) * 1e-5], SOLID));
    }
    let report = build(&displaced(&scene_of(triangles), random), Pivot::Score, 20).report();
    assert!(report.growth < 1.05 && report.depth < 20, "{report}");
}

#[test]
fn a_sphere_and_a_thicket_stay_within_bounds() {
    let at = |i: u32, j: u32| {
        let around = i as f32 * TAU / 100.0;
        let down = j as f32 * PI / 100.0;
        vec3(around.cos() * down.sin(), down.cos(), around.sin() * down.sin())
    };
    let sphere = Scene::from_triangles(
        (0..10_000).map(|k| (k % 100, k / 100)).map(|(i, j)| [at(i, j), at(i + 1, j), at(i, j + 1)]),
    );
    assert!(build(&sphere, Pivot::Score, 300).report().depth < 12);
    assert!(build(&sphere, Pivot::FirstFace, 300).report().depth <= BspOptions::default().max_depth);

    let random = &mut Rng::with_seed(4);
    let thicket = Scene::from_triangles((0..1000).map(|_| [(); 3].map(|()| point(random))));
    assert!(build(&thicket, Pivot::Random, 1).report().faces_after < 120_000);
}

#[test]
fn opaque_faces_come_nearest_first() {
    let sheets = (0..4000).flat_map(|i| quad(Vec3::X * i as f32, Vec3::Y, Vec3::Z, SOLID));
    let scene = scene_of(sheets);
    let bsp = build(&scene, Pivot::Score, 50);
    for eye in [Vec3::X * -10.0, Vec3::X * 4010.0] {
        let order: Vec<_> = cull(&bsp, looking(eye, Vec3::X * 2000.0)).ranges().iter().cloned().flatten().collect();
        assert_eq!(order.len(), 8000);
        // Within the band of its rank, give or take a leaf.
        for (rank, triangle) in order.into_iter().enumerate() {
            let true_rank = 2.0 * ((scene.corners(triangle)[0].x - eye.x).abs() - 10.0);
            assert!(true_rank < 2.0 * rank as f32 + 400.0, "{true_rank} at {rank}");
        }
    }
}

#[test]
fn transparent_faces_come_farthest_first_at_every_pixel() {
    let random = &mut Rng::with_seed(5);
    let mut triangles = Building { see_through: 0.6, ..Building::default() }.triangles();
    triangles.retain(|&(corners, material)| material != GLASS || corners[0] == corners[0].round());
    let scene = displaced(&scene_of(triangles), random);
    let bsp = build(&scene, Pivot::Score, 300);
    let mut overlaps = 0;
    for _ in 0..200 {
        let bounds = scene.bounds();
        let raster = Rasteriser::new(looking(bounds.min + point(random) * bounds.size(), bounds.centre()));
        let mut last = vec![f64::INFINITY; 96 * 54];
        for triangle in cull(&bsp, raster.view).within(scene.pass(Pass::Blended)).flatten() {
            raster.scan(&scene, triangle, |pixel, depth| {
                assert!(depth <= last[pixel] * (1.0 + 1e-4), "{depth} after {} from {:?}", last[pixel], raster.view);
                overlaps += usize::from(std::mem::replace(&mut last[pixel], depth).is_finite());
            });
        }
    }
    assert!(overlaps > 10_000, "{overlaps}");
}

#[test]
fn imposed_planes_come_first_in_the_files_coordinates() {
    let mut scene = Building::default().scene();
    scene.set_origin(DVec3::X * 1000.0);
    let options: BspOptions =
        toml::from_str("pivot = 'fewest-splits'\nplanes = [[2, 0, 0, 2009], [0, 0, -1, -7.5]]").unwrap();
    assert_eq!(toml::from_str(&toml::to_string(&options).unwrap()), Ok(options.clone()));
    let dividers = Bsp::build(&scene, &options, carry_on).unwrap().dividers(2);
    assert_eq!(dividers.iter().map(|divider| divider.depth).collect::<Vec<_>>(), [0, 1, 1]);
    assert!(dividers[0].polygon.iter().all(|corner| corner.x == 4.5));
    assert!(dividers[1].polygon.iter().all(|corner| corner.z == 7.5 && corner.x >= 4.5));
    assert!(dividers[2].polygon.iter().all(|corner| corner.z == 7.5 && corner.x <= 4.5));

    for bad in ["planes = [[0, 0, 0, 1]]", "planes = [[1, 0, 0, nan]]", "pivot = 'Score'", "leaf = 3"] {
        assert!(toml::from_str::<BspOptions>(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_build_repeats_itself_can_be_cancelled_and_takes_an_empty_scene() {
    let scene = Building::default().scene();
    assert!(build(&scene, Pivot::Random, 10).opaque == build(&scene, Pivot::Random, 10).opaque);
    let halfway = |done| if done > 0.5 { ControlFlow::Break(()) } else { carry_on(done) };
    assert!(Bsp::build(&scene, &BspOptions::default(), halfway).is_none());
    let empty = build(&scene_of([]), Pivot::Score, 0);
    assert!(cull(&empty, looking(Vec3::ZERO, Vec3::X)).ranges().is_empty() && empty.dividers(4).is_empty());
}
