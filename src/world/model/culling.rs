//! Finds what a view can see of a model: which copies of each mesh, which of their triangles, and at what detail.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use glam::{Affine3, DAffine3, DVec3, Vec3};

use super::data::{Chunk, Lod, LodMesh, LodModel};
use super::draw_list::DrawList;
use crate::config::{Culling, Settings};
use crate::geometry::{Aabb, Frustum, stretch};
use crate::navigation::View;
use crate::scene::StreamedTexture;
use crate::visibility::Visible;
use crate::visibility::indoor::{Rooms, Scratch, Sight, Viewpoint};
use crate::visibility::tree::Trace;
use crate::world::{Copies, DrawCost, MeshDraw, ModelDraw, ViewFrame, overlays, push_range};

/// Ranges beyond this many are joined, hidden triangles and all.
const MAX_DRAWS: usize = 1024;
/// After portals have failed to pay, `auto` tries them again this many frames later, or once the view is very different.
const RETRY_FRAMES: u32 = 20;
/// What the portals' query takes for each test. It is not timed, so that the picture never depends on the clock.
const PORTAL_TEST_SECONDS: f64 = 8e-8;
/// Distant copies share one choice of detail while their distances are within this many steps to a doubling.
const BANDS_AN_OCTAVE: f32 = 3.0;

/// What one view needs to know besides the model.
pub(in crate::world) struct CullQuery<'a> {
    /// In the model's own coordinates, which `placement` takes to local space.
    pub view: &'a View,
    /// Whether `view` only stands in for a parallel one, which sees through portals differently.
    pub is_parallel: bool,
    pub placement: DAffine3,
    pub textures: Arc<[StreamedTexture]>,
    pub terrain_shade: Option<crate::world::TerrainShade>,
    pub settings: &'a Settings,
    /// Multiplies the pixel error.
    pub motion_bias: f64,
    pub draw_cost: DrawCost,
    pub terrain_triangles: usize,
    /// Whether the terrain may reach into a box around the eye.
    pub may_hold_terrain: &'a dyn Fn(Aabb) -> bool,
}

impl CullQuery<'_> {
    fn viewpoint(&self) -> Viewpoint {
        let eye = self.view.camera.eye.as_vec3();
        Viewpoint { eye, world_from_view: self.view.world_from_view().as_quat(), lens: self.view.lens() }
    }
}

/// What is kept for one view from frame to frame.
#[derive(Default)]
pub(in crate::world) struct ModelCuller {
    visible: Visible,
    through_portals: Visible,
    scratch: Scratch,
    trace: Trace,
    frames_until_retry: u32,
    /// How many triangles there were to save when portals were last tried.
    triangles_at_last_try: usize,
    /// The last view that `auto` was asked about, and whether portals paid there.
    last_choice: Option<(View, bool)>,
}

impl ModelCuller {
    /// Adds the model to the frame, and returns whether any terrain may be seen past it.
    pub fn cull(&mut self, model: &Arc<LodModel>, query: &CullQuery, frame: &mut ViewFrame) -> bool {
        let asked = query.settings.detail.pixel_error * query.motion_bias / query.view.focal_length();
        let tolerance = (asked as f32).max(model.shortfall().map_or(0.0, f32::next_up));
        let mut list = DrawList::new(query.viewpoint().eye);
        let sees_terrain = self.cull_main(&model.meshes[0], query, tolerance, &mut list, frame);
        for mesh in &model.meshes[1..] {
            self.cull_copies(mesh, query, tolerance, &mut list);
        }
        let meshes = list.finish();
        frame.stats.scene_triangles += meshes.iter().map(MeshDraw::triangle_count).sum::<usize>();
        let single = meshes.iter().filter(|mesh| matches!(mesh.copies, Copies::One(_)));
        let triangles: usize = single.map(MeshDraw::triangle_count).sum();
        let culls_occluded = query.draw_cost.occlusion_from.is_some_and(|fewest| triangles >= fewest);
        let (scene, bounds) = (model.scene.clone(), model.bounds);
        frame.models.push(ModelDraw {
            model: model.clone(),
            scene,
            textures: query.textures.clone(),
            origin: query.placement.translation,
            matrix: query.placement.matrix3,
            bounds,
            meshes,
            culls_occluded,
            terrain_shade: query.terrain_shade.clone(),
        });
        sees_terrain
    }

    /// Runs the mode in force, and draws its overlay.
    fn cull_main(
        &mut self,
        mesh: &LodMesh,
        query: &CullQuery,
        tolerance: f32,
        list: &mut DrawList,
        ViewFrame { debug, stats, .. }: &mut ViewFrame,
    ) -> bool {
        let (options, place) = (&query.settings.scene, query.placement);
        let (frustum, viewpoint) = (query.view.frustum(DVec3::ZERO), query.viewpoint());
        let is_streamed = matches!(mesh.lod, Some(Lod::Streamed(_)));
        let mut seen = Vec::new();
        let mut sees_terrain = true;
        for chunk in &mesh.chunks {
            let (culling, sight) = self.cull_chunk(chunk, &frustum, query);
            stats.culling = culling;
            stats.nodes_tested += self.visible.nodes_tested;
            stats.leaves_drawn += self.visible.leaves_drawn;
            stats.is_too_open |= options.culling == Culling::Portal && sight.is_some_and(|sight| sight.over_budget);
            sees_terrain &= sight.is_none_or(|sight| sight.terrain);
            match (culling, &chunk.bsp, &chunk.rooms) {
                _ if !options.overlay || is_streamed || culling == Culling::None => {}
                (Culling::Bsp, Some(bsp), _) => {
                    let regions = bsp.regions(options.planes_shown, &frustum, viewpoint.eye);
                    overlays::planes(debug, place, &bsp.dividers(options.planes_shown), regions)
                }
                (Culling::Portal, _, Some(rooms)) => {
                    overlays::portals(debug, place, viewpoint.eye, &rooms.trace(&chunk.scene, viewpoint))
                }
                _ => overlays::nodes(debug, place, &self.trace, query.settings.tree.depth, options.explode),
            }
            if options.explode > 0.0 && matches!(culling, Culling::Quadtree | Culling::Octree) {
                for visit in &self.trace.visits {
                    list.add(&chunk.scene, self.trace.ranges(visit), &Copies::One(visit.drift * options.explode), true);
                }
            } else {
                self.visible.limit_draws(MAX_DRAWS / mesh.chunks.len());
                seen.push(self.visible.ranges().to_vec());
            }
        }
        let is_ordered = stats.culling == Culling::Bsp;
        for part in mesh.select(&seen, |node| node.error_seen_from(viewpoint.eye) < tolerance) {
            list.add(part.scene, &part.ranges, &Copies::One(Vec3::ZERO), is_ordered && part.is_chunk);
            if options.overlay && is_streamed && !part.ranges.is_empty() {
                overlays::lod_node(debug, place, part.scene.bounds());
            }
        }
        sees_terrain
    }

    /// Fills `self.visible`, and returns the mode that did. One whose structure is not there falls back on the octree.
    fn cull_chunk(&mut self, chunk: &Chunk, frustum: &Frustum, query: &CullQuery) -> (Culling, Option<Sight>) {
        let (options, depth) = (&query.settings.scene, query.settings.tree.depth);
        let (culling, tree) = match (options.culling, chunk) {
            (Culling::None, _) => {
                self.visible.clear();
                self.visible.push(chunk.scene.all_triangles());
                return (Culling::None, None);
            }
            (Culling::Bsp, Chunk { bsp: Some(bsp), .. }) => {
                bsp.cull(frustum, query.viewpoint().eye, &mut self.visible);
                return (Culling::Bsp, None);
            }
            (Culling::Portal, Chunk { rooms: Some(rooms), .. }) if !query.is_parallel => {
                let sight = self.look_through_portals(chunk, rooms, query);
                std::mem::swap(&mut self.visible, &mut self.through_portals);
                return (Culling::Portal, Some(sight));
            }
            (Culling::Quadtree, Chunk { quadtree: Some(quadtree), .. }) => (Culling::Quadtree, quadtree),
            _ => (Culling::Octree, &chunk.octree),
        };
        if options.overlay || options.explode > 0.0 {
            tree.trace(&chunk.scene, frustum, depth, &mut self.visible, &mut self.trace);
        } else {
            tree.cull(frustum, depth, &mut self.visible);
        }
        if let Some(rooms) = &chunk.rooms
            && options.culling == Culling::Auto
            && !query.is_parallel
            && options.explode == 0.0
            && let Some(sight) = self.try_portals(chunk, rooms, query)
        {
            return (Culling::Portal, Some(sight));
        }
        (culling, None)
    }

    /// Every mode but `none` culls copies by the frustum alone.
    fn cull_copies(&mut self, mesh: &LodMesh, query: &CullQuery, tolerance: f32, list: &mut DrawList) {
        let eye = query.viewpoint().eye;
        let frustum = match query.settings.scene.culling {
            Culling::None => Frustum::from_planes([]),
            _ => query.view.frustum(DVec3::ZERO),
        };
        let copies = |range| Copies::Instances(mesh.instances.clone(), range);
        // By the error that they allow, in the mesh's own units.
        let mut bands = BTreeMap::<i32, Vec<Range<u32>>>::new();
        mesh.instances.cull(&frustum, eye, |range, magnification| {
            if let Some(magnification) = magnification {
                let band = ((tolerance / magnification).log2() * BANDS_AN_OCTAVE).floor() as i32;
                push_range(bands.entry(band).or_default(), range);
                return;
            }
            let transform = mesh.instances.transforms()[range.start as usize];
            let (matrix, own_eye) = (transform.matrix3.as_dmat3(), transform.inverse().transform_point3(eye));
            let own_tolerance = tolerance / (stretch(matrix) * stretch(matrix.inverse())) as f32;
            mesh.chunks[0].octree.cull(&seen_by(&frustum, transform), u8::MAX, &mut self.visible);
            self.visible.limit_draws(16);
            let seen = [self.visible.ranges().to_vec()];
            for part in mesh.select(&seen, |node| node.error_seen_from(own_eye) < own_tolerance) {
                list.add(part.scene, &part.ranges, &copies(range.clone()), false);
            }
        });
        let everything = [vec![mesh.chunks[0].scene.all_triangles()]];
        for (band, ranges) in bands {
            let allowed = (band as f32 / BANDS_AN_OCTAVE).exp2();
            for part in mesh.select(&everything, |node| node.error < allowed) {
                ranges.iter().for_each(|range| list.add(part.scene, &part.ranges, &copies(range.clone()), false));
            }
        }
    }

    fn look_through_portals(&mut self, chunk: &Chunk, rooms: &Rooms, query: &CullQuery) -> Sight {
        let view = query.viewpoint();
        let holds_terrain =
            |cell: Aabb| (query.may_hold_terrain)(Aabb { min: cell.min - view.eye, max: cell.max - view.eye });
        rooms.cull(&chunk.scene, view, holds_terrain, &mut self.scratch, &mut self.through_portals)
    }

    /// Takes the portals' answer in place of the octree's while it saves more time than it costs.
    fn try_portals(&mut self, chunk: &Chunk, rooms: &Rooms, query: &CullQuery) -> Option<Sight> {
        let (cost, terrain) = (query.draw_cost, query.terrain_triangles);
        let all = self.visible.triangles() + terrain;
        let is_similar = (self.triangles_at_last_try / 2..=self.triangles_at_last_try * 2).contains(&all);
        let is_due = match self.last_choice.replace((*query.view, false)) {
            // A still view is never tried anew, or each change of mind would draw it again.
            Some((view, has_paid)) if view == *query.view => has_paid,
            _ => self.frames_until_retry == 0 || !is_similar,
        };
        if !is_due {
            self.frames_until_retry = self.frames_until_retry.saturating_sub(1);
            return None;
        }
        let sight = self.look_through_portals(chunk, rooms, query);
        let saved = cost.seconds(self.visible.triangles(), terrain)
            - cost.seconds(self.through_portals.triangles(), if sight.terrain { terrain } else { 0 });
        let has_paid = saved >= f64::from(self.through_portals.nodes_tested) * PORTAL_TEST_SECONDS;
        self.frames_until_retry = if has_paid { 0 } else { RETRY_FRAMES };
        self.triangles_at_last_try = all;
        self.last_choice = Some((*query.view, has_paid));
        if saved <= 0.0 {
            return None;
        }
        std::mem::swap(&mut self.visible, &mut self.through_portals);
        Some(sight)
    }
}

/// A frustum in the space of a mesh that stands at `transform`.
fn seen_by(frustum: &Frustum, transform: Affine3) -> Frustum {
    Frustum::from_planes(frustum.planes().iter().map(|plane| plane.seen_by(transform)))
}
