//! A shader that covers the picture and reads the depths drawn so far.

use super::gpu::Gpu;
use super::pipeline::{Pipelines, Variant};
use super::recording::DrawState;
use super::target::Target;

pub(super) struct DepthReader {
    /// For one sample a pixel, and for several: WGSL gives their textures different types.
    kinds: [(wgpu::BindGroupLayout, Pipelines); 2],
}

/// A source that includes `depths.wgsl`, with what that needs to be told.
pub(super) fn suited(source: &str, multisampled: bool) -> String {
    let (texture, samples) = if multisampled { ("texture_depth_multisampled_2d", 4) } else { ("texture_depth_2d", 1) };
    format!("alias Depths = {texture};\nconst SAMPLES = {samples};\n{source}")
}

impl DepthReader {
    pub fn new(
        gpu: &Gpu,
        label: &'static str,
        source: &str,
        globals: &wgpu::BindGroupLayout,
        own: Option<&wgpu::BindGroupLayout>,
    ) -> Self {
        let kinds = [false, true].map(|multisampled| {
            let (sample_type, view_dimension) = (wgpu::TextureSampleType::Depth, wgpu::TextureViewDimension::D2);
            let layout =
                gpu.layout("depths", &[wgpu::BindingType::Texture { sample_type, view_dimension, multisampled }]);
            let pipelines =
                Pipelines::new(gpu, label, suited(source, multisampled), &[Some(globals), own, Some(&layout)], &[]);
            (layout, pipelines)
        });
        Self { kinds }
    }

    /// For drawing three vertices, with the depths of `from`.
    pub fn state(&mut self, gpu: &Gpu, from: &Target, variant: Variant, own: Option<wgpu::BindGroup>) -> DrawState {
        let (layout, pipelines) = &mut self.kinds[usize::from(from.output.samples() > 1)];
        let depths = gpu.bind("depths", layout, [wgpu::BindingResource::TextureView(&from.depth)]);
        DrawState { bindings: [own, Some(depths)], ..DrawState::bare(pipelines.get(gpu, variant)) }
    }
}
