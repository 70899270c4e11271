//! Neighbouring files as one raster.
//!
//! Their stored values are joined before anything is made of them, so that they share one height scale. Only the
//! files that the current rows cross are open.

mod folder;
mod gather;
mod groups;
mod named;
mod placed;

use std::path::PathBuf;
use std::sync::Arc;

use glam::{I64Vec2, UVec2};
use rayon::prelude::*;

pub use folder::list_files;
pub use gather::Mosaic;
pub use groups::{FileGroup, group_by_grid};

use super::calibration::Calibration;
use super::limits::LONGEST_SIDE;
use super::raster::{Meaning, Raster};
use super::rows::Rows;
use super::source::{RasterFile, Version};
use super::{Encoding, ReadOptions, decode};
use crate::formats::FileError;

/// This many stay open throughout, which spares unpacking an archive for each pass.
const KEPT_OPEN: usize = 64;
/// A grid of more samples than this is sparse if it has ground for less than one in [`SPARSE`] of them.
const SMALL: u64 = 1 << 22;
const SPARSE: u64 = 4;
/// Tiles can each have their own, such as a scale.
const MOST_ASSUMPTIONS: usize = 6;

#[derive(Clone)]
struct MosaicFile {
    raster: Raster,
    run: u32,
    can_skip: bool,
    version: Version,
    source: Option<Arc<RasterFile>>,
    /// Its first sample's place in the mosaic.
    corner: UVec2,
    /// Added to its values, to count them from the mosaic's datum.
    lift: f32,
}

pub fn join(files: &[PathBuf], options: &ReadOptions) -> Result<(Raster, Rows<'static, f32>), FileError> {
    let pieces: Vec<_> =
        files.par_iter().enumerate().map(|(index, file)| MosaicFile::new(file, options, index < KEPT_OPEN)).collect();
    let mut pieces = pieces.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut raster = shared_raster(&pieces, options)?;
    raster.datum = pieces.iter().map(|piece| piece.raster.datum).find(|&datum| datum != 0.0).unwrap_or(0.0);
    pieces.iter_mut().for_each(|piece| piece.lift = (piece.raster.datum - raster.datum) as f32);

    let corners = match named::placing_indices(&pieces) {
        Some(indices) => named::corners(&pieces, &indices, options, &mut raster.assumptions)?,
        None => {
            let corners = placed::corners(&pieces)?;
            placed::refuse_duplicates(&pieces, &corners)?;
            corners
        }
    };
    let low = corners.iter().copied().fold(I64Vec2::MAX, I64Vec2::min);
    let ends = pieces.iter().zip(&corners).map(|(piece, corner)| corner - low + piece.raster.size.as_i64vec2());
    let size = ends.fold(I64Vec2::ZERO, I64Vec2::max);
    if size.max_element() as u64 > LONGEST_SIDE {
        let farthest = (0..pieces.len()).max_by_key(|&i| (corners[i] - corners[0]).abs().max_element()).unwrap_or(0);
        let cause = format!(
            "they are so far apart that the mosaic would span {}×{} samples, and the limit is {LONGEST_SIDE} each way",
            size.x, size.y
        );
        return Err(pieces[farthest].mismatch(&pieces[0], cause).advise("Open only nearer tiles together"));
    }
    pieces.iter_mut().zip(corners).for_each(|(piece, corner)| piece.corner = (corner - low).as_uvec2());
    raster.size = size.as_uvec2();
    if let Some(transform) = &mut raster.georeference.map_from_sample {
        transform.translation = transform.transform_point2(-pieces[0].corner.as_dvec2());
    }

    let can_skip = pieces.iter().all(|piece| piece.can_skip && piece.run == 1);
    let mut mosaic = Mosaic::new(pieces, options.clone());
    let size = raster.size;
    let sparse = is_sparse(size, mosaic.samples()).then(|| Box::new(mosaic.reopened()));
    let mut rows = Rows::new(size, 1, move |first, out| mosaic.gather(UVec2::Y * first, size.x, out));
    rows.sparse = sparse;
    Ok((raster, rows.can_skip(can_skip)))
}

/// Whether a grid has so few `samples` of ground that it had better not be read by whole rows.
pub fn is_sparse(size: UVec2, samples: u64) -> bool {
    size.as_u64vec2().element_product() > SMALL.max(samples * SPARSE)
}

/// What all the pieces say of their values, if they agree.
fn shared_raster(pieces: &[MosaicFile], options: &ReadOptions) -> Result<Raster, FileError> {
    let mut all = pieces[0].raster.clone();
    let unit = |raster: &Raster| raster.georeference.vertical_unit.unwrap_or(1.0);
    let are_levels = !matches!(all.meaning, Meaning::Heights | Meaning::Scaled | Meaning::Unpacked)
        || options.encoding == Some(Encoding::Grey);
    let in_metres = |raster: &Raster| match raster.meaning {
        Meaning::Scaled | Meaning::Unpacked => true,
        meaning => meaning == Meaning::Heights && unit(raster) == 1.0 && options.height_scale.is_none(),
    };
    for piece in &pieces[1..] {
        let own = &piece.raster;
        let refuse = |cause: String, advice| Err(piece.mismatch(&pieces[0], cause).advise(advice));
        let alike = "Export all the tiles in one way";
        let is_overruled = matches!((own.meaning, all.meaning), (Meaning::Levels(_), Meaning::Levels(_)))
            && options.height_range.is_some();
        if are_levels && own.kind != all.kind {
            let cause = format!("its samples are {:?} and that one's are {:?}", own.kind, all.kind).to_lowercase();
            return refuse(cause, "Export all the tiles in one way or, if they are bare samples, give --raw-type");
        } else if (are_levels && own.top_level != all.top_level)
            || (own.meaning != all.meaning && !is_overruled && !(in_metres(own) && in_metres(&all) && !are_levels))
        {
            return refuse("their values are not on one height scale".into(), alike);
        } else if unit(own) != unit(&all) && own.meaning != Meaning::Scaled && options.height_scale.is_none() {
            return refuse(
                format!("its heights are in units of {} m and that one's of {} m", unit(own), unit(&all)),
                alike,
            );
        } else if own.georeference.spacing != all.georeference.spacing && options.spacing.is_none() {
            return refuse("their samples are not equally far apart".into(), "Give one spacing with --spacing");
        }
        all.has_nodata &= own.has_nodata;
        for sentence in &own.assumptions {
            if all.assumptions.len() < MOST_ASSUMPTIONS && !all.assumptions.contains(sentence) {
                all.assume(sentence);
            }
        }
    }
    Ok(all)
}

impl MosaicFile {
    fn new(path: &std::path::Path, options: &ReadOptions, keep_open: bool) -> Result<Self, FileError> {
        let source = RasterFile::open(path)?;
        let (raster, Rows { run, can_skip, .. }) = decode(&source, options, &|_| {})?;
        let (version, can_skip) = (source.version, can_skip && (keep_open || source.name == source.path));
        let source = keep_open.then_some(source);
        Ok(Self { raster, run, can_skip, version, source, corner: UVec2::ZERO, lift: 0.0 })
    }

    fn reopen(&self, options: &ReadOptions) -> Result<Rows<'static, f32>, FileError> {
        let source = self.source.clone().map_or_else(|| RasterFile::open(&self.raster.path), Ok)?;
        let (raster, rows) = decode(&source, options, &|_| {})?;
        let rows = Calibration { scale: 1.0, offset: self.lift.into() }.apply(rows);
        if (source.version, raster.size) == (self.version, self.raster.size) { Ok(rows) } else { Err(source.changed()) }
    }

    fn mismatch(&self, other: &Self, cause: impl std::fmt::Display) -> FileError {
        FileError::new(&self.raster.path, format!("cannot be joined to {}: {cause}", other.raster.path.display()))
    }
}
