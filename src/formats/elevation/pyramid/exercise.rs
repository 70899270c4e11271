//! What the fuzz targets call: every way in which a pyramid is read, with no network.

use std::path::Path;

use glam::DVec2;

use super::template::Template;
use super::{Pyramid, Resolved, Sample, TiledSource, resolve, shareable};
use crate::formats::elevation::ReadOptions;
use crate::formats::pmtiles::TileAddress;
use crate::stream::{Url, Web};

/// Reads a local COG or archive as heights and as colours.
pub fn exercise_file(path: &Path, options: &ReadOptions) {
    let open = || match resolve(path, &Web::new(None, 0), &|_| ()) {
        Ok(Resolved::Tiled(source)) => Some(source),
        _ => TiledSource::local_tiff(path),
    };
    if let Some(Ok(Some(heights))) = open().map(|source| source.heights(options, &|_| ())) {
        _ = heights.overview(&|_| ());
        _ = heights.height_at(DVec2::ONE);
        read_corners(&heights);
    }
    if let Some(Ok(Some(colours))) = open().map(|source| source.colours(&|_| ())) {
        read_corners(&colours);
    }
}

fn read_corners<T: Sample>(pyramid: &Pyramid<T>) {
    for (number, level) in pyramid.head.levels.iter().enumerate() {
        for corner in [DVec2::ZERO, pyramid.head.grid.size.as_dvec2()] {
            let area = level.window(corner, 256);
            if let Ok(Some(samples)) = pyramid.read(number, area, &|_| ()) {
                assert_eq!(samples.len(), area.samples());
            }
        }
    }
}

/// Takes it for a template and for a URL, and fetches nothing.
pub fn exercise_name(name: &str) {
    shareable(name.as_ref());
    let filled = Template::parse(name.as_ref()).map(|template| template.name(TileAddress { zoom: 3, x: 1, y: 7 }));
    if let Ok(url) = Url::parse(filled.as_deref().unwrap_or(name)) {
        assert!(!url.file_name().contains('/') && url.to_string().starts_with("http"));
    }
}
