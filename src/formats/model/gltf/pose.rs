//! Where a mesh's vertices stand with no animation playing.
//!
//! That need not be where they were modelled: morph targets have default weights, and a skin's joints carry the
//! rig's scale and its turn to Y up. Skins are applied by linear blend skinning.

use glam::{DAffine3, DMat3, DMat4, DVec3, Vec3, Vec4};

use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{AttributeAccessors, Skin};
use super::nodes::SceneGraph;
use super::primitive::PrimitiveReader;
use crate::formats::model::Flaw;

/// Only the heaviest are applied, as the specification allows, which bounds the work for a vertex.
const MAX_MORPHS: usize = 64;
/// Of four joints each. Further ones weigh too little to see.
const INFLUENCE_SETS: usize = 2;

/// For each of a skin's joints, the transform to the world from the mesh as it was modelled.
pub fn joints(skin: &Skin, graph: &SceneGraph, buffers: &Buffers) -> Result<Vec<DMat4>, Flaw> {
    let count = skin.joints.len();
    let inverses: Vec<[f32; 16]> = match skin.inverse_bind_matrices {
        Some(index) => AccessorReader::new(buffers, index, 16, count)?.gather(&Vec::from_iter(0..count as u32))?,
        None => vec![glam::Mat4::IDENTITY.to_cols_array(); count],
    };
    let joint = |(node, inverse): (usize, [f32; 16])| {
        let place = graph.places.get(node).copied().flatten();
        let world_from_joint = place.ok_or_else(|| format!("its joint, node {node}, is not in the scene"))?;
        Ok(DMat4::from(world_from_joint) * DMat4::from_cols_array(&inverse.map(f64::from)))
    };
    skin.joints.iter().map(|node| node.0).zip(inverses).map(joint).collect()
}

/// `shifts` holds what each morph target adds to the attribute, with the target's weight.
fn morphed(base: &AccessorReader, shifts: &[(AccessorReader, f32)], numbers: &[u32]) -> Result<Vec<Vec3>, Flaw> {
    let mut sums: Vec<Vec3> = base.gather(numbers)?;
    for (shifts, weight) in shifts {
        for (sum, shift) in sums.iter_mut().zip(shifts.gather::<3, Vec3>(numbers)?) {
            *sum += shift * weight;
        }
    }
    Ok(sums)
}

/// The accessors that shape a primitive, under one set of morph weights and one skin.
pub struct Pose<'a> {
    normals: Option<AccessorReader>,
    position_shifts: Vec<(AccessorReader, f32)>,
    normal_shifts: Vec<(AccessorReader, f32)>,
    /// Joints' numbers, and their weights.
    influences: Vec<[AccessorReader; 2]>,
    /// Empty unless it is skinned. Then they place its vertices, and the node does not.
    joints: &'a [DMat4],
}

impl<'a> Pose<'a> {
    pub fn new(primitive: &PrimitiveReader, weights: &[f32], joints: &'a [DMat4]) -> Result<Self, Flaw> {
        let targets = primitive.json.targets.iter().flatten().zip(weights.iter().copied());
        let mut morphs: Vec<_> = targets.filter(|&(_, weight)| weight != 0.0).collect();
        morphs.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        morphs.truncate(MAX_MORPHS);
        let shifts = |name: &str| {
            let shift = |&(target, weight): &(&AttributeAccessors, f32)| {
                Some(primitive.attribute_among(target, name, 3).transpose()?.map(|shifts| (shifts, weight)))
            };
            morphs.iter().filter_map(shift).collect::<Result<_, Flaw>>()
        };
        let mut influences = Vec::new();
        for set in 0..if joints.is_empty() { 0 } else { INFLUENCE_SETS } {
            let numbers = primitive.attribute(&format!("JOINTS_{set}"), 4)?;
            influences.extend(numbers.zip(primitive.attribute(&format!("WEIGHTS_{set}"), 4)?).map(<[_; 2]>::from));
        }
        Ok(Self {
            normals: primitive.attribute("NORMAL", 3)?,
            position_shifts: shifts("POSITION")?,
            normal_shifts: shifts("NORMAL")?,
            influences,
            joints,
        })
    }

    /// The primitive's vertices with these rising numbers.
    pub fn gather(&self, primitive: &PrimitiveReader, numbers: &[u32]) -> Result<PosedVertices, Flaw> {
        let normals = self.normals.as_ref().map(|base| morphed(base, &self.normal_shifts, numbers));
        Ok(PosedVertices {
            positions: morphed(&primitive.positions, &self.position_shifts, numbers)?,
            normals: normals.transpose()?.unwrap_or_default(),
            skinning: self.skinning(numbers)?,
        })
    }

    /// For each vertex, the weighted mean of the transforms of its joints, if it has any.
    fn skinning(&self, numbers: &[u32]) -> Result<Vec<Option<DAffine3>>, Flaw> {
        let mut sums = Vec::new();
        for [joints, weights] in &self.influences {
            sums.resize(numbers.len(), (DMat4::ZERO, 0.0));
            let influences = joints.gather::<4, Vec4>(numbers)?.into_iter().zip(weights.gather::<4, Vec4>(numbers)?);
            for ((sum, total), (joints, weights)) in sums.iter_mut().zip(influences) {
                for (joint, weight) in joints.to_array().into_iter().zip(weights.as_dvec4().to_array()) {
                    if let Some(&transform) = self.joints.get(joint as usize)
                        && weight > 0.0
                    {
                        *sum += transform * weight;
                        *total += weight;
                    }
                }
            }
        }
        Ok(sums.into_iter().map(|(sum, total)| (total > 0.0).then(|| DAffine3::from_mat4(sum / total))).collect())
    }
}

/// Morphed, in the mesh's own space. A list is empty if the primitive lacks it.
pub struct PosedVertices {
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    skinning: Vec<Option<DAffine3>>,
}

impl PosedVertices {
    /// Each one's position in the world, and its normal of any length.
    #[inline]
    pub fn placed(&self, world_from_local: DAffine3) -> impl Iterator<Item = (DVec3, Option<DVec3>)> {
        let rigid = (world_from_local, normal_matrix(world_from_local));
        self.positions.iter().enumerate().map(move |(i, position)| {
            let skinning = self.skinning.get(i).copied().flatten();
            let (transform, turn_normal) = skinning.map_or(rigid, |skinning| (skinning, normal_matrix(skinning)));
            let normal = self.normals.get(i).map(|normal| turn_normal * normal.as_dvec3());
            (transform.transform_point3(position.as_dvec3()), normal)
        })
    }
}

fn normal_matrix(transform: DAffine3) -> DMat3 {
    transform.matrix3.inverse().transpose()
}
