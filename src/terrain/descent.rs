//! Meshes one tile's square: the nodes of its own level and of the six above it.
//!
//! A node draws whatever its children do not cover. Nodes are visited a level at a time, in three short loops that
//! fetch their vertices, test them in lanes and write their triangles. Every result is written whether it is wanted or
//! not, with only the count depending on the tests. So no branch is mispredicted, and the work of many nodes overlaps.

use std::cell::RefCell;
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use glam::{UVec2, Vec3, ivec2, uvec2};

use super::bounds::{StoredVertex, VertexLanes};
use super::detail::{Cause, EyeCell, SplitCriterion, centre_margin, side_margin};
use super::edges::{EdgeMethod, EdgeRule};
use super::grid::{QUADRANTS, TILE_DEPTH, TILE_NODES, TileId};
use super::patch::{Block, Cover, Patch, PatchVertex};
use super::pyramid::Terrain;
use super::tile::{Tile, TileNode};
use super::voids::Mark;
use crate::geometry::Aabb;
use crate::geometry::lanes::{larger, smaller};

/// A node's rank is how many levels it is above its patch's own. Those of this rank are blocks with their descendants.
const BLOCK_RANK: u32 = 3;
const BLOCKS_ACROSS: usize = 1 << (TILE_DEPTH - BLOCK_RANK);
const RANKS: usize = TILE_DEPTH as usize + 1;
/// The sides of four nodes, or the centres of their children.
const LANES: usize = 16;
/// Each loop goes through this many batches, which stay in the nearest cache for the next.
const BATCHES: usize = 16;

/// A vertex's [`PatchVertex::steps`] as one number, so that a move is one addition.
type PackedSteps = u16;

const EAST: i16 = 1;
const SOUTH: i16 = 1 << 8;
/// Directions from a centre, counter-clockwise from the north-west. Side `i` follows corner `i`.
const CORNERS: [i16; 4] = [-EAST - SOUTH, SOUTH - EAST, EAST + SOUTH, EAST - SOUTH];
const SIDES: [i16; 4] = [-EAST, SOUTH, EAST, -SOUTH];
/// The corners on two of the sides, a bit each.
const WESTERN: u32 = 0b0011;
const NORTHERN: u32 = 0b1001;

#[inline(always)]
fn moved(place: PackedSteps, direction: i16, rank: u32) -> PackedSteps {
    place.wrapping_add_signed(direction << rank)
}

#[inline(always)]
fn steps(place: PackedSteps) -> UVec2 {
    uvec2((place & 0xff).into(), (place >> 8).into())
}

/// A [`PatchVertex`] as one word, so that it is made in lanes and moved in one piece.
#[derive(Clone, Copy, Zeroable, bytemuck::Pod)]
#[repr(transparent)]
struct PackedVertex(u64);

impl PackedVertex {
    #[inline(always)]
    fn new(place: PackedSteps, cause: Cause, height: f32) -> Self {
        Self(u64::from(u32::from(place) | (cause as u32) << 16) | u64::from(height.to_bits()) << 32)
    }

    #[inline(always)]
    fn place(self) -> PackedSteps {
        self.0 as PackedSteps
    }

    #[inline(always)]
    fn unpacked(self) -> PatchVertex {
        let (cause, height) = ((self.0 >> 16) as u16, f32::from_bits((self.0 >> 32) as u32));
        PatchVertex { steps: self.place().to_le_bytes(), cause, height }
    }
}

/// Four vertices for each of four nodes, and then which of them are on.
#[derive(Zeroable)]
struct VertexBatch {
    places: [PackedSteps; LANES],
    stored: VertexLanes<LANES>,
    vertices: [PackedVertex; LANES],
    /// A bit each.
    on: u32,
}

impl VertexBatch {
    #[inline(always)]
    fn set(&mut self, lane: usize, place: PackedSteps, vertex: StoredVertex) {
        self.places[lane] = place;
        self.stored.set(lane, vertex);
    }

    /// Returns the least steadiness, as bits: those of floats that are not negative are in the floats' order.
    #[inline(always)]
    fn test(&mut self, criterion: &SplitCriterion, id: TileId, level: u32, margin: i32) -> u32 {
        let (origin, mut on, mut steadiness) = (id.origin().as_ivec2(), 0, u32::MAX);
        for lane in 0..LANES {
            let (place, vertex) = (self.places[lane], self.stored.get(lane));
            let sample = origin + ivec2(i32::from(place & 0xff) << id.level, i32::from(place >> 8) << id.level);
            let decision = criterion.test(vertex.span(), level, sample, margin);
            self.vertices[lane] = PackedVertex::new(place, decision.cause, vertex.height);
            on |= u32::from(decision.on) << lane;
            steadiness = steadiness.min(decision.steadiness.to_bits());
        }
        self.on = on;
        steadiness
    }

    /// Which of one node's vertices are on, and those vertices.
    #[inline(always)]
    fn of(&self, node: usize) -> (u32, &[PackedVertex; 4]) {
        (self.on >> (4 * node) & 0b1111, &self.vertices.as_chunks().0[node])
    }
}

/// A list with room for any `u16` index, which makes bounds checks needless.
type Slots<T> = [T; 1 << 16];

#[inline(always)]
fn push_if<T>(wanted: bool, list: &mut Slots<T>, count: &mut u16, value: T) {
    list[usize::from(*count)] = value;
    *count = count.wrapping_add(wanted.into());
}

#[derive(Zeroable)]
struct MeshingScratch {
    vertices: Slots<PackedVertex>,
    /// Rank by rank from the top, and block by block within a rank.
    triangles: Slots<[u16; 3]>,
    /// The centres of the next rank's nodes.
    queue: Slots<PackedVertex>,
    /// The index of the vertex at each place. A side that is not yet listed has 0, which is a corner's.
    indices: Slots<u16>,
    /// For each rank, where its nodes' centres and its triangles start, and how many nodes it has.
    ranks: [[u16; 3]; RANKS],
    /// For each rank and [`square`], where the triangles end. Zero where there are no nodes.
    ends: [[u16; BLOCKS_ACROSS * BLOCKS_ACROSS]; RANKS],
    sides: [VertexBatch; BATCHES],
    children: [VertexBatch; BATCHES],
}

thread_local! {
    static SCRATCH: RefCell<Box<MeshingScratch>> = RefCell::new(bytemuck::zeroed_box());
}

/// Which of the smallest blocks a node's centre is in.
#[inline(always)]
fn square(centre: PackedSteps) -> usize {
    let UVec2 { x, y } = steps(centre) >> (BLOCK_RANK + 1);
    y as usize % BLOCKS_ACROSS * BLOCKS_ACROSS + x as usize % BLOCKS_ACROSS
}

/// The patch of `tile` less the quadrants that are `handed_down` to finer patches, and the cell in
/// which the eye can move without changing it.
pub(super) fn build(
    terrain: &Terrain,
    criterion: &SplitCriterion,
    edges: &EdgeRule,
    tile: TileId,
    handed_down: [bool; 4],
) -> (Patch, EyeCell) {
    SCRATCH.with_borrow_mut(|scratch| {
        let top = TILE_DEPTH.min(terrain.grid.depth() - 1 - tile.level);
        let (vertex_count, steadiness) = descend(terrain, criterion, edges, tile, top, handed_down, scratch);
        (scratch.gather(terrain, edges, tile, top, vertex_count), criterion.steady_cell(steadiness))
    })
}

/// Returns the count of vertices, and the least steadiness of any decision.
#[multiversion::multiversion(targets = "simd")]
fn descend(
    terrain: &Terrain,
    criterion: &SplitCriterion,
    edges: &EdgeRule,
    id: TileId,
    top: u32,
    handed_down: [bool; 4],
    out: &mut MeshingScratch,
) -> (u16, f32) {
    let MeshingScratch { vertices, triangles, queue, indices, ranks, ends, sides, children } = out;
    let (mut vertex_count, mut triangle_count, mut queued, mut steadiness) = (0, 0, 0, f32::INFINITY.to_bits());
    let forced = |place| {
        let (height, mark) = terrain.vertex(id.origin() + (steps(place) << id.level), |level| id.ancestor(level));
        PackedVertex::new(place, Cause::Forced, edges.height(height, mark))
    };
    let middle = moved(0, EAST + SOUTH, top);
    for place in CORNERS.map(|corner| moved(middle, corner, top)) {
        indices[usize::from(place)] = vertex_count;
        push_if(true, vertices, &mut vertex_count, forced(place));
    }
    push_if(true, queue, &mut queued, forced(middle));
    // A node that starts this many steps away is beyond the border.
    let border = (terrain.grid.size - 1 - id.origin()).map(|samples| samples.div_ceil(1 << id.level));
    let mut kept = (0..4).fold(0, |kept, corner| kept | u32::from(!handed_down[corner]) << corner);
    (*ranks, *ends) = Zeroable::zeroed();

    for rank in (0..=top).rev() {
        let (level, first, count) = (id.level + rank, usize::from(vertex_count), usize::from(queued));
        if count == 0 {
            break;
        }
        vertices[first..][..count].copy_from_slice(&queue[..count]);
        ranks[rank as usize] = [vertex_count, triangle_count, queued];
        vertex_count += std::mem::take(&mut queued);
        let (start, tile) = first_node(terrain, id, level);
        let finer = (rank > 0).then(|| first_node(terrain, id, level - 1));

        for nodes in
            (first..first + count).step_by(4 * BATCHES).map(|from| from..(from + 4 * BATCHES).min(first + count))
        {
            let batches = nodes.len().div_ceil(4);
            // Spare lanes repeat the last node.
            let centre =
                |batch: usize, node: usize| vertices[(nodes.start + 4 * batch + node).min(nodes.end - 1)].place();
            // Most tiles have no edge, and get loops of their own that look at no mark.
            if edges.applies_to(&tile) {
                fetch_sides(
                    &mut sides[..batches],
                    centre,
                    rank,
                    &tile,
                    #[inline(always)]
                    |at| edges.node(tile.nodes[start + at], level, tile.marks[start + at]),
                );
            } else {
                fetch_sides(&mut sides[..batches], centre, rank, &tile, |at| tile.nodes[start + at]);
            }
            match &finer {
                Some((start, finer)) if edges.applies_to(finer) => {
                    fetch_children(
                        &mut children[..batches],
                        centre,
                        rank,
                        finer,
                        #[inline(always)]
                        |at| edges.node(finer.nodes[start + at], level - 1, finer.marks[start + at]),
                    );
                }
                Some((start, finer)) => {
                    fetch_children(&mut children[..batches], centre, rank, finer, |at| finer.nodes[start + at]);
                }
                None => {}
            }

            for batch in &mut sides[..batches] {
                steadiness = steadiness.min(batch.test(criterion, id, level, side_margin(level)));
            }
            for batch in &mut children[..batches] {
                batch.on = 0;
                if rank > 0 {
                    steadiness = steadiness.min(batch.test(criterion, id, level - 1, centre_margin(level - 1)));
                }
            }

            for (i, centre) in (0..4 * BATCHES).zip(nodes.start as u16..nodes.end as u16) {
                let (sides_on, side_vertices) = sides[i / 4].of(i % 4);
                let (children_on, child_vertices) = children[i / 4].of(i % 4);
                let place = vertices[usize::from(centre)].place();
                indices[usize::from(place)] = centre;
                let is_real = select_unpredictable(steps(place).x < border.x, 0b1111, WESTERN)
                    & select_unpredictable(steps(place).y < border.y, 0b1111, NORTHERN);
                // A child covers its corner if it is on, and so are the two sides beside that corner.
                let covered = children_on & is_real & sides_on & (sides_on << 1 | sides_on >> 3);
                let has = |set: u32, member: usize| set >> member & 1 != 0;
                let corner = |corner: usize| indices[usize::from(moved(place, CORNERS[corner], rank))];
                let corners = [corner(0), corner(1), corner(2), corner(3)];
                for side in 0..4 {
                    let (is_on, vertex, after) = (has(sides_on, side), side_vertices[side], (side + 1) % 4);
                    let index = &mut indices[usize::from(vertex.place())];
                    let is_new = is_on & (*index == 0);
                    *index = select_unpredictable(is_new, vertex_count, *index);
                    push_if(is_new, vertices, &mut vertex_count, vertex);
                    push_if(has(covered & kept, side), queue, &mut queued, child_vertices[side]);

                    let end = select_unpredictable(is_on, *index, corners[after]);
                    push_if(!has(covered, side), triangles, &mut triangle_count, [centre, corners[side], end]);
                    push_if(
                        is_on & !has(covered, after),
                        triangles,
                        &mut triangle_count,
                        [centre, end, corners[after]],
                    );
                }
                ends[rank as usize][square(place)] = triangle_count;
            }
        }
        kept = 0b1111;
    }
    (vertex_count, f32::from_bits(steadiness))
}

/// The tile of `level` over a patch, and the offset in it of the patch's first node.
fn first_node(terrain: &Terrain, patch: TileId, level: u32) -> (usize, Arc<Tile>) {
    let tile = terrain.tile(patch.ancestor(level));
    (tile.offset((patch.origin() >> (level + 1)) % TILE_NODES), tile)
}

/// `centre` gives each node of each batch, and `node` reads `tile` at an offset from the patch's first node.
#[inline(always)]
fn fetch_sides(
    batches: &mut [VertexBatch],
    centre: impl Fn(usize, usize) -> PackedSteps,
    rank: u32,
    tile: &Tile,
    node: impl Fn(usize) -> TileNode,
) {
    for (i, batch) in batches.iter_mut().enumerate() {
        for member in 0..4 {
            let centre = centre(i, member);
            let at = tile.offset(steps(centre) >> (rank + 1));
            let (own, east, south) = (node(at), node(at + 1), node(at + tile.stride));
            for (side, vertex) in [own.west, south.north, east.west, own.north].into_iter().enumerate() {
                batch.set(4 * member + side, moved(centre, SIDES[side], rank), vertex);
            }
        }
    }
}

/// As [`fetch_sides`], for the centres of the nodes' children, which are in `finer`.
#[inline(always)]
fn fetch_children(
    batches: &mut [VertexBatch],
    centre: impl Fn(usize, usize) -> PackedSteps,
    rank: u32,
    finer: &Tile,
    node: impl Fn(usize) -> TileNode,
) {
    for (i, batch) in batches.iter_mut().enumerate() {
        for member in 0..4 {
            let centre = centre(i, member);
            let at = finer.offset(steps(centre) >> (rank + 1) << 1_u32);
            for (corner, quadrant) in QUADRANTS.into_iter().enumerate() {
                let vertex = node(at + finer.offset(quadrant)).centre;
                batch.set(4 * member + corner, moved(centre, CORNERS[corner], rank - 1), vertex);
            }
        }
    }
}

impl MeshingScratch {
    /// Puts each block's triangles side by side, and is ready for the next patch.
    fn gather(&mut self, terrain: &Terrain, edges: &EdgeRule, tile: TileId, top: u32, vertex_count: u16) -> Patch {
        let last = terrain.grid.size - 1;
        let sample = |steps: UVec2| tile.origin() + (steps << tile.level);
        let listed = &self.vertices[..vertex_count.into()];
        listed.iter().for_each(|vertex| self.indices[usize::from(vertex.place())] = 0);
        let vertices: Box<[_]> = listed.iter().map(|vertex| vertex.unpacked()).collect();
        let has_void = vertices.iter().fold(false, |any, vertex| any | vertex.height.is_nan());
        let height = |index: u16| self.vertices[usize::from(index)].unpacked().height;

        let mut triangles = Vec::with_capacity(self.ends.as_flattened().iter().copied().max().unwrap_or(0).into());
        let (mut blocks, mut starts) = (Vec::new(), self.ranks.map(|[_, start, _]| usize::from(start)));
        for rank in (top.min(BLOCK_RANK)..=top).rev() {
            let [first, _, count] = self.ranks[rank as usize].map(usize::from);
            blocks.reserve_exact(count);
            let masked =
                (edges.method == EdgeMethod::Masked && count > 0).then(|| first_node(terrain, tile, tile.level + rank));
            for centre in self.vertices[first..][..count].iter().map(|centre| centre.place()) {
                let first = triangles.len();
                let finest = if rank > BLOCK_RANK { rank } else { 0 };
                for rank in (finest as usize..rank as usize + 1).rev() {
                    let end = starts[rank].max(self.ends[rank][square(centre)].into());
                    triangles.extend_from_slice(&self.triangles[std::mem::replace(&mut starts[rank], end)..end]);
                }
                let mark = masked.as_ref().map_or(Mark::GROUND, |(start, nodes)| {
                    nodes.marks_at(start + nodes.offset(steps(centre) >> (rank + 1))).centre
                });
                let is_masked = mark.is_near_edge(edges.voids);
                if mark.is_hidden(edges.voids) && !is_masked {
                    triangles.truncate(first);
                }
                let whole = triangles.len();
                let Range { start: low, end: high } = heights(&triangles[first..], height);
                if has_void || is_masked {
                    let is_beyond = |corner: u16| sample(steps(self.vertices[usize::from(corner)].place())).cmpge(last);
                    let is_unseen = |&mut [a, b, c]: &mut [u16; 3]| {
                        (height(a) + height(b) + height(c)).is_nan()
                            || (is_beyond(a) & is_beyond(b) & is_beyond(c)).any()
                    };
                    triangles.extract_if(first.., is_unseen).for_each(drop);
                }
                let [from, to] = [steps(centre) - (1 << rank), steps(centre) + (1 << rank)]
                    .map(|steps| sample(steps).min(last).as_vec2());
                blocks.extend((low <= high).then_some(Block {
                    triangles: first as u16..triangles.len() as u16,
                    bounds: Aabb { min: Vec3::new(from.x, low, from.y), max: Vec3::new(to.x, high, to.y) },
                    cover: match rank {
                        _ if is_masked || triangles.len() < whole => Cover::Holed,
                        ..=BLOCK_RANK => Cover::Whole,
                        _ => Cover::Shared,
                    },
                }));
            }
        }
        let bounds = Aabb::union_of(blocks.iter().map(|block| block.bounds));
        Patch { tile, vertices, triangles: triangles.into(), blocks: blocks.into(), bounds }
    }
}

/// From the lowest corner to the highest, with voids passed over.
fn heights(triangles: &[[u16; 3]], height: impl Fn(u16) -> f32) -> Range<f32> {
    let (mut low, mut high) = ([f32::INFINITY; 3], [f32::NEG_INFINITY; 3]);
    for corners in triangles {
        for (i, &corner) in corners.iter().enumerate() {
            (low[i], high[i]) = (smaller(low[i], height(corner)), larger(high[i], height(corner)));
        }
    }
    Vec3::from(low).min_element()..Vec3::from(high).max_element()
}
