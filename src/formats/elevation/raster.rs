//! From what a file says to a terrain: voids, units, spacing and orientation, with each guess written down.

use std::path::{Path, PathBuf};

use glam::{BVec2, DAffine2, DVec2, UVec2};
use rayon::prelude::*;

use super::calibration::Calibration;
use super::georeference::Georeference;
use super::limits::check_terrain_size;
use super::numbers::brief;
use super::options::SPACINGS;
use super::source::RasterFile;
use super::survey::{Survey, UNSIGNED_MARK, VoidBounds};
use super::{ByteOrder, Encoding, ReadOptions, SampleType, relief, samples};
use crate::formats::FileError;
use crate::formats::assumption::important;
use crate::stream::file::printable;
use crate::terrain::Grid;

/// From the deepest trench to the highest peak, in metres.
pub const EARTHLY: std::ops::Range<f64> = -11_100.0..9_000.0;

/// What a reader found out about one band.
#[derive(Clone)]
pub struct Raster {
    pub path: PathBuf,
    pub size: UVec2,
    pub kind: SampleType,
    /// The highest value that can be stored, where the file allows less than `kind` does.
    pub top_level: Option<u32>,
    pub meaning: Meaning,
    /// Whether the file or the user named the value that marks a void.
    pub has_nodata: bool,
    /// The scale and offset that the file states.
    pub calibration: Option<Calibration>,
    /// What has been taken off every value, so that `f32` can hold its detail.
    pub datum: f64,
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

/// How stored values become a terrain.
pub struct Interpretation {
    pub grid: Grid,
    /// Whether the file runs from the east, and from the south.
    pub flips: BVec2,
    /// Leaves out values that mark voids although the file does not say so.
    pub voids: VoidBounds,
    /// Whether values are so few whole levels that they must be smoothed before [`Self::apply`].
    pub has_terraces: bool,
    pub scale: f64,
    pub offset: f64,
    pub assumptions: Vec<String>,
}

impl Interpretation {
    fn changes_values(&self) -> bool {
        self.voids != VoidBounds::NONE || self.scale != 1.0 || self.offset != 0.0
    }

    pub fn changes_nothing(&self) -> bool {
        !self.changes_values() && !self.flips.any() && !self.has_terraces
    }

    /// From stored values to metres, with north and west first.
    pub fn apply(&self, values: &mut [f32], columns: u32) {
        let columns = columns as usize;
        if self.changes_values() {
            let Self { voids, scale, offset, .. } = *self;
            values.par_chunks_mut(1 << 16).for_each(|run| {
                for value in run {
                    *value = samples::height(f64::from(voids.apply(*value)) * scale + offset);
                }
            });
        }
        if self.flips.x {
            values.par_chunks_mut(columns).for_each(<[f32]>::reverse);
        }
        if self.flips.y {
            let (north, south) = values.split_at_mut(values.len() / columns / 2 * columns);
            let pairs = north.par_chunks_mut(columns).zip(south.par_rchunks_mut(columns));
            pairs.for_each(|(north, south)| north.swap_with_slice(south));
        }
    }
}

/// A survey may cost a pass over the file, so it is asked for only where the outcome depends on it.
#[derive(Clone, Copy)]
struct SurveyedValues<'a, 'b> {
    survey: &'a dyn Fn() -> Result<&'b Survey, FileError>,
    voids: VoidBounds,
    path: &'a Path,
}

impl SurveyedValues<'_, '_> {
    fn range(self) -> Result<[f32; 2], FileError> {
        (self.survey)()?.range(self.voids).ok_or_else(|| all_void(self.path))
    }

    fn relief(self) -> Result<f64, FileError> {
        self.range().map(|[min, max]| f64::from(max - min))
    }

    fn slope(self, grid: &Grid) -> Result<Option<f64>, FileError> {
        Ok((self.survey)()?.mean_slope(self.voids, grid.spacing))
    }
}

pub fn all_void(path: &Path) -> FileError {
    FileError::new(path, "every sample is a void")
        .advise("Check that the file is fully written and covers land, or name its void value with --nodata")
}

impl Raster {
    pub fn new(source: &RasterFile, size: UVec2, kind: SampleType) -> Self {
        Self {
            path: source.path.clone(),
            size,
            kind,
            top_level: None,
            meaning: Meaning::Unknown,
            has_nodata: false,
            calibration: None,
            datum: 0.0,
            georeference: Georeference::default(),
            assumptions: Vec::new(),
        }
    }

    /// Takes the metres in the unit that a band names. Only the coordinate system can say that values are depths.
    pub fn state_height_unit(&mut self, metres: Option<f64>) {
        let Some(metres) = metres else { return };
        let unit = &mut self.georeference.vertical_unit;
        *unit = Some(metres.copysign(unit.unwrap_or(1.0)));
        self.meaning = Meaning::Heights;
    }

    /// Refuses what no values could make a terrain.
    pub fn check(&self, options: &ReadOptions) -> Result<(), FileError> {
        check_terrain_size(&self.path, self.size)?;
        if options.asks_for_colours() && self.meaning != Meaning::Unpacked {
            let cause = "that --encoding needs an 8-bit colour image";
            return Err(FileError::new(&self.path, cause).advise("Leave the option out"));
        }
        Ok(())
    }

    pub fn interpret<'a>(
        mut self,
        survey: &dyn Fn() -> Result<&'a Survey, FileError>,
        options: &ReadOptions,
    ) -> Result<Interpretation, FileError> {
        let path = &self.path.clone();
        let mut values = SurveyedValues { survey, voids: VoidBounds::NONE, path };
        if !self.has_nodata && options.nodata.is_none() {
            values.voids = self.untagged_voids(values, options)?;
        }
        let flips = self.turn();
        let mut grid = self.place(values, options)?;
        if !grid.spacing.to_array().iter().all(|metres| SPACINGS.contains(metres)) {
            let cause = format!("its georeferencing gives a spacing of {} by {} m", grid.spacing.x, grid.spacing.y);
            return Err(FileError::new(path, cause).advise("Give the metres between samples with --spacing"));
        }

        // Asked again, now that void marks no longer hide whether the rest lies between 0 and 1.
        let is_unitless = self.is_unitless(values, options)?;
        let (scale, offset) = match is_unitless {
            true => self.spread_levels(&grid, values, options)?,
            false => (self.unit(options), 0.0),
        };
        if grid.map.is_none() && self.georeference.spacing.is_none() && options.spacing.is_none() {
            let is_fitted = is_unitless && options.height_range.is_none();
            let slope = if is_fitted { None } else { values.slope(&grid)? };
            grid.spacing = DVec2::splat(self.guess_spacing(slope.map(|slope| slope * scale.abs())));
        }
        if self.datum != 0.0 {
            let metres = super::numbers::rounded(self.datum * scale, 12);
            self.assume(important(format!(
                "Values are too large to keep their detail, so heights are counted from {metres} m; \
                 keep them as stored with --encoding metres."
            )));
        }
        let has_terraces = is_unitless && self.kind == SampleType::U8;
        if has_terraces {
            self.assume(super::terraces::ASSUMPTION);
        }
        Ok(Interpretation {
            grid,
            flips,
            voids: values.voids,
            has_terraces,
            scale,
            offset,
            assumptions: self.assumptions,
        })
    }

    /// `slope` is that of real heights, were they 1 m apart. A relief that was fitted to the width has none.
    fn guess_spacing(&mut self, slope: Option<f64>) -> f64 {
        let natural = slope.and_then(relief::natural_spacing);
        let reason = if natural.is_some() { ", which gives natural slopes" } else { "" };
        let spacing = natural.unwrap_or(1.0);
        let sentence = format!(
            "The file gives no spacing, so samples are taken to be {spacing} m apart{reason}; change that with --spacing."
        );
        self.assume(if slope.is_some() { important(sentence) } else { sentence });
        spacing
    }

    fn is_unitless(&self, values: SurveyedValues, options: &ReadOptions) -> Result<bool, FileError> {
        Ok(match (self.meaning, options.encoding, options.height_range, options.height_scale) {
            (Meaning::Scaled | Meaning::Unpacked, ..) => false,
            (_, Some(encoding), ..) => encoding == Encoding::Grey,
            (Meaning::Heights, ..) | (_, _, None, Some(_)) => false,
            (Meaning::Levels(_), ..) | (_, _, Some(_), _) => true,
            (Meaning::Unknown, ..) => match self.kind {
                SampleType::U8 => true,
                // Placed on a map and no higher than mountains are, it is an elevation model saved as an image.
                SampleType::U16 => {
                    self.georeference.map_from_sample.is_none() || f64::from(values.range()?[1]) > EARTHLY.end
                }
                SampleType::F16 | SampleType::F32 | SampleType::F64 => is_normalised(values.range()?),
                _ => false,
            },
        })
    }

    fn untagged_voids(&mut self, values: SurveyedValues, options: &ReadOptions) -> Result<VoidBounds, FileError> {
        if self.is_unitless(values, options)? && self.kind.limits().is_some() {
            return Ok(VoidBounds::NONE);
        }
        let is_unsigned_height = self.kind == SampleType::U16 && self.meaning == Meaning::Heights;
        let (marks, bounds) = (values.survey)()?.void_marks(is_unsigned_height.then_some(UNSIGNED_MARK));
        let marks: Vec<_> = marks.iter().map(f32::to_string).collect();
        let subject = match &marks[..] {
            [] => return Ok(bounds),
            [only] => format!("The value {only} is"),
            [others @ .., last] => format!("The values {} and {last} are", others.join(", ")),
        };
        self.assume(important(format!("{subject} taken to mark voids; name another, or nan for none, with --nodata.")));
        Ok(bounds)
    }

    /// Turns the map frame so that row 0 is north and column 0 west, and tells how the values must follow.
    fn turn(&mut self) -> BVec2 {
        let last = (self.size - 1).as_dvec2();
        let mut flips = BVec2::FALSE;
        if let Some(transform) = &mut self.georeference.map_from_sample {
            flips.x = transform.x_axis.x < 0.0;
            if flips.x {
                *transform *= DAffine2::from_cols(DVec2::NEG_X, DVec2::Y, DVec2::X * last);
            }
            flips.y = transform.matrix2.determinant() > 0.0;
            if flips.y {
                *transform *= DAffine2::from_cols(DVec2::X, DVec2::NEG_Y, DVec2::Y * last);
            }
        }
        flips
    }

    fn place(&mut self, values: SurveyedValues, options: &ReadOptions) -> Result<Grid, FileError> {
        let Self { size, georeference: ref place, .. } = *self;
        let relief =
            if place.could_be_degrees(size) { values.relief()? * self.metres_per_value(options).abs() } else { 0.0 };
        let map = place.frame(size, relief);
        let (spacing, assumption) = match &map {
            Some(frame) => place.spacing_in(frame, size),
            None => (place.spacing.unwrap_or(DVec2::ONE), None),
        };
        if options.spacing.is_none() {
            self.assumptions.extend(assumption);
        }
        Ok(Grid { size, spacing: options.spacing.map_or(spacing, DVec2::from), map })
    }

    /// The scale and offset that turn unitless levels into metres.
    fn spread_levels(
        &mut self,
        grid: &Grid,
        values: SurveyedValues,
        options: &ReadOptions,
    ) -> Result<(f64, f64), FileError> {
        let [lowest, highest] = match self.kind.limits() {
            Some([lowest, highest]) => [lowest, self.top_level.map_or(highest, f64::from)],
            None => match values.range()? {
                [min, max] if is_normalised([min, max]) || min == max => [0.0, 1.0],
                range => range.map(f64::from),
            },
        };
        let [low, high] = match (options.height_range, self.meaning) {
            (Some(range), _) | (None, Meaning::Levels(range)) => range,
            (None, _) => {
                let (slope, used) = (values.slope(grid)?, values.relief()?);
                let high = relief::natural(grid, slope, used, highest - lowest, self.kind.limits().is_some());
                self.assume(important(format!(
                    "Values have no unit, so {lowest} to {highest} is taken as 0 to {high} m, a natural relief \
                     for the width; change that with --height-range."
                )));
                [0.0, high]
            }
        };
        if options.height_scale.is_some() {
            self.assume("Values have no unit, so the height scale is unused; apply it with --encoding metres.");
        }
        let scale = (high - low) / (highest - lowest);
        Ok((scale, low - lowest * scale))
    }

    /// If the values are heights.
    pub fn metres_per_value(&self, options: &ReadOptions) -> f64 {
        match self.meaning {
            Meaning::Scaled => 1.0,
            _ => options.height_scale.or(self.georeference.vertical_unit).unwrap_or(1.0),
        }
    }

    /// As [`Self::metres_per_value`], with the assumption behind it written down.
    fn unit(&mut self, options: &ReadOptions) -> f64 {
        if options.height_range.is_some() {
            self.assume("Values are heights, so the height range is unused; apply it with --encoding grey.");
        }
        match self.georeference.vertical_unit {
            _ if self.meaning == Meaning::Scaled || options.height_scale.is_some() => {}
            Some(1.0) => {}
            Some(unit) => {
                let values = if unit < 0.0 { "Values are depths" } else { "Heights are" };
                let shown = brief(unit.abs());
                self.assume(format!(
                    "{values} in units of {shown} m, as the file states; change that with --height-scale."
                ));
            }
            None if self.georeference.is_in_feet() => self.assume(important(
                "Heights are taken as metres, though the map is in feet; for feet use --height-scale 0.3048.",
            )),
            None => self.assume("Heights are taken as metres; give the metres per stored unit with --height-scale."),
        }
        self.metres_per_value(options)
    }

    pub fn assume(&mut self, sentence: impl Into<String>) {
        self.assumptions.push(sentence.into());
    }

    pub fn assume_first_band(&mut self, bands: usize) {
        self.assume(format!("Band 1 of {bands} is taken as the heights; choose another with --band."));
    }

    pub fn assume_byte_order(&mut self, order: ByteOrder) {
        let end = if order == ByteOrder::Big { "big" } else { "little" };
        self.assume(format!("Bytes are taken as {end}-endian; change that with --byte-order."));
    }
}

/// The index of the band that the user asked for, or of the first.
pub fn chosen_band(source: &RasterFile, options: &ReadOptions, bands: usize) -> Result<usize, FileError> {
    let band = options.band.unwrap_or(1) as usize;
    if band > bands {
        let cause = format!("there is no band {band}: the last is band {bands}");
        return Err(source.error(cause).advise("Choose another with --band"));
    }
    Ok(band - 1)
}

/// The first few, for an assumption that says which bands there are to choose from.
pub fn band_names(mut names: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let shown = printable(&Vec::from_iter(names.by_ref().take(SHOWN)).join(", "));
    if names.next().is_some() { shown + "…" } else { shown }
}

/// Between 0 and 1, give or take the overshoot that resampling and erosion leave.
fn is_normalised([min, max]: [f32; 2]) -> bool {
    min >= -0.1 && max <= 1.1
}
