//! NetCDF 3 and 4, by the CF conventions, and GMT's older grids. A library reads both containers.

mod conventions;

use std::sync::Arc;

use glam::{DVec2, UVec2};
use netcdf_reader::{
    NcFile, NcFormat, NcMetadataMode, NcOpenOptions, NcReadable, NcSliceInfo, NcSliceInfoElem, NcType, NcVariable,
    Storage, StorageBuffer,
};
use rayon::prelude::*;

use self::conventions::Missing;
use super::calibration::Calibration;
use super::georeference::{Georeference, centred, is_usable, named_unit, north_up};
use super::limits::check_held;
use super::raster::{Meaning, Raster, band_names, chosen_band};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::{DENSEST, RasterFile};
use super::{Band, ReadOptions, SampleType, prj, sidecars};
use crate::formats::assumption::important;
use crate::geo::epsg::WGS_84;
use crate::stream::ByteSource;
use crate::stream::file::{FileError, printable};
use crate::terrain::MapUnit;

/// Parts of the names that heights go by, the likeliest first.
const HEIGHT_NAMES: [&str; 8] = ["elev", "topo", "height", "altitude", "relief", "surface", "bath", "depth"];
/// In steps: room for coordinates that were stored as `f32`.
const UNEVENNESS: f64 = 0.25;
const MOST_READ_BYTES: usize = 1 << 31;

pub fn recognises(source: &RasterFile) -> bool {
    matches!(source.head[..], [b'C', b'D', b'F', 1 | 2 | 5, ..]) || source.head.starts_with(b"\x89HDF\r\n\x1a\n")
}

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions, calibration: Calibration) -> Result<Band, FileError> {
    // No resolver is given, so links to other files are not followed.
    let limits =
        NcOpenOptions { metadata_mode: NcMetadataMode::Lossy, max_read_bytes: MOST_READ_BYTES, ..Default::default() };
    let file = NcFile::from_storage_with_options(Arc::new(NetcdfBytes(source.bytes.clone())), limits)
        .map_err(|error| failure(source, error))?;
    let grids = grids(&file).map_err(|error| failure(source, error))?;
    if grids.is_empty() {
        let advice = "List what it holds with `gdalinfo FILE`, and convert a subdataset with `gdal_translate`";
        return Err(source.error("this NetCDF or HDF5 file has no grid of numbers at its top level").advise(advice));
    }
    let (variable, kind) = grids[chosen_band(source, options, grids.len())?].clone();
    let (shape, mut place) = match variable.ndim() {
        1 => gmt_shape(source, &file, &variable)?,
        _ => cf_shape(source, &file, &variable)?,
    };
    let is_classic = !matches!(file.format(), NcFormat::Nc4 | NcFormat::Nc4Classic);
    source.check_claim(shape.size, if is_classic { 1 } else { DENSEST })?;

    let mapping = conventions::grid_mapping(&file, &variable);
    if mapping.and_then(|it| text(it, "grid_mapping_name")).is_some_and(|name| name.starts_with("rotated")) {
        let error = source.error("its latitudes and longitudes are about a rotated pole");
        return Err(error.advise("Resample it with `gdalwarp -t_srs EPSG:4326 FILE out.tif`"));
    }
    let system = mapping.and_then(|mapping| {
        let spelled_out = || match place.unit? {
            MapUnit::Metres(unit) => conventions::definition(mapping, unit),
            MapUnit::Degrees => None,
        };
        prj::read(&text(mapping, "crs_wkt").or(text(mapping, "spatial_ref")).or_else(spelled_out)?)
    });
    if let Some(system) = system {
        // The coordinates' own unit counts, such as kilometres in a system of metres.
        let unit = place.unit.filter(|&unit| unit != MapUnit::Degrees && system.unit != Some(MapUnit::Degrees));
        place = Georeference { unit: unit.or(system.unit), ..system.or(place) };
    }
    let mut raster = Raster { meaning: Meaning::Heights, has_nodata: true, ..Raster::new(source, shape.size, kind) };
    raster.georeference = sidecars::complete(place, source)?;
    if conventions::is_depth(&variable) {
        raster.georeference.vertical_unit = Some(-1.0);
    }
    raster.state_height_unit(text(&variable, "units").as_deref().and_then(named_unit));
    raster.calibration = Calibration::stated(number(&variable, "scale_factor"), number(&variable, "add_offset"));
    let name = printable(&variable.name);
    if options.band.is_none() && grids.len() > 1 {
        let names = band_names(grids.iter().map(|(grid, _)| grid.name.clone()));
        raster.assume(important(format!(
            "The first of the variables {names} is taken as the heights; choose by number with --band."
        )));
    }
    if variable.dimensions.iter().rev().skip(2).any(|dimension| dimension.size > 1) {
        raster.assume(important(format!(
            "Only the first layer of {name} is read; take out another with gdal_translate -b."
        )));
    }

    let Missing { values: mut missing, valid } = Missing::of(&variable, kind);
    raster.has_nodata = options.nodata.is_some() || !missing.is_empty();
    let nodata = options.nodata.or(missing.first().copied()).or(default_fill(kind));
    missing.retain(|&value| Some(value) != nodata && !value.is_nan());
    let conversion = Conversion::new(kind, nodata).calibrated(calibration);
    let first_chunk = file.iter_variable_chunks(&variable.name).ok().and_then(|mut chunks| chunks.next()?.ok());
    let chunk_rows =
        first_chunk.and_then(|chunk| chunk.shape().iter().rev().nth(usize::from(!shape.is_transposed)).copied());
    let run = chunk_rows.unwrap_or(1).clamp(1, shape.size.y.into()) as u32;
    check_held(&source.path, shape.size.with_y(run))?;

    let source = source.clone();
    let decode = move |first, out: &mut [f32]| {
        let read = match variable.dtype {
            NcType::Byte => GridShape::read::<i8>,
            NcType::UByte => GridShape::read::<u8>,
            NcType::Short => GridShape::read::<i16>,
            NcType::UShort => GridShape::read::<u16>,
            NcType::Int => GridShape::read::<i32>,
            NcType::UInt => GridShape::read::<u32>,
            NcType::Int64 => GridShape::read::<i64>,
            NcType::UInt64 => GridShape::read::<u64>,
            NcType::Float => GridShape::read::<f32>,
            _ => GridShape::read::<f64>,
        };
        read(&shape, &file, &variable, conversion, first, out).map_err(|error| failure(&source, error))
    };
    let mut rows = Rows::new(shape.size, run, decode).can_skip(is_classic && !shape.is_transposed);
    if options.nodata.is_none() && (!missing.is_empty() || valid.iter().any(|bound| bound.is_finite())) {
        let missing = Vec::from_iter(missing.into_iter().map(|value| calibration.height(value)));
        // An open end is NaN, which nothing is beyond.
        let [first, last] = valid.map(|bound| calibration.height(bound));
        let [low, high] = if calibration.scale < 0.0 { [last, first] } else { [first, last] };
        rows = rows
            .map(move |value| if value < low || value > high || missing.contains(&value) { f32::NAN } else { value });
    }
    Ok((raster, rows))
}

/// The variables that could be heights, the likeliest first.
fn grids(file: &NcFile) -> netcdf_reader::Result<Vec<(NcVariable, SampleType)>> {
    let all = file.variables()?;
    // Cell bounds and two-dimensional coordinates are named by the variables that they serve.
    let helpers: String = all
        .iter()
        .flat_map(|variable| ["bounds", "coordinates"].map(|name| text(variable, name)))
        .flatten()
        .map(|names| names + " ")
        .collect();
    let helpers: std::collections::HashSet<_> = helpers.split_whitespace().collect();
    let is_gmt = file.variable("x_range").is_ok();
    let is_grid = |variable: &&NcVariable| {
        (variable.ndim() >= 2 || (is_gmt && variable.name == "z")) && !helpers.contains(variable.name())
    };
    let mut grids: Vec<_> =
        all.iter().filter(is_grid).filter_map(|grid| Some((grid.clone(), sample_type(grid)?))).collect();
    grids.sort_by_cached_key(|(grid, _)| {
        let rank = |name: Option<String>| {
            let name = name.unwrap_or_default().to_lowercase();
            HEIGHT_NAMES.iter().position(|part| name == "z" || name.contains(part)).unwrap_or(HEIGHT_NAMES.len())
        };
        [Some(grid.name.clone()), text(grid, "standard_name"), text(grid, "long_name")].map(rank)
    });
    Ok(grids)
}

fn sample_type(variable: &NcVariable) -> Option<SampleType> {
    // NetCDF 3 has only signed types.
    let is_unsigned = text(variable, "_Unsigned").is_some_and(|flag| flag == "true");
    Some(match variable.dtype {
        NcType::Byte if !is_unsigned => SampleType::I8,
        NcType::Short if !is_unsigned => SampleType::I16,
        NcType::Int if !is_unsigned => SampleType::I32,
        NcType::Byte | NcType::UByte => SampleType::U8,
        NcType::Short | NcType::UShort => SampleType::U16,
        NcType::Int | NcType::UInt => SampleType::U32,
        NcType::Int64 => SampleType::I64,
        NcType::UInt64 => SampleType::U64,
        NcType::Float => SampleType::F32,
        NcType::Double => SampleType::F64,
        _ => return None,
    })
}

/// What samples hold that were never written. That of floats is too large to be a height anyway.
fn default_fill(kind: SampleType) -> Option<f64> {
    match kind {
        SampleType::I16 | SampleType::I32 => kind.limits().map(|[lowest, _]| lowest + 1.0),
        SampleType::U16 | SampleType::U32 => kind.limits().map(|[_, highest]| highest),
        _ => None,
    }
}

/// How a variable's values are arranged.
#[derive(Clone, Copy)]
struct GridShape {
    size: UVec2,
    is_south_first: bool,
    /// Whether it is stored column by column.
    is_transposed: bool,
}

impl GridShape {
    fn read<T: NcReadable + bytemuck::Pod + Sync>(
        &self,
        file: &NcFile,
        variable: &NcVariable,
        conversion: Conversion,
        first: u32,
        out: &mut [f32],
    ) -> netcdf_reader::Result<()> {
        let columns = self.size.x as usize;
        let count = out.len() / columns;
        let start = if self.is_south_first { (self.size.y - first) as usize - count } else { first as usize };
        let span = |start: usize, len: usize| NcSliceInfoElem::Slice {
            start: start as u64,
            end: (start + len) as u64,
            step: 1,
        };
        let mut selections = vec![NcSliceInfoElem::Index(0); variable.ndim().saturating_sub(2)];
        selections.extend(match variable.ndim() {
            1 => vec![span(start * columns, out.len())],
            _ if self.is_transposed => vec![span(0, columns), span(start, count)],
            _ => vec![span(start, count), span(0, columns)],
        });
        let stored = file.read_variable_slice_parallel::<T>(&variable.name, &NcSliceInfo { selections })?;
        let stored = if self.is_transposed { stored.t() } else { stored.view() };
        let stored = stored.as_standard_layout();
        let stored = stored.as_slice().filter(|stored| stored.len() == out.len());
        let stored = stored
            .ok_or_else(|| netcdf_reader::Error::InvalidData("a variable is smaller than its dimensions".into()))?;
        out.par_chunks_mut(columns).enumerate().for_each(|(row, out)| {
            let row = if self.is_south_first { count - 1 - row } else { row };
            conversion.apply(bytemuck::cast_slice(&stored[row * columns..][..columns]), out);
        });
        Ok(())
    }
}

/// The last two dimensions, each placed by the variable of its own name.
fn cf_shape(source: &RasterFile, file: &NcFile, variable: &NcVariable) -> Result<(GridShape, Georeference), FileError> {
    let coordinates = |name: &str| file.variable(name).ok().filter(|axis| axis.ndim() == 1);
    let is_axis = |name: &str, [letter, angle, way]: [&str; 3]| {
        let says =
            |attribute| coordinates(name).and_then(|axis| text(axis, attribute)).unwrap_or_default().to_lowercase();
        let name = name.to_lowercase();
        name == letter
            || name.starts_with(angle)
            || says("axis") == letter
            || says("units").ends_with(way)
            || says("standard_name").starts_with(angle)
    };
    let [mut y, mut x] = [2, 1].map(|from_end| &variable.dimensions[variable.ndim() - from_end]);
    let is_transposed = is_axis(&y.name, ["x", "lon", "east"]) && is_axis(&x.name, ["y", "lat", "north"]);
    if is_transposed {
        std::mem::swap(&mut x, &mut y);
    }
    let size = source.checked_size(x.size, y.size)?;
    let (Some(x), Some(y)) = (coordinates(&x.name), coordinates(&y.name)) else {
        if text(variable, "coordinates").is_some_and(|names| {
            names.split_whitespace().any(|name| file.variable(name).is_ok_and(|axis| axis.ndim() == 2))
        }) {
            return Err(uneven(source, &variable.name));
        }
        return Ok((GridShape { size, is_south_first: true, is_transposed }, Georeference::default()));
    };
    let [west, east] = ends(source, file, x, size.x)?;
    let [first, last] = ends(source, file, y, size.y)?;
    let step = DVec2::new(east - west, (last - first).abs()) / (size - 1).as_dvec2();
    let mut place = Georeference {
        map_from_sample: Some(north_up(DVec2::new(west, first.max(last)), step)).filter(is_usable),
        ..Default::default()
    };
    let units = text(x, "units").unwrap_or_default().to_lowercase();
    if units.starts_with("degree") || (units.is_empty() && x.name.to_lowercase().starts_with("lon")) {
        place.unit = Some(MapUnit::Degrees);
        place.epsg = Some(WGS_84);
    } else {
        place.unit = named_unit(&units).map(MapUnit::Metres);
    }
    Ok((GridShape { size, is_south_first: first < last, is_transposed }, place))
}

/// The first and last coordinate, if all are evenly spaced.
fn ends(source: &RasterFile, file: &NcFile, axis: &NcVariable, len: u32) -> Result<[f64; 2], FileError> {
    let mut values = values(source, file, &axis.name, len)?;
    // A window across the date line may jump by a full turn.
    if text(axis, "units").is_some_and(|units| units.starts_with("degree")) && len > 2 {
        for i in 1..values.len() {
            values[i] -= ((values[i] - values[i - 1]) / 360.0).round() * 360.0;
        }
    }
    let [first, last] = [values[0], values[values.len() - 1]];
    let step = (last - first) / f64::from(len.max(2) - 1);
    let is_even =
        (0..).zip(values).all(|(i, value)| (value - first - f64::from(i) * step).abs() <= step.abs() * UNEVENNESS);
    if is_even { Ok([first, last]) } else { Err(uneven(source, &axis.name)) }
}

fn uneven(source: &RasterFile, name: &str) -> FileError {
    source
        .error(format!("the coordinates of {name} are not evenly spaced"))
        .advise("Resample it with `gdalwarp FILE out.tif`")
}

/// One list of values from the north-west, with the size and extent in variables of their own.
fn gmt_shape(source: &RasterFile, file: &NcFile, z: &NcVariable) -> Result<(GridShape, Georeference), FileError> {
    let pair = |name| values(source, file, name, 2).map(|pair| DVec2::from_slice(&pair));
    let counts = pair("dimension")?.as_u64vec2();
    let size = source.checked_size(counts.x, counts.y)?;
    let (x, y) = (pair("x_range")?, pair("y_range")?);
    let is_by_cells = number(z, "node_offset") == Some(1.0);
    let step = DVec2::new(x[1] - x[0], y[1] - y[0]) / (size - u32::from(!is_by_cells)).as_dvec2();
    let map = north_up(DVec2::new(x[0], y[1]), step);
    let map_from_sample = Some(if is_by_cells { centred(map) } else { map }).filter(is_usable);
    Ok((
        GridShape { size, is_south_first: false, is_transposed: false },
        Georeference { map_from_sample, ..Default::default() },
    ))
}

/// All of a variable that must have `len` of them.
fn values(source: &RasterFile, file: &NcFile, name: &str, len: u32) -> Result<Vec<f64>, FileError> {
    let wrong_length = || source.damaged(format!("{name} does not hold {len} values"));
    if !file.variable(name).is_ok_and(|variable| variable.shape() == [u64::from(len)]) {
        return Err(wrong_length());
    }
    let values: Vec<_> =
        file.read_variable_unpacked(name).map_err(|error| failure(source, error))?.into_iter().collect();
    if values.len() == len as usize { Ok(values) } else { Err(wrong_length()) }
}

fn text(variable: &NcVariable, attribute: &str) -> Option<String> {
    Some(variable.attribute(attribute)?.value.as_string()?.trim_matches(['\0', ' ']).to_owned())
}

fn number(variable: &NcVariable, attribute: &str) -> Option<f64> {
    variable.attribute(attribute)?.value.as_f64()
}

fn failure(source: &RasterFile, error: netcdf_reader::Error) -> FileError {
    source
        .error(format!("cannot decode the NetCDF: {error}"))
        .advise("It may be damaged or half-written. If not, convert it with `gdal_translate FILE out.tif`")
}

/// Our bytes, as the library asks for them.
struct NetcdfBytes(ByteSource);

impl Storage for NetcdfBytes {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_range(&self, offset: u64, len: usize) -> hdf5_reader::error::Result<StorageBuffer> {
        Ok(StorageBuffer::from_vec(self.0.read_at(offset, len)?))
    }
}
