//! Draws a [`Frame`] into a [`Target`]. The window and the commands share this path.

mod atlas;
mod clock;
mod gpu;
mod grain;
mod materials;
mod pipeline;
mod recording;
mod scene;
mod sketch;
mod target;
mod terrain;
#[cfg(test)]
mod tests;
mod uniforms;

pub use self::clock::Clock;
pub use self::gpu::{Gpu, GpuError};
use self::pipeline::{Layer, Pipelines, Variant, shader};
use self::recording::{Recording, State};
use self::scene::SceneRenderer;
use self::sketch::SketchRenderer;
pub use self::target::{Output, Target};
use self::terrain::TerrainRenderer;
use self::uniforms::Globals;
use crate::world::Frame;

const SKY_SHADER: &str = shader!("sky");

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

    /// Submits the work without waiting for its end, and returns the number of draw calls.
    pub fn draw(&mut self, frame: &Frame, target: &Target, clock: Option<&Clock>) -> u32 {
        let (gpu, output) = (&self.gpu, target.output);
        gpu.queue.write_buffer(&self.globals, 0, bytemuck::bytes_of(&Globals::new(frame)));
        let mut recording = Recording::new(gpu, output);

        // Models first: they stand in front of the ground, whose pixels cost more.
        self.scene =
            frame.model.as_ref().map(|_| self.scene.take().unwrap_or_else(|| SceneRenderer::new(gpu, &self.layout)));
        let mut model = self.scene.as_mut().zip(frame.model.as_ref());
        model.iter_mut().for_each(|(scene, model)| scene.draw(&mut recording, frame, model, false));
        if let Some(terrain) = &frame.terrain {
            self.terrain.get_or_insert_with(|| TerrainRenderer::new(gpu, &self.layout)).draw(
                &mut recording,
                frame,
                terrain,
            );
        }
        if output != Output::Depth {
            recording.set(State::bare(self.sky.get(gpu, Variant::new(output, Layer::Background))));
            recording.draw_vertices(3);
            model.iter_mut().for_each(|(scene, model)| scene.draw(&mut recording, frame, model, true));
            self.sketch.draw(&mut recording, &frame.sketch);
        }
        recording.submit(target, &self.bindings, clock)
    }
}
