//! Tiles named like `land_x0_y0`.
//!
//! Terrain tools differ on whether neighbours repeat their common edge, and on whether y counts from the north or
//! the south. The tiles' own edges tell both.

use std::collections::HashMap;
use std::path::Path;

use glam::{I64Vec2, IVec2};

use super::super::ReadOptions;
use super::MosaicFile;
use crate::formats::FileError;

/// Along each axis, the most pairs of neighbours read in search of an edge that is not level.
const MOST_PAIRS: usize = 16;

/// The rest of each name, and its x and y. `None` unless every name has them, and no map tells the tiles apart: some
/// terrain tools give every tile the same made-up place.
pub fn placing_indices(pieces: &[MosaicFile]) -> Option<Vec<(String, IVec2)>> {
    let place = |piece: &MosaicFile| piece.raster.georeference.map_from_sample;
    pieces.iter().map(|piece| parse(&piece.raster.path).filter(|_| place(piece) == place(&pieces[0]))).collect()
}

fn parse(path: &Path) -> Option<(String, IVec2)> {
    fn number(text: &str) -> Option<(i16, &str)> {
        let sign = usize::from(text.starts_with('-'));
        let end = text[sign..].find(|c: char| !c.is_ascii_digit()).map_or(text.len(), |len| sign + len);
        Some((text[..end].parse().ok()?, &text[end..]))
    }
    let name = path.file_stem()?.to_string_lossy().to_lowercase();
    name.rmatch_indices('x').find_map(|(at, _)| {
        let (x, rest) = number(&name[at + 1..])?;
        let (y, rest) = number(rest.trim_start_matches(['_', '-', ' ']).strip_prefix('y')?)?;
        Some((format!("{}*{}", &name[..at], rest.split('.').next()?), IVec2::new(x.into(), y.into())))
    })
}

pub fn corners(
    pieces: &[MosaicFile],
    names: &[(String, IVec2)],
    options: &ReadOptions,
    assumptions: &mut Vec<String>,
) -> Result<Vec<I64Vec2>, FileError> {
    let (mut at, mut lines) = (HashMap::new(), [HashMap::new(), HashMap::new()]);
    for (piece, (family, index)) in pieces.iter().zip(names) {
        if *family != names[0].0 {
            let advice = "Name only the tiles that hold the heights of one terrain";
            return Err(piece.mismatch(&pieces[0], "their names differ in more than x and y").advise(advice));
        }
        if let Some(twin) = at.insert(*index, piece) {
            return Err(piece.mismatch(twin, "their names give the same x and y").advise("Leave one of them out"));
        }
        for (axis, line) in ["column", "row"].into_iter().enumerate() {
            let other: &MosaicFile = lines[axis].entry(index[axis]).or_insert(piece);
            let (own, others) = (piece.raster.size, other.raster.size);
            if own[axis] != others[axis] {
                let cause = format!(
                    "they are in one {line}, but have {}×{} and {}×{} samples",
                    own.x, own.y, others.x, others.y
                );
                return Err(piece.mismatch(other, cause).advise("Export all the tiles at one size"));
            }
        }
    }

    let seam = |axis: usize| {
        let pairs = names.iter().filter_map(|(_, index)| Some([at[index], *at.get(&(index + IVec2::AXES[axis]))?]));
        pairs.take(MOST_PAIRS).find_map(|pair| TileSeam::between(pair, axis, options).transpose()).transpose()
    };
    let (across, down) = (seam(0)?, seam(1)?);
    let y_counts_north = down.is_some_and(|seam| seam.is_reversed);
    // With no edge to go by, a side of 2^k + 1 is the mark of tiles that share.
    let is_shared = match (across, down) {
        (None, None) => pieces[0].raster.size.x % 2 == 1,
        _ => across.into_iter().chain(down).all(|seam| seam.is_shared),
    };
    assumptions.push(format!(
        "Tiles are placed by their names, with y counted from the {} and {}; to place them otherwise, \
         give each a world file.",
        if y_counts_north { "south" } else { "north" },
        if is_shared { "neighbours sharing an edge" } else { "no edge shared" },
    ));

    let starts = [0, 1].map(|axis| {
        let (line, length) = (&lines[axis], |piece: &&MosaicFile| i64::from(piece.raster.size[axis]));
        let (usual, indices) = (line.values().map(length).max().unwrap_or(0), || line.keys().copied());
        let mut order: Vec<_> = (indices().min().unwrap_or(0)..=indices().max().unwrap_or(0)).collect();
        if axis == 1 && y_counts_north {
            order.reverse();
        }
        let advance = |start: &mut i64, index| {
            let next = *start + line.get(&index).map_or(usual, length) - i64::from(is_shared);
            Some((index, std::mem::replace(start, next)))
        };
        order.into_iter().scan(0, advance).collect::<HashMap<_, _>>()
    });
    Ok(names.iter().map(|(_, index)| I64Vec2::new(starts[0][&index.x], starts[1][&index.y])).collect())
}

#[derive(Clone, Copy)]
struct TileSeam {
    is_shared: bool,
    /// Whether the tile with the higher number comes first.
    is_reversed: bool,
}

impl TileSeam {
    /// `None` if the edges are too level to tell.
    fn between(
        [lower, higher]: [&MosaicFile; 2],
        axis: usize,
        options: &ReadOptions,
    ) -> Result<Option<Self>, FileError> {
        let (lower, higher) = (edges(lower, axis, options)?, edges(higher, axis, options)?);
        let gap = |a: &[f32], b: &[f32]| -> f64 {
            a.iter().zip(b).map(|(a, b)| f64::from((a - b).abs())).filter(|gap| !gap.is_nan()).sum()
        };
        let varies = |edge: &[f32]| gap(edge, &edge[1..]) > 0.0;
        let (forward, backward) = (gap(&lower[1], &higher[0]), gap(&lower[0], &higher[1]));
        // The outer edges of an island are level sea, and match each other without being a seam.
        let is_reversed = axis == 1 && varies(&lower[0]) && backward * 2.0 < forward;
        let (edge, gap) = if is_reversed { (&lower[0], backward) } else { (&lower[1], forward) };
        Ok(varies(edge).then_some(Self { is_shared: gap == 0.0, is_reversed }))
    }
}

/// The first and last column, or row.
fn edges(piece: &MosaicFile, axis: usize, options: &ReadOptions) -> Result<[Vec<f32>; 2], FileError> {
    let (size, [mut start, mut end]) = (piece.raster.size, [Vec::new(), Vec::new()]);
    piece.reopen(options)?.pass(&|_| {}, |first, values| {
        for (number, row) in (first..).zip(values.chunks(size.x as usize)) {
            if axis == 0 {
                start.push(row[0]);
                end.push(row[row.len() - 1]);
            } else {
                start.extend(if number == 0 { row } else { &[] });
                end.extend(if number == size.y - 1 { row } else { &[] });
            }
        }
        Ok(())
    })?;
    Ok([start, end])
}
