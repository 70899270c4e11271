//! Chooses each texture's finest mip level within a number of bytes, always sharpening whichever is blurred most.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::scene::StreamedTexture;

/// A texture that is magnified past this level is no more urgent, or it would take everything from the others.
const MOST_URGENT_LEVEL: f32 = -2.0;

/// What a texture asks of the budget.
pub struct MipClaim {
    /// The level that would have a texel to a pixel.
    pub sampled: f32,
    /// It is given none finer than this.
    pub finest: u32,
    /// The finest that is in memory.
    pub held: u32,
    /// In levels: how much more urgent it is to keep one than to decode one.
    pub hysteresis: f32,
}

pub struct MipPlan<'a> {
    /// As they were opened. These levels are always kept, beside any finer chain.
    coarse: &'a [StreamedTexture],
    pub levels: Vec<u32>,
    pub spare_bytes: usize,
}

/// What textures take if they are all as sharp as they can be.
pub fn full_bytes(coarse: &[StreamedTexture]) -> usize {
    bytes_at(coarse, std::iter::repeat(0))
}

/// What they take at these levels.
pub fn bytes_at(coarse: &[StreamedTexture], levels: impl Iterator<Item = u32>) -> usize {
    coarse
        .iter()
        .zip(levels)
        .map(|(texture, level)| texture.bytes_at(texture.level()) + added_bytes(texture, level))
        .sum()
}

fn added_bytes(coarse: &StreamedTexture, level: u32) -> usize {
    if level < coarse.level() { coarse.bytes_at(level) } else { 0 }
}

impl<'a> MipPlan<'a> {
    pub fn new(coarse: &'a [StreamedTexture], budget_bytes: usize) -> Self {
        let levels: Vec<_> = coarse.iter().map(StreamedTexture::level).collect();
        Self { coarse, spare_bytes: budget_bytes.saturating_sub(bytes_at(coarse, levels.iter().copied())), levels }
    }

    /// Spends what is spare on a claim for each texture.
    pub fn refine(&mut self, claims: &[MipClaim]) {
        let next_step = |texture: usize, level: u32| {
            let MipClaim { sampled, finest, held, hysteresis } = claims[texture];
            let blur = level as f32 - sampled.max(MOST_URGENT_LEVEL) + if level > held { hysteresis } else { 0.0 };
            (level > finest).then_some(((blur * 1024.0) as i32, Reverse(texture)))
        };
        let mut steps: BinaryHeap<_> =
            self.levels.iter().enumerate().filter_map(|(texture, &level)| next_step(texture, level)).collect();
        while let Some((_, Reverse(texture))) = steps.pop() {
            let (coarse, level) = (&self.coarse[texture], self.levels[texture]);
            let cost = added_bytes(coarse, level - 1) - added_bytes(coarse, level);
            if cost <= self.spare_bytes {
                self.spare_bytes -= cost;
                self.levels[texture] = level - 1;
                steps.extend(next_step(texture, level - 1));
            }
        }
    }
}
