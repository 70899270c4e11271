//! The model as it is being shown: runs the culling mode in force, and lists what to draw.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use glam::Vec3;

use super::background::Background;
use super::camera::View;
use super::frame::{Part, Run, Sketch};
use super::model::Model;
use super::overlays;
use super::settings::{Culling, Settings};
use crate::geometry::Aabb;
use crate::scene::{Pass, Scene};
use crate::visibility::Visible;
use crate::visibility::indoor::{Rooms, Scratch, Viewpoint};
use crate::visibility::tree::{Trace, Tree};

/// Ranges beyond this many are joined, hidden triangles and all.
const MAX_DRAWS: usize = 1024;
/// After portals have failed to pay, `auto` tries them again this many frames later.
const RETRY_FRAMES: u32 = 20;

pub(super) struct Stage {
    pub model: Arc<Model>,
    pub background: Option<Background>,
    visible: Visible,
    through_portals: Visible,
    scratch: Scratch,
    trace: Trace,
    frames_until_retry: u32,
}

/// What one view needs to know besides the model.
pub(super) struct Query<'a> {
    pub view: &'a View,
    pub settings: &'a Settings,
    /// What drawing a triangle costs, for `auto` to weigh against the cost of finding it hidden.
    pub triangle_seconds: f64,
    pub terrain_triangles: usize,
    /// Whether the terrain may reach into a box around the eye.
    pub may_hold_terrain: &'a dyn Fn(Aabb) -> bool,
}

pub(super) struct Choice {
    pub culling: Culling,
    pub sees_terrain: bool,
    pub parts: Vec<Part>,
    pub nodes_tested: u32,
    pub leaves_drawn: u32,
}

impl Stage {
    pub fn new(model: Arc<Model>) -> Self {
        Self {
            model,
            background: None,
            visible: Visible::default(),
            through_portals: Visible::default(),
            scratch: Scratch::default(),
            trace: Trace::default(),
            frames_until_retry: 0,
        }
    }

    /// A mode whose structure is not built yet falls back on the octree.
    pub fn choose(&mut self, query: &Query, sketch: &mut Sketch) -> Choice {
        let (model, options) = (self.model.clone(), &query.settings.scene);
        let origin = model.origin(query.settings.look.exaggeration);
        let (frustum, camera) = (query.view.frustum(origin), query.view.camera);
        let viewpoint = Viewpoint {
            eye: (camera.eye - origin).as_vec3(),
            world_from_view: camera.world_from_view().as_quat(),
            lens: query.view.lens(),
        };
        let (mut culling, mut sees_terrain, mut runs) = (options.culling, true, None);
        match (culling, model.bsp(), model.rooms()) {
            (Culling::None, ..) => {
                self.visible.clear();
                self.visible.push(model.scene.all_triangles());
            }
            (Culling::Bsp, Some(bsp), _) => bsp.cull(&frustum, viewpoint.eye, &mut self.visible),
            (Culling::Portal, _, Some(rooms)) => {
                sees_terrain = self.look_through_portals(rooms, viewpoint, query);
                std::mem::swap(&mut self.visible, &mut self.through_portals);
            }
            (wanted, _, rooms) => {
                culling = if wanted == Culling::Quadtree { wanted } else { Culling::Octree };
                let tree: &Tree = if wanted == Culling::Quadtree { model.quadtree() } else { model.octree() };
                if options.overlay || options.explode > 0.0 {
                    tree.trace(&frustum, query.settings.tree.depth, &mut self.visible, &mut self.trace);
                    runs = (options.explode > 0.0).then(|| self.exploded(options.explode));
                } else {
                    tree.cull(&frustum, query.settings.tree.depth, &mut self.visible);
                }
                if let Some(seen) = rooms
                    .filter(|_| wanted == Culling::Auto && runs.is_none())
                    .and_then(|rooms| self.try_portals(rooms, viewpoint, query))
                {
                    (culling, sees_terrain) = (Culling::Portal, seen);
                }
            }
        }
        if options.overlay {
            match (culling, model.bsp(), model.rooms()) {
                (Culling::Bsp, Some(bsp), _) => overlays::planes(sketch, origin, &bsp.dividers(options.planes_shown)),
                (Culling::Portal, _, Some(rooms)) => {
                    overlays::portals(sketch, origin, camera.eye, &rooms.trace(&model.scene, viewpoint))
                }
                (Culling::None, ..) => {}
                _ => overlays::nodes(sketch, origin, &self.trace, options.explode),
            }
        }
        self.visible.limit_draws(MAX_DRAWS);
        let runs = runs.unwrap_or_else(|| {
            runs_of(&model.scene, &self.visible, (culling != Culling::Bsp).then_some(viewpoint.eye))
        });
        let parts = vec![Part { scene: model.scene.clone(), runs }];
        Choice {
            culling,
            sees_terrain,
            parts,
            nodes_tested: self.visible.nodes_tested,
            leaves_drawn: self.visible.leaves_drawn,
        }
    }

    /// Returns whether the terrain may be seen.
    fn look_through_portals(&mut self, rooms: &Rooms, view: Viewpoint, query: &Query) -> bool {
        let holds_terrain =
            |cell: Aabb| (query.may_hold_terrain)(Aabb { min: cell.min - view.eye, max: cell.max - view.eye });
        rooms.cull(&self.model.scene, view, holds_terrain, &mut self.scratch, &mut self.through_portals).terrain
    }

    /// Takes the portals' answer in place of the octree's while it saves more time than it costs.
    fn try_portals(&mut self, rooms: &Rooms, view: Viewpoint, query: &Query) -> Option<bool> {
        if self.frames_until_retry > 0 {
            self.frames_until_retry -= 1;
            return None;
        }
        let started = Instant::now();
        let sees_terrain = self.look_through_portals(rooms, view, query);
        let kept = self.through_portals.triangles() + if sees_terrain { query.terrain_triangles } else { 0 };
        let saved = (self.visible.triangles() + query.terrain_triangles).saturating_sub(kept);
        if saved as f64 * query.triangle_seconds < started.elapsed().as_secs_f64() {
            self.frames_until_retry = RETRY_FRAMES;
        }
        (saved > 0).then(|| {
            std::mem::swap(&mut self.visible, &mut self.through_portals);
            sees_terrain
        })
    }

    fn exploded(&self, strength: f32) -> Vec<Run> {
        let ranges = || {
            self.trace
                .visits
                .iter()
                .flat_map(|visit| self.trace.ranges(visit).iter().map(|range| (range, visit.drift * strength)))
        };
        let in_pass = |pass: Pass| {
            let all = self.model.scene.pass(pass);
            ranges().map(move |(range, shift)| Run { pass, triangles: overlap(range, &all), shift })
        };
        Pass::ALL.into_iter().flat_map(in_pass).filter(|run| !run.triangles.is_empty()).collect()
    }
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Pass by pass. Given an `eye`, transparent clusters are put in order from back to front.
fn runs_of(scene: &Scene, visible: &Visible, eye: Option<Vec3>) -> Vec<Run> {
    let mut runs = Vec::new();
    for pass in Pass::ALL {
        let run = |triangles| Run { pass, triangles, shift: Vec3::ZERO };
        let ranges = visible.within(scene.pass(pass));
        let Some(eye) = eye.filter(|_| pass == Pass::Blended) else {
            runs.extend(ranges.map(run));
            continue;
        };
        let mut pieces: Vec<_> = ranges
            .flat_map(|range| {
                let clusters = &scene.clusters()
                    [scene.clusters().partition_point(|cluster| cluster.triangles().end <= range.start)..];
                let pieces = clusters.iter().map(move |cluster| {
                    (cluster.bounds.centre().distance_squared(eye), overlap(&range, &cluster.triangles()))
                });
                pieces.take_while(|(_, triangles)| !triangles.is_empty())
            })
            .collect();
        pieces.sort_by(|a, b| b.0.total_cmp(&a.0));
        runs.extend(pieces.into_iter().map(|(_, triangles)| run(triangles)));
    }
    runs
}
