//! The buffers and textures that the ground's shader reads, for one terrain.

use std::sync::OnceLock;

use bytemuck::Zeroable;
use glam::{UVec2, Vec4};
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureViewDimension};

use super::atlas::Atlas;
use super::detail;
use super::look::{LookUniforms, rim};
use crate::config::Style;
use crate::formats::colour_ramp::MOST_STOPS;
use crate::render::gpu::{Gpu, SAMPLER, UNIFORM, texture_binding};
use crate::render::uniforms::{ClipmapTable, TerrainUniforms};
use crate::scene::mips::MipChain;
use crate::terrain::shading::RIM_BEARINGS;
use crate::world::{Frame, TerrainDraw};

/// What every terrain's bindings have in common.
pub(super) struct Shared {
    pub layout: wgpu::BindGroupLayout,
    /// For clipmaps, and for what repeats.
    samplers: [wgpu::Sampler; 2],
    /// The solid noise and the materials, which only the natural style needs.
    detail: OnceLock<[wgpu::TextureView; 2]>,
    /// Stand in for a solid texture and for an array.
    blanks: [wgpu::TextureView; 2],
}

impl Shared {
    pub fn new(gpu: &Gpu) -> Self {
        let [smooth, exact] = [true, false].map(|filterable| texture_binding(filterable, TextureViewDimension::D2));
        let [solid, array] =
            [TextureViewDimension::D3, TextureViewDimension::D2Array].map(|kind| texture_binding(true, kind));
        // Mesa 22's software driver may crash on a branch that reads a pipeline's fourth uniform buffer. So that place goes
        // to a table that is only ever indexed.
        let others = [UNIFORM, UNIFORM, UNIFORM, UNIFORM, UNIFORM, SAMPLER, SAMPLER];
        let textures = [smooth, exact, smooth, smooth, smooth, smooth, solid, array, array];
        let blank_solid = wgpu::TextureDescriptor {
            dimension: wgpu::TextureDimension::D3,
            ..Gpu::describe_texture("blank", UVec2::ONE, TextureFormat::Rgba8Unorm)
        };
        Self {
            layout: gpu.layout("terrain", &[&others[..], &textures].concat()),
            samplers: [
                gpu.sampler("clipmaps", wgpu::AddressMode::ClampToEdge, false),
                gpu.sampler("ground materials", wgpu::AddressMode::Repeat, true),
            ],
            detail: OnceLock::new(),
            blanks: [
                gpu.device.create_texture(&blank_solid).create_view(&Default::default()),
                detail::layered(gpu, "blank", TextureFormat::Rgba8Unorm, &[MipChain::new(image::RgbaImage::new(1, 1))]),
            ],
        }
    }
}

pub(super) struct Bindings {
    /// With whether it has the natural style's textures.
    group: Option<(wgpu::BindGroup, bool)>,
    /// The terrain's uniforms, the ramp's stops, the sea's rim, the clipmaps' tables and the look's uniforms.
    buffers: [wgpu::Buffer; 5],
    /// Slopes, heights, drape, splat map and light.
    atlases: [Atlas; 5],
    climate: wgpu::TextureView,
    user_textures: Option<wgpu::TextureView>,
}

impl Bindings {
    pub fn new(gpu: &Gpu, draw: &TerrainDraw) -> Self {
        let (slopes, bytes) = (TextureFormat::Rg16Float, TextureFormat::Rgba8Unorm);
        let sizes = [
            size_of::<TerrainUniforms>(),
            size_of::<[Vec4; MOST_STOPS]>(),
            size_of::<[Vec4; RIM_BEARINGS + 1]>(),
            size_of::<[ClipmapTable; 4]>(),
            size_of::<LookUniforms>(),
        ];
        let climate = Gpu::describe_texture("climate", draw.nature.climate.size, TextureFormat::Rgba16Float);
        let textures = draw.paints.splat.as_ref().map(|splat| &splat.textures).filter(|textures| !textures.is_empty());
        Self {
            group: None,
            buffers: sizes.map(|size| gpu.empty_buffer("terrain uniforms", BufferUsages::UNIFORM, size)),
            atlases: [slopes, TextureFormat::R32Float, bytes, bytes, bytes]
                .map(|format| Atlas::new(gpu, UVec2::ONE, format)),
            climate: gpu
                .texture(&climate, bytemuck::cast_slice(&draw.nature.climate.texels))
                .create_view(&Default::default()),
            user_textures: textures
                .map(|layers| detail::layered(gpu, "splat textures", TextureFormat::Rgba8UnormSrgb, layers)),
        }
    }

    /// As of the last update.
    pub fn group(&self) -> Option<wgpu::BindGroup> {
        self.group.as_ref().map(|(group, _)| group.clone())
    }

    pub fn update(
        &mut self,
        gpu: &Gpu,
        shared: &Shared,
        frame: &Frame,
        draw: &TerrainDraw,
        stencil: u32,
    ) -> wgpu::BindGroup {
        let shading = &draw.shading;
        let clipmaps =
            [Some(&shading.slopes), shading.heights.as_ref(), shading.drape.as_ref(), shading.splat.as_ref()];
        let tables =
            clipmaps.map(|clipmap| clipmap.map_or(ClipmapTable::zeroed(), |map| ClipmapTable::new(map, draw.eye)));
        let stops = Vec::from_iter(draw.palette.stops.iter().map(|&(value, colour)| colour.extend(value)));
        let write = |buffer: usize, bytes: &[u8]| gpu.queue.write_buffer(&self.buffers[buffer], 0, bytes);
        write(0, bytemuck::bytes_of(&TerrainUniforms::new(draw, stencil)));
        write(1, bytemuck::cast_slice(&stops));
        if let Some(sea) = &draw.nature.sea {
            write(2, bytemuck::cast_slice(&rim(sea)));
        }
        write(3, bytemuck::bytes_of(&tables));
        write(4, bytemuck::bytes_of(&LookUniforms::new(frame, draw)));

        let is_natural = frame.look.style == Style::Natural;
        self.group.take_if(|(_, has_detail)| is_natural && !*has_detail);
        for (atlas, clipmap) in self.atlases.iter_mut().zip(clipmaps.into_iter().chain([Some(&shading.light)])) {
            if atlas.update(gpu, clipmap) {
                self.group = None;
            }
        }
        let make = || {
            let generate = || rayon::join(|| detail::solid_noise(gpu), || detail::materials(gpu)).into();
            let detail = if is_natural { shared.detail.get_or_init(generate) } else { &shared.blanks };
            let buffers = self.buffers.iter().map(wgpu::Buffer::as_entire_binding);
            let samplers = shared.samplers.iter().map(BindingResource::Sampler);
            let user_textures = self.user_textures.as_ref().unwrap_or(&shared.blanks[1]);
            let textures = self
                .atlases
                .iter()
                .map(|atlas| &atlas.view)
                .chain([&self.climate])
                .chain(detail)
                .chain([user_textures]);
            let resources = buffers.chain(samplers).chain(textures.map(BindingResource::TextureView));
            (gpu.bind("terrain", &shared.layout, resources), is_natural)
        };
        self.group.get_or_insert_with(make).0.clone()
    }
}
