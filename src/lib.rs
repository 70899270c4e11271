//! A terrain and scene viewer with a guaranteed pixel error.

#[cfg(feature = "viewer")]
pub mod app;
pub mod collision;
pub mod formats;
pub mod generate;
pub mod geometry;
#[cfg(feature = "viewer")]
pub mod render;
pub mod scene;
pub mod terrain;
pub mod visibility;
pub mod world;
