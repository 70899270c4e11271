//! Work on another thread. Every job reports its progress, its errors and its panics, and stops when it is dropped.
//!
//! A job answers requests, of which only the newest is kept: a view that has moved on has no use for the others.
//! Cancelling unwinds the work from its next report of progress, as the `salsa` crate cancels queries. So whatever
//! reports progress can be cancelled, and cleans up after itself, with no code of its own for that.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// Called from another thread when there is something new to show.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Hears the share of some work that is done, from any thread. It may unwind, to cancel the work.
pub type Progress<'a> = &'a (dyn Fn(f32) + Sync);

/// What a job is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Such as "Simplifying".
    pub name: &'static str,
    /// From 0 to 1.
    pub share: f32,
}

/// The asking side. Dropping it cancels the work.
pub struct Job<Request, Answer>(Arc<Task<Request, Answer>>);

/// The working side.
pub struct Task<Request, Answer> {
    mailbox: Mutex<Mailbox<Request, Answer>>,
    changed: Condvar,
    wake: Wake,
}

struct Mailbox<Request, Answer> {
    request: Option<Request>,
    answer: Option<Answer>,
    is_working: bool,
    is_cancelled: bool,
    step: Option<Step>,
    /// Once there is one, the thread has ended.
    failure: Option<String>,
}

/// What cancelled work unwinds with.
struct Cancelled;

impl<Answer: Send + 'static> Job<(), Answer> {
    /// Does one piece of work, starting now.
    pub fn once(
        name: &'static str,
        wake: Wake,
        work: impl FnOnce(&Task<(), Answer>) -> Result<Answer, String> + Send + 'static,
    ) -> Self {
        let mut work = Some(work);
        let job = Self::start(name, wake, move |(), task| work.take().expect("it is asked only once")(task));
        job.ask(());
        job
    }
}

impl<Request: Send + 'static, Answer: Send + 'static> Job<Request, Answer> {
    /// `name` is what a panic is reported under, such as "the terrain worker". An error ends the job.
    pub fn start(
        name: &'static str,
        wake: Wake,
        mut serve: impl FnMut(Request, &Task<Request, Answer>) -> Result<Answer, String> + Send + 'static,
    ) -> Self {
        let mailbox =
            Mailbox { request: None, answer: None, is_working: false, is_cancelled: false, step: None, failure: None };
        let job = Self(Arc::new(Task { mailbox: mailbox.into(), changed: Condvar::new(), wake }));
        let task = job.0.clone();
        std::thread::spawn(move || {
            while let Some(request) = task.next_request() {
                let _span = tracing::debug_span!("job", name).entered();
                match panic::catch_unwind(AssertUnwindSafe(|| serve(request, &task))) {
                    Ok(outcome) => task.finish(outcome),
                    Err(payload) if payload.is::<Cancelled>() => tracing::debug!("cancelled"),
                    Err(payload) => task.finish(Err(format!("{name} stopped: {}", panic_message(&*payload)))),
                }
            }
        });
        job
    }
}

impl<Request, Answer> Job<Request, Answer> {
    /// Takes the place of any request that has not been started on.
    pub fn ask(&self, request: Request) {
        self.0.lock().request = Some(request);
        self.0.changed.notify_all();
    }

    /// The newest answer if one is ready, `None` if it is pending, or why the job failed. Never waits.
    pub fn take(&self) -> Result<Option<Answer>, String> {
        let mut mailbox = self.0.lock();
        mailbox.failure.clone().map_or_else(|| Ok(mailbox.answer.take()), Err)
    }

    /// Until the last request is answered, or the job has failed.
    pub fn wait(&self) {
        drop(self.0.changed.wait_while(self.0.lock(), |mailbox| mailbox.is_busy() && mailbox.failure.is_none()));
    }

    /// Whether the last request has been answered, and that answer taken.
    pub fn is_idle(&self) -> bool {
        let mailbox = self.0.lock();
        !mailbox.is_busy() && mailbox.answer.is_none() && mailbox.failure.is_none()
    }

    /// As last reported, while there is work under way.
    pub fn step(&self) -> Option<Step> {
        self.0.lock().step
    }
}

impl<Request, Answer> Drop for Job<Request, Answer> {
    fn drop(&mut self) {
        self.0.lock().is_cancelled = true;
        self.0.changed.notify_all();
    }
}

impl<Request, Answer> Mailbox<Request, Answer> {
    fn is_busy(&self) -> bool {
        self.is_working || self.request.is_some()
    }
}

impl<Request, Answer> Task<Request, Answer> {
    /// Unwinds if the job has been cancelled, unless panics abort: then the work runs to its end.
    pub fn report(&self, name: &'static str, share: f32) {
        let mut mailbox = self.lock();
        mailbox.step = Some(Step { name, share });
        if mailbox.is_cancelled && cfg!(panic = "unwind") {
            drop(mailbox);
            panic::resume_unwind(Box::new(Cancelled));
        }
    }

    /// Hands over an answer to use until the final one is ready.
    pub fn publish(&self, answer: Answer) {
        // Dropped outside the lock, since an answer may be large.
        let _unread = self.lock().answer.replace(answer);
        (self.wake)();
    }

    /// Whether a newer request is waiting, so that long work had better stop at what it has.
    pub fn is_superseded(&self) -> bool {
        self.lock().request.is_some()
    }

    fn lock(&self) -> MutexGuard<'_, Mailbox<Request, Answer>> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` once the job is cancelled or has failed.
    fn next_request(&self) -> Option<Request> {
        let is_over = |mailbox: &Mailbox<_, _>| mailbox.is_cancelled || mailbox.failure.is_some();
        let waited = self.changed.wait_while(self.lock(), |mailbox| mailbox.request.is_none() && !is_over(mailbox));
        let mut mailbox = waited.ok().filter(|mailbox| !is_over(mailbox))?;
        mailbox.is_working = true;
        mailbox.request.take()
    }

    fn finish(&self, outcome: Result<Answer, String>) {
        let mut mailbox = self.lock();
        match outcome {
            Ok(answer) => mailbox.answer = Some(answer),
            Err(failure) => {
                tracing::debug!(failure);
                mailbox.failure = Some(failure);
            }
        }
        mailbox.is_working = false;
        mailbox.step = None;
        drop(mailbox);
        self.changed.notify_all();
        (self.wake)();
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    payload.downcast_ref().map(String::as_str).or(payload.downcast_ref().copied()).unwrap_or("no reason given")
}

#[cfg(test)]
mod tests {
    use crossbeam_channel::{bounded, unbounded};
    use rayon::prelude::*;

    use super::*;
    use crate::testing::{PATIENCE, until};

    fn unheard() -> Wake {
        Arc::new(|| ())
    }

    #[test]
    fn only_the_newest_request_is_answered_after_the_one_under_way() {
        let ((started, starts), (go_on, gate)) = (unbounded(), unbounded());
        let job = Job::start("doubling", unheard(), move |number: u32, task| {
            started.send(number).unwrap();
            gate.recv().unwrap();
            Ok((2 * number, task.is_superseded()))
        });
        job.ask(1);
        assert_eq!(starts.recv_timeout(PATIENCE), Ok(1));
        (2..=9).for_each(|number| job.ask(number));
        assert_eq!((job.take(), job.is_idle()), (Ok(None), false));
        go_on.send(()).unwrap();
        assert_eq!((starts.recv_timeout(PATIENCE), job.take()), (Ok(9), Ok(Some((2, true)))));
        go_on.send(()).unwrap();
        job.wait();
        assert_eq!((job.take(), job.is_idle()), (Ok(Some((18, false))), true));
    }

    #[test]
    fn a_panic_wakes_the_asker_and_stays_reported() {
        let (bell, rung) = unbounded();
        let job = Job::<(), ()>::once("the test", Arc::new(move || _ = bell.send(())), |_| panic!("at {}", 3));
        rung.recv_timeout(PATIENCE).unwrap();
        job.wait();
        assert_eq!([job.take(), job.take()], [(); 2].map(|()| Err("the test stopped: at 3".to_owned())));
    }

    #[test]
    fn dropping_a_job_unwinds_its_work_even_from_a_parallel_loop() {
        let (held, released) = bounded::<()>(0);
        let job = Job::once("endless", unheard(), move |task| {
            let _held = held;
            (0..100).into_par_iter().for_each(|_| (0..u64::MAX).for_each(|_| task.report("Counting", 0.5)));
            Ok(())
        });
        assert_eq!(until(|| job.step()), Step { name: "Counting", share: 0.5 });
        drop(job);
        assert!(released.recv_timeout(PATIENCE).unwrap_err().is_disconnected());
    }
}
