//! The groups of nodes made into one baked mesh, and a mesh with its transforms for each group that stays instanced.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{DAffine3, DMat4, DVec3};
use rayon::prelude::*;

use super::bake::PlacedPrimitive;
use super::buffers::Buffers;
use super::groups::NodeGroup;
use super::materials::MaterialTable;
use super::nodes::SceneGraph;
use super::objects::NodeObjects;
use super::pose::{self, Pose};
use super::primitive::PrimitiveReader;
use super::{BATCH, in_node, instances};
use crate::formats::FileError;
use crate::formats::model::instancing::InstanceSorter;
use crate::formats::model::{Flaw, Notes, RawMesh};
use crate::scene::Mesh;
use crate::stream::Progress;

/// Of each node, to find where the model is.
const SAMPLE_INSTANCES: usize = 1024;

/// A primitive, with the node to name if it turns out to be broken.
type Part<'a> = (usize, PlacedPrimitive<'a>);

pub struct GltfAssembler<'a> {
    pub path: &'a Path,
    pub graph: &'a SceneGraph,
    pub buffers: &'a Buffers<'a>,
    pub progress: Progress<'a>,
}

impl GltfAssembler<'_> {
    /// The baked mesh has the materials and textures of them all.
    pub fn build(&self, groups: &[NodeGroup], notes: &mut Notes) -> Result<RawMesh, FileError> {
        let skins = self.skins(notes);
        let mut materials = MaterialTable::new(self.path, self.buffers.document);
        let mut objects = NodeObjects::new(self.buffers.document, self.graph);
        let mut baked = Vec::new();
        let mut prototypes = Vec::new();
        for (group, primitives) in groups.iter().zip(self.open_primitives(groups)) {
            let node = group.nodes[0];
            let joints = group.skin.and_then(|skin| skins.get(skin)).map_or(&[][..], Vec::as_slice);
            let places = if group.is_instanced { [DAffine3::IDENTITY].into() } else { self.places(group)? };
            let place = |primitive: Result<_, Flaw>| {
                let primitive = primitive?;
                let pose = Pose::new(&primitive, group.morph_weights, joints)?;
                let binding = materials.binding(primitive.json, notes);
                Ok((node, PlacedPrimitive::new(primitive, pose, binding, places.clone())?))
            };
            let parts: Vec<_> =
                primitives.into_iter().map(place).collect::<Result<_, _>>().map_err(self.broken(node))?;
            if group.is_instanced {
                let origin = Mesh::origin_for(self.rough_bounds(&parts)?.into_iter());
                prototypes.push((group, self.bake(parts, origin, &|_| (self.progress)(0.2))?));
            } else {
                parts.iter().for_each(|(_, part)| objects.add_baked(group, part.triangle_count()));
                baked.extend(parts);
            }
        }

        let mut extremes = self.rough_bounds(&baked)?;
        for (group, prototype) in &prototypes {
            extremes.extend(self.rough_bounds_of_instances(group, prototype)?);
        }
        let origin = Mesh::origin_for(extremes.into_iter());
        let mut instanced = Vec::new();
        let mut degenerate = 0;
        for (group, prototype) in prototypes {
            let mut sorter = InstanceSorter::new(prototype, origin, group.copies);
            self.for_each_place(group, usize::MAX, |node, place| sorter.add(place, objects.of(node)))?;
            instanced.extend(sorter.finish(&mut degenerate));
        }
        let mut mesh = Mesh { degenerate, ..self.bake(baked, origin, &|part| (self.progress)(0.2 + 0.5 * part))? };
        materials.finish(self.buffers, &mut mesh, notes);
        Ok(RawMesh { mesh, instanced, objects: objects.finish(), ..RawMesh::default() })
    }

    fn broken(&self, node: usize) -> impl Fn(Flaw) -> FileError {
        move |cause| in_node(self.path, self.buffers.document, node, cause)
    }

    /// The joints of each skin. One that is broken has none, and a warning if it is shown.
    fn skins(&self, notes: &mut Notes) -> Vec<Vec<DMat4>> {
        let document = self.buffers.document;
        let skins: Vec<_> = document.skins.iter().map(|skin| pose::joints(skin, self.graph, self.buffers)).collect();
        for &(node, _) in &self.graph.shown {
            if let Some(Err(cause)) = document.nodes[node].skin.and_then(|skin| skins.get(skin.0)) {
                notes.warn(self.broken(node)(format!("its skin is left out: {cause}")));
            }
        }
        skins.into_iter().map(Result::unwrap_or_default).collect()
    }

    /// Every outcome is kept, so that the error which is reported doesn't depend on the threads.
    fn open_primitives<'s>(&'s self, groups: &[NodeGroup<'s>]) -> Vec<Vec<Result<PrimitiveReader<'s>, Flaw>>> {
        let open = |&header| {
            (self.progress)(0.0);
            PrimitiveReader::open(header, self.buffers)
        };
        groups.par_iter().map(|group| group.primitives.par_iter().map(open).collect()).collect()
    }

    /// Visits at most about `limit` places of each node, with the node's number.
    fn for_each_place(
        &self,
        group: &NodeGroup,
        limit: usize,
        mut visit: impl FnMut(usize, DAffine3),
    ) -> Result<(), FileError> {
        let mut visited = 0;
        for &node in &group.nodes {
            let json = &self.buffers.document.nodes[node];
            let step = instances::count(json, self.buffers.document).map_err(self.broken(node))? / limit + 1;
            let counted = |place| {
                visit(node, place);
                visited += 1;
                if visited % BATCH == 0 {
                    (self.progress)(0.2);
                }
            };
            instances::for_each_place(json, self.graph.place(node), self.buffers, step, counted)
                .map_err(self.broken(node))?;
        }
        Ok(())
    }

    fn places(&self, group: &NodeGroup) -> Result<Arc<[DAffine3]>, FileError> {
        let mut places = Vec::new();
        self.for_each_place(group, usize::MAX, |_, place| places.push(place))?;
        Ok(places.into())
    }

    fn rough_bounds(&self, parts: &[Part]) -> Result<Vec<DVec3>, FileError> {
        let bounds: Vec<_> =
            parts.par_iter().map(|(node, part)| part.rough_bounds().map_err(self.broken(*node))).collect();
        bounds.into_iter().collect::<Result<Vec<_>, _>>().map(Vec::into_flattened)
    }

    fn rough_bounds_of_instances(&self, group: &NodeGroup, prototype: &Mesh) -> Result<[DVec3; 2], FileError> {
        let [mut min, mut max] = [DVec3::INFINITY, DVec3::NEG_INFINITY];
        self.for_each_place(group, SAMPLE_INSTANCES, |_, place| {
            let position = place.transform_point3(prototype.origin);
            if position.is_finite() {
                min = min.min(position);
                max = max.max(position);
            }
        })?;
        Ok([min, max])
    }

    fn bake(&self, parts: Vec<Part>, origin: DVec3, progress: Progress) -> Result<Mesh, FileError> {
        let total = parts.iter().map(|(_, part)| part.vertex_count()).sum();
        let mut mesh = Mesh { origin, vertices: bytemuck::zeroed_vec(total), ..Mesh::default() };
        let done = AtomicUsize::new(0);
        let report = |count| progress((done.fetch_add(count, Ordering::Relaxed) + count) as f32 / total as f32);
        let mut first = 0;
        for (node, part) in parts {
            let count = part.vertex_count();
            part.write_vertices(origin, &mut mesh.vertices[first..][..count], &report).map_err(self.broken(node))?;
            part.write_triangles(first, &mut mesh.triangles);
            first += count;
        }
        Ok(mesh)
    }
}
