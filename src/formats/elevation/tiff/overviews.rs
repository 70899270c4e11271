//! A COG as a pyramid: a tiled TIFF with overviews, each of which covers the same ground as the image.
//!
//! A TIFF that can't be shown rightly this way gives `None`, and is then read whole.

use std::sync::Arc;

use glam::{DAffine2, DVec2, IVec2, UVec2};
use rayon::prelude::*;
use tiff_reader::Ifd;

use super::super::calibration::Calibration;
use super::super::pyramid::{Area, LONGEST_BASE, Level, Pyramid, PyramidHead, SHORTEST_BASE, Sample, TileReader};
use super::super::raster::Interpretation;
use super::super::samples::Conversion;
use super::super::source::RasterFile;
use super::super::survey::{Survey, VoidBounds};
use super::super::{Progress, ReadOptions, SampleType, datum, sidecars};
use super::blocks::Blocks;
use super::{MASK, MASK_SIDECAR, OVERVIEW, Tiff, dimensions, subfile_type, text};
use crate::formats::FileError;
use crate::geo::Definition;
use crate::stream::file;
use crate::terrain::shading::{Texel, premultiplied};
use crate::terrain::{Grid, MapFrame};

const COPYRIGHT: u16 = 33432;
/// Of a tile, in samples.
const LONGEST_TILE: u32 = 4096;

/// The image, or one overview.
struct StoredLevel {
    image: Arc<Blocks>,
    /// A mask, or else the image again, and the band of it that says what is opaque.
    opacity: Option<(Arc<Blocks>, usize)>,
}

impl StoredLevel {
    /// Has a remote file fetch these tiles together.
    fn prefetch(&self, source: &RasterFile, indices: &[UVec2], progress: Progress) -> Result<(), FileError> {
        if !source.bytes.is_remote() {
            progress(0.0);
            return source.unchanged(Ok(()));
        }
        let mask = self.opacity.iter().map(|(mask, _)| mask).filter(|mask| !Arc::ptr_eq(mask, &self.image));
        let all =
            mask.chain([&self.image]).flat_map(|blocks| indices.iter().flat_map(|&index| blocks.extents_of(index)));
        let read = source.bytes.read_ranges(&Vec::from_iter(all), progress);
        read.map(drop).map_err(|error| FileError::of_read(&source.path, error))
    }

    /// From 0 to 255, if the level has any.
    fn opacities(&self, index: UVec2) -> Result<Option<Vec<u8>>, FileError> {
        let Some((blocks, band)) = &self.opacity else { return Ok(None) };
        let values = blocks.tile(*band, Conversion::new(blocks.kind, None), index)?;
        // Programs disagree on which value is opaque in types other than bytes.
        let is_byte = blocks.kind == SampleType::U8 && blocks.top_level().is_none();
        Ok(Some(values.into_iter().map(|value| if is_byte || value <= 0.0 { value as u8 } else { u8::MAX }).collect()))
    }

    fn all_tiles(&self) -> Vec<UVec2> {
        let count = (self.image.size + self.image.block - 1) / self.image.block;
        (0..count.element_product()).map(|i| UVec2::new(i % count.x, i / count.x)).collect()
    }
}

impl Tiff<'_> {
    /// The coarsest first. The alpha band is no opacity if it is `except`.
    fn stored_levels(&self, except: Option<usize>) -> Result<Option<Vec<StoredLevel>>, FileError> {
        let (all, full) = (self.file.ifds(), dimensions(self.ifd()));
        let is_overview = |ifd: &&Ifd| subfile_type(ifd) == OVERVIEW && dimensions(ifd).cmplt(full).all();
        let mut ifds = Vec::from_iter(all.iter().filter(is_overview).filter(|ifd| dimensions(ifd).min_element() > 1));
        ifds.sort_by_key(|ifd| ifd.width());
        ifds.dedup_by_key(|ifd| ifd.width());
        ifds.push(self.ifd());
        let too_small = ifds.iter().filter(|ifd| dimensions(ifd).max_element() < SHORTEST_BASE).count();
        let ifds = &ifds[too_small.min(ifds.len() - 1)..];
        let is_tiled = |ifd: &&Ifd| {
            [ifd.tile_width(), ifd.tile_height()].iter().all(|side| side.is_some_and(|side| side <= LONGEST_TILE))
        };
        let can_stream =
            ifds.len() > 1 && dimensions(ifds[0]).max_element() <= LONGEST_BASE && full.max_element() < 1 << 30;
        if !can_stream || !ifds.iter().all(is_tiled) || self.source.sidecar_raster(MASK_SIDECAR).is_some() {
            return Ok(None);
        }
        let mask_for =
            |ifd: &Ifd| all.iter().find(|mask| subfile_type(mask) & MASK != 0 && dimensions(mask) == dimensions(ifd));
        let mut levels: Vec<StoredLevel> = Vec::new();
        for ifd in ifds {
            let image = Blocks::of_any_size(self.source, &self.file, ifd)?;
            let opacity = match mask_for(ifd) {
                Some(mask) => Some((Blocks::of_any_size(self.source, &self.file, mask)?, 0)),
                None if mask_for(self.ifd()).is_some() => return Ok(None),
                None => self.alpha_band().filter(|&band| Some(band) != except).map(|band| (image.clone(), band)),
            };
            let is_unlike = |first: &StoredLevel| (first.image.kind, first.image.bands) != (image.kind, image.bands);
            if levels.first().is_some_and(is_unlike)
                || opacity.as_ref().is_some_and(|(mask, _)| mask.block != image.block)
            {
                return Ok(None);
            }
            levels.push(StoredLevel { image, opacity });
        }
        Ok(Some(levels))
    }

    /// The pyramid's grid has its corners on the image's corner samples, so that `X,Y,Z` are as in the whole file.
    fn head(
        &self,
        levels: &[StoredLevel],
        full: Grid,
        definition: Definition,
        assumptions: Vec<String>,
    ) -> PyramidHead {
        let (size, stretch) = (levels[0].image.size, stretch(levels));
        let level = |StoredLevel { image, .. }: &StoredLevel| {
            let step = full.size.as_dvec2() / image.size.as_dvec2();
            let full_from_own = DAffine2::from_scale_angle_translation(step, 0.0, (step - 1.0) / 2.0);
            Level {
                name: match image.size {
                    own if own == full.size => "the full resolution".into(),
                    own => format!("the overview of {} × {}", own.x, own.y),
                },
                bounds: Area { first: IVec2::ZERO, size: image.size },
                tile: image.block,
                grid_from_own: DAffine2::from_scale(stretch.recip()) * full_from_own,
                goes_round: false,
            }
        };
        let coarse =
            |map: MapFrame| MapFrame { map_from_sample: map.map_from_sample * DAffine2::from_scale(stretch), ..map };
        let copyright = text(self.ifd(), COPYRIGHT).map(|text| file::printable(text).trim().to_owned());
        PyramidHead {
            path: self.source.path.clone(),
            levels: levels.iter().map(level).collect(),
            grid: Grid { size, spacing: full.spacing * stretch, map: full.map.map(coarse) },
            definition,
            kind: format!("a COG of {} × {} samples, with overviews", full.size.x, full.size.y),
            is_complete: true,
            attribution: copyright.filter(|text| !text.is_empty()),
            assumptions,
        }
    }
}

/// The image's cells for each of the coarsest level's, from corner to corner.
fn stretch(levels: &[StoredLevel]) -> DVec2 {
    (levels[levels.len() - 1].image.size - 1).as_dvec2() / (levels[0].image.size - 1).as_dvec2()
}

pub fn has_overviews_of_colours(source: &Arc<RasterFile>) -> bool {
    let Ok(tiff) = Tiff::open(source) else { return false };
    matches!(tiff.stored_levels(None), Ok(Some(levels)) if levels[0].image.has_colours() || tiff.is_paletted())
}

/// What the values mean is judged from the coarsest level.
pub fn height_pyramid(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    progress: Progress,
) -> Result<Option<Pyramid<f32>>, FileError> {
    options.check(&source.path)?;
    let tiff = Tiff::open(source)?;
    let Some(levels) = tiff.stored_levels(Some(options.band.unwrap_or(1) as usize - 1))? else { return Ok(None) };
    let (base, image) = (&levels[0], &levels[levels.len() - 1].image);
    // An average of packed colours is no height.
    let is_packed = image.has_colours() && options.band.is_none() || options.asks_for_colours();
    let beside = sidecars::band_notes(source, options.band.unwrap_or(1));
    if is_packed || beside.nodata.is_some() || beside.unit.is_some() || beside.calibration.is_some() {
        return Ok(None);
    }
    let (mut raster, band, conversion) = tiff.describe(image, options)?;
    let mut calibration = raster.calibration.map_or(Calibration::NONE, |stated| stated.adopt(&mut raster, options));
    base.prefetch(source, &base.all_tiles(), progress)?;
    let coarsest = |calibration| base.image.band(band, conversion.calibrated(calibration));
    datum::take_off(&mut raster, &mut coarsest(calibration), &mut calibration, options);
    let mut values = vec![0.0; base.image.size.element_product() as usize];
    coarsest(calibration).fill(&mut values, &|_| ())?;

    let (survey, definition) =
        (Survey::of(base.image.size, &values).stretched(stretch(&levels)), raster.georeference.definition());
    let reading = raster.interpret(&|| Ok(&survey), options)?;
    // Voids that the file does not declare have been averaged into the overviews.
    if reading.flips.any() || reading.has_terraces || reading.voids != VoidBounds::NONE {
        return Ok(None);
    }
    let head = tiff.head(&levels, reading.grid, definition, reading.assumptions.clone());
    let decoder = HeightDecoder { band, conversion: conversion.calibrated(calibration), reading };
    Ok(Some(Pyramid::new(head, Tiles { source: source.clone(), levels, decoder })))
}

/// `None` also if its coordinate system is not known.
pub fn colour_pyramid(source: &Arc<RasterFile>, progress: Progress) -> Result<Option<Pyramid<Texel>>, FileError> {
    let tiff = Tiff::open(source)?;
    let Some(levels) = tiff.stored_levels(None)? else { return Ok(None) };
    let (base, size, place) = (&levels[0], levels[levels.len() - 1].image.size, tiff.georeference()?);
    let is_bytes = base.image.kind == SampleType::U8;
    let Some(map) = place.frame(size, 0.0).filter(|_| !tiff.is_paletted() || is_bytes && tiff.nodata().is_none())
    else {
        return Ok(None);
    };
    let (mut assumptions, mut exposure) = (Vec::new(), None);
    if !is_bytes {
        base.prefetch(source, &base.all_tiles(), progress)?;
        exposure = Some(tiff.black_and_white(tiff.exposure(&base.image, &mut assumptions)?));
    }
    let grid = Grid { size, spacing: place.spacing_in(&map, size).0, map: Some(map) };
    let head = tiff.head(&levels, grid, place.definition(), assumptions);
    let decoder = ColourDecoder { nodata: tiff.nodata(), exposure, is_premultiplied: tiff.is_premultiplied() };
    let pyramid = Pyramid::new(head, Tiles { source: source.clone(), levels, decoder });
    Ok(pyramid.surface.is_some().then_some(pyramid))
}

trait TileDecoder<T>: Send + Sync {
    fn decode(&self, level: &StoredLevel, index: UVec2) -> Result<Vec<T>, FileError>;
}

struct Tiles<D> {
    source: Arc<RasterFile>,
    levels: Vec<StoredLevel>,
    decoder: D,
}

impl<T: Sample, D: TileDecoder<T>> TileReader<T> for Tiles<D> {
    /// None is missing: a tile that a sparse file leaves out is a void.
    fn tiles(&self, level: usize, indices: &[UVec2], progress: Progress) -> Result<Vec<Option<Vec<T>>>, FileError> {
        let level = &self.levels[level];
        level.prefetch(&self.source, indices, progress)?;
        self.source.unchanged(indices.par_iter().map(|&index| self.decoder.decode(level, index).map(Some)).collect())
    }
}

struct HeightDecoder {
    band: usize,
    conversion: Conversion,
    reading: Interpretation,
}

impl TileDecoder<f32> for HeightDecoder {
    fn decode(&self, level: &StoredLevel, index: UVec2) -> Result<Vec<f32>, FileError> {
        let mut heights = level.image.tile(self.band, self.conversion, index)?;
        self.reading.apply(&mut heights, level.image.block.x);
        let opacities = level.opacities(index)?.unwrap_or_default();
        heights
            .iter_mut()
            .zip(opacities)
            .filter(|(_, opacity)| *opacity == 0)
            .for_each(|(height, _)| *height = f32::NAN);
        Ok(heights)
    }
}

struct ColourDecoder {
    nodata: Option<f64>,
    /// The values that are black and white, unless they are bytes.
    exposure: Option<[f32; 2]>,
    is_premultiplied: bool,
}

impl TileDecoder<Texel> for ColourDecoder {
    fn decode(&self, level: &StoredLevel, index: UVec2) -> Result<Vec<Texel>, FileError> {
        let image = &level.image;
        let mut texels = match self.exposure {
            None => image.colour_tile(index)?,
            Some(exposure) => {
                let conversion = Conversion::new(image.kind, self.nodata);
                let planes = (0..if image.bands >= 3 { 3 } else { 1 }).map(|band| image.tile(band, conversion, index));
                let planes = planes.collect::<Result<Vec<_>, _>>()?;
                let levels = |i: usize| [0, 1, 2].map(|band| planes[band % planes.len()][i]);
                (0..planes[0].len()).map(|i| super::colours::exposed(levels(i), exposure)).collect()
            }
        };
        if let Some(void) = self.nodata.filter(|nodata| self.exposure.is_none() && (0.0..=255.0).contains(nodata)) {
            texels.iter_mut().filter(|texel| texel[..3] == [void as u8; 3]).for_each(|texel| *texel = Texel::VOID);
        }
        for (texel, opacity) in texels.iter_mut().zip(level.opacities(index)?.unwrap_or_default()) {
            texel[3] = texel[3].min(opacity);
            *texel = if self.is_premultiplied { *texel } else { premultiplied(*texel) };
        }
        Ok(texels)
    }
}
