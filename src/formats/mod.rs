//! Files in, `Heightfield` and `Scene` out; meshes and compiled files back out.

pub mod elevation;
pub mod export;
pub mod file;
pub mod level;
pub mod model;
pub mod tiled;

pub use file::FileError;
