//! The model as it is being shown: runs the culling mode in force, and lists what to draw.

use std::sync::Arc;
use std::time::Instant;

use glam::{DVec3, Vec3};

use super::background::Background;
use super::camera::View;
use super::frame::{Colour, DrawCost, Part, Run, Sketch};
use super::loader::{Loader, Request};
use super::model::Model;
use super::overlays;
use super::parts::{overlap, parts_of};
use super::stream::Stream;
use super::wake::Wake;
use crate::config::{Culling, Settings};
use crate::geometry::{Aabb, Containment, Sphere};
use crate::scene::Pass;
use crate::visibility::Visible;
use crate::visibility::indoor::{Rooms, Scratch, Sight, Viewpoint};
use crate::visibility::tree::{Trace, Tree};

/// Ranges beyond this many are joined, hidden triangles and all.
const MAX_DRAWS: usize = 1024;
/// After portals have failed to pay, `auto` tries them again this many frames later, or once the view is very different.
const RETRY_FRAMES: u32 = 20;
/// Of every mode but the portals.
const OPEN_SIGHT: Sight = Sight { terrain: true, over_budget: false };
const NODE_COLOUR: Colour = [120, 220, 130, 200];

pub(super) struct Stage {
    pub model: Arc<Model>,
    pub background: Option<Background>,
    /// For a streamed model.
    loader: Option<Loader>,
    /// Whether the last frame had levels of detail to choose from.
    had_levels: bool,
    visible: Visible,
    through_portals: Visible,
    scratch: Scratch,
    trace: Trace,
    frames_until_retry: u32,
    /// How many triangles there were to save when portals were last tried.
    unsaved: usize,
    /// The last view that `auto` was asked about, and whether portals paid there.
    last_choice: Option<(View, bool)>,
}

/// What one view needs to know besides the model.
pub(super) struct Query<'a> {
    pub view: &'a View,
    pub settings: &'a Settings,
    /// Multiplies the pixel error of a model that is in memory.
    pub coarseness: f64,
    pub draw_cost: DrawCost,
    pub terrain_triangles: usize,
    /// Whether the terrain may reach into a box around the eye.
    pub may_hold_terrain: &'a dyn Fn(Aabb) -> bool,
}

pub(super) struct Choice {
    pub culling: Culling,
    pub sight: Sight,
    pub parts: Vec<Part>,
    pub nodes_tested: u32,
    pub leaves_drawn: u32,
}

impl Stage {
    pub fn new(model: Arc<Model>, wake: Wake) -> Self {
        Self {
            loader: model.stream.clone().map(|stream| Loader::start(stream, wake)),
            had_levels: model.levels().is_some(),
            model,
            background: None,
            visible: Visible::default(),
            through_portals: Visible::default(),
            scratch: Scratch::default(),
            trace: Trace::default(),
            frames_until_retry: 0,
            unsaved: 0,
            last_choice: None,
        }
    }

    pub fn is_settled(&self) -> bool {
        self.loader.as_ref().is_none_or(Loader::is_settled)
    }

    /// Asks for the detail that `view` needs, and for what lies within `reach` metres of the camera's `body`.
    /// Says whether the same view may now give another picture.
    pub fn update(
        &mut self,
        view: &View,
        (body, reach): (DVec3, f64),
        settings: &Settings,
        budget_bytes: usize,
        wait: bool,
    ) -> Result<bool, String> {
        let has_levels = self.model.levels().is_some();
        let Some(loader) = &mut self.loader else {
            return Ok(std::mem::replace(&mut self.had_levels, has_levels) != has_levels);
        };
        let local = |point: DVec3| (point - self.model.origin(settings.look.exaggeration)).as_vec3();
        let request = Request {
            eye: local(view.camera.eye),
            tolerance: (settings.detail.pixel_error / view.focal_length()) as f32,
            reach: Sphere { centre: local(body), radius: reach as f32 },
            origin: self.model.scene.origin(),
            budget_bytes,
        };
        loader.update(request, wait)
    }

    /// The error in radians that the memory budget allows, if that is more than was asked for.
    pub fn shortfall(&self) -> Option<f32> {
        self.model.stream.as_ref()?.loaded().shortfall
    }

    /// A mode whose structure is not built yet falls back on the octree.
    pub fn choose(&mut self, query: &Query, sketch: &mut Sketch) -> Choice {
        let (model, options) = (self.model.clone(), &query.settings.scene);
        let origin = model.origin(query.settings.look.exaggeration);
        if let Some(stream) = &model.stream {
            return self.choose_streamed(stream, query, origin, sketch);
        }
        let (frustum, camera) = (query.view.frustum(origin), query.view.camera);
        let viewpoint = Viewpoint {
            eye: (camera.eye - origin).as_vec3(),
            world_from_view: camera.world_from_view().as_quat(),
            lens: query.view.lens(),
        };
        let (mut culling, mut sight, mut runs) = (options.culling, OPEN_SIGHT, None);
        match (culling, model.bsp(), model.rooms()) {
            (Culling::None, ..) => {
                self.visible.clear();
                self.visible.push(model.scene.all_triangles());
            }
            (Culling::Bsp, Some(bsp), _) => bsp.cull(&frustum, viewpoint.eye, &mut self.visible),
            (Culling::Portal, _, Some(rooms)) => {
                sight = self.look_through_portals(rooms, viewpoint, query);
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
                    (culling, sight) = (Culling::Portal, seen);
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
        let parts = match runs {
            Some(runs) => vec![Part { scene: model.scene.clone(), runs }],
            None => self.simplified(query, viewpoint.eye, culling == Culling::Bsp),
        };
        Choice {
            culling,
            sight,
            parts,
            nodes_tested: self.visible.nodes_tested,
            leaves_drawn: self.visible.leaves_drawn,
        }
    }

    /// The visible triangles, with levels of detail in their place wherever those are near enough and fewer.
    fn simplified(&self, query: &Query, eye: Vec3, in_order: bool) -> Vec<Part> {
        let (scene, visible) = (&self.model.scene, self.visible.ranges());
        let tolerance = query.settings.detail.pixel_error * query.coarseness / query.view.focal_length();
        let Some(levels) = self.model.levels().filter(|_| tolerance > 0.0) else {
            return parts_of((scene, visible), in_order, std::iter::empty(), eye);
        };
        let mixture = levels.mix(visible, eye, tolerance as f32);
        parts_of((scene, &mixture.ranges), in_order, mixture.nodes.iter().filter_map(|&node| levels.piece(node)), eye)
    }

    /// Every mode but `none` tests the boxes of the nodes that are loaded.
    fn choose_streamed(&self, stream: &Stream, query: &Query, origin: DVec3, sketch: &mut Sketch) -> Choice {
        let (loaded, frustum, options) = (stream.loaded(), query.view.frustum(origin), &query.settings.scene);
        let culls = options.culling != Culling::None;
        let is_seen = |bounds| !culls || frustum.test_box(bounds, frustum.all_planes()) != Containment::Outside;
        let seen: Vec<_> = loaded.pieces.values().filter(|piece| is_seen(piece.bounds())).collect();
        if options.overlay {
            seen.iter().for_each(|piece| sketch.cuboid(origin, piece.bounds(), NODE_COLOUR));
        }
        let eye = (query.view.camera.eye - origin).as_vec3();
        Choice {
            culling: if culls { Culling::Octree } else { Culling::None },
            sight: OPEN_SIGHT,
            nodes_tested: if culls { loaded.pieces.len() as u32 } else { 0 },
            leaves_drawn: seen.len() as u32,
            parts: parts_of((&self.model.scene, &[]), false, seen.into_iter(), eye),
        }
    }

    fn look_through_portals(&mut self, rooms: &Rooms, view: Viewpoint, query: &Query) -> Sight {
        let holds_terrain =
            |cell: Aabb| (query.may_hold_terrain)(Aabb { min: cell.min - view.eye, max: cell.max - view.eye });
        rooms.cull(&self.model.scene, view, holds_terrain, &mut self.scratch, &mut self.through_portals)
    }

    /// Takes the portals' answer in place of the octree's while it saves more time than it costs.
    fn try_portals(&mut self, rooms: &Rooms, view: Viewpoint, query: &Query) -> Option<Sight> {
        // A still view is never tried anew, or each change of mind would draw it again.
        let repeated = self.last_choice.replace((*query.view, false)).filter(|(view, _)| view == query.view);
        let all = self.visible.triangles() + query.terrain_triangles;
        let is_due = self.frames_until_retry == 0 || !(self.unsaved / 2..=self.unsaved * 2).contains(&all);
        if !repeated.map_or(is_due, |(_, has_paid)| has_paid) {
            self.frames_until_retry = self.frames_until_retry.saturating_sub(1);
            return None;
        }
        let started = Instant::now();
        let sight = self.look_through_portals(rooms, view, query);
        let (cost, terrain) = (query.draw_cost, query.terrain_triangles);
        let saved = cost.seconds(self.visible.triangles(), terrain)
            - cost.seconds(self.through_portals.triangles(), if sight.terrain { terrain } else { 0 });
        let has_paid = saved >= started.elapsed().as_secs_f64();
        (self.frames_until_retry, self.unsaved) = (if has_paid { 0 } else { RETRY_FRAMES }, all);
        self.last_choice = Some((*query.view, has_paid));
        (saved > 0.0).then(|| {
            std::mem::swap(&mut self.visible, &mut self.through_portals);
            sight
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
