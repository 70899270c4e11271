//! Finds the action that a key stands for, on any layout and any system.

use winit::event::KeyEvent;
use winit::keyboard::{Key, KeyCode, ModifiersState, PhysicalKey};
use winit::platform::modifier_supplement::KeyEventExtModifierSupplement;

use crate::config::{Action, Chord, Keys};

/// The last of the Latin letters in Unicode.
const LAST_LATIN: char = '\u{24f}';

pub(super) struct Keystroke {
    pub physical: PhysicalKey,
    /// What it types, and what it would type alone. Digits are shifted on some layouts, and Ctrl or Alt changes the
    /// character on some systems.
    meanings: [Key; 2],
    modifiers: ModifiersState,
}

impl Keystroke {
    pub fn of(event: &KeyEvent, modifiers: ModifiersState) -> Self {
        Self {
            physical: event.physical_key,
            meanings: [event.logical_key.clone(), event.key_without_modifiers()],
            modifiers,
        }
    }

    /// On macOS, Cmd does as Ctrl does. Elsewhere that key is the desktop's.
    pub fn action(&self, keys: &Keys, is_mac: bool) -> Option<Action> {
        if self.modifiers.super_key() && !is_mac {
            return None;
        }
        let held = self.modifiers;
        let modifiers = [held.control_key() || held.super_key(), held.alt_key(), held.shift_key()];
        let names = self.meanings.iter().filter_map(|key| match key {
            Key::Named(name) => Some(format!("{name:?}")),
            Key::Character(text) => Some(text.to_uppercase()),
            _ => None,
        });
        names.chain(self.latin_name()).find_map(|key| keys.action(&Chord { key, modifiers }))
    }

    /// For a letter of another script, what is printed beside it on the key, as on a US keyboard.
    fn latin_name(&self) -> Option<String> {
        let is_latin = self.meanings[1].to_text()?.chars().all(|letter| letter <= LAST_LATIN);
        match self.physical {
            _ if is_latin => None,
            PhysicalKey::Code(KeyCode::Comma) => Some(",".into()),
            PhysicalKey::Code(KeyCode::Period) => Some(".".into()),
            PhysicalKey::Code(code) => Some(format!("{code:?}").replace("Key", "").replace("Digit", "")),
            PhysicalKey::Unidentified(_) => None,
        }
    }
}

/// While the right button is held. It goes by where the keys are, so they are Z, Q, S and D on a French keyboard.
pub(super) fn flying_action(key: PhysicalKey) -> Option<Action> {
    let PhysicalKey::Code(code) = key else { return None };
    match code {
        KeyCode::KeyW => Some(Action::Forward),
        KeyCode::KeyA => Some(Action::Left),
        KeyCode::KeyS => Some(Action::Back),
        KeyCode::KeyD => Some(Action::Right),
        KeyCode::KeyQ => Some(Action::Down),
        KeyCode::KeyE => Some(Action::Up),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn action(code: KeyCode, types: &str, modifiers: ModifiersState, is_mac: bool) -> Option<Action> {
        let meanings = [(); 2].map(|()| Key::Character(types.into()));
        Keystroke { physical: code.into(), meanings, modifiers }.action(&Keys::default(), is_mac)
    }

    #[test]
    fn cmd_is_ctrl_on_macos_and_nothing_elsewhere() {
        assert_eq!(action(KeyCode::KeyC, "c", ModifiersState::SUPER, true), Some(Action::CopyView));
        assert_eq!(action(KeyCode::KeyC, "c", ModifiersState::CONTROL, true), Some(Action::CopyView));
        assert_eq!(action(KeyCode::KeyW, "w", ModifiersState::SUPER, true), None);
        assert_eq!(action(KeyCode::KeyC, "c", ModifiersState::SUPER, false), None);
        assert_eq!("cmd+alt+up".parse::<Chord>().unwrap().on_keyboard(true), "Cmd+Option+Up arrow");
    }

    #[test]
    fn other_scripts_go_by_the_keys_place_and_latin_layouts_by_the_letter() {
        let alone = |code, types| action(code, types, ModifiersState::empty(), false);
        assert_eq!(alone(KeyCode::KeyW, "ц"), Some(Action::Wireframe));
        assert_eq!(alone(KeyCode::KeyG, "γ"), Some(Action::Walk));
        assert_eq!(alone(KeyCode::Period, "ю"), Some(Action::Deeper));
        assert_eq!(action(KeyCode::KeyO, "щ", ModifiersState::CONTROL, false), Some(Action::Open));
        assert_eq!(alone(KeyCode::KeyZ, "w"), Some(Action::Wireframe));
        assert_eq!(alone(KeyCode::KeyW, "é"), None);
    }
}
