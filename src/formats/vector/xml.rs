//! What GPX and KML share. Namespaces are ignored, since every program has its own.

use std::fmt::Display;

use encoding_rs::Encoding;
use glam::DVec2;
use roxmltree::{Document, Node, ParsingOptions};

use super::{Reading, gpx, is_on_the_globe, kml};
use crate::formats::decimal;
use crate::stream::file::FileError;

/// The KML reader recurses into folders and geometries, so this bounds its stack.
const DEEPEST: usize = 100;
/// Programs use prefixes that they never declare, and Google Earth lets them.
const MOST_UNDECLARED_PREFIXES: usize = 8;
/// In bytes. The parser limits only how entities multiply within each other, to 255 times this.
const MOST_FROM_ENTITIES: usize = 1 << 21;
const SHOWN_CHARACTERS: usize = 40;

pub fn read(bytes: &[u8], reading: &mut Reading) -> Result<(), FileError> {
    let mut text = gpx::without_details(&decoded(bytes));
    if longest_entity(&text).saturating_mul(text.matches('&').count()) > MOST_FROM_ENTITIES {
        return Err(FileError::damaged(reading.path, "its entities would expand to too much text"));
    }
    let mut repairs = 0..MOST_UNDECLARED_PREFIXES;
    loop {
        let options = ParsingOptions { allow_dtd: true, ..Default::default() };
        let error = match Document::parse_with_options(&text, options) {
            Ok(document) => return read_root(document.root_element(), reading),
            Err(error) => error,
        };
        match (&error, text.find("<kml").or(text.find("<gpx")), repairs.next()) {
            (roxmltree::Error::UnknownNamespace(prefix, _), Some(root), Some(_)) => {
                text.insert_str(root + "<kml".len(), &format!(" xmlns:{prefix}=\"{prefix}\""));
            }
            _ => {
                let is_cut_short =
                    matches!(error, roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream);
                let line = if is_cut_short { text.lines().count() } else { error.pos().row as usize };
                return Err(
                    FileError::damaged(reading.path, format!("not valid XML: {error}")).at(format!("line {line}"))
                );
            }
        }
    }
}

fn read_root(root: Node, reading: &mut Reading) -> Result<(), FileError> {
    if root.descendants().any(|node| node.is_element() && node.ancestors().nth(DEEPEST + 1).is_some()) {
        return Err(FileError::damaged(reading.path, format!("its elements are nested more than {DEEPEST} deep")));
    }
    match name(root) {
        "gpx" => gpx::read(root, reading),
        "kml" | "Document" | "Folder" | "Placemark" => kml::read(root, reading),
        other => Err(reading.fault(root, format!("it starts with <{other}>, not <gpx> or <kml>"))),
    }
}

/// Decodes by the byte-order mark, or else by the declaration. The declaration is then removed, since the parser
/// refuses one that follows empty lines.
fn decoded(bytes: &[u8]) -> String {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(200)]);
    let label = head
        .split_once("?>")
        .and_then(|(declaration, _)| declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1));
    // A declaration that could be read as single bytes is not in UTF-16, whatever it says.
    let stated = label.and_then(|label| Encoding::for_label(label.as_bytes())).map(Encoding::output_encoding);
    let (text, used, has_errors) = stated.unwrap_or(encoding_rs::UTF_8).decode(bytes);
    let text = if has_errors && used == encoding_rs::UTF_8 { super::decode_unlabelled(bytes) } else { text };
    let mut text = text.into_owned();
    let start = text.len() - text.trim_start().len();
    if text[start..].starts_with("<?xml ")
        && let Some(end) = text.find("?>")
    {
        text.replace_range(start..end + 2, "");
    }
    text
}

/// The length in bytes of the longest entity that the file declares.
fn longest_entity(text: &str) -> usize {
    let length = |declared: &str| {
        let value = &declared[declared.find(['"', '\''])?..];
        Some(value[1..].find(&value[..1]).unwrap_or(value.len()))
    };
    text.split("<!ENTITY").skip(1).filter_map(length).max().unwrap_or(0)
}

pub fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub fn children<'a, 'input>(node: Node<'a, 'input>, wanted: &str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| name(*child) == wanted)
}

pub fn child<'a, 'input>(node: Node<'a, 'input>, wanted: &str) -> Option<Node<'a, 'input>> {
    children(node, wanted).next()
}

/// Of the first child of this name.
pub fn text<'a>(node: Node<'a, '_>, wanted: &str) -> Option<&'a str> {
    Some(child(node, wanted)?.text()?.trim())
}

impl Reading<'_> {
    pub(super) fn fault(&self, node: Node, cause: impl Display) -> FileError {
        FileError::new(self.path, cause).at(format!("line {}", node.document().text_pos_at(node.range().start).row))
    }
}

pub fn degrees(longitude: &str, latitude: &str) -> Result<DVec2, String> {
    let number = |text: &str, what: &str| {
        let shown = || String::from_iter(text.chars().take(SHOWN_CHARACTERS));
        let value = decimal::parse(text).filter(|value| value.is_finite());
        value.ok_or_else(|| format!("\"{}\" is not a {what} in decimal degrees", shown()))
    };
    let point = DVec2::new(number(longitude, "longitude")?, number(latitude, "latitude")?);
    if !is_on_the_globe(point) {
        return Err(format!("longitude {} and latitude {} are off the globe", point.x, point.y));
    }
    Ok(point)
}
