//! The ground's generated textures, which repeat: a solid noise that breaks up its cover, and a relief for each material.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::{IVec2, UVec2, Vec2, ivec2};
use image::RgbaImage;
use rayon::prelude::*;

use crate::render::gpu::Gpu;
use crate::scene::mips::MipChain;

const SIDE: usize = 256;
const SOLID_SIDE: usize = 64;

/// Two independent noises, each as its broad octaves and then its fine ones, about one half.
pub(super) fn solid_noise(gpu: &Gpu) -> wgpu::TextureView {
    let channel = |seed: u64| noise(seed, 3, SOLID_SIDE, if seed.is_multiple_of(2) { 4..=8 } else { 16..=32 }, 0.8);
    let channels: Vec<_> = (0..4).into_par_iter().map(|seed| as_bytes(&standardised(channel(seed)))).collect();
    let texels = Vec::from_iter((0..SOLID_SIDE.pow(3)).map(|i| [0, 1, 2, 3].map(|channel| channels[channel][i])));
    let mut descriptor =
        Gpu::describe_texture("solid noise", UVec2::splat(SOLID_SIDE as u32), wgpu::TextureFormat::Rgba8Unorm);
    descriptor.dimension = wgpu::TextureDimension::D3;
    descriptor.size.depth_or_array_layers = SOLID_SIDE as u32;
    gpu.texture(&descriptor, texels.as_flattened()).create_view(&Default::default())
}

/// Layers in the order of `materials.wgsl`. A texel is a brightness, a hue and two slopes, each about one half.
pub(super) fn materials(gpu: &Gpu) -> wgpu::TextureView {
    let makers = [grain, rock, scree, grass, canopy];
    let layers: Vec<_> = makers.into_par_iter().map(|make| MipChain::new(make().image())).collect();
    layered(gpu, "ground materials", wgpu::TextureFormat::Rgba8Unorm, &layers)
}

/// An array of square textures of one size.
pub(super) fn layered(gpu: &Gpu, label: &str, format: wgpu::TextureFormat, layers: &[MipChain]) -> wgpu::TextureView {
    let levels = layers[0].levels();
    let mut descriptor = Gpu::describe_texture(label, levels[0].dimensions().into(), format);
    descriptor.mip_level_count = levels.len() as u32;
    // OpenGL takes a texture of one layer for no array.
    let count = layers.len().max(2);
    descriptor.size.depth_or_array_layers = count as u32;
    let texels = Vec::from_iter(
        layers.iter().cycle().take(count).flat_map(MipChain::levels).map(|level| level.as_raw().as_slice()),
    )
    .concat();
    let view =
        wgpu::TextureViewDescriptor { dimension: Some(wgpu::TextureViewDimension::D2Array), ..Default::default() };
    gpu.texture(&descriptor, &texels).create_view(&view)
}

/// Value noise on a square or a cube, in octaves with these many cells across, each `gain` times as strong as the last.
fn noise(seed: u64, dimensions: u32, side: usize, cells: std::ops::RangeInclusive<usize>, gain: f32) -> Vec<f32> {
    let (mut random, mut strength, mut across) = (Rng::with_seed(seed + 1), 1.0, *cells.start());
    let mut values = vec![0.0; across.pow(dimensions)];
    loop {
        if cells.contains(&across) {
            values.iter_mut().for_each(|value| *value += (random.f32() - 0.5) * strength);
            strength *= gain;
        }
        if across == side {
            return values;
        }
        for axis in 0..dimensions {
            values = doubled(&values, (2 * across).pow(axis), across);
        }
        across *= 2;
    }
}

/// Twice as many values along an axis that has `count`, `stride` apart, by cubics that wrap round.
fn doubled(values: &[f32], stride: usize, count: usize) -> Vec<f32> {
    let mut out = Vec::with_capacity(2 * values.len());
    for line in values.chunks(stride * count) {
        for i in 0..count {
            let [a, b, c, d] = [count - 1, 0, 1, 2].map(|step| &line[((i + step) & (count - 1)) * stride..][..stride]);
            out.extend_from_slice(b);
            out.extend((0..stride).map(|k| (9.0 * (b[k] + c[k]) - a[k] - d[k]) / 16.0));
        }
    }
    out
}

/// With a mean of 0 and a standard deviation of 1.
fn standardised(mut values: Vec<f32>) -> Vec<f32> {
    // A prime stride is sample enough.
    let sample = || values.iter().step_by(13);
    let mean = sample().sum::<f32>() / sample().len() as f32;
    let per_deviation =
        (sample().map(|value| (value - mean).powi(2)).sum::<f32>() / sample().len() as f32).sqrt().recip();
    values.iter_mut().for_each(|value| *value = (*value - mean) * per_deviation);
    values
}

/// Three deviations either way.
fn as_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().map(|value| (128.0 + value * 255.0 / 6.0) as u8).collect()
}

/// A material as it is being made. Heights are in texels.
struct Relief {
    heights: Vec<f32>,
    tones: Vec<f32>,
    hues: Vec<f32>,
    random: Rng,
}

/// A kind of thing that lies scattered on the ground.
struct Lumps {
    count: usize,
    /// In texels. Small ones are commoner.
    radii: [f32; 2],
    /// Its width for its length, and the radians that it may turn from the x axis.
    width: f32,
    turn: f32,
    /// Its height for its radius, and the most that it is lifted, in texels.
    height: f32,
    lift: f32,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Dome,
    Cone,
    /// With flat faces.
    Broken,
}

impl Relief {
    fn new(seed: u64, roughness: f32) -> Self {
        let heights = Vec::from_iter(noise(seed, 2, SIDE, 8..=128, 0.55).iter().map(|height| height * roughness));
        Self { heights, tones: vec![0.0; SIDE * SIDE], hues: vec![0.0; SIDE * SIDE], random: Rng::with_seed(seed) }
    }

    fn index(at: IVec2) -> usize {
        (at.y as usize % SIDE) * SIDE + at.x as usize % SIDE
    }

    fn scatter(mut self, lumps: Lumps) -> Self {
        let mut unit = || self.random.f32();
        for _ in 0..lumps.count {
            let centre = Vec2::new(unit(), unit()) * SIDE as f32;
            let radius = lumps.radii[0] * (lumps.radii[1] / lumps.radii[0]).powf(unit() * unit().sqrt());
            let (along, lift) = (Vec2::from_angle((unit() - 0.5) * lumps.turn), unit() * lumps.lift);
            let (tone, hue, tilt) = (unit() - 0.5, unit() - 0.5, Vec2::new(unit(), unit()) - 0.5);
            let faces = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]
                .map(|face| Vec2::from_angle((face + unit() * 0.8) * TAU / 6.0) * (1.15 + 0.5 * unit()));
            let reach = (along.abs() + along.perp().abs() * lumps.width).min(Vec2::ONE) * radius;
            let (first, last) = ((centre - reach).ceil().as_ivec2(), (centre + reach).floor().as_ivec2());
            for at in (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| ivec2(x, y))) {
                let off = (at.as_vec2() - centre) / radius;
                let own = Vec2::new(off.dot(along), along.perp_dot(off) / lumps.width);
                let shape = match lumps.form {
                    _ if own.length_squared() >= 1.0 => continue,
                    Form::Dome => 1.0 - own.length_squared(),
                    Form::Cone => 1.0 - own.length(),
                    Form::Broken => {
                        faces.iter().fold(0.6 + tilt.dot(own), |least, face| least.min(2.0 * (1.0 - face.dot(own))))
                    }
                };
                let (index, height) = (Self::index(at), lift + shape * radius * lumps.height);
                if shape > 0.0 && height > self.heights[index] {
                    self.heights[index] = height;
                    self.tones[index] = tone;
                    self.hues[index] = hue;
                }
            }
        }
        self
    }

    /// Adds fine noise to the heights and the tones.
    fn weathered(mut self, roughness: f32, mottle: f32) -> Self {
        let fine = noise(self.random.u64(..1000), 2, SIDE, 16..=256, 0.8);
        for ((height, tone), fine) in self.heights.iter_mut().zip(&mut self.tones).zip(fine) {
            *height += fine * roughness;
            *tone += fine * mottle;
        }
        self
    }

    /// Darkens what lies below the ground `reach` texels around it.
    fn shaded(mut self, reach: i32, darkness: f32) -> Self {
        let around = [ivec2(reach, 1), ivec2(-1, reach), ivec2(-reach, -1), ivec2(1, -reach)];
        for (at, tone) in Self::places().zip(&mut self.tones) {
            let rise = |step: &IVec2| {
                ((self.heights[Self::index(at + step)] - self.heights[Self::index(at)]) / reach as f32).clamp(0.0, 1.5)
            };
            *tone -= around.iter().map(rise).sum::<f32>() * darkness;
        }
        self
    }

    /// Adds another's heights and hues.
    fn plus(mut self, other: Self) -> Self {
        for (sums, terms) in [(&mut self.heights, other.heights), (&mut self.hues, other.hues)] {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        self
    }

    /// For plants, so that the shader can stand them up.
    fn toned_by_height(self) -> Self {
        Self { tones: self.heights.clone(), ..self }
    }

    fn places() -> impl Iterator<Item = IVec2> {
        (0..(SIDE * SIDE) as i32).map(|i| ivec2(i % SIDE as i32, i / SIDE as i32))
    }

    fn image(self) -> RgbaImage {
        let rise = |step: IVec2| {
            let rises =
                Self::places().map(|at| self.heights[Self::index(at + step)] - self.heights[Self::index(at - step)]);
            // A step at a lump's edge would otherwise outweigh its faces.
            as_bytes(&standardised(rises.map(|rise| rise / (1.0 + 0.4 * rise.abs())).collect()))
        };
        let [east, south] = IVec2::AXES.map(rise);
        let [tones, hues] = [self.tones, self.hues].map(|values| as_bytes(&standardised(values)));
        let texel = |i: usize| [tones[i], hues[i], east[i], south[i]].into();
        RgbaImage::from_fn(SIDE as u32, SIDE as u32, |x, y| texel(y as usize * SIDE + x as usize))
    }
}

/// Plain noise: for soil, snow, waves and ragged edges.
fn grain() -> Relief {
    let [tones, hues] = [11, 12].map(|seed| noise(seed, 2, SIDE, 4..=128, 0.85));
    Relief { tones, hues, ..Relief::new(1, 4.0) }
}

fn rock() -> Relief {
    let slabs =
        Lumps { count: 420, radii: [12.0, 38.0], width: 0.6, turn: 0.9, height: 0.35, lift: 7.0, form: Form::Broken };
    let chips = Lumps { count: 900, radii: [3.0, 12.0], height: 0.4, lift: 10.0, ..slabs };
    Relief::new(2, 6.0).scatter(slabs).scatter(chips).weathered(0.9, 0.5).shaded(2, 0.55)
}

fn scree() -> Relief {
    let stones =
        Lumps { count: 5200, radii: [2.0, 9.0], width: 0.75, turn: TAU, height: 0.7, lift: 2.5, form: Form::Broken };
    let boulders = Lumps { count: 45, radii: [7.0, 17.0], ..stones };
    Relief::new(3, 1.0).scatter(stones).scatter(boulders).weathered(0.4, 0.2).shaded(2, 0.33)
}

/// Upright blades, in tufts that can still be made out where the blades can't.
fn grass() -> Relief {
    let tufts =
        Lumps { count: 700, radii: [4.0, 14.0], width: 1.0, turn: 0.0, height: 0.5, lift: 0.85, form: Form::Dome };
    let blades = Lumps { count: 9000, radii: [0.9, 1.5], height: 4.0, lift: 4.0, form: Form::Cone, ..tufts };
    Relief::new(4, 0.0).scatter(tufts).plus(Relief::new(6, 0.0).scatter(blades)).toned_by_height()
}

fn canopy() -> Relief {
    let crowns =
        Lumps { count: 1100, radii: [4.0, 6.5], width: 0.92, turn: TAU, height: 2.6, lift: 1.0, form: Form::Cone };
    Relief::new(5, 1.0).scatter(crowns).weathered(1.6, 0.0).toned_by_height()
}
