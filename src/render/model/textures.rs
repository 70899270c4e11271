//! The GPU's copies of the resident mip chains. Each is made when it is first drawn, and goes when the world drops it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use glam::UVec2;
use wgpu::{AddressMode, BindingResource, FilterMode, TextureViewDimension};

use super::materials::TextureSlot;
use crate::render::cache::GpuCache;
use crate::render::gpu::{Gpu, SAMPLER, texture_binding};
use crate::scene::mips::MipChain;
use crate::scene::{Magnification, Map, StreamedTexture, Texture, Wrap};

/// Texels are copied in parts of about this size, and waited for after this many bytes. That bounds the staging memory.
const PART_BYTES: usize = 4 << 20;
const STAGED_BYTES: usize = 64 << 20;

type Sampling = ([Wrap; 2], Magnification);

/// The colour's and the maps'.
const TEXTURES: usize = 1 + Map::COUNT;

/// Filed by the chains' addresses, which the weak references keep from being used again.
type Bound = ([Weak<MipChain>; TEXTURES], wgpu::BindGroup);

pub(super) struct TextureBindings {
    pub layout: wgpu::BindGroupLayout,
    textures: GpuCache<MipChain, wgpu::TextureView>,
    bindings: HashMap<([usize; TEXTURES], Sampling), Bound>,
    samplers: HashMap<Sampling, wgpu::Sampler>,
    /// For materials with no texture, so that they need no pipeline of their own.
    white: Arc<MipChain>,
    /// Since the frame began, or since the copies were last waited for.
    staged_bytes: usize,
}

impl TextureBindings {
    pub fn new(gpu: &Gpu) -> Self {
        let textures = [texture_binding(true, TextureViewDimension::D2); TEXTURES];
        Self {
            layout: gpu.layout("material textures", &[&[SAMPLER][..], &textures].concat()),
            bindings: HashMap::new(),
            textures: GpuCache::default(),
            samplers: HashMap::new(),
            white: MipChain::new(Texture::from_pixel(1, 1, [u8::MAX; 4].into())).into(),
            staged_bytes: 0,
        }
    }

    pub fn forget_dropped(&mut self) {
        self.textures.forget_dropped();
        self.bindings.retain(|_, (chains, _)| chains.iter().all(|chain| chain.strong_count() > 0));
        self.staged_bytes = 0;
    }

    pub fn get(&mut self, gpu: &Gpu, textures: &[StreamedTexture], slot: TextureSlot) -> wgpu::BindGroup {
        let find = |number: Option<u32>| textures.get(number? as usize);
        let numbers: [_; TEXTURES] =
            std::array::from_fn(|i| i.checked_sub(1).map_or(slot.texture, |map| slot.maps[map]));
        let chains = numbers.map(|number| find(number).map_or(&self.white, |texture| &texture.mips));
        let sampling = (slot.wrap, find(slot.texture).map(|texture| texture.magnification).unwrap_or_default());
        let bound = || {
            let views =
                chains.map(|mips| self.textures.get(mips, || upload(gpu, mips, &mut self.staged_bytes)).clone());
            let sampler = self.samplers.entry(sampling).or_insert_with(|| sampler(gpu, sampling));
            let resources =
                [BindingResource::Sampler(sampler)].into_iter().chain(views.iter().map(BindingResource::TextureView));
            (chains.map(Arc::downgrade), gpu.bind("material textures", &self.layout, resources))
        };
        let addresses = chains.map(|mips| Arc::as_ptr(mips).addr());
        self.bindings.entry((addresses, sampling)).or_insert_with(bound).1.clone()
    }
}

/// Even a crisp texture is filtered where it is small, or it would sparkle.
fn sampler(gpu: &Gpu, (wrap, magnification): Sampling) -> wgpu::Sampler {
    let [address_mode_u, address_mode_v] = wrap.map(|wrap| match wrap {
        Wrap::Repeat => AddressMode::Repeat,
        Wrap::Clamp => AddressMode::ClampToEdge,
        Wrap::Mirror => AddressMode::MirrorRepeat,
    });
    let (mag_filter, anisotropy_clamp) = match magnification {
        Magnification::Linear => (FilterMode::Linear, gpu.profile.anisotropy),
        // Anisotropy is allowed only with linear filters.
        Magnification::Nearest => (FilterMode::Nearest, 1),
    };
    gpu.device.create_sampler(&wgpu::SamplerDescriptor {
        label: Some("material texture"),
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter: FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        anisotropy_clamp,
        ..Default::default()
    })
}

/// Levels that are too large for the adapter are left out.
fn upload(gpu: &Gpu, mips: &MipChain, staged_bytes: &mut usize) -> wgpu::TextureView {
    let is_too_large = |level: &Texture| level.width().max(level.height()) > gpu.largest_texture();
    let levels = &mips.levels()[mips.levels().partition_point(is_too_large)..];
    let size = UVec2::from(levels[0].dimensions());
    let descriptor = Gpu::describe_texture("material texture", size, wgpu::TextureFormat::Rgba8Unorm);
    let texture =
        gpu.device.create_texture(&wgpu::TextureDescriptor { mip_level_count: levels.len() as u32, ..descriptor });
    for (mip_level, level) in (0..).zip(levels) {
        let row_bytes = 4 * level.width() as usize;
        let rows_a_part = PART_BYTES.div_ceil(row_bytes);
        for (y, part) in (0..).step_by(rows_a_part).zip(level.chunks(rows_a_part * row_bytes)) {
            let origin = wgpu::Origin3d { y, ..Default::default() };
            gpu.queue.write_texture(
                wgpu::TexelCopyTextureInfo { mip_level, origin, ..texture.as_image_copy() },
                part,
                wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes as u32), ..Default::default() },
                wgpu::Extent3d {
                    width: level.width(),
                    height: (part.len() / row_bytes) as u32,
                    depth_or_array_layers: 1,
                },
            );
            *staged_bytes += part.len();
            if *staged_bytes >= STAGED_BYTES {
                *staged_bytes = 0;
                // A failure here is the device's, which reports it by itself.
                _ = gpu.wait(Some(gpu.queue.submit([])));
            }
        }
    }
    texture.create_view(&Default::default())
}
