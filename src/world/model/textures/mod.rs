//! Mip streaming: a worker decodes the levels that the views sample, within the budget, and lets go of the others.

mod budget;
mod density;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub(super) use self::budget::full_bytes;
use self::budget::{MipClaim, MipPlan};
use self::density::{LocalView, TexelDensities};
use super::LodModel;
use crate::formats::FileError;
use crate::navigation::View;
use crate::scene::StreamedTexture;
use crate::scene::mips::mip_size;
use crate::stream::{Job, Task, Wake};

/// While there is more to decode, what has been decoded is shown this often.
const PUBLISH_EVERY: Duration = Duration::from_millis(100);
/// Levels that no view needs any more are kept in up to this part of the budget, since the camera may turn back.
const CACHE_DIVISOR: usize = 4;
/// In levels. Without it, two textures at the budget's edge would be decoded in turn as the camera moves.
const HYSTERESIS: f32 = 0.5;

/// Of its own, so that the terrain's worker never queues behind a large image, nor an image behind a long build.
static POOL: LazyLock<rayon::ThreadPool> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().build().expect("threads can be started"));

/// All that the choice of levels depends on, besides the model.
#[derive(Clone, PartialEq)]
pub(in crate::world) struct TextureRequest {
    /// In the model's own coordinates.
    pub views: Vec<View>,
    pub budget_bytes: usize,
    /// The adapter's limit.
    pub largest_side: u32,
    /// Then the answer is final, and every core works on it.
    pub is_awaited: bool,
}

#[derive(Clone)]
pub(in crate::world) struct ResidentTextures {
    pub textures: Arc<[StreamedTexture]>,
    /// On the CPU and the GPU together.
    pub bytes: usize,
    /// Why some will stay less sharp than the view needs, if they will.
    pub shortfall: Option<String>,
}

type TextureTask = Task<(Arc<LodModel>, TextureRequest), ResidentTextures>;

pub(in crate::world) struct TextureStreamer {
    pub resident: ResidentTextures,
    /// Small textures need no worker.
    job: Option<Job<(Arc<LodModel>, TextureRequest), ResidentTextures>>,
    asked: Option<(Arc<LodModel>, TextureRequest)>,
    wake: Wake,
}

impl TextureStreamer {
    pub fn new(model: &LodModel, wake: &Wake) -> Self {
        let bytes = budget::bytes_at(&model.textures, std::iter::repeat(u32::MAX));
        let resident = ResidentTextures { textures: model.textures.clone(), bytes, shortfall: None };
        Self { resident, job: None, asked: None, wake: wake.clone() }
    }

    /// Returns whether the textures have changed.
    pub fn update(&mut self, model: &Arc<LodModel>, request: TextureRequest) -> Result<bool, String> {
        let is_whole = |it: &StreamedTexture| it.level() == 0 && it.size.max_element() <= request.largest_side;
        if model.textures.iter().all(is_whole) {
            return Ok(false);
        }
        let job = self.job.get_or_insert_with(|| {
            let mut worker = TextureWorker::new(self.resident.clone());
            let serve = move |(model, request): (Arc<_>, _), task: &_| Ok(worker.serve(&model, &request, task));
            Job::start("the textures' worker", self.wake.clone(), serve)
        });
        let is_awaited = request.is_awaited;
        if !self.asked.as_ref().is_some_and(|(known, asked)| Arc::ptr_eq(known, model) && *asked == request) {
            job.ask(self.asked.insert((model.clone(), request)).clone());
        }
        if is_awaited {
            job.wait();
        }
        let Some(newer) = job.take()? else { return Ok(false) };
        let older = std::mem::replace(&mut self.resident, newer);
        Ok(!Arc::ptr_eq(&older.textures, &self.resident.textures))
    }

    pub fn is_settled(&self) -> bool {
        self.job.as_ref().is_none_or(Job::is_idle)
    }
}

struct TextureWorker {
    resident: ResidentTextures,
    densities: TexelDensities,
    /// Textures that could not be decoded again, which stay as they are.
    failures: BTreeMap<usize, FileError>,
}

impl TextureWorker {
    fn new(resident: ResidentTextures) -> Self {
        Self { resident, densities: TexelDensities::default(), failures: BTreeMap::new() }
    }

    /// Levels are let go before any is decoded, so that memory stays within the budget on the way as well. It stops
    /// early for a newer request, but never with nothing done: a moving camera always has one.
    fn serve(&mut self, model: &LodModel, request: &TextureRequest, task: &TextureTask) -> ResidentTextures {
        POOL.install(|| self.densities.update(model));
        let views = Vec::from_iter(request.views.iter().map(LocalView::new));
        let sampled = self.densities.levels_sampled(model, &views);
        let levels = self.plan(model, request, &sampled);
        self.resident.shortfall = self.shortfall(request, &sampled, &levels);

        let held = Vec::from_iter(self.resident.textures.iter().map(StreamedTexture::level));
        let coarser = Vec::from_iter((0..levels.len()).filter(|&texture| levels[texture] > held[texture]));
        self.set_levels(model, &coarser, &levels);
        let mut finer = Vec::from_iter((0..levels.len()).filter(|&texture| levels[texture] < held[texture]));
        let blur = |texture: usize| held[texture] as f32 - sampled[texture];
        finer.sort_by(|&a, &b| blur(b).total_cmp(&blur(a)));
        if !coarser.is_empty() && !finer.is_empty() {
            task.publish(self.resident.clone());
        }

        // The window's own thread is left a core.
        let threads = POOL.current_num_threads();
        let batch = if request.is_awaited { 4 * threads } else { (threads - 1).max(1) };
        let mut published = Instant::now();
        for (done, textures) in (0..).step_by(batch).zip(finer.chunks(batch)) {
            task.report("Decoding textures", done as f32 / finer.len() as f32);
            self.set_levels(model, textures, &levels);
            if published.elapsed() > PUBLISH_EVERY {
                if task.is_superseded() {
                    break;
                }
                task.publish(self.resident.clone());
                published = Instant::now();
            }
        }
        self.resident.shortfall = self.shortfall(request, &sampled, &levels);
        self.resident.clone()
    }

    /// What the views need comes first. Then comes what is in memory already, the nearest first.
    fn plan(&self, model: &LodModel, request: &TextureRequest, sampled: &[f32]) -> Vec<u32> {
        let hysteresis = if request.is_awaited { 0.0 } else { HYSTERESIS };
        let textures = || self.resident.textures.iter().enumerate();
        let needed = textures().map(|(number, texture)| {
            let held = texture.level();
            let possible = if self.failures.contains_key(&number) { held } else { finest_allowed(texture, request) };
            MipClaim { sampled: sampled[number], finest: possible.max(sampled[number] as u32), held, hysteresis }
        });
        let mut plan = MipPlan::new(&model.textures, request.budget_bytes);
        plan.refine(&Vec::from_iter(needed));

        let all_round = LocalView::new(&request.views[0]).all_round();
        let if_turned = self.densities.levels_sampled(model, &[all_round]);
        let cached = textures().map(|(number, texture)| {
            let held = texture.level();
            MipClaim { sampled: if_turned[number], finest: held, held, hysteresis }
        });
        plan.spare_bytes = plan.spare_bytes.min(request.budget_bytes / CACHE_DIVISOR);
        plan.refine(&Vec::from_iter(cached));
        plan.levels
    }

    fn set_levels(&mut self, model: &LodModel, numbers: &[usize], levels: &[u32]) {
        if numbers.is_empty() {
            return;
        }
        let mut textures = self.resident.textures.to_vec();
        let at_level = |&number: &usize| {
            let coarse = &model.textures[number];
            if levels[number] == coarse.level() {
                Ok(coarse.clone())
            } else {
                textures[number].at_level(levels[number])
            }
        };
        let outcomes: Vec<_> = POOL.install(|| numbers.par_iter().with_max_len(1).map(at_level).collect());
        for (&number, outcome) in numbers.iter().zip(outcomes) {
            match outcome {
                Ok(texture) => textures[number] = texture,
                Err(error) => _ = self.failures.insert(number, error),
            }
        }
        self.resident.bytes = budget::bytes_at(&model.textures, textures.iter().map(StreamedTexture::level));
        self.resident.textures = textures.into();
    }

    /// A file's fault is named first, and then whichever limit blurs most.
    fn shortfall(&self, request: &TextureRequest, sampled: &[f32], levels: &[u32]) -> Option<String> {
        let textures = &self.resident.textures;
        let needed = |number: usize| sampled[number] as u32;
        if let Some((_, error)) = self.failures.iter().find(|&(&number, _)| needed(number) < textures[number].level()) {
            return Some(error.to_string().trim_end_matches('.').into());
        }
        let missing_levels = (0..textures.len()).map(|number| {
            let allowed = finest_allowed(&textures[number], request);
            (levels[number].max(allowed).saturating_sub(needed(number)), levels[number] > allowed)
        });
        match missing_levels.max()? {
            (0, _) => None,
            (levels, true) => Some(format!("the memory budget allows only 1/{} of their resolution", 1_u64 << levels)),
            (_, false) => Some(format!("the graphics adapter allows only {} texels a side", request.largest_side)),
        }
    }
}

fn finest_allowed(texture: &StreamedTexture, request: &TextureRequest) -> u32 {
    (0..).find(|&level| mip_size(texture.size, level).max_element() <= request.largest_side).unwrap_or_default()
}
