//! Elevation files and imagery in, `Heightfield` and `Drape` out.
//!
//! Each format's reader only reports what its file says, as a `Raster`, and decodes `Rows` on demand. What the
//! values mean and how far apart they are is decided once, in `raster`, so that every format makes the same
//! assumptions and takes the same options, whether it is read whole or streamed.

mod archive;
mod ascii;
mod bands;
mod calibration;
mod colour;
mod drape;
mod exr;
mod georeference;
mod input;
mod limits;
mod mosaic;
mod numbers;
mod options;
mod picture;
mod pixels;
mod preview;
mod prj;
mod raster;
mod raw;
mod relief;
mod rows;
mod samples;
mod sidecars;
mod source;
mod srtm;
mod survey;
#[cfg(test)]
mod tests;
mod tiff;
mod warp;

use std::path::Path;
use std::sync::Arc;

pub(super) use bands::HeightBands;
pub(super) use drape::Imagery;
pub use drape::{UNPLACED_IMAGE, describe_drape, read_drape};
pub(super) use georeference::{ground_spacing, is_usable};
pub(super) use input::ElevationInput;
pub(super) use limits::{check_terrain_size, within_sides};
pub(super) use mosaic::{is_sparse, list_files};
pub(super) use options::SPACINGS;
pub use options::{ByteOrder, Encoding, ReadOptions, SampleType};
pub(super) use picture::{PNG_KEYWORD, PngScale};
pub(super) use preview::Preview;
pub(super) use raster::all_void;
pub(super) use rows::Rows;
pub(super) use sidecars::sidecars_of;
pub(super) use source::Version;
pub(super) use warp::{Placement, Warp, bilinear};

use super::FileError;
pub(super) use crate::stream::Progress;
use crate::terrain::{Heightfield, Summary};
use calibration::Calibration;
use raster::{Meaning, Raster};
use source::RasterFile;

/// What `read` opens, in lower case. In an archive, the earliest of these is taken for the terrain.
pub const EXTENSIONS: &[&str] = &[
    "hgt", "tif", "tiff", "asc", "exr", "r16", "r32", "r8", "raw", "png", "pgm", "pnm", "ppm", "webp", "bmp", "tga",
    "jpg", "jpeg", "zip", "gz",
];

/// A terrain as it was read.
#[derive(Clone, Debug)]
pub struct Elevation {
    /// Metres, in rows from the north, with NaN for voids.
    pub field: Heightfield,
    /// The range and mean of the heights, and the number of voids.
    pub summary: Summary,
    /// A sentence each, ending with the option that overrides it.
    pub assumptions: Vec<String>,
}

/// Reads a terrain whole, from any of the elevation formats. `progress` is told the fraction done, from any thread.
pub fn read(path: &Path, options: &ReadOptions, progress: Progress) -> Result<Elevation, FileError> {
    ElevationInput::open(&[path.to_owned()], options)?.read(progress)
}

/// One band: what its file says of it, and its stored values, with NaN for voids.
type Band = (Raster, Rows<'static, f32>);

fn decode(source: &Arc<RasterFile>, options: &ReadOptions) -> Result<Band, FileError> {
    let beside = sidecars::band_notes(source, options.band.unwrap_or(1));
    let options = &ReadOptions { nodata: options.nodata.or(beside.nodata), ..options.clone() };
    let (mut raster, mut rows) = source.unchanged(decode_by_kind(source, options))?;
    if matches!(raster.meaning, Meaning::Unknown | Meaning::Heights) {
        raster.state_height_unit(beside.unit);
        if let Some(calibration) = beside.calibration {
            let Calibration { scale, offset } = calibration.adopt(&mut raster, options);
            rows = rows.map(move |value| samples::height(f64::from(value) * scale + offset));
        }
    }
    Ok((raster, source.guard(rows)))
}

/// Content decides where it can, since files are often misnamed. Headerless files have only their names.
fn decode_by_kind(source: &Arc<RasterFile>, options: &ReadOptions) -> Result<Band, FileError> {
    match source.extension().as_str() {
        "hgt" => srtm::read(source, options),
        "raw" | "r8" | "r16" | "r32" => raw::read(source, options),
        _ if tiff::recognises(source) => tiff::read(source, options),
        _ if exr::recognises(source) => exr::read(source, options),
        _ if picture::recognises(source) => picture::read(source, options),
        _ if ascii::recognises(source) => ascii::read(source, options),
        _ if options.raw_type.is_some() => raw::read(source, options),
        known if EXTENSIONS.contains(&known) => {
            Err(source.damaged(format!("its content is not that of a .{known} file")))
        }
        _ => Err(source.error("not a kind of elevation file that billod reads").advise(
            "Convert it with `gdal_translate FILE out.tif` or, if it holds bare samples, give their --raw-type",
        )),
    }
}
