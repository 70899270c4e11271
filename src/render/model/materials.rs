//! A scene's materials as one table, and its textures as a few arrays, one for each size.

use glam::UVec2;
use image::imageops::{self, FilterType};
use rayon::prelude::*;
use wgpu::{BindingResource, TextureFormat, TextureViewDimension};

use crate::render::gpu::{Gpu, SAMPLER, texture_binding, with_mips};
use crate::scene::{AlphaMode, Material, Scene, Texture, srgb_from_linear};

const ARRAYS: usize = 6;
const MATERIALS_A_ROW: usize = 1024;
/// Textures are scaled down to this side, and further if together they would pass the total.
const LARGEST_SIDE: u32 = 4096;
const TOTAL_TEXELS: u64 = 1 << 28;

pub(super) struct Materials {
    pub bindings: wgpu::BindGroup,
    pub arrays: u32,
}

pub(super) fn layout(gpu: &Gpu) -> wgpu::BindGroupLayout {
    let arrays = [texture_binding(true, TextureViewDimension::D2Array); ARRAYS];
    gpu.layout("materials", &[&[texture_binding(false, TextureViewDimension::D2), SAMPLER], &arrays[..]].concat())
}

/// The side of each array, and the textures in it. Sizes are merged, smallest first, until they fit.
fn sort_into_arrays(textures: &[Texture], layers: usize) -> Vec<(u32, Vec<usize>)> {
    let side = |texture: &Texture| (texture.width().max(texture.height()) * 7 / 8).next_power_of_two();
    let total = |largest: u32| textures.iter().map(|texture| u64::from(side(texture).min(largest)).pow(2)).sum::<u64>();
    let largest =
        (0..12).map(|halvings| LARGEST_SIDE >> halvings).find(|&largest| total(largest) <= TOTAL_TEXELS).unwrap_or(1);
    let mut order: Vec<_> = (0..textures.len()).collect();
    order.sort_by_key(|&i| std::cmp::Reverse(side(&textures[i])));
    let mut arrays = Vec::new();
    for least in (0..=largest.ilog2()).map(|power| 1 << power) {
        let side = |i: usize| side(&textures[i]).clamp(least, largest);
        let groups = order.chunk_by(|&a, &b| side(a) == side(b)).flat_map(|group| group.chunks(layers));
        arrays = groups.map(|group| (side(group[0]), group.to_vec())).collect();
        if arrays.len() <= ARRAYS || arrays.len() == order.len().div_ceil(layers) {
            break;
        }
    }
    arrays.truncate(ARRAYS);
    arrays
}

impl Materials {
    pub fn new(gpu: &Gpu, layout: &wgpu::BindGroupLayout, scene: &Scene) -> Self {
        let textures = scene.textures();
        let arrays = sort_into_arrays(textures, gpu.device.limits().max_texture_array_layers as usize - 1);
        let mut places = vec![None; textures.len()];
        for (array, (_, members)) in arrays.iter().enumerate() {
            members
                .iter()
                .enumerate()
                .for_each(|(layer, &texture)| places[texture] = Some([array as f32 + 1.0, layer as f32]));
        }

        let mut table: Vec<_> = scene.materials().iter().map(|material| entry(material, textures, &places)).collect();
        let size = UVec2::new(
            2 * table.len().clamp(1, MATERIALS_A_ROW) as u32,
            table.len().div_ceil(MATERIALS_A_ROW).max(1) as u32,
        );
        table.resize(size.element_product() as usize / 2, [0.0; 8]);
        let table = gpu.texture(
            &Gpu::describe_texture("material table", size, TextureFormat::Rgba32Float),
            bytemuck::cast_slice(&table),
        );

        let unused = (1, Vec::new());
        let views: Vec<_> = (0..ARRAYS).map(|i| upload(gpu, textures, arrays.get(i).unwrap_or(&unused))).collect();
        let (table, sampler) =
            (table.create_view(&Default::default()), gpu.sampler("textures", wgpu::AddressMode::Repeat, true));
        let first = [BindingResource::TextureView(&table), BindingResource::Sampler(&sampler)];
        Self {
            bindings: gpu.bind(
                "materials",
                layout,
                first.into_iter().chain(views.iter().map(BindingResource::TextureView)),
            ),
            arrays: arrays.len() as u32,
        }
    }
}

/// A texture that found no place in an array gives its mean colour.
fn entry(material: &Material, textures: &[Texture], places: &[Option<[f32; 2]>]) -> [f32; 8] {
    let [red, green, blue, alpha] = material.colour;
    let mut colour = glam::Vec4::new(srgb_from_linear(red), srgb_from_linear(green), srgb_from_linear(blue), alpha);
    let [array, layer] = material.texture.map_or([0.0; 2], |texture| {
        places[texture as usize].unwrap_or_else(|| {
            colour *= glam::Vec4::from(imageops::thumbnail(&textures[texture as usize], 1, 1)[(0, 0)].0.map(f32::from))
                / 255.0;
            [0.0; 2]
        })
    });
    let flags = material.wrap[0] as u8 | (material.wrap[1] as u8) << 2 | u8::from(!material.two_sided) << 4;
    let cut_off = if let AlphaMode::CutOut(threshold) = material.alpha { threshold } else { 0.0 };
    [colour.x, colour.y, colour.z, colour.w, array, layer, flags.into(), cut_off]
}

fn upload(gpu: &Gpu, textures: &[Texture], (side, members): &(u32, Vec<usize>)) -> wgpu::TextureView {
    let fitted = |texture: &Texture| match texture.dimensions() == (*side, *side) {
        true => texture.clone(),
        false => imageops::resize(texture, *side, *side, FilterType::Triangle),
    };
    let mut texels = members.par_iter().map(|&i| with_mips(fitted(&textures[i]))).collect::<Vec<_>>().concat();
    let layers = (members.len().max(1)..)
        .find(|&layers| !gpu.profile.guesses_texture_kinds || layers > 1 && layers % 6 != 0)
        .unwrap_or(1);
    texels.resize(texels.len().checked_div(members.len()).unwrap_or(4) * layers, 0);
    let mut descriptor = Gpu::describe_texture("texture array", UVec2::splat(*side), TextureFormat::Rgba8Unorm);
    (descriptor.size.depth_or_array_layers, descriptor.mip_level_count) = (layers as u32, side.ilog2() + 1);
    gpu.texture(&descriptor, &texels).create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(TextureViewDimension::D2Array),
        ..Default::default()
    })
}
