//! Reads an image and works out where it lies on a terrain.

use std::path::Path;
use std::sync::Arc;

use glam::{DAffine2, DVec2, UVec2};
use serde::{Deserialize, Serialize};

use super::georeference::{Georeference, datum_assumption, fits_the_globe};
use super::rows::Rows;
use super::source::RasterFile;
use super::warp::{ImagePlacement, Lap};
use super::{picture, sidecars, tiff, warp};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::geo::epsg::WGS_84;
use crate::geo::{Crs, Definition};
use crate::terrain::{Drape, Grid, MapFrame, MapUnit, Terrain};

/// A grid with all that is known of its coordinate system.
#[derive(Clone)]
pub struct MappedGrid {
    pub grid: Grid,
    pub definition: Definition,
}

impl From<&Grid> for MappedGrid {
    fn from(grid: &Grid) -> Self {
        Self { grid: *grid, definition: Definition::default() }
    }
}

impl From<&Terrain> for MappedGrid {
    fn from(terrain: &Terrain) -> Self {
        Self { grid: terrain.grid, definition: terrain.definition().clone() }
    }
}

/// The assumptions made in placing an image on a terrain.
pub fn describe_drape(path: &Path, terrain: &MappedGrid) -> Result<Vec<String>, FileError> {
    Ok(Imagery::open(path)?.0.place(path, terrain)?.1)
}

/// Reads an image to lay on a terrain, and lists the assumptions made in placing it.
pub fn read_drape(path: &Path, terrain: impl Into<MappedGrid>) -> Result<(Drape, Vec<String>), FileError> {
    let (imagery, rows) = Imagery::open(path)?;
    let (placement, assumptions) = imagery.place(path, &terrain.into())?;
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

    pub fn is_placed(&self) -> bool {
        self.place.map_from_sample.is_some()
    }

    /// Also lists every assumption made about the image.
    pub fn place(&self, path: &Path, target: &MappedGrid) -> Result<(ImagePlacement, Vec<String>), FileError> {
        let grid = &target.grid;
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
            return Ok((ImagePlacement { uv_from_sample: stretched(size, grid.size), warp: None }, assumptions));
        };

        let advice = match place.unit {
            Some(_) => {
                "Check that both cover the same place, or bring the image into the terrain's system with gdalwarp"
            }
            None => "Check that both cover the same place. If the image has another system, name it in a .prj file",
        };
        let terrain = MappedRaster::new(terrain, grid.size, target.definition.clone());
        let in_system = |unit, epsg, definition| {
            let image = MappedRaster::new(MapFrame { map_from_sample, unit, epsg }, size, definition);
            let mapping = Mapping::new(&terrain, &image)?;
            let covered =
                warp::overlap(terrain.last(), size, |sample| mapping.pixel(sample), |pixel| mapping.sample(pixel));
            covered.map(|covered| (mapping, covered)).ok_or_else(|| {
                let [image, terrain] = [&image, &terrain].map(|raster| raster.frame.middle(raster.size));
                format!("the image, around {image:.2}, misses the terrain, around {terrain:.2}")
            })
        };
        let in_degrees = || in_system(MapUnit::Degrees, Some(WGS_84), Definition::default());
        let could_be_degrees = fits_the_globe(map_from_sample, size);
        let is_world_map = could_be_degrees && (map_from_sample.x_axis.x * f64::from(size.x) - 360.0).abs() < 1.0;
        // A world file names no system, so the terrain's is tried. If that or a stated one misses, degrees may not.
        let mut placed = match place.unit {
            Some(unit) => in_system(unit, place.epsg, place.definition()),
            None if is_world_map && terrain.crs.is_some() => in_degrees(),
            None => in_system(terrain.frame.unit, terrain.frame.epsg, terrain.definition.clone()),
        };
        let is_unnamed = place.epsg.is_none() && place.definition.is_none();
        let taken_as_degrees =
            "The image's coordinates are taken as longitude and latitude; name its system in a .prj file.";
        let mut assumption = match place.unit {
            None if is_world_map && terrain.crs.is_some() => Some(taken_as_degrees.into()),
            _ if is_unnamed || terrain.crs.is_none() => Some(
                "The image and the terrain are taken to share a coordinate system; give each its EPSG code if not."
                    .into(),
            ),
            _ => None,
        };
        let is_fine = map_from_sample.x_axis.length() < 1.0;
        if placed.is_err()
            && could_be_degrees
            && place.unit.is_none_or(|unit| unit != MapUnit::Degrees && is_fine)
            && let Ok(in_degrees) = in_degrees()
        {
            placed = Ok(in_degrees);
            assumption = Some(important(taken_as_degrees));
        }
        let (mapping, covered) = placed.map_err(|cause| FileError::new(path, cause).advise(advice))?;
        assumptions.extend(assumption);
        if let Some([terrain, image]) = &mapping.systems
            && !image.shares_datum(terrain)
        {
            assumptions.extend(datum_assumption("The image's", image));
        }
        let unreached =
            || FileError::new(path, "the image's projection does not reach across the terrain").advise(advice);
        let placement = warp::fit(size, mapping.lap, covered, move |sample| mapping.pixel(sample));
        Ok((placement.ok_or_else(unreached)?, assumptions))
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

/// A terrain or an image.
pub(super) struct MappedRaster {
    frame: MapFrame,
    size: UVec2,
    definition: Definition,
    crs: Option<Arc<Crs>>,
}

impl MappedRaster {
    pub fn new(frame: MapFrame, size: UVec2, definition: Definition) -> Self {
        Self { crs: frame.crs(&definition, size).map(Arc::new), frame, size, definition }
    }

    pub fn holds_middle_of(&self, image: &Self) -> bool {
        let middle = Mapping::new(self, image).ok().and_then(|mapping| mapping.sample(image.last() / 2.0));
        middle.is_some_and(|sample| sample.min_element() >= 0.0 && sample.cmple(self.last()).all())
    }

    fn lap(&self) -> Option<f64> {
        self.crs.as_ref()?.lap(self.frame.map_from_sample)
    }

    /// The last sample or, round a globe, the far side of the cell that closes the seam.
    fn last(&self) -> DVec2 {
        let last = (self.size - 1).as_dvec2();
        last.with_x(self.lap().filter(|lap| (last.x..last.x + 1.5).contains(lap)).unwrap_or(last.x))
    }
}

/// Between a terrain's samples and an image's pixels, with the centre of each at whole numbers.
struct Mapping {
    map_from_sample: DAffine2,
    map_from_pixel: DAffine2,
    /// The terrain's and the image's, unless one map serves both.
    systems: Option<[Arc<Crs>; 2]>,
    lap: Lap,
}

impl Mapping {
    fn new(terrain: &MappedRaster, image: &MappedRaster) -> Result<Self, String> {
        let (map_from_sample, map_from_pixel) = (terrain.frame.map_from_sample, image.frame.map_from_sample);
        let is_same = (terrain.frame.epsg, &terrain.definition) == (image.frame.epsg, &image.definition);
        if let (Some(from), Some(to)) = (&terrain.crs, &image.crs)
            && (!is_same || to.period().is_some())
        {
            let systems = Some([from.clone(), to.clone()]);
            return Ok(Self { map_from_sample, map_from_pixel, systems, lap: Lap(image.lap()) });
        }
        let unknown_code =
            [terrain, image].iter().find_map(|raster| raster.frame.epsg.filter(|_| raster.crs.is_none()));
        let has_code = |raster: &MappedRaster| raster.frame.epsg.is_some() || raster.frame.unit == MapUnit::Degrees;
        let scale = match (terrain.frame.unit, image.frame.unit) {
            _ if let Some(code) = unknown_code.filter(|_| has_code(terrain) && has_code(image))
                && terrain.frame.epsg != image.frame.epsg =>
            {
                return Err(format!("billod cannot convert coordinates in EPSG:{code}"));
            }
            (MapUnit::Metres(terrain), MapUnit::Metres(image)) => image / terrain,
            (MapUnit::Degrees, MapUnit::Degrees) => 1.0,
            _ => return Err("the image and the terrain are in different systems, and one of those is not known".into()),
        };
        let map_from_pixel = DAffine2::from_scale(DVec2::splat(scale)) * map_from_pixel;
        Ok(Self { map_from_sample, map_from_pixel, systems: None, lap: Lap(None) })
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
