//! What each vertex stores: its height and three nested bounds, in seven bytes.
//!
//! The bounds are small floats that always round up, so a code is a safe stand-in for its value,
//! and codes compare as their values do.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use crate::geometry::lanes::larger;
use crate::geometry::lanes::smaller;

/// A float with `mantissa` bits, from 2^`lowest` up. Code 0 is zero and code `top` is infinite.
#[derive(Clone, Copy)]
pub(super) struct CodeScale {
    mantissa: u32,
    lowest: i32,
    pub top: u16,
}

/// From 0.06 mm to 260 km in steps of about 1%, since it sets the triangle count.
pub(super) const DELTA: CodeScale = CodeScale { mantissa: 6, lowest: -14, top: 2047 };
pub(super) const BEND: CodeScale = CodeScale { mantissa: 1, lowest: -13, top: 31 };
const RISE: CodeScale = CodeScale { mantissa: 3, lowest: -14, top: 255 };

impl CodeScale {
    fn first(self) -> u32 {
        ((127 + self.lowest) as u32) << self.mantissa
    }

    /// NaN, which is what a void gives, counts as zero.
    #[inline(always)]
    pub fn round_up(self, value: f32) -> u16 {
        let steps = (value.to_bits().wrapping_sub(1) >> (23 - self.mantissa)) as i32 + 1 - self.first() as i32;
        if value > 0.0 { steps.clamp(1, self.top.into()) as u16 } else { 0 }
    }

    #[inline(always)]
    pub fn value(self, code: u16) -> f32 {
        let value = f32::from_bits((u32::from(code) + self.first()) << (23 - self.mantissa));
        select_unpredictable(code == 0, 0.0, select_unpredictable(code == self.top, f32::INFINITY, value))
    }
}

/// The inputs of the two BilLOD tests: a [`DELTA`] code above a [`BEND`] code.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Roughness(u16);

impl Roughness {
    pub fn new(delta: u16, bend: u16) -> Self {
        Self(delta << 5 | bend)
    }

    pub fn delta(self) -> u16 {
        self.0 >> 5
    }

    pub fn bend(self) -> u16 {
        self.0 & 31
    }

    #[inline(always)]
    pub fn with_least_delta(self, least: u16) -> Self {
        Self::new(self.delta().max(least), self.bend())
    }
}

/// The bounds of a vertex and of all that depend on it, while they are being gathered.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct NestedBounds {
    pub delta: u16,
    pub bend: u16,
    pub low: f32,
    pub high: f32,
}

impl NestedBounds {
    pub const NONE: Self = Self { delta: 0, bend: 0, low: f32::INFINITY, high: f32::NEG_INFINITY };

    /// A void's NaN heights are passed over, so long as they come in as `other`.
    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self {
            delta: self.delta.max(other.delta),
            bend: self.bend.max(other.bend),
            low: smaller(self.low, other.low),
            high: larger(self.high, other.high),
        }
    }

    pub fn is_valid(self) -> bool {
        self.delta <= DELTA.top && self.bend <= BEND.top
    }

    pub fn roughness(self) -> Roughness {
        Roughness::new(self.delta, self.bend)
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, packed)]
pub(super) struct StoredVertex {
    /// Made up for a void and beyond the border, and NaN if no surface is near.
    pub height: f32,
    pub roughness: Roughness,
    /// How far above or below this vertex the bounds of its dependants reach.
    pub rise: u8,
}

impl StoredVertex {
    pub const NONE: Self = Self { height: f32::NAN, roughness: Roughness(0), rise: 0 };

    #[inline(always)]
    pub fn new(height: f32, span: NestedBounds) -> Self {
        let (above, below) = (span.high - height, height - span.low);
        // The factor outweighs the rounding of those subtractions: nesting must be exact.
        let rise = larger(above, below) * 1.000_001;
        Self { height, roughness: span.roughness(), rise: RISE.round_up(rise) as u8 }
    }

    pub fn with_bounds(height: f32, [low, high, rise]: [u8; 3]) -> Self {
        Self { height, roughness: Roughness(u16::from_le_bytes([low, high])), rise }
    }

    pub fn bounds(self) -> [u8; 3] {
        let [low, high] = { self.roughness }.0.to_le_bytes();
        [low, high, self.rise]
    }

    /// Its bounds, decoded.
    #[inline(always)]
    pub fn span(self) -> NestedBounds {
        let (rise, roughness) = (RISE.value(self.rise.into()), self.roughness);
        NestedBounds {
            delta: roughness.delta(),
            bend: roughness.bend(),
            low: self.height - rise,
            high: self.height + rise,
        }
    }
}

/// Vertices side by side in lanes, for loops that vectorise.
#[derive(Zeroable)]
pub(super) struct VertexLanes<const N: usize> {
    pub heights: [f32; N],
    roughness: [Roughness; N],
    rises: [u8; N],
}

impl<const N: usize> VertexLanes<N> {
    pub const NONE: Self = Self { heights: [f32::NAN; N], roughness: [StoredVertex::NONE.roughness; N], rises: [0; N] };

    #[inline(always)]
    pub fn get(&self, i: usize) -> StoredVertex {
        StoredVertex { height: self.heights[i], roughness: self.roughness[i], rise: self.rises[i] }
    }

    #[inline(always)]
    pub fn set(&mut self, i: usize, vertex: StoredVertex) {
        (self.heights[i], self.roughness[i], self.rises[i]) = (vertex.height, vertex.roughness, vertex.rise);
    }
}

/// [`NestedBounds`] side by side in lanes.
pub(super) struct BoundsLanes<const N: usize> {
    deltas: [u16; N],
    bends: [u16; N],
    lows: [f32; N],
    highs: [f32; N],
}

impl<const N: usize> BoundsLanes<N> {
    pub const NONE: Self =
        Self { deltas: [0; N], bends: [0; N], lows: [NestedBounds::NONE.low; N], highs: [NestedBounds::NONE.high; N] };

    #[inline(always)]
    pub fn get(&self, i: usize) -> NestedBounds {
        NestedBounds { delta: self.deltas[i], bend: self.bends[i], low: self.lows[i], high: self.highs[i] }
    }

    #[inline(always)]
    pub fn set(&mut self, i: usize, span: NestedBounds) {
        (self.deltas[i], self.bends[i], self.lows[i], self.highs[i]) = (span.delta, span.bend, span.low, span.high);
    }
}
