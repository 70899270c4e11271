//! Meshes and rasters written out.
