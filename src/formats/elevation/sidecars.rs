//! What is kept beside a raster: a world file, a `.prj`, or GDAL's `.aux.xml`.

use std::path::{Path, PathBuf};

use glam::{DAffine2, DVec2};
use roxmltree::{Document, Node};

use super::calibration::Calibration;
use super::georeference::{Georeference, centred, is_usable, named_unit};

use super::prj;
use super::source::{RasterFile, spellings};
use crate::formats::decimal;
use crate::stream::file::{self, FileError};

/// In an extension given to `RasterFile::sidecar`, `*` stands for the raster's own.
const GDAL_SIDECAR: &str = "*.aux.xml";

/// Fills whatever the raster itself leaves unsaid.
pub fn complete(stated: Georeference, source: &RasterFile) -> Result<Georeference, FileError> {
    let gdal = source.sidecar(GDAL_SIDECAR).unwrap_or_default();
    let gdal = Document::parse(&gdal).ok();
    let element = |name| child_text(gdal.as_ref()?.root_element(), name);
    let system = source.sidecar("prj").or_else(|| element("SRS").map(String::from));
    let mut beside = system.as_deref().and_then(prj::read).unwrap_or_default();
    if stated.map_from_sample.is_none() {
        beside.map_from_sample = world_file(source)?.or_else(|| gdal_transform(element("GeoTransform")?));
    }
    Ok(stated.or(beside).in_degrees())
}

/// What GDAL keeps in its sidecar, for formats that have no place for it.
pub struct BandNotes {
    pub nodata: Option<f64>,
    pub calibration: Option<Calibration>,
    /// In metres.
    pub unit: Option<f64>,
}

/// Bands are counted from 1.
pub fn band_notes(source: &RasterFile, band: u32) -> BandNotes {
    let xml = source.sidecar(GDAL_SIDECAR).unwrap_or_default();
    let xml = Document::parse(&xml).ok();
    let own = xml.iter().flat_map(Document::descendants).find(|node| node.attribute("band") == Some(&band.to_string()));
    let value = |name| decimal::parse(child_text(own?, name)?);
    BandNotes {
        nodata: value("NoDataValue"),
        calibration: Calibration::stated(value("Scale"), value("Offset")),
        unit: own.and_then(|own| named_unit(child_text(own, "UnitType")?)),
    }
}

/// The files beside a raster that may be read with it.
pub fn sidecars_of(path: &Path) -> Vec<PathBuf> {
    let name = if file::extension(path) == "gz" { path.with_extension("") } else { path.to_owned() };
    let extensions =
        world_extensions(&file::extension(&name)).into_iter().chain([GDAL_SIDECAR, "prj"].map(String::from));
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

fn child_text<'a>(parent: Node<'a, '_>, name: &str) -> Option<&'a str> {
    parent.children().find(|child| child.has_tag_name(name))?.text()
}
