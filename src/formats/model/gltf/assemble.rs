//! The meshes that are shown, measured first and then joined into one, with their nodes' transforms baked in.

use std::path::Path;

use glam::{DAffine3, DMat4, DVec3, Vec2, Vec4, Vec4Swizzles};

use super::ADVICE;
use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::Document;
use super::materials::{MaterialBinding, MaterialTable};
use super::nodes::SceneGraph;
use super::pose::{self, MeshNode, Pose};
use super::primitive::{Faces, PrimitiveHeader, PrimitiveReader};
use crate::formats::FileError;
use crate::formats::model::{Cause, MAX_ELEMENTS, Notes, quoted, too_large};
use crate::scene::{Mesh, Normal, Vertex, srgb_from_linear};

pub struct GltfAssembler<'a> {
    path: &'a Path,
    document: &'a Document,
    graph: SceneGraph,
    /// The primitives with faces, for each mesh in the layout's order.
    headers: Vec<Vec<PrimitiveHeader<'a>>>,
    triangles: usize,
    /// At most.
    vertices: usize,
}

impl<'a> GltfAssembler<'a> {
    /// From the JSON alone, since a small file can repeat a large mesh very often.
    pub fn measure(path: &'a Path, document: &'a Document, notes: &mut Notes) -> Result<Self, FileError> {
        let graph = SceneGraph::new(document).map_err(|(node, fault)| in_node(path, document, node, fault))?;
        let (mut headers, mut triangles, mut vertices) = (Vec::new(), 0_usize, 0_usize);
        for (&mesh, nodes) in &graph.instances {
            let mut own = Vec::new();
            for json in &document.meshes[mesh].primitives {
                match PrimitiveHeader::new(json, document).map_err(|fault| in_node(path, document, nodes[0], fault))? {
                    Some(header) if header.triangles == 0 => {}
                    Some(header) => {
                        triangles = triangles.saturating_add(header.triangles.saturating_mul(nodes.len()));
                        vertices = vertices.saturating_add(header.vertices.saturating_mul(nodes.len()));
                        own.push(header);
                    }
                    None => notes.warn(FileError::new(path, "its points and lines are not drawn")),
                }
            }
            headers.push(own);
        }
        if triangles.max(vertices) > MAX_ELEMENTS {
            return Err(too_large(path));
        }
        Ok(Self { path, document, graph, headers, triangles, vertices })
    }

    pub fn build(&self, buffers: &Buffers, notes: &mut Notes, progress: &dyn Fn(f32)) -> Result<Mesh, FileError> {
        let broken = |node: usize| move |fault| in_node(self.path, self.document, node, fault);
        let skins = self.skins(buffers, notes);
        let (mut parts, mut span) = (Vec::new(), [DVec3::INFINITY, DVec3::NEG_INFINITY]);
        for ((&mesh, nodes), headers) in self.graph.instances.iter().zip(&self.headers) {
            let primitives = headers.iter().map(|&header| PrimitiveReader::new(header, buffers));
            let primitives: Vec<_> = primitives.collect::<Result<_, _>>().map_err(broken(nodes[0]))?;
            let instances = self.instances(mesh, nodes, &skins);
            for (primitive, instance) in primitives.iter().flat_map(|one| instances.iter().map(move |at| (one, at))) {
                let pose = Pose::new(primitive, instance).map_err(broken(instance.node))?;
                let samples =
                    primitive.sample_vertices().map(|vertex| pose.place(vertex).0).filter(|at| at.is_finite());
                span = samples.fold(span, |[min, max], at| [min.min(at), max.max(at)]);
            }
            parts.push((primitives, instances));
        }

        let mut mesh = Mesh { origin: Mesh::origin_for(span.into_iter()), ..Mesh::default() };
        mesh.triangles.reserve(self.triangles);
        mesh.vertices.reserve(self.vertices);
        let (mut material_table, mut faces) = (MaterialTable::new(self.path, self.document), Faces::default());
        for (primitives, instances) in &parts {
            for primitive in primitives {
                let (binding, in_first) = (material_table.binding(primitive, notes), broken(instances[0].node));
                let uvs = primitive.attribute(&primitive.json.attributes, &format!("TEXCOORD_{}", binding.uv_set), 2);
                let paint =
                    SurfaceAttributes { binding, uvs: uvs.map_err(in_first)?, colours: primitive.colours.as_ref() };
                primitive.list_faces(&mut faces).map_err(in_first)?;
                for instance in instances {
                    add(&mut mesh, &faces, &Pose::new(primitive, instance).map_err(broken(instance.node))?, &paint);
                    progress(mesh.triangles.len() as f32 / self.triangles as f32);
                }
            }
        }
        material_table.finish(buffers, &mut mesh, notes);
        Ok(mesh)
    }

    /// The joints of each skin. One that is broken has none, and a warning if it is shown.
    fn skins(&self, buffers: &Buffers, notes: &mut Notes) -> Vec<Vec<DMat4>> {
        let skins: Vec<_> = self.document.skins.iter().map(|skin| pose::joints(skin, &self.graph, buffers)).collect();
        for &node in self.graph.instances.values().flatten() {
            if let Some(Err(fault)) = self.document.nodes[node].skin.and_then(|skin| skins.get(skin.0)) {
                notes.warn(in_node(self.path, self.document, node, format!("its skin is left out: {fault}")));
            }
        }
        skins.into_iter().map(Result::unwrap_or_default).collect()
    }

    fn instances<'s>(&self, mesh: usize, nodes: &[usize], skins: &'s [Vec<DMat4>]) -> Vec<MeshNode<'s>> {
        let morphs = pose::morphs(self.document.meshes[mesh].weights.as_deref().unwrap_or_default());
        let instance = |&node: &usize| {
            let json = &self.document.nodes[node];
            MeshNode {
                node,
                world_from_local: self.graph.places[node].unwrap_or(DAffine3::IDENTITY),
                morphs: json.weights.as_deref().map_or_else(|| morphs.clone(), pose::morphs),
                joints: json.skin.and_then(|skin| skins.get(skin.0)).map_or(&[], Vec::as_slice),
            }
        };
        nodes.iter().map(instance).collect()
    }
}

/// All that a primitive's vertices have alike in every instance.
struct SurfaceAttributes<'a> {
    binding: MaterialBinding,
    uvs: Option<AccessorReader<'a>>,
    colours: Option<&'a AccessorReader<'a>>,
}

fn add(mesh: &mut Mesh, faces: &Faces, pose: &Pose, SurfaceAttributes { binding, uvs, colours }: &SurfaceAttributes) {
    let (first, origin) = (mesh.vertices.len() as u32, mesh.origin);
    let to_bytes =
        |linear: Vec4| (linear.xyz().map(srgb_from_linear).extend(linear.w) * 255.0 + 0.5).to_array().map(|c| c as u8);
    mesh.vertices.extend(faces.vertices.iter().map(|&vertex| vertex as usize).map(|vertex| {
        let (position, normal) = pose.place(vertex);
        let uv =
            binding.uv_transform.transform_point2(uvs.as_ref().map_or(Vec2::ZERO, |uvs| uvs.vec3(vertex).truncate()));
        Vertex {
            position: (position - origin).as_vec3(),
            normal: normal.map_or(Normal::MISSING, |normal| Normal::new(normal.as_vec3())),
            uv: if uv.is_finite() { uv } else { Vec2::ZERO },
            colour: colours.map_or([255; 4], |colours| to_bytes(colours.vec4(vertex))),
            material: binding.material,
        }
    }));
    let order = if pose.is_mirrored() { [0, 2, 1] } else { [0, 1, 2] };
    mesh.triangles.extend(faces.triangles.iter().map(|triangle| order.map(|corner| first + triangle[corner])));
}

fn in_node(path: &Path, document: &Document, node: usize, fault: Cause) -> FileError {
    let name = document.nodes.get(node).and_then(|node| node.name.as_ref()).map(|name| format!(" {}", quoted(name)));
    FileError::new(path, fault).at(format!("node {node}{}", name.unwrap_or_default())).advise(ADVICE)
}
