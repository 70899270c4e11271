//! Culling by a model's own planes: a BSP that orders faces, and rooms whose walls hide them.
//!
//! Both are built on one [`Partition`]. Faces are split only to choose its planes: queries list whole triangles.

mod bsp;
mod partition;
mod polygon;
mod progress;
mod ranges;
mod rooms;
#[cfg(test)]
pub(crate) mod testing;

pub use bsp::{Bsp, BspOptions, BspReport, Divider, DrawTree, ImposedPlane, Pivot, Region};
pub use partition::Partition;
pub use rooms::{Portal, PortalTrace, Rooms, Scratch, Sight, Viewpoint};
