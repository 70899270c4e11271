//! A shader that covers the picture and reads the depths drawn so far, and any stencil.

use glam::UVec2;
use wgpu::{BindingResource, TextureAspect, TextureSampleType};

use super::gpu::Gpu;
use super::pipeline::{Pipelines, Variant};
use super::recording::DrawState;
use super::target::{Target, attachment};

pub(super) struct DepthReader {
    /// For one sample a pixel, and for several: WGSL gives their textures different types.
    kinds: [(wgpu::BindGroupLayout, Pipelines); 2],
    no_stencils: [Option<wgpu::TextureView>; 2],
}

/// A source that includes `depths.wgsl`, with what that needs to be told.
pub(super) fn suited(source: &str, multisampled: bool) -> String {
    let (kind, samples) = if multisampled { ("multisampled_2d", 4) } else { ("2d", 1) };
    format!(
        "alias Depths = texture_depth_{kind};\nalias Stencil = texture_{kind}<u32>;\nconst SAMPLES = {samples};\n{source}"
    )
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
            let view_dimension = wgpu::TextureViewDimension::D2;
            let texture = |sample_type| wgpu::BindingType::Texture { sample_type, view_dimension, multisampled };
            let layout = gpu.layout("depths", &[TextureSampleType::Depth, TextureSampleType::Uint].map(texture));
            let pipelines =
                Pipelines::new(gpu, label, suited(source, multisampled), &[Some(globals), own, Some(&layout)], &[]);
            (layout, pipelines)
        });
        Self { kinds, no_stencils: Default::default() }
    }

    /// For drawing three vertices, with the depths of `from`.
    pub fn state(&mut self, gpu: &Gpu, from: &Target, variant: Variant, own: Option<wgpu::BindGroup>) -> DrawState {
        let samples = from.output.samples();
        let kind = usize::from(samples > 1);
        let part = |aspect| {
            from.depths(gpu).texture().create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() })
        };
        let stencil = if from.output.has_stencil(gpu) {
            part(TextureAspect::StencilOnly)
        } else {
            let (format, usage) = (wgpu::TextureFormat::R8Uint, wgpu::TextureUsages::TEXTURE_BINDING);
            self.no_stencils[kind]
                .get_or_insert_with(|| attachment(gpu, "no stencil", UVec2::ONE, format, samples, usage))
                .clone()
        };
        let (layout, pipelines) = &mut self.kinds[kind];
        let depths =
            gpu.bind("depths", layout, [&part(TextureAspect::DepthOnly), &stencil].map(BindingResource::TextureView));
        DrawState { bindings: [own, Some(depths)], ..DrawState::bare(pipelines.get(gpu, variant)) }
    }
}
