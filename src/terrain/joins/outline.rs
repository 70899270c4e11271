//! Traces the edge of a terrain's surface through one square of one level: its border, and the rims of its voids.

use std::collections::{HashMap, HashSet};

use glam::{DVec2, IVec2, UVec2, ivec2};

use super::ground_mask::{GroundMask, Presence, presence_in_node, triangle_at};
use crate::terrain::grid::SQUARE;
use crate::terrain::{Terrain, Voids};

/// A square is 2^this of its level's cells wide.
const SQUARE_DEPTH: u32 = 5;
/// The normals of a void's rim are smoothed over this many cells each way, or its stairs would be lit in stripes.
const SMOOTHING: i32 = 8;
/// How many of its own cells a rim can be from that of the next coarser level.
const DRIFT: i32 = 2;

/// An outline runs clockwise round the ground, as seen from above.
#[derive(Clone, Copy, Debug)]
pub(super) struct OutlinePoint {
    /// (Column, row).
    pub place: DVec2,
    /// Away from the ground, in cells.
    pub normal: DVec2,
    /// On the border this is the normal, with both axes at a corner. At a void it is zero.
    pub outward: DVec2,
}

impl OutlinePoint {
    pub fn midpoint(self, other: Self) -> Self {
        Self {
            place: self.place.midpoint(other.place),
            normal: (self.normal + other.normal).normalize_or(self.normal),
            outward: self.outward.midpoint(other.outward),
        }
    }
}

/// Between two samples of one level.
#[derive(Clone, Copy)]
struct Edge {
    from: IVec2,
    to: IVec2,
    is_border: bool,
}

impl Edge {
    fn normal(self) -> DVec2 {
        -(self.to - self.from).as_dvec2().perp().normalize()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Square {
    pub level: u32,
    index: UVec2,
}

impl Square {
    pub fn root(terrain: &Terrain) -> Self {
        Self { level: terrain.grid.depth().saturating_sub(SQUARE_DEPTH), index: UVec2::ZERO }
    }

    /// Its first and last sample.
    pub fn corners(self, terrain: &Terrain) -> [UVec2; 2] {
        [self.index, self.index + 1].map(|corner| (corner << (self.level + SQUARE_DEPTH)).min(terrain.grid.size - 1))
    }

    fn presence(self, terrain: &Terrain, voids: Voids) -> Presence {
        presence_in_node(terrain, voids, (self.level + SQUARE_DEPTH).min(terrain.grid.depth()) - 1, self.index)
    }

    /// Whether it may hold the rim of a void.
    pub fn is_ragged(self, terrain: &Terrain, voids: Voids) -> bool {
        self.presence(terrain, voids) == Presence::Partly
    }

    /// Those that may hold some of the outline.
    pub fn children(self, terrain: &Terrain, voids: Voids) -> impl Iterator<Item = Self> {
        let quarters = SQUARE.into_iter();
        quarters.map(move |quarter| Self { level: self.level - 1, index: self.index * 2 + quarter }).filter(
            move |child| {
                let [first, last] = child.corners(terrain);
                let is_on_border = (first.cmpeq(UVec2::ZERO) | last.cmpeq(terrain.grid.size - 1)).any();
                first.cmplt(last).all()
                    && match child.presence(terrain, voids) {
                        Presence::Nowhere => false,
                        Presence::Partly => true,
                        Presence::Everywhere => is_on_border,
                    }
            },
        )
    }

    /// The outline's pieces. If its neighbours `may_differ` in level, they also run a little way along the square's own
    /// sides, to close the steps between its rims and theirs.
    pub fn trace(self, terrain: &Terrain, voids: Voids, may_differ: bool) -> Vec<Vec<OutlinePoint>> {
        let cells = (terrain.grid.size - 1).map(|steps| steps.div_ceil(1 << self.level)).as_ivec2();
        let [first, last] = [self.index, self.index + 1].map(|corner| (corner << SQUARE_DEPTH).as_ivec2().min(cells));
        let mask = GroundMask::read(terrain, voids, self.level, [first - SMOOTHING, last + SMOOTHING]);
        let (is_full, reach) = (mask.is_full(), if may_differ { DRIFT } else { 1 });
        let mut edges = Vec::new();
        for cell in (first.y..last.y).flat_map(|y| (first.x..last.x).map(move |x| ivec2(x, y))) {
            let is_on_border = (cell.cmpeq(IVec2::ZERO) | cell.cmpeq(cells - 1)).any();
            if !is_on_border && (is_full || mask.has_all(cell - reach, cell + 1 + reach)) {
                continue;
            }
            let is_ground = |place: DVec2| triangle_at(place).iter().all(|&(corner, _)| mask.has(corner));
            for inside in
                [0.25, 0.75].map(|x| cell.as_dvec2() + DVec2::new(x, 0.5)).into_iter().filter(|&at| is_ground(at))
            {
                let [a, b, c] = triangle_at(inside).map(|(corner, _)| corner);
                let [a, b, c] = if (b - a).perp_dot(c - a) > 0 { [a, b, c] } else { [a, c, b] };
                for [from, to] in [[a, b], [b, c], [c, a]] {
                    let edge = Edge { from, to, is_border: false };
                    let beyond = (from + to).as_dvec2() / 2.0 + edge.normal() * 0.1;
                    let is_past =
                        |low: IVec2, high: IVec2| (beyond.cmplt(low.as_dvec2()) | beyond.cmpgt(high.as_dvec2())).any();
                    let is_border = is_past(IVec2::ZERO, cells);
                    let closes_step = || !mask.has_all(from.min(to) - DRIFT, from.max(to) + DRIFT);
                    if is_border || !is_ground(beyond) || (may_differ && is_past(first, last) && closes_step()) {
                        edges.push(Edge { is_border, ..edge });
                    }
                }
            }
        }
        let place = |sample: IVec2| (sample.as_uvec2() << self.level).min(terrain.grid.size - 1).as_dvec2();
        chained(&edges).iter().map(|chain| points_along(chain, &mask, place)).collect()
    }
}

/// Edges end to end.
fn chained(edges: &[Edge]) -> Vec<Vec<Edge>> {
    let ends: HashSet<_> = edges.iter().map(|edge| edge.to).collect();
    let mut leaving: HashMap<_, Vec<_>> = HashMap::new();
    edges.iter().for_each(|&edge| leaving.entry(edge.from).or_default().push(edge));
    // A loop may start anywhere, once the open chains are out of the way.
    let starts = edges.iter().filter(|edge| !ends.contains(&edge.from)).chain(edges);
    let chains = starts.map(|start| {
        let mut at = start.from;
        Vec::from_iter(std::iter::from_fn(|| leaving.get_mut(&at)?.pop().inspect(|edge| at = edge.to)))
    });
    chains.filter(|chain| !chain.is_empty()).collect()
}

/// A sharp corner has a point for each of its normals.
fn points_along(chain: &[Edge], mask: &GroundMask, place: impl Fn(IVec2) -> DVec2) -> Vec<OutlinePoint> {
    let on = |edge: Edge, sample: IVec2| {
        let (place, normal) = (place(sample), edge.normal());
        match edge.is_border {
            true => OutlinePoint { place, normal, outward: normal },
            false => OutlinePoint { place, normal: smoothed(mask, sample, normal), outward: DVec2::ZERO },
        }
    };
    let is_loop = chain[0].from == chain[chain.len() - 1].to;
    let mut points = vec![on(chain[0], chain[0].from)];
    for (i, &edge) in chain.iter().enumerate() {
        let end = on(edge, edge.to);
        points.push(end);
        let Some(&next) = chain.get(i + 1).or(is_loop.then_some(&chain[0])) else { break };
        let start = on(next, next.from);
        if edge.is_border && next.is_border && start.outward != end.outward {
            points.push(OutlinePoint { outward: start.outward + end.outward, ..start.midpoint(end) });
        }
        if start.normal != end.normal || start.outward != end.outward {
            points.push(start);
        }
    }
    points
}

/// Towards the voids around a sample, unless that is far from an edge's own normal.
fn smoothed(mask: &GroundMask, sample: IVec2, normal: DVec2) -> DVec2 {
    let around = (-SMOOTHING..=SMOOTHING).flat_map(|y| (-SMOOTHING..=SMOOTHING).map(move |x| ivec2(x, y)));
    let voids = around.filter(|&step| step.length_squared() <= SMOOTHING * SMOOTHING + 1 && !mask.has(sample + step));
    let towards = voids.sum::<IVec2>().as_dvec2().normalize_or_zero();
    if towards.dot(normal) > 0.05 { towards } else { normal }
}
