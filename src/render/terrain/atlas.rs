//! The texture that holds a clipmap's pages, taking in only those that are new.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use glam::UVec2;

use crate::render::gpu::Gpu;
use crate::terrain::shading::{Clipmap, PAGE_SIDE, Page};

pub(super) struct Atlas {
    pub view: wgpu::TextureView,
    clipmap: Weak<Clipmap>,
    slots: HashMap<UVec2, Weak<Page>>,
}

impl Atlas {
    pub fn new(gpu: &Gpu, size: UVec2, format: wgpu::TextureFormat) -> Self {
        let view = gpu
            .device
            .create_texture(&Gpu::describe_texture("clipmap atlas", size, format))
            .create_view(&Default::default());
        Self { view, clipmap: Weak::new(), slots: HashMap::new() }
    }

    /// Returns whether the texture was replaced.
    pub fn update(&mut self, gpu: &Gpu, pages: Option<&Arc<Clipmap>>) -> bool {
        let size = pages.map_or(UVec2::ONE, |pages| pages.atlas_size() * PAGE_SIDE);
        let old = self.view.texture();
        let is_replaced = size != UVec2::new(old.width(), old.height());
        if is_replaced {
            *self = Self::new(gpu, size, old.format());
        }
        if let Some(pages) = pages.filter(|pages| Arc::as_ptr(pages) != self.clipmap.as_ptr()) {
            self.clipmap = Arc::downgrade(pages);
            let is_new = |page: &&Arc<Page>| {
                self.slots.insert(page.slot, Arc::downgrade(page)).is_none_or(|old| old.as_ptr() != Arc::as_ptr(page))
            };
            let new: Vec<_> = pages.pages.iter().filter(is_new).collect();
            for (number, batch) in new.chunks(gpu.profile.pages_staged).enumerate() {
                if number > 0 {
                    gpu.queue.submit([]);
                    // A failure here is the device's, which reports it by itself.
                    _ = gpu.wait(None);
                }
                batch.iter().for_each(|page| self.write(gpu, page));
            }
        }
        is_replaced
    }

    fn write(&self, gpu: &Gpu, page: &Page) {
        let UVec2 { x, y } = page.slot * PAGE_SIDE;
        gpu.queue.write_texture(
            wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x, y, z: 0 }, ..self.view.texture().as_image_copy() },
            page.texels.as_flattened(),
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(PAGE_SIDE * 4), ..Default::default() },
            wgpu::Extent3d { width: PAGE_SIDE, height: PAGE_SIDE, depth_or_array_layers: 1 },
        );
    }
}
