//! The textures that a frame is drawn into, and reading them back.

use glam::UVec2;
use image::RgbaImage;

use super::fault::GpuError;
use super::gpu::Gpu;
use super::readback::Readback;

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

/// Which of a target's textures a pass draws on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Canvas {
    Both,
    Depth,
    /// The depths can be read meanwhile. As a frame's last pass, it goes straight to the picture, with one sample.
    Colour,
}

/// One pass of a frame.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub canvas: Canvas,
    /// Whether an earlier pass drew colour, and depth.
    pub is_begun: [bool; 2],
    pub is_last: bool,
}

pub struct Target {
    pub size: UVec2,
    pub output: Output,
    /// The finished picture, as displayed.
    pub view: wgpu::TextureView,
    samples: Option<wgpu::TextureView>,
    pub(super) depth: wgpu::TextureView,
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
        let depth_usage = match (gpu.reads_depths, samples) {
            (false, _) => Usage::empty(),
            (true, 1) => Usage::TEXTURE_BINDING | Usage::COPY_SRC,
            (true, _) => Usage::TEXTURE_BINDING,
        };
        Self {
            size,
            output,
            view: make(format, 1, Usage::TEXTURE_BINDING | Usage::COPY_SRC),
            samples: (samples > 1).then(|| make(format, samples, Usage::empty())),
            depth: make(DEPTH_FORMAT, samples, depth_usage),
        }
    }

    pub(super) fn begin<'a>(
        &self,
        encoder: &'a mut wgpu::CommandEncoder,
        Turn { canvas, is_begun: [has_colour, has_depth], is_last }: Turn,
        timestamp_writes: Option<wgpu::RenderPassTimestampWrites>,
    ) -> wgpu::RenderPass<'a> {
        use wgpu::{LoadOp, Operations, StoreOp};
        let store = |is_scratch: bool| if is_last && is_scratch { StoreOp::Discard } else { StoreOp::Store };
        let samples = self.samples.as_ref().filter(|_| !(is_last && canvas == Canvas::Colour));
        let colour = wgpu::RenderPassColorAttachment {
            view: samples.unwrap_or(&self.view),
            depth_slice: None,
            resolve_target: (is_last && samples.is_some()).then_some(&self.view),
            ops: Operations {
                load: if has_colour { LoadOp::Load } else { LoadOp::Clear(wgpu::Color::TRANSPARENT) },
                store: store(samples.is_some()),
            },
        };
        let depth = wgpu::RenderPassDepthStencilAttachment {
            view: &self.depth,
            depth_ops: Some(Operations {
                load: if has_depth { LoadOp::Load } else { LoadOp::Clear(0.0) },
                store: store(true),
            }),
            stencil_ops: None,
        };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: (canvas != Canvas::Depth).then_some(Some(colour)).as_slice(),
            depth_stencil_attachment: (canvas != Canvas::Colour).then_some(depth),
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
        let (padded, stride) = Readback::default().read(gpu, self.view.texture())?;
        let rows = bytes.chunks_mut(self.size.x as usize * 4).zip(padded.chunks(stride * 4));
        rows.for_each(|(row, padded)| row.copy_from_slice(&padded[..row.len()]));
        Ok(())
    }
}
