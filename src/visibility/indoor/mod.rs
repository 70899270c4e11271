//! The BSP, rooms and portals.

mod partition;
mod polygon;
mod progress;
mod rooms;
mod span;
pub(crate) mod tables;

pub use rooms::*;
