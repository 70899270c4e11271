//! The window: events in, a step of the world, a picture and the panel out.
//!
//! The loop sleeps unless something moves, so a still view uses no CPU.

mod controls;
mod device;
mod loading;
mod panel;
mod screen;
mod session;
mod tools;
mod watcher;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec2, DVec3};
use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::WindowId;

use self::controls::{Gesture, InputState};
use self::panel::Panel;
use self::screen::Screen;
use self::session::Session;
use self::tools::{ToolEvent, sight_line};
use super::Failure;
use super::options::Options;
use crate::config::Action;

/// The step given to a frame that follows a rest.
const FIRST_STEP: Duration = Duration::from_micros(16_667);
/// A stall longer than this does not throw the camera.
const LONGEST_STEP: Duration = Duration::from_millis(500);

/// The LOD bias of a draft.
const DRAFT_BIAS: f64 = 3.0;

pub(super) fn run(files: Vec<PathBuf>, options: Options) -> Result<(), Failure> {
    let configuration = options.configuration()?;
    let events = EventLoop::new().map_err(|_| {
        Failure::Work(
            "there is no display to open a window on. Use `billod render -o OUT.png`, which needs none.".into(),
        )
    })?;
    let proxy = events.create_proxy();
    let session = Session::new(files, configuration, options, Arc::new(move || _ = proxy.send_event(())))?;
    let mut app = App {
        session,
        controls: InputState::default(),
        panel: Panel::default(),
        screen: None,
        last_step: None,
        steered_at: None,
        outcome: Ok(()),
    };
    events.run_app(&mut app).map_err(|error| Failure::Work(format!("the window failed: {error}")))?;
    app.outcome
}

struct App {
    session: Session,
    controls: InputState,
    panel: Panel,
    screen: Option<Screen>,
    /// `None` while at rest.
    last_step: Option<Instant>,
    steered_at: Option<Instant>,
    outcome: Result<(), Failure>,
}

impl App {
    fn stop_on_failure(&mut self, events: &ActiveEventLoop, outcome: Result<(), Failure>) {
        if outcome.is_err() && self.outcome.is_ok() {
            self.outcome = outcome;
            events.exit();
        }
    }

    fn request_redraw(&self) {
        if let Some(screen) = &self.screen {
            screen.window.request_redraw();
        }
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: WindowEvent) -> Result<(), Failure> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        match event {
            WindowEvent::RedrawRequested => return self.redraw(events),
            WindowEvent::CloseRequested | WindowEvent::Destroyed => events.exit(),
            WindowEvent::DroppedFile(file) => self.session.dropped.push(file),
            event => match self.controls.handle(
                &event,
                screen.offer(&event, self.controls.cursor),
                &self.session.world.settings.keys,
            ) {
                Some(Gesture::Press(Action::Quit)) => events.exit(),
                Some(Gesture::Press(Action::Help)) => self.panel.shows_help ^= true,
                Some(Gesture::Press(Action::Screenshot)) => self.session.wants_screenshot = true,
                Some(Gesture::Press(Action::CopyView)) => screen.copy(self.session.copy_view()),
                Some(Gesture::Press(action)) => self.session.act(action),
                Some(Gesture::Click(pixel)) => {
                    self.session.tools.handle(ToolEvent::Click(sight_line(&self.session.world, pixel)))
                }
                None => {}
            },
        }
        self.request_redraw();
        Ok(())
    }

    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<(), Failure> {
        let (Some(screen), session) = (&mut self.screen, &mut self.session) else { return Ok(()) };
        let now = Instant::now();
        let elapsed = self.last_step.take().map(|last| now - last);
        let panel_reach = if session.world.settings.window.panel { panel::REACH } else { 0.0 };
        session.world.margin = (f64::from(panel_reach) * screen.window.scale_factor()) as u32;
        session.attend(self.controls.cursor)?;
        screen.set_title(session.title());
        let Some(size) = screen.size() else { return Ok(()) };
        session.world.size = size;
        session.world.draw_cost = screen.gpu().profile.draw_cost;
        session.world.largest_texture = screen.gpu().largest_texture();

        // What a drag does is not known until the tool is.
        let input = self.controls.take_input(!session.tools.is_busy());
        if input.movement != DVec3::ZERO || input.drag != DVec2::ZERO || session.world.controller.recorder.is_playing()
        {
            self.steered_at = Some(now);
        }
        self.steered_at
            .take_if(|at| now - *at > device::REST + elapsed.unwrap_or_default() || session.wants_screenshot);
        let is_slow = device::may_draft(&session.world.settings, screen.gpu());
        session.world.motion_bias =
            if is_slow && self.steered_at.is_some() && session.world.frozen.is_none() { DRAFT_BIAS } else { 1.0 };
        let frame = session.step(&input, elapsed.unwrap_or(FIRST_STEP).min(LONGEST_STEP));
        let is_ready = session.world.is_settled() && session.loading.is_none()
            || self.controls.is_moving()
            || session.world.controller.recorder.is_playing();
        let has_cursor = self.controls.cursor.is_some();
        let gpu = screen.gpu().clone();
        let shown = gpu.fault.guard(|| {
            if is_ready && session.wants_screenshot {
                session.save_screenshot(&screen.screenshot(&session.world, &frame)?);
                session.wants_screenshot = false;
            }
            screen.show(session, &frame, |context, session, sent| {
                self.panel.show(
                    context,
                    session,
                    &panel::FrameReport { frame: &frame, sent, has_cursor, adapter: gpu.name(), elapsed },
                )
            })
        });
        drop(gpu);
        let again = match shown.flatten() {
            Ok(again) => again,
            Err(fault) => {
                self.screen = self.screen.take().map(|screen| screen.restart(events, fault.clone())).transpose()?;
                self.panel = Panel::default();
                self.session.fail(format_args!("{fault} It has been started again."));
                return Ok(());
            }
        };

        if self.controls.is_moving() || session.world.is_animating() {
            self.last_step = Some(now);
            screen.window.request_redraw();
        }
        let deadline =
            again.into_iter().chain(session.next_duty()).min().and_then(|delay| Instant::now().checked_add(delay));
        events.set_control_flow(deadline.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
        Ok(())
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screen.is_none() {
            let opened = Screen::open(events, self.session.title(), self.session.world.size);
            let outcome = opened.map(|screen| self.screen = Some(screen));
            self.stop_on_failure(events, outcome);
            self.request_redraw();
        }
    }

    fn new_events(&mut self, events: &ActiveEventLoop, cause: StartCause) {
        if matches!(cause, StartCause::ResumeTimeReached { .. }) {
            events.set_control_flow(ControlFlow::Wait);
            self.request_redraw();
        }
    }

    fn user_event(&mut self, _: &ActiveEventLoop, (): ()) {
        self.request_redraw();
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let outcome = self.handle(events, event);
        self.stop_on_failure(events, outcome);
    }

    /// The surface must go while the display is still open.
    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
