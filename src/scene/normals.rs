//! Normals for vertices that have none.
//!
//! The faces around a vertex gather into fans of similar direction, and each further fan gets a copy of the
//! vertex. So a scan looks smooth and a box keeps its edges, in one pass with no adjacency.

use std::num::NonZeroU32;

use glam::Vec3A;

use super::{Mesh, Normal};

/// Bounds the search at a vertex where very many faces meet.
const FANS_TRIED: usize = 16;

impl Mesh {
    /// Smooths across faces that differ by less than `crease`, an acute angle in radians.
    /// Says whether any normal was missing.
    pub fn fill_normals(&mut self, crease: f32) -> bool {
        if self.vertices.iter().all(|vertex| vertex.normal != Normal::MISSING) {
            return false;
        }
        let (vertices, cosine_squared) = (&mut self.vertices, crease.cos().powi(2));
        // For each vertex, its fan's normals weighted by area, and its next copy.
        let (mut sums, mut next) = (vec![Vec3A::ZERO; vertices.len()], vec![None::<NonZeroU32>; vertices.len()]);
        for triangle in &mut self.triangles {
            let position = |corner: usize| vertices[triangle[corner] as usize].position.to_vec3a();
            let face = (position(1) - position(0)).cross(position(2) - position(0));
            let Some(unit) = face.try_normalize() else { continue };
            let fits = |sum: Vec3A| sum.dot(unit) * sum.dot(unit).abs() >= cosine_squared * sum.length_squared();
            for index in triangle {
                let first = *index as usize;
                if vertices[first].normal != Normal::MISSING {
                    continue;
                }
                if !fits(sums[first]) {
                    let copies = std::iter::successors(next[first], |copy| next[copy.get() as usize]);
                    let found = copies.take(FANS_TRIED).map(NonZeroU32::get).find(|&copy| fits(sums[copy as usize]));
                    *index = found.unwrap_or_else(|| {
                        let copy = vertices.len() as u32;
                        let older = std::mem::replace(&mut next[first], NonZeroU32::new(copy));
                        next.push(older);
                        sums.push(Vec3A::ZERO);
                        vertices.push(vertices[first]);
                        copy
                    });
                }
                sums[*index as usize] += face;
            }
        }
        for (vertex, sum) in vertices.iter_mut().zip(sums).filter(|(vertex, _)| vertex.normal == Normal::MISSING) {
            vertex.normal = Normal::new(if sum == Vec3A::ZERO { Vec3A::Y } else { sum }.into());
        }
        true
    }
}
