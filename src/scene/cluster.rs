//! The one sort of a scene's triangles, and their cutting into clusters along the borders of Morton cells.

use std::ops::Range;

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
    let order = Order::new(codes(mesh, grid));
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
    let around = |part: &[Vertex]| Aabb::around(part.iter().map(|vertex| vertex.position).filter(|p| p.is_finite()));
    vertices.par_chunks(SHARE * 4).map(around).reduce(|| Aabb::EMPTY, Aabb::union)
}

/// Each triangle's pass and cell, once the degenerate ones are removed.
fn codes(mesh: &mut Mesh, grid: Grid) -> Vec<u64> {
    let passes: Vec<_> = mesh.materials.iter().map(|material| (material.pass() as u64) << morton::BITS).collect();
    let code = |&[a, b, c]: &[u32; 3]| {
        let vertex = |index: u32| mesh.vertices.get(index as usize);
        let pass = passes.get(vertex(a)?.material as usize)?;
        let (a, b, c) =
            (vertex(a)?.position.to_vec3a(), vertex(b)?.position.to_vec3a(), vertex(c)?.position.to_vec3a());
        let size = (b - a).cross(c - a).abs().element_sum();
        let centre = (a.min(b).min(c) + a.max(b).max(c)) * 0.5;
        (size > 0.0 && size.is_finite()).then(|| pass | grid.code(centre.into()))
    };
    let mut codes: Vec<_> =
        mesh.triangles.par_iter().with_min_len(SHARE).map(|t| code(t).unwrap_or(DEGENERATE)).collect();
    if codes.contains(&DEGENERATE) {
        let mut verdicts = codes.iter();
        mesh.triangles.retain(|_| verdicts.next() != Some(&DEGENERATE));
        mesh.degenerate += codes.len() - mesh.triangles.len();
        codes.retain(|&code| code != DEGENERATE);
    }
    codes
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
