//! Bare samples that a `.hdr` beside them describes: ESRI's `.bil`, `.bip`, `.bsq` and `.flt`, GTOPO30, and ENVI.

mod envi;
mod esri;

use std::collections::HashMap;
use std::sync::Arc;

use glam::UVec2;
use rayon::prelude::*;

use super::calibration::Calibration;
use super::raster::{EARTHLY, Meaning, Raster, chosen_band};
use super::raw::roughness;
use super::rows::Rows;
use super::samples::Conversion;
use super::source::RasterFile;
use super::survey::marks_voids;
use super::{Band, ByteOrder, ReadOptions, SampleType, sidecars, text};
use crate::formats::FileError;

pub const SIDECARS: [&str; 2] = ["*.hdr", "hdr"];
/// Rows that lie together are read together, up to about this size.
const READ_BYTES: u64 = 1 << 18;

pub fn recognises(source: &RasterFile) -> bool {
    header_text(source).is_some()
}

fn header_text(source: &RasterFile) -> Option<String> {
    let is_known = |text: &String| envi::recognises(text) || text.to_lowercase().contains("ncols");
    SIDECARS.into_iter().find_map(|extension| source.sidecar(extension).filter(is_known))
}

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions, calibration: Calibration) -> Result<Band, FileError> {
    let text = header_text(source).ok_or_else(|| source.changed())?;
    let describe = if envi::recognises(&text) { envi::describe } else { esri::describe };
    let Described { mut raster, layout, nodata, order, is_sign_known } = describe(source, &text, options)?;
    layout.check(source, &raster)?;

    let mut conversion = Conversion::new(raster.kind, options.nodata.or(nodata));
    let middle_row = |conversion| {
        let mut row = vec![0.0; raster.size.x as usize];
        layout.read(source, conversion, raster.size, raster.size.y / 2, &mut row).map(|()| row)
    };
    // ESRI means the writer's own order, and GDAL takes it as big-endian. The values tell which it is.
    let stated_order = options.byte_order.or(order);
    let in_order = |order| middle_row(Conversion { order, ..conversion }).map(|row| roughness(&row));
    conversion.order = match stated_order {
        Some(order) => order,
        None if in_order(ByteOrder::Big)? < in_order(ByteOrder::Little)? => ByteOrder::Big,
        None => ByteOrder::Little,
    };
    // Older headers have no way to say that samples are signed, and heights nearly always are.
    let signed = Conversion { kind: SampleType::I16, ..conversion };
    let is_height = |&value: &f32| value.is_nan() || f64::from(value) > EARTHLY.start || marks_voids(value);
    if !is_sign_known && raster.kind == SampleType::U16 && middle_row(signed)?.iter().all(is_height) {
        conversion = signed;
        raster.kind = signed.kind;
    }
    if stated_order.is_none() && raster.kind.bytes() > 1 {
        raster.assume_byte_order(conversion.order);
    }
    if options.band.is_none() && layout.bands > 1 {
        raster.assume_first_band(layout.bands);
    }
    raster.has_nodata = conversion.nodata.is_some();
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if raster.georeference.map_from_sample.is_some() {
        raster.meaning = Meaning::Heights;
    }
    let source = source.clone();
    let size = raster.size;
    let decode =
        move |first, out: &mut [f32]| layout.read(&source, conversion.calibrated(calibration), size, first, out);
    Ok((raster, Rows::new(size, 1, decode)))
}

/// What either kind of header says of the chosen band.
struct Described {
    raster: Raster,
    layout: BandLayout,
    nodata: Option<f64>,
    order: Option<ByteOrder>,
    is_sign_known: bool,
}

/// Where one band's rows are in the file. Sums saturate, so a header's absurd numbers are refused as too large.
#[derive(Clone, Copy)]
struct BandLayout {
    bands: usize,
    start: u64,
    /// From one row to the next.
    row_bytes: u64,
    /// From one sample to the next, in samples.
    step: usize,
}

/// The bytes that a header puts around its samples, where it says so.
#[derive(Default)]
struct Padding {
    before: u64,
    band_row_bytes: Option<u64>,
    total_row_bytes: Option<u64>,
    between_bands: u64,
}

impl BandLayout {
    fn new(
        fields: &HeaderFields,
        interleave: &str,
        raster: &Raster,
        bands: u64,
        band: usize,
        padding: Padding,
    ) -> Result<Self, FileError> {
        let sample = raster.kind.bytes() as u64;
        let packed = u64::from(raster.size.x) * sample;
        let band_row = padding.band_row_bytes.unwrap_or(0).max(packed);
        let all_bands = |row: u64| padding.total_row_bytes.unwrap_or(0).max(row.saturating_mul(bands));
        let (band_bytes, row_bytes, step) = match interleave {
            "bil" => (band_row, all_bands(band_row), 1),
            "bip" => (sample, all_bands(packed), bands as usize),
            "bsq" => (band_row.saturating_mul(raster.size.y.into()).saturating_add(padding.between_bands), band_row, 1),
            other => {
                return Err(fields.wrong(format!("gives the layout \"{other}\", which is none of bil, bip and bsq")));
            }
        };
        Ok(Self {
            bands: bands as usize,
            start: padding.before.saturating_add(band_bytes.saturating_mul(band as u64)),
            row_bytes,
            step,
        })
    }

    /// From the start of a row's first sample to the end of its last.
    fn used_bytes(&self, kind: SampleType, columns: u32) -> u64 {
        (u64::from(columns - 1) * self.step as u64 + 1) * kind.bytes() as u64
    }

    fn check(&self, source: &RasterFile, raster: &Raster) -> Result<(), FileError> {
        let UVec2 { x: columns, y: rows } = raster.size;
        let last_row = self.start.saturating_add(self.row_bytes.saturating_mul((rows - 1).into()));
        let needed = last_row.saturating_add(self.used_bytes(raster.kind, columns));
        if needed > source.len() {
            return Err(source.damaged(format!(
                "it has {} bytes, and the {columns}×{rows} samples of its .hdr need {needed}",
                source.len()
            )));
        }
        Ok(())
    }

    fn read(
        &self,
        source: &RasterFile,
        conversion: Conversion,
        size: UVec2,
        first: u32,
        out: &mut [f32],
    ) -> Result<(), FileError> {
        let columns = size.x as usize;
        let together = (READ_BYTES / self.row_bytes).max(1);
        let conversion = Conversion { bands: self.step, ..conversion };
        out.par_chunks_mut(columns * together as usize).enumerate().try_for_each(|(index, out)| {
            let start = self.start + (u64::from(first) + index as u64 * together) * self.row_bytes;
            let len = (out.len() / columns - 1) as u64 * self.row_bytes + self.used_bytes(conversion.kind, size.x);
            let bytes = source.read_at(start, len as usize)?;
            bytes
                .chunks(self.row_bytes as usize)
                .zip(out.chunks_mut(columns))
                .for_each(|(row, out)| conversion.apply(row, out));
            Ok(())
        })
    }
}

/// A header's values by name, in lower case.
struct HeaderFields<'a> {
    source: &'a RasterFile,
    values: HashMap<String, &'a str>,
}

impl HeaderFields<'_> {
    /// More than any sensor has.
    const MOST_BANDS: u64 = 1 << 16;

    fn word(&self, name: &str) -> Option<String> {
        self.values.get(name).map(|word| word.to_lowercase())
    }

    fn number(&self, name: &str) -> Result<Option<f64>, FileError> {
        let parse = |word: &&str| {
            text::value(word.as_bytes())
                .ok_or_else(|| self.wrong(format!("gives {name} as \"{word:.24}\", which is not a number")))
        };
        self.values.get(name).map(parse).transpose()
    }

    fn count(&self, name: &str) -> Result<Option<u64>, FileError> {
        match self.number(name)? {
            Some(count) if count < 0.0 || count.fract() != 0.0 => {
                Err(self.wrong(format!("gives {name} as {count}, which is not a count")))
            }
            count => Ok(count.map(|count| count as u64)),
        }
    }

    fn required(&self, name: &str) -> Result<u64, FileError> {
        self.count(name)?.ok_or_else(|| self.wrong(format!("has no {name}")))
    }

    /// How many there are, and the index of the chosen one.
    fn bands(&self, name: &str, options: &ReadOptions) -> Result<(u64, usize), FileError> {
        match self.count(name)?.unwrap_or(1) {
            bands @ 1..=Self::MOST_BANDS => Ok((bands, chosen_band(self.source, options, bands as usize)?)),
            bands => Err(self.wrong(format!("gives {bands} bands"))),
        }
    }

    fn wrong(&self, what: String) -> FileError {
        self.source
            .error(format!("its .hdr {what}"))
            .advise("Correct that file, or convert with `gdal_translate FILE out.tif`")
    }
}
