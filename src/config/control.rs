//! How a setting appears in the window: its label, its unit, its slider and its place. The [guide](super::guide) gives
//! each setting one of these.

use toml::Value;

use super::Settings;
use super::guide::{HUGE, Setting, SettingKind};

#[derive(Clone, Copy)]
pub struct Control {
    pub group: Group,
    /// Empty for one that is made from the setting's name.
    label: &'static str,
    /// As it follows a number, with any space.
    pub unit: &'static str,
    slider: Option<Slider>,
    /// For the choices whose names are not plain words.
    wording: &'static [(&'static str, &'static str)],
    /// What it means for the setting to be unset, where it can be.
    pub unset: Unset,
    /// The value that it starts from when it is set.
    pub start: Start,
    pub needs: Needs,
    /// Whether it has any effect, given the settings above it on its page.
    pub applies: fn(&Settings) -> bool,
    pub owner: Owner,
}

/// What a setting goes along with.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The person or the machine. No project holds it.
    User,
    Project,
    /// The files that are open. A project holds it, and opening other files resets it.
    Files,
}

/// The part of a setting's range that is worth sliding over. More can be typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slider {
    Linear(f64, f64),
    Logarithmic(f64, f64),
    /// From the lowest ground to the highest.
    Heights,
    /// Only a box to type in.
    None,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unset {
    /// A value is worked out.
    Auto,
    Off,
}

/// All but the first are measures of what is open.
#[derive(Clone, Copy)]
pub enum Start {
    At(f64),
    ValleyFloor,
    Diagonal,
    SnowLine,
    TreeLine,
    ContourInterval,
    Spacing,
    SamplesInRow,
    HeightRange,
}

/// What must be so for a control to be shown at all.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    Nothing,
    Terrain,
    TerrainWithVoids,
    /// One that has a place on a planet.
    MappedTerrain,
    /// Rather than the demo's.
    TerrainFile,
    HeaderlessFile,
    Model,
    ModelFile,
    VectorFile,
    FloorPlan,
    SoftwareAdapter,
    ModelOnSoftware,
    /// It has no control, or one of its own elsewhere in the window.
    Never,
}

/// The sidebar's pages that hold settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    Layers,
    Look,
    Light,
    Detail,
    Settings,
}

macro_rules! groups {
    ($($group:ident $page:ident $heading:literal $is_open:literal,)*) => {
        /// The controls under one heading.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Group { $($group,)* }

        impl Group {
            /// In order, each with its page, its heading and whether it starts unfolded.
            pub const TABLE: &[(Self, Page, &str, bool)] = &[$((Self::$group, Page::$page, $heading, $is_open),)*];
        }
    };
}

groups! {
    Routes Layers "Routes and names" true,
    Standing Layers "Where the model stands" false,
    Reading Layers "How the files are read" false,
    Exported Layers "Exported meshes" false,
    Surface Look "Surface" true,
    Landscape Look "Water, snow and trees" true,
    Painting Look "Your own ground textures" false,
    Lens Look "Lens" true,
    Print Look "Printed over the picture" false,
    Section Look "Section" true,
    Planet Look "The round Earth" false,
    Sun Light "Sun" true,
    Air Light "Shade and air" true,
    Accuracy Detail "Accuracy" true,
    Splitting Detail "Where the ground splits" false,
    Visibility Detail "Culling" true,
    Moving Settings "Moving" true,
    Walking Settings "Walking" false,
    Display Settings "Window" false,
    Memory Settings "Memory" false,
    Other Settings "Other" false,
}

impl Group {
    /// A control in this group.
    pub const fn shows(self, label: &'static str) -> Control {
        Control {
            group: self,
            label,
            unit: "",
            slider: None,
            wording: &[],
            unset: Unset::Auto,
            start: Start::At(1.0),
            needs: Needs::Nothing,
            applies: |_| true,
            owner: match self {
                Self::Moving | Self::Display | Self::Memory => Owner::User,
                Self::Standing | Self::Exported | Self::Reading | Self::Section => Owner::Files,
                _ => Owner::Project,
            },
        }
    }
}

impl Control {
    pub const HIDDEN: Self = Group::Other.shows("").needs(Needs::Never);

    pub const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub const fn slider(self, slider: Slider) -> Self {
        Self { slider: Some(slider), ..self }
    }

    pub const fn wording(self, wording: &'static [(&'static str, &'static str)]) -> Self {
        Self { wording, ..self }
    }

    pub const fn auto(self, start: Start) -> Self {
        Self { unset: Unset::Auto, start, ..self }
    }

    pub const fn off(self, start: Start) -> Self {
        Self { unset: Unset::Off, start, ..self }
    }

    pub const fn needs(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    pub const fn owner(self, owner: Owner) -> Self {
        Self { owner, ..self }
    }

    pub const fn when(self, applies: fn(&Settings) -> bool) -> Self {
        Self { applies, ..self }
    }
}

impl Setting {
    pub fn label(&self) -> String {
        if self.control.label.is_empty() { as_words(self.name) } else { self.control.label.into() }
    }

    /// With none described, over the whole range if that is modest.
    pub fn slider(&self) -> Slider {
        self.control.slider.unwrap_or(match self.kind {
            SettingKind::Number(low, high) | SettingKind::Whole(low, high) if high < HUGE => {
                if low > 0.0 && high >= 100.0 * low {
                    Slider::Logarithmic(low, high)
                } else {
                    Slider::Linear(low, high)
                }
            }
            _ => Slider::None,
        })
    }

    /// A value as the window shows it, with its unit.
    pub fn wording(&self, value: Option<&Value>) -> String {
        let unit = self.control.unit;
        match value {
            None if self.control.unset == Unset::Auto => "Auto".into(),
            None | Some(Value::Boolean(false)) => "Off".into(),
            Some(Value::Boolean(true)) => "On".into(),
            Some(Value::Float(number)) => format!("{}{unit}", rounded(*number)),
            Some(Value::String(name)) if matches!(self.kind, SettingKind::Choice(_)) => {
                let own = self.control.wording.iter().find(|(choice, _)| choice == name);
                own.map_or_else(|| as_words(name), |&(_, words)| words.into())
            }
            Some(Value::String(text)) => text.clone(),
            Some(other) => format!("{other}{unit}"),
        }
    }
}

/// To three figures, but with all of a whole part.
pub fn rounded(number: f64) -> String {
    let decimals = if number == 0.0 { 0.0 } else { (2.0 - number.abs().log10().floor()).clamp(0.0, 9.0) };
    let text = format!("{number:.*}", decimals as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

fn as_words(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>().replace(['_', '-'], " ")
}
