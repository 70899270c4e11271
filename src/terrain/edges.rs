//! How a mesh meets the edges of the surface: the border, and the voids that are not shown.

use super::bounds::{DELTA, NestedBounds, StoredVertex};
use super::detail::SplitCriterion;
use super::grid::Grid;
use super::tile::{NodeMarks, Tile, TileNode};
use super::voids::{Mark, Voids};

/// Where edges are masked, a node near one is split within this many of its own steps of the eye. So what the mask
/// must cut away, and what cannot hide the ground behind it, stays a small part of the view.
const MASKED_REACH: f64 = 8.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EdgeMethod {
    /// The mesh follows every edge at full detail, from any distance, and has no triangle beyond it.
    Exact,
    /// The mesh runs on across edges. Whoever draws it cuts it back, pixel by pixel.
    Masked,
}

pub(super) struct EdgeRule {
    pub voids: Voids,
    pub method: EdgeMethod,
    /// For each level, the least delta of a vertex near an edge. It grows with the level, so bounds stay nested.
    least_deltas: Vec<u16>,
}

impl EdgeRule {
    pub fn new(grid: &Grid, voids: Voids, method: EdgeMethod, criterion: &SplitCriterion) -> Self {
        let least_delta = |level: u32| match method {
            EdgeMethod::Exact => DELTA.top,
            EdgeMethod::Masked => {
                let reach = MASKED_REACH * grid.mean_spacing() * f64::from(1_u32 << level);
                DELTA.round_up(criterion.delta_reaching(reach as f32)).min(DELTA.top - 1)
            }
        };
        Self { voids, method, least_deltas: (0..grid.depth()).map(least_delta).collect() }
    }

    /// Whether the rule changes any of a tile's vertices.
    #[inline(always)]
    pub fn applies_to(&self, tile: &Tile) -> bool {
        tile.all_marks.is_near_edge(self.voids) || tile.all_marks.is_hidden(self.voids)
    }

    /// A vertex's height in the mesh. A triangle with a NaN corner is dropped.
    #[inline(always)]
    pub fn height(&self, height: f32, mark: Mark) -> f32 {
        if self.method == EdgeMethod::Exact { mark.shown(self.voids, height) } else { height }
    }

    #[inline(always)]
    fn least_delta(&self, level: u32, mark: Mark) -> u16 {
        self.least_deltas[level as usize] * u16::from(mark.is_near_edge(self.voids))
    }

    pub fn span(&self, span: NestedBounds, level: u32, mark: Mark) -> NestedBounds {
        NestedBounds { delta: span.delta.max(self.least_delta(level, mark)), ..span }
    }

    #[inline(always)]
    pub fn node(&self, node: TileNode, level: u32, marks: NodeMarks) -> TileNode {
        let vertex = |vertex: StoredVertex, mark: Mark| StoredVertex {
            height: self.height(vertex.height, mark),
            roughness: { vertex.roughness }.with_least_delta(self.least_delta(level, mark)),
            rise: vertex.rise,
        };
        TileNode {
            centre: vertex(node.centre, marks.centre),
            north: vertex(node.north, marks.north),
            west: vertex(node.west, marks.west),
        }
    }
}
