//! A frame's draws, listed first and then submitted.
//!
//! A software adapter keeps some hundreds of bytes for every triangle until its pass is finished. So
//! there a very large frame goes in several passes, one at a time, which costs some speed.

use std::ops::Range;

use super::clock::Clock;
use super::gpu::Gpu;
use super::pipeline::Stroke;
use super::target::{Canvas, Target, Turn};
use crate::config::Draw;

/// On a software adapter, a frame with more indices than the first goes in passes of the second.
const LARGE_FRAME: usize = 3 * 400_000;
const BATCH: u32 = 3 * 100_000;

/// Cuts `items` into lots, each ending with the item that brings its sizes up to `enough`.
pub(super) fn in_lots<T>(items: &[T], enough: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let mut total = 0;
    items.split_inclusive(move |item| {
        total += size(item);
        (total >= enough).then(|| total = 0).is_some()
    })
}

/// What some draws in a row have in common, besides the globals.
#[derive(Clone)]
pub(super) struct State {
    pub pipeline: wgpu::RenderPipeline,
    /// The shader's own, then the depths drawn so far.
    pub bindings: [Option<wgpu::BindGroup>; 2],
    /// Vertices, then instances.
    pub buffers: [Option<wgpu::Buffer>; 2],
    /// With where in the buffer they start.
    pub indices: Option<(wgpu::Buffer, u64, wgpu::IndexFormat)>,
}

impl State {
    pub fn bare(pipeline: &wgpu::RenderPipeline) -> Self {
        Self { pipeline: pipeline.clone(), bindings: [None, None], buffers: [None, None], indices: None }
    }

    /// Sets what differs from `before`.
    fn apply(&self, pass: &mut wgpu::RenderPass, before: Option<&Self>) {
        if before.is_none_or(|before| (&before.pipeline, &before.bindings) != (&self.pipeline, &self.bindings)) {
            pass.set_pipeline(&self.pipeline);
            (1..).zip(&self.bindings).for_each(|(group, bindings)| pass.set_bind_group(group, bindings.as_ref(), &[]));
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
    pub target: &'a Target,
    pub globals: &'a wgpu::BindGroup,
    clock: Option<&'a Clock>,
    /// Ended, and not yet submitted.
    passes: Vec<wgpu::CommandBuffer>,
    /// Of all the passes ended.
    pub draw_calls: u32,
    is_begun: [bool; 2],
    states: Vec<State>,
    calls: Vec<Call>,
}

impl<'a> Recording<'a> {
    pub fn new(gpu: &'a Gpu, target: &'a Target, globals: &'a wgpu::BindGroup, clock: Option<&'a Clock>) -> Self {
        Self {
            gpu,
            target,
            globals,
            clock,
            passes: Vec::new(),
            draw_calls: 0,
            is_begun: [false; 2],
            states: Vec::new(),
            calls: Vec::new(),
        }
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
    fn batches<'c>(&self, calls: &'c [Call]) -> Vec<&'c [Call]> {
        if !self.gpu.is_software() || calls.iter().map(|call| call.range.len()).sum::<usize>() <= LARGE_FRAME {
            return vec![calls];
        }
        in_lots(calls, BATCH as usize, |call| call.range.len()).collect()
    }

    /// Makes a pass of what has been listed, and leaves the target open for more.
    pub fn end_pass(&mut self, canvas: Canvas) {
        self.close(canvas, false);
    }

    /// Submits all the rest, and returns the number of draw calls in the frame.
    pub fn finish(mut self, canvas: Canvas) -> u32 {
        self.close(canvas, true);
        self.submit();
        self.draw_calls
    }

    /// The passes that have been ended.
    pub fn submit(&mut self) -> wgpu::SubmissionIndex {
        self.gpu.queue.submit(self.passes.drain(..))
    }

    fn close(&mut self, canvas: Canvas, ends_frame: bool) {
        let calls = std::mem::take(&mut self.calls);
        let batches = self.batches(&calls);
        for (number, batch) in (1..).zip(&batches) {
            let under_way = (number > 1).then(|| self.submit());
            let turn = Turn { canvas, is_begun: self.is_begun, is_last: ends_frame && number == batches.len() };
            self.passes.push(self.encode(batch, turn));
            self.is_begun = [self.is_begun[0] || canvas != Canvas::Depth, self.is_begun[1] || canvas != Canvas::Colour];
            if under_way.is_some() {
                // A failure here is the device's, which reports it by itself.
                _ = self.gpu.wait(under_way);
            }
        }
        self.draw_calls += calls.len() as u32;
    }

    fn encode(&self, calls: &[Call], turn: Turn) -> wgpu::CommandBuffer {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let stamps = self.clock.and_then(|clock| clock.writes([turn.is_begun == [false; 2], turn.is_last]));
        let mut pass = self.target.begin(&mut encoder, turn, stamps);
        pass.set_bind_group(0, self.globals, &[]);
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
        encoder.finish()
    }
}
