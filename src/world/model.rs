//! An open model, with the structures that cull and simplify it. All but the octree are built when first wanted.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use glam::{DVec3, Vec3Swizzles};

use super::stream::Stream;
use crate::config::{Culling, Settings};
use crate::formats::FileError;
use crate::formats::level::{self, LodFile};
use crate::scene::Scene;
use crate::scene::lod::HierarchicalLod;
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

fn given<T>(structure: Option<T>) -> OnceLock<Built<T>> {
    structure.map_or_else(OnceLock::new, |structure| (structure, Duration::ZERO).into())
}

/// Builds what is not there yet.
fn fill<T>(slot: &OnceLock<Built<T>>, build: impl FnOnce() -> Option<T>) {
    if slot.get().is_none()
        && let (Some(structure), time) = timed(build)
    {
        _ = slot.set((structure, time));
    }
}

pub struct Model {
    /// Of a streamed model, the coarsest level, with the bounds and the materials of the whole.
    pub scene: Arc<Scene>,
    /// The height of the ground that it stands on, which carries it along when exaggerated.
    footing: f64,
    limits: Limits,
    bsp_options: BspOptions,
    octree: Built<Tree>,
    quadtree: OnceLock<Built<Tree>>,
    bsp: OnceLock<Built<Bsp>>,
    rooms: OnceLock<Built<Rooms>>,
    levels: OnceLock<Built<HierarchicalLod>>,
    pub(super) stream: Option<Arc<Stream>>,
}

impl Model {
    /// A larger model is compiled with no BSP or rooms, which only a model that is read whole can use.
    pub const MAX_INDOOR_TRIANGLES: usize = 2_000_000;

    /// `bsp` and `rooms` are those that came with the scene, if any.
    pub fn new(
        scene: Scene,
        bsp: Option<Bsp>,
        rooms: Option<Rooms>,
        terrain: Option<&Terrain>,
        settings: &Settings,
    ) -> Self {
        let ([low, high], limits) = (scene.world_bounds(), settings.tree.limits());
        Self {
            footing: terrain.and_then(|terrain| terrain.height_at(((low + high) / 2.0).xz())).unwrap_or_default(),
            limits,
            bsp_options: settings.bsp.clone(),
            octree: timed(|| Tree::new(&scene, Kind::Octree, limits)),
            quadtree: OnceLock::new(),
            bsp: given(bsp),
            rooms: given(rooms),
            levels: OnceLock::new(),
            stream: None,
            scene: scene.into(),
        }
    }

    pub(super) fn with_levels(self, levels: Option<HierarchicalLod>) -> Self {
        Self { levels: given(levels), ..self }
    }

    /// With a `file`, the scene is its coarsest level, and the rest is read as the camera needs it.
    pub(super) fn streamed_from(self, file: Option<LodFile>) -> Self {
        Self { stream: file.map(|file| Stream::new(file, &self.scene).into()), ..self }
    }

    pub fn is_streamed(&self) -> bool {
        self.stream.is_some()
    }

    /// At full detail.
    pub fn triangle_count(&self) -> usize {
        self.stream.as_ref().map_or(self.scene.triangles().len(), |stream| stream.file.facts.triangles as usize)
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
        let from = from - self.origin(exaggeration);
        match &self.stream {
            Some(stream) => stream.cast_ray(from, direction),
            None => self.octree().cast_ray(&self.scene, from, direction).map(|hit| hit.distance),
        }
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

    pub(super) fn levels(&self) -> Option<&HierarchicalLod> {
        self.levels.get().map(|(levels, _)| levels)
    }

    /// Builds the levels of detail, unless they are there, the model is too small to need any, or `watch` stops it.
    /// Until then it is drawn at full detail.
    pub fn prepare_detail(&self, watch: Watch) {
        if !self.is_streamed() && self.triangle_count() >= HierarchicalLod::MIN_TRIANGLES {
            fill(&self.levels, || {
                HierarchicalLod::build(&self.scene, HierarchicalLod::LEAF_TRIANGLES, &|share| _ = watch(share))
            });
        }
    }

    /// Builds what is missing, and stores it all. Returns notes on what was left out.
    pub fn compile(&self, out: &Path, assumptions: &[String], watch: Watch) -> Result<Vec<String>, FileError> {
        let has_indoors = self.triangle_count() <= Self::MAX_INDOOR_TRIANGLES;
        let notes = Vec::from_iter((!has_indoors).then(|| {
            let millions = Self::MAX_INDOOR_TRIANGLES / 1_000_000;
            format!("The BSP and rooms are left out of a model of more than {millions} million triangles.")
        }));
        if let Some(stream) = &self.stream {
            let (scene, built) = stream.file.whole((*self.scene).clone())?;
            return Self::new(scene, built.bsp, built.rooms, None, &Settings::default())
                .with_levels(built.levels)
                .compile(out, assumptions, watch);
        }
        let needs_detail = self.triangle_count() >= HierarchicalLod::MIN_TRIANGLES;
        let jobs = [needs_detail, has_indoors, has_indoors].map(f32::from);
        let report = |job: usize, share| watch((jobs[..job].iter().sum::<f32>() + share) / jobs.iter().sum::<f32>());
        self.prepare_detail(&|share| report(0, share));
        if has_indoors {
            self.prepare(Culling::Bsp, &|share| report(1, share));
            self.prepare(Culling::Portal, &|share| report(2, share));
        }
        let indoors = self.bsp().zip(self.rooms()).filter(|_| has_indoors);
        let parts =
            level::ModelParts { scene: &self.scene, instanced: &[], assumptions, levels: self.levels(), indoors };
        level::write_compiled(out, parts, &|_| ()).map(|()| notes)
    }

    /// Builds what a mode needs, unless it is there or `watch` stops it. `auto` needs the rooms.
    pub fn prepare(&self, culling: Culling, watch: Watch) {
        match culling {
            _ if self.is_streamed() => {}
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
