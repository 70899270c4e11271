//! Floor plans and compiled models.

mod compiled;
mod indoors;
mod lod_file;
mod plan;
#[cfg(test)]
mod tests;

pub use compiled::{read_compiled, write_compiled};
pub use lod_file::{LodFile, Structures, write_lod_file};
pub use plan::{DEFAULT_WALL_HEIGHT, read_plan};
