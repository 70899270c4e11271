//! Files of bare samples: the `.r16`, `.r32` and `.raw` of game tools.
//!
//! The byte count gives the size. Type and byte order are told by smoothness: read wrongly, terrain is noise.

use std::sync::Arc;

use glam::UVec2;
use rayon::prelude::*;

use super::calibration::Calibration;
use super::raster::{EARTHLY, Raster, chosen_band};
use super::rows::Rows;
use super::samples::Conversion;
use super::source::RasterFile;
use super::{Band, ByteOrder, ReadOptions, SampleType, sidecars};
use crate::formats::FileError;

/// What files of signed 16-bit heights hold for a void.
pub const SIGNED_VOID: f64 = i16::MIN as f64;
/// Samples read at a time, and the most that a guess is tried on.
const RUN: usize = 1 << 16;

pub fn read(source: &Arc<RasterFile>, options: &ReadOptions, calibration: Calibration) -> Result<Band, FileError> {
    use SampleType::{F32, U8, U16};
    let kinds = match (options.raw_type, source.extension().as_str()) {
        (Some(kind), _) => vec![kind],
        (None, "r8") => vec![U8],
        (None, "r16") => vec![U16],
        (None, "r32") => vec![F32],
        (None, _) => vec![U16, U8, F32],
    };
    let orders = options.byte_order.map_or(vec![ByteOrder::Little, ByteOrder::Big], |order| vec![order]);
    let mut best: Option<(f64, UVec2, Conversion)> = None;
    for &kind in &kinds {
        let Some(size) = grid(source, kind, options.raw_width)? else { continue };
        for &order in &orders {
            let conversion = Conversion { order, ..Conversion::new(kind, options.nodata) };
            let roughness = roughness(&middle_run(source, conversion, RUN)?);
            // The more usual reading comes first, and yields only to a clearly better one.
            if best.is_none_or(|(best, ..)| roughness < best / 2.0) {
                best = Some((roughness, size, conversion));
            }
        }
    }
    let (_, size, mut conversion) = best.ok_or_else(|| {
        let shape = options.raw_width.map_or("a square of".into(), |width| format!("whole rows of {width}"));
        let kinds: Vec<_> = kinds.iter().map(|&kind| type_name(kind)).collect();
        wrong_width(source, format!("do not make {shape} {} samples", kinds.join(" or ")))
    })?;

    let signed = Conversion { kind: SampleType::I16, ..conversion };
    if options.raw_type.is_none() && conversion.kind == U16 && crosses_sea_level(&middle_run(source, signed, RUN)?) {
        conversion = signed;
    }

    let (mut raster, rows) = band(source, options, size, conversion.calibrated(calibration))?;
    raster.georeference = sidecars::complete(raster.georeference, source)?;
    if options.raw_width.is_none() {
        if rows_are_interleaved(&middle_run(source, conversion, RUN.max(32 * size.x as usize))?, size.x as usize) {
            return Err(wrong_width(source, format!("make a {0}×{0} square, but its rows do not line up", size.x)));
        }
        raster.assume(format!("The file is taken as a {0}×{0} square; give another width with --raw-width.", size.x));
    }
    if options.raw_type.is_none() {
        raster.assume(format!("Samples are taken as {}; change that with --raw-type.", type_name(conversion.kind)));
    }
    if options.byte_order.is_none() && conversion.kind.bytes() > 1 {
        raster.assume_byte_order(conversion.order);
    }
    Ok((raster, rows))
}

fn wrong_width(source: &RasterFile, cause: String) -> FileError {
    source
        .error(format!("its {} bytes {cause}", source.len()))
        .advise("If the file is complete, give its width with --raw-width and its type with --raw-type")
}

fn type_name(kind: SampleType) -> String {
    format!("{kind:?}").to_lowercase()
}

/// The size that uses every byte: rows of `width`, or a square.
pub fn grid(source: &RasterFile, kind: SampleType, width: Option<u32>) -> Result<Option<UVec2>, FileError> {
    let count = source.len() / kind.bytes() as u64;
    let (columns, rows) =
        width.map_or((count.isqrt(), count.isqrt()), |width| (width.into(), count / u64::from(width)));
    (columns * rows * kind.bytes() as u64 == source.len()).then(|| source.checked_size(columns, rows)).transpose()
}

pub fn band(
    source: &Arc<RasterFile>,
    options: &ReadOptions,
    size: UVec2,
    conversion: Conversion,
) -> Result<Band, FileError> {
    chosen_band(source, options, 1)?;
    let (raster, source) = (Raster::new(source, size, conversion.kind), source.clone());
    let decode = move |row, values: &mut [f32]| {
        let (first, runs) = (row as usize * size.x as usize, values.par_chunks_mut(RUN).enumerate());
        runs.try_for_each(|(index, run)| read_run(&source, conversion, first + index * RUN, run))
    };
    Ok((raster, Rows::new(size, 1, decode)))
}

fn read_run(source: &RasterFile, conversion: Conversion, first: usize, run: &mut [f32]) -> Result<(), FileError> {
    let bytes = conversion.kind.bytes();
    conversion.apply(&source.read_at((first * bytes) as u64, run.len() * bytes)?, run);
    Ok(())
}

/// Samples from the middle of the file, where an island has its land.
fn middle_run(source: &RasterFile, conversion: Conversion, most: usize) -> Result<Vec<f32>, FileError> {
    let count = source.len() as usize / conversion.kind.bytes();
    let mut run = vec![0.0; count.min(most)];
    read_run(source, conversion, (count - run.len()) / 2, &mut run).map(|()| run)
}

/// Near 0 for terrain, about 1 for noise, and infinite for floats that no program would have written.
pub fn roughness(values: &[f32]) -> f64 {
    let absurd = values.iter().filter(|value| value.abs() > 1e10 || (**value != 0.0 && value.abs() < 1e-20)).count();

    let real = || values.iter().filter(|value| !value.is_nan()).map(|&value| f64::from(value));
    let count = real().count() as f64;
    if count == 0.0 || absurd as f64 > count / 100.0 {
        return f64::INFINITY;
    }
    let mean = real().sum::<f64>() / count;
    let spread = real().map(|value| (value - mean).abs()).sum::<f64>() / count;
    if spread > 0.0 { mean_step(values, 1, 1) / spread } else { 0.0 }
}

/// Whether these are earthly metres on both sides of zero. Unsigned, they would use only the two ends of their range.
fn crosses_sea_level(signed: &[f32]) -> bool {
    signed.iter().map(|&value| f64::from(value)).all(|value| EARTHLY.contains(&value) || value == SIGNED_VOID)
        && signed.iter().any(|&value| value < -1.0)
        && signed.iter().any(|&value| value > 0.0)
}

/// The mean difference between values `lag` apart, tried at every `stride`th.
fn mean_step(values: &[f32], lag: usize, stride: usize) -> f64 {
    let pairs = values.iter().step_by(stride).zip(values.iter().skip(lag).step_by(stride));
    let steps = pairs.map(|(a, b)| f64::from((a - b).abs())).filter(|step| !step.is_nan());
    let (sum, count) = steps.fold((0.0, 0.0), |(sum, count), step| (sum + step, count + 1.0));
    sum / f64::max(count, 1.0)
}

/// A quarter of a square, or a 4:1 oblong, has a square's byte count. Then a row's true neighbour is not the next.
fn rows_are_interleaved(values: &[f32], width: usize) -> bool {
    let step = |rows| mean_step(values, rows * width, (values.len() / RUN) | 1);
    width >= 32 && (2..=4).any(|rows| step(rows) * 3.0 < step(1))
}
