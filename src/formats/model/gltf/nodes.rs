//! The node hierarchy, flattened into meshes and their places.

use glam::{DAffine3, DMat4, DQuat, DVec3};
use gltf::json::{self, Root};
use serde::Deserialize;

use super::{Fault, get};

/// The transforms, read apart from the `gltf` crate, which rounds them to f32: half a metre at map coordinates.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    nodes: Vec<Transform>,
}

#[derive(Deserialize)]
struct Transform {
    matrix: Option<[f64; 16]>,
    translation: Option<[f64; 3]>,
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
}

impl Transform {
    fn parent_from_local(&self) -> DAffine3 {
        match &self.matrix {
            Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(matrix)),
            None => DAffine3::from_scale_rotation_translation(
                self.scale.map_or(DVec3::ONE, DVec3::from),
                self.rotation.filter(|&q| q != [0.0; 4]).map_or(DQuat::IDENTITY, |q| DQuat::from_array(q).normalize()),
                self.translation.map_or(DVec3::ZERO, DVec3::from),
            ),
        }
    }
}

pub struct Instance<'a> {
    pub node: usize,
    pub mesh: &'a json::Mesh,
    pub world_from_local: DAffine3,
}

/// The default scene's meshes, else the first scene's, else those of every node. A fault comes with its node.
pub fn instances<'a>(root: &'a Root, outline: &Outline) -> Result<Vec<Instance<'a>>, (usize, Fault)> {
    let tops: Vec<_> = match root.scene.and_then(|scene| root.get(scene)).or(root.scenes.first()) {
        Some(scene) => scene.nodes.iter().map(|node| node.value()).collect(),
        None => {
            let children: std::collections::HashSet<_> = root.nodes.iter().flat_map(children).collect();
            (0..root.nodes.len()).filter(|node| !children.contains(node)).collect()
        }
    };
    let mut pending: Vec<_> = tops.into_iter().rev().map(|node| (node, DAffine3::IDENTITY)).collect();
    let (mut instances, mut seen) = (Vec::new(), vec![false; root.nodes.len()]);
    while let Some((index, world_from_parent)) = pending.pop() {
        let (node, transform) =
            root.nodes.get(index).zip(outline.nodes.get(index)).ok_or((index, "this node does not exist".into()))?;
        if std::mem::replace(&mut seen[index], true) {
            return Err((index, "this node has two parents, or is its own ancestor".into()));
        }
        let world_from_local = world_from_parent * transform.parent_from_local();
        if let Some(mesh) = node.mesh {
            let mesh = get(root, mesh, "mesh").map_err(|fault| (index, fault))?;
            // A skinned mesh is placed by its joints, which at rest leave it where it was modelled.
            let world_from_local = if node.skin.is_some() { DAffine3::IDENTITY } else { world_from_local };
            instances.push(Instance { node: index, mesh, world_from_local });
        }
        pending.extend(children(node).rev().map(|child| (child, world_from_local)));
    }
    Ok(instances)
}

fn children(node: &json::Node) -> impl DoubleEndedIterator<Item = usize> {
    node.children.iter().flatten().map(|child| child.value())
}
