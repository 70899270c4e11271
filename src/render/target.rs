//! The textures that a frame is drawn into, and reading them back.

use std::sync::OnceLock;

use glam::UVec2;
use image::RgbaImage;
use wgpu::TextureUsages as Usage;

use super::fault::GpuError;
use super::gpu::Gpu;
use super::readback::Readback;

pub(super) fn depth_format(has_stencil: bool) -> wgpu::TextureFormat {
    if has_stencil { wgpu::TextureFormat::Depth32FloatStencil8 } else { wgpu::TextureFormat::Depth32Float }
}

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

    pub(super) fn has_stencil(self, gpu: &Gpu) -> bool {
        gpu.uses_stencil && self != Self::Depth
    }

    pub(super) fn samples(self) -> u32 {
        if self == (Self::Picture { antialiased: true }) { 4 } else { 1 }
    }
}

pub(super) fn attachment(
    gpu: &Gpu,
    label: &str,
    size: UVec2,
    format: wgpu::TextureFormat,
    sample_count: u32,
    usage: Usage,
) -> wgpu::TextureView {
    let usage = usage | Usage::RENDER_ATTACHMENT;
    let descriptor = wgpu::TextureDescriptor { sample_count, usage, ..Gpu::describe_texture(label, size, format) };
    gpu.device.create_texture(&descriptor).create_view(&Default::default())
}

pub struct Target {
    pub size: UVec2,
    pub output: Output,
    /// The finished picture, as displayed.
    pub view: wgpu::TextureView,
    pub(super) samples: Option<wgpu::TextureView>,
    /// With no stencil, and with one. Each is made when it is first needed.
    depths: [OnceLock<wgpu::TextureView>; 2],
}

impl Target {
    pub fn new(gpu: &Gpu, size: UVec2, output: Output) -> Self {
        let (format, samples) = (output.format(), output.samples());
        Self {
            size,
            output,
            view: attachment(gpu, "picture", size, format, 1, Usage::TEXTURE_BINDING | Usage::COPY_SRC),
            samples: (samples > 1).then(|| attachment(gpu, "picture samples", size, format, samples, Usage::empty())),
            depths: Default::default(),
        }
    }

    /// For a pass that draws nothing but depths.
    pub(super) fn of_depths(depths: wgpu::TextureView) -> Self {
        let size = UVec2::new(depths.texture().width(), depths.texture().height());
        Self {
            size,
            output: Output::Depth,
            view: depths.clone(),
            samples: None,
            depths: [depths.into(), OnceLock::new()],
        }
    }

    /// As the view that is being drawn needs them.
    pub(super) fn depths(&self, gpu: &Gpu) -> &wgpu::TextureView {
        let (has_stencil, samples) = (self.output.has_stencil(gpu), self.output.samples());
        self.depths[usize::from(has_stencil)].get_or_init(|| {
            let usage = match (gpu.profile.reads_depths, samples) {
                (false, _) => Usage::empty(),
                (true, 1) => Usage::TEXTURE_BINDING | Usage::COPY_SRC,
                (true, _) => Usage::TEXTURE_BINDING,
            };
            attachment(gpu, "depths", self.size, depth_format(has_stencil), samples, usage)
        })
    }

    pub fn read_picture(&self, gpu: &Gpu) -> Result<RgbaImage, GpuError> {
        let mut picture = RgbaImage::new(self.size.x, self.size.y);
        self.read(gpu, &mut picture)?;
        // Colours are drawn premultiplied, and stored straight.
        for pixel in picture.pixels_mut().filter(|pixel| !matches!(pixel[3], 0 | u8::MAX)) {
            let alpha = u16::from(pixel[3]);
            pixel.0[..3]
                .iter_mut()
                .for_each(|level| *level = ((u16::from(*level) * 255 + alpha / 2) / alpha).min(255) as u8);
        }
        Ok(picture)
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
