//! Culls the citadel from inside its labyrinth: by the frustum alone, and through portals.

use std::ops::ControlFlow;

use billod::generate::citadel;
use billod::geometry::{Frustum, Lens};
use billod::glam::{Quat, Vec3, vec2};
use billod::visibility::{Kind, Limits, Rooms, Scratch, Tree, Viewpoint, Visible};

fn main() {
    let town = citadel(1);
    let (scene, eye) = (&town.scene, town.waypoints[town.waypoints.len() - 1] + Vec3::Y * 1.6);
    let lens = Lens { spread: vec2(1.0, 0.58), near: 0.05, far: f32::INFINITY };
    let mut visible = Visible::default();

    let octree = Tree::new(scene, Kind::Octree, Limits::default());
    octree.cull(&Frustum::perspective(eye, Quat::IDENTITY, lens), u8::MAX, &mut visible);
    println!(
        "octree: {} of {} triangles, in {} ranges",
        visible.triangles(),
        scene.triangles().len(),
        visible.ranges().len()
    );

    let rooms = Rooms::build(scene, |_| ControlFlow::Continue(())).expect("nothing cancels the build");
    let view = Viewpoint { eye, world_from_view: Quat::IDENTITY, lens };
    rooms.cull(scene, view, |_| false, &mut Scratch::default(), &mut visible);
    println!("portals: {} triangles, in {} ranges", visible.triangles(), visible.ranges().len());
}
