//! Draws the terrains' rims, and holds their cuts for the shaders that read them.

use bytemuck::{Pod, Zeroable};
use glam::{IVec2, Mat3, Vec3, uvec2};
use wgpu::{BindingResource, BufferUsages, TextureFormat};

use crate::config::Look;
use crate::render::cache::GpuCache;
use crate::render::gpu::{DynamicBuffer, Gpu};
use crate::render::pipeline::{Phase, Pipelines, PolygonMode};
use crate::render::recording::{DrawState, Recording};
use crate::render::target::Output;
use crate::terrain::Terrain;
use crate::terrain::joins::{CutMask, Rim, RimVertex};
use crate::world::TerrainDraw;

/// Words in a row of a cut's texture, as `cut.wgsl` has it.
const CUT_WIDTH: usize = 1024;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RimInstance {
    turn: Mat3,
    origin: Vec3,
    sample: IVec2,
}

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<RimVertex>() as u64,
        step_mode: wgpu::VertexStepMode::Vertex,
        attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x3],
    }),
    Some(wgpu::VertexBufferLayout {
        array_stride: size_of::<RimInstance>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes: &wgpu::vertex_attr_array![4 => Float32x3, 5 => Float32x3, 6 => Float32x3, 7 => Float32x3, 8 => Sint32x2],
    }),
];

/// The cuts, each as group 2 of a terrain's shaders.
pub(super) struct Cuts {
    pub layout: wgpu::BindGroupLayout,
    none: wgpu::BindGroup,
    uploaded: GpuCache<CutMask, wgpu::BindGroup>,
}

impl Cuts {
    pub fn new(gpu: &Gpu) -> Self {
        let (sample_type, view_dimension) = (wgpu::TextureSampleType::Uint, wgpu::TextureViewDimension::D2);
        let layout =
            gpu.layout("cut", &[wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }]);
        Self { none: upload_cut(gpu, &layout, vec![0]), layout, uploaded: GpuCache::default() }
    }

    pub fn bindings(&mut self, gpu: &Gpu, terrain: &TerrainDraw) -> wgpu::BindGroup {
        self.uploaded.forget_dropped();
        match &terrain.cut {
            Some(cut) => self.uploaded.get(cut, || upload_cut(gpu, &self.layout, cut.words.clone())).clone(),
            None => self.none.clone(),
        }
    }
}

fn upload_cut(gpu: &Gpu, layout: &wgpu::BindGroupLayout, mut words: Vec<u32>) -> wgpu::BindGroup {
    let width = words.len().min(CUT_WIDTH);
    words.resize(words.len().next_multiple_of(width), 0);
    let size = uvec2(width as u32, (words.len() / width) as u32);
    let texture =
        gpu.texture(&Gpu::describe_texture("cut", size, TextureFormat::R32Uint), bytemuck::cast_slice(&words));
    gpu.bind("cut", layout, [BindingResource::TextureView(&texture.create_view(&Default::default()))])
}

/// Which of a rim's triangles to draw.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RimPart {
    /// With the terrain's own mesh, in this phase.
    Ground(Phase),
    Sides,
}

pub(super) struct RimRenderer {
    pipelines: Pipelines,
    /// Vertices, then ribbons, copings and sides.
    meshes: GpuCache<Rim, wgpu::Buffer>,
    instances: GpuCache<Terrain, DynamicBuffer>,
}

impl RimRenderer {
    pub fn new(gpu: &Gpu, groups: &[Option<&wgpu::BindGroupLayout>]) -> Self {
        let pipelines = Pipelines::new(gpu, "rim", super::RIM_SHADER, groups, BUFFERS);
        Self { pipelines, meshes: GpuCache::default(), instances: GpuCache::default() }
    }

    pub fn forget_dropped(&mut self) {
        self.meshes.forget_dropped();
        self.instances.forget_dropped();
    }

    /// Sides are no part of the ground, so depths that are measured have neither them nor their copings.
    pub fn draw(
        &mut self,
        recording: &mut Recording,
        look: &Look,
        terrain: &TerrainDraw,
        bindings: [Option<wgpu::BindGroup>; 2],
        part: RimPart,
    ) {
        let (gpu, output, draw) = (recording.gpu, recording.target.output, &terrain.rim);
        let Rim { vertices, ribbons, copings, sides, sample, .. } = &*draw.rim;
        let shows_sides = draw.shows_sides && output != Output::Depth;
        let ground = ribbons.len() + if shows_sides { copings.len() } else { 0 };
        let (triangles, phase) = match part {
            RimPart::Ground(phase) => (0..ground, phase),
            RimPart::Sides => (ground..ground + if shows_sides { sides.len() } else { 0 }, Phase::Opaque),
        };
        if triangles.is_empty() {
            return;
        }
        let mesh = self.meshes.get(&draw.rim, || {
            let [ribbons, copings, sides] = [ribbons, copings, sides].map(|all| bytemuck::cast_slice(all));
            let bytes = [bytemuck::cast_slice::<_, u8>(vertices), ribbons, copings, sides].concat();
            gpu.buffer("rim", BufferUsages::VERTEX | BufferUsages::INDEX, &bytes)
        });
        let instance = [RimInstance { turn: draw.turn.as_mat3(), origin: draw.origin.as_vec3(), sample: *sample }];
        let instance =
            self.instances.get(&terrain.terrain, DynamicBuffer::default).fill(gpu, "rim instance", &instance);

        // Lines and points are there to show the terrain's own mesh.
        let mode = PolygonMode::all(look.draw, output)[0];
        let mut variant = mode.applied(super::look::variant(gpu, look, terrain, output, phase));
        variant.constants.extend([("CUT", terrain.cut.is_some().into()), ("SIDES", (part == RimPart::Sides).into())]);
        variant.one_sided = part == RimPart::Sides;
        recording.set(DrawState {
            pipeline: self.pipelines.get(gpu, variant).clone(),
            bindings,
            buffers: [Some(mesh.clone()), Some(instance)],
            indices: Some((mesh.clone(), size_of_val(&**vertices) as u64, wgpu::IndexFormat::Uint32)),
        });
        recording.draw(mode, triangles.start as u32..triangles.end as u32, 0..1);
    }
}
