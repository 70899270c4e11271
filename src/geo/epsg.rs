//! Codes in the EPSG register for systems that files name only in words.

pub const WGS_84: u32 = 4326;
pub const WEB_MERCATOR: u32 = 3857;
const WORLD_MERCATOR: u32 = 3395;

/// The code of a Mercator of the whole world, which is often known only by one of its many names.
pub fn mercator_code(text: &str) -> Option<u32> {
    let text = text.to_lowercase().replace(['_', '-'], " ");
    let has = |names: &[&str]| names.iter().any(|name| text.contains(name));
    let is_web = has(&["pseudo mercator", "web mercator", "google maps", "popular visualisation"]);
    is_web.then_some(WEB_MERCATOR).or(has(&["world mercator"]).then_some(WORLD_MERCATOR))
}

/// The code of a UTM zone, on a datum named as ESRI or ENVI do.
pub fn utm_code(datum: &str, zone: u32, is_north: bool) -> Option<u32> {
    let (before_first, zones) = match (geographic_code(datum)?, is_north) {
        (WGS_84, true) => (32600, 1..=60),
        (WGS_84, false) => (32700, 1..=60),
        (4269, true) => (26900, 1..=23),
        (4267, true) => (26700, 1..=22),
        (4258, true) => (25800, 28..=38),
        _ => return None,
    };
    zones.contains(&zone).then(|| before_first + zone)
}

/// The code of longitude and latitude on a datum.
pub fn geographic_code(datum: &str) -> Option<u32> {
    match datum.to_uppercase().replace([' ', '_', '/', '-'], "").as_str() {
        "WGS1984" | "WGS84" => Some(WGS_84),
        "NAD1983" | "NAD83" | "NORTHAMERICA1983" => Some(4269),
        "NAD1927" | "NAD27" | "NORTHAMERICA1927" => Some(4267),
        "ETRS1989" | "ETRS89" => Some(4258),
        _ => None,
    }
}
