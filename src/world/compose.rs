//! Brings each layer up to date for the camera, culls it for each view, and makes the frame.

use std::time::{Duration, Instant};

use glam::{Affine3, DVec3, Vec3Swizzles};

use super::drapes::DrapeStack;
use super::model::{CullQuery, ModelRequest, Residency, TextureRequest};
use super::terrain::{Ground, PlacedMesh, TerrainLayer, TerrainRequest};
use super::{DebugDraw, DrawCost, Frame, Layer, LayerData, Layers, LocalSpace, Stats, ViewFrame, World, overlays};
use crate::config::{Background, Culling, Draw, Style};
use crate::geometry::Sphere;
use crate::navigation::{Camera, Surroundings, View};

/// What the terrains' detail is chosen for.
pub(super) struct Outlook {
    /// The point of the world that detail is made around, and the camera's own.
    pub focus: DVec3,
    pub body: DVec3,
    pub focal_length: f64,
    /// In metres, if the view is parallel.
    pub parallel_pixel: Option<f64>,
    pub sun: DVec3,
}

impl World {
    /// Detail is asked for `ahead` of the eye. `blend` is the share of a fade that has passed; with
    /// none given, this waits for the detail.
    pub(super) fn update_layers(&mut self, ahead: DVec3, blend: Option<f32>) -> Result<(), String> {
        let is_awaited = blend.is_none();
        let focal_length = self.view().focal_length();
        let choosers = Vec::from_iter(self.views().into_iter().map(|[_, chooser]| chooser));
        let around_body = self.earth().around(self.camera.eye);
        let around_chooser = self.earth().around(choosers[0].camera.eye);
        let parallel = choosers[0].parallel;
        let focus = match (parallel, self.frozen) {
            (Some(parallel), _) => around_chooser.world(around_chooser.eye + parallel.focus).unwrap_or(around_body.eye),
            (None, Some(frozen)) => frozen.eye,
            (None, None) => around_body.world(around_body.eye + ahead).unwrap_or(around_body.eye),
        };
        let sun = self.earth().sun(&self.settings.light, around_body.eye);
        let parallel_pixel = parallel.map(|parallel| parallel.pixel.element_product().sqrt());
        let outlook = Outlook { focus, body: around_body.eye, focal_length, parallel_pixel, sun };
        self.update_pyramids(&outlook, is_awaited)?;
        self.update_viewshed(is_awaited)?;
        let requests = self.terrain_requests(self.layers(), &outlook);
        for ((shown, ground), request) in self.terrains.iter_mut().zip(self.content.layers.grounds_mut()).zip(requests)
        {
            self.revision += u64::from(shown.update(ground, request, blend)?);
        }
        self.update_models(&choosers, is_awaited)?;
        self.update_annotations(is_awaited)
    }

    /// `choosers` are the views that choose the detail.
    fn update_models(&mut self, choosers: &[View], is_awaited: bool) -> Result<(), String> {
        let reach = self.controller.reach(&self.motion());
        let around_body = self.earth().around(self.camera.eye);
        let around_chooser = self.earth().around(choosers[0].camera.eye);
        let (settings, layers) = (&self.settings, &mut self.content.layers);
        let budget_bytes = layers.share_of(settings.memory.budget_bytes());
        let models = layers.0.iter_mut().filter(|layer| matches!(layer.data, LayerData::Model(_)));
        for (shown, layer) in self.models.iter_mut().zip(models) {
            let placement = layer.placement(&around_chooser);
            let body = layer.placement(&around_body).inverse().transform_point3(around_body.eye);
            let LayerData::Model(model) = &mut layer.data else { continue };
            let views = Vec::from_iter(choosers.iter().map(|view| view.within(placement).in_perspective(model.bounds)));
            let request = if model.is_streamed() {
                ModelRequest::Read(Residency {
                    eye: views[0].camera.eye.as_vec3(),
                    tolerance: (settings.detail.pixel_error / views[0].focal_length()) as f32,
                    reach: Sphere { centre: body.as_vec3(), radius: (reach / layer.transform.scale) as f32 },
                    budget_bytes,
                })
            } else {
                ModelRequest::Build { structures: self.structures.clone(), is_awaited }
            };
            let textures = TextureRequest {
                views,
                budget_bytes: model.room_for_textures(budget_bytes),
                largest_side: self.largest_texture,
                is_awaited,
            };
            let is_recut = shown.cut(model, &settings.cutaway, is_awaited)?;
            let is_newer = shown.update(model, request, is_awaited)?;
            let has_new_textures = shown.textures.update(model, textures)?;
            self.revision += u64::from(is_recut || is_newer || has_new_textures);
        }
        Ok(())
    }

    /// One for each of these layers' terrains.
    pub(super) fn terrain_requests(&self, layers: &Layers, outlook: &Outlook) -> Vec<(TerrainRequest, DrapeStack)> {
        let (settings, look, focus) = (&self.settings, &self.settings.look, outlook.focus);
        let budget_bytes = layers.share_of(settings.memory.budget_bytes());
        // The open sea writes no depths, so it can't hide the terrain's sides. They end at sea level instead.
        let has_sea = layers.terrains().any(|(_, ground)| ground.nature.sea.is_some());
        let is_in_sea = has_sea && look.shows_sea() && settings.light.background == Background::Sky;
        let shared_eye =
            layers.earth().surface().map_or(focus, |first| first.point(focus.xz() / first.spacing, focus.y));
        let request = |(layer, ground): (&Layer, &Ground)| {
            let [eye, body] = [focus, outlook.body].map(|point| on_grid(layers, layer, ground, point));
            // A parallel view's focus is kept within the terrain's heights, so that its clipmaps serve all of them alike.
            let [low, high] = [layer.bounds().min.y, layer.bounds().max.y];
            let request = TerrainRequest {
                eye: if outlook.parallel_pixel.is_some() { eye.with_y(eye.y.max(low).min(high)) } else { eye },
                shared_eye,
                is_parallel: outlook.parallel_pixel.is_some(),
                window: ground.window_for(body),
                detail: settings.detail,
                focal_length: outlook.focal_length,
                height_scale: layer.transform.height_scale(),
                refraction: layers.surface_of(ground).map(|_| layers.earth().refraction()),
                // Rounded, since on a globe it goes with the eye, and each change casts the shadows anew.
                sun: (outlook.sun * 2048.0).round().normalize(),
                is_natural: look.style == Style::Natural,
                shows_sea: look.shows_sea(),
                flood: look.water_level.filter(|_| look.style == Style::Natural),
                wants_heights: look.contours || look.water_level.is_some() || look.style == Style::Elevation,
                sides_end: look.sides.then_some(if is_in_sea { 0.0 } else { f64::NEG_INFINITY }),
                budget_bytes,
                motion_bias: self.motion_bias,
            };
            let tints = self.annotations.tints(layers, layers.base_of(ground).map_or(ground, |(_, base)| base));
            // A finer inset covers the ground near the eye, so this terrain needs no texels finer than its samples.
            let least_texel = if layers.has_finer_inset(ground) { ground.fineness() } else { 0.0 };
            let stack = ground.drapes.stack(look).tinted(tints);
            (request, stack.fetched(&ground.drapes, &self.fetching, least_texel))
        };
        layers.terrains().map(request).collect()
    }

    pub(super) fn update_time(&self) -> Duration {
        self.terrains.iter().map(|terrain| terrain.update_time).max().unwrap_or_default()
    }

    /// The camera's own view and then the side views, each with the view that chooses what it draws.
    fn views(&self) -> Vec<[View; 2]> {
        let view = self.view();
        let frozen = self.frozen.map(|camera| self.view_from(camera));
        let eye = view.camera.eye;
        let sides = self.side_views.iter().map(|towards| self.view_from(Camera::looking_at(eye, eye + towards)));
        [view].into_iter().chain(sides).map(|view| [view, frozen.unwrap_or(view)]).collect()
    }

    pub(super) fn compose(&mut self) -> Frame {
        let views = self.views().into_iter().enumerate();
        let views = views.map(|(number, [view, chooser])| self.compose_view(number, view, &chooser)).collect();
        Frame {
            look: self.settings.look.clone(),
            daylight: self.earth().daylight(&self.settings.light, self.camera.eye),
            bounds: self.layers().bounds(),
            has_terrain: !self.terrains.is_empty(),
            ink_scale: self.settings.picture.scale(self.size),
            is_exploded: self.settings.scene.explode > 0.0,
            views,
        }
    }

    /// What `chooser` sees is drawn for `view`. They differ only while culling is frozen.
    fn compose_view(&mut self, number: usize, view: View, chooser: &View) -> ViewFrame {
        let stats = Stats {
            culling: self.settings.scene.culling,
            update_time: self.update_time(),
            unbounded: self.why_unbounded(),
            bound_covers: self.fetching.bound_covers(),
            texture_bytes: self.models.iter().map(|shown| shown.textures.resident.bytes).sum(),
            blurred: self.models.iter().find_map(|shown| shown.textures.resident.shortfall.clone()),
            ..Stats::default()
        };
        let space = self.earth().around(view.camera.eye);
        let mut frame = ViewFrame {
            view,
            sun: space.local_from_planet() * self.earth().sun(&self.settings.light, space.eye),
            planet: space.frame().filter(|_| self.settings.earth.curved).map(|frame| frame.radius()),
            terrains: vec![],
            models: vec![],
            debug: self.debug_draw(&space, chooser),
            lines: None,
            sheet: Default::default(),
            stats,
        };
        let started = Instant::now();
        self.cull(number, &space, chooser, &mut frame);
        frame.stats.cull_time = started.elapsed();
        frame.debug.finish(&view);
        self.furnish(&mut frame);
        self.credit(&mut frame);
        self.annotate(&space, &mut frame);
        if view.parallel.is_none() {
            frame.view.near = view.near.max(self.free_depth(&space, &frame));
        }
        frame
    }

    fn cull(&mut self, number: usize, space: &LocalSpace, chooser: &View, frame: &mut ViewFrame) {
        let (settings, layers) = (&self.settings, &self.content.layers);
        let around_chooser = layers.earth().around(chooser.camera.eye);
        let meshes = placed_meshes(&self.terrains, layers, &around_chooser);
        // The other modes, and a frozen or exploded view, are there to show what one algorithm chooses.
        let allows_occlusion = settings.scene.occlusion
            && settings.scene.culling == Culling::Auto
            && settings.look.draw == Draw::Shaded
            && settings.scene.explode == 0.0
            && chooser.parallel.is_none()
            && self.frozen.is_none();
        let occlusion_from = if allows_occlusion { self.draw_cost.occlusion_from } else { None };

        let mut sees_terrain = true;
        for (shown, (layer, model)) in self.models.iter_mut().zip(layers.models()) {
            let for_chooser = layer.placement(&around_chooser);
            let turned = Affine3::from_mat3(for_chooser.matrix3.as_mat3());
            let query = CullQuery {
                view: &chooser.within(for_chooser).in_perspective(model.bounds),
                is_parallel: chooser.parallel.is_some(),
                placement: layer.placement(space),
                textures: shown.textures.resident.textures.clone(),
                terrain_shade: settings
                    .light
                    .shadows
                    .then(|| super::TerrainShade::on(layer, model, layers, &self.terrains))
                    .flatten(),
                settings,
                motion_bias: self.motion_bias,
                draw_cost: DrawCost { occlusion_from, ..self.draw_cost },
                terrain_triangles: self.terrain_triangles,
                may_hold_terrain: &|cell| meshes.iter().any(|mesh| mesh.may_reach(cell.transformed(turned))),
            };
            sees_terrain &= shown.culler(number).cull(model, &query, frame);
        }
        frame.models.sort_by_key(|model| model.bounds.distance_squared(model.own(space.eye).as_vec3()).to_bits());
        if sees_terrain {
            let drawn = placed_meshes(&self.terrains, layers, space);
            for ((shown, mesh), drawn) in self.terrains.iter().zip(&meshes).zip(drawn) {
                shown.cull(mesh, chooser, drawn, settings, frame);
            }
            self.terrain_triangles = frame.stats.terrain_triangles;
        }
    }

    fn why_unbounded(&self) -> Option<String> {
        let has_terrain = !self.terrains.is_empty();
        let models = || self.layers().models().map(|(_, model)| model);
        if self.frozen.is_some() && (has_terrain || models().any(|model| model.has_lod())) {
            return Some("detail is frozen".into());
        }
        if has_terrain && !self.settings.detail.height_test {
            return Some("the height test is off".into());
        }
        if let Some(shortfall) = self.fetching.shortfall() {
            return Some(shortfall);
        }
        let of_models = models().filter_map(|model| Some(f64::from(model.shortfall()?) * self.view().focal_length()));
        let pixels = self.terrains.iter().filter_map(TerrainLayer::error_reached).chain(of_models).reduce(f64::max)?;
        Some(if pixels < f64::from(self.size.max_element()) {
            format!("the memory budget allows only {pixels:.1} px")
        } else {
            "the memory budget is too small for what is nearest".into()
        })
    }

    /// How far the near plane can be pushed out with nothing lost. OpenGL's depth needs all it can get.
    fn free_depth(&self, space: &LocalSpace, frame: &ViewFrame) -> f64 {
        let meshes = placed_meshes(&self.terrains, self.layers(), space);
        let of_ground = meshes.iter().map(|mesh| f64::from(mesh.clearance()));
        let nearby = self.layers().around(space.eye);
        let of_models = nearby.model_bounds().map(|bounds| bounds.distance(space.eye));
        let of_rims = frame.terrains.iter().map(|terrain| terrain.rim.clearance());
        // Lines may lie on a sea's surface, which has no mesh.
        let of_lines = (frame.lines.is_some() && self.layers().shows_sea_over_bed()).then_some(space.eye.y.abs());
        let clearance = of_ground.chain(of_rims).chain(of_models).chain(of_lines).fold(f64::INFINITY, f64::min);
        let is_plain = frame.debug.is_empty() && self.settings.scene.explode == 0.0;
        let longest_ray = f64::from(frame.view.lens().spread.extend(1.0).length());
        if is_plain && clearance.is_finite() { clearance * 0.9 / longest_ray } else { 0.0 }
    }

    fn debug_draw(&self, space: &LocalSpace, chooser: &View) -> DebugDraw {
        let mut debug = DebugDraw::new(self.camera.eye);
        if self.frozen.is_some_and(|frozen| frozen != self.camera) {
            let (layers, eye) = (self.layers(), chooser.camera.eye);
            let bounds = layers.models().next().map_or(layers.bounds(), |(layer, _)| layer.bounds());
            let length = (eye - bounds.min).abs().max((eye - bounds.max).abs()).max_element().min(chooser.far);
            let frozen = layers.earth().around(eye);
            let corners = chooser.corner_rays().map(|ray| space.local(frozen.world(eye + ray * length).unwrap_or(eye)));
            overlays::frozen_view(
                &mut debug,
                space.local(eye),
                (self.settings.scene.culling != Culling::None).then_some(corners),
            );
        }
        if self.settings.walk.contacts {
            overlays::contacts(&mut debug, &self.contacts());
        }
        debug
    }
}

/// Where a terrain's projection doesn't reach, the eye is taken to be far above it.
fn on_grid(layers: &Layers, layer: &Layer, ground: &Ground, point: DVec3) -> DVec3 {
    layers.on_grid(layer, ground, point).unwrap_or(DVec3::Y * 1e6)
}

fn placed_meshes<'a>(terrains: &'a [TerrainLayer], layers: &'a Layers, space: &LocalSpace) -> Vec<PlacedMesh<'a>> {
    let placed = terrains.iter().zip(layers.terrains()).map(|(shown, (layer, ground))| {
        let curve = layers.surface_of(ground).zip(space.frame().copied());
        shown.mesh(on_grid(layers, layer, ground, space.eye), layer.transform.height_scale(), curve)
    });
    placed.collect()
}
