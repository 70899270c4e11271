//! Times a frame on the GPU itself.

use std::time::Duration;

use wgpu::BufferUsages;

use super::fault::GpuError;
use super::gpu::Gpu;

const BYTES: usize = 2 * size_of::<u64>();

pub struct Clock {
    stamps: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

impl Clock {
    /// `None` if the adapter has no timestamp queries.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            stamps: gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: Some("frame timestamps"),
                ty: wgpu::QueryType::Timestamp,
                count: 2,
            }),
            resolved: gpu.empty_buffer("frame timestamps", BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, BYTES),
            readable: gpu.empty_buffer("frame timestamps", BufferUsages::MAP_READ, BYTES),
        })
    }

    /// For a pass that is a frame's first, its last, both or neither.
    pub(super) fn writes(&self, is_first: bool, is_last: bool) -> Option<wgpu::RenderPassTimestampWrites<'_>> {
        (is_first || is_last).then_some(wgpu::RenderPassTimestampWrites {
            query_set: &self.stamps,
            beginning_of_pass_write_index: is_first.then_some(0),
            end_of_pass_write_index: is_last.then_some(1),
        })
    }

    /// Waits for the last frame that was drawn with this clock.
    pub fn read(&self, gpu: &Gpu) -> Result<Duration, GpuError> {
        let mut encoder = gpu.encoder("frame timestamps");
        encoder.resolve_query_set(&self.stamps, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, None);
        gpu.queue.submit([encoder.finish()]);
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&gpu.read(&self.readable)?);
        self.readable.unmap();
        Ok(Duration::from_nanos(end.saturating_sub(start)).mul_f32(gpu.queue.get_timestamp_period()))
    }
}
