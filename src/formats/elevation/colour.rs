//! What a colour image means as terrain: grey saved as colour, heights packed into three bytes, or nothing.
//!
//! Terrarium puts real heights at reds far from those of the other packings. Terrain-RGB and the tiles of Japan's
//! survey (GSI) overlap, and are told apart by GSI's voids, by depths that only trenches have, or by the path.

use std::path::Path;

use glam::DVec2;

use super::georeference::{centred, north_up};
use super::pixels::{Pixels, to_colours};
use super::raster::{EARTHLY, Meaning, Raster, chosen_band};
use super::source::RasterFile;
use super::{Encoding, ReadOptions};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::geo::Ellipsoid;
use crate::geo::epsg::WEB_MERCATOR;
use crate::stream::url;
use crate::terrain::MapUnit;

/// Metres between neighbours. Terrain stays below it on average, even on a tile of the whole world.
const NOISY_STEP: f64 = 600.0;
/// How far apart the channels of a grey picture may drift in lossy compression.
const TINT: u8 = 16;
/// About how many pixels are looked at along each side.
const PROBES: u32 = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum ColourCoding {
    Band(usize),
    Packed(Packing),
}

#[derive(Clone, Copy, PartialEq)]
pub struct Packing {
    name: &'static str,
    step: f64,
    zero: f64,
    is_signed: bool,
}

pub const TERRAIN_RGB: Packing = Packing { name: "Terrain-RGB", step: 0.1, zero: 100_000.0, is_signed: false };
pub const TERRARIUM: Packing =
    Packing { name: "Terrarium", step: 1.0 / 256.0, zero: 32768.0 * 256.0, is_signed: false };

/// Centimetres in 24 signed bits.
const GSI: Packing = Packing { name: "GSI's elevation tiles", step: 0.01, zero: 0.0, is_signed: true };
const GSI_VOID: [u8; 3] = [128, 0, 0];
/// From Japan's deepest quarry to its highest peak, with room for lake beds.
const JAPANESE: std::ops::Range<f64> = -500.0..4000.0;
/// A tile of Terrain-RGB that reaches below this would be of a trench.
const TRENCH: f64 = -6500.0;

impl Packing {
    pub fn metres(self, pixel: &[u8]) -> f64 {
        let code = f64::from(u32::from_be_bytes([0, pixel[0], pixel[1], pixel[2]]));
        match pixel[0] {
            128.. if self.is_signed && pixel[..3] == GSI_VOID => f64::NAN,
            128.. if self.is_signed => (code - f64::from(1 << 24)) * self.step,
            _ => (code - self.zero) * self.step,
        }
    }

    /// Whether a pixel is black where that is no height, as programs leave it beyond their data.
    pub fn is_blank(self, pixel: [u8; 4]) -> bool {
        !self.is_signed && pixel[..3] == [0; 3]
    }

    pub fn assumption(self) -> String {
        format!("Colours are taken as {}, which gives plausible heights; change that with --encoding.", self.name)
    }

    fn is_plausible(self, probes: &[PixelPair]) -> bool {
        let step = |[here, next]: &PixelPair| (self.metres(here) - self.metres(next)).abs();
        nearly_all(probes, |pixel| EARTHLY.contains(&self.metres(pixel)))
            && probes.iter().map(step).sum::<f64>() < NOISY_STEP * probes.len() as f64
    }
}

/// For the coarsest of a set of web tiles. `None` if they are imagery.
pub fn packing_of_tiles<'a>(tiles: impl Iterator<Item = &'a [[u8; 4]]>, path: &Path) -> Option<Packing> {
    let pairs = tiles.flat_map(|pixels| pixels.as_chunks::<2>().0).copied();
    let probes =
        Vec::from_iter(pairs.filter(|pair| pair.iter().all(|pixel| pixel[3] == u8::MAX && pixel[..3] != [0; 3])));
    likeliest_packing(&probes, path, f64::NEG_INFINITY).filter(|_| !is_tinted(&probes))
}

/// Whether it is grey, but for what lossy compression does.
fn is_tinted(probes: &[PixelPair]) -> bool {
    nearly_all(probes, |pixel| pixel[0].abs_diff(pixel[1]).max(pixel[1].abs_diff(pixel[2])) <= TINT)
}

/// Terrain-RGB is unlikely if it would reach below `deepest`.
fn likeliest_packing(probes: &[PixelPair], path: &Path, deepest: f64) -> Option<Packing> {
    let other = [TERRAIN_RGB, TERRARIUM].into_iter().find(|packing| packing.is_plausible(probes));
    let land: Vec<_> = probes.iter().filter(|pair| pair.iter().all(|pixel| pixel[..3] != GSI_VOID)).copied().collect();
    // Neither the working folder nor a key says anything of a server's tiles.
    let path = if url::is_url(path) { url::shown(path) } else { std::path::absolute(path).unwrap_or_default() };
    let path = path.to_string_lossy().to_lowercase();
    // The survey's own folders are `dem_png`, `dem5a_png` and so on.
    let is_named = path.split(['/', '\\']).any(|part| part.starts_with("dem") && part.ends_with("_png"))
        || path.split(|c: char| !c.is_alphabetic()).any(|word| word == "gsi");
    let is_likelier = other != Some(TERRAIN_RGB)
        || is_named
        || land.len() < probes.len()
        || land.iter().any(|[pixel, _]| TERRAIN_RGB.metres(pixel) < deepest);
    let is_plausible =
        !land.is_empty() && nearly_all(&land, |pixel| JAPANESE.contains(&GSI.metres(pixel))) && GSI.is_plausible(&land);
    if is_plausible && is_likelier { Some(GSI) } else { other }
}

/// A pixel and its neighbour.
type PixelPair = [[u8; 4]; 2];

/// How to read the image, and the assumption behind that.
pub fn choose(
    source: &RasterFile,
    options: &ReadOptions,
    image: &mut Pixels,
) -> Result<(ColourCoding, Option<String>), FileError> {
    let colour = image.colour;
    let can_be_packed = colour.has_color() && colour.bytes_per_pixel() == colour.channel_count();
    let band = chosen_band(source, options, colour.channel_count().into())?;
    match options.encoding {
        Some(Encoding::TerrainRgb) if can_be_packed => return Ok((ColourCoding::Packed(TERRAIN_RGB), None)),
        Some(Encoding::Terrarium) if can_be_packed => return Ok((ColourCoding::Packed(TERRARIUM), None)),
        _ if options.band.is_some() || !colour.has_color() => return Ok((ColourCoding::Band(band), None)),
        _ => {}
    }
    let probes = probes(image)?;
    if probes.iter().all(|[[red, green, blue, _], _]| red == green && green == blue) {
        return Ok((ColourCoding::Band(0), None));
    }
    let used: Vec<_> = (0..3).filter(|&band| probes.iter().any(|[pixel, _]| pixel[band] != 0)).collect();
    let is_tinted = is_tinted(&probes);
    let packing = likeliest_packing(&probes, &source.path, TRENCH);
    let band = match (packing, &used[..]) {
        // Heights in red alone are common, and a level tile of the sea in Terrarium looks the same.
        (_, &[only]) if probes.iter().any(|[pixel, _]| pixel[..3] != [128, 0, 0]) => only,
        (Some(packing), _) if can_be_packed && options.encoding.is_none() && !is_tinted => {
            return Ok((ColourCoding::Packed(packing), Some(important(packing.assumption()))));
        }
        _ if is_tinted || options.encoding.is_some() => 0,
        _ => {
            return Err(source
                .error("this is a colour picture, and not grey, Terrain-RGB, Terrarium or GSI heights")
                .advise(
                    "Drape it on a terrain with --texture, or say how it holds heights with --encoding or --band",
                ));
        }
    };
    let name = ["red", "green", "blue"][band];
    Ok((
        ColourCoding::Band(band),
        Some(format!("The {name} channel is taken as the heights; choose another with --band.")),
    ))
}

/// Pixels from all over the image, less those that are transparent or black: either may be a void.
fn probes(image: &mut Pixels) -> Result<Vec<PixelPair>, FileError> {
    image.hold_if_modest()?;
    let Pixels { size, colour, .. } = *image;
    let steps = (size / PROBES) | 1;
    let mut probes = Vec::new();
    let mut colours = vec![[0; 4]; size.x as usize];
    let row_bytes = image.bytes.size.x as usize;
    image.bytes.pass(&|_| {}, |first, bytes| {
        for (_, row) in (first..).zip(bytes.chunks(row_bytes)).filter(|(y, _)| y % steps.y == 0) {
            to_colours(colour, row, &mut colours);
            probes.extend(
                (0..colours.len()).step_by(steps.x as usize).map(|x| [colours[x], colours[x.saturating_sub(1)]]),
            );
        }
        Ok(())
    })?;
    probes.retain(|probe| probe.iter().all(|pixel| pixel[3] != 0 && pixel[..3] != [0; 3]));
    Ok(probes)
}

fn nearly_all(probes: &[PixelPair], holds: impl Fn(&[u8; 4]) -> bool) -> bool {
    probes.iter().filter(|[pixel, _]| !holds(pixel)).count() <= probes.len() / 100
}

/// Places a tile of packed heights by its path, if that ends in `zoom/x/y` or `zoom-x-y`.
pub fn place_web_tile(raster: &mut Raster, source: &RasterFile, options: &ReadOptions) {
    let path = std::path::absolute(&source.path).unwrap_or_default().with_extension("");
    let path = path.to_string_lossy();
    let parts = path.trim_end_matches("@2x").rsplit(['/', '\\', '-', '_']);
    let numbers: Vec<u32> = parts.take(3).map_while(|part| part.parse().ok()).collect();
    let [y, x, zoom @ ..=24] = numbers[..] else { return };
    let is_tile = raster.meaning == Meaning::Unpacked && raster.size.x == raster.size.y && x.max(y) < 1 << zoom;
    if !is_tile || raster.georeference.map_from_sample.is_some() {
        return;
    }
    let world = std::f64::consts::TAU * Ellipsoid::WGS_84.equatorial;
    let side = world / f64::from(1 << zoom);
    let corner = DVec2::new(f64::from(x) * side - world / 2.0, world / 2.0 - f64::from(y) * side);
    let place = &mut raster.georeference;
    place.map_from_sample = Some(centred(north_up(corner, side / raster.size.as_dvec2())));
    place.unit = Some(MapUnit::Metres(1.0));
    place.epsg = Some(WEB_MERCATOR);
    if options.spacing.is_none() {
        raster.assume(format!("The path is taken to name web tile {zoom}/{x}/{y}; set another size with --spacing."));
    }
}
