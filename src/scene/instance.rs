//! Meshes that stand in many places.

use glam::Affine3A;

use super::Scene;

/// One copy of some triangles, and every place where a model shows them.
#[derive(Clone, Debug, PartialEq)]
pub struct Instanced {
    /// A [`Scene::piece`] in a space of its own. Its vertices number the materials of the model's main scene.
    pub mesh: Scene,
    /// From that space to the main scene's local one. Each is finite and has a positive determinant: mirrored
    /// copies are another mesh, wound the other way.
    pub transforms: Vec<Affine3A>,
}
