//! Draws terrain patches. Each is uploaded when it is first seen, and let go when the world drops it.

use std::sync::{Arc, Weak};

use bytemuck::Zeroable;
use glam::UVec2;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureViewDimension};

use super::atlas::Atlas;
use super::depths::DepthReader;
use super::gpu::{Gpu, SAMPLER, Stream, UNIFORM, texture_binding};
use super::grain;
use super::mirror::Mirror;
use super::pipeline::{Layer, Pipelines, Stroke, Variant, edges, shader};
use super::recording::{Recording, State};
use super::target::Output;
use super::uniforms::{self, PageTable};
use crate::config::{Draw, Look};
use crate::terrain::shading::LightMap;
use crate::terrain::{Patch, PatchVertex};
use crate::world::{Frame, TerrainFrame};

pub(super) const SHADER: &str = shader!("pages", "ground", "terrain");
pub(super) const DEFERRED_SHADER: &str = shader!("pages", "ground", "screen", "depths", "deferred");

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Instance {
    origin: UVec2,
    level: u32,
    thresholds: [f32; 2],
}

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<PatchVertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Uint32, 1 => Float32],
    }),
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<Instance>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![2 => Uint32x3, 3 => Float32x2],
    }),
];

struct Uploaded {
    /// Vertices, then triangles.
    buffer: wgpu::Buffer,
    edges: Option<wgpu::Buffer>,
}

pub(super) struct TerrainRenderer {
    pipelines: Pipelines,
    deferred: DepthReader,
    layout: wgpu::BindGroupLayout,
    bindings: Option<wgpu::BindGroup>,
    uniforms: [wgpu::Buffer; 2],
    samplers: [wgpu::Sampler; 2],
    /// Slopes, heights and drape.
    atlases: [Atlas; 3],
    light: Option<(Weak<LightMap>, wgpu::TextureView)>,
    grain: wgpu::TextureView,
    instances: Stream,
    patches: Mirror<Patch, Uploaded>,
}

impl TerrainRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let [smooth, exact] = [true, false].map(|filterable| texture_binding(filterable, TextureViewDimension::D2));
        let layout = gpu.layout(&[UNIFORM, UNIFORM, SAMPLER, smooth, exact, smooth, smooth, smooth, SAMPLER]);
        let formats = [TextureFormat::Rg16Float, TextureFormat::R32Float, TextureFormat::Rgba8Unorm];
        Self {
            pipelines: Pipelines::new(gpu, SHADER, &[Some(globals), Some(&layout)], BUFFERS),
            deferred: DepthReader::new(gpu, DEFERRED_SHADER, globals, Some(&layout)),
            layout,
            bindings: None,
            uniforms: [size_of::<uniforms::Terrain>(), size_of::<[PageTable; 3]>()]
                .map(|size| gpu.empty_buffer(BufferUsages::UNIFORM, size)),
            samplers: [
                gpu.sampler(wgpu::AddressMode::ClampToEdge, false),
                gpu.sampler(wgpu::AddressMode::Repeat, true),
            ],
            atlases: formats.map(|format| Atlas::new(gpu, UVec2::ONE, format)),
            light: None,
            grain: grain::texture(gpu).create_view(&Default::default()),
            instances: Stream::default(),
            patches: Mirror::default(),
        }
    }

    /// Whether the world still has what was last drawn.
    pub fn is_in_use(&mut self) -> bool {
        self.patches.prune()
    }

    /// Colours the ground that was drawn as [`Layer::Shape`], and the sky.
    pub fn paint(&mut self, recording: &mut Recording, frame: &Frame, terrain: &TerrainFrame, output: Output) {
        let variant = Variant { constants: constants(&frame.look, terrain), ..Variant::new(output, Layer::Paint) };
        let variant = Stroke::FACES.applied(variant);
        recording.set(self.deferred.state(recording.gpu, recording.target, variant, self.bindings.clone()));
        recording.draw_vertices(3);
    }

    pub fn draw(&mut self, recording: &mut Recording, frame: &Frame, terrain: &TerrainFrame, layer: Layer) {
        let (gpu, output) = (recording.gpu, recording.target.output);
        let bindings = self.bind(gpu, frame, terrain).clone();
        self.patches.prune();
        let instances: Vec<_> = (terrain.patches.iter())
            .map(|draw| &draw.shown)
            .map(|shown| Instance {
                origin: shown.patch.tile.origin(),
                level: shown.patch.tile.level,
                // In the shader's steps, so that its rounding is exact.
                thresholds: shown.thresholds.map(|threshold| (threshold * 64.0).round() / 64.0),
            })
            .collect();
        let instances = self.instances.fill(gpu, bytemuck::cast_slice(&instances));

        // Whole patches first, with a shader that never discards, so that hidden pixels are rejected early.
        for (stroke, is_fading) in
            Stroke::all(frame.look.draw, output).flat_map(|stroke| [(stroke, false), (stroke, true)])
        {
            let mut pipeline = None;
            for (instance, draw) in (0..).zip(&terrain.patches) {
                if draw.shown.is_whole() == is_fading || draw.shown.patch.triangles.is_empty() {
                    continue;
                }
                let pipeline = pipeline.get_or_insert_with(|| {
                    let variant = Variant {
                        constants: [constants(&frame.look, terrain), vec![("FADING", is_fading.into())]].concat(),
                        ..Variant::new(output, layer)
                    };
                    self.pipelines.get(gpu, stroke.applied(variant)).clone()
                });
                let (vertices, indices, start) = self.upload(gpu, &draw.shown.patch, stroke);
                recording.set(State {
                    pipeline: pipeline.clone(),
                    bindings: [Some(bindings.clone()), None],
                    buffers: [Some(vertices), Some(instances.clone())],
                    indices: Some((indices, start, wgpu::IndexFormat::Uint16)),
                });
                draw.runs.iter().for_each(|run| recording.draw(stroke, run.start.into()..run.end.into(), instance));
            }
        }
    }

    /// The patch's vertices, its indices for a stroke, and where those start.
    fn upload(&mut self, gpu: &Gpu, patch: &Arc<Patch>, stroke: Stroke) -> (wgpu::Buffer, wgpu::Buffer, u64) {
        let uploaded = self.patches.get(patch, || {
            let bytes =
                [bytemuck::cast_slice::<_, u8>(&patch.vertices), bytemuck::cast_slice(&patch.triangles)].concat();
            Uploaded { buffer: gpu.buffer(BufferUsages::VERTEX | BufferUsages::INDEX, &bytes), edges: None }
        });
        if stroke.draw == Draw::Wireframe {
            let edges = uploaded
                .edges
                .get_or_insert_with(|| gpu.buffer(BufferUsages::INDEX, bytemuck::cast_slice(&edges(&patch.triangles))));
            return (uploaded.buffer.clone(), edges.clone(), 0);
        }
        (uploaded.buffer.clone(), uploaded.buffer.clone(), size_of_val(&*patch.vertices) as u64)
    }

    fn bind(&mut self, gpu: &Gpu, frame: &Frame, terrain: &TerrainFrame) -> &wgpu::BindGroup {
        let shading = &terrain.shading;
        let images = [Some(&shading.slopes), shading.heights.as_ref(), shading.drape.as_ref()];
        let tables =
            images.map(|pages| pages.map_or(PageTable::zeroed(), |pages| PageTable::new(pages, frame.view.camera.eye)));
        gpu.queue.write_buffer(&self.uniforms[0], 0, bytemuck::bytes_of(&uniforms::Terrain::new(frame, terrain)));
        gpu.queue.write_buffer(&self.uniforms[1], 0, bytemuck::bytes_of(&tables));

        let mut is_stale = self.light.take_if(|(light, _)| light.as_ptr() != Arc::as_ptr(&shading.light)).is_some();
        for (atlas, pages) in self.atlases.iter_mut().zip(images) {
            is_stale |= atlas.mirror(gpu, pages);
        }
        let (_, light) = self.light.get_or_insert_with(|| {
            let texture = gpu.texture(
                &Gpu::describe_texture(shading.light.size, TextureFormat::Rg8Unorm),
                shading.light.texels.as_flattened(),
            );
            (Arc::downgrade(&shading.light), texture.create_view(&Default::default()))
        });
        self.bindings.take_if(|_| is_stale);
        self.bindings.get_or_insert_with(|| {
            let [smooth, repeating] = self.samplers.each_ref().map(BindingResource::Sampler);
            let textures = self
                .atlases
                .iter()
                .map(|atlas| &atlas.view)
                .chain([&*light, &self.grain])
                .map(BindingResource::TextureView);
            let buffers = self.uniforms.iter().map(wgpu::Buffer::as_entire_binding);
            gpu.bind(&self.layout, buffers.chain([smooth]).chain(textures).chain([repeating]))
        })
    }
}

fn constants(look: &Look, terrain: &TerrainFrame) -> Vec<(&'static str, u32)> {
    vec![
        ("STYLE", look.style as u32),
        ("DRAPED", terrain.shading.drape.is_some().into()),
        ("CONTOURS", look.contours.into()),
        ("WATER", look.water_level.is_some().into()),
        ("EXACT_HEIGHTS", terrain.shading.heights.is_some().into()),
    ]
}
