//! Files in, `Heightfield` and `Scene` out; meshes and compiled files back out.

pub(crate) mod any_model;
pub(crate) mod assumption;
pub(crate) mod colour_ramp;
pub(crate) mod decimal;
mod density;
pub(crate) mod elevation;
pub(crate) mod export;
pub(crate) mod level;
pub(crate) mod model;
pub(crate) mod pmtiles;
pub(crate) mod tiled;
pub(crate) mod vector;
pub(crate) mod viewshed;

pub use crate::stream::file::FileError;
pub use elevation::{ByteOrder, Elevation, Encoding, ReadOptions, SampleType, read as read_elevation};
pub use model::{Model, Up, read as read_model, write_obj};
#[cfg(any(fuzzing, test))]
pub use tiled::exercise;
