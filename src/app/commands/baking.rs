//! A style's colours as a mesh's texture: a map of the part that is exported.

use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};

use crate::app::Failure;
use crate::config::{Background, Picture, Projection, Settings};
use crate::render::{Gpu, Renderer};
use crate::terrain::{Drape, SampleWindow, Terrain};
use crate::viewer::Viewer;
use crate::world::{Content, MapCells};

/// In pixels: what any program that shows meshes can take.
const LONGEST_SIDE: f64 = 8192.0;

/// With no `size`, a pixel for each sample. The ground around the window still casts its shadows into it.
pub(super) fn bake_style(
    terrain: Arc<Terrain>,
    window: SampleWindow,
    size: Option<UVec2>,
    settings: &Settings,
) -> Result<Drape, Failure> {
    let (first, cells) = (window.first.as_dvec2(), window.size.as_dvec2());
    let mut settings = settings.clone();
    settings.window.size = size.unwrap_or((cells * (LONGEST_SIDE / cells.max_element()).min(1.0)).ceil().as_uvec2());
    settings.picture = Picture { projection: Projection::Map, ..Picture::default() };
    settings.light.background = Background::Transparent;
    (settings.earth.curved, settings.look.sides) = (false, false);

    let content = Content::of_terrain(terrain, &settings, &|_| ())?;
    let mut viewer = Viewer::showing(content, settings, Renderer::new(Gpu::headless()?));
    let mut map_from = |first: DVec2| {
        viewer.world.map_cells = Some(MapCells { first, count: cells });
        viewer.picture()
    };
    let mut image = map_from(first)?;
    if let Some(lap) = window.lap.filter(|&lap| window.first.x + window.size.x > lap) {
        image::imageops::overlay(&mut image, &map_from(first - DVec2::X * f64::from(lap))?, 0, 0);
    }
    let uv_from_sample = DAffine2::from_scale(cells.recip()) * DAffine2::from_translation(0.5 - first);
    Ok(Drape { image, uv_from_sample })
}
