use glam::{DVec3, Vec3Swizzles};

use super::*;
use crate::scene::Pass;
use crate::scene::samples::{CITADEL, offset};
use crate::visibility::tree::{Kind, Limits, Tree};

#[test]
fn the_town_is_large_textured_and_fixed_by_its_seed() {
    let scene = &CITADEL.scene;
    assert!(scene.triangles().len() > 120_000, "more than 60,000 polygons, were they all quads");
    assert_eq!(scene.degenerate_faces(), 0);
    assert!([Pass::OpaqueTwoSided, Pass::CutOut, Pass::Blended].iter().all(|&pass| !scene.pass(pass).is_empty()));
    let mut textures = Vec::from_iter(scene.materials().iter().filter_map(|material| material.texture));
    textures.sort_unstable();
    textures.dedup();
    assert!(textures.into_iter().eq(0..scene.textures().len() as u32));
    assert_eq!(scene.materials()[finish::Finish::Water as usize].name, "water");
    assert!(generate(1).scene == *scene && generate(2).scene != *scene);
}

#[test]
fn it_keeps_to_its_footprint_and_clear_of_the_terrain() {
    let scene = &CITADEL.scene;
    for corners in scene.all_triangles().map(|triangle| scene.corners(triangle)) {
        let all = |test: fn(&Vec3) -> bool| corners.iter().all(test);
        assert!(all(|p| p.xz().length() < FOOTPRINT_RADIUS + 0.001 && p.y >= -FOUNDATION_DEPTH));
        let in_foundation = all(|p| p.xz().length() > FOOTPRINT_RADIUS - 2.0);
        let in_stairwell = all(|p| STAIRWELL.distance(p.xz()) < 0.2);
        assert!(all(|p| p.y >= 0.0) || all(|p| p.y <= -1.0) || in_stairwell || in_foundation, "{corners:?}");
    }
}

#[test]
fn the_ground_has_no_gaps_and_the_interiors_are_closed() {
    let scene = &CITADEL.scene;
    let mut rng = Rng::with_seed(1);
    let tree = Tree::new(scene, Kind::Octree, Limits::default());
    let hit = |from: DVec3, direction: DVec3| {
        Some(from + direction.normalize() * tree.cast_ray(scene, from, direction)?.distance).map(|p| p.as_vec3())
    };
    for spot in (0..20_000).map(|_| (offset(&mut rng).xz() * 130.0).clamp_length_max(FOOTPRINT_RADIUS - 0.6)) {
        let ground = hit(on_ground(spot).with_y(0.2).as_dvec3(), DVec3::NEG_Y);
        assert!(ground.is_some_and(|p| p.y > -0.001) || STAIRWELL.contains(spot), "{spot}");
    }
    for eye in CITADEL.waypoints.iter().filter(|p| p.y < 0.0).skip(2).map(|p| p.as_dvec3() + DVec3::Y * 1.5) {
        for direction in (0..500).map(|_| offset(&mut rng).as_dvec3()) {
            assert!(hit(eye, direction).is_some_and(|p| p.y < -1.0 && p.xz().length() < 90.0), "{eye} {direction}");
        }
    }
    let in_temple = vec3(0.0, 4.0, -28.5);
    for direction in (0..5000).map(|_| offset(&mut rng)).filter(|direction| direction.normalize().z < 0.8) {
        let wall = hit(in_temple.as_dvec3(), direction.as_dvec3()).unwrap() - in_temple;
        assert!(wall.xz().abs().max_element() < 7.51 && (-2.01..8.5).contains(&wall.y), "{wall}");
    }
}
