//! Small pieces of work that would hold up the window: each is done by a job, and then followed up here.

use super::Session;
use crate::app::Failure;
use crate::stream::Job;

type FollowUp = Box<dyn FnOnce(&mut Session) + Send>;

pub(super) struct Errand {
    job: Job<(), FollowUp>,
    /// What to say while it runs, if it may take long.
    pub activity: Option<String>,
    /// Whether quitting waits for it.
    pub must_finish: bool,
}

impl Session {
    /// A failure is shown, and `then` is left out.
    pub(super) fn errand<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) -> &mut Errand {
        let job = Job::once("the errand", self.wake.clone(), |_| {
            let outcome = work().map_err(|failure| failure.to_string())?;
            Ok(Box::new(|session: &mut Self| then(session, outcome)) as FollowUp)
        });
        self.errands.push_mut(Errand { job, activity: None, must_finish: false })
    }

    pub(super) fn poll_errands(&mut self) {
        for errand in std::mem::take(&mut self.errands) {
            match errand.job.take() {
                Ok(None) => self.errands.push(errand),
                Ok(Some(follow_up)) => follow_up(self),
                Err(error) => self.fail(error),
            }
        }
    }

    /// What is being done in the background, in words.
    pub fn activities(&self) -> impl Iterator<Item = &str> {
        self.errands.iter().filter_map(|errand| errand.activity.as_deref())
    }

    /// Waits for what the user has asked to save.
    pub fn finish_saving(&mut self) {
        self.errands.retain(|errand| errand.must_finish);
        self.errands.iter().for_each(|errand| errand.job.wait());
        self.poll_errands();
    }
}
