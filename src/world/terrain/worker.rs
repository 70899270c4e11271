//! The terrain worker's pass: the clipmaps, the light and the mesh for one request, within the memory budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec2, DVec3, IVec2};

use super::ground::{Ground, HeightWindow};
use super::joins::{JoinWorker, Joins, TerrainSet};
use crate::stream::Task;
use crate::terrain::shading::{
    Clipmap, ClipmapUpdater, Focus, HeightTexels, Landform, LightConditions, LightTexels, SlopeTexels, TexelSource,
};
use crate::terrain::{Detail, Goal, Mesher, Patch};
use crate::world::cached;
use crate::world::drapes::DrapeStack;

/// Each step of the budget's LOD bias about halves the triangles.
const BIAS_STEP: f64 = std::f64::consts::SQRT_2;
/// Past this, what is left must be drawn whatever it costs.
const MOST_BIAS_STEPS: i32 = 24;
/// The natural cover needs heights only at this share of a texel a pixel.
const COVER_SHARPNESS: f64 = 0.35;

/// Everything that a terrain's mesh and shading depend on. Points are on its own flat grid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::world) struct TerrainRequest {
    pub eye: DVec3,
    /// The same in the space that all the terrains share: the planet's, or the world's if they lie flat.
    pub shared_eye: DVec3,
    /// Whether the eye stands for the focus of a parallel view.
    pub is_parallel: bool,
    /// The first sample of the [`HeightWindow`] to read, if any.
    pub window: Option<IVec2>,
    pub detail: Detail,
    pub focal_length: f64,
    pub height_scale: f64,
    /// As a share of the planet's curvature. `None` if the terrain is drawn flat.
    pub refraction: Option<f64>,
    /// In planet space, or in the grid's own if it is flat.
    pub sun: DVec3,
    pub is_natural: bool,
    pub shows_sea: bool,
    /// The level of a flood that hides the ground below it.
    pub flood: Option<f64>,
    /// Whether lines are drawn from the heights, so that they must be sharp.
    pub wants_heights: bool,
    /// The height below which it has no sides. `None` for none at all.
    pub sides_end: Option<f64>,
    /// For the terrain and all that is made from it, on the CPU and the GPU together.
    pub budget_bytes: usize,
    /// Multiplies the pixel error.
    pub motion_bias: f64,
}

/// What colours the ground.
#[derive(Clone)]
pub struct Shading {
    pub slopes: Arc<Clipmap>,
    /// Only for looks that need exact heights.
    pub heights: Option<Arc<Clipmap>>,
    pub drape: Option<Arc<Clipmap>>,
    pub splat: Option<Arc<Clipmap>>,
    /// Its pages lie as the slopes' do.
    pub light: Arc<Clipmap>,
    conditions: Arc<LightConditions>,
}

impl Shading {
    /// See [`LightConditions::shadow_top`].
    pub fn shadow_top(&self, point: DVec2) -> [f32; 2] {
        self.conditions.shadow_top(point)
    }

    fn memory(&self) -> usize {
        let optional = [&self.heights, &self.drape, &self.splat].into_iter().flatten();
        optional.chain([&self.slopes, &self.light]).map(|clipmap| clipmap.memory()).sum()
    }
}

/// The light's clipmap, and what it was made for.
struct Light {
    request: TerrainRequest,
    conditions: Arc<LightConditions>,
    updater: ClipmapUpdater,
}

/// With the images that lie on the terrain, and the terrains that it is shown among.
pub(super) type FullRequest = (TerrainRequest, DrapeStack, Arc<TerrainSet>);

pub(super) struct TerrainAnswer {
    pub set: Arc<TerrainSet>,
    pub request: TerrainRequest,
    pub patches: Vec<Arc<Patch>>,
    pub shading: Shading,
    pub joins: Joins,
    pub window: Option<Arc<HeightWindow>>,
    /// What the budget multiplied the pixel error by.
    pub budget_bias: f64,
    pub took: Duration,
}

impl TerrainAnswer {
    /// All that the pixel error was multiplied by.
    pub fn lod_bias(&self) -> f64 {
        self.request.motion_bias * self.budget_bias
    }
}

/// The goal, the height scale and any refraction.
type MeshingKey = (Goal, f64, Option<f64>);

/// What the thread keeps from one request to the next.
pub(super) struct TerrainWorker {
    ground: Ground,
    mesher: Option<(MeshingKey, Mesher)>,
    /// The other terrains, whose mountains shade this one.
    others: Vec<Landform>,
    light: Option<Light>,
    window: Option<(IVec2, Arc<HeightWindow>)>,
    slopes: ClipmapUpdater,
    heights: Option<ClipmapUpdater>,
    drape: Option<ClipmapUpdater>,
    splat: Option<ClipmapUpdater>,
    joins: JoinWorker,
    stack: DrapeStack,
    bias_steps: i32,
}

/// `source` is `None` while the clipmap is not wanted.
fn keep_while_wanted(updater: &mut Option<ClipmapUpdater>, source: Option<Arc<dyn TexelSource>>) {
    *updater = source.map(|source| updater.take().unwrap_or_else(|| ClipmapUpdater::new(source)));
}

impl TerrainWorker {
    pub fn new(ground: Ground, set: Arc<TerrainSet>) -> Self {
        let slopes = ClipmapUpdater::new(Arc::new(SlopeTexels(ground.terrain.clone())));
        Self {
            others: set.others(&ground.terrain),
            joins: JoinWorker::new(set, &ground.terrain),
            ground,
            splat: None,
            mesher: None,
            light: None,
            window: None,
            slopes,
            heights: None,
            drape: None,
            stack: DrapeStack::default(),
            bias_steps: 0,
        }
    }

    pub fn answer(
        &mut self,
        (request, stack, set): FullRequest,
        task: &Task<FullRequest, TerrainAnswer>,
    ) -> Result<TerrainAnswer, String> {
        if !Arc::ptr_eq(&set, &self.joins.set) {
            self.rejoin(&set);
        }
        if stack != self.stack {
            self.drape = self.ground.drapes.composite(&stack).map(ClipmapUpdater::new);
            self.stack = stack;
        }
        let started = Instant::now();
        let terrain = self.ground.terrain.clone();
        let spare = request.budget_bytes.saturating_sub(terrain.memory() + self.ground.overview.memory());
        task.report("Shading", 0.0);
        // An inset is small, so its mesh is too.
        let shading = self.shade(&request, spare / 4 * if self.ground.inset.is_some() { 3 } else { 2 });
        let spare = spare.saturating_sub(shading.memory());
        task.report("Meshing", 0.5);
        // Patches are held here and on the GPU, where a curved one is twice as large.
        let patches = self.mesh(&request, spare / if request.refraction.is_some() { 3 } else { 2 });
        let read = |first| cached(&mut self.window, first, || HeightWindow::read(&terrain, first).into()).clone();
        let window = request.window.map(read);
        let budget_bias = BIAS_STEP.powi(self.bias_steps);
        let joins = self.joins.joins(&request, request.detail.coarsened(request.motion_bias * budget_bias).pixel_error);
        if let Some(fault) = terrain.fault() {
            return Err(fault.into());
        }
        Ok(TerrainAnswer { set, request, patches, shading, joins, window, budget_bias, took: started.elapsed() })
    }

    fn rejoin(&mut self, set: &Arc<TerrainSet>) {
        let (others, address) = (set.others(&self.ground.terrain), |other: &Landform| Arc::as_ptr(&other.terrain));
        self.light.take_if(|_| others.iter().map(address).ne(self.others.iter().map(address)));
        self.others = others;
        self.joins = JoinWorker::new(set.clone(), &self.ground.terrain);
    }

    fn shade(&mut self, request: &TerrainRequest, bytes: usize) -> Shading {
        let &TerrainRequest { eye, focal_length, height_scale, .. } = request;
        let mut light = self.light_for(request);
        let Ground { terrain, paints, drapes, .. } = &self.ground;
        let heights =
            (request.wants_heights || request.is_natural).then(|| Arc::new(HeightTexels(terrain.clone())) as _);
        keep_while_wanted(&mut self.heights, heights);
        keep_while_wanted(
            &mut self.splat,
            paints.splat.as_ref().filter(|_| request.is_natural).map(|splat| drapes.own(&splat.map)),
        );

        let [low, high] = [terrain.summary.min, terrain.summary.max].map(|height| f64::from(height) * height_scale);
        let share = bytes / (2 + [&self.heights, &self.drape, &self.splat].into_iter().flatten().count());
        // A terrain is streamed to keep memory low, so each of its images takes a small part of the budget.
        let share = if terrain.is_paged() { share.min(request.budget_bytes / 16) } else { share };
        let focus = Focus::new(eye, self.ground.surface.as_deref().filter(|_| request.refraction.is_some()));
        let update = |updater: &mut ClipmapUpdater, sharpness: f64| {
            Arc::new(updater.update(focus, focal_length * sharpness, low..=high, share))
        };
        let height_sharpness = if request.wants_heights { 1.0 } else { COVER_SHARPNESS };
        let shading = Shading {
            slopes: update(&mut self.slopes, 1.0),
            light: update(&mut light.updater, 1.0),
            heights: self.heights.as_mut().map(|heights| update(heights, height_sharpness)),
            drape: self.drape.as_mut().map(|drape| update(drape, 1.0)),
            splat: self.splat.as_mut().map(|splat| update(splat, 1.0)),
            conditions: light.conditions.clone(),
        };
        self.light = Some(light);
        shading
    }

    /// Where only the sun has moved, the sky's light and the shore are kept.
    fn light_for(&mut self, request: &TerrainRequest) -> Light {
        let sea = |request: &TerrainRequest| self.ground.nature.sea.as_ref().filter(|_| request.shows_sea);
        let shape = |request: &TerrainRequest| {
            (request.height_scale, request.refraction, sea(request).is_some(), request.flood)
        };
        let old = self.light.take().filter(|old| shape(&old.request) == shape(request));
        let updater = match old {
            Some(old) if old.request.sun == request.sun => return old,
            old => old.map(|old| old.updater),
        };
        let own = self.ground.landform();
        let conditions = LightConditions::new(
            own,
            &self.others,
            sea(request).cloned(),
            request.sun,
            request.height_scale,
            request.refraction,
        );
        let conditions = Arc::new(conditions.flooded(request.flood));
        let source = Arc::new(LightTexels(conditions.clone()));
        let mut updater = updater.unwrap_or_else(|| ClipmapUpdater::new(source.clone()));
        updater.repaint(source);
        Light { request: *request, conditions, updater }
    }

    /// Coarsens until the mesh fits, and refines again while there is room to spare.
    fn mesh(&mut self, request: &TerrainRequest, bytes: usize) -> Vec<Arc<Patch>> {
        let mut may_refine = true;
        loop {
            let detail = request.detail.coarsened(request.motion_bias * BIAS_STEP.powi(self.bias_steps));
            let goal = Goal::View { detail, focal_length: request.focal_length };
            let new_mesher = || {
                let flat = Mesher::masked(self.ground.terrain.clone(), goal, request.height_scale);
                match self.ground.surface.clone().zip(request.refraction) {
                    Some((surface, refraction)) => flat.curved(surface, request.height_scale, refraction),
                    None => flat,
                }
            };
            let mesher = cached(&mut self.mesher, (goal, request.height_scale, request.refraction), new_mesher);
            let limit = if self.bias_steps < MOST_BIAS_STEPS { bytes } else { usize::MAX };
            let Some(patches) = mesher.update_within(request.eye, limit) else {
                self.bias_steps += 1;
                may_refine = false;
                continue;
            };
            let used = patches.iter().map(|patch| patch.memory()).sum::<usize>();
            if self.bias_steps == 0 || !may_refine || used > bytes / 3 {
                return patches;
            }
            self.bias_steps -= 1;
        }
    }
}
