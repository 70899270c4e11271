//! GPX, GeoJSON, KML and shapefiles in, `Features` out. Nothing is read but the file, and a shapefile's own companions.

pub(super) mod colour;
mod dbf;
mod geojson;
mod gpx;
mod kml;
mod shapefile;
#[cfg(test)]
mod tests;
mod xml;
mod zipped;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use glam::DVec2;
use rayon::prelude::*;

use super::elevation::datum_assumption;
use crate::geo::{Crs, Definition};
use crate::stream::Progress;
use crate::stream::file::{self, FileError};
use crate::vector::{self, Feature, Features, Shape, Style};

pub const EXTENSIONS: &[&str] = &["gpx", "geojson", "geojsonl", "geojsons", "json", "kml", "kmz", "shp"];
/// A longer name is a description that has strayed, and is cut short.
const LONGEST_NAME: usize = 80;

/// All that came of reading one file.
#[derive(Debug, Default)]
pub struct OpenedFeatures {
    pub features: Features,
    pub assumptions: Vec<String>,
    pub warnings: Vec<String>,
    /// Every file that was read.
    pub sources: Vec<PathBuf>,
    /// The files that a KML links to, unless they are in its own archive.
    links: Vec<String>,
}

/// It looks inside a zip.
pub fn is_vector(path: &Path) -> bool {
    match file::extension(path).as_str() {
        "zip" => zipped::holds_features(path),
        extension => EXTENSIONS.contains(&extension),
    }
}

/// Whether a file goes with one of these shapefiles, as when a whole set is dropped.
pub fn is_companion(path: &Path, files: &[PathBuf]) -> bool {
    let is_its_shapes = |other: &PathBuf| {
        let stem = path.with_extension("");
        file::extension(other) == "shp" && (stem == other.with_extension("") || stem == *other)
    };
    shapefile::COMPANIONS.contains(&file::extension(path).as_str()) && files.iter().any(is_its_shapes)
}

pub fn read(path: &Path, progress: Progress) -> Result<OpenedFeatures, FileError> {
    let mut opened = OpenedFeatures { sources: vec![path.to_owned()], ..Default::default() };
    if ["zip", "kmz"].contains(&file::extension(path).as_str()) {
        zipped::read(path, &mut opened, progress)?;
    } else {
        let mut companions = Vec::new();
        let companion = &mut |extension: &str| {
            let names = [extension.to_owned(), extension.to_uppercase()].map(|own| path.with_extension(own));
            let found = names.into_iter().find(|name| name.exists());
            companions.extend(found.clone());
            found.map(|name| file::read(&name)).transpose()
        };
        opened.add(path, &file::read(path)?, companion, progress)?;
        opened.sources.append(&mut companions);
    }
    if !opened.links.is_empty() {
        let name = file_name(path);
        opened
            .warnings
            .push(format!("{name} links to other files, which are not followed: save their contents instead."));
    }
    if opened.features.list.is_empty() {
        let error = FileError::new(path, "it holds no points, lines or areas");
        return Err(opened.warnings.first().map_or(error.clone(), |why| error.advise(why.trim_end_matches('.'))));
    }
    Ok(opened)
}

/// The contents of the file that has the same name and this extension, if there is one.
type Companion<'a> = &'a mut dyn FnMut(&str) -> Result<Option<Vec<u8>>, FileError>;

/// What a file says that its coordinates are.
enum System {
    Degrees,
    Stated { epsg: Option<u32>, definition: Definition, metres_per_unit: Option<f64> },
    Unstated,
}

/// One file's features, as they are found.
struct Reading<'a> {
    path: &'a Path,
    list: Vec<Feature>,
    assumptions: Vec<String>,
    warnings: Vec<String>,
    links: Vec<String>,
    progress: Progress<'a>,
}

impl Reading<'_> {
    /// Each of several points becomes a feature. An area's rings are closed, and what has no extent is left out.
    fn push(&mut self, name: Option<&str>, style: Style, shape: Shape, mut parts: Vec<Vec<DVec2>>) {
        if self.list.len().is_multiple_of(4096) {
            (self.progress)(0.5);
        }
        let name = name.and_then(tidy_name);
        if shape == Shape::Point {
            let points = parts.into_iter().flatten();
            return self.list.extend(points.map(|at| Feature {
                name: name.clone(),
                style,
                shape,
                parts: vec![vec![at]],
            }));
        }
        parts.retain(|part| part.len() > 1);
        for ring in parts.iter_mut().filter(|ring| shape == Shape::Area && ring.first() != ring.last()) {
            ring.push(ring[0]);
        }
        if !parts.is_empty() {
            self.list.push(Feature { name, style, shape, parts });
        }
    }

    /// Converts the coordinates to degrees if that can be done, and returns whether it could.
    fn convert(&mut self, system: System) -> Result<bool, FileError> {
        let vertices = self.list.iter().flat_map(|feature| &feature.parts).flatten();
        let Some([low, high]) = vector::bounds(vertices) else { return Ok(true) };
        let name = file_name(self.path);
        let (epsg, definition, metres_per_unit) = match system {
            System::Degrees => return Ok(true),
            System::Unstated if is_on_the_globe(low) && is_on_the_globe(high) => {
                self.assumptions
                    .push(format!("{name} states no coordinate system, and is taken to be in WGS 84 degrees."));
                return Ok(true);
            }
            System::Unstated => {
                self.assumptions
                    .push(format!("{name} states no coordinate system, and is taken to be in the terrain's."));
                return Ok(false);
            }
            System::Stated { epsg, definition, metres_per_unit } => (epsg, definition, metres_per_unit),
        };
        let unsuited = || {
            FileError::new(self.path, "its coordinate system is unknown, or does not reach its coordinates")
                .advise("Convert it with ogr2ogr -t_srs EPSG:4326")
        };
        let crs = Crs::new(epsg, &definition, metres_per_unit, low.midpoint(high)).ok_or_else(unsuited)?;
        self.assumptions.extend(datum_assumption(&format!("{name}'s"), &crs));
        let parts = self.list.par_iter_mut().flat_map(|feature| &mut feature.parts);
        parts.flat_map(|part| part.par_chunks_mut(4096)).try_for_each(|points| {
            (self.progress)(0.8);
            for point in points {
                let place = crs.place(*point).ok_or_else(unsuited)?;
                // In degrees, an edge of the map stays on its own side.
                let laps = if metres_per_unit.is_none() { ((point.x - place.longitude) / 360.0).round() } else { 0.0 };
                *point = DVec2::new(place.longitude + 360.0 * laps, place.latitude);
            }
            Ok(())
        })?;
        Ok(true)
    }
}

impl OpenedFeatures {
    fn add(&mut self, path: &Path, bytes: &[u8], companion: Companion, progress: Progress) -> Result<(), FileError> {
        let mut reading = Reading {
            path,
            list: Vec::new(),
            assumptions: Vec::new(),
            warnings: Vec::new(),
            links: Vec::new(),
            progress,
        };
        let system = match file::extension(path).as_str() {
            "shp" => shapefile::read(bytes, companion, &mut reading)?,
            "gpx" | "kml" => xml::read(bytes, &mut reading).map(|()| System::Degrees)?,
            _ => geojson::read(bytes, &mut reading)?,
        };
        let is_in_degrees = reading.convert(system)?;
        if !reading.list.is_empty() {
            if !self.features.list.is_empty() && is_in_degrees != self.features.is_in_degrees {
                let error = FileError::new(path, "only some of the archive's files state a coordinate system");
                return Err(error.advise("Unpack it and open them one by one"));
            }
            self.features.is_in_degrees = is_in_degrees;
        }
        self.features.list.append(&mut reading.list);
        self.assumptions.append(&mut reading.assumptions);
        self.warnings.append(&mut reading.warnings);
        self.links.append(&mut reading.links);
        Ok(())
    }
}

fn file_name(path: &Path) -> String {
    file::printable(&path.file_name().unwrap_or_default().to_string_lossy())
}

/// UTF-8 if it is valid as that, and otherwise Windows-1252.
fn decode_unlabelled(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0, Cow::from)
}

fn is_on_the_globe(degrees: DVec2) -> bool {
    degrees.abs().cmple(DVec2::new(360.0, 90.0) + 1e-6).all()
}

/// On one line.
fn tidy_name(name: &str) -> Option<String> {
    let words = name.split(|character: char| character.is_ascii_whitespace() || character.is_control());
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => Some(format!("{}…", &name[..end])),
        None => Some(name).filter(|name| !name.is_empty()),
    }
}

/// How likely a property or a column is to hold a feature's name. The least is the likeliest.
fn rank_as_name(key: &str) -> Option<usize> {
    const USUAL: [&str; 8] = ["name", "title", "label", "nom", "nombre", "nome", "naam", "navn"];
    let key = key.to_lowercase();
    let is_kind_of_name = key.starts_with("name") || key.ends_with("name");
    USUAL.iter().position(|&usual| usual == key).or(is_kind_of_name.then_some(USUAL.len()))
}
