//! A texture that mirrors a set of pages, taking in only those that are new.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use glam::UVec2;

use super::gpu::Gpu;
use crate::terrain::shading::{Clipmap, PAGE_SIDE, Page};

/// On a software adapter, no more wait to be copied at once: their staging would double the memory.
const PAGES_STAGED: usize = 64;

pub(super) struct Atlas {
    pub view: wgpu::TextureView,
    mirrored: Weak<Clipmap>,
    slots: HashMap<UVec2, Weak<Page>>,
}

impl Atlas {
    pub fn new(gpu: &Gpu, size: UVec2, format: wgpu::TextureFormat) -> Self {
        let view = gpu.device.create_texture(&Gpu::describe_texture(size, format)).create_view(&Default::default());
        Self { view, mirrored: Weak::new(), slots: HashMap::new() }
    }

    /// Returns whether the texture was replaced.
    pub fn mirror(&mut self, gpu: &Gpu, pages: Option<&Arc<Clipmap>>) -> bool {
        let (size, old) = (pages.map_or(UVec2::ONE, |pages| pages.atlas_size() * PAGE_SIDE), self.view.texture());
        let is_replaced = size != UVec2::new(old.width(), old.height());
        if is_replaced {
            *self = Self::new(gpu, size, old.format());
        }
        if let Some(pages) = pages.filter(|pages| Arc::as_ptr(pages) != self.mirrored.as_ptr()) {
            self.mirrored = Arc::downgrade(pages);
            let is_new = |page: &&Arc<Page>| {
                self.slots.insert(page.slot, Arc::downgrade(page)).is_none_or(|old| old.as_ptr() != Arc::as_ptr(page))
            };
            let new: Vec<_> = pages.pages.iter().filter(is_new).collect();
            for (number, batch) in new.chunks(PAGES_STAGED).enumerate() {
                if number > 0 && gpu.is_software() {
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
