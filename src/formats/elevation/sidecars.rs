//! Georeferencing kept beside a raster: a world file, a `.prj`, or GDAL's `.aux.xml`.

use std::path::{Path, PathBuf};

use glam::{DAffine2, DVec2};

use super::georeference::{Georeference, WEB_MERCATOR, WGS_84, centred, names_web_mercator};
use super::samples::number;
use super::source::{Source, spellings};
use crate::formats::file::{self, FileError};
use crate::terrain::MapUnit;

/// In an extension given to `Source::sidecar`, `*` stands for the raster's own.
const GDAL_SIDECAR: &str = "*.aux.xml";

/// Fills whatever the raster itself leaves unsaid.
pub fn complete(stated: Georeference, source: &Source) -> Result<Georeference, FileError> {
    let gdal = source.sidecar(GDAL_SIDECAR).unwrap_or_default();
    let system = source.sidecar("prj").or_else(|| element(&gdal, "SRS").map(|text| text.replace("&quot;", "\"")));
    let mut beside = system.as_deref().and_then(well_known_text).unwrap_or_default();
    if stated.map_from_sample.is_none() {
        beside.map_from_sample = world_file(source)?.or_else(|| gdal_transform(&gdal));
    }
    Ok(stated.or(beside))
}

/// GDAL keeps it here for formats that have no place for it.
pub fn nodata(source: &Source) -> Option<f64> {
    number(element(&source.sidecar(GDAL_SIDECAR)?, "NoDataValue")?)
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

fn world_file(source: &Source) -> Result<Option<DAffine2>, FileError> {
    let own = source.extension();
    let extensions = world_extensions(&own);
    let found = extensions.iter().find_map(|extension| Some((extension, source.sidecar(extension)?)));
    let Some((extension, text)) = found else { return Ok(None) };
    let numbers: Option<Vec<_>> = text.split_whitespace().take(6).map(number).collect();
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

fn gdal_transform(xml: &str) -> Option<DAffine2> {
    let numbers: Vec<_> = element(xml, "GeoTransform")?.split(',').map(number).collect::<Option<_>>()?;
    let [x, x_by_column, x_by_row, y, y_by_column, y_by_row] = numbers.try_into().ok()?;
    let (by_column, by_row) = (DVec2::new(x_by_column, y_by_column), DVec2::new(x_by_row, y_by_row));
    Some(centred(DAffine2::from_cols(by_column, by_row, DVec2::new(x, y)))).filter(is_usable)
}

pub fn is_usable(transform: &DAffine2) -> bool {
    transform.is_finite() && transform.matrix2.determinant().is_normal()
}

/// The attributes and the text of each element of this name, in the flat XML that GDAL writes.
pub fn elements<'a>(xml: &'a str, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    xml.split('<')
        .filter_map(move |tag| tag.strip_prefix(name).filter(|rest| rest.starts_with([' ', '>']))?.split_once('>'))
}

fn element<'a>(xml: &'a str, name: &'a str) -> Option<&'a str> {
    elements(xml, name).next().map(|(_, text)| text)
}

/// The units and, where it can be told, the EPSG code of a coordinate system in OGC's or ESRI's text.
fn well_known_text(text: &str) -> Option<Georeference> {
    let text: String = text.to_uppercase().chars().filter(|c| !c.is_whitespace() || *c == ' ').collect();
    let vertical_start = ["VERT_CS[", "VERTCS[", "VERTCRS["].iter().find_map(|key| text.find(key));
    let (horizontal, vertical) = text.split_at(vertical_start.unwrap_or(text.len()));
    let projected = ["PROJCS[", "PROJCRS[", "LOCAL_CS["].iter().find_map(|key| horizontal.split_once(key));
    let unit = match projected {
        Some(_) => MapUnit::Metres(last_value(horizontal, "UNIT[")?),
        None if horizontal.contains("GEOGC") => MapUnit::Degrees,
        None => return None,
    };
    let name = projected.map_or(horizontal, |(_, rest)| rest).split(',').next()?;
    let epsg = match projected {
        Some(_) if names_web_mercator(name) => Some(WEB_MERCATOR),
        Some(_) => own_code(horizontal).or_else(|| utm_code(name).filter(|_| unit == MapUnit::Metres(1.0))),
        None => own_code(horizontal).or(name.contains("WGS").then_some(WGS_84)),
    };
    Some(Georeference { unit: Some(unit), epsg, vertical_unit: last_value(vertical, "UNIT["), ..Default::default() })
}

/// The number in the last `KEY"name",number`.
fn last_value(text: &str, key: &str) -> Option<f64> {
    text.rsplit_once(key)?.1.split([',', ']']).nth(1).and_then(|value| number(value.trim().trim_matches('"')))
}

/// The code of the whole system comes last, with only the system's own bracket still open.
fn own_code(text: &str) -> Option<u32> {
    let (_, rest) = text.rsplit_once("[\"EPSG\"")?;
    let code = last_value(text, "[\"EPSG\"")? as u32;
    // In the same place, a system without a code has that of its unit, which lies in this range.
    (rest.matches(']').count() == 2 && !(9001..9200).contains(&code)).then_some(code)
}

/// ESRI writes no codes, but names such as `WGS_1984_UTM_Zone_31N` say enough.
fn utm_code(name: &str) -> Option<u32> {
    let name = name.replace([' ', '_', '"', '/'], "");
    let (datum, zone) = name.split_once("UTMZONE")?;
    let (number, hemisphere) = zone.split_at_checked(zone.len().checked_sub(1)?)?;
    let first = match (datum, hemisphere) {
        ("WGS1984" | "WGS84", "N") => 32600,
        ("WGS1984" | "WGS84", "S") => 32700,
        ("NAD1983" | "NAD83", "N") => 26900,
        ("ETRS1989" | "ETRS89", "N") => 25800,
        _ => return None,
    };
    Some(first + u32::from(number.parse::<u8>().ok()?))
}
