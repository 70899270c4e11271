//! Brings a texture of four bytes a texel back from the GPU.

use super::fault::GpuError;
use super::gpu::Gpu;

/// Keeps its buffer for the next time.
#[derive(Default)]
pub(super) struct Readback(Option<wgpu::Buffer>);

impl Readback {
    /// Waits for all the work submitted. `take` is given the texels, and how far apart their rows start.
    pub fn read<Texel: bytemuck::Pod, T>(
        &mut self,
        gpu: &Gpu,
        texture: &wgpu::Texture,
        take: impl FnOnce(&[Texel], usize) -> T,
    ) -> Result<T, GpuError> {
        let row_bytes = (texture.width() * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes = row_bytes as usize * texture.height() as usize;
        let kept = self.0.take().filter(|buffer| buffer.size() == bytes as u64);
        let buffer = kept.unwrap_or_else(|| gpu.empty_buffer(wgpu::BufferUsages::MAP_READ, bytes));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        gpu.queue.submit([encoder.finish()]);
        let taken = take(bytemuck::cast_slice(&gpu.read(&buffer)?), row_bytes as usize / size_of::<Texel>());
        self.0.insert(buffer).unmap();
        Ok(taken)
    }
}
