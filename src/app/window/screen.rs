//! The window's surface: the world's picture, with the panel painted over it.
//!
//! The picture is kept in a texture, so that using the panel does not draw the world again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec2, UVec2};
use image::RgbaImage;
use wgpu::CurrentSurfaceTexture;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::{Key, NamedKey};
use winit::window::Window;

use super::session::Session;
use crate::app::Failure;
use crate::render::{Gpu, GpuError, Output, Renderer, Target};
use crate::world::settings::{Culling, Settings};
use crate::world::{Camera, Frame, View, World};

/// How long the view must rest before a draft gives way to the full picture.
pub(super) const REST: Duration = Duration::from_millis(200);
/// A draft has about this many pixels.
const DRAFT_PIXELS: f64 = 200_000.0;
/// A device that fails again this soon after a restart is given up on.
const PROBATION: Duration = Duration::from_secs(5);

/// Whether quality gives way while the view moves.
pub(super) fn may_draft(settings: &Settings, gpu: &Gpu) -> bool {
    settings.window.adaptive_quality && gpu.is_software()
}

pub(super) struct Screen {
    device: Device,
    input: egui_winit::State,
    pub window: Arc<Window>,
    title: String,
    restarted_at: Option<Instant>,
}

/// All that is lost with the graphics device.
struct Device {
    renderer: Renderer,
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
}

impl Device {
    fn open(events: &ActiveEventLoop, window: &Arc<Window>) -> Result<Self, GpuError> {
        let describe =
            || wgpu::InstanceDescriptor::new_with_display_handle_from_env(Box::new(events.owned_display_handle()));
        let (gpu, surface) = Gpu::open(describe, |instance| {
            instance.create_surface(window.clone()).map(Some).map_err(|error| error.to_string())
        })?;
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
            surface,
            format,
            configured: None,
            targets: [None, None],
            drawn: None,
        })
    }

    fn draw(&mut self, world: &World, frame: &Frame, is_draft: bool) -> &Target {
        let shrink =
            if is_draft { (DRAFT_PIXELS / world.size.as_dvec2().element_product()).sqrt().min(1.0) } else { 1.0 };
        let size = (world.size.as_dvec2() * shrink).ceil().as_uvec2();
        let output = Output::Picture { antialiased: world.settings.window.antialiasing && !is_draft };
        let slot = &mut self.targets[usize::from(is_draft)];
        slot.take_if(|target| (target.size, target.output) != (size, output));
        let target = slot.get_or_insert_with(|| Target::new(&self.renderer.gpu, size, output));
        self.renderer.draw(frame, target, None);
        target
    }

    /// Brings the picture up to date. Returns how soon a draft should be looked at again.
    fn refresh(&mut self, world: &World, frame: &Frame) -> Option<Duration> {
        let from = (frame.view, world.settings.clone(), world.frozen, world.revision(), frame.stats.culling);
        let unchanged = self.drawn.take().filter(|drawn| drawn.from == from);
        let changed_at = unchanged.as_ref().map_or_else(Instant::now, |drawn| drawn.changed_at);
        let wait = REST.saturating_sub(changed_at.elapsed());
        let is_draft = may_draft(&world.settings, &self.renderer.gpu) && (!wait.is_zero() || world.haste > 1.0);
        if unchanged.is_none_or(|drawn| drawn.is_draft != is_draft) {
            self.draw(world, frame, is_draft);
        }
        self.drawn = Some(Drawn { from, changed_at, is_draft });
        is_draft.then_some(wait.max(Duration::from_millis(20)))
    }

    /// `None` if there is nothing to draw on just now.
    fn acquire(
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
            gpu.check()?;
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
                self.surface =
                    gpu.instance.create_surface(window.clone()).map_err(|error| GpuError::Failed(error.to_string()))?;
                self.configured = None;
            }
        }
        window.request_redraw();
        gpu.check().map(|()| None)
    }

    fn present(&mut self, texture: wgpu::SurfaceTexture, shapes: &[egui::ClippedPrimitive], pixels_per_point: f32) {
        let (gpu, view) = (&self.renderer.gpu, texture.texture.create_view(&Default::default()));
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [texture.texture.width(), texture.texture.height()],
            pixels_per_point,
        };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        if let Some(picture) = self.drawn.as_ref().and_then(|drawn| self.targets[usize::from(drawn.is_draft)].as_ref())
        {
            self.blitter.copy(&gpu.device, &mut encoder, &picture.view, &view);
        }
        let uploads = self.painter.update_buffers(&gpu.device, &gpu.queue, &mut encoder, shapes, &screen);
        let ops = wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store };
        let over = wgpu::RenderPassColorAttachment { view: &view, depth_slice: None, resolve_target: None, ops };
        let pass = encoder
            .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments: &[Some(over)], ..Default::default() });
        self.painter.render(&mut pass.forget_lifetime(), shapes, &screen);
        gpu.queue.submit(uploads.into_iter().chain([encoder.finish()]));
        gpu.queue.present(texture);
    }
}

impl Screen {
    pub fn open(events: &ActiveEventLoop, title: String, size: UVec2) -> Result<Self, Failure> {
        let attributes =
            Window::default_attributes().with_title(&title).with_inner_size(PhysicalSize::new(size.x, size.y));
        let window = events
            .create_window(attributes)
            .map_err(|error| Failure::Work(format!("cannot open a window: {error}")))?;
        let window = Arc::new(window);
        Ok(Self {
            device: Device::open(events, &window)?,
            input: panel_input(&window),
            window,
            title,
            restarted_at: None,
        })
    }

    /// Opens the device again after `fault`, unless that has just been tried.
    pub fn restart(self, events: &ActiveEventLoop, fault: GpuError) -> Result<Self, Failure> {
        let Self { device, window, title, restarted_at, .. } = self;
        drop(device);
        if restarted_at.is_some_and(|at| at.elapsed() < PROBATION) {
            return Err(fault.into());
        }
        window.request_redraw();
        Ok(Self {
            device: Device::open(events, &window)?,
            input: panel_input(&window),
            window,
            title,
            restarted_at: Some(Instant::now()),
        })
    }

    pub fn gpu(&self) -> &Gpu {
        &self.device.renderer.gpu
    }

    /// `None` while minimised.
    pub fn size(&self) -> Option<UVec2> {
        let size = UVec2::from(<[u32; 2]>::from(self.window.inner_size()));
        let largest = self.device.renderer.gpu.device.limits().max_texture_dimension_2d;
        (size.min_element() > 0 && self.window.is_minimized() != Some(true)).then(|| size.min(UVec2::splat(largest)))
    }

    pub fn set_title(&mut self, title: String) {
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }

    /// Gives the panel first refusal of an event, and returns whether it took it. It hears keys only
    /// while text is being typed, or Tab and the arrows would move between its controls.
    pub fn offer(&mut self, event: &WindowEvent, cursor: Option<DVec2>) -> bool {
        if let WindowEvent::KeyboardInput { event, .. } = event {
            let is_typing = self.input.egui_ctx().text_edit_focused();
            if !is_typing || event.logical_key == Key::Named(NamedKey::Tab) {
                return is_typing;
            }
        }
        let is_consumed = self.input.on_window_event(&self.window, event).consumed;
        // The panel's own answer is for where the pointer was in the last frame.
        let context = self.input.egui_ctx();
        let layer = cursor
            .and_then(|at| context.layer_id_at(egui::Pos2::from(at.as_vec2().to_array()) / context.pixels_per_point()));
        match event {
            WindowEvent::MouseInput { .. } | WindowEvent::MouseWheel { .. } => {
                layer.is_some_and(|layer| layer.order != egui::Order::Background)
            }
            _ => is_consumed,
        }
    }

    pub fn copy(&mut self, text: String) {
        self.input.set_clipboard_text(text);
    }

    /// At full quality, with no panel.
    pub fn screenshot(&mut self, world: &World, frame: &Frame) -> Result<RgbaImage, GpuError> {
        let gpu = self.device.renderer.gpu.clone();
        self.device.draw(world, frame, false).read_picture(&gpu)
    }

    /// Returns how soon to draw again, if nothing else happens.
    pub fn show(
        &mut self,
        session: &mut Session,
        frame: &Frame,
        mut panel: impl FnMut(&egui::Context, &mut Session),
    ) -> Result<Option<Duration>, GpuError> {
        let (device, world) = (&mut self.device, &session.world);
        let Some(texture) = device.acquire(&self.window, world.size, world.settings.window.vsync)? else {
            return Ok(None);
        };
        let draft_ends = device.refresh(world, frame);

        let (context, before) = (self.input.egui_ctx().clone(), (world.settings.clone(), world.camera));
        let mut output = context.run_ui(self.input.take_egui_input(&self.window), |ui| panel(ui.ctx(), session));
        self.input.handle_platform_output(&self.window, output.platform_output);
        let gpu = device.renderer.gpu.clone();
        for (id, deltas) in output.textures_delta.set.drain() {
            deltas.iter().for_each(|delta| device.painter.update_texture(&gpu.device, &gpu.queue, id, delta));
        }
        self.window.pre_present_notify();
        device.present(texture, &context.tessellate(output.shapes, output.pixels_per_point), output.pixels_per_point);
        output.textures_delta.free.drain().for_each(|id| device.painter.free_texture(&id));

        let was_edited = before != (session.world.settings.clone(), session.world.camera);
        let panel_due = output.viewport_output.values().map(|viewport| viewport.repaint_delay);
        gpu.check().map(|()| panel_due.chain(draft_ends).chain(was_edited.then_some(Duration::ZERO)).min())
    }
}

fn panel_input(window: &Window) -> egui_winit::State {
    let context = egui::Context::default();
    super::panel::set_style(&context);
    egui_winit::State::new(context, egui::ViewportId::ROOT, window, Some(window.scale_factor() as f32), None, None)
}
