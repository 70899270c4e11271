//! What a plan's statements mean. They may come in any order.

use std::collections::{BTreeMap, HashSet};

use glam::DVec2;

use super::Fault;
use super::syntax::{Index, Statement};

/// In metres: points this close are the same place.
pub const CLOSE: f64 = 1e-3;
const MAX_WARNINGS: usize = 20;

pub type Segment = [DVec2; 2];

#[derive(Clone, Copy)]
pub struct Rectangle {
    pub min: DVec2,
    pub max: DVec2,
}

impl Rectangle {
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
pub struct Layout {
    pub rooms: Vec<Rectangle>,
    pub walls: Vec<Segment>,
    pub doorways: Vec<Segment>,
    pub warnings: Vec<Fault>,
}

/// The things of one kind, each with the line that defines it.
struct Register<T> {
    kind: &'static str,
    entries: BTreeMap<Index, (usize, T)>,
}

impl<T: Copy> Register<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, entries: BTreeMap::new() }
    }

    fn define(&mut self, line: usize, index: Index, value: T) -> Result<(), Fault> {
        self.entries.insert(index, (line, value)).map_or(Ok(()), |(first, _)| {
            Err(Fault::new(
                line,
                format!("{} {index} is already defined, on line {first}", self.kind),
                "Give each its own index",
            ))
        })
    }

    fn get(&self, line: usize, index: Index) -> Result<T, Fault> {
        let kind = self.kind;
        let unknown = || {
            Fault::new(
                line,
                format!("there is no {kind} {index}"),
                format!("Define it with `{kind} {index} …`, or correct the index"),
            )
        };
        self.entries.get(&index).map(|&(_, value)| value).ok_or_else(unknown)
    }
}

pub fn resolve(statements: &[(usize, Statement)]) -> Result<Layout, Fault> {
    let (mut vertices, mut polygons, mut rooms) =
        (Register::new("vertex"), Register::new("polygon"), Register::new("room"));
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
                    return Err(Fault::new(
                        line,
                        format!("polygon {index} has no length"),
                        "Join two different places",
                    ));
                }
                segment => polygons.define(line, index, segment)?,
            },
            Statement::Room(index, corners) => match Rectangle::around(segment(corners)?) {
                room if (room.max - room.min).min_element() < CLOSE => {
                    return Err(Fault::new(line, format!("room {index} has no area"), "Give two opposite corners"));
                }
                room => rooms.define(line, index, room)?,
            },
            _ => {}
        }
    }

    let (mut doorways, mut warnings) = (HashSet::new(), Vec::new());
    for &(line, statement) in statements {
        match statement {
            Statement::Link { polygon, room } => {
                let wall = Rectangle::around(polygons.get(line, polygon)?);
                if rooms.get(line, room)?.overlap(wall).min_element() < -CLOSE {
                    let cause = format!("polygon {polygon} is linked to room {room}, which it does not touch");
                    warnings.push(Fault::new(line, cause, "It is drawn where it stands; check the indices"));
                }
            }
            Statement::Portal { polygon, rooms: pair } => {
                check_portal(line, polygon, pair, polygons.get(line, polygon)?, &rooms)?;
                doorways.insert(polygon);
            }
            _ => {}
        }
    }
    let listed: Vec<_> = rooms.entries.iter().map(|(&index, &(line, room))| (index, line, room)).collect();
    warnings.extend(listed.iter().enumerate().filter_map(|(i, &(index, line, room))| {
        let (other, ..) = listed[..i].iter().find(|other| room.overlap(other.2).min_element() > CLOSE)?;
        Some(Fault::new(
            line,
            format!("room {index} overlaps room {other}"),
            "Their floors may flicker; check the corners",
        ))
    }));
    warnings.truncate(MAX_WARNINGS);

    let segments = |open: bool| {
        polygons
            .entries
            .iter()
            .filter(|(index, _)| doorways.contains(*index) == open)
            .map(|(_, entry)| entry.1)
            .collect()
    };
    Ok(Layout {
        rooms: listed.iter().map(|room| room.2).collect(),
        walls: segments(false),
        doorways: segments(true),
        warnings,
    })
}

fn check_portal(
    line: usize,
    polygon: Index,
    pair: [Index; 2],
    ends: Segment,
    rooms: &Register<Rectangle>,
) -> Result<(), Fault> {
    let advice = "A portal must lie on a side that its two rooms share";
    for (index, room) in pair.into_iter().zip([rooms.get(line, pair[0])?, rooms.get(line, pair[1])?]) {
        if !ends.iter().all(|&end| room.holds(end)) {
            let [from, to, min, max] = [ends[0], ends[1], room.min, room.max].map(|at| format!("({}, {})", at.x, at.y));
            let cause = format!("polygon {polygon}, from {from} to {to}, is not on room {index}, from {min} to {max}");
            return Err(Fault::new(line, cause, advice));
        }
    }
    if pair[0] == pair[1] {
        return Err(Fault::new(line, format!("the portal joins room {} to itself", pair[0]), advice));
    }
    Ok(())
}
