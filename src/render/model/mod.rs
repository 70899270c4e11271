//! Draws models: ranges of their meshes' triangles, once or as instances.

mod buffers;
mod groups;
mod materials;
mod occlusion;
mod textures;
pub(super) mod uniform;

use std::ops::Range;
use std::sync::Arc;

use glam::{Affine3, DVec3, Vec3};
use wgpu::BufferUsages;

use self::buffers::{CompactMesh, MeshPage, MeshPages, in_pages};
use self::groups::{TextureRun, gather};
use self::materials::{Materials, SlotId};
#[cfg(test)]
pub(super) use self::occlusion::SHADER as FARTHEST_SHADER;
use self::occlusion::{OcclusionCuller, Picked};
use self::textures::TextureBindings;
use super::cache::GpuCache;
use super::gpu::{Gpu, UNIFORM, texture_binding};
use super::pipeline::{Phase, Pipelines, PolygonMode, Variant, shader};
use super::recording::{DrawState, Recording, batches};
use super::shadows::ShadowPass;
use super::target::Output;
use crate::config::{Channel, Draw};
use crate::geometry::stretch;
use crate::scene::{Pass, Scene, Vertex};
use crate::visibility::instances::InstanceTree;
use crate::world::{Copies, Frame, MeshDraw, ModelDraw, ViewFrame};

pub(super) const SHADER: &str = shader!("brdf", "material", "model");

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
    model_layout: wgpu::BindGroupLayout,
    materials: GpuCache<Scene, Arc<Materials>>,
    textures: TextureBindings,
    meshes: GpuCache<Scene, MeshPages>,
    has_facets: GpuCache<Scene, bool>,
    /// In pages.
    instances: GpuCache<InstanceTree, Vec<wgpu::Buffer>>,
}

/// One model as one view sees it.
struct ModelInView<'a> {
    model: &'a ModelDraw,
    is_hazy: bool,
    channel: Channel,
    /// Whether it is being drawn into a shadow map.
    is_casting: bool,
    /// From the eye and along its own axes, as a rounded part and the rest.
    origin: [Vec3; 2],
    materials: Arc<Materials>,
    /// Its uniform and the materials' table.
    bindings: wgpu::BindGroup,
}

/// Some of a scene's triangles and copies that lie in one page of each, and have one texture.
struct PagedDraw {
    page: u32,
    run: TextureRun,
    instance_page: u32,
    instances: Range<u32>,
}

impl ModelRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let model_layout = gpu.layout("model", &[UNIFORM, texture_binding(false, wgpu::TextureViewDimension::D2)]);
        let textures = TextureBindings::new(gpu);
        let groups = [globals, &textures.layout, &model_layout].map(Some);
        let pipelines = Pipelines::new(gpu, "model", SHADER, &groups, BUFFERS);
        let (materials, meshes, has_facets, instances) = Default::default();
        Self {
            resources: ModelResources { pipelines, model_layout, materials, textures, meshes, has_facets, instances },
            occlusion: OcclusionCuller::new(gpu, globals),
        }
    }

    pub fn forget_dropped(&mut self) {
        self.resources.materials.forget_dropped();
        self.resources.textures.forget_dropped();
        self.resources.meshes.forget_dropped();
        self.resources.has_facets.forget_dropped();
        self.resources.instances.forget_dropped();
        self.occlusion.forget_dropped();
    }

    /// Returns the number of triangles sent.
    pub fn draw_solid(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) -> usize {
        let mut sent = 0;
        for model in &view.models {
            let seen = self.resources.in_view(recording.gpu, frame, model, view);
            let solid = model.meshes.iter().filter(|mesh| mesh.pass != Pass::Blended).cloned();
            let (tested, plain): (Vec<_>, Vec<_>) =
                solid.partition(|mesh| model.culls_occluded && matches!(mesh.copies, Copies::One(_)));
            sent += self.resources.draw(recording, frame.look.draw, &seen, &plain);
            sent += self.occlusion.draw(
                recording,
                (&view.view, seen.origin, model.matrix.as_mat3()),
                &tested,
                |recording, picked| {
                    self.resources.draw_picked(recording, &seen, picked);
                },
            );
        }
        sent
    }

    /// Returns the number of triangles sent.
    pub fn draw_blended(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) -> usize {
        let mut sent = 0;
        for model in view.models.iter().rev() {
            let glass = &model.meshes[model.meshes.partition_point(|mesh| mesh.pass != Pass::Blended)..];
            if !glass.is_empty() {
                let seen = self.resources.in_view(recording.gpu, frame, model, view);
                sent += self.resources.draw(recording, frame.look.draw, &seen, glass);
            }
        }
        sent
    }

    /// Draws every model into a shadow map, and returns how many metres its casters may stray from them.
    pub fn draw_casters(
        &mut self,
        recording: &mut Recording,
        view: &ViewFrame,
        pass: &ShadowPass,
        budget: usize,
    ) -> f64 {
        let (gpu, eye) = (recording.gpu, view.view.camera.eye);
        let mut error = 0.0_f64;
        for model in &view.models {
            let place = model.offset_from_model(eye);
            let casters = model.model.casters(&pass.query(place, budget / view.models.len()));
            error = error.max(f64::from(casters.error) * stretch(place.matrix3));
            let seen = ModelInView { is_casting: true, ..self.resources.seen_from(gpu, model, eye + pass.middle) };
            // A software adapter may never have been sent the whole of a large mesh.
            let (picked, whole): (Vec<_>, Vec<_>) = casters.meshes.into_iter().partition(|mesh| {
                gpu.profile.is_software
                    && matches!(mesh.copies, Copies::One(_))
                    && mesh.scene.triangles().len() > budget
            });
            self.resources.draw(recording, Draw::Shaded, &seen, &whole);
            let picked = picked.iter().map(|mesh| Picked { mesh, triangles: mesh.triangles.clone().collect() });
            self.resources.draw_picked(recording, &seen, &Vec::from_iter(picked));
        }
        error
    }
}

impl ModelResources {
    fn in_view<'a>(&mut self, gpu: &Gpu, frame: &Frame, model: &'a ModelDraw, view: &ViewFrame) -> ModelInView<'a> {
        let is_hazy = !view.terrains.is_empty() || view.view.far.is_finite();
        ModelInView { is_hazy, channel: frame.daylight.channel, ..self.seen_from(gpu, model, view.view.camera.eye) }
    }

    fn seen_from<'a>(&mut self, gpu: &Gpu, model: &'a ModelDraw, eye: DVec3) -> ModelInView<'a> {
        let offset: DVec3 = -model.own(eye);
        let origin = [offset.as_vec3(), (offset - offset.as_vec3().as_dvec3()).as_vec3()];
        let materials = self.materials.get(&model.scene, || Materials::new(gpu, &model.model).into()).clone();
        let uniform = uniform::Model::new(model, eye, origin, materials.light_exposure);
        let buffer = gpu.buffer("model", BufferUsages::UNIFORM, &[uniform]);
        let resources = [buffer.as_entire_binding(), wgpu::BindingResource::TextureView(&materials.table)];
        let bindings = gpu.bind("model", &self.model_layout, resources);
        ModelInView { model, is_hazy: false, channel: Channel::Lit, is_casting: false, origin, materials, bindings }
    }

    /// Returns the number of triangles sent.
    fn draw(&mut self, recording: &mut Recording, draw: Draw, seen: &ModelInView, meshes: &[MeshDraw]) -> usize {
        let gpu = recording.gpu;
        let (shifts, instances) = number_instances(meshes);
        let shifts = gpu.buffer("mesh shifts", BufferUsages::VERTEX, &shifts);
        let numbered = Vec::from_iter(meshes.iter().zip(instances));
        for mode in PolygonMode::all(draw, recording.target.output) {
            for alike in numbered.chunk_by(|(a, _), (b, _)| a.pass == b.pass && Arc::ptr_eq(&a.scene, &b.scene)) {
                let mesh = alike[0].0;
                let mut last = None;
                for PagedDraw { page, run, instance_page, instances } in self.paged_draws(gpu, seen, alike, mode) {
                    let key = (page, run.slot, instance_page);
                    if last.replace(key) != Some(key) {
                        let transforms = match &mesh.copies {
                            Copies::One(_) => shifts.clone(),
                            Copies::Instances(tree, _) => self.transforms(gpu, tree)[instance_page as usize].clone(),
                        };
                        let page = self.page(gpu, seen, &mesh.scene, page, mode).clone();
                        let pipeline = self.pipeline(recording, seen, mesh, run.slot, mode);
                        recording.set(self.state(gpu, seen, &pipeline, run.slot, &page, transforms));
                    }
                    recording.draw(mode, run.triangles, instances);
                }
            }
        }
        meshes.iter().map(MeshDraw::triangle_count).sum()
    }

    /// For meshes of one scene and one pass, each with its instances. But for glass, each texture is bound once.
    fn paged_draws(
        &mut self,
        gpu: &Gpu,
        seen: &ModelInView,
        meshes: &[(&MeshDraw, Range<u32>)],
        mode: PolygonMode,
    ) -> Vec<PagedDraw> {
        let MeshDraw { scene, pass, copies, .. } = meshes[0].0;
        let page_size = MeshPages::page_size(gpu, scene);
        let instance_page_size = if let Copies::One(_) = copies { u32::MAX } else { CompactMesh::capacity(gpu) };
        let mut draws = Vec::new();
        for meshes in meshes.chunk_by(|(_, a), (_, b)| a == b) {
            let paged = Vec::from_iter(meshes.iter().flat_map(|(mesh, _)| in_pages(mesh.triangles.clone(), page_size)));
            for ranges in paged.chunk_by(|(a, _), (b, _)| a == b) {
                let page = ranges[0].0;
                let ranges = Vec::from_iter(ranges.iter().map(|(_, range)| range.clone()));
                for run in self.page(gpu, seen, scene, page, mode).groups[*pass as usize].split(&ranges) {
                    for (instance_page, instances) in in_pages(meshes[0].1.clone(), instance_page_size) {
                        draws.push(PagedDraw { page, run: run.clone(), instance_page, instances });
                    }
                }
            }
        }
        if *pass != Pass::Blended && !seen.materials.has_one_slot() {
            gather(&mut draws, |draw| draw.run.slot);
        }
        draws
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
                let mesh = batch[0].0;
                let page = compact.upload(gpu, mesh.pass, &seen.materials);
                for TextureRun { slot, triangles } in &page.groups[mesh.pass as usize].runs {
                    let pipeline = self.pipeline(recording, seen, mesh, *slot, PolygonMode::FILL);
                    recording.set(self.state(gpu, seen, &pipeline, *slot, &page, unmoved.clone()));
                    recording.draw(PolygonMode::FILL, triangles.clone(), 0..1);
                }
            }
        }
    }

    fn page(&mut self, gpu: &Gpu, seen: &ModelInView, scene: &Arc<Scene>, page: u32, mode: PolygonMode) -> &MeshPage {
        self.meshes.get(scene, MeshPages::default).get(gpu, scene, &seen.materials, page, mode)
    }

    fn transforms(&mut self, gpu: &Gpu, tree: &Arc<InstanceTree>) -> &[wgpu::Buffer] {
        self.instances.get(tree, || {
            let pages = tree.transforms().chunks(CompactMesh::capacity(gpu) as usize);
            pages.map(|page| gpu.buffer("instances", BufferUsages::VERTEX, page)).collect()
        })
    }

    fn pipeline(
        &mut self,
        recording: &Recording,
        seen: &ModelInView,
        &MeshDraw { ref scene, pass, ref copies, .. }: &MeshDraw,
        slot: SlotId,
        mode: PolygonMode,
    ) -> wgpu::RenderPipeline {
        let is_face = mode.draw == Draw::Shaded;
        let has_facets = !seen.is_casting
            && *self.has_facets.get(scene, || scene.vertices().iter().any(|vertex| vertex.normal.is_faceted()));
        let needs_texture = if seen.is_casting { pass == Pass::CutOut } else { mode.draw != Draw::Wireframe };
        let is_lit = !seen.is_casting && recording.target.output != Output::Depth;
        let is_glossy = is_lit && is_face && seen.materials.slot(slot).is_glossy;
        let has_maps = is_glossy && seen.materials.slot(slot).maps.iter().any(Option::is_some);
        let constants = vec![
            ("GLOSSY", is_glossy.into()),
            ("MAPS", if has_maps { seen.materials.maps } else { 0 }),
            ("IN_TERRAIN_SHADE", (is_lit && seen.model.terrain_shade.is_some()).into()),
            ("OWN_LIGHTS", (is_lit && !seen.model.model.optics.lights.is_empty()).into()),
            ("CHANNEL", if is_face { seen.channel as u32 } else { 0 }),
            ("TEXTURED", (needs_texture && !seen.model.textures.is_empty()).into()),
            ("HAZY", seen.is_hazy.into()),
            ("INSTANCED", matches!(copies, Copies::Instances(..)).into()),
            ("FACETED", has_facets.into()),
            ("CUT_OUT", (is_face && pass == Pass::CutOut).into()),
            ("BLENDED", (is_face && pass == Pass::Blended).into()),
        ];
        let phase = match pass {
            _ if seen.is_casting => Phase::DepthPrepass,
            Pass::Blended => Phase::Blended,
            _ => Phase::Opaque,
        };
        let variant = Variant {
            one_sided: pass == Pass::OpaqueOneSided && !seen.is_casting,
            constants,
            ..Variant::new(recording.target.output, phase)
        };
        self.pipelines.get(recording.gpu, mode.applied(variant)).clone()
    }

    fn state(
        &mut self,
        gpu: &Gpu,
        seen: &ModelInView,
        pipeline: &wgpu::RenderPipeline,
        slot: SlotId,
        page: &MeshPage,
        transforms: wgpu::Buffer,
    ) -> DrawState {
        let texture = self.textures.get(gpu, &seen.model.textures, seen.materials.slot(slot));
        DrawState {
            pipeline: pipeline.clone(),
            bindings: [Some(texture), Some(seen.bindings.clone())],
            buffers: [Some(page.vertices.clone()), Some(transforms)],
            indices: Some((page.indices.clone(), 0, wgpu::IndexFormat::Uint32)),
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
