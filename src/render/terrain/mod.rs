//! Draws terrain patches. Each is uploaded when it is first seen, and let go when the world drops it.

mod atlas;
mod bindings;
mod curved;
mod detail;
mod joins;
pub(super) mod look;

use std::sync::Arc;

use glam::UVec2;
use wgpu::BufferUsages;

use self::bindings::{Bindings, Shared};
pub(super) use self::curved::Curvature;
use self::curved::CurvedVertex;
use self::joins::{Cuts, RimPart, RimRenderer};
use super::cache::GpuCache;
use super::depths::DepthReader;
use super::gpu::{DynamicBuffer, Gpu};
use super::pipeline::{Phase, Pipelines, PolygonMode, edges, shader};
use super::recording::{DrawState, Recording};
use crate::config::Draw;
use crate::terrain::{Patch, PatchVertex, Terrain};
use crate::world::{Frame, TerrainDraw, ViewFrame};

/// A shader's source, after all the parts that shade the ground.
macro_rules! ground_shader {
    ($($name:literal),*) => {
        shader!("clipmap", "mask", "site", "relief", "materials", "cover", "water", "map", "ground", $($name),*)
    };
}

pub(super) const SHADER: &str = ground_shader!("cut", "facets", "terrain", "flat_mesh");
pub(super) const CURVED_SHADER: &str = ground_shader!("cut", "facets", "terrain", "curved_mesh");
pub(super) const RIM_SHADER: &str = ground_shader!("cut", "rim");
pub(super) const DEFERRED_SHADER: &str = ground_shader!("screen", "depths", "deferred");
pub(super) const OPEN_SEA_SHADER: &str = ground_shader!("screen", "open_sea");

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
    bindings: Bindings,
    instances: DynamicBuffer,
}

pub(super) struct TerrainRenderer {
    /// For flat terrains, and for curved.
    pipelines: [Pipelines; 2],
    deferred: DepthReader,
    open_sea: Pipelines,
    rims: RimRenderer,
    cuts: Cuts,
    shared: Shared,
    terrains: GpuCache<Terrain, TerrainResources>,
    patches: GpuCache<Patch, PatchBuffers>,
}

impl TerrainRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let (shared, cuts) = (Shared::new(gpu), Cuts::new(gpu));
        let groups = [Some(globals), Some(&shared.layout), Some(&cuts.layout)];
        Self {
            pipelines: [(SHADER, BUFFERS), (CURVED_SHADER, CURVED_BUFFERS)]
                .map(|(shader, buffers)| Pipelines::new(gpu, "terrain", shader, &groups, buffers)),
            deferred: DepthReader::new(gpu, "deferred ground", DEFERRED_SHADER, globals, Some(&shared.layout)),
            open_sea: Pipelines::new(gpu, "open sea", OPEN_SEA_SHADER, &groups[..2], &[]),
            rims: RimRenderer::new(gpu, &groups),
            cuts,
            shared,
            terrains: GpuCache::default(),
            patches: GpuCache::default(),
        }
    }

    pub fn forget_dropped(&mut self) {
        self.terrains.forget_dropped();
        self.patches.forget_dropped();
        self.rims.forget_dropped();
    }

    /// Colours terrains from the depths of their prepass.
    pub fn shade(&mut self, recording: &mut Recording, frame: &Frame, terrains: &[&TerrainDraw], with_sky: bool) {
        let gpu = recording.gpu;
        for (stencil, terrain) in (1..).zip(terrains) {
            let phase = if with_sky { Phase::Shading } else { Phase::Foreground };
            let mut variant =
                PolygonMode::FILL.applied(look::variant(gpu, &frame.look, terrain, recording.output(), phase));
            variant.constants.extend([("WITH_SKY", with_sky.into()), ("AMONG_OTHERS", gpu.uses_stencil.into())]);
            let bindings = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu, terrain)).bindings.group();
            recording.stencil = stencil;
            recording.set(self.deferred.state(gpu, recording.target, variant, bindings));
            recording.draw_vertices(3);
        }
    }

    /// After the terrains, draws the sky with the sea beyond the widest that has one. Returns whether any has.
    pub fn draw_open_sea(&mut self, recording: &mut Recording, frame: &Frame, view: &ViewFrame) -> bool {
        let coasts = view.terrains.iter().filter(|draw| draw.palette.sea_level.is_some());
        let Some(terrain) = coasts.max_by_key(|draw| draw.terrain.grid.extent().length() as u64) else { return false };
        let gpu = recording.gpu;
        let variant = look::variant(gpu, &frame.look, terrain, recording.target.output, Phase::Background);
        let bindings = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu, terrain)).bindings.group();
        let pipeline = self.open_sea.get(gpu, PolygonMode::FILL.applied(variant));
        recording.set(DrawState { bindings: [bindings, None], ..DrawState::bare(pipeline) });
        recording.draw_vertices(3);
        true
    }

    pub fn draw(&mut self, recording: &mut Recording, frame: &Frame, terrains: &[&TerrainDraw], phase: Phase) {
        let (gpu, output) = (recording.gpu, recording.target.output);
        for (stencil, terrain) in (1..).zip(terrains) {
            recording.stencil = stencil;
            let (bindings, instances) = self.bind(gpu, frame, terrain, stencil);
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
                        let mut variant = look::variant(gpu, &frame.look, terrain, output, phase);
                        variant.constants.extend([("FADING", is_fading.into()), ("MASKED", is_masked.into())]);
                        variant.constants.push(("CUT", (is_masked && terrain.cut.is_some()).into()));
                        let is_antialiased = output.samples() > 1 && mode.draw == Draw::Shaded;
                        variant.writes_coverage = is_masked && is_antialiased && gpu.profile.writes_coverage;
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
            let own = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu, terrain)).bindings.group();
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
    fn bind(
        &mut self,
        gpu: &Gpu,
        frame: &Frame,
        terrain: &TerrainDraw,
        stencil: u32,
    ) -> (wgpu::BindGroup, wgpu::Buffer) {
        let own = self.terrains.get(&terrain.terrain, || TerrainResources::new(gpu, terrain));
        let bindings = own.bindings.update(gpu, &self.shared, frame, terrain, stencil);
        let instances = terrain.patches.iter().map(|draw| &draw.shown).map(|shown| PatchInstance {
            origin: shown.patch.tile.origin(),
            level: shown.patch.tile.level,
            // In the shader's steps, so that its rounding is exact.
            thresholds: shown.thresholds.map(|threshold| (threshold * 64.0).round() / 64.0),
        });
        (bindings, own.instances.fill(gpu, "patch instances", &instances.collect::<Vec<_>>()))
    }
}

impl TerrainResources {
    fn new(gpu: &Gpu, terrain: &TerrainDraw) -> Self {
        Self { bindings: Bindings::new(gpu, terrain), instances: DynamicBuffer::default() }
    }
}
