//! The node hierarchy, flattened into places in the world.

use std::collections::HashSet;

use glam::{DAffine3, DMat4, DQuat, DVec3};

use super::document::{Document, SceneNode, Whole};
use crate::formats::model::Flaw;

/// What the default scene shows, else the first scene, else every node.
pub struct SceneGraph {
    /// For each node in the scene, its `world_from_local`.
    pub places: Vec<Option<DAffine3>>,
    /// The visible nodes that have a mesh, each with the mesh's number.
    pub shown: Vec<(usize, usize)>,
    /// The visible nodes that have a light, each with the light's number.
    pub lit: Vec<(usize, Whole)>,
}

impl SceneGraph {
    /// A fault comes with its node.
    pub fn new(document: &Document) -> Result<Self, (usize, Flaw)> {
        let Document { scene, scenes, nodes, meshes, .. } = document;
        let roots: Vec<_> = match scene.and_then(|scene| scenes.get(scene.0)).or(scenes.first()) {
            Some(scene) => scene.nodes.iter().map(|node| node.0).collect(),
            None => {
                let children: HashSet<_> = nodes.iter().flat_map(children).collect();
                (0..nodes.len()).filter(|node| !children.contains(node)).collect()
            }
        };
        let mut pending: Vec<_> = roots.into_iter().rev().map(|node| (node, None, true)).collect();
        let mut graph = Self { places: vec![None; nodes.len()], shown: Vec::new(), lit: Vec::new() };
        while let Some((index, parent, parent_is_visible)) = pending.pop() {
            let node = nodes.get(index).ok_or_else(|| (index, "this node does not exist".into()))?;
            let world_from_parent = parent.map_or(DAffine3::IDENTITY, |parent| graph.place(parent));
            if graph.places[index].replace(world_from_parent * parent_from_local(node)).is_some() {
                return Err((index, "this node has two parents, or is its own ancestor".into()));
            }
            let visibility = node.extensions.as_ref().and_then(|all| all.visibility.as_ref()?.visible);
            let is_visible = parent_is_visible && visibility.unwrap_or(true);
            if let Some(mesh) = node.mesh
                && is_visible
            {
                mesh.of(meshes, "mesh").map_err(|cause| (index, cause))?;
                graph.shown.push((index, mesh.0));
            }
            let light = node.extensions.as_ref().and_then(|all| all.light.as_ref()?.light);
            graph.lit.extend(light.filter(|_| is_visible).map(|light| (index, light)));
            pending.extend(children(node).rev().map(|child| (child, Some(index), is_visible)));
        }
        Ok(graph)
    }

    /// Of a node in the scene.
    pub fn place(&self, node: usize) -> DAffine3 {
        self.places[node].unwrap_or(DAffine3::IDENTITY)
    }
}

fn children(node: &SceneNode) -> impl DoubleEndedIterator<Item = usize> {
    node.children.iter().flatten().map(|child| child.0)
}

fn parent_from_local(node: &SceneNode) -> DAffine3 {
    match &node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
        None => transform_of(node.translation, node.rotation, node.scale),
    }
}

pub fn transform_of(translation: Option<[f64; 3]>, rotation: Option<[f64; 4]>, scale: Option<[f64; 3]>) -> DAffine3 {
    DAffine3::from_scale_rotation_translation(
        scale.map_or(DVec3::ONE, DVec3::from),
        rotation.filter(|&q| q != [0.0; 4]).map_or(DQuat::IDENTITY, |q| DQuat::from_array(q).normalize()),
        translation.map_or(DVec3::ZERO, DVec3::from),
    )
}
