use std::ops::ControlFlow;
use std::sync::Mutex;

use fastrand::Rng;
use glam::{Vec3, vec3};
use rayon::prelude::*;

use super::super::testing::*;
use super::Rooms;
use crate::geometry::Aabb;
use crate::scene::Scene;
use crate::scene::samples::{CITADEL, sample_level};
use crate::testing::sample_data;
use crate::visibility::Visible;

fn rooms_of(scene: &Scene) -> Rooms {
    Rooms::build(scene, carry_on).unwrap()
}

/// Checks that no frame has more than `pinholes` wrong pixels, and returns the share of the triangles sent.
fn check(scene: &Scene, seed: u64, cameras: u64, pinholes: usize) -> f64 {
    let rooms = rooms_of(scene);
    let sent = (0..cameras).into_par_iter().map(|number| {
        let view = camera(scene, &mut Rng::with_seed(seed << 32 | number));
        let (visible, _) = cull(&rooms, scene, view);
        let wrong = Rasteriser::new(view).wrong_pixels(scene, &visible);
        assert!(wrong <= pinholes, "{wrong} wrong pixels with seed {seed}, camera {number}: {view:?}");
        visible.triangles()
    });
    sent.sum::<usize>() as f64 / (cameras as usize * scene.triangles().len()) as f64
}

fn check_with_copy(building: Building, pinholes: usize) -> f64 {
    let scene = building.scene();
    let seed = building.seed;
    check(&scene, seed, 400, 0).max(check(&displaced(&scene, &mut Rng::with_seed(seed)), seed, 400, pinholes))
}

#[test]
fn the_rasteriser_notices_a_missing_triangle() {
    let scene = scene_of(cuboid(Vec3::NEG_ONE, Vec3::ONE, SOLID));
    let raster = Rasteriser::new(looking(Vec3::ZERO, Vec3::X));
    let mut visible = Visible::default();
    assert_eq!(raster.wrong_pixels(&scene, &visible), 96 * 54);
    visible.push(scene.all_triangles());
    assert_eq!(raster.wrong_pixels(&scene, &visible), 0);
}

#[test]
fn sealed_buildings_lose_no_pixel_and_most_triangles() {
    for seed in 0..2 {
        let sent = check_with_copy(Building { seed, ..Building::default() }, 0);
        assert!(sent < 0.15, "{sent}");
    }
}

#[test]
fn missing_faces_lose_no_pixel() {
    for (seed, missing) in [(10, 0.02), (11, 0.4)] {
        check_with_copy(Building { seed, missing, ..Building::default() }, 0);
    }
}

#[test]
fn glass_cut_outs_and_one_sided_faces_lose_no_pixel() {
    for (seed, see_through) in [(20, 0.1), (21, 1.0)] {
        check_with_copy(Building { seed, see_through, ..Building::default() }, 0);
    }
}

#[test]
fn nearly_flat_walls_lose_no_pixel_and_still_hide() {
    for (seed, warp) in [(30, 1e-5), (31, 1e-3), (32, 0.3)] {
        let sent = check_with_copy(Building { seed, warp, see_through: 0.02, ..Building::default() }, 0);
        assert!(sent < 0.25, "{sent} with a warp of {warp}");
    }
}

#[test]
fn t_junctions_leave_no_false_slits() {
    let sent = check_with_copy(Building { seed: 40, t_junctions: true, ..Building::default() }, 2);
    assert!(sent < 0.2, "{sent}");
}

/// Two 4 m rooms with this between them, at x = 4, and a small triangle in the second.
fn sees_into_second_room(between: Vec<([Vec3; 3], u32)>, eye: Vec3) -> bool {
    let target = [vec3(7.0, 1.5, 1.9), vec3(7.0, 1.5, 2.1), vec3(7.0, 2.5, 2.0)];
    let scene = scene_of([cuboid(Vec3::ZERO, vec3(8.0, 4.0, 4.0), SOLID), between, vec![(target, CUT_OUT)]].concat());
    let (visible, _) = cull(&rooms_of(&scene), &scene, looking(eye, vec3(7.0, 2.0, 2.0)));
    listed(&scene, &visible)[scene.all_triangles().position(|triangle| scene.corners(triangle) == target).unwrap()]
}

#[test]
fn only_an_opaque_front_hides() {
    let eye = vec3(1.0, 2.0, 2.0);
    let corner = Vec3::X * 4.0;
    let y = Vec3::Y * 4.0;
    let z = Vec3::Z * 4.0;
    assert!(!sees_into_second_room(quad(corner, y, z, SOLID).into(), eye));
    assert!(!sees_into_second_room(quad(corner, z, y, ONE_SIDED).into(), eye));
    assert!(sees_into_second_room(quad(corner, y, z, ONE_SIDED).into(), eye));
    assert!(sees_into_second_room(quad(corner, y, z, GLASS).into(), eye));
    assert!(sees_into_second_room(quad(corner, y, z, CUT_OUT).into(), eye));
    // The near plane cuts the wall away.
    assert!(sees_into_second_room(quad(corner, y, z, SOLID).into(), eye.with_x(3.95)));
}

#[test]
fn a_slit_of_a_tenth_of_a_millimetre_stays_open() {
    let leaf = |z: f32| quad(vec3(4.0, 0.0, z), Vec3::Y * 4.0, Vec3::Z * (2.0 - z) * 0.999_975, SOLID);
    assert!(sees_into_second_room([leaf(0.0), leaf(4.0)].concat(), vec3(1.0, 2.0, 2.0)));
}

#[test]
fn terrain_is_skipped_only_where_no_visible_cell_reaches_it() {
    let mut triangles =
        [cuboid(Vec3::ZERO, Vec3::splat(4.0), SOLID), cuboid(Vec3::X * 6.0, vec3(10.0, 4.0, 4.0), SOLID)].concat();
    // The second hut has no wall at x = 10.
    triangles.retain(|(corners, _)| corners.iter().any(|corner| corner.x != 10.0));
    let scene = scene_of(triangles);
    let rooms = rooms_of(&scene);
    let sees_terrain = |x: f32, direction: Vec3, ground: f32| {
        let eye = vec3(x, 2.0, 2.0);
        let holds = |cell: Aabb| (cell.min.y..=cell.max.y).contains(&ground);
        rooms
            .cull(&scene, looking(eye, eye + direction), holds, &mut Default::default(), &mut Visible::default())
            .terrain
    };
    assert!(!sees_terrain(2.0, Vec3::X, -0.01));
    assert!(sees_terrain(2.0, Vec3::X, 0.5), "the ground runs through the hut");
    assert!(sees_terrain(8.0, Vec3::X, -1.0), "through the open side");
    assert!(!sees_terrain(8.0, Vec3::NEG_X, -1.0));
    assert!(sees_terrain(-20.0, Vec3::NEG_X, -1.0), "from outside, with the huts behind");
}

#[test]
fn rooms_end_at_doorways() {
    let wall = |x: f32| [0.0, 2.5].map(|z| quad(vec3(x, 0.0, z), Vec3::Y * 3.0, Vec3::Z * 1.5, SOLID)).concat();
    let scene = scene_of(
        [
            cuboid(Vec3::ZERO, vec3(12.0, 3.0, 4.0), SOLID),
            wall(4.0),
            wall(8.0),
            cuboid(vec3(1.0, 0.0, 0.5), vec3(2.0, 1.0, 1.0), SOLID),
        ]
        .concat(),
    );
    let mut trace = rooms_of(&scene).trace(&scene, looking(vec3(2.0, 1.5, 3.8), vec3(4.0, 1.5, 2.0)));
    trace.rooms.sort_by(|a, b| a.bounds.min.x.total_cmp(&b.bounds.min.x));
    let rooms: Vec<_> =
        trace.rooms.iter().map(|room| (room.bounds.min.x.round(), room.bounds.max.x.round(), room.seen)).collect();
    assert_eq!(rooms, [(0.0, 4.0, true), (4.0, 8.0, true), (8.0, 12.0, false)]);
    assert!(trace.portals.iter().any(|portal| portal.seen) && trace.portals.iter().any(|portal| !portal.seen));
    assert!(trace.portals.iter().all(|portal| portal.corners[0].x == if portal.seen { 4.0 } else { 8.0 }));
    let in_doorway = |corner: &Vec3| corner.x == 4.0 && (1.49..2.51).contains(&corner.z);
    assert!(!trace.shafts.is_empty() && trace.shafts.iter().flat_map(|shaft| &shaft.opening).all(in_doorway));
    // Through the doorway, the far room's side is seen from x = 4.92 to x = 7.85.
    let beyond = Aabb::around(trace.walls.iter().flatten().copied().filter(|at| at.x > 4.01 && at.z == 0.0));
    assert!((beyond.min.x - 5.3).abs() < 0.4 && (beyond.max.x - 7.85).abs() < 0.2, "{beyond:?}");
}

#[test]
fn an_open_view_of_a_crowd_stops_at_the_budget_and_loses_no_pixel() {
    let random = &mut Rng::with_seed(50);
    let scene = scene_of((0..20_000).map(|_| {
        let place = point(random) * 40.0;
        ([(); 3].map(|()| place + point(random)), SOLID)
    }));
    let view = looking(vec3(-20.0, 25.0, 15.0), Vec3::splat(20.0));
    let (visible, sight) = cull(&rooms_of(&scene), &scene, view);
    assert!(sight.over_budget && visible.nodes_tested < 80_000, "{}", visible.nodes_tested);
    assert_eq!(Rasteriser { view, size: [320, 180] }.wrong_pixels(&scene, &visible), 0);
}

#[test]
fn faces_that_cross_every_cell_get_fewer_cells() {
    let random = &mut Rng::with_seed(55);
    let walls = Building { warp: 0.3, ..Building::default() }.triangles();
    let panes = (0..25_000).map(|_| ([(); 3].map(|()| point(random) * 30.0 - 9.0), GLASS));
    let scene = scene_of(walls.iter().copied().chain(panes));
    assert!(rooms_of(&scene).cell_count() < rooms_of(&scene_of(walls)).cell_count() / 2);
    check(&scene, 55, 4, 0);
}

#[test]
fn the_citadel_loses_no_pixel() {
    check(&CITADEL.scene, 56, 100, 2);
}

#[test]
fn odd_scenes_build_and_lose_no_pixel() {
    let random = &mut Rng::with_seed(60);
    let flat = quad(Vec3::ZERO, Vec3::X, Vec3::Z, SOLID);
    let needles = (0..200).map(|_| (point(random), point(random))).map(|(a, b)| ([a, b, b + 1e-6], SOLID)).collect();
    let thicket = (0..150).map(|_| ([(); 3].map(|()| point(random) * 10.0), SOLID)).collect();
    let far_speck = [Building::default().triangles(), quad(Vec3::X * 1e6, Vec3::Y, Vec3::Z, SOLID).into()].concat();
    for triangles in [flat.into(), flat.repeat(300), cuboid(Vec3::ZERO, Vec3::ONE, GLASS), needles, thicket, far_speck]
    {
        check(&scene_of(triangles), 60, 40, 0);
    }
    let empty = scene_of([]);
    let (visible, sight) = cull(&rooms_of(&empty), &empty, looking(Vec3::ZERO, Vec3::X));
    assert!(visible.ranges().is_empty() && sight.terrain);
}

#[test]
fn a_build_reports_progress_repeats_itself_and_can_be_cancelled() {
    let scene = Building::default().scene();
    let heard = Mutex::new(Vec::new());
    let rooms = Rooms::build(&scene, |done| {
        heard.lock().unwrap().push(done);
        carry_on(done)
    });
    let heard = heard.into_inner().unwrap();
    assert!(heard.len() > 20 && heard[0] == 0.0 && heard.last() == Some(&1.0));
    assert!(rooms == Some(rooms_of(&scene)));
    for limit in [0.0, 0.3, 0.8] {
        assert!(
            Rooms::build(&scene, |done| if done >= limit { ControlFlow::Break(()) } else { carry_on(done) }).is_none()
        );
    }
}

#[test]
#[ignore = "needs the sample data"]
fn game_levels_need_at_most_half_of_what_quake_sends() {
    #[derive(serde::Deserialize)]
    struct SampleView {
        eye: Vec3,
        look_at: Vec3,
        quake_triangles: usize,
    }
    let ratio = |name| {
        let views = std::fs::read(sample_data(&format!("levels/{name}.views.json"))).unwrap();
        let views: Vec<SampleView> = serde_json::from_slice(&views).unwrap();
        let scene = sample_level(name);
        let rooms = rooms_of(&scene);
        let sent = views.iter().map(|view| {
            let view = looking(view.eye, view.look_at);
            let (visible, _) = cull(&rooms, &scene, view);
            assert!(Rasteriser { view, size: [480, 270] }.wrong_pixels(&scene, &visible) <= 2, "{name}: {view:?}");
            visible.triangles()
        });
        sent.sum::<usize>() as f64 / views.iter().map(|view| view.quake_triangles).sum::<usize>() as f64
    };
    let [a, b] = ["oa_dm1", "czest2ctf"].map(ratio);
    assert!(a.max(b) <= 1.0 && (a * b).sqrt() <= 0.5, "{a}, {b}");
}

#[test]
#[ignore = "needs the sample data"]
fn sample_levels_and_their_displaced_copies_lose_no_pixel() {
    for scene in ["oa_dm1", "dungeon", "nav_test"].map(sample_level) {
        check(&scene, 70, 200, 2);
        check(&displaced(&scene, &mut Rng::with_seed(70)), 71, 200, 2);
    }
}
