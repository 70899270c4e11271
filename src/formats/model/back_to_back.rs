//! Faces that lie back to back, as a sign's two sides do. Drawn two-sided they would z-fight, so each is made one-sided.
//!
//! The two sides of a polygon need not be cut into the same triangles, so it is outlines that are matched. Each position
//! is hashed to a point in a plane of wrapping integers. By the shoelace formula, the signed area of some triangles in
//! that plane depends on their outline alone, and changes sign with its direction: it is the outline's fingerprint.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use glam::Vec3A;
use rayon::prelude::*;

use crate::scene::{AlphaMode, Material, Mesh, Optics, Vertex};

/// The cosines of the angles between the triangles of a flat polygon, and of a quad on a curved surface.
const COPLANAR: f32 = 0.9999;
const BENT: f32 = 0.5;
const FILTER_BITS_A_TRIANGLE: usize = 32;
const BATCH: usize = 1 << 14;

/// The meshes share `materials`. Returns how many triangles were made one-sided.
pub fn separate(meshes: &mut [&mut Mesh], materials: &mut Vec<Material>, optics: &mut Optics) -> usize {
    let backed: Vec<_> = meshes.par_iter().map(|mesh| backed_triangles(mesh, materials)).collect();
    let count = backed.iter().flatten().filter(|&&is_backed| is_backed).count();
    if count == 0 {
        return 0;
    }
    // A material is copied only if other faces still need it two-sided.
    let mut is_needed = vec![false; materials.len()];
    for (mesh, backed) in meshes.iter().zip(&backed) {
        for triangle in (0..mesh.triangles.len()).filter(|&triangle| backed.get(triangle) != Some(&true)) {
            is_needed[first_vertex(mesh, triangle).material as usize] = true;
        }
    }
    let mut one_sided = HashMap::<_, _, RandomState>::default();
    for (mesh, backed) in meshes.iter_mut().zip(&backed) {
        let Mesh { vertices, triangles, .. } = &mut **mesh;
        let mut copies = HashMap::<_, _, RandomState>::default();
        for corner in triangles.iter_mut().zip(backed).filter(|(_, is_backed)| **is_backed).flat_map(|(it, _)| it) {
            let vertex = vertices[*corner as usize];
            let old = vertex.material as usize;
            if !is_needed[old] {
                materials[old].two_sided = false;
                continue;
            }
            let material = *one_sided.entry(old).or_insert_with(|| {
                optics.set(materials.len(), optics.of(old));
                materials.push(Material { two_sided: false, ..materials[old].clone() });
                materials.len() as u32 - 1
            });
            *corner = *copies.entry(*corner).or_insert_with(|| {
                vertices.push(Vertex { material, ..vertex });
                vertices.len() as u32 - 1
            });
        }
    }
    count
}

fn first_vertex(mesh: &Mesh, triangle: usize) -> &Vertex {
    &mesh.vertices[mesh.triangles[triangle][0] as usize]
}

/// For each triangle, whether it is two-sided and one that may look different lies on its back. Empty if none is.
fn backed_triangles(mesh: &Mesh, materials: &[Material]) -> Vec<bool> {
    let Some(first) = mesh.vertices.first() else { return Vec::new() };
    let look_alike = |a: &Vertex, b: &Vertex| {
        a.material == b.material && a.colour == b.colour && materials[a.material as usize].texture.is_none()
    };
    if !materials.iter().any(|it| it.two_sided) || mesh.vertices.iter().all(|vertex| look_alike(vertex, first)) {
        return Vec::new();
    }
    let outlines = Outlines::of(mesh);
    let suspects = outlines.likely_reversed();
    let mut seen = HashMap::<_, _, RandomState>::default();
    let mut candidates = Vec::new();
    outlines.for_each(|fingerprint, triangles| {
        if suspects.contains(&fingerprint.min(fingerprint.wrapping_neg())) {
            seen.entry(fingerprint).or_insert(triangles.start);
            candidates.push((fingerprint, triangles));
        }
    });
    let is_opaque = |vertex: &Vertex| materials[vertex.material as usize].alpha == AlphaMode::Opaque;
    let mut backed = Vec::new();
    for (fingerprint, triangles) in candidates {
        let own = first_vertex(mesh, triangles.start);
        let Some(back) = seen.get(&fingerprint.wrapping_neg()).map(|&back| first_vertex(mesh, back)) else { continue };
        // A wall with glass on its back must still be seen through the glass.
        let is_covered = is_opaque(back) || !is_opaque(own);
        if materials[own.material as usize].two_sided && is_covered && !look_alike(own, back) {
            backed.resize(mesh.triangles.len(), false);
            backed[triangles].fill(true);
        }
    }
    backed
}

/// The polygons that a mesh's triangles may have been cut from.
struct Outlines {
    /// Each triangle's.
    fingerprints: Vec<u64>,
    /// The cosine of each one's angle with the one before, or zero if their materials differ.
    cosines: Vec<f32>,
}

impl Outlines {
    fn of(mesh: &Mesh) -> Self {
        let positions = |triangle: usize| mesh.triangles[triangle].map(|i| mesh.vertices[i as usize].position);
        let facing = |triangle: usize| {
            let [a, b, c] = positions(triangle).map(Vec3A::from);
            ((b - a).cross(c - a).normalize_or_zero(), first_vertex(mesh, triangle).material)
        };
        let mut outlines =
            Self { fingerprints: vec![0; mesh.triangles.len()], cosines: vec![0.0; mesh.triangles.len()] };
        let batches = outlines.fingerprints.par_chunks_mut(BATCH).zip(outlines.cosines.par_chunks_mut(BATCH));
        batches.enumerate().for_each(|(batch, (fingerprints, cosines))| {
            let first = batch * BATCH;
            let mut before = facing(first.saturating_sub(1));
            for (triangle, (fingerprint, cosine)) in (first..).zip(fingerprints.iter_mut().zip(cosines)) {
                let (normal, material) = facing(triangle);
                *cosine = if triangle > 0 && material == before.1 { normal.dot(before.0) } else { 0.0 };
                *fingerprint = hashed_area(positions(triangle));
                before = (normal, material);
            }
        });
        outlines
    }

    /// Visits each triangle, each pair that could be a quad, and each longer run in one plane.
    fn for_each(&self, mut visit: impl FnMut(u64, Range<usize>)) {
        let continues_run = |i: usize| self.cosines.get(i).is_some_and(|&cosine| cosine > COPLANAR);
        let mut run_start = 0;
        let mut run_sum = 0_u64;
        for (i, &own) in self.fingerprints.iter().enumerate() {
            visit(own, i..i + 1);
            if self.cosines[i] > BENT {
                visit(own.wrapping_add(self.fingerprints[i - 1]), i - 1..i + 1);
            }
            if !continues_run(i) {
                run_start = i;
                run_sum = 0;
            }
            run_sum = run_sum.wrapping_add(own);
            if i > run_start + 1 && !continues_run(i + 1) {
                visit(run_sum, run_start..i + 1);
            }
        }
    }

    /// The lesser fingerprint of every outline that also occurs reversed, and of a few others. A Bloom filter
    /// spares a large mesh a table of them all.
    fn likely_reversed(&self) -> HashSet<u64, RandomState> {
        let mut filter = vec![0_u64; (self.fingerprints.len() * FILTER_BITS_A_TRIANGLE).div_ceil(64)];
        let words = filter.len() as u128;
        let mut suspects = HashSet::default();
        self.for_each(|fingerprint, _| {
            // An outline and its reverse share a word, so that one load serves both.
            let key = fingerprint.min(fingerprint.wrapping_neg());
            let word = &mut filter[((u128::from(key << 1) * words) >> 64) as usize];
            let bits = [8, 14, 20].into_iter().fold(0_u64, |bits, shift| bits | 1 << (key >> shift & 63));
            let [own, reversed] =
                if key == fingerprint { [bits, bits.rotate_left(32)] } else { [bits.rotate_left(32), bits] };
            if *word & reversed == reversed && key != 0 {
                suspects.insert(key);
            }
            *word |= own;
        });
        suspects
    }
}

/// Twice the triangle's signed area in the hashed plane.
fn hashed_area(corners: [glam::Vec3; 3]) -> u64 {
    let [[ax, ay], [bx, by], [cx, cy]] = corners.map(|position| {
        // Adding zero makes −0 and 0 alike.
        let [x, y, z] = (position + 0.0).to_array().map(f32::to_bits);
        let hasher = foldhash::quality::FixedState::default();
        let first = hasher.hash_one((x, y, z));
        [first, hasher.hash_one(first)]
    });
    let product = |a: u64, b: u64, c: u64, d: u64| a.wrapping_sub(b).wrapping_mul(c.wrapping_sub(d));
    product(bx, ax, cy, ay).wrapping_sub(product(cx, ax, by, ay))
}
