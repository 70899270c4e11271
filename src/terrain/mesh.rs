//! A terrain as one welded triangle mesh, for export and for other engines.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DVec2, UVec2};

use super::grid::{Grid, TILE_NODES};
use super::patch::Patch;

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
    /// Each stands at (column × spacing.x, height, row × spacing.y).
    pub vertices: Vec<MeshVertex>,
    /// As indices of `vertices`.
    pub triangles: Vec<[u32; 3]>,
    /// Ground metres between samples, along x and z.
    pub spacing: DVec2,
}

impl Mesh {
    /// Joins the patches of one [`Mesher::update`](super::Mesher::update).
    ///
    /// ```
    /// use billod::glam::{DVec2, DVec3, uvec2};
    /// use billod::terrain::{Goal, Heightfield, Mesh, Mesher, Terrain};
    ///
    /// let bowl = Heightfield::from_fn(uvec2(257, 257), DVec2::ONE, |x, z| (x * x + z * z) as f32 / 500.0);
    /// let mut mesher = Mesher::new(Terrain::try_new(&bowl)?.into(), Goal::HeightError(0.5), 1.0);
    /// let mesh = Mesh::weld(&bowl.grid(), &mesher.update(DVec3::ZERO), 1.0);
    /// assert!(mesh.triangles.len() < 2000);
    /// # Ok::<(), billod::terrain::HeightfieldError>(())
    /// ```
    pub fn weld(grid: &Grid, patches: &[Arc<Patch>], exaggeration: f64) -> Self {
        let mut mesh = Self {
            vertices: Vec::with_capacity(patches.iter().map(|patch| patch.vertices.len()).sum()),
            triangles: Vec::with_capacity(patches.iter().map(|patch| patch.triangles.len()).sum()),
            spacing: grid.spacing,
        };
        let (mut seams, mut indices) = (HashMap::new(), Vec::new());
        for patch in patches {
            indices.clear();
            indices.resize(patch.vertices.len(), None);
            for corners in &patch.triangles {
                let corners = corners.map(|i| {
                    *indices[usize::from(i)].get_or_insert_with(|| {
                        let (vertex, next) = (patch.vertices[usize::from(i)], mesh.vertices.len() as u32);
                        let sample = patch.sample(vertex);
                        // Patches meet only along the edges of their quadrants.
                        let on_seam = vertex.steps.iter().any(|&steps| u32::from(steps).is_multiple_of(TILE_NODES));
                        let index = if on_seam { *seams.entry(sample).or_insert(next) } else { next };
                        if index == next {
                            mesh.vertices.push(MeshVertex { sample, height: vertex.height * exaggeration as f32 });
                        }
                        index
                    })
                });
                mesh.triangles.push(corners);
            }
        }
        mesh
    }
}
