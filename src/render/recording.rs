//! One view's draws, listed pass by pass and then submitted.

use std::ops::Range;

use super::clock::Clock;
use super::gpu::Gpu;
use super::pass::{Attachments, RenderPass};
use super::pipeline::PolygonMode;
use super::target::{Output, Target};

/// Cuts `items` into batches, each ending with the item that brings its sizes up to `enough`.
pub(super) fn batches<T>(items: &[T], enough: usize, size: impl Fn(&T) -> usize) -> impl Iterator<Item = &[T]> {
    let mut total = 0;
    items.split_inclusive(move |item| {
        total += size(item);
        let is_full = total >= enough;
        if is_full {
            total = 0;
        }
        is_full
    })
}

/// What some draws in a row have in common, besides the globals.
#[derive(Clone)]
pub(super) struct DrawState {
    pub pipeline: wgpu::RenderPipeline,
    /// Groups 1 and 2.
    pub bindings: [Option<wgpu::BindGroup>; 2],
    /// Vertices, then instances.
    pub buffers: [Option<wgpu::Buffer>; 2],
    /// With where in the buffer they start.
    pub indices: Option<(wgpu::Buffer, u64, wgpu::IndexFormat)>,
}

impl DrawState {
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
            if let Some(own) = buffer
                && before.is_none_or(|before| before.buffers[slot] != *buffer)
            {
                pass.set_vertex_buffer(slot as u32, own.slice(..));
            }
        }
        if let Some((buffer, start, format)) = &self.indices
            && before.is_none_or(|before| before.indices != self.indices)
        {
            pass.set_index_buffer(buffer.slice(*start..), *format);
        }
    }
}

struct DrawCall {
    state: usize,
    stencil: u32,
    /// Of indices, or of vertices where the state has none.
    range: Range<u32>,
    instances: Range<u32>,
}

impl DrawCall {
    fn size(&self) -> usize {
        self.range.len() * self.instances.len()
    }
}

pub(super) struct Recording<'a> {
    pub gpu: &'a Gpu,
    pub target: &'a Target,
    pub globals: &'a wgpu::BindGroup,
    /// How many pixels the picture is shifted by, right and down.
    pub jitter: glam::Vec2,
    /// What the draws that follow write to any stencil, or look for in it.
    pub stencil: u32,
    clock: Option<&'a Clock>,
    /// The one that is being listed.
    pass: Option<RenderPass>,
    states: Vec<DrawState>,
    calls: Vec<DrawCall>,
    /// Encoded, and not yet submitted.
    encoded: Vec<wgpu::CommandBuffer>,
    pub draw_calls: u32,
    /// Whether an earlier pass drew there, so that the next must not clear it.
    has_colour: bool,
    has_depth: bool,
}

impl<'a> Recording<'a> {
    pub fn new(gpu: &'a Gpu, target: &'a Target, globals: &'a wgpu::BindGroup, clock: Option<&'a Clock>) -> Self {
        let (states, calls, encoded) = Default::default();
        Self {
            gpu,
            target,
            globals,
            jitter: glam::Vec2::ZERO,
            stencil: 0,
            clock,
            pass: None,
            states,
            calls,
            encoded,
            draw_calls: 0,
            has_colour: false,
            has_depth: false,
        }
    }

    /// Ends any pass before.
    pub fn begin(&mut self, pass: RenderPass) {
        self.encode_listed(false);
        self.pass = Some(pass);
    }

    /// What the pass draws to.
    pub fn output(&self) -> Output {
        match (self.pass.map(|pass| pass.attachments), self.target.output) {
            (Some(Attachments::Picture), Output::Picture { .. }) => Output::Picture { antialiased: false },
            (_, output) => output,
        }
    }

    /// For the draws that follow.
    pub fn set(&mut self, state: DrawState) {
        self.states.push(state);
    }

    pub fn draw_vertices(&mut self, count: u32) {
        self.push(0..count, 0..1);
    }

    /// A strip of four vertices for each instance, in as many calls as it takes for each to fit in a pass.
    pub fn draw_quads(&mut self, instances: Range<u32>) {
        let most = self.gpu.profile.pass_indices[1] / 4;
        for start in instances.clone().step_by(most as usize) {
            self.push(0..4, start..instances.end.min(start.saturating_add(most)));
        }
    }

    /// In as many calls as it takes for each to fit in a pass.
    pub fn draw(&mut self, mode: PolygonMode, triangles: Range<u32>, instances: Range<u32>) {
        let cut = |range: Range<u32>, most: u32| {
            range.clone().step_by(most as usize).map(move |start| start..range.end.min(start.saturating_add(most)))
        };
        let (each, [_, most]) = (mode.indices_a_triangle(), self.gpu.profile.pass_indices);
        for indices in cut(triangles.start * each..triangles.end * each, most) {
            cut(instances.clone(), most / indices.len() as u32).for_each(|copies| self.push(indices.clone(), copies));
        }
    }

    fn push(&mut self, range: Range<u32>, instances: Range<u32>) {
        self.calls.push(DrawCall { state: self.states.len() - 1, stencil: self.stencil, range, instances });
    }

    /// Submits what has been listed, and goes on in the same pass.
    pub fn flush(&mut self) {
        self.encode_listed(false);
        self.submit();
    }

    /// Submits all the rest, and returns the number of draw calls.
    pub fn finish(&mut self) -> u32 {
        self.encode_listed(true);
        self.submit();
        self.draw_calls
    }

    fn submit(&mut self) -> wgpu::SubmissionIndex {
        self.gpu.queue.submit(self.encoded.drain(..))
    }

    /// A pass with no calls is encoded too, since it may have to clear or to resolve the target.
    fn encode_listed(&mut self, ends_view: bool) {
        let Some(pass) = self.pass else { return };
        let calls = std::mem::take(&mut self.calls);
        let [large, enough] = self.gpu.profile.pass_indices.map(|indices| indices as usize);
        let is_large = calls.iter().map(DrawCall::size).sum::<usize>() > large;
        let parts = if is_large { batches(&calls, enough, DrawCall::size).collect() } else { vec![&calls[..]] };
        for (number, calls) in (1..).zip(&parts) {
            // Each part is encoded while the one before is drawn.
            let under_way = if number > 1 { Some(self.submit()) } else { None };
            self.encode(pass, calls, ends_view && number == parts.len());
            if under_way.is_some() {
                // A failure here is the device's, which reports it by itself.
                _ = self.gpu.wait(under_way);
            }
        }
        self.draw_calls += calls.len() as u32;
    }

    fn encode(&mut self, pass: RenderPass, calls: &[DrawCall], is_last: bool) {
        let mut encoder = self.gpu.encoder(pass.name);
        let mut open = self.open(&mut encoder, pass, is_last);
        open.set_bind_group(0, self.globals, &[]);
        let mut before = None;
        for calls in calls.chunk_by(|a, b| a.state == b.state) {
            let state = &self.states[calls[0].state];
            state.apply(&mut open, before.replace(state));
            open.set_stencil_reference(calls[0].stencil);
            for DrawCall { range, instances, .. } in calls {
                match state.indices {
                    Some(_) => open.draw_indexed(range.clone(), 0, instances.clone()),
                    None => open.draw(range.clone(), instances.clone()),
                }
            }
        }
        drop(open);
        self.encoded.push(encoder.finish());
        self.has_colour |= pass.attachments.has_colour();
        self.has_depth |= pass.attachments.has_depth();
    }

    /// The last pass resolves the samples, and keeps nothing but the picture.
    fn open<'e>(&self, encoder: &'e mut wgpu::CommandEncoder, pass: RenderPass, is_last: bool) -> wgpu::RenderPass<'e> {
        use wgpu::{LoadOp, Operations, StoreOp};
        let (target, is_first) = (self.target, !self.has_colour && !self.has_depth);
        let samples = if pass.attachments == Attachments::Picture { None } else { target.samples.as_ref() };
        let resolves = is_last && samples.is_some();
        let colour = wgpu::RenderPassColorAttachment {
            view: samples.unwrap_or(&target.view),
            depth_slice: None,
            resolve_target: resolves.then_some(&target.view),
            ops: Operations {
                load: if self.has_colour { LoadOp::Load } else { LoadOp::Clear(wgpu::Color::TRANSPARENT) },
                store: if resolves { StoreOp::Discard } else { StoreOp::Store },
            },
        };
        let writes_depth = pass.attachments != Attachments::ColourOverDepth;
        let store = if is_last { StoreOp::Discard } else { StoreOp::Store };
        let depth = || wgpu::RenderPassDepthStencilAttachment {
            view: target.depths(self.gpu),
            depth_ops: writes_depth
                .then_some(Operations { load: if self.has_depth { LoadOp::Load } else { LoadOp::Clear(0.0) }, store }),
            stencil_ops: (writes_depth && target.output.has_stencil(self.gpu))
                .then_some(Operations { load: if self.has_depth { LoadOp::Load } else { LoadOp::Clear(0) }, store }),
        };
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(pass.name),
            color_attachments: pass.attachments.has_colour().then_some(Some(colour)).as_slice(),
            depth_stencil_attachment: pass.attachments.has_depth().then(depth),
            timestamp_writes: self.clock.and_then(|clock| clock.writes(is_first, is_last)),
            ..Default::default()
        })
    }
}
