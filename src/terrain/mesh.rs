//! A terrain as one welded triangle mesh, for export and for other engines.

use glam::{DVec2, UVec2};

/// A sample that the mesh uses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeshVertex {
    /// Column and row.
    pub sample: UVec2,
    /// Metres, with any exaggeration applied.
    pub height: f32,
}

/// Every vertex is used and listed once. Triangles are counter-clockwise from above, and leave voids open.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<MeshVertex>,
    pub triangles: Vec<[u32; 3]>,
    /// Ground metres between samples, along x and z.
    pub spacing: DVec2,
}
