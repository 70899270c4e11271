//! A walled hill town: open ground, height and interiors, so that each culling mode has somewhere to win.
//!
//! The ground is y = 0 about the scene's origin, with the gate to the south (+z). Ambient occlusion and the
//! light of torches are baked into the vertices' colours, so that they show on any adapter and in other programs.

mod builder;
mod finish;
mod ground;
mod houses;
mod labyrinth;
mod light;
mod market;
mod ornament;
mod rampart;
mod temple;
#[cfg(test)]
mod tests;
mod textures;

use fastrand::Rng;
use glam::{Vec2, Vec3, vec2, vec3};

use self::builder::TownBuilder;
pub(crate) use self::finish::optics;
use crate::scene::{Mesh, Scene};

/// The radius of the citadel's own ground, kerb included. The terrain under it should be level, and between
/// 0.1 and 1 m lower.
pub const FOOTPRINT_RADIUS: f32 = 100.0;
/// How far the foundation reaches down around the footprint.
pub const FOUNDATION_DEPTH: f32 = 12.0;
/// Where the stairs pass through the ground, so that terrain must be cut away. Elsewhere, all that is underground
/// lies below y = −1.
pub const STAIRWELL: Plot = Plot { min: vec2(16.5, 13.5), max: vec2(19.5, 28.5) };

/// What is worth seeing above the ground: its name, an eye, and the point to look at.
pub(crate) const SIGHTS: [(&str, Vec3, Vec3); 2] = [
    ("The gate", vec3(9.0, 3.0, 122.0), vec3(0.0, 8.0, 80.0)),
    ("The temple", vec3(-9.0, 9.0, 16.0), vec3(0.0, 11.0, -26.0)),
];

const AVENUE: Plot = Plot { min: vec2(-4.5, 30.0), max: vec2(4.5, 102.0) };
const SQUARE: Plot = Plot { min: vec2(-27.0, 0.0), max: vec2(27.0, 34.5) };
const PRECINCT: Plot = Plot { min: vec2(-25.5, -52.5), max: vec2(25.5, 0.0) };
const POOL: Plot = Plot { min: vec2(-19.5, -48.0), max: vec2(19.5, -3.0) };
const KEEP: Plot = Plot { min: vec2(31.5, -42.0), max: vec2(49.5, -24.0) };
const BELFRY: Plot = Plot { min: vec2(-36.0, -6.0), max: vec2(-28.5, 1.5) };

/// A rectangle of ground, in x and z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plot {
    pub min: Vec2,
    pub max: Vec2,
}

impl Plot {
    /// Zero inside.
    fn distance(self, point: Vec2) -> f32 {
        point.distance(point.clamp(self.min, self.max))
    }

    fn contains(self, point: Vec2) -> bool {
        self.distance(point) == 0.0
    }

    fn centre(self) -> Vec3 {
        on_ground(self.min.midpoint(self.max))
    }
}

fn on_ground(point: Vec2) -> Vec3 {
    vec3(point.x, 0.0, point.y)
}

fn between(rng: &mut Rng, low: f32, high: f32) -> f32 {
    low + (high - low) * rng.f32()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.u32(..choices.len() as u32) as usize]
}

/// A walled hill town with a labyrinth below it. Positions are in the scene's local space.
#[derive(Clone, Debug)]
pub struct Citadel {
    /// About 200,000 textured triangles, with the ground at y = 0.
    pub scene: Scene,
    /// A good first view.
    pub eye: Vec3,
    /// What that view faces.
    pub look_at: Vec3,
    /// Points on the floor, with a clear straight walk from each to the next: from outside the gate, down the
    /// stairs, to the hall in the middle of the labyrinth.
    pub waypoints: Vec<Vec3>,
}

/// The demo's town. The same seed gives the same one.
pub fn generate(seed: u64) -> Citadel {
    let (textures, (mesh, descent)) = rayon::join(textures::all, || {
        let mut builder = TownBuilder::default();
        let mut rng = Rng::with_seed(seed);
        ground::build(&mut builder, &mut rng);
        rampart::build(&mut builder, &mut rng);
        temple::build(&mut builder);
        market::build(&mut builder, &mut rng);
        houses::build(&mut builder, &mut rng);
        let descent = labyrinth::build(&mut builder, &mut rng);
        (light::bake(builder), descent)
    });
    let approach = [vec3(0.0, 0.0, 95.0), vec3(0.0, 0.0, 32.0), vec3(STAIRWELL.centre().x, 0.0, 32.0)];
    Citadel {
        scene: Scene::new(Mesh { materials: finish::materials(), textures, ..mesh }),
        eye: vec3(44.0, 44.0, 140.0),
        look_at: vec3(0.0, 8.0, 10.0),
        waypoints: approach.into_iter().chain(descent).collect(),
    }
}
