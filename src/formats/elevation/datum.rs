//! Values too large for `f32` to keep their detail, such as distances from a moon's centre, are counted from a datum.

use super::calibration::Calibration;

use super::raster::{Meaning, Raster};
use super::rows::Rows;
use super::survey::marks_voids;
use super::{ReadOptions, SampleType};

/// In metres. No world has ground this far from its sea level.
pub const LEAST: f64 = 50_000.0;
/// The most that values may differ, as a share of their size, and still be taken for relief on top of a datum.
const WIDEST_SPREAD: f64 = 1.0 / 16.0;
/// A globe's radius is the datum unless the values are further from it than this many times their relief.
const FURTHEST_RADIUS: f64 = 1024.0;
/// Where rows are sampled, as shares of the way down.
const PROBES: [f64; 5] = [0.5, 0.25, 0.75, 0.0, 1.0];

/// Puts any datum into `calibration`, which has been applied to `rows`. Returns whether there is one.
pub fn take_off(
    raster: &mut Raster,
    rows: &mut Rows<f32>,
    calibration: &mut Calibration,
    options: &ReadOptions,
) -> bool {
    let Some(datum) = find(raster, rows, *calibration, options) else { return false };
    calibration.offset -= datum;
    raster.datum = datum;
    if raster.meaning == Meaning::Unknown {
        raster.meaning = Meaning::Heights;
    }
    true
}

/// What to take off the values of `rows`, to which `calibration` has been applied. An ordinary file is told by the
/// first row that is looked at.
fn find(raster: &Raster, rows: &mut Rows<f32>, calibration: Calibration, options: &ReadOptions) -> Option<f64> {
    let can_lose_detail = raster.kind == SampleType::F64 || calibration.offset.abs() >= LEAST;
    let may_be_grey = raster.meaning == Meaning::Unknown && options.height_range.is_some();
    if !can_lose_detail || may_be_grey || options.encoding.is_some() {
        return None;
    }
    let unit = raster.metres_per_value(options);
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    let mut firsts = PROBES.map(|share| (f64::from(rows.size.y - 1) * share) as u32 / rows.run * rows.run).to_vec();
    firsts.dedup();
    for first in firsts {
        let mut run =
            bytemuck::try_zeroed_vec(rows.run.min(rows.size.y - first) as usize * rows.size.x as usize).ok()?;
        // A fault is reported when the rows are read in order.
        rows.decode(first, &mut run).ok()?;
        for value in run.into_iter().filter(|value| !value.is_nan() && !marks_voids(*value)) {
            let metres = f64::from(value) * unit;
            if metres.abs() < LEAST {
                return None;
            }
            low = low.min(metres);
            high = high.max(metres);
        }
    }
    let middle = low.midpoint(high);
    let is_near = |datum: &f64| (low - datum).abs().max((high - datum).abs()) < datum.abs() * WIDEST_SPREAD;
    let step = 10_f64.powf((high - low).max(10.0).log10().ceil());
    let round = (middle / step).round() * step;
    match raster.georeference.globe.filter(is_near) {
        Some(radius) if (middle - radius).abs() <= (high - low) * FURTHEST_RADIUS => Some(radius / unit),
        // One huge value everywhere is more likely an unknown mark for voids.
        None if low == high => None,
        _ => is_near(&round).then_some(round / unit),
    }
}
