//! What the ground is coloured from, so that its look never depends on the mesh.

mod drape;
mod light;
mod pages;
mod relief;

pub use drape::{Drape, DrapePyramid, cut_page, halve_row, level_sizes, premultiplied};
pub use light::{Light, Lighting};
pub use pages::{PAGE_SIDE, PAGE_STEP, Page, Pager, Pages, Shelf, Texel, TexelSource};
pub use relief::{Heights, Slopes};
