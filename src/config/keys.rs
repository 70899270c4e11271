//! What the keys do, and their names in the config file.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::config::typed;

pub struct ActionRow {
    pub action: Action,
    pub name: &'static str,
    keys: &'static [&'static str],
    pub help: &'static str,
    /// The heading that it stands under in the help.
    pub group: &'static str,
}

macro_rules! actions {
    ($([$group:literal] $($action:ident $name:literal $keys:tt $help:literal,)*)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($($action,)*)* }

        impl Action {
            pub const TABLE: &[ActionRow] =
                &[$($(ActionRow { action: Self::$action, name: $name, keys: &$keys, help: $help, group: $group },)*)*];
        }
    };
}

actions! {
    ["Moving"]
    Forward "forward" ["ArrowUp"] "Move forward",
    Back "back" ["ArrowDown"] "Move back",
    Left "left" ["ArrowLeft"] "Move left",
    Right "right" ["ArrowRight"] "Move right",
    Up "up" ["E", "Space"] "Rise, or jump",
    Down "down" ["C"] "Sink",
    Fast "fast" ["Shift"] "Hold to move fast",
    Slow "slow" ["Alt"] "Hold to move slowly",
    Walk "walk" ["G"] "Walk or fly",
    Collisions "collide" ["N"] "Fly through walls, or not",
    Orbit "orbit" ["O"] "Orbit a clicked point, or fly again",
    ResetView "reset_view" ["Home"] "Reset the view",
    GoTo "go_to" ["Ctrl+G", "Ctrl+L"] "Go to a place",
    Bookmark "bookmark" ["Ctrl+B"] "Bookmark this view",

    ["Looking"]
    Wireframe "wireframe" ["W"] "Wireframe",
    Points "points" ["V"] "Vertices as points",
    NextStyle "next_style" ["S"] "Next style",
    Contours "contours" ["L"] "Contour lines",

    ["Detail and culling"]
    MoreDetail "more_detail" ["PageUp"] "More detail",
    LessDetail "less_detail" ["PageDown"] "Less detail",
    MoreNear "more_near" ["Shift+PageUp"] "Full detail farther out",
    LessNear "less_near" ["Shift+PageDown"] "Full detail less far out",
    Freeze "freeze" ["F"] "Freeze detail and culling",
    CullAuto "cull_auto" ["0"] "Culling: auto",
    CullNone "cull_none" ["1"] "Culling: none",
    CullQuadtree "cull_quadtree" ["2"] "Culling: quadtree",
    CullOctree "cull_octree" ["3"] "Culling: octree",
    CullBsp "cull_bsp" ["4"] "Culling: BSP",
    CullPortal "cull_portal" ["5"] "Culling: portals",
    Overlay "show_culling" ["B"] "Show the culling at work",
    Explode "explode_tree" ["X"] "Exploded view",
    Deeper "deeper" ["."] "Deeper tree, or more BSP levels",
    Shallower "shallower" [","] "Shallower tree, or fewer BSP levels",
    Contacts "show_contacts" ["K"] "Show the collision tests",

    ["Tools"]
    Measure "measure" ["M"] "Measure along clicked points, or a track",
    Viewshed "viewshed" ["Y"] "Show what can be seen from a point",
    Place "place_model" ["T"] "Move, turn and scale the model",
    Hide "hide_selected" ["Delete"] "Hide the clicked object",
    Isolate "isolate_selected" ["I"] "Show only the clicked object, or the others again",
    ShowAll "show_all" ["U"] "Show all that is hidden or cut away",
    Record "record" ["R"] "Record a camera path, or stop and save it",
    Replay "replay" ["P"] "Replay the camera path",

    ["Files"]
    Open "open" ["Ctrl+O"] "Open files",
    Add "add" ["Ctrl+Shift+O"] "Add files to what is open",
    Paste "paste" ["Ctrl+V"] "Open copied files or a URL, or go to a copied place",
    SaveProject "save_project" ["Ctrl+S"] "Save the project",
    SaveProjectAs "save_project_as" ["Ctrl+Shift+S"] "Save the project under another name",
    SavePicture "save_picture" ["Ctrl+P"] "Save the picture",
    Export "export" ["Ctrl+E"] "Export the terrain as a mesh",
    CopyView "copy_view" ["Ctrl+C"] "Copy the view as a command line",
    Reload "reload" ["F5"] "Read the files again",
    Screenshot "screenshot" ["F12"] "Save the picture in the working folder",

    ["Window"]
    Cancel "cancel" ["Escape"] "Close, stop or put down what is in hand",
    Panel "panel" ["Tab"] "Hide or show the panels",
    FullScreen "full_screen" ["F11"] "Full screen",
    Help "help" ["H", "F1"] "This help",
    Quit "quit" ["Ctrl+Q"] "Quit",
}

/// Keys that type nothing, as the W3C's UI Events names them.
const NAMED: &str = "ArrowUp ArrowDown ArrowLeft ArrowRight PageUp PageDown Home End Insert Delete Backspace Enter \
    Escape Tab Space Shift Alt Control Pause PrintScreen F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12";

/// A key with its modifiers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Chord {
    /// One of the named keys, or the character that the key types, in upper case.
    pub key: String,
    /// Ctrl, which is Cmd too on macOS, Alt and Shift.
    pub modifiers: [bool; 3],
}

const MODIFIERS: [&str; 3] = ["Ctrl", "Alt", "Shift"];

impl FromStr for Chord {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (mut key, mut modifiers) = (text.trim(), [false; 3]);
        let spelling = |name: &str| {
            typed::name(name).replace('_', "").replace("control", "ctrl").replace("cmd", "ctrl").replace("arrow", "")
        };
        while let Some((first, rest)) = key.split_once('+').filter(|(first, _)| !first.is_empty()) {
            let modifier = MODIFIERS.iter().position(|name| spelling(name) == spelling(first));
            modifiers[modifier.ok_or_else(|| format!("`{first}` is not Ctrl, Alt or Shift"))?] = true;
            key = rest.trim();
        }
        match NAMED.split(' ').find(|name| spelling(name) == spelling(key)) {
            Some(name) => Ok(Self { key: name.into(), modifiers }),
            None if key.chars().count() == 1 => Ok(Self { key: key.to_uppercase(), modifiers }),
            None => Err(format!("`{key}` is not a key; the nearest is `{}`", typed::nearest(key, NAMED.split(' ')))),
        }
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        MODIFIERS
            .iter()
            .zip(self.modifiers)
            .filter(|&(_, held)| held)
            .try_for_each(|(name, _)| write!(f, "{name}+"))?;
        f.write_str(&self.key)
    }
}

impl Chord {
    /// As it is written on the keyboard.
    pub fn on_keyboard(&self, is_mac: bool) -> String {
        let key = match self.key.as_str() {
            "." => "Full stop".into(),
            "," => "Comma".into(),
            "Escape" => "Esc".into(),
            key => key.strip_prefix("Arrow").map_or(key.into(), |way| format!("{way} arrow")),
        };
        let words = Self { key, ..*self }.to_string();
        if is_mac { words.replace("Ctrl+", "Cmd+").replace("Alt", "Option") } else { words }
    }
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Chord> for String {
    fn from(chord: Chord) -> Self {
        chord.to_string()
    }
}

/// The chords of each action, by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keys(BTreeMap<String, Vec<Chord>>);

impl Default for Keys {
    fn default() -> Self {
        Self(Action::TABLE.iter().map(|row| (row.name.into(), row.default_chords())).collect())
    }
}

impl ActionRow {
    fn default_chords(&self) -> Vec<Chord> {
        self.keys.iter().filter_map(|key| key.parse().ok()).collect()
    }
}

impl Keys {
    pub fn chords(&self, row: &ActionRow) -> &[Chord] {
        self.0.get(row.name).map_or(&[], Vec::as_slice)
    }

    /// An action's keys, as this system's keyboards have them.
    pub fn words(&self, action: Action) -> Vec<String> {
        let chords = self.chords(&Action::TABLE[action as usize]).iter();
        chords.map(|chord| chord.on_keyboard(cfg!(target_os = "macos"))).collect()
    }

    /// Shift and Alt also change the speed, so they may be held with any key; the binding that names
    /// the most of those held wins. A key that the user has rebound is taken from its default action.
    pub fn action(&self, pressed: &Chord) -> Option<Action> {
        let fits = |chord: &&Chord| {
            let is_held = |i: usize| pressed.modifiers[i] || !chord.modifiers[i];
            chord.key == pressed.key && chord.modifiers[0] == pressed.modifiers[0] && is_held(1) && is_held(2)
        };
        let bound =
            Action::TABLE.iter().flat_map(|row| self.chords(row).iter().filter(fits).map(move |chord| (row, chord)));
        let rank = |(row, chord): &(&ActionRow, &Chord)| {
            (chord.modifiers.iter().filter(|&&held| held).count(), !row.default_chords().contains(chord))
        };
        bound.max_by_key(rank).map(|(row, _)| row.action)
    }
}
