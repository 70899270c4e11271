use fastrand::Rng;
use glam::{Quat, Vec2, Vec3};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::TriMesh;

use super::cull::Visit;
use super::*;
use crate::geometry::{Containment, Frustum, Lens};
use crate::scene::samples::{generated_scenes, offset, point_in, sample_levels, soup};
use crate::visibility::Visible;

const KINDS: [Kind; 2] = [Kind::Quadtree, Kind::Octree];

fn view(rng: &mut Rng, scene: &Scene) -> Frustum {
    let far = if rng.bool() { f32::INFINITY } else { 5.0 + 50.0 * rng.f32() };
    let lens = Lens { spread: Vec2::new(1.6, 0.9) * (0.05 + rng.f32()), near: 0.1, far };
    let turn = Quat::from_rotation_arc(Vec3::NEG_Z, offset(rng).normalize());
    Frustum::perspective(point_in(rng, scene.bounds()), turn, lens)
}

#[test]
fn culling_keeps_every_triangle_that_reaches_into_the_frustum() {
    compare_with_clipping(generated_scenes());
}

#[test]
#[ignore = "needs the sample data"]
fn culling_keeps_every_triangle_of_a_game_level_that_reaches_into_the_frustum() {
    compare_with_clipping(sample_levels());
}

/// A triangle with no part in the frustum owns no pixel, so keeping all the others gives the same depth image.
fn compare_with_clipping(scenes: impl IntoIterator<Item = Scene>) {
    let mut rng = Rng::with_seed(1);
    let mut visible = Visible::default();
    let (mut polygon, mut scratch) = (Vec::new(), Vec::new());
    for scene in scenes {
        let trees = KINDS.map(|kind| Tree::new(&scene, kind, Limits::default()));
        let (mut needed_in_all, mut sent_in_all) = (0, 0);
        for _ in 0..30 {
            let frustum = view(&mut rng, &scene);
            let mut reaches = |&triangle: &u32| {
                polygon.splice(.., scene.corners(triangle));
                frustum.clip(&mut polygon, &mut scratch);
                polygon.len() >= 3
            };
            let needed: Vec<_> = scene.all_triangles().filter(&mut reaches).collect();
            for (tree, depth) in trees.iter().flat_map(|tree| [0, 2, u8::MAX].map(|depth| (tree, depth))) {
                tree.cull(&frustum, depth, &mut visible);
                assert!(visible.ranges().windows(2).all(|pair| pair[0].end < pair[1].start), "each triangle once");
                let leaves = tree.nodes.iter().filter(|n| n.depth == depth || (n.children == 0 && n.depth < depth));
                let kept =
                    leaves.filter(|leaf| frustum.test_box(leaf.bounds, frustum.all_planes()) != Containment::Outside);
                let mut expected = Vec::from_iter(kept.flat_map(|leaf| tree.ranges(leaf)).flatten());
                expected.sort();
                assert!(visible.ranges().iter().cloned().flatten().eq(expected), "what testing each leaf would give");
                let mut sent = visible.ranges().iter().cloned().flatten();
                assert!(needed.iter().all(|&needed| sent.any(|triangle| triangle == needed)));
            }
            needed_in_all += needed.len();
            sent_in_all += visible.triangles();
        }
        assert!(needed_in_all > 0 && sent_in_all < 30 * scene.triangles().len() / 3, "most of the scene is culled");
    }
}

#[test]
fn nodes_are_tight_and_never_empty_and_keep_to_the_limits() {
    let scene = Scene::new(soup(20_000, 2));
    let unlimited = Limits::default();
    for (kind, limits) in KINDS.into_iter().flat_map(|kind| {
        [unlimited, Limits { depth: 2, ..unlimited }, Limits { leaf_triangles: 900, ..unlimited }].map(|l| (kind, l))
    }) {
        let tree = Tree::new(&scene, kind, limits);
        for node in &tree.nodes {
            let triangles = Vec::from_iter(tree.ranges(node).flatten());
            let children = tree.children(node);
            assert!(!triangles.is_empty() && node.depth <= limits.depth);
            assert_eq!(node.bounds, Aabb::around(triangles.iter().flat_map(|&i| scene.corners(i))));
            assert_eq!(
                children.is_empty(),
                triangles.len() <= limits.leaf_triangles as usize || node.depth == limits.depth
            );
            assert!(children.len() != 1 && children.len() <= if kind == Kind::Octree { 8 } else { 4 });
            assert!(
                children.is_empty() || children.iter().flat_map(|child| tree.ranges(child)).flatten().eq(triangles)
            );
        }
    }
    let coarse = Limits { node_size: scene.bounds().size().max_element() / 3.0, ..unlimited };
    assert_eq!(KINDS.map(|kind| Tree::new(&scene, kind, coarse).leaf_count()), [16, 64]);
}

#[test]
fn a_live_depth_equals_a_rebuild_and_the_trace_tells_the_same_story() {
    let scene = Scene::new(soup(20_000, 3));
    let mut rng = Rng::with_seed(3);
    let summary = |visible: &Visible| (visible.ranges().to_vec(), visible.nodes_tested, visible.leaves_drawn);
    let (mut live, mut other, mut trace) = (Visible::default(), Visible::default(), Trace::default());
    for (kind, depth) in KINDS.into_iter().flat_map(|kind| (0..6).map(move |depth| (kind, depth))) {
        let [full, shallow] =
            [u8::MAX, depth].map(|depth| Tree::new(&scene, kind, Limits { depth, ..Limits::default() }));
        for frustum in (0..10).map(|_| view(&mut rng, &scene)) {
            full.cull(&frustum, depth, &mut live);
            shallow.cull(&frustum, u8::MAX, &mut other);
            assert_eq!(summary(&live), summary(&other));
            full.trace(&scene, &frustum, depth, &mut other, &mut trace);
            assert_eq!(summary(&live), summary(&other));

            let count = |test: fn(&&Visit) -> bool| trace.visits.iter().filter(test).count() as u32;
            assert_eq!(count(|visit| visit.drawn), live.leaves_drawn);
            assert_eq!(count(|visit| visit.drawn && visit.answer == Containment::Outside), 0);
            for visit in trace.visits.iter().filter(|visit| visit.drawn) {
                let centre = Aabb::around(scene.corners(trace.ranges(visit)[0].start)).centre();
                assert!(visit.cell.distance_squared(centre) < 1e-4, "{centre} is not in {:?}", visit.cell);
            }
            let mut drawn =
                Vec::from_iter(trace.visits.iter().flat_map(|visit| trace.ranges(visit)).cloned().flatten());
            drawn.sort_unstable();
            assert!(live.ranges().iter().cloned().flatten().eq(drawn));
        }
    }
}

#[test]
fn empty_and_coincident_scenes_build() {
    let mut visible = Visible::default();
    for count in [0, 1, 5000] {
        let scene = Scene::from_triangles(vec![[Vec3::ZERO, Vec3::X, Vec3::Y]; count]);
        let tree = Tree::new(&scene, Kind::Octree, Limits::default());
        tree.cull(&Frustum::from_planes([]), u8::MAX, &mut visible);
        assert_eq!((visible.triangles(), tree.node_count()), (count, count.min(1)));
        let hit = tree.cast_ray(&scene, glam::dvec3(0.0, 0.0, 2.0), glam::DVec3::NEG_Z);
        assert_eq!(hit.map(|hit| hit.distance), (count > 0).then_some(2.0));
    }
}

#[test]
fn rays_agree_with_parry_and_pass_through_the_backs_of_one_sided_faces() {
    let scene = Scene::new(soup(5000, 4));
    let mut rng = Rng::with_seed(4);
    let tree = Tree::new(&scene, Kind::Octree, Limits::default());
    let mut hits = 0;
    for _ in 0..20 {
        let from = offset(&mut rng) * 25.0;
        let facing = |&triangle: &u32| {
            let [a, b, c] = scene.corners(triangle);
            scene.material_of(triangle).two_sided || (b - a).cross(c - a).dot(from - a) > 0.0
        };
        let triangles = scene.all_triangles().filter(facing).map(|i| scene.triangles()[i as usize]).collect();
        let positions = scene.vertices().iter().map(|vertex| vertex.position.to_array().into()).collect();
        let peer = TriMesh::new(positions, triangles).unwrap();
        for direction in (0..100).map(|_| (offset(&mut rng) * 15.0 - from).normalize()) {
            let expected =
                peer.cast_local_ray(&Ray::new(from.to_array().into(), direction.to_array().into()), 1e3, true);
            let found = tree.cast_ray(&scene, from.as_dvec3(), direction.as_dvec3()).map(|hit| hit.distance as f32);
            assert!((found.unwrap_or(-1.0) - expected.unwrap_or(-1.0)).abs() < 2e-3, "{found:?} and {expected:?}");
            hits += u32::from(found.is_some());
        }
    }
    assert!(hits > 500);
}
