//! KML's placemarks and their styles. No link, icon or overlay is ever fetched.

use std::collections::HashMap;

use glam::DVec2;
use roxmltree::Node;

use super::xml::{self, child, children, name, text};
use super::{Reading, colour};
use crate::formats::decimal;
use crate::stream::file::FileError;
use crate::vector::{Shape, Style};

const NOTHING: [u8; 4] = [0; 4];
/// Google Earth's own white, which files state when their maker chose no colour.
const WHITE: [u8; 4] = [255; 4];

pub fn read(root: Node, reading: &mut Reading) -> Result<(), FileError> {
    let shared = root.descendants().filter(|node| matches!(name(*node), "Style" | "StyleMap" | "CascadingStyle"));
    let id = |node: &Node| node.attributes().find(|attribute| attribute.name() == "id").map(|id| id.value().to_owned());
    let styles = Styles(shared.filter_map(|node| Some((id(&node)?, node))).collect());
    let (mut shown, mut hidden) = (Vec::new(), Vec::new());
    find_placemarks(root, true, &mut shown, &mut hidden);
    // Whoever opens a file that is all hidden wants to see it.
    if shown.is_empty() {
        std::mem::swap(&mut shown, &mut hidden);
    }
    for placemark in shown {
        let (title, Look { style, has_outline }) = (text(placemark, "name"), styles.of(placemark, 3));
        let mut found = Geometry::default();
        placemark.children().try_for_each(|node| found.add(node, reading))?;
        let outline = if has_outline { style.width } else { Some(0.0) };
        for rings in found.polygons {
            reading.push(title, Style { width: outline, ..style }, Shape::Area, rings);
        }
        reading.push(title, style, Shape::Line, found.lines);
        reading.push(title, style, Shape::Point, found.points);
    }
    let file = super::file_name(reading.path);
    if let hidden @ 1.. = hidden.len() {
        reading.warnings.push(format!("{file} marks {hidden} of its placemarks as hidden, and they are left out."));
    }
    if root.descendants().any(|node| name(node) == "GroundOverlay") {
        reading.warnings.push(format!(
            "{file} has image overlays, which are not shown: convert them with gdal_translate, for --texture."
        ));
    }
    let links = root.descendants().filter(|node| name(*node) == "NetworkLink").flat_map(|link| link.descendants());
    reading
        .links
        .extend(links.filter(|node| name(*node) == "href").filter_map(|href| Some(href.text()?.trim().to_owned())));
    Ok(())
}

/// One is shown only if its folders all are. Those in a tour's updates are changes to others, and are passed over.
fn find_placemarks<'a, 'input>(
    node: Node<'a, 'input>,
    is_shown: bool,
    shown: &mut Vec<Node<'a, 'input>>,
    hidden: &mut Vec<Node<'a, 'input>>,
) {
    let is_shown = is_shown && !text(node, "visibility").is_some_and(is_off);
    match name(node) {
        "Placemark" if is_shown => shown.push(node),
        "Placemark" => hidden.push(node),
        "Update" => {}
        _ => node.children().for_each(|child| find_placemarks(child, is_shown, shown, hidden)),
    }
}

fn is_off(switch: &str) -> bool {
    matches!(switch, "0" | "false")
}

#[derive(Clone, Copy)]
struct Look {
    style: Style,
    /// Of a polygon.
    has_outline: bool,
}

/// The shared styles, by their ids.
struct Styles<'a, 'input>(HashMap<String, Node<'a, 'input>>);

impl Styles<'_, '_> {
    /// The node's shared style, overridden by its inline one. At most `depth` `styleUrl`s are followed.
    fn of(&self, node: Node, depth: u32) -> Look {
        let plain = Look { style: Style::default(), has_outline: true };
        let map = child(node, "StyleMap").unwrap_or(node);
        let pair = children(map, "Pair").find(|pair| text(*pair, "key").is_none_or(|key| key == "normal"));
        let named = text(node, "styleUrl").and_then(|url| self.0.get(url.rsplit('#').next()?)).filter(|_| depth > 0);
        let Look { mut style, mut has_outline } = match (pair, named) {
            (Some(pair), _) => self.of(pair, depth),
            (None, Some(&shared)) => self.of(shared, depth - 1),
            (None, None) => plain,
        };
        for part in child(node, "Style").unwrap_or(node).children() {
            let stated = text(part, "color").and_then(colour::of_kml);
            match name(part) {
                "IconStyle" => style.marker = stated.filter(|&colour| colour != WHITE).or(style.marker),
                "LineStyle" => {
                    style.stroke = stated.or(style.stroke);
                    style.width = text(part, "width").and_then(decimal::parse).or(style.width);
                }
                "PolyStyle" => {
                    style.fill = text(part, "fill").is_some_and(is_off).then_some(NOTHING).or(stated).or(style.fill);
                    has_outline = text(part, "outline").map_or(has_outline, |switch| !is_off(switch));
                }
                _ => {}
            }
        }
        Look { style, has_outline }
    }
}

#[derive(Default)]
struct Geometry {
    points: Vec<Vec<DVec2>>,
    lines: Vec<Vec<DVec2>>,
    /// Each as its rings. They are kept apart, since they may overlap.
    polygons: Vec<Vec<Vec<DVec2>>>,
}

impl Geometry {
    fn add(&mut self, node: Node, reading: &Reading) -> Result<(), FileError> {
        match name(node) {
            "Point" => self.points.push(coordinates(node, reading)?),
            "LineString" | "LinearRing" => self.lines.push(coordinates(node, reading)?),
            "Polygon" => {
                let rings = node.descendants().filter(|node| name(*node) == "LinearRing");
                self.polygons.push(rings.map(|ring| coordinates(ring, reading)).collect::<Result<_, _>>()?);
            }
            // Its file is never fetched, so a point stands for it.
            "Model" => {
                if let Some(place) = child(node, "Location") {
                    let [longitude, latitude] = ["longitude", "latitude"].map(|part| text(place, part).unwrap_or("0"));
                    let point = xml::degrees(longitude, latitude).map_err(|cause| reading.fault(place, cause))?;
                    self.points.push(vec![point]);
                }
            }
            "Track" => {
                let fixes = children(node, "coord").filter_map(|fix| Some((fix, fix.text()?.trim())));
                let points = fixes.filter(|(_, text)| !text.is_empty()).map(|(fix, text)| {
                    let mut words = text.split_whitespace();
                    let (longitude, latitude) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
                    xml::degrees(longitude, latitude).map_err(|cause| reading.fault(fix, cause))
                });
                self.lines.push(points.collect::<Result<_, _>>()?);
            }
            "MultiGeometry" | "MultiTrack" => node.children().try_for_each(|part| self.add(part, reading))?,
            _ => {}
        }
        Ok(())
    }
}

/// Commas separate a point's numbers, and spaces separate the points. People put spaces after the commas too.
fn coordinates(geometry: Node, reading: &Reading) -> Result<Vec<DVec2>, FileError> {
    let pieces = child(geometry, "coordinates").into_iter().flat_map(|node| node.children()).filter(Node::is_text);
    let mut points = Vec::new();
    for piece in pieces {
        let first_line = || piece.document().text_pos_at(piece.range().start).row as usize;
        for (number, line) in piece.text().unwrap_or_default().lines().enumerate() {
            let fault = |cause| FileError::new(reading.path, cause).at(format!("line {}", first_line() + number));
            let closed_up = Vec::from_iter(line.split(',').map(str::trim)).join(",");
            for tuple in closed_up.split_whitespace() {
                points.push(match Vec::from_iter(tuple.trim_end_matches(',').split(','))[..] {
                    [longitude, latitude] | [longitude, latitude, _] => {
                        xml::degrees(longitude, latitude).map_err(fault)?
                    }
                    _ => {
                        let error = fault("a point is not longitude,latitude or longitude,latitude,height".into());
                        return Err(error.advise("Decimals take a full stop, and points a space between them"));
                    }
                });
            }
        }
    }
    Ok(points)
}
