//! PMTiles archives, version 3: a pyramid of web map tiles in one file that is made to be read by ranges.

mod directory;
mod html;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::Read;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec2;
use quick_cache::sync::Cache;

pub use self::directory::TileAddress;
use self::directory::{Directory, Target};
use self::html::plain_text;
use crate::stream::file::FileError;
use crate::stream::{ByteSource, Progress};

const MAGIC: &[u8] = b"PMTiles";
const HEADER_BYTES: usize = 127;
/// Of a tile, a directory or the metadata, packed or not.
const MOST_BYTES: u64 = 32 << 20;
/// Writers use two levels. The limit ends a loop of directories.
const MOST_LEVELS: usize = 4;
const LEAF_BYTES_IN_MEMORY: u64 = 32 << 20;

pub struct PmTiles {
    pub header: Header,
    /// A JSON object, or null if there is none.
    pub metadata: serde_json::Value,
    path: PathBuf,
    source: ByteSource,
    root: Arc<Directory>,
    /// By where they lie in their section.
    leaves: Cache<Range<u64>, Arc<Directory>, ByMemory>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub tile_type: TileType,
    pub zooms: RangeInclusive<u8>,
    /// Longitude and latitude, in degrees.
    pub south_west: DVec2,
    pub north_east: DVec2,
    root: Range<u64>,
    metadata: Range<u64>,
    leaves: Range<u64>,
    tiles: Range<u64>,
    /// Of the directories and the metadata.
    internal_compression: u8,
    tile_compression: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileType {
    Png,
    Jpeg,
    Webp,
    Avif,
    Vector,
    Unknown,
}

#[derive(Clone)]
struct ByMemory;

impl quick_cache::Weighter<Range<u64>, Arc<Directory>> for ByMemory {
    fn weight(&self, _: &Range<u64>, directory: &Arc<Directory>) -> u64 {
        directory.memory_bytes()
    }
}

/// Of any version.
pub fn is_pmtiles(head: &[u8]) -> bool {
    head.starts_with(MAGIC) || matches!(head, [b'P', b'M', 1 | 2, 0, ..])
}

impl Header {
    fn parse(bytes: &[u8; HEADER_BYTES]) -> Self {
        let number = |at: usize| bytemuck::pod_read_unaligned::<u64>(&bytes[at..at + 8]).to_le();
        let section = |at| number(at)..number(at).saturating_add(number(at + 8));
        let degrees = |at: usize| f64::from(bytemuck::pod_read_unaligned::<i32>(&bytes[at..at + 4]).to_le()) / 1e7;
        Self {
            root: section(8),
            metadata: section(24),
            leaves: section(40),
            tiles: section(56),
            internal_compression: bytes[97],
            tile_compression: bytes[98],
            tile_type: match bytes[99] {
                1 | 6 => TileType::Vector,
                2 => TileType::Png,
                3 => TileType::Jpeg,
                4 => TileType::Webp,
                5 => TileType::Avif,
                _ => TileType::Unknown,
            },
            zooms: bytes[100]..=bytes[101],
            south_west: DVec2::new(degrees(102), degrees(106)),
            north_east: DVec2::new(degrees(110), degrees(114)),
        }
    }
}

impl PmTiles {
    pub fn open(path: &Path, source: ByteSource) -> Result<Self, FileError> {
        let head = source.read_at(0, HEADER_BYTES).map_err(|error| FileError::of_read(path, error))?;
        if !is_pmtiles(&head) {
            return Err(FileError::new(path, "not a PMTiles archive").advise("Check the name"));
        }
        if !head.starts_with(MAGIC) || head[MAGIC.len()] != 3 {
            let advice = "Convert it with `pmtiles convert`";
            return Err(FileError::new(path, "only version 3 of PMTiles can be read").advise(advice));
        }
        let header = Header::parse(head.first_chunk().expect("that many were read"));
        if header.zooms.is_empty() || *header.zooms.end() > TileAddress::DEEPEST_ZOOM {
            return Err(FileError::damaged(path, "its zoom levels make no sense"));
        }
        if header.tiles.end.max(header.leaves.end) > source.len() {
            return Err(FileError::damaged(path, "it is shorter than its header says"));
        }
        let leaves = Cache::with_weighter(64, LEAF_BYTES_IN_MEMORY, ByMemory);
        let mut archive = Self { header, metadata: ().into(), path: path.into(), source, root: Arc::default(), leaves };
        let Header { root, metadata, internal_compression, .. } = archive.header.clone();
        let parts = archive.read(&(0..u64::MAX), &[root, metadata], internal_compression, &|_| ())?;
        archive.root = archive.parse_directory(&parts[0])?;
        if !parts[1].is_empty() {
            let unreadable = |error| FileError::damaged(path, error).at("metadata");
            archive.metadata = serde_json::from_slice(&parts[1]).map_err(unreadable)?;
        }
        Ok(archive)
    }

    pub fn attribution(&self) -> Option<String> {
        Some(plain_text(self.metadata["attribution"].as_str()?)).filter(|text| !text.is_empty())
    }

    /// Each as its own file would hold it, or `None` if the archive doesn't have it.
    pub fn tiles(&self, addresses: &[TileAddress], progress: Progress) -> Result<Vec<Option<Vec<u8>>>, FileError> {
        let places = self.locate(addresses, &|_| progress(0.0))?;
        let found = Vec::from_iter(places.iter().flatten().cloned());
        let mut tiles = self.read(&self.header.tiles, &found, self.header.tile_compression, progress)?.into_iter();
        Ok(places.iter().map(|place| place.as_ref().and_then(|_| tiles.next())).collect())
    }

    /// Goes down the directories for all tiles together, so that each level costs one round of requests.
    fn locate(&self, addresses: &[TileAddress], progress: Progress) -> Result<Vec<Option<Range<u64>>>, FileError> {
        let mut places = vec![None; addresses.len()];
        let start = |(index, address): (usize, &TileAddress)| Some((index, address.id()?, self.root.clone()));
        let mut searches = Vec::from_iter(addresses.iter().enumerate().filter_map(start));
        for _ in 0..MOST_LEVELS {
            let mut deeper = Vec::new();
            for (index, id, directory) in searches {
                match directory.find(id) {
                    Some(Target::Tile(place)) => places[index] = Some(place),
                    Some(Target::Leaf(place)) => deeper.push((index, id, place)),
                    None => {}
                }
            }
            if deeper.is_empty() {
                return Ok(places);
            }
            let leaves = self.leaves_at(deeper.iter().map(|(_, _, place)| place), progress)?;
            searches = deeper.iter().map(|(index, id, place)| (*index, *id, leaves[place].clone())).collect();
        }
        Err(FileError::damaged(&self.path, "its directories are nested too deeply"))
    }

    fn leaves_at<'a>(
        &self,
        places: impl Iterator<Item = &'a Range<u64>>,
        progress: Progress,
    ) -> Result<HashMap<Range<u64>, Arc<Directory>>, FileError> {
        let (mut leaves, mut missing) = (HashMap::new(), Vec::new());
        for place in places {
            match self.leaves.get(place) {
                Some(leaf) => _ = leaves.insert(place.clone(), leaf),
                None if missing.contains(place) => {}
                None => missing.push(place.clone()),
            }
        }
        let read = self.read(&self.header.leaves, &missing, self.header.internal_compression, progress)?;
        for (place, bytes) in missing.into_iter().zip(read) {
            let leaf = self.parse_directory(&bytes)?;
            self.leaves.insert(place.clone(), leaf.clone());
            leaves.insert(place, leaf);
        }
        Ok(leaves)
    }

    fn parse_directory(&self, bytes: &[u8]) -> Result<Arc<Directory>, FileError> {
        Directory::parse(bytes)
            .map(Arc::new)
            .ok_or_else(|| FileError::damaged(&self.path, "a directory makes no sense"))
    }

    /// `places` count from the start of `section`.
    fn read(
        &self,
        section: &Range<u64>,
        places: &[Range<u64>],
        compression: u8,
        progress: Progress,
    ) -> Result<Vec<Vec<u8>>, FileError> {
        if places.iter().any(|place| place.end > section.end - section.start || place.end - place.start > MOST_BYTES) {
            return Err(FileError::damaged(&self.path, "an entry lies outside its section, or is too large"));
        }
        let ranges = Vec::from_iter(places.iter().map(|place| section.start + place.start..section.start + place.end));
        let packed =
            self.source.read_ranges(&ranges, progress).map_err(|error| FileError::of_read(&self.path, error))?;
        packed.into_iter().map(|bytes| self.unpack(bytes, compression)).collect()
    }

    fn unpack(&self, packed: Vec<u8>, compression: u8) -> Result<Vec<u8>, FileError> {
        let damaged =
            |cause: &dyn std::fmt::Display| FileError::damaged(&self.path, format!("cannot unpack it: {cause}"));
        let decoder: Box<dyn Read> = match compression {
            _ if packed.is_empty() => return Ok(packed),
            // Unknown, and none.
            0 | 1 => return Ok(packed),
            2 => Box::new(flate2::read::GzDecoder::new(&packed[..])),
            4 => Box::new(ruzstd::decoding::StreamingDecoder::new(&packed[..]).map_err(|error| damaged(&error))?),
            _ => {
                let cause = "it is compressed with Brotli, or in some newer way";
                return Err(FileError::new(&self.path, cause).advise("Write it with gzip or Zstandard"));
            }
        };
        let mut bytes = Vec::new();
        match decoder.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|error| damaged(&error))? as u64 {
            ..=MOST_BYTES => Ok(bytes),
            _ => Err(damaged(&"an entry is too large")),
        }
    }
}

/// Opens an archive and reads the tiles at its top and in a corner of each level.
#[cfg(any(test, fuzzing))]
pub fn exercise(bytes: Vec<u8>) -> Result<(), FileError> {
    let archive = PmTiles::open(Path::new("a.pmtiles"), bytes.into())?;
    archive.attribution();
    let corner = |zoom| [(0, 0), (1, 0), (1, 1), (5, 9)].map(|(x, y)| TileAddress { zoom, x, y });
    archive.header.zooms.clone().try_for_each(|zoom| archive.tiles(&corner(zoom), &|_| ()).map(drop))
}
