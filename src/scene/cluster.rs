//! The one sort of a scene's triangles, and their cutting into clusters along the borders of Morton cells.

use std::ops::Range;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{Mesh, Objects, Pass, Scene, Vertex};
use crate::geometry::Aabb;
use crate::geometry::morton::{self, MortonGrid, Order};

/// Work on fewer items than this is not worth waking a thread for.
const SHARE: usize = 1 << 14;
/// With no more triangles than this, as in a floor plan for a lesson, each is a cluster, so that trees can part them.
const TINY_SCENE: usize = 256;
/// In place of the code of a triangle that can't be drawn.
const DEGENERATE: u64 = u64::MAX;
/// The triangles in a cluster, roughly.
const USUAL_TRIANGLES: usize = Cluster::MAX_TRIANGLES / 2;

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

/// A cluster before its triangles are in place: its cell, and its ranks in the order.
type ClusterRanks = (u64, Range<u32>);

/// The order that a mesh's triangles are to be put in.
pub(super) struct Arrangement {
    grid: MortonGrid,
    order: Order,
    passes: [Range<usize>; 4],
    objects: Objects,
}

impl Arrangement {
    /// Takes the triangles that can't be drawn out of the mesh.
    pub fn of(mesh: &mut Mesh, mut objects: Objects) -> Self {
        let grid = MortonGrid::over(finite_bounds(&mesh.vertices));
        let passes: Vec<_> = mesh.materials.iter().map(|material| (material.pass() as u64) << morton::BITS).collect();
        let mut codes = vec![0; mesh.triangles.len()];
        let shares = codes.par_chunks_mut(SHARE).zip(mesh.triangles.par_chunks(SHARE));
        let degenerate = shares.map(|(codes, triangles)| {
            encode(triangles, &mesh.vertices, &passes, grid, codes);
            codes.iter().filter(|&&code| code == DEGENERATE).count()
        });
        let degenerate: usize = degenerate.sum();
        if degenerate > 0 {
            mesh.degenerate += degenerate;
            let mut own_codes = codes.iter();
            mesh.triangles.retain(|_| own_codes.next() != Some(&DEGENERATE));
            objects.triangles = objects.triangles.select((0..codes.len()).filter(|&i| codes[i] != DEGENERATE));
            codes.retain(|&code| code != DEGENERATE);
        }
        let count = codes.len();
        let order = Order::in_place(codes, Cluster::MAX_TRIANGLES, |first, codes| {
            encode(&mesh.triangles[first..][..codes.len()], &mesh.vertices, &passes, grid, codes);
        });
        let start_of = |pass: usize| match Pass::ALL.get(pass) {
            Some(_) => order.rank_of((pass as u64) << morton::BITS, 0..count),
            None => count,
        };
        let passes = Pass::ALL.map(|pass| start_of(pass as usize)..start_of(pass as usize + 1));
        Self { grid, order, passes, objects }
    }

    /// Whether the triangles are in this order already.
    pub fn moves_nothing(&self) -> bool {
        self.order.items_from(0).enumerate().all(|(rank, item)| rank == item)
    }

    pub fn apply(self, mut mesh: Mesh) -> Scene {
        let is_in_order = self.moves_nothing();
        let Self { grid, order, passes, mut objects } = self;
        objects.triangles = objects.triangles.rearranged(mesh.triangles.len(), |rank| order.items_from(rank));
        let mut pending = Vec::with_capacity(mesh.triangles.len() / USUAL_TRIANGLES);
        if mesh.triangles.len() <= TINY_SCENE {
            pending.extend((0..mesh.triangles.len()).map(|rank| ranked(&order, rank..rank + 1)));
        } else {
            for pass in passes.iter().filter(|pass| !pass.is_empty()) {
                cut(&order, pass.clone(), &mut pending);
            }
        }
        // Either way, the order's memory is free before the clusters take theirs.
        if is_in_order {
            drop(order)
        } else {
            order.permute(&mut mesh.triangles)
        }
        let pending = pending.into_par_iter().with_min_len(SHARE / USUAL_TRIANGLES);
        let clusters: Vec<_> = pending.map(|ranks| with_bounds(ranks, &mesh)).collect();
        let bounds = Aabb::union_of(clusters.iter().map(|cluster| cluster.bounds));
        Scene { mesh, grid, clusters, passes: passes.map(|pass| pass.start as u32..pass.end as u32), bounds, objects }
    }
}

fn ranked(order: &Order, ranks: Range<usize>) -> ClusterRanks {
    (order.code(ranks.start) & ((1 << morton::BITS) - 1), ranks.start as u32..ranks.end as u32)
}

#[inline(always)]
fn with_bounds((cell, Range { start, end }): ClusterRanks, mesh: &Mesh) -> Cluster {
    let position = |index: u32| Vec3A::from_vec4(padded_position(&mesh.vertices[index as usize]).into());
    let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
    for &[a, b, c] in &mesh.triangles[start as usize..end as usize] {
        let (a, b, c) = (position(a), position(b), position(c));
        min = min.min(a.min(b).min(c));
        max = max.max(a.max(b).max(c));
    }
    Cluster { bounds: Aabb { min: min.into(), max: max.into() }, cell, start, end }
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

/// Each triangle's pass and cell. In two loops, since the cells' arithmetic vectorises and fetching the corners doesn't.
#[multiversion::multiversion(targets = "simd")]
fn encode(triangles: &[[u32; 3]], vertices: &[Vertex], passes: &[u64], grid: MortonGrid, codes: &mut [u64]) {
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
fn cut(order: &Order, ranks: Range<usize>, pending: &mut Vec<ClusterRanks>) {
    let (first, last) = (order.code(ranks.start), order.code(ranks.end - 1));
    if ranks.len() <= Cluster::MAX_TRIANGLES {
        return pending.push(ranked(order, ranks));
    }
    let middle = match (first ^ last).checked_ilog2() {
        Some(bit) => order.rank_of(last >> bit << bit, ranks.clone()),
        None => ranks.start.midpoint(ranks.end),
    };
    if ranks.len() > 16 * SHARE {
        let mut later = Vec::with_capacity((ranks.end - middle) / USUAL_TRIANGLES);
        rayon::join(|| cut(order, ranks.start..middle, pending), || cut(order, middle..ranks.end, &mut later));
        pending.append(&mut later);
    } else {
        cut(order, ranks.start..middle, pending);
        cut(order, middle..ranks.end, pending);
    }
}
