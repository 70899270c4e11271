//! What is kept beside a raster: a world file, a `.prj`, or GDAL's `.aux.xml`.
//!
//! The order is GDAL's. Programs that correct a TIFF or a picture without rewriting it put the correction in the
//! `.aux.xml`, so that comes first, then the raster's own tags, and then a world file.

use std::path::{Path, PathBuf};

use glam::{DAffine2, DVec2};
use roxmltree::{Document, Node};

use super::calibration::Calibration;
use super::georeference::{Georeference, centred, is_usable, named_unit};
use super::source::{RasterFile, spellings};
use super::{hdr, prj, tiff};
use crate::formats::assumption::important;
use crate::formats::decimal;
use crate::stream::file::{self, FileError};

/// In an extension given to `RasterFile::sidecar`, `*` stands for the raster's own.
const GDAL_SIDECAR: &str = "*.aux.xml";

/// For formats whose own header has the last word: fills whatever that leaves unsaid.
pub fn complete(stated: Georeference, source: &RasterFile) -> Result<Georeference, FileError> {
    let system = source.sidecar("prj").as_deref().and_then(prj::read).unwrap_or_default();
    let mut found = stated.or(system).or(gdal_sidecar(source));
    if found.map_from_sample.is_none() {
        found.map_from_sample = world_file(source)?;
    }
    Ok(found.in_degrees())
}

/// For TIFFs and pictures, whose own tags give way to the `.aux.xml`.
pub fn correct(stated: Georeference, source: &RasterFile) -> Result<Georeference, FileError> {
    complete(gdal_sidecar(source).or(stated), source)
}

fn gdal_sidecar(source: &RasterFile) -> Georeference {
    let xml = source.sidecar(GDAL_SIDECAR).unwrap_or_default();
    Document::parse(&xml).map(|xml| gdal_georeference(xml.root_element())).unwrap_or_default()
}

/// From the root of an `.aux.xml` or a VRT.
pub fn gdal_georeference(dataset: Node) -> Georeference {
    let system = child_text(dataset, "SRS").and_then(prj::read);
    Georeference {
        map_from_sample: child_text(dataset, "GeoTransform").and_then(gdal_transform),
        ..system.unwrap_or_default()
    }
}

/// What GDAL's XML says of a band.
#[derive(Default)]
pub struct BandNotes {
    pub nodata: Option<f64>,
    pub calibration: Option<Calibration>,
    /// In metres.
    pub unit: Option<f64>,
    /// An assumption, if the XML cannot be read.
    pub complaint: Option<String>,
}

impl BandNotes {
    pub fn of(band: Node) -> Self {
        let value = |name| decimal::parse(child_text(band, name)?);
        Self {
            nodata: value("NoDataValue"),
            calibration: Calibration::stated(value("Scale"), value("Offset")),
            unit: child_text(band, "UnitType").and_then(named_unit),
            complaint: None,
        }
    }
}

/// Bands are counted from 1.
pub fn band_notes(source: &RasterFile, band: u32) -> BandNotes {
    let Some(xml) = source.sidecar(GDAL_SIDECAR).filter(|xml| !xml.trim().is_empty()) else {
        return BandNotes::default();
    };
    match Document::parse(&xml) {
        Ok(xml) => {
            let own = xml.root_element().children().find(|node| node.attribute("band") == Some(&band.to_string()));
            own.map(BandNotes::of).unwrap_or_default()
        }
        Err(error) => {
            let sentence =
                format!("Its .aux.xml is damaged ({error}) and is left out; mend it, or give --spacing and --nodata.");
            BandNotes { complaint: Some(important(file::printable(&sentence))), ..BandNotes::default() }
        }
    }
}

/// The files beside a raster that may be read with it.
pub fn beside(path: &Path) -> Vec<PathBuf> {
    let name = if file::extension(path) == "gz" { path.with_extension("") } else { path.to_owned() };
    let others = [GDAL_SIDECAR, "prj", tiff::MASK_SIDECAR].into_iter().chain(hdr::SIDECARS).map(String::from);
    let extensions = world_extensions(&file::extension(&name)).into_iter().chain(others);
    extensions.filter_map(|extension| spellings(&name, &extension).into_iter().find(|path| path.is_file())).collect()
}

fn world_extensions(own: &str) -> [String; 3] {
    [own.chars().take(1).chain(own.chars().last()).chain(['w']).collect(), "*w".into(), "wld".into()]
}

fn world_file(source: &RasterFile) -> Result<Option<DAffine2>, FileError> {
    let own = source.extension();
    let extensions = world_extensions(&own);
    let found = extensions.iter().find_map(|extension| Some((extension, source.sidecar(extension)?)));
    let Some((extension, text)) = found else { return Ok(None) };
    let numbers: Option<Vec<_>> = text.split_whitespace().take(6).map(decimal::parse).collect();
    let transform = numbers.and_then(|numbers| numbers.try_into().ok()).map(|six| DAffine2::from_cols_array(&six));
    match transform.filter(is_usable) {
        None => Err(source
            .error(format!(
                "its .{} world file does not hold six numbers that place a grid",
                extension.replace('*', &own)
            ))
            .advise("Correct that file or remove it")),
        usable => Ok(usable),
    }
}

fn gdal_transform(text: &str) -> Option<DAffine2> {
    let numbers: Vec<_> = text.split(',').map(decimal::parse).collect::<Option<_>>()?;
    let [x, x_by_column, x_by_row, y, y_by_column, y_by_row] = numbers.try_into().ok()?;
    let (by_column, by_row) = (DVec2::new(x_by_column, y_by_column), DVec2::new(x_by_row, y_by_row));
    Some(centred(DAffine2::from_cols(by_column, by_row, DVec2::new(x, y)))).filter(is_usable)
}

pub fn child_text<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|child| child.has_tag_name(name))?.text()
}
