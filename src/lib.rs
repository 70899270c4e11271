//! The core of the billod viewer: terrain meshing with a guaranteed pixel error, culling by quadtree,
//! octree, BSP and automatic portals, and sphere collisions.
//!
//! With the default `viewer` feature, `viewer::Viewer` also opens files and draws them. Without it, the crate needs no GPU and no window. Coordinates are right-handed,
//! with Y up, in metres.
//!
//! # Meshing a terrain
//! ```
#![doc = include_str!("../examples/mesh_terrain.rs")]
//! ```
//!
//! # Culling a scene
//! ```
#![doc = include_str!("../examples/cull_scene.rs")]
//! ```
//!
//! # Sweeping a sphere
//! ```
#![doc = include_str!("../examples/sweep_sphere.rs")]
//! ```

// The world, and much that is private below it, serves only the viewer.
#![cfg_attr(not(feature = "viewer"), allow(dead_code, unused_imports))]

mod analysis;
#[cfg(feature = "viewer")]
mod app;
pub mod collision;
mod config;
pub mod formats;
#[cfg(any(fuzzing, test))]
mod fuzzing;
pub mod generate;
mod geo;
pub mod geometry;
mod navigation;
#[cfg(feature = "viewer")]
mod render;
pub mod scene;
mod sheet;
mod stream;
pub mod terrain;
#[cfg(test)]
mod testing;
mod vector;
#[cfg(feature = "viewer")]
pub mod viewer;
pub mod visibility;
mod world;

#[cfg(feature = "viewer")]
#[doc(hidden)]
pub use app::run;
#[cfg(fuzzing)]
pub use fuzzing::read_any;
pub use glam;
