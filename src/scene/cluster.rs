//! The one sort of a scene's triangles, and their cutting into clusters along the borders of Morton cells.

use std::ops::Range;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{Mesh, Pass, Vertex};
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

    /// With no bounds yet.
    fn new(order: &Order, ranks: Range<usize>) -> Self {
        let cell = order.code(ranks.start) & ((1 << morton::BITS) - 1);
        Self { bounds: Aabb::EMPTY, cell, start: ranks.start as u32, end: ranks.end as u32 }
    }

    pub fn triangles(&self) -> Range<u32> {
        self.start..self.end
    }
}

/// The order that a mesh's triangles are to be put in. It stays good while their corners keep their places.
pub(super) struct Arrangement {
    grid: MortonGrid,
    /// The triangles that can't be drawn, in rising order.
    degenerate: Vec<usize>,
    /// Of the others.
    order: Order,
    passes: [Range<usize>; 4],
    /// With no bounds yet.
    clusters: Vec<Cluster>,
}

impl Arrangement {
    pub fn of(mesh: &Mesh) -> Self {
        let grid = MortonGrid::over(finite_bounds(&mesh.vertices));
        let (mut codes, mut degenerate) = (codes(mesh, grid), Vec::new());
        if codes.contains(&DEGENERATE) {
            degenerate.extend((0..codes.len()).filter(|&triangle| codes[triangle] == DEGENERATE));
            codes.retain(|&code| code != DEGENERATE);
        }
        let (count, order) = (codes.len(), Order::new(codes, Cluster::MAX_TRIANGLES));
        let start_of = |pass: usize| match Pass::ALL.get(pass) {
            Some(_) => order.rank_of((pass as u64) << morton::BITS, 0..count),
            None => count,
        };
        let passes = Pass::ALL.map(|pass| start_of(pass as usize)..start_of(pass as usize + 1));
        let mut clusters = Vec::with_capacity(count / USUAL_TRIANGLES);
        match count {
            ..=TINY_SCENE => clusters.extend((0..count).map(|rank| Cluster::new(&order, rank..rank + 1))),
            _ => {
                passes.iter().filter(|pass| !pass.is_empty()).for_each(|pass| cut(&order, pass.clone(), &mut clusters))
            }
        }
        Self { grid, degenerate, order, passes, clusters }
    }

    pub fn apply(self, mesh: &mut Mesh) -> (MortonGrid, Vec<Cluster>, [Range<u32>; 4]) {
        let Self { grid, degenerate, order, passes, mut clusters } = self;
        if !degenerate.is_empty() {
            mesh.degenerate += degenerate.len();
            let (mut numbers, mut dropped) = (0.., degenerate.into_iter().peekable());
            mesh.triangles.retain(|_| numbers.next().and_then(|number| dropped.next_if_eq(&number)).is_none());
        }
        let mut sorted = vec![[0; 3]; mesh.triangles.len()];
        sorted.par_chunks_mut(SHARE).enumerate().for_each(|(share, sorted)| {
            let unsorted = mesh.triangles.as_slice();
            sorted.iter_mut().zip(order.items_from(share * SHARE)).for_each(|(slot, item)| *slot = unsorted[item]);
        });
        mesh.triangles = sorted;
        fit_bounds(&mut clusters, mesh);
        (grid, clusters, passes.map(|pass| pass.start as u32..pass.end as u32))
    }
}

fn fit_bounds(clusters: &mut [Cluster], mesh: &Mesh) {
    let (triangles, vertices) = (mesh.triangles.as_slice(), mesh.vertices.as_slice());
    clusters.par_iter_mut().with_min_len(SHARE / USUAL_TRIANGLES).for_each(|cluster| {
        let position = |index: u32| Vec3A::from_vec4(padded_position(&vertices[index as usize]).into());
        let (mut min, mut max) = (Vec3A::INFINITY, Vec3A::NEG_INFINITY);
        for &[a, b, c] in &triangles[cluster.start as usize..cluster.end as usize] {
            let (a, b, c) = (position(a), position(b), position(c));
            (min, max) = (min.min(a.min(b).min(c)), max.max(a.max(b).max(c)));
        }
        cluster.bounds = Aabb { min: min.into(), max: max.into() };
    });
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

/// Each triangle's pass and cell.
fn codes(mesh: &Mesh, grid: MortonGrid) -> Vec<u64> {
    let passes: Vec<_> = mesh.materials.iter().map(|material| (material.pass() as u64) << morton::BITS).collect();
    let mut codes = vec![0; mesh.triangles.len()];
    let shares = codes.par_chunks_mut(SHARE).zip(mesh.triangles.par_chunks(SHARE));
    shares.for_each(|(codes, triangles)| encode(triangles, &mesh.vertices, &passes, grid, codes));
    codes
}

/// In two loops, since the cells' arithmetic vectorises and fetching the corners doesn't.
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
fn cut(order: &Order, ranks: Range<usize>, clusters: &mut Vec<Cluster>) {
    let (first, last) = (order.code(ranks.start), order.code(ranks.end - 1));
    if ranks.len() <= Cluster::MAX_TRIANGLES {
        return clusters.push(Cluster::new(order, ranks));
    }
    let middle = match (first ^ last).checked_ilog2() {
        Some(bit) => order.rank_of(last >> bit << bit, ranks.clone()),
        None => ranks.start.midpoint(ranks.end),
    };
    cut(order, ranks.start..middle, clusters);
    cut(order, middle..ranks.end, clusters);
}
