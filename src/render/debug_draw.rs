//! Draws overlay lines and faces: in full where they are seen, and faintly where they are hidden.

use super::gpu::{DynamicBuffer, Gpu};
use super::pipeline::{Phase, Pipelines, Variant, shader};
use super::recording::{DrawState, Recording};
use crate::world::{DebugDraw, DebugVertex};

pub(super) const SHADER: &str = shader!("debug_draw");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[Some(wgpu::VertexBufferLayout {
    array_stride: size_of::<DebugVertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4],
})];

pub(super) struct DebugRenderer {
    pipelines: Pipelines,
    buffer: DynamicBuffer,
}

impl DebugRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        Self {
            pipelines: Pipelines::new(gpu, "debug draw", SHADER, &[Some(globals)], BUFFERS),
            buffer: Default::default(),
        }
    }

    pub fn draw(&mut self, recording: &mut Recording, debug: &DebugDraw) {
        let vertices = debug.faces.as_flattened();
        if vertices.is_empty() {
            return;
        }
        let buffers = [Some(self.buffer.fill(recording.gpu, "debug vertices", vertices)), None];
        for phase in [Phase::Hidden, Phase::Blended] {
            let constants = vec![("HIDDEN", (phase == Phase::Hidden).into())];
            let variant = Variant { constants, ..Variant::new(recording.target.output, phase) };
            let pipeline = self.pipelines.get(recording.gpu, variant);
            recording.set(DrawState { buffers: buffers.clone(), ..DrawState::bare(pipeline) });
            recording.draw_vertices(vertices.len() as u32);
        }
    }
}
