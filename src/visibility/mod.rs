//! Pure queries from a view to ranges of triangles.

pub(crate) mod indoor;
pub(crate) mod occlusion;
pub(crate) mod tree;
mod visible;

pub use indoor::{Bsp, BspOptions, BspReport, ImposedPlane, Pivot, Rooms, Scratch, Sight, Viewpoint};
pub use tree::{Kind, Limits, RayHit, Tree};
pub use visible::Visible;
