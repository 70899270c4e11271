//! A terrain layer as it is being shown: asks its worker for what the view needs, fades that in, and culls it.

mod culling;
mod fade;
mod flattening;
mod ground;
mod joins;
mod nature;
mod paints;
pub mod palette;
mod sight;
mod slab;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use glam::DVec3;

pub use self::culling::PatchDraw;
pub(super) use self::culling::PlacedMesh;
use self::fade::Fade;
pub use self::flattening::Flattening;
pub use self::ground::Ground;
pub use self::joins::RimDraw;
pub(super) use self::joins::TerrainSet;
pub use self::nature::Nature;
pub use self::paints::{PaintFiles, Paints};
pub use self::palette::{HeightSpan, Palette};
pub use self::worker::Shading;
pub(super) use self::worker::TerrainRequest;
use self::worker::{FullRequest, TerrainAnswer, TerrainWorker};
use super::drapes::DrapeStack;
use super::{TerrainDraw, ViewFrame};
use crate::config::{Culling, Settings};
use crate::geo::{LevelFrame, Surface};
use crate::navigation::View;
use crate::stream::{Job, Wake};
use crate::terrain::Terrain;

/// How a terrain lies on its planet, for one eye.
pub struct Curved {
    pub surface: Arc<Surface>,
    pub frame: LevelFrame,
    pub flattening: Option<Flattening>,
}

pub(super) struct TerrainLayer {
    terrain: Arc<Terrain>,
    ground: Ground,
    set: Arc<TerrainSet>,
    job: Job<FullRequest, TerrainAnswer>,
    asked: Option<TerrainRequest>,
    stack: DrapeStack,
    /// Its patches have gone to the fade.
    answer: Option<TerrainAnswer>,
    /// While it is being joined to another set of terrains: that set, and then the answer that waits for the others.
    rejoining: Option<(Arc<TerrainSet>, Option<TerrainAnswer>)>,
    fade: Fade,
    /// How long the worker's last pass took.
    pub update_time: Duration,
}

impl TerrainLayer {
    pub fn start(ground: &Ground, set: &Arc<TerrainSet>, wake: &Wake) -> Self {
        let mut worker = TerrainWorker::new(ground.clone(), set.clone());
        Self {
            terrain: ground.terrain.clone(),
            ground: ground.clone(),
            set: set.clone(),
            job: Job::start("the terrain worker", wake.clone(), move |request, task| worker.answer(request, task)),
            asked: None,
            stack: DrapeStack::default(),
            answer: None,
            rejoining: None,
            fade: Fade::default(),
            update_time: Duration::ZERO,
        }
    }

    pub fn shows(&self, ground: &Ground) -> bool {
        Arc::ptr_eq(&self.terrain, &ground.terrain)
    }

    /// Asks for joins with another set of terrains. What is shown stays as it is until [`Self::show_rejoined`].
    pub fn rejoin(&mut self, set: &Arc<TerrainSet>, request: TerrainRequest, stack: DrapeStack) {
        self.job.ask((request, stack.clone(), set.clone()));
        self.asked = Some(request);
        self.stack = stack;
        self.rejoining = Some((set.clone(), None));
    }

    /// Whether the answer to [`Self::rejoin`] has come, or none is expected.
    pub fn has_rejoined(&mut self, is_awaited: bool) -> Result<bool, String> {
        let Some((set, waiting @ None)) = &mut self.rejoining else { return Ok(true) };
        if is_awaited {
            self.job.wait();
        }
        *waiting = self.job.take()?.filter(|answer| Arc::ptr_eq(&answer.set, set));
        Ok(waiting.is_some())
    }

    pub fn show_rejoined(&mut self, ground: &mut Ground) {
        if let Some((set, Some(answer))) = self.rejoining.take() {
            self.set = set;
            self.show(answer, ground);
        }
    }

    fn show(&mut self, mut answer: TerrainAnswer, ground: &mut Ground) {
        self.fade.start(std::mem::take(&mut answer.patches));
        ground.window.clone_from(&answer.window);
        self.update_time = answer.took;
        self.answer = Some(answer);
    }

    /// Returns whether there is something new to draw. `blend` is the share of a fade that has passed;
    /// with none given, this waits until the request is met.
    pub fn update(
        &mut self,
        ground: &mut Ground,
        (mut request, stack): (TerrainRequest, DrapeStack),
        blend: Option<f32>,
    ) -> Result<bool, String> {
        let mut has_changed = !self.fade.is_done();
        if self.rejoining.is_some() {
            self.fade.advance(blend.unwrap_or(1.0));
            return Ok(has_changed);
        }
        if stack != self.stack {
            self.stack = stack;
            self.asked = None;
        }
        // Where a tile may be slow to come, a rough first answer is better than an empty window.
        let is_rough = self.is_blank() && blend.is_some() && self.terrain.is_paged();
        if is_rough {
            request = self.asked.unwrap_or(TerrainRequest { focal_length: request.focal_length / 8.0, ..request });
        }
        if self.asked.replace(request) != Some(request) {
            self.job.ask((request, self.stack.clone(), self.set.clone()));
        }
        if blend.is_none() {
            self.job.wait();
        }
        if (blend.is_none() || self.fade.has_room())
            && let Some(answer) = self.job.take()?
        {
            self.show(answer, ground);
            has_changed = true;
            if is_rough {
                self.asked = None;
            }
        }
        self.fade.advance(blend.unwrap_or(1.0));
        Ok(has_changed)
    }

    pub fn shading(&self) -> Option<&Shading> {
        self.answer.as_ref().map(|answer| &answer.shading)
    }

    pub fn is_blank(&self) -> bool {
        self.answer.is_none()
    }

    /// Whether another update would do something at once.
    pub fn is_busy(&self) -> bool {
        !self.fade.is_done() || self.asked.is_none()
    }

    /// Whether what is shown is final for the last request.
    pub fn is_settled(&self) -> bool {
        !self.is_busy() && self.job.is_idle()
    }

    /// The pixel error, if the budget has raised it.
    pub fn error_reached(&self) -> Option<f64> {
        let answer = self.answer.as_ref().filter(|answer| answer.budget_bias > 1.0)?;
        Some(answer.request.detail.coarsened(answer.lod_bias()).pixel_error)
    }

    /// `eye` is on the terrain's own flat grid.
    pub fn mesh<'a>(
        &'a self,
        eye: DVec3,
        height_scale: f64,
        curve: Option<(&'a Arc<Surface>, LevelFrame)>,
    ) -> PlacedMesh<'a> {
        PlacedMesh {
            fade: &self.fade,
            terrain: &self.terrain,
            cut: self.answer.as_ref().and_then(|answer| answer.joins.cut.as_deref()),
            scale: self.terrain.grid.scale(height_scale),
            eye,
            curve,
        }
    }

    /// Adds what `view` can see of `mesh` to the frame. It is `drawn` from another eye while culling is frozen.
    pub fn cull(&self, mesh: &PlacedMesh, view: &View, drawn: PlacedMesh, settings: &Settings, frame: &mut ViewFrame) {
        let Some(answer) = &self.answer else { return };
        // Meshes that are fading in and out may each be off by the pixel error, opposite ways.
        let error = settings.detail.pixel_error * answer.lod_bias();
        let fading = if self.fade.is_done() { 0.0 } else { 4.0 * error };
        let (patches, tested) = match settings.scene.culling {
            Culling::None => (mesh.everything(), 0),
            // The horizon is that of an eye at a point.
            _ if view.parallel.is_some() => mesh.cull(view, None, None),
            _ => mesh.cull(
                view,
                settings.scene.horizon.then_some(1.0 + fading),
                settings.detail.height_test.then_some(error),
            ),
        };
        frame.stats.terrain_triangles += patches.iter().flat_map(|draw| &draw.runs).map(|run| run.len()).sum::<usize>();
        frame.stats.nodes_tested += tested;
        frame.terrains.push(TerrainDraw {
            terrain: self.terrain.clone(),
            eye: drawn.eye,
            scale: drawn.scale,
            curved: drawn.curve.map(|(surface, frame)| Curved {
                surface: surface.clone(),
                frame,
                flattening: Flattening::fit(surface, &frame, drawn.eye),
            }),
            patches,
            cut: answer.joins.cut.clone(),
            rim: RimDraw::new(answer.joins.rim.clone(), &frame.view, drawn.curve.map(|(_, frame)| frame)),
            shading: answer.shading.clone(),
            palette: Palette::new(&self.ground, self.set.span, &settings.look),
            nature: self.ground.nature.clone(),
            paints: self.ground.paints.clone(),
        });
    }
}
