//! Normals for vertices that have none.
//!
//! The faces around a vertex gather into fans of similar direction, and each further fan gets a copy of the
//! vertex. So a scan looks smooth and a box keeps its edges, with no adjacency. Which fan a face joins can't be
//! predicted, so four are tested at once, in place of a search that branches.

use glam::{Vec3, Vec3A, Vec4};
use smallvec::SmallVec;

use super::cluster::Arrangement;
use super::{Mesh, Normal, Scene, Vertex};

/// Bounds the search at a vertex where very many faces meet.
const COPIES_TRIED: usize = 4;
/// Of a face's cross product. The tests of smaller ones would underflow.
const LEAST_LENGTH_SQUARED: f32 = 1e-34;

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
    /// Smooths across faces that differ by less than `crease`, an acute angle in radians.
    /// Says whether any normal was missing.
    pub fn fill_normals(&mut self, crease: f32) -> bool {
        let is_needed = self.lacks_normals();
        if is_needed {
            FanTable::of(self, crease, &[]).apply(self);
        }
        is_needed
    }

    pub(crate) fn lacks_normals(&self) -> bool {
        self.vertices.iter().any(|vertex| vertex.normal == Normal::MISSING)
    }
}

impl Scene {
    /// As [`Self::new`] after [`Mesh::fill_normals`]. Each is mostly one thread's work, so they run side by side.
    pub(crate) fn smoothed(mut mesh: Mesh, crease: f32, seams: &[VertexSeam]) -> Self {
        let (smoothing, arrangement) = rayon::join(|| FanTable::of(&mesh, crease, seams), || Arrangement::of(&mesh));
        smoothing.apply(&mut mesh);
        Self::arranged(mesh, arrangement)
    }
}

/// The fans of a mesh, which is yet to be given their normals.
struct FanTable {
    cosine_squared: f32,
    /// For each vertex, and then for each copy that holds more of a vertex's fans.
    fans: Vec<Fans>,
    /// For each of those, the next such copy, or 0.
    next: Vec<u32>,
    /// The vertex that each copy is made from.
    originals: Vec<u32>,
    /// The corners whose fans are at a copy, and that copy.
    moves: Vec<(usize, u32)>,
    /// For each corner of each triangle, its fan.
    lanes: Vec<[u8; 3]>,
}

impl FanTable {
    fn of(Mesh { vertices, triangles, .. }: &Mesh, crease: f32, seams: &[VertexSeam]) -> Self {
        let (cosine_squared, next) = (crease.cos().powi(2), vec![0; vertices.len()]);
        let mut fans = Vec::with_capacity(vertices.len() + vertices.len() / 4);
        fans.resize(vertices.len(), Fans::default());
        let mut this = Self { cosine_squared, fans, next, originals: vec![], moves: vec![], lanes: vec![] };
        let gather = |(number, &triangle)| this.gather(vertices, number, triangle).unwrap_or_default();
        this.lanes = triangles.iter().enumerate().map(gather).collect();
        seams.iter().for_each(|seam| this.weld(seam));
        this
    }

    /// Adds a face to a fan at each of its corners, unless it has no area.
    #[inline(always)]
    fn gather(&mut self, vertices: &[Vertex], number: usize, triangle: [u32; 3]) -> Option<[u8; 3]> {
        let corner = |i: usize| vertices.get(triangle[i] as usize);
        let corners = [corner(0)?, corner(1)?, corner(2)?];
        let [a, b, c] = corners.map(|vertex| vertex.position.to_vec3a());
        let face = (b - a).cross(c - a);
        let length_squared = Some(face.length_squared()).filter(|it| (LEAST_LENGTH_SQUARED..f32::MAX).contains(it))?;
        let (unit, mut lanes) = (face / length_squared.sqrt(), [0; 3]);
        for (i, mut vertex) in triangle.into_iter().enumerate() {
            if corners[i].normal == Normal::MISSING {
                let mut fitting = self.fans[vertex as usize].fitting(unit, self.cosine_squared);
                if fitting == 0 {
                    (vertex, fitting) = self.copy_with_room(vertex as usize, unit);
                    self.moves.push((3 * number + i, vertex));
                }
                self.fans[vertex as usize].add(fitting.trailing_zeros(), face);
                lanes[i] = fitting.trailing_zeros() as u8;
            }
        }
        Some(lanes)
    }

    /// A copy of a vertex whose own fans don't fit `unit`, and the lanes there that do.
    #[inline(never)]
    fn copy_with_room(&mut self, vertex: usize, unit: Vec3A) -> (u32, u32) {
        let copies = std::iter::successors(Some(self.next[vertex]), |&copy| Some(self.next[copy as usize]));
        let copies = copies.take_while(|&copy| copy != 0).take(COPIES_TRIED);
        let mut tested = copies.map(|copy| (copy, self.fans[copy as usize].fitting(unit, self.cosine_squared)));
        tested.find(|&(_, fitting)| fitting != 0).unwrap_or_else(|| {
            let copy = self.fans.len() as u32;
            let older = std::mem::replace(&mut self.next[vertex], copy);
            self.next.push(older);
            self.fans.push(Fans::default());
            self.originals.push(vertex as u32);
            (copy, 1)
        })
    }

    /// Adds each fan to one that it fits at each of the seam's other vertices.
    fn weld(&mut self, seam: &VertexSeam) {
        let before: SmallVec<[_; 8]> = seam.iter().map(|&i| (i, self.fans[i as usize])).collect();
        for (source, fans) in &before {
            for sum in (0..fans.used().count_ones() as usize).map(|lane| fans.sum(lane)) {
                let unit = sum.normalize_or_zero();
                for (target, own) in before.iter().filter(|(target, _)| target != source) {
                    let fitting = own.fitting(unit, self.cosine_squared) & own.used();
                    if fitting != 0 {
                        self.fans[*target as usize].add(fitting.trailing_zeros(), sum);
                    }
                }
            }
        }
    }

    /// A vertex keeps its first fan, and copies at the end of the list take the others.
    fn apply(self, Mesh { vertices, triangles, .. }: &mut Mesh) {
        let Self { fans, next: mut before_copies, originals, moves, lanes, .. } = self;
        let further = |fans: &Fans| (fans.used() | 1).ilog2() as usize;
        let mut end = fans.len();
        for (before, fans) in before_copies.iter_mut().zip(&fans) {
            (*before, end) = (end as u32 - 1, end + further(fans));
        }
        vertices.reserve_exact(end - vertices.len());
        originals.into_iter().for_each(|original| vertices.push(vertices[original as usize]));
        for (index, fans) in fans.iter().enumerate() {
            let vertex = vertices[index];
            if vertex.normal == Normal::MISSING {
                let normals = Normal::four([fans.x, fans.y, fans.z]);
                vertices[index].normal = if fans.used() == 0 { Normal::new(Vec3::Y) } else { normals[0] };
                vertices.extend(normals[1..][..further(fans)].iter().map(|&normal| Vertex { normal, ..vertex }));
            }
        }
        let corners = triangles.as_flattened_mut();
        moves.into_iter().for_each(|(corner, copy)| corners[corner] = copy);
        for (index, &lane) in corners.iter_mut().zip(lanes.as_flattened()) {
            let copy = before_copies.get(*index as usize).map_or(0, |before| before + u32::from(lane));
            *index = std::hint::select_unpredictable(lane == 0, *index, copy);
        }
    }
}
