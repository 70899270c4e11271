//! Colours as these formats spell them.

use crate::vector::Colour;

/// The names that GPS units offer, and the commonest of the web's.
const NAMES: [(&str, u32); 22] = [
    ("black", 0x000000),
    ("white", 0xffffff),
    ("gray", 0x808080),
    ("grey", 0x808080),
    ("lightgray", 0xd3d3d3),
    ("darkgray", 0x555555),
    ("red", 0xff0000),
    ("green", 0x008000),
    ("lime", 0x00ff00),
    ("blue", 0x0000ff),
    ("yellow", 0xffff00),
    ("magenta", 0xff00ff),
    ("cyan", 0x00ffff),
    ("orange", 0xffa500),
    ("purple", 0x800080),
    ("brown", 0xa52a2a),
    ("darkred", 0x8b0000),
    ("darkgreen", 0x006400),
    ("darkblue", 0x00008b),
    ("darkyellow", 0x8b8b00),
    ("darkmagenta", 0x8b008b),
    ("darkcyan", 0x008b8b),
];

/// A name, `rgb(…)`, or `#rgb`, `#rrggbb` or `#rrggbbaa` with or without the `#`.
pub fn of_the_web(text: &str) -> Option<Colour> {
    if let Some(("rgb" | "rgba", levels)) = text.trim().trim_end_matches(')').split_once('(') {
        let mut levels = levels.split([',', ' ', '/']).filter(|word| !word.is_empty()).map(str::parse::<f64>);
        let [red, green, blue] = [levels.next()?.ok()?, levels.next()?.ok()?, levels.next()?.ok()?];
        let alpha = levels.next().unwrap_or(Ok(1.0)).ok()? * 255.0;
        return Some([red, green, blue, alpha].map(|level| level.round() as u8));
    }
    if let Some((_, value)) = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
        return Some((value << 8 | 0xff).to_be_bytes());
    }
    match hexadecimal(text)? {
        (3, value) => Some([value >> 8, value >> 4 & 15, value & 15, 15].map(|digit| digit as u8 * 17)),
        (6, value) => Some((value << 8 | 0xff).to_be_bytes()),
        (8, value) => Some(value.to_be_bytes()),
        _ => None,
    }
}

/// As on the web, but any alpha comes first.
pub fn of_gpx(text: &str) -> Option<Colour> {
    match hexadecimal(text) {
        Some((8, value)) => Some(value.rotate_left(8).to_be_bytes()),
        _ => of_the_web(text),
    }
}

/// `aabbggrr`.
pub fn of_kml(text: &str) -> Option<Colour> {
    match hexadecimal(text)? {
        (6, value) => Some((value | 0xff << 24).to_le_bytes()),
        (8, value) => Some(value.to_le_bytes()),
        _ => None,
    }
}

/// With the number of its digits.
fn hexadecimal(text: &str) -> Option<(usize, u32)> {
    let digits = text.trim().trim_start_matches('#');
    Some((digits.len(), u32::from_str_radix(digits, 16).ok()?))
}
