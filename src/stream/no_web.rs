//! Stands in for the web in a build without the `network` feature.

use std::path::{Path, PathBuf};

use super::file::FileError;
use super::{ByteSource, Progress, TileError, Url};

#[derive(Clone)]
pub struct Web;

pub enum Download {}

impl Download {
    pub fn path(&self) -> &Path {
        match *self {}
    }
}

impl Web {
    pub fn new(_cache_folder: Option<PathBuf>, _cap_bytes: u64) -> Self {
        Self
    }

    pub fn open(&self, url: &Url, _: Progress) -> Result<ByteSource, FileError> {
        Err(refusal(url))
    }

    pub fn get_each(&self, urls: &[Url], _: Progress) -> Vec<Result<Option<Vec<u8>>, TileError>> {
        urls.iter().map(|url| Err(TileError { error: refusal(url), is_refusal: false })).collect()
    }

    pub fn download(&self, url: &Url, _: Progress) -> Result<Download, FileError> {
        Err(refusal(url))
    }
}

fn refusal(url: &Url) -> FileError {
    url.error("this billod was built without its `network` feature").advise("Download the file, or build with it")
}
