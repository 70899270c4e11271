//! An open model, with the structures that cull it. All but the octree are built when first wanted.

use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use glam::{DVec3, Vec3Swizzles};

use super::settings::{Culling, Settings};
use crate::scene::Scene;
use crate::terrain::Terrain;
use crate::visibility::indoor::{Bsp, BspOptions, Rooms};
use crate::visibility::tree::{Kind, Limits, Tree};

/// Hears the share of a build that is done, and may stop it.
pub type Watch<'a> = &'a (dyn Fn(f32) -> ControlFlow<()> + Sync);

/// A structure, and how long it took to build.
type Built<T> = (T, Duration);

fn timed<T>(build: impl FnOnce() -> T) -> Built<T> {
    let started = Instant::now();
    (build(), started.elapsed())
}

pub struct Model {
    pub scene: Arc<Scene>,
    /// The height of the ground that it stands on, which carries it along when exaggerated.
    footing: f64,
    limits: Limits,
    bsp_options: BspOptions,
    octree: Built<Tree>,
    quadtree: OnceLock<Built<Tree>>,
    bsp: OnceLock<Built<Bsp>>,
    rooms: OnceLock<Built<Rooms>>,
}

impl Model {
    /// `bsp` and `rooms` are those that came with the scene, if any.
    pub fn new(
        scene: Scene,
        bsp: Option<Bsp>,
        rooms: Option<Rooms>,
        terrain: Option<&Terrain>,
        settings: &Settings,
    ) -> Self {
        fn given<T>(structure: Option<T>) -> OnceLock<Built<T>> {
            structure.map_or_else(OnceLock::new, |structure| (structure, Duration::ZERO).into())
        }
        let ([low, high], limits) = (scene.world_bounds(), settings.tree.limits());
        Self {
            footing: terrain.and_then(|terrain| terrain.height_at(((low + high) / 2.0).xz())).unwrap_or_default(),
            limits,
            bsp_options: settings.bsp.clone(),
            octree: timed(|| Tree::new(&scene, Kind::Octree, limits)),
            quadtree: OnceLock::new(),
            bsp: given(bsp),
            rooms: given(rooms),
            scene: scene.into(),
        }
    }

    /// How far above its own coordinates it is shown.
    pub fn lift(&self, exaggeration: f64) -> DVec3 {
        DVec3::Y * self.footing * (exaggeration - 1.0)
    }

    /// Where the scene's local origin is shown.
    pub fn origin(&self, exaggeration: f64) -> DVec3 {
        self.scene.origin() + self.lift(exaggeration)
    }

    pub fn bounds(&self, exaggeration: f64) -> [DVec3; 2] {
        self.scene.world_bounds().map(|corner| corner + self.lift(exaggeration))
    }

    /// How far a ray goes to the first face.
    pub fn cast_ray(&self, from: DVec3, direction: DVec3, exaggeration: f64) -> Option<f64> {
        self.octree().cast_ray(&self.scene, from - self.origin(exaggeration), direction).map(|hit| hit.distance)
    }

    pub fn octree(&self) -> &Tree {
        &self.octree.0
    }

    pub fn quadtree(&self) -> &Tree {
        &self.quadtree.get_or_init(|| timed(|| Tree::new(&self.scene, Kind::Quadtree, self.limits))).0
    }

    pub fn bsp(&self) -> Option<&Bsp> {
        self.bsp.get().map(|(bsp, _)| bsp)
    }

    pub fn rooms(&self) -> Option<&Rooms> {
        self.rooms.get().map(|(rooms, _)| rooms)
    }

    /// Builds what a mode needs, unless it is there or `watch` stops it. `auto` needs the rooms.
    pub fn prepare(&self, culling: Culling, watch: Watch) {
        fn fill<T>(slot: &OnceLock<Built<T>>, build: impl FnOnce() -> Option<T>) {
            if slot.get().is_none()
                && let (Some(structure), time) = timed(build)
            {
                _ = slot.set((structure, time));
            }
        }
        match culling {
            Culling::None | Culling::Octree => {}
            Culling::Quadtree => _ = self.quadtree(),
            Culling::Bsp => fill(&self.bsp, || Bsp::build(&self.scene, &self.bsp_options, watch)),
            Culling::Portal | Culling::Auto => fill(&self.rooms, || Rooms::build(&self.scene, watch)),
        }
    }

    /// The build time and the bytes of what a mode uses, so far as that is built.
    pub fn cost(&self, culling: Culling) -> (Duration, usize) {
        let tree = |(tree, time): &Built<Tree>| (*time, tree.memory_bytes());
        let (octree, rooms) =
            (tree(&self.octree), self.rooms.get().map(|(rooms, time)| (*time, rooms.memory())).unwrap_or_default());
        match culling {
            Culling::None => Default::default(),
            Culling::Quadtree => self.quadtree.get().map(tree).unwrap_or_default(),
            Culling::Octree => octree,
            Culling::Bsp => self.bsp.get().map(|(bsp, time)| (*time, bsp.memory())).unwrap_or_default(),
            Culling::Portal => rooms,
            Culling::Auto => (octree.0 + rooms.0, octree.1 + rooms.1),
        }
    }
}
