//! Web tiles: square pictures on the Web Mercator map, from a server, a folder or a PMTiles archive.

use std::f64::consts::TAU;
use std::io::Cursor;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use glam::{DAffine2, DVec2, IVec2, UVec2, ivec2};
use image::{ImageFormat, ImageReader, RgbaImage};
use rayon::prelude::*;

use super::super::colour::{self, Packing};
use super::super::georeference::{centred, ground_spacing, north_up};
use super::super::{Encoding, ReadOptions};
use super::template::Template;
use super::{Area, LONGEST_BASE, Level, Progress, Pyramid, PyramidHead, SHORTEST_BASE, Sample, TileReader};
use crate::formats::FileError;
use crate::formats::pmtiles::{PmTiles, TileAddress, TileType};
use crate::geo::epsg::WEB_MERCATOR;
use crate::geo::{Definition, Ellipsoid};
use crate::stream::url::is_url;
use crate::stream::{ByteSource, TileError, Url, Web, file};
use crate::terrain::shading::{Texel, premultiplied};
use crate::terrain::{Grid, MapFrame, MapUnit};

/// With tiles of 256 pixels, which are then 7 cm at the equator. Samples are counted in 32 bits.
const LAST_ZOOM: u8 = 21;
const TILE_SIDES: RangeInclusive<u32> = 16..=2048;
/// The zooms at which all of a server's tiles are tried, and those that are tried around a place.
const WORLD_ZOOMS: RangeInclusive<u8> = 0..=2;
const LOCAL_ZOOMS: RangeInclusive<u8> = 3..=17;

enum Store {
    Archive(Box<PmTiles>),
    Server(Template, Web),
    Folder(Template),
}

type Pictures = Vec<(TileAddress, RgbaImage)>;

pub struct WebTiles {
    path: PathBuf,
    store: Store,
    /// All the tiles of the coarsest level, which is what is known of it.
    base: Pictures,
    zooms: RangeInclusive<u8>,
    /// In the coarsest level's pixels.
    bounds: Area,
    /// Whether the pictures are JPEGs, which can't hold heights.
    is_lossy: bool,
    refusal: OnceLock<FileError>,
}

impl WebTiles {
    fn unsurveyed(path: &Path, store: Store) -> Self {
        let bounds = Area { first: IVec2::ZERO, size: UVec2::ZERO };
        Self {
            path: path.into(),
            store,
            base: Vec::new(),
            zooms: 0..=LAST_ZOOM,
            bounds,
            is_lossy: false,
            refusal: OnceLock::new(),
        }
    }

    pub fn of_archive(path: &Path, bytes: ByteSource, progress: Progress) -> Result<Self, FileError> {
        let archive = PmTiles::open(path, bytes)?;
        let header = &archive.header;
        if matches!(header.tile_type, TileType::Vector | TileType::Avif) {
            let kind = if matches!(header.tile_type, TileType::Vector) { "vectors" } else { "AVIF pictures" };
            return Err(FileError::new(path, format!("its tiles are {kind}")).advise("Use PNG, WebP or JPEG tiles"));
        }
        let (south_west, north_east) = (on_map(header.south_west), on_map(header.north_east));
        let [low, high] = [south_west.with_y(north_east.y), north_east.with_y(south_west.y)];
        // Bounds that are missing, or that cross the date line, stand for the whole world.
        let [low, high] = if low.cmplt(high).all() { [low, high] } else { [DVec2::ZERO, DVec2::ONE] };
        let within = |scale: f64| Area::spanning((low * scale).as_ivec2(), (high * scale).ceil().as_ivec2());
        let [first, last] = [*header.zooms.start(), *header.zooms.end()].map(|zoom| zoom.min(LAST_ZOOM));
        let is_large = |zoom: &u8| within(f64::from(256 << zoom)).size.max_element() >= SHORTEST_BASE;
        let zoom = (first..last).find(is_large).unwrap_or(last);

        let mut tiles = Self::unsurveyed(path, Store::Archive(archive.into()));
        let area = within(f64::from(1 << zoom));
        tiles.check_base(area.size * 256)?;
        tiles.base = tiles.existing(&addresses(zoom, area), progress)?;
        tiles.zooms = zoom..=last;
        tiles.find_bounds()?;
        // From an even pixel, so that every level's cells have their diagonals alike.
        let stated = within(f64::from(tiles.side() << zoom));
        let stated = stated.union(Area { first: stated.first / 2 * 2, size: UVec2::splat(2) }).overlap(tiles.bounds);
        tiles.bounds = if stated.size.min_element() > 1 { stated } else { tiles.bounds };
        Ok(tiles)
    }

    /// A template does not say where its tiles are, so they are followed down from the coarsest until there are several.
    pub fn of_template(path: &Path, web: &Web, progress: Progress) -> Result<Self, FileError> {
        let template = Template::parse(path)?;
        let store = if is_url(path) { Store::Server(template, web.clone()) } else { Store::Folder(template) };
        let mut tiles = Self::unsurveyed(path, store);
        tiles.base = tiles.coarsest(progress)?;
        while let Some(&(TileAddress { zoom, .. }, _)) = tiles.base.first() {
            tiles.zooms = zoom..=LAST_ZOOM;
            if zoom == LAST_ZOOM || tiles.base.len() > 4 || zoom == 1 && tiles.base.len() == 4 {
                break;
            }
            let quarters = |(tile, _): &(TileAddress, _)| {
                addresses(zoom + 1, Area { first: index_of(*tile) * 2, size: UVec2::splat(2) })
            };
            match tiles.existing(&Vec::from_iter(tiles.base.iter().flat_map(quarters)), progress)? {
                finer if finer.is_empty() || span_of(&finer).size.max_element() > 4 => break,
                finer => tiles.base = finer,
            }
        }
        tiles.find_bounds()?;
        Ok(tiles)
    }

    fn coarsest(&mut self, progress: Progress) -> Result<Pictures, FileError> {
        let mut attempts = Vec::new();
        match &self.store {
            Store::Folder(template) => {
                attempts.extend((0..=LAST_ZOOM).map(|zoom| template.list(zoom)).find(|tiles| !tiles.is_empty()));
            }
            Store::Server(Template { near: Some(place), .. }, _) => {
                let point = on_map(DVec2::new(place.longitude, place.latitude));
                attempts.extend(WORLD_ZOOMS.chain(LOCAL_ZOOMS).map(|zoom| {
                    let around = Area { first: (point * f64::from(1 << zoom)).as_ivec2() - 1, size: UVec2::splat(3) };
                    addresses(zoom, around.overlap(world(zoom)))
                }));
            }
            _ => attempts.extend(WORLD_ZOOMS.map(|zoom| addresses(zoom, world(zoom)))),
        }
        for attempt in attempts {
            self.check_base(UVec2::splat(attempt.len().isqrt() as u32 * 256))?;
            let found = self.existing(&attempt, progress)?;
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Ok(Vec::new())
    }

    fn find_bounds(&mut self) -> Result<(), FileError> {
        if self.base.is_empty() {
            let (cause, advice) = match &self.store {
                Store::Archive(_) => ("it has no tile within its own bounds", "It may be damaged: make it again"),
                Store::Folder(_) => ("there is no tile of such a name", "Check the folder and the extension"),
                Store::Server(Template { near: Some(_), .. }, _) => {
                    ("the server gives no tile at that place", "Check the address, any key and the place")
                }
                Store::Server(..) => (
                    "the server gives no tile at zooms 0 to 2",
                    "Check the address and any key. For a region's tiles, add a place in it, such as #45.98N,7.66E",
                ),
            };
            return Err(self.refusal.take().unwrap_or(FileError::new(&self.path, cause).advise(advice)));
        }
        // Refusals met while searching for the coarsest tiles are expected, and get no warning.
        self.refusal.take();
        let (span, side) = (span_of(&self.base), self.side());
        let spare_zooms = (side / 256).max(1).next_power_of_two().ilog2() as u8;
        let first = *self.zooms.start();
        if first > LAST_ZOOM - spare_zooms {
            return Err(FileError::new(&self.path, "its coarsest tiles are too fine").advise("Add lower zooms"));
        }
        self.zooms = first..=(LAST_ZOOM - spare_zooms).min(*self.zooms.end());
        self.bounds = Area { first: span.first * side as i32, size: span.size * side };
        self.check_base(self.bounds.size)
    }

    fn check_base(&self, size: UVec2) -> Result<(), FileError> {
        if size.max_element() > LONGEST_BASE {
            let cause = format!("even its coarsest zoom is more than {LONGEST_BASE} pixels across");
            return Err(FileError::new(&self.path, cause).advise("Add lower zooms"));
        }
        Ok(())
    }

    /// Of a tile, in pixels.
    fn side(&self) -> u32 {
        self.base[0].1.width()
    }

    fn existing(&mut self, tiles: &[TileAddress], progress: Progress) -> Result<Pictures, FileError> {
        let all = self.fetch(tiles, progress)?;
        // Before any is decoded, since large tiles could fill the memory.
        let present = || all.iter().flatten();
        let size_of = |bytes| ImageReader::new(Cursor::new(bytes)).with_guessed_format().ok()?.into_dimensions().ok();
        let side = present().filter_map(size_of).map(|(width, _)| width).filter(|side| TILE_SIDES.contains(side)).max();
        self.check_base(UVec2::splat(present().count().isqrt() as u32 * side.unwrap_or(0)))?;
        self.is_lossy |= present().any(|bytes| image::guess_format(bytes).ok() == Some(ImageFormat::Jpeg));
        let pictures = tiles.iter().zip(self.decode_all(tiles, all)?);
        let found = Vec::from_iter(pictures.filter_map(|(&tile, picture)| Some((tile, picture?))));
        found.iter().try_for_each(|(tile, picture)| self.check_size(*tile, picture, found[0].1.width()))?;
        Ok(found)
    }

    fn fetch(&self, tiles: &[TileAddress], progress: Progress) -> Result<Vec<Option<Vec<u8>>>, FileError> {
        match &self.store {
            Store::Archive(archive) => archive.tiles(tiles, progress),
            Store::Server(template, web) => {
                let urls = tiles.iter().map(|&tile| Url::parse(&template.name(tile))).collect::<Result<Vec<_>, _>>()?;
                let unless_refused = |failure: TileError| {
                    if !failure.is_refusal {
                        return Err(failure.error);
                    }
                    _ = self.refusal.set(failure.error);
                    Ok(None)
                };
                web.get_each(&urls, progress).into_iter().map(|tile| tile.or_else(unless_refused)).collect()
            }
            Store::Folder(template) => {
                progress(0.0);
                let paths = tiles.iter().map(|&tile| PathBuf::from(template.name(tile)));
                paths.map(|path| path.exists().then(|| file::read(&path)).transpose()).collect()
            }
        }
    }

    fn decode_all(
        &self,
        tiles: &[TileAddress],
        all: Vec<Option<Vec<u8>>>,
    ) -> Result<Vec<Option<RgbaImage>>, FileError> {
        let decode = |(&tile, bytes): (&TileAddress, Option<Vec<u8>>)| {
            let Some(bytes) = bytes.filter(|bytes| !bytes.is_empty()) else { return Ok(None) };
            let Ok(format) = image::guess_format(&bytes) else {
                let advice = "Tiles must be PNG, WebP or JPEG. A server may be asking for a key or a login";
                return Err(self.error(tile, "it is not a picture").advise(advice));
            };
            let (mut reader, mut limits) =
                (ImageReader::with_format(Cursor::new(bytes), format), image::Limits::default());
            limits.max_image_width = Some(*TILE_SIDES.end());
            limits.max_image_height = limits.max_image_width;
            reader.limits(limits);
            let picture = reader.decode().map_err(|error| self.error(tile, format!("cannot decode it: {error}")))?;
            // Some servers send one pixel in place of a tile that they lack.
            Ok((picture.width() > 1).then(|| picture.into_rgba8()))
        };
        tiles.par_iter().zip(all).map(decode).collect()
    }

    fn check_size(&self, tile: TileAddress, picture: &RgbaImage, side: u32) -> Result<(), FileError> {
        if picture.dimensions() == (side, side) && TILE_SIDES.contains(&side) && side.is_power_of_two() {
            return Ok(());
        }
        let cause = format!("it has {}×{} pixels", picture.width(), picture.height());
        Err(self.error(tile, cause).advise("Tiles must be squares of one size, such as 256 or 512"))
    }

    fn error(&self, TileAddress { zoom, x, y }: TileAddress, cause: impl std::fmt::Display) -> FileError {
        FileError::new(&self.path, cause).at(format_args!("tile {zoom}/{x}/{y}"))
    }

    /// How heights are packed in the colours, and the assumption behind that. `None` for imagery.
    pub fn packing(&self, options: &ReadOptions) -> Option<(Packing, Option<String>)> {
        let stated = match &self.store {
            Store::Archive(archive) => archive.metadata["encoding"].as_str(),
            _ => None,
        };
        match (options.encoding, stated) {
            _ if self.is_lossy => None,
            (Some(Encoding::Terrarium), _) | (None, Some("terrarium")) => Some((colour::TERRARIUM, None)),
            (Some(Encoding::TerrainRgb), _) | (None, Some("mapbox")) => Some((colour::TERRAIN_RGB, None)),
            _ => {
                let pictures = self.base.iter().map(|(_, picture)| picture.as_raw().as_chunks().0);
                colour::packing_of_tiles(pictures, &self.path).map(|packing| (packing, Some(packing.assumption())))
            }
        }
    }

    pub fn into_heights(self, options: &ReadOptions) -> Result<Pyramid<f32>, FileError> {
        options.check(&self.path)?;
        let (packing, assumption) = self.packing(options).ok_or_else(|| {
            FileError::new(&self.path, "its tiles are pictures, and not Terrarium or Terrain-RGB heights")
                .advise("Drape it on a terrain with --texture, or say how it holds heights with --encoding")
        })?;
        let mut head = self.head();
        head.assumptions.extend(assumption);
        let &ReadOptions { nodata, height_scale, encoding, .. } = options;
        if *options != (ReadOptions { nodata, height_scale, encoding, ..ReadOptions::default() }) {
            let unused =
                "Of the options for reading heights, web tiles use only --encoding, --nodata and --height-scale.";
            head.assumptions.push(crate::formats::assumption::important(unused));
        }
        let height = move |pixel: Texel| {
            let metres = packing.metres(&pixel) as f32;
            let is_blank = pixel[3] < u8::MAX || packing.is_blank(pixel);
            let is_void = is_blank || nodata.is_some_and(|nodata| nodata as f32 == metres);
            if is_void { f32::NAN } else { metres * height_scale.unwrap_or(1.0) as f32 }
        };
        Ok(Pyramid::new(head, Decoder(self, height)))
    }

    pub fn into_colours(self) -> Pyramid<Texel> {
        Pyramid::new(self.head(), Decoder(self, premultiplied))
    }

    fn head(&self) -> PyramidHead {
        let (first, last, Area { first: corner, size }) = (*self.zooms.start(), *self.zooms.end(), self.bounds);
        let level = |zoom: u8| {
            let step = 0.5_f64.powi((zoom - first).into());
            let shift = DVec2::splat(step / 2.0 - 0.5) - corner.as_dvec2();
            Level {
                name: format!("zoom {zoom}"),
                bounds: Area { first: corner << (zoom - first), size: size << (zoom - first) },
                tile: UVec2::splat(self.side()),
                grid_from_own: DAffine2::from_scale_angle_translation(DVec2::splat(step), 0.0, shift),
                goes_round: false,
            }
        };
        let world = TAU * Ellipsoid::WGS_84.equatorial;
        let pixel = DVec2::splat(world / f64::from(self.side() << first));
        let north_west = (corner.as_dvec2() * pixel - world / 2.0) * DVec2::new(1.0, -1.0);
        let map_from_sample = centred(north_up(north_west, pixel));
        let map = MapFrame { map_from_sample, unit: MapUnit::Metres(1.0), epsg: Some(WEB_MERCATOR) };
        let (zooms, attribution) = match &self.store {
            Store::Archive(archive) => (format!("{first} to {last}"), archive.attribution()),
            _ => (format!("{first} and up"), None),
        };
        PyramidHead {
            path: self.path.clone(),
            levels: self.zooms.clone().map(level).collect(),
            grid: Grid { size, spacing: ground_spacing(&map, size), map: Some(map) },
            definition: Definition::default(),
            kind: format!("web tiles of {} pixels, at zooms {zooms}", self.side()),
            is_complete: false,
            attribution,
            assumptions: Vec::new(),
        }
    }
}

/// Web tiles, with the function that turns a pixel into a height or a texel.
struct Decoder<F>(WebTiles, F);

impl<T: Sample, F: Fn(Texel) -> T + Send + Sync> TileReader<T> for Decoder<F> {
    fn tiles(&self, level: usize, indices: &[UVec2], progress: Progress) -> Result<Vec<Option<Vec<T>>>, FileError> {
        let Self(source, sample) = self;
        let zoom = source.zooms.start() + level as u8;
        let tiles = Vec::from_iter(indices.iter().map(|&UVec2 { x, y }| TileAddress { zoom, x, y }));
        let pictures = if level == 0 {
            let held = |tile: &TileAddress| source.base.iter().find(|(own, _)| index_of(*own) == index_of(*tile));
            tiles.iter().map(|tile| held(tile).map(|(_, picture)| picture.clone())).collect()
        } else {
            source.decode_all(&tiles, source.fetch(&tiles, progress)?)?
        };
        let convert = |(&tile, picture): (&TileAddress, Option<RgbaImage>)| {
            let Some(picture) = picture else { return Ok(None) };
            source.check_size(tile, &picture, source.side())?;
            Ok(Some(picture.pixels().map(|pixel| sample(pixel.0)).collect()))
        };
        tiles.par_iter().zip(pictures).map(convert).collect()
    }

    fn refusal(&self) -> Option<&FileError> {
        self.0.refusal.get()
    }
}

/// From a longitude and latitude to shares of the way east and south across the map.
fn on_map(degrees: DVec2) -> DVec2 {
    let northing = degrees.y.clamp(-89.0, 89.0).to_radians().tan().asinh();
    DVec2::new(0.5 + degrees.x / 360.0, 0.5 - northing / TAU).clamp(DVec2::ZERO, DVec2::ONE)
}

/// Here and below, an area counts tiles.
fn world(zoom: u8) -> Area {
    Area { first: IVec2::ZERO, size: UVec2::splat(1 << zoom) }
}

fn addresses(zoom: u8, Area { first, size }: Area) -> Vec<TileAddress> {
    let tile = |i: u32| TileAddress { zoom, x: first.x as u32 + i % size.x, y: first.y as u32 + i / size.x };
    (0..size.element_product()).map(tile).collect()
}

fn index_of(tile: TileAddress) -> IVec2 {
    ivec2(tile.x as i32, tile.y as i32)
}

/// There is at least one.
fn span_of(tiles: &Pictures) -> Area {
    let area = |(tile, _): &(TileAddress, _)| Area { first: index_of(*tile), size: UVec2::ONE };
    tiles.iter().map(area).fold(area(&tiles[0]), Area::union)
}
