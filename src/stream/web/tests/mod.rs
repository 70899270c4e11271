mod caching;
mod faults;
#[cfg(target_os = "linux")]
mod nginx;

use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use ureq::tls::RootCerts;

use super::client::Timing;
use super::proxy::Proxies;
use super::*;
use crate::testing::servers::{Reply, Request, Server};

const QUICK: Timing =
    Timing { timeout: Duration::from_secs(60), backoff: Duration::from_millis(2), down: Duration::ZERO };

/// A cache, and a client that knows nothing of this computer's proxies and authorities.
struct Desk {
    web: Web,
    folder: tempfile::TempDir,
}

impl Desk {
    fn new() -> Self {
        Self::timed(QUICK)
    }

    fn timed(timing: Timing) -> Self {
        Self::with(Client::new(Proxies::from_variables(|_| None), RootCerts::new_with_certs(&[]), timing))
    }

    fn with(client: Client) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: Some(folder.path().into()), cap: 1 << 30 };
        Self { web: Web { client: client.into(), store }, folder }
    }

    fn open(&self, url: &str) -> Result<ByteSource, FileError> {
        self.web.open(&Url::parse(url).unwrap(), &|_| ())
    }

    /// All of it, by ranges.
    fn read(&self, url: &str) -> Result<Vec<u8>, FileError> {
        let source = self.open(url)?;
        read(&source, 0..source.len())
    }

    fn get(&self, url: &str) -> Result<Option<Vec<u8>>, FileError> {
        self.web.get_each(&[Url::parse(url).unwrap()], &|_| ()).remove(0).map_err(|tile| tile.error)
    }

    fn download(&self, url: &str) -> Result<Download, FileError> {
        self.web.download(&Url::parse(url).unwrap(), &|_| ())
    }

    /// What each of the three ways to fetch makes of it.
    fn each_way(&self, url: &str) -> [Result<Vec<u8>, FileError>; 3] {
        let downloaded = self.download(url).map(|download| std::fs::read(download.path()).unwrap());
        [self.read(url), self.get(url).map(Option::unwrap_or_default), downloaded]
    }

    fn cached_bytes(&self) -> u64 {
        cache::list(self.folder.path()).iter().map(|entry| entry.bytes).sum()
    }

    fn cached_files(&self) -> Vec<PathBuf> {
        let within = |folder: &Path| Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        within(self.folder.path()).iter().flat_map(|folder| within(folder)).collect()
    }
}

fn read(source: &ByteSource, range: Range<u64>) -> Result<Vec<u8>, FileError> {
    let read = source.read_at(range.start, (range.end - range.start) as usize);
    read.map_err(|error| FileError::of_read(Path::new("other"), error))
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[track_caller]
fn assert_says<T>(outcome: Result<T, FileError>, words: &str) {
    let Err(error) = outcome else { panic!("no error, where one was to say {words:?}") };
    let message = error.to_string();
    assert!(message.contains(words) && message.starts_with("http") && !message.contains("SECRET"), "{message}");
    assert!(error.advice.is_some());
}

#[track_caller]
fn assert_all_give(outcomes: [Result<Vec<u8>, FileError>; 3], bytes: &[u8]) {
    assert!(outcomes.into_iter().all(|outcome| outcome.unwrap() == bytes));
}
