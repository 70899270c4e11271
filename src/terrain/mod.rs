//! Heights, their bounds, the BilLOD tests and meshing.

mod drape;
mod heightfield;
mod mesh;

pub use drape::Drape;
pub use heightfield::{Heightfield, MapFrame, MapUnit, Summary};
pub use mesh::{Mesh, MeshVertex};
