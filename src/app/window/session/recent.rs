//! The files that were opened lately, which all of a user's windows share.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Session;
use crate::formats::elevation::pyramid::shareable;
use crate::stream::file;
use crate::stream::url::is_url;

const MOST: usize = 8;
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    recent: Vec<Vec<PathBuf>>,
}

impl Session {
    /// With no files, it only reads the list.
    pub(super) fn remember(&mut self, files: Vec<PathBuf>) {
        self.change_recent(move |recent| {
            let whole = |file: &PathBuf| if is_url(file) { Some(file.clone()) } else { std::path::absolute(file).ok() };
            let files: Vec<_> = files.iter().filter_map(whole).collect();
            // A URL's key is not kept, and without it the URL is no use.
            if !files.is_empty() && files.iter().all(|file| shareable(file).as_os_str() == file.as_os_str()) {
                recent.retain(|other| *other != files);
                recent.insert(0, files);
                recent.truncate(MOST);
            }
        });
    }

    pub fn forget_recent(&mut self) {
        self.change_recent(Vec::clear);
    }

    /// The list is a convenience, so it is no error if it can't be read or kept.
    fn change_recent(&mut self, change: impl FnOnce(&mut Vec<Vec<PathBuf>>) + Send + 'static) {
        let work = || {
            let Some(folder) = dirs::state_dir().or_else(dirs::data_local_dir).map(|folder| folder.join("billod"))
            else {
                return Ok(Vec::new());
            };
            let path = folder.join("recent.json");
            let stored = file::read(&path).ok().and_then(|bytes| serde_json::from_slice::<Stored>(&bytes).ok());
            let before = stored.map(|stored| stored.recent).unwrap_or_default();
            let mut stored = Stored { version: VERSION, recent: before.clone() };
            change(&mut stored.recent);
            if stored.recent != before && std::fs::create_dir_all(&folder).is_ok() {
                _ = file::write_atomically(&path, |out| out.write_all(&serde_json::to_vec_pretty(&stored)?));
            }
            Ok(stored.recent)
        };
        self.errand(work, |session, recent| session.recent = recent).must_finish = true;
    }
}
