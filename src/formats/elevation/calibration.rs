//! The scale and offset by which a file turns stored values into heights.
//!
//! They are applied as the rows are decoded, so that tiles which differ in them can still be joined.

use super::raster::{Meaning, Raster};
use super::rows::Rows;
use super::{Encoding, ReadOptions, samples};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    pub scale: f64,
    pub offset: f64,
}

impl Calibration {
    pub const NONE: Self = Self { scale: 1.0, offset: 0.0 };

    /// `None` if they change nothing.
    pub fn stated(scale: Option<f64>, offset: Option<f64>) -> Option<Self> {
        Some(Self { scale: scale.unwrap_or(1.0), offset: offset.unwrap_or(0.0) }).filter(|own| *own != Self::NONE)
    }

    pub fn height(self, stored: f64) -> f32 {
        samples::height(stored * self.scale + self.offset)
    }

    pub fn apply(self, rows: Rows<'static, f32>) -> Rows<'static, f32> {
        if self == Self::NONE { rows } else { rows.map(move |value| self.height(value.into())) }
    }

    /// What the reader must apply to get metres, which the raster is then marked as holding.
    pub fn adopt(self, raster: &mut Raster, options: &ReadOptions) -> Self {
        if options.encoding == Some(Encoding::Grey) {
            return Self::NONE;
        }
        let unit = raster.georeference.vertical_unit.unwrap_or(1.0);
        let (scale, offset) = (options.height_scale.unwrap_or(self.scale * unit), self.offset * unit);
        raster.meaning = Meaning::Scaled;
        if options.height_scale.is_none() {
            raster.assume(format!(
                "Heights are the stored values × {scale} {offset:+} m, as the file states; \
                 change that with --height-scale."
            ));
        }
        Self { scale, offset }
    }
}
