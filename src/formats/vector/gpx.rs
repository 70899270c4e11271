//! GPX: waypoints, routes and tracks, with the colours that the usual extensions give them.

use glam::DVec2;
use roxmltree::Node;

use super::xml::{self, child, children, name, text};
use super::{Reading, colour};
use crate::stream::file::FileError;
use crate::vector::{Colour, Shape, Style};

pub fn read(root: Node, reading: &mut Reading) -> Result<(), FileError> {
    // OsmAnd gives all of a file's tracks their colour at once.
    let of_file = child(root, "extensions").and_then(|all| colour::of_gpx(text(all, "color")?));
    for node in root.children() {
        let (shape, parts) = match name(node) {
            "wpt" => (Shape::Point, vec![vec![point(node, reading)?]]),
            "rte" => (Shape::Line, vec![route(node, reading)?]),
            "trk" => {
                let stretch = |segment| children(segment, "trkpt").map(|node| point(node, reading)).collect();
                (Shape::Line, children(node, "trkseg").map(stretch).collect::<Result<_, _>>()?)
            }
            _ => continue,
        };
        let own = stated_colour(node);
        let style = Style { marker: own, stroke: own.or(of_file), ..Style::default() };
        reading.push(text(node, "name"), style, shape, parts);
    }
    Ok(())
}

/// Empties each track point, but for its line ends. A parsed height, time and pulse would take most of the memory.
pub fn without_details(text: &str) -> String {
    let mut pieces = text.split("<trkpt");
    let mut bare = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        bare.push_str("<trkpt");
        match piece.split_once('>').and_then(|(tag, rest)| Some((tag, rest.split_once("</trkpt>")?))) {
            Some((tag, (details, rest))) if !details.contains("-->") => {
                bare.extend([tag, ">"].into_iter().chain(details.matches('\n')).chain(["</trkpt>", rest]));
            }
            _ => bare.push_str(piece),
        }
    }
    bare
}

/// Garmin's programs list the bends of the road after each of its points.
fn route(node: Node, reading: &Reading) -> Result<Vec<DVec2>, FileError> {
    let points = node.descendants().filter(|node| matches!(name(*node), "rtept" | "rpt"));
    points.map(|node| point(node, reading)).collect()
}

fn point(node: Node, reading: &Reading) -> Result<DVec2, FileError> {
    // A prime, since the points' ids are evenly spaced and could all miss a round number.
    if node.id().get().is_multiple_of(4099) {
        (reading.progress)(0.5);
    }
    let Some((longitude, latitude)) = node.attribute("lon").zip(node.attribute("lat")) else {
        return Err(reading.fault(node, format!("a <{}> needs both lat and lon", name(node))));
    };
    xml::degrees(longitude, latitude).map_err(|cause| reading.fault(node, cause))
}

fn stated_colour(node: Node) -> Option<Colour> {
    let extensions = child(node, "extensions").into_iter().flat_map(|extensions| extensions.descendants());
    let mut stated = extensions.filter(|node| matches!(name(*node), "color" | "colour" | "DisplayColor"));
    stated.find_map(|node| colour::of_gpx(node.text()?))
}
