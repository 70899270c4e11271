//! Brings each layer up to date for the camera, culls it for each view, and makes the frame.

use std::time::{Duration, Instant};

use glam::DVec3;

use super::model::{CullQuery, ModelRequest, Residency, TextureRequest};
use super::terrain::{PlacedMesh, TerrainLayer, TerrainRequest};
use super::{DebugDraw, DrawCost, Frame, LayerData, Stats, ViewFrame, World, overlays};
use crate::config::{Culling, Draw, Style};
use crate::geometry::Sphere;
use crate::navigation::{Camera, Surroundings, View};

impl World {
    /// Detail is asked for `ahead` of the eye. `blend` is the share of a fade that has passed; with
    /// none given, this waits for the detail.
    pub(super) fn update_layers(&mut self, ahead: DVec3, blend: Option<f32>) -> Result<(), String> {
        let focal_length = self.view().focal_length();
        let reach = self.controller.reach(&self.motion());
        let budget_bytes = self.layers().share_of(self.settings.memory.budget_bytes());
        let choosers = Vec::from_iter(self.views().into_iter().map(|[_, chooser]| chooser));
        let (settings, body) = (&self.settings, self.camera.eye);
        let (mut terrains, mut models) = (self.terrains.iter_mut(), self.models.iter_mut());
        for layer in &mut self.content.layers.0 {
            let origin = layer.transform.origin();
            let has_changed = match &mut layer.data {
                LayerData::Terrain(ground) => {
                    let look = &settings.look;
                    let request = TerrainRequest {
                        eye: self.frozen.map_or(body + ahead, |frozen| frozen.eye) - origin,
                        window: ground.window_for(body - origin),
                        detail: settings.detail,
                        focal_length,
                        height_scale: layer.transform.height_scale(),
                        sun: settings.light.sun(),
                        planet: None,
                        is_natural: look.style == Style::Natural,
                        shows_sea: look.shows_sea(),
                        wants_heights: look.contours || look.water_level.is_some() || look.style == Style::Elevation,
                        budget_bytes,
                        motion_bias: self.motion_bias,
                    };
                    terrains.next().map(|shown| shown.update(ground, request, blend))
                }
                LayerData::Model(model) => {
                    let residency = Residency {
                        eye: (self.frozen.map_or(body, |frozen| frozen.eye) - origin).as_vec3(),
                        tolerance: (settings.detail.pixel_error / focal_length) as f32,
                        reach: Sphere { centre: (body - origin).as_vec3(), radius: reach as f32 },
                        budget_bytes,
                    };
                    let request = match model.is_streamed() {
                        true => ModelRequest::Read(residency),
                        false => {
                            ModelRequest::Build { structures: self.structures.clone(), is_awaited: blend.is_none() }
                        }
                    };
                    let textures = TextureRequest {
                        views: choosers.clone(),
                        origin,
                        budget_bytes: model.room_for_textures(budget_bytes),
                        largest_side: self.largest_texture,
                        is_awaited: blend.is_none(),
                    };
                    models.next().map(|shown| {
                        let is_recut = shown.cut(model, &settings.cutaway, blend.is_none())?;
                        Ok(is_recut
                            | shown.update(model, request, blend.is_none())?
                            | shown.textures.update(model, textures)?)
                    })
                }
            };
            self.revision += u64::from(has_changed.transpose()? == Some(true));
        }
        Ok(())
    }

    pub(super) fn update_time(&self) -> Duration {
        self.terrains.iter().map(|terrain| terrain.update_time).max().unwrap_or_default()
    }

    /// The camera's own view and then the side views, each with the view that chooses what it draws.
    fn views(&self) -> Vec<[View; 2]> {
        let view = self.view();
        let frozen = self.frozen.map(|camera| View { camera, ..view });
        let eye = view.camera.eye;
        let sides =
            self.side_views.iter().map(|towards| View { camera: Camera::looking_at(eye, eye + towards), ..view });
        [view].into_iter().chain(sides).map(|view| [view, frozen.unwrap_or(view)]).collect()
    }

    pub(super) fn compose(&mut self) -> Frame {
        let views = self.views().into_iter().enumerate();
        let views = views.map(|(number, [view, chooser])| self.compose_view(number, view, &chooser)).collect();
        Frame {
            look: self.settings.look.clone(),
            daylight: self.settings.light,
            bounds: self.layers().bounds(),
            has_terrain: !self.terrains.is_empty(),
            views,
        }
    }

    /// What `chooser` sees is drawn for `view`. They differ only while culling is frozen.
    fn compose_view(&mut self, number: usize, view: View, chooser: &View) -> ViewFrame {
        let stats = Stats {
            culling: self.settings.scene.culling,
            update_time: self.update_time(),
            unbounded: self.why_unbounded(),
            texture_bytes: self.models.iter().map(|shown| shown.textures.resident.bytes).sum(),
            blurred: self.models.iter().find_map(|shown| shown.textures.resident.shortfall.clone()),
            ..Stats::default()
        };
        let mut frame = ViewFrame {
            view,
            sun: self.settings.light.sun(),
            planet: None,
            terrains: vec![],
            models: vec![],
            debug: self.debug_draw(chooser),
            stats,
        };
        let started = Instant::now();
        self.cull(number, chooser, &mut frame);
        frame.stats.cull_time = started.elapsed();
        frame.debug.finish(&view);
        frame.view.near = view.near.max(self.free_depth(&frame));
        frame
    }

    fn cull(&mut self, number: usize, chooser: &View, frame: &mut ViewFrame) {
        let (settings, layers, eye) = (&self.settings, &self.content.layers, chooser.camera.eye);
        let meshes = placed_meshes(&self.terrains, layers, eye);
        // The other modes, and a frozen or exploded view, are there to show what one algorithm chooses.
        let allows_occlusion = settings.scene.occlusion
            && settings.scene.culling == Culling::Auto
            && settings.look.draw == Draw::Shaded
            && settings.scene.explode == 0.0
            && self.frozen.is_none();
        let occlusion_from = if allows_occlusion { self.draw_cost.occlusion_from } else { None };

        let mut sees_terrain = true;
        for (shown, (layer, model)) in self.models.iter_mut().zip(layers.models()) {
            let query = CullQuery {
                view: chooser,
                origin: layer.transform.origin(),
                textures: shown.textures.resident.textures.clone(),
                settings,
                motion_bias: self.motion_bias,
                draw_cost: DrawCost { occlusion_from, ..self.draw_cost },
                terrain_triangles: self.terrain_triangles,
                may_hold_terrain: &|space| meshes.iter().any(|mesh| mesh.may_reach(space)),
            };
            sees_terrain &= shown.culler(number).cull(model, &query, frame);
        }
        frame.models.sort_by_key(|model| model.bounds.distance_squared((eye - model.origin).as_vec3()).to_bits());
        if sees_terrain {
            for (shown, mesh) in self.terrains.iter().zip(&meshes) {
                shown.cull(mesh, chooser, settings, frame);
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
        let of_models = models().filter_map(|model| Some(f64::from(model.shortfall()?) * self.view().focal_length()));
        let pixels = self.terrains.iter().filter_map(TerrainLayer::error_reached).chain(of_models).reduce(f64::max)?;
        Some(if pixels < f64::from(self.size.max_element()) {
            format!("the memory budget allows only {pixels:.1} px")
        } else {
            "the memory budget is too small for what is nearest".into()
        })
    }

    /// How far the near plane can be pushed out with nothing lost. OpenGL's depth needs all it can get.
    fn free_depth(&self, frame: &ViewFrame) -> f64 {
        let (layers, eye) = (self.layers(), self.camera.eye);
        let of_ground = placed_meshes(&self.terrains, layers, eye).into_iter().map(|mesh| f64::from(mesh.clearance()));
        let clearance =
            of_ground.chain(layers.model_bounds().map(|bounds| bounds.distance(eye))).fold(f64::INFINITY, f64::min);
        let is_plain = frame.debug.lines.is_empty() && self.settings.scene.explode == 0.0;
        if is_plain && clearance.is_finite() { clearance * 0.9 / frame.view.corner_rays()[0].length() } else { 0.0 }
    }

    fn debug_draw(&self, chooser: &View) -> DebugDraw {
        let mut debug = DebugDraw::new(self.camera.eye);
        if self.frozen.is_some_and(|frozen| frozen != self.camera) {
            let (layers, eye) = (self.layers(), chooser.camera.eye);
            let bounds = layers.model_bounds().next().unwrap_or(layers.bounds());
            let length = (eye - bounds.min).abs().max((eye - bounds.max).abs()).max_element().min(chooser.far);
            overlays::frozen_view(&mut debug, eye, chooser.corner_rays().map(|ray| eye + ray * length));
        }
        if self.settings.walk.contacts {
            overlays::contacts(&mut debug, &self.contacts());
        }
        debug
    }
}

fn placed_meshes<'a>(terrains: &'a [TerrainLayer], layers: &super::Layers, eye: DVec3) -> Vec<PlacedMesh<'a>> {
    terrains.iter().zip(layers.terrains()).map(|(shown, (layer, _))| shown.mesh(layer.transform, eye)).collect()
}
