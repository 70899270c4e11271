//! Sorts files that don't make one mosaic into those that do.

use std::path::PathBuf;

use rayon::prelude::*;

use super::super::ReadOptions;
use super::super::limits::LONGEST_SIDE;
use super::{MosaicFile, named, placed, shared_raster};
use crate::formats::FileError;

/// Files that make one terrain.
pub struct FileGroup {
    pub files: Vec<PathBuf>,
    /// In all of them.
    pub samples: u64,
}

/// In the order of their first files. Tiles that only their names place stay together.
pub fn group_by_grid(files: &[PathBuf], options: &ReadOptions) -> Result<Vec<FileGroup>, FileError> {
    files.first().map_or(Ok(()), |first| options.check(first))?;
    let pieces: Vec<_> = files.par_iter().map(|file| MosaicFile::new(file, options, false)).collect();
    let pieces = pieces.into_iter().collect::<Result<Vec<_>, _>>()?;
    let are_named = named::placing_indices(&pieces).is_some();
    if !are_named && pieces.len() > 1 {
        pieces.iter().try_for_each(|piece| placed::place_of(piece).map(drop))?;
    }
    let mut groups: Vec<Vec<MosaicFile>> = Vec::new();
    for piece in pieces {
        match groups.iter_mut().find(|group| are_named || can_join([group[0].clone(), piece.clone()], options)) {
            Some(group) => group.push(piece),
            None => groups.push(vec![piece]),
        }
    }
    let listed = |group: Vec<MosaicFile>| FileGroup {
        samples: group.iter().map(|piece| piece.raster.size.as_u64vec2().element_product()).sum(),
        files: group.into_iter().map(|piece| piece.raster.path).collect(),
    };
    Ok(groups.into_iter().map(listed).collect())
}

/// Whether the second is on the first's grid and within half the size limit of it, so that no group passes the limit.
fn can_join(pair: [MosaicFile; 2], options: &ReadOptions) -> bool {
    let is_near = |corner: glam::I64Vec2| {
        corner.abs().max((corner + pair[1].raster.size.as_i64vec2()).abs()).max_element() as u64 <= LONGEST_SIDE / 2
    };
    shared_raster(&pair, options).is_ok() && placed::corners(&pair).is_ok_and(|corners| is_near(corners[1]))
}
