//! Floor plans and compiled models.

mod compiled;
pub(super) mod container;
mod detailed;
mod plan;
#[cfg(test)]
mod tests;

pub use compiled::{read_compiled, write_compiled};
pub use container::{CompiledKind, compiled_kind};
pub use detailed::{Detailed, Facts, Structures, write_detailed};
pub use plan::{DEFAULT_WALL_HEIGHT, read_plan};
