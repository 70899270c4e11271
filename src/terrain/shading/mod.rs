//! What the ground is coloured from, so that its look never depends on the mesh.

mod climate;
mod clipmap;
mod composite;
mod drape;
mod horizons;
mod light;
mod overview;
mod relief;
mod sea;

pub use climate::{Climate, ClimateMap};
pub use clipmap::{ClipLevel, Clipmap, ClipmapUpdater, Focus, PAGE_SIDE, PAGE_STEP, Page, Texel, TexelSource};
pub use composite::{composite, cropped_composite};
pub use drape::{
    Drape, DrapePyramid, PageSampler, cut_page, halve_row, level_sizes, premultiplied, straight, texel_from_world,
};
pub use light::{Landform, LightConditions, LightTexels};
pub use overview::Overview;
pub use relief::{HeightTexels, SlopeTexels};
pub use sea::{CoarserSea, RIM_BEARINGS, Sea};
