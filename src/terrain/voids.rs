//! What a void is to the mesh.
//!
//! Every void near ground is given a height, so that the mesh runs on across it as across any ground, at no cost in
//! triangles. A [`Mark`] then says which heights are made up, and which vertices lie near the edge of a void.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// What is shown of a void that ground encloses. One that reaches the border is always absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Voids {
    /// A smooth surface that joins its rim.
    Bridged,
    Holes,
}

impl Voids {
    /// The bit of a [`Mark`] that makes a sample no part of the surface.
    #[inline(always)]
    fn hiding_bit(self) -> u8 {
        match self {
            Self::Holes => 0b01,
            Self::Bridged => 0b10,
        }
    }
}

/// Two bits for a vertex's own sample: is it void, and is it absent even where voids are bridged? Then the same two
/// for an edge: does that answer change among the samples that depend on the vertex?
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Mark(pub u8);

impl Mark {
    pub const GROUND: Self = Self(0b00);
    pub const ENCLOSED: Self = Self(0b01);
    pub const ABSENT: Self = Self(0b11);
    pub const EDGES: Self = Self(0b1100);

    #[inline(always)]
    pub fn is_hidden(self, voids: Voids) -> bool {
        self.0 & voids.hiding_bit() != 0
    }

    #[inline(always)]
    pub fn is_near_edge(self, voids: Voids) -> bool {
        self.0 >> 2 & voids.hiding_bit() != 0
    }

    /// `height`, or NaN if it is no part of the surface.
    #[inline(always)]
    pub fn shown(self, voids: Voids, height: f32) -> f32 {
        if self.is_hidden(voids) { f32::NAN } else { height }
    }

    /// The edges between two samples.
    #[inline(always)]
    pub fn edges_to(self, other: Self) -> Self {
        Self((self.0 ^ other.0) << 2)
    }

    #[inline(always)]
    pub fn edges(self) -> Self {
        Self(self.0 & Self::EDGES.0)
    }
}

impl std::ops::BitOr for Mark {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
