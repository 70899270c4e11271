//! What every format's reader gives, and the last steps that make scenes of it.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::instancing::RawInstances;
use crate::scene::{Instanced, Mesh, Scene};

/// In the file's own axes.
pub struct RawMesh {
    pub mesh: Mesh,
    /// Their vertices number the main mesh's materials.
    pub instanced: Vec<RawInstances>,
    /// `None` if no normal is missing.
    pub smoothing: Option<NormalRule>,
}

/// How to compute the normals that a file leaves out.
pub struct NormalRule {
    pub crease_degrees: f32,
    /// Groups of the main mesh's vertices that share a position, across which normals are smoothed.
    pub seams: Vec<SmallVec<[u32; 4]>>,
}

impl RawMesh {
    pub fn turn_z_up(&mut self) {
        self.mesh.turn_z_up();
        for instances in &mut self.instanced {
            instances.turn_z_up();
        }
    }

    /// The main scene counts the degenerate faces of every instance.
    pub fn into_scenes(self) -> (Scene, Vec<Instanced>) {
        let Self { mut mesh, instanced, smoothing } = self;
        let finish = |mut instances: RawInstances| {
            if let Some(rule) = &smoothing {
                instances.mesh.fill_normals(rule.crease_degrees.to_radians());
            }
            instances.finish(&mesh.materials)
        };
        let mut instanced: Vec<_> = instanced.into_par_iter().map(finish).collect();
        mesh.degenerate += instanced.iter().map(|it| it.mesh.degenerate_faces() * it.transforms.len()).sum::<usize>();
        instanced.retain(|instances| !instances.mesh.triangles().is_empty());
        let scene = match smoothing {
            Some(rule) => Scene::smoothed(mesh, rule.crease_degrees.to_radians(), &rule.seams),
            None => Scene::new(mesh),
        };
        (scene, instanced)
    }
}
