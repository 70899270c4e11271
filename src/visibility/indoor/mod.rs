//! Culling by a model's own planes: a BSP that orders faces, and rooms whose walls hide them.
//!
//! Both stand on one partition builder. Faces are cut only to steer it: queries answer with the scene's own triangles.

mod bsp;
mod partition;
mod polygon;
mod progress;
mod rooms;
mod span;
#[cfg(test)]
pub(crate) mod testing;

pub use bsp::{Bsp, BspOptions, BspReport, Divider, ImposedPlane, Pivot};
pub use rooms::{Rooms, Scratch, Sight, Trace, Viewpoint};
