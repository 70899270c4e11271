//! Brings a texture of four bytes a texel back from the GPU.

use super::fault::GpuError;
use super::gpu::Gpu;

/// Keeps its buffer for the next time.
#[derive(Default)]
pub(super) struct Readback(Option<wgpu::Buffer>);

impl Readback {
    /// Waits for all the work submitted. Gives the bytes, which must be dropped before the next reading, and how many
    /// texels apart the rows start.
    pub fn read(&mut self, gpu: &Gpu, texture: &wgpu::Texture) -> Result<(wgpu::BufferView, usize), GpuError> {
        let row_bytes = (texture.width() * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let bytes = row_bytes as usize * texture.height() as usize;
        let kept = self.0.take().inspect(wgpu::Buffer::unmap).filter(|buffer| buffer.size() == bytes as u64);
        let buffer = kept.unwrap_or_else(|| gpu.empty_buffer("readback", wgpu::BufferUsages::MAP_READ, bytes));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
        let mut encoder = gpu.encoder("readback");
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        gpu.queue.submit([encoder.finish()]);
        let texels = gpu.read(&buffer)?;
        self.0 = Some(buffer);
        Ok((texels, row_bytes as usize / 4))
    }
}
