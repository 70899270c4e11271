mod sweeps;
mod walks;

use glam::{DVec2, UVec2, Vec3};

use super::*;
use crate::terrain::Heightfield;
use crate::visibility::tree::{Kind, Limits};

struct Stage {
    scene: Scene,
    tree: Tree,
}

impl Stage {
    fn new(scene: Scene) -> Self {
        Self { tree: Tree::new(&scene, Kind::Octree, Limits::default()), scene }
    }

    /// A strip 200 m wide in z, through these points in x and y.
    fn strip(profile: &[(f32, f32)]) -> Self {
        Self::new(Scene::from_triangles(profile.windows(2).flat_map(|pair| {
            let corner = |i: usize, z: f32| Vec3::new(pair[i].0, pair[i].1, z * 100.0);
            [[corner(0, -1.0), corner(0, 1.0), corner(1, 1.0)], [corner(0, -1.0), corner(1, 1.0), corner(1, -1.0)]]
        })))
    }

    fn obstacles(&self) -> Obstacles<'_> {
        Obstacles { scene: Some((&self.scene, &self.tree)), terrain: None }
    }

    /// By brute force, and by another library's measure.
    fn clearance(&self, point: DVec3) -> f64 {
        self.scene.all_triangles().map(|i| distance(self.scene.corners(i), point)).fold(f64::INFINITY, f64::min)
    }
}

fn distance(corners: [Vec3; 3], point: DVec3) -> f64 {
    use parry3d::query::PointQuery;
    let [a, b, c] = corners.map(|corner| (corner.as_dvec3() - point).as_vec3().to_array().into());
    parry3d::shape::Triangle::new(a, b, c).distance_to_local_point(parry3d::math::Vector::ZERO, true).into()
}

struct Hills(Heightfield);

impl Hills {
    fn new(height: impl Fn(u32, u32) -> f32 + Sync) -> Self {
        Self(Heightfield::from_fn(UVec2::new(40, 31), DVec2::new(2.0, 3.0), height))
    }

    fn obstacles(&self) -> Obstacles<'_> {
        Obstacles { scene: None, terrain: Some(self) }
    }
}

impl Heights for Hills {
    fn size(&self) -> UVec2 {
        self.0.size
    }

    fn spacing(&self) -> DVec2 {
        self.0.spacing
    }

    fn height(&self, column: u32, row: u32) -> f32 {
        self.0.at(column, row)
    }
}
