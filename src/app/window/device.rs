//! The window's surface and what is drawn on it: the world's picture, with the panel painted over it.
//!
//! The picture is kept in a texture, so that using the panel does not draw the world again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::UVec2;
use wgpu::CurrentSurfaceTexture;
use winit::event_loop::ActiveEventLoop;
use winit::window::Window;

use crate::config::{Culling, Quality, Settings};
use crate::navigation::{Camera, View};
use crate::render::{Effort, Gpu, GpuError, Output, REFINING_PASSES, Renderer, Sent, Target};
use crate::world::{Frame, World};

/// How long the view must rest before a draft gives way to the full picture.
pub(super) const REST: Duration = Duration::from_millis(200);
/// The same while tiles are on their way, each of which would have it drawn again.
const REST_WHILE_FETCHING: Duration = Duration::from_secs(1);
/// A draft has about this many pixels.
const DRAFT_PIXELS: f64 = 130_000.0;

/// Whether quality gives way while the view moves.
pub(super) fn may_draft(settings: &Settings, gpu: &Gpu) -> bool {
    settings.window.adaptive_quality && gpu.profile.is_software
}

/// All that is lost with the graphics device.
pub(super) struct Device {
    /// For the picture as it stands.
    pub sent: Sent,
    renderer: Renderer,
    instance: wgpu::Instance,
    surface: wgpu::Surface<'static>,
    format: wgpu::TextureFormat,
    configured: Option<(UVec2, bool)>,
    blitter: wgpu::util::TextureBlitter,
    painter: egui_wgpu::Renderer,
    /// The full picture and the draft.
    targets: [Option<Target>; 2],
    drawn: Option<Drawn>,
}

struct Drawn {
    /// All that the picture depends on.
    from: (View, Settings, Option<Camera>, u64, Culling),
    changed_at: Instant,
    is_draft: bool,
    /// How many passes of refinement it has had.
    refined: u32,
}

impl Device {
    pub fn open(events: &ActiveEventLoop, window: &Arc<Window>) -> Result<Self, GpuError> {
        let describe =
            || wgpu::InstanceDescriptor::new_with_display_handle_from_env(Box::new(events.owned_display_handle()));
        let (gpu, instance, surface) = Gpu::open(
            describe,
            |instance| instance.create_surface(window.clone()).map(Some).map_err(|error| error.to_string()),
            Gpu::LIMITS,
        )?;
        let formats =
            surface.as_ref().map(|surface| surface.get_capabilities(&gpu.adapter).formats).unwrap_or_default();
        // The picture is already encoded for display.
        let plain = [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm];
        let (surface, format) = (surface.zip(formats.into_iter().find(|format| plain.contains(format))))
            .ok_or_else(|| GpuError::NoAdapter("none can draw 8-bit colour to this window".into()))?;
        Ok(Self {
            blitter: wgpu::util::TextureBlitterBuilder::new(&gpu.device, format)
                .sample_type(wgpu::FilterMode::Linear)
                .build(),
            painter: egui_wgpu::Renderer::new(&gpu.device, format, Default::default()),
            renderer: Renderer::new(gpu),
            instance,
            surface,
            format,
            configured: None,
            targets: [None, None],
            drawn: None,
            sent: Sent::default(),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.renderer.gpu
    }

    /// With no effort given, it is the picture that `render` gives.
    pub fn draw(&mut self, world: &World, frame: &Frame, effort: Option<Effort>) -> Result<&Target, GpuError> {
        let is_draft = effort == Some(Effort::Draft);
        let shrink =
            if is_draft { (DRAFT_PIXELS / world.size.as_dvec2().element_product()).sqrt().min(1.0) } else { 1.0 };
        let size = (world.size.as_dvec2() * shrink).ceil().as_uvec2();
        let output = Output::Picture { antialiased: world.settings.is_antialiased() && !is_draft };
        let slot = &mut self.targets[usize::from(is_draft)];
        slot.take_if(|target| (target.size, target.output) != (size, output));
        let target = slot.get_or_insert_with(|| Target::new(&self.renderer.gpu, size, output));
        self.sent = match effort {
            Some(effort) => self.renderer.draw_with(&[effort], frame, &[target], None)?,
            None => self.renderer.draw(frame, &[target], None)?,
        };
        // Any refinement that was under way has been drawn over.
        self.drawn.iter_mut().for_each(|drawn| drawn.refined = 0);
        Ok(target)
    }

    /// Brings the picture up to date. Returns how soon it can be made better, if it can.
    pub fn refresh(&mut self, world: &World, frame: &Frame) -> Result<Option<Duration>, GpuError> {
        // A reload goes from the old ground to the new, with no empty sky between.
        if world.is_blank() && self.drawn.is_some() {
            return Ok(None);
        }
        let from =
            (frame.main().view, world.settings.clone(), world.frozen, world.revision(), frame.main().stats.culling);
        let unchanged = self.drawn.take().filter(|drawn| drawn.from == from);
        let changed_at = unchanged.as_ref().map_or_else(Instant::now, |drawn| drawn.changed_at);
        let rest = if world.is_fetching() { REST_WHILE_FETCHING } else { REST };
        let wait = rest.saturating_sub(changed_at.elapsed());
        let is_draft = may_draft(&world.settings, &self.renderer.gpu) && (!wait.is_zero() || world.motion_bias > 1.0);
        let quality = world.settings.light.quality;
        // On a software adapter, refining would keep the window busy for seconds.
        let refines = quality == Quality::Best || quality == Quality::Normal && !self.gpu().profile.is_software;
        let mut refined = 0;
        match unchanged.filter(|drawn| drawn.is_draft == is_draft) {
            None if is_draft => _ = self.draw(world, frame, Some(Effort::Draft))?,
            None => _ = self.draw(world, frame, refines.then_some(Effort::Normal))?,
            Some(drawn) if refines && !is_draft && wait.is_zero() && drawn.refined < REFINING_PASSES => {
                self.draw(world, frame, Some(Effort::Refining(drawn.refined)))?;
                refined = drawn.refined + 1;
            }
            Some(drawn) => refined = drawn.refined,
        }
        self.drawn = Some(Drawn { from, changed_at, is_draft, refined });
        if is_draft {
            return Ok(Some(wait.max(Duration::from_millis(20))));
        }
        Ok((refines && refined < REFINING_PASSES).then_some(wait))
    }

    /// `None` if there is nothing to draw on just now.
    pub fn acquire(
        &mut self,
        window: &Arc<Window>,
        size: UVec2,
        vsync: bool,
    ) -> Result<Option<wgpu::SurfaceTexture>, GpuError> {
        let gpu = &self.renderer.gpu;
        if self.configured.replace((size, vsync)) != Some((size, vsync))
            && let Some(usual) = self.surface.get_default_config(&gpu.adapter, size.x, size.y)
        {
            let present_mode = if vsync { wgpu::PresentMode::AutoVsync } else { wgpu::PresentMode::AutoNoVsync };
            self.surface
                .configure(&gpu.device, &wgpu::SurfaceConfiguration { format: self.format, present_mode, ..usual });
            gpu.fault.check()?;
        }
        match self.surface.get_current_texture() {
            CurrentSurfaceTexture::Success(texture) => return Ok(Some(texture)),
            CurrentSurfaceTexture::Suboptimal(texture) => {
                self.configured = None;
                return Ok(Some(texture));
            }
            CurrentSurfaceTexture::Occluded => return Ok(None),
            CurrentSurfaceTexture::Timeout => {}
            CurrentSurfaceTexture::Outdated | CurrentSurfaceTexture::Validation => self.configured = None,
            CurrentSurfaceTexture::Lost => {
                self.surface = self
                    .instance
                    .create_surface(window.clone())
                    .map_err(|error| GpuError::Failed(error.to_string()))?;
                self.configured = None;
            }
        }
        window.request_redraw();
        gpu.fault.check().map(|()| None)
    }

    pub fn present(
        &mut self,
        texture: wgpu::SurfaceTexture,
        shapes: &[egui::ClippedPrimitive],
        mut images: egui::TexturesDelta,
        pixels_per_point: f32,
    ) {
        let gpu = &self.renderer.gpu;
        let view = texture.texture.create_view(&Default::default());
        for (id, deltas) in images.set.drain() {
            deltas.iter().for_each(|delta| self.painter.update_texture(&gpu.device, &gpu.queue, id, delta));
        }
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [texture.texture.width(), texture.texture.height()],
            pixels_per_point,
        };
        let mut encoder = gpu.encoder("window");
        if let Some(picture) = self.drawn.as_ref().and_then(|drawn| self.targets[usize::from(drawn.is_draft)].as_ref())
        {
            self.blitter.copy(&gpu.device, &mut encoder, &picture.view, &view);
        }
        let uploads = self.painter.update_buffers(&gpu.device, &gpu.queue, &mut encoder, shapes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let over = wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
        let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some("panel"),
            color_attachments: &[Some(over)],
            ..Default::default()
        });
        self.painter.render(&mut pass.forget_lifetime(), shapes, &screen);
        gpu.queue.submit(uploads.into_iter().chain([encoder.finish()]));
        gpu.queue.present(texture);
        images.free.drain().for_each(|id| self.painter.free_texture(&id));
    }
}
