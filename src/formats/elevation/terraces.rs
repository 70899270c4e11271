//! Smooths the terraces of 8-bit heightmaps, without moving any sample by more than half a level.
//!
//! An à trous cascade (Holschneider et al. 1989) of small filters with ever wider gaps between their taps. The wide
//! ones keep cubics, so that hills are not flattened. A correction larger than rounding could explain is a real
//! feature, and fades out. No correction is made from taps that are voids or lie beyond the edge.

use rayon::prelude::*;

use super::rows::{RowWindow, Rows};

pub const ASSUMPTION: &str =
    "The terraces of 8-bit levels are smoothed, by half a level at most; keep them with --encoding metres.";

/// The weights of the two taps to either side, nearest first.
const LINEAR: [f32; 2] = [0.25, 0.0];
const CUBIC: [f32; 2] = [0.25, -0.0625];
/// The gap between taps, their weights, and the correction in levels at which a pass has faded out.
const PASSES: [(usize, [f32; 2], f32); 7] = [
    (1, LINEAR, 0.6),
    (2, CUBIC, 0.4),
    (3, CUBIC, 0.3),
    (6, CUBIC, 0.25),
    (12, CUBIC, 0.2),
    (2, CUBIC, 0.2),
    (1, LINEAR, 0.2),
];
/// How far all the passes together reach.
pub const MARGIN: usize = {
    let (mut reach, mut pass) = (0, 0);
    while pass < PASSES.len() {
        reach += 2 * PASSES[pass].0;
        pass += 1;
    }
    reach
};
/// Of the blocks that are smoothed apart. With its margins, one stays in cache.
const BLOCK_SIDE: usize = 256;

pub fn smoothed(levels: Rows<f32>) -> Rows<f32> {
    let size = levels.size;
    let mut window = RowWindow::new(levels);
    let decode = move |first: u32, out: &mut [f32]| {
        let top = first.saturating_sub(MARGIN as u32);
        let end = (first + (out.len() / size.x as usize + MARGIN) as u32).min(size.y);
        smooth(window.get(top..end)?, size.x as usize, (first - top) as usize, out);
        Ok(())
    };
    Rows::new(size, BLOCK_SIDE as u32 / 2, decode).can_skip(false)
}

/// Fills `out` with the rows of `levels` from `first` on. The result does not depend on how the rows are divided.
pub fn smooth(levels: &[f32], columns: usize, first: usize, out: &mut [f32]) {
    let blocks = out.par_chunks_mut(columns * BLOCK_SIDE).enumerate().flat_map(|(band, rows)| {
        let top = first + band * BLOCK_SIDE;
        let mut blocks: Vec<_> = (0..columns).step_by(BLOCK_SIDE).map(|left| (left, top, Vec::new())).collect();
        for row in rows.chunks_mut(columns) {
            blocks.iter_mut().zip(row.chunks_mut(BLOCK_SIDE)).for_each(|((.., rows), part)| rows.push(part));
        }
        blocks
    });
    blocks.for_each_init(<[Vec<f32>; 3]>::default, |[stored, heights, halfway], (left, top, rows)| {
        let width = rows[0].len() + 2 * MARGIN;
        stored.clear();
        stored.resize(width * (rows.len() + 2 * MARGIN), f32::NAN);
        let taken = left.saturating_sub(MARGIN)..(left + width - MARGIN).min(columns);
        let sources = levels.chunks(columns).skip(top.saturating_sub(MARGIN));
        for (row, source) in stored.chunks_mut(width).skip(MARGIN.saturating_sub(top)).zip(sources) {
            row[MARGIN.saturating_sub(left)..][..taken.len()].copy_from_slice(&source[taken.clone()]);
        }
        heights.clone_from(stored);
        halfway.clone_from(stored);
        // Each pass spoils some of the margin, which later passes then skip.
        let mut spoiled = 0;
        for (gap, weights, limit) in PASSES {
            let kept = spoiled * width..stored.len() - spoiled * width;
            let (stored, heights, halfway) = (&stored[kept.clone()], &mut heights[kept.clone()], &mut halfway[kept]);
            filter(heights, stored, gap, weights, limit, halfway);
            filter(halfway, stored, gap * width, weights, limit, heights);
            spoiled += 2 * gap;
        }
        for (row, smooth) in rows.into_iter().zip(heights.chunks(width).skip(MARGIN)) {
            row.iter_mut().zip(&smooth[MARGIN..]).for_each(|(level, smooth)| *level = smooth.clamp(0.0, 255.0));
        }
    });
}

#[multiversion::multiversion(targets = "simd")]
fn filter(heights: &[f32], stored: &[f32], gap: usize, weights: [f32; 2], limit: f32, out: &mut [f32]) {
    let len = heights.len() - 4 * gap;
    let [far_before, before, own, after, far_after] = [0, 1, 2, 3, 4].map(|tap| &heights[tap * gap..][..len]);
    let (stored, out) = (&stored[2 * gap..][..len], &mut out[2 * gap..][..len]);
    let fade = 2.0 / limit;
    // Written so that a NaN in `value` gives `low`.
    let within = |value: f32, low: f32, high: f32| {
        let value = if value > low { value } else { low };
        if value < high { value } else { high }
    };
    for i in 0..len {
        let bend = |before: f32, after: f32| before + after - 2.0 * own[i];
        let far = if weights[1] == 0.0 { 0.0 } else { bend(far_before[i], far_after[i]) };
        let correction = bend(before[i], after[i]) * weights[0] + far * weights[1];
        let share = within(2.0 - correction.abs() * fade, 0.0, 1.0);
        let height = own[i] + if share > 0.0 { correction * share } else { 0.0 };
        out[i] = within(height, stored[i] - 0.5, stored[i] + 0.5);
    }
}
