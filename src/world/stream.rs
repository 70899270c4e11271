//! A model too large for memory: its open file, and the part of it that has been read.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use glam::{DVec3, Vec3};

use crate::formats::level::LodFile;
use crate::geometry::{Beam, Sphere};
use crate::scene::lod::LodNodeId;
use crate::scene::{Mesh, Scene};
use crate::visibility::tree::{Kind, Limits, Tree};

pub(super) struct Stream {
    pub file: LodFile,
    /// The root is its own.
    parents: Vec<LodNodeId>,
    loaded: Mutex<Arc<Loaded>>,
}

#[derive(Clone)]
pub(super) struct Loaded {
    /// Together they are the whole model, once.
    pub pieces: BTreeMap<LodNodeId, Arc<Scene>>,
    pub surroundings: Surroundings,
    /// The error in radians that the budget allows, if that is more than was asked for.
    pub shortfall: Option<f32>,
}

/// The triangles near the camera, to collide with. They are at full detail whatever is drawn.
#[derive(Clone)]
pub(super) struct Surroundings {
    pub obstacles: Arc<(Scene, Tree)>,
    /// It holds everything in here, which is in local space.
    pub reach: Sphere,
}

impl Surroundings {
    pub fn new(pieces: &[Arc<Scene>], origin: DVec3) -> Self {
        let materials = pieces.iter().map(|piece| piece.materials()).max_by_key(|materials| materials.len());
        let mut mesh = Mesh { origin, materials: materials.unwrap_or_default().to_vec(), ..Mesh::default() };
        for piece in pieces {
            let first = mesh.vertices.len() as u32;
            mesh.vertices.extend(piece.vertices());
            mesh.triangles.extend(piece.triangles().iter().map(|corners| corners.map(|index| index + first)));
        }
        let scene = Scene::new(mesh);
        let tree = Tree::new(&scene, Kind::Octree, Limits::default());
        Self { obstacles: Arc::new((scene, tree)), reach: Sphere { centre: Vec3::ZERO, radius: -1.0 } }
    }

    /// Whether it holds all that is within `radius` of a point.
    pub fn covers(&self, point: DVec3, radius: f64) -> bool {
        point.distance(self.reach.centre.as_dvec3()) + radius <= f64::from(self.reach.radius)
    }
}

impl Stream {
    pub fn new(file: LodFile, coarsest: &Scene) -> Self {
        let mut parents = vec![0; file.hierarchy.nodes().len()];
        file.hierarchy.nodes().iter().enumerate().for_each(|(id, node)| parents[node.children()].fill(id));
        let root = Scene::piece(coarsest.vertices().to_vec(), coarsest.triangles().to_vec(), coarsest.materials());
        let surroundings = Surroundings::new(&[], coarsest.origin());
        let loaded = Loaded { pieces: [(0, root.into())].into(), surroundings, shortfall: None };
        Self { file, parents, loaded: Mutex::new(loaded.into()) }
    }

    fn lock(&self) -> MutexGuard<'_, Arc<Loaded>> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn loaded(&self) -> Arc<Loaded> {
        self.lock().clone()
    }

    /// Says whether it has other nodes to draw.
    pub fn replace(&self, loaded: Loaded) -> bool {
        let new = Arc::new(loaded);
        let old = std::mem::replace(&mut *self.lock(), new.clone());
        !old.pieces.keys().eq(new.pieces.keys())
    }

    /// From its parent to the root.
    pub fn ancestors(&self, node: LodNodeId) -> impl Iterator<Item = LodNodeId> {
        std::iter::successors(Some(node), |&id| (id > 0).then(|| self.parents[id])).skip(1)
    }

    /// How far a ray in local space goes to the first face: of the surroundings, or else of what is drawn.
    pub fn cast_ray(&self, from: DVec3, direction: DVec3) -> Option<f64> {
        let loaded = self.loaded();
        let (scene, tree) = &*loaded.surroundings.obstacles;
        let near = tree.cast_ray(scene, from, direction).map(|hit| hit.distance);
        let direction = direction.try_normalize()?;
        let is_near = |point| loaded.surroundings.covers(point, 0.0);
        if is_near(from) && near.is_some_and(|distance| is_near(from + direction * distance)) {
            return near;
        }
        let bounds = self.file.hierarchy.nodes()[0].bounds;
        let length = from.distance(bounds.centre().as_dvec3()) + f64::from(bounds.size().length());
        let beam = Beam::new(from, direction * length, 0.0);
        let mut met: Vec<_> =
            loaded.pieces.values().filter_map(|piece| Some((beam.entry(piece.bounds(), 1.0)?, piece))).collect();
        met.sort_by(|a, b| a.0.total_cmp(&b.0));
        met.into_iter().fold(None, |first: Option<f64>, (entry, piece)| {
            if first.is_some_and(|first| first < f64::from(entry) * length) {
                return first;
            }
            let hit = Tree::new(piece, Kind::Octree, Limits::default()).cast_ray(piece, from, direction);
            hit.map(|hit| hit.distance).into_iter().chain(first).reduce(f64::min)
        })
    }
}
