//! One tile: the vertices that 64 × 64 nodes add to their parents'.

use bytemuck::{Pod, Zeroable};
use glam::UVec2;

use super::bounds::{NestedBounds, StoredVertex};
use super::grid::{Grid, TileId};

/// A node adds five vertices and stores three: its east and south sides are its neighbours'.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct TileNode {
    pub centre: StoredVertex,
    pub north: StoredVertex,
    pub west: StoredVertex,
}

pub struct Tile {
    /// Has one more row and column than it has real nodes, for the last ones' south and east sides.
    pub(super) nodes: Box<[TileNode]>,
    pub(super) stride: usize,
    /// The union of all its vertices' bounds.
    pub(super) span: NestedBounds,
    /// The spans of the tiles under its quadrants, so that none is read only to find it unneeded.
    pub(super) children: [NestedBounds; 4],
}

impl Tile {
    pub(super) fn offset(&self, node: UVec2) -> usize {
        node.y as usize * self.stride + node.x as usize
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.nodes)
    }
}

/// A tile taken apart into runs of like values, which compress well.
///
/// `heights` and `bounds` each hold three grids of `size`: centres, north sides, then west sides.
pub struct TileParts {
    pub size: UVec2,
    pub heights: Vec<f32>,
    pub bounds: Vec<[u8; 3]>,
    pub spans: [u8; Self::SPAN_BYTES],
}

impl TileParts {
    pub const SPAN_BYTES: usize = 5 * size_of::<NestedBounds>();

    pub fn size_of(grid: &Grid, id: TileId) -> UVec2 {
        grid.nodes_in(id) + 1
    }
}

impl From<&Tile> for TileParts {
    fn from(tile: &Tile) -> Self {
        let vertices = || {
            (0..3).flat_map(|kind| {
                bytemuck::cast_slice::<TileNode, [StoredVertex; 3]>(&tile.nodes).iter().map(move |node| node[kind])
            })
        };
        let [a, b, c, d] = tile.children;
        Self {
            size: UVec2::new(tile.stride as u32, (tile.nodes.len() / tile.stride) as u32),
            heights: vertices().map(|vertex| vertex.height).collect(),
            bounds: vertices().map(StoredVertex::bounds).collect(),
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
        let is_sound = parts.heights.len() == 3 * count && parts.bounds.len() == 3 * count && span.is_valid();
        (is_sound && children.iter().all(|child| child.is_valid())).then(|| {
            let vertex = |i: usize| StoredVertex::with_bounds(parts.heights[i], parts.bounds[i]);
            let nodes = (0..count).map(|i| TileNode {
                centre: vertex(i),
                north: vertex(count + i),
                west: vertex(2 * count + i),
            });
            Self { nodes: nodes.collect(), stride: size.x as usize, span, children }
        })
    }

    /// All void, to stand in for one that could not be read.
    pub(super) fn blank(grid: &Grid, id: TileId) -> Self {
        let (size, node) = (
            TileParts::size_of(grid, id),
            TileNode { centre: StoredVertex::NONE, north: StoredVertex::NONE, west: StoredVertex::NONE },
        );
        Self {
            nodes: vec![node; size.element_product() as usize].into(),
            stride: size.x as usize,
            span: NestedBounds::NONE,
            children: [NestedBounds::NONE; 4],
        }
    }
}
