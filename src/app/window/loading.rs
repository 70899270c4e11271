//! Opens files as a job, so that the window stays alive.

use std::path::PathBuf;

use super::watcher::Watcher;
use crate::config::Settings;
use crate::formats::tiled::Events;
use crate::navigation::Camera;
use crate::stream::{Job, Wake};
use crate::world::Content;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Occasion {
    Launch,
    Drop,
    /// The same files again, with the camera kept.
    Reload,
}

pub(super) enum Arrival {
    /// A coarse terrain, while a large one is being compiled.
    Preview(Content),
    /// With a watcher, if its sources are not those that were being watched.
    Whole(Content, Option<Watcher>),
}

/// Dropping it cancels the reading.
pub(super) struct Loading {
    pub files: Vec<PathBuf>,
    pub settings: Settings,
    pub occasion: Occasion,
    /// What a preview took the place of, to go back to if the rest fails.
    pub replaced: Option<(Content, Camera)>,
    pub job: Job<(), Arrival>,
}

impl Loading {
    pub fn start(
        files: Vec<PathBuf>,
        settings: Settings,
        occasion: Occasion,
        watched: &[PathBuf],
        wake: &Wake,
    ) -> Self {
        let taken_along = (files.clone(), settings.clone(), watched.to_vec(), wake.clone());
        let job = Job::once("reading", wake.clone(), move |task| {
            let (files, settings, watched, wake) = taken_along;
            let preview = |coarse| task.publish(Arrival::Preview(Content::preview_of(&files, coarse, &settings)));
            // A reload has something better than a preview to show meanwhile.
            let events = Events {
                progress: &|share| task.report("Opening", share),
                preview: (occasion != Occasion::Reload).then_some(&preview),
            };
            let content = Content::open_with(&files, &settings, &events).map_err(|error| error.to_string())?;
            // A change made while a reload ran is still waiting in the old watcher.
            let watcher = (content.sources != watched).then(|| Watcher::or_warn(&content.sources, wake));
            Ok(Arrival::Whole(content, watcher))
        });
        Self { files, settings, occasion, replaced: None, job }
    }

    pub fn share(&self) -> f32 {
        self.job.step().map_or(0.0, |step| step.share)
    }
}
