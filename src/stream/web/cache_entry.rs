//! A source's folder in the cache. Whatever can't be read or written there is fetched again, and is no error.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::Response;
use super::headers::Headers;
use crate::stream::{Url, cache};

/// This share of the cap is cleared at a time, since looking through a full cache takes long.
const CLEARED_SHARE: u64 = 16;

#[derive(Clone)]
pub struct Store {
    pub folder: Option<PathBuf>,
    pub cap: u64,
}

pub struct CacheEntry {
    store: Store,
    pub folder: Option<PathBuf>,
    /// As `billod cache` shows it.
    source: String,
}

/// The start of its SHA-256, from which the text can't be worked out.
pub fn digest(text: &str) -> u64 {
    let hash = ring::digest::digest(&ring::digest::SHA256, text.as_bytes());
    u64::from_be_bytes(*hash.as_ref().first_chunk().expect("it has 32 bytes"))
}

/// A hash of the whole URL, credentials and query too: another API key may well give other data.
pub fn key(url: &Url) -> u64 {
    digest(&format!("{:?} {}", url.credentials, url.for_request()))
}

impl Store {
    pub fn entry(&self, source: &str, key: u64, kind: &str) -> CacheEntry {
        let name = cache::entry_name(digest(source) ^ key, kind);
        CacheEntry {
            store: self.clone(),
            folder: self.folder.as_ref().map(|folder| folder.join(name)),
            source: source.into(),
        }
    }

    /// Gives up old entries so that `bytes` more stay under the cap. Nothing is given up if they never could.
    pub fn make_room(&self, bytes: u64) -> bool {
        static ROOM_LEFT: Mutex<BTreeMap<(PathBuf, u64), u64>> = Mutex::new(BTreeMap::new());
        let Some(folder) = self.folder.as_ref().filter(|_| bytes <= self.cap) else { return false };
        let mut rooms = ROOM_LEFT.lock().unwrap_or_else(PoisonError::into_inner);
        let room = rooms.entry((folder.clone(), self.cap)).or_default();
        if *room < bytes {
            *room = bytes.max(self.cap / CLEARED_SHARE);
            cache::trim(folder, self.cap - *room);
        }
        *room -= bytes;
        true
    }
}

impl CacheEntry {
    /// Makes the folder, and gives its note.
    pub fn create(&self) -> io::Result<File> {
        let folder = self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        open_note(folder, &self.source)
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    pub fn remove(&self, name: &str) {
        if let Some(folder) = &self.folder {
            _ = fs::remove_file(folder.join(name));
        }
    }

    /// `None` if it is missing or damaged.
    pub fn read(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.folder.as_ref()?.join(name);
        let mut bytes = fs::read(&path).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(4)?);
        cache::mark_used(&path);
        (checksum == crc32fast::hash(&bytes).to_le_bytes()).then_some(bytes)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let Some(folder) = self.folder.as_ref().filter(|_| self.store.make_room(bytes.len() as u64 + 4)) else {
            return;
        };
        let attempt = || {
            self.create()?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            draft.write_all(&crc32fast::hash(bytes).to_le_bytes())?;
            fs::rename(draft.into_temp_path(), folder.join(name))
        };
        if let Err(error) = attempt() {
            tracing::debug!(%error, "not cached");
        }
    }

    pub fn read_response(&self, name: &str) -> Option<Response<Vec<u8>>> {
        let bytes = self.read(name)?;
        let (headers, content) = bytes.split_at(memchr::memchr(b'\n', &bytes)? + 1);
        Some(Response { headers: serde_json::from_slice(headers).ok()?, content: content.into() })
    }

    /// One that may not be kept still puts an end to the one before.
    pub fn write_response(&self, name: &str, headers: &Headers, content: &[u8]) {
        match serde_json::to_vec(headers) {
            Ok(line) if headers.may_be_kept() => self.write(name, &[&line[..], b"\n", content].concat()),
            _ => self.remove(name),
        }
    }
}

/// Writes it, if it is not there yet.
pub fn open_note(folder: &Path, source: &str) -> io::Result<File> {
    let path = folder.join(cache::SOURCE_NOTE);
    if let Ok(mut note) = File::create_new(&path) {
        note.write_all(source.as_bytes())?;
    }
    File::open(path)
}
