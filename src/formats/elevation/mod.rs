//! Elevation files and imagery in, `Heightfield` and `Drape` out.
//!
//! Each format's reader only reports what its file says, as a `Raster`. What the values mean and how far apart
//! they are is decided once, in `raster`, so that every format makes the same assumptions and takes the same options.

mod ascii;
mod colour;
mod drape;
mod exr;
mod georeference;
mod options;
mod picture;
mod progress;
mod raster;
mod raw;
mod relief;
mod samples;
mod sidecars;
mod source;
#[cfg(test)]
mod tests;
mod tiff;
mod warp;

use std::path::Path;

pub use drape::read_drape;
pub(super) use georeference::ground_spacing;
pub use options::{ByteOrder, Encoding, ReadOptions, SampleType};
pub(super) use picture::{PNG_KEYWORD, PngScale};

use super::FileError;
use crate::terrain::{Heightfield, Summary};
use progress::Progress;
use raster::Raster;
use source::Source;

/// What `read` opens, in lower case. In an archive, the earliest of these is taken for the terrain.
pub const EXTENSIONS: &[&str] = &[
    "hgt", "tif", "tiff", "asc", "exr", "r16", "r32", "r8", "raw", "png", "pgm", "pnm", "ppm", "webp", "bmp", "tga",
    "jpg", "jpeg", "zip", "gz",
];

#[derive(Clone, Debug)]
pub struct Elevation {
    pub field: Heightfield,
    pub summary: Summary,
    /// A sentence each, ending with the option that overrides it.
    pub assumptions: Vec<String>,
}

/// Reads a terrain. `progress` is told the fraction done, from any thread.
pub fn read(path: &Path, options: &ReadOptions, progress: &(dyn Fn(f32) + Sync)) -> Result<Elevation, FileError> {
    options.check(path)?;
    let (raster, source) = Source::with(path, |source| decode(source, options, progress))?;
    let elevation = raster.interpret(&source, options)?;
    progress(1.0);
    Ok(elevation)
}

/// Content decides where it can, since files are often misnamed. Headerless files have only their names.
fn decode(source: &Source, options: &ReadOptions, progress: Progress) -> Result<Raster, FileError> {
    let options = &ReadOptions { nodata: options.nodata.or_else(|| sidecars::nodata(source)), ..options.clone() };
    match source.extension().as_str() {
        "hgt" => raw::read_hgt(source, options, progress),
        "raw" | "r8" | "r16" | "r32" => raw::read(source, options, progress),
        _ if tiff::recognises(source) => tiff::read(source, options, progress),
        _ if exr::recognises(source) => exr::read(source, options, progress),
        _ if picture::recognises(source) => picture::read(source, options, progress),
        _ if ascii::recognises(source) => ascii::read(source, options, progress),
        _ if options.raw_type.is_some() => raw::read(source, options, progress),
        known if EXTENSIONS.contains(&known) => {
            Err(source.damaged(format!("its content is not that of a .{known} file")))
        }
        _ => Err(source.error("not a kind of elevation file that billod reads").advise(
            "Convert it with `gdal_translate FILE out.tif` or, if it holds bare samples, give their --raw-type",
        )),
    }
}
