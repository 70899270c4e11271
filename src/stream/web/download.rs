//! A whole file, fetched to the cache so that any reader can open it by name.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::batch::Waiter;
use super::cache_entry::{self, CacheEntry};
use super::client::Reply;
use super::fault::Fault;
use super::{Response, Web};
use crate::stream::{Url, cache, file};

const HEADERS: &str = ".headers";
/// A body whose length is not stated could go on until the disk is full.
const MOST_UNSTATED_BYTES: u64 = 2 << 30;

/// The file stays for as long as this does, even if the cache can't keep it.
pub struct Download {
    path: PathBuf,
    /// Locked, which tells the cache that it is in use.
    _note: File,
    /// The folder that it was written in, if it has not been moved to its place in the cache.
    draft: Option<TempDir>,
}

impl Download {
    /// It has the name that ends the URL.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn new(path: PathBuf, note: File, draft: Option<TempDir>) -> Self {
        _ = note.lock_shared();
        Self { path, _note: note, draft }
    }
}

pub fn is_kept(web: &Web, url: &Url) -> bool {
    find(&entry_of(web, url), url).is_some()
}

pub fn fetch(web: &Web, url: &Url, limit: u64, waiter: &Waiter) -> Result<Download, Fault> {
    let entry = entry_of(web, url);
    let read = |reply: &mut Reply| {
        if reply.status != 200 {
            return Err(Fault::Status(reply.status));
        }
        let download = begin_draft(web, url).map_err(Fault::disk)?;
        let mut out = File::create(&download.path).map_err(Fault::disk)?;
        let limit = if reply.body_length().is_some() { limit } else { limit.min(MOST_UNSTATED_BYTES) };
        // Some servers call a compressed file's own compression a content coding.
        let decodes = file::extension(&download.path) != "gz";
        reply.copy_to(&mut out, limit, decodes, |share| waiter.report(share))?;
        Ok(download)
    };
    let Response { mut headers, content: mut download } = web.revalidate(url, None, find(&entry, url), waiter, read)?;
    let length = fs::metadata(&download.path).map_err(Fault::disk)?.len();
    if download.draft.is_some() {
        entry.remove(HEADERS);
        let moved = (headers.may_be_kept() && length <= web.store.cap).then(|| keep(&download, &entry));
        let Some(Ok(kept)) = moved else { return Ok(download) };
        download = kept;
    }
    headers.length = Some(length);
    entry.write_response(HEADERS, &headers, &[]);
    if let Some(folder) = &web.store.folder {
        cache::trim(folder, web.store.cap);
    }
    Ok(download)
}

fn entry_of(web: &Web, url: &Url) -> CacheEntry {
    web.store.entry(&url.to_string(), cache_entry::key(url), cache::DOWNLOAD)
}

fn find(entry: &CacheEntry, url: &Url) -> Option<Response<Download>> {
    let Response { headers, .. } = entry.read_response(HEADERS)?;
    let download = Download::new(entry.folder.as_ref()?.join(url.file_name()), entry.create().ok()?, None);
    let is_whole = headers.length == Some(fs::metadata(&download.path).ok()?.len());
    is_whole.then_some(Response { headers, content: download })
}

/// It is named like any other download, so that one that a kill leaves behind is given up in its turn.
fn begin_draft(web: &Web, url: &Url) -> io::Result<Download> {
    let suffix = format!(".{}", cache::DOWNLOAD);
    let mut builder = tempfile::Builder::new();
    builder.prefix(cache::PREFIX).rand_bytes(16).suffix(&suffix);
    let in_cache = |folder: &PathBuf| fs::create_dir_all(folder).and_then(|()| builder.tempdir_in(folder)).ok();
    let draft = web.store.folder.as_ref().and_then(in_cache).map_or_else(|| builder.tempdir(), Ok)?;
    let note = cache_entry::open_note(draft.path(), &url.to_string())?;
    Ok(Download::new(draft.path().join(url.file_name()), note, Some(draft)))
}

fn keep(draft: &Download, entry: &CacheEntry) -> io::Result<Download> {
    let note = entry.create()?;
    let (folder, name) = entry.folder.as_ref().zip(draft.path.file_name()).ok_or(io::ErrorKind::NotFound)?;
    let kept = Download::new(folder.join(name), note, None);
    fs::rename(&draft.path, &kept.path)?;
    Ok(kept)
}
