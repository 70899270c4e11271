//! How high the ground stands around each texel of a page: towards the sun, and all round.
//!
//! Near ground is searched texel by texel, and each doubling of the distance on the next coarser level, as in Snyder and
//! Nowrouzezahrai's "Fast Soft Self-Shadowing on Dynamic Height Fields" (2008). So the time is linear, and a texel's value
//! depends on its place alone: pages are made in any order and meet with no seam. A row of texels shares its steps, which
//! makes the search a sweep of vector instructions.

use glam::{IVec2, UVec2, Vec2, ivec2, uvec2};

use super::light::{Bearings, LightConditions};
use crate::geometry::lanes::{larger, smaller};

/// Radians either side of the sun's centre that give light. Twice the real sun's, to hide the texels.
pub const PENUMBRA: f32 = 0.01;
/// Texels that are searched at once, and the side of a block that shares its bearings.
const LANES: usize = 24;
/// The farthest step towards the sun at any level. A coarser level takes over from half of it.
const SUN_STEPS: i32 = 48;
/// The steps round the sky at a page's own level, and at each coarser one.
const SKY_STEPS: [&[i32]; 2] = [&[1, 2, 3, 4, 5, 6, 8, 10, 13, 16], &[9, 12, 16]];
const SKY_MARGIN: i32 = 16;
pub(super) const COMPASS: [IVec2; 8] =
    [ivec2(1, 0), ivec2(1, 1), ivec2(0, 1), ivec2(-1, 1), ivec2(-1, 0), ivec2(-1, -1), ivec2(0, -1), ivec2(1, -1)];
/// Lower than any ground, and steeper than any fall.
const NOTHING: f32 = -1e9;

type Lanes = [f32; LANES];

/// A value for each texel of a [`Ring`], in rows that are padded to whole lanes.
pub struct TexelRows {
    stride: usize,
    values: Vec<f32>,
}

impl TexelRows {
    fn filled(size: UVec2, value: f32) -> Self {
        let stride = (size.x as usize).next_multiple_of(LANES);
        Self { stride, values: vec![value; stride * size.y as usize] }
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[y * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn lanes(&mut self, at: UVec2) -> &mut Lanes {
        &mut self.values.as_chunks_mut().0[(at.y as usize * self.stride + at.x as usize) / LANES]
    }
}

/// A point on the way from a texel to its horizon.
struct Step {
    /// In a ring's heights, from the texel: the two samples that it lies between.
    offsets: [isize; 2],
    share: f32,
    metres: f32,
    per_metre: f32,
    /// How far the planet has fallen away there.
    drop: f32,
}

struct Block {
    first: UVec2,
    rows: u32,
    bearings: Bearings,
    /// How many steps towards the sun can meet ground that is high enough.
    sun_steps: i32,
}

/// A page's texels at one level, with the ground that this level searches.
struct Ring {
    /// Even, so that every second texel is one of the next level's.
    first: IVec2,
    size: UVec2,
    blocks: Vec<Block>,
    /// As they are shown, with a margin.
    heights: Vec<f32>,
    stride: usize,
    /// Where the first texel is in them.
    start: usize,
    curvature: f32,
}

impl Ring {
    fn new(around: &LightConditions, level: u32, first: IVec2, size: UVec2) -> Self {
        let (mut blocks, mut before, mut after) = (Vec::new(), IVec2::splat(SKY_MARGIN), IVec2::splat(SKY_MARGIN));
        for y in (0..size.y).step_by(LANES) {
            for x in (0..size.x).step_by(LANES) {
                let block_size = (size - uvec2(x, y)).min(UVec2::splat(LANES as u32));
                let bearings = around.bearings(level, first + uvec2(x, y).as_ivec2(), block_size);
                let sun_steps = ((bearings.shadow_length / bearings.sun_step_metres) as i32).clamp(2, SUN_STEPS);
                let farthest = (bearings.sun_step * sun_steps as f32).as_ivec2();
                before = before.max(1 - farthest);
                after = after.max(1 + farthest);
                blocks.push(Block { first: uvec2(x, y), rows: block_size.y, bearings, sun_steps });
            }
        }
        let whole = size.with_x(size.x.next_multiple_of(LANES as u32)) + (before + after).as_uvec2();
        let (stride, heights) = (whole.x as usize, around.shown_heights(level, first - before, whole));
        let start = before.y as usize * stride + before.x as usize;
        Self { first, size, blocks, heights, stride, start, curvature: around.curvature as f32 }
    }

    #[inline(always)]
    fn step(&self, to: Vec2, metres: f32) -> Step {
        let offset = |texel: Vec2| texel.y as isize * self.stride as isize + texel.x as isize;
        let share = (to - to.floor()).max_element();
        Step {
            offsets: [to.floor(), to.ceil()].map(offset),
            share,
            metres,
            per_metre: metres.recip(),
            drop: metres * metres * self.curvature / 2.0,
        }
    }

    #[inline(always)]
    fn sun_steps(&self, block: &Block, from: i32) -> Vec<Step> {
        let Bearings { sun_step, sun_step_metres, .. } = block.bearings;
        (from..=block.sun_steps)
            .map(|count| self.step(sun_step * count as f32, sun_step_metres * count as f32))
            .collect()
    }

    #[inline(always)]
    fn heights(&self, at: UVec2, offset: isize) -> &Lanes {
        let first = (self.start + at.y as usize * self.stride + at.x as usize).wrapping_add_signed(offset);
        &self.heights[first..][..LANES].as_chunks().0[0]
    }

    /// Above the texels' own level plane.
    #[inline(always)]
    fn heights_at(&self, at: UVec2, step: &Step) -> Lanes {
        let (mut heights, beside) = (*self.heights(at, step.offsets[0]), self.heights(at, step.offsets[1]));
        for i in 0..LANES {
            heights[i] += (beside[i] - heights[i]) * step.share - step.drop;
        }
        heights
    }

    /// A plane of the next coarser ring, at this one's texels.
    #[inline(always)]
    fn refined(&self, coarser: &Ring, plane: &TexelRows) -> TexelRows {
        let (mut fine, skipped) = (TexelRows::filled(self.size, NOTHING), (self.first / 2 - coarser.first).as_uvec2());
        let mut means = vec![NOTHING; fine.stride / 2 + 1];
        for (y, row) in fine.values.chunks_mut(fine.stride).enumerate() {
            let [above, below] =
                [y / 2, y.div_ceil(2)].map(|y| &plane.row(y + skipped.y as usize)[skipped.x as usize..]);
            for ((mean, above), below) in means.iter_mut().zip(above).zip(below) {
                *mean = (above + below) / 2.0;
            }
            for ((pair, own), next) in row.as_chunks_mut().0.iter_mut().zip(&means).zip(&means[1..]) {
                *pair = [*own, (own + next) / 2.0];
            }
        }
        fine
    }
}

impl Block {
    /// The first texel of each row.
    fn rows(&self) -> impl Iterator<Item = UVec2> {
        (0..self.rows).map(|y| self.first + UVec2::Y * y)
    }

    /// The sine of the sun's elevation along a row.
    #[inline(always)]
    fn sun_heights(&self, at: UVec2) -> Lanes {
        let Bearings { sun_height, sun_rise, .. } = self.bearings;
        let mut sines = [sun_height + sun_rise.y * (at.y - self.first.y) as f32; LANES];
        for (i, sine) in sines.iter_mut().enumerate() {
            *sine = smaller(0.999, larger(-0.999, *sine + sun_rise.x * i as f32));
        }
        sines
    }
}

/// The ground around one page, from its own level outwards.
pub struct Horizons(Vec<Ring>);

impl Horizons {
    /// `first` is even.
    pub fn new(around: &LightConditions, level: u32, first: IVec2, size: UVec2) -> Self {
        let mut rings = vec![Ring::new(around, level, first, size)];
        for level in
            (level + 1..30).take_while(|level| f64::from(SKY_MARGIN) * f64::from(1 << level) < 2.0 * around.reach)
        {
            let finer = &rings[rings.len() - 1];
            let (first, last) = ((finer.first / 2) & !1, (finer.first + finer.size.as_ivec2()) / 2);
            rings.push(Ring::new(around, level, first, (last - first + 1).as_uvec2()));
        }
        Self(rings)
    }

    /// Whether there is ground at a texel.
    pub fn has_ground(&self, at: UVec2) -> bool {
        let own = &self.0[0];
        !own.heights[own.start + at.y as usize * own.stride + at.x as usize].is_nan()
    }

    /// By how many radians the sun's centre clears the horizon. Far from zero, only the sign is exact.
    pub fn sun_clearance(&self) -> TexelRows {
        sun_clearance(&self.0)
    }

    /// The share of the sky's solid angle that is seen.
    pub fn sky_visibility(&self) -> TexelRows {
        sky_visibility(&self.0)
    }

    /// The mean slope up to the ground near by, as it is shown. It is below zero on ridges.
    pub fn hollowness(&self) -> TexelRows {
        hollowness(&self.0[0])
    }
}

/// The heights below which the farther rings hide the sun's upper edge, and its lower. Unlike angles, these don't depend
/// on the ground that they fall on, so a far ridge's shadow follows the finest relief.
#[multiversion::multiversion(targets = "simd")]
fn far_shadow_tops(rings: &[Ring]) -> [TexelRows; 2] {
    let ring = &rings[0];
    let reaches = |coarser: &&Ring| coarser.blocks.iter().any(|block| block.sun_steps > SUN_STEPS / 2);
    let Some(coarser) = rings.get(1).filter(reaches) else {
        return [(); 2].map(|()| TexelRows::filled(ring.size, NOTHING));
    };
    let [mut lower, mut upper] = far_shadow_tops(&rings[1..]);
    for block in &coarser.blocks {
        let steps = coarser.sun_steps(block, SUN_STEPS / 2 + 1);
        for at in block.rows() {
            let (sines, mut steep, mut shallow) = (block.sun_heights(at), [0.0; LANES], [0.0; LANES]);
            for i in 0..LANES {
                let slope = sines[i] / (1.0 - sines[i] * sines[i]).sqrt();
                steep[i] = slope + PENUMBRA * (1.0 + slope * slope);
                shallow[i] = slope - PENUMBRA * (1.0 + slope * slope);
            }
            let (mut low, mut high) = (*lower.lanes(at), *upper.lanes(at));
            for step in &steps {
                let heights = coarser.heights_at(at, step);
                for i in 0..LANES {
                    low[i] = larger(low[i], heights[i] - steep[i] * step.metres);
                    high[i] = larger(high[i], heights[i] - shallow[i] * step.metres);
                }
            }
            *lower.lanes(at) = low;
            *upper.lanes(at) = high;
        }
    }
    [ring.refined(coarser, &lower), ring.refined(coarser, &upper)]
}

/// To the slopes up to the highest of these steps. Compiled apart, its loop keeps to whole vectors.
#[multiversion::multiversion(targets = "simd")]
#[inline(never)]
fn raise_horizon(ring: &Ring, at: UVec2, steps: &[Step], horizon: &mut Lanes) {
    let (own, mut highest) = (ring.heights(at, 0), *horizon);
    for step in steps {
        let heights = ring.heights_at(at, step);
        for i in 0..LANES {
            highest[i] = larger(highest[i], (heights[i] - own[i]) * step.per_metre);
        }
    }
    *horizon = highest;
}

#[multiversion::multiversion(targets = "simd")]
fn sun_clearance(rings: &[Ring]) -> TexelRows {
    let ring = &rings[0];
    let [mut plane, mut upper] = far_shadow_tops(rings);
    for block in &ring.blocks {
        let steps = ring.sun_steps(block, 1);
        for at in block.rows() {
            let (own, mut horizon) = (ring.heights(at, 0), [-1e3; LANES]);
            raise_horizon(ring, at, &steps, &mut horizon);
            let (sines, low, high) = (block.sun_heights(at), *plane.lanes(at), *upper.lanes(at));
            for (i, clearance) in plane.lanes(at).iter_mut().enumerate() {
                let cosine = (1.0 - sines[i] * sines[i]).sqrt();
                let near = (sines[i] - horizon[i] * cosine) / (1.0 + horizon[i] * horizon[i]).sqrt();
                *clearance = smaller(near, PENUMBRA * (2.0 * own[i] - low[i] - high[i]) / (high[i] - low[i] + 1e-6));
            }
        }
    }
    plane
}

/// The slope up to the horizon in one direction, or 0 if that is lower, among all these rings.
#[multiversion::multiversion(targets = "simd")]
fn sky_horizon(rings: &[Ring], direction: IVec2, counts: &[i32]) -> TexelRows {
    let ring = &rings[0];
    let mut plane = match rings.get(1) {
        Some(coarser) => ring.refined(coarser, &sky_horizon(&rings[1..], direction, SKY_STEPS[1])),
        None => TexelRows::filled(ring.size, 0.0),
    };
    let mut steps = Vec::new();
    for block in &ring.blocks {
        let metres = (block.bearings.metres_from_texels * direction.as_vec2()).length().max(1e-6);
        steps.clear();
        steps.extend(counts.iter().map(|&count| ring.step((direction * count).as_vec2(), metres * count as f32)));
        if counts[0] == 1 && direction.abs() == IVec2::ONE {
            // A diagonal's first step would miss a crest that runs between the two samples beside it.
            let offsets = [direction.x as isize, direction.y as isize * ring.stride as isize];
            steps.push(Step { offsets, ..ring.step(Vec2::splat(0.5), metres / 2.0) });
        }
        for at in block.rows() {
            raise_horizon(ring, at, &steps, plane.lanes(at));
        }
    }
    plane
}

#[multiversion::multiversion(targets = "simd")]
fn sky_visibility(rings: &[Ring]) -> TexelRows {
    let mut plane = TexelRows::filled(rings[0].size, 1.0);
    for (index, direction) in COMPASS.into_iter().enumerate() {
        // From slopes to sines, in one long loop.
        let mut horizons = sky_horizon(rings, direction, SKY_STEPS[0]);
        for slope in &mut horizons.values {
            *slope /= (1.0 + *slope * *slope).sqrt();
        }
        for block in &rings[0].blocks {
            // Where cells are oblong, the directions are not evenly spread.
            let beside = |turn: usize| block.bearings.metres_from_texels * COMPASS[(index + turn) % 8].as_vec2();
            let sector = beside(7).perp_dot(beside(1)).abs().atan2(beside(7).dot(beside(1))) / 2.0;
            let share = sector / std::f32::consts::TAU;
            for at in block.rows() {
                let (seen, sines) = (plane.lanes(at), *horizons.lanes(at));
                *seen = std::array::from_fn(|i| seen[i] - share * sines[i]);
            }
        }
    }
    plane
}

#[multiversion::multiversion(targets = "simd")]
fn hollowness(ring: &Ring) -> TexelRows {
    const COUNTS: [i32; 3] = [1, 3, 7];
    let mut plane = TexelRows::filled(ring.size, 0.0);
    for block in &ring.blocks {
        let steps: [Step; 4 * COUNTS.len()] = std::array::from_fn(|index| {
            let to = (COMPASS[index % 4] * COUNTS[index / 4]).as_vec2();
            ring.step(to, (block.bearings.metres_from_texels * to).length().max(1e-6))
        });
        for at in block.rows() {
            let (own, mut sum) = (ring.heights(at, 0), [0.0; LANES]);
            for step in &steps {
                let (ahead, behind) = (ring.heights(at, step.offsets[0]), ring.heights(at, -step.offsets[0]));
                let weight = 0.5 / (step.metres * steps.len() as f32);
                for i in 0..LANES {
                    let bend = (ahead[i] + behind[i] - 2.0 * own[i]) * weight;
                    sum[i] += if bend.is_nan() { 0.0 } else { bend };
                }
            }
            *plane.lanes(at) = sum;
        }
    }
    plane
}
