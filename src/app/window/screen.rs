//! The window itself: its size and title, the panel's input, and opening the device again when it fails.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec2, UVec2};
use image::RgbaImage;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::keyboard::{Key, NamedKey};
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::Window;

use super::device::Device;
use super::session::Session;
use crate::app::Failure;
use crate::render::{Gpu, GpuError, Sent};
use crate::world::{Frame, World};

/// In pixels a side. A larger size is meant for `render`.
const LARGEST_WINDOW: u32 = 8192;
/// A device that fails again this soon after a restart is given up on.
const LEAST_UPTIME: Duration = Duration::from_secs(5);

pub(super) struct Screen {
    device: Device,
    input: egui_winit::State,
    pub window: Arc<Window>,
    title: String,
    restarted_at: Option<Instant>,
}

impl Screen {
    /// `size` is in logical pixels.
    pub fn open(events: &ActiveEventLoop, title: String, size: UVec2) -> Result<Self, Failure> {
        let size = size.min(UVec2::splat(LARGEST_WINDOW));
        let attributes =
            Window::default_attributes().with_title(&title).with_inner_size(LogicalSize::new(size.x, size.y));
        // Wayland's app id, and X11's class.
        #[cfg(all(unix, not(target_os = "macos")))]
        let attributes =
            winit::platform::wayland::WindowAttributesExtWayland::with_name(attributes, "billod", "billod");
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
        // wgpu panics in letting go of a surface whose image was out when the device was lost.
        _ = device.gpu().fault.clone().guard(|| drop(device));
        if restarted_at.is_some_and(|at| at.elapsed() < LEAST_UPTIME) {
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
        self.device.gpu()
    }

    /// `None` while minimised.
    pub fn size(&self) -> Option<UVec2> {
        let size = UVec2::from(<[u32; 2]>::from(self.window.inner_size()));
        let largest = self.gpu().largest_texture();
        (size.min_element() > 0 && self.window.is_minimized() != Some(true)).then(|| size.min(UVec2::splat(largest)))
    }

    pub fn set_title(&mut self, title: String) {
        if title != self.title {
            self.window.set_title(&title);
            self.title = title;
        }
    }

    /// Gives the panel first refusal of an event, and returns whether it took it. It hears keys only
    /// while text is being typed or expected, or Tab and the arrows would move between its controls.
    pub fn offer(&mut self, event: &WindowEvent, cursor: Option<DVec2>, expects_text: bool) -> bool {
        if let WindowEvent::KeyboardInput { event, .. } = event {
            let is_typing = expects_text || self.input.egui_ctx().text_edit_focused();
            // An Enter that is held must not answer the next question too.
            let is_held_enter = event.repeat && event.logical_key == Key::Named(NamedKey::Enter);
            if !is_typing || is_held_enter || event.logical_key == Key::Named(NamedKey::Tab) {
                return is_typing;
            }
        }
        let is_consumed = self.input.on_window_event(&self.window, event).consumed;
        // The panel's own answer is for where the pointer was in the last frame.
        let context = self.input.egui_ctx();
        let is_covered = |at: DVec2| {
            let layer = context.layer_id_at(egui::Pos2::from(at.as_vec2().to_array()) / context.pixels_per_point());
            layer.is_some_and(|layer| layer.order != egui::Order::Background)
        };
        match event {
            WindowEvent::MouseInput { .. } | WindowEvent::MouseWheel { .. } | WindowEvent::PinchGesture { .. } => {
                cursor.is_some_and(is_covered)
            }
            WindowEvent::KeyboardInput { .. } => true,
            WindowEvent::Touch(touch) => is_covered(DVec2::new(touch.location.x, touch.location.y)),
            _ => is_consumed,
        }
    }

    pub fn copy(&mut self, text: String) {
        self.input.set_clipboard_text(text);
    }

    pub fn pasted(&mut self) -> String {
        self.input.clipboard_text().unwrap_or_default()
    }

    /// winit hears of none on Wayland.
    pub fn takes_drops(&self) -> bool {
        !matches!(self.window.window_handle().map(|handle| handle.as_raw()), Ok(RawWindowHandle::Wayland(_)))
    }

    /// Closes any open menu, and returns whether there was one.
    pub fn close_menus(&self) -> bool {
        let was_open = egui::Popup::is_any_open(self.input.egui_ctx());
        egui::Popup::close_all(self.input.egui_ctx());
        was_open
    }

    /// At full quality, with no panel.
    pub fn screenshot(&mut self, world: &World, frame: &Frame) -> Result<RgbaImage, GpuError> {
        let gpu = self.gpu().clone();
        self.device.draw(world, frame, None)?.read_picture(&gpu)
    }

    /// Returns how soon to draw again, if nothing else happens.
    pub fn show(
        &mut self,
        session: &mut Session,
        frame: &Frame,
        mut panel: impl FnMut(&egui::Context, &mut Session, Sent),
    ) -> Result<Option<Duration>, GpuError> {
        let (device, world) = (&mut self.device, &session.world);
        let draft_ends = device.refresh(world, frame)?;
        let Some(texture) = device.acquire(&self.window, world.size, world.settings.window.vsync)? else {
            return Ok(None);
        };

        let context = self.input.egui_ctx().clone();
        let before = (world.settings.clone(), world.camera);
        let mut input = self.input.take_egui_input(&self.window);
        let later = take_after_press(&mut input.events);
        let is_behind = !later.is_empty();
        self.input.egui_input_mut().events = later;
        let mut output = context.run_ui(input, |ui| panel(ui.ctx(), session, device.sent));
        log_controls(output.platform_output.accesskit_update.take(), output.pixels_per_point);
        self.input.handle_platform_output(&self.window, output.platform_output);
        let shapes = context.tessellate(output.shapes, output.pixels_per_point);
        self.window.pre_present_notify();
        device.present(texture, &shapes, output.textures_delta, output.pixels_per_point);

        let was_edited = before != (session.world.settings.clone(), session.world.camera);
        let panel_due = output.viewport_output.values().map(|viewport| viewport.repaint_delay);
        Ok(panel_due.chain(draft_ends).chain((was_edited || is_behind).then_some(Duration::ZERO)).min())
    }
}

/// A slider never sees a button that goes down and up within one frame, as it may when frames are slow. So the
/// release, and all that follows it, is left for the next.
fn take_after_press(events: &mut Vec<egui::Event>) -> Vec<egui::Event> {
    let is_button =
        |event: &egui::Event, down| matches!(event, egui::Event::PointerButton { pressed, .. } if *pressed == down);
    let press = events.iter().position(|event| is_button(event, true)).unwrap_or(events.len());
    let release = events[press..].iter().position(|event| is_button(event, false));
    release.map(|release| events.split_off(press + release)).unwrap_or_default()
}

/// Lists what is on screen by name, each with the pixel at its middle, for whoever drives the window from outside.
fn log_controls(tree: Option<egui::accesskit::TreeUpdate>, pixels_per_point: f32) {
    let Some(tree) = tree else { return };
    let describe = |(_, node): &(_, egui::accesskit::Node)| {
        let (name, bounds) = (node.label().or(node.value())?, node.bounds()?);
        let middle = DVec2::new(bounds.x0 + bounds.x1, bounds.y0 + bounds.y1) / 2.0 * f64::from(pixels_per_point);
        let is_on = node.toggled().map(|toggled| toggled == egui::accesskit::Toggled::True).or(node.is_selected());
        let is_text = matches!(node.role(), egui::accesskit::Role::Label | egui::accesskit::Role::TextRun);
        Some(serde_json::json!({ "name": name, "at": middle.round().as_ivec2(), "on": is_on, "is_text": is_text }))
    };
    let controls = serde_json::Value::from_iter(tree.nodes.iter().filter_map(describe));
    tracing::debug!("on screen: {controls}");
}

fn panel_input(window: &Window) -> egui_winit::State {
    let context = egui::Context::default();
    super::panel::set_style(&context);
    if tracing::enabled!(tracing::Level::DEBUG) {
        context.enable_accesskit();
    }
    egui_winit::State::new(context, egui::ViewportId::ROOT, window, Some(window.scale_factor() as f32), None, None)
}
