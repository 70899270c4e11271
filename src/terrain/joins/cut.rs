//! What finer terrains cut out of a coarser one: a quadtree over its grid, whose leaves along their outlines are
//! bitmaps of about a bit a pixel. So any number of them cost the shader one descent, and a metre's grid can cut a globe.

use std::sync::Arc;

use glam::{DVec2, DVec3, dvec2};
use rayon::prelude::*;

use super::ground_mask::{GroundMask, Presence, presence_between};
use super::placed::PlacedTerrain;
use super::{Ball, PixelScale};

/// Bits along each side of a leaf, so that a row is a word.
const LEAF_SIDE: usize = 32;
/// The most that a bit spans on screen.
const BIT_PIXELS: f64 = 1.5;
/// Only an outline through a pole, where a grid's cells are slivers, needs more.
const MOST_NODES_A_DEPTH: usize = 8192;
/// The root's first corner, which leaves room for what a rim adds to the grid.
const ORIGIN: DVec2 = DVec2::NEG_ONE;
/// Children, in order.
const QUARTERS: [DVec2; 4] = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE];

/// A link's two lowest bits. The rest are the index of its four links, or of its rows of bits.
const KEPT: u32 = 0;
const GONE: u32 = 1;
const BRANCH: u32 = 2;
const LEAF: u32 = 3;

/// The tree as `mask.wgsl` reads it: the root's side in cells as a float, the root's link, and what that leads to.
#[derive(PartialEq)]
pub struct CutMask {
    pub words: Vec<u32>,
}

impl CutMask {
    /// How much is cut away between two places.
    pub fn between(&self, corners: [DVec2; 2]) -> Presence {
        self.under(self.words[1], ORIGIN, f32::from_bits(self.words[0]).into(), corners)
    }

    fn under(&self, link: u32, first: DVec2, side: f64, [low, high]: [DVec2; 2]) -> Presence {
        match link & 3 {
            KEPT => Presence::Nowhere,
            GONE => Presence::Everywhere,
            LEAF => Presence::Partly,
            _ => {
                let half = side / 2.0;
                let links = &self.words[link as usize >> 2..];
                let quarters = QUARTERS.iter().map(|&quarter| first + quarter * half).zip(links);
                let met = quarters.filter(|&(first, _)| (first.cmple(high) & low.cmple(first + half)).all());
                Presence::of_parts(met.map(|(first, &link)| self.under(link, first, half, [low, high])))
            }
        }
    }
}

/// Nine points of a square, row by row.
#[derive(Clone, Copy)]
struct Lattice<T>([T; 9]);

impl Lattice<DVec2> {
    fn between([low, high]: [DVec2; 2]) -> Self {
        Self(std::array::from_fn(|i| low + (high - low) * dvec2((i % 3) as f64, (i / 3) as f64) / 2.0))
    }

    fn bounds(&self) -> [DVec2; 2] {
        [DVec2::min, DVec2::max].map(|extreme| self.0.into_iter().fold(self.0[0], extreme))
    }

    /// How far the middles are from where the corners would put them.
    fn bend(&self) -> f64 {
        let lines = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8]];
        lines
            .map(|[a, middle, b]| self.0[a].midpoint(self.0[b]).distance(self.0[middle]))
            .into_iter()
            .fold(0.0, f64::max)
    }

    /// Bilinear in each quarter. `share` runs from 0 to 1.
    fn at(&self, share: DVec2) -> DVec2 {
        let quarter = (share * 2.0).floor().min(DVec2::ONE);
        let (first, within) = (quarter.y as usize * 3 + quarter.x as usize, share * 2.0 - quarter);
        let [north, south] = [first, first + 3].map(|west| self.0[west].lerp(self.0[west + 1], within.x));
        north.lerp(south, within.y)
    }
}

/// A finer terrain that covers some of a node.
struct Overlap {
    index: usize,
    /// The node's lattice on that terrain's grid, if its projection reaches there.
    places: Option<Lattice<DVec2>>,
}

enum Node {
    Uniform { is_gone: bool },
    Crossed(Box<CrossedNode>),
}

/// One that an outline may run through.
struct CrossedNode {
    first: DVec2,
    side: f64,
    /// The part of it that the terrain has.
    corners: [DVec2; 2],
    ball: Ball,
    /// The longer side of a bit, in metres.
    bit: f64,
    overlaps: Vec<Overlap>,
    rows: Option<[u32; LEAF_SIDE]>,
    children: Option<[Node; 4]>,
}

impl Node {
    /// Only the `candidates` among the `finer` terrains may lie on it.
    fn new(
        own: &PlacedTerrain,
        finer: &[PlacedTerrain],
        candidates: impl Iterator<Item = usize>,
        first: DVec2,
        side: f64,
    ) -> Self {
        let [low, high] = own.area();
        let corners = [first.max(low), (first + side).min(high)];
        let extent = corners[1] - corners[0];
        if extent.min_element() <= 0.0 {
            return Self::Uniform { is_gone: false };
        }
        let lattice = Lattice::between(corners).0;
        let feet = lattice.map(|place| own.point(place, 0.0));
        let longest = |starts: [usize; 3], step: usize| {
            let length = |i: usize| feet[i].distance(feet[i + step]) + feet[i + step].distance(feet[i + 2 * step]);
            starts.map(length).into_iter().fold(0.0, f64::max)
        };
        let bit =
            (dvec2(longest([0, 3, 6], 1), longest([0, 1, 2], 3)) / extent).max_element() * side / LEAF_SIDE as f64;
        let points = lattice.map(|place| own.ground_or_mean(place, own.level_for(bit)));
        let [Some(footprint), Some(ball)] = [feet, points].map(|points| Ball::around(points.into_iter())) else {
            return Self::Uniform { is_gone: false };
        };

        let mut overlaps = Vec::new();
        for index in candidates.filter(|&index| finer[index].ball.meets(footprint.widened())) {
            let places = places_on(&finer[index], points, bit);
            match presence_in(&finer[index], places) {
                Presence::Nowhere => {}
                Presence::Partly => overlaps.push(Overlap { index, places }),
                Presence::Everywhere => return Self::Uniform { is_gone: true },
            }
        }
        if overlaps.is_empty() {
            return Self::Uniform { is_gone: false };
        }
        let ball = ball.widened();
        Self::Crossed(CrossedNode { first, side, corners, ball, bit, overlaps, rows: None, children: None }.into())
    }

    fn crossed(&mut self) -> Option<&mut CrossedNode> {
        if let Self::Crossed(node) = self { Some(node) } else { None }
    }

    /// Appends what it holds, and returns its link.
    fn write(&self, words: &mut Vec<u32>) -> u32 {
        let start = words.len();
        match self {
            Self::Uniform { is_gone } => u32::from(*is_gone),
            Self::Crossed(node) => match (&node.children, node.rows.unwrap_or_default()) {
                (Some(children), _) => {
                    words.extend([KEPT; 4]);
                    for (quarter, child) in children.iter().enumerate() {
                        words[start + quarter] = child.write(words);
                    }
                    (start as u32) << 2 | BRANCH
                }
                (None, rows) if rows == [0; LEAF_SIDE] => KEPT,
                (None, rows) if rows == [u32::MAX; LEAF_SIDE] => GONE,
                (None, rows) => {
                    words.extend(rows);
                    (start as u32) << 2 | LEAF
                }
            },
        }
    }
}

/// They run on past a seam, and never jump at it.
fn places_on(finer: &PlacedTerrain, points: [DVec3; 9], bit: f64) -> Option<Lattice<DVec2>> {
    let mut places = [DVec2::ZERO; 9];
    for (place, point) in places.iter_mut().zip(points) {
        *place = finer.place_of(point, finer.level_for(bit))?;
    }
    if let Some(lap) = finer.lap() {
        let middle = places[4].x;
        places.iter_mut().for_each(|place| place.x -= ((place.x - middle) / lap).round() * lap);
    }
    Some(Lattice(places))
}

/// Of a finer terrain's ground, within a node.
fn presence_in(finer: &PlacedTerrain, places: Option<Lattice<DVec2>>) -> Presence {
    if finer.is_whole_planet() {
        return Presence::Everywhere;
    }
    let Some(places) = places else { return Presence::Partly };
    let ([low, high], bend) = (places.bounds(), places.bend());
    if bend > (high - low).max_element() / 4.0 {
        return Presence::Partly;
    }
    let (low, high, [first, last]) = (low - bend, high + bend, finer.area());
    let is_within = (first.cmple(low) & high.cmple(last)).all();
    match presence_between(&finer.terrain, [low, high]) {
        _ if (high.cmplt(first) | low.cmpgt(last)).any() => Presence::Nowhere,
        _ if !is_within && finer.lap().is_some() => Presence::Partly,
        Presence::Everywhere if !is_within => Presence::Partly,
        presence => presence,
    }
}

impl CrossedNode {
    fn split(&self, own: &PlacedTerrain, finer: &[PlacedTerrain]) -> [Node; 4] {
        let (half, candidates) = (self.side / 2.0, || self.overlaps.iter().map(|overlap| overlap.index));
        QUARTERS.map(|quarter| Node::new(own, finer, candidates(), self.first + quarter * half, half))
    }

    fn rasterise(&self, own: &PlacedTerrain, finer: &[PlacedTerrain]) -> [u32; LEAF_SIDE] {
        let ([low, high], mut rows) = (self.corners, [0; LEAF_SIDE]);
        for Overlap { index, places } in &self.overlaps {
            let finer = &finer[*index];
            let level = finer.level_for(self.bit);
            // Where the map from one grid to the other is torn or tightly bent, each bit is projected by itself.
            let smooth = places.filter(|places| {
                let [first, last] = places.bounds();
                let is_past_seam = finer.lap().is_some_and(|lap| first.x < 0.0 || last.x > lap);
                places.bend() * LEAF_SIDE as f64 <= (last - first).max_element()
                    && !(is_past_seam && finer.terrain.summary.voids > 0)
            });
            let window = smooth.map(|places| (places, GroundMask::between(&finer.terrain, level, places.bounds())));
            let is_gone = |place: DVec2| match &window {
                Some((places, mask)) => {
                    let there = places.at((place - low) / (high - low));
                    let there =
                        if finer.lap().is_some() { there.with_x(there.x.clamp(0.0, finer.last().x)) } else { there };
                    finer.is_in_area(there) && mask.covers(there)
                }
                None => finer
                    .place_of(own.ground_or_mean(place, own.level_for(self.bit)), level)
                    .is_some_and(|there| finer.is_in_area(there) && finer.height(there, level).is_some()),
            };
            for (y, row) in rows.iter_mut().enumerate() {
                for x in 0..LEAF_SIDE {
                    let place = self.first + (dvec2(x as f64, y as f64) + 0.5) * self.side / LEAF_SIDE as f64;
                    *row |= u32::from(is_gone(place.clamp(low, high))) << x;
                }
            }
        }
        rows
    }
}

/// Keeps the nodes that the last eye needed.
pub(super) struct CutTree {
    side: f64,
    root: Node,
    written: Option<Arc<CutMask>>,
}

impl CutTree {
    pub fn new(own: &PlacedTerrain, finer: &[PlacedTerrain]) -> Self {
        let side = f64::from((own.terrain.grid.size.max_element() + 2).next_power_of_two());
        let root = match finer {
            [] => Node::Uniform { is_gone: false },
            _ => Node::new(own, finer, 0..finer.len(), ORIGIN, side),
        };
        Self { side, root, written: None }
    }

    /// A cut that has not changed comes back as the same `Arc`.
    pub fn update(&mut self, own: &PlacedTerrain, finer: &[PlacedTerrain], scale: &PixelScale) -> Option<Arc<CutMask>> {
        // Breadth first, so that the limit on nodes coarsens a whole depth evenly.
        let mut nodes = Vec::from_iter(self.root.crossed());
        while !nodes.is_empty() {
            let has_room = nodes.len() <= MOST_NODES_A_DEPTH;
            let is_split = |node: &CrossedNode| has_room && node.bit > BIT_PIXELS * scale.least_pixel_in(node.ball);
            nodes.iter_mut().filter(|node| !is_split(node)).for_each(|node| node.children = None);
            let is_ready =
                |node: &CrossedNode| if is_split(node) { node.children.is_some() } else { node.rows.is_some() };
            let unready = Vec::from_iter(nodes.iter_mut().filter(|node| !is_ready(node)));
            unready.into_par_iter().with_min_len(8).for_each(|node| match is_split(node) {
                true => node.children = Some(node.split(own, finer)),
                false => node.rows = Some(node.rasterise(own, finer)),
            });
            let children = nodes.into_iter().flat_map(|node| node.children.iter_mut().flatten());
            nodes = children.filter_map(Node::crossed).collect();
        }
        let mut words = vec![(self.side as f32).to_bits(), KEPT];
        words[1] = self.root.write(&mut words);
        let cut = CutMask { words };
        if cut.between([ORIGIN, ORIGIN + self.side]) == Presence::Nowhere {
            return None;
        }
        self.written.take_if(|old| **old != cut);
        Some(self.written.get_or_insert_with(|| cut.into()).clone())
    }
}
