//! A job that keeps a window of a pyramid around the eye at each level, coarse first.
//!
//! Which windows there are depends on the eye alone, and never on how it came there.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use glam::DVec2;

use crate::formats::FileError;
use crate::formats::elevation::pyramid::{Area, Level, Pyramid, Sample};
use crate::stream::{Job, Task, Wake};

/// A finer level is wanted where samples would be more than this many pixels apart, right under the eye.
pub const WIDEST_SAMPLE: f64 = 1.5;
/// After a failure, a moving eye asks again no sooner than this.
const PAUSE: Duration = Duration::from_secs(3);

/// What an eye needs of one pyramid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    /// Under the eye, on the pyramid's grid.
    pub sample: DVec2,
    /// The eye's height as shown, and what multiplies the ground's.
    pub height: f64,
    pub height_scale: f64,
    /// To the nearest ground, unless the pyramid's own heights are to tell.
    pub distance: Option<f64>,
    /// In pixels, less any that the pixel error gives away.
    pub focal_length: f64,
    /// In metres. No ground is seen from farther.
    pub horizon: f64,
    /// Of each window, in samples.
    pub side: u32,
}

pub struct Window<T> {
    pub level: usize,
    pub area: Area,
    pub data: T,
}

pub type Windows<T> = Vec<Arc<Window<T>>>;

pub fn are_same<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.iter().map(Arc::as_ptr).eq(b.iter().map(Arc::as_ptr))
}

/// A pyramid, and what is made of its windows.
pub trait Windowed: Send + Sync + 'static {
    type Sample: Sample;
    type Data: Send + Sync + 'static;

    fn pyramid(&self) -> &Pyramid<Self::Sample>;
    /// `coarser` is what was made of the finest window that lies under this one, if any does.
    fn make(
        &self,
        level: usize,
        area: Area,
        samples: Vec<Self::Sample>,
        coarser: Option<&Self::Data>,
    ) -> Option<Self::Data>;
    /// From the eye to the nearest ground, going by the finest window so far.
    fn distance(&self, need: &Need, finest: Option<&Window<Self::Data>>) -> f64;
}

/// How the search for finer windows ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The eye is so many metres from the ground, and needs none finer.
    Enough(f64),
    /// The pyramid has none finer here.
    Finest,
    Failed(String),
}

struct Answer<T> {
    windows: Windows<T>,
    /// `None` while more are coming.
    outcome: Option<(Need, Outcome)>,
}

/// Asks a job for the windows that the eye needs, and holds those that have come.
pub struct Follower<S: Windowed> {
    pub source: Arc<S>,
    /// The coarsest first.
    pub windows: Windows<S::Data>,
    /// Of the last need that was met, if `windows` are those that met it.
    pub outcome: Option<(Need, Outcome)>,
    newest: Arc<Mutex<Option<Need>>>,
    job: Job<Need, Answer<S::Data>>,
}

impl<S: Windowed> Follower<S> {
    pub fn start(source: Arc<S>, wake: &Wake) -> Self {
        let newest = Arc::default();
        let mut worker =
            Worker { source: source.clone(), windows: Vec::new(), newest: Arc::clone(&newest), failure: None };
        let job = Job::start("fetching", wake.clone(), move |need, task| Ok(worker.answer(need, task)));
        Self { source, windows: Vec::new(), outcome: None, newest, job }
    }

    /// If it `is_awaited`, a tile that can't be had is an error. Otherwise the coarser windows stand in.
    pub fn update(&mut self, need: Need, is_awaited: bool) -> Result<(), String> {
        if self.newest.lock().unwrap_or_else(PoisonError::into_inner).replace(need) != Some(need) {
            self.job.ask(need);
        }
        if is_awaited {
            self.job.wait();
        }
        if let Some(Answer { windows, outcome }) = self.job.take()? {
            self.windows = windows;
            self.outcome = outcome;
        }
        match self.failure() {
            Some(failure) if is_awaited => {
                let failure = failure.to_owned();
                // So that the same view can be tried again.
                *self.newest.lock().unwrap_or_else(PoisonError::into_inner) = None;
                Err(failure)
            }
            _ => Ok(()),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.job.is_idle()
    }

    pub fn failure(&self) -> Option<&str> {
        match &self.outcome {
            Some((_, Outcome::Failed(failure))) => Some(failure),
            _ => None,
        }
    }
}

/// What the reading of a window unwinds with, once the eye has left it.
struct Left;

enum Interruption {
    Left,
    Failed(FileError),
}

struct Worker<S: Windowed> {
    source: Arc<S>,
    windows: Windows<S::Data>,
    newest: Arc<Mutex<Option<Need>>>,
    failure: Option<(Instant, String)>,
}

impl<S: Windowed> Worker<S> {
    fn answer(&mut self, need: Need, task: &Task<Need, Answer<S::Data>>) -> Answer<S::Data> {
        self.failure.take_if(|(since, _)| since.elapsed() > PAUSE);
        let outcome = match &self.failure {
            Some((_, failure)) => Some(Outcome::Failed(failure.clone())),
            None => match self.follow(&need, task) {
                Ok(outcome) => Some(outcome),
                Err(Interruption::Left) => None,
                Err(Interruption::Failed(error)) => {
                    Some(Outcome::Failed(self.failure.insert((Instant::now(), error.to_string())).1.clone()))
                }
            },
        };
        Answer { windows: self.windows.clone(), outcome: outcome.map(|outcome| (need, outcome)) }
    }

    /// Until the end, the old windows of the finer levels stay: they are true wherever they are.
    fn follow(&mut self, need: &Need, task: &Task<Need, Answer<S::Data>>) -> Result<Outcome, Interruption> {
        let source = self.source.clone();
        let (levels, spacing) = (&source.pyramid().head.levels, source.pyramid().spacing_at(need.sample));
        let is_wanted = |level: usize, distance: f64| {
            (levels[level - 1].step() * spacing).max_element() * need.focal_length > WIDEST_SAMPLE * distance
        };
        // Levels coarser than the finest one that covers all in sight would be hidden, so they are skipped.
        let holds_all = |level: &Level| {
            let reach =
                (f64::from(need.side) - f64::from(Level::STRIDE)) / 2.0 * (level.step() * spacing).min_element();
            level.bounds.size.max_element() <= need.side || reach >= need.horizon
        };
        let distance = source.distance(need, None);
        let first =
            (1..levels.len()).take_while(|&level| is_wanted(level, distance) && holds_all(&levels[level])).last();

        let mut chosen = Windows::new();
        for level in (1..=first.unwrap_or(0)).rev() {
            chosen.extend(self.window(level, None, need, task)?);
            if !chosen.is_empty() {
                break;
            }
        }
        let outcome = loop {
            let finest = chosen.last().map(|window| &**window);
            let (level, distance) = (finest.map_or(0, |window| window.level) + 1, source.distance(need, finest));
            if level == levels.len() {
                break Outcome::Finest;
            }
            if !is_wanted(level, distance) {
                break Outcome::Enough(distance);
            }
            match self.window(level, finest.map(|window| &window.data), need, task)? {
                Some(window) => chosen.push(window),
                None => break Outcome::Finest,
            }
        };
        self.windows = chosen;
        Ok(outcome)
    }

    /// A new one is handed over at once.
    fn window(
        &mut self,
        level: usize,
        coarser: Option<&S::Data>,
        need: &Need,
        task: &Task<Need, Answer<S::Data>>,
    ) -> Result<Option<Arc<Window<S::Data>>>, Interruption> {
        let pyramid = self.source.pyramid();
        let area_for = |need: &Need| pyramid.head.levels[level].window(need.sample, need.side);
        let area = area_for(need);
        if let Some(kept) = self.windows.iter().find(|window| (window.level, window.area) == (level, area)) {
            return Ok(Some(kept.clone()));
        }
        let progress = |share| {
            task.report("Fetching", share);
            let newest = *self.newest.lock().unwrap_or_else(PoisonError::into_inner);
            let is_left = newest.is_some_and(|newest| area_for(&newest).overlap(area).samples() < area.samples() / 2);
            if is_left && cfg!(panic = "unwind") {
                panic::resume_unwind(Box::new(Left));
            }
        };
        let samples = match panic::catch_unwind(AssertUnwindSafe(|| pyramid.read(level, area, &progress))) {
            Ok(read) => read.map_err(Interruption::Failed)?,
            Err(payload) if payload.is::<Left>() => return Err(Interruption::Left),
            Err(payload) => panic::resume_unwind(payload),
        };
        let samples = samples.filter(|samples| !samples.iter().all(|sample| sample.is_void()));
        let Some(data) = samples.and_then(|samples| self.source.make(level, area, samples, coarser)) else {
            return Ok(None);
        };
        tracing::debug!(level = pyramid.head.levels[level].name, ?area, "fetched a window");
        let window = Arc::new(Window { level, area, data });
        self.windows.retain(|old| old.level != level);
        self.windows.insert(self.windows.partition_point(|old| old.level < level), window.clone());
        task.publish(Answer { windows: self.windows.clone(), outcome: None });
        // The coarser levels come first for the eye as it is now, or a fast one would never have them.
        if task.is_superseded() { Err(Interruption::Left) } else { Ok(Some(window)) }
    }
}
