//! One version of a file on a server, read in blocks: from memory, else from the cache, else by range requests.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use quick_cache::sync::Cache;

use super::Web;
use super::batch::{RequestBatch, Waiter};
use super::cache_entry::{self, CacheEntry};
use super::client::Reply;
use super::fault::Fault;
use super::hosts::MOST_IN_FLIGHT;
use crate::stream::file::FileError;
use crate::stream::source::RangeReader;
use crate::stream::{ByteSource, Progress, Url, cache};

const BLOCK_BYTES: u64 = 16 << 10;
/// What opening fetches. It holds a PMTiles archive's root, and the directories of most COGs.
const HEAD_BLOCKS: u64 = 4;
/// A request's most blocks: fewer when that keeps more connections busy.
const RUN_BLOCKS: std::ops::RangeInclusive<u64> = 16..=128;
const BLOCKS_IN_MEMORY: usize = 2048;
const HEAD: &str = "head";

type Block = Arc<[u8]>;

pub struct RemoteFile {
    web: Web,
    url: Url,
    entry: CacheEntry,
    len: u64,
    /// `None` if the server gives no strong validator, which will do only when the head is all of the file.
    version: Option<String>,
    head: Vec<Block>,
    recent: Cache<u64, Block>,
    /// The first block and the end of each run that is in the cache.
    kept_runs: Mutex<BTreeMap<u64, u64>>,
}

impl RemoteFile {
    /// It always asks the server, since a part that is fetched later has to be of the same version.
    pub fn open(web: &Web, url: &Url, waiter: &Waiter) -> Result<Self, Fault> {
        let entry = web.store.entry(&url.to_string(), cache_entry::key(url), cache::PARTS);
        let wanted = 0..HEAD_BLOCKS * BLOCK_BYTES;
        let read = |reply: &mut Reply| match (reply.status, reply.headers.length) {
            (206, Some(len))
                if reply.coding().is_none() && (len <= wanted.end || reply.headers.version().is_some()) =>
            {
                match body_of(reply, &wanted)? {
                    head if head.len() as u64 == len.min(wanted.end) => Ok(head),
                    _ => Err(Fault::NoRanges),
                }
            }
            // An empty file has no range that can be sent.
            (200 | 206 | 416, _) => Err(refusal(reply, Fault::NoRanges)),
            (status, _) => Err(Fault::Status(status)),
        };
        let head = web.revalidate(url, Some(&range_field(&wanted)), entry.read_response(HEAD), waiter, read)?;
        entry.write_response(HEAD, &head.headers, &head.content);
        let file = Self {
            web: web.clone(),
            url: url.clone(),
            entry,
            len: head.headers.length.ok_or(Fault::NoRanges)?,
            version: head.headers.version(),
            head: blocks_of(&head.content).collect(),
            recent: Cache::new(BLOCKS_IN_MEMORY),
            kept_runs: Mutex::default(),
        };
        file.index_cached_runs();
        Ok(file)
    }

    pub fn into_source(self) -> ByteSource {
        ByteSource::remote(self.len, Box::new(Arc::new(self)))
    }

    /// Notes the runs that the cache has of this version, and removes those of any other.
    fn index_cached_runs(&self) {
        let prefix = self.version_prefix();
        for name in self.entry.names().iter().filter(|name| !name.starts_with('.') && *name != HEAD) {
            let run = name.strip_prefix(&prefix).and_then(|run| run.split_once('-'));
            match run.and_then(|(first, end)| first.parse().ok().zip(end.parse().ok())) {
                Some((first, end)) => _ = self.kept_runs().insert(first, end),
                None => self.entry.remove(name),
            }
        }
    }

    fn version_prefix(&self) -> String {
        format!("{:016x}-", cache_entry::digest(self.version.as_deref().unwrap_or_default()))
    }

    fn kept_runs(&self) -> MutexGuard<'_, BTreeMap<u64, u64>> {
        self.kept_runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn in_memory(&self, block: u64) -> Option<Block> {
        self.head.get(block as usize).cloned().or_else(|| self.recent.get(&block))
    }

    /// Runs that cover these blocks, which are in order: those that the cache has, and new ones between them.
    fn plan(&self, blocks: &[u64]) -> Vec<Range<u64>> {
        // One run more than can be in flight would cost a second round trip.
        let stretches = Vec::from_iter(blocks.chunk_by(|a, b| a + 1 == *b).map(|stretch| stretch.len() as u64));
        let runs = |longest: u64| stretches.iter().map(|blocks| blocks.div_ceil(longest)).sum::<u64>();
        let longest = RUN_BLOCKS.into_iter().find(|&longest| runs(longest) <= MOST_IN_FLIGHT as u64);
        let longest = longest.unwrap_or(*RUN_BLOCKS.end());
        let kept_runs = self.kept_runs();
        let (mut kept, mut new) = (Vec::<Range<u64>>::new(), Vec::<Range<u64>>::new());
        for &block in blocks {
            // Runs that were fetched at the same time may overlap.
            let earlier = kept_runs.range(block.saturating_sub(*RUN_BLOCKS.end())..=block);
            let holder = earlier.map(|(&first, &end)| first..end).find(|run| run.contains(&block));
            match (holder, new.last_mut()) {
                (Some(run), _) => kept.push(run),
                (None, Some(run)) if run.end == block && block - run.start < longest => run.end += 1,
                (None, _) => new.push(block..block + 1),
            }
        }
        kept.dedup();
        [kept, new].concat()
    }

    fn load(&self, run: &Range<u64>, waiter: &Waiter) -> Result<Vec<u8>, Fault> {
        let name = format!("{}{}-{}", self.version_prefix(), run.start, run.end);
        let wanted = run.start * BLOCK_BYTES..run.end.saturating_mul(BLOCK_BYTES).min(self.len);
        let len = wanted.end.saturating_sub(wanted.start);
        if let Some(bytes) = self.entry.read(&name).filter(|bytes| bytes.len() as u64 == len) {
            return Ok(bytes);
        }
        let (mut bytes, mut may_be_kept) = (Vec::new(), true);
        // A server may send less than was asked for (RFC 9110, section 15.3.7).
        while (bytes.len() as u64) < len {
            let rest = wanted.start + bytes.len() as u64..wanted.end;
            let read = |mut reply: Reply| Ok((self.part(&mut reply, &rest)?, reply.headers));
            let fields = [("range", &*range_field(&rest))];
            let fetched = self.web.client.fetch(&self.url, &fields, false, waiter, read);
            if matches!(fetched, Err(Fault::Changed)) {
                // A 304 may have confirmed the head wrongly, and would do so on each later opening.
                self.entry.remove(HEAD);
            }
            let (part, headers) = fetched?;
            bytes.extend(part);
            may_be_kept &= headers.may_be_kept();
        }
        if may_be_kept {
            self.entry.write(&name, &bytes);
            self.kept_runs().insert(run.start, run.end);
        }
        Ok(bytes)
    }

    fn part(&self, reply: &mut Reply, wanted: &Range<u64>) -> Result<Vec<u8>, Fault> {
        match reply.status {
            206 if reply.headers.version() != self.version => Err(Fault::Changed),
            206 if reply.coding().is_none() => match body_of(reply, wanted)? {
                part if (part.len() as u64) < BLOCK_BYTES.min(wanted.end - wanted.start) => {
                    Err(Fault::broken("it was cut short"))
                }
                part => Ok(part),
            },
            // A relay may do this while it has no copy of its own, so it is worth another try.
            200 | 206 => Err(refusal(reply, Fault::broken("it ignores the range that was asked for"))),
            416 => Err(Fault::Changed),
            status => Err(Fault::Status(status)),
        }
    }
}

impl RangeReader for Arc<RemoteFile> {
    fn read_ranges(&self, ranges: &[Range<u64>], progress: Progress) -> Result<Vec<Vec<u8>>, FileError> {
        let blocks_in = |range: &Range<u64>| match range.is_empty() {
            true => 0..0,
            false => range.start / BLOCK_BYTES..range.end.div_ceil(BLOCK_BYTES),
        };
        let wanted = BTreeSet::from_iter(ranges.iter().flat_map(blocks_in));
        let mut blocks = BTreeMap::from_iter(wanted.iter().filter_map(|&block| Some((block, self.in_memory(block)?))));
        let runs = self.plan(&Vec::from_iter(wanted.iter().copied().filter(|block| !blocks.contains_key(block))));
        let file = self.clone();
        for (index, bytes) in RequestBatch::start(runs.clone(), progress, move |run, waiter| file.load(&run, waiter)) {
            let bytes = bytes.map_err(|fault| fault.explain(&self.url))?;
            for (number, block) in runs[index].clone().zip(blocks_of(&bytes)) {
                if wanted.contains(&number) {
                    blocks.insert(number, block.clone());
                }
                self.recent.insert(number, block);
            }
        }
        let join = |range: &Range<u64>| {
            let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
            for number in blocks_in(range) {
                let (block, start) = (&blocks[&number], number * BLOCK_BYTES);
                let end = (range.end - start).min(BLOCK_BYTES);
                bytes.extend_from_slice(&block[range.start.saturating_sub(start) as usize..end as usize]);
            }
            bytes
        };
        Ok(ranges.iter().map(join).collect())
    }
}

fn blocks_of(bytes: &[u8]) -> impl Iterator<Item = Block> {
    bytes.chunks(BLOCK_BYTES as usize).map(Block::from)
}

fn range_field(range: &Range<u64>) -> String {
    format!("bytes={}-{}", range.start, range.end - 1)
}

/// The body of a 206, which is all of what is `wanted` or its start.
fn body_of(reply: &mut Reply, wanted: &Range<u64>) -> Result<Vec<u8>, Fault> {
    let sent = reply.range()?;
    if sent.start != wanted.start || sent.end > wanted.end {
        return Err(Fault::broken("it holds another range than was asked for"));
    }
    match reply.bytes(sent.end - sent.start) {
        Ok(bytes) if bytes.len() as u64 == sent.end - sent.start => Ok(bytes),
        Ok(_) | Err(Fault::TooLarge(_)) => Err(Fault::broken("it is not as long as it says")),
        Err(fault) => Err(fault),
    }
}

/// Why a reply is of no use: `otherwise`, unless it is a web page.
fn refusal(reply: &mut Reply, otherwise: Fault) -> Fault {
    if reply.bytes(0) == Err(Fault::WebPage) { Fault::WebPage } else { otherwise }
}
