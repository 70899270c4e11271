//! Throws a sphere at a floor: first to where it touches, then sliding on along it.

use billod::collision::{Obstacles, Sweep};
use billod::glam::{dvec3, vec3};
use billod::scene::Scene;
use billod::visibility::{Kind, Limits, Tree};

fn main() {
    let floor = Scene::from_triangles([[vec3(-50.0, 0.0, -50.0), vec3(0.0, 0.0, 50.0), vec3(50.0, 0.0, -50.0)]]);
    let octree = Tree::new(&floor, Kind::Octree, Limits::default());
    let obstacles = Obstacles { scene: Some((&floor, &octree)), terrain: None };

    let throw = Sweep { from: dvec3(0.0, 2.5, 0.0), motion: dvec3(8.0, -4.0, 0.0), radius: 0.5 };
    if let Some(hit) = obstacles.sweep(throw) {
        println!("touches at {:.2}, facing {:.0}", throw.from + throw.motion * hit.fraction, hit.normal);
    }
    println!("slides to {:.2}", obstacles.slide(throw));
}
