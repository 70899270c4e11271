//! What a plan's statements mean. They may come in any order.

use std::collections::{BTreeMap, HashSet};

use glam::DVec2;

use super::PlanLine;
use super::syntax::{Index, Statement};
use crate::formats::FileError;

/// In metres: points this close are the same place.
pub const CLOSE: f64 = 1e-3;
const MAX_WARNINGS: usize = 20;
/// A doorway adds a piece to each wall that it lies along, so only a plan that repeats its walls can reach this.
const MAX_WALLS: usize = 100_000;

pub type Segment = [DVec2; 2];

#[derive(Clone, Copy)]
pub struct PlanRect {
    pub min: DVec2,
    pub max: DVec2,
}

impl PlanRect {
    fn holds(self, point: DVec2) -> bool {
        point.distance(point.clamp(self.min, self.max)) <= CLOSE
    }

    /// Negative along an axis where there is a gap.
    fn overlap(self, other: Self) -> DVec2 {
        self.max.min(other.max) - self.min.max(other.min)
    }

    fn around([a, b]: Segment) -> Self {
        Self { min: a.min(b), max: a.max(b) }
    }
}

/// Each list is in the order of its indices.
pub struct PlanLayout {
    pub rooms: Vec<PlanRect>,
    /// Without their doorways.
    pub walls: Vec<Segment>,
    pub warnings: Vec<FileError>,
}

/// The things of one kind, each with the line that defines it.
struct Definitions<T> {
    kind: &'static str,
    entries: BTreeMap<Index, (PlanLine, T)>,
}

impl<T: Copy> Definitions<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, entries: BTreeMap::new() }
    }

    fn define(&mut self, line: PlanLine, index: Index, value: T) -> Result<(), FileError> {
        let Some((PlanLine(first), _)) = self.entries.insert(index, (line, value)) else { return Ok(()) };
        Err(line.fault(format!("{} {index} is already defined, on line {first}", self.kind), "Give each its own index"))
    }

    fn get(&self, line: PlanLine, index: Index) -> Result<T, FileError> {
        let kind = self.kind;
        let advice = || format!("Define it with `{kind} {index} …`, or correct the index");
        let entry = self.entries.get(&index).map(|&(_, value)| value);
        entry.ok_or_else(|| line.fault(format!("there is no {kind} {index}"), advice()))
    }
}

pub fn resolve(statements: &[(PlanLine, Statement)]) -> Result<PlanLayout, FileError> {
    let mut vertices = Definitions::new("vertex");
    let mut polygons = Definitions::new("polygon");
    let mut rooms = Definitions::new("room");
    for &(line, statement) in statements {
        if let Statement::Vertex(index, place) = statement {
            vertices.define(line, index, place)?;
        }
    }
    for &(line, statement) in statements {
        let segment = |[a, b]: [Index; 2]| Ok([vertices.get(line, a)?, vertices.get(line, b)?]);
        match statement {
            Statement::Polygon(index, ends) => match segment(ends)? {
                [a, b] if a.distance(b) < CLOSE => {
                    return Err(line.fault(format!("polygon {index} has no length"), "Join two different places"));
                }
                segment => polygons.define(line, index, segment)?,
            },
            Statement::Room(index, corners) => match PlanRect::around(segment(corners)?) {
                room if (room.max - room.min).min_element() < CLOSE => {
                    return Err(line.fault(format!("room {index} has no area"), "Give two opposite corners"));
                }
                room => rooms.define(line, index, room)?,
            },
            _ => {}
        }
    }

    let mut doorways = HashSet::new();
    let mut warnings = Vec::new();
    for &(line, statement) in statements {
        match statement {
            Statement::Link { polygon, room } => {
                let wall = PlanRect::around(polygons.get(line, polygon)?);
                if rooms.get(line, room)?.overlap(wall).min_element() < -CLOSE {
                    let cause = format!("polygon {polygon} is linked to room {room}, which it does not touch");
                    warnings.push(line.fault(cause, "It is drawn where it stands; check the indices"));
                }
            }
            Statement::Portal { polygon, rooms: pair } => {
                rooms.check_portal(line, polygon, polygons.get(line, polygon)?, pair)?;
                doorways.insert(polygon);
            }
            _ => {}
        }
    }
    let listed: Vec<_> = rooms.entries.iter().map(|(&index, &(line, room))| (index, line, room)).collect();
    warnings.extend(listed.iter().enumerate().filter_map(|(i, &(index, line, room))| {
        let (other, ..) = listed[..i].iter().find(|other| room.overlap(other.2).min_element() > CLOSE)?;
        Some(line.fault(format!("room {index} overlaps room {other}"), "Their floors may flicker; check the corners"))
    }));
    warnings.truncate(MAX_WARNINGS);

    let rooms = listed.iter().map(|room| room.2).collect();
    Ok(PlanLayout { rooms, walls: walls(&polygons, &doorways)?, warnings })
}

/// The polygons that are not doorways, less the doorways that lie along them.
fn walls(polygons: &Definitions<Segment>, doorways: &HashSet<Index>) -> Result<Vec<Segment>, FileError> {
    let (open, solid): (Vec<_>, Vec<_>) = polygons.entries.iter().partition(|(index, _)| doorways.contains(index));
    let open: Vec<_> = open.into_iter().map(|(_, &(_, ends))| ends).collect();
    let mut walls = Vec::new();
    for (_, &(line, ends)) in solid {
        walls.extend(between_doorways(ends, &open));
        if walls.len() > MAX_WALLS {
            let cause = format!("the doorways cut the walls into more than {MAX_WALLS} pieces");
            return Err(line.fault(cause, "Check for walls that lie along one another"));
        }
    }
    Ok(walls)
}

/// What is left of a wall once the doorways along it are cut out.
fn between_doorways([from, to]: Segment, doorways: &[Segment]) -> Vec<Segment> {
    let (along, length) = (to - from).normalize_and_length();
    let place = |point: DVec2| (point - from).dot(along);
    let in_line = doorways.iter().filter(|ends| ends.iter().all(|&end| along.perp_dot(end - from).abs() <= CLOSE));
    let mut gaps: Vec<_> = in_line
        .map(|&[a, b]| if place(a) < place(b) { [a, b] } else { [b, a] })
        .filter(|&[start, end]| place(end) > CLOSE && place(start) < length - CLOSE)
        .collect();
    gaps.sort_by(|a, b| place(a[0]).total_cmp(&place(b[0])));

    let mut pieces = Vec::new();
    let mut start = from;
    for [gap_start, gap_end] in gaps.into_iter().chain([[to, to]]) {
        if place(gap_start) - place(start) > CLOSE / 2.0 {
            pieces.push([start, gap_start]);
        }
        if place(gap_end) > place(start) {
            start = gap_end;
        }
    }
    pieces
}

impl Definitions<PlanRect> {
    fn check_portal(&self, line: PlanLine, polygon: Index, ends: Segment, [a, b]: [Index; 2]) -> Result<(), FileError> {
        let advice = "A portal must lie on a side that its two rooms share";
        for (index, room) in [(a, self.get(line, a)?), (b, self.get(line, b)?)] {
            if !ends.iter().all(|&end| room.holds(end)) {
                let span = |[from, to]: Segment| format!("from ({}, {}) to ({}, {})", from.x, from.y, to.x, to.y);
                let [ends, corners] = [ends, [room.min, room.max]].map(span);
                return Err(line.fault(format!("polygon {polygon}, {ends}, is not on room {index}, {corners}"), advice));
            }
        }
        if a == b { Err(line.fault(format!("the portal joins room {a} to itself"), advice)) } else { Ok(()) }
    }
}
