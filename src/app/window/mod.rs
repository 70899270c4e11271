//! The window: events in, a step of the world, a picture and the panel out.
//!
//! The loop sleeps unless something moves, so a still view uses no CPU.

mod controls;
mod device;
mod keyboard;
mod panel;
mod pointer;
mod screen;
mod session;
mod tools;
mod watcher;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Fullscreen, WindowId};

use self::controls::{EventContext, Gesture, InputState};
use self::panel::Panel;
use self::screen::Screen;
use self::session::{OpenMode, Session};
use super::Failure;
use super::options::{Configuration, Options};
use crate::config::Action;

/// The step given to a frame that follows a rest.
const FIRST_STEP: Duration = Duration::from_micros(16_667);
/// A stall longer than this does not throw the camera.
const LONGEST_STEP: Duration = Duration::from_millis(500);

/// The LOD bias of a draft.
const DRAFT_BIAS: f64 = 3.0;

pub(super) fn run(files: Vec<PathBuf>, options: Options) -> Result<(), Failure> {
    let (configuration, config_failure) = match options.configuration() {
        Ok(configuration) => (configuration, None),
        Err(failure) if ends_launch(&failure) => return Err(failure),
        Err(failure) => (Configuration::default(), Some(failure)),
    };
    let Ok(events) = EventLoop::new() else {
        let advice = "Use `billod render -o OUT.png`, which needs none";
        return Err(
            config_failure.unwrap_or(Failure::Work(format!("there is no display to open a window on. {advice}.")))
        );
    };
    let proxy = events.create_proxy();
    let mut session = Session::new(configuration, options, Arc::new(move || _ = proxy.send_event(())));
    if let Some(failure) = config_failure.or_else(|| session.launch(&files).err()) {
        session.fail_launch(failure)?;
    }
    let mut app = App {
        session,
        controls: InputState::default(),
        panel: Panel::default(),
        screen: None,
        last_step: None,
        steered_at: None,
        is_hidden: false,
        outcome: Ok(()),
    };
    events.run_app(&mut app).map_err(|error| Failure::Work(format!("the window failed: {error}")))?;
    app.session.finish_saving();
    match app.outcome {
        Ok(()) if app.session.has_failed_launch => Err(Failure::Reported),
        // With no graphics there is no window to say so in.
        Err(failure @ Failure::Gpu(_)) if !ends_launch(&failure) => {
            let dialog = rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error).set_title("billod");
            dialog.set_description(failure.to_string()).show();
            Err(failure)
        }
        outcome => outcome,
    }
}

/// Whether the program should end on a failure at launch, and not keep the window open to show it. With no terminal,
/// nobody would see why. On Windows, a console that was opened for the program closes with it.
fn ends_launch(failure: &Failure) -> bool {
    let has_terminal =
        std::io::stdin().is_terminal() || std::io::stdout().is_terminal() || std::io::stderr().is_terminal();
    has_terminal && !cfg!(windows) || matches!(failure, Failure::Usage(_))
}

struct App {
    session: Session,
    controls: InputState,
    panel: Panel,
    screen: Option<Screen>,
    /// `None` while at rest.
    last_step: Option<Instant>,
    steered_at: Option<Instant>,
    /// Whether other windows cover all of this one.
    is_hidden: bool,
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
            WindowEvent::Occluded(is_hidden) => self.is_hidden = is_hidden,
            WindowEvent::DroppedFile(file) => {
                let mode =
                    if self.controls.modifiers.shift_key() { OpenMode::Add } else { OpenMode::ReplaceOrOfferToAdd };
                self.session.dropped.get_or_insert((Vec::new(), mode)).0.push(file);
            }
            event => {
                let expects_text = self.panel.toolbar.wants_place || self.session.prompt.is_some();
                let context = EventContext {
                    is_taken: screen.offer(&event, self.controls.cursor, expects_text),
                    keys: &self.session.world.settings.keys,
                    scale: screen.window.scale_factor(),
                    is_walking: self.session.is_walking(),
                };
                match self.controls.handle(&event, &context) {
                    Some(Gesture::Press(action)) => self.act(events, action),
                    Some(Gesture::Click(pixel)) => self.session.click(pixel),
                    None => {}
                }
            }
        }
        self.request_redraw();
        Ok(())
    }

    /// Those that concern the window itself are done here, and the rest by the session.
    fn act(&mut self, events: &ActiveEventLoop, action: Action) {
        let (Some(screen), session) = (&mut self.screen, &mut self.session) else { return };
        match action {
            Action::Quit => events.exit(),
            Action::Help => self.panel.shows_help ^= true,
            Action::Cancel if screen.close_menus() || std::mem::take(&mut self.panel.shows_help) => {}
            Action::CopyView => screen.copy(session.copy_view()),
            Action::Paste => session.paste(screen.pasted()),
            Action::GoTo => {
                session.world.settings.window.panel = true;
                self.panel.toolbar.wants_place = true;
            }
            Action::FullScreen => {
                let full = screen.window.fullscreen().xor(Some(Fullscreen::Borderless(None)));
                session.tell(if full.is_some() { "Full screen: On" } else { "Full screen: Off" });
                screen.window.set_fullscreen(full);
            }
            _ => session.act(action),
        }
    }

    /// Sleeps until the session or the panel is next due.
    fn rest(&self, events: &ActiveEventLoop, panel_due: Option<Duration>) {
        let delay = panel_due.into_iter().chain(self.session.next_poll()).min();
        let deadline = delay.and_then(|delay| Instant::now().checked_add(delay));
        events.set_control_flow(deadline.map_or(ControlFlow::Wait, ControlFlow::WaitUntil));
    }

    fn redraw(&mut self, events: &ActiveEventLoop) -> Result<(), Failure> {
        let (Some(screen), session) = (&mut self.screen, &mut self.session) else { return Ok(()) };
        let now = Instant::now();
        let elapsed = self.last_step.take().map(|last| now - last);
        let panel_reach = if session.world.settings.window.panel { panel::REACH } else { 0.0 };
        session.world.margin = (f64::from(panel_reach) * screen.window.scale_factor()) as u32;
        session.world.size = screen.size().unwrap_or(session.world.size);
        session.pointer.handle(self.controls.pointer_events.drain(..));
        session.poll(self.controls.cursor)?;
        screen.set_title(title(session));
        if self.is_hidden || screen.size().is_none() {
            self.rest(events, None);
            return Ok(());
        }
        session.world.draw_cost = screen.gpu().profile.draw_cost;
        session.world.largest_texture = screen.gpu().largest_texture();

        // What a drag does is not known until the tool is.
        let input = self.controls.take_input(!session.tools.is_busy());
        if input.steers() || session.is_travelling() || session.world.controller.recorder.is_playing() {
            self.steered_at = Some(now);
        }
        let has_rested = self.steered_at.is_some_and(|at| now - at > device::REST + elapsed.unwrap_or_default());
        if has_rested || session.wants_screenshot {
            self.steered_at = None;
        }
        let is_slow = device::may_draft(&session.world.settings, screen.gpu());
        session.world.motion_bias =
            if is_slow && self.steered_at.is_some() && session.world.frozen.is_none() { DRAFT_BIAS } else { 1.0 };
        let frame =
            session.step(&input, self.controls.take_free_look(), elapsed.unwrap_or(FIRST_STEP).min(LONGEST_STEP));
        let is_ready = session.world.is_settled() && session.loading.is_none() && !session.is_travelling()
            || self.controls.is_moving()
            || session.world.controller.recorder.is_playing();
        let takes_drops = screen.takes_drops();
        let gpu = screen.gpu().clone();
        let shown = gpu.fault.guard(|| {
            if is_ready && session.wants_screenshot {
                session.save_screenshot(screen.screenshot(&session.world, &frame)?);
                session.wants_screenshot = false;
            }
            screen.show(session, &frame, |context, session, sent| {
                let report = panel::FrameReport {
                    frame: &frame,
                    sent,
                    has_cursor: self.controls.cursor.is_some(),
                    is_dragging: self.controls.is_dragging(),
                    takes_drops,
                    adapter: gpu.name(),
                    is_software: gpu.profile.is_software,
                    elapsed,
                };
                self.panel.show(context, session, &report)
            })
        });
        drop(gpu);
        self.controls.note_frame();
        let again = match shown.flatten() {
            Ok(again) => again,
            Err(fault) => {
                self.screen = self.screen.take().map(|screen| screen.restart(events, fault.clone())).transpose()?;
                self.panel = Panel::default();
                self.session.fail(format_args!("{fault} It has been started again."));
                return Ok(());
            }
        };

        if self.controls.is_moving() || session.world.is_animating() || session.is_travelling() {
            self.last_step = Some(now);
            screen.window.request_redraw();
        }
        for action in std::mem::take(&mut self.session.pressed) {
            self.act(events, action);
            self.request_redraw();
        }
        self.rest(events, again);
        Ok(())
    }
}

fn title(session: &Session) -> String {
    format!("{} — billod", session.name())
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        if self.screen.is_none() {
            let opened = Screen::open(events, title(&self.session), self.session.world.size);
            let outcome = opened.map(|screen| {
                self.session.window = Arc::downgrade(&screen.window);
                self.screen = Some(screen);
            });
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
