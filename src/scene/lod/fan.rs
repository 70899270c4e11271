//! What collapsing a vertex onto each of its neighbours would do to the triangles around it, worked out in lanes.
//!
//! Positions here are relative to that vertex.

use glam::Vec3;

use super::facets::{Vectors, bits};
use super::submesh::Witnesses;
use crate::geometry::lanes::{larger, smaller};

/// How many neighbours, or witnesses, are taken at once.
pub(super) const WIDTH: usize = 8;
/// A vertex with more triangles than this waits until its neighbours have collapsed.
pub(super) const MOST_BLADES: usize = 32;
/// Each triangle's, the middle of each edge, and the vertex's own.
pub(super) const MOST_WITNESSES: usize = ((Witnesses::MOST + 1) * MOST_BLADES + 1).next_multiple_of(WIDTH);
/// A triangle is folded over if it turns by more than the angle with this cosine.
const LEAST_COSINE: f32 = 0.6;
/// It has no area if the squared sine of its angle at the neighbour is less than this.
const LEAST_SINE_SQUARED: f32 = 1e-10;

/// The low bits of a squared distance that hold a blade's index and a side instead.
const LABEL_BITS: u32 = 2 * MOST_BLADES as u32 - 1;

type Floats = [f32; WIDTH];

/// One of the triangles around the vertex.
#[derive(Clone, Copy)]
pub(super) struct Blade {
    /// Its corner at the vertex: a triangle's index × 3, plus 0, 1 or 2.
    pub corner: u32,
    /// The points at its other two corners, in order, and their positions.
    pub rim: [u32; 2],
    pub ends: [Vec3; 2],
}

impl Blade {
    /// Whether it is left after a collapse onto this neighbour.
    #[inline(always)]
    pub fn survives(&self, neighbour: u32) -> bool {
        (neighbour != self.rim[0]) & (neighbour != self.rim[1])
    }
}

/// A blade as it would be with its corner at each neighbour: the plane of its face, and one through each edge.
/// Where it would have no area, they are NaN.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct BladePlanes {
    normals: [Vectors<WIDTH>; 4],
    offsets: [Floats; 4],
}

impl BladePlanes {
    /// The height over the face, and the squared distance. That is a little short beyond a sharp corner.
    #[inline(always)]
    fn measure(&self, lane: usize, point: Vec3) -> (f32, f32) {
        let over = |plane: usize| self.normals[plane].get(lane).dot(point) - self.offsets[plane][lane];
        let (height, outside) = (over(0), larger(larger(larger(0.0, over(1)), over(2)), over(3)));
        (height, height * height + outside * outside)
    }
}

/// For each neighbour, what can be told before the witnesses are tested.
pub(super) struct Prospects {
    /// The squared distance from one point to the triangles that would be left. `f32::MAX` if there would be none.
    pub gaps: Floats,
    /// The squared length of the longest edge that would be made.
    pub longest: Floats,
    /// Not 0 if a triangle would fold over.
    pub folds: [u32; WIDTH],
    /// Not 0 if a triangle would be left with no area.
    pub flattens: [u32; WIDTH],
}

/// Points that the triangles must stay near, and where each lies over them.
#[derive(Clone, Copy, bytemuck::Zeroable)]
struct WitnessBatch {
    points: Vectors<WIDTH>,
    /// The bits of the squared distance to the nearest blade, the lowest of which say instead which blade that is,
    /// and whether the point is behind it. They are in the order of the distances, so one minimum finds all three.
    nearest: [u32; WIDTH],
}

pub(super) struct Fan {
    pub blades: Vec<Blade>,
    planes: Box<[BladePlanes; MOST_BLADES]>,
    batches: Box<[WitnessBatch; MOST_WITNESSES / WIDTH]>,
    witnesses: usize,
}

impl Fan {
    pub fn new() -> Self {
        Self { blades: Vec::new(), planes: bytemuck::zeroed_box(), batches: bytemuck::zeroed_box(), witnesses: 0 }
    }

    /// Of collapses onto these `neighbours`, at these `positions`. Their gaps are those of `witness`.
    #[inline(always)]
    pub fn prospects(&mut self, neighbours: &[u32; WIDTH], positions: &Vectors<WIDTH>, witness: Vec3) -> Prospects {
        let mut found =
            Prospects { gaps: [f32::MAX; WIDTH], longest: [0.0; WIDTH], folds: [0; WIDTH], flattens: [0; WIDTH] };
        for (&blade, planes) in self.blades.iter().zip(self.planes.iter_mut()) {
            let [a, b] = blade.ends;
            let (before, across) = (a.cross(b), b - a);
            let (least_dot, per_across) = (LEAST_COSINE * before.length(), across.length_recip());
            for (lane, &neighbour) in neighbours.iter().enumerate() {
                let (to_a, to_b) = (a - positions.get(lane), b - positions.get(lane));
                let (face, squares) = (to_a.cross(to_b), [to_a.length_squared(), to_b.length_squared()]);
                let normal = face * face.length_recip();
                let sides = [
                    (normal, a),
                    (to_a.cross(normal) * squares[0].sqrt().recip(), a),
                    (across.cross(normal) * per_across, a),
                    (normal.cross(to_b) * squares[1].sqrt().recip(), b),
                ];
                for (plane, (normal, through)) in sides.into_iter().enumerate() {
                    planes.normals[plane].set(lane, normal);
                    planes.offsets[plane][lane] = normal.dot(through);
                }
                let is_flat = face.length_squared() <= LEAST_SINE_SQUARED * squares[0] * squares[1];
                found.gaps[lane] = smaller(found.gaps[lane], planes.measure(lane, witness).1);
                found.longest[lane] = larger(found.longest[lane], larger(squares[0], squares[1]));
                found.folds[lane] |= u32::from(normal.dot(before) < least_dot);
                found.flattens[lane] |= u32::from(blade.survives(neighbour) & is_flat);
            }
        }
        found
    }

    pub fn clear_witnesses(&mut self) {
        self.witnesses = 0;
    }

    #[inline(always)]
    pub fn add_witness(&mut self, point: Vec3) {
        self.batches[self.witnesses / WIDTH].points.set(self.witnesses % WIDTH, point);
        self.witnesses += 1;
    }

    pub fn witness_count(&self) -> usize {
        self.witnesses
    }

    /// The largest squared distance from a witness to the triangles, after a collapse onto the neighbour in `lane`.
    /// It stops early once that passes `limit`.
    #[inline(always)]
    pub fn largest_gap(&mut self, lane: usize, neighbour: u32, limit: f32) -> f32 {
        let mut survivors = 0;
        for (index, blade) in self.blades.iter().enumerate() {
            survivors |= u32::from(blade.survives(neighbour)) << index;
        }
        let mut largest = 0;
        for (start, batch) in (0..self.witnesses).step_by(WIDTH).zip(self.batches.iter_mut()) {
            let mut nearest = [f32::MAX.to_bits() & !LABEL_BITS; WIDTH];
            for blade in bits(survivors) {
                let planes = &self.planes[blade % MOST_BLADES];
                for (i, nearest) in nearest.iter_mut().enumerate() {
                    let (height, gap) = planes.measure(lane % WIDTH, batch.points.get(i));
                    *nearest =
                        (*nearest).min(gap.to_bits() & !LABEL_BITS | (blade as u32) << 1 | height.to_bits() >> 31);
                }
            }
            batch.nearest = nearest;
            let count = (self.witnesses - start) as u32;
            for (i, nearest) in (0..).zip(nearest) {
                largest = largest.max(if i < count { nearest & !LABEL_BITS } else { 0 });
            }
            if f32::from_bits(largest) > limit {
                break;
            }
        }
        f32::from_bits(largest)
    }

    /// As [`Self::largest_gap`] last found it: its position, its nearest blade, and a number that rises with its
    /// height over that blade.
    #[inline(always)]
    pub fn witness(&self, index: usize) -> (Vec3, usize, i32) {
        let (batch, lane) = (&self.batches[index / WIDTH], index % WIDTH);
        let nearest = batch.nearest[lane];
        (batch.points.get(lane), (nearest & LABEL_BITS) as usize >> 1, nearest as i32 ^ -(nearest as i32 & 1))
    }

    /// Which of a blade's edges a point is nearest to, after a collapse onto the neighbour in `lane`.
    #[inline(always)]
    pub fn nearest_edge(&self, blade: usize, lane: usize, point: Vec3) -> usize {
        let planes = &self.planes[blade];
        let over = |plane: usize| planes.normals[plane].get(lane).dot(point) - planes.offsets[plane][lane];
        let [a, b, c] = [over(1), over(2), over(3)];
        if c > larger(a, b) { 2 } else { usize::from(b > a) }
    }
}
