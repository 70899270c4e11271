//! Draws overlay lines and faces: in full where they are seen, and faintly where they are hidden.

use wgpu::PrimitiveTopology;

use super::gpu::{Gpu, Stream};
use super::pipeline::{Layer, Pipelines, Variant, shader};
use super::recording::{Recording, State};
use crate::world::{Sketch, SketchVertex};

pub(super) const SHADER: &str = shader!("sketch");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[Some(wgpu::VertexBufferLayout {
    array_stride: size_of::<SketchVertex>() as u64,
    step_mode: wgpu::VertexStepMode::Vertex,
    attributes: &wgpu::vertex_attr_array![0 => Float32x3, 1 => Unorm8x4],
})];

pub(super) struct SketchRenderer {
    pipelines: Pipelines,
    streams: [Stream; 2],
}

impl SketchRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        Self { pipelines: Pipelines::new(gpu, SHADER, &[Some(globals)], BUFFERS), streams: Default::default() }
    }

    pub fn draw(&mut self, recording: &mut Recording, sketch: &Sketch) {
        let lists = [
            (PrimitiveTopology::TriangleList, sketch.faces.as_flattened()),
            (PrimitiveTopology::LineList, sketch.lines.as_flattened()),
        ];
        for ((topology, vertices), stream) in
            lists.into_iter().zip(&mut self.streams).filter(|((_, list), _)| !list.is_empty())
        {
            let buffers = [Some(stream.fill(recording.gpu, bytemuck::cast_slice(vertices))), None];
            for layer in [Layer::Hidden, Layer::Glass] {
                let constants = vec![("HIDDEN", (layer == Layer::Hidden).into())];
                let pipeline = self.pipelines.get(
                    recording.gpu,
                    Variant { topology, constants, ..Variant::new(recording.target.output, layer) },
                );
                recording.set(State { buffers: buffers.clone(), ..State::bare(pipeline) });
                recording.draw_vertices(vertices.len() as u32);
            }
        }
    }
}
