//! Where an instance of a mesh puts its vertices, with no animation playing.
//!
//! That need not be where they were modelled: morph targets have default weights, and a skin's joints carry the
//! rig's scale and its turn to Y up.

use std::rc::Rc;

use glam::{DAffine3, DMat3, DMat4, DVec3};

use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{AttributeAccessors, Skin};
use super::nodes::SceneGraph;
use super::primitive::PrimitiveReader;
use crate::formats::model::Cause;

/// Only the heaviest are applied, as the specification allows, which bounds the work for a vertex.
const MAX_MORPHS: usize = 64;

/// Morph targets by their numbers, with their weights.
pub type Morphs = Rc<[(usize, f32)]>;

pub fn morphs(weights: &[f32]) -> Morphs {
    let mut morphs: Vec<_> = weights.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect();
    morphs.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    morphs.into_iter().take(MAX_MORPHS).collect()
}

/// For each of a skin's joints, the transform to the world from the mesh as it was modelled.
pub fn joints(skin: &Skin, graph: &SceneGraph, buffers: &Buffers) -> Result<Vec<DMat4>, Cause> {
    let inverses = skin.inverse_bind_matrices.map(|index| AccessorReader::new(buffers, index, 16, skin.joints.len()));
    let inverses = inverses.transpose()?;
    let joint = |(i, node): (usize, usize)| {
        let place = graph.places.get(node).copied().flatten();
        let world_from_joint = place.ok_or_else(|| format!("its joint, node {node}, is not in the scene"))?;
        Ok(DMat4::from(world_from_joint) * inverses.as_ref().map_or(DMat4::IDENTITY, |all| all.matrix(i)))
    };
    skin.joints.iter().map(|node| node.0).enumerate().map(joint).collect()
}

/// A node that shows a mesh.
pub struct MeshNode<'a> {
    pub node: usize,
    pub world_from_local: DAffine3,
    pub morphs: Morphs,
    /// Empty unless it is skinned. Then they place its vertices, and the node does not.
    pub joints: &'a [DMat4],
}

/// One primitive of an instance.
pub struct Pose<'a> {
    primitive: &'a PrimitiveReader<'a>,
    instance: &'a MeshNode<'a>,
    turn_normal: DMat3,
    /// What the morph targets add to the positions and to the normals, with their weights.
    shifts: [Vec<(AccessorReader<'a>, f32)>; 2],
}

impl<'a> Pose<'a> {
    pub fn new(primitive: &'a PrimitiveReader<'a>, instance: &'a MeshNode) -> Result<Self, Cause> {
        let targets = primitive.json.targets.as_deref().unwrap_or_default();
        let shifts = |name: &str| {
            let shift = |target: &AttributeAccessors| primitive.attribute(target, name, 3).transpose();
            let found = instance.morphs.iter().filter_map(|&(i, weight)| Some((shift(targets.get(i)?)?, weight)));
            found.map(|(accessor, weight)| Ok((accessor?, weight))).collect::<Result<_, Cause>>()
        };
        let turn_normal = normal_matrix(instance.world_from_local);
        Ok(Self { primitive, instance, turn_normal, shifts: [shifts("POSITION")?, shifts("NORMAL")?] })
    }

    /// A mirror turns faces inside out, unless their corners are reversed.
    pub fn is_mirrored(&self) -> bool {
        self.instance.world_from_local.matrix3.determinant() < 0.0
    }

    /// A vertex's position in the world, and its normal of any length.
    #[inline]
    pub fn place(&self, vertex: usize) -> (DVec3, Option<DVec3>) {
        let morphed = |base: &AccessorReader, shifts: &[(AccessorReader, f32)]| {
            shifts.iter().fold(base.vec3(vertex), |sum, (shift, weight)| sum + shift.vec3(vertex) * weight).as_dvec3()
        };
        let position = morphed(&self.primitive.positions, &self.shifts[0]);
        let normal = self.primitive.normals.as_ref().map(|normals| morphed(normals, &self.shifts[1]));
        let (world_from_local, turn_normal) = match self.skinning(vertex) {
            Some(skinning) => (skinning, normal_matrix(skinning)),
            None => (self.instance.world_from_local, self.turn_normal),
        };
        (world_from_local.transform_point3(position), normal.map(|normal| turn_normal * normal))
    }

    /// The weighted mean of the transforms of a vertex's joints, if it has any.
    #[inline]
    fn skinning(&self, vertex: usize) -> Option<DAffine3> {
        if self.instance.joints.is_empty() {
            return None;
        }
        let (mut sum, mut total) = (DMat4::ZERO, 0.0);
        for [joints, weights] in &self.primitive.influences {
            for (joint, weight) in joints.vec4(vertex).to_array().into_iter().zip(weights.vec4(vertex).to_array()) {
                if let Some(&transform) = self.instance.joints.get(joint as usize).filter(|_| weight > 0.0) {
                    (sum, total) = (sum + transform * f64::from(weight), total + f64::from(weight));
                }
            }
        }
        (total > 0.0).then(|| DAffine3::from_mat4(sum / total))
    }
}

fn normal_matrix(transform: DAffine3) -> DMat3 {
    transform.matrix3.inverse().transpose()
}
