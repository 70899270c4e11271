//! Requests made several at a time, on threads that nobody has to wait for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};

use super::fault::Fault;
use super::hosts::MOST_IN_FLIGHT;
use crate::stream::Progress;

/// How soon whatever waits notices that it has been cancelled.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Yields each answer as it comes, with its request's index. Dropping it abandons the rest.
pub struct RequestBatch<'a, Answer> {
    answers: Receiver<(usize, Answer)>,
    waiter: Arc<Waiter>,
    progress: Progress<'a>,
    asked: usize,
    answered: usize,
}

/// Shared with a batch's threads, which report progress to it and learn from it that they are cancelled.
#[derive(Default)]
pub struct Waiter {
    is_abandoned: AtomicBool,
    /// The bits of the share of a download that is done.
    share: AtomicU32,
}

impl<'a, Answer: Send + 'static> RequestBatch<'a, Answer> {
    pub fn start<Request: Send + 'static>(
        requests: Vec<Request>,
        progress: Progress<'a>,
        work: impl Fn(Request, &Waiter) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let (asked, waiter, work) = (requests.len(), Arc::new(Waiter::default()), Arc::new(work));
        let (ask, queue) = unbounded();
        let (tell, answers) = unbounded();
        requests.into_iter().enumerate().for_each(|request| _ = ask.send(request));
        for _ in 0..asked.min(MOST_IN_FLIGHT) {
            let (queue, tell, waiter, work) = (queue.clone(), tell.clone(), waiter.clone(), work.clone());
            std::thread::spawn(move || {
                for (index, request) in queue.try_iter().take_while(|_| waiter.check().is_ok()) {
                    _ = tell.send((index, work(request, &waiter)));
                }
            });
        }
        Self { answers, waiter, progress, asked, answered: 0 }
    }
}

impl<Answer> Iterator for RequestBatch<'_, Answer> {
    type Item = (usize, Answer);

    fn next(&mut self) -> Option<Self::Item> {
        while self.answered < self.asked {
            (self.progress)(
                (self.answered as f32 + f32::from_bits(self.waiter.share.load(Relaxed))) / self.asked as f32,
            );
            match self.answers.recv_timeout(POLL_INTERVAL) {
                Ok(answer) => {
                    self.answered += 1;
                    return Some(answer);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => panic!("a request's thread stopped"),
            }
        }
        None
    }
}

impl<Answer> Drop for RequestBatch<'_, Answer> {
    fn drop(&mut self) {
        self.waiter.is_abandoned.store(true, Relaxed);
    }
}

impl Waiter {
    pub fn check(&self) -> Result<(), Fault> {
        if self.is_abandoned.load(Relaxed) { Err(Fault::Abandoned) } else { Ok(()) }
    }

    pub fn report(&self, share: f32) {
        self.share.store(share.to_bits(), Relaxed);
    }

    pub fn pause(&self, time: Duration) -> Result<(), Fault> {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.check()?;
            std::thread::sleep(left.min(POLL_INTERVAL));
        }
        Ok(())
    }
}
