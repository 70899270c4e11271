//! Draws runs of a model's triangles, straight from its buffers or through the sieve.

use std::sync::Arc;

use glam::Vec3;
use wgpu::BufferUsages;

use super::gpu::{Gpu, Stream};
use super::materials::{self, Materials};
use super::mirror::Mirror;
use super::pieces::{Piece, pieces};
use super::pipeline::{Layer, Pipelines, Stroke, Variant, edges, shader};
use super::recording::{Recording, State};
use super::sieve::Sieve;
use super::target::Output;
use crate::config::Draw;
use crate::scene::{Pass, Scene, Vertex};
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
    vertices: wgpu::Buffer,
    triangles: Option<wgpu::Buffer>,
    edges: Option<wgpu::Buffer>,
}

impl Uploaded {
    fn new(gpu: &Gpu, scene: &Scene) -> Self {
        let vertices = gpu.buffer(BufferUsages::VERTEX, bytemuck::cast_slice(scene.vertices()));
        Self { vertices, triangles: None, edges: None }
    }

    fn indices(&mut self, gpu: &Gpu, scene: &Scene, stroke: Stroke) -> wgpu::Buffer {
        let upload = |indices: &[u32]| gpu.buffer(BufferUsages::INDEX, bytemuck::cast_slice(indices));
        match stroke.draw {
            Draw::Wireframe => {
                self.edges.get_or_insert_with(|| upload(edges(scene.triangles()).as_flattened())).clone()
            }
            _ => self.triangles.get_or_insert_with(|| upload(scene.triangles().as_flattened())).clone(),
        }
    }
}

pub(super) struct SceneRenderer {
    pipelines: Pipelines,
    layout: wgpu::BindGroupLayout,
    materials: Mirror<Scene, Materials>,
    parts: Mirror<Scene, Uploaded>,
    /// The opaque passes and the blended one are recorded apart, so each has its own.
    origins: [Stream; 2],
    sieve: Sieve,
}

impl SceneRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let layout = materials::layout(gpu);
        Self {
            pipelines: Pipelines::new(gpu, SHADER, &[Some(globals), Some(&layout)], BUFFERS),
            layout,
            materials: Mirror::default(),
            parts: Mirror::default(),
            origins: Default::default(),
            sieve: Sieve::new(gpu, globals),
        }
    }

    /// Draws the blended pass, or all the others. Returns the number of triangles sent.
    pub fn draw(&mut self, recording: &mut Recording, frame: &Frame, model: &ModelFrame, blended: bool) -> usize {
        let (gpu, output) = (recording.gpu, recording.target.output);
        self.parts.prune();
        self.materials.prune();
        let materials = self.materials.get(&model.scene, || Materials::new(gpu, &self.layout, &model.scene));
        let (pieces, origins) = pieces(frame, model, blended);
        let instances = self.origins[usize::from(blended)].fill(gpu, bytemuck::cast_slice(&origins));

        // The pieces' triangles are numbered in `picked`, if it is given, and otherwise in their scenes.
        let mut list = |recording: &mut Recording, stroke: Stroke, pieces: &[Piece], picked: Option<wgpu::Buffer>| {
            for pieces in pieces.chunk_by(|a, b| a.pass == b.pass) {
                let variant = variant(frame, output, pieces[0].pass, stroke, materials.arrays);
                let pipeline = self.pipelines.get(gpu, variant);
                for pieces in pieces.chunk_by(|a, b| Arc::ptr_eq(a.scene, b.scene)) {
                    let scene = pieces[0].scene;
                    let uploaded = self.parts.get(scene, || Uploaded::new(gpu, scene));
                    let indices = picked.clone().unwrap_or_else(|| uploaded.indices(gpu, scene, stroke));
                    recording.set(State {
                        pipeline: pipeline.clone(),
                        bindings: [Some(materials.bindings.clone()), None],
                        buffers: [Some(uploaded.vertices.clone()), Some(instances.clone())],
                        indices: Some((indices, 0, wgpu::IndexFormat::Uint32)),
                    });
                    pieces.iter().for_each(|piece| recording.draw(stroke, piece.triangles.clone(), piece.instance));
                }
            }
        };
        if let (true, &[origin]) = (model.is_sifted && !blended, &origins[..]) {
            return self.sieve.draw(recording, (&frame.view, origin), &pieces, |recording, picked| {
                let indices = gpu.buffer(BufferUsages::INDEX, bytemuck::cast_slice(&picked.triangles));
                list(recording, Stroke::FACES, &picked.pieces, Some(indices));
            });
        }
        Stroke::all(frame.look.draw, output).for_each(|stroke| list(recording, stroke, &pieces, None));
        pieces.iter().map(|piece| piece.triangles.len()).sum()
    }
}

fn variant(frame: &Frame, output: Output, pass: Pass, stroke: Stroke, arrays: u32) -> Variant {
    let is_face = stroke.draw == Draw::Shaded;
    let constants = vec![
        ("ARRAYS", arrays),
        ("HAZY", (frame.terrain.is_some() || frame.view.far.is_finite()).into()),
        ("CUT_OUT", (is_face && pass == Pass::CutOut).into()),
        ("BLENDED", (is_face && pass == Pass::Blended).into()),
    ];
    let layer = if pass == Pass::Blended { Layer::Glass } else { Layer::Solid };
    stroke.applied(Variant { one_sided: pass == Pass::OpaqueOneSided, constants, ..Variant::new(output, layer) })
}
