//! Meshes that stand in many places.

use glam::{Affine3A, Mat3A, Vec3A};
use rayon::prelude::*;

use super::{ObjectRuns, Scene};
use crate::geometry::Aabb;

/// One copy of some triangles, and every place where a model shows them.
#[derive(Clone, Debug, PartialEq)]
pub struct Instanced {
    /// A [`Scene::piece`] in a space of its own. Its vertices number the materials of the model's main scene.
    pub mesh: Scene,
    /// From that space to the main scene's local one. Each is finite and has a positive determinant: mirrored
    /// copies are another mesh, wound the other way.
    pub transforms: Vec<Affine3A>,
    /// Which of the main scene's objects each copy is.
    pub objects: ObjectRuns,
}

impl Instanced {
    /// Exactly around every copy. Only a copy whose box sticks out of those before has its vertices visited.
    pub fn bounds(&self) -> Aabb {
        let grow = |all: Aabb, &transform: &Affine3A| {
            if all.union(self.mesh.bounds().transformed(transform.into())) == all {
                return all;
            }
            let corners = self.mesh.all_triangles().flat_map(|triangle| self.mesh.corners(triangle));
            all.union(Aabb::around(corners.map(|corner| transform.transform_point3(corner))))
        };
        // Copies often come row by row, each a little beyond the last. A sample of them finds most of the box at once.
        let rough = self.transforms.iter().rev().step_by(self.transforms.len().isqrt().max(1)).fold(Aabb::EMPTY, grow);
        self.transforms.par_iter().fold(|| rough, grow).reduce(|| rough, Aabb::union)
    }

    /// Square metres, of all the copies.
    pub fn area(&self) -> f64 {
        let half_normal = |triangle| {
            let [a, b, c] = self.mesh.corners(triangle).map(Vec3A::from);
            (b - a).cross(c - a) / 2.0
        };
        let faces: Vec<_> = self.mesh.all_triangles().map(half_normal).collect();
        let own = self.mesh.area();
        let of_copy = |transform: &Affine3A| {
            let Mat3A { x_axis: x, y_axis: y, z_axis: z } = transform.matrix3;
            let scale_squared = x.length_squared();
            if (transform.matrix3.transpose() * transform.matrix3 / scale_squared).abs_diff_eq(Mat3A::IDENTITY, 1e-6) {
                return own * f64::from(scale_squared);
            }
            // Stretched unevenly, each face grows by as much as the cofactors lengthen its normal.
            let cofactors = Mat3A::from_cols(y.cross(z), z.cross(x), x.cross(y));
            faces.iter().map(|&face| f64::from((cofactors * face).length())).sum()
        };
        // Summed in fixed parts, so that the last digits don't depend on the threads.
        let parts: Vec<f64> = self.transforms.par_chunks(1024).map(|part| part.iter().map(of_copy).sum()).collect();
        parts.iter().sum()
    }
}
