//! Turns key and mouse events into the world's input and the user's actions.

use std::collections::HashMap;

use glam::{DVec2, DVec3};
use winit::event::{KeyEvent, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, ModifiersState, PhysicalKey};
use winit::platform::modifier_supplement::KeyEventExtModifierSupplement;

use crate::config::{Action, Chord, Keys};
use crate::navigation::Input;

/// A button that goes up within this many pixels of where it went down has clicked.
const CLICK_PIXELS: f64 = 4.0;
const PIXELS_PER_NOTCH: f64 = 60.0;

pub(super) enum Gesture {
    Press(Action),
    Click(DVec2),
}

#[derive(Default)]
pub(super) struct InputState {
    pub cursor: Option<DVec2>,
    /// By the key itself, which stays the same if a modifier changes while it is down.
    held: HashMap<PhysicalKey, Action>,
    /// Pressed since the last frame, so that a tap shorter than a frame still counts.
    tapped: Vec<Action>,
    modifiers: ModifiersState,
    /// How far the cursor has gone since a button went down.
    dragged: Option<f64>,
    pending: Input,
}

impl InputState {
    /// `is_taken` says that the panel has used the event. Releases count even so.
    pub fn handle(&mut self, event: &WindowEvent, is_taken: bool, keys: &Keys) -> Option<Gesture> {
        match event {
            WindowEvent::KeyboardInput { event, .. } if !event.state.is_pressed() => {
                _ = self.held.remove(&event.physical_key)
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } if !is_taken => {
                let action = self.action(event, keys)?;
                self.held.insert(event.physical_key, action);
                self.tapped.push(action);
                let repeats =
                    matches!(action, Action::MoreDetail | Action::LessDetail | Action::MoreNear | Action::LessNear);
                return (repeats || !event.repeat).then_some(Gesture::Press(action));
            }
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::Focused(false) => *self = Self::default(),
            WindowEvent::MouseInput { state, .. } if state.is_pressed() => self.dragged = (!is_taken).then_some(0.0),
            WindowEvent::MouseInput { .. } => {
                return self
                    .dragged
                    .take()
                    .filter(|&pixels| pixels < CLICK_PIXELS)
                    .and(self.cursor)
                    .map(Gesture::Click);
            }
            WindowEvent::CursorMoved { position, .. } => {
                let position = DVec2::new(position.x, position.y);
                if let (Some(before), Some(dragged)) = (self.cursor.replace(position), &mut self.dragged) {
                    *dragged += position.distance(before);
                    self.pending.drag += if *dragged < CLICK_PIXELS { DVec2::ZERO } else { position - before };
                }
            }
            WindowEvent::CursorLeft { .. } if self.dragged.is_none() => self.cursor = None,
            WindowEvent::MouseWheel { delta, .. } if !is_taken => {
                self.pending.wheel += match *delta {
                    MouseScrollDelta::LineDelta(_, notches) => notches.into(),
                    MouseScrollDelta::PixelDelta(pixels) => pixels.y / PIXELS_PER_NOTCH,
                };
            }
            _ => {}
        }
        None
    }

    /// By what the key types, then by what it would type alone. Digits are shifted on some layouts,
    /// and Ctrl or Alt changes the character on some systems.
    fn action(&self, event: &KeyEvent, keys: &Keys) -> Option<Action> {
        let modifiers = [self.modifiers.control_key(), self.modifiers.alt_key(), self.modifiers.shift_key()];
        [event.logical_key.clone(), event.key_without_modifiers()].into_iter().find_map(|key| {
            let key = match key {
                Key::Named(name) => format!("{name:?}"),
                Key::Character(text) => text.to_uppercase(),
                _ => return None,
            };
            keys.action(&Chord { key, modifiers })
        })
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

    pub fn is_moving(&self) -> bool {
        use Action::{Back, Down, Forward, Left, Right, Up};
        self.held.values().any(|action| matches!(action, Forward | Back | Left | Right | Up | Down))
    }
}
