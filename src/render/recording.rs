//! A frame's draws, listed first and then submitted.
//!
//! A software adapter keeps some hundreds of bytes for every triangle until its pass is finished. So
//! there a very large frame goes in several passes, one at a time, which costs some speed.

use std::ops::Range;

use super::clock::Clock;
use super::gpu::Gpu;
use super::pipeline::Stroke;
use super::target::{Output, Target};
use crate::world::settings::Draw;

/// On a software adapter, a frame with more indices than the first goes in passes of the second.
const LARGE_FRAME: usize = 3 * 400_000;
const BATCH: u32 = 3 * 100_000;

/// What some draws in a row have in common, besides the globals.
#[derive(Clone)]
pub(super) struct State {
    pub pipeline: wgpu::RenderPipeline,
    pub bindings: Option<wgpu::BindGroup>,
    /// Vertices, then instances.
    pub buffers: [Option<wgpu::Buffer>; 2],
    /// With where in the buffer they start.
    pub indices: Option<(wgpu::Buffer, u64, wgpu::IndexFormat)>,
}

impl State {
    pub fn bare(pipeline: &wgpu::RenderPipeline) -> Self {
        Self { pipeline: pipeline.clone(), bindings: None, buffers: [None, None], indices: None }
    }

    /// Sets what differs from `before`.
    fn apply(&self, pass: &mut wgpu::RenderPass, before: Option<&Self>) {
        if before.is_none_or(|before| (&before.pipeline, &before.bindings) != (&self.pipeline, &self.bindings)) {
            pass.set_pipeline(&self.pipeline);
            pass.set_bind_group(1, self.bindings.as_ref(), &[]);
        }
        for (slot, buffer) in self.buffers.iter().enumerate() {
            if let Some(buffer) =
                buffer.as_ref().filter(|_| before.is_none_or(|before| before.buffers[slot] != *buffer))
            {
                pass.set_vertex_buffer(slot as u32, buffer.slice(..));
            }
        }
        if let Some((buffer, start, format)) = &self.indices {
            pass.set_index_buffer(buffer.slice(*start..), *format);
        }
    }
}

struct Call {
    state: usize,
    /// Of indices, or of vertices where the state has none.
    range: Range<u32>,
    instance: u32,
}

pub(super) struct Recording<'a> {
    pub gpu: &'a Gpu,
    pub output: Output,
    states: Vec<State>,
    calls: Vec<Call>,
}

impl<'a> Recording<'a> {
    pub fn new(gpu: &'a Gpu, output: Output) -> Self {
        Self { gpu, output, states: Vec::new(), calls: Vec::new() }
    }

    /// For the draws that follow.
    pub fn set(&mut self, state: State) {
        self.states.push(state);
    }

    pub fn draw_vertices(&mut self, count: u32) {
        self.push(0..count, 0);
    }

    pub fn draw(&mut self, stroke: Stroke, triangles: Range<u32>, instance: u32) {
        let each = if stroke.draw == Draw::Wireframe { 6 } else { 3 };
        let (indices, most) =
            (triangles.start * each..triangles.end * each, if self.gpu.is_software() { BATCH } else { u32::MAX });
        for start in indices.clone().step_by(most as usize) {
            self.push(start..indices.end.min(start.saturating_add(most)), instance);
        }
    }

    fn push(&mut self, range: Range<u32>, instance: u32) {
        self.calls.push(Call { state: self.states.len() - 1, range, instance });
    }

    /// The calls of each pass. There is always one, since it clears the target.
    fn batches(&self) -> Vec<&[Call]> {
        if !self.gpu.is_software() || self.calls.iter().map(|call| call.range.len()).sum::<usize>() <= LARGE_FRAME {
            return vec![&self.calls];
        }
        let mut indices = 0;
        let is_full = |call: &Call| {
            indices += call.range.len();
            (indices >= BATCH as usize).then(|| indices = 0).is_some()
        };
        self.calls.split_inclusive(is_full).collect()
    }

    /// Returns the number of draw calls.
    pub fn submit(self, target: &Target, globals: &wgpu::BindGroup, clock: Option<&Clock>) -> u32 {
        let (batches, mut under_way) = (self.batches(), None);
        for (number, calls) in batches.iter().enumerate() {
            let ends = [number == 0, number + 1 == batches.len()];
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            let mut pass = target.begin(&mut encoder, ends, clock.and_then(|clock| clock.writes(ends)));
            pass.set_bind_group(0, globals, &[]);
            let mut before = None;
            for calls in calls.chunk_by(|a, b| a.state == b.state) {
                let state = &self.states[calls[0].state];
                state.apply(&mut pass, before.replace(state));
                for &Call { ref range, instance, .. } in calls {
                    match state.indices {
                        Some(_) => pass.draw_indexed(range.clone(), 0, instance..instance + 1),
                        None => pass.draw(range.clone(), 0..1),
                    }
                }
            }
            drop(pass);
            if let submission_index @ Some(_) = under_way.take() {
                // A failure here is the device's, which reports it by itself.
                _ = self.gpu.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
            }
            under_way = Some(self.gpu.queue.submit([encoder.finish()]));
        }
        self.calls.len() as u32
    }
}
