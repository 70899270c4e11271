//! The terrain as it is being shown: asks the worker for what the view needs, and fades it in.

use std::sync::Arc;
use std::time::Duration;

use glam::DVec3;

use super::builder::{Answer, Request, Shading};
use super::fade::Fade;
use super::ground::Ground;
use super::ground_view::GroundView;
use super::wake::Wake;
use super::worker::Worker;

pub(super) struct Landscape {
    pub ground: Arc<Ground>,
    worker: Worker,
    asked: Option<Request>,
    answer: Option<Answer>,
    fade: Fade,
    /// How long the worker's last pass took.
    pub update_time: Duration,
}

impl Landscape {
    pub fn new(ground: Arc<Ground>, wake: Wake) -> Self {
        let worker = Worker::start(ground.clone(), wake);
        Self { ground, worker, asked: None, answer: None, fade: Fade::default(), update_time: Duration::ZERO }
    }

    /// Returns whether there is something new to draw. `blend` is the share of a fade that has passed;
    /// with none given, this waits until the request is met.
    pub fn update(&mut self, request: Request, blend: Option<f32>) -> Result<bool, String> {
        // Where a tile may be slow to come, a rough first answer is better than an empty window.
        let is_first = self.answer.is_none() && blend.is_some() && self.ground.terrain.is_paged();
        let request = if is_first {
            self.asked.unwrap_or(Request { focal_length: request.focal_length / 8.0, ..request })
        } else {
            request
        };
        if self.asked.replace(request) != Some(request) {
            self.worker.ask(request);
        }
        let mut changed = self.is_fading();
        while !self.is_answered() && (blend.is_none() || self.fade.has_room()) {
            let Some(reply) = self.worker.reply(blend.is_none())? else { break };
            self.fade.start(reply.patches);
            (self.answer, self.update_time, changed) = (Some(reply.answer), reply.took, true);
        }
        self.fade.advance(blend.unwrap_or(1.0));
        if is_first && self.answer.is_some() {
            self.asked = None;
        }
        Ok(changed)
    }

    fn is_answered(&self) -> bool {
        self.asked.is_some() && self.asked == self.answer.as_ref().map(|answer| answer.request)
    }

    pub fn is_fading(&self) -> bool {
        !self.fade.is_done()
    }

    /// Whether another update would do something at once.
    pub fn is_busy(&self) -> bool {
        self.is_fading() || self.asked.is_none()
    }

    /// Whether what is shown is final for the last request.
    pub fn is_settled(&self) -> bool {
        self.is_answered() && !self.is_fading()
    }

    pub fn shading(&self) -> Option<Shading> {
        self.answer.as_ref().map(|answer| answer.shading.clone())
    }

    /// What the pixel error of the mesh shown was multiplied by.
    pub fn coarseness(&self) -> f64 {
        self.answer.as_ref().map_or(1.0, |answer| answer.request.coarseness * answer.thrift)
    }

    /// The pixel error, if the budget has raised it.
    pub fn error_reached(&self) -> Option<f64> {
        let answer = self.answer.as_ref().filter(|answer| answer.thrift > 1.0)?;
        Some(answer.request.detail.coarsened(self.coarseness()).pixel_error)
    }

    pub fn around(&self, eye: DVec3, exaggeration: f64) -> GroundView<'_> {
        GroundView { fade: &self.fade, scale: self.ground.terrain.grid.scale(exaggeration), eye }
    }
}
