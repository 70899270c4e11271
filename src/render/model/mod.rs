//! Draws models: ranges of their meshes' triangles, once or as instances.

mod materials;
mod occlusion;

use std::ops::Range;
use std::sync::Arc;

use glam::{Affine3, DVec3, Vec3};
use wgpu::BufferUsages;

use self::materials::Materials;
use self::occlusion::OcclusionCuller;
#[cfg(test)]
pub(super) use self::occlusion::SHADER as FARTHEST_SHADER;
use super::cache::GpuCache;
use super::gpu::{Gpu, UNIFORM};
use super::pipeline::{Phase, Pipelines, PolygonMode, Variant, edges, shader};
use super::recording::{DrawState, Recording};
use crate::config::Draw;
use crate::scene::{Pass, Scene, Vertex};
use crate::visibility::instances::InstanceTree;
use crate::world::{Copies, Frame, MeshDraw, ModelDraw, ViewFrame};

pub(super) const SHADER: &str = shader!("model");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm10_10_10_2, 2 => Float32x2, 3 => Unorm8x4, 4 => Uint32],
    }),
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Affine3>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![5 => Float32x3, 6 => Float32x3, 7 => Float32x3, 8 => Float32x3],
    }),
];

struct MeshBuffers {
    vertices: wgpu::Buffer,
    triangles: Option<wgpu::Buffer>,
    edges: Option<wgpu::Buffer>,
}

impl MeshBuffers {
    fn new(gpu: &Gpu, scene: &Scene) -> Self {
        Self {
            vertices: gpu.buffer("mesh vertices", BufferUsages::VERTEX, scene.vertices()),
            triangles: None,
            edges: None,
        }
    }

    fn indices(&mut self, gpu: &Gpu, scene: &Scene, mode: PolygonMode) -> wgpu::Buffer {
        let (usage, triangles) = (BufferUsages::INDEX, scene.triangles());
        match mode.draw {
            Draw::Wireframe => self.edges.get_or_insert_with(|| gpu.buffer("mesh edges", usage, &edges(triangles))),
            _ => self.triangles.get_or_insert_with(|| gpu.buffer("mesh triangles", usage, triangles)),
        }
        .clone()
    }
}

pub(super) struct ModelRenderer {
    resources: ModelResources,
    occlusion: OcclusionCuller,
}

struct ModelResources {
    pipelines: Pipelines,
    material_layout: wgpu::BindGroupLayout,
    origin_layout: wgpu::BindGroupLayout,
    materials: GpuCache<Scene, Materials>,
    meshes: GpuCache<Scene, MeshBuffers>,
    instances: GpuCache<InstanceTree, wgpu::Buffer>,
}

/// One model as one view sees it.
struct ModelInView<'a> {
    model: &'a ModelDraw,
    is_hazy: bool,
    /// From the eye, as a rounded part and the rest.
    origin: [Vec3; 2],
    origin_binding: wgpu::BindGroup,
}

impl ModelRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let (material_layout, origin_layout) = (materials::layout(gpu), gpu.layout("model origin", &[UNIFORM]));
        let groups = [globals, &material_layout, &origin_layout].map(Some);
        let pipelines = Pipelines::new(gpu, "model", SHADER, &groups, BUFFERS);
        let (materials, meshes, instances) = Default::default();
        Self {
            resources: ModelResources { pipelines, material_layout, origin_layout, materials, meshes, instances },
            occlusion: OcclusionCuller::new(gpu, globals),
        }
    }

    pub fn forget_dropped(&mut self) {
        self.resources.materials.forget_dropped();
        self.resources.meshes.forget_dropped();
        self.resources.instances.forget_dropped();
        self.occlusion.forget_dropped();
    }

    /// Returns the number of triangles sent.
    pub fn draw_solid(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) -> usize {
        let mut sent = 0;
        for model in &view.models {
            let seen = self.resources.in_view(recording.gpu, model, view);
            let solid = model.meshes.iter().filter(|mesh| mesh.pass != Pass::Blended).cloned();
            let (tested, plain): (Vec<_>, Vec<_>) =
                solid.partition(|mesh| model.culls_occluded && matches!(mesh.copies, Copies::One(_)));
            sent += self.resources.draw(recording, frame, &seen, &plain);
            sent += self.occlusion.draw(recording, (&view.view, seen.origin), &tested, |recording, picked| {
                let indices = recording.gpu.buffer("unoccluded triangles", BufferUsages::INDEX, &picked.triangles);
                self.resources.list(recording, &seen, PolygonMode::FILL, &picked.meshes, Some(indices));
            });
        }
        sent
    }

    /// Returns the number of triangles sent.
    pub fn draw_blended(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) -> usize {
        let mut sent = 0;
        for model in view.models.iter().rev() {
            let glass = &model.meshes[model.meshes.partition_point(|mesh| mesh.pass != Pass::Blended)..];
            if !glass.is_empty() {
                sent +=
                    self.resources.draw(recording, frame, &self.resources.in_view(recording.gpu, model, view), glass);
            }
        }
        sent
    }
}

impl ModelResources {
    fn in_view<'a>(&self, gpu: &Gpu, model: &'a ModelDraw, view: &ViewFrame) -> ModelInView<'a> {
        let offset: DVec3 = model.origin - view.view.camera.eye;
        let origin = [offset.as_vec3(), (offset - offset.as_vec3().as_dvec3()).as_vec3()];
        let buffer = gpu.buffer("model origin", BufferUsages::UNIFORM, &origin.map(|part| part.extend(0.0)));
        let origin_binding = gpu.bind("model origin", &self.origin_layout, [buffer.as_entire_binding()]);
        ModelInView { model, is_hazy: !view.terrains.is_empty() || view.view.far.is_finite(), origin, origin_binding }
    }

    fn draw(&mut self, recording: &mut Recording, frame: &Frame, seen: &ModelInView, meshes: &[MeshDraw]) -> usize {
        for mode in PolygonMode::all(frame.look.draw, recording.target.output) {
            self.list(recording, seen, mode, meshes, None);
        }
        meshes.iter().map(MeshDraw::triangle_count).sum()
    }

    /// The meshes' triangles are numbered in `picked`, if it is given, and otherwise in their scenes.
    fn list(
        &mut self,
        recording: &mut Recording,
        seen: &ModelInView,
        mode: PolygonMode,
        meshes: &[MeshDraw],
        picked: Option<wgpu::Buffer>,
    ) {
        if meshes.is_empty() {
            return;
        }
        let (gpu, scene) = (recording.gpu, &seen.model.scene);
        let materials = self.materials.get(scene, || Materials::new(gpu, &self.material_layout, scene));
        let (shifts, instances) = number_instances(meshes);
        let shifts = gpu.buffer("mesh shifts", BufferUsages::VERTEX, &shifts);
        let mut instances = instances.into_iter();
        for meshes in meshes.chunk_by(|a, b| a.pass == b.pass && Arc::ptr_eq(&a.scene, &b.scene)) {
            let MeshDraw { scene, pass, copies, .. } = &meshes[0];
            let is_face = mode.draw == Draw::Shaded;
            let constants = vec![
                ("ARRAYS", materials.arrays),
                ("HAZY", seen.is_hazy.into()),
                ("INSTANCED", matches!(copies, Copies::Instances(..)).into()),
                ("CUT_OUT", (is_face && *pass == Pass::CutOut).into()),
                ("BLENDED", (is_face && *pass == Pass::Blended).into()),
            ];
            let phase = if *pass == Pass::Blended { Phase::Blended } else { Phase::Opaque };
            let variant = Variant {
                one_sided: *pass == Pass::OpaqueOneSided,
                constants,
                ..Variant::new(recording.target.output, phase)
            };
            let transforms = match copies {
                Copies::One(_) => &shifts,
                Copies::Instances(tree, _) => {
                    self.instances.get(tree, || gpu.buffer("instances", BufferUsages::VERTEX, tree.transforms()))
                }
            };
            let buffers = self.meshes.get(scene, || MeshBuffers::new(gpu, scene));
            let indices = picked.clone().unwrap_or_else(|| buffers.indices(gpu, scene, mode));
            recording.set(DrawState {
                pipeline: self.pipelines.get(gpu, mode.applied(variant)).clone(),
                bindings: [Some(materials.bindings.clone()), Some(seen.origin_binding.clone())],
                buffers: [Some(buffers.vertices.clone()), Some(transforms.clone())],
                indices: Some((indices, 0, wgpu::IndexFormat::Uint32)),
            });
            for (mesh, instances) in meshes.iter().zip(&mut instances) {
                recording.draw(mode, mesh.triangles.clone(), instances);
            }
        }
    }
}

/// The transforms of the meshes that are drawn once, and each mesh's range of those or of its own instances.
fn number_instances(meshes: &[MeshDraw]) -> (Vec<Affine3>, Vec<Range<u32>>) {
    let mut shifts = vec![Affine3::IDENTITY];
    let ranges = meshes.iter().map(|mesh| match mesh.copies {
        Copies::Instances(_, ref range) => range.clone(),
        Copies::One(shift) => {
            if shifts[shifts.len() - 1].translation != shift {
                shifts.push(Affine3::from_translation(shift));
            }
            shifts.len() as u32 - 1..shifts.len() as u32
        }
    });
    let ranges = ranges.collect();
    (shifts, ranges)
}
