//! Draws each view of a [`Frame`] into a [`Target`], in named passes. The window, the commands and the library share
//! this path.

mod cache;
mod clock;
mod debug_draw;
mod depths;
mod fault;
mod globals;
mod gpu;
mod model;
mod pass;
mod pipeline;
mod profile;
mod readback;
mod recording;
mod sky;
mod target;
mod terrain;
#[cfg(test)]
mod tests;
mod uniforms;

pub use self::clock::Clock;
use self::debug_draw::DebugRenderer;
pub use self::fault::{DeviceFault, GpuError};
use self::globals::Globals;
pub use self::gpu::Gpu;
use self::model::ModelRenderer;
use self::pass::RenderPass;
use self::pipeline::{Phase, Pipelines, Variant, shader};
use self::recording::{DrawState, Recording};
use self::sky::Sky;
pub use self::target::{Output, Target};
use self::terrain::TerrainRenderer;
use crate::config::{Draw, Style};
use crate::world::{Frame, ViewFrame};

const SKY_SHADER: &str = shader!("screen", "sky");

/// What a frame sent to the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    pub draw_calls: u32,
    /// The frame's, less any that were found hidden while it was drawn.
    pub scene_triangles: usize,
}

pub struct Renderer {
    pub gpu: Gpu,
    globals: wgpu::Buffer,
    bindings: wgpu::BindGroup,
    sky: Sky,
    backdrop: Pipelines,
    terrain: TerrainRenderer,
    model: ModelRenderer,
    debug: DebugRenderer,
}

impl Renderer {
    pub fn new(gpu: Gpu) -> Self {
        let globals = gpu.empty_buffer("globals", wgpu::BufferUsages::UNIFORM, size_of::<Globals>());
        let table = gpu::texture_binding(true, wgpu::TextureViewDimension::D2);
        let layout = gpu.layout("globals", &[gpu::UNIFORM, table, gpu::SAMPLER]);
        let (sky, sampler) = (Sky::new(&gpu), gpu.sampler("tables", wgpu::AddressMode::ClampToEdge, false));
        let resources = [
            globals.as_entire_binding(),
            wgpu::BindingResource::TextureView(&sky.table),
            wgpu::BindingResource::Sampler(&sampler),
        ];
        Self {
            bindings: gpu.bind("globals", &layout, resources),
            sky,
            backdrop: Pipelines::new(&gpu, "sky", SKY_SHADER, &[Some(&layout)], &[]),
            terrain: TerrainRenderer::new(&gpu, &layout),
            model: ModelRenderer::new(&gpu, &layout),
            debug: DebugRenderer::new(&gpu, &layout),
            globals,
            gpu,
        }
    }

    /// Submits the work, for as many views as there are targets. `clock` times the first. Only occlusion culling or a
    /// very large frame makes this wait for any.
    pub fn draw(&mut self, frame: &Frame, targets: &[&Target], mut clock: Option<&Clock>) -> Result<Sent, GpuError> {
        self.gpu.fault.clone().guard(|| {
            self.terrain.forget_dropped();
            self.model.forget_dropped();
            let mut all = Sent::default();
            for (view, target) in frame.views.iter().zip(targets) {
                let sent = self.draw_view(frame, view, target, clock.take());
                tracing::trace!(sent.draw_calls, sent.scene_triangles, view.stats.terrain_triangles, "view");
                all.draw_calls += sent.draw_calls;
                all.scene_triangles += sent.scene_triangles;
            }
            all
        })
    }

    /// Each view is submitted before the next, so they can share their buffers.
    fn draw_view(&mut self, frame: &Frame, view: &ViewFrame, target: &Target, clock: Option<&Clock>) -> Sent {
        let gpu = &self.gpu;
        let globals = Globals::new(frame, view, &self.sky.update(gpu, frame, view), target.size);
        gpu.queue.write_buffer(&self.globals, 0, bytemuck::bytes_of(&globals));
        let recording = &mut Recording::new(gpu, target, &self.bindings, clock);
        let is_picture = target.output != Output::Depth;
        let shows_mesh = frame.look.draw != Draw::Shaded || matches!(frame.look.style, Style::Depth | Style::Test | Style::Nodes | Style::Facets);
        // Depths don't tell which of several terrains left them.
        let has_one_grid = matches!(&view.terrains[..], [terrain] if terrain.can_be_shaded_from_depths());
        let is_deferred = gpu.profile.reads_depths && is_picture && !shows_mesh && has_one_grid;
        if is_deferred {
            recording.begin(RenderPass::DEPTH_PREPASS);
            self.terrain.draw(recording, frame, view, Phase::DepthPrepass);
            // With nothing to draw over it, shading goes straight to the picture.
            let is_last = view.models.is_empty() && view.debug.is_empty();
            recording.begin(if is_last { RenderPass::FINAL_SHADING } else { RenderPass::DEFERRED_SHADING });
            self.terrain.shade(recording, frame, view);
            if is_last {
                return Sent { draw_calls: recording.finish(), scene_triangles: 0 };
            }
        }

        recording.begin(RenderPass::FORWARD);
        // Models stand in front of the ground, whose pixels cost more.
        let mut scene_triangles = self.model.draw_solid(recording, frame, view);
        if !is_deferred {
            self.terrain.draw(recording, frame, view, Phase::Opaque);
        }
        if is_picture && !is_deferred {
            recording.set(DrawState::bare(self.backdrop.get(gpu, Variant::new(target.output, Phase::Background))));
            recording.draw_vertices(3);
        }
        if is_picture {
            scene_triangles += self.model.draw_blended(recording, frame, view);
            self.debug.draw(recording, &view.debug);
        }
        Sent { draw_calls: recording.finish(), scene_triangles }
    }
}
