//! Draws runs of a model's triangles. Buffers never change: culling only chooses the runs.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use glam::Vec3;
use wgpu::BufferUsages;

use super::gpu::{Gpu, Stream};
use super::materials::{self, Materials};
use super::pipeline::{Layer, Pipelines, Stroke, Variant, edges, shader};
use super::recording::{Recording, State};
use crate::scene::{Pass, Scene, Vertex};
use crate::world::settings::Draw;
use crate::world::{Frame, ModelFrame};

pub(super) const SHADER: &str = shader!("scene");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Vertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm10_10_10_2, 2 => Float32x2, 3 => Unorm8x4, 4 => Uint32],
    }),
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<[Vec3; 2]>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![5 => Float32x3, 6 => Float32x3],
    }),
];

struct Uploaded {
    /// Keeps the address that this is filed under from being used again.
    scene: Weak<Scene>,
    vertices: wgpu::Buffer,
    triangles: wgpu::Buffer,
    edges: Option<wgpu::Buffer>,
}

impl Uploaded {
    fn new(gpu: &Gpu, scene: &Arc<Scene>) -> Self {
        Self {
            scene: Arc::downgrade(scene),
            vertices: gpu.buffer(BufferUsages::VERTEX, bytemuck::cast_slice(scene.vertices())),
            triangles: gpu.buffer(BufferUsages::INDEX, bytemuck::cast_slice(scene.triangles())),
            edges: None,
        }
    }

    fn indices(&mut self, gpu: &Gpu, scene: &Scene, stroke: Stroke) -> wgpu::Buffer {
        let upload = || gpu.buffer(BufferUsages::INDEX, bytemuck::cast_slice(&edges(scene.triangles())));
        if stroke.draw == Draw::Wireframe {
            self.edges.get_or_insert_with(upload).clone()
        } else {
            self.triangles.clone()
        }
    }
}

pub(super) struct SceneRenderer {
    pipelines: Pipelines,
    layout: wgpu::BindGroupLayout,
    materials: Option<(Weak<Scene>, Materials)>,
    parts: HashMap<usize, Uploaded>,
    /// The opaque passes and the blended one are recorded apart, so each has its own.
    origins: [Stream; 2],
}

impl SceneRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let layout = materials::layout(gpu);
        let pipelines = Pipelines::new(gpu, SHADER, &[globals, &layout], BUFFERS);
        Self { pipelines, layout, materials: None, parts: HashMap::new(), origins: Default::default() }
    }

    /// Draws the blended pass, or all the others.
    pub fn draw(&mut self, recording: &mut Recording, frame: &Frame, model: &ModelFrame, blended: bool) {
        let gpu = recording.gpu;
        self.parts.retain(|_, uploaded| uploaded.scene.strong_count() > 0);
        self.materials.take_if(|(scene, _)| scene.as_ptr() != Arc::as_ptr(&model.scene));
        let upload = || (Arc::downgrade(&model.scene), Materials::new(gpu, &self.layout, &model.scene));
        let (_, materials) = self.materials.get_or_insert_with(upload);

        let runs = model.parts.iter().flat_map(|part| part.runs.iter().map(move |run| (part, run)));
        let mut runs: Vec<_> = runs.filter(|(_, run)| (run.pass == Pass::Blended) == blended).collect();
        runs.sort_by_key(|(_, run)| run.pass as u8);
        let origins = runs.iter().map(|(_, run)| {
            let origin = model.origin + run.shift.as_dvec3() - frame.view.camera.eye;
            [origin.as_vec3(), (origin - origin.as_vec3().as_dvec3()).as_vec3()]
        });
        let origins = self.origins[usize::from(blended)].fill(gpu, bytemuck::cast_slice(&origins.collect::<Vec<_>>()));
        let runs: Vec<_> = (0..).zip(runs).collect();

        for stroke in Stroke::all(frame.look.draw, recording.output) {
            for runs in runs.chunk_by(|(_, (_, a)), (_, (_, b))| a.pass == b.pass) {
                let (pass, is_face) = (runs[0].1.1.pass, stroke.draw == Draw::Shaded);
                let constants = vec![
                    ("ARRAYS", materials.arrays),
                    ("HAZY", (frame.terrain.is_some() || frame.view.far.is_finite()).into()),
                    ("CUT_OUT", (is_face && pass == Pass::CutOut).into()),
                    ("BLENDED", (is_face && blended).into()),
                ];
                let variant = Variant::new(recording.output, if blended { Layer::Glass } else { Layer::Solid });
                let pipeline = self.pipelines.get(
                    gpu,
                    stroke.applied(Variant { one_sided: pass == Pass::OpaqueOneSided, constants, ..variant }),
                );
                for runs in runs.chunk_by(|(_, (a, _)), (_, (b, _))| Arc::ptr_eq(&a.scene, &b.scene)) {
                    let scene = &runs[0].1.0.scene;
                    let uploaded =
                        self.parts.entry(Arc::as_ptr(scene).addr()).or_insert_with(|| Uploaded::new(gpu, scene));
                    recording.set(State {
                        pipeline: pipeline.clone(),
                        bindings: Some(materials.bindings.clone()),
                        buffers: [Some(uploaded.vertices.clone()), Some(origins.clone())],
                        indices: Some((uploaded.indices(gpu, scene, stroke), 0, wgpu::IndexFormat::Uint32)),
                    });
                    runs.iter()
                        .for_each(|(instance, (_, run))| recording.draw(stroke, run.triangles.clone(), *instance));
                }
            }
        }
    }
}
