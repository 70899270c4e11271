//! Normals for vertices that have none.
//!
//! The faces around a vertex gather into fans of similar direction, and each further fan gets a copy of the
//! vertex. So a scan looks smooth and a box keeps its edges, in one pass with no adjacency.

use glam::Vec3;

use super::{Mesh, Normal};

/// Bounds the search at a vertex where very many faces meet.
const FANS_TRIED: usize = 16;

#[derive(Clone, Copy, Default)]
struct Fan {
    /// Weighted by area.
    sum: Vec3,
    /// The next copy of the same vertex.
    next: Option<std::num::NonZeroU32>,
}

impl Mesh {
    /// Smooths across faces that differ by less than `crease` radians. Says whether any normal was missing.
    pub fn fill_normals(&mut self, crease: f32) -> bool {
        if self.vertices.iter().all(|vertex| vertex.normal != Normal::MISSING) {
            return false;
        }
        let (vertices, least_cosine) = (&mut self.vertices, crease.cos());
        let mut fans = vec![Fan::default(); vertices.len()];
        for triangle in &mut self.triangles {
            let [a, b, c] = triangle.map(|index| vertices[index as usize].position);
            let face = (b - a).cross(c - a);
            let Some(unit) = face.try_normalize() else { continue };
            for index in triangle {
                let first = *index as usize;
                if vertices[first].normal != Normal::MISSING {
                    continue;
                }
                let copies = std::iter::successors(Some(first), |&i| fans[i].next.map(|next| next.get() as usize));
                let fits = |&i: &usize| fans[i].sum.dot(unit) >= least_cosine * fans[i].sum.length();
                let chosen = copies.take(FANS_TRIED).find(fits).unwrap_or(vertices.len());
                if chosen == vertices.len() {
                    let next = std::mem::replace(&mut fans[first].next, (chosen as u32).try_into().ok());
                    fans.push(Fan { sum: Vec3::ZERO, next });
                    vertices.push(vertices[first]);
                }
                fans[chosen].sum += face;
                *index = chosen as u32;
            }
        }
        for (vertex, fan) in vertices.iter_mut().zip(fans).filter(|(vertex, _)| vertex.normal == Normal::MISSING) {
            vertex.normal = Normal::new(fan.sum.normalize_or(Vec3::Y));
        }
        true
    }
}
