//! The one sort of a scene's triangles, and their cutting into clusters along the borders of Morton cells.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::{Mesh, Pass, Vertex};
use crate::geometry::Aabb;
use crate::geometry::morton::{self, Grid, Order};

/// Work on fewer items than this is not worth waking a thread for.
const SHARE: usize = 1 << 13;
const DEGENERATE: u64 = u64::MAX;

/// A few neighbouring triangles of one pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cluster {
    pub bounds: Aabb,
    /// The Morton code of its first triangle's centre.
    pub cell: u64,
    start: u32,
    end: u32,
}

impl Cluster {
    pub const MAX_TRIANGLES: usize = 16;

    pub fn triangles(&self) -> Range<u32> {
        self.start..self.end
    }
}

/// Sorts the mesh, and returns its grid, its clusters and the triangles of each pass.
pub(super) fn arrange(mesh: &mut Mesh) -> (Grid, Vec<Cluster>, [Range<u32>; 4]) {
    let grid = Grid::over(finite_bounds(&mesh.vertices));
    let order = Order::new(codes(mesh, grid), Cluster::MAX_TRIANGLES);
    let count = mesh.triangles.len();
    mesh.triangles = (0..count).into_par_iter().with_min_len(SHARE).map(|i| mesh.triangles[order.item(i)]).collect();

    let start_of = |pass: u64| if pass < 4 { order.rank_of(pass << morton::BITS, 0..count) } else { count };
    let passes = Pass::ALL.map(|pass| start_of(pass as u64)..start_of(pass as u64 + 1));
    let mut clusters = Vec::with_capacity(count / 8);
    passes.iter().filter(|pass| !pass.is_empty()).for_each(|pass| cut(&order, pass.clone(), &mut clusters));
    clusters.par_iter_mut().with_min_len(SHARE / 8).for_each(|cluster| {
        let corners = mesh.triangles[cluster.start as usize..cluster.end as usize].as_flattened();
        cluster.bounds = Aabb::around(corners.iter().map(|&index| mesh.vertices[index as usize].position));
    });
    (grid, clusters, passes.map(|pass| pass.start as u32..pass.end as u32))
}

fn finite_bounds(vertices: &[Vertex]) -> Aabb {
    let around = |part: &[Vertex]| {
        let positions = part.iter().map(|vertex| vertex.position);
        match Aabb::around(positions.clone()) {
            bounds if bounds.size().is_finite() => bounds,
            _ => Aabb::around(positions.filter(|position| position.is_finite())),
        }
    };
    vertices.par_chunks(SHARE * 4).map(around).reduce(|| Aabb::EMPTY, Aabb::union)
}

/// Each triangle's pass and cell, once the degenerate ones are removed.
fn codes(mesh: &mut Mesh, grid: Grid) -> Vec<u64> {
    let passes: Vec<_> = mesh.materials.iter().map(|material| (material.pass() as u64) << morton::BITS).collect();
    let mut codes = vec![0; mesh.triangles.len()];
    let shares = codes.par_chunks_mut(SHARE).zip(mesh.triangles.par_chunks(SHARE));
    shares.for_each(|(codes, triangles)| encode(triangles, &mesh.vertices, &passes, grid, codes));
    if codes.contains(&DEGENERATE) {
        let mut verdicts = codes.iter();
        mesh.triangles.retain(|_| verdicts.next() != Some(&DEGENERATE));
        mesh.degenerate += codes.len() - mesh.triangles.len();
        codes.retain(|&code| code != DEGENERATE);
    }
    codes
}

/// Gathers the corners of some triangles into lanes, so that the arithmetic on them vectorises.
#[multiversion::multiversion(targets = "simd")]
fn encode(triangles: &[[u32; 3]], vertices: &[Vertex], passes: &[u64], grid: Grid, codes: &mut [u64]) {
    const LANES: usize = 64;
    let mut lanes = [[[0.0; LANES]; 3]; 3];
    for (triangles, codes) in triangles.chunks(LANES).zip(codes.chunks_mut(LANES)) {
        for ((lane, triangle), code) in (0..LANES).zip(triangles).zip(codes.iter_mut()) {
            let vertex = |corner: usize| vertices.get(triangle[corner] as usize);
            let (Some(a), Some(b), Some(c)) = (vertex(0), vertex(1), vertex(2)) else {
                *code = DEGENERATE;
                continue;
            };
            *code = passes.get(a.material as usize).copied().unwrap_or(DEGENERATE);
            for ([x, y, z], vertex) in lanes.iter_mut().zip([a, b, c]) {
                [x[lane], y[lane], z[lane]] = vertex.position.to_array();
            }
        }
        for (lane, code) in (0..LANES).zip(codes) {
            let corner = |i: usize| Vec3::new(lanes[i][0][lane], lanes[i][1][lane], lanes[i][2][lane]);
            let (a, b, c) = (corner(0), corner(1), corner(2));
            let size = (b - a).cross(c - a).abs().element_sum();
            let cell = grid.code((a.min(b).min(c) + a.max(b).max(c)) * 0.5);
            *code |= if size > 0.0 && size.is_finite() { cell } else { DEGENERATE };
        }
    }
}

/// Halves the cell until its triangles are few.
fn cut(order: &Order, ranks: Range<usize>, clusters: &mut Vec<Cluster>) {
    let (first, last) = (order.code(ranks.start), order.code(ranks.end - 1));
    if ranks.len() <= Cluster::MAX_TRIANGLES {
        let cell = first & ((1 << morton::BITS) - 1);
        return clusters.push(Cluster { bounds: Aabb::EMPTY, cell, start: ranks.start as u32, end: ranks.end as u32 });
    }
    let middle = match (first ^ last).checked_ilog2() {
        Some(bit) => order.rank_of(last >> bit << bit, ranks.clone()),
        None => ranks.start.midpoint(ranks.end),
    };
    cut(order, ranks.start..middle, clusters);
    cut(order, middle..ranks.end, clusters);
}
