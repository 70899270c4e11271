//! Draws the lines that lie on the ground: all their casings, and then their colours.

use glam::{Mat4, Vec2};

use super::cache::GpuCache;
use super::gpu::{self, Gpu};
use super::pipeline::{Phase, Pipelines, Variant, shader};
use super::recording::{DrawState, Recording};
use super::uniforms::uniform;
use crate::world::{Segment, ViewFrame};

pub(super) const SHADER: &str = shader!("lines");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[Some(wgpu::VertexBufferLayout {
    array_stride: size_of::<Segment>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Unorm8x4, 3 => Float32],
})];

uniform!(Lines { offset_from_own: Mat4, half_size: Vec2, point: f32, lift: f32, pixel_error: f32, spare: [u32; 3] });

pub(super) struct LineRenderer {
    pipelines: Pipelines,
    uniforms: wgpu::Buffer,
    bindings: wgpu::BindGroup,
    buffers: GpuCache<Vec<Segment>, wgpu::Buffer>,
}

impl LineRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let layout = gpu.layout("lines", &[gpu::UNIFORM]);
        let uniforms = gpu.empty_buffer("lines", wgpu::BufferUsages::UNIFORM, size_of::<Lines>());
        Self {
            pipelines: Pipelines::new(gpu, "lines", SHADER, &[Some(globals), Some(&layout)], BUFFERS),
            bindings: gpu.bind("lines", &layout, [uniforms.as_entire_binding()]),
            uniforms,
            buffers: GpuCache::default(),
        }
    }

    pub fn draw(&mut self, recording: &mut Recording, view: &ViewFrame) {
        self.buffers.forget_dropped();
        let (Some(lines), gpu) = (&view.lines, recording.gpu) else { return };
        let uniforms = Lines {
            offset_from_own: glam::DMat4::from(lines.offset_from_own).as_mat4(),
            half_size: recording.target.size.as_vec2() / 2.0,
            point: (2.0 * lines.pixels_per_point / f64::from(view.view.size.y)) as f32,
            lift: lines.lift as f32,
            pixel_error: lines.pixel_error as f32,
            spare: [0; 3],
        };
        gpu.queue.write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&uniforms));
        let upload = || gpu.buffer("line segments", wgpu::BufferUsages::VERTEX, &lines.segments);
        let buffers = [Some(self.buffers.get(&lines.segments, upload).clone()), None];
        for is_casing in [true, false] {
            let variant = Variant {
                topology: wgpu::PrimitiveTopology::TriangleStrip,
                constants: vec![("CASING", is_casing.into())],
                ..Variant::new(recording.target.output, Phase::Blended)
            };
            let state = DrawState::bare(self.pipelines.get(gpu, variant));
            recording.set(DrawState {
                bindings: [Some(self.bindings.clone()), None],
                buffers: buffers.clone(),
                ..state
            });
            recording.draw_quads(0..lines.segments.len() as u32);
        }
    }
}
