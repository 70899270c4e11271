//! Floor plans and compiled models.

mod appearance;
mod columns;
mod compiled;
mod indoors;
mod lod_file;
mod objects;
mod plan;
#[cfg(test)]
mod tests;
mod textures;
mod version_1;

pub use compiled::{ModelParts, read_compiled, write_compiled};
pub use lod_file::{LodFile, Structures};
pub use plan::{DEFAULT_WALL_HEIGHT, read_plan};
