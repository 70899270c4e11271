//! SRTM's `.hgt`: big-endian 16-bit metres over one degree, with samples on its edges. Only the name tells where.

use std::sync::Arc;

use glam::{DVec2, UVec2};

use super::georeference::north_up;
use super::raster::Meaning;
use super::raw::{SIGNED_VOID, band, grid};
use super::samples::Conversion;
use super::source::RasterFile;
use super::{Band, ByteOrder, ReadOptions, SampleType};
use crate::formats::FileError;
use crate::geo::epsg::WGS_84;
use crate::terrain::MapUnit;

/// North of 50°, some one-second tiles have half as many columns.
const NARROW_TILE: UVec2 = UVec2::new(1801, 3601);
/// Metres in a degree of longitude and of latitude, at the equator.
const DEGREE: DVec2 = DVec2::new(111_319.5, 110_574.3);

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions) -> Result<Band, FileError> {
    let kind = options.raw_type.unwrap_or(SampleType::I16);
    // A tile shares its edges with its neighbours, so its side is odd. That tells a cut file from a smaller tile.
    let size = match grid(source, kind, options.raw_width)? {
        Some(size) if size.x % 2 == 1 || options.raw_width.is_some() => size,
        _ if source.len() == u64::from(NARROW_TILE.element_product()) * kind.bytes() as u64 => NARROW_TILE,
        _ => {
            let cause = format!("{} bytes is not a whole SRTM tile, which has 2884802 or 25934402", source.len());
            return Err(source.damaged(cause));
        }
    };
    let order = options.byte_order.unwrap_or(ByteOrder::Big);
    let conversion = Conversion { order, ..Conversion::new(kind, options.nodata.or(Some(SIGNED_VOID))) };
    let (mut raster, rows) = band(source, options, size, conversion)?;
    raster.meaning = Meaning::Heights;
    raster.has_nodata = true;

    let corner = south_west_corner(&source.name.file_name().unwrap_or_default().to_string_lossy())
        .or_else(|| south_west_corner(&source.path.file_name()?.to_string_lossy()));
    let step = (size - 1).as_dvec2().recip();
    let place = &mut raster.georeference;
    place.vertical_unit = Some(1.0);
    if let Some(corner) = corner {
        place.map_from_sample = Some(north_up(corner + DVec2::Y, step));
        place.unit = Some(MapUnit::Degrees);
        place.epsg = Some(WGS_84);
    } else if options.spacing.is_none() {
        place.spacing = Some(step * DEGREE);
        raster.assume(
            "The name gives no place, as N42E001 would, so the tile is taken to span one degree at the equator; \
             change that with --spacing.",
        );
    }
    Ok((raster, rows))
}

/// Longitude and latitude, from `N42E001` or `n42_e001` anywhere in a name.
fn south_west_corner(name: &str) -> Option<DVec2> {
    let name = name.to_uppercase().replace('_', "");
    let angle = |text: &str, [positive, negative]: [char; 2], limit: u8| {
        let degrees = |sign| text.strip_prefix(sign)?.parse::<u8>().ok().filter(|&d| d <= limit).map(f64::from);
        degrees(positive).or(degrees(negative).map(|degrees| -degrees))
    };
    (0..name.len()).find_map(|at| {
        let latitude = angle(name.get(at..at + 3)?, ['N', 'S'], 90).filter(|&latitude| latitude < 90.0)?;
        Some(DVec2::new(angle(name.get(at + 3..at + 7)?, ['E', 'W'], 180)?, latitude))
    })
}
