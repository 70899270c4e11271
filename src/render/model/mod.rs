//! Draws models: ranges of their meshes' triangles, once or as instances.

mod buffers;
mod materials;
mod occlusion;

use std::ops::Range;
use std::sync::Arc;

use glam::{Affine3, DVec3, Vec3};
use wgpu::BufferUsages;

use self::buffers::{CompactMesh, MeshPage, MeshPages, in_pages};
use self::materials::Materials;
#[cfg(test)]
pub(super) use self::occlusion::SHADER as FARTHEST_SHADER;
use self::occlusion::{OcclusionCuller, Picked};
use super::cache::GpuCache;
use super::gpu::{Gpu, UNIFORM};
use super::pipeline::{Phase, Pipelines, PolygonMode, Variant, shader};
use super::recording::{DrawState, Recording, batches};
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

pub(super) struct ModelRenderer {
    resources: ModelResources,
    occlusion: OcclusionCuller,
}

struct ModelResources {
    pipelines: Pipelines,
    material_layout: wgpu::BindGroupLayout,
    origin_layout: wgpu::BindGroupLayout,
    materials: GpuCache<Scene, Materials>,
    meshes: GpuCache<Scene, MeshPages>,
    /// In pages.
    instances: GpuCache<InstanceTree, Vec<wgpu::Buffer>>,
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
                self.resources.draw_picked(recording, &seen, picked);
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

    /// Returns the number of triangles sent.
    fn draw(&mut self, recording: &mut Recording, frame: &Frame, seen: &ModelInView, meshes: &[MeshDraw]) -> usize {
        let gpu = recording.gpu;
        let (shifts, instances) = number_instances(meshes);
        let shifts = gpu.buffer("mesh shifts", BufferUsages::VERTEX, &shifts);
        for mode in PolygonMode::all(frame.look.draw, recording.target.output) {
            let mut last = None;
            for (mesh, instances) in meshes.iter().zip(&instances) {
                let page_size = if let Copies::One(_) = mesh.copies { u32::MAX } else { CompactMesh::capacity(gpu) };
                for (page, triangles) in in_pages(mesh.triangles.clone(), MeshPages::page_size(gpu, &mesh.scene)) {
                    for (instance_page, instances) in in_pages(instances.clone(), page_size) {
                        let key = (Arc::as_ptr(&mesh.scene), mesh.pass, page, instance_page);
                        if last.replace(key) != Some(key) {
                            let transforms = match &mesh.copies {
                                Copies::One(_) => shifts.clone(),
                                Copies::Instances(tree, _) => {
                                    self.transforms(gpu, tree)[instance_page as usize].clone()
                                }
                            };
                            let page = self
                                .meshes
                                .get(&mesh.scene, MeshPages::default)
                                .get(gpu, &mesh.scene, page, mode)
                                .clone();
                            self.set_state(recording, seen, mesh, mode, page, transforms);
                        }
                        recording.draw(mode, triangles.clone(), instances);
                    }
                }
            }
        }
        meshes.iter().map(MeshDraw::triangle_count).sum()
    }

    /// Sends only these triangles and their vertices, so that a dense model need never be uploaded whole.
    fn draw_picked(&mut self, recording: &mut Recording, seen: &ModelInView, picked: &[Picked]) {
        let gpu = recording.gpu;
        let half_full = CompactMesh::capacity(gpu) as usize / 2;
        let unmoved = gpu.buffer("mesh shifts", BufferUsages::VERTEX, &[Affine3::IDENTITY]);
        for picked in picked.chunk_by(|a, b| a.mesh.pass == b.mesh.pass) {
            let parts: Vec<_> =
                picked.iter().flat_map(|own| own.triangles.chunks(half_full).map(|part| (own.mesh, part))).collect();
            for batch in batches(&parts, half_full, |(_, triangles)| triangles.len()) {
                let mut compact = CompactMesh::default();
                batch.iter().for_each(|(mesh, triangles)| compact.extend(&mesh.scene, triangles.iter().copied()));
                self.set_state(recording, seen, batch[0].0, PolygonMode::FILL, compact.upload(gpu), unmoved.clone());
                recording.draw(PolygonMode::FILL, 0..compact.triangles.len() as u32, 0..1);
            }
        }
    }

    fn transforms(&mut self, gpu: &Gpu, tree: &Arc<InstanceTree>) -> &[wgpu::Buffer] {
        self.instances.get(tree, || {
            let pages = tree.transforms().chunks(CompactMesh::capacity(gpu) as usize);
            pages.map(|page| gpu.buffer("instances", BufferUsages::VERTEX, page)).collect()
        })
    }

    /// For drawing from `page` in the way that `mesh` is drawn.
    fn set_state(
        &mut self,
        recording: &mut Recording,
        seen: &ModelInView,
        &MeshDraw { pass, ref copies, .. }: &MeshDraw,
        mode: PolygonMode,
        page: MeshPage,
        transforms: wgpu::Buffer,
    ) {
        let (gpu, scene) = (recording.gpu, &seen.model.scene);
        let materials = self.materials.get(scene, || Materials::new(gpu, &self.material_layout, scene));
        let is_face = mode.draw == Draw::Shaded;
        let constants = vec![
            ("ARRAYS", materials.arrays),
            ("HAZY", seen.is_hazy.into()),
            ("INSTANCED", matches!(copies, Copies::Instances(..)).into()),
            ("CUT_OUT", (is_face && pass == Pass::CutOut).into()),
            ("BLENDED", (is_face && pass == Pass::Blended).into()),
        ];
        let phase = if pass == Pass::Blended { Phase::Blended } else { Phase::Opaque };
        let variant = Variant {
            one_sided: pass == Pass::OpaqueOneSided,
            constants,
            ..Variant::new(recording.target.output, phase)
        };
        recording.set(DrawState {
            pipeline: self.pipelines.get(gpu, mode.applied(variant)).clone(),
            bindings: [Some(materials.bindings.clone()), Some(seen.origin_binding.clone())],
            buffers: [Some(page.vertices), Some(transforms)],
            indices: Some((page.indices, 0, wgpu::IndexFormat::Uint32)),
        });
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
