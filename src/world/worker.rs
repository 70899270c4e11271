//! The thread that keeps the terrain's mesh and pages up to date, so that frames never wait.
//!
//! Requests and replies each go through a channel of one place, in which the newest wins.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use glam::DVec3;

use super::ground::Ground;
use crate::terrain::shading::{Heights, Light, Pager, Pages, Slopes};
use crate::terrain::{Detail, Goal, Mesher, Patch};

/// Everything that a terrain's mesh and shading depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Request {
    pub eye: DVec3,
    pub detail: Detail,
    pub focal_length: f64,
    pub exaggeration: f64,
    pub sun: DVec3,
    pub wants_heights: bool,
}

/// What colours the ground.
#[derive(Clone)]
pub struct Shading {
    pub slopes: Arc<Pages>,
    /// Only for looks that need exact heights.
    pub heights: Option<Arc<Pages>>,
    pub drape: Option<Arc<Pages>>,
    pub light: Arc<Light>,
}

pub(super) struct Reply {
    pub request: Request,
    pub patches: Vec<Arc<Patch>>,
    pub shading: Shading,
    pub took: Duration,
}

/// Called from another thread when there is something new to show.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// The sending end of a channel in which a new message replaces one not yet taken.
struct Newest<T>(Sender<T>, Receiver<T>);

impl<T> Newest<T> {
    fn channel() -> (Self, Receiver<T>) {
        let (sender, receiver) = bounded(1);
        (Self(sender, receiver.clone()), receiver)
    }

    fn send(&self, mut message: T) {
        while let Err(TrySendError::Full(refused)) = self.0.try_send(message) {
            message = refused;
            _ = self.1.try_recv();
        }
    }
}

/// Dropping it ends the thread, after any pass under way.
pub(super) struct Worker {
    requests: Newest<Request>,
    replies: Receiver<Reply>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(ground: Arc<Ground>, wake: Wake) -> Self {
        let ((requests, inbox), (outbox, replies)) = (Newest::channel(), Newest::channel());
        let thread = thread::spawn(move || {
            /// Wakes the window as the thread ends, so that even a panic is noticed.
            struct LastWord(Wake);
            impl Drop for LastWord {
                fn drop(&mut self) {
                    self.0();
                }
            }
            let (last_word, outbox) = (LastWord(wake), outbox);
            let mut builder = Builder::new(ground);
            for request in inbox {
                outbox.send(builder.answer(request));
                last_word.0();
            }
        });
        Self { requests, replies, thread: Some(thread) }
    }

    pub fn ask(&self, request: Request) {
        self.requests.send(request);
    }

    /// The newest reply. If the thread has died, its last words.
    pub fn reply(&mut self, wait: bool) -> Result<Option<Reply>, String> {
        let reply = if wait { self.replies.recv().map_err(Into::into) } else { self.replies.try_recv() };
        if reply.as_ref().is_err_and(|error| error.is_disconnected()) {
            let panic = self.thread.take().and_then(|thread| thread.join().err());
            let words = panic
                .as_ref()
                .and_then(|panic| panic.downcast_ref().map(String::as_str).or(panic.downcast_ref().copied()));
            return Err(format!("the terrain worker stopped: {}", words.unwrap_or("no reason given")));
        }
        Ok(reply.ok())
    }
}

/// What the thread keeps from one request to the next.
struct Builder {
    ground: Arc<Ground>,
    mesher: Option<((Goal, f64), Mesher)>,
    light: Option<((DVec3, f64), Arc<Light>)>,
    slopes: Pager,
    heights: Option<Pager>,
    drape: Option<Pager>,
}

/// The value in `slot`, made again if it was made for another `key`.
fn kept<K: PartialEq, T>(slot: &mut Option<(K, T)>, key: K, make: impl FnOnce() -> T) -> &mut T {
    slot.take_if(|(old, _)| *old != key);
    &mut slot.get_or_insert_with(|| (key, make())).1
}

impl Builder {
    fn new(ground: Arc<Ground>) -> Self {
        let slopes = Pager::new(Arc::new(Slopes(ground.terrain.clone())));
        let drape = ground.drape.clone().map(|drape| Pager::new(drape));
        Self { ground, mesher: None, light: None, slopes, heights: None, drape }
    }

    fn answer(&mut self, request: Request) -> Reply {
        let (started, ground) = (Instant::now(), &self.ground);
        let Request { eye, detail, focal_length, exaggeration, sun, wants_heights } = request;
        let goal = Goal::View { detail, focal_length };
        let mesher =
            kept(&mut self.mesher, (goal, exaggeration), || Mesher::new(ground.terrain.clone(), goal, exaggeration));
        let patches = mesher.update(eye);

        let new_heights = || Pager::new(Arc::new(Heights(ground.terrain.clone())));
        self.heights = wants_heights.then(|| self.heights.take().unwrap_or_else(new_heights));
        let [low, high] = ground.bounds(exaggeration);
        let update = |pager: &mut Pager| Arc::new(pager.update(eye, focal_length, low.y..=high.y));
        let shading = Shading {
            slopes: update(&mut self.slopes),
            heights: self.heights.as_mut().map(update),
            drape: self.drape.as_mut().map(update),
            light: kept(&mut self.light, (sun, exaggeration), || ground.lighting.light(sun, exaggeration).into())
                .clone(),
        };
        Reply { request, patches, shading, took: started.elapsed() }
    }
}
