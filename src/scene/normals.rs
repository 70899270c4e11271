//! Normals for vertices that have none.
//!
//! The faces around a vertex gather into fans of similar direction, and each further fan gets a copy of the
//! vertex. So a scan looks smooth and a box keeps its edges, with no adjacency. Which fan a face joins can't be
//! predicted, so four are tested at once, in place of a search that branches.

use glam::{Vec3A, Vec4};

use super::{Mesh, Normal, Vertex};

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

/// A mesh whose faces have joined their fans, and whose vertices are yet to be given the normals.
pub struct Smoothing<'a> {
    mesh: &'a mut Mesh,
    cosine_squared: f32,
    /// For each vertex.
    fans: Vec<Fans>,
    /// For each vertex, the copy that holds more of its fans, or 0.
    next: Vec<u32>,
    /// The vertex that each of those copies is made from.
    originals: Vec<u32>,
    /// For each corner of each triangle, its fan.
    lanes: Vec<[u8; 3]>,
}

impl Mesh {
    /// Smooths across faces that differ by less than `crease`, an acute angle in radians.
    /// Says whether any normal was missing.
    pub fn fill_normals(&mut self, crease: f32) -> bool {
        self.smoothing(crease).map(Smoothing::finish).is_some()
    }

    /// The first half of [`Self::fill_normals`], for a reader that knows of seams. `None` if no normal is missing.
    pub(crate) fn smoothing(&mut self, crease: f32) -> Option<Smoothing<'_>> {
        self.vertices.iter().any(|vertex| vertex.normal == Normal::MISSING).then(|| Smoothing::new(self, crease))
    }
}

impl<'a> Smoothing<'a> {
    fn new(mesh: &'a mut Mesh, crease: f32) -> Self {
        let (count, mut triangles) = (mesh.vertices.len(), std::mem::take(&mut mesh.triangles));
        let mut fans = Vec::with_capacity(count + count / 4);
        fans.resize(count, Fans::default());
        let (cosine_squared, next) = (crease.cos().powi(2), vec![0; count]);
        let mut this = Self { mesh, cosine_squared, fans, next, originals: Vec::new(), lanes: Vec::new() };
        this.lanes = triangles.iter_mut().map(|triangle| this.gather(triangle).unwrap_or_default()).collect();
        this.mesh.triangles = triangles;
        this
    }

    /// Adds a face to a fan at each of its corners, unless it has no area.
    #[inline(always)]
    fn gather(&mut self, triangle: &mut [u32; 3]) -> Option<[u8; 3]> {
        let corner = |i: usize| self.mesh.vertices.get(triangle[i] as usize);
        let corners = [corner(0)?, corner(1)?, corner(2)?];
        let [a, b, c] = corners.map(|vertex| vertex.position.to_vec3a());
        let (face, missing) = ((b - a).cross(c - a), corners.map(|vertex| vertex.normal == Normal::MISSING));
        let length_squared = Some(face.length_squared()).filter(|it| (LEAST_LENGTH_SQUARED..f32::MAX).contains(it))?;
        let (unit, mut lanes) = (face / length_squared.sqrt(), [0; 3]);
        for i in 0..3 {
            if missing[i] {
                let mut fitting = self.fans[triangle[i] as usize].fitting(unit, self.cosine_squared);
                if fitting == 0 {
                    (triangle[i], fitting) = self.copy_with_room(triangle[i] as usize, unit);
                }
                self.fans[triangle[i] as usize].add(fitting.trailing_zeros(), face);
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

    /// Smooths across a seam: these vertices are at one point, and differ in their uvs or materials.
    pub fn weld(&mut self, vertices: &[u32]) {
        let before: smallvec::SmallVec<[_; 8]> = vertices.iter().map(|&i| (i, self.fans[i as usize])).collect();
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
    pub fn finish(self) {
        let Self { mesh: Mesh { vertices, triangles, .. }, fans, next: mut before_copies, originals, lanes, .. } = self;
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
                vertices[index].normal = if fans.used() == 0 { Normal::new(glam::Vec3::Y) } else { normals[0] };
                vertices.extend(normals[1..][..further(fans)].iter().map(|&normal| Vertex { normal, ..vertex }));
            }
        }
        for (index, &lane) in triangles.as_flattened_mut().iter_mut().zip(lanes.as_flattened()) {
            let copy = before_copies.get(*index as usize).map_or(0, |before| before + u32::from(lane));
            *index = std::hint::select_unpredictable(lane == 0, *index, copy);
        }
    }
}
