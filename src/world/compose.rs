//! Brings the terrain and the model up to date for the camera, culls them, and makes the frame.

use std::time::Instant;

use glam::DVec3;

use super::builder::Request;
use super::frame::{DrawCost, Frame, ModelFrame, Sketch, Stats, TerrainFrame};
use super::palette::Palette;
use super::stage::Query;
use super::{View, World, overlays};
use crate::config::{Culling, Draw, Style};

impl World {
    /// Detail is asked for `ahead` of the eye. `blend` is the share of a fade that has passed; with
    /// none given, this waits for the detail.
    pub(super) fn compose(&mut self, ahead: DVec3, blend: Option<f32>) -> Result<Frame, String> {
        let (view, settings) = (self.view(), &self.settings);
        let (look, chooser) = (&settings.look, View { camera: self.frozen.unwrap_or(view.camera), ..view });
        let mut frame = Frame {
            view,
            look: look.clone(),
            daylight: settings.light,
            bounds: self.content.bounds(look.exaggeration),
            terrain: None,
            model: None,
            sketch: self.sketch(&chooser),
            stats: Stats { culling: settings.scene.culling, ..Stats::default() },
        };
        let (model_bytes, ground_bytes) = self.content.budgets(settings);
        if let Some(stage) = &mut self.stage {
            let body = (self.camera.eye, self.reach);
            self.revision += u64::from(stage.update(&chooser, body, settings, model_bytes, blend.is_none())?);
        }
        if let Some(landscape) = &mut self.landscape {
            let request = Request {
                eye: self.frozen.map_or(view.camera.eye + ahead, |frozen| frozen.eye),
                detail: settings.detail,
                focal_length: view.focal_length(),
                exaggeration: look.exaggeration,
                sun: settings.light.sun(),
                wants_heights: look.contours || look.water_level.is_some() || look.style == Style::Elevation,
                budget_bytes: ground_bytes,
                coarseness: self.haste,
            };
            self.revision += u64::from(landscape.update(request, blend)?);
            frame.stats.update_time = landscape.update_time;
        }
        let started = Instant::now();
        self.cull(&chooser, &mut frame);
        frame.stats.cull_time = started.elapsed();
        frame.stats.unbounded = self.excuse();
        frame.view.near = view.near.max(self.free_depth(&frame));
        Ok(frame)
    }

    fn cull(&mut self, chooser: &View, frame: &mut Frame) {
        let (settings, stats) = (&self.settings, &mut frame.stats);
        let exaggeration = settings.look.exaggeration;
        let ground =
            self.landscape.as_ref().map(|landscape| (landscape, landscape.around(chooser.camera.eye, exaggeration)));
        let mut sees_terrain = true;
        if let Some(stage) = &mut self.stage {
            // The other modes, and a frozen or exploded view, are there to show what one algorithm chooses.
            let may_sift = settings.scene.occlusion
                && settings.scene.culling == Culling::Auto
                && settings.look.draw == Draw::Shaded
                && settings.scene.explode == 0.0
                && self.frozen.is_none();
            let draw_cost =
                DrawCost { worth_sifting: self.draw_cost.worth_sifting.filter(|_| may_sift), ..self.draw_cost };
            let query = Query {
                view: chooser,
                settings,
                coarseness: self.haste,
                draw_cost,
                terrain_triangles: self.terrain_triangles,
                may_hold_terrain: &|space| ground.as_ref().is_some_and(|(_, ground)| ground.may_reach(space)),
            };
            let choice = stage.choose(&query, &mut frame.sketch);
            let runs = choice.parts.iter().flat_map(|part| &part.runs);
            stats.scene_triangles = runs.map(|run| run.triangles.len()).sum();
            (stats.culling, stats.nodes_tested, stats.leaves_drawn) =
                (choice.culling, choice.nodes_tested, choice.leaves_drawn);
            frame.model = Some(ModelFrame {
                scene: stage.model.scene.clone(),
                origin: stage.model.origin(exaggeration),
                parts: choice.parts,
                is_sifted: draw_cost.worth_sifting.is_some_and(|fewest| stats.scene_triangles >= fewest),
            });
            (sees_terrain, stats.is_too_open) =
                (choice.sight.terrain, choice.sight.over_budget && settings.scene.culling == Culling::Portal);
        }
        if let Some((landscape, ground)) = ground.filter(|_| sees_terrain) {
            // Meshes that are fading in and out may each be off by the pixel error, opposite ways.
            let margin = 1.0
                + if landscape.is_fading() { 4.0 * settings.detail.pixel_error * landscape.coarseness() } else { 0.0 };
            let (patches, tested) = match settings.scene.culling {
                Culling::None => (ground.everything(), 0),
                _ => ground.cull(chooser, settings.scene.horizon.then_some(margin)),
            };
            self.terrain_triangles = patches.iter().flat_map(|draw| &draw.runs).map(|run| run.len()).sum();
            (stats.terrain_triangles, stats.nodes_tested) = (self.terrain_triangles, stats.nodes_tested + tested);
            let (grid, palette) =
                (landscape.ground.terrain.grid, Palette::new(&landscape.ground.terrain, &settings.look));
            frame.terrain = landscape.shading().map(|shading| TerrainFrame { grid, patches, shading, palette });
        }
    }

    /// Why the pixel error is not guaranteed, if it is not.
    fn excuse(&self) -> Option<String> {
        let (detail, landscape) = (&self.settings.detail, self.landscape.as_ref());
        let has_levels =
            self.content.model.as_ref().is_some_and(|model| model.is_streamed() || model.levels().is_some());
        if self.frozen.is_some() && (landscape.is_some() || has_levels) {
            Some("detail is frozen".into())
        } else if landscape.is_some() && !detail.height_test {
            Some("the height test is off".into())
        } else {
            let model = self.stage.as_ref().and_then(|stage| stage.shortfall());
            let model = model.map(|angle| f64::from(angle) * self.view().focal_length());
            let pixels =
                landscape.and_then(|landscape| landscape.error_reached()).into_iter().chain(model).reduce(f64::max)?;
            Some(if pixels < f64::from(self.size.max_element()) {
                format!("the memory budget allows only {pixels:.1} px")
            } else {
                "the memory budget is too small for what is nearest".into()
            })
        }
    }

    /// How far the near plane can be pushed out with nothing lost. OpenGL's depth needs all it can get.
    fn free_depth(&self, frame: &Frame) -> f64 {
        let (eye, exaggeration) = (self.camera.eye, self.settings.look.exaggeration);
        let ground = self.landscape.iter().map(|landscape| f64::from(landscape.around(eye, exaggeration).clearance()));
        let model = self
            .content
            .model
            .iter()
            .map(|model| model.bounds(exaggeration))
            .map(|[low, high]| eye.distance(eye.clamp(low, high)));
        let is_plain = frame.sketch.lines.is_empty() && self.settings.scene.explode == 0.0;
        let clearance = ground.chain(model).reduce(f64::min).filter(|clearance| is_plain && clearance.is_finite());
        clearance.unwrap_or_default() * 0.9 / frame.view.corner_rays()[0].length()
    }

    fn sketch(&self, chooser: &View) -> Sketch {
        let mut sketch = Sketch::new(self.camera.eye);
        if self.frozen.is_some_and(|frozen| frozen != self.camera) {
            let (exaggeration, eye) = (self.settings.look.exaggeration, chooser.camera.eye);
            let [low, high] = self
                .content
                .model
                .as_ref()
                .map_or_else(|| self.content.bounds(exaggeration), |model| model.bounds(exaggeration));
            let length = (eye - low).abs().max((eye - high).abs()).max_element().min(chooser.far);
            sketch.cone(eye, &chooser.corner_rays().map(|ray| eye + ray * length), [255, 255, 255, 255]);
        }
        if self.settings.walk.contacts {
            overlays::contacts(&mut sketch, self.pilot().lift(), &self.contacts());
        }
        sketch
    }
}
