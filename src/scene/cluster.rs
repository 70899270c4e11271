//! The one sort of a scene's triangles, and their cutting into clusters along the borders of Morton cells.

use std::ops::Range;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{Mesh, Pass, Vertex};
use crate::geometry::Aabb;
use crate::geometry::morton::{self, Grid, Order};

/// Work on fewer items than this is not worth waking a thread for.
const SHARE: usize = 1 << 14;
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
    let mut sorted = vec![[0; 3]; count];
    sorted.par_chunks_mut(SHARE).enumerate().for_each(|(share, sorted)| {
        let unsorted = mesh.triangles.as_slice();
        sorted.iter_mut().zip(order.items_from(share * SHARE)).for_each(|(slot, item)| *slot = unsorted[item]);
    });
    mesh.triangles = sorted;

    let start_of = |pass: u64| if pass < 4 { order.rank_of(pass << morton::BITS, 0..count) } else { count };
    let passes = Pass::ALL.map(|pass| start_of(pass as u64)..start_of(pass as u64 + 1));
    let mut clusters = Vec::with_capacity(count / 8);
    passes.iter().filter(|pass| !pass.is_empty()).for_each(|pass| cut(&order, pass.clone(), &mut clusters));
    let (triangles, vertices) = (mesh.triangles.as_slice(), mesh.vertices.as_slice());
    clusters.par_iter_mut().with_min_len(SHARE / 8).for_each(|cluster| {
        let position = |index: u32| Vec3A::from_vec4(padded_position(&vertices[index as usize]).into());
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for &[a, b, c] in &triangles[cluster.start as usize..cluster.end as usize] {
            let (a, b, c) = (position(a), position(b), position(c));
            (min, max) = (min.min(a.min(b).min(c)), max.max(a.max(b).max(c)));
        }
        cluster.bounds = Aabb { min: min.into(), max: max.into() };
    });
    (grid, clusters, passes.map(|pass| pass.start as u32..pass.end as u32))
}

/// With the bits of the normal after it, which makes it one load.
#[inline(always)]
fn padded_position(vertex: &Vertex) -> [f32; 4] {
    const { assert!(std::mem::offset_of!(Vertex, position) == 0) };
    bytemuck::cast_ref::<_, [[f32; 4]; 2]>(vertex)[0]
}

fn finite_bounds(vertices: &[Vertex]) -> Aabb {
    let around = |part: &[Vertex]| {
        let positions = part.iter().map(|vertex| vertex.position);
        match Aabb::around(positions.clone()) {
            bounds if bounds.size().is_finite() => bounds,
            _ => Aabb::around(positions.filter(|position| position.is_finite())),
        }
    };
    vertices.par_chunks(SHARE * 2).map(around).reduce(|| Aabb::EMPTY, Aabb::union)
}

/// Each triangle's pass and cell, once the degenerate ones are removed.
fn codes(mesh: &mut Mesh, grid: Grid) -> Vec<u64> {
    let passes: Vec<_> = mesh.materials.iter().map(|material| (material.pass() as u64) << morton::BITS).collect();
    let mut codes = vec![0; mesh.triangles.len()];
    let shares = codes.par_chunks_mut(SHARE).zip(mesh.triangles.par_chunks(SHARE));
    shares.for_each(|(codes, triangles)| encode(triangles, &mesh.vertices, &passes, grid, codes));
    if codes.contains(&DEGENERATE) {
        let (triangles, mut kept) = (&mut mesh.triangles[..codes.len()], 0);
        for i in 0..codes.len() {
            (triangles[kept], codes[kept]) = (triangles[i], codes[i]);
            kept += usize::from(codes[i] != DEGENERATE);
        }
        mesh.degenerate += codes.len() - kept;
        mesh.triangles.truncate(kept);
        codes.truncate(kept);
    }
    codes
}

/// In two loops, since the cells' arithmetic vectorises and fetching the corners doesn't.
#[multiversion::multiversion(targets = "simd")]
fn encode(triangles: &[[u32; 3]], vertices: &[Vertex], passes: &[u64], grid: Grid, codes: &mut [u64]) {
    const LANES: usize = 64;
    let [mut a, mut b, mut c] = [[[0.0; 4]; LANES]; 3];
    for (triangles, codes) in triangles.chunks(LANES).zip(codes.chunks_mut(LANES)) {
        for ((lane, triangle), code) in (0..LANES).zip(triangles).zip(codes.iter_mut()) {
            let vertex = |corner: usize| vertices.get(triangle[corner] as usize);
            *code = DEGENERATE;
            let (Some(first), Some(second), Some(third)) = (vertex(0), vertex(1), vertex(2)) else { continue };
            (a[lane], b[lane], c[lane]) = (padded_position(first), padded_position(second), padded_position(third));
            *code = passes.get(first.material as usize).copied().unwrap_or(DEGENERATE);
        }
        for (code, ((a, b), c)) in codes.iter_mut().zip(a.iter().zip(&b).zip(&c)) {
            let (a, b, c) = (Vec3::from_slice(a), Vec3::from_slice(b), Vec3::from_slice(c));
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
