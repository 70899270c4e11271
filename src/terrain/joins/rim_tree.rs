//! Chooses a rim's stations for an eye: by a quadtree of squares down to the grid's own cells, and from there by halving
//! each piece of the outline. Nodes are surveyed once, and kept while the eye needs them.

use glam::{DVec3, dvec2};
use rayon::prelude::*;

use super::outline::{OutlinePoint, Square};
use super::station::{Bank, Station, StationFinder};
use super::{Ball, PixelScale};
use crate::terrain::Voids;

/// The most that stations are apart on screen. It keeps a void's rim as fine as the mask that cuts the mesh there.
const STEP_PIXELS: f64 = 1.6;
/// The same within a cell, where the ground is straight but for another terrain's creases.
const PIECE_STEP_PIXELS: f64 = 4.0;
/// A station is left out if it is within this many steps of the line between those that stay.
const STRAIGHT: f64 = 0.25;
/// Points in a piece whose edges are to be halved.
const LONGEST_PIECE: usize = 17;
/// In cells. Where the ground beyond jumps, halving would never end.
const SHORTEST_STEP: f64 = 1e-7;
/// Only a terrain that is riddled with holes needs more.
const MOST_NODES_A_DEPTH: usize = 4096;

enum Part {
    Square(Square),
    /// With its step, in cells.
    Piece(Vec<OutlinePoint>, f64),
}

/// Some stations' banks on one side, and the longest step between them in metres.
#[derive(Clone, Copy)]
struct Spread {
    ball: Ball,
    step: f64,
}

impl Spread {
    fn of(stretches: &[Vec<Station>], bank: impl Fn(&Station) -> Option<Bank> + Copy) -> Option<Self> {
        let ball = Ball::around(stretches.iter().flatten().filter_map(bank).map(|bank| bank.point))?;
        let steps = stretches.iter().flat_map(|stretch| stretch.array_windows()).filter_map(|[from, to]| {
            let (from, to) = (bank(from)?, bank(to)?);
            Some((to.point - from.point).reject_from_normalized(from.up).length())
        });
        Some(Self { ball, step: steps.fold(0.0, f64::max) })
    }
}

struct Node {
    part: Part,
    stretches: Vec<Vec<Station>>,
    spreads: Vec<Spread>,
    children: Option<Vec<Node>>,
}

impl StationFinder<'_> {
    /// A lone terrain's holes are for looking through, and get no sides.
    fn outlined_voids(&self) -> Voids {
        if self.terrains.len() > 1 { self.own().terrain.voids() } else { Voids::Bridged }
    }
}

impl Node {
    fn new(finder: &StationFinder, part: Part) -> Self {
        let (own, voids) = (finder.own(), finder.outlined_voids());
        let survey = |points: &[OutlinePoint], step| Vec::from_iter(points.iter().map(|&at| finder.station(at, step)));
        let mut spreads = Vec::new();
        let stretches = match &part {
            Part::Piece(points, step) => vec![survey(points, *step)],
            Part::Square(square) => {
                let step = f64::from(1 << square.level);
                // Its voids may be too small for this level to show.
                if square.is_ragged(&own.terrain, voids) {
                    let [first, last] = square.corners(&own.terrain).map(|corner| corner.as_dvec2());
                    let places = [first, dvec2(first.x, last.y), dvec2(last.x, first.y), last, first.midpoint(last)];
                    let ball = Ball::around(places.map(|place| own.ground_or_mean(place, square.level)).into_iter());
                    spreads.extend(ball.map(|ball| Spread { ball, step: step * own.terrain.grid.mean_spacing() }));
                }
                square.trace(&own.terrain, voids, true).iter().map(|points| survey(points, step)).collect()
            }
        };
        spreads.extend(Spread::of(&stretches, |station| Some(station.near)));
        spreads.extend(Spread::of(&stretches, |station| Some(station.crossing?.far)));
        let shortest = spreads.iter().map(|spread| spread.step).filter(|&step| step > 0.0).reduce(f64::min);
        let tolerance = shortest.unwrap_or_default() * STRAIGHT;
        let stretches = stretches.iter().map(|stations| straightened(stations, tolerance)).collect();
        Self { part, stretches, spreads, children: None }
    }

    fn is_too_coarse(&self, scale: &PixelScale) -> bool {
        let pixels = match self.part {
            Part::Square(_) => STEP_PIXELS,
            Part::Piece(_, step) if step > SHORTEST_STEP => PIECE_STEP_PIXELS,
            Part::Piece(..) => return false,
        };
        self.spreads.iter().any(|spread| spread.step > pixels * scale.least_pixel_in(spread.ball))
    }

    fn split(&self, finder: &StationFinder) -> Vec<Self> {
        let (terrain, voids) = (&finder.own().terrain, finder.outlined_voids());
        let halves = |points: &[OutlinePoint], step| {
            let middle = points.len() / 2;
            vec![Part::Piece(points[..=middle].into(), step), Part::Piece(points[middle..].into(), step)]
        };
        let parts = match &self.part {
            Part::Square(square) if square.level > 0 => square.children(terrain, voids).map(Part::Square).collect(),
            Part::Square(square) => {
                square.trace(terrain, voids, false).into_iter().map(|points| Part::Piece(points, 1.0)).collect()
            }
            Part::Piece(points, step) if points.len() > LONGEST_PIECE => halves(points, *step),
            Part::Piece(points, step) => {
                let doubled = points.array_windows().flat_map(|&[from, to]| [from.midpoint(to), to]);
                halves(&Vec::from_iter(std::iter::once(points[0]).chain(doubled)), step / 2.0)
            }
        };
        parts.into_iter().map(|part| Self::new(finder, part)).collect()
    }

    fn gather<'a>(&'a self, stretches: &mut Vec<&'a [Station]>) {
        match &self.children {
            Some(children) => children.iter().for_each(|child| child.gather(stretches)),
            None => stretches.extend(self.stretches.iter().map(Vec::as_slice)),
        }
    }
}

/// Without the stations that add nothing, found by halving.
fn straightened(stations: &[Station], tolerance: f64) -> Vec<Station> {
    let (first, last) = (&stations[0], &stations[stations.len() - 1]);
    let is_in_line = |(i, station): (usize, &Station)| {
        let is_between = |point: fn(&Station) -> Option<DVec3>| match [first, station, last].map(point) {
            [Some(from), Some(point), Some(to)] => {
                from.lerp(to, i as f64 / (stations.len() - 1) as f64).distance(point) <= tolerance
            }
            points => points == [None; 3],
        };
        station.is_covered == first.is_covered
            && station.normal.dot(first.normal) > 0.98
            && is_between(|station| Some(station.near.point))
            && is_between(|station| Some(station.crossing?.far.point))
            && is_between(|station| Some(station.crossing?.fold?.point))
    };
    if stations.len() <= 2 || stations.iter().enumerate().all(is_in_line) {
        return vec![*first, *last];
    }
    let middle = stations.len() / 2;
    let mut kept = straightened(&stations[..=middle], tolerance);
    kept.extend(&straightened(&stations[middle..], tolerance)[1..]);
    kept
}

pub(super) struct RimTree(Node);

impl RimTree {
    pub fn new(finder: &StationFinder) -> Self {
        Self(Node::new(finder, Part::Square(Square::root(&finder.own().terrain))))
    }

    /// Runs of stations, each with two or more.
    pub fn update(&mut self, finder: &StationFinder, scale: &PixelScale) -> Vec<&[Station]> {
        // Breadth first, so that the limit on nodes coarsens a whole depth evenly.
        let mut nodes = vec![&mut self.0];
        while !nodes.is_empty() {
            let has_room = nodes.len() <= MOST_NODES_A_DEPTH;
            let mut unready = Vec::new();
            for node in &mut nodes {
                if !(has_room && node.is_too_coarse(scale)) {
                    node.children = None;
                } else if node.children.is_none() {
                    unready.push(node);
                }
            }
            unready.into_par_iter().with_min_len(4).for_each(|node| node.children = Some(node.split(finder)));
            nodes = nodes.into_iter().flat_map(|node| node.children.iter_mut().flatten()).collect();
        }
        let mut stretches = Vec::new();
        self.0.gather(&mut stretches);
        stretches
    }
}
