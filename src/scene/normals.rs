//! Normals for vertices that have none.
//!
//! The faces around a vertex gather into fans of similar direction, and each further fan gets a copy of the
//! vertex. So a scan looks smooth and a box keeps its edges, with no adjacency. Which fan a face joins can't be
//! predicted, so four are tested at once, in place of a search that branches.
//!
//! The vertices are taken in batches, each with the blocks of triangles that reach it. So threads share nothing, and
//! the fans stay in the cache.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use glam::{Vec3, Vec3A, Vec4};
use rayon::prelude::*;
use smallvec::SmallVec;

use super::{Mesh, Normal, Objects, Scene, Vertex};

/// Bounds the search at a vertex where very many faces meet.
const OVERFLOWS_TRIED: usize = 4;
/// Of a face's cross product. The tests of smaller ones would underflow.
const LEAST_LENGTH_SQUARED: f32 = 1e-34;
const BATCH_VERTICES: usize = 1 << 14;
const BLOCK_TRIANGLES: usize = 1 << 9;
/// Where vertices are in no order, batches grow until a block is read for no more than this many, on average.
const MOST_READINGS: usize = 6;
/// A crease of less than this, in radians, asks for flat shading.
const FLAT_CREASE: f32 = 0.02;
/// From this many triangles, flat shading is left to the renderer, and these are the normals' creases.
const FACETED_TRIANGLES: usize = 250_000;
const FACETED_CREASE: f32 = 35_f32.to_radians();

/// Up to four fans, one a lane, each as the sum of its faces' normals weighted by area. The unused lanes come last.
#[derive(Clone, Copy, Default)]
struct Fans {
    x: Vec4,
    y: Vec4,
    z: Vec4,
}

impl Fans {
    #[inline(always)]
    fn lengths_squared(&self) -> Vec4 {
        self.x * self.x + self.y * self.y + self.z * self.z
    }

    /// A bit for each lane that holds a fan.
    #[inline(always)]
    fn used(&self) -> u32 {
        self.lengths_squared().cmpgt(Vec4::ZERO).bitmask()
    }

    /// A bit for each lane that is unused, or within the crease angle of `unit`.
    #[inline(always)]
    fn fitting(&self, unit: Vec3A, cosine_squared: f32) -> u32 {
        let dot = self.x * unit.x + self.y * unit.y + self.z * unit.z;
        (!(dot * dot.abs()).cmplt(self.lengths_squared() * cosine_squared)).bitmask()
    }

    #[inline(always)]
    fn add(&mut self, lane: u32, face: Vec3A) {
        static ONLY: [Vec4; 4] = Vec4::AXES;
        let only = ONLY[lane as usize % 4];
        (self.x, self.y, self.z) = (self.x + only * face.x, self.y + only * face.y, self.z + only * face.z);
    }

    #[inline(always)]
    fn sum(&self, lane: usize) -> Vec3A {
        Vec3A::new(self.x[lane], self.y[lane], self.z[lane])
    }
}

/// Vertices at one point that differ only in their uvs or materials. Normals are smoothed across them.
type VertexSeam = SmallVec<[u32; 4]>;

impl Mesh {
    /// Smooths across faces that differ by less than `crease`, in radians. One above a right angle counts as that.
    /// Says whether any normal was missing.
    pub fn fill_normals(&mut self, crease: f32) -> bool {
        let is_needed = self.lacks_normals();
        if is_needed {
            self.smooth(crease, &[], false);
        }
        is_needed
    }

    pub(crate) fn lacks_normals(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.normal == Normal::MISSING)
    }

    /// A vertex keeps its first fan, and copies at the end of the list take the others.
    fn smooth(&mut self, crease: f32, seams: &[VertexSeam], is_faceted: bool) {
        let blocks: Vec<_> = self.triangles.par_chunks(BLOCK_TRIANGLES).with_min_len(32).map(index_range).collect();
        let size = batch_size(&blocks, self.vertices.len());
        // Fans are compared by squared cosines, which would take an obtuse angle for its supplement.
        let cosine_squared = crease.min(FRAC_PI_2).cos().powi(2);
        let tables = self.vertices.par_chunks(size).enumerate().map(|(batch, own)| {
            FanTable::gather(self, batch * size..batch * size + own.len(), &blocks, cosine_squared)
        });
        let finish = |table: FanTable| table.finish(is_faceted);
        let batches: Vec<_> = if seams.is_empty() {
            tables.map(finish).collect()
        } else {
            let mut tables: Vec<_> = tables.collect();
            seams.iter().for_each(|seam| weld(&mut tables, size, seam));
            tables.into_par_iter().map(finish).collect()
        };

        self.vertices.par_chunks_mut(size).zip(&batches).for_each(|(vertices, batch)| {
            for (vertex, &normal) in vertices.iter_mut().zip(&batch.normals) {
                vertex.normal = if vertex.normal == Normal::MISSING { normal } else { vertex.normal };
            }
        });
        self.vertices.reserve_exact(batches.iter().map(|batch| batch.copies.len()).sum());
        for batch in batches {
            let first = self.vertices.len() as u32;
            for (original, normal) in batch.copies {
                self.vertices.push(Vertex { normal, ..self.vertices[original as usize] });
            }
            for (corner, copy) in batch.moves {
                self.triangles.as_flattened_mut()[corner as usize] = first + copy;
            }
        }
    }
}

impl Scene {
    /// As [`Self::new`] after [`Mesh::fill_normals`]. A large flat-shaded mesh gets [faceted](Normal::is_faceted)
    /// normals, in a sixth of the vertices.
    pub(crate) fn smoothed(mut mesh: Mesh, crease: f32, seams: &[VertexSeam], objects: Objects) -> Self {
        let is_faceted = crease < FLAT_CREASE && mesh.triangles.len() >= FACETED_TRIANGLES;
        mesh.smooth(if is_faceted { FACETED_CREASE } else { crease }, seams, is_faceted);
        Self::of_objects(mesh, objects)
    }
}

/// From the lowest vertex that some triangles use to the highest.
#[multiversion::multiversion(targets = "simd")]
fn index_range(triangles: &[[u32; 3]]) -> Range<usize> {
    let widen = |(low, high): (u32, u32), &index: &u32| (low.min(index), high.max(index));
    let (low, high) = triangles.as_flattened().iter().fold((u32::MAX, 0), widen);
    low as usize..high as usize + 1
}

fn batch_size(blocks: &[Range<usize>], vertices: usize) -> usize {
    let spanned: usize = blocks.iter().map(|block| block.len().min(vertices)).sum();
    (spanned / (MOST_READINGS * blocks.len()).max(1)).max(BATCH_VERTICES)
}

/// Adds each fan to one that it fits at each of the seam's other vertices.
fn weld(tables: &mut [FanTable], batch_size: usize, seam: &VertexSeam) {
    let place = |vertex: u32| (vertex as usize / batch_size, vertex as usize % batch_size);
    let before: SmallVec<[_; 8]> = seam.iter().map(|&i| (i, tables[place(i).0].fans[place(i).1])).collect();
    for (source, fans) in &before {
        for sum in (0..fans.used().count_ones() as usize).map(|lane| fans.sum(lane)) {
            let unit = sum.normalize_or_zero();
            for (target, own) in before.iter().filter(|(target, _)| target != source) {
                let (batch, index) = place(*target);
                let fitting = own.fitting(unit, tables[batch].cosine_squared) & own.used();
                if fitting != 0 {
                    tables[batch].fans[index].add(fitting.trailing_zeros(), sum);
                }
            }
        }
    }
}

/// The fans of a batch of vertices.
struct FanTable {
    vertices: Range<usize>,
    cosine_squared: f32,
    /// For each vertex, and then for each overflow that holds more of a vertex's fans.
    fans: Vec<Fans>,
    /// For each of those, the vertex's next overflow, or 0.
    next: Vec<u32>,
    /// The vertex that each overflow belongs to.
    owners: Vec<u32>,
    /// Each corner that is not in its vertex's first fan, and its fan: an index of `fans` × 4 + a lane.
    moves: Vec<(u32, u32)>,
}

/// What a batch of vertices is to become.
struct BatchNormals {
    normals: Vec<Normal>,
    /// The vertex that each is made from, and its normal.
    copies: Vec<(u32, Normal)>,
    /// A corner, and the copy that it is to use.
    moves: Vec<(u32, u32)>,
}

impl FanTable {
    fn gather(mesh: &Mesh, vertices: Range<usize>, blocks: &[Range<usize>], cosine_squared: f32) -> Self {
        let (fans, next) = (vec![Fans::default(); vertices.len()], vec![0; vertices.len()]);
        let mut table = Self { vertices, cosine_squared, fans, next, owners: Vec::new(), moves: Vec::new() };
        for (block, (triangles, used)) in mesh.triangles.chunks(BLOCK_TRIANGLES).zip(blocks).enumerate() {
            if used.start < table.vertices.end && table.vertices.start < used.end {
                for (number, &triangle) in (block * BLOCK_TRIANGLES..).zip(triangles) {
                    table.add_face(&mesh.vertices, number, triangle);
                }
            }
        }
        table
    }

    /// Adds a face to a fan at each of its corners that is in the batch, unless it has no area.
    #[inline(always)]
    fn add_face(&mut self, vertices: &[Vertex], number: usize, [a, b, c]: [u32; 3]) {
        let own = [a, b, c].map(|index| (index as usize).wrapping_sub(self.vertices.start));
        if own[0].min(own[1]).min(own[2]) >= self.vertices.len() {
            return;
        }
        let vertex = |index: u32| vertices.get(index as usize);
        let (Some(a), Some(b), Some(c)) = (vertex(a), vertex(b), vertex(c)) else { return };
        let position = |vertex: &Vertex| vertex.position.to_vec3a();
        let face = (position(b) - position(a)).cross(position(c) - position(a));
        let length_squared = face.length_squared();
        if !(LEAST_LENGTH_SQUARED..f32::MAX).contains(&length_squared) {
            return;
        }
        let unit = face / length_squared.sqrt();
        for (corner, normal) in [a.normal, b.normal, c.normal].into_iter().enumerate() {
            let vertex = own[corner];
            if vertex < self.vertices.len() && normal == Normal::MISSING {
                let (holder, fitting) = match self.fans[vertex].fitting(unit, self.cosine_squared) {
                    0 => self.overflow_with_room(vertex, unit),
                    fitting => (vertex, fitting),
                };
                // A branch here lets the usual case go on before the test's result is known.
                if holder == vertex && fitting & 1 != 0 {
                    self.fans[vertex].add(0, face);
                } else {
                    self.fans[holder].add(fitting.trailing_zeros(), face);
                    self.moves.push(((3 * number + corner) as u32, 4 * holder as u32 + fitting.trailing_zeros()));
                }
            }
        }
    }

    /// An overflow of a vertex whose own fans don't fit `unit`, and the lanes there that do.
    #[inline(never)]
    fn overflow_with_room(&mut self, vertex: usize, unit: Vec3A) -> (usize, u32) {
        let chain = std::iter::successors(Some(self.next[vertex] as usize), |&last| Some(self.next[last] as usize));
        let chain = chain.take_while(|&overflow| overflow != 0).take(OVERFLOWS_TRIED);
        let mut tested = chain.map(|overflow| (overflow, self.fans[overflow].fitting(unit, self.cosine_squared)));
        tested.find(|&(_, fitting)| fitting != 0).unwrap_or_else(|| {
            let overflow = self.fans.len();
            let older = std::mem::replace(&mut self.next[vertex], overflow as u32);
            self.next.push(older);
            self.fans.push(Fans::default());
            self.owners.push((self.vertices.start + vertex) as u32);
            (overflow, 1)
        })
    }

    fn finish(self, is_faceted: bool) -> BatchNormals {
        let Self { vertices, fans, next: mut first_copies, owners, mut moves, .. } = self;
        let (mut normals, mut copies) = (Vec::with_capacity(vertices.len()), Vec::new());
        let owners = (vertices.start as u32..vertices.end as u32).chain(owners);
        for (index, (fans, owner)) in fans.iter().zip(owners).enumerate() {
            let (four, used) = (Normal::four([fans.x, fans.y, fans.z]), fans.used());
            let kept = u32::from(index < vertices.len());
            if kept == 1 {
                normals.push(if used == 0 { Normal::new(Vec3::Y) } else { four[0] }.with_facets(is_faceted));
            }
            first_copies[index] = (copies.len() as u32).wrapping_sub(kept);
            for lane in kept..=(used | 1).ilog2() {
                copies.push((owner, four[lane as usize].with_facets(is_faceted)));
            }
        }
        for (_, fan) in &mut moves {
            *fan = first_copies[*fan as usize / 4].wrapping_add(*fan % 4);
        }
        BatchNormals { normals, copies, moves }
    }
}
