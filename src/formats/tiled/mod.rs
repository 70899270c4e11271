//! Terrains and imagery larger than memory: compiled into tiles on disk, and read a tile at a time.
//!
//! What fits the budget is read whole and leaves nothing behind. What does not, or is mostly the space between its
//! files, is compiled into the [`cache`] first.

mod cache;
mod codec;
mod drape;
#[cfg(any(fuzzing, test))]
mod exercise;
mod several;
mod terrain;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use glam::UVec2;

pub use drape::open_drapes;
#[cfg(any(fuzzing, test))]
pub use exercise::exercise;
pub use several::{describe_all, open_all};

use self::cache::CacheSlot;
use self::terrain::CompiledTerrain;
use super::elevation::{self, ElevationInput, HeightBands, ReadOptions, datum_assumption};
use super::export::{self, FillRow};
use crate::geo::Definition;
use crate::stream::container::{CompiledKind, compiled_kind};
use crate::stream::file::{self, FileError};
use crate::stream::{Progress, records};
use crate::terrain::{Grid, Heightfield, Summary, Tally, Terrain};

const EXTENSION: &str = "billod";
/// The heights and the tiles made from them are both held for a moment.
const WHOLE_BYTES_PER_SAMPLE: u64 = 12;
/// About what a sample takes on disk.
const STORED_BYTES_PER_SAMPLE: u64 = 4;
const MOST_TILE_CACHE_BYTES: usize = 24 << 20;
/// The share of the progress that reading a whole terrain takes. The rest is making its tiles.
const READING_SHARE: f32 = 0.7;
const NOT_MIGRATED: &str = "An older billod compiled it and the cache cannot take a newer copy, so its voids stay open \
                            and cost many triangles; make one with `billod compile`.";

/// What may be held, and where the rest goes.
#[derive(Clone, Debug, PartialEq)]
pub struct TileBudget {
    pub budget_bytes: usize,
    /// Without one, tiles go to a temporary file that lasts while the terrain is open.
    pub cache_folder: Option<PathBuf>,
    pub cache_cap_bytes: u64,
}

impl TileBudget {
    pub fn web(&self) -> crate::stream::Web {
        crate::stream::Web::new(self.cache_folder.clone(), self.cache_cap_bytes)
    }

    fn holds_whole(&self, size: UVec2) -> bool {
        size.as_u64vec2().element_product().saturating_mul(WHOLE_BYTES_PER_SAMPLE) <= self.budget_bytes as u64 / 4 * 3
    }

    fn tile_cache_bytes(&self) -> usize {
        (self.budget_bytes / 8).min(MOST_TILE_CACHE_BYTES)
    }
}

/// What the caller is told while a terrain opens.
#[derive(Clone, Copy)]
pub struct Events<'a> {
    pub progress: Progress<'a>,
    /// While a large terrain is compiled, given a coarse one of the same extent. Where the file can only be read in
    /// order, that happens several times, with voids for the rows yet to come. The work waits for it to return.
    pub preview: Option<elevation::Preview<'a>>,
}

pub struct Opened {
    pub terrain: Terrain,
    pub assumptions: Vec<String>,
    /// Every file that was read, with those that lie beside the rasters.
    pub sources: Vec<PathBuf>,
}

/// All that is known of a terrain, but for its heights.
#[derive(Clone, Debug)]
pub struct Description {
    pub grid: Grid,
    pub definition: Definition,
    pub summary: Summary,
    pub assumptions: Vec<String>,
}

/// Whether this is a whole compiled terrain, and not a model or anything else.
pub fn is_terrain(path: &Path) -> bool {
    compiled_kind(path) == Ok(CompiledKind::Terrain)
}

/// Whether this is meant as a compiled terrain, though it may be damaged.
fn is_compiled(path: &Path) -> bool {
    file::extension(path) == EXTENSION || is_terrain(path)
}

/// Opens an elevation file, a compiled terrain, or several files or folders as one mosaic.
pub fn open(
    files: &[PathBuf],
    options: &ReadOptions,
    memory: &TileBudget,
    events: &Events,
) -> Result<Opened, FileError> {
    let Events { progress, preview } = *events;
    let request = TerrainFiles::new(files, options)?;
    let paged = |compiled: CompiledTerrain| {
        let assumptions = compiled.description().assumptions;
        (compiled.into_terrain(memory.tile_cache_bytes()), assumptions)
    };
    let slot = request.slot(files, memory);
    let source = &request.files[0];
    let cached = |samples: u64, heights: HeightBands| {
        let write = |out: &Path, origin| terrain::write(out, source, heights, origin, progress);
        let (records, note) = slot.make(samples * STORED_BYTES_PER_SAMPLE, write)?;
        let (terrain, assumptions) = paged(CompiledTerrain::new(records)?);
        Ok::<_, FileError>((terrain, assumptions.into_iter().chain(note).collect()))
    };
    let (terrain, assumptions) = match request.compiled(&slot, memory)? {
        Some(old) if old.needs_migration() => {
            let samples = old.description().grid.size.as_u64vec2().element_product();
            let is_kept = samples * STORED_BYTES_PER_SAMPLE <= memory.cache_cap_bytes;
            match is_kept.then(|| cached(samples, old.into_bands())) {
                Some(Ok(migrated)) => migrated,
                Some(Err(damage)) if damage.path == *source => return Err(damage),
                // It opened without a cache before, and still must.
                _ => {
                    let (terrain, assumptions) = paged(CompiledTerrain::new(records::Records::open(source)?)?);
                    (terrain, [assumptions, vec![NOT_MIGRATED.into()]].concat())
                }
            }
        }
        Some(compiled) => {
            slot.mark_used(compiled.records());
            paged(compiled)
        }
        None => {
            let input = ElevationInput::open(&request.files, options, progress)?;
            if memory.holds_whole(input.size()) && !input.is_sparse() {
                let definition = input.definition();
                let read = input.read(&|share| progress(share * READING_SHARE))?;
                let preparing = |share| progress(READING_SHARE + share * (1.0 - READING_SHARE));
                let terrain = Terrain::prepared(&read.field, Some(read.summary), &preparing);
                (terrain.with_definition(definition), read.assumptions)
            } else {
                cached(input.samples(), input.bands(progress, preview)?)?
            }
        }
    };
    progress(1.0);
    let of_datum = Vec::from_iter(terrain.crs().and_then(|crs| datum_assumption("The map's", crs)));
    Ok(Opened { terrain, assumptions: [request.assumptions, assumptions, of_datum].concat(), sources: request.sources })
}

/// The heights alone, with every file that was read. `None` where [`open`] has more to do or to say: for files that
/// are compiled, too large, on several grids or faulty.
pub fn read_whole(
    files: &[PathBuf],
    options: &ReadOptions,
    memory: &TileBudget,
    progress: Progress,
) -> Option<(Heightfield, Description, Vec<PathBuf>)> {
    let request = TerrainFiles::new(files, options).ok().filter(|request| !request.is_compiled)?;
    let input = ElevationInput::open(&request.files, options, progress)
        .ok()
        .filter(|input| memory.holds_whole(input.size()))?;
    let definition = input.definition();
    let read = input.read(progress).ok()?;
    let assumptions = [request.assumptions, read.assumptions].concat();
    let description = Description { grid: read.field.grid(), definition, summary: read.summary, assumptions };
    Some((read.field, description, request.sources))
}

/// Compiles heights that are in memory.
pub fn compile_heights(
    field: &Heightfield,
    definition: &Definition,
    out: &Path,
    progress: Progress,
) -> Result<(), FileError> {
    let copy_row = |row: u32, heights: &mut [f32]| heights.copy_from_slice(field.row(row));
    let bands = HeightBands::of_rows(field.grid(), export::filled_rows(field.size, &copy_row));
    terrain::write(out, out, HeightBands { definition: definition.clone(), ..bands }, None, progress)
}

/// What [`open`] would give, in bounded memory and with nothing written.
pub fn describe(files: &[PathBuf], options: &ReadOptions, memory: &TileBudget) -> Result<Description, FileError> {
    let request = TerrainFiles::new(files, options)?;
    let found = if let Some(compiled) = request.compiled(&request.slot(files, memory), memory)? {
        compiled.description()
    } else {
        let input = ElevationInput::open(&request.files, options, &|_| {})?;
        let HeightBands { grid, definition, pass, assumptions, .. } = input.bands(&|_| {}, None)?;
        let mut tally = Tally::default();
        pass(&|_| {}, &mut |_, _, heights| {
            tally = tally.join(Tally::of(heights));
            Ok(())
        })?;
        let summary = tally.within(grid.size).summary().ok_or_else(|| elevation::all_void(&request.files[0]))?;
        Description { grid, definition, summary, assumptions }
    };
    let of_datum =
        Vec::from_iter(found.grid.crs(&found.definition).and_then(|crs| datum_assumption("The map's", &crs)));
    Ok(Description { assumptions: [request.assumptions, found.assumptions, of_datum].concat(), ..found })
}

/// Compiles elevation files or folders into `out`, in bounded memory.
pub fn compile(
    files: &[PathBuf],
    options: &ReadOptions,
    out: &Path,
    progress: Progress,
) -> Result<Description, FileError> {
    export::check_extension(out, "a compiled terrain", &[EXTENSION])?;
    let request = TerrainFiles::new(files, options)?;
    let source = &request.files[0];
    let heights = if request.is_compiled {
        let old = CompiledTerrain::new(records::Records::open(source)?)?;
        if old.is_newest() {
            return Err(FileError::new(source, "it is compiled already").advise("Open it as it is"));
        }
        old.into_bands()
    } else {
        let mut heights = ElevationInput::open(&request.files, options, progress)?.bands(progress, None)?;
        heights.assumptions.splice(0..0, request.assumptions);
        heights
    };
    terrain::write(out, source, heights, None, progress)?;
    Ok(CompiledTerrain::new(records::Records::open(out)?)?.description())
}

/// Writes generated heights as `.billod`, `.tif` or `.png`, by extension, in bounded memory.
pub fn write_rows(out: &Path, grid: &Grid, fill_row: FillRow, progress: Progress) -> Result<(), FileError> {
    export::check_extension(out, "heights", &[EXTENSION, "tif", "tiff", "png"])?;
    elevation::check_terrain_size(out, grid.size)?;
    if file::extension(out) != EXTENSION {
        return export::write_heights(out, grid, fill_row, progress).map(|()| progress(1.0));
    }
    terrain::write(out, out, HeightBands::of_rows(*grid, export::filled_rows(grid.size, fill_row)), None, progress)
}

/// What the user named, with its folders listed.
struct TerrainFiles<'a> {
    files: Vec<PathBuf>,
    sources: Vec<PathBuf>,
    options: &'a ReadOptions,
    is_compiled: bool,
    assumptions: Vec<String>,
}

impl<'a> TerrainFiles<'a> {
    fn new(given: &[PathBuf], options: &'a ReadOptions) -> Result<Self, FileError> {
        let (files, mut assumptions) = elevation::list_files(given)?;
        let compiled = files.iter().find(|file| is_compiled(file));
        if let Some(compiled) = compiled.filter(|_| files.len() > 1) {
            return Err(FileError::new(compiled, "a compiled terrain cannot be joined to others")
                .advise("Compile the files that it was made from together with them"));
        }
        let is_compiled = compiled.is_some();
        if is_compiled && *options != ReadOptions::default() {
            let sentence =
                "The terrain is compiled, so options for reading heights are unused; give them to `billod compile`.";
            assumptions.push(sentence.into());
        }
        let sources = if is_compiled { files.clone() } else { with_sidecars(&files) };
        Ok(Self { files, sources, options, is_compiled, assumptions })
    }

    fn slot(&self, given: &[PathBuf], memory: &TileBudget) -> CacheSlot {
        CacheSlot::new(memory, cache::TILES, given, &self.sources, &format!("{:?}", self.options))
    }

    /// The file itself or its migrated copy, or the cached tiles of a terrain that is too large or too sparse to hold.
    fn compiled(&self, slot: &CacheSlot, memory: &TileBudget) -> Result<Option<CompiledTerrain>, FileError> {
        let cached = slot.find().and_then(|records| CompiledTerrain::new(records).ok());
        let cached = cached.filter(CompiledTerrain::is_newest);
        if self.is_compiled && cached.is_none() {
            return CompiledTerrain::new(records::Records::open(&self.files[0])?).map(Some);
        }
        Ok(cached.filter(|cached| {
            let Description { grid, summary, .. } = cached.description();
            let ground = grid.size.as_u64vec2().element_product().saturating_sub(summary.voids as u64);
            self.is_compiled || !memory.holds_whole(grid.size) || elevation::is_sparse(grid.size, ground)
        }))
    }
}

fn with_sidecars(files: &[PathBuf]) -> Vec<PathBuf> {
    files.iter().cloned().chain(files.iter().flat_map(|file| elevation::sidecars_of(file))).collect()
}
