//! What is built on a model that is in memory, to cull and to simplify it, and storing all that.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use super::data::{Built, Chunk, Lod, LodModel};
use crate::config::Culling;
use crate::formats::{FileError, level};
use crate::scene::lod::HierarchicalLod;
use crate::scene::{Instanced, Scene};
use crate::stream::Progress;
use crate::visibility::{Bsp, Kind, Rooms, Tree};
use crate::world::LayerOptions;

/// A larger model is compiled with no BSP or rooms, which only a model that is read whole can use.
const MAX_INDOOR_TRIANGLES: usize = 2_000_000;
/// The share of a compile that goes to writing the file.
const WRITING: f32 = 0.05;

/// The octree is not among them, since it is always there.
#[derive(Clone, Copy, PartialEq)]
pub enum Structure {
    Quadtree,
    Lod,
    Bsp,
    Rooms,
}

impl Structure {
    /// What a mode can't run without. `auto` uses the rooms once they are there.
    pub fn needed_by(culling: Culling) -> Option<Self> {
        match culling {
            Culling::Quadtree => Some(Self::Quadtree),
            Culling::Bsp => Some(Self::Bsp),
            Culling::Portal => Some(Self::Rooms),
            Culling::Auto | Culling::None | Culling::Octree => None,
        }
    }

    pub(super) fn task(self) -> &'static str {
        match self {
            Self::Quadtree => "Building the quadtree",
            Self::Lod => "Simplifying",
            Self::Bsp => "Building the BSP",
            Self::Rooms => "Finding rooms",
        }
    }
}

pub(super) fn simplified(scene: &Scene, progress: Progress) -> Option<Lod> {
    HierarchicalLod::build(scene, HierarchicalLod::LEAF_TRIANGLES, progress).map(|lod| Lod::Held(lod.into()))
}

/// For the builders whose callback could also stop them. Here it does that by unwinding.
fn watched(progress: Progress<'_>) -> impl Fn(f32) -> ControlFlow<()> + Sync {
    move |share| {
        progress(share);
        ControlFlow::Continue(())
    }
}

impl LodModel {
    /// Builds on the main mesh, unless the structure is there. Levels of detail are for every mesh that is large enough
    /// to need them, counting its copies.
    pub fn build(&mut self, structure: Structure, options: &LayerOptions, progress: Progress) {
        let Chunk { scene, quadtree, bsp, rooms, .. } = &mut self.meshes[0].chunks[0];
        let started = Instant::now();
        match structure {
            Structure::Lod => {
                for mesh in self.meshes.iter_mut().filter(|mesh| mesh.lod.is_none()) {
                    let scene = &mesh.chunks[0].scene;
                    if scene.triangles().len() * mesh.instances.transforms().len() >= HierarchicalLod::MIN_TRIANGLES {
                        mesh.lod = simplified(scene, progress);
                    }
                }
            }
            Structure::Quadtree if quadtree.is_none() => {
                *quadtree = Some(Built::new(Tree::new(scene, Kind::Quadtree, options.tree), started));
            }
            Structure::Bsp if bsp.is_none() => {
                *bsp = Bsp::build(scene, &options.bsp, watched(progress)).map(|bsp| Built::new(bsp, started));
            }
            Structure::Rooms if rooms.is_none() => {
                *rooms = Rooms::build(scene, watched(progress)).map(|rooms| Built::new(rooms, started));
            }
            _ => {}
        }
    }

    /// Builds what is missing on a model that is in memory, and stores it all. Returns notes on what was left out.
    pub fn compile(
        &mut self,
        out: &Path,
        options: &LayerOptions,
        assumptions: &[String],
        progress: Progress,
    ) -> Result<Vec<String>, FileError> {
        let triangles = self.scene.triangles().len();
        let has_indoors = triangles <= MAX_INDOOR_TRIANGLES;
        let mut wanted = Vec::new();
        if triangles >= HierarchicalLod::MIN_TRIANGLES {
            wanted.push(Structure::Lod);
        }
        if has_indoors {
            wanted.extend([Structure::Bsp, Structure::Rooms]);
        }
        for (done, &structure) in wanted.iter().enumerate() {
            let share_of_all = |share: f32| (1.0 - WRITING) * (done as f32 + share) / wanted.len() as f32;
            self.build(structure, options, &|share| progress(share_of_all(share)));
        }
        let levels = match &self.meshes[0].lod {
            Some(Lod::Held(lod)) => Some(&**lod),
            Some(Lod::Streamed(_)) => {
                return Err(FileError::new(out, "not written, since the model is not all in memory"));
            }
            None => None,
        };
        let instanced = Vec::from_iter(self.meshes[1..].iter().map(|mesh| Instanced {
            mesh: Scene::clone(&mesh.chunks[0].scene),
            transforms: mesh.instances.transforms().iter().map(|&transform| transform.into()).collect(),
            objects: mesh.instances.objects().clone(),
        }));
        let indoors = self.main().bsp.as_deref().zip(self.main().rooms.as_deref());
        let parts = level::ModelParts {
            optics: &self.optics,
            control_points: self.control_points,
            scene: &self.scene,
            instanced: &instanced,
            textures: &self.textures,
            assumptions,
            levels,
            indoors,
        };
        level::write_compiled(out, parts, &|share| progress(1.0 - WRITING * (1.0 - share)))?;
        let millions = MAX_INDOOR_TRIANGLES / 1_000_000;
        let note = format!("The BSP and rooms are left out of a model of more than {millions} million triangles.");
        Ok(if has_indoors { Vec::new() } else { vec![note] })
    }

    /// The build time and the bytes of what a mode uses, so far as that is built.
    pub fn cost(&self, culling: Culling) -> (Duration, usize) {
        let Chunk { octree, quadtree, bsp, rooms, .. } = self.main();
        let tree = |tree: &Built<Tree>| (tree.time, tree.memory_bytes());
        let of_rooms = rooms.as_ref().map(|rooms| (rooms.time, rooms.memory())).unwrap_or_default();
        match culling {
            Culling::None => Default::default(),
            Culling::Quadtree => quadtree.as_ref().map(tree).unwrap_or_default(),
            Culling::Octree => tree(octree),
            Culling::Bsp => bsp.as_ref().map(|bsp| (bsp.time, bsp.memory())).unwrap_or_default(),
            Culling::Portal => of_rooms,
            Culling::Auto => (octree.time + of_rooms.0, octree.memory_bytes() + of_rooms.1),
        }
    }
}
