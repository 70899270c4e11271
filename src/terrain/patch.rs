//! Meshes one tile's square: the nodes of its own level and of the six above it.
//!
//! A node draws whatever its children do not cover. Nodes are visited level by level, and every
//! result is written whether it is wanted or not, with only the count depending on the tests. That
//! leaves no branch to mispredict, and lets the loads of many nodes overlap.

use std::cell::RefCell;

use glam::{IVec2, UVec2, Vec3, ivec2};

use super::bounds::{Vertex, larger, smaller};
use super::detail::{Cause, EyeCell, Judge, centre_margin, side_margin};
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
    /// In (column, height, row).
    pub bounds: Aabb,
}

impl Patch {
    pub fn sample(&self, vertex: PatchVertex) -> UVec2 {
        self.tile.origin() + (UVec2::from(vertex.steps.map(u32::from)) << self.tile.level)
    }

    /// Bytes held.
    pub fn memory(&self) -> usize {
        size_of_val(&*self.vertices) + size_of_val(&*self.triangles)
    }

    pub(super) fn has_same_mesh(&self, other: &Self) -> bool {
        let bytes = |patch| bytemuck::cast_slice::<PatchVertex, u8>(patch);
        self.triangles == other.triangles && bytes(&self.vertices) == bytes(&other.vertices)
    }
}

/// Directions from a centre, counter-clockwise from the north-west. Side `i` follows corner `i`.
const CORNERS: [IVec2; 4] = [ivec2(-1, -1), ivec2(-1, 1), ivec2(1, 1), ivec2(1, -1)];
const SIDES: [IVec2; 4] = [ivec2(-1, 0), ivec2(0, 1), ivec2(1, 0), ivec2(0, -1)];

/// A node whose centre is on.
#[derive(Clone, Copy, Default)]
struct Active {
    /// Indices of vertices.
    corners: [u16; 4],
    centre: u16,
    /// The centre's.
    steps: [u8; 2],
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

    fn first(&mut self, count: u16) -> &mut [T] {
        &mut self.0[..usize::from(count)]
    }
}

struct Scratch {
    vertices: Slots<PatchVertex>,
    triangles: Slots<[u16; 3]>,
    queue: Slots<Active>,
    /// The index of the side vertex at each pair of steps, or 0, which is a corner's.
    shared: Slots<u16>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::new(Scratch {
        vertices: Slots::new(bytemuck::Zeroable::zeroed()),
        triangles: Slots::new([0; 3]),
        queue: Slots::new(Active::default()),
        shared: Slots::new(0),
    });
}

/// The patch of `tile` less the quadrants that are `handed_down` to finer patches, and the cell in
/// which the eye can move without changing it.
pub(super) fn build(terrain: &Terrain, judge: &Judge, tile: TileId, handed_down: [bool; 4]) -> (Patch, EyeCell) {
    SCRATCH.with_borrow_mut(|scratch| {
        let (vertex_count, triangle_count, steadiness) = descend(terrain, judge, tile, handed_down, scratch);
        let vertices: Box<[PatchVertex]> = (&*scratch.vertices.first(vertex_count)).into();
        let (mut low, mut high, mut has_void) = (f32::INFINITY, f32::NEG_INFINITY, false);
        for &PatchVertex { steps, height, .. } in &vertices {
            scratch.shared.0[usize::from(u16::from_le_bytes(steps))] = 0;
            (low, high) = (smaller(low, height), larger(high, height));
            has_void |= height.is_nan();
        }
        let triangles = &*scratch.triangles.first(triangle_count);
        let is_ground = |corners: &[u16; 3]| corners.iter().all(|&i| !vertices[usize::from(i)].height.is_nan());
        let triangles = if has_void { triangles.iter().copied().filter(is_ground).collect() } else { triangles.into() };
        let (first, last) =
            (tile.origin().as_vec2(), (tile.origin() + tile.samples()).min(terrain.grid.size - 1).as_vec2());
        let bounds = Aabb { min: Vec3::new(first.x, low, first.y), max: Vec3::new(last.x, high, last.y) };
        (Patch { tile, vertices, triangles, bounds }, judge.steady_cell(steadiness))
    })
}

/// Returns the counts of vertices and triangles, and the least steadiness of any verdict.
#[multiversion::multiversion(targets = "simd")]
fn descend(terrain: &Terrain, judge: &Judge, id: TileId, handed_down: [bool; 4], out: &mut Scratch) -> (u16, u16, f32) {
    let (mut vertex_count, mut triangle_count, mut queued, mut steadiness) = (0, 0, 0, f32::INFINITY);
    let (origin, last) = (id.origin(), terrain.grid.size - 1);
    let sample = |steps: IVec2| origin + (steps.as_uvec2() << id.level);
    let pack = |steps: IVec2| [steps.x as u8, steps.y as u8];
    let mut test = |vertex: Vertex, level, steps: IVec2, margin| {
        let verdict = judge.test(vertex.span(), level, sample(steps), margin);
        steadiness = smaller(steadiness, verdict.steadiness);
        (verdict.on, PatchVertex { steps: pack(steps), cause: verdict.cause as u16, height: vertex.height })
    };

    let top = (id.level + TILE_DEPTH).min(terrain.grid.depth() - 1);
    let middle = IVec2::splat(1 << (top - id.level));
    let [centre, corners @ ..] = [IVec2::ZERO, CORNERS[0], CORNERS[1], CORNERS[2], CORNERS[3]].map(|towards| {
        let steps = middle + towards * middle;
        let vertex =
            PatchVertex { steps: pack(steps), cause: Cause::Forced as u16, height: terrain.height(sample(steps)) };
        out.vertices.push_if(true, &mut vertex_count, vertex)
    });
    out.queue.push_if(true, &mut queued, Active { corners, centre, steps: pack(middle) });

    let mut visited = 0;
    for level in (id.level..=top).rev() {
        let half = 1 << (level - id.level);
        let tile = terrain.tile(id.ancestor(level));
        let child_tile = (level > id.level).then(|| terrain.tile(id.ancestor(level - 1)));
        let handed_down = if level == top { handed_down } else { [false; 4] };
        for node in std::mem::replace(&mut visited, queued)..queued {
            let Active { corners, centre, steps } = out.queue.0[usize::from(node)];
            let steps = ivec2(steps[0].into(), steps[1].into());
            let index = sample(steps) >> (level + 1);
            let i = tile.offset(index % TILE_NODES);
            let stored =
                [tile.nodes[i].west, tile.nodes[i + tile.stride].north, tile.nodes[i + 1].west, tile.nodes[i].north];

            let (mut side_on, mut sides) = ([false; 4], [0; 4]);
            for side in 0..4 {
                let (on, vertex) = test(stored[side], level, steps + SIDES[side] * half, side_margin(level));
                let slot = &mut out.shared.0[usize::from(u16::from_le_bytes(vertex.steps))];
                let is_new = on & (*slot == 0);
                *slot |= out.vertices.push_if(is_new, &mut vertex_count, vertex) * u16::from(is_new);
                (side_on[side], sides[side]) = (on, *slot);
            }

            let mut covered = [false; 4];
            if let Some(child_tile) = &child_tile {
                let first_child = child_tile.offset(index * 2 % TILE_NODES);
                let overlaps = sample(steps).cmplt(last);
                for corner in 0..4 {
                    let (before, child) = ((corner + 3) % 4, QUADRANTS[corner]);
                    let stored = child_tile.nodes[first_child + child_tile.offset(child)].centre;
                    let child_steps = steps + CORNERS[corner] * (half / 2);
                    let (on, vertex) = test(stored, level - 1, child_steps, centre_margin(level - 1));
                    let is_real = (overlaps.x | (child.x == 0)) & (overlaps.y | (child.y == 0));
                    covered[corner] = on & is_real & side_on[corner] & side_on[before];

                    let wanted = covered[corner] & !handed_down[corner];
                    let ring = [corners[corner], sides[corner], centre, sides[before]];
                    let active = Active {
                        corners: std::array::from_fn(|i| ring[(i + 4 - corner) % 4]),
                        centre: out.vertices.push_if(wanted, &mut vertex_count, vertex),
                        steps: vertex.steps,
                    };
                    out.queue.push_if(wanted, &mut queued, active);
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
        }
    }
    (vertex_count, triangle_count, steadiness)
}
