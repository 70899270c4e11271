//! The textures that a frame is drawn into, and reading them back.

use glam::UVec2;
use image::RgbaImage;

use super::gpu::{Gpu, GpuError};

pub(super) const DEPTH_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    Picture {
        antialiased: bool,
    },
    /// Metres along the view axis to the nearest opaque face, at each pixel's centre.
    Depth,
}

impl Output {
    pub(super) fn format(self) -> wgpu::TextureFormat {
        if self == Self::Depth { wgpu::TextureFormat::R32Uint } else { wgpu::TextureFormat::Rgba8Unorm }
    }

    pub(super) fn samples(self) -> u32 {
        if self == (Self::Picture { antialiased: true }) { 4 } else { 1 }
    }
}

pub struct Target {
    pub size: UVec2,
    pub output: Output,
    /// The finished picture, as displayed.
    pub view: wgpu::TextureView,
    samples: Option<wgpu::TextureView>,
    depth: wgpu::TextureView,
}

impl Target {
    pub fn new(gpu: &Gpu, size: UVec2, output: Output) -> Self {
        use wgpu::TextureUsages as Usage;
        let make = |format, sample_count, usage: Usage| {
            let usage = usage | Usage::RENDER_ATTACHMENT;
            let descriptor = wgpu::TextureDescriptor { sample_count, usage, ..Gpu::describe_texture(size, format) };
            gpu.device.create_texture(&descriptor).create_view(&Default::default())
        };
        let (format, samples) = (output.format(), output.samples());
        Self {
            size,
            output,
            view: make(format, 1, Usage::TEXTURE_BINDING | Usage::COPY_SRC),
            samples: (samples > 1).then(|| make(format, samples, Usage::empty())),
            depth: make(DEPTH_FORMAT, samples, Usage::empty()),
        }
    }

    pub(super) fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        [is_first, is_last]: [bool; 2],
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) -> wgpu::RenderPass<'a> {
        use wgpu::{LoadOp, Operations, StoreOp};
        let store = |is_scratch: bool| if is_last && is_scratch { StoreOp::Discard } else { StoreOp::Store };
        let (colour, depth) = if is_first {
            (LoadOp::Clear(wgpu::Color::TRANSPARENT), LoadOp::Clear(0.0))
        } else {
            (LoadOp::Load, LoadOp::Load)
        };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: self.samples.as_ref().unwrap_or(&self.view),
                depth_slice: None,
                resolve_target: (is_last && self.samples.is_some()).then_some(&self.view),
                ops: Operations { load: colour, store: store(self.samples.is_some()) },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &self.depth,
                depth_ops: Some(Operations { load: depth, store: store(true) }),
                stencil_ops: None,
            }),
            timestamp_writes,
            ..Default::default()
        })
    }

    pub fn read_picture(&self, gpu: &Gpu) -> Result<RgbaImage, GpuError> {
        let mut picture = RgbaImage::new(self.size.x, self.size.y);
        self.read(gpu, &mut picture).map(|()| picture)
    }

    /// Row by row. Infinite for sky, and for what is beyond `far`.
    pub fn read_depth(&self, gpu: &Gpu, far: f64) -> Result<Vec<f32>, GpuError> {
        let mut depths = vec![0.0_f32; self.size.element_product() as usize];
        self.read(gpu, bytemuck::cast_slice_mut(&mut depths))?;
        depths
            .iter_mut()
            .filter(|depth| **depth == 0.0 || f64::from(**depth) > far)
            .for_each(|depth| *depth = f32::INFINITY);
        Ok(depths)
    }

    fn read(&self, gpu: &Gpu, bytes: &mut [u8]) -> Result<(), GpuError> {
        let (row, texture) = (self.size.x * 4, self.view.texture());
        let padded = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = gpu.empty_buffer(wgpu::BufferUsages::MAP_READ, padded as usize * self.size.y as usize);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(padded), ..Default::default() };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        gpu.queue.submit([encoder.finish()]);
        for (to, from) in bytes.chunks_mut(row as usize).zip(gpu.read(&buffer)?.chunks(padded as usize)) {
            to.copy_from_slice(&from[..row as usize]);
        }
        Ok(())
    }
}
