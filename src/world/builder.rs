//! The worker's pass: the pages, the light and the mesh for one request, within the memory budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use glam::{DVec3, Vec3Swizzles};

use super::ground::Ground;
use crate::terrain::shading::{Clipmap, ClipmapUpdater, HeightTexels, LightMap, SlopeTexels};
use crate::terrain::{Detail, Goal, Mesher, Patch};

/// Each step about halves the triangles.
const THRIFT_STEP: f64 = std::f64::consts::SQRT_2;
/// Past this, what is left is the border and the voids' edges, which must be drawn whatever they cost.
const MOST_THRIFT: i32 = 24;

/// Everything that a terrain's mesh and shading depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Request {
    pub eye: DVec3,
    pub detail: Detail,
    pub focal_length: f64,
    pub exaggeration: f64,
    pub sun: DVec3,
    pub wants_heights: bool,
    /// For the terrain and all that is made from it, on the CPU and the GPU together.
    pub budget_bytes: usize,
    /// Multiplies the pixel error.
    pub coarseness: f64,
}

/// What colours the ground.
#[derive(Clone)]
pub struct Shading {
    pub slopes: Arc<Clipmap>,
    /// Only for looks that need exact heights.
    pub heights: Option<Arc<Clipmap>>,
    pub drape: Option<Arc<Clipmap>>,
    pub light: Arc<LightMap>,
}

pub(super) struct Reply {
    pub answer: Answer,
    pub patches: Vec<Arc<Patch>>,
    pub took: Duration,
}

pub(super) struct Answer {
    pub request: Request,
    pub shading: Shading,
    /// What the budget multiplied the pixel error by.
    pub thrift: f64,
}

/// What the thread keeps from one request to the next.
pub(super) struct Builder {
    ground: Arc<Ground>,
    mesher: Option<((Goal, f64), Mesher)>,
    light: Option<((DVec3, f64), Arc<LightMap>)>,
    slopes: ClipmapUpdater,
    heights: Option<ClipmapUpdater>,
    drape: Option<ClipmapUpdater>,
    /// How many steps of detail the budget has cost.
    thrift: i32,
}

/// The value in `slot`, made again if it was made for another `key`.
fn kept<K: PartialEq, T>(slot: &mut Option<(K, T)>, key: K, make: impl FnOnce() -> T) -> &mut T {
    slot.take_if(|(old, _)| *old != key);
    &mut slot.get_or_insert_with(|| (key, make())).1
}

impl Builder {
    pub fn new(ground: Arc<Ground>) -> Self {
        let slopes = ClipmapUpdater::new(Arc::new(SlopeTexels(ground.terrain.clone())));
        let drape = ground.drape.clone().map(ClipmapUpdater::new);
        Self { ground, mesher: None, light: None, slopes, heights: None, drape, thrift: 0 }
    }

    pub fn answer(&mut self, request: Request) -> Result<Reply, String> {
        let (started, ground) = (Instant::now(), self.ground.clone());
        let spare = request.budget_bytes.saturating_sub(ground.terrain.memory() + ground.lighting.memory());
        let shading = self.shade(&request, spare / 2);
        let pages = [Some(&shading.slopes), shading.heights.as_ref(), shading.drape.as_ref()];
        // Patches are held here and on the GPU.
        let patches = self
            .mesh(&request, spare.saturating_sub(pages.into_iter().flatten().map(|pages| pages.memory()).sum()) / 2);
        // The render thread will ask for the ground under the camera, and should find it read.
        ground.terrain.height_at(request.eye.xz());
        let answer = Answer { request, shading, thrift: THRIFT_STEP.powi(self.thrift) };
        ground.terrain.fault().map_or(Ok(Reply { answer, patches, took: started.elapsed() }), |fault| Err(fault.into()))
    }

    fn shade(&mut self, request: &Request, bytes: usize) -> Shading {
        let (ground, &Request { eye, focal_length, exaggeration, sun, .. }) = (&self.ground, request);
        let new_heights = || ClipmapUpdater::new(Arc::new(HeightTexels(ground.terrain.clone())));
        self.heights = request.wants_heights.then(|| self.heights.take().unwrap_or_else(new_heights));
        let ([low, high], share) =
            (ground.bounds(exaggeration), bytes / (1 + self.heights.iter().chain(&self.drape).count()));
        // A terrain is streamed to keep memory low, so each of its images takes a small part of the budget.
        let share = if ground.terrain.is_paged() { share.min(request.budget_bytes / 12) } else { share };
        let update = |pager: &mut ClipmapUpdater| Arc::new(pager.update(eye, focal_length, low.y..=high.y, share));
        Shading {
            slopes: update(&mut self.slopes),
            heights: self.heights.as_mut().map(update),
            drape: self.drape.as_mut().map(update),
            light: kept(&mut self.light, (sun, exaggeration), || ground.lighting.light(sun, exaggeration).into())
                .clone(),
        }
    }

    /// Coarsens until the mesh fits, and refines again while there is room to spare.
    fn mesh(&mut self, request: &Request, bytes: usize) -> Vec<Arc<Patch>> {
        let mut may_refine = true;
        loop {
            let detail = request.detail.coarsened(request.coarseness * THRIFT_STEP.powi(self.thrift));
            let (goal, exaggeration) =
                (Goal::View { detail, focal_length: request.focal_length }, request.exaggeration);
            let mesher = kept(&mut self.mesher, (goal, exaggeration), || {
                Mesher::new(self.ground.terrain.clone(), goal, exaggeration)
            });
            let Some(patches) =
                mesher.update_within(request.eye, if self.thrift < MOST_THRIFT { bytes } else { usize::MAX })
            else {
                (self.thrift, may_refine) = (self.thrift + 1, false);
                continue;
            };
            let used = patches.iter().map(|patch| patch.memory()).sum::<usize>();
            if self.thrift == 0 || !may_refine || used > bytes / 3 {
                return patches;
            }
            self.thrift -= 1;
        }
    }
}
