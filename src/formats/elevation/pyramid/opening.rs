//! Tells pyramids from plain files, among the names that a user has given.
//!
//! Only such names come here. A file that names another opens it from the disk, so it can't start a request.

use std::path::Path;
use std::sync::Arc;

use super::super::source::RasterFile;
use super::super::{ReadOptions, tiff};
use super::template::is_template;
use super::web::WebTiles;
use super::{Progress, Pyramid};
use crate::formats::{FileError, pmtiles};
use crate::stream::url::is_url;
use crate::stream::{ByteSource, Url, Web, file};
use crate::terrain::shading::Texel;

/// What may be a pyramid.
pub enum TiledSource {
    Tiff(Arc<RasterFile>),
    Web(Box<WebTiles>),
}

pub enum Resolved {
    Tiled(TiledSource),
    /// It can only be read whole.
    Remote,
    Local,
}

/// Whether a name is for [`resolve`], and not for the readers of files.
pub fn is_remote_or_tiled(path: &Path) -> bool {
    is_url(path) || is_template(path) || file::extension(path) == "pmtiles"
}

/// It waits for the network.
pub fn resolve(path: &Path, web: &Web, progress: Progress) -> Result<Resolved, FileError> {
    let of_tiles = |tiles: WebTiles| Resolved::Tiled(TiledSource::Web(tiles.into()));
    if is_template(path) {
        return WebTiles::of_template(path, web, progress).map(of_tiles);
    }
    if !is_remote_or_tiled(path) {
        return Ok(Resolved::Local);
    }
    if !is_url(path) {
        return WebTiles::of_archive(path, ByteSource::open(path)?, progress).map(of_tiles);
    }
    if !["", "tif", "tiff", "cog", "pmtiles"].contains(&file::extension(path).as_str()) {
        return Ok(Resolved::Remote);
    }
    let source = RasterFile::of_bytes(path, web.open(&Url::of(path)?, progress)?)?;
    if pmtiles::is_pmtiles(&source.head) || file::extension(path) == "pmtiles" {
        return WebTiles::of_archive(path, source.bytes.clone(), progress).map(of_tiles);
    }
    Ok(if tiff::recognises(&source) { Resolved::Tiled(TiledSource::Tiff(source)) } else { Resolved::Remote })
}

impl TiledSource {
    /// A TIFF on the disk, which [`resolve`] leaves to be read whole.
    pub fn local_tiff(path: &Path) -> Option<Self> {
        let is_named = matches!(file::extension(path).as_str(), "tif" | "tiff");
        is_named.then(|| RasterFile::open(path).ok())?.filter(|source| tiff::recognises(source)).map(Self::Tiff)
    }

    /// Whether it is imagery. A TIFF of colours is taken to be, since heights that are packed in them have no overviews.
    pub fn is_photograph(&self, options: &ReadOptions) -> bool {
        match self {
            Self::Tiff(source) => options.band.is_none() && tiff::has_overviews_of_colours(source),
            Self::Web(tiles) => tiles.packing(&ReadOptions::default()).is_none(),
        }
    }

    /// `None` for a TIFF that must be read whole.
    pub fn heights(self, options: &ReadOptions, progress: Progress) -> Result<Option<Pyramid<f32>>, FileError> {
        match self {
            Self::Tiff(source) => tiff::height_pyramid(&source, options, progress),
            Self::Web(tiles) => tiles.into_heights(options).map(Some),
        }
    }

    /// `None` for a TIFF that must be read whole.
    pub fn colours(self, progress: Progress) -> Result<Option<Pyramid<Texel>>, FileError> {
        match self {
            Self::Tiff(source) => tiff::colour_pyramid(&source, progress),
            Self::Web(tiles) => Ok(Some(tiles.into_colours())),
        }
    }
}
