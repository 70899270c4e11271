//! What the ground is coloured from, so that its look never depends on the mesh.

mod clipmap;
mod drape;
mod light;
mod relief;

pub use clipmap::{ClipLevel, Clipmap, ClipmapUpdater, Focus, PAGE_SIDE, PAGE_STEP, Page, Texel, TexelSource};
pub use drape::{Drape, DrapePyramid, cut_page, halve_row, level_sizes, premultiplied};
pub use light::{LightMap, Lighting};
pub use relief::{HeightTexels, SlopeTexels};
