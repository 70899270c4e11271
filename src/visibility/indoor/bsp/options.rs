//! What the user may ask of the BSP compiler.

use glam::DVec3;
use serde::{Deserialize, Serialize};

use super::super::polygon::DPlane;

/// How a node chooses the face whose plane divides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pivot {
    /// The node's first face.
    FirstFace,
    /// Any face, by [`BspOptions::seed`].
    Random,
    /// The candidate that cuts the fewest faces.
    FewestSplits,
    /// The candidate with the lowest |front − back|.
    BestBalance,
    /// The lowest 2 × splits + |front − back| − coplanar faces.
    #[default]
    Score,
}

impl Pivot {
    /// Every strategy, for comparing them.
    pub const ALL: [Self; 5] = [Self::FirstFace, Self::Random, Self::FewestSplits, Self::BestBalance, Self::Score];
}

/// How a [`Bsp`](super::Bsp) is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BspOptions {
    /// The strategy below the imposed planes.
    pub pivot: Pivot,
    /// A node with this many faces or fewer is a leaf.
    pub leaf_faces: u32,
    /// A node this deep is a leaf. The root is at 0, and no tree is deeper than 120.
    pub max_depth: u32,
    /// How many faces a node tries as its pivot, from 1 to 1,024.
    pub candidates: u32,
    /// For the random pivot.
    pub seed: u64,
    /// The first divides the root, the second both of its children, and so on.
    pub planes: Vec<ImposedPlane>,
}

impl Default for BspOptions {
    fn default() -> Self {
        Self { pivot: Pivot::default(), leaf_faces: 300, max_depth: 64, candidates: 16, seed: 0, planes: Vec::new() }
    }
}

/// Made by `try_from([a, b, c, d])`: the plane a·x + b·y + c·z = d, in the coordinates of the model's file.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "[f64; 4]")]
pub struct ImposedPlane([f64; 4]);

impl TryFrom<[f64; 4]> for ImposedPlane {
    type Error = &'static str;

    fn try_from(numbers @ [a, b, c, d]: [f64; 4]) -> Result<Self, Self::Error> {
        let length = DVec3::new(a, b, c).length();
        if length.is_normal() && (d / length).is_finite() {
            return Ok(Self(numbers));
        }
        Err("a plane is [a, b, c, d] for a·x + b·y + c·z = d, with finite numbers, and with a, b and c not all zero")
    }
}

impl ImposedPlane {
    pub(super) fn in_local_space(self, origin: DVec3) -> DPlane {
        let [a, b, c, d] = self.0;
        let normal = DVec3::new(a, b, c);
        DPlane { normal: normal.normalize(), offset: (normal.dot(origin) - d) / normal.length() }
    }
}
