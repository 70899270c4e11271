//! The benchmarks' model, views and sweeps.

use std::f32::consts::{PI, TAU};

use billod::collision::Sweep;
use billod::geometry::{Frustum, Lens};
use billod::scene::{Material, Mesh, Normal, Vertex};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3};

const AROUND: u32 = 25;
const DOWN: u32 = 20;
/// Metres between neighbouring balls, on average. Their radius is one.
const SPACING: f32 = 4.0;

/// Balls of 1,000 triangles, scattered through a cube.
pub struct Balls {
    pub mesh: Mesh,
    side: f32,
}

impl Balls {
    pub fn new(triangles: usize) -> Self {
        let count = triangles / (2 * AROUND * DOWN) as usize;
        let mesh = Mesh { materials: vec![Material::default()], ..Mesh::default() };
        let mut balls = Self { mesh, side: SPACING * (count as f32).cbrt() };
        let mut rng = Rng::with_seed(1);
        for _ in 0..count {
            let centre = point(&mut rng) * (balls.side - 2.0);
            balls.add(centre);
        }
        balls
    }

    fn add(&mut self, centre: Vec3) {
        let first = self.mesh.vertices.len() as u32;
        for (row, column) in (0..=DOWN).flat_map(|row| (0..=AROUND).map(move |column| (row, column))) {
            let uv = Vec2::new(column as f32 / AROUND as f32, (row as f32 + 0.5) / (DOWN + 1) as f32);
            let normal = Quat::from_rotation_y(uv.x * TAU) * Quat::from_rotation_x(uv.y * PI) * Vec3::Y;
            self.mesh.vertices.push(Vertex { normal: Normal::new(normal), uv, ..Vertex::at(centre + normal) });
            if row < DOWN && column < AROUND {
                let [above, below] = [row, row + 1].map(|row| first + row * (AROUND + 1) + column);
                self.mesh.triangles.extend([[above, below, below + 1], [above, below + 1, above + 1]]);
            }
        }
    }

    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        self.mesh.triangles.iter().map(|triangle| triangle.map(|i| self.mesh.vertices[i as usize].position))
    }

    /// From anywhere in the cube, in any direction.
    pub fn views(&self) -> Vec<Frustum> {
        let mut rng = Rng::with_seed(2);
        let lens =
            Lens { spread: Vec2::new(16.0 / 9.0, 1.0) * 30_f32.to_radians().tan(), near: 0.1, far: f32::INFINITY };
        let view = |_| {
            let turn = Quat::from_rotation_arc(Vec3::NEG_Z, point(&mut rng).normalize());
            Frustum::perspective(point(&mut rng) * self.side, turn, lens)
        };
        (0..64).map(view).collect()
    }

    /// A walker's head, moving by up to a few metres.
    pub fn sweeps(&self) -> Vec<Sweep> {
        let mut rng = Rng::with_seed(3);
        let sweep = |_| {
            let from = point(&mut rng) * self.side;
            let motion = point(&mut rng) * 2.0 * SPACING;
            Sweep { from: from.as_dvec3(), motion: motion.as_dvec3(), radius: 0.3 }
        };
        (0..4096).map(sweep).collect()
    }
}

/// In a unit cube about zero.
fn point(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5
}
