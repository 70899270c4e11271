//! Makes one tile by error saturation (Lindstrom and Pascucci, "Visualization of Large Terrains Made Easy", 2001): each
//! vertex takes in the errors and the boxes of the vertices that force it, so the quadtree stays restricted.
//!
//! A side vertex is forced by the four child centres around it, and a centre by its four sides.
//! Each step fills a whole row of plain arrays, so that it vectorises.

use std::hint::select_unpredictable;

use glam::{Vec2, ivec2};

use super::gaps::Gaps;
use crate::geometry::lanes::larger;
use crate::terrain::bounds::{BEND, BoundsLanes, DELTA, NestedBounds, StoredVertex, VertexLanes};
use crate::terrain::grid::{Grid, TILE_NODES, TileId};
use crate::terrain::subgrid::{Subgrid, copy_row};
use crate::terrain::tile::{Tile, TileNode};

/// A tile's nodes and one more, for the last one's east side. A vectorised loop that reads every other height must end
/// in a scalar step, which the odd count gives it.
const NODES: usize = TILE_NODES as usize + 1;
/// Finer rows start this many places before the tile, and end as many after it.
const APRON: usize = 4;
const FINE: usize = (2 * NODES + 2 * APRON).next_multiple_of(16);

/// The pieces of one level that a tile is made from. What none of them holds has no height, and bounds nothing.
pub(super) struct LevelPieces<'a> {
    pub heights: &'a [&'a Subgrid<f32>],
    /// These two are empty at the finest level.
    pub gaps: &'a [&'a Subgrid<Gaps>],
    pub child_centres: &'a [&'a Subgrid<StoredVertex>],
}

/// A row of nodes' gaps, starting with the node before the tile.
type GapRow = [Gaps; NODES + 1];

/// The heights around a row of nodes: from two rows above their north edge to two below their south.
type HeightRows<'a> = &'a [[f32; FINE]];

#[multiversion::multiversion(targets = "simd")]
pub(super) fn tile(grid: &Grid, id: TileId, inputs: &LevelPieces, children: [NestedBounds; 4]) -> Tile {
    let (first, count) = ((id.index * TILE_NODES).as_ivec2(), grid.nodes_in(id));
    let fine_start = |row: i32| ivec2(2 * first.x - APRON as i32, row);
    let mut heights = vec![[f32::NAN; FINE]; 2 * count.y as usize + 7];
    for (row, local) in (2 * first.y - 2..).zip(&mut heights) {
        copy_row(inputs.heights, fine_start(row), local);
    }
    let gap_row = |row: i32| {
        let mut local = [Gaps::default(); NODES + 1];
        copy_row(inputs.gaps, ivec2(first.x - 1, row), &mut local);
        local
    };
    let child_row = |row: i32| {
        let mut local = VertexLanes::<FINE>::NONE;
        for piece in inputs.child_centres {
            if let Some((places, centres)) = piece.overlap(fine_start(row), FINE) {
                places.zip(centres).for_each(|(i, &vertex)| local.set(i, vertex));
            }
        }
        local
    };
    let per_metre = (grid.spacing.as_vec2() * (4 << id.level) as f32).recip();

    let stride = count.x as usize + 1;
    let mut nodes = bytemuck::zeroed_slice_box(stride * (count.y as usize + 1));
    let (mut north, mut west, mut south) = (VertexLanes::NONE, VertexLanes::NONE, VertexLanes::NONE);
    let (mut centres, mut spans) = (VertexLanes::NONE, BoundsLanes::<{ NODES - 1 }>::NONE);
    let mut gaps = gap_row(first.y - 1);
    let mut upper_children = VertexLanes::NONE;
    // Each turn makes a row's south sides first, so the turn before the first row makes its north ones.
    for turn in 0..=count.y as usize {
        let next_row = first.y + turn as i32;
        let next_heights = &heights[2 * turn..];
        let (mut next_gaps, mut next_children, mut lower_children) = (gaps, VertexLanes::NONE, VertexLanes::NONE);
        if id.level == 0 {
            finest_sides::<true>(&mut south, next_heights);
        } else {
            next_gaps = gap_row(next_row);
            [lower_children, next_children] = [2 * next_row - 1, 2 * next_row].map(child_row);
            let gap = |i: usize| larger(gaps[i + 1].south, next_gaps[i + 1].north);
            sides::<true>(&mut south, next_heights, [&lower_children, &next_children], gap);
        }
        if let Some(row) = turn.checked_sub(1) {
            let around = &heights[2 * row..];
            if id.level == 0 {
                finest_sides::<false>(&mut west, around);
            } else {
                let gap = |i: usize| larger(gaps[i].east, gaps[i + 1].west);
                sides::<false>(&mut west, around, [&upper_children, &lower_children], gap);
            }
            fill_centres(&mut centres, around, row % 2, [&north, &west, &south], &gaps, per_metre);
            centres.set(stride - 1, StoredVertex::NONE);
            (0..NODES - 1).for_each(|i| spans.set(i, spans.get(i).union(centres.get(i).span())));
            store(&mut nodes[row * stride..][..stride], [&centres, &north, &west]);
        }
        std::mem::swap(&mut north, &mut south);
        gaps = next_gaps;
        upper_children = next_children;
    }
    store(&mut nodes[count.y as usize * stride..], [&VertexLanes::NONE, &north, &VertexLanes::NONE]);
    let span = (0..stride - 1).map(|i| spans.get(i)).fold(NestedBounds::NONE, NestedBounds::union);
    Tile::new(nodes, stride, span, children)
}

/// Writes a vertex at a time: assembling a whole node first stalls on store forwarding.
#[inline(always)]
fn store(nodes: &mut [TileNode], [centres, north, west]: [&VertexLanes<NODES>; 3]) {
    for (i, node) in (0..NODES).zip(nodes) {
        node.centre = centres.get(i);
        node.north = north.get(i);
        node.west = west.get(i);
    }
}

/// A row of north sides, or of west ones.
#[inline(always)]
fn sides<const NORTH: bool>(
    out: &mut VertexLanes<NODES>,
    heights: HeightRows,
    [upper, lower]: [&VertexLanes<FINE>; 2],
    gap: impl Fn(usize) -> f32,
) {
    let heights = &heights[if NORTH { 2 } else { 3 }];
    for i in 0..NODES {
        let at = APRON + 2 * i + usize::from(NORTH);
        let own = NestedBounds { delta: DELTA.round_up(gap(i)), ..NestedBounds::NONE };
        let span = own.union(upper.get(at - 1).span()).union(upper.get(at).span());
        out.set(i, StoredVertex::new(heights[at], span.union(lower.get(at - 1).span()).union(lower.get(at).span())));
    }
}

/// Here the only sample under the two triangles is the vertex's own.
#[inline(always)]
fn finest_sides<const NORTH: bool>(out: &mut VertexLanes<NODES>, heights: HeightRows) {
    let row = if NORTH { 2 } else { 3 };
    let (above, level, below) = (&heights[row - 1], &heights[row], &heights[row + 1]);
    for i in 0..NODES {
        let at = APRON + 2 * i + usize::from(NORTH);
        let (start, end) = if NORTH { (level[at - 1], level[at + 1]) } else { (above[at], below[at]) };
        let delta = DELTA.round_up((level[at] - (start + end) * 0.5).abs());
        out.set(i, StoredVertex::new(level[at], NestedBounds { delta, ..NestedBounds::NONE }));
    }
}

#[inline(always)]
fn fill_centres(
    out: &mut VertexLanes<NODES>,
    heights: HeightRows,
    parity: usize,
    [north, west, south]: [&VertexLanes<NODES>; 3],
    gaps: &GapRow,
    per_metre: Vec2,
) {
    // The gradient of the plane that best fits a square's corners.
    let slope = |upper: &[f32; FINE], lower: &[f32; FINE], west: usize, east: usize| {
        let (falling, rising) = (lower[east] - upper[west], upper[east] - lower[west]);
        ((falling + rising) * per_metre.x, (falling - rising) * per_metre.y)
    };
    let mut parents = [[0.0; NODES]; 2];
    for i in 0..NODES / 2 {
        let (x, z) = slope(&heights[2 - 2 * parity], &heights[6 - 2 * parity], APRON + 4 * i, APRON + 4 * i + 4);
        (parents[0][2 * i], parents[0][2 * i + 1], parents[1][2 * i], parents[1][2 * i + 1]) =
            (x / 2.0, x / 2.0, z / 2.0, z / 2.0);
    }
    // In three loops, since one that does it all is too much for the vectoriser.
    let (upper, middle, lower) = (&heights[2], &heights[3], &heights[4]);
    let (mut own, mut deltas, mut bends) = ([0.0; NODES], [0.0; NODES], [0.0; NODES]);
    for (delta, gaps) in deltas.iter_mut().zip(&gaps[1..]) {
        *delta = gaps.centre;
    }
    for i in 0..NODES {
        let at = APRON + 2 * i;
        let (falling, rising) = (upper[at] + lower[at + 2], upper[at + 2] + lower[at]);
        own[i] = middle[at + 1];
        // The finest level has no scanned gap: the centre's own sample is the only one left.
        let diagonal = select_unpredictable((i + parity) & 1 == 0, falling, rising);
        deltas[i] = larger(deltas[i], (own[i] - diagonal * 0.5).abs());
        let ((x, z), (parent_x, parent_z)) = (slope(upper, lower, at, at + 2), (parents[0][i], parents[1][i]));
        let lengths = (1.0 + x * x + z * z) * (1.0 + parent_x * parent_x + parent_z * parent_z);
        bends[i] = 1.0 - (1.0 + x * parent_x + z * parent_z) / lengths.sqrt();
    }
    for i in 0..TILE_NODES as usize {
        let span =
            NestedBounds { delta: DELTA.round_up(deltas[i]), bend: BEND.round_up(bends[i]), ..NestedBounds::NONE };
        let span = span.union(north.get(i).span()).union(south.get(i).span());
        out.set(i, StoredVertex::new(own[i], span.union(west.get(i).span()).union(west.get(i + 1).span())));
    }
}
