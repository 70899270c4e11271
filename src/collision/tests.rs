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
        Obstacles { scene: None, terrain: Some(&self.0) }
    }
}

#[test]
fn odd_numbers_meet_nothing_and_leave_a_walker_whole() {
    let (stage, mut hills) = (Stage::strip(&[(-50.0, 0.0), (50.0, 0.0)]), Hills::new(|_, _| 0.0));
    let fall = Sweep { from: DVec3::splat(5.0), motion: DVec3::new(1.0, -9.0, 1.0), radius: 0.5 };
    let terrain = crate::terrain::Terrain::new(&hills.0);
    for obstacles in [stage.obstacles(), hills.obstacles(), Obstacles { scene: None, terrain: Some(&terrain) }] {
        assert_eq!(obstacles.sweep(fall).map(|hit| hit.fraction), Some(0.5));
        assert_eq!(obstacles.sweep(Sweep { radius: -0.5, ..fall }), None);
        let mut walker = Walker::new(DVec3::new(5.0, 1.65, 5.0));
        let eye = walker.step(&obstacles, &Gait::default(), DVec3::ZERO, 1.0);
        for odd in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            let all = DVec3::splat(odd);
            for sweep in [Sweep { from: all, ..fall }, Sweep { motion: all, ..fall }, Sweep { radius: odd, ..fall }] {
                assert_eq!(obstacles.sweep(sweep), None);
            }
            assert_eq!(obstacles.slide(Sweep { motion: all, ..fall }), fall.from);
            walker.jump(odd);
            walker.step(&obstacles, &Gait { gravity: odd, ..Gait::default() }, DVec3::X, 0.1);
            walker.step(&obstacles, &Gait::default(), all, 0.1);
            walker.step(&obstacles, &Gait::default(), DVec3::X, odd);
            assert!(walker.step(&obstacles, &Gait::default(), DVec3::ZERO, 0.1).distance(eye) < 1e-3);
        }
    }
    for spacing in [0.0, -1.0, 1e-320, f64::NAN, f64::INFINITY] {
        hills.0.spacing = DVec2::splat(spacing);
        assert_eq!(hills.obstacles().sweep(fall), None);
    }
}
