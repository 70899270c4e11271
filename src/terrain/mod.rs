//! Heights, their bounds, the BilLOD tests and meshing.
//!
//! A [`Heightfield`] is prepared into a [`Terrain`], which a [`Mesher`] turns into [`Patch`]es for
//! an eye. The technique is Valentin's "Smart Terrain Rendering with Xna using Billod algorithm"
//! (2008). Its mesh is a restricted quadtree, and the pixel error is a guarantee because errors are exact and saturated,
//! as in Lindstrom and Pascucci's "Visualization of Large Terrains Made Easy" (2001).

mod bounds;
mod crop;
mod curvature;
mod descent;
mod detail;
mod edges;
mod fitting;
mod grid;
mod heightfield;
pub(crate) mod horizon;
pub(crate) mod joins;
mod mesh;
mod mesher;
mod patch;
mod prepare;
mod pyramid;
#[cfg(test)]
pub(crate) mod samples;
pub(crate) mod shading;
mod store;
mod subgrid;
mod subject;
mod surface;
#[cfg(test)]
mod tests;
mod thinning;
mod tile;
mod tile_set;
mod voids;

pub(crate) use crop::SampleWindow;
pub use detail::{Cause, Detail, Goal};
pub(crate) use fitting::{FittingError, MeshFitter};
pub use grid::{Grid, MapFrame, MapUnit, TileId};
pub(crate) use heightfield::Tally;
pub use heightfield::{Heightfield, HeightfieldError, Summary};
pub use mesh::{Mesh, MeshVertex};
pub use mesher::Mesher;
pub use patch::{Block, Cover, Patch, PatchVertex};
pub(crate) use prepare::{CHUNK, Preparation, SampleWriter};
pub use pyramid::Terrain;
pub(crate) use pyramid::TerrainHead;
pub(crate) use shading::Drape;
pub(crate) use store::TileSource;
pub(crate) use surface::surface_height;
pub(crate) use tile::{Tile, TileParts};
pub(crate) use tile_set::TileSet;
pub(crate) use voids::{Mark, Voids};
