//! Boxes, spheres, planes, polygon clipping, and the one frustum.

mod aabb;
mod beam;
mod frustum;
pub mod morton;
mod narrowing;
mod plane;
mod triangulate;

pub use aabb::{Aabb, Sphere};
pub use beam::Beam;
pub use frustum::{Containment, Frustum, Lens, PlaneSet};
pub use narrowing::{Quad, Screen, Window};
pub use plane::Plane;
pub use triangulate::Triangulator;
