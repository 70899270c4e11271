//! The terrain's slopes and heights, as pages.

use std::sync::Arc;

use glam::{DAffine2, UVec2};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::clipmap::{PAGE_SIDE, Texel, TexelSource};
use crate::terrain::{Terrain, Voids};

const SIDE: usize = PAGE_SIDE as usize;

/// Each texel is the rise per metre eastwards and southwards, as two half floats.
///
/// If the terrain has voids, the last bit of each half is a flag, so that the mask needs no pages of its own. That of
/// the first says that the sample is void, and that of the second that it is no part of the surface either.
pub struct SlopeTexels(pub Arc<Terrain>);

/// Each texel is a float, with `f32::MIN` for a void: shaders can't rely on NaN.
pub struct HeightTexels(pub Arc<Terrain>);

impl TexelSource for SlopeTexels {
    fn size(&self) -> UVec2 {
        self.0.grid.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.0.grid.sample_from_world()
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let heights = self.0.read(level, first.as_ivec2() - 1, UVec2::splat(PAGE_SIDE + 2));
        let per_metre = (self.0.grid.spacing * f64::from(1 << level)).recip().as_vec2();
        let mut texels = vec![[0; 4]; SIDE * SIDE];
        fill_slopes(heights.as_chunks().0, per_metre.into(), &mut texels);
        if self.0.summary.voids > 0 {
            let measured = self.0.read_with(Voids::Holes, level, first.as_ivec2() - 1, UVec2::splat(PAGE_SIDE + 2));
            let within = (self.0.grid.size_at(level) - 1).saturating_sub(first);
            flag_voids([&measured, &heights].map(|all| all.as_chunks().0), within, &mut texels);
        }
        texels
    }
}

#[multiversion::multiversion(targets = "simd")]
fn fill_slopes(heights: &[[f32; SIDE + 2]], per_metre: [f32; 2], texels: &mut [Texel]) {
    // Next to a void or the border, the side that has ground decides.
    let rise = |before: f32, own: f32, after: f32| {
        let or = |first: f32, second: f32| if first.is_nan() { second } else { first };
        or(or(or((after - before) * 0.5, after - own), own - before), 0.0)
    };
    let (mut slopes, mut halves) = ([[0.0; 2]; SIDE], [f16::ZERO; 2 * SIDE]);
    for ([above, row, below], texels) in heights.array_windows().zip(texels.chunks_mut(SIDE)) {
        for (i, slope) in slopes.iter_mut().enumerate() {
            slope[0] = (rise(row[i], row[i + 1], row[i + 2]) * per_metre[0]).clamp(-1e4, 1e4);
            slope[1] = (rise(above[i + 1], row[i + 1], below[i + 1]) * per_metre[1]).clamp(-1e4, 1e4);
        }
        halves.convert_from_f32_slice(slopes.as_flattened());
        texels.copy_from_slice(bytemuck::cast_slice(&halves));
    }
}

/// Texels past the `last` take its flags, since the shader cuts the border itself, and exactly.
fn flag_voids([measured, shown]: [&[[f32; SIDE + 2]]; 2], last: UVec2, texels: &mut [Texel]) {
    // A GPU may flush a subnormal number to zero, and its flag with it.
    const LEAST_NORMAL: u16 = f16::MIN_POSITIVE.to_bits();
    let flagged =
        |half: u16, height: f32| half & 0x8000 | (half & 0x7ffe).max(LEAST_NORMAL) | u16::from(height.is_nan());
    for (y, texels) in texels.chunks_mut(SIDE).enumerate() {
        let row = y.min(last.y as usize) + 1;
        for (x, texel) in texels.iter_mut().enumerate() {
            let column = x.min(last.x as usize) + 1;
            let [east, south]: [u16; 2] = bytemuck::cast(*texel);
            *texel = bytemuck::cast([flagged(east, measured[row][column]), flagged(south, shown[row][column])]);
        }
    }
}

impl TexelSource for HeightTexels {
    fn size(&self) -> UVec2 {
        self.0.grid.size
    }

    fn texel_from_world(&self) -> DAffine2 {
        self.0.grid.sample_from_world()
    }

    fn page(&self, level: u32, first: UVec2) -> Vec<Texel> {
        let heights = self.0.read(level, first.as_ivec2(), UVec2::splat(PAGE_SIDE));
        heights.into_iter().map(|height| height.max(f32::MIN).to_ne_bytes()).collect()
    }
}
