//! Turns key, mouse and touch events into the world's input, the pointer's events and the user's actions.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use glam::{DVec2, DVec3};
use winit::event::{MouseButton, MouseScrollDelta, Touch, TouchPhase, WindowEvent};
use winit::keyboard::{ModifiersState, PhysicalKey};

use super::keyboard::{self, Keystroke};
use super::pointer::PointerEvent;
use crate::config::{Action, Keys, NOTCH};
use crate::navigation::Input;

/// A button that goes up within this many logical pixels of where it went down has clicked.
const CLICK_PIXELS: f64 = 4.0;
const DOUBLE_CLICK: Duration = Duration::from_millis(500);
/// Logical pixels.
const PIXELS_PER_NOTCH: f64 = 60.0;

#[derive(Debug, PartialEq)]
pub(super) enum Gesture {
    Press(Action),
    Click(DVec2),
}

/// What an event means depends on these.
pub(super) struct EventContext<'a> {
    /// Whether the panel has used the event. Releases count even so.
    pub is_taken: bool,
    pub keys: &'a Keys,
    /// Physical pixels to a logical one.
    pub scale: f64,
    /// A walker can only look around.
    pub is_walking: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum DragKind {
    Look,
    Orbit,
    Pan,
}

struct Drag {
    button: MouseButton,
    kind: DragKind,
    start: DVec2,
    /// Whether the pointer has gone too far for a click.
    has_moved: bool,
}

#[derive(Default)]
pub(super) struct InputState {
    /// In physical pixels, as the picture is.
    pub cursor: Option<DVec2>,
    pub modifiers: ModifiersState,
    /// Since the last frame.
    pub pointer_events: Vec<PointerEvent>,
    /// By the key itself, which stays the same if a modifier changes while it is down.
    held: HashMap<PhysicalKey, Action>,
    /// Pressed since the last frame, so that a tap shorter than a frame still counts.
    tapped: Vec<Action>,
    drag: Option<Drag>,
    /// With when it was first drawn, since a second click has to wait for that frame however slow it is.
    last_click: Option<(Option<Instant>, DVec2)>,
    fingers: BTreeMap<u64, DVec2>,
    /// Whether the right button has been down since the last frame.
    was_looking_freely: bool,
    pending: Input,
}

impl InputState {
    pub fn handle(&mut self, event: &WindowEvent, context: &EventContext) -> Option<Gesture> {
        match event {
            WindowEvent::KeyboardInput { event, .. } if !event.state.is_pressed() => {
                _ = self.held.remove(&event.physical_key)
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } if !context.is_taken => {
                return self.press_key(&Keystroke::of(event, self.modifiers), event.repeat, context.keys);
            }
            WindowEvent::ModifiersChanged(modifiers) => {
                self.modifiers = modifiers.state();
                // macOS reports no key's release while Cmd is down.
                if self.modifiers.super_key() {
                    self.held.clear();
                }
            }
            WindowEvent::Focused(false) => *self = Self { cursor: self.cursor, ..Self::default() },
            WindowEvent::MouseInput { state, button, .. } if state.is_pressed() => self.press(*button, context),
            WindowEvent::MouseInput { button, .. } => return self.release(*button, context),
            WindowEvent::CursorMoved { position, .. } => self.move_to(DVec2::new(position.x, position.y), context),
            WindowEvent::CursorLeft { .. } if self.drag.is_none() => self.cursor = None,
            WindowEvent::MouseWheel { delta, .. } if !context.is_taken => {
                let notches = match *delta {
                    MouseScrollDelta::LineDelta(_, notches) => notches.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / context.scale / PIXELS_PER_NOTCH,
                };
                if context.is_walking || self.is_moving() || self.is_right_held() {
                    self.pending.wheel += notches;
                } else {
                    self.zoom(self.cursor, notches);
                }
            }
            WindowEvent::PinchGesture { delta, .. } if !context.is_taken && !context.is_walking => {
                self.zoom(self.cursor, (1.0 + delta).log(NOTCH))
            }
            WindowEvent::Touch(touch) => return self.touch(touch, context),
            _ => {}
        }
        None
    }

    fn press_key(&mut self, stroke: &Keystroke, is_repeat: bool, keys: &Keys) -> Option<Gesture> {
        let flying = keyboard::flying_action(stroke.physical).filter(|_| self.is_right_held());
        let action = flying.or_else(|| stroke.action(keys, cfg!(target_os = "macos")))?;
        // A key that is held goes on doing what it began to.
        if !is_repeat || !self.held.contains_key(&stroke.physical) {
            self.held.insert(stroke.physical, action);
            self.tapped.push(action);
        }
        let repeats = matches!(action, Action::MoreDetail | Action::LessDetail | Action::MoreNear | Action::LessNear);
        (repeats || !is_repeat).then_some(Gesture::Press(action))
    }

    fn press(&mut self, button: MouseButton, context: &EventContext) {
        let Some(start) = self.cursor.filter(|_| !context.is_taken && self.drag.is_none()) else { return };
        let kind = match button {
            _ if context.is_walking || self.is_moving() => DragKind::Look,
            MouseButton::Right => DragKind::Look,
            _ if self.modifiers.shift_key() => DragKind::Pan,
            MouseButton::Middle => DragKind::Orbit,
            _ if self.modifiers.control_key() || self.modifiers.super_key() => DragKind::Orbit,
            _ => DragKind::Look,
        };
        if kind != DragKind::Look {
            self.pointer_events.push(PointerEvent::Grab(start));
        }
        self.was_looking_freely |= button == MouseButton::Right;
        self.drag = Some(Drag { button, kind, start, has_moved: false });
    }

    fn move_to(&mut self, position: DVec2, context: &EventContext) {
        let is_moving = self.is_moving();
        let (Some(before), Some(drag)) = (self.cursor.replace(position), &mut self.drag) else { return };
        let from = if drag.has_moved { before } else { drag.start };
        drag.has_moved |= position.distance(drag.start) >= CLICK_PIXELS * context.scale;
        // Shift is also held to fly fast.
        if is_moving {
            drag.kind = DragKind::Look;
        }
        match drag.kind {
            _ if !drag.has_moved => {}
            DragKind::Look => self.pending.drag += (position - from) / context.scale,
            DragKind::Orbit => self.pointer_events.push(PointerEvent::Orbit((position - from) / context.scale)),
            DragKind::Pan => self.pointer_events.push(PointerEvent::PanTo(position)),
        }
    }

    fn release(&mut self, button: MouseButton, context: &EventContext) -> Option<Gesture> {
        let drag = self.drag.take_if(|drag| drag.button == button)?;
        if drag.has_moved || button != MouseButton::Left {
            return None;
        }
        let is_near = |at: DVec2| at.distance(drag.start) < 2.0 * CLICK_PIXELS * context.scale;
        let is_recent = |drawn: Option<Instant>| drawn.is_none_or(|drawn| drawn.elapsed() < DOUBLE_CLICK);
        if self.last_click.take().is_some_and(|(drawn, at)| is_recent(drawn) && is_near(at)) {
            self.pointer_events.push(PointerEvent::Visit(drag.start));
            return None;
        }
        self.last_click = Some((None, drag.start));
        Some(Gesture::Click(drag.start))
    }

    fn zoom(&mut self, at: Option<DVec2>, notches: f64) {
        if let Some(at) = at.filter(|_| notches.is_finite() && notches != 0.0) {
            if self.drag.as_ref().is_none_or(|drag| drag.kind == DragKind::Look) {
                self.pointer_events.push(PointerEvent::Grab(at));
            }
            self.pointer_events.push(PointerEvent::Zoom(notches));
        }
    }

    /// One finger is the left button, and two pinch.
    fn touch(&mut self, touch: &Touch, context: &EventContext) -> Option<Gesture> {
        let at = DVec2::new(touch.location.x, touch.location.y);
        match touch.phase {
            TouchPhase::Started if !context.is_taken => {
                self.fingers.insert(touch.id, at);
                self.drag = None;
                if self.fingers.len() == 1 {
                    self.cursor = Some(at);
                    self.press(MouseButton::Left, context);
                }
            }
            TouchPhase::Moved => {
                let before = std::mem::replace(self.fingers.get_mut(&touch.id)?, at);
                match self.fingers.iter().find(|&(&id, _)| id != touch.id) {
                    None => self.move_to(at, context),
                    Some(_) if context.is_walking => {}
                    Some((_, &other)) => {
                        self.zoom(Some(at.midpoint(other)), (at.distance(other) / before.distance(other)).log(NOTCH))
                    }
                }
            }
            _ => return self.fingers.remove(&touch.id).and_then(|_| self.release(MouseButton::Left, context)),
        }
        None
    }

    /// Without `takes_mouse`, drags and the wheel are kept for a later frame.
    pub fn take_input(&mut self, takes_mouse: bool) -> Input {
        let is_down = |action| self.held.values().chain(&self.tapped).any(|&down| down == action);
        let axis = |plus, minus| f64::from(is_down(plus)) - f64::from(is_down(minus));
        let movement = DVec3::new(
            axis(Action::Right, Action::Left),
            axis(Action::Up, Action::Down),
            axis(Action::Forward, Action::Back),
        );
        let (fast, slow) = (is_down(Action::Fast), is_down(Action::Slow));
        self.tapped.clear();
        let mouse = if takes_mouse { std::mem::take(&mut self.pending) } else { Input::default() };
        Input { movement, fast, slow, ..mouse }
    }

    /// Whether this frame's drag is the right button's, which looks around even in an orbit.
    pub fn take_free_look(&mut self) -> bool {
        let is_held = self.is_right_held();
        std::mem::replace(&mut self.was_looking_freely, is_held)
    }

    pub fn note_frame(&mut self) {
        if let Some((drawn, _)) = &mut self.last_click {
            drawn.get_or_insert_with(Instant::now);
        }
    }

    fn is_right_held(&self) -> bool {
        self.drag.as_ref().is_some_and(|drag| drag.button == MouseButton::Right)
    }

    pub fn is_dragging(&self) -> bool {
        self.drag.as_ref().is_some_and(|drag| drag.has_moved && drag.button != MouseButton::Right)
    }

    pub fn is_moving(&self) -> bool {
        use Action::{Back, Down, Forward, Left, Right, Up};
        self.held.values().any(|action| matches!(action, Forward | Back | Left | Right | Up | Down))
    }
}

#[cfg(test)]
mod tests {
    use glam::dvec2;
    use winit::event::{DeviceId, ElementState};

    use super::*;

    fn play(scale: f64, events: impl IntoIterator<Item = WindowEvent>) -> InputState {
        let context = EventContext { is_taken: false, keys: &Keys::default(), scale, is_walking: false };
        let mut state = InputState { cursor: Some(dvec2(100.0, 100.0)), ..InputState::default() };
        events.into_iter().for_each(|event| _ = state.handle(&event, &context));
        state
    }

    fn magnification(state: &InputState) -> f64 {
        let notches = state
            .pointer_events
            .iter()
            .map(|event| if let PointerEvent::Zoom(notches) = event { *notches } else { 0.0 });
        NOTCH.powf(notches.sum())
    }

    #[test]
    fn drags_and_scrolling_are_in_logical_pixels() {
        let device_id = DeviceId::dummy();
        for scale in [1.0, 2.0] {
            let delta = MouseScrollDelta::PixelDelta((0.0, PIXELS_PER_NOTCH * scale).into());
            let mut state = play(
                scale,
                [
                    WindowEvent::MouseWheel { device_id, delta, phase: TouchPhase::Moved },
                    WindowEvent::MouseInput { device_id, state: ElementState::Pressed, button: MouseButton::Left },
                    WindowEvent::CursorMoved { device_id, position: (100.0 + 30.0 * scale, 100.0).into() },
                ],
            );
            assert_eq!((state.take_input(true).drag, magnification(&state)), (dvec2(30.0, 0.0), NOTCH));
        }
    }

    #[test]
    fn a_pinch_magnifies_by_as_much_as_the_fingers_spread() {
        let device_id = DeviceId::dummy();
        let on_pad = [0.5, f64::NAN, -2.0, 1.0].map(|delta| WindowEvent::PinchGesture {
            device_id,
            delta,
            phase: TouchPhase::Moved,
        });
        let finger = |id, phase, x: f64| {
            WindowEvent::Touch(Touch { device_id, phase, location: (x, 50.0).into(), force: None, id })
        };
        let on_screen = [
            finger(1, TouchPhase::Started, 200.0),
            finger(2, TouchPhase::Started, 300.0),
            finger(1, TouchPhase::Moved, 100.0),
            finger(2, TouchPhase::Moved, 400.0),
        ];
        for events in [on_pad, on_screen] {
            let mut state = play(2.0, events);
            assert!((magnification(&state) - 3.0).abs() < 1e-9 && state.take_input(true).drag == DVec2::ZERO);
        }
    }
}
