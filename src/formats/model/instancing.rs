//! A mesh's places in the world, made into the transforms that [`Instanced`] asks for.

use glam::{Affine3A, DAffine3, DMat3, DVec3, Mat3A, Vec3};

use crate::scene::{Instanced, Material, Mesh, Normal, ObjectId, ObjectRuns, Scene};

/// The thickness that is left to a flattened instance, as a share of its size. It survives rounding to f32.
const LEAST_THICKNESS: f64 = 1e-5;
const MIRROR: Vec3 = Vec3::new(-1.0, 1.0, 1.0);

/// An [`Instanced`] whose triangles are not sorted yet, and may lack normals.
#[derive(Default)]
pub struct RawInstances {
    pub mesh: Mesh,
    pub transforms: Vec<Affine3A>,
    pub objects: ObjectRuns,
}

impl RawInstances {
    /// As [`Mesh::turn_z_up`] turns the main mesh.
    pub fn turn_z_up(&mut self) {
        let turn = Affine3A::from_mat3(glam::Mat3::from_cols(Vec3::X, Vec3::NEG_Z, Vec3::Y));
        for transform in &mut self.transforms {
            *transform = turn * *transform;
        }
    }

    pub fn finish(self, materials: &[Material]) -> Instanced {
        Instanced {
            mesh: Scene::piece(self.mesh.vertices, self.mesh.triangles, materials),
            transforms: self.transforms,
            objects: self.objects,
        }
    }
}

/// Separates a mesh's mirrored instances, which need a mirrored mesh, and drops those that leave nothing to draw.
pub struct InstanceSorter {
    /// The main mesh's.
    origin: DVec3,
    upright: RawInstances,
    /// With no mesh yet.
    mirrored: RawInstances,
    dropped: usize,
}

impl InstanceSorter {
    pub fn new(mesh: Mesh, origin: DVec3, expected: usize) -> Self {
        let upright = RawInstances { mesh, transforms: Vec::with_capacity(expected), objects: ObjectRuns::default() };
        Self { origin, upright, mirrored: RawInstances::default(), dropped: 0 }
    }

    pub fn add(&mut self, world_from_local: DAffine3, object: ObjectId) {
        let matrix = thickened(world_from_local.matrix3);
        let is_mirrored = matrix.determinant() < 0.0;
        let matrix = if is_mirrored { matrix * DMat3::from_diagonal(MIRROR.as_dvec3()) } else { matrix };
        // Both origins are taken out in f64, which keeps a far-off model's precision.
        let translation = world_from_local.transform_point3(self.upright.mesh.origin) - self.origin;
        let transform = Affine3A { matrix3: Mat3A::from(matrix.as_mat3()), translation: translation.as_vec3().into() };
        if !(transform.is_finite() && transform.matrix3.determinant() > 0.0) {
            self.dropped += 1;
            return;
        }
        let alike = if is_mirrored { &mut self.mirrored } else { &mut self.upright };
        alike.transforms.push(transform);
        alike.objects.extend_to(alike.transforms.len(), Some(object));
    }

    /// Adds the triangles of the dropped places to `degenerate`.
    pub fn finish(self, degenerate: &mut usize) -> impl Iterator<Item = RawInstances> + use<> {
        let Self { mut upright, mut mirrored, dropped, .. } = self;
        *degenerate += dropped * upright.mesh.triangles.len();
        upright.transforms.shrink_to_fit();
        if !mirrored.transforms.is_empty() {
            mirrored.mesh = mirror_image(&upright.mesh);
        }
        [upright, mirrored].into_iter().filter(|instances| !instances.transforms.is_empty())
    }
}

/// A matrix that flattens a mesh, as a scale of (1, 0, 1) does, still leaves faces to draw, but has no inverse. Its
/// cofactor matrix takes the direction that it loses to the normal of the plane that is left, so adding a little of
/// that gives it one.
fn thickened(matrix: DMat3) -> DMat3 {
    let DMat3 { x_axis: x, y_axis: y, z_axis: z } = matrix;
    let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let norm = |m: DMat3| (m.x_axis.length_squared() + m.y_axis.length_squared() + m.z_axis.length_squared()).sqrt();
    let volume_if_square = (x.length_squared() * y.length_squared() * z.length_squared()).sqrt();
    if matrix.determinant().abs() > LEAST_THICKNESS * volume_if_square {
        return matrix;
    }
    matrix + cofactors * (2.0 * LEAST_THICKNESS * norm(matrix) / norm(cofactors))
}

fn mirror_image(mesh: &Mesh) -> Mesh {
    let mut image = mesh.clone();
    for vertex in &mut image.vertices {
        vertex.position *= MIRROR;
        if vertex.normal != Normal::MISSING {
            vertex.normal = Normal::new(vertex.normal.direction() * MIRROR);
        }
    }
    for triangle in &mut image.triangles {
        triangle.swap(1, 2);
    }
    image
}
