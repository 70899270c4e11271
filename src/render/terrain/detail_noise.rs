//! A small noise texture that repeats, for breaking up the natural colours and roughening near ground.

use glam::{UVec2, Vec2};
use image::{Rgba, RgbaImage};

use crate::render::gpu::Gpu;
use crate::scene::mips::MipChain;

const SIDE: u32 = 256;

/// Two noises about one half, a broad one and a fine one, then the fine one's slopes.
pub(super) fn texture(gpu: &Gpu) -> wgpu::Texture {
    let (broad, fine) = (noise(1, [4, 8, 16, 32, 64], 0.7), noise(2, [8, 16, 32, 64, 128], 0.9));
    let at = |x: u32, y: u32| (y % SIDE * SIDE + x % SIDE) as usize;
    let image = RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let slopes = [fine[at(x + 1, y)] - fine[at(x + SIDE - 1, y)], fine[at(x, y + 1)] - fine[at(x, y + SIDE - 1)]];
        Rgba(
            [broad[at(x, y)], fine[at(x, y)], slopes[0] * 1.5, slopes[1] * 1.5]
                .map(|value| (128.0 + value * 120.0) as u8),
        )
    });
    let descriptor = Gpu::describe_texture("detail noise", UVec2::splat(SIDE), wgpu::TextureFormat::Rgba8Unorm);
    let texels = Vec::from_iter(MipChain::new(image).levels().iter().flat_map(|level| level.iter().copied()));
    gpu.texture(&wgpu::TextureDescriptor { mip_level_count: SIDE.ilog2() + 1, ..descriptor }, &texels)
}

/// Octaves of value noise with these many cells across, each `gain` times as strong as the last.
fn noise(seed: u64, octaves: [u32; 5], gain: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sum = vec![0.0; (SIDE * SIDE) as usize];
    let mut strength = 1.0;
    for cells in octaves {
        let values: Vec<_> = (0..cells * cells).map(|_| (random.f32() - 0.5) * strength).collect();
        let value = |x: u32, y: u32| values[((y & (cells - 1)) * cells + (x & (cells - 1))) as usize];
        for (i, sum) in (0..).zip(&mut sum) {
            let place = UVec2::new(i % SIDE, i / SIDE) * cells;
            let (UVec2 { x, y }, t) = (place / SIDE, (place % SIDE).as_vec2() / SIDE as f32);
            let Vec2 { x: east, y: south } = t * t * (3.0 - 2.0 * t);
            let along = |y| value(x, y) + (value(x + 1, y) - value(x, y)) * east;
            *sum += along(y) + (along(y + 1) - along(y)) * south;
        }
        strength *= gain;
    }
    sum
}
