//! Elevation files and imagery in, `Heightfield` and `Drape` out.
//!
//! Each format's reader only reports what its file says, as a `Raster`, and decodes `Rows` on demand. What the
//! values mean and how far apart they are is decided once, in `raster`, so that every format makes the same
//! assumptions and takes the same options, whether it is read whole or streamed.

pub(super) mod archive;
mod ascii;
mod bands;
mod calibration;
mod colour;
mod datum;
mod drape;
mod dted;
mod exr;
mod georeference;
mod hdr;
mod input;
mod limits;
mod mosaic;
mod netcdf;
mod numbers;
mod options;
mod photographs;
mod picture;
mod pixels;
mod preview;
pub(super) mod prj;
pub mod pyramid;
mod raster;
mod raw;
mod relief;
mod rows;
mod samples;
mod sidecars;
mod source;
mod srtm;
mod survey;
mod terraces;
#[cfg(test)]
mod tests;
mod text;
mod tiff;
mod unread;
mod usgs;
mod vrt;
mod warp;
mod xyz;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use bands::HeightBands;
pub(super) use drape::Imagery;
pub use drape::{MappedGrid, describe_drape, read_drape};
pub(crate) use georeference::ground_spacing;
pub(super) use georeference::{datum_assumption, is_usable};
pub(super) use input::ElevationInput;
pub(super) use limits::{check_terrain_size, within_sides};
pub(super) use mosaic::{FileGroup, group_by_grid, is_sparse, list_files};
pub(super) use options::SPACINGS;
pub use options::{ByteOrder, Encoding, ReadOptions, SampleType};
pub use photographs::{is_photograph, take_grey_images};
pub(super) use picture::{PNG_KEYWORD, PngScale};
pub(super) use preview::Preview;
pub(super) use raster::all_void;
pub(super) use rows::Rows;
pub(super) use source::Version;
pub(super) use tiff::{is_tiff, read_tiff_texture};
pub(super) use warp::{ImagePlacement, Warp};

use super::FileError;
pub(super) use crate::stream::Progress;
use crate::terrain::{Heightfield, Summary};
use calibration::Calibration;
use raster::{Meaning, Raster};
use source::RasterFile;

/// What `read` opens, in lower case. In an archive, the earliest of these is taken for the terrain.
pub const EXTENSIONS: &[&str] = &[
    "hgt", "tif", "tiff", "asc", "bil", "bip", "bsq", "flt", "dt2", "dt1", "dt0", "dem", "nc", "nc4", "grd", "xyz",
    "exr", "r16", "r32", "r8", "raw", "png", "pgm", "pnm", "ppm", "webp", "bmp", "tga", "jpg", "jpeg", "csv", "vrt",
    "zip", "gz",
];

/// A terrain as it was read.
#[derive(Clone, Debug)]
pub struct Elevation {
    /// Metres, in rows from the north, with NaN for voids.
    pub field: Heightfield,
    /// The range and mean of the heights, and the number of voids.
    pub summary: Summary,
    /// A sentence each, ending with the way to override it. One that changes the picture greatly begins with
    /// `Important: `.
    pub assumptions: Vec<String>,
}

/// Reads a terrain whole, from any of the elevation formats. `progress` is told the fraction done, from any thread.
pub fn read(path: &Path, options: &ReadOptions, progress: Progress) -> Result<Elevation, FileError> {
    ElevationInput::open(&[path.to_owned()], options, progress)?.read(progress)
}

/// One band: what its file says of it, and its stored values, with NaN for voids.
type Band = (Raster, Rows<'static, f32>);

/// The other files that may be read with a raster: its sidecars and, for a VRT, the files that it names and theirs.
pub fn sidecars_of(path: &Path) -> Vec<PathBuf> {
    let named = vrt::named_files(path);
    let beside: Vec<_> = named.iter().map(PathBuf::as_path).chain([path]).flat_map(sidecars::beside).collect();
    [beside, named].concat()
}

/// With the file's scale and offset applied, and any datum taken off.
fn decode(source: &Arc<RasterFile>, options: &ReadOptions, progress: Progress) -> Result<Band, FileError> {
    // Both must be applied before values are rounded to `f32`, so the few files that need them are opened again.
    let reopen = |calibration| decode_stored(source, options, calibration, progress).map(|(_, rows)| rows);
    let (mut raster, mut rows) = decode_stored(source, options, Calibration::NONE, progress)?;
    let mut calibration = raster.calibration.map_or(Calibration::NONE, |stated| stated.adopt(&mut raster, options));
    if calibration != Calibration::NONE {
        rows = reopen(calibration)?;
    }
    if datum::take_off(&mut raster, &mut rows, &mut calibration, options) {
        rows = reopen(calibration)?;
    }
    Ok((raster, rows))
}

/// With `calibration` applied in place of the file's own, which is only reported.
fn decode_stored(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    calibration: Calibration,
    progress: Progress,
) -> Result<Band, FileError> {
    let beside = sidecars::band_notes(source, options.band.unwrap_or(1));
    let options = &ReadOptions { nodata: options.nodata.or(beside.nodata), ..options.clone() };
    let (mut raster, mut rows) = source.unchanged(decode_by_kind(source, options, calibration, progress))?;
    if matches!(raster.meaning, Meaning::Unknown | Meaning::Heights) {
        raster.state_height_unit(beside.unit);
        raster.calibration = beside.calibration.or(raster.calibration);
    }
    raster.has_nodata |= beside.nodata.is_some();
    raster.assumptions.extend(beside.complaint);
    if let Some(mask) = tiff::external_mask(source, raster.size, options.band)? {
        rows = rows.masked(mask);
    }
    Ok((raster, source.guard(rows)))
}

/// Content decides where it can, since files are often misnamed. Headerless files have only their names.
fn decode_by_kind(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    calibration: Calibration,
    progress: Progress,
) -> Result<Band, FileError> {
    // For formats whose values `f32` holds exactly.
    let calibrated = |band: Result<Band, _>| band.map(|(raster, rows)| (raster, calibration.apply(rows)));
    let has_header = || options.raw_type.is_none() && hdr::recognises(source);
    match source.extension().as_str() {
        "hgt" => calibrated(srtm::read(source, options)),
        "bil" | "bip" | "bsq" | "flt" | "raw" | "r8" | "r16" | "r32" if has_header() => {
            hdr::read(source, options, calibration)
        }
        "raw" | "r8" | "r16" | "r32" => raw::read(source, options, calibration),
        "xyz" | "csv" | "tsv" if xyz::recognises(source) => xyz::read(source, options, calibration, progress),
        _ if tiff::recognises(source) => tiff::read(source, options, calibration),
        _ if exr::recognises(source) => calibrated(exr::read(source, options)),
        _ if netcdf::recognises(source) => netcdf::read(source, options, calibration),
        _ if dted::recognises(source) => calibrated(dted::read(source, options)),
        _ if usgs::recognises(source) => calibrated(usgs::read(source, options)),
        _ if vrt::recognises(source) => vrt::read(source, options, calibration),
        "hdr" => Err(unread::refusal(source)),
        // Bare samples can begin like a picture by chance.
        "bil" | "bip" | "bsq" | "flt" if options.raw_type.is_some() => raw::read(source, options, calibration),
        "bil" | "bip" | "bsq" | "flt" => Err(unread::refusal(source)),
        _ if picture::recognises(source) && (image::ImageFormat::from_path(&source.name).is_ok() || !has_header()) => {
            calibrated(picture::read(source, options))
        }
        _ if ascii::recognises(source) => ascii::read(source, options, calibration, progress),
        _ if options.raw_type.is_some() => raw::read(source, options, calibration),
        _ if unread::recognises(source) => Err(unread::refusal(source)),
        _ if xyz::recognises(source) => xyz::read(source, options, calibration, progress),
        _ if has_header() => hdr::read(source, options, calibration),
        "asc" => ascii::read(source, options, calibration, progress),
        _ => Err(unread::refusal(source)),
    }
}
