//! The citadel's materials.

use super::textures::Pattern;
pub use crate::generate::colour::HexColour;
use crate::generate::colour::linear;
use crate::scene::{AlphaMode, Material, Optics, Pbr};

pub const WHITE: HexColour = 0xffffff;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Finish {
    #[default]
    Stone,
    Cobbles,
    Flagstones,
    Grass,
    Plaster,
    Terracotta,
    Slate,
    Copper,
    Wood,
    Marble,
    Mosaic,
    Gold,
    Window,
    Awning,
    Leaves,
    Paint,
    Railing,
    Water,
}

/// In the enum's order: a pattern, the metres that it covers, and a colour to multiply it by.
const FINISHES: [(Finish, Option<Pattern>, f32, HexColour); 18] = [
    (Finish::Stone, Some(Pattern::Ashlar), 4.0, 0xe2d0b0),
    (Finish::Cobbles, Some(Pattern::Cobbles), 3.0, 0xc9bdab),
    (Finish::Flagstones, Some(Pattern::Slabs), 6.0, 0xe9dbc2),
    (Finish::Grass, Some(Pattern::Foliage), 5.0, 0x7c9150),
    (Finish::Plaster, Some(Pattern::Plaster), 5.0, WHITE),
    (Finish::Terracotta, Some(Pattern::Tiles), 3.2, 0xcf7850),
    (Finish::Slate, Some(Pattern::Tiles), 3.2, 0x66758c),
    (Finish::Copper, Some(Pattern::Plaster), 4.0, 0x62ab9b),
    (Finish::Wood, Some(Pattern::Planks), 1.6, WHITE),
    (Finish::Marble, Some(Pattern::Veins), 4.0, 0xfffaf0),
    (Finish::Mosaic, Some(Pattern::Mosaic), 3.0, WHITE),
    (Finish::Gold, None, 1.0, 0xffcb4d),
    (Finish::Window, Some(Pattern::Panes), 1.0, WHITE),
    (Finish::Awning, Some(Pattern::Plaster), 1.0, WHITE),
    (Finish::Leaves, Some(Pattern::Foliage), 2.5, WHITE),
    (Finish::Paint, None, 1.0, WHITE),
    (Finish::Railing, Some(Pattern::Ironwork), 1.0, 0x3a3836),
    (Finish::Water, Some(Pattern::Ripples), 6.0, 0x3fb4d6),
];

impl Finish {
    pub fn metres_per_repeat(self) -> f32 {
        FINISHES[self as usize].2
    }
}

pub fn materials() -> Vec<Material> {
    let material = |&(finish, pattern, _, colour): &(Finish, Option<Pattern>, f32, HexColour)| {
        let [red, green, blue, _] = linear(colour);
        let (alpha, opacity) = match finish {
            Finish::Water => (AlphaMode::Blend, 0.72),
            Finish::Railing => (AlphaMode::CutOut(0.5), 1.0),
            _ => (AlphaMode::Opaque, 1.0),
        };
        Material {
            name: format!("{finish:?}").to_lowercase(),
            colour: [red, green, blue, opacity],
            texture: pattern.map(|pattern| pattern as u32),
            alpha,
            ..Material::default()
        }
    };
    FINISHES.iter().map(material).collect()
}

/// Those that shine. The rest are matt.
pub fn optics() -> Optics {
    let mut optics = Optics::default();
    let glossy = [
        (Finish::Gold, 1.0, 0.35),
        (Finish::Copper, 0.3, 0.5),
        (Finish::Slate, 0.0, 0.5),
        (Finish::Window, 0.0, 0.15),
        (Finish::Mosaic, 0.0, 0.3),
        (Finish::Water, 0.0, 0.1),
    ];
    for (finish, metallic, roughness) in glossy {
        optics.set(finish as usize, Pbr { metallic, roughness, specular: 1.0, ..Pbr::MATT });
    }
    optics
}
