//! What a document holds that would change the picture, and is not drawn.

use super::document::Document;
use super::groups::NodeGroup;
use super::instances;
use crate::formats::model::Notes;

/// The starts of the names of the extensions that are drawn.
pub const DRAWN: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];
/// Extensions that are ignored with no warning, since they hardly change a still picture.
pub const HARMLESS: &[&str] = &[
    "EXT_instance_features",
    "EXT_mesh_features",
    "EXT_structural_metadata",
    "KHR_animation_pointer",
    "KHR_materials_ior",
    "KHR_xmp",
];
/// Extensions that only refine the look, so a file that requires one is drawn without it, with a warning.
pub const REFINEMENTS: &[&str] = &["KHR_lights_", "KHR_materials_"];
/// Extensions for which a file must hold a plain fallback, unless it requires them.
const ALTERNATIVES: &[&str] = &["EXT_texture_", "MSFT_lod", "MSFT_texture_"];

pub fn is_among(extension: &str, lists: &[&[&str]]) -> bool {
    lists.iter().copied().flatten().any(|start| extension.starts_with(start))
}

pub fn report(document: &Document, groups: &[NodeGroup], notes: &mut Notes) {
    let instanced =
        groups.iter().flat_map(|group| &group.nodes).filter_map(|&it| instances::attributes(&document.nodes[it]));
    if instanced.flat_map(|attributes| attributes.keys()).any(|name| name.contains("COLOR")) {
        notes.not_drawn("the colours of instances");
    }
    for extension in document.extensions_used.iter().filter(|name| !is_among(name, &[DRAWN, HARMLESS, ALTERNATIVES])) {
        notes.not_drawn(format!("the extension {extension:.100}"));
    }
    if document.scenes.iter().filter(|scene| !scene.nodes.is_empty()).count() > 1 {
        notes.not_drawn("the scenes other than the default one");
    }
}
