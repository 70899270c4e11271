//! The terrain as it is being shown: asks the worker for what the view needs, and fades it in.

use std::sync::Arc;
use std::time::Duration;

use glam::Vec3;

use super::fade::{Fade, ShownPatch};
use super::ground::Ground;
use super::worker::{Request, Shading, Wake, Worker};
use crate::geometry::{Aabb, Containment};
use crate::world::View;

pub(super) struct Landscape {
    pub ground: Arc<Ground>,
    worker: Worker,
    asked: Option<Request>,
    answered: Option<Request>,
    fade: Fade,
    pub shading: Option<Shading>,
    /// How long the worker's last pass took.
    pub update_time: Duration,
}

impl Landscape {
    pub fn new(ground: Arc<Ground>, wake: Wake) -> Self {
        let worker = Worker::start(ground.clone(), wake);
        Self {
            ground,
            worker,
            asked: None,
            answered: None,
            fade: Fade::default(),
            shading: None,
            update_time: Duration::ZERO,
        }
    }

    /// Returns whether there is something new to draw. `blend` is the share of a fade that has passed;
    /// with none given, this waits until the request is met.
    pub fn update(&mut self, request: Request, blend: Option<f32>) -> Result<bool, String> {
        if self.asked.replace(request) != Some(request) {
            self.worker.ask(request);
        }
        let mut changed = !self.fade.is_done();
        while self.answered != self.asked && (blend.is_none() || self.fade.has_room()) {
            let Some(reply) = self.worker.reply(blend.is_none())? else { break };
            self.fade.start(reply.patches);
            (self.answered, self.shading, self.update_time) = (Some(reply.request), Some(reply.shading), reply.took);
            changed = true;
        }
        self.fade.advance(blend.unwrap_or(1.0));
        Ok(changed)
    }

    pub fn is_fading(&self) -> bool {
        !self.fade.is_done()
    }

    /// Whether what is shown is final for the last request.
    pub fn is_settled(&self) -> bool {
        self.asked == self.answered && self.fade.is_done()
    }

    /// The patches that `view` can see, or all of them, nearest first, and how many were tested.
    pub fn cull(&self, view: &View, exaggeration: f64, keep_all: bool) -> (Vec<ShownPatch>, u32) {
        let (frustum, scale) = (view.frustum(view.camera.eye), self.ground.terrain.grid.scale(exaggeration));
        let from_eye = |corner: Vec3| (corner.as_dvec3() * scale - view.camera.eye).as_vec3();
        let mut tested = 0;
        let mut seen: Vec<_> = (self.fade.patches())
            .map(|shown| (Aabb { min: from_eye(shown.patch.bounds.min), max: from_eye(shown.patch.bounds.max) }, shown))
            .filter(|&(bounds, _)| {
                tested += u32::from(!keep_all);
                keep_all || frustum.test_box(bounds, frustum.all_planes()) != Containment::Outside
            })
            .collect();
        let nearness = |(bounds, shown): &(Aabb, &ShownPatch)| {
            (shown.patch.tile.level, bounds.distance_squared(Vec3::ZERO).to_bits())
        };
        seen.sort_by_key(nearness);
        (seen.into_iter().map(|(_, shown)| shown.clone()).collect(), tested)
    }
}
