//! A model: meshes, the places where their copies stand, and the part of their LOD trees that is in memory.
//!
//! It never changes: building on it or reading more of it makes another, which shares nearly all with it. A model
//! that is held whole is simply one in which everything is resident.

use std::collections::BTreeMap;
use std::ops::{Deref, Range};
use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{Affine3, DAffine3, DVec3};
use rayon::prelude::*;

use super::cutaway::{CutFrom, CutawayTest};
use super::textures::full_bytes;
use crate::collision::{Collider, Obstacles, Search, Sweep};
use crate::formats::FileError;
use crate::formats::any_model::{ControlPoints, OpenedModel};
use crate::formats::level::LodFile;
use crate::geometry::{Aabb, Beam, Sphere};
use crate::navigation::framing::FaceHit;
use crate::scene::lod::{HierarchicalLod, LodNodeId, LodTree};
use crate::scene::{Instanced, Optics, Scene, StreamedTexture};
use crate::stream::Progress;
use crate::visibility::instances::InstanceTree;
use crate::visibility::{Bsp, Kind, Limits, Rooms, Tree};

/// Simplifying a mesh costs less than drawing this many copies of it, so that is done before the first picture.
const MANY_COPIES: usize = 16;

#[derive(Clone)]
pub struct LodModel {
    /// Has the origin and the materials. Its triangles are the main mesh's, or if that is streamed,
    /// their coarsest level.
    pub scene: Arc<Scene>,
    /// With only the coarse levels that they were opened with.
    pub textures: Arc<[StreamedTexture]>,
    pub optics: Arc<Optics>,
    /// Its file's, until it has been moved onto a terrain.
    pub(super) control_points: Option<ControlPoints>,
    /// What the textures would take at full detail.
    pub(in crate::world) texture_bytes: usize,
    pub bounds: Aabb,
    /// At full detail, with every copy counted.
    pub triangle_count: u64,
    /// The main mesh stands once, as it is. The rest are instanced.
    pub(super) meshes: Vec<LodMesh>,
    /// If anything has been hidden or cut away.
    pub(super) cut_from: Option<Arc<CutFrom>>,
}

#[derive(Clone)]
pub(super) struct LodMesh {
    pub instances: Arc<InstanceTree>,
    /// The finest that is resident. Together they are the whole mesh, once.
    pub chunks: Vec<Chunk>,
    pub lod: Option<Lod>,
}

/// Triangles to cull, to pick and to collide with: those of one node of the LOD tree, or of all its leaves.
#[derive(Clone)]
pub struct Chunk {
    pub scene: Arc<Scene>,
    pub(super) node: LodNodeId,
    pub octree: Built<Tree>,
    pub quadtree: Option<Built<Tree>>,
    pub bsp: Option<Built<Bsp>>,
    pub rooms: Option<Built<Rooms>>,
}

#[derive(Clone)]
pub(super) enum Lod {
    Held(Arc<HierarchicalLod>),
    Streamed(StreamedLod),
}

#[derive(Clone)]
pub(super) struct StreamedLod {
    pub file: Arc<LodFile>,
    /// Nodes above the chunks, to draw where those are finer than the view needs.
    pub stand_ins: BTreeMap<LodNodeId, Arc<Scene>>,
    /// The chunks have been refined for collisions within this.
    pub reach: Option<Sphere>,
    /// The error in radians that the budget allows, if that is more than was asked for.
    pub shortfall: Option<f32>,
    /// What is taken out of each node as it is read.
    pub cut: Option<Arc<CutawayTest>>,
}

impl StreamedLod {
    /// With nothing read yet.
    pub fn new(file: Arc<LodFile>) -> Self {
        Self { file, stand_ins: BTreeMap::new(), reach: None, shortfall: None, cut: None }
    }

    pub fn read(&self, node: LodNodeId) -> Result<Arc<Scene>, FileError> {
        let piece = self.file.piece(node)?;
        Ok(if let Some(cut) = &self.cut { cut.of_piece(piece) } else { piece }.into())
    }
}

/// A structure, and how long it took to build.
pub struct Built<T> {
    value: Arc<T>,
    pub time: Duration,
}

impl<T> Built<T> {
    pub(super) fn new(value: T, started: Instant) -> Self {
        Self { value: value.into(), time: started.elapsed() }
    }
}

impl<T> Clone for Built<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), time: self.time }
    }
}

impl<T> Deref for Built<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl Chunk {
    pub(super) fn new(scene: Arc<Scene>, node: LodNodeId, limits: Limits) -> Self {
        let started = Instant::now();
        let octree = Built::new(Tree::new(&scene, Kind::Octree, limits), started);
        Self { scene, node, octree, quadtree: None, bsp: None, rooms: None }
    }
}

impl Lod {
    pub fn tree(&self) -> &LodTree {
        match self {
            Self::Held(lod) => lod.hierarchy(),
            Self::Streamed(lod) => &lod.file.hierarchy,
        }
    }

    /// A simplified node, if it is resident.
    pub fn stand_in(&self, node: LodNodeId) -> Option<&Arc<Scene>> {
        match self {
            Self::Held(lod) => lod.piece(node),
            Self::Streamed(lod) => lod.stand_ins.get(&node),
        }
    }

    /// Cuts a range of a chunk's triangles into those of each node.
    pub fn split(&self, chunk: &Chunk, range: Range<u32>, out: &mut Vec<(LodNodeId, Range<u32>)>) {
        match self {
            Self::Held(lod) => out.extend(lod.within(range)),
            Self::Streamed(_) => out.push((chunk.node, range)),
        }
    }
}

impl LodModel {
    pub fn new(opened: OpenedModel, limits: Limits, progress: Progress) -> Self {
        let triangle_count = opened.triangle_count();
        let bounds = opened.bounds();
        let OpenedModel { model, instanced, textures, optics, control_points, structures, file } = opened;
        let scene = Arc::new(model.scene);
        let main = LodMesh {
            instances: InstanceTree::new(scene.bounds(), [Affine3::IDENTITY].into_iter()).into(),
            chunks: vec![Chunk {
                bsp: structures.bsp.map(|bsp| Built::new(bsp, Instant::now())),
                rooms: structures.rooms.map(|rooms| Built::new(rooms, Instant::now())),
                ..Chunk::new(scene.clone(), 0, limits)
            }],
            lod: structures
                .levels
                .map(|lod| Lod::Held(lod.into()))
                .or(file.map(|file| Lod::Streamed(StreamedLod::new(file.into())))),
        };
        let copied = instanced.into_par_iter().map(|Instanced { mesh, transforms, objects }| LodMesh {
            lod: if transforms.len() >= MANY_COPIES { super::structures::simplified(&mesh, progress) } else { None },
            instances: InstanceTree::of_objects(mesh.bounds(), transforms.into_iter().map(Affine3::from), &objects)
                .into(),
            chunks: vec![Chunk::new(mesh.into(), 0, limits)],
        });
        let meshes = rayon::iter::once(main).chain(copied).collect();
        Self {
            scene,
            texture_bytes: full_bytes(&textures),
            textures: textures.into(),
            optics: optics.into(),
            control_points,
            bounds,
            triangle_count,
            meshes,
            cut_from: None,
        }
    }

    /// Of a model's budget. Triangles and textures are each sure of half, and may have what the other doesn't need.
    pub fn room_for_triangles(textures: &[StreamedTexture], budget_bytes: usize) -> usize {
        budget_bytes - full_bytes(textures).min(budget_bytes / 2)
    }

    /// What the triangles leave of a model's budget.
    pub fn room_for_textures(&self, budget_bytes: usize) -> usize {
        let triangle_bytes = if self.is_streamed() { usize::MAX } else { self.resident_bytes() };
        budget_bytes - triangle_bytes.min(budget_bytes / 2)
    }

    /// About what its triangles, their trees and its instances take, on the CPU and the GPU together.
    pub fn resident_bytes(&self) -> usize {
        let of_chunk = |Chunk { scene, octree, .. }: &Chunk| {
            2 * (size_of_val(scene.vertices()) + size_of_val(scene.triangles()) + octree.memory_bytes())
        };
        let of_mesh = |mesh: &LodMesh| {
            2 * size_of_val(mesh.instances.transforms()) + mesh.chunks.iter().map(of_chunk).sum::<usize>()
        };
        self.meshes.iter().map(of_mesh).sum()
    }

    /// The main mesh, or if it is streamed, some of it.
    pub fn main(&self) -> &Chunk {
        &self.meshes[0].chunks[0]
    }

    pub fn has_lod(&self) -> bool {
        self.meshes.iter().any(|mesh| mesh.lod.is_some())
    }

    pub(super) fn streamed(&self) -> Option<&StreamedLod> {
        if let Some(Lod::Streamed(lod)) = &self.meshes[0].lod { Some(lod) } else { None }
    }

    /// All that can be drawn: for each mesh, whether it has levels of detail, and the nodes that have been read.
    pub(super) fn resident_nodes(&self) -> impl Iterator<Item = (bool, LodNodeId)> {
        let chunks =
            self.meshes.iter().flat_map(|mesh| mesh.chunks.iter().map(|chunk| (mesh.lod.is_some(), chunk.node)));
        chunks.chain(self.streamed().into_iter().flat_map(|lod| lod.stand_ins.keys().map(|&node| (true, node))))
    }

    pub fn is_streamed(&self) -> bool {
        self.streamed().is_some()
    }

    pub fn shortfall(&self) -> Option<f32> {
        self.streamed()?.shortfall
    }

    /// Whether a body of this radius can move here. It waits once it is halfway out of what was read for it.
    pub fn is_resident_around(&self, point: DVec3, radius: f64) -> bool {
        let covers = |reach: Sphere| {
            let whole = f64::from(reach.radius);
            radius == 0.0 || point.distance(reach.centre.as_dvec3()) + radius.max(whole / 2.0) <= whole
        };
        self.streamed().is_none_or(|lod| lod.reach.is_some_and(covers))
    }

    /// The first face that is resident on a ray in local space.
    pub fn cast_ray(&self, from: DVec3, direction: DVec3) -> Option<FaceHit> {
        let direction = direction.try_normalize()?;
        let length = from.distance(self.bounds.centre().as_dvec3()) + f64::from(self.bounds.size().length());
        let mut first: Option<FaceHit> = None;
        self.along(&Beam::new(from, direction * length, 0.0), |[mesh, copy], transform, chunk| {
            let mesh_from_model = transform.inverse();
            let towards = mesh_from_model.transform_vector3(direction);
            if let Some(hit) = chunk.octree.cast_ray(&chunk.scene, mesh_from_model.transform_point3(from), towards) {
                let distance = hit.distance / towards.length();
                if first.is_none_or(|first| distance < first.distance) {
                    let [a, b, c] = chunk.scene.corners(hit.triangle);
                    let is_front = (b - a).cross(c - a).as_dvec3().dot(towards) < 0.0;
                    first = Some(FaceHit { distance, face: [mesh, copy, chunk.node, hit.triangle as usize], is_front });
                }
            }
            first.map_or(1.0, |first| (first.distance / length) as f32)
        });
        first
    }

    /// Visits the chunks of each copy that a beam meets, with the numbers of the mesh and the copy, and where that
    /// stands. `visit` returns the fraction of the beam that still matters.
    fn along(&self, beam: &Beam, mut visit: impl FnMut([usize; 2], DAffine3, &Chunk) -> f32) {
        for (number, mesh) in self.meshes.iter().enumerate() {
            mesh.instances.along(beam, |copy| {
                let transform = mesh.instances.transforms()[copy].as_daffine3();
                mesh.chunks.iter().fold(1.0, |_, chunk| visit([number, copy], transform, chunk))
            });
        }
    }
}

impl Collider for LodModel {
    fn search<S: Search>(&self, sweep: Sweep, search: &mut S) {
        self.along(&Beam::new(sweep.from, sweep.motion, sweep.radius), |_, transform, chunk| {
            // Obstacles put a scene at its own origin, which the layer's transform has done already.
            let place = transform * DAffine3::from_translation(-chunk.scene.origin());
            Obstacles { scene: Some((&chunk.scene, &chunk.octree)), terrain: None }.search_at(place, sweep, search);
            search.limit() as f32
        });
    }
}
