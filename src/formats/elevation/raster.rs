//! From what a file says to a terrain: voids, units, spacing and orientation, with each guess written down.

use glam::{DAffine2, DVec2, UVec2};
use rayon::prelude::*;

use super::georeference::Georeference;
use super::options::SPACINGS;
use super::source::Source;
use super::{Elevation, Encoding, ReadOptions, SampleType, relief, samples};
use crate::formats::FileError;
use crate::terrain::{Heightfield, Summary};

/// From the deepest trench to the highest peak, in metres.
pub const EARTHLY: std::ops::Range<f64> = -11_100.0..9_000.0;
/// What programs write for a void, often without saying so.
const USUAL_NODATA: [f32; 7] = [-9999.0, -10000.0, -32767.0, -32768.0, -99999.0, -999999.0, i32::MIN as f32];

/// One band as its reader found it.
pub struct Raster {
    pub size: UVec2,
    /// In the file's order. A void is NaN; every other value is finite.
    pub values: Vec<f32>,
    pub kind: SampleType,
    pub meaning: Meaning,
    /// Whether the file or the user named the value that marks a void.
    pub has_nodata: bool,
    pub georeference: Georeference,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// Heights or unitless levels: the values must tell.
    Unknown,
    /// Heights, in the georeference's vertical unit if it has one.
    Heights,
    /// Metres, unpacked from colours.
    Unpacked,
    /// Metres, to which the reader has applied every scale.
    Scaled,
    /// Unitless levels, which the file spreads over these metres.
    Levels([f64; 2]),
}

impl Raster {
    pub fn new(size: UVec2, values: Vec<f32>, kind: SampleType) -> Self {
        let georeference = Georeference::default();
        Self { size, values, kind, meaning: Meaning::Unknown, has_nodata: false, georeference, assumptions: Vec::new() }
    }

    pub fn interpret(mut self, source: &Source, options: &ReadOptions) -> Result<Elevation, FileError> {
        let size = self.size;
        if size.min_element() < 2 {
            let cause = format!("it has {}×{} samples, and a terrain needs at least 2×2", size.x, size.y);
            return Err(source.error(cause).advise("Export a larger area"));
        }
        if options.asks_for_colours() && self.meaning != Meaning::Unpacked {
            return Err(source.error("that --encoding needs an 8-bit colour image").advise("Leave the option out"));
        }
        let heights = std::mem::take(&mut self.values);
        let mut field = Heightfield { size, heights, spacing: DVec2::ONE, map: None };
        let summarise = |field: &Heightfield| {
            let advice = "Check that the file is fully written and covers land, or name its void value with --nodata";
            field.summary().ok_or_else(|| source.error("every sample is a void").advise(advice))
        };
        let mut summary = summarise(&field)?;

        let unitless = self.is_unitless(&summary, options);
        if !self.has_nodata && options.nodata.is_none() && self.void_usual_nodata(&mut field, &summary, unitless) {
            summary = summarise(&field)?;
        }
        // A void value can hide that the rest lies between 0 and 1.
        let unitless = self.is_unitless(&summary, options);

        self.place(&mut field, &summary, options);
        if !field.spacing.to_array().iter().all(|metres| SPACINGS.contains(metres)) {
            let cause = format!("its georeferencing gives a spacing of {} by {} m", field.spacing.x, field.spacing.y);
            return Err(source.error(cause).advise("Give the metres between samples with --spacing"));
        }

        let (scale, offset) =
            if unitless { self.spread_levels(&field, &summary, options) } else { (self.unit(options), 0.0) };
        if (scale, offset) != (1.0, 0.0) {
            update(&mut field, |value| samples::height(f64::from(value) * scale + offset));
            summary = summarise(&field)?;
        }
        if field.map.is_none() && self.georeference.spacing.is_none() && options.spacing.is_none() {
            let remedy = match relief::gentler_spacing(&field) {
                Some(spacing) => format!("slopes would look natural with --spacing {spacing}"),
                None => "change that with --spacing".into(),
            };
            self.assume(format!("The file gives no spacing, so samples are taken to be 1 m apart; {remedy}."));
        }
        Ok(Elevation { field, summary, assumptions: self.assumptions })
    }

    fn is_unitless(&self, summary: &Summary, options: &ReadOptions) -> bool {
        match (self.meaning, options.encoding, options.height_range, options.height_scale) {
            (Meaning::Scaled | Meaning::Unpacked, ..) => false,
            (_, Some(encoding), ..) => encoding == Encoding::Grey,
            (Meaning::Heights, ..) | (_, _, None, Some(_)) => false,
            (Meaning::Levels(_), ..) | (_, _, Some(_), _) => true,
            (Meaning::Unknown, ..) => match self.kind {
                SampleType::U8 => true,
                // Placed on a map and no higher than mountains are, it is an elevation model saved as an image.
                SampleType::U16 => self.georeference.map_from_sample.is_none() || f64::from(summary.max) > EARTHLY.end,
                SampleType::F16 | SampleType::F32 | SampleType::F64 => is_normalised(summary),
                _ => false,
            },
        }
    }

    fn void_usual_nodata(&mut self, field: &mut Heightfield, summary: &Summary, unitless: bool) -> bool {
        let nodata = match self.kind {
            _ if unitless && self.kind.limits().is_some() => return false,
            _ if USUAL_NODATA.contains(&summary.min) => summary.min,
            SampleType::U16 if self.meaning == Meaning::Heights && summary.max == 65535.0 => summary.max,
            _ => return false,
        };
        update(field, |value| if value == nodata { f32::NAN } else { value });
        self.assume(format!(
            "The value {nodata} is taken to mark voids; name another, or nan for none, with --nodata."
        ));
        true
    }

    /// Sets the map frame and the spacing, and turns the grid so that row 0 is north and column 0 west.
    fn place(&mut self, field: &mut Heightfield, summary: &Summary, options: &ReadOptions) {
        let (columns, last) = (field.size.x as usize, (field.size - 1).as_dvec2());
        if let Some(transform) = &mut self.georeference.map_from_sample {
            if transform.x_axis.x < 0.0 {
                field.heights.par_chunks_mut(columns).for_each(<[f32]>::reverse);
                *transform *= DAffine2::from_cols(DVec2::NEG_X, DVec2::Y, DVec2::X * last);
            }
            if transform.matrix2.determinant() > 0.0 {
                let (north, south) = field.heights.split_at_mut(field.size.y as usize / 2 * columns);
                let pairs = north.par_chunks_mut(columns).zip(south.par_rchunks_mut(columns));
                pairs.for_each(|(north, south)| north.swap_with_slice(south));
                *transform *= DAffine2::from_cols(DVec2::X, DVec2::NEG_Y, DVec2::Y * last);
            }
        }
        field.map = self.georeference.frame(field.size, f64::from(summary.max - summary.min));
        let (spacing, assumption) = match &field.map {
            Some(frame) => self.georeference.spacing_in(frame, field.size),
            None => (self.georeference.spacing.unwrap_or(DVec2::ONE), None),
        };
        field.spacing = options.spacing.map_or(spacing, DVec2::from);
        self.assumptions.extend(assumption.filter(|_| options.spacing.is_none()));
    }

    /// The scale and offset that turn unitless levels into metres.
    fn spread_levels(&mut self, field: &Heightfield, summary: &Summary, options: &ReadOptions) -> (f64, f64) {
        let floats = match is_normalised(summary) || summary.min == summary.max {
            true => [0.0, 1.0],
            false => [summary.min.into(), summary.max.into()],
        };
        let [lowest, highest] = self.kind.limits().unwrap_or(floats);
        let [low, high] = match (options.height_range, self.meaning) {
            (Some(range), _) | (None, Meaning::Levels(range)) => range,
            (None, _) => {
                let high = relief::natural(field, summary, highest - lowest, self.kind.limits().is_some());
                self.assume(format!(
                    "Values have no unit, so {lowest} to {highest} is taken as 0 to {high} m, a natural relief \
                     for the width; change that with --height-range."
                ));
                [0.0, high]
            }
        };
        if options.height_scale.is_some() {
            self.assume("Values have no unit, so the height scale is unused; apply it with --encoding metres.");
        }
        let scale = (high - low) / (highest - lowest);
        (scale, low - lowest * scale)
    }

    /// Metres per value.
    fn unit(&mut self, options: &ReadOptions) -> f64 {
        if options.height_range.is_some() {
            self.assume("Values are heights, so the height range is unused; apply it with --encoding grey.");
        }
        match (self.meaning, options.height_scale, self.georeference.vertical_unit) {
            (Meaning::Scaled, ..) | (_, None, Some(1.0)) => 1.0,
            (_, Some(scale), _) => scale,
            (_, None, Some(unit)) => {
                let shown = brief(unit);
                self.assume(format!(
                    "Heights are in units of {shown} m, as the file states; change that with --height-scale."
                ));
                unit
            }
            (_, None, None) => {
                self.assume(match self.georeference.is_in_feet() {
                    true => {
                        "Heights are taken as metres, though the map is in feet; for feet use --height-scale 0.3048."
                    }
                    false => "Heights are taken as metres; give the metres per stored unit with --height-scale.",
                });
                1.0
            }
        }
    }

    pub fn assume(&mut self, sentence: impl Into<String>) {
        self.assumptions.push(sentence.into());
    }
}

/// The index of the band that the user asked for, or of the first.
pub fn chosen_band(source: &Source, options: &ReadOptions, bands: usize) -> Result<usize, FileError> {
    let band = options.band.unwrap_or(1) as usize;
    if band > bands {
        let cause = format!("there is no band {band}: the last is band {bands}");
        return Err(source.error(cause).advise("Choose another with --band"));
    }
    Ok(band - 1)
}

/// Between 0 and 1, give or take the overshoot that resampling and erosion leave.
fn is_normalised(summary: &Summary) -> bool {
    summary.min >= -0.1 && summary.max <= 1.1
}

fn update(field: &mut Heightfield, change: impl Fn(f32) -> f32 + Sync) {
    field.heights.par_chunks_mut(1 << 16).for_each(|run| run.iter_mut().for_each(|value| *value = change(*value)));
}

/// Rounded to this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// As precise as a sentence needs.
pub fn brief(value: f64) -> f64 {
    rounded(value, 4)
}
