//! Triangles and materials.
//!
//! A [`Scene`] sorts its triangles once: by pass, then in Morton order, cut into small clusters. Every
//! culling mode selects ranges of that one order, so the GPU's buffers never change.

mod cluster;
mod cut;
mod instance;
pub(crate) mod lod;
mod material;
mod mesh;
pub(crate) mod mips;
mod normals;
mod objects;
mod optics;
#[cfg(test)]
pub(crate) mod samples;
mod streamed_texture;
#[cfg(test)]
mod tests;

use std::ops::Range;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

pub(crate) use cluster::Cluster;
pub(crate) use instance::Instanced;
pub use material::{AlphaMode, Material, Pass, Texture, Wrap};
pub(crate) use material::{linear_from_srgb, srgb_from_linear};
pub use mesh::{Mesh, Normal, Vertex};
pub(crate) use objects::{ObjectId, ObjectRuns, Objects};
pub(crate) use optics::{Map, Optics, Pbr, PunctualLight};
pub(crate) use streamed_texture::{Magnification, RowSink, StreamedTexture, TextureSource};

use crate::geometry::Aabb;
use crate::geometry::morton::MortonGrid;

/// A [`Mesh`] with its triangles sorted, ready to cull and to collide with.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    mesh: Mesh,
    grid: MortonGrid,
    clusters: Vec<Cluster>,
    passes: [Range<u32>; 4],
    bounds: Aabb,
    objects: Objects,
}

impl Scene {
    /// Sorts the triangles. Those with no area, or with a vertex or material that doesn't exist, are skipped and
    /// counted. A scene's own mesh keeps its order, so triangle numbers that were stored with it stay good.
    pub fn new(mesh: Mesh) -> Self {
        Self::of_objects(mesh, Objects::default())
    }

    /// `objects` number the mesh's triangles as they are before the sort.
    pub(crate) fn of_objects(mut mesh: Mesh, objects: Objects) -> Self {
        cluster::Arrangement::of(&mut mesh, objects).apply(mesh)
    }

    /// `None` unless the mesh is a scene's own, so that no triangle is skipped or moved.
    pub(crate) fn in_order(mut mesh: Mesh) -> Option<Self> {
        let count = mesh.triangles.len();
        let arrangement = cluster::Arrangement::of(&mut mesh, Objects::default());
        (mesh.triangles.len() == count && arrangement.moves_nothing()).then(|| arrangement.apply(mesh))
    }

    /// Flat-shaded, in the default material.
    pub fn from_triangles(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Self {
        let mut mesh = Mesh { materials: vec![Material::default()], ..Mesh::default() };
        triangles.into_iter().for_each(|corners| mesh.add_triangle(corners, 0));
        Self::new(mesh)
    }

    /// One scene with each of these where it stands in the world, about the first one's origin.
    pub fn merge(mut scenes: Vec<Self>) -> Self {
        if scenes.len() == 1 {
            return scenes.remove(0);
        }
        let merged = scenes.into_iter().map(Self::into_parts).reduce(|(mut all, mut all_objects), (mesh, objects)| {
            all_objects.append(all.triangles.len(), &objects);
            all.append(mesh);
            (all, all_objects)
        });
        let (mesh, objects) = merged.unwrap_or_default();
        Self::of_objects(mesh, objects)
    }

    /// With its triangles in the scene's order.
    pub fn mesh(&self) -> &Mesh {
        &self.mesh
    }

    /// To change it, and make a scene of it again.
    pub fn into_mesh(self) -> Mesh {
        self.mesh
    }

    pub(crate) fn into_parts(self) -> (Mesh, Objects) {
        (self.mesh, self.objects)
    }

    pub(crate) fn objects(&self) -> &Objects {
        &self.objects
    }

    /// `objects` number the triangles in the scene's own order.
    pub(crate) fn with_objects(self, objects: Objects) -> Self {
        Self { objects, ..self }
    }

    /// A position in the world is this plus a local one.
    pub fn origin(&self) -> DVec3 {
        self.mesh.origin
    }

    /// Moves the scene. Trees are in local space, so they stay good.
    pub fn set_origin(&mut self, origin: DVec3) {
        self.mesh.origin = origin;
    }

    /// In local space.
    pub fn vertices(&self) -> &[Vertex] {
        &self.mesh.vertices
    }

    /// Each as three indices of the vertices. Culling modes answer with ranges of these.
    pub fn triangles(&self) -> &[[u32; 3]] {
        &self.mesh.triangles
    }

    /// As the vertices number them.
    pub fn materials(&self) -> &[Material] {
        &self.mesh.materials
    }

    /// As the materials number them.
    pub fn textures(&self) -> &[Texture] {
        &self.mesh.textures
    }

    /// They cover the triangles in order, and none spans two passes.
    pub(crate) fn clusters(&self) -> &[Cluster] {
        &self.clusters
    }

    /// The box of each cluster that `range` reaches, with its triangles in the range.
    pub(crate) fn clusters_in(&self, range: Range<u32>) -> impl Iterator<Item = (Aabb, Range<u32>)> {
        let first = self.clusters.partition_point(|cluster| cluster.triangles().end <= range.start);
        let clusters = self.clusters[first..].iter().map(|cluster| (cluster.bounds, cluster.triangles()));
        let clipped = clusters.map(move |(bounds, own)| (bounds, own.start.max(range.start)..own.end.min(range.end)));
        clipped.take_while(|(_, triangles)| !triangles.is_empty())
    }

    /// The grid that the clusters' cells belong to.
    pub(crate) fn grid(&self) -> MortonGrid {
        self.grid
    }

    /// The range that no culling would give.
    pub fn all_triangles(&self) -> Range<u32> {
        0..self.mesh.triangles.len() as u32
    }

    /// The triangles that are drawn in one way, which lie together.
    pub fn pass(&self, pass: Pass) -> Range<u32> {
        self.passes[pass as usize].clone()
    }

    /// In local space.
    #[inline]
    pub fn corners(&self, triangle: u32) -> [Vec3; 3] {
        let [a, b, c] = self.mesh.triangles[triangle as usize];
        let position = |index: u32| self.mesh.vertices[index as usize].position;
        [position(a), position(b), position(c)]
    }

    /// That of its first corner.
    pub fn material_of(&self, triangle: u32) -> &Material {
        let [first, ..] = self.mesh.triangles[triangle as usize];
        &self.mesh.materials[self.mesh.vertices[first as usize].material as usize]
    }

    /// In local space. Empty if there are no triangles.
    pub fn bounds(&self) -> Aabb {
        self.bounds
    }

    /// The lowest and the highest corner.
    pub fn world_bounds(&self) -> [DVec3; 2] {
        [self.bounds.min, self.bounds.max].map(|corner| self.origin() + corner.as_dvec3())
    }

    /// Square metres, counting one side of each face.
    pub fn area(&self) -> f64 {
        let area = |triangle| {
            let [a, b, c] = self.corners(triangle).map(|corner| corner.as_dvec3());
            (b - a).cross(c - a).length() * 0.5
        };
        // Summed in fixed parts, so that the last digits don't depend on the threads.
        let parts: Vec<f64> = self.clusters.par_iter().map(|cluster| cluster.triangles().map(area).sum()).collect();
        parts.iter().sum()
    }

    /// How many faces were skipped for having no area.
    pub fn degenerate_faces(&self) -> usize {
        self.mesh.degenerate
    }
}
