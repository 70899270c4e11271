//! What the user is asked and told about URLs.

use super::{OpenMode, Session, name};
use crate::world::project::Project;

/// A project that names URLs, and waits for the user's word.
pub(in crate::app::window) struct Consent {
    pub question: String,
    project: Project,
    /// `None` if the command line named it.
    mode: Option<OpenMode>,
}

impl Session {
    /// The project, unless the user must be asked first.
    pub(super) fn if_allowed(&mut self, project: Project, mode: Option<OpenMode>) -> Option<Project> {
        let Some(question) = project.question(&self.world.settings) else {
            self.consent = None;
            return Some(project);
        };
        self.consent = Some(Consent { question: format!("{} {question}", name(&project.files())), project, mode });
        None
    }

    pub fn answer_consent(&mut self, is_given: bool) {
        let Some(Consent { mut project, mode, .. }) = self.consent.take() else { return };
        project.unasked_urls.clear();
        match (is_given, mode) {
            (true, Some(mode)) => self.open_project(project, mode),
            (true, None) => self.launch_project(project).unwrap_or_else(|failure| self.fail(failure)),
            (false, Some(_)) => {}
            (false, None) => self.open_files(Vec::new()),
        }
    }

    /// Shows a failure once, and takes it away when tiles come again.
    pub(super) fn poll_fetching(&mut self) {
        match self.world.fetch_failure() {
            Some(failure) if self.fetch_failure.is_none() => {
                let text = format!("{failure} Coarser tiles stand in. Move on or press F5 to try again.");
                self.fail(&text);
                self.fetch_failure = Some(text);
            }
            None if !self.world.is_fetching() => {
                let told = self.fetch_failure.take();
                self.error.take_if(|error| Some(&*error) == told.as_ref());
            }
            _ => {}
        }
    }
}
