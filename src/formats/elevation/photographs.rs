//! Tells imagery from heights, among files that are opened together.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::drape::MappedRaster;
use super::raster::Raster;
use super::source::RasterFile;
use super::{ReadOptions, colour, decode, picture, tiff};

/// Whether a file is imagery rather than heights: a JPEG, a colour picture in which no heights are packed, or a
/// viewshed. It may read the whole file.
pub fn is_photograph(path: &Path) -> bool {
    let Ok(source) = RasterFile::open(path) else { return false };
    let holds_no_heights = |mut pixels| colour::choose(&source, &ReadOptions::default(), &mut pixels).is_err();
    if tiff::recognises(&source) {
        return tiff::is_photograph(&source, holds_no_heights).unwrap_or(false);
    }
    match image::ImageFormat::from_path(&source.name) {
        Ok(image::ImageFormat::Jpeg) => true,
        Ok(_) => picture::pixels(&source).is_ok_and(holds_no_heights),
        Err(_) => false,
    }
}

/// Takes out the 8-bit grey GeoTIFFs that lie on deeper heights, as a hillshade or an old aerial photograph does. One
/// that lies beside them is a tile of low ground.
pub fn take_grey_images(rasters: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let header = |path: &Path| Some(decode(&RasterFile::open(path).ok()?, &ReadOptions::default(), &|_| {}).ok()?.0);
    let mapped = |Raster { size, georeference, .. }: Raster| {
        Some(MappedRaster::new(georeference.frame(size, 0.0)?, size, georeference.definition()))
    };
    let (greys, others): (Vec<_>, Vec<_>) = rasters.par_iter().cloned().partition(|path| tiff::is_grey_bytes(path));
    if greys.is_empty() {
        return greys;
    }
    let terrains: Vec<_> = others.par_iter().filter_map(|path| mapped(header(path)?)).collect();
    let is_image = |path: &PathBuf| {
        let is_unitless = |grey: &Raster| grey.calibration.is_none() && grey.georeference.vertical_unit.is_none();
        let grey = header(path).filter(is_unitless).and_then(mapped);
        grey.is_some_and(|grey| terrains.iter().any(|terrain| terrain.holds_middle_of(&grey)))
    };
    let images: Vec<_> = greys.into_par_iter().filter(|path| !terrains.is_empty() && is_image(path)).collect();
    rasters.retain(|path| !images.contains(path));
    images
}
