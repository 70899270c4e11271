//! One tile: the vertices that 64 × 64 nodes add to their parents'.

use bytemuck::{Pod, Zeroable};
use glam::UVec2;

use super::bounds::{NestedBounds, StoredVertex};
use super::grid::{Grid, TileId};
use super::voids::Mark;

/// A node adds five vertices and stores three: its east and south sides are its neighbours'.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileNode {
    pub centre: StoredVertex,
    pub north: StoredVertex,
    pub west: StoredVertex,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct NodeMarks {
    pub centre: Mark,
    pub north: Mark,
    pub west: Mark,
}

pub struct Tile {
    /// Has one more row and column than it has real nodes, for the last ones' south and east sides.
    pub(super) nodes: Box<[TileNode]>,
    pub(super) stride: usize,
    /// The union of all its vertices' bounds.
    pub(super) span: NestedBounds,
    /// The spans of the tiles under its quadrants, so that none is read only to find it unneeded.
    pub(super) children: [NestedBounds; 4],
    /// One for each node, or none if no vertex is void or near an edge.
    pub(super) marks: Box<[NodeMarks]>,
    /// The union of those.
    pub(super) all_marks: Mark,
}

impl Tile {
    pub(super) fn new(nodes: Box<[TileNode]>, stride: usize, span: NestedBounds, children: [NestedBounds; 4]) -> Self {
        Self { nodes, stride, span, children, marks: Box::default(), all_marks: Mark::GROUND }
    }

    pub(super) fn marked(self, marks: Box<[NodeMarks]>) -> Self {
        let all_marks = bytemuck::cast_slice::<_, Mark>(&marks).iter().fold(Mark::GROUND, |all, &mark| all | mark);
        if all_marks == Mark::GROUND { self } else { Self { marks, all_marks, ..self } }
    }

    /// Clears each absent vertex that is near no edge. No triangle that uses it has any surface, so those are dropped,
    /// and it packs into next to nothing.
    pub(super) fn without_unseen(mut self) -> Self {
        let vertices = bytemuck::cast_slice_mut::<_, StoredVertex>(&mut self.nodes);
        for (vertex, &mark) in vertices.iter_mut().zip(bytemuck::cast_slice::<_, Mark>(&self.marks)) {
            if mark == Mark::ABSENT {
                *vertex = StoredVertex::NONE;
            }
        }
        self
    }

    #[inline(always)]
    pub(super) fn marks_at(&self, offset: usize) -> NodeMarks {
        self.marks.get(offset).copied().unwrap_or_default()
    }

    pub(super) fn offset(&self, node: UVec2) -> usize {
        node.y as usize * self.stride + node.x as usize
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.nodes) + size_of_val(&*self.marks)
    }
}

/// A tile taken apart into runs of like values, which compress well.
///
/// `heights`, `bounds` and any `marks` each hold three grids of `size`: centres, north sides, then west sides.
pub struct TileParts {
    pub size: UVec2,
    pub heights: Vec<f32>,
    pub bounds: Vec<[u8; 3]>,
    pub marks: Vec<Mark>,
    pub spans: [u8; Self::SPAN_BYTES],
}

impl TileParts {
    pub const SPAN_BYTES: usize = 5 * size_of::<NestedBounds>();

    pub fn size_of(grid: &Grid, id: TileId) -> UVec2 {
        grid.nodes_in(id) + 1
    }
}

/// A part of every centre, then of every north side, then of every west side.
fn by_kind<V: Copy, T>(nodes: &[[V; 3]], part: impl Fn(V) -> T) -> Vec<T> {
    let mut parts = Vec::with_capacity(3 * nodes.len());
    for kind in 0..3 {
        parts.extend(nodes.iter().map(|node| part(node[kind])));
    }
    parts
}

impl From<&Tile> for TileParts {
    fn from(tile: &Tile) -> Self {
        let nodes = bytemuck::cast_slice::<TileNode, [StoredVertex; 3]>(&tile.nodes);
        let [a, b, c, d] = tile.children;
        Self {
            size: UVec2::new(tile.stride as u32, (tile.nodes.len() / tile.stride) as u32),
            heights: by_kind(nodes, |vertex| vertex.height),
            bounds: by_kind(nodes, StoredVertex::bounds),
            marks: by_kind(bytemuck::cast_slice::<NodeMarks, [Mark; 3]>(&tile.marks), |mark| mark),
            spans: bytemuck::cast([tile.span, a, b, c, d]),
        }
    }
}

impl Tile {
    /// `None` if the parts are not those of a tile at `id`.
    pub fn from_parts(grid: &Grid, id: TileId, parts: &TileParts) -> Option<Self> {
        let (size, [span, children @ ..]) =
            (TileParts::size_of(grid, id), bytemuck::cast::<_, [NestedBounds; 5]>(parts.spans));
        let count = size.element_product() as usize;
        let is_whole = parts.heights.len() == 3 * count && parts.bounds.len() == 3 * count;
        let is_valid = span.is_valid() && children.iter().all(|child| child.is_valid());
        if !is_whole || !is_valid || ![0, 3 * count].contains(&parts.marks.len()) {
            return None;
        }
        let vertex = |i: usize| StoredVertex::with_bounds(parts.heights[i], parts.bounds[i]);
        let nodes =
            (0..count).map(|i| TileNode { centre: vertex(i), north: vertex(count + i), west: vertex(2 * count + i) });
        let marks = (0..parts.marks.len() / 3).map(|i| NodeMarks {
            centre: parts.marks[i],
            north: parts.marks[count + i],
            west: parts.marks[2 * count + i],
        });
        Some(Self::new(nodes.collect(), size.x as usize, span, children).marked(marks.collect()))
    }

    /// All void, to stand in for one that is not stored or could not be read.
    pub(super) fn blank(grid: &Grid, id: TileId) -> Self {
        let size = TileParts::size_of(grid, id);
        let node = TileNode { centre: StoredVertex::NONE, north: StoredVertex::NONE, west: StoredVertex::NONE };
        let nodes = vec![node; size.element_product() as usize];
        Self::new(nodes.into(), size.x as usize, NestedBounds::NONE, [NestedBounds::NONE; 4])
    }
}
