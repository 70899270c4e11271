//! An open compiled model of any version, to be read whole or a node at a time.

use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::formats::Model;
use crate::formats::any_model::OpenedModel;
use crate::geometry::Aabb;
use crate::scene::lod::{HierarchicalLod, LodNodeId, LodTree, Stretch};
use crate::scene::{Material, Mesh, Scene, Vertex};
use crate::stream::container;
use crate::stream::file::FileError;
use crate::stream::tables::TableReader;
use crate::visibility::indoor::{Bsp, Rooms};

/// Of a model at full detail.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    pub triangles: u64,
    /// Square metres.
    pub area: f64,
    /// In local space.
    pub bounds: Aabb,
}

impl Totals {
    pub fn of(scene: &Scene) -> Self {
        Self { triangles: scene.triangles().len() as u64, area: scene.area(), bounds: scene.bounds() }
    }
}

/// The acceleration structures that have been built on a scene.
#[derive(Clone, Debug, Default)]
pub struct Structures {
    pub bsp: Option<Bsp>,
    pub rooms: Option<Rooms>,
    pub levels: Option<HierarchicalLod>,
}

impl Structures {
    /// A BSP and rooms, or neither, from all that is left of `source`.
    pub(super) fn indoors(source: &mut TableReader, scene: &Scene) -> Option<Self> {
        if source.0.is_empty() {
            return Some(Self::default());
        }
        let (bsp, rooms) = (Bsp::from_tables(source, scene)?, Rooms::from_tables(source, scene)?);
        source.0.is_empty().then_some(Self { bsp: Some(bsp), rooms: Some(rooms), levels: None })
    }
}

/// Where one version of the format keeps the triangles.
pub(super) trait NodeStore: Send + Sync {
    /// Its vertices and triangles, unchecked.
    fn node(&self, node: LodNodeId) -> Result<(Vec<Vertex>, Vec<[u32; 3]>), FileError>;

    /// Gives `appearance` the vertices and triangles of full detail.
    fn whole(&self, appearance: Mesh) -> Result<StoredWhole, FileError>;
}

pub(super) struct StoredWhole {
    pub scene: Scene,
    pub stretches: Vec<Stretch>,
    /// With no levels yet.
    pub structures: Structures,
}

/// An open file, of which only the head has been read.
pub struct LodFile {
    /// Not counting instanced meshes.
    pub totals: Totals,
    pub hierarchy: LodTree,
    path: PathBuf,
    materials: Vec<Material>,
    store: Box<dyn NodeStore>,
    /// Of each node's vertices and triangles, once they are read.
    node_bytes: Vec<u64>,
    /// Of the scene's, with its BSP and rooms.
    scene_bytes: u64,
}

impl LodFile {
    pub(super) fn new(
        path: &Path,
        totals: Totals,
        hierarchy: LodTree,
        appearance: &Mesh,
        store: Box<dyn NodeStore>,
        node_bytes: Vec<u64>,
        scene_bytes: u64,
    ) -> Self {
        let materials = appearance.materials.clone();
        Self { totals, hierarchy, path: path.into(), materials, store, node_bytes, scene_bytes }
    }

    /// Reads the coarsest level, or the whole model if it has no levels.
    pub(super) fn into_model(self, appearance: Mesh, assumptions: Vec<String>) -> Result<OpenedModel, FileError> {
        if self.hierarchy.nodes()[0].is_leaf() {
            let StoredWhole { scene, structures, .. } = self.store.whole(appearance)?;
            return Ok(opened(&self.path, scene, assumptions, structures));
        }
        let coarsest = self.piece(0)?.standing_for(appearance, self.totals.bounds);
        let model = opened(&self.path, coarsest, assumptions, Structures::default());
        Ok(OpenedModel { file: Some(self), ..model })
    }

    pub fn piece(&self, node: LodNodeId) -> Result<Scene, FileError> {
        let (vertices, triangles) = self.store.node(node)?;
        let piece = Scene::piece(vertices, triangles, &self.materials);
        if piece.all_triangles().end == self.hierarchy.nodes()[node].triangles && has_sound_materials(&piece) {
            Ok(piece)
        } else {
            Err(container::damaged(&self.path, format!("node {node} is not valid")))
        }
    }

    /// What a node takes in memory, on the CPU and the GPU together.
    pub fn piece_bytes(&self, node: LodNodeId) -> usize {
        self.geometry_bytes(node) + size_of_val(self.materials.as_slice())
    }

    /// What [`Self::whole`] gives takes this much.
    pub fn whole_bytes(&self) -> usize {
        let simplified = self.hierarchy.nodes().iter().enumerate().filter(|(_, node)| !node.is_leaf());
        let levels = simplified.map(|(node, _)| self.geometry_bytes(node));
        levels.fold(resident_bytes(self.scene_bytes, self.totals.triangles), usize::saturating_add)
    }

    fn geometry_bytes(&self, node: LodNodeId) -> usize {
        resident_bytes(self.node_bytes[node], self.hierarchy.nodes()[node].triangles.into())
    }

    /// Replaces the `coarsest` level with the model at full detail, and reads its structures.
    pub fn whole(&self, coarsest: Scene) -> Result<(Scene, Structures), FileError> {
        let StoredWhole { scene, stretches, structures } = self.store.whole(coarsest.into_mesh())?;
        let nodes = self.hierarchy.nodes().par_iter().enumerate();
        let pieces = nodes.map(|(id, node)| if node.is_leaf() { Ok(None) } else { self.piece(id).map(Some) });
        let levels =
            HierarchicalLod::from_parts(&scene, self.hierarchy.clone(), pieces.collect::<Result<_, _>>()?, stretches)
                .ok_or_else(|| container::damaged(&self.path, "its levels of detail are not valid"))?;
        Ok((scene, Structures { levels: Some(levels), ..structures }))
    }
}

pub(super) fn opened(path: &Path, scene: Scene, assumptions: Vec<String>, structures: Structures) -> OpenedModel {
    OpenedModel { structures, ..Model { assumptions, files: vec![path.into()], ..scene.into() }.into() }
}

/// A mesh is held on the CPU and on the GPU, and has clusters.
fn resident_bytes(mesh_bytes: u64, triangles: u64) -> usize {
    const CLUSTER_BYTES_A_TRIANGLE: u64 = 5;
    mesh_bytes.saturating_mul(2).saturating_add(triangles.saturating_mul(CLUSTER_BYTES_A_TRIANGLE)) as usize
}

pub(super) fn has_sound_materials(scene: &Scene) -> bool {
    scene.triangles().par_iter().with_min_len(1 << 15).all(|corners| {
        let [a, b, c] = corners.map(|index| scene.vertices()[index as usize].material);
        a == b && b == c
    })
}
