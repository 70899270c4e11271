//! Opens files on a thread of their own, so that the window stays alive.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use crossbeam_channel::{Receiver, TryRecvError};

use crate::config::Settings;
use crate::formats::tiled::Events;
use crate::world::{Camera, Content, Wake, spawn_waking};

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
    previews: Receiver<Content>,
    /// What a preview took the place of, to go back to if the rest fails.
    pub replaced: Option<(Content, Camera)>,
    outcome: Receiver<Result<Content, String>>,
}

impl Loading {
    pub fn start(files: Vec<PathBuf>, settings: Settings, occasion: Occasion, wake: Wake) -> Self {
        let (sender, outcome) = crossbeam_channel::bounded(1);
        let (early, previews) = crossbeam_channel::bounded(1);
        let loading = Self {
            files: files.clone(),
            settings: settings.clone(),
            occasion,
            share: Arc::default(),
            previews,
            replaced: None,
            outcome,
        };
        let share = loading.share.clone();
        spawn_waking(wake, move |_| {
            let progress = |done: f32| share.store(done.to_bits(), Ordering::Relaxed);
            let preview = |coarse| _ = early.try_send(Content::preview(&files, &coarse));
            // A reload has something better than a preview to show meanwhile.
            let events = Events { progress: &progress, preview: (occasion != Occasion::Reload).then_some(&preview) };
            let opened = Content::open_with(&files, &settings, &events);
            _ = sender.send(opened.map_err(|error| error.to_string()));
        });
        loading
    }

    pub fn share(&self) -> f32 {
        f32::from_bits(self.share.load(Ordering::Relaxed))
    }

    /// A coarse terrain, while a large one is being compiled.
    pub fn preview(&self) -> Option<Content> {
        self.previews.try_recv().ok()
    }

    pub fn outcome(&self) -> Option<Result<Content, String>> {
        match self.outcome.try_recv() {
            Err(TryRecvError::Empty) => None,
            outcome => Some(outcome.unwrap_or_else(|_| Err("reading stopped on a fault in billod itself".into()))),
        }
    }
}
