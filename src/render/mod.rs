//! Draws a [`Frame`] into a [`Target`]. The window and the commands share this path.

mod atlas;
mod clock;
mod depths;
mod fault;
mod gpu;
mod grain;
mod materials;
mod mirror;
mod pieces;
mod pipeline;
mod readback;
mod recording;
mod scene;
mod sieve;
mod sketch;
mod target;
mod terrain;
#[cfg(test)]
mod tests;
mod uniforms;

pub use self::clock::Clock;
pub use self::fault::GpuError;
pub use self::gpu::Gpu;
use self::pipeline::{Layer, Pipelines, Variant, shader};
use self::recording::{Recording, State};
use self::scene::SceneRenderer;
use self::sketch::SketchRenderer;
use self::target::Canvas;
pub use self::target::{Output, Target};
use self::terrain::TerrainRenderer;
use self::uniforms::Globals;
use crate::config::{Draw, Style};
use crate::world::Frame;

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
            sky: Pipelines::new(&gpu, SKY_SHADER, &[Some(&layout)], &[]),
            terrain: None,
            scene: None,
            sketch: SketchRenderer::new(&gpu, &layout),
            globals,
            layout,
            gpu,
        }
    }

    /// Submits the work. Only a sifted model or a very large frame makes it wait for any.
    pub fn draw(&mut self, frame: &Frame, target: &Target, clock: Option<&Clock>) -> Result<Sent, GpuError> {
        self.gpu.fault.clone().guard(|| self.compose(frame, target, clock))
    }

    fn compose(&mut self, frame: &Frame, target: &Target, clock: Option<&Clock>) -> Sent {
        let (gpu, output) = (&self.gpu, target.output);
        gpu.queue.write_buffer(&self.globals, 0, bytemuck::bytes_of(&Globals::new(frame, target.size)));
        let mut recording = Recording::new(gpu, target, &self.bindings, clock);

        self.scene.take_if(|_| frame.model.is_none());
        // Portals leave the terrain out of a frame while it is still open.
        self.terrain.take_if(|terrain| frame.terrain.is_none() && !terrain.is_in_use());
        let mut model = (frame.model.as_ref())
            .map(|model| (self.scene.get_or_insert_with(|| SceneRenderer::new(gpu, &self.layout)), model));
        let mut terrain = (frame.terrain.as_ref())
            .map(|terrain| (self.terrain.get_or_insert_with(|| TerrainRenderer::new(gpu, &self.layout)), terrain));

        let shows_mesh = frame.look.draw != Draw::Shaded || matches!(frame.look.style, Style::Depth | Style::Test);
        let deferred = terrain.take_if(|_| gpu.reads_depths && output != Output::Depth && !shows_mesh);
        let has_sky = output != Output::Depth && deferred.is_none();
        if let Some((renderer, terrain)) = deferred {
            renderer.draw(&mut recording, frame, terrain, Layer::Shape);
            recording.end_pass(Canvas::Depth);
            if model.is_none() && frame.sketch.is_empty() {
                renderer.paint(&mut recording, frame, terrain, Output::Picture { antialiased: false });
                return Sent { draw_calls: recording.finish(Canvas::Colour), scene_triangles: 0 };
            }
            renderer.paint(&mut recording, frame, terrain, output);
            recording.end_pass(Canvas::Colour);
        }
        let mut draw_model = |recording: &mut Recording, blended| {
            model.as_mut().map_or(0, |(renderer, model)| renderer.draw(recording, frame, model, blended))
        };
        // Models stand in front of the ground, whose pixels cost more.
        let mut scene_triangles = draw_model(&mut recording, false);
        if let Some((renderer, terrain)) = terrain {
            renderer.draw(&mut recording, frame, terrain, Layer::Solid);
        }
        if has_sky {
            recording.set(State::bare(self.sky.get(gpu, Variant::new(output, Layer::Background))));
            recording.draw_vertices(3);
        }
        if output != Output::Depth {
            scene_triangles += draw_model(&mut recording, true);
            self.sketch.draw(&mut recording, &frame.sketch);
        }
        Sent { draw_calls: recording.finish(Canvas::Both), scene_triangles }
    }
}
