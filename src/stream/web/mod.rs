//! Files on HTTP servers: read by ranges, fetched as tiles or downloaded, through the cache.
//!
//! Every call waits, so it belongs in a job. It reports progress while it does, and cancelling it drops its requests.

mod batch;
mod cache_entry;
mod client;
mod download;
mod fault;
mod headers;
mod hosts;
mod proxy;
mod ranges;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use self::batch::{RequestBatch, Waiter};
use self::cache_entry::{CacheEntry, Store};
use self::client::{Client, Reply};
pub use self::download::Download;
use self::fault::Fault;
use self::headers::Headers;
#[cfg(any(fuzzing, test))]
pub use self::headers::exercise_reply;
use self::ranges::RemoteFile;
use super::file::FileError;
use super::{ByteSource, Progress, TileError, Url, cache};

const MOST_TILE_BYTES: u64 = 32 << 20;
/// For a file that was to be read by ranges, from a server that can't do that.
const MOST_UNRANGED_BYTES: u64 = 256 << 20;

/// An HTTP client and a cache. Clones share both.
#[derive(Clone)]
pub struct Web {
    client: Arc<Client>,
    store: Store,
}

/// A reply's headers, with its body in whatever form it is kept.
struct Response<Content> {
    headers: Headers,
    content: Content,
}

impl Web {
    pub fn new(cache_folder: Option<PathBuf>, cap_bytes: u64) -> Self {
        Self { client: Client::shared(), store: Store { folder: cache_folder, cap: cap_bytes } }
    }

    /// A file to read by ranges. It stays the version that it is now, or its reads fail.
    pub fn open(&self, url: &Url, progress: Progress) -> Result<ByteSource, FileError> {
        self.on_request_thread(url, progress, |web, url, waiter| match RemoteFile::open(web, url, waiter) {
            Ok(file) => Ok(file.into_source()),
            Err(Fault::NoRanges) => web.open_whole(url, waiter),
            Err(fault) if fault.is_outage() && download::is_kept(web, url) => web.open_whole(url, waiter),
            Err(fault) => Err(fault),
        })
    }

    /// Small files, such as tiles, several at a time and begun in order. `None` is one that the server doesn't have.
    pub fn get_each(&self, urls: &[Url], progress: Progress) -> Vec<Result<Option<Vec<u8>>, TileError>> {
        let web = self.clone();
        let get = move |url: Url, waiter: &Waiter| {
            let explain =
                |fault: Fault| TileError { is_refusal: refusal(&fault).is_some(), error: fault.explain(&url) };
            web.get(&url, waiter).map_err(explain)
        };
        let mut answers = Vec::from_iter(RequestBatch::start(urls.to_vec(), progress, get));
        answers.sort_by_key(|&(index, _)| index);
        answers.into_iter().map(|(_, answer)| answer).collect()
    }

    /// All of a file, as the server has it now.
    pub fn download(&self, url: &Url, progress: Progress) -> Result<Download, FileError> {
        self.on_request_thread(url, progress, |web, url, waiter| download::fetch(web, url, u64::MAX, waiter))
    }

    /// Runs `work` on a thread of its own, so that the caller can report progress and be cancelled meanwhile.
    fn on_request_thread<T: Send + 'static>(
        &self,
        url: &Url,
        progress: Progress,
        work: fn(&Self, &Url, &Waiter) -> Result<T, Fault>,
    ) -> Result<T, FileError> {
        let web = self.clone();
        let mut batch = RequestBatch::start(vec![url.clone()], progress, move |url, waiter| work(&web, &url, waiter));
        let (_, answer) = batch.next().expect("one thing was asked");
        answer.map_err(|fault| fault.explain(url))
    }

    fn open_whole(&self, url: &Url, waiter: &Waiter) -> Result<ByteSource, Fault> {
        match download::fetch(self, url, MOST_UNRANGED_BYTES, waiter) {
            // An open file outlives its name.
            Ok(download) => std::fs::File::open(download.path()).and_then(ByteSource::of_file).map_err(Fault::disk),
            Err(Fault::TooLarge(_)) => Err(Fault::NoRanges),
            Err(fault) => Err(fault),
        }
    }

    fn get(&self, url: &Url, waiter: &Waiter) -> Result<Option<Vec<u8>>, Fault> {
        let entry = self.store.entry(&tile_set_of(url), 0, cache::PARTS);
        let name = format!("{:016x}", cache_entry::key(url));
        let response = match entry.read_response(&name) {
            Some(kept) if kept.headers.is_fresh() => kept,
            kept => {
                let read = |reply: &mut Reply| match reply.status {
                    200 => reply.bytes(MOST_TILE_BYTES),
                    204 | 404 | 410 => Ok(Vec::new()),
                    status => Err(Fault::Status(status)),
                };
                let response = self.revalidate(url, None, kept, waiter, read);
                let response = response.map_err(|fault| remember_refusal(&entry, &name, fault))?;
                entry.write_response(&name, &response.headers, &response.content);
                response
            }
        };
        Ok(Some(response.content).filter(|bytes| !bytes.is_empty()))
    }

    /// A conditional GET. It gives what is `kept` after a 304 or during an outage, and otherwise what `read` makes of
    /// the reply.
    fn revalidate<Content>(
        &self,
        url: &Url,
        range: Option<&str>,
        kept: Option<Response<Content>>,
        waiter: &Waiter,
        read: impl Fn(&mut Reply) -> Result<Content, Fault>,
    ) -> Result<Response<Content>, Fault> {
        let condition = kept.as_ref().and_then(|kept| kept.headers.condition());
        let fields = Vec::from_iter(range.map(|range| ("range", range)).into_iter().chain(condition));
        let has_fallback = kept.as_ref().is_some_and(|kept| kept.headers.serves_offline());
        let answer = self.client.fetch(url, &fields, has_fallback, waiter, |mut reply| {
            let content = if reply.status == 304 && condition.is_some() { None } else { Some(read(&mut reply)?) };
            Ok(Response { headers: reply.headers, content })
        });
        match (answer, kept) {
            (Ok(Response { headers, content: Some(content) }), _) => Ok(Response { headers, content }),
            (Ok(unchanged), Some(kept)) if unchanged.headers.agrees_with(&kept.headers) => {
                Ok(Response { headers: kept.headers.renewed_by(unchanged.headers), ..kept })
            }
            // By its date alone, a server takes an older file that was put in its place for unchanged.
            (Ok(_), _) => self.revalidate(url, range, None, waiter, read),
            (Err(fault), Some(kept)) if has_fallback && fault.is_outage() => Ok(kept),
            (Err(fault), _) => Err(fault),
        }
    }
}

/// The status, if it is one that some servers give for a tile that they lack.
fn refusal(fault: &Fault) -> Option<u16> {
    if let Fault::Status(status @ (400 | 403 | 422)) = *fault { Some(status) } else { None }
}

/// A refusal may be of a wrong key, so it is always asked again. It is kept only to stand in for an outage.
fn remember_refusal(entry: &CacheEntry, tile: &str, fault: Fault) -> Fault {
    let name = format!("{tile}-refused");
    if let Some(status) = refusal(&fault) {
        entry.write(&name, &status.to_le_bytes());
    }
    match fault.is_outage().then(|| entry.read(&name)).flatten().as_deref() {
        Some(&[low, high]) => Fault::Status(u16::from_le_bytes([low, high])),
        _ => fault,
    }
}

/// A tile's URL up to its first number, by which the cache lists it with the others of its set.
fn tile_set_of(url: &Url) -> String {
    let shown = url.to_string();
    let segments = shown.split('?').next().unwrap_or_default().split_inclusive('/');
    segments.take_while(|segment| segment.strip_suffix('/').is_some_and(|name| name.parse::<u32>().is_err())).collect()
}
