//! Colours written in hexadecimal.

use crate::scene::linear_from_srgb;

/// sRGB, as 0xRRGGBB.
pub type HexColour = u32;

/// Opaque sRGB, as a vertex holds it.
pub fn channels(colour: HexColour) -> [u8; 4] {
    (colour << 8 | 0xff).to_be_bytes()
}

/// Opaque and linear, as a material holds it.
pub fn linear(colour: HexColour) -> [f32; 4] {
    let [red, green, blue, _] = channels(colour).map(|channel| linear_from_srgb(f32::from(channel) / 255.0));
    [red, green, blue, 1.0]
}
