//! Seeded scenes and places, for the tests of everything that works on a scene.

use std::sync::LazyLock;

use fastrand::Rng;
use glam::Vec3;

use super::{AlphaMode, Material, Mesh, Scene};
use crate::formats::model::{self, Up};
use crate::generate::citadel::{self, Citadel};
use crate::geometry::Aabb;
use crate::testing::sample_data;

pub static CITADEL: LazyLock<Citadel> = LazyLock::new(|| citadel::generate(1));

/// In a cube from −1 to 1.
pub fn offset(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

pub fn point_in(rng: &mut Rng, bounds: Aabb) -> Vec3 {
    bounds.centre() + offset(rng) * bounds.size() * 0.5
}

/// Loose triangles of all sizes and of every pass, within about 20 m of zero.
pub fn soup(count: usize, seed: u64) -> Mesh {
    let looks = [(AlphaMode::Blend, true), (AlphaMode::Opaque, false), (AlphaMode::CutOut(0.5), true)];
    let materials = looks.map(|(alpha, two_sided)| Material { alpha, two_sided, ..Material::default() });
    let mut mesh = Mesh { materials: materials.into_iter().chain([Material::default()]).collect(), ..Mesh::default() };
    let mut rng = Rng::with_seed(seed);
    for _ in 0..count {
        let (centre, size) = (offset(&mut rng) * 20.0, 0.05 + 6.0 * rng.f32().powi(6));
        mesh.add_triangle([(); 3].map(|()| centre + offset(&mut rng) * size), rng.u32(..4));
    }
    mesh
}

pub fn generated_scenes() -> [Scene; 2] {
    [Scene::new(soup(5000, 1)), CITADEL.scene.clone()]
}

/// Needs the sample data.
pub fn sample_level(name: &str) -> Scene {
    model::read(&sample_data(&format!("levels/{name}.obj")), Up::Y, &|_| ()).unwrap().scene
}

/// Needs the sample data.
pub fn sample_levels() -> [Scene; 4] {
    ["oa_dm1", "czest2ctf", "dungeon", "nav_test"].map(sample_level)
}
