//! A terrain and scene viewer with a guaranteed pixel error.

pub mod collision;
pub mod formats;
pub mod generate;
pub mod geometry;
pub mod scene;
pub mod terrain;
pub mod visibility;
