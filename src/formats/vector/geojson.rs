//! GeoJSON, as one object or one to a line. Its colours are those of the simplestyle convention.

use glam::DVec2;
use serde_json::Value;

use super::{Reading, System, colour, is_on_the_globe, rank_as_name};
use crate::formats::decimal;
use crate::geo::{Definition, Projection};
use crate::stream::file::{self, FileError};
use crate::vector::{Colour, Shape, Style};

/// Of an area that states its colour and not its opacity.
const USUAL_FILL_OPACITY: f64 = 0.5;
/// A file that states no system and has a coordinate this large is projected, and not in mistaken degrees.
const LEAST_ON_A_MAP: f64 = 1000.0;

pub fn read(bytes: &[u8], reading: &mut Reading) -> Result<System, FileError> {
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some(_) => file::text(bytes),
        None => super::decode_unlabelled(bytes),
    };
    // A sequence may start each object with a record separator.
    let text = without_nans(text.replace('\u{1e}', " "));
    let path = reading.path;
    let mut system = None;
    let mut off_the_globe = None;
    let mut number = 0;
    for root in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
        let root = root.map_err(|error| {
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let place = format!("line {}, column {}", error.line(), error.column());
            FileError::damaged(path, format!("not valid JSON: {cause}")).at(place)
        })?;
        if let Some(name) = root["crs"]["properties"]["name"].as_str() {
            system = Some(named_system(name).map_err(|cause| FileError::new(path, cause))?);
        }
        let features = match (root["type"].as_str(), root["features"].as_array().or(root.as_array())) {
            (Some("FeatureCollection") | None, Some(features)) if root["geometryType"].is_null() => &features[..],
            (Some("FeatureCollection"), _) => return Err(FileError::new(path, "its \"features\" are not a list")),
            (Some("Topology") | None, _) => {
                return Err(
                    FileError::new(path, "it is JSON, but not GeoJSON").advise("Convert it with ogr2ogr -f GeoJSON")
                );
            }
            _ => std::slice::from_ref(&root),
        };
        for feature in features {
            number += 1;
            let properties = &feature["properties"];
            let (name, geometry) = (name(properties), feature.get("geometry").unwrap_or(feature));
            let place =
                || format!("feature {number}{}", name.as_ref().map_or(String::new(), |name| format!(" ({name})")));
            let first = reading.list.len();
            add(geometry, name.as_deref(), style(properties), reading)
                .map_err(|cause| FileError::new(path, cause).at(place()))?;
            let mut vertices = reading.list[first..].iter().flat_map(|feature| &feature.parts).flatten();
            if off_the_globe.is_none()
                && let Some(stray) = vertices.find(|&&point| !is_on_the_globe(point))
            {
                let cause = format!("longitude {} and latitude {} are off the globe", stray.x, stray.y);
                off_the_globe = Some(FileError::new(path, cause).at(place()).advise("GeoJSON has the longitude first"));
            }
        }
    }
    let mut vertices = reading.list.iter().flat_map(|feature| &feature.parts).flatten();
    let is_projected = vertices.any(|point| point.abs().max_element() >= LEAST_ON_A_MAP);
    match (system, off_the_globe) {
        (Some(stated @ System::Stated { .. }), _) => Ok(stated),
        (None, _) if is_projected => Ok(System::Unstated),
        (_, Some(error)) => Err(error),
        (_, None) => Ok(System::Degrees),
    }
}

/// Python writes `NaN` for an empty cell, though JSON has no such word.
fn without_nans(text: String) -> String {
    if !text.contains("NaN") {
        return text;
    }
    let (mut mended, mut is_quoted) = (String::new(), false);
    for piece in text.split_inclusive('"') {
        mended += &if is_quoted { piece.into() } else { piece.replace("NaN", "null") };
        let backslashes = piece.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_quoted ^= backslashes % 2 == 0;
    }
    mended
}

/// From before the standard, and still written by GDAL: `urn:ogc:def:crs:EPSG::25831`.
fn named_system(name: &str) -> Result<System, String> {
    let last = name.rsplit([':', '/']).next().unwrap_or_default();
    if last.starts_with("CRS") || last == "4326" {
        return Ok(System::Degrees);
    }
    let epsg = last.parse().ok();
    let projection =
        epsg.and_then(Projection::by_code).ok_or_else(|| format!("its coordinate system, {name}, is unknown"))?;
    Ok(System::Stated { epsg, definition: Definition::default(), metres_per_unit: projection.metres_per_unit() })
}

fn add(geometry: &Value, name: Option<&str>, style: Style, reading: &mut Reading) -> Result<(), String> {
    let (shape, depth) = match geometry["type"].as_str() {
        _ if geometry.is_null() => return Ok(()),
        Some("Feature") => return Ok(()),
        Some("GeometryCollection") => {
            return list(&geometry["geometries"])?.iter().try_for_each(|part| add(part, name, style, reading));
        }
        Some("Point") => (Shape::Point, 0),
        Some("MultiPoint") => (Shape::Point, 1),
        Some("LineString") => (Shape::Line, 1),
        Some("MultiLineString") => (Shape::Line, 2),
        Some("Polygon") => (Shape::Area, 2),
        Some("MultiPolygon") => (Shape::Area, 3),
        Some(other) => return Err(format!("\"{other}\" is not a kind of geometry")),
        None => return Err("its geometry has no \"type\"".into()),
    };
    let mut parts = Vec::new();
    gather(&geometry["coordinates"], depth, &mut parts)?;
    reading.push(name, style, shape, parts);
    Ok(())
}

/// `depth` is how many lists lie around each position.
fn gather(coordinates: &Value, depth: u32, parts: &mut Vec<Vec<DVec2>>) -> Result<(), String> {
    let items = list(coordinates)?;
    match depth {
        _ if items.is_empty() => {}
        0 => parts.push(vec![position(coordinates)?]),
        1 => parts.push(items.iter().map(position).collect::<Result<_, _>>()?),
        _ => items.iter().try_for_each(|item| gather(item, depth - 1, parts))?,
    }
    Ok(())
}

fn list(value: &Value) -> Result<&Vec<Value>, String> {
    value.as_array().ok_or_else(|| format!("{} stands where a list of coordinates should", shown(value)))
}

fn position(value: &Value) -> Result<DVec2, String> {
    let point = number(&value[0]).zip(number(&value[1])).map(DVec2::from);
    point.ok_or_else(|| format!("{} is not a position, such as [1.3978, 42.6669]", shown(value)))
}

/// Numbers that came from a spreadsheet are often in quotes.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| decimal::parse(value.as_str()?)).filter(|number| number.is_finite())
}

fn shown(value: &Value) -> String {
    value.to_string().chars().take(40).collect()
}

fn name(properties: &Value) -> Option<String> {
    let has_text = |value: &Value| value.is_number() || value.as_str().is_some_and(|text| !text.trim().is_empty());
    let named = properties.as_object()?.iter().filter(|(_, value)| has_text(value));
    let (_, value) =
        named.filter_map(|(key, value)| Some((rank_as_name(key)?, value))).min_by_key(|(rank, _)| *rank)?;
    Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn style(properties: &Value) -> Style {
    let stated = |key: &str| colour::of_the_web(properties[key].as_str()?);
    let general = stated("color").or(stated("colour"));
    let faded = |[red, green, blue, alpha]: Colour, key: &str, usual: f64| {
        [red, green, blue, (f64::from(alpha) * number(&properties[key]).unwrap_or(usual).clamp(0.0, 1.0)).round() as u8]
    };
    let is_unfilled = properties["fill"] == "none" || number(&properties["fill-opacity"]) == Some(0.0);
    let fill = if is_unfilled { Some([0; 4]) } else { stated("fill").or(general) };
    Style {
        marker: stated("marker-color").or(general),
        stroke: stated("stroke").or(general).map(|colour| faded(colour, "stroke-opacity", 1.0)),
        width: number(&properties["stroke-width"]),
        fill: fill.map(|colour| faded(colour, "fill-opacity", USUAL_FILL_OPACITY)),
    }
}
