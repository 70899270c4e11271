//! Notices when files are rewritten, once the writing has paused.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, AccessMode};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::app::report;
use crate::stream::Wake;

const PAUSE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Watcher {
    _events: Option<RecommendedWatcher>,
    changed_at: Arc<Mutex<Option<Instant>>>,
}

impl Watcher {
    /// If the system refuses, it says so and notices nothing.
    pub fn or_warn(files: &[PathBuf], wake: Wake) -> Self {
        let warn = |error: &_| report("warning", format_args!("changes to files won't be noticed: {error}"));
        Self::new(files, wake).inspect_err(warn).unwrap_or_default()
    }

    /// Watches the folders, since many programs save by putting a new file in the old one's place.
    fn new(files: &[PathBuf], wake: Wake) -> notify::Result<Self> {
        let in_real_folder =
            |file: &Path| Some(std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?.join(file.file_name()?));
        let files: Vec<_> =
            files.iter().flat_map(|file| [in_real_folder(file), file.canonicalize().ok()]).flatten().collect();
        let changed_at = Arc::new(Mutex::new(None));
        let wanted = files.clone();
        let noticed = changed_at.clone();
        let mut events = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let is_write =
                !event.kind.is_access() || event.kind == EventKind::Access(AccessKind::Close(AccessMode::Write));
            if is_write
                && event.paths.iter().any(|path| wanted.contains(path))
                && let Ok(mut noticed) = noticed.lock()
            {
                *noticed = Some(Instant::now());
                wake();
            }
        })?;
        let folders: std::collections::BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.into_iter().try_for_each(|folder| events.watch(folder, RecursiveMode::NonRecursive))?;
        Ok(Self { _events: Some(events), changed_at })
    }

    /// How long until a change that has been seen is ready to act on.
    pub fn due_in(&self) -> Option<Duration> {
        self.changed_at.lock().ok()?.map(|at| PAUSE.saturating_sub(at.elapsed()))
    }

    pub fn take_change(&self) -> bool {
        self.changed_at.lock().is_ok_and(|mut at| at.take_if(|at| at.elapsed() >= PAUSE).is_some())
    }
}
