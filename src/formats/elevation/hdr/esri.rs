//! ESRI's header: a name and a value on each line.

use glam::{DVec2, UVec2};

use super::super::georeference::{is_usable, north_up};
use super::super::raster::Raster;
use super::super::source::RasterFile;
use super::super::{ByteOrder, ReadOptions, SampleType};
use super::{BandLayout, Described, HeaderFields, Padding};
use crate::formats::FileError;

pub fn describe(source: &RasterFile, text: &str, options: &ReadOptions) -> Result<Described, FileError> {
    let mut fields = HeaderFields { source, values: Default::default() };
    for line in text.split(['\n', '\r']) {
        let mut words =
            line.split(|c: char| c.is_whitespace() || "=:;\x1a".contains(c)).filter(|word| !word.is_empty());
        if let (Some(name), Some(value)) = (words.next(), words.next()) {
            fields.values.insert(name.to_lowercase().replace("centre", "center"), value);
        }
    }
    let size = source.checked_size(fields.required("ncols")?, fields.required("nrows")?)?;
    let (bands, band) = fields.bands("nbands", options)?;
    let padding = Padding {
        before: fields.count("skipbytes")?.unwrap_or(0),
        band_row_bytes: fields.count("bandrowbytes")?,
        total_row_bytes: fields.count("totalrowbytes")?,
        between_bands: fields.count("bandgapbytes")?.unwrap_or(0),
    };
    let nodata = fields.number("nodata")?.or(fields.number("nodata_value")?);

    let extension = source.extension();
    let bytes_each = source.len().saturating_sub(padding.before) / (size.as_u64vec2().element_product() * bands);
    let bits = fields.count("nbits")?.unwrap_or(if extension == "flt" { 32 } else { bytes_each.saturating_mul(8) });
    let stated_type = fields.word("pixeltype").and_then(|word| word.chars().next());
    let implied_type = match nodata {
        _ if extension == "flt" || (bits == 32 && !fields.values.contains_key("nbits")) => Some('f'),
        Some(nodata) if nodata < 0.0 && bits > 8 => Some('s'),
        _ => None,
    };
    let kind = match (stated_type.or(implied_type), bits) {
        (Some('f'), 32) => SampleType::F32,
        (Some('f'), 64) => SampleType::F64,
        (Some('s'), 8) => SampleType::I8,
        (Some('s'), 16) => SampleType::I16,
        (Some('s') | None, 32) => SampleType::I32,
        (Some('u') | None, 8) => SampleType::U8,
        (Some('u') | None, 16) => SampleType::U16,
        (Some('u'), 32) => SampleType::U32,
        _ => return Err(fields.wrong(format!("describes samples of {bits} bits, in a type that billod does not read"))),
    };
    let order = match fields.word("byteorder").and_then(|word| word.chars().next()) {
        Some('i' | 'l') => Some(ByteOrder::Little),
        Some('m') => Some(ByteOrder::Big),
        Some(_) => return Err(fields.wrong("gives a byteorder that is none of I, M, LSBFIRST and MSBFIRST".into())),
        None => None,
    };

    let mut raster = Raster::new(source, size, kind);
    place(&fields, size, &mut raster)?;
    let by_name = if ["bip", "bsq"].contains(&extension.as_str()) { extension } else { "bil".into() };
    let interleave = fields.word("layout").or(fields.word("interleaving")).unwrap_or(by_name);
    let layout = BandLayout::new(&fields, &interleave, &raster, bands, band, padding)?;
    Ok(Described { raster, layout, nodata, order, is_sign_known: stated_type.is_some() || nodata.is_some() })
}

/// By the centre of the first sample, or by the lower left corner as in a text grid.
fn place(fields: &HeaderFields, size: UVec2, raster: &mut Raster) -> Result<(), FileError> {
    let cell = fields.number("cellsize")?;
    let (Some(dx), Some(dy)) = (fields.number("xdim")?.or(cell), fields.number("ydim")?.or(cell)) else {
        return Ok(());
    };
    let lower_left = |axis: char, step: f64| -> Result<_, FileError> {
        let corner = fields.number(&format!("{axis}llcorner"))?.unwrap_or(-step / 2.0);
        Ok(fields.number(&format!("{axis}llcenter"))?.unwrap_or(corner + step / 2.0))
    };
    let west = fields.number("ulxmap")?.unwrap_or(lower_left('x', dx)?);
    let north = fields.number("ulymap")?.unwrap_or(lower_left('y', dy)? + dy * f64::from(size.y - 1));
    let map_from_sample = north_up(DVec2::new(west, north), DVec2::new(dx, dy));
    if !is_usable(&map_from_sample) {
        return Err(fields.wrong(format!("gives cells of {dx} by {dy} at {west}, {north}")));
    }
    raster.georeference.map_from_sample = Some(map_from_sample);
    Ok(())
}
