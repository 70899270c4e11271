//! ENVI's header: `name = value` on each line, with lists in braces, which may span lines.

use glam::{DAffine2, DVec2};

use super::super::calibration::Calibration;
use super::super::georeference::{Georeference, centred, is_usable, named_unit};
use super::super::raster::Raster;
use super::super::source::RasterFile;
use super::super::{ByteOrder, ReadOptions, SampleType, prj};
use super::{BandLayout, Described, HeaderFields, Padding};
use crate::formats::{FileError, decimal};
use crate::geo::epsg::{geographic_code, utm_code};
use crate::terrain::MapUnit;

pub fn recognises(text: &str) -> bool {
    let text = text.to_lowercase();
    text.trim_start().starts_with("envi") || ["samples", "lines", "data type"].iter().all(|name| text.contains(name))
}

pub fn describe(source: &RasterFile, text: &str, options: &ReadOptions) -> Result<Described, FileError> {
    use SampleType::{F32, F64, I16, I32, I64, U8, U16, U32, U64};
    let fields = fields(source, text)?;
    let size = source.checked_size(fields.required("samples")?, fields.required("lines")?)?;
    let (bands, band) = fields.bands("bands", options)?;
    let kind = match fields.required("data type")? {
        1 => U8,
        2 => I16,
        3 => I32,
        4 => F32,
        5 => F64,
        12 => U16,
        13 => U32,
        14 => I64,
        15 => U64,
        other => return Err(fields.wrong(format!("gives data type {other}, which is not an integer or a real number"))),
    };
    if fields.count("file compression")? == Some(1) && source.name == source.path {
        return Err(source.error("its .hdr says that it is compressed").advise("Add .gz to its name"));
    }
    let of_band = |name| decimal::parse(fields.values.get(name)?.split(',').nth(band)?);
    let mut raster = Raster::new(source, size, kind);
    raster.calibration = Calibration::stated(of_band("data gain values"), of_band("data offset values"));
    if let Some(info) = fields.word("map info") {
        let placed = map_info(&info).ok_or_else(|| fields.wrong("has a map info that does not place a grid".into()))?;
        let system = fields.values.get("coordinate system string").and_then(|text| prj::read(text));
        raster.georeference = system.unwrap_or_default().or(placed);
    }
    let padding = Padding { before: fields.count("header offset")?.unwrap_or(0), ..Padding::default() };
    let interleave = fields.word("interleave").unwrap_or("bsq".into());
    Ok(Described {
        layout: BandLayout::new(&fields, &interleave, &raster, bands, band, padding)?,
        raster,
        nodata: fields.number("data ignore value")?,
        order: fields.count("byte order")?.map(|order| if order == 0 { ByteOrder::Little } else { ByteOrder::Big }),
        is_sign_known: true,
    })
}

fn fields<'a>(source: &'a RasterFile, mut rest: &'a str) -> Result<HeaderFields<'a>, FileError> {
    const LINE_ENDS: [char; 3] = ['\n', '\r', '\x1a'];
    let mut fields = HeaderFields { source, values: Default::default() };
    while let Some((before, after)) = rest.split_once('=') {
        let name = before.rsplit(LINE_ENDS).next().unwrap_or(before).replace('_', " ").to_lowercase();
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        let value;
        (value, rest) = match after.trim_start().strip_prefix('{') {
            Some(list) => {
                list.split_once('}').ok_or_else(|| fields.wrong(format!("does not close the list of {name:.24}")))?
            }
            None => after.split_once(LINE_ENDS).unwrap_or((after, "")),
        };
        fields.values.insert(name, value.trim());
    }
    Ok(fields)
}

/// The projection's name, a pixel counted from 1, its place, the pixel size, and then what the projection needs.
fn map_info(info: &str) -> Option<Georeference> {
    let parts: Vec<_> = info.split(',').map(str::trim).collect();
    let pair = |at: usize| Some(DVec2::new(decimal::parse(parts.get(at)?)?, decimal::parse(parts.get(at + 1)?)?));
    let named = |name| parts.iter().find_map(|part| Some(part.strip_prefix(name)?.trim_start_matches([' ', '='])));
    let rotation = named("rotation").map_or(Some(0.0), decimal::parse)?;
    // GDAL writes 180 for a grid that is only stored south-up.
    let (angle, y_sign) = if rotation.abs() == 180.0 { (0.0, 1.0) } else { (rotation.to_radians(), -1.0) };
    let map_from_corner = DAffine2::from_scale_angle_translation(pair(5)? * DVec2::new(1.0, y_sign), angle, pair(3)?)
        * DAffine2::from_translation(1.0 - pair(1)?);
    let metres = named("units").and_then(named_unit);
    let (unit, epsg) = match parts[..] {
        ["geographic lat/lon", ..] => (Some(MapUnit::Degrees), parts.get(7).and_then(|datum| geographic_code(datum))),
        ["utm", _, _, _, _, _, _, zone, half, ref rest @ ..] => {
            let code = rest.first().and_then(|datum| utm_code(datum, zone.parse().ok()?, half != "south"));
            (Some(MapUnit::Metres(metres.unwrap_or(1.0))), code)
        }
        _ => (metres.map(MapUnit::Metres), None),
    };
    is_usable(&map_from_corner).then(|| Georeference {
        map_from_sample: Some(centred(map_from_corner)),
        unit,
        epsg,
        ..Default::default()
    })
}
