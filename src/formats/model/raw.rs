//! What every format's reader gives, and the last steps that make scenes of it.

use glam::DVec3;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::axes::{self, UpHint};
use super::instancing::RawInstances;
use super::{Notes, back_to_back};
use crate::scene::{Instanced, Material, Mesh, Objects, Scene};

/// Faces that meet at less than this are shaded as one curved surface.
const CREASE_DEGREES: f32 = 35.0;
/// Flat shading still lets faces in one plane share their vertices.
const FLAT_CREASE_DEGREES: f32 = 0.5;
const BATCH: usize = 1 << 16;

/// In the file's own axes. Every vertex and material index is valid.
#[derive(Default)]
pub struct RawMesh {
    pub mesh: Mesh,
    /// Their vertices index the main mesh's materials.
    pub instanced: Vec<RawInstances>,
    /// Whether faces without normals are shaded flat, as glTF asks.
    pub is_faceted: bool,
    /// Groups of the main mesh's vertices that share a position, across which computed normals are smoothed.
    pub seams: Vec<SmallVec<[u32; 4]>>,
    pub up_hint: UpHint,
    pub objects: Objects,
}

/// For faces that name no material. White leaves vertex colours as they are.
pub fn plain_material(has_vertex_colours: bool) -> Material {
    if has_vertex_colours { Material { colour: [1.0; 4], ..Material::default() } } else { Material::default() }
}

impl RawMesh {
    /// Of the vertices, and of the points where the instances stand.
    pub fn world_bounds(&self) -> [DVec3; 2] {
        let batches = self.mesh.vertices.par_chunks(BATCH);
        let boxes: Vec<_> =
            batches.map(|batch| axes::bounds_of(batch.iter().map(|it| it.position.as_dvec3()))).collect();
        let places = self.instanced.iter().flat_map(|it| &it.transforms).map(|it| it.translation.as_dvec3());
        axes::bounds_of(boxes.into_iter().flatten().chain(places)).map(|corner| corner + self.mesh.origin)
    }

    pub fn turn_z_up(&mut self) {
        self.mesh.turn_z_up();
        for instances in &mut self.instanced {
            instances.turn_z_up();
        }
    }

    pub fn separate_back_to_back_faces(&mut self, notes: &mut Notes) {
        let mut materials = std::mem::take(&mut self.mesh.materials);
        let mut meshes: Vec<_> = self.instanced.iter_mut().map(|it| &mut it.mesh).chain([&mut self.mesh]).collect();
        let count = back_to_back::separate(&mut meshes, &mut materials, &mut notes.optics);
        self.mesh.materials = materials;
        if count > 0 {
            notes.assume(format!("Triangles that lie back to back, and are seen from their fronts only: {count}"));
        }
    }

    /// The main scene counts the degenerate faces of every instance.
    pub fn into_scenes(self, notes: &mut Notes) -> (Scene, Vec<Instanced>) {
        let Self { mut mesh, instanced, is_faceted, seams, objects, .. } = self;
        let crease = if is_faceted { FLAT_CREASE_DEGREES } else { CREASE_DEGREES }.to_radians();
        let lacks_normals = mesh.lacks_normals();
        if lacks_normals || instanced.iter().any(|instances| instances.mesh.lacks_normals()) {
            notes.assume(match is_faceted {
                true => "Faces without normals are shaded flat".into(),
                false => format!("Missing normals were computed, smooth across angles under {CREASE_DEGREES}°"),
            });
        }
        let finish = |mut instances: RawInstances| {
            instances.mesh.fill_normals(crease);
            instances.finish(&mesh.materials)
        };
        let mut instanced: Vec<_> = instanced.into_par_iter().map(finish).collect();
        mesh.degenerate += instanced.iter().map(|it| it.mesh.degenerate_faces() * it.transforms.len()).sum::<usize>();
        instanced.retain(|instances| !instances.mesh.triangles().is_empty());
        let scene = if lacks_normals {
            Scene::smoothed(mesh, crease, &seams, objects)
        } else {
            Scene::of_objects(mesh, objects)
        };
        (scene, instanced)
    }
}
