//! Builds a model's levels of detail, rooms and BSP while it is already being shown.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use super::model::Model;
use super::wake::Wake;
use crate::config::Culling;

const SIMPLIFYING: &str = "Simplifying";

/// Dropping it stops the work.
pub(super) struct Background(Arc<Mutex<Option<(&'static str, f32)>>>);

impl Background {
    pub fn start(model: Arc<Model>, wanted: Culling, wake: Wake) -> Self {
        let mut jobs = [(Culling::Portal, "Finding rooms"), (Culling::Bsp, "Building the BSP")];
        jobs.sort_by_key(|&(culling, _)| culling != wanted);
        let status = Arc::new(Mutex::new(Some((SIMPLIFYING, 0.0))));
        let listener = Arc::downgrade(&status);
        let report = move |news| {
            let heard = listener.upgrade().and_then(|status| status.lock().map(|mut status| *status = news).ok());
            heard.map_or(ControlFlow::Break(()), ControlFlow::Continue)
        };
        // A pool of its own, with a core to spare, so that the terrain's worker never queues behind it.
        let pool = rayon::ThreadPoolBuilder::new().num_threads((rayon::current_num_threads() - 1).max(1)).build();
        let work = move || {
            model.prepare_detail(&|share| report(Some((SIMPLIFYING, share))));
            wake();
            for (culling, name) in jobs {
                model.prepare(culling, &|share| report(Some((name, share))));
                wake();
            }
        };
        let done = Arc::downgrade(&status);
        std::thread::spawn(move || {
            // A build that fails leaves the octree and full detail in use.
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pool.map(|pool| pool.install(work))));
            done.upgrade().inspect(|status| _ = status.lock().map(|mut status| status.take()));
        });
        Self(status)
    }

    /// What is being built, and the share of it that is done.
    pub fn status(&self) -> Option<(&'static str, f32)> {
        *self.0.lock().ok()?
    }
}
