//! Opens files on a thread of their own, so that the window stays alive.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;

use crossbeam_channel::{Receiver, TryRecvError};

use crate::world::settings::Settings;
use crate::world::{Content, Wake};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Launch,
    Drop,
    /// The same files again, with the camera kept.
    Reload,
}

pub(super) struct Loading {
    pub files: Vec<PathBuf>,
    pub settings: Settings,
    pub occasion: Occasion,
    share: Arc<AtomicU32>,
    outcome: Receiver<Result<Content, String>>,
}

impl Loading {
    pub fn start(files: Vec<PathBuf>, settings: Settings, occasion: Occasion, wake: Wake) -> Self {
        let (sender, outcome) = crossbeam_channel::bounded(1);
        let loading =
            Self { files: files.clone(), settings: settings.clone(), occasion, share: Arc::default(), outcome };
        let share = loading.share.clone();
        thread::spawn(move || {
            let opened = Content::open(&files, &settings, &|done| share.store(done.to_bits(), Ordering::Relaxed));
            _ = sender.send(opened.map_err(|error| error.to_string()));
            wake();
        });
        loading
    }

    pub fn share(&self) -> f32 {
        f32::from_bits(self.share.load(Ordering::Relaxed))
    }

    pub fn outcome(&self) -> Option<Result<Content, String>> {
        match self.outcome.try_recv() {
            Err(TryRecvError::Empty) => None,
            outcome => Some(outcome.unwrap_or_else(|_| Err("reading stopped on a fault in billod itself".into()))),
        }
    }
}
