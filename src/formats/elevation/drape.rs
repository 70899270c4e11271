//! Reads an image and works out where it lies on a terrain.

use std::path::Path;

use glam::{DAffine2, DVec2, UVec2};
use serde::{Deserialize, Serialize};

use super::georeference::{Georeference, fits_the_globe};
use super::rows::Rows;
use super::source::RasterFile;
use super::warp::Placement;
use super::{picture, sidecars, tiff, warp};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::geo::Crs;
use crate::geo::epsg::WGS_84;
use crate::terrain::{Drape, Grid, MapFrame, MapUnit};

/// The assumptions made in placing an image on `grid`.
pub fn describe_drape(path: &Path, grid: &Grid) -> Result<Vec<String>, FileError> {
    Ok(Imagery::open(path)?.0.place(path, grid)?.1)
}

/// Reads an image to lay on `grid`, and lists the assumptions made in placing it.
pub fn read_drape(path: &Path, grid: &Grid) -> Result<(Drape, Vec<String>), FileError> {
    let (imagery, rows) = Imagery::open(path)?;
    let (placement, assumptions) = imagery.place(path, grid)?;
    Ok((placement.read(path, rows, &|_| {})?, assumptions))
}

/// All that placing an image takes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Imagery {
    pub size: UVec2,
    place: Georeference,
    assumptions: Vec<String>,
}

impl Imagery {
    pub fn open(path: &Path) -> Result<(Self, Rows<'static, [u8; 4]>), FileError> {
        let source = RasterFile::open(path)?;
        let mut assumptions = Vec::new();
        let (mut rows, mut place) = source.unchanged(match tiff::recognises(&source) {
            true => tiff::read_colours(&source, &mut assumptions),
            false => picture::pixels(&source)
                .and_then(|pixels| Ok((pixels.into_colours(), sidecars::correct(Georeference::default(), &source)?))),
        })?;
        if let Some(mask) = tiff::external_mask(&source, rows.size, None)? {
            rows = rows.zip(mask, |pixel, opacity| pixel[3] = if opacity > 0.0 { pixel[3] } else { 0 });
        }
        if place.has_false_degrees(rows.size) {
            place = Georeference { map_from_sample: place.map_from_sample, ..Georeference::default() };
            assumptions.push(important("The image's coordinates are labelled as degrees, which they cannot be; correct its system with gdal_edit."));
        }
        Ok((Self { size: rows.size, place, assumptions }, source.guard(rows)))
    }

    /// Also lists every assumption made about the image.
    pub fn place(&self, path: &Path, grid: &Grid) -> Result<(Placement, Vec<String>), FileError> {
        let Self { size, place, mut assumptions } = self.clone();
        let (Some(map_from_sample), Some(terrain)) = (place.map_from_sample, grid.map) else {
            let unplaced = "The image has no georeferencing, so it is stretched over the terrain; give it a world file to place it.";
            assumptions.push(match (place.map_from_sample, grid.map) {
                (Some(_), _) => {
                    "The terrain has no georeferencing, so the image is stretched over it; give it a world file.".into()
                }
                // On a heightmap that is what is meant. On a map, the image has more likely lost its world file.
                (None, Some(_)) => important(unplaced),
                (None, None) => unplaced.into(),
            });
            return Ok((Placement { uv_from_sample: stretched(size, grid.size), warp: None }, assumptions));
        };

        let advice = match place.unit {
            Some(_) => {
                "Check that both cover the same place, or bring the image into the terrain's system with gdalwarp"
            }
            None => "Check that both cover the same place. If the image has another system, name it in a .prj file",
        };
        let in_system = |unit, epsg| {
            let mapping = Mapping::new(&terrain, grid.size, &MapFrame { map_from_sample, unit, epsg }, size)?;
            let covered = warp::overlap(grid.size, size, |sample| mapping.pixel(sample), |pixel| mapping.sample(pixel));
            covered.map(|covered| (mapping, covered)).ok_or_else(|| {
                let [image, terrain] = [middle(map_from_sample, size), middle(terrain.map_from_sample, grid.size)];
                format!("the image, around {image:.2}, misses the terrain, around {terrain:.2}")
            })
        };
        let mut assumption = (place.epsg.is_none() || terrain.epsg.is_none()).then(|| {
            "The image and the terrain are taken to share a coordinate system; give each its EPSG code if not.".into()
        });
        // A world file names no system, so the terrain's is tried. If that or a stated one misses, degrees may not.
        let (unit, epsg) = place.unit.map_or((terrain.unit, terrain.epsg), |unit| (unit, place.epsg));
        let mut placed = in_system(unit, epsg);
        let is_fine = map_from_sample.x_axis.length() < 1.0;
        if placed.is_err()
            && fits_the_globe(map_from_sample, size)
            && place.unit.is_none_or(|unit| unit != MapUnit::Degrees && is_fine)
            && let Ok(in_degrees) = in_system(MapUnit::Degrees, Some(WGS_84))
        {
            placed = Ok(in_degrees);
            assumption = Some(important(
                "The image's coordinates are taken as longitude and latitude; name its system in a .prj file.",
            ));
        }
        let (mapping, covered) = placed.map_err(|cause| FileError::new(path, cause).advise(advice))?;
        assumptions.extend(assumption);
        let unreached =
            || FileError::new(path, "the image's projection does not reach across the terrain").advise(advice);
        Ok((warp::fit(size, covered, move |sample| mapping.pixel(sample)).ok_or_else(unreached)?, assumptions))
    }
}

/// An image of the heightmap's own size has a pixel on each sample. Any other spans it from corner to corner.
fn stretched(image_size: UVec2, size: UVec2) -> DAffine2 {
    if image_size == size {
        DAffine2::from_scale(size.as_dvec2().recip()) * DAffine2::from_translation(DVec2::splat(0.5))
    } else {
        DAffine2::from_scale((size - 1).as_dvec2().recip())
    }
}

fn middle(map_from_sample: DAffine2, size: UVec2) -> DVec2 {
    map_from_sample.transform_point2((size - 1).as_dvec2() / 2.0)
}

/// Between a terrain's samples and an image's pixels, with the centre of each at whole numbers.
struct Mapping {
    map_from_sample: DAffine2,
    map_from_pixel: DAffine2,
    /// The terrain's and the image's, where they differ.
    systems: Option<[Crs; 2]>,
}

impl Mapping {
    fn new(terrain: &MapFrame, terrain_size: UVec2, image: &MapFrame, image_size: UVec2) -> Result<Self, String> {
        let in_degrees = |frame: &MapFrame| frame.unit == MapUnit::Degrees;
        let code = |frame: &MapFrame| frame.epsg.or(in_degrees(frame).then_some(WGS_84));
        let system = |frame: &MapFrame, code, size| {
            frame.crs(&Default::default(), size).ok_or(format!("billod cannot convert coordinates in EPSG:{code}"))
        };
        let systems = match (code(terrain), code(image)) {
            (Some(from), Some(to)) if from != to => {
                Some([system(terrain, from, terrain_size)?, system(image, to, image_size)?])
            }
            _ if in_degrees(terrain) == in_degrees(image) => None,
            _ => return Err("the image and the terrain are in different systems, and one has no EPSG code".into()),
        };
        let mut mapping =
            Self { map_from_sample: terrain.map_from_sample, map_from_pixel: image.map_from_sample, systems };
        match (terrain.unit, image.unit) {
            (MapUnit::Metres(terrain), MapUnit::Metres(image)) if mapping.systems.is_none() => {
                mapping.map_from_pixel = DAffine2::from_scale(DVec2::splat(image / terrain)) * mapping.map_from_pixel;
            }
            // Longitudes may run from −180 or from 0.
            (_, MapUnit::Degrees) => {
                let gap = mapping
                    .convert(middle(mapping.map_from_sample, terrain_size), 0)
                    .map_or(0.0, |at| at.x - middle(image.map_from_sample, image_size).x);
                mapping.map_from_pixel.translation.x += (gap / 360.0).round() * 360.0;
            }
            _ => {}
        }
        Ok(mapping)
    }

    fn pixel(&self, sample: DVec2) -> Option<DVec2> {
        let point = self.convert(self.map_from_sample.transform_point2(sample), 0)?;
        Some(self.map_from_pixel.inverse().transform_point2(point))
    }

    fn sample(&self, pixel: DVec2) -> Option<DVec2> {
        let point = self.convert(self.map_from_pixel.transform_point2(pixel), 1)?;
        Some(self.map_from_sample.inverse().transform_point2(point))
    }

    /// From one of the two systems into the other. `None` where a projection does not reach.
    fn convert(&self, point: DVec2, from: usize) -> Option<DVec2> {
        let Some(systems) = &self.systems else { return Some(point) };
        systems[from].convert(point, &systems[1 - from])
    }
}
