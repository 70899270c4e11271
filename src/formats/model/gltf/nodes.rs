//! The node hierarchy, flattened into places in the world.

use std::collections::{BTreeMap, HashSet};

use glam::{DAffine3, DMat4, DQuat, DVec3};

use super::document::{Document, SceneNode};
use crate::formats::model::Cause;

/// What the default scene shows, else the first scene, else every node.
pub struct SceneGraph {
    /// For each node that is shown, its `world_from_local`.
    pub places: Vec<Option<DAffine3>>,
    /// For each mesh that is shown, the nodes that show it.
    pub instances: BTreeMap<usize, Vec<usize>>,
}

impl SceneGraph {
    /// A fault comes with its node.
    pub fn new(document: &Document) -> Result<Self, (usize, Cause)> {
        let Document { scene, scenes, nodes, meshes, .. } = document;
        let tops: Vec<_> = match scene.and_then(|scene| scenes.get(scene.0)).or(scenes.first()) {
            Some(scene) => scene.nodes.iter().map(|node| node.0).collect(),
            None => {
                let children: HashSet<_> = nodes.iter().flat_map(children).collect();
                (0..nodes.len()).filter(|node| !children.contains(node)).collect()
            }
        };
        let mut pending: Vec<_> = tops.into_iter().rev().map(|node| (node, DAffine3::IDENTITY)).collect();
        let mut graph = Self { places: vec![None; nodes.len()], instances: BTreeMap::new() };
        while let Some((index, world_from_parent)) = pending.pop() {
            let node = nodes.get(index).ok_or_else(|| (index, "this node does not exist".into()))?;
            let world_from_local = world_from_parent * parent_from_local(node);
            if graph.places[index].replace(world_from_local).is_some() {
                return Err((index, "this node has two parents, or is its own ancestor".into()));
            }
            if let Some(mesh) = node.mesh {
                mesh.of(meshes, "mesh").map_err(|fault| (index, fault))?;
                graph.instances.entry(mesh.0).or_default().push(index);
            }
            pending.extend(children(node).rev().map(|child| (child, world_from_local)));
        }
        Ok(graph)
    }
}

fn children(node: &SceneNode) -> impl DoubleEndedIterator<Item = usize> {
    node.children.iter().flatten().map(|child| child.0)
}

fn parent_from_local(node: &SceneNode) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => DAffine3::from_scale_rotation_translation(
            node.scale.map_or(DVec3::ONE, DVec3::from),
            node.rotation.filter(|&q| q != [0.0; 4]).map_or(DQuat::IDENTITY, |q| DQuat::from_array(q).normalize()),
            node.translation.map_or(DVec3::ZERO, DVec3::from),
        ),
    }
}
