//! A viewshed's file is a grey GeoTIFF, which any GIS can read. billod knows its own by their description, and drapes
//! them in the colours of the live viewshed.

/// TIFF's ImageDescription.
pub(super) const DESCRIPTION_TAG: u16 = 270;
pub(super) const DESCRIPTION: &str = "billod viewshed: 1 is seen, 0 is hidden";

/// The colour and opacity for a sample's value.
pub fn tint(value: u8) -> [u8; 4] {
    match value {
        1 => [255, 216, 0, 150],
        0 => [30, 40, 100, 70],
        _ => [0; 4],
    }
}
