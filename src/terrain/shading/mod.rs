//! What the ground is coloured from, so that its look never depends on the mesh.

mod clipmap;
mod composite;
mod drape;
mod light;
mod relief;

pub use clipmap::{ClipLevel, Clipmap, ClipmapUpdater, Focus, PAGE_SIDE, PAGE_STEP, Page, Texel, TexelSource};
pub use composite::composite;
pub use drape::{
    Drape, DrapePyramid, PageSampler, cut_page, halve_row, level_sizes, premultiplied, straight, texel_from_world,
};
pub use light::{LightMap, Lighting};
pub use relief::{HeightTexels, SlopeTexels};
