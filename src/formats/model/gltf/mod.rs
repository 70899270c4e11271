//! glTF 2.0 and GLB: the default scene, as it stands with no animation playing.
//! It follows Khronos's glTF 2.0 specification.
//!
//! Every index and length is checked where it is used, so that an error names its node, and a fault in a part that
//! is not drawn does no harm.

mod accessor;
mod assemble;
mod bake;
mod buffers;
mod container;
mod document;
mod draco;
mod groups;
mod instances;
mod lights;
mod materials;
mod meshopt;
mod nodes;
mod objects;
mod pose;
mod primitive;
mod undrawn;

use std::path::Path;

use glam::DVec2;
use serde::Deserialize;
use serde_json::Value;

use self::assemble::GltfAssembler;
use self::buffers::Buffers;
use self::container::GltfContainer;
use self::document::Document;
use self::nodes::SceneGraph;
use self::undrawn::{DRAWN, HARMLESS, REFINEMENTS, is_among};
use super::{Flaw, Instancing, Notes, RawMesh, quoted};
use crate::formats::any_model::ControlPoints;
use crate::geo::Place;
use crate::stream::Progress;
use crate::stream::file::{self, FileError};

const ADVICE: &str = "Export the model again as glTF 2.0";
/// How many elements of an accessor are read at a time.
const BATCH: usize = 1 << 14;

pub(super) fn read(
    path: &Path,
    instancing: Instancing,
    notes: &mut Notes,
    progress: Progress,
) -> Result<RawMesh, FileError> {
    let advised = |error: FileError| if error.advice.is_some() { error } else { error.advise(ADVICE) };
    let GltfContainer { json, binary } = GltfContainer::open(path).map_err(advised)?;
    let (document, asset) = parse_document(path, &file::text(&json))?;
    notes.control_points = asset.control_points();
    drop(json);
    let graph = SceneGraph::new(&document).map_err(|(node, cause)| in_node(path, &document, node, cause))?;
    let groups = groups::plan(path, &document, &graph, instancing, notes)?;
    let buffers = Buffers::open(path, &document, binary, notes)?;
    let raw = GltfAssembler { path, graph: &graph, buffers: &buffers, progress }.build(&groups, notes)?;

    for (node, light) in lights::placed(&document, &graph, raw.mesh.origin) {
        match light {
            Ok(light) => notes.optics.lights.push(light),
            Err(cause) => notes.warn(in_node(path, &document, node, cause)),
        }
    }
    undrawn::report(&document, &groups, notes);
    if !document.animations.is_empty() {
        notes.assume("The model stands still, with no animation");
    }
    Ok(RawMesh { is_faceted: true, ..raw })
}

fn in_node(path: &Path, document: &Document, node: usize, cause: Flaw) -> FileError {
    let name = document.nodes.get(node).and_then(|node| node.name.as_ref()).map(|name| format!(" {}", quoted(name)));
    FileError::new(path, cause).at(format!("node {node}{}", name.unwrap_or_default())).advise(ADVICE)
}

fn parse_document(path: &Path, json: &str) -> Result<(Document, Asset), FileError> {
    // Some exporters pad a GLB's JSON with zeros.
    let json = json.trim_end_matches('\0');
    let invalid = |error| FileError::new(path, format!("not valid glTF 2.0: {error}")).advise(ADVICE);
    let requirements: Requirements = serde_json::from_str(json).map_err(invalid)?;
    requirements.check(path)?;
    Ok((serde_json::from_str(json).map_err(invalid)?, requirements.asset))
}

/// Read first, since a document that asks for more may not parse at all.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Requirements {
    asset: Asset,
    #[serde(default)]
    extensions_required: Vec<String>,
}

/// glTF 1 may give its version as a number.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asset {
    version: Value,
    min_version: Option<String>,
    #[serde(default)]
    extras: Value,
}

impl Asset {
    /// As `billod export` writes them.
    fn control_points(&self) -> Option<ControlPoints> {
        let point = |number: usize| {
            let value = |name| self.extras["georeference"]["control_points"][number][name].as_f64();
            Some((
                DVec2::new(value("x")?, value("z")?),
                Place { latitude: value("latitude")?, longitude: value("longitude")? },
            ))
        };
        Some([point(0)?, point(1)?, point(2)?])
    }
}

impl Requirements {
    /// Any 2.x reads as 2.0, unless it says that it needs more.
    fn check(&self, path: &Path) -> Result<(), FileError> {
        let refuse =
            |what: String, advice| Err(FileError::new(path, format!("{what}, which is not supported")).advise(advice));
        let version = self.asset.version.as_str().map_or_else(|| self.asset.version.to_string(), String::from);
        if version.split('.').next() != Some("2") {
            return refuse(format!("it is glTF {version:.20}"), ADVICE);
        }
        if let Some(least) = self.asset.min_version.as_ref().filter(|least| least.parse().is_ok_and(|n: f64| n > 2.0)) {
            return refuse(format!("it needs glTF {least:.20}"), ADVICE);
        }
        match self.extensions_required.iter().find(|name| !is_among(name, &[DRAWN, HARMLESS, REFINEMENTS])) {
            Some(name) => {
                refuse(format!("it requires the extension {name:.100}"), "Export it again without that extension")
            }
            None => Ok(()),
        }
    }
}
