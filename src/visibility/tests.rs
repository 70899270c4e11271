//! What all the structures owe a caller who passes odd arguments.

use std::ops::ControlFlow;

use glam::{DVec3, Quat, Vec2, Vec3};

use super::*;
use crate::geometry::{Aabb, Frustum, Lens};
use crate::scene::Scene;
use crate::scene::samples::soup;

const ODD: [f32; 6] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 0.0, -1.0];

fn views() -> impl Iterator<Item = Viewpoint> {
    let lens = Lens { spread: Vec2::ONE, near: 0.1, far: 100.0 };
    let usual = Viewpoint { eye: Vec3::Z, world_from_view: Quat::IDENTITY, lens };
    ODD.into_iter().flat_map(move |odd| {
        [
            Viewpoint { eye: Vec3::splat(odd), ..usual },
            Viewpoint { world_from_view: Quat::from_array([odd; 4]), ..usual },
            Viewpoint { lens: Lens { spread: Vec2::splat(odd), ..lens }, ..usual },
            Viewpoint { lens: Lens { near: odd, ..lens }, ..usual },
            Viewpoint { lens: Lens { far: odd, ..lens }, ..usual },
        ]
    })
}

#[test]
fn any_view_of_any_scene_lists_its_own_triangles_at_most_once() {
    let sized = |size: f32| Scene::from_triangles([[Vec3::ZERO, Vec3::X * size, Vec3::Y * size]]);
    let flung = Scene::from_triangles([-3e38, 3e38].map(|z| [Vec3::ZERO, Vec3::X, Vec3::Y].map(|at| at.with_z(z))));
    let go_on = |_| ControlFlow::Continue(());
    let mut visible = Visible::default();
    for scene in [Scene::from_triangles([]), sized(1e-18), sized(1e18), flung, Scene::new(soup(300, 1))] {
        let limits = ODD.map(|odd| Limits { depth: odd as u8, node_size: odd, leaf_triangles: 0 });
        let trees = limits.map(|limits| Tree::new(&scene, Kind::Quadtree, limits));
        let options = BspOptions { leaf_faces: 0, max_depth: u32::MAX, candidates: 0, ..BspOptions::default() };
        let bsp = Bsp::build(&scene, &options, go_on).unwrap();
        let boxes = ODD.map(|odd| Aabb { min: Vec3::splat(-odd), max: Vec3::splat(odd) });
        let rooms = [&[][..], &boxes].map(|boxes| Rooms::build_authored(&scene, boxes, go_on).unwrap());
        let check = |visible: &Visible| {
            let mut listed = Vec::from_iter(visible.ranges().iter().cloned().flatten());
            listed.sort_unstable();
            assert!(listed.is_sorted_by(|a, b| a < b) && listed.iter().all(|i| scene.all_triangles().contains(i)));
        };
        for view in views() {
            let frustum = Frustum::perspective(view.eye, view.world_from_view, view.lens);
            for tree in &trees {
                tree.cull(&frustum, u8::MAX, &mut visible);
                check(&visible);
                assert!(!view.eye.is_nan() || visible.triangles() == scene.triangles().len());
            }
            bsp.cull(&frustum, view.eye, &mut visible);
            check(&visible);
            for rooms in &rooms {
                rooms.cull(&scene, view, |_| false, &mut Scratch::default(), &mut visible);
                check(&visible);
            }
        }
        for (from, direction) in [(DVec3::NAN, DVec3::Z), (DVec3::Z, DVec3::ZERO), (DVec3::INFINITY, -DVec3::ONE)] {
            assert_eq!(trees[4].cast_ray(&scene, from, direction), None);
        }
    }
}
