//! A finer picture, as the mean of several. Each is shifted by part of a pixel, is lit from another point of the sun's
//! disc, and bounces the light of those before it.

use glam::{DVec2, DVec3, UVec2, Vec2};
use wgpu::{BlendFactor, TextureFormat, TextureViewDimension};

use super::gpu::{Gpu, texture_binding};
use super::pipeline::shader;
use super::target::{Output, Target};

/// How many pictures a finished refinement is the mean of.
pub const REFINING_PASSES: u32 = 16;
pub(super) const SHADER: &str = shader!(@file "copy");

/// In radians: the sun's own radius, and its aureole's.
const SUN_RADIUS: f64 = 0.014;
const MEAN_FORMAT: TextureFormat = TextureFormat::Rgba16Float;

/// How much work goes into one drawing of a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    Draft,
    Normal,
    /// The passes must come in order from 0, with no other view refined between them.
    Refining(u32),
}

impl Effort {
    /// Two numbers from −½ to ½, evenly spread over the passes: Roberts's R2 sequence.
    pub(super) fn jitter(self) -> Vec2 {
        let Self::Refining(pass) = self else { return Vec2::ZERO };
        (Vec2::new(0.754_877_7, 0.569_840_3) * pass as f32 + 0.5).fract() - 0.5
    }

    /// The direction that shadows are cast from. The passes take a sunflower's spiral over the disc.
    pub(super) fn sun(self, centre: DVec3) -> DVec3 {
        let Self::Refining(pass) = self else { return centre };
        let radius = SUN_RADIUS * (f64::from(pass) / f64::from(REFINING_PASSES)).sqrt();
        let (place, (x, y)) = (DVec2::from_angle(f64::from(pass) * 2.399_963) * radius, centre.any_orthonormal_pair());
        centre + x * place.x + y * place.y
    }
}

pub(super) struct Refinement {
    layout: wgpu::BindGroupLayout,
    /// To the mean, and back.
    pipelines: [wgpu::RenderPipeline; 2],
    pub mean: wgpu::TextureView,
}

impl Refinement {
    pub fn new(gpu: &Gpu, size: UVec2) -> Self {
        let layout = gpu.layout("refinement", &[texture_binding(false, TextureViewDimension::D2)]);
        let (label, source) = (Some("refinement"), wgpu::ShaderSource::Wgsl(SHADER.into()));
        let module = &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source });
        let groups =
            wgpu::PipelineLayoutDescriptor { label, bind_group_layouts: &[Some(&layout)], ..Default::default() };
        let groups = gpu.device.create_pipeline_layout(&groups);
        let mix = wgpu::BlendComponent {
            src_factor: BlendFactor::Constant,
            dst_factor: BlendFactor::OneMinusConstant,
            operation: wgpu::BlendOperation::Add,
        };
        let targets = [
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState { color: mix, alpha: mix }), ..MEAN_FORMAT.into() },
            Output::Picture { antialiased: false }.format().into(),
        ];
        let pipelines = targets.map(|target| {
            gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label,
                layout: Some(&groups),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(target)],
                }),
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        });
        let usage = wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING;
        let descriptor = wgpu::TextureDescriptor { usage, ..Gpu::describe_texture("mean picture", size, MEAN_FORMAT) };
        Self { layout, pipelines, mean: gpu.device.create_texture(&descriptor).create_view(&Default::default()) }
    }

    pub fn size(&self) -> UVec2 {
        UVec2::new(self.mean.texture().width(), self.mean.texture().height())
    }

    /// Takes the target's picture into the mean, and puts the mean in its place.
    pub fn add(&self, gpu: &Gpu, target: &Target, pass: u32) {
        let weight = f64::from(pass + 1).recip();
        let mut encoder = gpu.encoder("refinement");
        for (pipeline, [from, to]) in
            self.pipelines.iter().zip([[&target.view, &self.mean], [&self.mean, &target.view]])
        {
            let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
            let colour = wgpu::RenderPassColorAttachment { view: to, depth_slice: None, resolve_target: None, ops };
            let mut open = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                label: Some("refinement"),
                color_attachments: &[Some(colour)],
                ..Default::default()
            });
            open.set_pipeline(pipeline);
            open.set_bind_group(
                0,
                &gpu.bind("refinement", &self.layout, [wgpu::BindingResource::TextureView(from)]),
                &[],
            );
            open.set_blend_constant(wgpu::Color { r: weight, g: weight, b: weight, a: weight });
            open.draw(0..3, 0..1);
        }
        gpu.queue.submit([encoder.finish()]);
    }
}
