//! Which cells make one room. Culling works on cells; rooms are what people are shown.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::cell_size::CellSize;
use super::openings::Opening;
use super::{OUTER_CELLS, OUTSIDE, Rooms};
use crate::geometry::{Aabb, UnionFind};

/// An opening is a doorway if its area is less than this share of the widest cross-section on each side of it.
const NARROW: f32 = 0.4;

/// A watershed segmentation: joins cells through their widest openings first, and stops at the narrow places.
pub fn by_openings(rooms: &mut Rooms, openings: &[Opening], sizes: &[CellSize]) {
    let cell = |leaf: u32| rooms.tree.leaf_number(leaf as usize);
    let mut joins: Vec<_> = openings.iter().map(|way| (way.area, cell(way.from), cell(way.portal.target))).collect();
    joins.dedup();
    // A one-sided wall is open from behind, but is no way in. So an opening counts as no wider than the way back.
    let mut widest_ways = HashMap::<_, f32, RandomState>::default();
    for &(area, from, to) in &joins {
        let widest = widest_ways.entry((from, to)).or_default();
        *widest = widest.max(area);
    }
    joins.retain_mut(|(area, from, to)| {
        *area = area.min(widest_ways.get(&(*to, *from)).copied().unwrap_or_default());
        *area > 0.0
    });
    joins.par_sort_by(|a, b| b.0.total_cmp(&a.0));

    let count = rooms.cells.len();
    let outside = count - 1;
    let mut groups = UnionFind::new(count);
    (count - OUTER_CELLS..count).for_each(|cell| groups.merge(cell, outside));
    let mut widest: Vec<_> = sizes.iter().map(|size| size.cross_section()).collect();
    let mut doorways = Vec::new();
    widest[outside] = f32::INFINITY;
    for (area, a, b) in joins {
        let (a, b) = (groups.find(a), groups.find(b));
        if area >= NARROW * widest[a].min(widest[b]) {
            let (wider, other) = if widest[a] >= widest[b] { (a, b) } else { (b, a) };
            groups.merge(other, wider);
            widest[wider] = widest[wider].max(area);
        } else {
            doorways.extend([a, b]);
        }
    }

    // A space with no doorway is most often the inside of something solid, and is no room.
    doorways.sort_unstable();
    let mut numbers = vec![OUTSIDE; count];
    for side in doorways {
        let root = groups.find(side);
        if root != outside && numbers[root] == OUTSIDE {
            numbers[root] = rooms.rooms.len() as u32;
            rooms.rooms.push(Aabb::EMPTY);
        }
    }
    for (index, cell) in rooms.cells.iter_mut().enumerate() {
        cell.room = numbers[groups.find(index)];
        if let Some(room) = rooms.rooms.get_mut(cell.room as usize) {
            *room = room.union(cell.bounds);
        }
    }
}

/// Gives each cell to the authored room that holds its centre.
pub fn by_boxes(rooms: &mut Rooms, authored: &[Aabb]) {
    for (number, room) in authored.iter().enumerate() {
        rooms.tree.touching(0, &room.corners().map(|corner| corner.as_dvec3()), 0.0, &mut |node| {
            let cell = rooms.tree.leaf_number(node);
            if cell + OUTER_CELLS < rooms.cells.len() && room.distance_squared(rooms.cells[cell].bounds.centre()) == 0.0
            {
                rooms.cells[cell].room = number as u32;
            }
        });
    }
    rooms.rooms = authored.to_vec();
    rooms.authored = true;
}
