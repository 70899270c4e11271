//! A model in the record container: the nodes of its tree of levels, its instanced meshes, its BSP and rooms, its
//! appearance and its textures. A model with no levels is a tree of one leaf.
//!
//! Each triangle is stored once, in its leaf. A leaf also has the scene's number for each of its vertices, so the
//! leaves can be put together into the very scene that the BSP and rooms were built on.
//!
//! A right checksum shows only that the file is as it was written, so every index is checked as well.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use glam::Affine3A;
use rayon::prelude::*;

use super::lod_file::{LodFile, NodeStore, StoredWhole, Structures, Totals, has_sound_materials};
use super::{appearance, columns, objects, textures, version_1};
use crate::formats::any_model::{ControlPoints, OpenedModel};
use crate::geometry::Aabb;
use crate::scene::lod::{HierarchicalLod, LodNodeId, LodTree, Stretch, renumber};
use crate::scene::{Instanced, Material, Mesh, Objects, Optics, Scene, StreamedTexture, Vertex};
use crate::stream::Progress;
use crate::stream::container::{self, CompiledKind};
use crate::stream::file::FileError;
use crate::stream::records::{self, Record, Records};
use crate::stream::tables::{TableReader, Tables};
use crate::visibility::indoor::{Bsp, Rooms};

// The first records. Then come the nodes, the instanced meshes, the appearance, the textures and any objects.
/// The totals, the tree, and how many vertices each node has.
const HEAD: usize = 0;
/// Which leaf each stretch of the triangles is in, and the vertices that are in none.
const ORDER: usize = 1;
/// The BSP and rooms, or nothing.
const INDOORS: usize = 2;
const FIRST_NODE: usize = 3;
/// Records are made this many at a time, and then written.
const BATCH: usize = 64;

/// All that a file holds. `levels` and `indoors` must have been built on `scene`.
#[derive(Clone, Copy)]
pub struct ModelParts<'a> {
    /// It may have no triangles.
    pub scene: &'a Scene,
    pub instanced: &'a [Instanced],
    /// Indexed by the materials.
    pub textures: &'a [StreamedTexture],
    pub optics: &'a Optics,
    pub control_points: Option<ControlPoints>,
    /// Those made when its source was read.
    pub assumptions: &'a [String],
    pub levels: Option<&'a HierarchicalLod>,
    pub indoors: Option<(&'a Bsp, &'a Rooms)>,
}

/// What the container's footer says of the model.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
struct ModelFooter {
    nodes: u32,
    instanced: u32,
    textures: u32,
    /// Of the scene at full detail.
    vertices: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_objects: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    control_points: Option<ControlPoints>,
}

impl ModelFooter {
    fn instanced_records(self) -> Range<usize> {
        let first = FIRST_NODE + self.nodes as usize;
        first..first + self.instanced as usize
    }

    fn objects_record(self) -> usize {
        self.instanced_records().end + 1 + textures::record_count(self.textures as usize)
    }
}

/// Some vertices and triangles. In a leaf, `numbers` has each vertex's index in the scene.
struct StoredMesh {
    vertices: Vec<Vertex>,
    triangles: Vec<[u32; 3]>,
    numbers: Vec<[u32; 1]>,
}

impl StoredMesh {
    fn put(vertices: &[Vertex], triangles: &[[u32; 3]], numbers: &[u32], out: &mut Vec<u8>) {
        columns::put(vertices, out);
        columns::put(triangles, out);
        columns::put(numbers.as_chunks::<1>().0, out);
    }

    fn put_part(scene: &Scene, numbers: &[u32], triangles: &[[u32; 3]], out: &mut Vec<u8>) {
        let vertices = Vec::from_iter(numbers.iter().map(|&number| scene.vertices()[number as usize]));
        Self::put(&vertices, triangles, numbers, out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { vertices: columns::take(bytes)?, triangles: columns::take(bytes)?, numbers: columns::take(bytes)? })
    }

    /// Copies it into the scene's mesh, with its triangles at these `places`.
    fn scatter(&self, places: &[Range<u32>], mesh: &mut Mesh) -> Option<()> {
        for (&vertex, &[number]) in self.vertices.iter().zip(&self.numbers) {
            *mesh.vertices.get_mut(number as usize)? = vertex;
        }
        let (mut own, number) = (self.triangles.iter(), |index: u32| Some(self.numbers.get(index as usize)?[0]));
        for place in places {
            for triangle in mesh.triangles.get_mut(place.start as usize..place.end as usize)? {
                let &[a, b, c] = own.next()?;
                *triangle = [number(a)?, number(b)?, number(c)?];
            }
        }
        (own.len() == 0 && self.vertices.len() == self.numbers.len()).then_some(())
    }
}

/// The same parts always give the same bytes.
pub fn write_compiled(path: &Path, parts: ModelParts, progress: Progress) -> Result<(), FileError> {
    let ModelParts { scene, instanced, textures, optics, control_points, assumptions, levels, indoors } = parts;
    let mut totals = Totals::of(scene);
    if totals.bounds.is_empty() {
        totals.bounds = Aabb::around([glam::Vec3::ZERO]);
    }
    let one_leaf = HierarchicalLod::one_leaf(totals.bounds, scene.all_triangles().end);
    let levels = levels.unwrap_or(&one_leaf);
    let nodes = levels.hierarchy().nodes();
    let places = Stretch::by_leaf(levels.stretches(), nodes.len()).expect("the levels are sound");
    let footer = ModelFooter {
        nodes: nodes.len() as u32,
        instanced: instanced.len() as u32,
        textures: textures.len() as u32,
        vertices: scene.vertices().len() as u32,
        has_objects: !scene.objects().names.is_empty(),
        control_points,
    };

    let encode_node = |node: LodNodeId| {
        let mut bytes = Vec::new();
        let vertices = if let Some(piece) = levels.piece(node) {
            StoredMesh::put(piece.vertices(), piece.triangles(), &[], &mut bytes);
            piece.vertices().len()
        } else {
            let own = Vec::from_iter(places[node].iter().cloned().flatten().map(|i| scene.triangles()[i as usize]));
            let (numbers, triangles) = renumber(own.into_iter());
            StoredMesh::put_part(scene, &numbers, &triangles, &mut bytes);
            numbers.len()
        };
        (Record::new(FIRST_NODE + node, bytes), vertices as u32)
    };
    let appearance_record = footer.instanced_records().end;
    let count = footer.objects_record() + usize::from(footer.has_objects);
    records::write_as(CompiledKind::Model, path, count, None, |writer| {
        let mut vertex_counts = Vec::new();
        for first in (0..nodes.len()).step_by(BATCH) {
            progress(first as f32 / nodes.len() as f32);
            let batch = (first..nodes.len().min(first + BATCH)).into_par_iter();
            let (records, vertices): (Vec<_>, Vec<_>) = batch.map(encode_node).unzip();
            writer.put(records)?;
            vertex_counts.extend(vertices);
        }
        let head = Tables::default().with_value(totals).with(nodes).with(&vertex_counts);
        let indoors = indoors.map(|(bsp, rooms)| bsp.tables().and(rooms.tables())).unwrap_or_default();
        writer.put(vec![
            Record::new(HEAD, head.to_vec()),
            Record::new(ORDER, encode_order(scene, levels.stretches())),
            Record::new(INDOORS, indoors.to_vec()),
        ])?;
        for (number, instanced) in footer.instanced_records().zip(instanced) {
            progress(1.0);
            writer.put(vec![Record::new(number, encode_instanced(instanced))])?;
        }
        writer.put(vec![Record::new(appearance_record, appearance::encode(scene, optics, assumptions))])?;
        textures::write(writer, appearance_record + 1, textures, &|_| progress(1.0))?;
        if footer.has_objects {
            writer.put(vec![Record::new(footer.objects_record(), objects::encode(scene.objects(), instanced))])?;
        }
        Ok(footer)
    })
}

/// Vertices that no triangle uses are kept, since the grid that the triangles are sorted in covers them too.
fn encode_order(scene: &Scene, stretches: &[Stretch]) -> Vec<u8> {
    let mut is_used = vec![false; scene.vertices().len()];
    scene.triangles().as_flattened().iter().for_each(|&index| is_used[index as usize] = true);
    let unused = Vec::from_iter((0..is_used.len() as u32).filter(|&index| !is_used[index as usize]));
    let mut bytes = Vec::new();
    columns::put::<[u32; 2]>(bytemuck::cast_slice(stretches), &mut bytes);
    StoredMesh::put_part(scene, &unused, &[], &mut bytes);
    bytes
}

fn encode_instanced(Instanced { mesh, transforms, .. }: &Instanced) -> Vec<u8> {
    let mut bytes = Vec::new();
    StoredMesh::put(mesh.vertices(), mesh.triangles(), &[], &mut bytes);
    columns::put(&Vec::from_iter(transforms.iter().map(|it| it.to_cols_array().map(f32::to_bits))), &mut bytes);
    bytes
}

fn decode_instanced(mut bytes: &[u8], materials: &[Material]) -> Option<Instanced> {
    let StoredMesh { vertices, triangles, .. } = StoredMesh::take(&mut bytes)?;
    let (count, mesh) = (triangles.len(), Scene::piece(vertices, triangles, materials));
    let transforms = columns::take::<[u32; 12]>(&mut bytes)?.into_iter();
    let transforms = Vec::from_iter(transforms.map(|bits| Affine3A::from_cols_array(&bits.map(f32::from_bits))));
    let is_sound = mesh.triangles().len() == count
        && has_sound_materials(&mesh)
        && transforms.iter().all(|it| it.is_finite() && it.matrix3.as_dmat3().determinant() > 0.0);
    is_sound.then_some(Instanced { mesh, transforms, objects: Default::default() })
}

/// A file of any version. One with no levels of detail is read whole. Of the textures, no more is read than fits in
/// `texture_bytes`.
pub fn read_compiled(path: &Path, texture_bytes: usize) -> Result<OpenedModel, FileError> {
    container::expect_kind(path, CompiledKind::Model)?;
    if container::compiled_version(path)? == 1 {
        return version_1::read(path);
    }
    let records = Arc::new(Records::open_as(CompiledKind::Model, path)?);
    let most_rows = records.check_index()?.saturating_mul(columns::MOST_ROWS_A_BYTE as u64);
    let footer = records.content(|footer: &ModelFooter| {
        (footer.instanced_records().end as u64) < records.count() && u64::from(footer.vertices) <= most_rows
    })?;
    let (totals, hierarchy, vertex_counts) = records.read_part(HEAD, "its head", |bytes| {
        let source = &mut TableReader(&bytes);
        let (totals, hierarchy): (Totals, _) = (source.value()?, LodTree::new(source.table()?)?);
        let vertex_counts = source.table::<u32>()?;
        let is_sound = totals.bounds.size().is_finite()
            && totals.triangles <= most_rows
            && [hierarchy.nodes().len(), vertex_counts.len()] == [footer.nodes as usize; 2];
        is_sound.then_some((totals, hierarchy, vertex_counts))
    })?;
    let appearance_record = footer.instanced_records().end;
    let (appearance, assumptions, optics) = appearance::read(&records, appearance_record, footer.textures as usize)?;
    let textures = textures::read(&records, appearance_record + 1, footer.textures as usize, texture_bytes)?;
    let instanced = footer.instanced_records().into_par_iter().enumerate().map(|(index, number)| {
        let part = format_args!("instanced mesh {index}");
        records.read_part(number, part, |bytes| decode_instanced(&bytes, &appearance.materials))
    });
    let mut instanced = instanced.collect::<Result<Vec<_>, _>>()?;
    let mut objects = Objects::default();
    if footer.has_objects {
        let decode = |bytes: Vec<u8>| objects::decode(&bytes, totals.triangles, &mut instanced);
        objects = records.read_part(footer.objects_record(), "its objects", decode)?;
    }
    let names = Objects { names: objects.names.clone(), ..Objects::default() };

    let mesh_bytes = |vertices: u32, triangles: u64| u64::from(vertices) * size_of::<Vertex>() as u64 + triangles * 12;
    let nodes = hierarchy.nodes().iter().zip(vertex_counts);
    let node_bytes = nodes.map(|(node, vertices)| mesh_bytes(vertices, node.triangles.into())).collect();
    let scene_bytes = mesh_bytes(footer.vertices, totals.triangles) + records.length(INDOORS)?;
    let store = Box::new(NodeRecords { records, footer, triangles: totals.triangles as usize, objects });
    let file = LodFile::new(path, totals, hierarchy, &appearance, store, node_bytes, scene_bytes);
    let mut opened = file.into_model(appearance, assumptions)?;
    if opened.file.is_some() {
        // The coarsest level's triangles are no object's, but instances are.
        opened.model.scene = opened.model.scene.with_objects(names);
    }
    Ok(OpenedModel { instanced, textures, optics, control_points: footer.control_points, ..opened })
}

struct NodeRecords {
    records: Arc<Records>,
    footer: ModelFooter,
    triangles: usize,
    objects: Objects,
}

impl NodeRecords {
    fn read<T>(&self, node: LodNodeId, then: impl FnOnce(StoredMesh) -> Option<T>) -> Result<T, FileError> {
        let part = format_args!("node {node}");
        self.records.read_part(FIRST_NODE + node, part, |bytes| then(StoredMesh::take(&mut &bytes[..])?))
    }
}

impl NodeStore for NodeRecords {
    fn node(&self, node: LodNodeId) -> Result<(Vec<Vertex>, Vec<[u32; 3]>), FileError> {
        self.read(node, |stored| Some((stored.vertices, stored.triangles)))
    }

    fn whole(&self, appearance: Mesh) -> Result<StoredWhole, FileError> {
        let vertices = bytemuck::zeroed_vec(self.footer.vertices as usize);
        let mut mesh = Mesh { vertices, triangles: vec![[0; 3]; self.triangles], ..appearance };
        let (stretches, places) = self.records.read_part(ORDER, "the order of its triangles", |bytes| {
            let bytes = &mut &bytes[..];
            let stretches: Vec<Stretch> = bytemuck::cast_vec(columns::take::<[u32; 2]>(bytes)?);
            StoredMesh::take(bytes)?.scatter(&[], &mut mesh)?;
            Stretch::by_leaf(&stretches, self.footer.nodes as usize).map(|places| (stretches, places))
        })?;
        let mesh = Mutex::new(mesh);
        let leaves = places.par_iter().enumerate().filter(|(_, places)| !places.is_empty());
        leaves
            .try_for_each(|(leaf, places)| self.read(leaf, |stored| stored.scatter(places, &mut *mesh.lock().ok()?)))?;
        let scene = Scene::in_order(mesh.into_inner().unwrap_or_else(PoisonError::into_inner))
            .filter(has_sound_materials)
            .ok_or_else(|| container::damaged(&self.records.path, "its triangles are not valid"))?
            .with_objects(self.objects.clone());
        let structures = self
            .records
            .read_part(INDOORS, "its BSP and rooms", |bytes| Structures::indoors(&mut TableReader(&bytes), &scene))?;
        Ok(StoredWhole { scene, stretches, structures })
    }
}
