//! Boxes, spheres, planes, polygon clipping, and the one frustum.

mod aabb;
mod affine;
mod beam;
mod frustum;
pub(crate) mod lanes;
pub(crate) mod morton;
mod plane;
mod portal_window;
mod triangulate;
mod union_find;
mod world_box;

pub use aabb::{Aabb, Sphere};
pub(crate) use affine::stretch;
pub(crate) use beam::Beam;
pub use frustum::{Containment, Frustum, Lens, PlaneSet};
pub use plane::Plane;
pub(crate) use portal_window::{PortalWindow, Projector, Quad};
pub(crate) use triangulate::Triangulator;
pub(crate) use union_find::UnionFind;
pub(crate) use world_box::WorldBox;
