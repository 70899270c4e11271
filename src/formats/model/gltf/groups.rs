//! The nodes that show one mesh in one pose, and the choice between baking their copies and keeping instances.
//!
//! All of it comes from the JSON alone, since a small file can repeat a large mesh very often.

use std::collections::BTreeMap;
use std::path::Path;

use super::document::Document;
use super::nodes::SceneGraph;
use super::primitive::PrimitiveHeader;
use super::{in_node, instances};
use crate::formats::FileError;
use crate::formats::model::{Instancing, MAX_ELEMENTS, Notes, too_large};

/// Each takes 64 bytes.
const MAX_INSTANCES: usize = 20_000_000;
/// Copies are baked while the model stays within this many triangles, since BSP trees and portals see only baked ones.
const BAKING_ALLOWANCE: usize = 250_000;

pub struct NodeGroup<'a> {
    /// Never empty.
    pub nodes: Vec<usize>,
    /// The primitives with faces.
    pub primitives: Vec<PrimitiveHeader<'a>>,
    pub morph_weights: &'a [f32],
    pub skin: Option<usize>,
    /// Counting each node's instances.
    pub copies: usize,
    pub is_instanced: bool,
}

impl NodeGroup<'_> {
    fn total(&self, copies: usize, of: fn(&PrimitiveHeader) -> usize) -> usize {
        self.primitives.iter().map(of).fold(0, usize::saturating_add).saturating_mul(copies)
    }

    fn baked_triangles(&self) -> usize {
        self.total(self.copies, |primitive| primitive.triangles)
    }

    /// Joints place a skinned mesh's vertices in the world, so it has no space of its own to be instanced from.
    fn can_be_instanced(&self) -> bool {
        self.copies > 1 && self.skin.is_none()
    }
}

/// The groups that draw something, in the order of their meshes.
pub fn plan<'a>(
    path: &Path,
    document: &'a Document,
    graph: &SceneGraph,
    instancing: Instancing,
    notes: &mut Notes,
) -> Result<Vec<NodeGroup<'a>>, FileError> {
    let mut by_pose = BTreeMap::new();
    for &(node, mesh) in &graph.shown {
        let json = &document.nodes[node];
        let broken = |cause| in_node(path, document, node, cause);
        let morph_weights = json.weights.as_deref().or(document.meshes[mesh].weights.as_deref()).unwrap_or_default();
        let skin = json.skin.map(|skin| skin.0);
        let own_weights = json.weights.as_deref().map(bytemuck::cast_slice::<f32, u32>);
        let group = by_pose.entry((mesh, skin, own_weights)).or_insert_with(|| NodeGroup {
            nodes: Vec::new(),
            primitives: Vec::new(),
            morph_weights,
            skin,
            copies: 0,
            is_instanced: false,
        });
        if group.nodes.is_empty() {
            for primitive in &document.meshes[mesh].primitives {
                match PrimitiveHeader::new(primitive, document).map_err(broken)? {
                    Some(header) if header.triangles == 0 => {}
                    Some(header) => group.primitives.push(header),
                    None => notes.warn(FileError::new(path, "its points and lines are not drawn")),
                }
            }
        }
        group.nodes.push(node);
        group.copies = group.copies.saturating_add(instances::count(json, document).map_err(broken)?);
    }
    let mut groups: Vec<_> = by_pose.into_values().filter(|group| group.baked_triangles() > 0).collect();
    if instancing == Instancing::Keep {
        choose_instanced(&mut groups);
    }
    check_limits(path, &groups)?;
    Ok(groups)
}

/// The cheapest are baked first.
fn choose_instanced(groups: &mut [NodeGroup]) {
    let mut cheapest_first: Vec<_> = groups.iter_mut().collect();
    cheapest_first.sort_by_cached_key(|group| (group.can_be_instanced(), group.baked_triangles()));
    let mut triangles = 0_usize;
    for group in cheapest_first {
        triangles = triangles.saturating_add(group.baked_triangles());
        group.is_instanced = group.can_be_instanced() && triangles > BAKING_ALLOWANCE;
    }
}

fn check_limits(path: &Path, groups: &[NodeGroup]) -> Result<(), FileError> {
    let sum = |of: &dyn Fn(&NodeGroup) -> usize| groups.iter().map(of).fold(0, usize::saturating_add);
    let elements = |copies: fn(&NodeGroup) -> usize| {
        let triangles = sum(&|group| group.total(copies(group), |primitive| primitive.triangles));
        triangles.max(sum(&|group| group.total(copies(group), |primitive| primitive.vertices)))
    };
    if elements(|group| if group.can_be_instanced() { 1 } else { group.copies }) > MAX_ELEMENTS {
        return Err(too_large(path));
    }
    let instances = sum(&|group| group.copies);
    if instances > MAX_INSTANCES {
        let cause = format!("it has {instances} instances, and the limit is {} million", MAX_INSTANCES / 1_000_000);
        return Err(FileError::new(path, cause).advise("Thin them out, or join small ones into larger meshes"));
    }
    if elements(|group| if group.is_instanced { 1 } else { group.copies }) > MAX_ELEMENTS {
        let error = too_large(path);
        return Err(FileError::new(path, format!("{} once its instances are copied out", error.cause))
            .advise("Use fewer instances or simpler meshes, or open it in the viewer, which keeps instances"));
    }
    Ok(())
}
