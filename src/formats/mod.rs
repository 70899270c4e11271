//! Files in, `Heightfield` and `Scene` out; meshes and compiled files back out.

mod density;
pub(crate) mod elevation;
pub(crate) mod export;
pub(crate) mod file;
pub(crate) mod level;
pub(crate) mod model;
pub(crate) mod tiled;

pub use elevation::{ByteOrder, Elevation, Encoding, ReadOptions, SampleType, read as read_elevation};
pub use file::FileError;
pub use model::{Model, Up, read as read_model, write_obj};
#[cfg(fuzzing)]
pub use tiled::exercise;
