//! What a user can say about an elevation file, over what it says or seems to say.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::formats::FileError;

/// `None` leaves the choice to the file or, failing that, to a stated assumption.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Ground metres between samples, eastwards and southwards.
    pub spacing: Option<[f64; 2]>,
    /// Metres for the lowest and highest possible value of a unitless heightmap.
    pub height_range: Option<[f64; 2]>,
    /// Whether the values are heights, unitless levels or packed colours.
    pub encoding: Option<Encoding>,
    /// The band or channel that holds the heights, from 1.
    pub band: Option<u32>,
    /// The stored value that marks a void, in place of the file's. NaN says that none does.
    pub nodata: Option<f64>,
    /// Metres per stored unit.
    pub height_scale: Option<f64>,
    /// Samples in a row of a headerless file.
    pub raw_width: Option<u32>,
    /// The samples' type in a headerless file. With it, a file of any name is read as one.
    pub raw_type: Option<SampleType>,
    /// The order of the bytes in each sample of a headerless file.
    pub byte_order: Option<ByteOrder>,
}

/// By hand, so that options whose nodata is NaN equal themselves.
impl PartialEq for ReadOptions {
    fn eq(&self, other: &Self) -> bool {
        let fields =
            |&Self { spacing, height_range, encoding, band, nodata, height_scale, raw_width, raw_type, byte_order }| {
                (
                    spacing,
                    height_range,
                    encoding,
                    band,
                    nodata.map(f64::to_bits),
                    height_scale,
                    raw_width,
                    raw_type,
                    byte_order,
                )
            };
        fields(self) == fields(other)
    }
}

/// How stored values stand for heights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    /// Unitless levels, spread over the height range.
    #[serde(alias = "gray")]
    Grey,
    /// Heights, multiplied by the height scale.
    #[serde(alias = "meters")]
    Metres,
    /// (65536 R + 256 G + B) ÷ 10 − 10000 metres.
    TerrainRgb,
    /// 256 R + G + B ÷ 256 − 32768 metres.
    Terrarium,
}

/// The kind of number that holds one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SampleType {
    /// 0 to 255, as in `.r8`.
    U8,
    /// −128 to 127.
    I8,
    /// 0 to 65,535, as in `.r16`.
    U16,
    /// −32,768 to 32,767, as in `.hgt`.
    I16,
    /// Unsigned, in four bytes.
    U32,
    /// Signed, in four bytes.
    I32,
    /// Unsigned, in eight bytes.
    U64,
    /// Signed, in eight bytes.
    I64,
    /// A half-precision float.
    F16,
    /// A single-precision float, as in `.r32`.
    F32,
    /// A double-precision float.
    F64,
}

/// How the bytes of a sample are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ByteOrder {
    /// The lowest first, as most game tools write.
    Little,
    /// The highest first, as in SRTM tiles.
    Big,
}

/// The spacings, in metres, whose squares and sums stay well inside `f32`.
pub const SPACINGS: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

impl ReadOptions {
    pub(super) fn check(&self, path: &Path) -> Result<(), FileError> {
        let refuse = |cause, advice| Err(FileError::new(path, cause).advise(advice));
        let modest = |value: f64| value.abs() <= 1e9;
        if self.spacing.is_some_and(|spacing| !spacing.iter().all(|metres| SPACINGS.contains(metres))) {
            return refuse("--spacing must be between 1e-9 and 1e9 metres", "Try --spacing 30");
        }
        if self.height_range.is_some_and(|[low, high]| !modest(low) || !modest(high) || low == high) {
            return refuse(
                "--height-range needs two different heights within ±1e9 metres",
                "Try --height-range 0,1500",
            );
        }
        if self.height_scale.is_some_and(|scale| !modest(scale) || scale == 0.0) {
            return refuse("--height-scale must be within ±1e9 and not zero", "For feet, use --height-scale 0.3048");
        }
        if self.band == Some(0) {
            return refuse("bands are counted from 1", "Use --band 1 for the first");
        }
        if self.raw_width.is_some_and(|width| width < 2) {
            return refuse("--raw-width must be at least 2", "Give the number of samples in a row");
        }
        Ok(())
    }

    pub(super) fn asks_for_colours(&self) -> bool {
        matches!(self.encoding, Some(Encoding::TerrainRgb | Encoding::Terrarium))
    }
}
