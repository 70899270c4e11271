//! Boxes, spheres, planes, polygon clipping, and the one frustum.

mod aabb;
mod frustum;
pub mod morton;
mod narrowing;
mod plane;

pub use aabb::{Aabb, Sphere};
pub use frustum::{Containment, Frustum, Lens, PlaneSet};
pub use narrowing::{Quad, Screen, Window};
pub use plane::Plane;
