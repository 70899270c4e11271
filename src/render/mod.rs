//! Draws each view of a [`Frame`] into a [`Target`], in named passes. The window, the commands and the library share
//! this path.

mod ambient_occlusion;
mod backdrop;
mod cache;
mod clock;
mod debug_draw;
mod depths;
mod fault;
mod globals;
mod gpu;
mod lines;
mod model;
mod pass;
mod pipeline;
mod profile;
mod readback;
mod recording;
mod refinement;
mod shadows;
mod sheet;
mod sky;
mod target;
mod terrain;
#[cfg(test)]
mod tests;
mod uniforms;

use self::ambient_occlusion::AmbientOcclusion;
pub use self::ambient_occlusion::OCCLUSION_MARGIN;
use self::backdrop::Backdrop;
pub use self::clock::Clock;
use self::debug_draw::DebugRenderer;
pub use self::fault::{DeviceFault, GpuError};
use self::globals::{Globals, SharedBindings};
pub use self::gpu::Gpu;
use self::lines::LineRenderer;
use self::model::ModelRenderer;
use self::pass::RenderPass;
use self::pipeline::{Lighting, Phase};
use self::recording::Recording;
use self::refinement::Refinement;
pub use self::refinement::{Effort, REFINING_PASSES};
use self::shadows::ShadowMaps;
use self::sheet::SheetRenderer;
use self::sky::Sky;
pub use self::target::{Output, Target};
use self::terrain::TerrainRenderer;
use crate::config::{Channel, Draw, Quality, Style};
use crate::world::{Frame, ModelDraw, TerrainDraw, ViewFrame};

/// What a frame sent to the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sent {
    pub draw_calls: u32,
    /// The frame's, less any that were found hidden while it was drawn.
    pub scene_triangles: usize,
}

pub struct Renderer {
    pub gpu: Gpu,
    shared: SharedBindings,
    sky: Sky,
    shadows: ShadowMaps,
    ambient_occlusion: AmbientOcclusion,
    refinement: Option<Refinement>,
    backdrop: Backdrop,
    terrain: TerrainRenderer,
    model: ModelRenderer,
    debug: DebugRenderer,
    lines: LineRenderer,
    sheet: SheetRenderer,
}

impl Renderer {
    pub fn new(gpu: Gpu) -> Self {
        let shared = SharedBindings::new(&gpu);
        let layout = &shared.layout;
        Self {
            sky: Sky::new(&gpu),
            shadows: ShadowMaps::new(&gpu),
            ambient_occlusion: AmbientOcclusion::new(&gpu, layout),
            refinement: None,
            backdrop: Backdrop::new(&gpu, layout),
            terrain: TerrainRenderer::new(&gpu, layout),
            model: ModelRenderer::new(&gpu, layout),
            debug: DebugRenderer::new(&gpu, layout),
            lines: LineRenderer::new(&gpu, layout),
            sheet: SheetRenderer::new(&gpu, layout),
            shared,
            gpu,
        }
    }

    /// Submits the work, at the frame's quality, for as many views as there are targets. `clock` times the first. Only
    /// occlusion culling or a very large frame makes this wait for any.
    pub fn draw(&mut self, frame: &Frame, targets: &[&Target], clock: Option<&Clock>) -> Result<Sent, GpuError> {
        let efforts = match frame.daylight.quality {
            Quality::Draft => vec![Effort::Draft],
            Quality::Best if targets.iter().all(|target| target.output != Output::Depth) => {
                (0..REFINING_PASSES).map(Effort::Refining).collect()
            }
            _ => vec![Effort::Normal],
        };
        self.draw_with(&efforts, frame, targets, clock)
    }

    /// The same, with each of these efforts in turn. The counts are those of the last.
    pub fn draw_with(
        &mut self,
        efforts: &[Effort],
        frame: &Frame,
        targets: &[&Target],
        mut clock: Option<&Clock>,
    ) -> Result<Sent, GpuError> {
        self.gpu.fault.clone().guard(|| {
            self.terrain.forget_dropped();
            self.model.forget_dropped();
            let mut all = Sent::default();
            for (view, target) in frame.views.iter().zip(targets) {
                let mut sent = Sent::default();
                for &effort in efforts {
                    sent = self.draw_view(frame, view, target, effort, clock.take());
                    if let Effort::Refining(pass) = effort {
                        self.refinement.take_if(|old| old.size() != target.size);
                        let new = || Refinement::new(&self.gpu, target.size);
                        self.refinement.get_or_insert_with(new).add(&self.gpu, target, pass);
                    }
                }
                tracing::trace!(sent.draw_calls, sent.scene_triangles, view.stats.terrain_triangles, "view");
                all.draw_calls += sent.draw_calls;
                all.scene_triangles += sent.scene_triangles;
            }
            all
        })
    }

    /// Brings the sky, the shadow maps and the globals up to date, and returns their bindings.
    fn light(&mut self, frame: &Frame, view: &ViewFrame, target: &Target, effort: Effort) -> wgpu::BindGroup {
        let (gpu, is_draft) = (&self.gpu, effort == Effort::Draft);
        let globals = Globals::new(frame, view, &self.sky.update(gpu, frame, view), target.size, effort);
        let has_shadows = frame.daylight.shadows && is_lit(frame, target) && !frame.is_exploded && view.sun.y > -0.05;
        let casting = self.shared.bind(gpu, &self.sky, &self.shadows, &self.shadows.blank);
        let budget = gpu.profile.shadow_triangles * if frame.daylight.quality == Quality::Best { 4 } else { 1 };
        self.shadows.update(gpu, view, has_shadows.then(|| effort.sun(view.sun)), is_draft, |pass| {
            self.shared.write(gpu, &Globals { clip_from_offset: pass.clip_from_offset, ..globals });
            let recording = &mut Recording::new(gpu, &pass.target, &casting, None);
            recording.begin(RenderPass::SHADOW_MAP);
            let error = self.model.draw_casters(recording, view, pass, budget);
            recording.flush();
            error
        });
        self.shared.write(gpu, &globals);
        let has_shadows = has_shadows && !view.models.is_empty();
        self.gpu.lighting = Lighting {
            shadow_taps: u32::from(has_shadows) * if is_draft { 1 } else { self.gpu.profile.shadow_taps },
            has_far_plane: view.view.far.is_finite(),
            daylight_varies: sky::daylight_varies(frame, view),
            is_draft,
        };
        self.shared.bind(&self.gpu, &self.sky, &self.shadows, &self.shadows.maps)
    }

    /// A software adapter spends it only from among the models, unless it is refining.
    fn has_ambient_occlusion(&self, frame: &Frame, view: &ViewFrame, target: &Target, effort: Effort) -> bool {
        let is_worth_it = |model: &ModelDraw| match effort {
            Effort::Draft => false,
            Effort::Normal => !self.gpu.profile.is_software || model.distance(view.view.camera.eye) == 0.0,
            Effort::Refining(_) => true,
        };
        let is_wanted = frame.daylight.ambient_occlusion > 0.0 && is_lit(frame, target);
        // It works in the space of one perspective picture.
        let is_plain = view.view.parallel.is_none() && view.view.shift == glam::DVec2::ZERO;
        is_wanted && is_plain && self.gpu.profile.reads_depths && view.models.iter().any(is_worth_it)
    }

    /// Those that are shaded from their depths, and those that must be shaded on their meshes.
    fn shading_of_terrains<'a>(
        &self,
        frame: &Frame,
        view: &'a ViewFrame,
        target: &Target,
    ) -> [Vec<&'a TerrainDraw>; 2] {
        let shows_mesh = frame.look.draw != Draw::Shaded
            || matches!(frame.look.style, Style::Depth | Style::Test | Style::Nodes | Style::Facets);
        let can_defer = self.gpu.profile.reads_depths
            && target.output != Output::Depth
            && !shows_mesh
            && view.view.parallel.is_none();
        // Depths don't tell which of several terrains left them.
        let has_stencil = self.gpu.device.features().contains(wgpu::Features::DEPTH32FLOAT_STENCIL8);
        let most = if has_stencil { u8::MAX.into() } else { 1 };
        let (mut deferred, mut forward) = (Vec::new(), Vec::new());
        for terrain in &view.terrains {
            let is_deferred = can_defer && terrain.can_be_shaded_from_depths() && deferred.len() < most;
            if is_deferred { &mut deferred } else { &mut forward }.push(terrain);
        }
        [deferred, forward]
    }

    /// Each view is submitted before the next, so they can share their buffers.
    fn draw_view(
        &mut self,
        frame: &Frame,
        view: &ViewFrame,
        target: &Target,
        effort: Effort,
        clock: Option<&Clock>,
    ) -> Sent {
        let [deferred, forward] = self.shading_of_terrains(frame, view, target);
        self.gpu.uses_stencil = deferred.len() > 1;
        let bindings = self.light(frame, view, target, effort);
        let gpu = &self.gpu;
        let recording = &mut Recording::new(gpu, target, &bindings, clock);
        recording.jitter = effort.jitter();
        let is_picture = target.output != Output::Depth;
        if !deferred.is_empty() {
            recording.begin(RenderPass::DEPTH_PREPASS);
            self.terrain.draw(recording, frame, &deferred, Phase::DepthPrepass);
            // With nothing to draw over it, shading goes straight to the picture.
            let is_last = matches!(&view.terrains[..], [only] if !only.rim.shows_sides);
            let is_last = is_last && view.models.is_empty() && view.debug.is_empty();
            let is_last = is_last && view.lines.is_none() && view.sheet.is_empty();
            // Otherwise the sky is left for later, and the depth test keeps each of the two shaders to its own pixels.
            let is_last = is_last && target.output.samples() > 1;
            recording.begin(if is_last { RenderPass::FINAL_SHADING } else { RenderPass::DEFERRED_SHADING });
            self.terrain.shade(recording, frame, &deferred, is_last);
            if is_last {
                return Sent { draw_calls: recording.finish(), scene_triangles: 0 };
            }
        }

        recording.begin(RenderPass::FORWARD);
        // Models stand in front of the ground, whose pixels cost more.
        let mut scene_triangles = self.model.draw_solid(recording, frame, view);
        self.terrain.draw(recording, frame, &forward, Phase::Opaque);
        self.terrain.draw_sides(recording, frame, view);
        if is_picture && !self.terrain.draw_open_sea(recording, frame, view) {
            let has_floor = gpu.lighting.shadow_taps > 0 && frame.daylight.floor && !frame.has_terrain;
            self.backdrop.draw(recording, has_floor);
        }
        if self.has_ambient_occlusion(frame, view, target, effort) {
            let picture = self.refinement.as_ref().map_or(&self.sky.table, |refinement| &refinement.mean);
            self.ambient_occlusion.draw(recording, effort, picture);
            recording.begin(RenderPass::FORWARD);
        }
        if is_picture {
            self.lines.draw(recording, view);
            scene_triangles += self.model.draw_blended(recording, frame, view);
            self.debug.draw(recording, &view.debug);
            self.sheet.draw(recording, view);
        }
        Sent { draw_calls: recording.finish(), scene_triangles }
    }
}

/// Whether models are drawn with light on their faces.
fn is_lit(frame: &Frame, target: &Target) -> bool {
    target.output != Output::Depth && frame.look.draw == Draw::Shaded && frame.daylight.channel == Channel::Lit
}
