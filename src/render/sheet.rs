//! Draws a view's sheet, as a sprite for each mark. A sprite is painted once, and kept while it is in the picture.

use glam::UVec2;

use super::gpu::{self, DynamicBuffer, Gpu};
use super::pipeline::{Phase, Pipelines, Variant, shader};
use super::recording::{DrawState, Recording};
use crate::navigation::Tile;
use crate::sheet::Sprite;
use crate::world::ViewFrame;

pub(super) const SHADER: &str = shader!("sheet");

const BUFFERS: &[Option<wgpu::VertexBufferLayout>] = &[Some(wgpu::VertexBufferLayout {
    array_stride: size_of::<[f32; 4]>() as u64,
    step_mode: wgpu::VertexStepMode::Instance,
    attributes: &wgpu::vertex_attr_array![0 => Float32x4],
})];

pub(super) struct SheetRenderer {
    pipelines: Pipelines,
    layout: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
    corners: DynamicBuffer,
    /// Those of the last view.
    painted: Vec<(Sprite, wgpu::BindGroup)>,
}

impl SheetRenderer {
    pub fn new(gpu: &Gpu, globals: &wgpu::BindGroupLayout) -> Self {
        let layout = gpu.layout("sprite", &[gpu::texture_binding(true, wgpu::TextureViewDimension::D2), gpu::SAMPLER]);
        Self {
            pipelines: Pipelines::new(gpu, "sheet", SHADER, &[Some(globals), Some(&layout)], BUFFERS),
            layout,
            sampler: gpu.sampler("sprite", wgpu::AddressMode::ClampToEdge, false),
            corners: DynamicBuffer::default(),
            painted: Vec::new(),
        }
    }

    pub fn draw(&mut self, recording: &mut Recording, view: &ViewFrame) {
        let (gpu, Tile { first, size }) = (recording.gpu, view.view.tile());
        let (old, sprites) = (std::mem::take(&mut self.painted), view.sheet.sprites(first.as_ivec2(), size));
        if sprites.is_empty() {
            return;
        }
        let share = |pixel: UVec2| pixel.as_vec2() / size.as_vec2();
        let corners = Vec::from_iter(sprites.iter().map(|(first, sprite)| [share(*first), share(first + sprite.size)]));
        let buffers = [Some(self.corners.fill(gpu, "sprite corners", &corners)), None];
        let topology = wgpu::PrimitiveTopology::TriangleStrip;
        let variant = Variant { topology, ..Variant::new(recording.target.output, Phase::Blended) };
        let state = DrawState { buffers, ..DrawState::bare(self.pipelines.get(gpu, variant)) };
        for (number, (_, sprite)) in (0..).zip(sprites) {
            let kept = old.iter().chain(&self.painted).find(|(other, _)| *other == sprite);
            let bindings = kept.map_or_else(|| self.paint(gpu, &sprite), |(_, bindings)| bindings.clone());
            recording.set(DrawState { bindings: [Some(bindings.clone()), None], ..state.clone() });
            recording.draw_quads(number..number + 1);
            self.painted.push((sprite, bindings));
        }
    }

    fn paint(&self, gpu: &Gpu, sprite: &Sprite) -> wgpu::BindGroup {
        let descriptor = Gpu::describe_texture("sprite", sprite.size, wgpu::TextureFormat::Rgba8Unorm);
        let texture = gpu.texture(&descriptor, sprite.pixels().as_flattened()).create_view(&Default::default());
        let resources = [wgpu::BindingResource::TextureView(&texture), wgpu::BindingResource::Sampler(&self.sampler)];
        gpu.bind("sprite", &self.layout, resources)
    }
}
