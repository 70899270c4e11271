//! A model layer as it is being shown. Its worker builds on the model or reads more of it, and hands back a new one.

mod casters;
mod culling;
mod cutaway;
mod data;
mod draw_list;
mod part;
pub(super) mod placement;
mod residency;
mod standing;
mod structures;
#[cfg(test)]
mod tests;
mod textures;

use std::sync::{Arc, LazyLock};

pub use self::casters::ShadowQuery;
pub(super) use self::culling::CullQuery;
use self::culling::ModelCuller;
use self::cutaway::Cutter;
pub use self::data::{Chunk, LodModel};
pub use self::part::Part;
pub(super) use self::residency::Residency;
pub(super) use self::standing::Stance;
pub use self::structures::Structure;
pub(super) use self::textures::TextureRequest;
use self::textures::TextureStreamer;
use super::LayerOptions;
use crate::config::Cutaway;
use crate::stream::{Job, Step, Task, Wake};

#[derive(Clone, PartialEq)]
pub(super) enum ModelRequest {
    /// For a model that is all in memory.
    Build {
        structures: Vec<Structure>,
        is_awaited: bool,
    },
    Read(Residency),
}

type ModelTask = Task<ModelRequest, Arc<LodModel>>;

/// Apart from the usual pool and with a core to spare, so that the terrain's worker never queues behind a long build.
static BACKGROUND: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
    let threads = (rayon::current_num_threads() - 1).max(1);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started")
});

pub(super) struct ModelLayer {
    job: Job<ModelRequest, Arc<LodModel>>,
    asked: Option<ModelRequest>,
    cutter: Cutter,
    options: Arc<LayerOptions>,
    wake: Wake,
    pub textures: TextureStreamer,
    /// One for each view.
    cullers: Vec<ModelCuller>,
}

impl ModelLayer {
    pub fn start(model: &Arc<LodModel>, options: &Arc<LayerOptions>, wake: &Wake) -> Self {
        Self {
            job: Self::start_worker(model, options, wake),
            asked: None,
            cutter: Cutter::new(model),
            options: options.clone(),
            wake: wake.clone(),
            textures: TextureStreamer::new(model, wake),
            cullers: Vec::new(),
        }
    }

    fn start_worker(model: &LodModel, options: &Arc<LayerOptions>, wake: &Wake) -> Job<ModelRequest, Arc<LodModel>> {
        let (mut model, options) = (LodModel::clone(model), options.clone());
        let serve = move |request, task: &ModelTask| {
            match request {
                ModelRequest::Read(wanted) => {
                    residency::read(&mut model, wanted, task).map_err(|error| error.to_string())?
                }
                ModelRequest::Build { structures, is_awaited } => {
                    for structure in structures {
                        let mut build =
                            || model.build(structure, &options, &|share| task.report(structure.task(), share));
                        if is_awaited {
                            build()
                        } else {
                            BACKGROUND.install(build)
                        }
                        task.publish(model.clone().into());
                    }
                }
            }
            Ok(model.clone().into())
        };
        Job::start("the model's worker", wake.clone(), serve)
    }

    /// Replaces `model` once it has been cut as the settings say, and returns whether it has.
    pub fn cut(&mut self, model: &mut Arc<LodModel>, settings: &Cutaway, waits: bool) -> Result<bool, String> {
        let Some(cut) = self.cutter.update(model, (settings, self.options.tree), &self.wake, waits)? else {
            return Ok(false);
        };
        // What was being built or read is of no use for the new triangles.
        self.job = Self::start_worker(&cut, &self.options, &self.wake);
        self.asked = None;
        self.cullers.clear();
        *model = cut;
        Ok(true)
    }

    /// Replaces `model` with any newer one, and returns whether that may look different.
    pub fn update(&mut self, model: &mut Arc<LodModel>, request: ModelRequest, waits: bool) -> Result<bool, String> {
        if self.asked.as_ref() != Some(&request) {
            self.job.ask(self.asked.insert(request).clone());
        }
        if waits {
            self.job.wait();
        }
        let Some(newer) = self.job.take()? else { return Ok(false) };
        Ok(!std::mem::replace(model, newer).resident_nodes().eq(model.resident_nodes()))
    }

    /// Building goes on behind a picture that is already right.
    pub fn is_settled(&self) -> bool {
        (!matches!(self.asked, Some(ModelRequest::Read(_))) || self.job.is_idle())
            && self.textures.is_settled()
            && self.cutter.is_settled()
    }

    pub fn building(&self) -> Option<Step> {
        if let Some(ModelRequest::Build { .. }) = self.asked { self.job.step() } else { None }
    }

    pub fn culler(&mut self, view: usize) -> &mut ModelCuller {
        self.cullers.resize_with(self.cullers.len().max(view + 1), ModelCuller::default);
        &mut self.cullers[view]
    }
}
