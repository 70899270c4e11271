//! The places where a node shows its mesh: one, or many with `EXT_mesh_gpu_instancing`.

use glam::{DAffine3, Vec3, Vec4};

use super::BATCH;
use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{AttributeAccessors, Document, SceneNode};
use super::nodes::transform_of;
use crate::formats::model::Flaw;

/// The attributes that place an instance.
const PLACING: [&str; 3] = ["TRANSLATION", "ROTATION", "SCALE"];

pub fn attributes(node: &SceneNode) -> Option<&AttributeAccessors> {
    Some(&node.extensions.as_ref()?.instancing.as_ref()?.attributes)
}

/// From the JSON alone. Every attribute should have as many elements, and reading refuses one that has fewer.
pub fn count(node: &SceneNode, document: &Document) -> Result<usize, Flaw> {
    let mut most = None;
    for accessor in attributes(node).into_iter().flat_map(AttributeAccessors::values) {
        most = most.max(Some(accessor.of(&document.accessors, "accessor")?.count.0));
    }
    Ok(most.unwrap_or(1))
}

/// Visits the `world_from_local` of every `step`th instance.
pub fn for_each_place(
    node: &SceneNode,
    world_from_node: DAffine3,
    buffers: &Buffers,
    step: usize,
    mut visit: impl FnMut(DAffine3),
) -> Result<(), Flaw> {
    let Some(attributes) = attributes(node) else {
        visit(world_from_node);
        return Ok(());
    };
    let count = count(node, buffers.document)?;
    let [translations, rotations, scales] = PLACING.map(|name| {
        let width = if name == "ROTATION" { 4 } else { 3 };
        attributes.get(name).map(|&index| AccessorReader::new(buffers, index, width, count)).transpose()
    });
    let [translations, rotations, scales] = [translations?, rotations?, scales?];
    for first in (0..count).step_by(BATCH * step) {
        let numbers: Vec<_> = (first as u32..count as u32).step_by(step).take(BATCH).collect();
        let translations: Vec<Vec3> = gather(&translations, &numbers)?;
        let rotations: Vec<Vec4> = gather(&rotations, &numbers)?;
        let scales: Vec<Vec3> = gather(&scales, &numbers)?;
        for i in 0..numbers.len() {
            let node_from_local = transform_of(
                translations.get(i).map(|translation| translation.as_dvec3().into()),
                rotations.get(i).map(|rotation| rotation.as_dvec4().into()),
                scales.get(i).map(|scale| scale.as_dvec3().into()),
            );
            visit(world_from_node * node_from_local);
        }
    }
    Ok(())
}

/// Empty if there is no such attribute.
fn gather<const N: usize, T: From<[f32; N]>>(from: &Option<AccessorReader>, numbers: &[u32]) -> Result<Vec<T>, Flaw> {
    from.as_ref().map_or(Ok(Vec::new()), |accessor| accessor.gather(numbers))
}
