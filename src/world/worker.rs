//! The thread that keeps the terrain's mesh and pages up to date, so that frames never wait.
//!
//! Requests and replies each go through a channel of one place, in which the newest wins.

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};

use super::builder::{Builder, Reply, Request};
use super::ground::Ground;
use super::wake::{Wake, spawn_waking};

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
    replies: Receiver<Result<Reply, String>>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn start(ground: Arc<Ground>, wake: Wake) -> Self {
        let ((requests, inbox), (outbox, replies)) = (Newest::channel(), Newest::channel());
        let thread = spawn_waking(wake, move |wake| {
            let mut builder = Builder::new(ground);
            for request in inbox {
                outbox.send(builder.answer(request));
                wake();
            }
        });
        Self { requests, replies, thread: Some(thread) }
    }

    pub fn ask(&self, request: Request) {
        self.requests.send(request);
    }

    /// The newest reply. The error is a tile that could not be read, or the last words of a thread that died.
    pub fn reply(&mut self, wait: bool) -> Result<Option<Reply>, String> {
        let reply = if wait { self.replies.recv().map_err(Into::into) } else { self.replies.try_recv() };
        if reply.as_ref().is_err_and(|error| error.is_disconnected()) {
            let panic = self.thread.take().and_then(|thread| thread.join().err());
            let words = panic
                .as_ref()
                .and_then(|panic| panic.downcast_ref().map(String::as_str).or(panic.downcast_ref().copied()));
            return Err(format!("the terrain worker stopped: {}", words.unwrap_or("no reason given")));
        }
        reply.ok().transpose()
    }
}
