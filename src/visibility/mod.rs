//! Pure queries from a view to ranges of triangles.

pub mod indoor;
pub mod tree;
mod visible;

pub use visible::Visible;
