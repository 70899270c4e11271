//! Pure queries from a view to ranges of a [`Scene`](crate::scene::Scene)'s triangles.
//!
//! | Structure | Culls by | Suits |
//! |---|---|---|
//! | [`Tree`] | Boxes against the frustum | Anything. It is the quickest to build, and collisions use it |
//! | [`Bsp`] | The same, in order of distance | Overlapping glass |
//! | [`Rooms`] | What can be seen through the openings | Interiors |
//!
//! Each fills a [`Visible`], and works in the scene's local space. A method that is given a scene must be given the
//! one that the structure was built on, or it may panic.

pub(crate) mod indoor;
pub(crate) mod instances;
pub(crate) mod occlusion;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
mod visible;

pub use indoor::{Bsp, BspOptions, BspReport, ImposedPlane, Pivot, Rooms, Scratch, Sight, Viewpoint};
pub use tree::{Kind, Limits, RayHit, Tree};
pub use visible::Visible;
