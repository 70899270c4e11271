//! Files that may lie on several grids. Those on one grid make one mosaic, and each grid makes a terrain.

use std::path::PathBuf;

use super::{Description, Events, Opened, TileBudget, WHOLE_BYTES_PER_SAMPLE, describe, is_compiled, open};
use crate::formats::elevation::{self, FileGroup, ReadOptions};
use crate::stream::fair_share;
use crate::stream::file::FileError;

/// What a compiled terrain counts as, for its share of the budget and of the progress.
const COMPILED_SAMPLES: u64 = 1 << 22;

/// One terrain of several, with the files that it was made from.
pub type OfFiles<T> = (Vec<PathBuf>, T);

/// As [`open`], for each grid in the order of its first file. They share the budget by need.
pub fn open_all(
    given: &[PathBuf],
    options: &ReadOptions,
    memory: &TileBudget,
    events: &Events,
) -> Result<Vec<OfFiles<Opened>>, FileError> {
    let (groups, mut assumptions) = match open(given, options, memory, events) {
        Ok(opened) => return Ok(vec![(given.to_vec(), opened)]),
        Err(refusal) => split(given, options, refusal)?,
    };
    let needs = groups.iter().map(|group| (group.samples * WHOLE_BYTES_PER_SAMPLE * 2) as usize);
    let memory = TileBudget { budget_bytes: fair_share(memory.budget_bytes, needs), ..memory.clone() };
    let total = groups.iter().map(|group| group.samples).sum::<u64>() as f32;
    let (mut terrains, mut done) = (Vec::new(), 0.0);
    for FileGroup { files, samples } in groups {
        let progress = |share: f32| (events.progress)((done + share * samples as f32) / total);
        // A preview stands for all that is being opened, so only the first terrain's is in the right place.
        let preview = events.preview.filter(|_| terrains.is_empty());
        let mut opened = open(&files, options, &memory, &Events { progress: &progress, preview })?;
        opened.assumptions.splice(0..0, assumptions.drain(..));
        terrains.push((files, opened));
        done += samples as f32;
    }
    Ok(terrains)
}

/// As [`describe`], for each grid in the order of its first file.
pub fn describe_all(
    given: &[PathBuf],
    options: &ReadOptions,
    memory: &TileBudget,
) -> Result<Vec<OfFiles<Description>>, FileError> {
    let (groups, mut assumptions) = match describe(given, options, memory) {
        Ok(description) => return Ok(vec![(given.to_vec(), description)]),
        Err(refusal) => split(given, options, refusal)?,
    };
    let described = |FileGroup { files, .. }| {
        let mut description = describe(&files, options, memory)?;
        description.assumptions.splice(0..0, assumptions.drain(..));
        Ok((files, description))
    };
    groups.into_iter().map(described).collect()
}

/// Sorts by grid the files that were refused as one mosaic, and lists what was assumed of their folders. If they are all
/// on one grid, the `refusal` stands. One mosaic is tried first because sorting opens every file, even if it is cached.
fn split(
    given: &[PathBuf],
    options: &ReadOptions,
    refusal: FileError,
) -> Result<(Vec<FileGroup>, Vec<String>), FileError> {
    let (files, assumptions) = elevation::list_files(given)?;
    if files.len() == 1 {
        return Err(refusal);
    }
    let (compiled, rasters): (Vec<_>, Vec<_>) = files.iter().cloned().partition(|path| is_compiled(path));
    let mut groups = elevation::group_by_grid(&rasters, options)?;
    groups.extend(compiled.into_iter().map(|path| FileGroup { files: vec![path], samples: COMPILED_SAMPLES }));
    groups.sort_by_cached_key(|group| files.iter().position(|path| *path == group.files[0]));
    if groups.len() > 1 { Ok((groups, assumptions)) } else { Err(refusal) }
}
