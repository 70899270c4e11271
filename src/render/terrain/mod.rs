//! Draws terrain patches. Each is uploaded when it is first seen, and let go when the world drops it.

mod atlas;
mod curved;
mod detail_noise;
mod joins;

use std::sync::{Arc, OnceLock};

use bytemuck::Zeroable;
use glam::UVec2;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureViewDimension};

use self::atlas::Atlas;
pub(super) use self::curved::Curvature;
use self::curved::CurvedVertex;
use self::joins::{Cuts, RimPart, RimRenderer};
use super::cache::GpuCache;
use super::depths::DepthReader;
use super::gpu::{DynamicBuffer, Gpu, SAMPLER, UNIFORM, texture_binding};
use super::pipeline::{Phase, Pipelines, PolygonMode, Variant, edges, shader};
use super::recording::{DrawState, Recording};
use super::uniforms::{ClipmapTable, TerrainUniforms};
use crate::config::{Draw, Look};
use crate::terrain::shading::LightMap;
use crate::terrain::{Patch, PatchVertex, Terrain};
use crate::world::{Frame, TerrainDraw, ViewFrame};

pub(super) const SHADER: &str = shader!("site", "clipmap", "mask", "ground", "cut", "terrain", "flat_mesh");
pub(super) const RIM_SHADER: &str = shader!("site", "clipmap", "mask", "ground", "cut", "rim");
pub(super) const CURVED_SHADER: &str = shader!("site", "clipmap", "mask", "ground", "cut", "terrain", "curved_mesh");
pub(super) const DEFERRED_SHADER: &str = shader!("site", "clipmap", "mask", "ground", "screen", "depths", "deferred");

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct PatchInstance {
    origin: UVec2,
    level: u32,
    thresholds: [f32; 2],
}

const INSTANCES: wgpu::VertexBufferLayout = wgpu::VertexBufferLayout {
    array_stride: size_of::<PatchInstance>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &wgpu::vertex_attr_array![2 => Uint32x3, 3 => Float32x2],
};

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<PatchVertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Uint32, 1 => Float32],
    }),
    Some(INSTANCES),
];

const CURVED_BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[Some(CurvedVertex::LAYOUT), Some(INSTANCES)];

#[derive(Default)]
struct PatchBuffers {
    /// Vertices, then triangles: flat, and curved.
    meshes: [Option<wgpu::Buffer>; 2],
    edges: Option<wgpu::Buffer>,
}

/// What is kept for each terrain.
struct TerrainResources {
    bindings: Option<wgpu::BindGroup>,
    uniforms: [wgpu::Buffer; 2],
    /// Slopes, heights and drape.
    atlases: [Atlas; 3],
    light: GpuCache<LightMap, wgpu::TextureView>,
    instances: DynamicBuffer,
}

pub(super) struct TerrainRenderer {
    /// For flat terrains, and for curved.
    pipelines: [Pipelines; 2],
    deferred: DepthReader,
    rims: RimRenderer,
    cuts: Cuts,
    layout: wgpu::BindGroupLayout,
    samplers: [wgpu::Sampler; 2],
    noise: OnceLock<wgpu::TextureView>,
    terrains: GpuCache<Terrain, TerrainResources>,
    patches: GpuCache<Patch, PatchBuffers>,
}

impl TerrainRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let [smooth, exact] = [true, false].map(|filterable| texture_binding(filterable, TextureViewDimension::D2));
        let layout =
            gpu.layout("terrain", &[UNIFORM, UNIFORM, SAMPLER, smooth, exact, smooth, smooth, smooth, SAMPLER]);
        let cuts = Cuts::new(gpu);
        let groups = [Some(globals), Some(&layout), Some(&cuts.layout)];
        Self {
            pipelines: [(SHADER, BUFFERS), (CURVED_SHADER, CURVED_BUFFERS)]
                .map(|(shader, buffers)| Pipelines::new(gpu, "terrain", shader, &groups, buffers)),
            rims: RimRenderer::new(gpu, &groups),
            cuts,
            deferred: DepthReader::new(gpu, "deferred ground", DEFERRED_SHADER, globals, Some(&layout)),
            layout,
            samplers: [
                gpu.sampler("clipmaps", wgpu::AddressMode::ClampToEdge, false),
                gpu.sampler("detail noise", wgpu::AddressMode::Repeat, true),
            ],
            noise: OnceLock::new(),
            terrains: GpuCache::default(),
            patches: GpuCache::default(),
        }
    }

    pub fn forget_dropped(&mut self) {
        self.terrains.forget_dropped();
        self.patches.forget_dropped();
        self.rims.forget_dropped();
    }

    /// Colours the sky, and the view's one terrain from the depths of its prepass.
    pub fn shade(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) {
        let (gpu, terrain) = (recording.gpu, &view.terrains[0]);
        let constants = constants(&frame.look, terrain);
        let variant =
            PolygonMode::FILL.applied(Variant { constants, ..Variant::new(recording.output(), Phase::Shading) });
        let bindings = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu)).bindings.clone();
        recording.set(self.deferred.state(gpu, recording.target, variant, bindings));
        recording.draw_vertices(3);
    }

    pub fn draw(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame, phase: Phase) {
        let (gpu, output) = (recording.gpu, recording.target.output);
        for terrain in &view.terrains {
            let (bindings, instances) = self.bind(gpu, frame, terrain);
            let bindings = [Some(bindings), Some(self.cuts.bindings(gpu, terrain))];
            // Whole patches first, with a shader that never discards, so that hidden pixels are rejected early.
            let kinds = [[false, false], [false, true], [true, false], [true, true]];
            let modes = PolygonMode::all(frame.look.draw, output);
            for (mode, [is_fading, is_masked]) in modes.into_iter().flat_map(|mode| kinds.map(|kind| (mode, kind))) {
                let mut pipeline = None;
                for (instance, draw) in (0..).zip(&terrain.patches) {
                    if draw.shown.is_whole() == is_fading || draw.is_masked != is_masked {
                        continue;
                    }
                    let pipeline = pipeline.get_or_insert_with(|| {
                        let mut constants = constants(&frame.look, terrain);
                        constants.extend([("FADING", is_fading.into()), ("MASKED", is_masked.into())]);
                        constants.push(("CUT", (is_masked && terrain.cut.is_some()).into()));
                        let is_antialiased = output.samples() > 1 && mode.draw == Draw::Shaded;
                        let writes_coverage = is_masked && is_antialiased && gpu.profile.writes_coverage;
                        let variant = Variant { constants, writes_coverage, ..Variant::new(output, phase) };
                        self.pipelines[usize::from(terrain.curved.is_some())].get(gpu, mode.applied(variant)).clone()
                    });
                    let (vertices, indices, start) = self.upload(gpu, terrain, &draw.shown.patch, mode);
                    recording.set(DrawState {
                        pipeline: pipeline.clone(),
                        bindings: bindings.clone(),
                        buffers: [Some(vertices), Some(instances.clone())],
                        indices: Some((indices, start, wgpu::IndexFormat::Uint16)),
                    });
                    for run in &draw.runs {
                        recording.draw(mode, run.start.into()..run.end.into(), instance..instance + 1);
                    }
                }
            }
            self.rims.draw(recording, &frame.look, terrain, bindings, RimPart::Ground(phase));
        }
    }

    /// After the ground, in the forward pass.
    pub fn draw_sides(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) {
        let gpu = recording.gpu;
        for terrain in &view.terrains {
            let own = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu)).bindings.clone();
            let bindings = [own, Some(self.cuts.bindings(gpu, terrain))];
            self.rims.draw(recording, &frame.look, terrain, bindings, RimPart::Sides);
        }
    }

    /// The patch's vertices, its indices for a polygon mode, and where those start.
    fn upload(
        &mut self,
        gpu: &Gpu,
        terrain: &TerrainDraw,
        patch: &Arc<Patch>,
        mode: PolygonMode,
    ) -> (wgpu::Buffer, wgpu::Buffer, u64) {
        let buffers = self.patches.get(patch, PatchBuffers::default);
        let mesh = buffers.meshes[usize::from(terrain.curved.is_some())].get_or_insert_with(|| {
            let curved = terrain.curved.as_ref().map(|curved| CurvedVertex::of(patch, &curved.surface));
            let vertices: &[u8] = curved.as_deref().map_or(bytemuck::cast_slice(&patch.vertices), bytemuck::cast_slice);
            let bytes = [vertices, bytemuck::cast_slice(&patch.triangles)].concat();
            gpu.buffer("patch", BufferUsages::VERTEX | BufferUsages::INDEX, &bytes)
        });
        if mode.draw == Draw::Wireframe {
            let upload = || gpu.buffer("patch edges", BufferUsages::INDEX, &edges(&patch.triangles));
            return (mesh.clone(), buffers.edges.get_or_insert_with(upload).clone(), 0);
        }
        let stride = if terrain.curved.is_some() { size_of::<CurvedVertex>() } else { size_of::<PatchVertex>() };
        (mesh.clone(), mesh.clone(), (stride * patch.vertices.len()) as u64)
    }

    /// Brings a terrain's buffers and textures up to date, and returns its bindings and its patches' instances.
    fn bind(&mut self, gpu: &Gpu, frame: &Frame, terrain: &TerrainDraw) -> (wgpu::BindGroup, wgpu::Buffer) {
        let own = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu));
        let (shading, eye) = (&terrain.shading, terrain.eye);
        let clipmaps = [Some(&shading.slopes), shading.heights.as_ref(), shading.drape.as_ref()];
        let tables = clipmaps.map(|clipmap| clipmap.map_or(ClipmapTable::zeroed(), |map| ClipmapTable::new(map, eye)));
        gpu.queue.write_buffer(&own.uniforms[0], 0, bytemuck::bytes_of(&TerrainUniforms::new(frame, terrain)));
        gpu.queue.write_buffer(&own.uniforms[1], 0, bytemuck::bytes_of(&tables));

        for (atlas, clipmap) in own.atlases.iter_mut().zip(clipmaps) {
            if atlas.update(gpu, clipmap) {
                own.bindings = None;
            }
        }
        own.light.forget_dropped();
        let light = own.light.get(&shading.light, || {
            own.bindings = None;
            let descriptor = Gpu::describe_texture("light map", shading.light.size, TextureFormat::Rg8Unorm);
            gpu.texture(&descriptor, shading.light.texels.as_flattened()).create_view(&Default::default())
        });
        let bindings = own.bindings.get_or_insert_with(|| {
            let noise = self.noise.get_or_init(|| detail_noise::texture(gpu).create_view(&Default::default()));
            let [smooth, repeating] = self.samplers.each_ref().map(BindingResource::Sampler);
            let textures =
                own.atlases.iter().map(|atlas| &atlas.view).chain([&*light, noise]).map(BindingResource::TextureView);
            let buffers = own.uniforms.iter().map(wgpu::Buffer::as_entire_binding);
            gpu.bind("terrain", &self.layout, buffers.chain([smooth]).chain(textures).chain([repeating]))
        });

        let instances = terrain.patches.iter().map(|draw| &draw.shown).map(|shown| PatchInstance {
            origin: shown.patch.tile.origin(),
            level: shown.patch.tile.level,
            // In the shader's steps, so that its rounding is exact.
            thresholds: shown.thresholds.map(|threshold| (threshold * 64.0).round() / 64.0),
        });
        (bindings.clone(), own.instances.fill(gpu, "patch instances", &instances.collect::<Vec<_>>()))
    }
}

impl TerrainResources {
    fn new(gpu: &Gpu) -> Self {
        let formats = [TextureFormat::Rg16Float, TextureFormat::R32Float, TextureFormat::Rgba8Unorm];
        let sizes = [size_of::<TerrainUniforms>(), size_of::<[ClipmapTable; 3]>()];
        Self {
            bindings: None,
            uniforms: sizes.map(|size| gpu.empty_buffer("terrain uniforms", BufferUsages::UNIFORM, size)),
            atlases: formats.map(|format| Atlas::new(gpu, UVec2::ONE, format)),
            light: GpuCache::default(),
            instances: DynamicBuffer::default(),
        }
    }
}

fn constants(look: &Look, terrain: &TerrainDraw) -> Vec<(&'static str, u32)> {
    vec![
        ("STYLE", look.style as u32),
        ("CURVED", terrain.curved.is_some().into()),
        ("WIDE", terrain.curved.as_ref().is_some_and(|curved| curved.surface.is_wide()).into()),
        ("VOIDS", (terrain.terrain.summary.voids > 0).into()),
        ("DRAPED", terrain.shading.drape.is_some().into()),
        ("CONTOURS", look.contours.into()),
        ("WATER", look.water_level.is_some().into()),
        ("EXACT_HEIGHTS", terrain.shading.heights.is_some().into()),
    ]
}
