//! Marks one tile's vertices. Edges are found between neighbouring samples, and then saturated as errors are.

use glam::{IVec2, UVec2, ivec2};

use crate::terrain::grid::{Grid, TILE_NODES, TileId};
use crate::terrain::subgrid::Subgrid;
use crate::terrain::tile::NodeMarks;
use crate::terrain::voids::Mark;

/// One for each of the tile's nodes, or none if there is nothing to mark. `kinds` are the marks of the level's own
/// samples, and `children` those of the centres of the level below. What neither holds counts as ground.
pub(super) fn tile(grid: &Grid, id: TileId, kinds: &[&Subgrid<Mark>], children: &[&Subgrid<Mark>]) -> Box<[NodeMarks]> {
    let (origin, count) = ((id.index * 2 * TILE_NODES).as_ivec2(), grid.nodes_in(id));
    let last = ((grid.size - 1) >> id.level).as_ivec2();
    // The border cuts the nodes of which only one edge is within it.
    let is_cut = (origin + 2 * count.as_ivec2()).cmpgt(last);
    if kinds.is_empty() && children.is_empty() && !is_cut.any() {
        return Box::default();
    }
    // Vertex (x, y) is at [y + 1][x + 1] of these, and the four child centres around it start at [y][x].
    let around = |parts| Subgrid::filled(origin - 1, 2 * count + 4, Mark::GROUND).overlaid(parts);
    let mut own = around(kinds);
    let width = own.width();
    let mut sides = if id.level == 0 { edges(&own.values, width) } else { inherited(&around(children).values, width) };
    let [cut_column, cut_row] = (2 * count - 1).to_array().map(|steps| steps as usize);
    if is_cut.x {
        sides.iter_mut().skip(cut_column).step_by(width).for_each(|side| *side = Mark::EDGES);
    }
    if is_cut.y {
        sides[cut_row * width..][..width].fill(Mark::EDGES);
    }
    for row in own.first.y..own.end().y {
        let beyond = if row > last.y { own.first.x } else { last.x + 1 };
        own.part_mut(row, beyond..i32::MAX / 2).fill(Mark::ABSENT);
    }

    let side = |at: IVec2| sides[at.y as usize * width + at.x as usize];
    let kind = |at: IVec2| own.values[(at.y + 1) as usize * width + (at.x + 1) as usize];
    let mut marks = Vec::with_capacity((count + 1).element_product() as usize);
    for y in 0..=count.y {
        marks.extend((0..=count.x).map(|x| {
            let [north, west, centre, south, east] = [ivec2(1, 0), ivec2(0, 1), ivec2(1, 1), ivec2(1, 2), ivec2(2, 1)]
                .map(|steps| UVec2::new(x, y).as_ivec2() * 2 + steps);
            let mut node = NodeMarks::default();
            if x < count.x {
                node.north = kind(north) | side(north);
            }
            if y < count.y {
                node.west = kind(west) | side(west);
            }
            if x < count.x && y < count.y {
                node.centre = kind(centre) | side(north) | side(west) | side(south) | side(east);
            }
            node
        }));
    }
    marks.into()
}

/// The edges between each sample and its four neighbours, starting with the second of the second row.
fn edges(kinds: &[Mark], width: usize) -> Vec<Mark> {
    let count = kinds.len() - 2 * width - 1;
    let [own, north, west, east, south] =
        [width + 1, 1, width, width + 2, 2 * width + 1].map(|start| &kinds[start..][..count]);
    let around = |i: usize| {
        own[i].edges_to(north[i]) | own[i].edges_to(west[i]) | own[i].edges_to(east[i]) | own[i].edges_to(south[i])
    };
    (0..count).map(around).collect()
}

/// The edges in each square of four child centres.
fn inherited(children: &[Mark], width: usize) -> Vec<Mark> {
    let count = children.len() - width - 1;
    let [a, b, c, d] = [0, 1, width, width + 1].map(|start| &children[start..][..count]);
    (0..count).map(|i| (a[i] | b[i] | c[i] | d[i]).edges()).collect()
}
