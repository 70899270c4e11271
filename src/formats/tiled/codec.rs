//! A tile as bytes, without loss.
//!
//! Heights become integers. A node's centre is predicted from the plane through three earlier centres, and a side
//! from the two centres that it lies between. Only the errors are packed. Bounds are short codes already.

use glam::UVec2;

use crate::stream::packing::{fold, pack, unfold, unpack};
use crate::terrain::{Mark, TileParts};

/// In place of a step: the integers are the floats' own bits.
const NO_STEP: f32 = 0.0;

pub fn encode(parts: &TileParts) -> Vec<u8> {
    let mut out = Vec::with_capacity(parts.heights.len() * 5);
    let (step, mut levels) = to_levels(&parts.heights);
    out.extend(parts.spans);
    out.extend(step.to_le_bytes());

    // A void takes a neighbour's level, so that it is cheap to predict and to predict from.
    let (width, mut numbers) = (parts.size.x as usize, Vec::with_capacity(levels.len()));
    let first_ground = parts.heights.iter().position(|height| !height.is_nan()).map_or(0, |at| levels[at]);
    let count = levels.len() / 3;
    for at in (0..count).filter(|&at| parts.heights[at].is_nan()) {
        levels[at] = at.checked_sub(if at < width { 1 } else { width }).map_or(first_ground, |near| levels[near]);
        if at > width && at % width > 0 {
            levels[at] = levels[at].wrapping_add(levels[at - 1]).wrapping_sub(levels[at - 1 - width]);
        }
    }
    out.extend(levels[0].to_le_bytes());
    errors(&levels, &parts.heights, width, &mut numbers);
    pack(&numbers, &mut out);

    let mut pack_each = |number: &dyn Fn(&mut Vec<u32>)| {
        numbers.clear();
        number(&mut numbers);
        pack(&numbers, &mut out);
    };
    pack_each(&|numbers| numbers.extend(parts.heights.iter().map(|height| u32::from(height.is_nan()))));
    pack_each(&|numbers| {
        numbers.extend(parts.bounds.iter().map(|&[low, high, _]| u32::from_le_bytes([low, high, 0, 0])))
    });
    pack_each(&|numbers| numbers.extend(parts.bounds.iter().map(|&[.., rise]| u32::from(rise))));
    pack_each(&|numbers| numbers.extend(parts.marks.iter().map(|mark| u32::from(mark.0))));
    out
}

/// `None` if these are not the bytes of a tile of this size.
pub fn decode(bytes: &[u8], size: UVec2) -> Option<TileParts> {
    let (&spans, bytes) = bytes.split_first_chunk()?;
    let (&step, bytes) = bytes.split_first_chunk()?;
    let (&first, mut bytes) = bytes.split_first_chunk()?;
    let mut next = || unpack(&mut bytes, 3 * size.element_product() as usize);
    let (mut errors, voids, roughness, rises) = (next()?, next()?, next()?, next()?);
    let marks = if bytes.is_empty() { Vec::new() } else { unpack(&mut bytes, rises.len())? };
    let marks = marks.into_iter().map(|mark| Mark(mark as u8)).collect();
    let levels = bytemuck::cast_slice_mut(&mut errors);
    restore(levels, i32::from_le_bytes(first), size.x as usize);
    let heights = to_heights(levels, &voids, f32::from_le_bytes(step));
    let bounds = roughness.iter().zip(rises).map(|(&code, rise)| [code as u8, (code >> 8) as u8, rise as u8]).collect();
    let is_sound = bytes.is_empty() && !heights.iter().fold(false, |found, height| found | height.is_infinite());
    is_sound.then_some(TileParts { size, heights, bounds, marks, spans })
}

/// Whole numbers of the largest power of two that divides every height, if those fit in 31 bits. That takes out the
/// zeroes of whole metres, and the jump in a float's bits at zero.
#[multiversion::multiversion(targets = "simd")]
fn to_levels(heights: &[f32]) -> (f32, Vec<i32>) {
    let ground = || heights.iter().map(|&height| if height.is_nan() { 0.0 } else { height });
    let largest_exponent = ground().map(|height| height.abs().to_bits() >> 23).fold(0, u32::max);
    let finest = f32::from_bits((largest_exponent.max(30) - 29) << 23);
    let mut levels: Vec<_> = ground().map(|height| (height * finest.recip()) as i32).collect();
    let differing = ground().zip(&levels).map(|(height, &level)| (level as f32 * finest).to_bits() ^ height.to_bits());
    if differing.fold(0, |all, bits| all | bits) != 0 {
        return (NO_STEP, ground().map(|height| in_order(height.to_bits() as i32)).collect());
    }
    let zeroes = levels.iter().fold(1 << 29, |all, level| all | level).trailing_zeros();
    levels.iter_mut().for_each(|level| *level >>= zeroes);
    (finest * (1 << zeroes) as f32, levels)
}

#[multiversion::multiversion(targets = "simd")]
fn to_heights(levels: &[i32], voids: &[u32], step: f32) -> Vec<f32> {
    let height = |(&level, &void): (&i32, &u32)| {
        let height = if step == NO_STEP { f32::from_bits(in_order(level) as u32) } else { level as f32 * step };
        if void == 0 { height } else { f32::NAN }
    };
    levels.iter().zip(voids).map(height).collect()
}

/// Turns a float's bits into an integer that sorts as the float does. It is its own inverse.
#[inline(always)]
fn in_order(bits: i32) -> i32 {
    bits ^ ((bits >> 31) & i32::MAX)
}

/// Predicts the sides of one kind, each from its own centre and the one `back` places before, if there is one.
#[inline(always)]
fn between(centres: &[i32], width: usize, back: usize, mut each: impl FnMut(usize, &[i32], &[i32])) {
    for (row, own) in centres.chunks(width).enumerate() {
        let start = row * width;
        // Those on the tile's west or north edge have no centre beyond them.
        let alone = if back == 1 || row == 0 { back } else { 0 };
        each(start, &own[..alone], &own[..alone]);
        each(start + alone, &own[alone..], &centres[(start + alone).saturating_sub(back)..]);
    }
}

#[inline(always)]
fn middle(a: i32, b: i32) -> i32 {
    a.wrapping_add(b.wrapping_sub(a) >> 1)
}

#[multiversion::multiversion(targets = "simd")]
fn errors(levels: &[i32], heights: &[f32], width: usize, out: &mut Vec<u32>) {
    let count = levels.len() / 3;
    let (centres, mut southward) = (&levels[..count], vec![0; width + 1]);
    let first_row = vec![centres[0]; width];
    for (row, above) in centres.chunks(width).zip([&first_row[..]].into_iter().chain(centres.chunks(width))) {
        southward[1..]
            .iter_mut()
            .zip(row.iter().zip(above))
            .for_each(|(rise, (own, above))| *rise = own.wrapping_sub(*above));
        out.extend(southward[1..].iter().zip(&southward).map(|(own, west)| fold(own.wrapping_sub(*west))));
    }
    for (kind, back) in [(1, width), (2, 1)] {
        between(centres, width, back, |start, own, other| {
            let sides = levels[kind * count + start..].iter().zip(&heights[kind * count + start..]);
            out.extend(own.iter().zip(other).zip(sides).map(|((&own, &other), (side, height))| {
                if height.is_nan() { 0 } else { fold(side.wrapping_sub(middle(own, other))) }
            }));
        });
    }
}

/// From [`errors`] back to levels, in place.
#[multiversion::multiversion(targets = "simd")]
fn restore(values: &mut [i32], first: i32, width: usize) {
    values.iter_mut().for_each(|value| *value = unfold(*value as u32));
    let (centres, sides) = values.split_at_mut(values.len() / 3);
    let mut above = vec![first; width];
    for row in centres.chunks_mut(width) {
        let mut southward = 0_i32;
        for (value, above) in row.iter_mut().zip(&mut above) {
            southward = southward.wrapping_add(*value);
            *above = above.wrapping_add(southward);
            *value = *above;
        }
    }
    for (sides, back) in sides.chunks_mut(centres.len()).zip([width, 1]) {
        between(centres, width, back, |start, own, other| {
            for ((&own, &other), side) in own.iter().zip(other).zip(&mut sides[start..]) {
                *side = side.wrapping_add(middle(own, other));
            }
        });
    }
}
