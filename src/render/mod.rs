//! Draws a [`Frame`] into a [`Target`], in one pass. The window and the commands share this path.

mod atlas;
mod clock;
mod gpu;
mod grain;
mod materials;
mod pipeline;
mod scene;
mod sketch;
mod target;
mod terrain;
#[cfg(test)]
mod tests;
mod uniforms;

pub use self::clock::Clock;
pub use self::gpu::{Gpu, GpuError};
use self::pipeline::{Layer, Pipelines, Stroke, Variant, shader};
use self::scene::SceneRenderer;
use self::sketch::SketchRenderer;
pub use self::target::{Output, Target};
use self::terrain::TerrainRenderer;
use self::uniforms::Globals;
use crate::world::Frame;
use crate::world::settings::Draw;

const SKY_SHADER: &str = shader!("sky");

/// A pass being recorded, with the globals bound as group 0.
struct Pass<'a> {
    gpu: &'a Gpu,
    output: Output,
    commands: wgpu::RenderPass<'a>,
    draw_calls: u32,
}

impl Pass<'_> {
    fn draw(&mut self, stroke: Stroke, triangles: std::ops::Range<u32>, instance: u32) {
        let indices = if stroke.draw == Draw::Wireframe { 6 } else { 3 };
        self.commands.draw_indexed(triangles.start * indices..triangles.end * indices, 0, instance..instance + 1);
        self.draw_calls += 1;
    }
}

pub struct Renderer {
    pub gpu: Gpu,
    globals: wgpu::Buffer,
    layout: wgpu::BindGroupLayout,
    bindings: wgpu::BindGroup,
    sky: Pipelines,
    terrain: Option<TerrainRenderer>,
    scene: Option<SceneRenderer>,
    sketch: SketchRenderer,
}

impl Renderer {
    pub fn new(gpu: Gpu) -> Self {
        let (globals, layout) =
            (gpu.empty_buffer(wgpu::BufferUsages::UNIFORM, size_of::<Globals>()), gpu.layout(&[gpu::UNIFORM]));
        Self {
            bindings: gpu.bind(&layout, [globals.as_entire_binding()]),
            sky: Pipelines::new(&gpu, SKY_SHADER, &[&layout], &[]),
            terrain: None,
            scene: None,
            sketch: SketchRenderer::new(&gpu, &layout),
            globals,
            layout,
            gpu,
        }
    }

    /// Submits the work without waiting for it, and returns the number of draw calls.
    pub fn draw(&mut self, frame: &Frame, target: &Target, clock: Option<&Clock>) -> u32 {
        let (gpu, output) = (&self.gpu, target.output);
        gpu.queue.write_buffer(&self.globals, 0, bytemuck::bytes_of(&Globals::new(frame)));
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let mut pass =
            Pass { gpu, output, commands: target.begin(&mut encoder, clock.map(Clock::writes)), draw_calls: 0 };
        pass.commands.set_bind_group(0, &self.bindings, &[]);

        // Models first: they stand in front of the ground, whose pixels cost more.
        self.scene =
            frame.model.as_ref().map(|_| self.scene.take().unwrap_or_else(|| SceneRenderer::new(gpu, &self.layout)));
        let mut model = self.scene.as_mut().zip(frame.model.as_ref());
        model.iter_mut().for_each(|(scene, model)| scene.draw(&mut pass, frame, model, false));
        if let Some(terrain) = &frame.terrain {
            self.terrain.get_or_insert_with(|| TerrainRenderer::new(gpu, &self.layout)).draw(&mut pass, frame, terrain);
        }
        if output != Output::Depth {
            pass.commands.set_pipeline(self.sky.get(gpu, Variant::new(output, Layer::Background)));
            pass.commands.draw(0..3, 0..1);
            pass.draw_calls += 1;
            model.iter_mut().for_each(|(scene, model)| scene.draw(&mut pass, frame, model, true));
            self.sketch.draw(&mut pass, &frame.sketch);
        }
        let draw_calls = pass.draw_calls;
        drop(pass);
        gpu.queue.submit([encoder.finish()]);
        draw_calls
    }
}
