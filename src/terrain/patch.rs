//! Meshes one tile's square: the nodes of its own level and of the six above it.
//!
//! A node draws whatever its children do not cover. Nodes are visited breadth first, and every
//! result is written whether it is wanted or not, with only the count depending on the tests. That
//! leaves no branch to mispredict, and lets the loads of many nodes overlap.

use std::cell::RefCell;
use std::ops::Range;

use glam::{DVec2, DVec3, IVec2, UVec2, Vec3, ivec2};

use super::bounds::{larger, smaller};
use super::detail::{CORNERS, Cause, EyeCell, Family, Judge, SIDES};
use super::grid::{QUADRANTS, TILE_DEPTH, TILE_NODES, TileId};
use super::pyramid::Terrain;
use crate::geometry::Aabb;

#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct PatchVertex {
    /// Steps east and south from the tile's origin, each of 2^level samples.
    pub steps: [u8; 2],
    /// A [`Cause`].
    pub cause: u16,
    /// As stored, with no exaggeration.
    pub height: f32,
}

/// A piece of a terrain mesh. Triangles are counter-clockwise from above.
#[derive(Clone, Debug)]
pub struct Patch {
    pub tile: TileId,
    /// Next to a void or the border, some are NaN and unused.
    pub vertices: Box<[PatchVertex]>,
    pub triangles: Box<[[u16; 3]]>,
    /// They share out the triangles, in order.
    pub blocks: Box<[Block]>,
    /// In (column, height, row).
    pub bounds: Aabb,
}

/// A run of a patch's triangles that can be culled by itself: one node's own, or from 16 steps
/// across, all of a node and its descendants.
#[derive(Clone, Debug)]
pub struct Block {
    pub triangles: Range<u16>,
    /// In (column, height, row).
    pub bounds: Aabb,
    pub cover: Cover,
}

/// How a block's triangles fill its square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cover {
    Whole,
    /// Other blocks draw the rest.
    Shared,
    /// Some of it is void, or beyond the border.
    Holed,
}

/// Nodes this many levels above their patch's own are blocks with their descendants.
const BLOCK_RANK: u32 = 3;

impl Patch {
    pub fn sample(&self, vertex: PatchVertex) -> UVec2 {
        self.tile.origin() + (UVec2::from(vertex.steps.map(u32::from)) << self.tile.level)
    }

    /// The height of a block's triangles at a (column, row), if any covers it.
    pub fn height_at(&self, block: &Block, place: DVec2) -> Option<f64> {
        self.triangles[block.triangles.start.into()..block.triangles.end.into()].iter().find_map(|corners| {
            let corners = corners.map(|corner| self.vertices[usize::from(corner)]);
            let [a, b, c] = corners.map(|corner| self.sample(corner).as_dvec2() - place);
            let weights = DVec3::new(c.perp_dot(b), a.perp_dot(c), b.perp_dot(a));
            (weights.min_element() >= 0.0)
                .then(|| weights.dot(corners.map(|corner| corner.height.into()).into()) / weights.element_sum())
        })
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of_val(&*self.vertices) + size_of_val(&*self.triangles) + size_of_val(&*self.blocks)
    }

    pub(super) fn has_same_mesh(&self, other: &Self) -> bool {
        let bytes = |patch| bytemuck::cast_slice::<PatchVertex, u8>(patch);
        self.triangles == other.triangles && bytes(&self.vertices) == bytes(&other.vertices)
    }
}

/// A node whose centre is on.
#[derive(Clone, Copy, Default)]
struct Active {
    /// Indices of vertices.
    corners: [u16; 4],
    centre: u16,
    /// The centre's.
    steps: [u8; 2],
    /// Levels above the patch's own.
    rank: u32,
}

/// A list with room for any `u16` index, which makes bounds checks needless.
struct Slots<T>(Box<[T; 1 << 16]>);

impl<T: Copy> Slots<T> {
    fn new(value: T) -> Self {
        Self(vec![value; 1 << 16].into_boxed_slice().try_into().unwrap_or_else(|_| unreachable!()))
    }

    #[inline(always)]
    fn push_if(&mut self, wanted: bool, count: &mut u16, value: T) -> u16 {
        let index = *count;
        self.0[usize::from(index)] = value;
        *count = index.wrapping_add(wanted.into());
        index
    }
}

struct Scratch {
    vertices: Slots<PatchVertex>,
    triangles: Slots<[u16; 3]>,
    queue: Slots<Active>,
    /// The index of the side vertex at each pair of steps, or 0, which is the root's centre's.
    shared: Slots<u16>,
    /// Each block's node, and where its triangles end.
    blocks: Vec<(Active, u16)>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch {
        vertices: Slots::new(bytemuck::Zeroable::zeroed()),
        triangles: Slots::new([0; 3]),
        queue: Slots::new(Active::default()),
        shared: Slots::new(0),
        blocks: Vec::new(),
    });
}

/// The patch of `tile` less the quadrants that are `handed_down` to finer patches, and the cell in
/// which the eye can move without changing it.
pub(super) fn build(terrain: &Terrain, judge: &Judge, tile: TileId, handed_down: [bool; 4]) -> (Patch, EyeCell) {
    SCRATCH.with_borrow_mut(|scratch| {
        let (vertex_count, steadiness) = descend(terrain, judge, tile, handed_down, scratch);
        let vertices: Box<[PatchVertex]> = scratch.vertices.0[..vertex_count.into()].into();
        let mut has_void = false;
        for vertex in &vertices {
            scratch.shared.0[usize::from(u16::from_le_bytes(vertex.steps))] = 0;
            has_void |= vertex.height.is_nan();
        }

        let height = |index: u16| scratch.vertices.0[usize::from(index)].height;
        let mut triangles = Vec::with_capacity(scratch.blocks.last().map_or(0, |&(_, end)| end.into()));
        let (mut start, mut bounds) = (0, Aabb::EMPTY);
        let blocks = scratch.blocks.drain(..).filter_map(|(node, end)| {
            let (own, first) =
                (&scratch.triangles.0[std::mem::replace(&mut start, end).into()..end.into()], triangles.len());
            if has_void {
                triangles.extend(own.iter().filter(|corners| corners.iter().all(|&corner| !height(corner).is_nan())));
            } else {
                triangles.extend_from_slice(own);
            }
            let (low, high) = own.iter().fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), &[a, b, c]| {
                let (a, b, c) = (height(a), height(b), height(c));
                let (least, most) = (
                    smaller(smaller(smaller(f32::INFINITY, a), b), c),
                    larger(larger(larger(f32::NEG_INFINITY, a), b), c),
                );
                (smaller(low, least), larger(high, most))
            });
            let (centre, half) = (UVec2::from(node.steps.map(u32::from)), 1 << node.rank);
            let [from, to] = [centre - half, centre + half]
                .map(|steps| (tile.origin() + (steps << tile.level)).min(terrain.grid.size - 1).as_vec2());
            let block = Block {
                triangles: first as u16..triangles.len() as u16,
                bounds: Aabb { min: Vec3::new(from.x, low, from.y), max: Vec3::new(to.x, high, to.y) },
                cover: match node.rank {
                    _ if triangles.len() - first < own.len() => Cover::Holed,
                    ..=BLOCK_RANK => Cover::Whole,
                    _ => Cover::Shared,
                },
            };
            bounds = bounds.union(block.bounds);
            (low <= high).then_some(block)
        });
        let blocks = blocks.collect();
        (Patch { tile, vertices, triangles: triangles.into(), blocks, bounds }, judge.steady_cell(steadiness))
    })
}

/// Returns the count of vertices, and the least steadiness of any verdict.
#[multiversion::multiversion(targets = "simd")]
fn descend(terrain: &Terrain, judge: &Judge, id: TileId, handed_down: [bool; 4], out: &mut Scratch) -> (u16, f32) {
    let (mut vertex_count, mut triangle_count, mut queued) = (0, 0, 0);
    let (origin, last, mut steadiness) = (id.origin(), terrain.grid.size - 1, [f32::INFINITY; 8]);
    let sample = |steps: IVec2| origin + (steps.as_uvec2() << id.level);
    let pack = |steps: IVec2| [steps.x as u8, steps.y as u8];

    let top = TILE_DEPTH.min(terrain.grid.depth() - 1 - id.level);
    let tiles: Vec<_> = (0..=top).map(|rank| terrain.tile(id.ancestor(id.level + rank))).collect();
    let middle = IVec2::splat(1 << top);
    let [centre, corners @ ..] = [IVec2::ZERO, CORNERS[0], CORNERS[1], CORNERS[2], CORNERS[3]].map(|towards| {
        let steps = middle + towards * middle;
        let vertex =
            PatchVertex { steps: pack(steps), cause: Cause::Forced as u16, height: terrain.height(sample(steps)) };
        out.vertices.push_if(true, &mut vertex_count, vertex)
    });
    out.queue.push_if(true, &mut queued, Active { corners, centre, steps: pack(middle), rank: top });

    // The large nodes come first in the queue. Each block's descendants are queued after them all.
    let mut next_block = 0;
    while next_block < queued {
        let (block, mut next) = (out.queue.0[usize::from(next_block)], queued);
        let mut node = block;
        next_block += 1;
        let large_end = queued;
        loop {
            let Active { corners, centre, steps, rank } = node;
            let (steps, level, half) = (ivec2(steps[0].into(), steps[1].into()), id.level + rank, 1 << rank);
            let (tile, index) = (&tiles[rank as usize], sample(steps) >> (level + 1));
            let i = tile.offset(index % TILE_NODES);
            let (own, east, south) = (&tile.nodes[i], &tile.nodes[i + 1], &tile.nodes[i + tile.stride]);
            let mut family = Family::NONE;
            for (side, vertex) in [own.west, south.north, east.west, own.north].into_iter().enumerate() {
                family.set(side, vertex);
            }
            if let Some(finer) = rank.checked_sub(1).map(|rank| &tiles[rank as usize]) {
                let first = finer.offset(index * 2 % TILE_NODES);
                for (corner, quadrant) in QUADRANTS.into_iter().enumerate() {
                    family.set(4 + corner, finer.nodes[first + finer.offset(quadrant)].centre);
                }
            }
            let verdicts = judge.test_family(&family, level, sample(steps).as_ivec2(), &mut steadiness);
            let vertex = |lane: usize, steps| PatchVertex {
                steps: pack(steps),
                cause: verdicts.causes[lane] as u16,
                height: family.heights[lane],
            };

            let (mut side_on, mut sides) = ([false; 4], [0; 4]);
            for side in 0..4 {
                let (on, vertex) = (verdicts.on[side] != 0, vertex(side, steps + SIDES[side] * half));
                let slot = &mut out.shared.0[usize::from(u16::from_le_bytes(vertex.steps))];
                let is_new = on & (*slot == 0);
                *slot |= out.vertices.push_if(is_new, &mut vertex_count, vertex) * u16::from(is_new);
                (side_on[side], sides[side]) = (on, *slot);
            }

            let mut covered = [false; 4];
            if rank > 0 {
                let overlaps = sample(steps).cmplt(last);
                for corner in 0..4 {
                    let (before, child) = ((corner + 3) % 4, QUADRANTS[corner]);
                    let is_real = (overlaps.x | (child.x == 0)) & (overlaps.y | (child.y == 0));
                    covered[corner] = (verdicts.on[4 + corner] != 0) & is_real & side_on[corner] & side_on[before];

                    let wanted = covered[corner] & !(handed_down[corner] & (rank == top));
                    let vertex = vertex(4 + corner, steps + CORNERS[corner] * (half / 2));
                    let mut ring = [centre; 4];
                    (ring[corner], ring[(corner + 1) % 4], ring[before]) =
                        (corners[corner], sides[corner], sides[before]);
                    let centre = out.vertices.push_if(wanted, &mut vertex_count, vertex);
                    out.queue.push_if(
                        wanted,
                        &mut queued,
                        Active { corners: ring, centre, steps: vertex.steps, rank: rank - 1 },
                    );
                }
            }

            for side in 0..4 {
                let after = (side + 1) % 4;
                let end = std::hint::select_unpredictable(side_on[side], sides[side], corners[after]);
                out.triangles.push_if(!covered[side], &mut triangle_count, [centre, corners[side], end]);
                out.triangles.push_if(
                    side_on[side] & !covered[after],
                    &mut triangle_count,
                    [centre, end, corners[after]],
                );
            }

            if block.rank > BLOCK_RANK || next == queued {
                break;
            }
            node = out.queue.0[usize::from(next)];
            next += 1;
        }
        if block.rank <= BLOCK_RANK {
            queued = large_end;
        }
        out.blocks.push((block, triangle_count));
    }
    (vertex_count, steadiness.into_iter().fold(f32::INFINITY, smaller))
}
